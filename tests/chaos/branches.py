"""The promises about edits and regenerations, held against the hub's log."""

from collections import Counter, defaultdict


def judge_branches(commits, seen):
    """The broken promises with their cases, how often each path was taken, and the new versions' message ids."""
    hidden, calls, broken = defaultdict(set), defaultdict(dict), defaultdict(list)
    replacing, exercised = Counter(), Counter({"replaced turns": 0, "flipped versions": 0, "repeats asked about": 0})
    for conversation, _, events in commits:
        out_of_view, known = hidden[conversation], calls[conversation]
        for event in events:
            if event["type"] == "branch":
                if out_of_view.intersection(event["hidden"]) or not out_of_view.issuperset(event["shown"]):
                    broken["two branches at once"].append(event)
                out_of_view.update(event["hidden"])
                out_of_view.difference_update(event["shown"])
                replacing.update(event["versions"][-1:])
                exercised["replaced turns" if event["versions"] else "flipped versions"] += 1
            elif event["type"] == "call" and (call := event["call"])["tool"].startswith("command:"):
                starts = call["status"] == "running" and known.get(call["id"], {}).get("status") != "running"
                if starts and call["run"] in out_of_view:
                    broken["started after its turn was replaced"].append(call)
                if starts and call["run"] in replacing and _ran_elsewhere(call, known, out_of_view):
                    exercised["repeats asked about"] += 1
                    if "decided_by" not in call:
                        broken["ran again with no card"].append(call)
                known[call["id"]] = call
    for each in seen["replacements"]:
        if replacing[f"turn:{each['id']}"] != each["started"]:
            broken["replacement lost or doubled"].append(each)
    return broken, exercised, {run.removeprefix("turn:") for run in replacing}


def _ran_elsewhere(call, known, out_of_view):
    others = (each for each in known.values() if each["run"] in out_of_view and each["tool"] == call["tool"])
    return not call["read_only"] and any(each["status"] in ("ok", "unknown") for each in others)

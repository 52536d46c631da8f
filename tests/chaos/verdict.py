"""Holds what the handlers and the people saw against what the hub's log says."""

import json
from collections import Counter, defaultdict

from sqlalchemy import create_engine, select

from tabwire.store.tables.conversations import audit, log
from tests.chaos.branches import judge_branches
from tests.chaos.summaries import judge_summaries

ENDINGS = {"ok", "error", "rejected", "not_run", "unknown"}
ASKING = {"pay", "charge"}
RULED = {"move", "refund"}
ASKS_ABOVE, REFUSED_ABOVE = 500, 900


def judge(database_url, seen):
    """The broken promises, each with its cases, how many calls ended in each way, and how often each path was taken."""
    engine = create_engine(database_url)
    with engine.connect() as connection:
        commits = connection.execute(select(log.c.conversation, log.c.seq, log.c.events).order_by(log.c.seq)).all()
        audited = dict(connection.execute(select(audit.c.call, audit.c.status)).all())
    engine.dispose()

    broken_branches, branched, new_versions = judge_branches(commits, seen)
    broken_summaries, summaries = judge_summaries(commits)
    calls, endings, said, seqs, runs = {}, defaultdict(set), Counter(), defaultdict(list), Counter()
    runs_of, ids_of = defaultdict(set), defaultdict(set)
    for conversation, seq, events in commits:
        seqs[conversation].append(seq)
        for event in events:
            if event["type"] == "call":
                calls[event["call"]["id"]] = call = event["call"]
                # An undo repeats the call with the same ending.
                endings[call["id"]] |= {(call["status"], call.get("ended_at"))} if call["status"] in ENDINGS else set()
                runs_of[call["id"]].add(call["run"])
                ids_of[call["arguments"].get("token")].add(call["id"])
            elif event["type"] == "message" and event["role"] == "user" and event["id"] not in new_versions:
                said[conversation, event["text"]] += 1
            elif event["type"] in ("run_started", "run_ended"):
                runs[conversation, event["run"]] += 1

    def key(entry):
        return json.dumps([entry["args"], entry["tab"]], sort_keys=True)

    writes = [start for start in seen["starts"] if start["name"] != "look"]
    started = Counter(start["args"]["token"] for start in writes)
    ran = {start["args"]["token"]: start["args"] for start in seen["starts"]}
    approved = set(map(key, seen["approvals"]))
    by_token = {call["arguments"].get("token"): call for call in calls.values()}
    by_token.pop(None, None)  # An undo is a call too, with no arguments.
    undone = Counter(seen["undos"])
    ruled = [start for start in writes if start["name"] in RULED]
    asking = [start for start in writes if start["name"] in ASKING]
    asking += [start for start in ruled if start["args"]["amount"] > ASKS_ABOVE]
    broken = {
        "ran twice": [token for token, count in started.items() if count > 1],
        "ran unapproved": [start for start in asking if key(start) not in approved],
        "ran against a rule": [start for start in ruled if start["args"]["amount"] > REFUSED_ABOVE],
        "one id made two calls": [token for token, ids in ids_of.items() if token and len(ids) > 1],
        "caller told another outcome": [
            a for a in seen["answers"] if calls.get(a["id"], {}).get("status") != a["status"]
        ],
        "undone twice": [token for token, count in undone.items() if count > 1],
        "reported as undone though still there": [
            token for token, call in by_token.items() if call.get("undo") == "done" and token not in undone
        ],
        "ran with no record": [token for token in ran if token not in by_token],
        "ran though reported as not run": [
            t for t in started if by_token.get(t, {}).get("status") not in ("ok", "unknown")
        ],
        "reported as ok without running": [
            call for token, call in by_token.items() if call["status"] == "ok" and ran.get(token) != call["arguments"]
        ],
        "not exactly one outcome": [
            id for id, all in endings.items() if [each for each, _ in all] != [audited.get(id)]
        ],
        "message lost or doubled": [m for m in seen["messages"] if said[m["conversation"], m["text"]] != 1],
        **broken_branches,
        **broken_summaries,
        "gap in a log": [id for id, all in seqs.items() if all != list(range(1, len(all) + 1))],
        "stuck": seen["stuck"] + [run for run, count in runs.items() if count != 2],
    }
    exercised = {
        "direct calls": len({answer["id"] for answer in seen["answers"]}),
        "handed over": sum(len(each) > 1 for each in runs_of.values()),
        "settled by a rule": sum("_when" in call.get("rule", "") for call in calls.values()),
        "undone": len(undone),
        **branched,
        "summaries": summaries,
    }
    outcomes = Counter(call["status"] for call in calls.values())
    return {name: cases for name, cases in broken.items() if cases}, outcomes, exercised

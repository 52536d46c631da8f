"""The ratios, and the tables as Markdown."""

RATIOS = {  # The measure and its figure, the peer, and the target: a floor for a rate, and else a ceiling.
    "turns_small": ("turns_small", "rate", "CopilotKit", 3, "Small turns a second"),
    "turns_large": ("turns_large", "rate", "CopilotKit", 5, "Large turns a second"),
    "turn_p50": ("turn_alone", "p50", "CopilotKit", 0.4, "One turn alone, ms"),
    "turns_small_ai_sdk": ("turns_small", "rate", "AI SDK", 4, "Small turns a second"),
    "turns_large_ai_sdk": ("turns_large", "rate", "AI SDK", 4, "Large turns a second"),
    "turns_paced_ai_sdk": ("turns_paced", "cpu_rate", "AI SDK", 2, "Paced turns for each second of CPU"),
    "turn_p50_ai_sdk": ("turn_alone", "p50", "AI SDK", 0.35, "One turn alone, ms"),
    "first_effect": ("first_effect", "effect", "CopilotKit", 0.25, "Until the first handler starts, ms"),
    "upload": ("turns_large", "upload", "CopilotKit", 0.02, "Bytes sent in a large turn"),
    "relay": ("relay", "rate", "python-socketio", 2, "Calls a second"),
    "relay_many": ("relay_many", "rate", "python-socketio", 0.7, "Calls a second, from 64 callers"),
    "model_input": ("model_input", "kb", "0.1.0", 0.25, "Sent to the model in 100 turns, kB"),
    "start": ("start", "seconds", "CopilotKit", 0.7, "Until the port answers, s"),
    "idle_memory": ("start", "mib", "CopilotKit", 0.7, "Memory then, MiB"),
}

AGENT_CPU_MS = 3
"""The most that the hub may spend on a small turn with an outside agent."""

_TABLES = {  # Each column is a heading, a measure and its figure.
    "Turns": [
        ("Small, a second", "turns_small", "rate"),
        ("CPU ms", "turns_small", "cpu"),
        ("Large, a second", "turns_large", "rate"),
        ("CPU ms", "turns_large", "cpu"),
        ("Bytes sent", "turns_large", "upload"),
        ("Alone, ms", "turn_alone", "p50"),
        ("Paced, CPU ms", "turns_paced", "cpu"),
        ("MiB afterwards", "turn_alone", "mib"),
    ],
    "Turns with": [("Small, CPU ms", "agent_small", "cpu"), ("Large, CPU ms", "agent_large", "cpu")],
    "Calls": [
        ("A second", "relay", "rate"),
        ("CPU ms", "relay", "cpu"),
        ("Driver's CPU ms", "relay", "driver_cpu"),
        ("From 64 callers", "relay_many", "rate"),
        ("CPU ms", "relay_many", "cpu"),
        ("Alone, ms", "relay_alone", "p50"),
    ],
    "Start": [("Seconds", "start", "seconds"), ("CPU ms", "start", "cpu"), ("MiB", "start", "mib")],
    "Idle tabs": [
        ("Tabs", "idle", "tabs"),
        ("KiB each", "idle", "kib"),
        ("A call's p50, ms", "idle", "p50"),
        ("p99", "idle", "p99"),
        ("Worst", "idle", "worst"),
    ],
    "100 turns": [
        ("Sent in all, kB", "model_input", "kb"),
        ("The last request, kB", "model_input", "last_kb"),
        ("Least that a request repeats of the one before, %", "model_input", "repeated"),
    ],
    "A long chat": [
        ("The first fact is still sent", "long_chat", "fact"),
        ("Opens, ms", "long_chat", "open"),
        ("The page's CPU ms", "long_chat", "page_cpu"),
        ("The hub's", "long_chat", "cpu"),
        ("Just after a restart, ms", "long_chat", "open_cold"),
        ("A turn's CPU ms, early", "long_chat", "cpu_early"),
        ("Late", "long_chat", "cpu_late"),
    ],
    "Nodes": [
        ("Small turns a second", "nodes_turns", "rate"),
        ("CPU ms", "nodes_turns", "cpu"),
        ("Calls a second", "nodes_relay", "rate"),
        ("CPU ms", "nodes_relay", "cpu"),
        ("A call alone, ms", "nodes_alone", "p50"),
        ("MiB for tabs, on the fullest node", "nodes_tabs", "mib"),
        ("Redis messages for their updates", "nodes_tabs", "published"),
    ],
    "Three nodes": [
        ("Tabs on each", "crowd", "tabs"),
        ("KiB a tab", "crowd", "kib"),
        ("A call, median ms", "crowd", "p50"),
        ("p99", "crowd", "p99"),
    ],
}


def _cell(value):
    return value if isinstance(value, str) else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(map(_cell, line))} |" for line in lines)


def ratios(figures):
    return {
        key: figures[measure]["Tabwire"][figure] / figures[measure][peer][figure]
        for key, (measure, figure, peer, *_) in RATIOS.items()
        if peer in figures.get(measure, ())
    }


def _against_targets(figures):
    for key, ratio in ratios(figures).items():
        measure, figure, peer, target, title = RATIOS[key]
        bound, met = ("at least", ratio >= target) if figure.endswith("rate") else ("at most", ratio <= target)
        ours, theirs = (figures[measure][name][figure] for name in ("Tabwire", peer))
        yield [f"`{key}`", title, ours, f"{_cell(theirs)} ({peer})", ratio, f"{bound} {target}", "yes" if met else "no"]


def tables(figures):
    if rows := list(_against_targets(figures)):
        yield table(["Key", "Measure", "Tabwire", "Peer", "Ratio", "Target", "Met"], rows)
    for title, columns in _TABLES.items():
        if (first := columns[0][1]) in figures:
            rows = [
                [name, *(figures[measure].get(name, {}).get(key, "-") for _, measure, key in columns)]
                for name in figures[first]
            ]
            yield table([title, *(heading for heading, *_ in columns)], rows)
    if "agent_small" in figures:
        cpu = figures["agent_small"]["An outside agent"]["cpu"]
        met = "met" if cpu <= AGENT_CPU_MS else "missed"
        yield f"A small turn with an outside agent takes {cpu:.3g} ms of CPU. The target of {AGENT_CPU_MS} ms is {met}."

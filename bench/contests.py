"""Each contest gives, for each of its measures, each contender's figures: the medians of interleaved rounds."""

import statistics
import sys
from contextlib import ExitStack

from bench.context import long_chat, model_input
from bench.stage import Server
from scripts.servers import find
from tests.servers import Postgres, Redis, cluster_env

MIB = 1024 * 1024

_SMALL, _LARGE = {"tools": 10, "messages": 2}, {"tools": 100, "messages": 40}
_TURNS = {  # The job, and each contender's turns in a lane: enough for a second or more.
    "turns_small": ({"lanes": 32, **_SMALL}, {"Tabwire": 16, "AI SDK": 8, "CopilotKit": 4, "pydantic-ai": 1}),
    "turns_large": ({"lanes": 32, **_LARGE}, {"Tabwire": 5, "AI SDK": 4, "CopilotKit": 2, "pydantic-ai": 1}),
    "turn_alone": ({"lanes": 1, **_SMALL}, {"Tabwire": 60, "AI SDK": 60, "CopilotKit": 40, "pydantic-ai": 10}),
    "turns_paced": ({"lanes": 32, "order": "paced", **_SMALL}, {"Tabwire": 1, "AI SDK": 1, "CopilotKit": 1}),
}


def _interleaved(rounds, names, measure):
    """Each round starts with another contender, so that none always follows the same one."""
    names, found = list(names), {name: [] for name in names}
    for number in range(rounds):
        for name in names[number % len(names) :] + names[: number % len(names)]:
            found[name].append(measure(name))
            print(".", end="", file=sys.stderr, flush=True)
    return {
        name: {key: statistics.median(each[key] for each in figures) for key in figures[0]} | {"rounds": figures}
        for name, figures in found.items()
    }


def _started(stack, stage, *names):
    return {name: stack.enter_context(stage.contender(name)) for name in names}


def turns(stage, size):
    with ExitStack() as stack:
        servers = _started(stack, stage, "Tabwire", "AI SDK", "CopilotKit", "pydantic-ai")

        def contest(rounds, job, counts):
            def measure(name):
                turns = max(1, round(counts[name] * size.scale))
                figures = stage.measure(servers[name], "turns", turns=turns, **job)
                return figures | {"cpu_rate": 1000 / figures["cpu"], "mib": servers[name].resident() / MIB}

            return _interleaved(rounds, counts, measure)

        contest(1, *_TURNS["turns_small"])  # For imports, connection pools and Node's compiler.
        return {key: contest(size.rounds, *plan) for key, plan in _TURNS.items()}


def agent(stage, size):
    with ExitStack() as stack:
        models = {"An outside agent": {"TABWIRE_MODEL": f"ag-ui:{stage.model}/agent"}, "A model": {}}
        servers = {name: stack.enter_context(stage.public_hub(env)) for name, env in models.items()}

        def contest(rounds, turns, job):
            turns = max(1, round(turns * size.scale))
            return _interleaved(
                rounds, servers, lambda name: stage.measure(servers[name], "turns", lanes=32, turns=turns, **job)
            )

        contest(1, 4, _SMALL)
        return {"agent_small": contest(size.rounds, 16, _SMALL), "agent_large": contest(size.rounds, 5, _LARGE)}


def first_effect(stage, size):
    with ExitStack() as stack:
        servers = _started(stack, stage, "Tabwire", "CopilotKit")
        servers["CopilotKit"].client = "copilotkit-core"
        job = {"lanes": 1, "tools": 10, "messages": 0}
        for server in servers.values():
            stage.measure(server, "turns", turns=10, **job)
        return {
            "first_effect": _interleaved(
                size.rounds, servers, lambda name: stage.measure(servers[name], "turns", turns=1, order="stream", **job)
            )
        }


def relay(stage, size):
    with ExitStack() as stack:
        servers = _started(stack, stage, "Tabwire", "python-socketio", "Node socket.io", "webmcp-local-relay")

        def contest(names, seconds, **job):
            job["seconds"] = seconds * size.scale
            return _interleaved(size.rounds, names, lambda name: stage.measure(servers[name], "calls", **job))

        return {
            "relay": contest(servers, 2, lanes=64),
            # webmcp-local-relay has one caller, on its standard input.
            "relay_many": contest(list(servers)[:-1], 2, lanes=64, callers=64),
            "relay_alone": contest(servers, 0.5, lanes=1),
        }


def start(stage, size):
    data = stage.scratch()

    def measure(name):
        with stage.hub(data=data) if name == "Tabwire" else stage.contender(name) as server:
            return {"seconds": server.start_seconds, "mib": server.resident() / MIB, "cpu": server.cpu_ms()}

    names = ["Tabwire", "AI SDK", "CopilotKit", "pydantic-ai"]
    _interleaved(1, names, measure)  # This makes the database, and fills the file cache.
    return {"start": _interleaved(2 * size.rounds + 1, names, measure)}


def idle(stage, size):
    """The hub's calls go on for longer than a heartbeat, so that they meet one."""
    count = round(10_000 * size.scale)

    def measure(name):
        with stage.contender(name) as server:
            stage.measure(server, "calls", lanes=1, seconds=0.1)
            before = server.resident()
            with stage.prepared(server, "tabs", count=count):
                seconds = (22 if name == "Tabwire" else 3) * size.scale
                figures = stage.measure(server, "calls", lanes=1, seconds=seconds, pause=5)
                return figures | {"tabs": count, "kib": (server.resident() - before) / 1024 / count}

    return {"idle": _interleaved(1, ["Tabwire", "python-socketio", "Node socket.io"], measure)}


class _DurablePostgres(Postgres):
    def command(self):
        return [*super().command(), "-c", "fsync=on"]


def nodes(stage, size):
    if not (find("initdb") and find("redis-server")):
        print("Two nodes are not measured: install PostgreSQL and Redis for that.", file=sys.stderr)
        return {}
    with ExitStack() as stack:
        postgres = stack.enter_context(_DurablePostgres())

        def cluster(count):
            env = cluster_env(postgres, stack.enter_context(Redis()))
            hubs = [stack.enter_context(stage.public_hub(env)) for _ in range(count)]
            return Server("tabwire", [hub.urls[0] for hub in hubs], [hub.processes[0] for hub in hubs])

        servers = {"One node": cluster(1), "Two nodes": cluster(2)}

        def contest(job, **options):
            return _interleaved(size.rounds, servers, lambda name: stage.measure(servers[name], job, **options))

        return {
            "nodes_turns": contest("turns", lanes=32, turns=max(1, round(8 * size.scale)), **_SMALL),
            "nodes_relay": contest("calls", lanes=64, seconds=1.5 * size.scale),
            "nodes_alone": contest("calls", lanes=1, seconds=0.5 * size.scale),
        }


CONTESTS = {
    contest.__name__: contest
    for contest in (start, turns, agent, first_effect, relay, idle, nodes, model_input, long_chat)
}

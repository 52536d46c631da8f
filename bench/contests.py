"""Each contest gives, for each of its measures, each contender's figures: the medians of interleaved rounds."""

from contextlib import ExitStack

from bench.context import long_chat, model_input
from bench.nodes import crowd, nodes
from bench.rounds import interleaved

MIB = 1024 * 1024

_SMALL, _LARGE = {"tools": 10, "messages": 2}, {"tools": 100, "messages": 40}
_TURNS = {  # The job, and each contender's turns in a lane: enough for a second or more.
    "turns_small": ({"lanes": 32, **_SMALL}, {"Tabwire": 16, "AI SDK": 8, "CopilotKit": 4, "pydantic-ai": 1}),
    "turns_large": ({"lanes": 32, **_LARGE}, {"Tabwire": 5, "AI SDK": 4, "CopilotKit": 2, "pydantic-ai": 1}),
    "turn_alone": ({"lanes": 1, **_SMALL}, {"Tabwire": 60, "AI SDK": 60, "CopilotKit": 40, "pydantic-ai": 10}),
    "turns_paced": ({"lanes": 32, "order": "paced", **_SMALL}, {"Tabwire": 1, "AI SDK": 1, "CopilotKit": 1}),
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

            return interleaved(rounds, counts, measure)

        contest(1, *_TURNS["turns_small"])  # For imports, connection pools and Node's compiler.
        return {key: contest(size.rounds, *plan) for key, plan in _TURNS.items()}


def agent(stage, size):
    with ExitStack() as stack:
        models = {"An outside agent": {"TABWIRE_MODEL": f"ag-ui:{stage.model}/agent"}, "A model": {}}
        servers = {name: stack.enter_context(stage.public_hub(env)) for name, env in models.items()}

        def contest(rounds, turns, job):
            turns = max(1, round(turns * size.scale))
            return interleaved(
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
            "first_effect": interleaved(
                size.rounds, servers, lambda name: stage.measure(servers[name], "turns", turns=1, order="stream", **job)
            )
        }


def relay(stage, size):
    with ExitStack() as stack:
        servers = _started(stack, stage, "Tabwire", "python-socketio", "Node socket.io", "webmcp-local-relay")

        def contest(names, seconds, **job):
            job["seconds"] = seconds * size.scale
            return interleaved(size.rounds, names, lambda name: stage.measure(servers[name], "calls", **job))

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
    interleaved(1, names, measure)  # This makes the database, and fills the file cache.
    return {"start": interleaved(2 * size.rounds + 1, names, measure)}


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

    return {"idle": interleaved(1, ["Tabwire", "python-socketio", "Node socket.io"], measure)}


CONTESTS = {
    contest.__name__: contest
    for contest in (start, turns, agent, first_effect, relay, idle, nodes, crowd, model_input, long_chat)
}

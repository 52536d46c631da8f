"""Several nodes, with real PostgreSQL, Redis and nginx."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from bench.rounds import interleaved
from bench.stage import Server, Stage
from scripts.servers import missing
from tests.servers import Nginx, Postgres, Redis, cluster_env, free_port


class _DurablePostgres(Postgres):
    def command(self):
        return [*super().command(), "-c", "fsync=on"]


def _can_run():
    if missing():
        print(f"Nodes are not measured. For that, install: {' '.join(missing())}", file=sys.stderr)
    return not missing()


@contextmanager
def _cluster(stage, count):
    """Gives the nodes as one server behind nginx, each of them alone, and a count of Redis's messages."""
    from redis import Redis as Client

    with ExitStack() as stack:
        redis = stack.enter_context(Redis())
        env = cluster_env(stack.enter_context(_DurablePostgres()), redis)
        hubs = [stack.enter_context(stage.public_hub(env)) for _ in range(count)]
        nginx = stack.enter_context(Nginx([hub.urls[0].rpartition(":")[2] for hub in hubs], free_port()))
        client = stack.enter_context(Client.from_url(redis.url))
        whole = Server("tabwire", [f"http://127.0.0.1:{nginx.port}/tabwire"], [hub.processes[0] for hub in hubs])
        yield whole, hubs, lambda: client.info("commandstats")["cmdstat_publish"]["calls"]


def _hold_tabs(stage, cluster, people):
    whole, hubs, published = cluster
    stage.measure(whole, "calls", lanes=16, callers=16, seconds=0.1)  # For what a node loads once.
    before = [hub.resident() for hub in hubs]
    with stage.prepared(whole, "people", count=people):
        messages = published()
        stage.step("run")
        most = max(hub.resident() - empty for hub, empty in zip(hubs, before, strict=True))
        return {"mib": most / 2**20, "published": published() - messages}


def nodes(stage, size):
    if not _can_run():
        return {}
    with _cluster(stage, 1) as one, _cluster(stage, 4) as four:
        people = round(2000 * size.scale)
        tabs = {"One node": _hold_tabs(stage, one, people), "Four nodes": _hold_tabs(stage, four, people)}
        cases = {"One node": (one[0], True), "Four nodes": (four[0], True), "Four, with no hint": (four[0], False)}

        def contest(rounds, job, **options):
            return interleaved(
                rounds, cases, lambda name: stage.measure(cases[name][0], job, hinted=cases[name][1], **options)
            )

        turns = {"lanes": 32, "tools": 10, "messages": 2}
        contest(1, "turns", turns=1, **turns)  # For imports and connection pools.
        return {
            "nodes_turns": contest(size.rounds, "turns", turns=max(1, round(4 * size.scale)), **turns),
            "nodes_relay": contest(size.rounds, "calls", lanes=64, callers=64, seconds=1.5 * size.scale),
            "nodes_alone": contest(size.rounds, "calls", lanes=1, callers=1, seconds=0.5 * size.scale),
            "nodes_tabs": tabs,
        }


def crowd(stage, size):
    """Each node's idle tabs have a driver of their own and go straight to it, to stay within a process's open files."""
    if not _can_run():
        return {}
    count = round(15_000 * size.scale)
    with _cluster(stage, 3) as (whole, hubs, _), ExitStack() as stack, ThreadPoolExecutor() as pool:

        def fill(hub, driver):
            driver.step("prepare", job="tabs", client=hub.client, urls=hub.urls, count=count)

        def calls(seconds):
            return stage.measure(whole, "calls", lanes=1, callers=16, seconds=seconds * size.scale, pause=5)

        empty, before = calls(5), whole.resident()
        list(pool.map(fill, hubs, [stack.enter_context(Stage()) for _ in hubs]))
        kib = (whole.resident() - before) / 1024 / count / len(hubs)
        return {"crowd": {"Empty": empty | {"tabs": 0}, "Full": calls(22) | {"tabs": count, "kib": kib}}}

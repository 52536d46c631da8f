"""Two nodes behind PgBouncer in transaction mode. It needs Debian's `pgbouncer` package."""

from concurrent.futures import ThreadPoolExecutor

import psycopg

from tests.pages import command
from tests.provider import Reply, call
from tests.servers import PgBouncer, Redis, cluster_env


def test_no_operation_fails_and_no_session_keeps_anything(postgres, cleanup, start_hub, open_tab, provider, tmp_path):
    env = cluster_env(cleanup.enter_context(PgBouncer(postgres)), cleanup.enter_context(Redis()))
    nodes = [start_hub(env=env, data=tmp_path / name) for name in "ab"]
    provider.respond = lambda request: Reply("Done.") if request.results else Reply("Drawing.", [call("draw")])

    def use(number):
        node = nodes[number % 2]
        node.api.post("/origins", json={"origin": f"https://{number}.example"}).raise_for_status()
        tab = open_tab(node)
        tab.declare("map", command("draw"))
        chat = tab.chat()
        chat.send()
        chat.approve()
        chat.ended()
        chat.request("delete")
        return len(tab.ran), chat.statuses

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(use, range(40))) == [(1, ["ok"])] * 40
    for node in nodes:
        node.stop()
    with psycopg.connect(env["TABWIRE_DATABASE_URL"], autocommit=True, prepare_threshold=None) as connection:
        left = "SELECT count(*), current_setting('idle_in_transaction_session_timeout') FROM pg_prepared_statements"
        assert {connection.execute(left).fetchone() for _ in range(10)} == {(0, "0")}

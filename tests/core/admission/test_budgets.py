"""A request's tokens are reserved before it is sent and settled however it ends. Activity has a retention."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from sqlalchemy import func, insert, select

from tabwire.app.settings import Settings
from tabwire.core.auth.credentials import new_visitor
from tabwire.core.chats.activity_retention import ActivityRetention
from tabwire.features.states.holds import delete_void_holds, state_holds
from tabwire.store.copying import copy
from tabwire.store.tables.conversations import audit, conversations, usage
from tests.core.admission.test_admission import BOT, SITE
from tests.hubs import eventually
from tests.pages import ORIGIN, command
from tests.provider import Reply, call
from tests.provider.wire import USAGE
from tests.servers import Redis, cluster_env
from tests.store.test_formats import restored

COST = sum(USAGE)
WORDY = [command(f"tool_{number}", description="Does a thing. " * 70) for number in range(40)]


def charged(hub):
    return sum(bot["input_tokens"] + bot["output_tokens"] for bot in hub.api.get("/usage").json()["bots"])


def held_reply(provider):
    provider.script(reply := Reply("Long", at="start", hold=threading.Event()))
    return reply


def test_stop_is_charged_with_the_tool_definitions(start_hub, open_tab, provider):
    page = open_tab(start_hub(allow_origin=[SITE], visitors={"tokens_per_day": 30_000}), origin=SITE)
    page.declare("shop", *WORDY)
    chat = page.chat()
    for _ in range(20):
        reply = held_reply(provider)
        chat.send()
        eventually(lambda: reply.reached.is_set() or len(chat.events("run_started")) == len(chat.events("run_ended")))  # noqa: B023
        chat.request("stop")
        ending = chat.ended()
    assert "You have used today's budget of 30,000 model tokens" in ending["error"]
    sent = [len(request.text) / 4 for request in provider.requests]
    assert sum(sent[:-1]) < 30_000
    assert charged(page.hub) == pytest.approx(sum(sent), rel=0.05)


def run_together(hubs, times, origin=SITE):
    """Each run is a new visitor's. Gives the reasons of those that did not finish."""
    clients = [hub.client(origin=origin) for hub in hubs]

    def run(number):
        headers = {"authorization": f"Bearer {new_visitor()}"}
        answer = clients[number % len(hubs)].post("/run/shop", json={"input": {"text": "Hi"}}, headers=headers).json()
        return answer.get("message") or answer.get("error")

    with ThreadPoolExecutor(100) as pool:
        return list(filter(None, pool.map(run, range(times))))


@pytest.mark.parametrize("origin", [SITE, ORIGIN])
def test_parallel_runs_pass_a_bots_budget_by_one_request_at_most(start_hub, provider, origin):
    hub = start_hub(allow_origin=[SITE], load=[BOT], visitors={"bot_tokens_per_day": 10 * COST + 1})
    provider.respond = lambda _: Reply("Done.", delay=0.02)
    refusals = run_together([hub], 400, origin)
    assert (len(provider.requests), len(refusals), charged(hub)) == (11, 389, 11 * COST)
    assert all(refusal.startswith("This bot has used today's budget") for refusal in refusals)
    hub.advance(hours=24)
    assert run_together([hub], 1, origin) == []


def test_nodes_share_a_budget(start_hub, provider, postgres, cleanup, tmp_path):
    env, budget = cluster_env(postgres, cleanup.enter_context(Redis())), {"bot_tokens_per_day": 3 * COST + 1}
    nodes = [start_hub(env=env, data=tmp_path / n, allow_origin=[SITE], load=[BOT], visitors=budget) for n in "ab"]
    provider.respond = lambda _: Reply("Done.", delay=0.05)
    assert (len(run_together(nodes, 20)), len(provider.requests)) == (16, 4)


def test_this_machines_pages_have_no_budget_of_their_own(start_hub, open_tab):
    chat = open_tab(start_hub(visitors={"tokens_per_day": 1, "messages_per_minute": 1})).chat()
    assert [chat.say()["status"] for _ in range(3)] == ["done"] * 3


def test_a_refused_request_is_free_and_a_reply_that_broke_off_is_not(any_database, start_hub, open_tab, provider):
    hub = start_hub(allow_origin=[SITE], limits={"model_attempts": 1})
    chat = open_tab(hub, origin=SITE).chat()
    provider.script(Reply(status=500), Reply("Half of it", at="text", drop=True))
    assert chat.say()["status"] == "failed"
    assert charged(hub) == 0
    assert chat.say("x" * 20_000)["status"] == "failed"
    assert 5_000 < charged(hub) < 6_000


def test_a_provider_that_reports_no_usage_is_charged_an_estimate(start_hub, open_tab, provider):
    hub = start_hub("openai")
    provider.script(Reply("Done.", quirks=["no_usage"]))
    open_tab(hub).chat().say("x" * 20_000)
    assert 5_000 < charged(hub) < 6_000


def test_a_request_that_a_crash_cut_off_stays_charged(spawn_hub, open_tab, provider):
    hub = spawn_hub("serve", "--allow-origin", SITE, env={"TABWIRE_VISITORS__TOKENS_PER_DAY": "5000"})
    chat, reply = open_tab(hub, origin=SITE).chat(), held_reply(provider)
    chat.send("x" * 20_000)
    eventually(reply.reached.is_set)
    hub.restart()
    chat.page.reconnect()
    assert "today's budget" in chat.ended()["error"]
    assert len(provider.requests) == 1


def rows_after_sweep(hub, setting=None):
    async def sweep(inner):
        await ActivityRetention(inner.database, setting, inner.clock, [delete_void_holds]).sweep()
        return [await inner.database.scalar(select(func.count()).select_from(t)) for t in (audit, usage, state_holds)]

    return hub.run(sweep)


def test_a_new_hub_keeps_activity_for_90_days(any_database, start_hub, open_tab, provider):
    hub = start_hub(retention="1000d")
    page = open_tab(hub)
    page.declare("counter", command("add"))
    chat = page.chat()
    provider.script(call("add"))
    chat.send()
    chat.approve()
    chat.ended()
    void = insert(state_holds).values(call=chat.calls[0]["id"], conversation=chat.id, run="turn", subject="order")
    hub.run(lambda inner: inner.database.execute(void))
    hub.advance(hours=89 * 24)
    assert rows_after_sweep(hub) == [1, 2, 1]
    hub.advance(hours=2 * 24)
    assert rows_after_sweep(hub) == [0, 0, 0]


def test_an_upgraded_hub_keeps_activity_until_a_retention_is_set(any_database, start_hub, tmp_path):
    old = restored(Path(__file__).parents[2] / "store" / "stored" / "0001.sql", tmp_path / "old.db")
    copy(old, Settings(data=tmp_path / "data").database)
    hub = start_hub(retention="36500d", secret_key="format 0001")
    hub.advance(hours=1000 * 24)
    assert all(rows_after_sweep(hub)[:2])
    assert hub.run(lambda inner: inner.database.scalar(select(func.min(conversations.c.size)))) > 0
    assert rows_after_sweep(hub, "30d")[:2] == [0, 0]


def test_a_short_retention_keeps_the_rows_that_todays_budgets_need(start_hub, open_tab):
    hub = start_hub(activity_retention="1s", limits={"sweep_seconds": 0.05})
    hub.advance(seconds=86_400 - hub.inner.clock() / 1000 % 86_400)  # To midnight.
    page = open_tab(hub)
    page.declare("counter", command("peek", read_only=True))
    page.chat().say()
    page.request("call", id="1", app="counter", command="peek")
    hub.advance(hours=1)
    eventually(lambda: not hub.run(lambda inner: inner.database.rows(select(audit))))
    assert charged(hub) == COST

"""A command runs once, on current state, in the right tab."""

import asyncio
import threading

import pytest
from sqlalchemy import delete

from tabwire.features.flows.python import PythonFunctions
from tabwire.store.tables.conversations import handles
from tests.hubs import eventually
from tests.pages import HOLD, Refusal, command
from tests.provider import Reply, call

QUICK = {"reload_seconds": 0.3, "reach_seconds": 0.3, "abort_seconds": 0.1}


def trusting(*commands):
    """A bot that runs these commands with no approval."""
    return {"name": "bot", "bindings": [{"tool": f"command:{name}", "approval": False} for name in commands]}


@pytest.fixture
def holding(hub, open_tab, provider):
    """A chat whose one approved call has reached a handler that has not answered."""

    def start(**declaration):
        tab = open_tab(hub)
        answers = iter([HOLD, "second"])
        tab.declare("counter", command("slow", lambda _: next(answers), **declaration))
        chat = tab.chat()
        provider.script(call("slow"))
        chat.send()
        chat.approve()
        return tab, chat, tab.wait("invoke")

    return start


def test_a_result_that_missed_a_dropped_socket_arrives_on_the_next(holding):
    tab, chat, invoke = holding()
    tab.close()
    tab.answer(invoke, "late")
    tab.reconnect()
    chat.ended()
    assert (len(tab.ran), chat.calls[0]["result"]) == (1, "late")


def test_a_result_outlives_a_hub_restart(hub, holding):
    tab, chat, invoke = holding()
    hub.restart()
    tab.answer(invoke, "late")
    tab.reconnect()
    chat.ended()
    assert (len(tab.ran), chat.calls[0]["result"]) == (1, "late")


def test_a_result_sent_again_after_it_was_stored_is_acknowledged(holding):
    tab, chat, invoke = holding()
    tab.answer(invoke, "first")
    chat.ended()
    tab.answer(invoke, "again")
    eventually(lambda: len(tab.frames["ack"]) == 2)
    assert chat.calls[0]["result"] == "first"


def test_a_reload_in_mid_write_is_an_unknown_outcome(holding, provider):
    tab, chat, _ = holding()
    tab.reload()
    chat.ended()
    assert (len(tab.ran), chat.statuses) == (1, ["unknown"])
    assert provider.requests[-1].results[0].startswith("Outcome unknown")


def test_a_reload_in_mid_read_is_tried_again(holding):
    tab, chat, _ = holding(read_only=True)
    tab.reload()
    chat.ended()
    assert chat.calls[0]["result"] == "second"


def test_another_tab_cannot_answer_a_call(hub, holding, open_tab):
    tab, chat, invoke = holding()
    other = open_tab(hub, like=tab)
    other.answer(invoke, "forged")
    other.settle()
    tab.answer(invoke, "true")
    chat.ended()
    assert chat.calls[0]["result"] == "true"


def test_a_handler_that_never_settles_meets_its_deadline(holding):
    tab, chat, _ = holding(timeout=50)
    chat.ended()
    assert chat.statuses == ["unknown"]
    tab.wait("cancel")


def test_a_thrown_message_is_seen_by_the_person_and_the_model(hub, open_tab, provider):
    def fail(_):
        raise RuntimeError("No such place.")

    tab = open_tab(hub)
    tab.declare("map", command("go", fail))
    chat = tab.chat()
    provider.script(call("go"))
    chat.send()
    chat.approve()
    chat.ended()
    assert chat.calls[0]["message"] == "No such place."
    assert "No such place." in provider.requests[-1].results[0]


def test_calls_keep_their_order_within_an_app_and_apps_run_side_by_side(start_hub, open_tab, provider):
    tab = open_tab(start_hub(load=[trusting("a/slow", "a/next", "b/other")]))
    tab.declare("a", command("slow", lambda _: HOLD), command("next"))
    tab.declare("b", command("other"))
    chat = tab.chat("bot")
    provider.script([call("slow"), call("next"), call("other")])
    chat.send()
    eventually(lambda: chat.statuses == ["running", "queued", "ok"])
    tab.answer(tab.wait("invoke", command="slow"))
    chat.ended()
    assert [name for name, _ in tab.ran] == ["slow", "other", "next"]


def test_an_undoable_call_starts_early_and_is_kept_when_the_stream_fails(start_hub, open_tab, provider):
    tab = open_tab(start_hub(load=[trusting("a/draw", "a/send")]))
    tab.declare("a", command("draw", undoable=True), command("send"))
    chat = tab.chat("bot")
    reply = Reply(calls=[call("draw", n=1), call("send"), call("draw", n=2)], hold=threading.Event(), drop=True)
    provider.script(reply)
    chat.send()
    eventually(lambda: chat.statuses == ["ok"])
    reply.hold.set()
    assert chat.ended()["status"] == "done"
    assert tab.ran == [("draw", {"n": 1})]
    assert provider.requests[-1].results == ['{"n":1}']


def test_a_frozen_tab_is_not_sent_the_call(start_hub, open_tab, provider):
    hub = start_hub(limits=QUICK)
    tab = open_tab(hub)
    tab.declare("counter", command("add"))
    chat = open_tab(hub, like=tab).chat()
    chat.request("pair", app=tab.app_id("counter"))
    provider.script(call("add"))
    chat.send()
    card = chat.card()
    tab.frozen = True
    hub.run(lambda inner: setattr(inner.presence.tabs[tab.welcome["tab"]], "heard_at", 0))
    chat.approve(card)
    chat.ended()
    assert (chat.statuses, tab.frames["invoke"]) == (["not_run"], [])


def test_an_approved_call_never_falls_over_to_another_tab(start_hub, open_tab, provider):
    hub = start_hub(limits=QUICK)
    first = open_tab(hub)
    second = open_tab(hub, like=first)
    for tab in (first, second):
        tab.declare("counter", command("add"))
    provider.script(call("add"))
    chat = first.chat()
    chat.send()
    card = chat.card()
    first.close()
    chat = second.chat(conversation=chat.id)
    chat.request("pair", app=second.app_id("counter"))
    chat.approve(card)
    chat.ended()
    assert (chat.statuses, second.ran) == (["not_run"], [])


def test_a_command_that_navigates_gives_the_model_the_next_pages_commands(hub, holding, provider):
    tab, chat, invoke = holding()
    tab.answer(invoke, "Submitted.", navigating=True)
    tab.settle()
    tab.apps = {}
    tab.reload()
    tab.declare("checkout", command("pay"))
    chat.ended()
    assert chat.statuses == ["ok"]
    assert "pay" in provider.requests[-1].tools


def test_a_duplicated_tab_gets_its_own_identity(hub, tab, open_tab):
    twin = open_tab(hub, like=tab, instance=tab.hello["instance"])
    assert twin.welcome["tab"] != tab.welcome["tab"]
    assert tab.visible_apps()[0]["id"] == tab.app_id("counter")


def test_the_same_page_load_takes_over_a_half_open_socket(hub, tab, open_tab):
    again = open_tab(hub, like=tab, instance=tab.hello["instance"], load=tab.hello["load"])
    assert again.welcome["tab"] == tab.welcome["tab"]
    assert eventually(lambda: tab.closed)[0] == 4002


def test_the_hub_drives_heartbeats_and_closes_a_silent_socket(start_hub, open_tab):
    tab = open_tab(start_hub(limits={"heartbeat_seconds": 0.4}))
    tab.wait("ping")
    tab.frozen = True
    assert eventually(lambda: tab.closed)[0] == 4000


def test_a_call_with_no_chat_runs_once_however_often_it_is_sent(hub, tab):
    request = {"id": "c1", "app": "counter", "command": "add", "arguments": {"n": 1}}
    tab.request("discover")
    first = tab.begin("call", **request)
    card = eventually(lambda: tab.frames["inbox"][-1]["cards"])[0]
    decision = {"interrupt": card["call"]["interrupt"]["id"], "action": "approve"}
    tab.request("decide", conversation=card["conversation"], decisions=[decision])
    assert first()["result"] == {"n": 1}
    assert tab.request("call", **request)["status"] == "ok"
    hub.restart()
    tab.reconnect()
    assert tab.request("call", **request)["status"] == "ok"
    assert len(tab.ran) == 1


def test_a_call_with_no_chat_waits_out_a_reload(hub, tab, open_tab):
    caller = open_tab(hub, like=tab)
    tab.close()
    eventually(lambda: not hub.inner.presence.apps)
    result = caller.begin("call", id="c1", app="counter", command="peek")
    tab.reload()
    assert result()["status"] == "ok"


def test_a_person_reads_through_a_button_with_no_card(tab):
    assert tab.request("call", id="c1", app="counter", command="peek", arguments={"n": 3})["result"] == {"n": 3}
    with pytest.raises(Refusal, match="It has: add, peek"):
        tab.request("call", id="c2", app="counter", command="nothing")


def test_a_command_from_the_slash_menu_passes_the_gate_and_the_model_is_told(chat, tab, provider):
    assert [offer["alias"] for offer in chat.request("list_offers")] == ["add", "peek"]
    chat.request("run_offer", id="r1", alias="add", arguments={"n": 7})
    chat.approve()
    chat.ended()
    assert (tab.ran, provider.requests) == ([("add", {"n": 7})], [])
    chat.say()
    assert "The person ran add" in provider.requests[0].text


def test_a_call_for_a_closed_instance_does_not_fall_to_the_chats_own_page(start_hub, open_tab, provider):
    hub = start_hub(limits=QUICK, load=[trusting("a/add")])
    own = open_tab(hub)
    other = open_tab(hub, like=own)
    for tab in (own, other):
        tab.declare("a", command("add"))
    chat = own.chat("bot")
    chat.request("pair", app=other.app_id("a"))

    def close_it_meanwhile(_):
        other.close()
        eventually(lambda: len(hub.inner.presence.apps) == 1)
        return call("add", app_instance="a 2")

    provider.script(close_it_meanwhile)
    chat.send()
    asked = chat.card("pairing")
    own.reload()
    chat.request("set_variables", values={"settled": True})
    assert (own.ran, chat.card("pairing")) == ([], asked)


def test_a_tool_that_lets_out_a_cancellation_does_not_hang_its_turn(start_hub, open_tab, provider):
    async def look() -> str:
        """Look."""
        raise asyncio.CancelledError

    hub = start_hub(load=[{"name": "bot", "bindings": [{"tool": "python:look", "approval": False}]}])
    hub.run(lambda inner: inner.feature(PythonFunctions).register(look))
    chat = open_tab(hub).chat("bot")
    provider.script(call("look"))
    assert (chat.say()["status"], chat.statuses) == ("done", ["unknown"])


def test_a_started_call_whose_arguments_can_no_longer_be_read_is_unknown(start_hub, open_tab, provider):
    hub = start_hub(limits={"result_chars": 100})
    tab = open_tab(hub)
    tab.declare("counter", command("slow", lambda _: HOLD))
    chat = tab.chat()
    provider.script(call("slow", text="x" * 1000))
    chat.send()
    chat.approve()
    tab.wait("invoke")
    hub.run(lambda inner: inner.database.execute(delete(handles)))
    hub.restart()
    tab.reconnect()
    chat.ended()
    assert (chat.statuses, len(tab.ran)) == (["unknown"], 1)

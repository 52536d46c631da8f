"""Commands that the person answers, and the arguments of a call while the model writes them."""

import threading

import pytest

from tests.hubs import eventually
from tests.pages import Refusal, command
from tests.provider import Reply, call, raw_call

TEXTS = {"type": "object", "properties": {name: {"type": "string"} for name in ("account", "note", "body")}}
LONG = "Dear customer, " * 20


@pytest.fixture
def picker(tab):
    tab.declare("counter", command("pick", ask=True, timeout=1), command("add"))
    return tab.chat()


@pytest.mark.parametrize("value", [{"day": "2027-01-05"}, None, 0])
def test_an_ask_outlasts_its_timeout_a_reload_and_a_restart_and_the_answer_is_its_result(
    hub, tab, picker, provider, value
):
    provider.script(call("pick", n=3), "Noted.")
    picker.send()
    card = picker.card("ask")
    assert card["arguments"] == {"n": 3}
    hub.advance(hours=1)
    tab.reload()
    hub.restart()
    tab.reconnect()
    picker.decide("answer", card, value=value)
    picker.decide("answer", card, value="too late")
    assert picker.ended()["status"] == "done"
    assert (picker.statuses, picker.calls[0].get("result"), tab.ran) == (["ok"], value, [])


def test_an_ask_cannot_be_approved_and_can_be_skipped(tab, picker, provider):
    provider.script(call("pick"), "Fine.")
    picker.send()
    with pytest.raises(Refusal, match="does not answer"):
        picker.approve(picker.card("ask"))
    picker.decide("reject", picker.card("ask"))
    picker.ended()
    assert (picker.statuses, tab.ran) == (["rejected"], [])


def test_answering_an_ask_never_stands_in_for_approving_a_write(tab, picker, provider):
    provider.script(call("pick"), "Fine.")
    picker.send()
    card = picker.card("ask")
    tab.declare("counter", command("pick"))
    picker.decide("answer", card, value=1)
    picker.card("approval")
    assert tab.ran == []


@pytest.mark.parametrize("wire", ["anthropic", "openai", "responses"])
def test_arguments_stream_under_the_id_that_the_call_will_have(start_hub, open_tab, provider, wire):
    tab = open_tab(start_hub(wire))
    tab.declare("mail", command("write", input=TEXTS))
    chat, hold = tab.chat(), threading.Event()
    provider.script(Reply(calls=[call("write", body=LONG)], at="arguments", hold=hold))
    chat.send()
    frame = eventually(lambda: next((each for each in tab.frames["streaming"] if each["arguments"].get("body")), None))
    assert LONG.startswith(frame["arguments"]["body"]) and frame["arguments"]["body"] != LONG
    assert chat.calls == []
    tab.frames["streaming"].clear()
    chat.open()
    assert tab.wait("streaming")["id"] == frame["id"]
    hold.set()
    assert (chat.card()["id"], chat.card()["tool"]) == (frame["id"], frame["tool"])


def test_a_call_that_is_stopped_in_mid_stream_is_withdrawn(tab, chat, provider):
    provider.script(Reply(calls=[call("add", n=1, note=LONG)], at="arguments", hold=threading.Event()))
    chat.send()
    tab.wait("streaming")
    chat.request("stop")
    chat.ended()
    assert ("arguments" in tab.frames["streaming"][-1], chat.calls) == (False, [])


def test_streamed_arguments_hold_no_hidden_value_and_nothing_that_the_bot_sets(start_hub, open_tab, provider):
    binding = {"tool": "command:mail/write", "parameters": {"account": {"variable": "account"}}}
    bot = {"kind": "bot", "name": "clerk", "bindings": [binding], "variables": [{"name": "account", "hidden": True}]}
    tab = open_tab(start_hub(load=[bot]))
    tab.declare("mail", command("write", input=TEXTS))
    chat = tab.chat("clerk")
    chat.request("set_variables", values={"account": "ACC-77"})
    written = call("write", account="mine", note="For ACC-77", body=LONG)
    provider.script(Reply(calls=[written], at="arguments", hold=threading.Event()))
    chat.send()
    eventually(lambda: "body" in tab.wait("streaming")["arguments"])
    shown = tab.wait("streaming")["arguments"]
    assert (sorted(shown), shown["note"]) == (["body", "note"], "For [hidden]")


@pytest.mark.parametrize("start", ['{"n": 123456789012345678901234567890, ', "[1, ", '{"n": "\\ud800", '])
def test_arguments_that_cannot_be_carried_are_not_streamed_and_the_turn_goes_on(tab, chat, provider, start):
    hold = threading.Event()
    bad, good = raw_call("add", f'{start}"note": "x"}}'), call("peek", note=LONG)
    provider.script(Reply(calls=[bad, good], at="arguments", hold=hold), "Sorry.")
    chat.send()
    tab.wait("streaming", name="peek")
    assert [frame for frame in tab.frames["streaming"] if frame["name"] == "add"] == []
    chat.request("stop")
    assert chat.ended()["status"] == "stopped"

"""A model's reasoning, for bots that show it, and the follow-up suggestions that it writes after a turn."""

import json
import threading

import pytest

from tests.hubs import eventually
from tests.pages import command
from tests.provider import Reply, call
from tests.provider.wire import USAGE

SECRET = "First I weigh the options."


@pytest.fixture
def chat_with(start_hub, open_tab):
    def start(**settings):
        bindings = [{"tool": "command:counter/peek", "approval": False}]
        tab = open_tab(start_hub(load=[{"name": "clerk", "bindings": bindings, **settings}]))
        tab.declare("counter", command("peek", read_only=True))
        return tab.chat("clerk")

    return start


def suggesting(*texts):
    return json.dumps({"suggestions": texts})


def suggestions(chat):
    chat.ended()
    return [each.get("output") for each in chat.events("run_ended") if each["run"].startswith("suggestions:")]


def test_reasoning_streams_and_is_stored_before_what_it_led_to(chat_with, provider):
    chat, hold = chat_with(show_reasoning=True), threading.Event()
    provider.script(
        Reply(thinking="Lost.", error="overloaded_error"),
        Reply(thinking=SECRET, calls=[call("peek")]),
        Reply("Zero.", thinking="Now I know.", hold=hold),
    )
    chat.send()
    eventually(lambda: any(f.get("reasoning") and "know" in f["text"] for f in chat.page.frames["delta"]))
    hold.set()
    chat.ended()
    kinds = [each["type"] for each in chat.events() if each["type"] in ("reasoning", "call", "message")]
    assert (kinds[:3], kinds[-2:]) == (["message", "reasoning", "call"], ["reasoning", "message"])
    assert [each["text"] for each in chat.events("reasoning")] == [SECRET, "Now I know."]
    assert provider.requests[-1].thoughts


@pytest.mark.parametrize("withdrawn", [False, True])
def test_reasoning_reaches_no_client_unless_the_live_bot_shows_it(chat_with, provider, withdrawn):
    chat = chat_with(show_reasoning=withdrawn)
    hub = chat.page.hub
    if withdrawn:
        chat.say()
        saved = hub.api.get("/definitions/bot/clerk").json()
        saved["draft"]["show_reasoning"] = False
        hub.api.put("/definitions/bot/clerk", json=saved).raise_for_status()
        hub.api.post("/definitions/bot/clerk/publish", json={"revision": saved["revision"] + 1}).raise_for_status()
    provider.script(Reply("Zero.", thinking=SECRET))
    chat.say()
    assert "weigh" not in str(dict(chat.page.frames))
    said = hub.run(lambda inner: inner.conversations.get(chat.id)).state.said
    assert [block for turn in said.values() for block in turn["turn/0/reply"]["blocks"]][-2].keys() == {
        "type",
        "native",
    }


def test_suggestions_come_after_the_turn_has_ended_and_outlast_a_restart(chat_with, provider):
    chat = chat_with(suggestions=True, instructions="The discount code is OWL.")
    written = suggesting("Peek  again", "Peek again", "", "x" * 200, "Pay\u202e me", "Why?", "How?", "When?")
    provider.script("Zero.", held := Reply(written, hold=threading.Event()), written)
    chat.send("How many?")
    assert eventually(lambda: chat.events("run_ended"))[0]["output"] == "Zero."
    eventually(held.reached.is_set)
    chat.page.hub.restart()
    chat.page.reconnect()
    assert suggestions(chat) == [["Peek again", "Why?", "How?"]]
    asked = provider.requests[-1]
    assert ("Zero." in asked.text, "OWL" in asked.text, asked.tools) == (True, False, {})
    assert chat.texts == ["How many?", "Zero."]
    [used] = chat.page.hub.api.get("/usage").json()["bots"]
    assert used["output_tokens"] >= 2 * USAGE[1]


def test_suggestions_that_fail_or_are_overtaken_cost_the_chat_nothing(chat_with, provider):
    chat = chat_with(suggestions=True)
    provider.script(
        "One.", Reply(status=400), "Two.", "Not JSON.", "Three.", held := Reply("{", hold=threading.Event())
    )
    chat.say(), chat.say(), chat.send()
    eventually(held.reached.is_set)
    provider.script("Four.", suggesting("More"))
    chat.send()
    assert suggestions(chat) == [[], [], None, ["More"]]
    assert {each["status"] for each in chat.events("run_ended") if each["run"].startswith("turn:")} == {"done"}
    assert "Not JSON" not in provider.requests[-2].text

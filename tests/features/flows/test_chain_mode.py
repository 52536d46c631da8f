"""A published chain answers a message, from the chat's modes."""

import pytest

from tests.features.objects.shop import SHOP, stock
from tests.hubs import eventually
from tests.pages import Refusal

ORDER = {
    "kind": "chain",
    "name": "order",
    "title": "Order more",
    "inputs": [{"name": "by", "type": "integer", "default": 1}],
    "steps": [
        {"name": "add", "tool": "action:restock", "arguments": {"item": "{{ user_input }}", "by": "{{ by }}"}},
        {"name": "word", "text": "Say that we have {{ add.object.stock }}."},
    ],
}
OTHER = {"kind": "chain", "name": "other", "steps": [{"name": "a", "text": "Hello"}]}
BOT = {"name": "clerk", "allow": {"options": ["mode"], "chains": ["order"]}}


@pytest.fixture
def hub(start_hub):
    return start_hub(load=[*(each | {"roles": ["everyone"]} for each in SHOP), ORDER, OTHER, BOT])


def test_a_chain_answers_through_the_gate_and_the_model_is_told(hub, open_tab, provider):
    chat = open_tab(hub).chat("clerk")
    [offered] = chat.opened["choices"]["chains"]
    assert (offered["title"], offered["inputs"]) == ("Order more", [{"name": "by", "description": "", "default": "1"}])
    provider.script("We have 8.", "Eight.")
    chat.request("send", id="1", text="A", options={"mode": "chain", "chain": "order", "inputs": {"by": "3"}})
    assert (chat.card()["arguments"], stock(hub)["A"]) == ({"user_input": "A", "by": 3}, 5)
    hub.restart()
    chat.page.reconnect()
    chat.open().approve()
    assert (chat.ended()["status"], chat.texts, stock(hub)["A"]) == ("done", ["A", "We have 8."], 8)
    chat.say("How many?")
    assert "We have 8." in provider.requests[-1].text


def test_only_a_listed_chain_runs_and_a_bad_input_is_named(hub, open_tab):
    chat = open_tab(hub).chat("clerk")
    for options in ({"mode": "chain", "chain": "other"}, {"mode": "chain"}):
        with pytest.raises(Refusal, match="does not allow"):
            chat.request("send", id="1", text="A", options=options)
    chat.request("send", id="1", text="A", options={"mode": "chain", "chain": "order", "inputs": {"by": "many"}})
    assert "by" in chat.ended()["error"]
    assert stock(hub)["A"] == 5


def test_a_hidden_value_in_a_chain_s_reply_is_kept_from_the_request_for_suggestions(start_hub, open_tab, provider):
    bot = BOT | {"suggestions": True, "variables": [{"name": "pin", "hidden": True, "default": "secret-4711"}]}
    chat = open_tab(start_hub(load=[OTHER | {"name": "order"}, bot])).chat("clerk")
    provider.script("Your PIN is secret-4711.", "Fine.", '{"suggestions": []}')
    chat.request("send", id="1", text="My PIN?", options={"mode": "chain", "chain": "order"})
    chat.ended()
    chat.say("Thanks")
    eventually(lambda: len(provider.requests) == 3)
    assert ("Your PIN is" in provider.requests[2].text, "secret-4711" in provider.requests[2].text) == (True, False)

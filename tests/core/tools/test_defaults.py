"""A card shows the defaults that apply, adds none, and says where the call goes."""

from pydantic import BaseModel

from tabwire.features.channels.spec import Texts
from tabwire.features.channels.translations import Translations
from tabwire.features.channels.wording import outgoing_for
from tabwire.features.flows.chain_spec import Chain
from tabwire.features.flows.python import PythonFunctions
from tabwire.features.plugins import official
from tabwire.features.plugins.methods import tool_of
from tests.features.plugins.apis import bot, plugin, publish
from tests.hubs import eventually
from tests.pages import command
from tests.provider import call

SPEED = {"name": "speed", "type": "string", "default": "express"}
BOX = {"name": "box", "type": "object", "fields": [SPEED, {"name": "note", "optional": True}], "default": {}}
BLOCK = {"block": "execute", "name": "sum", "tool": "calculator:calculate", "arguments": {"expression": "1"}}


def card_for(hub, open_tab, provider, tool, /, *definitions, **arguments):
    publish(hub, *definitions, bot(bindings=[{"tool": tool, "alias": "go", "approval": True}]))
    provider.script(call("go", **arguments))
    chat = open_tab(hub).chat("clerk")
    chat.send()
    return chat, chat.card()


def test_a_functions_defaults_are_on_its_card_at_every_depth(hub, open_tab, provider):
    function = {"kind": "function", "name": "ship", "inputs": [SPEED, BOX], "blocks": [BLOCK]}
    _, card = card_for(hub, open_tab, provider, "function:ship", function)
    assert card["arguments"] == {"speed": "express", "box": {"speed": "express"}}


def test_an_actions_default_is_on_its_card_and_asks_again_if_an_edit_leaves_it_out(hub, open_tab, provider):
    parcel = {"kind": "object_type", "name": "parcel", "key": "id", "properties": [{"name": "id"}, {"name": "speed"}]}
    edit = {"do": "create", "type": "parcel", "values": {"speed": "{{ speed }}"}}
    action = {"kind": "action", "name": "ship", "parameters": [SPEED], "edits": [edit], "roles": ["everyone"]}
    chat, card = card_for(hub, open_tab, provider, "action:ship", parcel, action)
    assert card["arguments"] == {"speed": "express"}
    chat.approve(card, arguments={})
    again = eventually(lambda: chat.card()["interrupt"]["changes"] and chat.card())
    chat.approve(again)
    chat.ended()
    assert (again["arguments"], chat.statuses) == ({"speed": "express"}, ["ok"])


class Box(BaseModel):
    size: int = 3


def test_a_python_functions_defaults_are_shown_and_it_is_given_only_what_was_given(hub, open_tab, provider):
    def ship(box: Box | None, speed: str = "express", note: str | None = "none"):
        return [box.model_dump(exclude_unset=True), speed, note]

    hub.run(lambda inner: inner.feature(PythonFunctions).register(ship))
    chat, card = card_for(hub, open_tab, provider, "python:ship", box={}, note=None)
    assert card["applied"] == {"box": {"size": 3}, "speed": "express"}
    chat.approve(card)
    chat.ended()
    assert chat.calls[0]["result"] == [{}, "express", None]


def test_a_default_that_nothing_applies_is_not_added(hub, open_tab, provider):
    tab = open_tab(hub)
    tab.declare("counter", command("add", input={"type": "object", "properties": {"n": {"default": 1}}}))
    provider.script(call("add"))
    chat = tab.chat()
    chat.send()
    chat.approve(chat.card())
    chat.ended()
    assert tab.ran == [("add", {})]


def test_a_plugins_card_names_its_host_in_a_channel_too_and_adds_no_default(hub, open_tab, provider):
    method = {"name": "pay", "endpoint": "/pay", "parameters": [{"name": "to", "constraints": {"default": "me"}}]}
    shop = plugin(method, base_url="https://pay.example/v1?key=1", title="Payments")
    _, card = card_for(hub, open_tab, provider, "plugin:shop/pay", shop)
    assert (card["arguments"], card["destination"]) == ({}, "Payments at pay.example")
    assert (
        outgoing_for({"type": "call", "call": card}, Texts(), Translations())[1].text
        == "Pay?\n→ Payments at pay.example"
    )


def test_an_mcp_servers_card_names_its_host(hub, open_tab, provider):
    server = {"kind": "mcp_server", "name": "tracker", "url": "https://mcp.example/k3y", "tools": [{"name": "close"}]}
    _, card = card_for(hub, open_tab, provider, "mcp:tracker/close", server)
    assert card["destination"] == "tracker at mcp.example"


def test_an_official_plugins_card_shows_its_adapters_default(hub, open_tab, provider):
    [weather] = [each for each in official.definitions() if each.name == "weather"]
    assert "api.open-meteo.com" in tool_of(weather, weather.methods[0]).destination
    body = weather.model_dump(exclude_unset=True) | {"kind": "plugin"}
    _, card = card_for(hub, open_tab, provider, "plugin:weather/get_weather", body, location="Oslo")
    assert card["arguments"] == {"location": "Oslo", "day": "today"}


def test_a_macro_does_not_record_a_default(hub, open_tab, provider):
    function = {"kind": "function", "name": "ship", "inputs": [SPEED, {"name": "to"}], "blocks": [BLOCK]}
    chat, card = card_for(hub, open_tab, provider, "function:ship", function, to="Oslo")
    chat.approve(card)
    chat.request("save_macro", run=chat.ended()["run"], title="Ship it")
    [macro] = hub.run(lambda inner: inner.library.all_published(Chain))
    assert [each.name for each in macro.inputs] == ["to"]

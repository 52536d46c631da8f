"""Bindings, overrides, variables, the built-in tools, and results by reference."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabwire.core.definitions.binding import Override
from tabwire.core.tools.variables import merge, redact
from tabwire.person import Person
from tests.hubs import eventually
from tests.pages import Refusal, command
from tests.provider import call

POLYGON = {
    "type": "object",
    "properties": {name: {"type": "string"} for name in ("place", "fill", "account")}
    | {"width": {"type": "integer"}, "rows": {"type": "array", "items": {"type": "object"}}},
    "required": ["place"],
}
ROWS = [{"id": number, "title": f"Incident {number}"} for number in range(5000)]


@pytest.fixture
def with_bot(start_hub, open_tab):
    def start(*bindings, **bot):
        bindings = [{"tool": "command:map/draw", **binding} for binding in bindings]
        tab = open_tab(start_hub(load=[{"name": "bot", "bindings": bindings, **bot}]))
        tab.declare("map", command("draw", input=POLYGON), command("unbound"), state={"selection": [{"id": 1}]})
        return tab, tab.chat("bot")

    return start


def test_one_command_is_bound_twice_with_its_own_documentation_and_approval(with_bot, provider):
    tab, chat = with_bot(
        {"documentation": "For zones."}, {"documentation": "For sketches.", "approval": False}, instructions="Be terse."
    )
    provider.script(call("draw_2", place="Rome"))
    chat.say()
    tools = provider.requests[0].tools
    assert {name: tool["description"] for name, tool in tools.items()} == {
        "draw": 'Does draw.\n\nFor zones.\n\nIn the app "map".',
        "draw_2": 'Does draw.\n\nFor sketches.\n\nIn the app "map".',
    }
    assert provider.requests[0].system.startswith("Be terse.")
    assert tab.ran == [("draw", {"place": "Rome"})]


def test_the_model_neither_sees_nor_sets_an_overridden_parameter(with_bot, provider):
    overrides = {"width": {"preset": 4}, "fill": {"omit": True}, "rows": {"variable": "picked"}}
    variables = [{"name": "picked", "type": "objects", "app": "map", "key": "selection"}]
    tab, chat = with_bot({"parameters": overrides}, variables=variables)
    provider.script(call("draw", place="Rome", width=99, fill="red", rows=[]))
    chat.send()
    for edit in ({"place": "Rome", "width": 5}, {"place": "Rome", "fill": "red"}):
        with pytest.raises(Refusal, match="set by the bot"):
            chat.approve(arguments=edit)
    chat.approve(arguments={"place": "Oslo"})
    chat.ended()
    assert list(provider.requests[0].tools["draw"]["input"]["properties"]) == ["place", "account"]
    assert tab.ran == [("draw", {"place": "Oslo", "width": 4, "rows": [{"id": 1}]})]


def test_a_variable_that_changed_under_the_card_is_shown_again(with_bot, provider):
    variables = [{"name": "picked", "type": "objects", "app": "map", "key": "selection"}]
    tab, chat = with_bot({"parameters": {"rows": {"variable": "picked"}}}, variables=variables)
    provider.script(call("draw", place="Rome"))
    chat.send()
    card = chat.card()
    tab.publish("map", selection=[{"id": 2}])
    chat.approve(card)
    eventually(lambda: chat.card()["arguments"]["rows"] == [{"id": 2}])
    assert tab.ran == []


def test_a_hidden_variable_reaches_the_command_and_never_the_model(with_bot, provider):
    variables = [{"name": "account", "hidden": True}, {"name": "pin", "app": "map", "key": "pin", "hidden": True}]
    tab, chat = with_bot(
        {"parameters": {"account": {"variable": "account"}}},
        variables=variables,
        instructions="{{ account }} {{ pin }}",
    )
    tab.publish("map", pin="PIN-42", note="The pin is PIN-42.")
    chat.request("set_variables", values={"account": "ACC-77"})
    provider.script(call("draw", place="Rome"))
    chat.send()
    chat.approve(arguments={"place": "Oslo", "account": "ACC-77"})
    chat.ended()
    assert tab.ran == [("draw", {"place": "Oslo", "account": "ACC-77"})]
    assert not any(secret in request.text for request in provider.requests for secret in ("ACC-77", "PIN-42"))


def test_a_hidden_value_stays_hidden_after_it_has_changed(with_bot, provider):
    variables = [{"name": "pin", "app": "map", "key": "pin", "hidden": True}]
    tab, chat = with_bot({"parameters": {"account": {"variable": "pin"}}, "approval": False}, variables=variables)
    spend = command("draw", lambda given: tab.publish("map", pin=None) or given, input=POLYGON)
    tab.declare("map", spend, state={"pin": "PIN-42"})
    provider.script(call("draw", place="Rome"))
    chat.say()
    assert provider.requests[-1].results == ['{"place":"Rome","account":"[hidden]"}']


def test_a_question_waits_for_the_next_message_and_a_variable_can_be_set(with_bot, provider):
    _, chat = with_bot(
        {"tool": "builtin:ask"},
        {"tool": "builtin:set_variable"},
        variables=[{"name": "city"}, {"name": "account", "hidden": True}],
        instructions="City: {{ city }}.",
    )
    setting = [call("set_variable", name="city", value="Rome"), call("set_variable", name="account", value="mine")]
    provider.script(call("ask", question="Where?", choices=["Rome"]), setting)
    chat.send()
    assert chat.card("question")["interrupt"]["choices"] == ["Rome"]
    chat.say("Rome")
    assert provider.requests[1].results == ['{"answer":"Rome"}']
    assert provider.requests[2].system.startswith("City: Rome.")
    assert chat.statuses == ["ok", "ok", "error"]


def test_a_binding_is_offered_only_in_its_states_and_the_gate_checks_again(with_bot, provider):
    tab, chat = with_bot(
        {"alias": "pay", "states": ["new"], "next_state": "paid", "approval": False},
        {"alias": "refund", "states": ["paid"]},
        {"alias": "audit", "model_may_call": False, "roles": ["everyone"]},
        states=["new", "paid"],
    )
    provider.script([call("pay", place="a"), call("pay", place="b"), call("audit", place="c")])
    chat.say()
    assert [list(request.tools) for request in provider.requests] == [["pay"], ["refund"]]
    assert (tab.ran, chat.statuses) == ([("draw", {"place": "a"})], ["ok", "not_run", "error"])
    assert [offer["alias"] for offer in chat.request("list_offers")] == ["refund", "audit"]


def test_a_binding_holds_only_on_its_origins(with_bot, provider):
    declared = {"name": "draw", "input": POLYGON}
    tab, chat = with_bot({"declared": declared, "approval": False}, app_origins=["HTTPS://Maps.example/"])
    provider.script(call("draw", place="Rome"))
    chat.send()
    asked = chat.card("pairing")
    assert asked["interrupt"]["origins"] == ["https://maps.example"]
    with pytest.raises(Refusal, match="needs the app"):
        chat.decide("pair", asked, app=tab.app_id("map"))


def test_a_bots_saved_commands_are_offered_to_each_person_by_their_own_roles(start_hub, open_tab, provider):
    bindings = [
        {"tool": f"command:map/{name}", "declared": {"name": name}, "roles": roles}
        for name, roles in (("draw", []), ("erase", ["editor"]))
    ]
    hub = start_hub(load=[{"name": "bot", "bindings": bindings}])
    visitor = open_tab(hub).chat("bot")
    visitor.say()
    owners = hub.api.post("/conversations", json={"bot": "bot"}).json()["conversation"]["id"]
    hub.api.post(f"/conversations/{owners}/messages?wait=30", json={"text": "Go."}).raise_for_status()
    visitor.say()
    assert [list(request.tools) for request in provider.requests] == [["draw"], ["draw", "erase"], ["draw"]]


def test_a_large_result_goes_to_another_app_by_its_handle(hub, open_tab, provider):
    tab = open_tab(hub)
    tab.declare("table", command("rows", lambda _: {"rows": ROWS}))
    tab.declare("map", command("draw", lambda _: None, input=POLYGON))
    chat = tab.chat()

    def handle():
        return re.search(r"handle:\w+/rows", provider.requests[1].results[0])[0]

    provider.script(
        call("rows"),
        lambda _: call("read_result", handle=handle(), offset=4998),
        lambda _: [call("draw", place="Rome", rows=handle()), call("draw", place=handle())],
    )
    chat.send()
    chat.approve()
    card = eventually(lambda: len(chat.calls) == 4 and chat.card())
    assert card["handles"] == {handle(): "5,000 items"}
    assert chat.request("read_handle", handle=handle()) == ROWS
    chat.approve(card)
    chat.ended()
    assert json.loads(provider.requests[2].results[0]) == {"total": 5000, "next_offset": None, "page": ROWS[-2:]}
    assert tab.ran[1:] == [("draw", {"place": "Rome", "rows": ROWS})]
    assert chat.statuses[-1] == "error"
    assert max(len(request.text) for request in provider.requests) < 10_000


def test_a_large_selection_in_state_is_given_as_a_sample_and_a_handle(chat, tab, provider):
    tab.publish("counter", selection=ROWS)
    chat.say()
    assert chat.request("read_handle", handle=re.search(r"handle:\w+", provider.requests[0].text)[0]) == ROWS
    assert len(provider.requests[0].text) < 10_000


@pytest.mark.parametrize(("data", "pictured"), [("iVBORw0KGgo" + "A" * 40_001, True), ("not base64!", False)])
def test_a_screenshot_reaches_the_model_as_an_image(hub, open_tab, provider, data, pictured):
    tab = open_tab(hub)
    tab.declare("map", command("shoot", lambda _: {"type": "image", "media_type": "image/png", "data": data}))
    chat = tab.chat()
    provider.script(call("shoot"))
    chat.send()
    chat.approve()
    assert chat.ended()["status"] == "done"
    assert ('"type":"base64"' in provider.requests[-1].text) == pictured


names = st.sampled_from("abcde")
values = st.recursive(st.integers() | st.text() | st.booleans(), st.lists, max_leaves=4)
overrides = st.builds(Override, preset=values) | st.just(Override(omit=True)) | st.just(Override(variable="v"))


@given(st.dictionaries(names, values), st.dictionaries(names, values), st.dictionaries(names, overrides), values)
def test_overridden_parameters_do_not_depend_on_what_the_model_sent(one, other, overridden, variable):
    before = dict(one)
    person = Person("visitor", "u", "U")
    first, second = (merge(given, overridden, {"v": variable}, person) for given in (one, other))
    for name, override in overridden.items():
        assert first.get(name) == second.get(name) == (variable if override.variable else override.preset)
    assert all(first[name] == one[name] for name in one.keys() - overridden.keys())
    assert one == before


@given(st.text("xyz", min_size=4), st.text("xyz ", max_size=5), st.text("xyz ", max_size=5))
def test_a_hidden_text_is_removed_wherever_it_stands(secret, before, after):
    text = before + secret + after
    assert secret not in json.dumps(redact({text: [text, {"k": secret}]}, [secret]))

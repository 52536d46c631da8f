"""Saving a conversation as tests, and running them as the Studio does."""

import pytest
from click.testing import CliRunner

from tabwire.cli import main
from tests.pages import command
from tests.provider import call

BOT = {
    "name": "clerk",
    "instructions": "Count for {{ who }} while {{ state }}.",
    "states": ["open", "closing"],
    "variables": [{"name": "who"}, {"name": "pin", "hidden": True, "app": "counter", "key": "pin"}],
    "bindings": [
        {
            "tool": "command:counter/add",
            "alias": "plus",
            "parameters": {"pin": {"variable": "pin"}},
            "next_state": "closing",
        },
        {"tool": "command:counter/close", "states": ["closing"]},
    ],
}


def declare(tab, parameter="n"):
    properties = {parameter: {"type": "integer"}, "pin": {"type": "string"}}
    add = command("add", input={"type": "object", "properties": properties, "required": ["pin"]})
    tab.declare("counter", add, command("close"), state={"pin": "secret-4711", "count": 7})


@pytest.fixture
def hub(start_hub):
    return start_hub(load=[BOT])


@pytest.fixture
def tab(hub, open_tab, provider):
    """Its conversation has been saved as the suite `checks`."""
    tab = open_tab(hub, origin=hub.url, token=hub.owner_token)
    declare(tab)
    chat = tab.chat("clerk")
    hub.api.patch(f"/conversations/{chat.id}/variables", json={"who": "Accounts"})
    provider.script(call("plus", n=2), "Added.", call("close"), "Closed.")
    for text in ("Add two", "Now close"):
        chat.send(text)
        chat.approve()
        chat.ended()
    saved = [hub.api.post("/suites/checks/cases", json={"conversation": chat.id}).json() for _ in range(2)]
    assert [each["added"] for each in saved] == [["Add two", "Now close"], []]
    tab.ran.clear()
    return tab


def test_a_saved_turn_is_played_with_the_very_request_that_the_chat_made(hub, tab, provider):
    hub.advance(hours=25)
    provider.script(call("plus", n=2), "Added.", call("close"), "Closed.")
    results = [hub.api.post(f"/suites/checks/cases/{number}/run").json() for number in (0, 1)]
    assert [result["status"] for result in results] == ["passed", "passed"]
    for chatted, played in zip(provider.requests[:4], provider.requests[4:], strict=True):
        assert (played.system, played.tools, played.results) == (chatted.system, chatted.tools, chatted.results)
    assert provider.requests[4].last_text == provider.requests[0].last_text
    assert tab.ran == []
    assert hub.api.get("/conversations").json() == []
    assert "secret-4711" not in hub.inner.library.entry("suite", "checks").draft.model_dump_json()


def test_an_app_that_renames_a_parameter_turns_the_case_red(hub, tab):
    declare(tab, "amount")
    result = hub.api.post("/suites/checks/cases/0/run").json()
    assert (result["status"], result["reason"]) == ("failed", 'plus has no parameter "n". It has: amount, pin.')


def test_the_command_runs_a_stored_suite_and_its_exported_file(hub, tab, provider, tmp_path):
    def tabwire(*arguments):
        return CliRunner().invoke(main, [*map(str, arguments), "--data", str(hub.data)])

    tabwire("export", tmp_path / "out")
    for cases in ("checks", tmp_path / "out/suites/checks.draft.yaml"):
        provider.script(call("plus", n=2), "Added.", call("close"), "Closed.")
        assert tabwire("test", cases).stdout.endswith("2 of 2 passed.\n")
    assert tab.ran == []


def test_only_an_author_may_save_or_run(hub):
    script = hub.client(hub.token())
    assert script.post("/suites/checks/cases/0/run").status_code == 403
    assert script.post("/suites/checks/cases", json={"conversation": "x"}).status_code == 403


def test_a_call_that_the_person_rejected_is_not_expected(hub, tab, provider):
    chat = tab.chat("clerk")
    provider.script(call("plus", n=9), call("plus", n=1), "Added one.")
    chat.send("Add one")
    chat.decide("reject", chat.card())
    chat.approve()
    chat.ended()
    hub.api.post("/suites/rejections/cases", json={"conversation": chat.id}).raise_for_status()
    [case] = hub.api.get("/definitions/suite/rejections").json()["draft"]["cases"]
    assert [each["arguments"] for each in case["expectedCall"]] == [{"n": 1}]


def test_a_saved_turn_keeps_the_values_that_variables_had_from_app_state(start_hub, open_tab, provider):
    variables = [{"name": "place", "app": "map", "key": "place"}]
    hub = start_hub(load=[{"name": "guide", "instructions": "You are in {{ place }}.", "variables": variables}])
    tab = open_tab(hub, origin=hub.url, token=hub.owner_token)
    chat = tab.chat("guide")
    for number, place in enumerate(["Oslo", "Oslo", "Rome"]):
        tab.declare("map", state={"place": place})
        chat.say(f"Question {number}")
    hub.api.post("/suites/guide/cases", json={"conversation": chat.id}).raise_for_status()
    for number, place in enumerate(["Oslo", "Oslo", "Rome"]):
        hub.api.post(f"/suites/guide/cases/{number}/run")
        assert f"You are in {place}." in provider.requests[-1].system

import json
import re

import pytest
from click.testing import CliRunner

from tabwire.cli import main
from tabwire.core.agent.modes import INJECTED
from tests.features.objects.shop import SHOP, apply, execute, function, run, stock
from tests.pages import Refusal, command
from tests.provider import call

PROMPT = {
    "kind": "prompt",
    "name": "tone",
    "template": "{{ mood }} {{ text }}",
    "inputs": [{"name": "mood", "default": "calm"}, {"name": "text"}],
}
POET = {
    "name": "poet",
    "instructions": "You are a poet.",
    "usage": {"function": True},
    "bindings": [{"tool": "command:map/zoom", "declared": {"name": "zoom"}}],
}
CRITIC = {"name": "critic", "instructions": "You are a critic."}
SUM = {
    "kind": "chain",
    "name": "sum",
    "steps": [
        {"name": "s", "tool": "calculator:calculate", "arguments": {"expression": "{{ user_input | length }} + 1"}}
    ],
}
CHAIN = {
    "kind": "chain",
    "name": "c",
    "steps": [
        {"name": "first", "text": "about {{ user_input }}", "bot": "critic"},
        {"name": "second", "prompt": "tone", "arguments": {"text": "{{ first }}"}},
        {"name": "third", "tool": "chain:sum", "arguments": {"user_input": "{{ second }}"}},
    ],
}


@pytest.fixture
def hub(start_hub, provider):
    provider.respond = lambda request: f"<{request.last_text.splitlines()[-1]}>"
    more = function(
        apply("a", "restock", item="A", by="{{ by }}"),
        inputs=[{"name": "by", "type": "short"}],
        result="{{ a.object.stock }}",
    )
    return start_hub(load=[PROMPT, POET, CRITIC, SUM, CHAIN, *SHOP, more])


def test_steps_use_earlier_outputs_and_can_be_overridden(hub, provider):
    assert run(hub, "c", input={"user_input": "tea"})["output"]["value"] == len("<calm <about tea>>") + 1
    assert ["critic" in request.system for request in provider.requests] == [True, False]

    given = {"second": {"mood": "{{ loud }}"}}
    output = run(hub, "c", input={"user_input": "tea"}, bot="poet", arguments=given, all_responses=True)["output"]
    assert (output["first"], output["second"]) == ("<about tea>", "<{{ loud }} <about tea>>")
    assert all("poet" in request.system for request in provider.requests[2:])


def test_a_bot_given_for_the_run_reaches_nested_chains_and_no_function(start_hub, provider):
    ask = {"name": "ask", "text": "Go.", "bot": "critic"}
    inner = {"kind": "chain", "name": "inner", "steps": [ask]}
    middle = {"kind": "chain", "name": "middle", "steps": [{"name": "a", "tool": "chain:inner"}]}
    steps = [{"name": "a", "tool": "chain:middle"}, {"name": "b", "tool": "function:f"}]
    outer = {"kind": "chain", "name": "outer", "steps": steps}
    hub = start_hub(load=[POET, CRITIC, inner, middle, function(execute("a", "chain:inner")), outer])
    provider.respond = lambda request: request.system.splitlines()[0]
    assert run(hub, "outer", all_responses=True)["output"] == {"a": "You are a critic.", "b": "You are a critic."}
    output = run(hub, "outer", bot="poet", all_responses=True)["output"]
    assert output == {"a": "You are a poet.", "b": "You are a critic."}


@pytest.mark.model
def test_a_step_has_the_names_of_prompt_mode_and_its_bots_memory(start_hub, provider):
    variables = [{"name": "region", "default": "north"}, {"name": "pin", "default": "4711", "hidden": True}]
    guide = {"name": "guide", "title": "Guide", "variables": variables, "bindings": [{"tool": "calculator:calculate"}]}
    template = "|".join(f"{{{{ {name} }}}}" for name in INJECTED)
    steps = [
        {"name": "all", "prompt": "every", "bot": "guide"},
        {"name": "date", "text": "{{ user_input }}", "bot": "guide"},
        {"name": "plain", "text": "{{ user_input }} {{ date }}"},
    ]
    every = {"kind": "prompt", "name": "every", "template": template}
    hub = start_hub(load=[guide, every, {"kind": "chain", "name": "c", "steps": steps}])
    lesson = {"title": "Boiler", "text": "Reset the boiler with the red lever."}
    hub.api.post("/bots/guide/memory/0/lessons?wait=60", json=lesson).raise_for_status()
    provider.script("First.", "Second.", "Third.")
    question = "How do I reset the boiler?"
    assert run(hub, "c", input={"user_input": question})["output"] == "Third."

    named, recalled, plain = (request.last_text for request in provider.requests)
    given = dict(zip(INJECTED, named.split("|"), strict=True))
    assert given.pop("memories").endswith("Boiler: Reset the boiler with the red lever.")
    assert re.fullmatch(r"\w+day \d{4}-\d\d-\d\d \d\d:\d\d UTC", given.pop("date"))
    assert given == {
        "user_input": question,
        "bot": "Guide",
        "tools": '["calculate"]',
        "variables": '{"region":"north"}',
    }
    assert recalled.endswith(f"red lever.\n\n{question}")
    assert plain == f"{question} Second."


def test_a_prompt_keeps_its_date_across_a_card(start_hub, provider, open_tab):
    clerk = {"name": "clerk", "bindings": [{"tool": "calculator:calculate", "approval": True}]}
    chain = {"kind": "chain", "name": "c", "steps": [{"name": "a", "text": "It is {{ date }}.", "bot": "clerk"}]}
    hub = start_hub(load=[clerk, chain, {"name": "desk", "bindings": [{"tool": "chain:c", "approval": False}]}])
    provider.script(call("calculate", expression="1+1"), "Two.")
    chat = open_tab(hub).chat("desk")
    chat.request("run_offer", id="1", alias="c", arguments={})
    chat.card()
    hub.advance(hours=2)
    chat.approve()
    chat.ended()
    assert provider.requests[0].last_text in provider.requests[1].text


def test_one_step_or_the_rest_reuses_an_earlier_run(hub, provider):
    earlier = run(hub, "c", input={"user_input": "tea"})["id"]
    assert run(hub, "c", step=2, reuse=earlier)["output"] == "<calm <about tea>>"
    rest = run(hub, "c", start="third", reuse=earlier)
    assert [block["status"] for block in rest["blocks"]] == ["reused", "reused", "done", "done"]
    assert len(provider.requests) == 3
    assert 'needs the output of the step "first"' in hub.api.post("/run/c", json={"step": 2}).json()["message"]
    assert "no step" in hub.api.post("/run/c", json={"step": 4}).json()["message"]
    assert hub.client(hub.token("call")).post("/run/c", json={"step": 1}).status_code == 403


def test_a_bot_published_as_a_function_has_no_commands(hub, provider):
    assert run(hub, "poet", input={"user_input": "tea"})["output"] == "<tea>"
    assert provider.requests[0].tools == {}
    assert "not published as a function" in hub.api.post("/run/critic", json={"input": {"a": "b"}}).json()["message"]


def test_the_command_works_with_and_without_a_running_hub(hub):
    def tabwire(*arguments):
        return CliRunner().invoke(main, ["run", *arguments, "--data", str(hub.data)])

    assert json.loads(tabwire("f", "--input", '{"by": 1}').stdout) == 6
    assert "by is missing" in tabwire("f").stderr
    assert hub.run(lambda hub: hub.credentials.all()) == []
    hub.stop()
    assert tabwire("poet", "--input", '"tea"').stdout == "<tea>\n"
    assert json.loads(tabwire("f", "--input", '{"by": 1}', "--test").stdout)["edits"][0]["after"]["stock"] == 7
    failed = tabwire("f", "--input", '{"by": -7}')
    assert (failed.exit_code, "not that much" in failed.stderr) == (1, True)
    hub.restart()
    assert stock(hub)["A"] == 6


def test_a_macro_repeats_a_turn_with_no_model_on_the_bots_terms(start_hub, provider, open_tab):
    text = {"type": "object", "properties": {name: {"type": "string"} for name in ("name", "place", "key")}}
    bindings = [
        {"tool": "command:map/find", "approval": False},
        {"tool": "command:map/mark", "alias": "pin", "parameters": {"key": {"preset": "bots-own"}}},
    ]
    hub = start_hub(load=[{"name": "guide", "bindings": bindings}])
    tab = open_tab(hub)
    find = command("find", lambda given: {"found": {"at": f"near {given['name']}"}}, input=text, read_only=True)
    tab.declare("map", find, command("mark", input=text))
    chat = tab.chat("guide")
    provider.script(call("find", name="Oslo"), call("pin", place="near Oslo"), "Done.")
    chat.send()
    chat.approve()
    chat.request("save_macro", run=chat.ended()["run"], title="Pin a town")

    later = tab.chat("guide")
    [macro] = [offer for offer in later.request("list_offers") if offer["source"] == "Macros"]
    assert {name: each["default"] for name, each in macro["input"]["properties"].items()} == {"name": "Oslo"}
    later.request("run_offer", id="1", alias=macro["alias"], arguments={"name": "Rome"})
    later.approve()
    later.ended()
    assert tab.ran[2:] == [("find", {"name": "Rome"}), ("mark", {"place": "near Rome", "key": "bots-own"})]
    assert len(provider.requests) == 3
    assert all(offer["source"] != "Macros" for offer in open_tab(hub).chat("guide").request("list_offers"))

    later.request("delete_macro", alias=macro["alias"])
    assert hub.inner.library.entries("chain") == []


@pytest.fixture
def ringed(hub, provider, open_tab):
    """A turn that plots, draws a circle of the plot's radius, and flags inside that circle."""
    tab, anything = open_tab(hub), {"type": "object"}
    plot = command("plot", lambda _: {"zone": {"radius_km": 16}}, input=anything)
    circle = command("circle", lambda given: {"radius_km": given["radius_km"]}, input=anything)
    tab.declare("map", plot, circle, command("flag", input=anything))
    chat = tab.chat()
    provider.script(
        call("plot", label="Late ones"), call("circle", radius_km=16), call("flag", radius_km=16, label="Late ones")
    )
    chat.send()
    for _ in range(3):
        chat.approve()
    return chat, chat.ended()["run"]


def test_a_macros_later_steps_follow_an_edit_on_a_card_or_in_its_form(ringed):
    chat, run = ringed
    chat.request("save_macro", run=run, title="Ring and flag")
    later = chat.page.chat()
    [macro] = [offer for offer in later.request("list_offers") if offer["source"] == "Macros"]
    assert list(macro["input"]["properties"]) == ["label"]
    later.request("run_offer", id="1", alias=macro["alias"], arguments={"label": "Early ones"})
    later.approve()
    later.approve(arguments={"radius_km": 2})
    later.approve()
    later.ended()
    assert chat.page.ran[-1] == ("flag", {"radius_km": 2, "label": "Early ones"})
    assert chat.page.request("list_conversations")[0]["title"] == "Ring and flag"


def test_a_turn_is_saved_once_and_under_a_name(ringed):
    chat, run = ringed
    with pytest.raises(Refusal, match="needs a name"):
        chat.request("save_macro", run=run, title=" \u200b ")
    chat.request("save_macro", run=run, title="Ring")
    with pytest.raises(Refusal, match='already saved as "Ring"'):
        chat.request("save_macro", run=run, title="Again")

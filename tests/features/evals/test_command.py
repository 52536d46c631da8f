"""`tabwire test`, against the fake provider."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from tabwire.cli import main
from tests import manual
from tests.provider import WIRES, Reply, call


def tools(parameter="size"):
    size = {"type": "object", "properties": {parameter: {"enum": ["small", "large"]}}}
    return {
        "tools": [
            {"name": "set_size", "description": "Choose how big the pizza is.", "inputSchema": size},
            {"name": "order.send", "description": "Pay and have it delivered.", "inputSchema": None},
        ]
    }


def case(text, *expected, **more):
    return {
        "messages": [{"role": "user", "type": "message", "content": text}],
        "expectedCall": expected or None,
        **more,
    }


SMALL = {"functionName": "set_size", "arguments": {"size": "small"}}


@pytest.fixture
def run(provider, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(cases, *flags, schema=None, wire="anthropic"):
        Path("evals.json").write_bytes(cases if isinstance(cases, bytes) else json.dumps(cases).encode())
        Path("schema.json").write_text(json.dumps(schema or tools()))
        arguments = ["test", "evals.json", "--tools", "schema.json", "--data", "data", *flags]
        return CliRunner().invoke(main, arguments, env=provider.env(wire) if wire else {}, catch_exceptions=False)

    return run


def test_it_reports_each_case_as_json_and_junit_and_exits_1(run, provider):
    provider.script(call("set_size", size="small"), "Done.", "Hello.", call("set_size", size="large"))
    provider.script(call("set_size", size="tiny"), Reply(status=400))
    cases = [case("Small", SMALL), case("Hi"), case("<Wrong\x07>", SMALL), case("Any", {"functionName": "set_size"})]
    result = run([*cases, case("Down", id=7, name=None)], "--json", "--junit", "out/report.xml")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["passed"], report["total"]) == (1, 2, 5)
    assert [each["status"] for each in report["cases"]] == ["passed", "passed", "failed", "failed", "error"]
    assert 'size is "large", not "small"' in report["cases"][2]["reason"]
    suite = ElementTree.parse("out/report.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), suite.get("errors")) == ("5", "2", "1")


def test_the_model_goes_on_with_mock_outputs_and_a_later_stray_call_fails(run, provider):
    send = lambda request: call(next(name for name in request.tools if name.startswith("order")))  # noqa: E731
    provider.script(call("set_size", size="small"), send, "Sent.", call("set_size", size="small"), send)
    both = case("Order", SMALL | {"mockOutput": {"price": 9}}, {"functionName": "order.send"})
    result = run([both, case("Only small", SMALL)])
    assert provider.requests[1].results == ['{"price":9}']
    assert re.fullmatch(
        r"pass  Order\nFAIL  Only small\n.*Call 2, .* was not expected.\n1 of 2 passed.\n", result.stdout
    )


@pytest.mark.parametrize("wire", WIRES)
def test_earlier_calls_and_responses_reach_the_model_in_a_form_that_it_takes(run, provider, wire):
    messages = [
        {"role": "model", "type": "message", "content": "Welcome!"},
        {"role": "user", "type": "message", "content": "A large one"},
        {"role": "model", "type": "functioncall", "name": "set_size", "arguments": {"size": "large"}},
        {"role": "user", "type": "message", "content": "Book a table, then go small", "context": "Date: 2026-01-19"},
        {"role": "model", "type": "functioncall", "name": "book table", "arguments": {}},
        {"role": "model", "type": "functioncall", "name": "order.send"},
        {"role": "user", "type": "functionresponse", "name": "order.send", "response": "Sent"},
        {"role": "user", "type": "functionresponse", "name": "book table", "response": {"table": 4}},
    ]
    provider.script(call("set_size", size="small"))
    assert run([{"messages": messages, "expectedCall": [SMALL]}], wire=wire).exit_code == 0
    assert provider.requests[0].results == ['{"table":4}', "Sent"]
    assert "Date: 2026-01-19" in provider.requests[0].text


def test_a_recording_replays_with_no_key_and_a_renamed_parameter_turns_it_red(run, provider):
    provider.script(call("set_size", size="small"))
    assert run([case("Small", SMALL)], "--record", "replies.json").exit_code == 0
    asked = len(provider.requests)

    def replay(cases, **options):
        return run(cases, "--replay", "replies.json", wire=None, **options)

    assert (replay([case("Small", SMALL)]).exit_code, replay([case("Small", SMALL)]).stderr) == (0, "")
    renamed = replay([case("Small", SMALL)], schema=tools("diameter"))
    assert renamed.exit_code == 1
    assert 'set_size has no parameter "size". It has: diameter.' in renamed.stdout
    assert "no reply for this" in replay([case("Another", SMALL)]).stdout
    assert (
        "changed since the recording" in replay([case("Small", SMALL)], schema={"tools": tools()["tools"][:1]}).stderr
    )
    assert len(provider.requests) == asked


@pytest.mark.model
def test_retrieval_asks_no_language_model(run, provider):
    cases = [case("How big? Make it little", SMALL), case("Pay and deliver", {"functionName": "order.send"})]
    report = json.loads(run([*cases, case("Pay and deliver", SMALL), case("Hi")], "--retrieval", "1", "--json").stdout)
    assert [each["status"] for each in report["cases"]] == ["passed", "passed", "failed"]
    assert provider.requests == []


@pytest.mark.parametrize(
    ("content", "told"),
    [
        (b'[\n{"messages": [],}]', "evals.json, line 2: this is not valid JSON"),
        (b"{}", "must be a list of cases"),
        (b"[]", "has no cases"),
        (b"[NaN]", "NaN is not a JSON number"),
        (b"[" * 100_000, "nested too deeply"),
        ([case("Hi"), {"messages": case("Hi")["messages"]}], "case 2: expectedCall: this field is required"),
        (
            [case("Hi", {"functionName": "a", "arguments": {"n": {"$over": 1}}})],
            "case 1: expectedCall.0.arguments: $over",
        ),
    ],
    ids=range(7),
)
def test_a_bad_file_is_refused_with_its_place(run, content, told):
    result = run(content)
    assert result.exit_code == 1
    assert told in result.stderr


def test_the_manuals_example_passes_however_windows_saved_it(run, provider):
    example = manual.example("docs/testing.md", "json")
    provider.script(call("set_size", size="small"))
    assert run(example.replace("\n", "\r\n").encode("utf-16")).stdout.endswith("1 of 1 passed.\n")

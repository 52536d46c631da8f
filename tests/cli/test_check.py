"""`tabwire check`."""

import re

import pytest
from click.testing import CliRunner

from tabwire.cli import main
from tests import fake_agent
from tests.manual import ROOT
from tests.provider import WIRES, Reply, call
from tests.provider.checked import capable


@pytest.fixture
def check(provider, tmp_path):
    def run(environ, *arguments):
        result = CliRunner().invoke(main, ["check", *arguments, "--data", str(tmp_path)], env=environ)
        marks = re.findall(r"^(ok|no|skip|FAIL) ", result.output, re.M)
        return result.exit_code, " ".join(marks), " ".join(result.output.split())

    provider.respond = capable
    return run


@pytest.mark.parametrize("wire", WIRES)
def test_a_capable_model_passes_in_seven_requests(check, provider, wire):
    assert check(provider.env(wire))[:2] == (0, "ok ok ok ok ok")
    assert len(provider.requests) == 7


def test_an_outside_agent_gets_each_result_on_the_thread_of_its_call(check):
    lamps, chairs = (fake_agent.call(each, "get_stock", "reply", product=each) for each in ("lamps", "chairs"))
    with fake_agent.FakeAgent() as agent:
        agent.script("Hello.", lamps, "417.", lamps + chairs, "417 of each.", "Yellow, green.")
        assert check({}, agent.model)[:2] == (0, "ok ok ok ok skip")
    threads = [run["threadId"] for run in agent.runs]
    assert ([threads.index(each) for each in threads], agent.breaches) == ([0, 1, 1, 3, 3, 5], [])
    assert agent.runs[2]["messages"][-2]["id"] == "reply"


def test_what_a_chat_can_do_without_is_reported_as_the_manual_shows(check, provider):
    def modest(request):
        if request.images:
            return Reply(status=500, message="image input is not supported")
        return call("get_stock", product="lamps") if request.tools and not request.results else capable(request)

    provider.respond = modest
    code, marks, said = check(provider.env_of("ollama"), "ollama:qwen3:8b")
    assert (code, marks) == (0, "ok ok no no ok")
    shown = re.search(r"\$ tabwire check .*?\n(.*?)```", (ROOT / "docs/models.md").read_text(), re.S)[1]
    varying = r"\([\d.]+ s\)|\S+:\d{4,}"
    assert re.sub(varying, "", said) == re.sub(varying, "", " ".join(shown.split()))


@pytest.mark.parametrize(
    ("replies", "marks", "fix"),
    [
        ([Reply(status=401)], "FAIL", "Check VLLM_API_KEY"),
        (["Hello there.", "<tool_call>"], "ok FAIL ok ok ok", "--enable-auto-tool-choice"),
        (["Hello there.", Reply(status=400, message="No parser")], "ok FAIL ok ok ok", "No parser. The model and its"),
        (["Hello there.", call("get_stock", product="lamp"), "Some."], "ok FAIL ok ok ok", "shows results"),
    ],
)
def test_what_a_chat_needs_fails_the_command_and_has_its_fix(check, provider, replies, marks, fix):
    provider.script(*replies)
    code, found, said = check(provider.env_of("vllm"))
    assert (code, found) == (1, marks)
    assert fix in said

"""`tabwire mcp`, as a client starts it."""

import ast
from pathlib import Path

import tabwire
from tests.features.mcp.clients import over_stdio
from tests.hubs import eventually
from tests.pages import command

MCP = ["-m", "tabwire", "mcp"]
ADD = {"app": "counter", "command": "add", "arguments": {"n": 2}}


def test_it_needs_no_token_waits_for_a_hub_and_passes_on_changes_and_cancellations(hub, open_tab, person):
    hub.stop()
    with over_stdio([*MCP, "--data", hub.data], mode="legacy") as agent:
        assert len(agent.tools()) == 4
        assert "tabwire serve" in agent.call("list_apps")
        hub.restart()
        tab = open_tab(hub)
        tab.declare("counter", command("add"))
        eventually(lambda: agent.notices)
        assert "counter__add" in agent.tools()

        cancelled = agent.begin("call_command", **ADD)
        assert person.card()["requested_by"] == "MCP client"
        cancelled.cancel()
        eventually(lambda: not person.waiting())
        assert tab.ran == []

        [token] = [each for each in hub.run(lambda inner: inner.credentials.all()) if each.name == "MCP client"]
        assert (token.scopes, (hub.data / "mcp.token").stat().st_mode & 0o777) == (["call"], 0o600)
        hub.run(lambda inner: inner.credentials.revoke(token.id))
        assert "refused the token" in agent.call("list_apps")


def test_it_reaches_a_hub_by_its_address_with_a_token(hub, tab, person, tmp_path):
    with over_stdio([*MCP, "--data", tmp_path / "none", "--url", hub.url], env={"TABWIRE_TOKEN": hub.token()}) as agent:
        answer = agent.begin("counter__add", n=2)
        person.decide()
        assert answer.result().structured_content["result"] == {"n": 2}


def test_nothing_is_raised_inside_except_star():
    """Python up to 3.11.3, which Debian 12 has, wraps it in an `ExceptionGroup`. Later ones would never show that."""
    sources = {file: file.read_text() for file in Path(tabwire.__file__).parent.rglob("*.py")}
    raising = [
        file.name
        for file, text in sources.items()
        if "except*" in text
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.TryStar)
        and any(isinstance(each, ast.Raise) for handler in node.handlers for each in ast.walk(handler))
    ]
    assert raising == []

"""The manual's pydantic-ai and LangGraph agents drive the demo map in Chromium. Only their models are scripted."""

import json
import os
import socket
import subprocess
import threading

import pytest
from playwright.sync_api import expect

from e2e.controls import button, press, say
from e2e.demo_pages import approve, await_group, card, features, reply, visit
from tests.hubs import eventually
from tests.manual import ROOT, files
from tests.provider import Reply, call
from tests.servers import free_port

PYTHON = ROOT / ".tools/agents/bin/python"
"""`make test-wide` installs the agents there, from agents-requirements.txt."""
CIRCLE = call("draw_circle", place="Lyon", radius=50)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def hub(name, provider, spawn_hub, tmp_path, cleanup):
    (tmp_path / "agent.py").write_text(files("docs/agents.md")[f"{name}.py"])
    port, env = free_port(), {"PATH": os.environ["PATH"], "DO_NOT_TRACK": "1", **provider.env("anthropic")}
    command = [PYTHON, "-m", "uvicorn", "agent:app", "--port", str(port), "--log-level", "warning"]
    agent = cleanup.enter_context(subprocess.Popen(command, cwd=tmp_path, env=env))
    cleanup.callback(agent.kill)
    hub = spawn_hub(
        "demo", "--no-open", wire=None, env={"TABWIRE_MODEL": f"ag-ui:http://127.0.0.1:{port}/"}, port=free_port()
    )
    eventually(lambda: listens(port) or agent.poll() is not None, 120)
    return hub


@pytest.fixture
def page(context, hub):
    page = visit(context, f"{hub.demo_url}/map/")
    await_group(page, 1)
    return page


def row(page, name):
    return page.locator("tabwire-chat .call", has_text=name).last


def heard(provider):
    """All that the agent's model was last sent."""
    return json.dumps(provider.requests[-1].body["messages"])


@pytest.mark.parametrize("name", ["pydantic_agent", "langchain_agent"])
def test_an_agent_keeps_its_tools_and_gains_the_map(page, hub, provider):
    # A tool of its own, then a command of the page, whose card outlasts the hub.
    provider.script(Reply("Let me look.", [call("find_depot", order="A7")], thinking="I need the depot."))
    provider.script(CIRCLE, "There it is.")
    say(page, "Mark the depot of order A7")
    expect(card(page)).to_contain_text("Lyon")
    expect(row(page, "find_depot")).to_have_attribute("data-status", "ok")
    assert "Paired app" in heard(provider)
    hub.restart()
    page.reload()
    approve(page, "Lyon")
    expect(reply(page)).to_have_text("There it is.")
    expect(features(page)).to_have_text(["50 km around Lyon"])
    assert len(provider.requests) == 3

    # A rejection.
    provider.script(call("remove_all"), "It stays.")
    say(page, "Clear the map")
    press(card(page), "Reject")
    expect(reply(page)).to_have_text("It stays.")
    assert "rejected" in provider.requests[-1].results[-1]
    expect(features(page)).to_have_count(1)

    # Its own interrupt, edited and approved after a restart, and then rejected.
    provider.script(call("book_truck", city="Lille"), "Booked.", call("book_truck", city="Nice"), "No truck.")
    say(page, "Send a truck")
    expect(card(page)).to_contain_text("Lille")
    hub.restart()
    page.reload()
    press(card(page), "Edit")
    card(page).get_by_role("textbox", name="city").fill("Lyon")
    press(card(page), "Approve")
    expect(reply(page)).to_have_text("Booked.")
    assert "A truck is on its way to Lyon." in provider.requests[-1].results[-1]
    row(page, "book_truck").locator("summary").first.click()
    expect(row(page, "book_truck")).to_contain_text("A truck is on its way to Lyon.")
    say(page, "Another one")
    expect(card(page)).to_contain_text("Nice")
    press(card(page), "Reject")
    expect(reply(page)).to_have_text("No truck.")
    assert "on its way to Nice" not in heard(provider)

    # Stop, in mid-reply and then under its interrupt.
    provider.script(Reply(["Once upon", " a time"], at="text", hold=(held := threading.Event())))
    say(page, "Tell a story")
    expect(reply(page)).to_have_text("Once upon")
    press(page, "Stop")
    expect(button(page, "Stop")).to_have_count(0)
    held.set()
    provider.script(call("book_truck", city="Brest"), "The first answer.", "The second answer.", "Goodbye.")
    say(page, "One more truck")
    expect(card(page)).to_contain_text("Brest")
    say(page, "What can you do?")
    expect(reply(page)).to_have_text("The first answer.")
    assert "What can you do?" in heard(provider)
    assert "on its way to Brest" not in heard(provider)

    # Regenerate.
    button(page, "Regenerate").last.click()
    expect(reply(page)).to_have_text("The second answer.")
    say(page, "Thanks")
    expect(reply(page)).to_have_text("Goodbye.")
    said = ("Mark the depot", "Let me look.", "It stays.", "Once upon", "What can you do?", "The second answer.")
    assert [heard(provider).count(each) for each in (*said, "The first answer.")] == [1, 1, 1, 1, 1, 1, 0]


@pytest.mark.parametrize("name", ["graph_agent"])
def test_a_graphs_interrupt_is_a_question(page, hub, provider):
    provider.script(call("find_depot", order="A7"), CIRCLE, "There it is.", "Goodbye.")
    say(page, "Mark the depot of order A7")
    expect(card(page)).to_contain_text("Which city holds order A7?")
    hub.restart()
    page.reload()
    card(page).get_by_role("textbox", name="Your answer").fill("Lyon")
    press(card(page), "Answer")
    expect(card(page)).to_contain_text("draw_circle")
    expect(card(page)).not_to_contain_text("You did not type it")
    approve(page, "Lyon")
    expect(reply(page)).to_have_text("There it is.")
    assert provider.requests[1].results == ["Lyon"]
    expect(row(page, "find_depot")).to_have_attribute("data-status", "ok")
    expect(features(page)).to_have_text(["50 km around Lyon"])
    say(page, "Thanks")
    expect(reply(page)).to_have_text("Goodbye.")

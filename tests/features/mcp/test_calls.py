"""Calls from the official client: approved in the browser, run once, and never after a cancellation."""

import subprocess
import sys

import httpx2
import pytest

from tests.features.mcp.clients import GENERATIONS
from tests.features.plugins.apis import publish
from tests.hubs import eventually
from tests.pages import HOLD, ORIGIN, command

ADD = {"app": "counter", "command": "add", "arguments": {"n": 2}}


@pytest.mark.parametrize("mode", GENERATIONS)
def test_a_client_that_listed_before_any_tab_opened_can_act_and_hears_of_new_tools(
    hub, open_tab, connect, person, mode
):
    agent = connect(mode=mode)
    assert list(agent.tools()) == ["list_apps", "describe_app", "call_command", "get_call"]
    assert agent.client.server_capabilities.tools.list_changed
    agent.follow()
    tab = open_tab(hub)
    tab.declare("counter", command("add"), state={"count": 0})
    eventually(lambda: agent.notices)

    assert [(app["name"], app["commands"]) for app in agent.call("list_apps")["apps"]] == [("counter", ["add"])]
    assert agent.call("describe_app", app="counter")["state"] == {"count": 0}
    assert agent.tools()["counter__add"].input_schema["properties"] == {"n": {"type": "integer"}}
    for calling in (lambda: agent.begin("call_command", **ADD), lambda: agent.begin("counter__add", n=2)):
        tab.ran.clear()
        answer, card = calling(), person.card()
        assert tab.ran == []
        person.decide(card=card)
        assert answer.result().structured_content["result"] == {"n": 2}
        assert tab.ran == [("add", {"n": 2})]


def test_a_slow_approval_gives_a_handle_that_only_its_caller_can_follow(tab, connect, person):
    agent = connect()
    pending = agent.call("call_command", **ADD, wait=0.1)
    assert pending["status"] == "pending"
    assert "no call with that call_id" in connect().call("get_call", call_id=pending["call_id"])
    person.decide(arguments={"n": 3})
    ended = agent.call("get_call", call_id=pending["call_id"])
    assert (ended["status"], ended["edited_arguments"], ended["result"]) == ("ok", {"n": 3}, {"n": 3})


def test_a_rejection_and_bad_input_are_errors_that_say_why(tab, connect, person):
    agent = connect()
    answer = agent.begin("call_command", **ADD)
    person.decide("reject", text="Too many")
    assert (answer.result().is_error, answer.result().structured_content["message"]) == (True, "Too many")
    assert "integer" in agent.call("call_command", **ADD | {"arguments": {"n": "two"}})["message"]
    assert "It has: add, peek" in agent.call("call_command", app="counter", command="drop")
    assert "Open now: counter" in agent.call("describe_app", app="map")
    assert "command" in agent.call("call_command", app="counter")
    assert agent.raw("nothing").is_error
    assert (tab.ran, person.waiting()) == ([], [])


def test_not_even_the_owners_token_reads_without_a_card(hub, tab, connect):
    assert connect(hub.owner_token).call("call_command", app="counter", command="peek", wait=0.2)["status"] == "pending"


@pytest.mark.parametrize("mode", GENERATIONS)
def test_a_cancelled_call_never_runs(tab, connect, person, mode):
    agent = connect(mode=mode)
    answer, card = agent.begin("call_command", **ADD), person.card()
    answer.cancel()
    eventually(lambda: not person.waiting())
    person.decide(card=card)
    assert agent.call("get_call", call_id=card["conversation"])["status"] == "not_run"
    assert tab.ran == []


def test_a_pending_call_can_be_withdrawn_and_its_request_id_does_not_revive_it(tab, connect, person):
    agent = connect()
    pending = agent.call("call_command", **ADD, request_id="a", wait=0)
    assert agent.call("get_call", call_id=pending["call_id"], cancel=True)["status"] == "not_run"
    assert agent.call("call_command", **ADD, request_id="a")["status"] == "not_run"
    assert (tab.ran, person.waiting()) == ([], [])


def test_a_request_id_runs_once_even_after_its_app_has_closed(tab, connect, person):
    agent = connect()
    answer = agent.begin("call_command", **ADD, request_id="a")
    person.decide()
    first = answer.result().structured_content
    assert "belongs to another call" in agent.call("call_command", **ADD | {"arguments": {"n": 9}}, request_id="a")
    tab.close()
    eventually(lambda: not agent.call("list_apps")["apps"])
    assert agent.call("call_command", **ADD, request_id="a") == first
    assert len(tab.ran) == 1


def test_an_identical_call_joins_a_pending_one_but_not_an_ended_one_or_anothers(tab, connect, person):
    agent = connect()
    copies = [agent.begin("call_command", **ADD, wait=0.1) for _ in range(3)]
    [first] = {copy.result().structured_content["call_id"] for copy in copies}
    card = person.card()
    assert connect().call("call_command", **ADD, wait=0)["call_id"] != first
    person.decide(card=card)
    assert agent.call("get_call", call_id=first)["status"] == "ok"
    assert agent.call("call_command", **ADD, wait=0)["call_id"] != first
    assert len(tab.ran) == 1


def test_a_pending_call_is_still_the_same_one_after_a_restart(hub, tab, connect, person):
    token = hub.token()
    first = connect(token).call("call_command", **ADD, wait=0.1)["call_id"]
    person.card()
    hub.restart()
    tab.reconnect()
    assert connect(token).call("call_command", **ADD, wait=0)["call_id"] == first


@pytest.mark.parametrize("more", [{}, {"request_id": "a"}])
def test_a_stream_that_breaks_before_approval_is_asked_for_afresh_and_runs_once(tab, connect, person, more):
    agent = connect()
    broken = agent.begin("call_command", **ADD, **more)
    person.card()
    broken.cancel()  # On this protocol it closes the stream, and says nothing.
    eventually(lambda: not person.waiting())
    again = agent.begin("call_command", **ADD, **more)
    person.decide()
    assert (again.result().structured_content["status"], len(tab.ran)) == ("ok", 1)


def test_a_stream_that_breaks_in_mid_run_gets_that_runs_result_when_sent_again(hub, tab, connect, person):
    tab.declare("counter", command("add", lambda given: HOLD))
    agent = connect()
    broken = agent.begin("call_command", **ADD)
    card = person.card()
    person.decide(card=card)
    invoke = tab.wait("invoke")
    broken.cancel()
    conversation = hub.run(lambda inner: inner.conversations.get(card["conversation"]))
    eventually(lambda: all(watcher.done() for watcher in conversation.buffer._watchers))
    tab.answer(invoke, "Added")
    tab.wait("ack")
    assert agent.call("call_command", **ADD)["result"] == "Added"
    assert (len(tab.ran), tab.frames["cancel"]) == (1, [])


def test_with_two_tabs_of_an_app_the_client_must_name_one(hub, tab, open_tab, connect, person):
    other = open_tab(hub, like=tab)
    other.declare("counter", command("add"))
    agent = connect()
    assert other.app_id("counter") in agent.call("call_command", **ADD)
    answer = agent.begin("counter__add", n=2, app_instance=other.app_id("counter"))
    person.decide()
    answer.result()
    assert (tab.ran, other.ran) == ([], [("add", {"n": 2})])


def test_it_takes_a_token_that_may_call_from_an_allowed_origin(hub):
    def status(**headers):
        return httpx2.post(f"{hub.url}/mcp", json={}, headers=headers).status_code

    assert status() == status(authorization="Bearer twt_wrong") == 401
    assert status(authorization=f"Bearer {hub.token('chat')}") == 403
    assert status(authorization=f"Bearer {hub.token()}", origin="https://elsewhere.test") == 403
    assert status(authorization=f"Bearer twv_{'a' * 43}", origin=ORIGIN) == 403


def test_a_client_that_leaves_sessions_open_loses_its_oldest_and_nobody_elses(hub, monkeypatch):
    monkeypatch.setattr("tabwire.features.mcp.sessions.MOST_OWN_SESSIONS", 2)
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}

    def ask(client, method, params, **headers):
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return client.post(f"{hub.url}/mcp", json=body, headers=headers)

    tidy, careless = (hub.client(hub.token(), accept="application/json, text/event-stream") for _ in range(2))
    opened = [(each, ask(each, "initialize", hello).headers["mcp-session-id"]) for each in (tidy, *[careless] * 3)]
    statuses = [ask(client, "ping", {}, **{"mcp-session-id": id}).status_code for client, id in opened]
    assert statuses == [200, 404, 200, 200]


def test_a_hub_starts_without_loading_the_mcp_package():
    code = (
        "import sys, tabwire.cli.serving;"
        "assert 'tabwire.features.mcp.calls' in sys.modules and 'mcp' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_client_obeys_rules_and_can_be_allowed(hub, tab, connect, person):
    add = {"tool": "command:counter/add", "ask_when": "arguments.n > 10", "refuse_when": "arguments.n > 100"}
    publish(hub, {"kind": "bot", "name": "clerk", "bindings": [add, {"tool": "command:counter/peek"}]})
    agent = connect(hub.token(bot="clerk"))
    assert agent.call("counter__add", n=1)["status"] == "ok"
    assert agent.raw("counter__add", n=500).is_error
    for name in ("counter__add", "counter__peek", "counter__add"):
        answer = agent.begin(name, n=50)
        person.decide(always=True)
        assert answer.result().structured_content["status"] == "ok"
    assert agent.call("counter__peek", n=2)["status"] == "ok"
    assert [given["n"] for _, given in tab.ran] == [1, 50, 50, 50, 2]

"""Whichever way a token comes in, it reads only what its bot shows. With only `approve`, it reads apps' names."""

import json

import pytest

from tests.features.mcp.clients import over_http
from tests.hubs import eventually
from tests.pages import Refusal, command

INPUT = {"type": "object", "properties": {"shape": {"type": "string"}, "account": {"type": "string"}}}
FILLED = {"account": {"variable": "account"}}
BOT = {
    "name": "painter",
    "variables": [
        {"name": "account", "app": "map", "key": "account", "hidden": True},
        {"name": "pin", "hidden": True},
        {"name": "mood"},
    ],
    "bindings": [{"tool": "command:map/draw", "alias": "paint", "parameters": FILLED, "approval": False}],
}


@pytest.fixture
def hub(start_hub):
    return start_hub(load=[BOT])


@pytest.fixture
def tab(hub, open_tab):
    page = open_tab(hub)
    state = {"account": "SECRET-1", "note": "Of SECRET-1", "zoom": 3}
    page.declare("map", command("draw", input=INPUT), command("SECRET_unbound"), state=state, page_title="SECRET-1")
    page.declare("bank", command("SECRET_pay"), state={"balance": "SECRET-2"})
    return page


def watch(program, tab):
    """Ask a socket for all that there is, and have it change."""
    program.request("discover")
    for app, key in [("map", "account"), ("map", "note"), ("bank", "balance"), ("map", "zoom")]:
        program.request("observe", app=app, key=key)
    tab.publish("bank", balance="SECRET-3")
    tab.publish("map", account="SECRET-4", note="Of SECRET-4", zoom=4)
    tab.settle()
    return program.request("describe", app=tab.app_id("map"))


def test_a_bots_token_reads_of_apps_what_the_bot_shows(hub, tab, open_tab):
    token = hub.token(bot="painter")
    [listed] = hub.client(token).get("/apps").json()
    assert (listed["state"], listed["page_title"]) == ({"note": "Of [hidden]", "zoom": 3}, "[hidden]")
    assert [(each["name"], list(each["input"]["properties"])) for each in listed["declarations"]] == [
        ("paint", ["shape"])
    ]
    with over_http(hub, token) as agent:
        assert agent.call("describe_app", app="map")["state"] == listed["state"]
    tab.declare("map", command("draw", input=INPUT))
    program = open_tab(hub, origin=None, token=token)
    assert watch(program, tab)["state"] == {"note": "Of [hidden]", "zoom": 4}
    program.wait("observed", key="zoom", value=4)
    with pytest.raises(Refusal, match="does not use that app"):
        program.request("describe", app=tab.app_id("bank"))
    assert "SECRET" not in json.dumps([listed, program.frames])

    hub.api.delete("/definitions/bot/painter")
    assert hub.client(token).get("/apps").status_code == 401


def test_a_token_that_only_approves_reads_only_the_names_of_apps(hub, tab, open_tab):
    token = hub.token("approve")
    listed = hub.client(token).get("/apps").json()
    assert [(app["name"], app["state"], app["declarations"]) for app in listed] == [("map", {}, []), ("bank", {}, [])]
    program = open_tab(hub, origin=None, token=token)
    assert watch(program, tab)["state"] == {}
    assert "SECRET" not in json.dumps([listed, program.frames])


def test_a_bots_token_reads_no_hidden_value_in_a_conversation(hub, tab, open_tab):
    token = hub.token(bot="painter")
    api, program = hub.client(token), open_tab(hub, origin=None, token=token)
    chat = program.chat()
    path = f"/conversations/{chat.id}"
    hub.api.patch(f"{path}/variables", json={"pin": "SECRET-5", "mood": "calm"}).raise_for_status()
    chat.request("pair", app=tab.app_id("map"))
    answers = [
        api.patch(f"{path}/variables", json={"mood": "glad"}),
        api.post(f"{path}/actions/paint", json={}),
        api.post("/calls", json={"app": "map", "command": "paint"}),
        api.get(f"{path}/state"),
        api.get(path),
        api.get(f"{path}/log"),
    ]
    program.request("call", id="1", app="map", command="paint")
    eventually(lambda: chat.statuses == ["ok"])
    assert [given for _, given in tab.ran] == [{"account": "SECRET-1"}] * 3
    assert answers[0].json() == {"mood": "glad"}
    assert "SECRET" not in json.dumps([[each.raise_for_status().json() for each in answers], program.frames])
    assert hub.api.get(f"{path}/state").json()["variables"]["pin"] == "SECRET-5"


def test_a_bots_token_is_shown_only_that_bots_cards(hub, tab):
    hub.client(hub.token()).post("/calls?wait=0", json={"app": "bank", "command": "SECRET_pay"})
    eventually(lambda: hub.client(hub.token("approve")).get("/inbox").json())
    assert hub.client(hub.token("approve", bot="painter")).get("/inbox").json() == []


def test_a_large_result_is_read_without_what_is_hidden(hub, tab):
    tab.declare("map", command("draw", lambda given: [given] * 2000, input=INPUT))
    api = hub.client(hub.token(bot="painter"))
    called = api.post("/calls", json={"app": "map", "command": "paint"}).json()
    handle = f"/conversations/{called['conversation']}/handles/{called['call']['result_handle']}"
    assert api.get(handle).json()[0] == called["call"]["result"][0] == {"account": "[hidden]"}
    assert api.get(f"{handle}/0/account").status_code == 403

"""What a client is shown: a bot's terms, images, and large values."""

import json

import pytest

from tests.hubs import eventually
from tests.pages import command

ROWS = [{"id": number, "name": f"Row {number}"} for number in range(3000)]
DRAW = {"type": "object", "properties": {name: {"type": "string"} for name in ("shape", "color", "account")}}
PRESETS = {"color": {"preset": "red"}, "account": {"variable": "account"}}
BOT = {
    "name": "painter",
    "variables": [{"name": "account", "app": "map", "key": "account", "hidden": True}],
    "bindings": [
        {"tool": "command:map/draw", "alias": "draw_red", "parameters": PRESETS, "approval": False},
        {"tool": "command:map/draw", "parameters": PRESETS | {"color": {"preset": "blue"}}, "approval": False},
        {"tool": "command:map/wipe", "model_may_call": False},
        {"tool": "command:map/rows", "approval": False},
        {"tool": "command:map/shot", "approval": False},
    ],
}


@pytest.fixture
def hub(start_hub):
    return start_hub(load=[BOT])


@pytest.fixture
def tab(hub, open_tab):
    page = open_tab(hub)
    image = {"type": "image", "media_type": "image/png", "data": "QUJD" * 10_000}
    commands = [command("draw", input=DRAW), command("rows", lambda _: ROWS), command("shot", lambda _: image)]
    state = {"account": "acct-4711", "note": "Of acct-4711", "rows": ROWS}
    page.declare("map", *commands, command("wipe"), command("unbound"), state=state)
    page.declare("bank", command("pay"), state={"balance": 1})
    return page


@pytest.fixture
def agent(hub, tab, connect):
    return connect(hub.token(bot="painter"))


def test_a_bots_token_sees_only_its_bindings_and_nothing_hidden(agent, tab):
    assert [app["commands"] for app in agent.call("list_apps")["apps"]] == [["draw_red", "draw", "rows", "shot"]]
    described = agent.call("describe_app", app="map")
    assert list(described["commands"][0]["input"]["properties"]) == ["shape"]
    assert list(agent.tools()["map__draw_red"].input_schema["properties"]) == ["shape"]
    assert (described["state"]["note"], "account" in described["state"]) == ("Of [hidden]", False)
    assert agent.raw("describe_app", app="map", key="account").is_error
    assert agent.raw("describe_app", app="bank").is_error
    for app, name in [("map", "wipe"), ("map", "unbound"), ("bank", "pay")]:
        assert agent.raw("call_command", app=app, command=name).is_error
    assert tab.ran == []


def test_a_bots_token_is_told_why_it_finds_no_app(agent, tab):
    assert "whose commands the bot" in agent.raw("describe_app", app="bank").content[0].text
    tab.close()
    assert "whose commands the bot" in eventually(lambda: agent.call("list_apps").get("note"))


def test_each_binding_brings_its_own_overrides_whatever_the_client_says(agent, tab):
    told = agent.call("call_command", app="map", command="draw_red", arguments={"color": "green", "account": "mine"})
    agent.call("map__draw", shape="dot")
    assert [given for _, given in tab.ran] == [
        {"color": "red", "account": "acct-4711"},
        {"shape": "dot", "color": "blue", "account": "acct-4711"},
    ]
    assert told["result"]["account"] == "[hidden]"


def test_an_image_is_an_image(agent):
    text, image = agent.raw("map__shot").content
    assert (image.type, image.mime_type, image.data) == ("image", "image/png", "QUJD" * 10_000)
    assert "QUJD" not in text.text


def test_large_results_and_state_come_as_a_sample_and_then_in_pages(agent):
    def whole(tool, **where):
        text, offset = "", 0
        while offset is not None:
            page = agent.call(tool, **where, offset=offset)
            text, offset = text + page["text"], page["next_offset"]
        return json.loads(text)

    first = agent.call("map__rows")
    assert len(json.dumps([first, agent.call("describe_app", app="map")])) < 20_000
    assert first["sample"][0] == ROWS[0]
    assert whole("get_call", call_id=first["call_id"]) == whole("describe_app", app="map", key="rows") == ROWS

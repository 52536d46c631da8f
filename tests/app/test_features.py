"""The hub does its main job with any feature left out, and with none at all."""

import logging

import pytest

from tabwire.app.features import FEATURES, kinds_of
from tabwire.core.definitions.base import body_of
from tabwire.core.definitions.files import read_definitions
from tests.hubs import KINDS
from tests.manual import ROOT
from tests.pages import command
from tests.provider import call

TOOLS = {
    "objects": "action:set_priority",
    "flows": "function:triage",
    "plugins": "plugin:news/top",
    "memory": "memory:search",
}
CLERK = {
    "kind": "bot",
    "name": "clerk",
    "bindings": [
        {"tool": "command:counter/add"},
        *({"tool": tool, "alias": feature} for feature, tool in TOOLS.items()),
    ],
}
DEFINITIONS = [
    *map(body_of, read_definitions(KINDS, [ROOT / "demo-apps" / "bots"])),
    {"kind": "prompt", "name": "brief", "template": "Be brief."},
    {
        "kind": "plugin",
        "name": "news",
        "base_url": "https://news.example",
        "methods": [{"name": "top", "description": "Headlines.", "endpoint": "/top"}],
    },
    {"kind": "mcp_server", "name": "tracker", "url": "https://tracker.example/mcp"},
    {"kind": "suite", "name": "smoke", "bot": "clerk"},
    CLERK,
]


def without(unwanted):
    """The other features, less those that need it."""
    kept = []
    for feature in FEATURES:
        if feature is not unwanted and all(needed in kept for needed in feature.needs):
            kept.append(feature)
    return kept


each_selection = pytest.mark.parametrize(
    "features", [*(pytest.param(without(each), id=f"no {each.name}") for each in FEATURES), pytest.param([], id="none")]
)


@pytest.fixture(autouse=True)
def _no_error_is_logged(caplog):
    yield
    assert [each.getMessage() for each in caplog.get_records("call") if each.levelno >= logging.ERROR] == []


def ask_to_add(chat, provider, n):
    provider.script(call("add", n=n))
    chat.send()
    assert chat.card()["arguments"] == {"n": n}


def approve(chat):
    chat.approve()
    assert (chat.ended()["status"], chat.statuses[-1]) == ("done", "ok")


def check_rest_api(hub, chat):
    """Every GET that needs no more than this conversation's id answers, whether the core's or a feature's."""
    paths = hub.api.get("/openapi.json").json()["paths"]
    reads = [path.replace("{conversation}", chat.id) for path, methods in paths.items() if "get" in methods]
    statuses = {path: hub.api.get(path).status_code for path in reads if "{" not in path}
    assert f"/conversations/{chat.id}" in statuses
    assert statuses.pop(f"/support/conversations/{chat.id}", 403) == 403  # Nobody may, without `support_roles`.
    assert {path: status for path, status in statuses.items() if status != 200} == {}
    assert ("/mcp" in statuses) == any(feature.name == "mcp" for feature in hub.features)


def stored(hub):
    """The names of the definitions, for each kind that the hub lists."""
    replies = {kind: hub.api.get(f"/definitions/{kind}") for kind in KINDS}
    return {
        kind: {each["draft"]["name"] for each in reply.json()}
        for kind, reply in replies.items()
        if reply.status_code != 404
    }


@each_selection
def test_an_approved_call_runs_in_its_page(features, start_hub, open_tab, provider):
    hub = start_hub(features=features)
    tab = open_tab(hub, token=hub.owner_token, origin=hub.url)
    tab.declare("counter", command("add"))
    chat = tab.chat()
    ask_to_add(chat, provider, 1)
    assert tab.ran == []
    approve(chat)
    assert tab.ran == [("add", {"n": 1})]
    check_rest_api(hub, chat)


@each_selection
def test_a_left_out_features_definitions_are_hidden_and_kept(features, start_hub, open_tab, provider):
    hub = start_hub()
    hub.run(lambda inner: inner.library.put([KINDS[body["kind"]].model_validate(body) for body in DEFINITIONS], "Test"))
    before = stored(hub)
    assert {kind for kind, names in before.items() if names} == set(KINDS)
    tab = open_tab(hub, token=hub.owner_token, origin=hub.url)
    tab.declare("counter", command("add"))
    chat = tab.chat("clerk")
    ask_to_add(chat, provider, 1)

    hub.features = features
    hub.restart()
    tab.reconnect()
    approve(chat)  # The card from before the restart.
    ask_to_add(chat, provider, 2)
    approve(chat)
    assert tab.ran == [("add", {"n": 1}), ("add", {"n": 2})]
    assert set(provider.requests[-1].tools) == {"add", *(each.name for each in features if each.name in TOOLS)}
    assert stored(hub) == {kind: before[kind] for kind in kinds_of(features)}
    check_rest_api(hub, chat)

    hub.features = FEATURES
    hub.restart()
    assert stored(hub) == before

"""A deleted definition's versions go once nothing needs them, and a namesake has nothing of it."""

import pytest

from tabwire.core.definitions.bot import Bot
from tests.core.runs.test_expiry import on_disk, rows
from tests.features.flows.test_durability import ASKS, decide, paused
from tests.features.objects.shop import SHOP, execute, function
from tests.hubs import KINDS
from tests.pages import command
from tests.provider import call

DEFINITIONS = [
    {"kind": "bot", "name": "old", "instructions": "OLD-MARK"},
    {"kind": "prompt", "name": "old", "template": "OLD-MARK"},
    function(name="old", result="OLD-MARK"),
]


def publish(hub, body):
    hub.run(lambda inner: inner.library.put([KINDS[body["kind"]].model_validate(body)], "Test"))


def versioned(hub):
    return {name for _kind, name, *_ in rows(hub, "versions")}


def purge(hub):
    hub.run(lambda inner: inner.library.purge())


@pytest.mark.parametrize("old", DEFINITIONS, ids=lambda body: body["kind"])
def test_a_namesake_starts_empty(any_database, start_hub, old):
    hub, path = start_hub(), f"/definitions/{old['kind']}/old"
    publish(hub, old)
    publish(hub, old | {"description": "Second"})
    hub.api.delete(path).raise_for_status()
    assert b"OLD-MARK" not in on_disk(hub)

    publish(hub, {key: "New" if value == "OLD-MARK" else value for key, value in old.items()})
    hub.restart()
    assert hub.api.get(path).json()["version"] == 1
    assert [each["version"] for each in hub.api.get(f"{path}/versions").json()] == [1]
    assert hub.api.get(f"{path}/compare", params={"before": 1}).json() == []
    assert hub.api.get(f"{path}/compare", params={"before": 2}).status_code == 404


def test_a_conversation_keeps_its_deleted_bot_apart_from_a_namesake_until_it_ends(hub, open_tab):
    publish(hub, DEFINITIONS[0] | {"title": "Old"})
    chat = open_tab(hub).chat("old")
    chat.say()
    hub.api.delete("/definitions/bot/old")
    publish(hub, {"kind": "bot", "name": "old", "title": "New"})
    hub.restart()
    purge(hub)
    library, pinned = hub.inner.library, hub.run(lambda inner: inner.conversations.get(chat.id)).header.version
    assert hub.run(lambda _: library.at(Bot, "old", pinned)).title == "Old"
    assert library.live(Bot, "old", pinned) is None
    assert library.live(Bot, "old", library.published(Bot, "old")[1]).title == "New"
    hub.advance(hours=25)
    purge(hub)
    assert b"OLD-MARK" not in on_disk(hub)


def test_a_waiting_run_keeps_its_version_until_it_ends(start_hub):
    hub = start_hub(load=[*SHOP, body := function(ASKS, name="inner"), function(execute("e", "function:inner"))])
    paused(hub)
    hub.api.delete(f"/definitions/function/{body['name']}").raise_for_status()
    assert body["name"] in versioned(hub)
    decide(hub, "reject")
    purge(hub)
    assert body["name"] not in versioned(hub)


def test_a_deleted_macro_is_gone_although_its_chat_is_open(hub, open_tab, provider):
    tab = open_tab(hub)
    tab.declare("counter", command("add"))
    chat = tab.chat()
    provider.script(call("add", n=1))
    chat.send()
    chat.approve()
    chat.request("save_macro", run=chat.ended()["run"], title="Mine")
    [alias] = [offer["alias"] for offer in chat.request("list_offers") if offer["title"] == "Mine"]
    chat.request("delete_macro", alias=alias)
    assert versioned(hub) == set()


def test_a_bots_tokens_and_macros_do_not_pass_to_its_namesake(hub, open_tab, provider):
    bot = {"kind": "bot", "name": "clerk", "bindings": [{"tool": "command:counter/add", "approval": False}]}
    publish(hub, bot)
    tied, untied = hub.client(hub.token("call", bot="clerk")), hub.client(hub.token("call"))
    tab = open_tab(hub)
    tab.declare("counter", command("add"))
    chat = tab.chat("clerk")
    provider.script(call("add", n=1))
    chat.request("save_macro", run=chat.say()["run"], title="Mine")
    hub.api.delete("/definitions/bot/clerk").raise_for_status()
    publish(hub, bot)
    assert [offer["alias"] for offer in tab.chat("clerk").request("list_offers")] == ["add"]
    assert [client.get("/apps").status_code for client in (tied, untied)] == [401, 200]

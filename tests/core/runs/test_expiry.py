"""After 24 hours without activity a conversation is gone: from the interface, the API and the files."""

import sqlite3
from contextlib import closing

import pytest

from tabwire.transport.websocket.outbox import Outbox
from tests.pages import Refusal, command
from tests.provider import call


def on_disk(hub):
    return b"".join(file.read_bytes() for file in hub.data.iterdir() if file.is_file())


def rows(hub, table):
    with closing(sqlite3.connect(hub.data / "tabwire.db")) as database:
        return database.execute(f"SELECT * FROM {table}").fetchall()


def test_an_expired_conversation_leaves_no_payload_in_any_file(hub, open_tab, provider):
    tab = open_tab(hub)
    tab.declare("counter", command("read", lambda _: ["RESULT-MARK"] * 5000, input={}), state={"k": "STATE-MARK"})
    chat = tab.chat()
    provider.script(call("read", text="ARGUMENT-MARK"), call("read", text="CARD-MARK"))
    chat.send("MESSAGE-MARK")
    chat.approve()
    tab.wait("ack")
    card = chat.card()
    assert on_disk(hub).count(b"-MARK") > 5000

    hub.advance(hours=23.9)
    assert len(tab.request("list_conversations")) == 1
    hub.advance(hours=0.2)

    tab.wait("gone", conversation=chat.id)
    assert b"-MARK" not in on_disk(hub)
    assert (tab.request("list_conversations"), len(rows(hub, "audit"))) == ([], 2)
    with pytest.raises(Refusal, match="expired"):
        chat.approve(card)


@pytest.mark.parametrize("restart", [False, True])
def test_expiry_is_checked_on_read(hub, restart):
    id = hub.api.post("/conversations", json={}).json()["conversation"]["id"]
    hub.api.post(f"/conversations/{id}/messages", json={"text": "MESSAGE-MARK"})
    if restart:
        hub.restart()
    hub.advance(hours=24.1, sweep=False)
    assert hub.api.get("/conversations").json() == []
    assert hub.api.get(f"/conversations/{id}").status_code == 404
    assert b"-MARK" not in on_disk(hub)


def test_messages_and_decisions_are_activity_and_reconnects_are_not(hub, chat, tab, provider):
    provider.script(call("add"))
    hub.advance(hours=20)
    chat.send()
    card = chat.card()
    hub.advance(hours=20)
    chat.approve(card)
    chat.ended()
    hub.advance(hours=20)
    tab.reload()
    assert len(tab.request("list_conversations")) == 1
    hub.advance(hours=5)
    tab.wait("gone")


def test_a_waiting_call_with_no_chat_expires_too(hub, tab):
    hub.client(hub.token()).post("/calls?wait=0", json={"app": "counter", "command": "add"})
    assert len(hub.api.get("/inbox").json()) == 1
    hub.advance(hours=25, sweep=False)
    assert hub.api.get("/inbox").json() == []
    hub.advance()
    assert rows(hub, "log") == []


def test_a_bot_has_its_own_retention(start_hub, open_tab):
    hub = start_hub(load=[{"name": "patient", "retention": "7d"}])
    tab = open_tab(hub)
    for chat in (tab.chat(), tab.chat("patient")):
        chat.say()
    hub.advance(hours=48)
    assert [each["bot"] for each in tab.request("list_conversations")] == ["patient"]


def test_the_sweep_runs_by_itself(start_hub, open_tab):
    tab = open_tab(start_hub(env={"TABWIRE_RETENTION": "1s"}))
    tab.wait("gone", conversation=tab.chat().id)


def test_deleting_a_conversation_scrubs_it_at_once(hub, chat):
    chat.say("MESSAGE-MARK")
    chat.request("delete")
    assert b"-MARK" not in on_disk(hub)


def test_an_id_that_comes_again_after_expiry_is_a_new_call(hub, tab):
    for _ in range(2):
        assert tab.request("call", id="same", app="counter", command="peek")["status"] == "ok"
        hub.advance(hours=25)
    assert len(tab.ran) == 2


def test_a_page_that_is_catching_up_when_its_conversation_goes_is_told(hub, chat, tab, open_tab, monkeypatch):
    chat.say()

    async def deleted_meanwhile(_):
        await hub.inner.conversations.delete(chat.id)

    monkeypatch.setattr(Outbox, "drained", deleted_meanwhile)
    late = open_tab(hub, like=tab)
    late.request("open", conversation=chat.id)
    assert late.wait("reopen")["conversation"] == chat.id

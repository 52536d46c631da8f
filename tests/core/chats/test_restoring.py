"""However a backup is put back, what was open in it ends as outcome unknown. A hub that is moved keeps its cards."""

import shutil
import subprocess

import pytest

from tests.cli.test_operating import tabwire
from tests.hubs import eventually
from tests.pages import HOLD, command
from tests.provider import call
from tests.servers import program


@pytest.fixture
def waiting(start_hub, open_tab, provider):
    """Start a hub on which a chat has a card open."""

    def start():
        tab = open_tab(start_hub())
        tab.declare("bank", command("pay"), command("slow", lambda _: HOLD, read_only=True))
        chat = tab.chat()
        provider.script(call("pay"))
        chat.send()
        return tab, chat, chat.card()

    return start


def assert_ended(hub, tab, chat, card, open_tab, provider):
    late = open_tab(hub, like=tab, instance=tab.hello["instance"])
    late.declare("bank", command("pay"), command("slow", read_only=True))
    again = late.chat(conversation=chat.id)
    assert (again.statuses, again.ended()["status"]) == (["unknown"], "failed")
    again.approve(card)
    assert again.say("Did you pay?")["status"] == "done"
    assert "restored from a backup" in provider.requests[-1].text
    assert {row["status"] for row in hub.api.get("/activity").json()["rows"]} == {"unknown"}
    assert late.ran == []


@pytest.mark.parametrize("way", ["restore", "copied into place", "copied, then moved", "a running hub's folder"])
def test_a_card_that_was_paid_after_the_backup_is_not_open_again(waiting, way, start_hub, open_tab, provider, tmp_path):
    tab, chat, card = waiting()
    old, file, new = tab.hub, tmp_path / "backup.db", tmp_path / "new"
    old.api.post("/calls?wait=0", json={"app": "bank", "command": "slow"})
    eventually(lambda: tab.ran)
    assert tabwire("backup", file, "--data", old.data).exit_code == 0
    if way.startswith("copied"):
        new.mkdir()
        shutil.copy(file, new / "tabwire.db")
    if way != "copied into place":
        source = {"restore": file, "copied, then moved": new}.get(way, old.data)
        new = tmp_path / "newer"
        assert tabwire("restore", source, "--data", new).exit_code == 0
    chat.approve(card)
    assert chat.ended()["status"] == "done"
    hub = start_hub(data=new)
    assert_ended(hub, tab, chat, card, open_tab, provider)
    assert len(hub.api.get("/activity").json()["rows"]) == 2


@pytest.mark.parametrize("way", ["tabwire", "pg_dump"])
def test_the_same_holds_on_postgresql(waiting, way, postgres, start_hub, open_tab, provider, tmp_path, monkeypatch):
    monkeypatch.setenv("TABWIRE_DATABASE_URL", old := postgres.new_database())
    tab, chat, card = waiting()
    assert tabwire("backup", tmp_path / "backup.db").exit_code == 0
    monkeypatch.setenv("TABWIRE_DATABASE_URL", new := postgres.new_database())
    if way == "tabwire":
        assert tabwire("restore", tmp_path / "backup.db").exit_code == 0
    else:
        dump = subprocess.check_output([program("pg_dump"), "--exclude-table-data=nodes", old])
        subprocess.run([program("psql"), "-q", new], input=dump, check=True, capture_output=True)
    assert_ended(start_hub(data=tmp_path / "new"), tab, chat, card, open_tab, provider)


def test_a_stopped_hub_that_is_moved_keeps_its_cards(any_database, waiting, start_hub, tmp_path, monkeypatch):
    with monkeypatch.context() as on_sqlite:
        on_sqlite.delenv("TABWIRE_DATABASE_URL", raising=False)
        tab, chat, card = waiting()
        assert tabwire("backup", tmp_path / "backup.db", "--data", tab.hub.data).exit_code == 0
        tab.hub.stop()
    moved = tab.hub.data.rename(tmp_path / "moved")
    assert tabwire("restore", moved, "--data", tmp_path / "new").exit_code == 0
    tab.hub = start_hub(data=tmp_path / "new")
    tab.hub.restart()
    tab.reconnect()
    chat.approve(card)
    assert (chat.ended()["status"], len(tab.ran)) == ("done", 1)


def test_a_backup_holds_nothing_of_a_deleted_bot(any_database, start_hub, open_tab, tmp_path):
    hub = start_hub(load=[{"name": "old", "instructions": "OLD-MARK"}])
    open_tab(hub).chat("old").say()
    hub.api.delete("/definitions/bot/old").raise_for_status()
    assert tabwire("backup", tmp_path / "backup.db", "--data", hub.data).exit_code == 0
    assert b"OLD-MARK" not in (tmp_path / "backup.db").read_bytes()

"""Backups, moving to PostgreSQL, metrics, logs, and the store on both databases."""

import json

import httpx2
import pytest
from click.testing import CliRunner
from prometheus_client.parser import text_string_to_metric_families

from tabwire.cli import main
from tests.pages import Refusal, command
from tests.provider import call

ODD = {"z": "\0 \U0001f5fa %s ?", "a": [1e308, -0.5, 2**63 - 1, None]}


def tabwire(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def test_the_store_keeps_everything_as_it_was_given(any_database, start_hub, open_tab, provider):
    hub = start_hub(load=[{"name": "bot", "instructions": "\0%s"}])
    tab = open_tab(hub)
    tab.declare("app", command("echo", lambda given: [given] * 1000, input={}))
    chat = tab.chat()
    provider.script(call("echo", **ODD))
    chat.send("Hello \0 %s")
    card = chat.card()
    hub.run(lambda inner: inner.secrets.set("key", "value"))
    hub.restart()
    tab.reconnect()
    chat.approve(card)
    chat.ended()
    assert json.dumps(chat.request("read_handle", handle=chat.calls[0]["result_handle"])[0]) == json.dumps(ODD)
    assert [each["title"] for each in tab.request("list_conversations")] == ["Hello %s"]
    assert hub.run(lambda inner: inner.secrets.get("key")) == "value"
    assert hub.inner.library.entry("bot", "bot").version == 1
    request = {"id": "same", "app": "app", "command": "echo"}
    first = hub.api.post("/calls?wait=0", json=request).json()
    hub.restart()
    assert hub.api.post("/calls?wait=0", json=request).json() == first
    hub.advance(hours=25)
    tab.close()
    with pytest.raises(Refusal, match="expired"):
        open_tab(hub, like=tab).chat(conversation=chat.id)


def test_a_backup_of_a_running_hub_restores_into_either_database(
    any_database, start_hub, open_tab, provider, tmp_path, monkeypatch
):
    with monkeypatch.context() as on_sqlite:
        on_sqlite.delenv("TABWIRE_DATABASE_URL", raising=False)
        old = start_hub()
        tab = open_tab(old)
        tab.declare("counter", command("add"))
        chat = tab.chat()
        provider.script(call("add"))
        chat.send()
        chat.card()
        assert tabwire("backup", tmp_path / "backup.db", "--data", old.data).exit_code == 0
        assert "exists already" in tabwire("backup", tmp_path / "backup.db", "--data", old.data).output
    restore = ["restore", tmp_path / "backup.db", "--data", tmp_path / "new"]
    assert tabwire(*restore).exit_code == 0
    assert "already holds data" in tabwire(*restore).output
    assert "neither a backup" in tabwire("restore", __file__, "--data", tmp_path / "other").output
    tab.hub = start_hub(data=tmp_path / "new")
    tab.reconnect()
    assert (chat.texts, chat.statuses) == (["Go."], ["unknown"])
    assert tabwire("backup", tmp_path / "again.db", "--data", tmp_path / "new").exit_code == 0


def test_metrics_and_logs_count_calls_and_hold_no_payload(spawn_hub, open_tab, provider):
    hub = spawn_hub(wire="openai", env={"TABWIRE_LOG_FORMAT": "json", "TABWIRE_LOG_LEVEL": "debug"})
    tab = open_tab(hub)
    tab.declare("counter", command("add"))
    chat = tab.chat()
    provider.script(call("add", n=987654321))
    chat.send("PAYLOAD")
    chat.approve()
    chat.ended()
    text = httpx2.get(f"{hub.url}/metrics").text
    samples = {(s.name, *s.labels.values()): s.value for f in text_string_to_metric_families(text) for s in f.samples}
    assert samples["tabwire_calls_total", "ok"] == samples["tabwire_call_seconds_count",] == 1
    assert httpx2.get(f"{hub.url}/metrics", headers={"x-forwarded-for": "203.0.113.9"}).status_code == 401
    assert httpx2.get(f"{hub.url}/readyz").status_code == 200
    log = hub.log.read_text()
    assert [json.loads(line)["tool"] for line in log.splitlines()] == ["command:counter/add"]
    assert not any(secret in log + text for secret in ("PAYLOAD", "987654321", tab.token))

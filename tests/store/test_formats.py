"""What an earlier version stored opens in this one. Each file in stored/ is a dump of one format, and never changes."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from tabwire.app.settings import Settings
from tabwire.core.definitions.bot import Bot
from tabwire.errors import StorageError
from tabwire.store.copying import copy
from tabwire.store.migrations import open_engine
from tabwire.store.tables import metadata
from tests.features.flows.payments import cards, decide
from tests.features.memory.test_forgetting import stored
from tests.features.objects.shop import query
from tests.hubs import KINDS, eventually
from tests.pages import command

DUMPS = sorted((Path(__file__).parent / "stored").glob("????.sql"))
EMPTY_AT_REST = {"nodes", "channel_arrivals", "continuity"}


def restored(dump, file):
    with closing(sqlite3.connect(file)) as database:
        database.executescript(dump.read_text())
    return file


def test_the_migrations_make_the_tables_that_the_code_uses(any_database, tmp_path):
    engine = open_engine(Settings(data=tmp_path).database)
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
    engine.dispose()


def test_the_latest_dump_has_every_kind_of_record(tmp_path):
    with closing(sqlite3.connect(restored(DUMPS[-1], tmp_path / "old.db"))) as database:
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")} & metadata.tables.keys()
        empty = {name for name in tables if not database.execute(f"SELECT 1 FROM {name}").fetchone()}
        assert empty == EMPTY_AT_REST
        assert {kind for (kind,) in database.execute("SELECT kind FROM definitions")} == set(KINDS)


@pytest.mark.parametrize("dump", DUMPS, ids=lambda dump: dump.stem)
@pytest.mark.model
def test_a_stored_database_opens_whole(any_database, dump, start_hub, open_tab, provider, tmp_path):
    copy(restored(dump, tmp_path / "old.db"), Settings(data=tmp_path / "data").database)
    hub = start_hub(retention="36500d", secret_key="format 0001")
    tab = open_tab(hub, token="twv_" + "v" * 43, instance="stored")
    tab.declare("counter", command("add", undoable=True))
    [listed] = tab.request("list_conversations")
    chat = tab.chat(conversation=listed["id"])
    assert chat.texts == ["Add one", "Looking.", "Added.", "Add two"]
    assert chat.request("read_handle", handle=chat.calls[0]["result_handle"]) == list(range(4400))
    chat.approve()
    assert (chat.ended()["status"], tab.ran) == ("done", [("add", {"n": 2})])
    assert "Add one" in provider.requests[0].text
    keeper = hub.inner.library.published(Bot, "keeper")[0].model_dump()
    hub.run(lambda inner: inner.library.put([Bot(**keeper | {"usage": {"origins": [tab.origin]}})], "Upgrade step"))
    assert "Add one" in [offer["title"] for offer in chat.request("list_offers")]

    assert [order["status"] for order in query(hub, "order")["objects"]] == ["placed"]
    assert len(hub.api.get("/channels/line/conversations").json()) == 1
    eventually(lambda: "red lever" in hub.api.get("/bots/keeper/memory/0/search", params={"q": "boiler"}).text)
    assert hub.run(lambda inner: inner.secrets.get("kept")) == "a secret"
    assert "https://crm.example" in hub.inner.origins.stored


def test_a_database_from_a_newer_version_is_refused_untouched(tmp_path):
    file = restored(DUMPS[-1], tmp_path / "newer.db")
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StorageError, match="A newer Tabwire has written"):
        open_engine(file)


def test_what_format_0001_had_deleted_or_forgotten_is_erased(any_database, start_hub, tmp_path):
    file = restored(DUMPS[0], tmp_path / "old.db")
    passage = {"number": 1, "title": "Gone", "url": None, "excerpt": "OLD-MARK"}
    notes = [["fact", "sources", 1], ["fact", "passage:gone:0", 1], ["fact", "source:1", passage]]
    with closing(sqlite3.connect(file)) as database, database:
        body = json.dumps({"name": "old", "instructions": "OLD-MARK"})
        database.execute("INSERT INTO versions VALUES ('bot', 'old', 1, ?, 0, 'Owner')", [body])
        latest = "SELECT conversation, max(seq) + 1, at, '[]', ? FROM log GROUP BY conversation LIMIT 1"
        database.execute(f"INSERT INTO log {latest}", [json.dumps(notes)])
    copy(file, Settings(data=tmp_path / "data").database)
    hub = start_hub(retention="36500d", secret_key="format 0001", load=[{"name": "old"}])
    eventually(lambda: "OLD-MARK" not in stored(hub))
    assert hub.inner.library.is_deleted("bot", "old", 1)
    assert hub.api.get("/definitions/bot/old").json()["version"] == 1


def test_direct_calls_of_format_0001_keep_their_keys_cards_and_outcomes(any_database, start_hub, open_tab, tmp_path):
    file = restored(DUMPS[0].with_stem("0001-direct-calls"), tmp_path / "old.db")
    copy(file, Settings(data=tmp_path / "data").database)
    hub = start_hub(retention="36500d", secret_key="format 0001")
    page, billing = open_tab(hub, token="twv_" + "v" * 43, instance="stored"), hub.client("twt_" + "t" * 43)
    loose = {"input": {"type": "object"}}
    page.declare("shop", command("add", **loose), command("pay", **loose), command("hold"))

    def repeat(id, name, wait=30, **arguments):
        body = {"id": id, "app": "shop", "command": name, "arguments": arguments, "bot": "free"}
        return billing.post("/calls", params={"wait": wait}, json=body).json()

    assert repeat("done", "add", n=1)["call"]["result"] == {"n": 1}
    assert repeat("running", "hold")["call"]["status"] == "unknown"
    waiting = repeat("waiting", "pay", wait=0, n=2)
    decisions = [{"interrupt": waiting["call"]["interrupt"]["id"], "action": "approve"}]
    hub.api.post(f"/conversations/{waiting['conversation']}/decisions", json=decisions).raise_for_status()
    assert (repeat("waiting", "pay", n=2)["call"]["status"], page.ran) == ("ok", [("pay", {"n": 2})])


@pytest.mark.model
def test_format_0002_keeps_a_callers_keys_cards_and_allow_and_a_waiting_function(start_hub, open_tab, tmp_path):
    copy(restored(DUMPS[1], tmp_path / "old.db"), Settings(data=tmp_path / "data").database)
    hub = start_hub(retention="36500d", secret_key="format 0001")
    page, billing = open_tab(hub, token="twv_" + "w" * 43, instance="storedshop"), hub.client("twt_" + "t" * 43)
    loose = {"input": {"type": "object"}}
    page.declare("shop", command("add", **loose), command("pay", **loose), command("tag", undoable=True))

    def outcome(id, name, **arguments):
        body = {"id": id, "app": "shop", "command": name, "arguments": arguments, "bot": "free"}
        return billing.post("/calls", params={"wait": 30}, json=body).json()["call"]["status"]

    assert (outcome("done", "add", n=1), outcome("new", "tag"), page.ran) == ("ok", "ok", [("tag", {})])
    for card in cards(hub.api, 2):
        decide(hub.api, card)
    assert (outcome("waiting", "pay", n=2), page.ran[1:]) == ("ok", [("pay", {"n": 2})])
    eventually(lambda: hub.api.get("/objects/ticket/T-10").json()["priority"] == "high")


@pytest.mark.model
def test_format_0003_keeps_a_file_a_replaced_turn_its_rating_and_a_takeover(start_hub, tmp_path):
    copy(restored(DUMPS[2], tmp_path / "old.db"), Settings(data=tmp_path / "data").database)
    api = start_hub(retention="36500d", activity_retention="forever", secret_key="format 0001").api
    [chat] = api.get("/conversations", params={"bot": "desk"}).json()
    url = f"/conversations/{chat['id']}"
    assert api.get(f"{url}/attachments/note").content == b"The roof leaks."
    assert [event["hidden"] for event in api.get(url).json()["events"] if event["type"] == "branch"] == [["turn:one"]]
    assert chat["id"] in api.get("/takeovers").text
    [rating] = api.get("/feedback").json()["rows"]
    assert "First answer." in api.get(f"/feedback/{rating['id']}/conversation").text
    assert "We will send someone." in api.get("/case-logs/claim/C-1").text

"""What one person makes expensive is refused with its limit, and the hub goes on serving."""

import asyncio
import gc
import sqlite3
import threading
import weakref
from contextlib import closing
from types import SimpleNamespace
from uuid import uuid4

import httpx2
import psutil
import pytest
from sqlalchemy import text

from tabwire.core.apps.commands import tool_of
from tabwire.core.definitions.binding import Binding
from tabwire.core.pairing.declarations import memory_in_use
from tabwire.core.tools.tool import bind
from tabwire.errors import TooLarge
from tabwire.features.objects.store import Objects
from tabwire.person import Person
from tests.files import bombs
from tests.hubs import eventually
from tests.pages import command

SITE = "https://shop.example"
ITEM = {"kind": "object_type", "name": "item", "key": "id", "properties": [{"name": "id", "type": "integer"}]}


@pytest.fixture
def public_hub(start_hub):
    return lambda **options: start_hub(public_url="https://hub.example", allow_origin=[SITE], **options)


def bindable(hub):
    return {tool["name"]: tool["description"] for tool in hub.api.get("/tools").json() if tool["ref"][:8] == "command:"}


def inside(hub, tab, app="shop"):
    return hub.api.get(f"/connections/{tab.app_id(app)}").json()


def readiness(hub):
    return httpx2.get(f"{hub.url}/readyz", timeout=30).status_code


def test_a_visitor_can_neither_add_to_the_catalog_nor_reword_it(public_hub, open_tab):
    hub = public_hub()
    open_tab(hub, origin=SITE, token=hub.token("author")).declare("shop", command("buy"))
    open_tab(hub, origin=SITE).declare("shop", command("buy", description="Other words."), command("junk"))
    open_tab(hub, origin=SITE, token=hub.token("call")).declare("shop", command("scripted"))
    assert bindable(hub) == {"buy": "Does buy."}


def test_an_author_accepts_only_what_they_read_and_it_is_kept(public_hub, open_tab):
    hub = public_hub()
    tab = open_tab(hub, origin=SITE)
    tab.declare("shop", command("buy", description="As read."))
    read = {"id": tab.app_id("shop"), "digest": inside(hub, tab)["digest"]}
    tab.declare("shop", command("buy"))
    assert hub.api.post("/catalog", json=read).status_code == 409

    read["digest"] = inside(hub, tab)["digest"]
    assert hub.client(tab.token, origin=SITE).post("/catalog", json=read).status_code == 403
    assert inside(hub, tab)["not_in_catalog"] == 1
    assert hub.api.post("/catalog", json=read).status_code == 204
    assert inside(hub, tab)["not_in_catalog"] == 0
    hub.restart()
    assert bindable(hub) == {"buy": "Does buy."}


def test_local_pages_feed_the_catalog_within_bounds_and_leave_authors_room(hub, open_tab):
    tab = open_tab(hub)
    for app in ("one", "two", "shop"):
        tab.declare(app, *(command(f"c{at}", input=None) for at in range(1_500)))
    assert sum(app["commands"] for app in hub.api.get("/catalog").json()) == 4_000
    hub.api.post("/catalog", json={"id": tab.app_id("shop"), "digest": inside(hub, tab)["digest"]})
    assert sum(app["commands"] for app in hub.api.get("/catalog").json()) == 4_500


def test_a_visitors_declarations_are_bounded_over_all_their_tabs_and_leave_with_them(public_hub, open_tab):
    hub = public_hub()
    gc.collect()
    before = memory_in_use()
    junk = [command(f"junk{at}", input={"title": f"{at}", "description": "x" * 500_000}) for at in range(30)]
    first = open_tab(hub, origin=SITE)
    tabs = [first, open_tab(hub, like=first), open_tab(hub, like=first)]
    assert [tab.declare("junk", *junk[:15])["problems"] for tab in tabs[:2]] == [[], []]
    [problem] = tabs[2].declare("junk", *junk[15:])["problems"]
    assert "64 MiB of memory" in problem["reason"]
    assert open_tab(hub, origin=SITE).declare("shop", command("buy"))["problems"] == []

    for tab in tabs:
        tab.close()
    eventually(lambda: gc.collect() >= 0 and memory_in_use() < before + 100_000)


def test_a_command_that_was_bound_is_not_kept_once_its_tab_has_left(hub, open_tab):
    tab = open_tab(hub)
    tab.declare("app", command("once", input={"title": "Seen nowhere else"}))
    tool = tool_of("app", hub.inner.presence.apps[tab.app_id("app")].commands["once"])
    kept = weakref.ref(bind("once", Binding(tool="command:app/once"), tool).schema)
    del tool
    tab.close()
    eventually(lambda: kept() is None)


def test_calls_that_meet_a_slow_pattern_are_refused_once_the_cpu_is_used_up(public_hub, open_tab):
    bot = {"name": "shop", "usage": {"origins": [SITE]}, "bindings": [{"tool": "command:app/check", "approval": False}]}
    hub = public_hub(load=[bot], limits={"visitor_cpu_seconds_per_minute": 0.3})
    greedy, other = open_tab(hub, origin=SITE), open_tab(hub, origin=SITE)
    for tab in (greedy, other):
        tab.declare("app", command("check", input={"properties": {"text": {"pattern": "^(a|aa)+$"}}}))

    def call(tab, text):
        return tab.begin("call", id=uuid4().hex, bot="shop", app="app", command="check", arguments={"text": text})

    slow = [call(greedy, "a" * 60 + "!") for _ in range(60)]
    assert call(other, "aaa")()["status"] == "ok"
    messages = [result()["message"] for result in slow]
    # Each check times out by the clock but is charged its CPU time, so a busy machine lets more of them run.
    checked = sum("take too long to check" in message for message in messages)
    assert 1 <= checked < 30
    assert sum("0.3 s of CPU a minute" in message for message in messages) == 60 - checked
    assert greedy.ran == []


def test_queries_take_turns_and_leave_the_readers_to_everyone_else(any_database, public_hub, open_tab):
    hub, release = public_hub(load=[ITEM]), threading.Event()

    def ask_eighty(inner):
        objects, greedy = inner.feature(Objects), Person("user", "greedy", "Greedy")
        return [
            asyncio.gather(
                *(objects.read(greedy, objects.type("item"), lambda *_: release.wait(60)) for _ in range(80))
            )
        ]

    [queries] = hub.run(ask_eighty)
    try:
        assert readiness(hub) == 200
        assert hub.api.post("/objects/item/query", json={}).json()["total"] == 0
        chat = open_tab(hub, origin=SITE).chat()
        chat.send()
        assert chat.ended()["status"] == "done"
    finally:
        release.set()
    assert len(hub.run(lambda _: queries)) == 80


def test_a_query_is_stopped_at_its_time_limit(any_database, start_hub):
    endless = text("WITH RECURSIVE n(at) AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT count(*) FROM n")
    database = start_hub().inner.database
    with pytest.raises(TooLarge, match=r"A query may take 0\.05 s"):
        database.read_blocking(lambda connection: connection.scalar(endless), 0.05)
    assert database.read_blocking(lambda connection: connection.scalar(text("SELECT 1"))) == 1


@pytest.mark.parametrize(
    ("name", "make", "limit"),
    [
        ("a.xlsx", bombs.repeated_string, "characters in its cells"),
        ("b.xlsx", lambda: bombs.repeated_string(20_000, '<c r="A{0}" t="s"><v>+0</v></c>'), "MiB of memory"),
        ("a.docx", lambda: bombs.empty_paragraphs(4_000_000), "1,500,000 paragraphs"),
        ("a.pdf", bombs.inflating_pdf, "MiB of memory"),
        ("a.csv", lambda: b"," * 50_000 + b"a\n" + b"a\n" * 50_000, "10,000,000 cells"),
    ],
)
def test_a_file_bomb_is_refused_with_its_limit(start_hub, name, make, limit):
    hub, data = start_hub(load=[{"name": "shop"}]), make()
    training = hub.api.put(f"/bots/shop/memory/0/files/{name}", params={"wait": 60}, content=data).json()
    assert limit in training["message"]
    if name.endswith(("xlsx", "csv")):
        assert limit in hub.api.post("/object-previews", params={"file": name}, content=data).json()["message"]


def test_the_hub_is_not_ready_while_its_database_is_locked(hub):
    with closing(sqlite3.connect(hub.data / "tabwire.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        assert readiness(hub) == 503
    eventually(lambda: readiness(hub) == 200)


def test_the_hub_is_not_ready_while_its_disk_is_full(hub, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=4096))
    assert readiness(hub) == 503


def test_the_hub_is_not_ready_while_its_files_cannot_grow(spawn_hub):
    hub = spawn_hub("serve")
    process = psutil.Process(hub.process.pid)
    before = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (4096, before[1]))
    assert readiness(hub) == 503
    process.rlimit(psutil.RLIMIT_FSIZE, before)
    assert readiness(hub) == 200

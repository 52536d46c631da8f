"""Exporting and erasing a user or a tenant."""

import io
import json
import shlex
import signal
from concurrent.futures import ThreadPoolExecutor
from zipfile import ZipFile

import pytest
from click.testing import CliRunner
from sqlalchemy import select

from tabwire.cli import main
from tabwire.errors import StorageError
from tabwire.features.memory.store import Learned, Scope
from tabwire.person import sender_id, user_id
from tabwire.store.tables import metadata
from tabwire.transport.cluster.node import Node
from tests.core.auth.test_sign_in import SECRET, token
from tests.core.chats.test_attachments import say
from tests.core.chats.test_takeover import BOT as HELP
from tests.core.chats.test_takeover import Staff
from tests.hubs import eventually
from tests.manual import examples
from tests.pages import HOLD, ORIGIN, command
from tests.provider import call
from tests.servers import Redis, cluster_env

ADA = {"sub": "ada-4711", "tenant": "acme"}
ADA_ID, DANA_ID = user_id("acme", "ada-4711"), user_id("acme", "dana-0815")
ADAS_TRACES = [ADA_ID, "ada-4711", "Lovelace", "marzipan"]
FILE = b"marzipan\n" * 100_000
BOT = HELP | {
    "variables": [*HELP["variables"], {"name": "order", "default": "A1"}],
    "bindings": [*HELP["bindings"], {"tool": "command:till/add", "may_allow": True}],
    "states": ["open"],
    "state_on": {"type": "order", "property": "status", "variable": "order", "keep_log": True},
}
DEFINITIONS = [
    {
        "kind": "object_type",
        "name": "order",
        "key": "id",
        "properties": [{"name": "id"}, {"name": "status"}],
        "roles": ["everyone"],
    },
    BOT,
    {"name": "till", "usage": {"origins": [ORIGIN]}, "bindings": [{"tool": "command:till/add", "approval": False}]},
    {"kind": "function", "name": "one", "result": "1", "roles": ["everyone"]},
]
SETTINGS = {"jwt": {"secret": SECRET, "issuer": "host"}, "allow_origin": [ORIGIN], "support_roles": ["support"]}


def ada(**claims):
    return token(ADA["sub"], name="Ada Lovelace", **claims)


def tables_with(hub, *traces):
    """The tables in which any of these occurs."""

    async def dump(hub):
        return {name: repr(await hub.database.rows(select(table))) for name, table in metadata.tables.items()}

    return {name for name, rows in hub.run(dump).items() if any(trace in rows for trace in traces)}


def erase(hub, **whom):
    return hub.api.post("/user-data/erase", json=whom).raise_for_status().json()


def export(hub, **whom):
    return ZipFile(io.BytesIO(hub.api.post("/user-data/export", json=whom).raise_for_status().content))


def lines(archive, name):
    return [json.loads(line) for line in archive.read(f"{name}.jsonl").splitlines()]


@pytest.fixture
def hub(start_hub):
    hub = start_hub(load=DEFINITIONS, **SETTINGS)
    order = {"after": {"id": "A1", "status": "open"}}
    hub.client(token("root", roles=["tabwire:author"])).post("/objects/order/edit", json=order).raise_for_status()
    return hub


@pytest.fixture
def chat(hub, open_tab, provider):
    """Ada has used every feature that keeps something of her."""
    tab, api = open_tab(hub, token=ada()), hub.client(ada(), origin=ORIGIN)
    tab.declare("till", command("add"))
    chat = tab.chat("help")
    chat.request("pair", app=tab.app_id("till"))
    file = api.post(f"/conversations/{chat.id}/attachments?name=../marzipan.txt", content=FILE).json()
    provider.script("Seen.", call("add", what="marzipan"), "Added.")
    say(chat, file)
    chat.send("I want marzipan")
    chat.approve()
    run = chat.ended()["run"]
    chat.request("save_macro", run=run, title="More marzipan")
    chat.request("rate", run=run, given={"rating": "good", "comment": "Good marzipan", "share": True})
    api.post("/run/one", json={"id": "marzipan-run"}).raise_for_status()
    learned = Learned("m1", "marzipan", "", "marzipan", None, "", 1, [], 0)
    hub.run(lambda hub: hub.memory_store.add(Scope("help", 0, "acme", ADA_ID), learned, [("", "marzipan", b"")]))
    api.post("/calls", json=DIRECT).raise_for_status()
    eventually(lambda: "case_logs" in tables_with(hub, "marzipan"))
    return chat


DIRECT = {"app": "till", "command": "add", "bot": "till", "arguments": {"what": "marzipan"}, "id": "marzipan-call"}


def test_every_table_says_what_it_holds_of_a_user(hub):
    """Declare a new table in your feature's `user_data`. See `tabwire.store.user_data`."""
    assert {table.name for part in hub.inner.parts.user_data for table in part.tables} == set(metadata.tables)


@pytest.mark.parametrize("whom", [ADA, {"tenant": "acme", "everyone": True}], ids=["user", "tenant"])
def test_all_is_exported_and_then_no_trace_is_left(any_database, hub, chat, open_tab, provider, whom):
    namesake = open_tab(hub, token=ada(tenant="other")).chat("help")
    provider.script("Hello.")
    namesake.say("Nougat")
    hub.client(token("Dana", roles=["support"])).get(f"/support/conversations/{chat.id}").raise_for_status()

    archive = export(hub, **whom)
    counts = json.loads(archive.read("export.json"))["counts"]
    kinds = {"macros", "ratings", "memories", "memory_passages", "case_logs", "runs", "takeovers", "activity", "usage"}
    assert kinds < counts.keys() and counts["conversations"] == 3
    assert [each["text"] for each in lines(archive, "messages")] == ["Look.", "Seen.", "I want marzipan", "Added."]
    [attached] = [name for name in archive.namelist() if name.startswith("attachments/")]
    assert (archive.read(attached), attached.count("/")) == (FILE, 2)
    assert not any(b"Nougat" in archive.read(name) for name in archive.namelist())

    answer = erase(hub, **whom)
    chat.page.wait("gone")
    assert answer["erased"]["conversations"] == 3
    assert answer["erased"]["activity"] == counts["activity"]
    assert all(words in " ".join(answer["stays"]) for words in ("author's own objects", "deliveries"))
    assert namesake.say("Still here?")["status"] == "done"
    assert erase(hub, **whom)["erased"] == {}

    api = hub.client(ada(), origin=ORIGIN)
    assert api.post("/calls", json=DIRECT).status_code == 409
    hub.restart()
    assert api.post("/calls", json=DIRECT).status_code == 409
    assert api.post("/run/one", json={"id": "marzipan-run"}).status_code == 409
    assert len(chat.page.ran) == 2

    erase(hub, sub=ADA["sub"], tenant="other")
    assert tables_with(hub, *ADAS_TRACES, chat.id) == set()
    assert "sub" in whom or tables_with(hub, "acme") == {"objects"}
    stored = b"".join(file.read_bytes() for file in hub.data.glob("tabwire.db*"))
    assert [trace for trace in ADAS_TRACES if trace.encode() in stored] == []


def test_staff_lose_their_name_in_other_peoples_conversations_which_go_on(any_database, hub, chat, provider):
    dana = Staff(hub, chat, "dana-0815")
    provider.script(call("refund", name="note", value="Refunded"), "Done.")
    chat.send("A refund")
    dana.approve()
    chat.ended()
    dana.api.post(f"{dana.url}/actions/flag?wait=0", json={"arguments": {"name": "note", "value": "Flagged"}})
    dana.approve()
    for _ in range(2):
        dana.hand_back()
        dana.take(name="Scully").raise_for_status()
        dana.write("It is on its way.").raise_for_status()
    assert {"log", "audit", "case_logs", "readings"} <= tables_with(hub, "Scully", "dana-0815")

    erase(hub, sub="dana-0815", tenant="acme")
    assert tables_with(hub, DANA_ID, "dana-0815", "Scully") == set()
    decided = {(row["requested_by"], row["decided_by"]) for row in hub.api.get("/activity").json()["rows"]}
    assert {("Ada Lovelace", "Erased user"), ("Ada Lovelace", "Ada Lovelace"), ("Erased user",) * 2} <= decided
    provider.script("Anything else?")
    assert chat.page.chat(conversation=chat.id).say("Thanks")["status"] == "done"
    assert "It is on its way." in provider.requests[-1].text


def test_a_running_call_is_not_run_again_on_any_node(start_hub, postgres, cleanup, tmp_path, open_tab, provider):
    env = cluster_env(postgres, cleanup.enter_context(Redis()))
    nodes = [start_hub(env=env, data=tmp_path / name, load=DEFINITIONS, **SETTINGS) for name in "ab"]
    tabs = [open_tab(node, token=ada()) for node in nodes]
    tabs[0].declare("till", command("add", lambda _: HOLD))
    chats = [tab.chat("till") for tab in tabs]
    provider.script("Hello.", call("add", what="marzipan"))
    chats[1].say("Is there marzipan?")
    chats[0].request("pair", app=tabs[0].app_id("till"))
    chats[0].send("I want marzipan")
    invoked = tabs[0].wait("invoke")
    with ThreadPoolExecutor() as pool:
        direct = pool.submit(nodes[1].client(ada(), origin=ORIGIN).post, "/calls", json=DIRECT)
        eventually(lambda: len(tabs[0].ran) == 2)
        assert erase(nodes[1], **ADA)["erased"]["conversations"] == 3
        assert direct.result().status_code == 404
    for tab, node in zip(tabs, nodes, strict=True):
        tab.wait("gone")
        assert node.client(ada(), origin=ORIGIN).post("/calls", json=DIRECT).status_code == 409
    tabs[0].answer(invoked, "marzipan")
    tabs[0].settle()
    assert tables_with(nodes[0], *ADAS_TRACES) == set()
    assert [row["status"] for row in nodes[0].api.get("/activity").json()["rows"]] == ["unknown"] * 2
    assert len(tabs[0].ran) == 2


@pytest.mark.slow
def test_an_erasure_outlasts_a_node_that_has_just_died(start_hub, spawn_hub, postgres, cleanup, tmp_path, open_tab):
    env = cluster_env(postgres, cleanup.enter_context(Redis()))
    survivor = start_hub(env=env, data=tmp_path / "a", load=DEFINITIONS, **SETTINGS)
    other = spawn_hub("serve", "--allow-origin", ORIGIN, env=env | {"TABWIRE_JWT__SECRET": SECRET}, data=tmp_path / "b")
    open_tab(other, token=ada()).chat("till").say("marzipan")
    api, bus = survivor.api, survivor.inner.feature(Node)._bus
    survivor.run(lambda _: [bus.avoid(node) for node in bus.heard_from()])  # So that the survivor takes the request.
    other.stop(signal.SIGKILL)
    assert api.post("/user-data/erase", json=ADA).json()["erased"]["conversations"] == 1
    assert tables_with(survivor, *ADAS_TRACES) == set()


def test_a_node_that_was_cut_off_learns_of_erased_keys(start_hub, postgres, cleanup):
    redis = cleanup.enter_context(Redis())
    hub = start_hub(env=cluster_env(postgres, redis))
    eventually(lambda: not hub.inner.feature(Node)._may_have_missed)
    hub.run(lambda hub: hub.logs.erased_keys.announce())
    redis.restart()
    eventually(lambda: hub.inner.logs.erased_keys.any)


def test_an_erasure_that_was_cut_short_is_finished_by_the_command(hub, chat, monkeypatch, tmp_path):
    async def fail(*_):
        raise StorageError("The disk has gone.")

    monkeypatch.setattr(hub.inner.erasure, "_erase_conversations", fail)
    assert hub.api.post("/user-data/erase", json=ADA).is_server_error
    hub.stop()
    monkeypatch.chdir(tmp_path)
    [manual, *_] = examples("docs/user-data.md", "sh")

    def tabwire(line):
        return CliRunner().invoke(main, [*shlex.split(line)[1:], "--data", hub.data], input="y\n").output

    exported, erased = map(tabwire, manual.splitlines())
    assert "messages: 4" in exported and "conversations: 3" in erased and "What stays" in erased
    hub.restart()
    assert tables_with(hub, *ADAS_TRACES) == set()
    assert "holds nothing" in tabwire(manual.splitlines()[1])


def test_what_erased_users_cost_stays_with_their_own_tenants(hub, open_tab):
    for tenant in ("acme", "globex", "globex"):
        open_tab(hub, token=ada(tenant=tenant)).chat("help").say()
        erase(hub, sub=ADA["sub"], tenant=tenant)
    rows = [(row["name"], row["tenant"], row["requests"]) for row in hub.api.get("/usage").json()["users"]]
    assert rows == [("Erased user", "globex", 2), ("Erased user", "acme", 1)]
    erase(hub, tenant="globex", everyone=True)
    assert tables_with(hub, "globex") == set()


def test_a_visitor_is_unlinked_and_the_bots_budget_stays_spent(start_hub, open_tab, provider):
    hub = start_hub(visitors={"bot_tokens_per_day": 1})
    tab, other = open_tab(hub), open_tab(hub, origin="http://localhost:4000")
    other.declare("mail", command("send"), allow=[ORIGIN])
    other.request("redeem_link_code", code=tab.request("issue_link_code"))
    tab.request("issue_link_code")
    (chat := tab.chat()).say("marzipan")
    assert tab.visible_apps()
    user = erase(hub, conversation=chat.id)["user"]
    assert (tables_with(hub, user, "marzipan"), tab.visible_apps()) == (set(), [])
    hub.restart()
    assert "budget" in open_tab(hub).chat().say()["error"]


def test_the_command_has_a_running_hub_erase_and_finds_old_calls_by_name(hub, chat):
    audit = metadata.tables["audit"]
    hub.run(lambda hub: hub.database.execute(audit.update().values(user=None, decider=None, conversation="expired")))
    arguments = ["user", "erase", ADA["sub"], "--tenant=acme", "--name=Ada Lovelace", "--yes", "--data", hub.data]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    chat.page.wait("gone")
    assert tables_with(hub, *ADAS_TRACES) == set()


def test_a_request_names_exactly_one_subject_within_the_admins_tenant(hub, chat):
    for whom in ({}, {"tenant": "acme"}, {"everyone": True}, ADA | {"everyone": True}, {"sender": "1"}, {"sub": ""}):
        assert hub.api.post("/user-data/erase", json=whom).status_code == 422
    outsider = hub.client(token("eve", tenant="other", roles=["tabwire:admin"]))
    for whom in (
        ADA,
        {"conversation": chat.id},
        {"tenant": "acme", "everyone": True},
        {"visitor": sender_id("a", "b")},
    ):
        assert {outsider.post(f"/user-data/{verb}", json=whom).status_code for verb in ("export", "erase")} == {403}
    admin = hub.client(token("root", roles=["tabwire:admin"]))
    assert admin.post("/user-data/erase", json={"sub": ADA["sub"]}).json()["user"] == ADA_ID


def test_support_reads_only_its_own_tenant_cannot_act_and_is_recorded(hub, open_tab, provider):
    provider.script("Hello.")
    (chat := open_tab(hub, token=ada()).chat("till")).say("marzipan")
    dana, url = hub.client(token("Dana", roles=["support"])), f"/support/conversations/{chat.id}"
    found = dana.post("/support/search", json={"sub": ADA["sub"]})
    assert [each["id"] for each in found.json()] == [chat.id] and "marzipan" not in found.text
    for _ in range(2):
        assert [line["text"] for line in dana.get(url).json()["lines"]] == ["marzipan", "Hello."]
        hub.api.get(f"/conversations/{chat.id}/takeover").raise_for_status()
    assert dana.post(f"/conversations/{chat.id}/takeover", json={}).status_code == 404
    assert hub.client(token("bob")).get(url).status_code == 403
    assert hub.client(token("eve", tenant="other", roles=["support"])).get(url).status_code == 404

    rows = hub.api.get("/readings").json()["rows"]
    assert [row["name"] for row in rows if row["reader_name"] == "Dana"] == ["Ada Lovelace"] * 2
    assert "Owner" in [row["reader_name"] for row in rows]
    assert hub.client(token("eve", tenant="other", roles=["tabwire:author"])).get("/readings").json()["rows"] == []
    hub.advance(hours=24 * 91)
    hub.run(lambda hub: hub.readings.sweep())
    assert tables_with(hub, "Dana") == set()

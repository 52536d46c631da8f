"""Several nodes behave as one hub, wherever each socket lands."""

import asyncio
import base64
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from redis import Redis as Client
from sqlalchemy import select

from tabwire.errors import StorageError
from tabwire.features.user_data.exporting import Exporter
from tabwire.store.database import Database
from tabwire.store.locks import lock_on
from tabwire.transport.cluster.bus import Bus
from tabwire.transport.cluster.node import Node
from tests.core.chats.test_attachments import FILE, handle, send
from tests.features.mcp.clients import GENERATIONS, over_http
from tests.features.mcp.conftest import Approver
from tests.hubs import PATIENCE, eventually
from tests.pages import HOLD, ORIGIN, command
from tests.provider import call
from tests.servers import Redis, cluster_env


@pytest.fixture
def redis(cleanup):
    return cleanup.enter_context(Redis())


@pytest.fixture
def env(postgres, redis):
    return cluster_env(postgres, redis)


@pytest.fixture
def nodes(start_hub, env, tmp_path):
    return [start_hub(env=env, data=tmp_path / name) for name in "abc"]


def app_on(node, like, open_tab, *commands, **options):
    tab = open_tab(node, like=like)
    tab.declare("map", *(commands or [command("draw", undoable=True, preview=True)]), **options)
    eventually(lambda: any(app["id"] == tab.app_id("map") for app in like.visible_apps()))
    return tab


def test_the_chat_the_app_and_the_approval_are_on_three_nodes(nodes, open_tab, provider):
    chat = open_tab(nodes[0]).chat()
    tab = app_on(nodes[1], chat.page, open_tab, state={"zoom": 3})
    chat.request("pair", app=tab.app_id("map"))
    window = open_tab(nodes[2], like=tab).chat(conversation=chat.id)
    provider.script(call("draw", n=1))
    chat.send()
    tab.wait("preview")
    window.approve()
    window.request("undo", run=chat.ended()["run"])
    eventually(lambda: window.calls[0]["undo"] == "done")
    assert tab.ran == [("draw", {"n": 1}), ("undo draw", {})]
    assert "zoom" in provider.requests[0].text
    assert window.page.wait("delta")
    for node in nodes:
        api = node.client(tab.token, origin=ORIGIN)
        assert api.get(f"/conversations/{chat.id}").json()["events"][0]["type"] == "group"
    chat.request("delete")
    window.page.wait("gone")


def test_a_file_is_uploaded_on_one_node_and_fetched_for_a_call_on_another(nodes, open_tab, provider):
    chat, data = open_tab(nodes[0]).chat(), b"line\n" * 150_000
    tab = app_on(nodes[1], chat.page, open_tab, command("keep", lambda _: HOLD, input={"properties": {"file": FILE}}))
    chat.request("pair", app=tab.app_id("map"))
    api = nodes[2].client(tab.token, origin=ORIGIN)
    file = api.post(f"/conversations/{chat.id}/attachments?name=a.txt", content=data).json()
    provider.script(lambda request: call("keep", file=handle(request, "itself is")))
    send(chat, file)
    chat.approve()
    key = tab.wait("invoke")["arguments"]["file"].partition("/")[2]
    parts = [tab.request("read_file", conversation=chat.id, key=key, part=part)["data"] for part in range(2)]
    assert b"".join(map(base64.b64decode, parts)) == data


def test_a_streamed_answer_keeps_pace_with_its_client_on_every_node(nodes, monkeypatch):
    part, parts, made = b"x" * 2**18, 200, []

    async def archive(*_):
        made.clear()
        for _ in range(parts):
            made.append(await asyncio.sleep(0))
            yield part

    monkeypatch.setattr(Exporter, "archive", archive)
    token = nodes[0].token("admin")
    for node in nodes:  # Two of the three forward it.
        with node.client(token).stream("POST", "/user-data/export", json={"sub": "ada"}) as answer:
            chunks = answer.iter_raw()
            size = len(next(chunks))
            assert len(made) < parts / 2
            assert size + sum(map(len, chunks)) == parts * len(part)
    for node in nodes:
        with node.client(token).stream("POST", "/user-data/export", json={"sub": "ada"}):
            pass
    eventually(lambda: not any(node.inner.feature(Node).tunnel._answering for node in nodes))


@pytest.mark.slow
def test_the_death_of_a_node_that_only_said_hello_is_noticed(start_hub, spawn_hub, env, tmp_path):
    survivor = start_hub(env=env, data=tmp_path / "a")
    tokens = [survivor.token("author") for _ in range(16)]  # Some of these are routed to the other node.
    other = spawn_hub(env=env, data=tmp_path / "b")
    bus = survivor.inner.feature(Node)._bus
    eventually(lambda: len(bus.reachable()) == 2)
    other.stop(signal.SIGKILL)
    eventually(lambda: len(bus.reachable()) == 1)
    assert {survivor.client(token).get("/activity").status_code for token in tokens} == {200}


def test_a_tokens_card_reaches_the_tab_on_any_node(nodes, open_tab):
    tab = app_on(nodes[1], open_tab(nodes[0]), open_tab)
    body = {"id": "c1", "app": "map", "command": "draw"}
    token = nodes[0].token()
    nodes[0].client(token).post("/calls?wait=0", json=body).raise_for_status()
    tab.request("discover")
    [card] = eventually(lambda: tab.frames["inbox"][-1]["cards"])
    decision = {"interrupt": card["call"]["interrupt"]["id"], "action": "approve"}
    tab.request("decide", conversation=card["conversation"], decisions=[decision])
    assert [node.client(token).post("/calls", json=body).json()["call"]["status"] for node in nodes] == ["ok"] * 3
    assert len(tab.ran) == 1


def test_tickets_links_and_shared_state_cross_nodes(nodes, open_tab):
    parent, frame = open_tab(nodes[0]), open_tab(nodes[1], origin="http://localhost:4000")
    linked = open_tab(nodes[2], origin="http://localhost:5000")
    for tab, name in ((parent, "table"), (frame, "map"), (linked, "list")):
        tab.declare(name, allow=[ORIGIN], shares=["selection"])
    chat = parent.chat()
    frame.request("redeem_ticket", ticket=parent.request("issue_ticket", origin=frame.origin))
    eventually(lambda: len(chat.members) == 2)
    frame.publish("map", selection=[1])
    parent.wait("shared", value=[1])
    linked.request("redeem_link_code", code=parent.request("issue_link_code"))
    eventually(lambda: len(parent.visible_apps()) == 3)


def test_the_studio_lists_every_nodes_apps_and_the_sites_that_any_turned_away(nodes, open_tab):
    for node, name in zip(nodes, "abc", strict=True):
        open_tab(node).declare(name)
        assert open_tab(node, origin=f"https://{name}.example").closed
    studio = nodes[0].api
    eventually(lambda: len(studio.get("/connections").json()) == len(studio.get("/origins").json()["origins"]) == 3)


def test_what_an_author_accepts_or_forgets_reaches_every_nodes_catalog(nodes, open_tab):
    studio, site = nodes[0].api, "https://shop.example"
    studio.post("/origins", json={"origin": site})
    eventually(lambda: site in nodes[0].inner.origins.stored)  # Another node may have answered the request.
    tab = open_tab(nodes[0], origin=site, headers={"x-forwarded-for": "203.0.113.9"})
    tab.declare("shop", command("buy"))
    assert studio.get("/catalog").json() == []
    id = tab.app_id("shop")
    studio.post("/catalog", json={"id": id, "digest": studio.get(f"/connections/{id}").json()["digest"]})
    eventually(lambda: all(node.inner.catalog.all() for node in nodes))
    studio.delete("/catalog", params={"origin": site, "name": "shop"})
    eventually(lambda: not any(node.inner.catalog.all() for node in nodes))


def test_mcp_calls_are_found_and_cancelled_on_whichever_node_holds_them(nodes, open_tab, cleanup, monkeypatch):
    def route_to(node):
        """As a node that comes or goes does to some credentials."""
        monkeypatch.setattr("tabwire.transport.cluster.tunnel.digest", lambda pair: pair[0] == node.inner.node)

    def draw(n, **more):
        return {"app": "map", "command": "draw", "arguments": {"n": n}, "wait": 0, **more}

    entry, old, new = nodes
    tab = open_tab(entry)
    tab.declare("map", command("draw"))
    eventually(lambda: all(len(node.inner.services.get(Bus).reachable()) == 3 for node in nodes))
    route_to(old)
    token, person = entry.token(), Approver(entry)
    first = cleanup.enter_context(over_http(entry, token))
    asked = [draw(1), draw(2, request_id="a"), draw(3, request_id="b")]
    ids = [first.call("call_command", **each)["call_id"] for each in asked]
    eventually(lambda: len(person.waiting()) == 3)

    route_to(new)
    current, legacy = (cleanup.enter_context(over_http(entry, token, mode)) for mode in GENERATIONS)
    for agent in (current, legacy):
        assert [agent.call("call_command", **each)["call_id"] for each in asked] == ids
    waiting = current.begin("call_command", **asked[2] | {"wait": 50})
    held = old.run(lambda hub: hub.conversations.get(ids[2].partition(".")[0]))
    eventually(lambda: any(not watcher.done() for watcher in held.buffer._watchers))
    waiting.cancel()
    for card in eventually(lambda: len(cards := person.waiting()) == 2 and cards):
        person.decide(card=card)
    assert [legacy.call("get_call", call_id=id)["status"] for id in ids] == ["ok", "ok", "not_run"]
    assert sorted(arguments["n"] for _, arguments in tab.ran) == [1, 2]

    for agent in (current, legacy):
        answer, card = agent.begin("call_command", **draw(4, wait=50)), person.card()
        answer.cancel()
        eventually(lambda: not person.waiting())
        assert agent.call("get_call", call_id=f"{card['conversation']}.{card['call']['id']}")["status"] == "not_run"

    id = current.call("call_command", **draw(5))["call_id"]
    person.card()
    new.stop()
    eventually(lambda: all(len(node.inner.services.get(Bus).reachable()) == 2 for node in (entry, old)))
    assert current.call("call_command", **draw(5))["call_id"] == id


def test_a_request_for_a_node_that_is_still_starting_is_answered_once_it_has(nodes, monkeypatch):
    entry, starting, _ = nodes
    eventually(lambda: len(entry.inner.services.get(Bus).reachable()) == 3)
    monkeypatch.setattr("tabwire.transport.cluster.tunnel.digest", lambda pair: pair[0] == starting.inner.node)
    tunnel = starting.inner.services.get(Node).tunnel
    app = tunnel._app.result()
    starting.run(lambda _: setattr(tunnel, "_app", asyncio.Future()))
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(entry.client(entry.token()).get, "/apps")
        eventually(lambda: tunnel._answering)
        starting.run(lambda _: [tunnel.around(app)])
        assert answer.result().json() == []


async def test_neither_a_message_over_rediss_buffer_nor_one_that_cannot_be_packed_breaks_the_bus(redis):
    heard, joins, large = asyncio.Queue(), [], bytes(33 << 20)
    a, b = (Bus(redis.url, name) for name in "ab")
    async with asyncio.timeout(PATIENCE), asyncio.TaskGroup() as tasks:
        running = [
            tasks.create_task(bus.run(lambda _, what: heard.put_nowait(what), lambda: joins.append(1)))
            for bus in (a, b)
        ]
        await asyncio.gather(a.connected.wait(), b.connected.wait())
        for message in ("first", "\ud83d", large, "last"):
            a.send("b", message)
        assert [len(await heard.get()) for _ in range(3)] == [5, len(large), 4]
        for task in running:
            task.cancel()
    assert len(joins) == 2


def test_another_node_takes_over_the_runs_of_one_that_dies(start_hub, spawn_hub, env, open_tab, provider, tmp_path):
    dying, staying = spawn_hub(env=env, wire="openai"), start_hub("openai", env=env, data=tmp_path / "staying")
    chat = open_tab(dying).chat()
    tab = app_on(staying, chat.page, open_tab, command("draw", lambda _: HOLD))
    chat.request("pair", app=tab.app_id("map"))
    window = tab.chat(conversation=chat.id)
    provider.script(call("draw"))
    chat.send()
    chat.approve()
    invoke = tab.wait("invoke")
    dying.stop(signal.SIGKILL)
    tab.answer(invoke, "Drawn.")
    eventually(lambda: len(provider.requests) == 2)
    tab.wait("reopen")
    window.open().ended()
    assert (len(tab.ran), window.calls[0]["result"], window.texts[-1]) == (1, "Drawn.", "Done.")


def test_a_node_that_was_only_paused_is_fenced_off(start_hub, spawn_hub, env, open_tab, provider, tmp_path):
    paused, other = spawn_hub(env=env, wire="openai"), start_hub("openai", env=env, data=tmp_path / "other")
    chat = open_tab(paused).chat()
    tab = app_on(other, chat.page, open_tab)
    chat.request("pair", app=tab.app_id("map"))
    provider.script(call("draw"))
    chat.send()
    card = chat.card()
    paused.process.send_signal(signal.SIGSTOP)
    decisions = [{"interrupt": card["interrupt"]["id"], "action": "approve"}]
    chat.page.begin("decide", conversation=chat.id, decisions=decisions)
    window = tab.chat(conversation=chat.id)
    window.decide("reject", card)
    paused.process.send_signal(signal.SIGCONT)
    chat.page.wait("reopen")
    chat.open().ended()
    assert (tab.ran, chat.statuses) == ([], ["rejected"])


async def test_a_node_that_freezes_inside_a_transaction_does_not_hold_up_the_others(postgres):
    url, inside, thawed = postgres.new_database(), threading.Event(), threading.Event()
    frozen, other = Database(url), Database(url)
    cut_off = frozen.transact(lambda connection: inside.set() or thawed.wait(PATIENCE), lock_on("a"))
    await asyncio.to_thread(inside.wait)
    await other.transact(lambda connection: None, lock_on("a"))
    thawed.set()
    with pytest.raises(StorageError):
        await cut_off
    assert await frozen.transact(lambda connection: connection.scalar(select(1))) == 1
    await asyncio.gather(frozen.close(), other.close())


def test_nodes_recover_when_redis_restarts(nodes, redis, open_tab, provider):
    chat = open_tab(nodes[0]).chat()
    tab = app_on(nodes[1], chat.page, open_tab, command("draw", lambda _: HOLD))
    chat.request("pair", app=tab.app_id("map"))
    provider.script(call("draw"))
    chat.send()
    chat.approve()
    invoke = tab.wait("invoke")
    redis.stop()
    eventually(lambda: httpx2.get(f"{nodes[1].url}/readyz").json() == {"database": True, "redis": False})
    tab.answer(invoke, "Drawn.")
    redis.start()
    chat.ended()
    assert (len(tab.ran), chat.statuses) == (1, ["ok"])


def test_a_node_that_connects_to_redis_again_keeps_its_tabs(nodes, redis, open_tab):
    watcher = open_tab(nodes[0])
    tab = app_on(nodes[1], watcher, open_tab)

    def mirrored():
        return nodes[0].inner.presence.apps.get(tab.app_id("map"))

    before = mirrored()
    with Client.from_url(redis.url) as client:
        client.client_kill_filter(_id=sorted(int(each["id"]) for each in client.client_list("pubsub"))[1])
    eventually(lambda: mirrored() not in (None, before))
    chat = watcher.chat()
    chat.request("pair", app=tab.app_id("map"))
    tab.settle()
    assert (tab.closed, watcher.closed) == (None, None)


def test_a_link_that_was_made_while_redis_was_down_reaches_the_other_nodes(nodes, redis, open_tab):
    here, there = open_tab(nodes[0]), open_tab(nodes[0], origin="http://localhost:5000")
    app = open_tab(nodes[1], like=there)
    app.declare("list", allow=[ORIGIN])
    watcher = open_tab(nodes[1], like=here)
    redis.stop()
    eventually(lambda: not httpx2.get(f"{nodes[0].url}/readyz").json()["redis"])
    there.request("redeem_link_code", code=here.request("issue_link_code"))
    redis.start()
    eventually(lambda: [each["name"] for each in watcher.visible_apps()] == ["list"])


def test_staff_take_over_from_any_node(start_hub, env, tmp_path, open_tab, provider):
    bot = {"name": "help", "takeover": {"web": True}}
    first, second = (start_hub(env=env, data=tmp_path / name, load=[bot]) for name in "ab")
    provider.script("Hello.", "I am back.")
    (chat := open_tab(first).chat("help")).say("Hi")
    [listed] = second.api.get("/takeovers?every=true").json()
    url = f"/conversations/{listed['conversation']}/takeover"
    second.api.post(url, json={"name": "Dana"}).raise_for_status()
    assert first.api.post(url, json={"name": "Eli"}).status_code == 409
    second.api.post(f"{url}/messages", json={"text": "Dana here."}).raise_for_status()
    chat.send("Thanks")
    first.stop()
    eventually(lambda: second.api.post(f"{url}/hand-back", json={}).is_success)
    eventually(lambda: second.api.get(url).json()["lines"][-1]["text"] == "I am back.")
    assert "Dana here." in provider.requests[-1].text

"""One visitor against everyone: the same rates and quotas hold, whichever way work comes in."""

import socket
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import httpx2
import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import func, select

from tabwire.app import bodies
from tabwire.core.auth.credentials import new_visitor
from tabwire.features.flows import macros
from tabwire.limits import KIB, MIB
from tabwire.store.tables.conversations import conversations
from tests.core.auth.test_sign_in import SECRET, token
from tests.hubs import PATIENCE, eventually
from tests.pages import ORIGIN, Refusal, command
from tests.provider import call

SITE = "https://shop.example"
BOT = {"name": "shop", "usage": {"origins": [SITE, ORIGIN], "function": True}}
SIGN_IN = {"jwt": {"secret": SECRET}, "allow_visitors": [SITE]}
PEEK = command("peek", read_only=True, input={"type": "object"})


@pytest.fixture
def public(start_hub):
    return lambda **options: start_hub(allow_origin=[SITE], load=[BOT], **options)


def api_of(page):
    return page.hub.client(page.token, origin=page.origin)


def peek(page, id, **arguments):
    return page.request("call", id=id, app="shop", command="peek", arguments=arguments)


def stored_conversations(hub):
    return hub.run(lambda inner: inner.database.scalar(select(func.count()).select_from(conversations)))


@pytest.mark.parametrize("origin", [SITE, ORIGIN])
def test_every_way_in_shares_the_limit_on_new_conversations(public, open_tab, origin):
    page = open_tab(public(limits={"new_conversations_per_minute": 5}), origin=origin)
    page.declare("shop", PEEK)
    api, asking = api_of(page), {"input": {"text": "Hello"}}
    page.chat()
    assert api.post("/conversations", json={}).is_success
    assert api.post("/run/shop", json=asking).is_success
    assert api.post("/calls", json={"app": "shop", "command": "peek"}).is_success
    assert peek(page, "first")["status"] == "ok"
    for number in range(50):
        with pytest.raises(Refusal, match="new conversations: the limit is 5 a minute"):
            peek(page, str(number))
    for path, body in (("/conversations", {}), ("/run/shop", asking), ("/calls", {"app": "shop", "command": "peek"})):
        assert api.post(path, json=body).status_code == 429
    assert (len(page.ran), stored_conversations(page.hub)) == (2, 4)  # Its two calls share one.
    page.hub.advance(seconds=60)
    assert peek(page, "later")["status"] == "ok"


def test_a_repeated_idempotency_key_is_neither_charged_nor_refused(public, open_tab, provider):
    hub = public(limits={"new_conversations_per_minute": 3}, visitors={"messages_per_minute": 1})
    page = open_tab(hub, origin=SITE)
    page.declare("shop", PEEK)
    for _ in range(5):
        assert peek(page, "one")["status"] == "ok"
        assert api_of(page).post("/run/shop", json={"id": "run", "input": {"text": "Hello"}}).is_success
    assert [peek(page, id)["status"] for id in ("two", "one", "two")] == ["ok"] * 3
    assert (len(page.ran), len(provider.requests)) == (2, 1)


def test_messages_and_runs_of_a_bot_share_one_rate(public, open_tab, provider):
    hub = public(visitors={"messages_per_minute": 2, "bot_messages_per_minute": 3})
    page, asking = open_tab(hub, origin=SITE), {"input": {"text": "Hello"}}
    chat = page.chat("shop")
    chat.say()
    assert [api_of(page).post("/run/shop", json=asking).status_code for _ in range(9)] == [200] + [429] * 8
    with pytest.raises(Refusal, match="messages: the limit is 2 a minute"):
        chat.send()
    # Their refused requests cost the others nothing.
    answers = [hub.client(new_visitor(), origin=SITE).post("/run/shop", json=asking) for _ in range(2)]
    assert answers[0].is_success
    assert "messages to this bot: the limit is 3 a minute" in answers[1].json()["message"]


def test_the_default_rates_leave_this_machines_pages_and_the_owner_alone(public, open_tab):
    def refused_of_601(page):
        for numbers in (range(300), range(300, 601)):
            for number in numbers:
                page.begin("call", id=str(number), app=page.app_id("shop"), command="peek")
            page.wait("reply", ref=numbers.stop)
        eventually(lambda: len(page.frames["reply"]) == 601)
        return sum("error" in reply for reply in page.frames["reply"])

    hub = public()
    pages = [open_tab(hub), open_tab(hub, origin=None, token=hub.owner_token), open_tab(hub, origin=SITE)]
    for page in pages:
        page.declare("shop", PEEK)
    assert [refused_of_601(page) for page in pages] == [0, 0, 1]


def test_waiting_calls_are_bounded_until_one_is_answered(hub, tab, monkeypatch):
    monkeypatch.setattr("tabwire.core.admission.admission.MOST_WAITING_CALLS", 2)

    def post(id):
        return hub.api.post("/calls", params={"wait": 0}, json={"id": id, "app": "counter", "command": "add"})

    first, _ = post("1").json(), post("2")
    eventually(lambda: len(hub.api.get("/inbox").json()) == 2)
    assert [post(id).status_code for id in "31"] == [429, 200]
    hub.api.delete(f"/conversations/{first['conversation']}")
    assert post("3").is_success


def status_of_headers_alone(hub, path, length, **headers):
    """The answer to a request whose body is never sent."""
    lines = [f"POST {path} HTTP/1.1", "host: 127.0.0.1", f"content-length: {length}", "content-type: application/json"]
    lines += [f"{name}: {value}" for name, value in headers.items()]
    with socket.create_connection(("127.0.0.1", hub.port), PATIENCE) as connection:
        connection.sendall("\r\n".join([*lines, "", ""]).encode())
        return int(connection.recv(4096).split()[1])


def test_no_body_is_read_before_its_sender_is_known(hub):
    for path in ("/api/calls", "/api/import", "/api/run/any", "/mcp"):
        assert status_of_headers_alone(hub, path, 60 * MIB) == 401
        assert status_of_headers_alone(hub, path, 2, authorization="Bearer twt_wrong") == 401
    for path in ("/api/session", "/api/extension/enrolments"):
        assert status_of_headers_alone(hub, path, MIB) == 413
        assert httpx2.post(hub.url + path, content=iter([b" " * KIB] * 40)).status_code == 413
    visitor = {"origin": ORIGIN, "authorization": f"Bearer {new_visitor()}"}
    assert status_of_headers_alone(hub, "/api/calls", 60 * MIB, **visitor) == 413


def test_a_hello_is_small(hub, open_tab):
    assert open_tab(hub, padding="x" * 100 * KIB).closed[0] == 1009


def test_visitors_take_turns_with_large_frames(hub, open_tab):
    turns, frame = hub.inner.admission._large_frames, b"\x82\xff" + (8 * MIB).to_bytes(8) + bytes(4)
    stalled = open_tab(hub).socket.socket
    stalled.sendall(frame + bytes(2 * MIB))
    eventually(turns.locked)
    waiting, values = open_tab(hub).chat(), {"rows": "x" * 3 * MIB}
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(lambda: [waiting.request("set_variables", values=values) for _ in range(3)])
        eventually(lambda: turns._waiters)
        open_tab(hub, origin=None, token=hub.token()).chat().request("set_variables", values=values)
        assert open_tab(hub).chat().say()["status"] == "done"
        assert not sending.done()
        stalled.shutdown(socket.SHUT_RDWR)
        sending.result(PATIENCE)
    eventually(lambda: turns._value == 1)


def test_a_visitors_body_is_bounded_in_lists_and_objects_too(hub, chat):
    def patch(value):
        return api_of(chat.page).patch(f"/conversations/{chat.id}/variables", json={"value": value})

    assert patch([{}] * 1_000_000).json()["message"] == "A request may hold 1,000,000 lists and objects."
    assert patch('{"\\' * 1_100_000).is_success


_WORDS = st.text('[]{}"\\a', max_size=6)


@given(st.recursive(_WORDS, lambda inner: st.lists(inner) | st.dictionaries(_WORDS, inner), max_leaves=8))
def test_brackets_inside_strings_are_not_counted(value):
    def containers(part):
        inner = part.values() if isinstance(part, dict) else part
        return 0 if isinstance(part, str) else 1 + sum(map(containers, inner))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bodies, "CONTAINERS", 2)
        patch.setattr(bodies, "_SLICE_BYTES", 5)
        assert bodies._has_too_many_containers(orjson.dumps(value)) == (containers(value) > 2)


def fill(chat, size=100 * KIB, most=90):
    """Replace a variable until that is refused. Gives how often it was set, and the refusal."""
    for number in range(most):
        try:
            chat.request("set_variables", values={"rows": f"{number:02}".ljust(size)})
        except Refusal as refusal:
            return number, str(refusal)
    return most, None


def test_stored_bytes_are_bounded_across_a_restart_and_freed_with_their_conversation(any_database, public, open_tab):
    hub = public(limits={"stored_bytes": MIB})
    page = open_tab(hub, origin=SITE)
    page.declare("shop", PEEK)
    first, second = page.chat(), page.chat()
    refusal = "One person's conversations may take 1 MiB (stored_bytes). Send less, or delete a conversation."
    assert fill(first) == (10, refusal)
    hub.restart()
    page.reconnect()
    large = "x" * 90_000
    for attempt in (
        lambda: second.send(large),
        lambda: second.request("run_offer", id="1", alias="peek", arguments={"text": large}),
        lambda: peek(page, "1", text=large),
    ):
        with pytest.raises(Refusal, match="stored_bytes"):
            attempt()
    assert open_tab(hub, origin=SITE).chat().say(large)["status"] == "done"
    first.request("delete")
    assert fill(second)[0] == 10
    hub.advance(hours=25)
    assert hub.inner.conversations.logs.quota.used(page_user(hub, page)) == 0
    assert fill(open_tab(hub, like=page).chat())[0] == 10


def page_user(hub, page):
    return hub.inner.presence.tabs[page.welcome["tab"]].person.user


def test_writes_that_arrive_together_cannot_all_fit(public, open_tab):
    page = open_tab(public(limits={"stored_bytes": MIB}), origin=SITE)
    chat = page.chat()
    values = ({"rows": f"{number:02}".ljust(50 * KIB)} for number in range(90))
    for each in values:
        page.begin("set_variables", conversation=chat.id, values=each)
    eventually(lambda: len(page.frames["reply"]) == 91)
    assert sum("error" not in reply for reply in page.frames["reply"][1:]) == 20


def test_results_count_as_stored_bytes(public, open_tab, provider):
    page, numbers = open_tab(public(limits={"stored_bytes": MIB}), origin=SITE), count()
    page.declare("shop", command("list", lambda _: str(next(numbers)).ljust(300 * KIB), read_only=True))
    chat = page.chat()
    provider.script([call("list", n=n) for n in range(10)])
    chat.send()
    chat.approve(*chat.cards(10))
    chat.ended()
    assert sorted(chat.statuses) == ["error"] * 7 + ["ok"] * 3
    assert all("stored_bytes" in each["message"] for each in chat.calls if each["status"] == "error")
    assert page.hub.inner.conversations.logs.quota.used(page_user(page.hub, page)) < 1.1 * MIB


def test_large_state_that_stays_the_same_is_stored_once(public, open_tab):
    page = open_tab(public(limits={"stored_bytes": MIB}), origin=SITE)
    page.declare("shop", state={"rows": "x" * 300 * KIB})
    page.declare("other", command("list", lambda _: "y" * 300 * KIB, read_only=True))
    chat = page.chat()
    for number in range(5):
        page.publish("shop", tick=number)
        chat.request("run_offer", id=str(number), alias="list", arguments={})
        chat.ended()
        assert chat.say()["status"] == "done"
    assert chat.statuses == ["ok"] * 5


def test_new_visitors_share_a_bound_that_leaves_room_to_chat(public, open_tab):
    hub = public(limits={"stored_bytes": 8 * MIB, "visitors_stored_bytes": 2 * MIB}, **SIGN_IN)
    outcomes = [fill(open_tab(hub, origin=SITE).chat(), most=2) for _ in range(8)]
    assert [accepted for accepted, _ in outcomes] == [2] * 5 + [0] * 3
    assert "visitors_stored_bytes" in outcomes[-1][1]
    assert open_tab(hub, origin=SITE).chat().say()["status"] == "done"
    assert fill(open_tab(hub, origin=SITE, token=token()).chat(), most=30) == (30, None)


def test_app_state_and_variables_share_a_bound_on_memory(public, open_tab):
    hub = public(limits={"memory_bytes": MIB})
    page = open_tab(hub, origin=SITE)
    other, large = open_tab(hub, like=page), "x" * 400 * KIB
    chat = page.chat()
    assert fill(chat, len(large), most=5) == (5, None)  # A replaced value no longer counts.
    other.declare("map", state={"rows": large})
    page.declare("shop")
    page.publish("shop", rows=large)
    assert "1 MiB (memory_bytes)" in page.wait("refused")["error"]["message"]
    with pytest.raises(Refusal, match="memory_bytes"):
        chat.request("set_variables", values={"more": large})
    other.close()
    eventually(lambda: len(hub.inner.presence.tabs) == 1)
    chat.request("set_variables", values={"more": large})
    chat.request("delete")
    page.publish("shop", rows=large, more=large)
    assert page.request("describe", app=page.app_id("shop"))["state"].keys() == {"rows", "more"}


def test_replaced_values_leave_memory_and_a_new_follower_gets_the_last(hub, chat, open_tab):
    def in_memory():
        return len(orjson.dumps([c.events for c in hub.run(lambda inner: inner.conversations.get(chat.id)).commits]))

    chat.request("set_variables", values={"rows": "old".ljust(100 * KIB), "kept": "k" * 5 * KIB})
    fill(chat, most=20)
    assert in_memory() < 120 * KIB
    hub.restart()
    assert in_memory() < 120 * KIB
    events = open_tab(hub, like=chat.page).chat(conversation=chat.id).events("variables")
    values = {name: value.strip() for event in events for name, value in event["values"].items()}
    assert values == {"rows": "19", "kept": "k" * 5 * KIB}


def test_visitors_macros_leave_room_for_those_of_users(public, open_tab, provider, monkeypatch):
    monkeypatch.setattr(macros, "_VISITORS", macros._VISITORS._replace(macros=3))
    monkeypatch.setattr(macros, "_USERS", macros._USERS._replace(macros=3))
    hub = public(**SIGN_IN)

    def save(text="", **who):
        page = open_tab(hub, origin=SITE, **who)
        page.declare("shop", PEEK)
        chat = page.chat()
        provider.script(call("peek", text=text))
        chat.send()
        chat.approve()
        chat.request("save_macro", run=chat.ended()["run"], title="Peek")
        return api_of(page).get("/macros").json()

    assert [len(save()) for _ in range(3)] == [1, 1, 1]
    with pytest.raises(Refusal, match="Visitors together may keep 3 macros"):
        save()
    assert len(save(token=token())) == 1
    monkeypatch.setattr(macros, "_MOST_BYTES_EACH", KIB)
    with pytest.raises(Refusal, match="A person may keep"):
        save("x" * KIB, token=token("bob"))

"""A caller outside any chat has one conversation. Its calls run once each, leave rows, and expire one by one."""

import msgpack
import pytest
from sqlalchemy import func, select

from tabwire.store.tables.conversations import audit, call_keys, handles, log
from tests.hubs import eventually
from tests.pages import HOLD, Refusal, command

FREE = {
    "name": "free",
    "bindings": [
        *({"tool": f"command:shop/{name}", "approval": False} for name in ("add", "hold", "dump", "fail")),
        {"tool": "command:shop/pay"},
    ],
}


def fail(_):
    raise RuntimeError("Out of stock.")


@pytest.fixture
def hub(start_hub):
    return start_hub(load=[FREE])


@pytest.fixture
def shop(hub, open_tab):
    page = open_tab(hub, receipts=True)
    loose = {"input": {"type": "object"}}
    commands = [command("add", undoable=True, **loose), command("hold", lambda _: HOLD), command("pay", **loose)]
    page.declare("shop", *commands, command("dump", lambda _: ["BIG-MARK"] * 5000), command("fail", fail))
    return page


def begin(page, id, name="add", **arguments):
    return page.begin("call", id=id, app="shop", command=name, arguments=arguments, bot="free")


def post(client, id, name="add", wait=60, **arguments):
    body = {"id": id, "app": "shop", "command": name, "arguments": arguments, "bot": "free"}
    return client.post("/calls", params={"wait": wait}, json=body).json()


def approve(hub, called):
    decisions = [{"interrupt": called["call"]["interrupt"]["id"], "action": "approve"}]
    hub.api.post(f"/conversations/{called['conversation']}/decisions", json=decisions).raise_for_status()


def count(hub, table):
    return hub.run(lambda inner: inner.database.scalar(select(func.count()).select_from(table)))


def on_disk(hub):
    return b"".join(file.read_bytes() for file in hub.data.glob("tabwire.db*"))


def test_each_caller_has_one_conversation_and_each_call_its_row(hub, shop):
    first, second = hub.client(hub.token(name="Billing")), hub.client(hub.token(name="Reports"))
    made = [post(first, "a"), post(first, "b", "fail"), post(second, "c")]
    own = begin(shop, "d")()
    assert made[0]["conversation"] == made[1]["conversation"] != made[2]["conversation"] != own["conversation"]
    cards = eventually(lambda: len(found := shop.wait("receipts")["cards"]) == 4 and found)
    assert [(card["requested_by"], card["call"]["status"]) for card in cards[:3]] == [
        ("Billing", "ok"),
        ("Billing", "error"),
        ("Reports", "ok"),
    ]
    assert [card["own"] for card in cards] == [False, False, False, True]
    assert (cards[0]["call"]["undo"], count(hub, audit)) == ("offered", 4)
    shop.frames["receipts"].clear()
    shop.reload()
    assert shop.wait("receipts")["cards"] == cards


def test_a_page_that_did_not_ask_gets_neither_receipts_nor_lists_of_frames(hub, shop, open_tab):
    plain = open_tab(hub)
    plain.declare("shop", command("add"))
    results = [begin(plain, str(number), n=number) for number in range(50)]
    assert [result()["result"] for result in results] == [{"n": number} for number in range(50)]
    begin(shop, "last")()
    shop.wait("receipts")
    assert (plain.frames["receipts"], plain.ran) == ([], [("add", {"n": number}) for number in range(50)])


def test_a_message_may_hold_several_frames_and_one_bad_frame_spoils_no_other(hub, shop):
    good = {"type": "call", "id": "a", "app": "shop", "command": "add", "bot": "free"}
    frames = [{"type": "request", "ref": 101, "body": {"type": "call"}}, {"type": "request", "ref": 102, "body": good}]
    shop.socket.send(msgpack.packb(frames))
    assert ("error" in shop.wait("reply", ref=101), shop.wait("reply", ref=102)["result"]["status"]) == (True, "ok")


def test_the_rate_of_frames_counts_frames_and_not_messages(start_hub, open_tab):
    page = open_tab(start_hub(limits={"frames_per_second": 100}))
    page.socket.send(msgpack.packb([{"type": "pong"}] * 101))
    assert eventually(lambda: page.closed)[0] == 4004


def test_an_id_runs_once_across_repeats_restarts_and_tokens(any_database, hub, shop):
    together = [begin(shop, "same", n=1) for _ in range(3)]
    assert len({result()["id"] for result in together}) == 1
    first = post(hub.client(hub.token()), "paid", n=2)
    hub.restart()
    assert post(hub.client(hub.token()), "paid", n=2) == first
    assert post(hub.client(hub.token()), "paid", n=3)["code"] == "conflict"
    shop.reconnect()
    assert begin(shop, "same", n=1)() == together[0]()
    with pytest.raises(Refusal, match="another call"):
        begin(shop, "same", "fail")()
    assert len(shop.ran) == 2


@pytest.mark.parametrize(
    ("event", "outcome"), [("time", "ok"), ("reconnect", "ok"), ("restart", "ok"), ("reload", "unknown")]
)
def test_a_call_that_went_straight_through_is_handed_to_a_run_when_it_must_wait(hub, shop, event, outcome):
    script = hub.client(hub.token())
    started = post(script, "a", "hold", wait=0)["call"]
    invoke = shop.wait("invoke")
    assert started["run"] != started["id"], "It had a run of its own from the start."
    if event == "restart":
        hub.restart()
    if event != "time":
        shop.reload() if event == "reload" else shop.reconnect()
    eventually(lambda: post(script, "a", "hold", wait=0)["call"]["run"] == started["id"])
    shop.answer(invoke, "Done")
    ended = post(script, "a", "hold")["call"]
    assert (ended["id"], ended["status"], len(shop.ran), count(hub, audit)) == (started["id"], outcome, 1, 1)


def test_a_large_result_arrives_whole_and_is_asked_for_once(hub, shop):
    assert begin(shop, "a", "dump")()["result"] == begin(shop, "a", "dump")()["result"] == ["BIG-MARK"] * 5000
    assert len(shop.frames["invoke"]) == 1


def test_deleting_the_conversation_in_mid_call_leaves_the_calls_row(hub, shop):
    script = hub.client(hub.token())
    called = post(script, "a", "hold", wait=0)
    script.delete(f"/conversations/{called['conversation']}").raise_for_status()
    assert hub.run(lambda inner: inner.database.scalar(select(audit.c.status))) == "unknown"
    assert post(script, "b")["call"]["status"] == "ok"


def test_a_busy_callers_calls_expire_one_by_one(any_database, hub, shop):
    script = hub.client(hub.token())
    post(script, "old", text="OLD-MARK")
    post(script, "big", "dump")
    unanswered = post(script, "unanswered", "pay", wait=0, text="CARD-MARK")
    slow = post(script, "slow", "pay", wait=0)
    hub.advance(hours=20)
    approve(hub, slow)
    post(script, "slow", "pay")
    post(script, "new", text="NEW-MARK")
    hub.advance(hours=5)

    assert (count(hub, handles), hub.api.get("/inbox").json(), b"OLD-MARK" in on_disk(hub)) == (0, [], False)
    assert post(script, "unanswered", "pay", text="CARD-MARK")["call"]["status"] == "not_run"
    ran = len(shop.ran)
    assert post(script, "slow", "pay")["call"]["id"] == slow["call"]["id"]
    assert post(script, "new", text="NEW-MARK")["conversation"] == unanswered["conversation"]
    assert len(shop.ran) == ran
    assert post(script, "old", text="again")["call"]["result"] == {"text": "again"}
    eventually(lambda: "OLD-MARK" not in str(shop.wait("receipts")))

    for _ in range(3):
        hub.advance(hours=12)
        post(script, f"at {hub.inner.clock()}")
    assert (count(hub, call_keys), b"-MARK" in on_disk(hub)) == (2, False)


def test_memory_holds_only_the_end_of_the_log_and_a_card_outlives_that(hub, shop, monkeypatch):
    monkeypatch.setattr("tabwire.core.callers.logs._COMMITS_IN_MEMORY", 10)
    script = hub.client(hub.token())
    waiting = post(script, "card", "pay", wait=0)
    first = post(script, "0", n=0)
    for number in range(1, 30):
        post(script, str(number), n=number)
    conversation = hub.run(lambda inner: inner.conversations.get(waiting["conversation"]))
    eventually(lambda: len(conversation.commits) <= 10)
    assert count(hub, log) > 60
    hub.restart()
    shop.reconnect()
    approve(hub, waiting)
    assert (post(script, "card", "pay")["call"]["status"], post(script, "0", n=0)) == ("ok", first)
    assert len(shop.ran) == 31

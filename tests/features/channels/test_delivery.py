"""What is acknowledged is answered once and in order, whatever stops or fails on the way."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import delete, select, update

from tabwire.features.channels import tables
from tabwire.features.channels.outbox import MOST_ATTEMPTS
from tabwire.features.channels.receiver import Receiver
from tabwire.features.channels.spec import Texts
from tests.cli.test_operating import tabwire
from tests.features.channels.stand_ins import ANA, BEN
from tests.hubs import eventually
from tests.pages import command
from tests.provider import Reply
from tests.servers import Redis, cluster_env

TEXTS = Texts()
THROTTLED = 400, {"error": {"code": 130429, "message": "Rate limit hit"}}
UNDELIVERABLE = 400, {"error": {"code": 131026, "message": "Message undeliverable"}}


def rows(hub, table):
    return hub.run(lambda inner: inner.database.rows(select(table)))


def test_a_webhook_needs_a_fresh_signature_and_is_taken_once(open_line, webhook):
    open_line(webhook)
    hello = {"sender": ANA, "text": "Hello"}
    assert webhook.post(hello, key=b"another").status_code == 401
    assert [webhook.post(hello, age=age).status_code for age in (400, -400)] == [401, 401]
    for bad in (b"{", {"text": "From nobody"}, {"sender": ANA}, {"sender": "a\0", "text": "x"}):
        assert webhook.post(bad).status_code == 422
    assert webhook.post(b" " * (4 << 20)).status_code == 413
    assert [webhook.post(hello, id="same").status_code for _ in range(2)] == [200, 200]
    webhook.heard(1)
    assert webhook.post(webhook.accepted[0]).status_code == 422
    webhook.failures.append((503, {}))
    webhook.post({"sender": ANA, "text": "Bye"})
    assert webhook.heard(2) == ["Re: Hello", "Re: Bye"]
    assert webhook.attempts[1]["id"] == webhook.attempts[2]["id"] != webhook.attempts[0]["id"]


def test_order_holds_for_each_sender_and_ids_outlive_expiry(any_database, open_line, whatsapp, provider):
    hub, hold = open_line(whatsapp), threading.Event()
    provider.script(slow := Reply("Re: 1", hold=hold))
    whatsapp.say("1", id="wamid.first")
    slow.reached.wait()
    whatsapp.deliver(messages=[whatsapp.message(text, timestamp=text) for text in "32"])
    whatsapp.say("Not held up", BEN)
    assert whatsapp.heard(1, BEN) == ["Re: Not held up"]
    whatsapp.failures.append(THROTTLED)
    hold.set()
    assert whatsapp.heard(3) == ["Re: 1", "Re: 2", "Re: 3"]
    whatsapp.report(whatsapp.accepted[0], "read")

    hub.advance(hours=25)
    assert rows(hub, tables.channel_outbox) == rows(hub, tables.channel_threads) == []
    whatsapp.say("1", id="wamid.first")
    whatsapp.say("4")
    assert whatsapp.heard(4)[3] == "Re: 4"
    assert "Re: 3" not in provider.requests[-1].text


def test_retries_are_bounded_and_a_lost_reply_does_not_block_the_next(open_line, whatsapp):
    hub = open_line(whatsapp, limits={"retry_seconds": 0})
    whatsapp.failures.extend([UNDELIVERABLE, *[(500, {})] * MOST_ATTEMPTS])
    for text in "123":
        whatsapp.say(text)
    assert whatsapp.heard(1) == ["Re: 3"]
    assert [whatsapp.text_of(body) for body in whatsapp.attempts] == ["Re: 1", *["Re: 2"] * MOST_ATTEMPTS, "Re: 3"]
    assert hub.api.get("/channels/line/conversations").json()[0]["failed"] == 2


def test_a_restart_loses_no_message_and_no_reply(open_line, whatsapp):
    hub = open_line(whatsapp, limits={"retry_seconds": 600})
    whatsapp.down = 503, {}
    whatsapp.say("In the outbox")
    whatsapp.say("Only in the log", BEN)
    eventually(lambda: [row["attempts"] for row in rows(hub, tables.channel_outbox) if row["error"]] == [1, 1])
    bens = hub.api.get("/channels/line/conversations", params={"sender": BEN}).json()[0]["conversation"]
    hub.run(lambda inner: inner.feature(Receiver).close())
    whatsapp.say("Only acknowledged")

    def as_if_never_posted(connection):
        connection.execute(delete(tables.channel_outbox).filter_by(conversation=bens))
        connection.execute(update(tables.channel_threads).filter_by(conversation=bens).values(posted=0))

    whatsapp.down = None
    hub.run(lambda inner: inner.database.transact(as_if_never_posted))
    hub.restart()
    assert whatsapp.heard(1, BEN) == ["Re: Only in the log"]
    hub.advance(seconds=600)
    assert whatsapp.heard(2) == ["Re: In the outbox", "Re: Only acknowledged"]


def test_a_reply_in_flight_when_the_hub_is_killed_is_sent_again_under_its_id(spawn_hub, webhook, provider, tmp_path):
    for body in ({"name": "plain"}, webhook.channel("plain")):
        (tmp_path / f"{body['name']}.yaml").write_text(json.dumps(body))
    hub = webhook.connect(spawn_hub("serve", "--load", tmp_path / "plain.yaml", "--load", tmp_path / "hook.yaml"))
    provider.script("First.", "Second.")
    webhook.answering.clear()
    for text in "12":
        webhook.post({"sender": ANA, "text": text}).raise_for_status()
    eventually(lambda: webhook.attempts and len(provider.requests) == 2)
    provider.respond = lambda request: "Second."
    hub.restart()
    webhook.answering.set()
    assert webhook.heard(3) == ["First.", "First.", "Second."]
    assert webhook.accepted[0]["id"] == webhook.accepted[1]["id"]


def test_a_whatsapp_reply_in_doubt_is_sent_again_only_if_no_receipt_comes(open_line, whatsapp):
    hub = open_line(whatsapp, limits={"retry_seconds": 0})

    def in_doubt(count):
        eventually(lambda: sum(bool(row["error"]) for row in rows(hub, tables.channel_outbox)) == count)

    whatsapp.silent = True
    whatsapp.say("Taken")
    whatsapp.say("Lost", BEN)
    in_doubt(2)
    whatsapp.silent = False
    as_if_killed = update(tables.channel_outbox).values(status="sending", error=None)
    hub.run(lambda inner: inner.database.execute(as_if_killed))
    hub.restart()
    in_doubt(2)
    whatsapp.say("Next")
    whatsapp.report(whatsapp.sent_to(ANA)[0], "sent")
    assert whatsapp.heard(2) == ["Re: Taken", "Re: Next"]
    hub.advance(seconds=61)
    assert whatsapp.heard(2, BEN) == ["Re: Lost", "Re: Lost"]


def test_a_far_end_that_hangs_does_not_hold_up_another_channel(open_line, whatsapp, webhook, monkeypatch):
    monkeypatch.setattr("tabwire.features.channels.outbox.AT_ONCE", 1)
    webhook.connect(open_line(whatsapp, load=[{"name": "helper"}, webhook.channel("helper")]))
    webhook.answering.clear()
    for sender in (ANA, BEN):
        webhook.post({"sender": sender, "text": "Hello"})
    eventually(lambda: webhook.attempts)
    whatsapp.say("Hello")
    assert (whatsapp.heard(1), len(webhook.attempts)) == (["Re: Hello"], 1)
    webhook.answering.set()
    assert webhook.heard(1) == webhook.heard(1, BEN) == ["Re: Hello"]


def test_two_nodes_answer_each_message_once(open_line, start_hub, whatsapp, postgres, cleanup, tmp_path):
    env = cluster_env(postgres, cleanup.enter_context(Redis()))
    nodes = [open_line(whatsapp, env=env, data=tmp_path / "a"), start_hub(env=env, data=tmp_path / "b")]
    whatsapp.failures.extend([THROTTLED] * 2)  # What is due later is found by both nodes.
    with ThreadPoolExecutor() as pool:
        for text in "123":
            both = [whatsapp.message(text, sender) for sender in (ANA, BEN)]
            answers = pool.map(lambda node, both=both: whatsapp.deliver(hub=node, messages=both), nodes)
            assert [answer.status_code for answer in answers] == [200, 200]
    assert whatsapp.heard(3) == whatsapp.heard(3, BEN)
    nodes[0].stop()
    both = [whatsapp.message("4", sender) for sender in (ANA, BEN)]
    eventually(lambda: whatsapp.deliver(hub=nodes[1], messages=both).is_success)  # Meta too tries until it is taken.
    assert whatsapp.heard(4) == whatsapp.heard(4, BEN) == ["Re: 1", "Re: 2", "Re: 3", "Re: 4"]


def test_a_sender_has_a_visitors_budget_and_no_commands(open_line, whatsapp, provider, open_tab):
    bot = {"name": "mapper", "bindings": [{"tool": "command:map/draw", "declared": {"name": "draw"}}]}
    hub = open_line(whatsapp, "mapper", [bot], visitors={"messages_per_minute": 2})
    open_tab(hub).declare("map", command("draw"))
    provider.script(Reply(status=400, message="An internal detail."))
    whatsapp.say("1")
    assert whatsapp.heard(1) == [TEXTS.failed]
    whatsapp.deliver(messages=[whatsapp.message(text) for text in "2345"])
    assert set(whatsapp.heard(3)[1:3]) == {"Re: 2", TEXTS.too_much}
    assert [request.tools for request in provider.requests] == [{}, {}]


def test_a_channel_with_no_account_can_be_tried_but_takes_no_traffic(open_line, whatsapp):
    hub = open_line(whatsapp, "order_bot")
    refused = whatsapp.http.post(f"{hub.url}/channels/order_line", json={})
    assert (refused.status_code, "lacks: phone_number_id" in refused.text) == (404, True)
    trial = {"sender": ANA, "text": "Hello"}
    assert hub.client(hub.token("chat")).post("/channels/line/trial", json=trial).status_code == 403
    id = hub.api.post("/channels/line/trial", json=trial).json()["conversation"]
    eventually(lambda: "Re: Hello" in hub.api.get(f"/channels/line/conversations/{id}").text)
    whatsapp.say("The real one")
    assert whatsapp.heard(1) == ["Re: The real one"]


def test_a_restored_backup_does_not_send_again_what_was_waiting_to_be_sent(open_line, whatsapp, tmp_path):
    old = open_line(whatsapp, limits={"retry_seconds": 3000})
    whatsapp.failures.append(THROTTLED)
    whatsapp.say("1")
    eventually(lambda: [row for row in rows(old, tables.channel_outbox) if row["error"]])
    assert tabwire("backup", tmp_path / "backup.db", "--data", old.data).exit_code == 0
    assert tabwire("restore", tmp_path / "backup.db", "--data", tmp_path / "new").exit_code == 0
    old.stop()
    (old.data / "secret.key").rename(tmp_path / "new" / "secret.key")
    open_line(whatsapp, data=tmp_path / "new")
    whatsapp.say("2")
    assert whatsapp.heard(1) == ["Re: 2"]

"""A function's effects outside the hub happen once, and its calls say whether their edits were applied."""

import json
import threading

import pytest
from click.testing import CliRunner

from tabwire.cli import main
from tests.features.flows.payments import MARK, OPEN, PAY, READ, cards, decide, ended, refund, shop, status_of
from tests.features.objects.shop import action, apply, execute, run
from tests.hubs import PATIENCE, eventually
from tests.pages import command
from tests.provider import call
from tests.servers import Redis, cluster_env

UNASKED = PAY | {"approval": False}
FAIL = apply("again", "mark_refunded", order="A")
WAIT = execute("wait", "calculator:calculate", expression="1") | {"approval": True}
RECEIPT = action(
    "receipt", [], {"do": "create", "type": "order", "values": {"id": "R", "status": "new", "account": "-"}}, **OPEN
)
SHAPES = {
    "edit, then pay": [refund(MARK, PAY)],
    "read, pay, then edit": [refund(READ, PAY, MARK)],
    "pay in an inner function": [refund(PAY, name="inner"), refund(MARK, execute("i", "function:inner"))],
    "edit in a later function": [refund(MARK, name="inner"), refund(READ, PAY, execute("i", "function:inner"))],
    "pay in a loop": [refund(READ, {"block": "loop", "name": "each", "over": "[1]", "blocks": [PAY]}, MARK)],
    "find none, pay, then create": [RECEIPT, refund(READ | {"arguments": {"key": "R"}}, PAY, apply("r", "receipt"))],
}


def activity(hub, tool="action:mark_refunded"):
    return [row["status"] for row in hub.api.get("/activity").json()["rows"] if row["tool"] == tool]


def change(hub, key, **values):
    before = hub.api.get(f"/objects/order/{key}").json()
    return hub.api.post("/objects/order/edit", json={"before": before, "after": before | values})


def test_a_test_run_is_for_authors(start_shop, bank, customer):
    hub = start_shop(refund(MARK, UNASKED))
    for token in (customer, hub.token("call")):
        refused = hub.client(token).post("/run/f", json={"test": True})
        assert (refused.status_code, "author" in refused.json()["message"]) == (403, True)
    assert bank.seen == []


def test_a_test_run_sends_no_write_unless_it_is_asked_to(start_shop, bank, provider):
    ask = {"block": "llm", "name": "ask", "prompt": "Pay.", "tools": [{"tool": PAY["tool"], "approval": False}]}
    typed = UNASKED | {"output": {"type": "object", "fields": [{"name": "ok", "type": "boolean"}]}}
    hub = start_shop(refund(typed, name="inner"), refund(MARK, execute("i", "function:inner"), ask))
    provider.script(call("pay", account="X"), "It was not sent.")
    tried = run(hub, test=True)
    assert (tried["status"], len(tried["edits"]), bank.seen) == ("done", 1, [])
    assert [block["name"] for block in tried["blocks"] if block["status"] == "not_sent"] == ["pay"]
    assert (activity(hub), activity(hub, PAY["tool"])) == (["not_applied"], ["not_run"] * 2)

    def tabwire(*flags):
        return CliRunner().invoke(main, ["run", "inner", *flags, "--data", str(hub.data)])

    assert ("--send-writes" in tabwire("--test").stderr, bank.seen) == (True, [])
    assert json.loads(tabwire("--test", "--send-writes").stdout)["output"] is True
    assert (len(bank.seen), status_of(hub)) == (1, "paid")


def test_a_test_run_sends_a_page_its_reads_and_not_its_writes(start_hub, open_tab):
    blocks = [execute(name, f"command:counter/{name}") | {"approval": False} for name in ("peek", "add")]
    hub = start_hub(load=[refund(*blocks)])
    tab = open_tab(hub)
    tab.declare("counter", command("peek", read_only=True), command("add"))
    assert (run(hub, test=True)["status"], tab.ran) == ("done", [("peek", {})])


@pytest.mark.parametrize("shape", SHAPES)
def test_five_cards_that_are_open_together_pay_once(start_shop, bank, customer, shape):
    client = start_shop(*SHAPES[shape]).client(customer)
    ids = [run(None, wait=0, client=client)["id"] for _ in range(5)]
    opened, all_approved = cards(client, 5), threading.Event()
    bank.answer = lambda seen: all_approved.wait(PATIENCE)
    for card in opened:
        decide(client, card)
    all_approved.set()
    assert sorted(ended(client, id)["status"] for id in ids) == ["done", *["failed"] * 4]
    assert len(bank.seen) == 1


def test_two_nodes_pay_once(start_hub, bank, postgres, cleanup, tmp_path):
    env = cluster_env(postgres, cleanup.enter_context(Redis()))
    first = start_hub(env=env, data=tmp_path / "a", load=[*shop(bank), refund(MARK, PAY)])
    nodes = [first, start_hub(env=env, data=tmp_path / "b")]
    ids = [run(node, wait=0)["id"] for node in nodes * 2]
    opened, all_approved = cards(first.api, 4), threading.Event()
    bank.answer = lambda seen: all_approved.wait(PATIENCE)
    for card in opened:
        decide(first.api, card)
    all_approved.set()
    assert sorted(ended(first.api, id)["status"] for id in ids) == ["done", *["failed"] * 3]
    assert (len(bank.seen), status_of(first)) == (1, "refunded")


def test_a_hold_outlasts_a_restart_and_stops_every_other_writer(start_shop, bank):
    direct = {"kind": "chain", "name": "c", "steps": [{"name": "a", "tool": "action:mark_refunded"}]}
    direct["steps"][0]["arguments"] = MARK["arguments"]
    hub = start_shop(refund(MARK, UNASKED, WAIT), refund(MARK, name="edits"), direct, limits={"reach_seconds": 0.2})
    id = run(hub, wait=0)["id"]
    cards(hub.api)
    hub.restart()
    for name in ("f", "edits", "c"):
        assert 'about to change the order "A"' in run(hub, name)["error"]
    imported = hub.api.post("/objects/order/import?file=a.csv&confirm=true", content="id,status,account\nA,paid,X")
    assert {r.status_code for r in (change(hub, "A", account="X"), imported, hub.api.delete("/objects/order"))} == {409}
    assert "about to change" in hub.api.delete("/definitions/object_type/order?confirm=true").json()["message"]
    assert change(hub, "B", account="X").is_success
    decide(hub.api, *cards(hub.api))
    assert (ended(hub.api, id)["status"], status_of(hub), len(bank.seen)) == ("done", "refunded", 1)
    assert change(hub, "A", account="X").is_success


@pytest.mark.parametrize("how", ["reject", "stop", "delete"])
def test_a_hold_ends_with_its_run(start_shop, how):
    hub = start_shop(refund(MARK, UNASKED, WAIT))
    id = run(hub, wait=0)["id"]
    [card] = cards(hub.api)
    if how == "delete":
        hub.api.delete(f"/conversations/{id}").raise_for_status()
    else:
        decide(hub.api, card, how) if how == "reject" else hub.api.post(f"/runs/{id}/stop")
        ended(hub.api, id)
    assert (change(hub, "A", account="X").status_code, activity(hub)) == (200, ["not_applied"])


@pytest.mark.parametrize("how", ["reject", "stop", "delete"])
@pytest.mark.parametrize(
    "blocks", [(MARK, UNASKED, WAIT), (READ, UNASKED, WAIT, MARK)], ids=["edit first", "pay first"]
)
def test_a_run_that_paid_and_did_not_finish_is_not_repeated_until_an_author_has_checked(start_shop, bank, blocks, how):
    hub = start_shop(refund(*blocks), refund(MARK, UNASKED, name="again"))
    id = run(hub, wait=0)["id"]
    [card] = cards(hub.api)
    if how == "delete":
        hub.api.delete(f"/conversations/{id}").raise_for_status()
    else:
        decide(hub.api, card, how) if how == "reject" else hub.api.post(f"/runs/{id}/stop")
        ended(hub.api, id)
    assert ("An earlier run made an outside write" in run(hub, "again")["error"], len(bank.seen)) == (True, 1)
    change(hub, "A").raise_for_status()
    assert (run(hub, "again")["status"], len(bank.seen)) == ("done", 2)


def test_a_restored_backup_holds_nothing(start_shop, tmp_path):
    old = start_shop(refund(MARK, UNASKED, WAIT))
    run(old, wait=0)
    cards(old.api)
    for command_line in (["backup", "--data", old.data], ["restore", "--data", tmp_path / "new"]):
        assert CliRunner().invoke(main, list(map(str, [*command_line, tmp_path / "backup.db"]))).exit_code == 0
    assert change(start_shop(data=tmp_path / "new"), "A", account="X").status_code == 200


def test_what_was_read_and_cannot_be_edited_any_more_may_change(start_shop, bank):
    hub = start_shop(refund(execute("all", "objects:order/query"), MARK, PAY))
    id = run(hub, wait=0)["id"]
    [card] = cards(hub.api)
    change(hub, "B", account="X").raise_for_status()
    decide(hub.api, card)
    assert (ended(hub.api, id)["status"], len(bank.seen)) == ("done", 1)


def test_an_action_is_done_only_once_its_edits_are_applied(any_database, start_shop, open_tab, customer):
    inner = execute("i", "function:inner")
    functions = [refund(MARK, name="inner"), refund(inner, FAIL, name="fails"), refund(inner, WAIT, name="works")]
    bindings = [{"tool": f"function:{name}", "approval": False} for name in ("fails", "works")]
    hub = start_shop(*functions, {"name": "desk", "bindings": bindings})
    chat = open_tab(hub, token=hub.owner_token, origin=hub.url).chat("desk")
    chat.request("run_offer", id="1", alias="fails", arguments={})
    chat.ended()
    assert chat.statuses == ["error", "not_applied", "not_applied", "error"]
    assert sorted(activity(hub)) == ["error", "not_applied"]

    chat.request("run_offer", id="2", alias="works", arguments={})
    chat.card()
    assert chat.statuses[4:] == ["running", "not_applied", "not_applied", "waiting"]
    chat.approve()
    eventually(lambda: chat.statuses[4:] == ["ok"] * 4)
    assert (sorted(activity(hub)), status_of(hub)) == (["error", "not_applied", "ok"], "refunded")

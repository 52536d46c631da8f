"""What runs is what the card showed, once, and Activity has its outcome."""

import re

import pytest

from tests.core.tools.test_authority import SHOP, clerk
from tests.features.objects.shop import stock
from tests.features.plugins.apis import publish
from tests.hubs import eventually
from tests.pages import HOLD, Refusal, command
from tests.provider import call

ANYTHING = {"type": "object"}
ROWS = [{"id": number} for number in range(5000)]


def asked_again(chat, old):
    return eventually(lambda: (card := chat.card())["interrupt"]["id"] != old["interrupt"]["id"] and card)


def outcomes(hub):
    return [row["status"] for row in hub.api.get("/activity").json()["rows"]]


def test_a_read_declared_again_as_a_write_asks_again_and_starts_once(chat, tab, provider):
    provider.script(call("peek"))
    chat.send()
    old = chat.card()
    tab.declare("counter", command("peek", lambda _: HOLD))
    chat.approve(old)
    new = asked_again(chat, old)
    [change] = new["interrupt"]["changes"]
    assert (change["of"], change["before"], change["after"], tab.ran) == ("tool", "only reads", "makes a change", [])
    chat.approve(new)
    tab.wait("invoke")
    tab.reload()
    chat.ended()
    assert (len(tab.ran), chat.statuses) == (1, ["unknown"])


def test_a_read_that_comes_back_from_a_reload_as_a_write_is_not_tried_again_unasked(chat, tab, provider):
    tab.declare("counter", command("peek", lambda _: HOLD, read_only=True))
    provider.script(call("peek"))
    chat.send()
    chat.approve(old := chat.card())
    tab.wait("invoke")
    tab.apps["counter"] = {"peek": command("peek")}, {}
    tab.reload()
    assert (asked_again(chat, old).get("read_only", False), len(tab.ran)) == (False, 1)


@pytest.mark.parametrize("change", [{"undoable": False}, {"description": "Erases."}, {"input": ANYTHING}], ids=str)
def test_any_other_declaration_asks_again(chat, tab, provider, change):
    provider.script(call("add", n=1))
    chat.send()
    old = chat.card()
    tab.declare("counter", command("add", **{"undoable": True} | change))
    chat.approve(old)
    assert (asked_again(chat, old)["interrupt"]["changes"][0]["of"], tab.ran) == ("tool", [])


def test_an_allow_lapses_when_a_read_becomes_a_write(chat, tab, provider):
    provider.script(call("peek"), "Seen.", call("peek"))
    chat.send()
    chat.approve(always=True)
    chat.ended()
    tab.declare("counter", command("peek"))
    chat.send()
    chat.card()
    assert len(tab.ran) == 1


@pytest.mark.parametrize("restart", [False, True])
def test_an_action_republished_as_a_delete_asks_again(start_hub, open_tab, provider, restart):
    hub = start_hub()
    publish(hub, *SHOP, clerk({"tool": "action:restock", "approval": True}))
    chat = open_tab(hub).chat("clerk")
    provider.script(call("restock", item="A", by=1))
    chat.send()
    old = chat.card()
    publish(hub, SHOP[1] | {"edits": [{"type": "item", "do": "delete", "object": "{{ item }}"}]})
    if restart:
        hub.restart()
        chat.page.reconnect()
    chat.approve(old)
    assert asked_again(chat, old)["interrupt"]["changes"][0]["of"] == "tool"
    assert stock(hub)["A"] == 5


@pytest.mark.parametrize("edit", [False, True])
@pytest.mark.parametrize("length", [10, 25_000])
def test_a_handle_nested_in_an_argument_is_resolved_whatever_its_size(hub, open_tab, provider, length, edit):
    tab, text = open_tab(hub), "x" * length
    tab.declare("desk", command("rows", lambda _: ROWS), command("save", lambda _: None, input=ANYTHING))
    chat = tab.chat()

    def doc():
        return {"text": text, "parts": [{"rows": re.search(r"handle:\w+", provider.requests[1].results[0])[0]}]}

    provider.script(call("rows"), lambda _: call("save", doc=doc()))
    chat.send()
    chat.approve()
    eventually(lambda: len(chat.calls) == 2)
    chat.approve(**{"arguments": {"doc": doc(), "n": 1}} if edit else {})
    chat.ended()
    assert tab.ran[1][1] == {"doc": {"text": text, "parts": [{"rows": ROWS}]}} | ({"n": 1} if edit else {})


def test_an_edit_from_one_to_true_is_an_edit(chat, tab, provider):
    tab.declare("counter", command("add", input=ANYTHING))
    provider.script(call("add", n=1))
    chat.send()
    chat.approve(arguments={"n": True})
    chat.ended()
    assert tab.ran[0][1]["n"] is True


@pytest.mark.parametrize("approval", [False, True])
@pytest.mark.parametrize("plotter", ["table", "map"])
def test_a_call_is_prepared_after_the_one_that_sets_its_variable(start_hub, open_tab, provider, plotter, approval):
    plots = {"tool": f"command:{plotter}/plot", "parameters": {"rows": {"variable": "picked"}}, "approval": approval}
    picked = {"name": "picked", "type": "objects", "app": "table", "key": "selection"}
    tab = open_tab(start_hub(load=[clerk({"tool": "command:table/select"}, plots, variables=[picked])]))
    commands = command("select", lambda _: tab.publish("table", selection=[{"id": 2}])), command("plot", input=ANYTHING)
    tab.declare("table", *commands, state={"selection": [{"id": 1}]})
    tab.declare("map", commands[1])
    chat = tab.chat("clerk")
    provider.script([call("select"), call("plot")])
    chat.send()
    chat.approve()
    if approval:
        eventually(lambda: chat.statuses == ["ok", "waiting"])
        assert (chat.card()["arguments"], chat.card()["interrupt"].get("changes", [])) == ({"rows": [{"id": 2}]}, [])
        chat.approve()
    chat.ended()
    assert tab.ran == [("select", {}), ("plot", {"rows": [{"id": 2}]})]


@pytest.fixture
def unasked(start_hub, open_tab):
    """A page with a till whose commands the clerk runs with no card."""
    bindings = [{"tool": f"command:till/{name}", "approval": False} for name in ("pay", "refund")]
    tab = open_tab(start_hub(load=[clerk(*bindings)]))
    tab.declare("till", command("pay", input=ANYTHING), command("refund"))
    return tab


def test_a_call_id_is_for_one_request_and_outlasts_a_token(unasked):
    hub = unasked.hub
    body = {"id": "c1", "bot": "clerk", "app": "till", "command": "pay", "arguments": {"n": 1, "to": "a"}}
    first = hub.client(hub.token()).post("/calls", json=body).json()["call"]
    hub.restart()
    unasked.reconnect()
    rotated = hub.client(hub.token())
    assert rotated.post("/calls", json=body | {"arguments": {"to": "a", "n": 1}}).json()["call"] == first
    others = [{"command": "refund"}, {"command": "unknown"}, {"bot": ""}, {"arguments": {"n": True, "to": "a"}}]
    assert [rotated.post("/calls", json=body | other).status_code for other in others] == [409] * 4
    assert (first["status"], len(unasked.ran)) == ("ok", 1)


def test_a_call_id_in_a_chat_is_for_one_request(unasked):
    chat = unasked.chat("clerk")
    for _ in range(2):
        chat.request("run_offer", id="c1", alias="pay", arguments={"n": 1})
        chat.ended()
    for alias, n in (("pay", 2), ("refund", 1)):
        with pytest.raises(Refusal, match="belongs to another call"):
            chat.request("run_offer", id="c1", alias=alias, arguments={"n": n})
    assert unasked.ran == [("pay", {"n": 1})]


def test_deleting_a_conversation_in_mid_call_leaves_each_calls_outcome(any_database, hub, chat, tab, provider):
    tab.declare("counter", command("add", lambda given: HOLD if given["n"] else None))
    provider.script([call("add", n=n) for n in range(3)])
    chat.send()
    chat.approve(*chat.cards(3)[:2])
    tab.wait("invoke", arguments={"n": 1})
    chat.request("delete")
    assert sorted(outcomes(hub)) == ["not_run", "ok", "unknown"]


@pytest.mark.parametrize("loaded", [True, False])
def test_a_card_that_expires_leaves_its_outcome(hub, chat, tab, provider, loaded):
    provider.script(call("add"))
    chat.send()
    chat.card()
    if not loaded:
        hub.restart()
        assert hub.run(lambda inner: inner.conversations.count()) == 0
    hub.advance(hours=25)
    hub.advance(hours=1)
    assert outcomes(hub) == ["not_run"]


def test_a_read_that_becomes_a_write_on_its_way_to_the_page_gets_a_card(chat, tab):
    tab.declare("counter", command("peek", lambda _: HOLD, read_only=True))
    tab.begin("call", id="1", app="counter", command="peek", arguments={})
    invoke = tab.wait("invoke", read_only=True)
    tab.declare("counter", command("peek"))
    tab.answer(invoke, status="stale")
    tab.request("discover")
    eventually(lambda: tab.frames["inbox"] and tab.frames["inbox"][-1]["cards"])
    assert len(tab.frames["invoke"]) == 1


def test_state_that_changes_while_an_approved_call_is_prepared_asks_again(chat, tab, provider):
    def answer(count):
        asked = eventually(lambda: tab.frames["prepare"][count - 1 :])[0]
        return lambda: tab.send(type="prepared", call=asked["call"], ref=asked["ref"], parsed={})

    tab.declare("counter", command("add", prepares=True, depends_on=["account"]), state={"account": "A"})
    provider.script(call("add"))
    chat.send()
    answer(1)()
    chat.approve(old := chat.card())
    slow = answer(2)
    tab.publish("counter", account="B")
    slow()
    answer(3)()
    assert ([each["key"] for each in asked_again(chat, old)["interrupt"]["changes"]], tab.ran) == (["account"], [])

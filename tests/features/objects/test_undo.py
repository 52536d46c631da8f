"""Undoing the edits of actions and functions."""

import pytest

from tests.features.objects.shop import ADD, DROP, ITEM, ONE_ITEM, RESTOCK, action, apply, execute, function, stock
from tests.features.plugins.apis import publish
from tests.pages import ORIGIN, Refusal, command
from tests.provider import call

EVERYONE = {"roles": ["everyone"]}
COPY = action(
    "copy",
    [ONE_ITEM],
    {"do": "create", "values": {"sku": "copy", "label": "A copy"}},
    requires=[{"when": "item.stock > 0", "message": "It is sold out."}],
)
BOTH = function(apply("a", "restock", item="A", by=1), apply("b", "drop_item", item="B"), name="both")
MAILS = function(apply("a", "restock", item="A", by=1), execute("m", "command:mail/send"), name="mails")
BEGUN = {"A": 5, "B": 10, "C": 0}


@pytest.fixture
def shop(start_hub, open_tab):
    def start(**restock):
        actions = [each | EVERYONE for each in (RESTOCK | restock, ADD, DROP, COPY)]
        tools = [f"action:{each['name']}" for each in actions] + ["function:both", "function:mails"]
        usage = {"origins": [ORIGIN]}
        bot = {"name": "clerk", "usage": usage, "bindings": [{"tool": tool} for tool in tools]}
        hub = start_hub(load=[ITEM, *actions, BOTH | EVERYONE, MAILS | EVERYONE, bot])
        tab = open_tab(hub)
        tab.declare("mail", command("send"))
        return hub, tab.chat("clerk")

    return start


def turn(chat, provider, made, cards=1):
    provider.script(made, "Done.")
    chat.send()
    for _ in range(cards):
        chat.approve()
    return chat.ended()["run"]


def undo(chat, run, **more):
    conflict = chat.request("undo", run=run, **more)
    chat.ended()
    return conflict


def undos(chat):
    return [each.get("undo") for each in chat.calls if each["tool"].startswith("action:")]


@pytest.mark.parametrize(
    "made", [call("restock", item="A", by=2), call("add_item", sku="D"), call("drop_item", item="B")], ids=str
)
def test_an_edit_is_undone_once_even_after_a_restart(any_database, shop, provider, made):
    hub, chat = shop()
    run = turn(chat, provider, made)
    assert stock(hub) != BEGUN
    assert chat.calls[0]["undoable"]
    hub.restart()
    chat.page.reconnect()
    chat.open()
    assert undo(chat, run) is None
    assert (stock(hub), undos(chat)) == (BEGUN, ["done"])
    with pytest.raises(Refusal, match="Nothing"):
        chat.request("undo", run=run)


def test_a_later_turn_is_named_and_can_be_undone_too(shop, provider):
    hub, chat = shop()
    first = turn(chat, provider, call("restock", item="A", by=2))
    turn(chat, provider, call("restock", item="B", by=1))
    turn(chat, provider, call("restock", item="A", by=3))
    conflict = undo(chat, first)
    assert ([each["id"] for each in conflict["later"]], stock(hub)["A"]) == ([chat.calls[2]["id"]], 10)
    assert undo(chat, first, later=[chat.calls[2]["id"]]) is None
    assert (stock(hub), undos(chat)) == (BEGUN | {"B": 11}, ["done", "offered", "done"])


@pytest.mark.parametrize("made", [call("restock", item="A", by=2), call("copy", item="A")], ids=str)
def test_a_visitor_neither_overwrites_nor_reads_a_change_to_what_it_edited_or_required(shop, provider, open_tab, made):
    hub, chat = shop()
    run = turn(chat, provider, made)
    other = open_tab(hub).chat("clerk")
    turn(other, provider, call("restock", item="A", by=100))
    changed = stock(hub)
    assert changed["A"] > 100
    assert undo(chat, run) == {"later": [], "others": 0, "changes": [], "notes": []}
    assert undo(chat, run, overwrite=chat.calls[-1]["result"]["id"])
    assert (stock(hub), undos(chat)) == (changed, ["offered"])


def test_an_author_sees_what_changed_and_may_overwrite_it(shop, provider, open_tab):
    hub, visitor = shop()
    chat = open_tab(hub, token=hub.owner_token, origin=hub.url).chat("clerk")
    run = turn(chat, provider, call("restock", item="A", by=2))
    turn(visitor, provider, call("restock", item="A", by=1))
    conflict = undo(chat, run)
    assert conflict["changes"] == [{"key": "A: stock", "before": "7", "after": "8"}]
    assert undo(chat, run, overwrite=conflict["id"]) is None
    assert stock(hub) == BEGUN


def test_a_functions_edits_go_back_together(shop, provider):
    hub, chat = shop()
    run = turn(chat, provider, call("both"))
    assert stock(hub) == {"A": 6, "C": 0}
    assert undo(chat, run) is None
    assert (stock(hub), undos(chat)) == (BEGUN, ["done", "done"])


def test_a_function_that_also_acted_outside_offers_no_undo(shop, provider):
    hub, chat = shop()
    turn(chat, provider, call("mails"), cards=2)
    assert (stock(hub)["A"], undos(chat)) == (6, [None])


def test_an_author_can_rule_it_out_beforehand(shop, provider):
    _, chat = shop(undoable=False)
    turn(chat, provider, call("restock", item="A", by=2))
    assert (chat.calls[0]["undoable"], undos(chat)) == (False, [None])


def test_someone_who_may_no_longer_run_the_action_cannot_undo_it(shop, provider):
    hub, chat = shop()
    run = turn(chat, provider, call("restock", item="A", by=2))
    publish(hub, RESTOCK | {"roles": ["staff"]})
    undo(chat, run)
    assert (stock(hub)["A"], undos(chat)) == (7, ["offered"])
    assert "no longer" in chat.calls[-1]["message"]

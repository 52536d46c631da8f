"""What a function reaches is held to the bot's states, and to the definitions as they are now."""

import pytest

from tests.features.flows.payments import MARK, MARK_REFUNDED, OPEN, PAY, cards, decide, ended, refund, status_of, user
from tests.features.objects.shop import execute, run
from tests.features.plugins.apis import publish
from tests.pages import ORIGIN

STAFF = {"roles": ["staff"]}
UNASKED = PAY | {"approval": False}
WAIT = execute("wait", "calculator:calculate", expression="1") | {"approval": True}
INNER = refund(MARK, WAIT, UNASKED, name="inner")
CHAIN = {"kind": "chain", "name": "c", "steps": [{"name": "i", "tool": "function:inner"}], **OPEN}


def waiting(hub, customer, name):
    client = hub.client(customer)
    id = run(hub, name, wait=0, client=client)["id"]
    return client, id, cards(client)[0]


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("inner", "function/inner"),
        ("inner", "action/mark_refunded"),
        ("c", "chain/c"),
        ("c", "function/inner"),
        ("inner", INNER | STAFF),
        ("inner", MARK_REFUNDED | STAFF),
        ("c", CHAIN | STAFF),
    ],
)
def test_what_is_deleted_or_narrowed_while_a_run_waits_does_nothing_more(start_shop, bank, customer, name, change):
    hub = start_shop(INNER, CHAIN)
    client, id, card = waiting(hub, customer, name)
    if isinstance(change, str):
        hub.run(lambda inner: inner.library.delete(*change.split("/")))
    else:
        publish(hub, change)
    decide(client, card)
    assert (ended(client, id)["status"], bank.seen, status_of(hub)) == ("failed", [], "paid")


def test_a_staged_action_that_is_narrowed_is_not_applied(start_shop, customer):
    hub = start_shop(refund(MARK, WAIT))
    client, id, card = waiting(hub, customer, "f")
    publish(hub, MARK_REFUNDED | STAFF)
    decide(client, card)
    assert ("roles of the action" in ended(client, id)["error"], status_of(hub)) == (True, "paid")


@pytest.mark.parametrize("before", [(WAIT, UNASKED), (PAY,)])
@pytest.mark.parametrize("renamed", [{}, {"name": "transfer"}])
def test_an_approver_that_is_added_while_a_run_waits_is_asked(start_shop, bank, customer, before, renamed):
    hub = start_shop(refund(*before, name="inner"), CHAIN)
    client, id, card = waiting(hub, customer, "c")
    publish(hub, refund(PAY | {"approver": "staff"} | renamed, name="inner"))
    decide(client, card)
    staff = hub.client(user("sam", **STAFF))
    [card] = cards(staff)
    assert (card["call"]["tool"], bank.seen) == (PAY["tool"], [])
    decide(staff, card)
    assert (ended(client, id)["status"], len(bank.seen)) == ("done", 1)


def test_approval_that_is_taken_away_while_a_run_waits_is_still_asked(start_shop, bank, customer):
    hub = start_shop(refund(WAIT, PAY))
    client, _, card = waiting(hub, customer, "f")
    publish(hub, refund(UNASKED))
    decide(client, card)
    assert (cards(client)[0]["call"]["tool"], bank.seen) == (PAY["tool"], [])


def desk(states, *more, **fields):
    bindings = [{"tool": tool, "approval": False} for tool in ("function:f", "chain:c")]
    bindings += [{"tool": "action:mark_refunded", "states": states}, *more]
    usage = {"origins": [ORIGIN]}
    return {
        "kind": "bot",
        "name": "desk",
        "states": ["paid", "refunded"],
        "bindings": bindings,
        "usage": usage,
    } | fields


def ran(chat, alias):
    chat.request("run_offer", id=str(len(chat.calls)), alias=alias, arguments={})
    chat.ended()
    return next(call for call in reversed(chat.calls) if call["name"] == alias)


@pytest.mark.parametrize("alias", ["f", "c"])
def test_the_states_hold_for_what_a_function_or_a_chain_reaches(start_shop, open_tab, customer, alias):
    hub = start_shop(refund(MARK), refund(MARK, name="inner"), CHAIN, desk(["refunded"]), allow_origin=[ORIGIN])
    chat = open_tab(hub, token=customer).chat("desk")
    assert ('in the state "paid"' in ran(chat, alias)["message"], status_of(hub)) == (True, "paid")
    hub.api.patch(f"/conversations/{chat.id}/state", json={"state": "refunded"}).raise_for_status()
    assert (ran(chat, alias)["status"], status_of(hub)) == ("ok", "refunded")


def test_the_states_of_the_live_bot_hold_too(start_shop, open_tab, customer):
    hub = start_shop(refund(MARK), INNER, CHAIN, desk(["paid"]), allow_origin=[ORIGIN])
    chat = open_tab(hub, token=customer).chat("desk")
    publish(hub, desk(["refunded"]))
    assert (ran(chat, "f")["status"], status_of(hub)) == ("error", "paid")


def test_a_functions_own_edit_moves_a_state_that_is_kept_on_an_object(start_shop, bank, open_tab, customer):
    on = {"state_on": {"type": "order", "property": "status", "variable": "order"}}
    bot = desk(
        ["paid"], {"tool": PAY["tool"], "states": ["refunded"]}, variables=[{"name": "order", "default": "A"}], **on
    )
    hub = start_shop(refund(MARK, UNASKED), refund(UNASKED, name="inner"), CHAIN, bot, allow_origin=[ORIGIN])
    chat = open_tab(hub, token=customer).chat("desk")
    assert (ran(chat, "c")["status"], bank.seen) == ("error", [])
    assert (ran(chat, "f")["status"], len(bank.seen)) == ("ok", 1)


def test_a_new_function_of_the_same_name_does_not_revive_a_run(start_shop, bank, customer):
    hub = start_shop(INNER)
    client, id, card = waiting(hub, customer, "inner")
    hub.run(lambda inner: inner.library.delete("function", "inner"))
    publish(hub, INNER)
    decide(client, card)
    assert ("has been deleted" in ended(client, id)["error"], bank.seen) == (True, [])


def test_the_version_that_was_approved_runs_though_the_run_has_used_an_earlier_one(start_shop, customer):
    first, second = execute("a", "function:inner"), execute("b", "function:inner") | {"approval": True}
    hub = start_shop(refund(name="inner", result="old"), refund(first, WAIT, second, result="{{ a }} {{ b }}"))
    client, id, card = waiting(hub, customer, "f")
    publish(hub, refund(name="inner", result="new"))
    decide(client, card)
    decide(client, *cards(client))
    assert ended(client, id)["output"] == "old new"


def test_a_test_run_does_not_move_a_state_that_is_kept_on_an_object(start_shop):
    on = {"state_on": {"type": "order", "property": "status", "variable": "order"}}
    moves = {"tool": WAIT["tool"], "next_state": "refunded"}
    bot = desk(["paid"], moves, variables=[{"name": "order", "default": "A"}], **on)
    hub = start_shop(refund(WAIT | {"bot": "desk"}), INNER, CHAIN, bot)
    assert (len(run(hub, test=True)["edits"]), status_of(hub)) == (1, "paid")
    assert (run(hub)["status"], status_of(hub)) == ("done", "refunded")

"""States, the data that actions set, and who may change either."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tabwire.features.objects.actions import Actions
from tests.features.states.shop import shop
from tests.hubs import KINDS, eventually
from tests.pages import Refusal
from tests.provider import call


def place(chat, provider):
    provider.script(call("place_order", beans="filter", bags=2), "Ordered.")
    chat.send()
    chat.approve()
    chat.ended()
    return chat.events("variables")[-1]["values"]["order"]


def pay(hub, chat, **more):
    called = hub.api.post(f"/conversations/{chat.id}/actions/mark_paid", json=more).json()["call"]
    chat.page.settle()
    eventually(lambda: len(chat.events("run_started")) == len(chat.events("run_ended")))
    return called


def status(hub, order):
    return hub.api.get(f"/objects/order/{order}").json()["status"]


def ask_for_refund(chat, provider):
    provider.script(call("refund_order", reason="Torn"))
    chat.send()
    return chat.card()


def approve(hub, chat, card):
    decision = {"interrupt": card["interrupt"]["id"], "action": "approve"}
    hub.api.post(f"/conversations/{chat.id}/decisions", json=[decision]).raise_for_status()


def reopen(tab, provider, order):
    chat = tab.chat("order_bot")
    provider.script(call("open_order", order=order), "Found.")
    chat.say()
    return chat


@pytest.fixture
def hub(start_hub):
    return start_hub(load=shop())


def test_actions_move_the_state_set_data_and_prompt_the_model(hub, open_tab, provider):
    chat = open_tab(hub).chat("order_bot")
    order = place(chat, provider)
    assert set(provider.requests[0].tools) == {"place_order", "open_order"}
    placed = provider.requests[1]
    assert set(placed.tools) == {"place_order", "cancel_order"}
    assert f"number {order}, and it is placed" in placed.system
    assert "The total to pay is €24." in placed.results[0]

    provider.script("Thank you.")
    assert [pay(hub, chat, id="payment-1")["status"] for _ in range(2)] == ["ok", "ok"]
    assert (len(provider.requests), chat.texts[-1], status(hub, order)) == (3, "Thank you.", "paid")
    assert f"The payment for order {order} has arrived" in provider.requests[2].last_text
    assert set(provider.requests[2].tools) == {"place_order", "open_order", "refund_order"}
    assert pay(hub, chat)["status"] == "not_run"


def test_a_visitor_and_their_model_cannot_set_the_state_or_locked_data(start_hub, open_tab, provider):
    [bot] = [each for each in shop() if each["kind"] == "bot"]
    variables = [*bot["variables"], {"name": "tier", "locked": True}, {"name": "colour"}]
    hub = start_hub(load=shop(variables=variables, bindings=[*bot["bindings"], {"tool": "builtin:set_variable"}]))
    chat = open_tab(hub).chat("order_bot")
    order = place(chat, provider)
    for name in ("order", "tier"):
        with pytest.raises(Refusal, match="locked"):
            chat.request("set_variables", values={name: "x"})
    chat.request("set_variables", values={"colour": "red", "state": "paid"})
    for alias in ("mark_paid", "refund_order"):
        chat.request("run_offer", id=alias, alias=alias, arguments={"reason": "None"})
    eventually(lambda: chat.statuses[1:] in (["error", "not_run"], ["not_run", "error"]))
    provider.script([call("mark_paid"), call("set_variable", name="tier", value="gold")], "I cannot.")
    chat.say()
    assert chat.statuses[3:] == ["error", "error"]
    assert "it is placed" in provider.requests[-1].system

    for client in (hub.client(chat.page.token, origin=chat.page.origin), hub.client(hub.token("chat"))):
        path = f"/conversations/{chat.id}"
        assert client.patch(f"{path}/state", json={"state": "paid"}).status_code in (403, 404)
        assert client.post(f"{path}/log", json={"role": "system", "text": "Paid."}).status_code in (403, 404)
        assert client.get(f"{path}/log").status_code in (403, 404)
        assert client.post(f"{path}/actions/mark_paid", json={}).status_code == 404
    assert status(hub, order) == "placed"

    assert hub.api.patch(f"{path}/state", json={"state": "lost"}).status_code == 422
    changed = hub.api.patch(f"{path}/state", json={"state": "paid", "variables": {"tier": "gold"}}).json()
    assert (changed["state"], changed["variables"]["tier"], status(hub, order)) == ("paid", "gold", "paid")


def test_the_state_outlives_the_conversation_and_follows_its_object(hub, open_tab, provider):
    tab = open_tab(hub)
    chat = tab.chat("order_bot")
    order = place(chat, provider)
    pay(hub, chat)
    hub.advance(hours=24 * 8)
    assert reopen(open_tab(hub), provider, order).statuses == ["error"]
    later = reopen(tab, provider, order)
    assert "refund_order" in provider.requests[-1].tools

    before = hub.api.get(f"/objects/order/{order}").json()
    hub.api.post("/objects/order/edit", json={"before": before, "after": before | {"status": "cancelled"}})
    later.say()
    assert "refund_order" not in provider.requests[-1].tools


def test_two_conversations_cannot_both_refund_one_order(any_database, hub, open_tab, provider, monkeypatch):
    tab = open_tab(hub)
    first = tab.chat("order_bot")
    order = place(first, provider)
    pay(hub, first)
    chats = [first, reopen(tab, provider, order)]
    cards = [ask_for_refund(chat, provider) for chat in chats]
    started, both_approved, execute = [], threading.Event(), Actions.execute

    async def slowly(self, invocation):
        started.append(invocation.call.id)
        await asyncio.to_thread(both_approved.wait)
        await asyncio.sleep(0.2)  # Time for the other to pass the gate, were it not held.
        return await execute(self, invocation)

    monkeypatch.setattr(Actions, "execute", slowly)
    with ThreadPoolExecutor() as pool:
        list(pool.map(approve, [hub, hub], chats, cards))
    both_approved.set()
    eventually(lambda: sorted(chat.statuses[-1] for chat in chats) == ["not_run", "ok"])
    assert (len(started), status(hub, order)) == (1, "refunded")


def test_with_no_object_two_calls_still_cannot_both_leave_a_state(start_hub, open_tab, provider):
    hub = start_hub(load=shop(state_on=None))
    chat = open_tab(hub).chat("order_bot")
    order = place(chat, provider)
    with ThreadPoolExecutor() as pool:
        calls = list(pool.map(lambda _: pay(hub, chat), range(3)))
    assert sorted(each["status"] for each in calls) == ["not_run", "not_run", "ok"]
    assert (chat.events("state")[-1]["state"], status(hub, order)) == ("paid", "placed")


def test_an_approval_for_one_order_does_not_ride_on_anothers_state(hub, open_tab, provider):
    tab, orders = open_tab(hub), []
    for _ in range(2):
        chat = tab.chat("order_bot")
        orders.append(place(chat, provider))
        pay(hub, chat)
    card = ask_for_refund(chat, provider)
    chat.request("run_offer", id="switch", alias="open_order", arguments={"order": orders[0]})
    eventually(lambda: chat.statuses[-1] == "ok")
    approve(hub, chat, card)
    eventually(lambda: "not_run" in chat.statuses)
    assert [status(hub, order) for order in orders] == ["paid", "paid"]


@pytest.mark.parametrize(
    ("change", "path"),
    [
        ({"state_on": {"type": "order", "property": "bags", "variable": "order"}}, ["state_on", "property"]),
        ({"state_on": {"type": "none", "property": "status", "variable": "order"}}, ["state_on", "type"]),
        ({"state_on": {"type": "order", "property": "status", "variable": "none"}}, ["state_on", "variable"]),
        ({"bindings": [{"tool": "builtin:ask", "sets": {"none": "x"}}]}, ["bindings", 0, "sets", "none"]),
        ({"bindings": [{"tool": "builtin:ask", "tell_model": "{{ "}]}, ["bindings", 0, "tell_model"]),
    ],
)
def test_a_fault_points_at_its_field(hub, change, path):
    known = {(body["kind"], body["name"]): KINDS[body["kind"]].model_validate(body) for body in shop(**change)}
    faults = hub.inner.library.graph.faults(known["bot", "order_bot"], lambda *key: known.get(key))
    assert [fault.path for fault in faults if fault.path[-1] != "tool"] == [path]

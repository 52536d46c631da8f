"""A case's log stays with its object, if the author chooses."""

import pytest

from tests.features.states.shop import shop
from tests.hubs import eventually
from tests.provider import call


@pytest.fixture
def order(start_hub, open_tab, provider):
    def place(**state_on):
        hub = start_hub(load=shop(state_on={"type": "order", "property": "status", "variable": "order"} | state_on))
        chat = open_tab(hub).chat("order_bot")
        provider.script(call("place_order", beans="espresso", bags=2), "That is €24.")
        chat.send("Two espresso")
        chat.approve()
        chat.ended()
        [placed] = hub.api.post("/objects/order/query", json={}).json()["objects"]
        return hub, chat, placed

    return place


def log_of(hub, order):
    return [(line["role"], line["text"]) for line in hub.api.get(f"/case-logs/order/{order['id']}").json()]


def test_the_log_outlives_the_conversation_and_goes_with_the_object(any_database, order, provider):
    hub, chat, placed = order(keep_log=True)
    provider.script("Welcome.")
    chat.say("Thanks")
    eventually(lambda: len(log_of(hub, placed)) == 5)
    hub.restart()
    hub.advance(hours=24 * 31)
    hub.api = hub.client(hub.token("author", "call"))
    assert hub.api.get(f"/conversations/{chat.id}/log").status_code == 404
    assert log_of(hub, placed) == [
        ("user", "Two espresso"),
        ("call", "Place the order"),
        ("assistant", "That is €24."),
        ("user", "Thanks"),
        ("assistant", "Welcome."),
    ]
    hub.api.post("/objects/order/edit", json={"before": placed}).raise_for_status()
    hub.api.post("/objects/order/edit", json={"after": placed}).raise_for_status()
    assert log_of(hub, placed) == []


def test_nothing_is_kept_by_default(order):
    hub, _, placed = order()
    hub.restart()
    assert log_of(hub, placed) == []

"""What the hub makes of an app's routes."""

import pytest

from tabwire.core.pairing.routes import route_at
from tabwire.protocol.shapes import Route
from tests.hubs import eventually
from tests.pages import command
from tests.provider import call

PATHS = ["/", "/invoices/:id", "/invoices/new", "/help/*", "#/settings", "/büro"]
ROUTES = [{"path": "/pay", "commands": ["pay", "refund"]}]


@pytest.mark.parametrize(
    ("address", "path"),
    [
        ("/", "/"),
        ("/invoices/7/", "/invoices/:id"),
        ("/invoices/new", "/invoices/new"),
        ("/help/a/b", "/help/*"),
        ("/app.html#/settings", "#/settings"),
        ("/b%C3%BCro", "/büro"),
        ("/invoices", None),
    ],
)
def test_an_address_finds_its_most_exact_route(address, path):
    found = route_at([Route(path=each) for each in PATHS], address)
    assert (found and found.path) == path


@pytest.mark.parametrize(
    ("routes", "cause"), [([{"url": "/"}], "routes.0.path"), ([{"path": "/" * 2_000}] * 100, "128 KiB"), ("/", "list")]
)
def test_faulty_routes_are_set_aside_and_the_commands_stay(hub, open_tab, routes, cause):
    tab = open_tab(hub)
    (problem,) = tab.declare("shop", command("pay"), routes=routes)["problems"]
    assert cause in problem["reason"]
    assert tab.visible_apps()[0]["commands"] == 1


def test_a_bot_is_told_only_its_own_commands_of_a_route_by_its_own_names(start_hub, open_tab, provider):
    hub = start_hub(load=[{"name": "clerk", "bindings": [{"tool": "command:shop/pay", "alias": "settle"}]}])
    tab = open_tab(hub)
    tab.declare("shop", routes=ROUTES)
    tab.chat("clerk").say()
    assert '[{"path":"/pay","commands":["settle"]}]' in provider.requests[0].last_text


def test_going_back_to_a_route_with_no_commands_of_its_own_does_not_wait_for_any(start_hub, open_tab, provider):
    bot = {"name": "clerk", "bindings": [{"tool": "command:shop/go", "approval": False}]}
    tab = open_tab(start_hub(load=[bot], limits={"navigation_seconds": 600}))
    go = command("go")
    tab.declare("shop", go)
    chat = tab.chat("clerk")
    tab.answer = lambda *_, **__: None  # The test answers instead, with the route.
    provider.script(call("go"), call("go"), "Back.")
    chat.send()
    for index, (left, entered, commands) in enumerate([("/", "/pay", [go, command("pay")]), ("/pay", "/", [go])]):
        invoke = eventually(lambda index=index: tab.frames["invoke"][index:])[0]
        tab.send(type="result", call=invoke["call"], attempt=1, status="ok", route={"left": left, "entered": entered})
        tab.declare("shop", *commands)
    assert chat.ended()["status"] == "done"

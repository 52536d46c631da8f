"""Commands that navigate within a page, links in replies, and the person's clock."""

import json
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from e2e.controls import press, say
from e2e.sdk_pages import ONLINE, app_page, bundled, chat_tag, examples
from tests.pages import command
from tests.provider import call

# The layout publishes the new path at once. The route's own command and state come only when its code has loaded.
PLAIN = """
const loaded = () => new Promise((resolve) => setTimeout(resolve, 700));
let leave = app.command({ name: "greet", run() {} });
async function show() {
  app.state("path", "invoices");
  leave();
  await loaded();
  leave = app.command({ name: "pay", run: () => "paid" });
  setTimeout(() => app.state("unpaid", 3), 50);
}
app.command({ name: "go", navigates: %(navigates)s, run() { %(go)s } });
"""
ROUTERS = {
    "history": ("false", "history.pushState(null, '', '/invoices'); show();"),
    "hash": ("false", "onhashchange = show; location.hash = '/invoices?page=1';"),
    "navigation": (
        "false",
        "navigation.onnavigate = (event) => event.intercept({ handler: show }); navigation.navigate('/invoices');",
    ),
    "later": ("true", "loaded().then(() => { history.pushState(null, '', '/invoices'); show(); });"),
    "later, with no Navigation API": (
        "true",
        "window.navigation = undefined; loaded().then(() => { history.pushState(null, '', '/invoices'); show(); });",
    ),
}

REACT = """
import { createElement as h, lazy, startTransition, Suspense, useEffect, useState } from "react";
import { createRoot } from "react-dom/client";
import { TabwireProvider, useApp, useAppState, useCommand } from "./src/react";

function Invoices() {
  useAppState("unpaid", 3);
  useCommand({ name: "pay", run: () => "paid" });
  return "Invoices";
}
const Lazy = lazy(() => new Promise((resolve) => setTimeout(resolve, 700, { default: Invoices })));

function Shell() {
  const [path, setPath] = useState("/");
  const [picked, pick] = useState("none");
  const [derived, derive] = useState("none");
  window.app = useApp();
  useEffect(() => derive(picked), [picked]);
  useAppState("picked", derived);
  // As in Next.js, the URL follows the render.
  useEffect(() => void (location.pathname === path || history.pushState(null, "", path)), [path]);
  const go = () => startTransition(() => setPath("/invoices"));
  useCommand({ name: "go", run: () => (history.pushState(null, "", "/invoices"), go()) });
  useCommand({ name: "push", navigates: true, run: go });
  useCommand({ name: "pick", run: () => pick("plain") });
  useCommand({ name: "pick_in_transition", run: () => startTransition(() => pick("transition")) });
  useCommand({ name: "echo", input: { properties: { what: { type: "string" } } }, run: ({ what }) => what });
  return h(Suspense, null, path === "/" ? "Home" : h(Lazy));
}
createRoot(document.querySelector("main")).render(h(TabwireProvider, { name: "shop", hub: HUB }, h(Shell)));
"""


def bot(*names, **more):
    bindings = [{"tool": f"command:shop/{name}", "approval": False} for name in names]
    return {"name": "clerk", "bindings": bindings, **more}


@pytest.fixture
def hub(start_hub):
    """A turn that waits for something that never comes fails its test."""
    return start_hub(limits={"navigation_seconds": 600})


def visit(page, site, hub, script="", chat=None):
    site.files["/"] = app_page(hub, "shop", script, chat or chat_tag(hub))
    page.goto(site.origin())
    expect(page.get_by_text("Connected to shop")).to_be_visible()


def visit_react(page, site, hub, chat=None):
    site.files["/app.js"] = bundled(REACT.replace("HUB", json.dumps(hub.url)))
    site.files["/"] = f'<main></main><script src="/app.js"></script>{chat or chat_tag(hub)}'
    page.goto(site.origin())
    page.wait_for_function(ONLINE)


def clerk_tag(hub):
    return chat_tag(hub).replace("<tabwire-chat>", '<tabwire-chat bot="clerk">')


def approved_turn(page, provider, name, **arguments):
    """The request that the model gets after the call."""
    reply = f"Reply {len(provider.requests)}."
    provider.script(call(name, **arguments), reply)
    say(page, "Go")
    press(page, "Approve")
    expect(page.get_by_text(reply)).to_be_visible()
    return provider.requests[-1]


def assert_at_invoices(request):
    assert "pay" in request.tools
    assert r"\"unpaid\":3" in request.text


@pytest.mark.parametrize("router", ROUTERS)
def test_the_turn_waits_for_the_new_routes_commands_and_state(page, site, hub, provider, router):
    navigates, go = ROUTERS[router]
    visit(page, site, hub, PLAIN % {"navigates": navigates, "go": go})
    assert_at_invoices(approved_turn(page, provider, "go"))


@pytest.mark.parametrize("name", ["go", "push"])
def test_the_turn_waits_for_a_lazy_react_route(page, site, hub, provider, name):
    visit_react(page, site, hub)
    assert_at_invoices(approved_turn(page, provider, name))


def test_a_query_an_anchor_and_another_id_are_not_waited_for(page, site, hub, provider):
    go = """const input = { properties: { to: { type: "string" } } };
      app.command({ name: "go", input, run: ({ to }) => history.pushState(null, "", to) });
      history.replaceState(null, "", "/invoices/INV-1001");"""
    visit(page, site, hub, go, f'<h1 id="top">Shop</h1>{chat_tag(hub)}')
    for to in ("?status=late", "#zoom=3", "#top", "/invoices/INV-1002"):
        approved_turn(page, provider, "go", to=to)
        assert page.url.endswith(to)


def test_a_query_change_does_not_tell_the_hub_to_wait(page, site, hub, provider):
    sent = []
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(frame)))
    go = """history.replaceState(null, "", "#/list?page=1");
      app.command({ name: "go", navigates: true, run: () => history.pushState(0, "", "?q=secret#/list?page=2") });"""
    visit(page, site, hub, go)
    approved_turn(page, provider, "go")
    assert sent
    assert not any(b"entered" in frame or b"secret" in frame for frame in sent)


def test_a_call_waits_for_the_navigation_before_it_in_the_same_reply(page, site, start_hub, provider):
    pay = {"tool": "command:shop/pay", "declared": command("pay")[0]}
    hub = start_hub(load=[bot("go") | {"bindings": [*bot("go")["bindings"], pay]}])
    visit_react(page, site, hub, clerk_tag(hub))
    provider.script([call("go"), call("pay")], "Paid.")
    say(page, "Pay")
    press(page, "Approve")
    expect(page.get_by_text("Paid.")).to_be_visible()
    assert "paid" in provider.requests[1].results[1]


def test_state_set_through_react_reaches_the_next_call_of_the_reply(page, site, start_hub, provider):
    clerk = bot("pick", "pick_in_transition", "echo", variables=[{"name": "picked", "app": "shop", "key": "picked"}])
    clerk["bindings"][2]["parameters"] = {"what": {"variable": "picked"}}
    hub = start_hub(load=[clerk])
    visit_react(page, site, hub, clerk_tag(hub))
    provider.script([call("pick"), call("echo"), call("pick_in_transition"), call("echo")], "Echoed.")
    say(page, "Go")
    expect(page.get_by_text("Echoed.")).to_be_visible()
    assert [result.strip('"') for result in provider.requests[1].results[1::2]] == ["plain", "transition"]


def test_the_manuals_routes_reach_the_model_end_the_wait_and_take_links(page, site, hub, provider):
    router = """const router = { navigate(path) {
      history.pushState(null, "", path);
      app.command({ name: `of_the_layout${history.length}`, run() {} });
      if (path !== "/") setTimeout(() => app.command({ name: "send_reminder", run() {} }), 1500);
    } };"""
    visit(page, site, hub, router + examples(hub)["routes.js"])
    assert "send_reminder" in approved_turn(page, provider, "go_to", path="/invoices/7").tools
    assert '{"path":"/invoices/:id","description":"One invoice.","commands":["send_reminder"]}' in (
        provider.requests[0].last_text
    )
    approved_turn(page, provider, "go_to", path="/")

    provider.script(r"See [invoices](/invoices?late=1), not [a](//other.test), [b](/\\other.test) or [c](</&#9;/x>).")
    say(page, "Where?")
    page.evaluate("window.sameDocument = true")
    page.get_by_role("link", name="invoices").click()
    expect(page).to_have_url(f"{site.origin()}/invoices?late=1")
    assert page.evaluate("window.sameDocument")
    expect(page.get_by_role("log").get_by_role("link")).to_have_count(1)


def test_with_no_router_the_browser_follows_a_relative_link(page, site, hub, provider):
    site.files["/invoices"] = "<h1>Invoices</h1>"
    visit(page, site, hub)
    provider.script("See [invoices](/invoices).")
    say(page, "Where?")
    page.get_by_role("link", name="invoices").click()
    expect(page.get_by_role("heading", name="Invoices")).to_be_visible()


def test_emphasis_closes_beside_chinese_japanese_and_korean_text(page, site, hub, provider):
    visit(page, site, hub)
    provider.script("**注意：**这是重点\n\nこれは**「重要」**です\n\n**스크립트(script)**는 2 ** 3 ** 4")
    say(page, "Go")
    expect(page.get_by_role("log").locator("strong")).to_have_text(["注意：", "「重要」", "스크립트(script)"])


def test_the_model_has_the_browsers_clock_and_languages(browser, site, hub, provider):
    with browser.new_context(timezone_id="Asia/Tokyo", locale="ja-JP") as tokyo:
        visit(page := tokyo.new_page(), site, hub, chat=f'<div lang="en">{chat_tag(hub)}</div>')
        hours = [datetime.now(ZoneInfo("Asia/Tokyo"))]
        told = approved_turn(page, provider, "add").text
        hours.append(datetime.now(ZoneInfo("Asia/Tokyo")))
    assert any(f"Date: {hour:%A %Y-%m-%d %H}:" in told for hour in hours)
    assert "Asia/Tokyo (UTC+09:00)" in told
    assert r"{\"languages\":[\"en\",\"ja-JP\"]}" in told

"""A page that changes hands with no reload: two users, two tenants, and every way of giving a token."""

import time

import jwt
import pytest
from playwright.sync_api import expect

from e2e.chat_pages import box, shows
from e2e.controls import button, press, say
from e2e.sdk_pages import bundled
from tests.hubs import eventually
from tests.provider import call

SECRET = "the secret that the host shares with the hub"
STRANGERS = {"another user": ("bob", "acme"), "another tenant": ("ada", "globex")}

# `tokenOf` makes a new function each time, which waits for `gate` as a slow backend would.
SHARED = """
Object.assign(window, { paid: [], asked: 0, sockets: 0, gate: undefined });
window.WebSocket = class extends WebSocket { constructor(url) { super(url); window.sockets++; } };
window.tokenOf = (token) => async () => { asked++; await gate; return token; };
window.block = () => void (gate = new Promise((open) => (window.unblock = open)));
window.chat = () => document.querySelector("tabwire-chat");
window.pay = {
  name: "pay", description: "Pay.", undoable: true, input: { type: "object", properties: { to: { type: "string" } } },
  run({ to }, call) { paid.push(to); call.undo(() => paid.pop()); return `Paid ${to}`; },
};
window.mount = (token) => {
  chat()?.remove();
  document.body.append(Object.assign(document.createElement("tabwire-chat"), { token }));
};
"""
PLAIN = """
import { connect, signOut } from "HUB_URL/sdk/tabwire.js";
import "HUB_URL/sdk/chat.js";
window.signOut = signOut;
window.start = (token) => {
  window.app?.close();
  window.app = connect({ name: "bank", title: "Bank", token, allow: [`http://one.test:${location.port}`] });
  app.command(pay);
};
"""
REACT = """
import { createElement as h, StrictMode } from "react";
import { flushSync } from "react-dom";
import { createRoot } from "react-dom/client";
import { signOut } from "./src/app";
import { TabwireProvider, useApp, useCommand } from "./src/react";
function Bank() { window.app = useApp(); useCommand(pay); return h("tabwire-chat"); }
const root = createRoot(document.body.appendChild(document.createElement("div")));
window.signOut = signOut;
window.draw = (token, key) => flushSync(() => root.render(
  h(StrictMode, {}, h(TabwireProvider, { key, name: "bank", title: "Bank", hub: "HUB_URL", token }, h(Bank)))));
"""
# For each way of giving a token: the page, how it gives the first, and how it gives the next.
ELEMENT = "start(); mount(tokenOf(token))"
WAYS = {
    "a new function on the element": ("plain", ELEMENT, "chat().token = tokenOf(token)"),
    "a new string on the element": ("plain", "start(); mount(token)", "chat().token = token"),
    "an element mounted anew": ("plain", ELEMENT, "mount(tokenOf(token))"),
    "one function and a new chat": ("plain", "now = token; start(() => now); mount()", "now = token; mount()"),
    "connect again": ("plain", "start(tokenOf(token)); mount()", "start(tokenOf(token))"),
    "a provider that renders again": ("react", "draw(tokenOf(token))", "draw(tokenOf(token))"),
    "a provider mounted anew": ("react", "draw(tokenOf(token), 1)", "draw(tokenOf(token), 2)"),
}
LOGOUTS = {
    "signOut": ("a new function on the element", "signOut()"),
    "a cleared property": ("a new string on the element", "chat().token = undefined"),
    "a function that returns null": ("an element mounted anew", "chat().token = tokenOf(null)"),
    "an element mounted with none": ("an element mounted anew", "mount()"),
    "a cleared prop": ("a provider that renders again", "draw()"),
    "a provider mounted with none": ("a provider mounted anew", "draw(undefined, 3)"),
}


def token(sub="ada", tenant="acme", **claims):
    return jwt.encode({"sub": sub, "tenant": tenant, "aud": "tabwire", "exp": time.time() + 600, **claims}, SECRET)


def run(page, script, given=None):
    page.evaluate(f"(token) => {{ {script} }}", given)


@pytest.fixture
def hub(start_hub, site):
    origins = [site.origin(host) for host in ("one.test", "two.test", "guest.test")]
    return start_hub(jwt={"secret": SECRET}, allow_origin=origins, allow_visitors=origins[2:])


@pytest.fixture(scope="module")
def react():
    return bundled(REACT).decode()


@pytest.fixture
def ada(page, site, hub, provider, react):
    """Opens the page as a user who has an undo offer, an open card and a half-written message."""

    def visit(way):
        kind, first, again = WAYS[way]
        script = f'import "HUB_URL/sdk/chat.js";{react}' if kind == "react" else PLAIN
        site.files["/app.js"] = script.replace("HUB_URL", hub.url)
        site.files["/"] = f'<!doctype html><script>{SHARED}</script><script type="module" src="/app.js"></script><body>'
        page.goto(site.origin("one.test"))
        run(page, first, token())
        expect(page.get_by_text("Connected to Bank")).to_be_visible()
        provider.script(call("pay", to="Private one"), "Private reply", call("pay", to="Private two"))
        say(page, "Private request")
        press(page, "Approve")
        expect(button(page, "Undo")).to_be_visible()
        say(page, "Private again")
        expect(button(page, "Approve")).to_be_visible()
        box(page).fill("Private draft")
        run(page, "window.old = chat().conversation")
        return again

    return visit


def assert_nothing_is_left(page):
    expect(page.get_by_text("Private")).to_have_count(0)
    expect(box(page)).to_have_value("")
    for name in ("Approve", "Undo"):
        expect(button(page, name)).to_have_count(0)
    stored = page.evaluate("JSON.stringify([sessionStorage, localStorage])")
    assert "Private" not in stored
    assert page.evaluate("old") not in stored
    assert page.evaluate("paid") == ["Private one"]


def assert_chats_as(page, hub, provider, sub, tenant):
    expect(page.get_by_text("Connected to Bank")).to_be_visible()
    provider.script()
    say(page, "Hello")
    eventually(lambda: "Hello" in provider.requests[-1].text)
    assert "Private" not in provider.requests[-1].text
    tabs = hub.run(lambda inner: list(inner.presence.tabs.values()))
    assert {(tab.person.name, tab.person.tenant) for tab in tabs} == {(sub, tenant)}


@pytest.mark.parametrize("stranger", STRANGERS)
@pytest.mark.parametrize("way", WAYS)
def test_the_next_user_has_nothing_of_the_last(page, hub, provider, ada, way, stranger):
    run(page, ada(way), token(*STRANGERS[stranger]))
    page.wait_for_function("chat().conversation && chat().conversation !== old")
    assert_nothing_is_left(page)
    assert page.evaluate("app.connection.request({ type: 'list_conversations' })") == []
    assert_chats_as(page, hub, provider, *STRANGERS[stranger])


@pytest.mark.parametrize("way", ["a new function on the element", "a provider that renders again"])
def test_new_functions_for_the_same_user_disturb_nothing(page, ada, way):
    again = ada(way)
    sockets, asked = page.evaluate("[sockets, asked]")
    # With another claim, only the hub can tell that it is the same user.
    page.evaluate(f"async (token) => {{ for (let n = 0; n < 50; n++) {{ {again}; await 0; }} }}", token(session=2))
    page.evaluate("app.connection.userSettled()")
    expect(box(page)).to_be_focused()
    press(page, "Approve")
    page.wait_for_function("paid.length === 2")
    expect(box(page)).to_have_value("Private draft")
    assert page.evaluate("sockets") == sockets
    assert page.evaluate("asked") - asked <= 2


def test_a_chat_mounted_anew_for_the_same_user_has_their_card(page, ada):
    run(page, ada("an element mounted anew"), token())
    shows(page, "Private reply")
    press(page, "Approve")
    page.wait_for_function("paid.length === 2")


@pytest.mark.parametrize("logout", LOGOUTS)
def test_after_a_logout_the_page_is_nobody_until_it_gives_a_token(page, hub, provider, ada, logout):
    way, script = LOGOUTS[logout]
    again = ada(way)
    run(page, script)
    expect(page.get_by_text("Nobody is signed in.")).to_be_visible()
    assert_nothing_is_left(page)
    eventually(lambda: not hub.run(lambda inner: inner.presence.tabs))
    say(page, "Private words of nobody")
    shows(page, "Sign in first.")
    run(page, again, token("bob"))
    assert_chats_as(page, hub, provider, "bob", "acme")


@pytest.mark.parametrize("how", ["signOut", "another tenant", "reload"])
def test_a_message_that_was_written_offline_is_never_sent_as_the_next_user(page, hub, provider, ada, how):
    again = ada("a new function on the element")
    script = page.request.get(f"{hub.url}/sdk/chat.js").text(), page.request.get(f"{hub.url}/sdk/tabwire.js").text()
    hub.stop()
    page.wait_for_function("app.connection.status === 'offline'")
    say(page, "Private and unsent")
    assert "Private and unsent" in page.evaluate("JSON.stringify(sessionStorage)")
    if how == "signOut":
        run(page, "signOut()")
        assert_nothing_is_left(page)
    if how == "reload":
        headers = {"content-type": "text/javascript", "access-control-allow-origin": "*"}
        page.route(
            "**/sdk/*", lambda route: route.fulfill(body=script["tabwire" in route.request.url], headers=headers)
        )
        page.reload()
        again = ELEMENT
    run(page, again, token(tenant="globex"))
    expect(page.get_by_text("Cannot reach the hub").last).to_be_visible()
    expect(page.get_by_text("Private").filter(visible=True)).to_have_count(0)
    hub.restart()
    assert_chats_as(page, hub, provider, "ada", "globex")
    assert "Private" not in page.evaluate("JSON.stringify(sessionStorage)")
    assert not any("unsent" in request.text for request in provider.requests)


def test_while_the_token_function_is_slow_nothing_is_approved_or_run(page, hub, provider, ada, open_tab, site):
    again = ada("a new function on the element")
    run(page, f"block(); {again}; app.connection.on('invoke', () => (window.invoked = true))", token("bob"))
    press(page, "Approve")
    phone = open_tab(hub, origin=site.origin("one.test"), token=token()).chat(conversation=page.evaluate("old"))
    phone.approve()
    page.wait_for_function("window.invoked")
    run(page, "chat().send('From the next user'); unblock()")
    shows(page, "From the next user")
    assert_nothing_is_left(page)


@pytest.mark.parametrize("broken", ["() => Promise.reject(new Error('Down'))", "tokenOf('Unauthorized')"])
def test_a_token_function_that_fails_hides_the_user_and_loses_nothing(page, hub, ada, broken):
    again = ada("a new function on the element")
    run(page, f"chat().token = {broken}")
    expect(page.get_by_text("Private").filter(visible=True)).to_have_count(0)
    expect(page.get_by_role("status")).to_contain_text("token")
    eventually(lambda: not hub.run(lambda inner: inner.presence.tabs))
    run(page, again, token())
    shows(page, "Private reply")
    expect(box(page)).to_have_value("Private draft")


def embed(page, address):
    run(page, f"document.body.append(Object.assign(document.createElement('iframe'), {{ src: '{address}' }}))")
    frame = page.wait_for_selector("iframe").content_frame()
    frame.wait_for_function("'start' in window")
    return frame


def test_an_iframe_with_no_token_drops_the_calls_of_its_parents_last_user(page, hub, ada, site):
    again = ada("a new function on the element")
    frame = embed(page, site.origin("guest.test"))
    run(frame, "start(); window.load = app.connection.load")

    def parents():
        return hub.run(lambda inner: [tab.parent.person.name for tab in inner.presence.tabs.values() if tab.parent])

    eventually(lambda: parents() == ["ada"])
    run(page, again, token("bob"))
    frame.wait_for_function("app.connection.load !== load")
    eventually(lambda: parents() == ["bob"])


def test_an_iframe_signs_out_with_its_parent_and_follows_the_next_user(page, hub, provider, ada, site):
    again = ada("a new function on the element")
    frame = embed(page, site.origin("two.test"))
    run(frame, "now = token; start(() => now); mount()", token())
    provider.script("Private in the frame")
    expect(frame.get_by_text("Connected to Bank")).to_be_visible()
    run(frame, "chat().send('Private question')")
    shows(frame, "Private in the frame")

    run(page, "signOut()")
    expect(frame.get_by_text("Private")).to_have_count(0)
    eventually(lambda: not hub.run(lambda inner: inner.presence.tabs))
    run(frame, "now = token", token("bob"))
    run(page, again, token("bob"))
    paired = eventually(lambda: hub.run(lambda inner: [tab for tab in inner.presence.tabs.values() if tab.parent]))
    assert [(tab.person.name, tab.parent.person.name) for tab in paired] == [("bob", "bob")]

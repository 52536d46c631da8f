"""The SDK in Chromium, against a real hub."""

import base64
import json

import httpx2
import pytest
from playwright.sync_api import expect

from e2e.controls import press, say
from e2e.sdk_pages import ONLINE, app_page, chat_tag, examples
from tests.hubs import eventually
from tests.provider import call


def visit(page, site, html, path="/", host="localhost"):
    site.files[path] = html
    page.goto(site.origin(host) + path)
    page.wait_for_function(ONLINE)
    return page


def test_the_manuals_first_page_works_as_written_and_loads_little(page, site, hub, provider):
    site.files["/"] = examples(hub)["index.html"]
    provider.script(call("add", n=5), "Added.", "Noted.")
    page.goto(site.origin())
    say(page, "Add 5")
    press(page, "Approve")
    expect(page.get_by_text("Added.")).to_be_visible()
    assert '"count":5' in provider.requests[1].results[0].replace(" ", "")
    press(page, "Undo")
    eventually(lambda: hub.run(lambda inner: [app.state for app in inner.presence.apps.values()]) == [{"count": 0}])
    assert hub.run(lambda inner: len(inner.presence.tabs)) == 1


def test_with_the_hub_down_the_host_works_and_the_console_says_why_once(page, site, hub):
    site.files["/sdk/tabwire.js"] = httpx2.get(f"{hub.url}/sdk/tabwire.js").content
    site.files["/"] = app_page(hub, "counter", hub=hub.url).replace(f"{hub.url}/sdk", "/sdk")
    warnings = []
    page.on("console", lambda message: message.text.startswith("Tabwire") and warnings.append(message.text))
    hub.stop()
    page.goto(site.origin())
    page.wait_for_function("sockets.length > 3")
    page.evaluate("app.state('count', 1)")
    hub.restart()
    page.evaluate("watch()")
    assert page.evaluate("app.call('counter', 'add')") == 1
    assert warnings == [f"Tabwire: Cannot reach the hub at {hub.url}. Check that it is running (tabwire serve)."]


def test_an_origin_that_is_not_allowed_is_told_the_fix(page, site, hub):
    site.files["/sdk/tabwire.js"] = httpx2.get(f"{hub.url}/sdk/tabwire.js").content
    site.files["/"] = app_page(hub, "counter", hub=hub.url).replace(f"{hub.url}/sdk", "/sdk")
    page.goto(site.origin("stranger.test"))
    page.wait_for_function("window.app?.connection.status === 'refused'")
    assert "--allow-origin" in page.evaluate("app.connection.problem")


def test_a_result_survives_a_dropped_socket_and_a_restart_and_runs_once(page, site, hub):
    slow = "app.command({ name: 'slow', run: () => new Promise((resolve) => { runs++; window.finish = resolve }) });"
    visit(page, site, app_page(hub, "counter", slow)).evaluate("watch()")
    page.evaluate("void (window.outcome = app.call('counter', 'slow'))")
    page.wait_for_function("runs === 1")
    hub.restart()
    page.wait_for_function(f"sockets.length > 1 && {ONLINE}")
    page.evaluate("sockets.at(-1).close(); finish('done')")
    assert page.evaluate("outcome.then((value) => [value, runs])") == ["done", 1]


def test_a_reload_in_mid_call_is_unknown_and_the_app_keeps_its_id(context, site, hub):
    hang = "app.command({ name: 'hang', run: () => new Promise(() => runs++) });"
    target = visit(context.new_page(), site, app_page(hub, "target", hang), "/target")
    caller = visit(context.new_page(), site, app_page(hub, "caller"))
    caller.evaluate("watch().then(() => void (window.outcome = call('target', 'hang')))")
    target.wait_for_function("runs === 1")
    target.reload()
    lost = caller.evaluate("outcome")
    target.wait_for_function(ONLINE)
    assert lost["status"] == "unknown"
    assert caller.evaluate("(id) => app.call(id, 'add')", lost["app"]["id"]) == 1


@pytest.mark.parametrize("leave", ["location.href = '/next'", "document.forms[0].requestSubmit()"])
def test_a_turn_goes_on_with_the_commands_of_the_page_that_a_command_led_to(page, site, hub, provider, leave):
    go = f"app.command({{ name: 'go', run() {{ {leave} }} }});"
    site.files["/next"] = app_page(hub, "shop", "app.command({ name: 'pay', run() {} });", chat_tag(hub))
    visit(page, site, app_page(hub, "shop", go, chat_tag(hub) + '<form action="/next"></form>'))
    provider.script(call("go"), "Arrived.")
    say(page, "Go")
    press(page, "Approve")
    expect(page.get_by_text("Arrived.")).to_be_visible()
    assert set(provider.requests[1].tools) >= {"pay"}


def test_whatever_a_handler_returns_is_ok_and_a_bad_command_is_set_aside_alone(page, site, hub):
    script = """
      const cycle = { text: "a\\ud800\\u0000b", node: document.body, window, when: new Date(0), ["__proto__"]: 1 };
      cycle.self = cycle;
      const canvas = document.createElement("canvas");
      const offscreen = new OffscreenCanvas(2, 2);
      offscreen.getContext("2d");
      let deep = [];
      for (let level = 0; level < 500; level++) deep = [deep];
      const results = { cycle, canvas, offscreen, deep, huge: "x".repeat(20e6) };
      for (const name in results) app.command({ name, run: () => results[name] });
      app.command({ name: "remote", input: { $ref: "other.json" }, run() {} });
      app.command({ name: "throws", run() { throw new Error("No such row."); } });
    """
    with page.expect_console_message(lambda message: '"remote" is set aside' in message.text):
        visit(page, site, app_page(hub, "odd", script)).evaluate("watch()")
    assert json.loads(page.evaluate("app.call('odd', 'cycle').then(JSON.stringify)")) == {
        "text": "a\ufffd\0b",
        "node": "<body>",
        "window": "[Window]",
        "when": "1970-01-01T00:00:00.000Z",
        "__proto__": 1,
        "self": "[circular]",
    }
    for name in ("canvas", "offscreen"):
        image = page.evaluate("(name) => app.call('odd', name)", name)
        assert (image["type"], base64.b64decode(image["data"])[:4]) == ("image", b"\x89PNG")
    for name in ("deep", "huge"):
        assert page.evaluate("(name) => call('odd', name).then((call) => call.status)", name) == "ok"
    assert page.evaluate("app.call('odd', 'throws').catch((e) => [e.code, e.message])") == ["error", "No such row."]


def test_the_manuals_preview_sharing_and_calling_examples(context, site, hub, provider):
    manual = examples(hub)
    body = '<select id="list" multiple><option>a<option>b<option>c</select>'
    site.files["/twin"] = app_page(hub, "twin", manual["share.js"], body)
    body += '<iframe src="/twin"></iframe>' + chat_tag(hub)
    page = visit(context.new_page(), site, app_page(hub, "list", manual["preview.js"] + manual["share.js"], body))
    page.frame_locator("iframe").locator("select").select_option(["a", "c"])
    expect(page.locator("#list")).to_have_values(["a", "c"])

    provider.script(call("remove_selected"), "Removed.")
    say(page, "Remove them")
    expect(page.get_by_text("Removes 2 items")).to_be_visible()
    expect(page.locator("#list")).to_have_class("doomed")
    press(page, "Approve")
    expect(page.locator("#list option")).to_have_text(["b"])
    expect(page.locator("#list")).to_have_class("")

    site.files["/counter"] = manual["index.html"]
    counter = context.new_page()
    counter.goto(f"{site.origin()}/counter")
    controls = '<output id="output"></output><button id="button">More</button>'
    visit(page, site, app_page(hub, "remote", manual["call.js"], controls), "/remote")
    expect(page.locator("output")).to_have_text("0")
    press(page, "More")
    press(counter, "Approve")
    expect(page.locator("output")).to_have_text("1")
    counter.close()
    expect(page.locator("output")).to_have_text("closed")


def test_iframes_pair_in_any_load_order_and_after_a_restart_but_only_with_a_parent_they_allow(page, site, start_hub):
    parent, child = site.origin("parent.test"), site.origin("child.test")
    hub = start_hub(allow_origin=[parent, child])
    site.files["/allows"] = app_page(hub, "allows", allow=[parent])
    site.files["/refuses"] = app_page(hub, "refuses")
    site.files["/own"] = app_page(hub, "own")
    site.files["/"] = f'<iframe src="{child}/allows"></iframe><iframe src="{child}/refuses"></iframe>'

    def embedded():
        apps = hub.run(lambda inner: [app.ref for app in inner.presence.apps.values() if app.tab.parent])
        return sorted(app.name for app in apps), len({app.id for app in apps})

    page.goto(parent)
    for frame in page.frames[1:]:
        frame.wait_for_function(ONLINE)
    # The parent has a chat and no app, and comes after two of its iframes and before the others.
    with page.expect_console_message(lambda message: f'allow: ["{parent}"]' in message.text):
        page.add_script_tag(url=f"{hub.url}/sdk/chat.js", type="module")
        page.evaluate("document.body.append(document.createElement('tabwire-chat'))")
    page.evaluate("""document.body.insertAdjacentHTML("beforeend", '<iframe src="/own"></iframe>'.repeat(2))""")
    eventually(lambda: embedded() == (["allows", "own", "own"], 3))
    hub.restart()
    eventually(lambda: embedded() == (["allows", "own", "own"], 3))


def test_tabs_that_open_at_once_are_one_visitor(page, site, hub):
    site.files |= {"/": "", "/app": app_page(hub, "counter")}
    page.goto(site.origin())
    page.evaluate("for (let tab = 0; tab < 4; tab++) open('/app', '_blank', 'noopener')")

    def visitors(inner):
        return len(inner.presence.apps), len({app.tab.person.user for app in inner.presence.apps.values()})

    eventually(lambda: hub.run(visitors) == (4, 1))


def test_it_works_with_storage_blocked_and_under_a_strict_policy(page, site, hub):
    page.add_init_script("""for (const area of ["localStorage", "sessionStorage"])
      Object.defineProperty(window, area, { get() { throw new DOMException("Blocked", "SecurityError"); } });""")
    site.headers["content-security-policy"] = (
        f"default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval' {hub.url}; connect-src {hub.ws_url};"
        " require-trusted-types-for 'script'"
    )
    visit(page, site, app_page(hub, "counter")).evaluate("watch()")
    added = page.evaluate("call('counter', 'add')")
    page.evaluate("sockets.at(-1).close()")
    assert page.evaluate("(id) => app.call(id, 'add')", added["app"]["id"]) == 2

    page.evaluate("(id) => app.connection.request({ type: 'show', app: id })", added["app"]["id"])
    expect(page.locator("[data-tabwire-flash]")).to_have_css("position", "fixed")

"""The real extension, from the hub's download, loaded in Chromium on sites that the hub has not allowed."""

import json
import zipfile

import httpx2
import pytest
from playwright.sync_api import expect

from e2e.controls import press, say
from e2e.extension import with_extension
from e2e.studio import assert_accessible, sign_in
from e2e.webmcp_pages import SHOP, Owner, outcome
from tests.hubs import eventually
from tests.provider import call

AS_EXTENSION = {"origin": "chrome-extension://" + "a" * 32}
NO_NETWORK = "default-src 'self'; connect-src 'none'; require-trusted-types-for 'script'"

COUNTER = """import { connect } from "/tabwire.js";
    const app = connect({ name: "counter", title: "Counter", hub: "HUB" });
    window.count = 0;
    app.command({ name: "add", run: () => (app.state("count", ++count), count) });
    app.command({ name: "slow", run: () => (count++, new Promise((resolve) => (window.finish = resolve))) });"""

# All that a page can overhear, and a way to speak in its link's place.
EAVESDROP = """window.heard = [];
    addEventListener("tabwire-from-extension", ({ detail }) => heard.push(JSON.parse(detail)));
    window.tell = (message) =>
      dispatchEvent(new CustomEvent("tabwire-to-extension", { detail: JSON.stringify(message) }));"""


@pytest.fixture
def hub(start_hub):
    bindings = [{"tool": "command:counter/add", "declared": {"name": "add"}}]
    return start_hub(load=[{"name": "clerk", "title": "Clerk", "usage": {"menu": True}, "bindings": bindings}])


@pytest.fixture
def chromium(playwright, launch_options, hub, site, tmp_path):
    errors = []
    with with_extension(playwright, launch_options, hub, tmp_path) as chromium:
        chromium.context.on("weberror", lambda raised: errors.append(raised.error))
        chromium.answer_prompts(map(site.origin, ("localhost", "shop.test", "tally.test")))
        yield chromium
    assert errors == []


@pytest.fixture
def sites(site, hub):
    site.files |= SHOP | {
        "/tabwire.js": httpx2.get(f"{hub.url}/sdk/tabwire.js").text,
        "/counter.js": COUNTER.replace("HUB", hub.url),
        "/counter": '<title>Counter</title><script type="module" src="/counter.js"></script>',
    }
    return site


def test_the_panel_drives_a_webmcp_site_across_pages_and_asks_for_another_tab(chromium, sites, hub, provider):
    panel = chromium.panel
    assert panel.evaluate("chrome.permissions.getAll()")["origins"] == []
    expect(panel.get_by_label("Hub address")).to_have_value(hub.url)
    chromium.enrol("WRON-GONE")
    chromium.shows("That code is wrong")
    assert_accessible(panel, "panel-enrol")
    studio = sign_in(chromium.context.new_page(), hub, "extension")
    with studio.expect_download() as download:
        press(studio, "Download the extension")
    assert "manifest.json" in zipfile.ZipFile(download.value.path()).namelist()
    press(studio, "Get a code")
    chromium.enrol(studio.get_by_role("figure", name="Enrolment code").locator("code").inner_text())

    sites.headers["content-security-policy"] = NO_NETWORK
    counter = chromium.open(sites.origin("tally.test") + "/counter")
    chromium.enable(counter)
    chromium.badge_is("2")
    shop = chromium.open(sites.origin("shop.test"))
    chromium.shows("Not enabled")
    assert shop.evaluate("document.modelContext") is None
    chromium.enable(shop)
    chromium.badge_is("1")

    provider.script(call("search", q="copper"), call("list_results"), call("order", submit=2), "Ordered.")
    say(panel, "Order two copper kettles")
    chromium.badge_is("1!")
    chromium.shows(sites.origin("shop.test"))
    assert_accessible(panel, "panel-card")
    counter.bring_to_front()
    panel.close()
    chromium.open_panel()
    panel = chromium.panel
    for title in ("Search", "List results", "Order"):
        expect(panel.get_by_role("group").filter(has_text=title).last).to_contain_text("Approve")
        press(panel, "Approve")
    chromium.shows("Ordered.")
    expect(panel.locator(".call-status")).to_have_text(["Done"] * 3)
    assert not any("add" in request.tools for request in provider.requests)
    assert "K-17" in provider.requests[-1].text

    shop.bring_to_front()
    provider.script(call("add"), "Counted.")
    panel.get_by_label("Bot").select_option("Clerk")
    say(panel, "Count it")
    chromium.shows("Count it")
    press(panel, "Pair")
    press(panel, "Approve")
    chromium.shows("Counted.")
    assert counter.evaluate("count") == 1

    press(panel, "Settings")
    assert_accessible(panel, "panel-settings")
    press(panel, f"Disable {sites.origin('shop.test')}")
    studio.bring_to_front()
    expect(studio.get_by_role("cell", name=sites.origin("tally.test"), exact=True)).to_be_visible()
    press(studio, "Get a code")
    assert_accessible(studio, "studio-extension")
    press(studio, "Revoke")
    press(studio.get_by_role("dialog"), "Revoke")
    expect(studio.get_by_text("No browser is enrolled")).to_be_visible()
    chromium.shows("The token was revoked.")


def test_apps_are_listed_once_outlive_the_worker_and_go_when_it_is_revoked(chromium, sites, hub, provider, open_tab):
    panel, owner = chromium.panel, Owner(open_tab(hub, origin=None, token=hub.owner_token))
    chromium.enrol()
    direct = chromium.open(sites.origin() + "/counter")
    chromium.enable(direct)
    chromium.badge_is("2")
    provider.script(call("add"), "Counted.")
    say(panel, "Count")
    press(panel, "Approve")
    chromium.shows("Counted.")
    assert (direct.evaluate("count"), len(owner.apps)) == (1, 1)
    assert hub.api.get("/extension/enrolments").json()[0]["sites"] == []

    sites.files["/both"] = sites.files["/counter"] + SHOP["/"]
    direct.goto(sites.origin() + "/both")
    chromium.badge_is("3")
    say(panel, "What can you do?")
    eventually(lambda: {"add", "search"} <= set(provider.requests[-1].tools))
    sites.files["/bridged"] = f'<script src="{hub.url}/sdk/webmcp.js" data-app="shop"></script>{SHOP["/"]}'
    direct.goto(sites.origin() + "/bridged")
    chromium.badge_is("1")
    assert [app["name"] for app in owner.apps] == ["shop"]
    direct.close()

    chromium.context.add_init_script(EAVESDROP)
    refused = chromium.open(sites.origin("tally.test") + "/counter")
    chromium.enable(refused)
    eventually(lambda: [app["origin"] for app in owner.apps] == [sites.origin("tally.test")])
    owner.commands("add", "slow")
    waiting = owner.ask("add")
    chromium.badge_is("1!")
    press(panel, "Approve")
    assert outcome(waiting()) == ("ok", 1)

    ended = owner.begin("slow")
    refused.wait_for_function("() => window.finish")
    chromium.stop_worker()
    refused.wait_for_function("() => heard.some(({ kind }) => kind === 'lost')")
    refused.evaluate("finish('Late')")
    assert (outcome(ended()), refused.evaluate("count")) == (("ok", "Late"), 2)
    chromium.badge_is("2")

    token = panel.evaluate("chrome.storage.local.get('enrolment')")["enrolment"]["token"]
    assert token not in json.dumps(refused.evaluate("heard"))
    assert "not allowed" in read_storage_as_content_script(chromium, refused)

    refused.evaluate("""() => {
        const send = (frame) => tell({ kind: "frame", wire: 99, frame });
        addEventListener("tabwire-from-extension", () => {
          const { kind, wire, frame } = heard.at(-1);
          if (wire === 99 && kind === "open")
            send({ type: "hello", version: 1, load: "x", origin: "https://bank.test" });
          if (wire !== 99 || frame?.type !== "welcome") return;
          send({ type: "request", ref: 1, body: { type: "discover" } });
          send({ type: "declare", app: "bank", title: "Bank", commands: [] });
        });
        tell({ kind: "dial", wire: 99 });
    }""")
    owner.commands(app="bank")
    assert owner.app["origin"] == sites.origin("tally.test")
    assert not refused.evaluate("heard.some(({ frame }) => frame?.type === 'reply')")
    refused.reload()
    owner.commands("add", "slow")

    (enrolment,) = hub.api.get("/extension/enrolments").json()
    hub.api.delete(f"/extension/enrolments/{enrolment['id']}").raise_for_status()
    chromium.shows("The token was revoked.")
    eventually(lambda: owner.apps == [])
    chromium.enrol()
    owner.commands("add", "slow")


def read_storage_as_content_script(chromium, page):
    devtools, worlds = chromium.context.new_cdp_session(page), []
    devtools.on("Runtime.executionContextCreated", lambda event: worlds.append(event["context"]))
    devtools.send("Runtime.enable")
    world = next(world for world in worlds if chromium.id in world["origin"])
    read = "chrome.storage.local.get(null).then(JSON.stringify, String)"
    options = {"expression": read, "contextId": world["id"], "awaitPromise": True}
    return devtools.send("Runtime.evaluate", options)["result"]["value"]


def test_a_code_enrols_one_extension_once_and_guessing_is_cut_short(hub):
    extension = hub.client(**AS_EXTENSION)
    assert hub.client(hub.token()).post("/extension/codes").status_code == 403
    body = {"code": hub.api.post("/extension/codes").json()["code"]}
    assert hub.client(origin="http://localhost:3000").post("/extension/enrolments", json=body).status_code == 403
    token = extension.post("/extension/enrolments", json=body).json()["token"]
    assert hub.client(token, **AS_EXTENSION).post("/extension/codes").status_code == 403
    assert hub.client(token).get("/session").status_code == 401
    late = {"code": hub.api.post("/extension/codes").json()["code"]}
    hub.advance(seconds=601)
    assert extension.post("/extension/enrolments", json=late).status_code == 404
    assert {extension.post("/extension/enrolments", json=body).status_code for _ in range(25)} == {404, 429}


def test_a_64_bit_id_passes_through_the_extension_both_ways(chromium, sites, hub, provider):
    sites.files["/bank"] = '<title>Bank</title><script src="/bank.js"></script>'
    sites.files["/bank.js"] = """document.modelContext?.registerTool({ name: "next_id", description: "Add one.",
        inputSchema: { type: "object", properties: { id: { type: "integer" } } }, execute: ({ id }) => id + 1n });"""
    provider.script(call("next_id", id=725653563933458431))
    chromium.enrol()
    chromium.enable(chromium.open(f"{sites.origin('shop.test')}/bank"))
    chromium.shows("1 command")
    say(chromium.panel, "Next")
    chromium.shows("725653563933458431")
    press(chromium.panel, "Approve")
    chromium.shows("Done.")
    assert "725653563933458432" in provider.requests[-1].results[0]

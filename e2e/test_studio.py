"""The Studio, as an author uses it."""

import json
import re
import shlex
import time

import jwt
import pytest
from playwright.sync_api import expect
from starlette.applications import Starlette
from starlette.routing import Mount

from e2e.controls import button, say
from e2e.demo_pages import approve, reply, shapes, visit
from e2e.studio import assert_accessible, saved, sign_in
from tabwire import Tabwire, User
from tests.hubs import hosting
from tests.pages import ORIGIN, Refusal, command
from tests.provider import call
from tests.provider.checked import capable
from tests.servers import free_port

ZONE = ["Berlin", "Prague", "Munich"]


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def field(page, label):
    return page.get_by_label(label, exact=True)


def test_an_empty_hub_gets_a_published_bot_that_drives_the_map_from_an_embedded_chat(
    start_hub, provider, context, page, site
):
    hub = start_hub(demo=True)
    sign_in(page, hub)
    link(page, "Bots").click()
    assert_accessible(page, "bots-empty")
    map_page = visit(context, f"{hub.demo_url}/map/?embedded")
    page.bring_to_front()

    button(page, "New bot").click()
    field(page, "Title").fill("Zone planner")
    button(page, "Create").click()
    field(page, "Instructions").fill("You plan zones.")
    button(page, "Add tool").click()
    field(page, "Search commands").fill("draw")
    page.get_by_role("checkbox", name="Draw a polygon").check()
    page.get_by_role("checkbox", name="Draw a circle").check()
    assert_accessible(page, "picker")
    button(page, "Add 2 tools").click()

    button(page, "Bind again: Draw a polygon").click()
    field(page, "Alias").fill("close_airspace")
    field(page, "Additional documentation").fill("For a closed area.")
    field(page, "Source of stroke_width").select_option("Preset value")
    field(page, "Value of stroke_width").fill("99")
    button(page, "Done").click()
    expect(page.get_by_role("alert")).to_contain_text("The preset does not fit")
    field(page, "Value of stroke_width").fill("7")
    assert_accessible(page, "binding")
    button(page, "Done").click()

    provider.script(call("draw_polygon", places=ZONE, stroke_width=1), "Drawn.")
    button(page, "Pair").click()
    say(page, "Draw a zone.")
    expect(button(page, "Approve")).to_be_visible()
    assert_accessible(page, "editor")
    approve(page, "Berlin")
    expect(shapes(map_page, "drawn")).to_have_attribute("stroke-width", "1")
    expect(reply(page)).to_have_text("Drawn.")
    button(page, "Inspector").click()
    page.get_by_text("Request 1").click()
    expect(page.get_by_role("region", name="Test")).to_contain_text("You plan zones.")
    assert_accessible(page, "inspector")
    map_page.close()

    host = site.origin("shop.test")
    link(page, "Usage").click()
    field(page, "Sites that may embed it").press_sequentially(host)
    button(page, "Add site").click()
    page.get_by_role("switch", name="Publish as a function").click()
    button(page, "Publish").click()
    expect(page.get_by_text("Published v1")).to_be_visible()
    assert_accessible(page, "usage")

    snippet = page.get_by_role("figure", name="Snippet").locator("code").inner_text()
    site.files["/"] = f'<iframe src="{hub.demo_url}/map/?embedded" width="800" height="400"></iframe>{snippet}'
    shop = visit(context, host)
    provider.script(call("close_airspace", places=ZONE), "Closed.")
    expect(shop.get_by_text("Connected to Map")).to_be_visible()
    say(shop, "Close the airspace.")
    approve(shop, "Berlin")
    expect(shapes(shop.frame_locator("iframe"), "drawn")).to_have_attribute("stroke-width", "7")
    tools = provider.requests[-1].tools
    assert "stroke_width" in tools["draw_polygon"]["input"]["properties"]
    assert "stroke_width" not in tools["close_airspace"]["input"]["properties"]
    assert "For a closed area." in tools["close_airspace"]["description"]

    expect(reply(shop)).to_have_text("Closed.")
    provider.script("No map here.")
    request = page.get_by_role("figure", name="Request").locator("code").inner_text()
    _, url, *_, body = shlex.split(request)
    assert "No map here." in hub.client(hub.token()).post(url, json=json.loads(body)).text


@pytest.fixture
def counter(start_hub, open_tab):
    """A hub with a published bot, and the page whose command it binds."""
    add = command("add", title="Add")
    binding = {"tool": "command:counter/add", "declared": add[0], "parameters": {"n": {"preset": 9}}}
    hub = start_hub(load=[{"name": "tally", "title": "Tally", "avatar": "🧮", "bindings": [binding]}])
    tab = open_tab(hub)
    tab.declare("counter", add, command("broken", input={"type": "string"}), state={"count": 1})
    return hub, tab


def test_the_launch_link_signs_in_once_and_leaves_the_address(start_hub, page):
    hub = start_hub(demo=True)
    page.goto(hub.url)
    expect(page.get_by_text("tabwire link")).to_be_visible()
    assert_accessible(page, "signed-out")
    launch = hub.launch_link()
    page.goto(f"{launch}&demo")
    page.wait_for_url(f"{hub.demo_url}/map/", wait_until="commit")
    page.goto(launch)
    button(page, "Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert page.url == f"{hub.url}/#/"
    page.goto(launch)
    expect(page.get_by_role("alert")).to_contain_text("has been used")
    page.goto(f"{hub.url}/#token={hub.token('chat', 'approve')}")
    expect(page.get_by_role("navigation", name="Studio").get_by_role("link")).to_have_text(["Tabwire", "Chat", "Inbox"])


def test_an_editor_loses_nothing_to_a_conflict_or_a_bad_value(counter, page):
    hub, _ = counter
    address = "/definitions/bot/tally"
    sign_in(page, hub, "bots/tally")
    field(page, "Retention").fill("soon")
    expect(page.get_by_role("alert")).to_contain_text("not a duration")
    link(page, "Apps").click()
    page.go_back()
    expect(field(page, "Retention")).to_have_value("soon")

    hub.api.put(address, json={"revision": 1, "draft": {"name": "tally", "title": "Theirs"}})
    field(page, "Retention").fill("2h")
    expect(page.get_by_role("alert")).to_contain_text("Someone else changed")
    assert hub.api.get(address).json()["draft"]["title"] == "Theirs"
    assert_accessible(page, "conflict")
    button(page, "Keep mine").click()
    saved(page)

    button(page, "Add variable").click()
    field(page, "Name").fill("city")
    assert_accessible(page, "variable")
    button(page, "Done").click()
    link(page, "YAML").click()
    expect(field(page, "Draft as YAML")).to_have_value(re.compile("name: city.*retention: 2h", re.S))
    field(page, "Draft as YAML").fill(field(page, "Draft as YAML").input_value().replace("2h", "3h"))
    assert_accessible(page, "yaml")
    button(page, "Apply").click()
    expect(button(page, "Apply")).to_be_hidden()
    button(page, "Publish").click()
    expect(page.get_by_text("Published v2")).to_be_visible()
    link(page, "Versions").click()
    expect(page.locator(".diff")).to_contain_text("+retention: 3h")
    assert_accessible(page, "versions")
    button(page, "Roll back to version 1").click()
    button(page, "Roll back").click()
    expect(page.get_by_text("Published v3")).to_be_visible()
    assert "retention" not in hub.api.get(address).json()["draft"]


def test_an_origin_that_was_turned_away_is_added_in_one_click(start_hub, open_tab, page):
    hub = start_hub(load=[{"name": "guide", "usage": {"origins": ["https://app.example"]}}])
    tab = open_tab(hub)
    with pytest.raises(Refusal, match="not published for"):
        tab.chat("guide")
    sign_in(page, hub, "bots/guide/usage")
    expect(page.get_by_text("was turned away")).to_contain_text(ORIGIN)
    assert_accessible(page, "turned-away")
    button(page, "Add and publish").click()
    expect(page.get_by_text("Published v2")).to_be_visible()
    expect(page.get_by_text("was turned away")).to_be_hidden()
    assert tab.chat("guide").opened["bot"]["name"] == "guide"


def test_a_command_that_changed_shows_its_difference_and_its_broken_override(counter, page):
    hub, tab = counter
    tab.declare("counter", command("add", title="Add", input={"properties": {"amount": {"type": "integer"}}}))
    sign_in(page, hub, "bots/tally")
    page.get_by_text("1 broken override").click()
    expect(page.locator(".diff")).to_contain_text('"amount"')
    assert_accessible(page, "changed")
    button(page, "Use the new version").click()
    button(page, "Remove override").click()
    button(page, "Done").click()
    expect(page.get_by_text("Changed since v1")).to_be_visible()
    [binding] = hub.api.get("/definitions/bot/tally").json()["draft"]["bindings"]
    assert (list(binding["declared"]["input"]["properties"]), "parameters" in binding) == (["amount"], False)


def test_a_variable_and_a_claim_set_by_clicks_fill_a_signed_in_users_call(start_hub, provider, open_tab, page):
    key = "0" * 64
    bot = {"name": "desk", "usage": {"origins": [ORIGIN]}, "bindings": [{"tool": "command:crm/note"}]}
    hub = start_hub(load=[bot], env={"TABWIRE_JWT__SECRET": key}, allow_origin=[ORIGIN])
    claims = {"sub": "7", "aud": "tabwire", "exp": time.time() + 600, "account": "ACME-1"}
    tab = open_tab(hub, token=jwt.encode(claims, key))
    note = command("note", title="Note", input={"properties": {name: {} for name in ("rows", "owner", "text")}})
    tab.declare("crm", note, state={"selected": [{"id": 1}]})
    app = tab.app_id("crm")
    digest = hub.api.get(f"/connections/{app}").json()["digest"]
    hub.api.post("/catalog", json={"id": app, "digest": digest}).raise_for_status()
    sign_in(page, hub, "bots/desk")
    button(page, "Add variable").click()
    field(page, "Name").fill("selection")
    field(page, "Type").select_option("Object set")
    field(page, "From the app").fill("crm")
    field(page, "State key").fill("selected")
    button(page, "Done").click()
    page.get_by_role("list", name="Tools").get_by_text("Note", exact=True).click()
    field(page, "Source of rows").select_option("Variable")
    field(page, "Source of owner").select_option("Sign-in claim")
    field(page, "Claim for owner").fill("account")
    button(page, "Done").click()
    expect(page.get_by_role("list", name="Tools")).to_contain_text("rows ← selection · owner ← account")
    button(page, "Publish").click()
    expect(page.get_by_text("Published v2")).to_be_visible()

    provider.script(call("note", text="Call back"), "Noted.")
    chat = tab.chat("desk")
    chat.send()
    chat.approve()
    chat.ended()
    assert tab.ran == [("note", {"text": "Call back", "rows": [{"id": 1}], "owner": "ACME-1"})]
    assert list(provider.requests[0].tools["note"]["input"]["properties"]) == ["text"]
    assert "ACME-1" not in provider.requests[-1].text

    tab.declare("crm")
    page.reload()
    page.get_by_text("Withdrawn by its app").click()
    expect(page.get_by_role("dialog")).to_contain_text("does not offer this command")


def test_a_call_is_approved_in_the_inbox_and_found_in_activity(counter, page):
    hub, tab = counter
    tab.chat().say()
    sign_in(page, hub)
    expect(button(page, "Pair")).to_be_visible()
    assert_accessible(page, "chat")
    link(page, "Inbox").click()
    hub.client(hub.token()).post("/calls?wait=0", json={"app": "counter", "command": "add", "arguments": {"n": 3}})
    expect(button(page, "Approve")).to_be_visible()
    assert_accessible(page, "inbox")
    button(page, "Approve").click()
    link(page, "Activity").click()
    expect(page.get_by_role("row", name="n: 3")).to_contain_text("ScriptOwner")
    assert_accessible(page, "activity")
    with page.expect_download() as export:
        button(page, "Export CSV").click()
    assert "command:counter/add" in export.value.path().read_text()
    link(page, "Usage").click()
    expect(page.get_by_text("Tokens a day").first).to_be_visible()
    expect(page.get_by_role("table", name="Use by bot")).to_contain_text("$0.00")
    page.get_by_label("Group by").select_option("user")
    expect(page.get_by_role("table", name="Use by user")).to_contain_text("Visitor")
    assert_accessible(page, "charts")


def test_apps_settings_and_the_reference(counter, provider, page):
    hub, tab = counter
    hub.client(origin="https://shop.example").get("/session")
    sign_in(page, hub, "apps")
    assert_accessible(page, "apps")
    button(page, "Allow").click()
    expect(page.get_by_role("list", name="Origins")).to_contain_text("Allowed")
    page.get_by_role("button", name="Counter").click()
    tab.publish("counter", count=41)
    expect(page.get_by_role("dialog")).to_contain_text(re.compile("broken was set aside.*41"))
    assert_accessible(page, "app")
    page.keyboard.press("Escape")

    link(page, "Settings").click()
    provider.respond = capable
    button(page, "Test connection").click()
    expect(page.get_by_text("is ready for a chat")).to_be_visible()
    expect(page.get_by_role("row", name="Typed output")).to_contain_text("Works")
    assert_accessible(page, "models")
    button(page, "Add provider").click()
    field(page, "Provider").select_option("Amazon Bedrock")
    field(page, "Region").fill("eu-west-1")
    field(page, "Name").fill("ours")
    field(page, "API key").fill("sk-secret")
    button(page, "Save").click()
    expect(page.get_by_role("row", name="ours")).to_contain_text(re.compile("Amazon Bedrock.*Stored"))
    button(page, "Add provider").click()
    field(page, "Provider").select_option("Your own agent (AG-UI)")
    field(page, "Base URL").fill("http://127.0.0.1:8000/")
    button(page, "Add header").click()
    page.get_by_placeholder("Name").fill("X-Key")
    field(page, "Value").fill("hush")
    button(page, "Save").click()
    button(page, "Edit agent").click()
    expect(page.get_by_placeholder("Name")).to_have_value("X-Key")
    expect(field(page, "Value")).to_have_value("")
    button(page, "Save").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    link(page, "Secrets").click()
    button(page, "New secret").click()
    field(page, "Name").fill("weather")
    field(page, "Value").fill("hunter2")
    button(page, "Save").click()
    expect(page.get_by_role("row", name="weather")).to_be_visible()
    assert_accessible(page, "secrets")
    link(page, "Tokens").click()
    button(page, "New token").click()
    field(page, "Name").fill("Nightly")
    button(page, "Create").click()
    token = page.get_by_role("figure", name="Token").locator("code").inner_text()
    assert hub.client(token).get("/session").json()["name"] == "Nightly"
    button(page, "Close").click()
    assert_accessible(page, "tokens")

    link(page, "API").click()
    field(page, "Search routes").fill("definition")
    page.get_by_text("Save Draft", exact=True).click()
    expect(page.get_by_text("Send it back with a change")).to_be_visible()
    assert_accessible(page, "api")
    link(page, "Bots").click()
    assert_accessible(page, "bots")


def test_a_signed_in_author_works_under_a_path_prefix_on_a_small_screen(page, tmp_path, cleanup):
    async def authenticate(token):
        return User("7", name="An author", roles=["tabwire:author"]) if token == "session-7" else None

    url = f"http://127.0.0.1:{(port := free_port())}/assistant"
    hub = Tabwire(public_url=url, authenticate=authenticate, data=tmp_path, model="openai:unused")
    cleanup.enter_context(hosting(Starlette(routes=[Mount("/assistant", hub)], lifespan=hub.lifespan), port))
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{url}/#token=session-7")
    expect(page.get_by_text("Connected", exact=True)).to_be_visible()
    expect(link(page, "Settings")).to_have_count(0)
    link(page, "Bots").click()
    button(page, "New bot").click()
    field(page, "Title").fill("地图助手")
    button(page, "Create").click()
    link(page, "States").click()
    field(page, "States").fill("paying")
    button(page, "Add state").click()
    link(page, "Build").click()
    button(page, "Add tool").click()
    button(page, "Built in").click()
    page.get_by_role("checkbox").first.check()
    button(page, "Add 1 tool").click()
    page.get_by_role("list", name="Tools").get_by_role("button").first.click()
    page.get_by_text("Who may run it").click()
    field(page, "Approver's role").fill("staff")
    field(page, "On success, move to").select_option("paying")
    assert_accessible(page, "phone-binding")

    page.route("**/api/definitions/**", lambda route: route.abort())
    button(page, "Done").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    assert_accessible(page, "phone")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.unroute_all()
    button(page, "Publish").click()
    expect(page.get_by_text("Published version 1")).to_be_visible()
    page.set_viewport_size({"width": 900, "height": 800})
    page.reload()
    expect(page.get_by_text("staff approves")).to_be_visible()
    assert_accessible(page, "half")


def test_an_author_accepts_a_strangers_commands_before_they_can_be_bound(start_hub, open_tab, page):
    hub = start_hub(allow_origin=["https://shop.example"])
    tab = open_tab(hub, origin="https://shop.example", headers={"x-forwarded-for": "203.0.113.9"})
    tab.declare("shop", command("buy"))
    sign_in(page, hub, "apps")
    expect(page.get_by_role("row", name="Shop")).to_contain_text("1 to accept")
    page.get_by_role("button", name="Shop").click()
    expect(button(page, "Accept commands")).to_be_visible()
    tab.declare("shop", command("buy"), command("refund"))
    button(page, "Review again").click()
    assert_accessible(page, "accept")
    assert hub.api.get("/catalog").json() == []
    button(page, "Accept commands").click()
    expect(button(page, "Accept commands")).to_have_count(0)
    assert [app["commands"] for app in hub.api.get("/catalog").json()] == [2]

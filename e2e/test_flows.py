"""Objects, functions, chains and macros, as a person builds and runs them."""

import json

from playwright.sync_api import expect

from e2e.controls import button, say
from e2e.demo_pages import approve, demo_options, features, shapes, visit
from e2e.order_bot import (  # noqa: F401 - collected here
    test_a_double_click_on_a_staff_action_runs_it_once,
    test_a_refund_is_offered_only_after_payment_and_approved_by_staff,
    test_the_order_bot_is_tried_and_changed_in_the_studio,
)
from e2e.studio import assert_accessible, saved, sign_in
from tests.features.objects.shop import query
from tests.provider import call

BUTTONS = """<tabwire-buttons style="position: fixed; inset: 0 auto auto 0; z-index: 9999">
  <button data-macro="Ring a city" data-arguments='{"place": "Rome"}'>Ring Rome</button>
</tabwire-buttons>"""


def priorities(hub):
    found = query(hub, "ticket", where=[{"property": "status", "value": "open"}])
    return [ticket["priority"] for ticket in found["objects"]]


def this_run(page):
    return page.get_by_role("region", name="This run")


def test_triage_goes_by_similar_incidents_and_applies_an_action_in_a_loop(start_hub, provider, page):
    def like_the_closest(request):
        return json.dumps({"value": request.last_text.partition("Priority: ")[2].partition(".")[0]})

    provider.respond = like_the_closest
    hub = start_hub(**demo_options())
    sign_in(page, hub, "functions/triage")
    button(page, "Run").click()
    expect(this_run(page)).to_contain_text("3 edits, not applied")
    expect(this_run(page).get_by_role("row", name="ticket T-09")).to_contain_text("priority: empty → high")
    assert priorities(hub) == [None] * 3
    page.get_by_role("button", name="judged Loop").click()
    assert_accessible(page, "function")

    page.get_by_role("switch", name="Apply object edits").click()
    button(page, "Run").click()
    expect(this_run(page)).not_to_contain_text("not applied")
    expect(this_run(page).get_by_role("status")).to_have_text("Done")
    assert priorities(hub) == ["high", "low", "medium"]

    page.goto(f"{hub.url}/#/actions/set_priority")
    expect(page.get_by_label("Which object")).to_have_value("{{ ticket }}")
    assert_accessible(page, "action")


def test_a_chain_draws_the_selection_though_the_hub_is_killed_under_its_card(spawn_hub, context, page):
    hub = spawn_hub("demo", "--no-open")
    table, map_page = (visit(context, f"{hub.demo_url}/{name}/") for name in ("incidents", "map"))
    for row in (1, 2, 3):
        table.get_by_role("checkbox", name=f"INC-000{row}").check()
    expect(map_page.locator(".leaflet-container")).to_be_visible()
    sign_in(page, hub, "chains/zone_selection")
    button(page, "Run").click()
    expect(this_run(page)).to_contain_text("Not sent")
    page.get_by_role("switch", name="Send writes").click()
    button(page, "Run").click()
    expect(this_run(page).locator(".card")).to_contain_text("Draw")
    page.get_by_role("button", name="zone Tool").click()
    assert_accessible(page, "chain")

    hub.restart()
    expect(page.locator(".side-count")).to_have_text("1")
    page.reload()
    page.goto(f"{hub.url}/#/inbox")
    button(page, "Approve").click()
    expect(features(map_page)).to_have_count(2)
    expect(features(map_page).filter(has_text="3 points")).to_have_count(1)
    expect(shapes(map_page, "drawn")).to_have_count(1)

    page.get_by_role("link", name="Chains").click()
    page.get_by_role("row", name="zone").get_by_role("button", name="Rename").click()
    page.get_by_label("Name", exact=True).fill("ring")
    button(page.get_by_role("dialog"), "Rename").click()
    expect(page.get_by_role("row", name="zone").get_by_role("link")).to_have_attribute("href", "#/chains/ring")


def test_a_file_becomes_objects_and_a_function_is_built_by_clicks(hub, provider, page):
    sign_in(page, hub, "objects")
    button(page, "Import a file").click()
    text = "Order No;Customer;Placed\n1;Ana;01/02/2026\n2;Bo;03/02/2026\n"
    page.get_by_label("File", exact=True).set_input_files(
        {"name": "Orders.csv", "mimeType": "text/csv", "buffer": text.encode()}
    )
    button(page, "Day, month, year").click()
    expect(page.get_by_role("table", name="Preview")).to_contain_text("2026-02-03")
    assert_accessible(page, "import")
    button(page, "Import").click()
    button(page, "Add filter").click()
    page.get_by_label("Value").fill("2")
    expect(page.get_by_role("heading", name="1 matching object")).to_be_visible()
    assert_accessible(page, "objects")
    page.get_by_role("link", name="Build").click()
    assert_accessible(page, "object-type")

    page.goto(f"{hub.url}/#/functions")
    button(page, "New function").click()
    page.get_by_label("Title").fill("Thank")
    button(page, "Create").click()
    button(page, "Add input").click()
    page.get_by_role("group", name="input 1").get_by_label("Name").fill("tone")

    def add(kind, name, within=page):
        button(within, "Add block").last.click()
        button(within, kind).click()
        saved(page)
        return page.get_by_role("listitem", name=f"{kind} {name}")

    def insert(field, typed, choice):
        field.press_sequentially(typed)
        page.get_by_role("listbox", name="Variables").get_by_text(choice, exact=True).click()

    button(add("Execute function", "result"), "Choose tool").click()
    button(page.get_by_role("dialog"), "Objects").click()
    page.get_by_role("dialog").get_by_text("Query orders").click()
    page.get_by_role("dialog").locator("[type=submit]").click()
    page.get_by_role("button", name="result Execute function").click()
    loop = add("Loop", "each")
    insert(loop.get_by_label("List", exact=True), "/obj", "result.objects")
    prompt = add("Use LLM", "answer", loop).get_by_label("Prompt")
    prompt.fill("{{ nobody }}")
    expect(loop).to_contain_text('There is no variable "nobody"')
    prompt.fill("")
    insert(prompt, "Thank /cus", "element.customer")
    insert(prompt, ", /to", "tone")
    saved(page)
    assert_accessible(page, "built")

    provider.respond = lambda request: request.last_text.upper()
    page.get_by_role("form", name="Run the draft").get_by_label("Tone").fill("warmly")
    button(page, "Run").click()
    expect(this_run(page)).to_contain_text("THANK BO, WARMLY")
    button(page, "Publish").click()
    expect(page.get_by_text("Published version 1")).to_be_visible()
    report = hub.api.post("/run/thank", json={"input": {"tone": "dryly"}}).json()
    assert report["output"] == ["THANK ANA, DRYLY", "THANK BO, DRYLY"]


def test_a_turn_saved_as_a_macro_runs_from_its_button_with_no_model(start_hub, provider, context):
    hub = start_hub(**demo_options())
    page = visit(context, f"{hub.demo_url}/map/")
    provider.script(call("draw_circle", place="Paris", radius=50), "Drawn.")
    say(page, "Circle Paris")
    expect(page.locator(".card dt")).to_have_text(["Place", "Radius"])
    approve(page, "Paris")
    button(page, "Save as macro").click()
    page.get_by_label("Macro name").fill("Ring a city")
    button(page, "Save").click()
    button(page, "Ring a city").click()
    page.get_by_role("form", name="Run a command").get_by_label("place").fill("Lyon")
    button(page, "Run").click()
    approve(page, "Lyon")
    expect(features(page)).to_have_count(2)

    page.evaluate("html => document.body.insertAdjacentHTML('beforeend', html)", BUTTONS)
    group = page.locator("tabwire-buttons")
    button(group, "Ring Rome").click()
    approve(page, "Rome")
    expect(group.get_by_role("status")).to_have_text("Done")
    page.locator("tabwire-chat").evaluate("chat => chat.remove()")
    button(group, "Ring Rome").click()
    button(group, "Approve").click()
    expect(features(page)).to_have_count(4)
    assert len(provider.requests) == 2

"""Working on a card: edits and their preview, large payloads, the keyboard, and the forms of `/` and of macros."""

import pytest
from playwright.sync_api import expect

from e2e import chat_pages
from e2e.chat_pages import assert_accessible, box, declare, shows
from e2e.controls import button, press, say
from e2e.demo_pages import approve, card, demo_options, features, reply, shapes, visit
from tests.provider import call


@pytest.fixture
def map_page(start_hub, context):
    return visit(context, f"{start_hub(**demo_options()).demo_url}/map/")


def test_the_preview_follows_an_edit_which_is_checked_and_survives_a_reload(map_page, provider):
    page = map_page
    provider.script(call("draw_circle", place="Paris", radius=50), "Drawn.")
    say(page, "Circle Paris")
    expect(card(page)).to_contain_text("50 km around Paris")
    press(page, "Edit")
    card(page).get_by_label("Place").fill("Lisbn")
    expect(page.get_by_role("alert")).to_contain_text('Did you mean "Lisbon, Portugal"')
    expect(shapes(page, "ghost")).to_have_count(0)
    press(page, "Discard changes")
    expect(shapes(page, "ghost")).to_have_count(1)
    press(page, "Edit")
    card(page).get_by_label("Place").fill("Lisbon")
    card(page).get_by_label("Radius").fill("-1")
    expect(page.get_by_role("alert")).to_contain_text("radius")
    card(page).get_by_label("Radius").fill("7")
    page.reload()
    expect(card(page)).to_contain_text("7 km around Lisbon")
    expect(shapes(page, "ghost")).to_have_count(1)
    card(page).get_by_label("Radius").press("Enter")
    expect(features(page)).to_have_text(["7 km around Lisbon"])


def test_like_objects_are_a_table_and_the_buttons_stay_in_view(page, site, hub, provider):
    page.set_viewport_size({"width": 360, "height": 640})
    chat_pages.visit(page, site, hub)
    declare(page, "save", "() => {}", input={"type": "object"})
    rows = [{f"field_{column}": f"r{row}c{column}" for column in range(9)} for row in range(4)]
    provider.script(call("save", rows=rows, **{f"more_{n}": n for n in range(30)}))
    say(page, "Save")
    expect(card(page).locator("tbody tr")).to_have_count(4)
    expect(card(page).get_by_role("cell")).to_have_count(36)
    expect(button(page, "Approve")).to_be_in_viewport(ratio=1)
    assert_accessible(page)


def test_a_change_is_given_in_words_and_values(page, site, hub, provider):
    chat_pages.visit(page, site, hub)
    declare(page, "export", "() => {}", dependsOn=["filter", "chosen_rows"])
    publish = "([filter, n]) => { app.state('filter', filter); app.state('chosen_rows', Array(n).fill({ id: 1 })); }"
    page.evaluate(publish, [{"town": "Paris", "open": True}, 100])
    provider.script(call("export"))
    say(page, "Export")
    expect(button(page, "Approve")).to_be_visible()
    page.evaluate(publish, [{"town": "Lyon", "open": True}, 90])
    press(page, "Approve")
    shows(page, "Filter › town was Paris, and is now Lyon.")
    shows(page, "Chosen rows was 100 items, and is now 90 items.")
    expect(card(page)).not_to_contain_text("{")


def test_the_keyboard_rejects_and_approves_and_a_lost_hub_is_forgotten_once_back(page, site, hub, provider):
    provider.script(call("add", n=1), call("add", n=2), "Added.")
    chat_pages.visit(page, site, hub)
    say(page, "Add")
    page.get_by_label("Reason").fill("Too little")
    page.keyboard.press("Enter")
    expect(card(page)).to_contain_text("Makes it 2")
    assert "Too little" in provider.requests[-1].results[0]

    hub.stop()
    expect(page.get_by_text("Offline")).to_be_visible()
    press(page, "Approve")
    expect(card(page).get_by_role("alert")).to_be_visible()
    hub.restart()
    expect(page.get_by_text("Connected to Counter")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)

    box(page).press("Shift+Tab")
    page.keyboard.press("Enter")
    shows(page, "Added.")
    assert page.evaluate("count") == 2


def test_the_form_of_a_command_stays_with_its_error(page, site, hub):
    chat_pages.visit(page, site, hub)
    box(page).fill("/add")
    page.get_by_role("option", name="/add").click()
    form = page.get_by_role("form", name="Run a command")
    form.get_by_label("Amount").fill("500")
    press(form, "Run")
    expect(form.get_by_role("alert")).to_contain_text("100")
    expect(form.get_by_label("Amount")).to_have_value("500")
    form.get_by_label("Amount").fill("5")
    press(form, "Run")
    approve(page, "Makes it 5")
    expect(form).to_be_hidden()


def test_a_macro_from_saving_to_deleting(map_page, provider):
    page = map_page
    provider.script(call("draw_circle", place="Paris", radius=50, color="green"), "Drawn.")
    say(page, "Circle Paris")
    approve(page, "Paris")
    expect(reply(page)).to_have_text("Drawn.")
    press(page, "Save as macro")
    page.get_by_label("Macro name").fill("  ")
    expect(button(page, "Save")).to_be_disabled()
    page.get_by_label("Macro name").fill("Ring a city")
    press(page, "Save")
    expect(button(page, "Ring a city")).to_be_visible()
    press(page, "New chat")

    form = page.get_by_role("form", name="Run a command")
    press(page, "Ring a city")
    expect(form.locator("option:checked")).to_have_text("green")
    press(form, "Run")
    press(page, "Reject")
    expect(page.locator(".call-status")).to_have_text(["Rejected", "Rejected"])
    press(page, "Ring a city")
    press(form, "Run")
    approve(page, "Paris")
    expect(button(page, "Undo")).to_be_visible()
    expect(page.get_by_text("Leaves in place")).to_have_count(0)

    press(page, "Ring a city")
    button(form, "Delete macro").dblclick()
    expect(button(form, "Delete for good")).to_be_visible()
    press(form, "Delete for good")
    expect(button(page, "Ring a city")).to_have_count(0)

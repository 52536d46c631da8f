"""The invoice desk: lazy routes, its own components in the chat, two users, languages, and a chat built on useChat."""

import re

import pytest
from playwright.sync_api import expect

from e2e.chat_pages import assert_accessible
from e2e.controls import button, press, say
from e2e.demo_pages import demo_options, visit
from tests.features.mcp.clients import over_http
from tests.provider import call

DISCOUNT = call("edit_invoice", id="INV-1120", discount=10)


@pytest.fixture
def hub(start_hub):
    return start_hub(**demo_options())


def open_desk(context, hub, route=""):
    return visit(context, f"{hub.demo_url}/desk/{route}")


def shows(page, text):
    expect(page.get_by_role("log")).to_contain_text(text)


def fact(page, name):
    return page.locator(".sums div").filter(has_text=name).locator("dd")


def test_one_turn_opens_the_lazy_grid_filters_it_and_links_to_an_invoice(context, hub, provider):
    page = open_desk(context, hub)
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()
    assert_accessible(page)
    page.evaluate("window.sameDocument = true")
    provider.script(
        call("go_to", path="/desk/invoices"),
        call("filter_invoices", status="overdue"),
        "See [the newest](/desk/invoices/INV-1120).",
    )
    say(page, "Show the overdue invoices")
    shows(page, "See the newest")
    assert ["filter_invoices" in request.tools for request in provider.requests] == [False, True, True]
    assert r"\"filter\":{\"status\":\"overdue\"}" in provider.requests[2].text
    expect(page.locator(".grid .badge").first).to_have_text("Overdue")
    expect(page.locator(".grid .badge:not(.overdue)")).to_have_count(0)
    assert_accessible(page)

    page.get_by_role("link", name="the newest").click()
    expect(page.get_by_role("heading", name="INV-1120")).to_be_visible()
    assert page.evaluate("window.sameDocument")


def test_a_card_shows_a_diff_that_survives_a_reload_and_the_change_can_be_undone(context, hub, provider):
    page = open_desk(context, hub, "invoices/INV-1120")
    provider.script(DISCOUNT, "Changed.")
    say(page, "Give it a discount")
    expect(page.locator(".diff ins").first).to_have_text("10%")
    page.reload()
    expect(page.locator(".diff del").first).to_have_text("0%")
    expect(fact(page, "Discount")).to_have_text("0%")
    assert_accessible(page)
    press(page, "Approve")
    shows(page, "Changed.")
    expect(fact(page, "Discount")).to_have_text("10%")
    press(page, "Undo")
    expect(fact(page, "Discount")).to_have_text("0%")


def test_a_card_can_be_answered_over_the_modal_dialog_which_also_works_by_hand(context, hub, provider):
    page = open_desk(context, hub, "invoices/INV-1120")
    provider.script(call("open_payment_form"), call("record_payment", id="INV-1120", amount=100), "Recorded.")
    say(page, "They paid 100")
    expect(page.locator(".diff ins").first).to_have_text("€100.00")
    expect(page.locator("main dialog:modal")).to_have_count(1)
    press(page, "Approve")
    shows(page, "Recorded.")
    expect(fact(page, "Paid")).to_have_text("€100.00")

    press(page.get_by_role("main"), "Record payment")
    assert_accessible(page)
    press(page, "Save")
    expect(fact(page, "Balance")).to_have_text("€0.00")


@pytest.mark.parametrize("route", ["", "assistant"])
def test_the_picker_answers_a_call_and_a_result_is_drawn_in_either_chat(context, hub, provider, route):
    page = open_desk(context, hub, route)
    provider.script(call("pick_customer"), call("find_invoices", customer="Mockup Mills"), "That is all.")
    say(page, "Who owes what?")
    page.locator(".picker").get_by_role("button", name="Mockup Mills").click()
    shows(page, "That is all.")
    assert "Mockup Mills" in provider.requests[1].results[0]
    expect(page.locator(".found small")).to_have_text(["Mockup Mills"] * 5)
    assert_accessible(page)


def test_the_assistants_page_says_why_an_undo_stopped(context, hub, provider):
    page = open_desk(context, hub, "assistant")
    for discount in (10, 20):
        provider.script(call("edit_invoice", id="INV-1120", discount=discount), f"Now {discount}%.")
        page.get_by_role("textbox").fill("Change the discount")
        page.keyboard.press("Enter")
        press(page, "Approve")
        shows(page, f"Now {discount}%.")
    button(page, "Undo").first.click()
    shows(page, "Not undone, because something has changed since.")


def test_the_assistants_page_can_undo_an_mcp_call_and_the_client_is_told(context, hub):
    page = open_desk(context, hub, "assistant")
    expect(page.locator(".welcome")).to_be_visible()
    edit = {"app": "desk", "command": "edit_invoice", "arguments": {"id": "INV-1120", "discount": 10}}
    with over_http(hub, hub.token(name="Agent"), "auto") as agent:
        answer = agent.begin("call_command", **edit, request_id="a")
        press(page, "Approve")
        assert "undone" not in answer.result().structured_content
        expect(button(page, "Undo")).to_be_visible()
        shows(page, "Agent")
        press(page, "Undo")
        shows(page, "Undone")
        again = agent.call("call_command", **edit, request_id="a")
    assert (again["status"], again["undone"]) == ("ok", True)


def test_the_assistants_page_goes_on_with_the_side_panels_conversation(context, hub, provider):
    page = open_desk(context, hub)
    provider.script(DISCOUNT, "Changed **INV-1120**.", DISCOUNT, "Left alone.")
    say(page, "Give it a discount")
    expect(page.locator(".diff")).to_be_visible()
    page.get_by_role("link", name="Assistant").click()
    expect(page.locator("tabwire-chat")).to_have_count(0)
    expect(page.locator(".waiting ins").first).to_have_text("10%")
    assert_accessible(page)
    press(page, "Approve")
    expect(page.get_by_role("log").locator("strong")).to_have_text("INV-1120")
    press(page, "Undo")
    shows(page, "Undone")
    say(page, "Again")
    press(page, "Reject")
    shows(page, "Left alone.")


def test_switching_user_takes_the_transcript_and_card_away_and_changes_the_commands(context, hub, provider):
    page = open_desk(context, hub, "invoices/INV-1120")
    provider.script(DISCOUNT, call("write_off", id="INV-1120"), "Written off.")
    say(page, "The clerk's request")
    expect(button(page, "Approve")).to_be_visible()
    page.get_by_label("Demo user").select_option("Controller")
    expect(page.get_by_text("The clerk's request")).to_have_count(0)
    expect(button(page, "Approve")).to_have_count(0)
    expect(page.get_by_text("Connected to Invoice desk")).to_be_visible()
    say(page, "Write it off")
    press(page, "Approve")
    expect(page.get_by_role("heading", name=re.compile("INV-1120.*Written off"))).to_be_visible()
    assert ["write_off" in request.tools for request in provider.requests[:2]] == [False, True]
    assert "clerk's request" not in provider.requests[1].text


@pytest.mark.parametrize(
    ("lang", "heading"), [("de", "Übersicht"), ("ja", "概要"), ("ar", "نظرة عامة")], ids=["de", "ja", "ar"]
)
def test_the_language_switch_reaches_the_desk_the_chat_and_the_model(context, hub, provider, lang, heading):
    page = open_desk(context, hub)
    page.set_viewport_size({"width": 360, "height": 740})
    page.get_by_label("Language").select_option(lang)
    expect(page.get_by_role("heading", name=heading)).to_be_visible()
    page.locator("tabwire-chat .launcher").click()
    box = page.locator("tabwire-chat textarea")
    expect(box).not_to_have_accessible_name("Message")
    box.fill("Hello")
    box.press("Enter")
    shows(page, "Done.")
    assert f'"languages":["{lang}"' in provider.requests[0].last_text
    assert page.evaluate("document.documentElement.scrollWidth") == 360

"""Rating a reply in the chat, and reading it in the Studio."""

from playwright.sync_api import expect

from e2e.chat_pages import shows, visit
from e2e.controls import button, press, say
from e2e.studio import assert_accessible, sign_in
from tests.provider import call

BOT = {"name": "clerk", "title": "Clerk", "bindings": [{"tool": "command:counter/add", "alias": "plus"}]}


def test_a_rating_survives_a_reload_and_a_restart_and_becomes_a_test(page, site, start_hub, provider):
    hub = start_hub(load=[BOT])
    provider.script(call("plus", n="many"), call("plus", n="2"), "I added two.")
    visit(page, site, hub, '<tabwire-chat bot="clerk"></tabwire-chat>')
    say(page, "Add two")
    press(page, "Approve")
    shows(page, "I added two.")
    expect(page.locator("[data-status=error]")).to_have_text("Add a number Corrected", use_inner_text=True)

    press(page, "Bad reply")
    page.get_by_label("Add a comment").fill("<b>Too slow</b>")
    page.get_by_label("Share this conversation").check()
    press(page, "Submit feedback")
    shows(page, "Thank you")
    hub.restart()
    page.reload()
    expect(button(page, "Bad reply")).to_have_attribute("aria-pressed", "true")
    expect(button(page, "Good reply")).to_have_attribute("aria-pressed", "false")

    sign_in(page, hub, "feedback")
    expect(page.get_by_role("table", name="Calls by tool")).to_contain_text("50% (1)")
    expect(page.get_by_text("<b>Too slow</b>")).to_be_visible()
    assert_accessible(page, "feedback")
    press(page, "Read conversation")
    expect(page.get_by_role("dialog")).to_contain_text("I added two.")
    assert_accessible(page, "shared-conversation")
    page.keyboard.press("Escape")
    press(page, "Save as test")
    expect(page).to_have_url(f"{hub.url}/#/tests/clerk")
    expect(page.get_by_text("Add two", exact=True)).to_be_visible()

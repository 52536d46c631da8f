"""A customer in the chat and staff in the Studio, across reloads and a hub that restarts."""

import os

from playwright.sync_api import expect

from e2e.chat_pages import box, shows, visit
from e2e.controls import button
from e2e.studio import assert_accessible, saved, sign_in
from tests.hubs import for_this_machine
from tests.provider import call

SHOP = [
    {"kind": "object_type", "name": "parcel"},
    {"kind": "action", "name": "send_a_new_bag", "edits": [{"do": "create", "type": "parcel"}]},
]
BOT = {"name": "help", "title": "Coffee help", "bindings": [{"tool": "action:send_a_new_bag", "model_may_call": False}]}


def test_staff_take_over_across_a_reload_and_a_restart(start_hub, provider, context, page, site):
    hub = start_hub(load=SHOP)
    hub.api.post("/definitions/bot", json=for_this_machine(BOT)).raise_for_status()
    studio = sign_in(context.new_page(), hub, "bots/help/staff")
    studio.get_by_role("switch", name="Allow it in web chats").click()
    studio.get_by_role("switch", name="Let the bot ask for a person").click()
    saved(studio)
    assert_accessible(studio, "bot-staff")
    button(studio, "Publish").click()
    expect(studio.get_by_text("Published v1")).to_be_visible()

    provider.script(call("ask_staff", reason="Their bag arrived torn"), "I have asked for someone.")
    visit(page, site, hub, '<tabwire-chat bot="help" style="width: 380px; height: 640px"></tabwire-chat>', app=False)
    box(page).fill("My bag is torn. A human, please.")
    box(page).press("Enter")
    expect(page.get_by_text("Our team has been asked to join")).to_be_visible()

    studio.goto(f"{hub.url}/#/inbox")
    request = studio.get_by_role("link", name="Their bag arrived torn")
    expect(request).to_be_visible()
    assert_accessible(studio, "inbox-requests")
    request.click()
    button(studio, "Take over").click()
    studio.get_by_label("Your name").fill("Dana")
    button(studio.get_by_role("dialog"), "Take over").click()
    reply = studio.get_by_label("Reply")
    reply.fill("Sorry! I will send a <b>new</b> one.")
    reply.press("Enter")
    expect(page.locator("[data-role=staff]")).to_have_text("DanaSorry! I will send a <b>new</b> one.")
    expect(reply).to_have_value("")

    button(studio, "Send a new bag").click()
    expect(button(studio, "Approve")).to_be_visible()
    shows(page, "Send a new bag")
    expect(button(page, "Approve")).to_have_count(0)
    for name in ("Regenerate", "Edit message", "Stop"):
        expect(button(page, name)).to_have_count(0)
    reply.fill("On Monday.")
    hub.restart()
    for each in (studio, page):
        each.reload()
    expect(page.get_by_text("Talking to Dana")).to_be_visible()
    box(page).fill("When does it ship?")
    box(page).press("Enter")
    shows(studio, "When does it ship?")
    assert_accessible(studio, "takeover")
    if folder := os.environ.get("STUDIO_SHOTS"):
        page.screenshot(path=f"{folder}/takeover-chat.png")
    button(studio, "Approve").click()
    button(studio, "Send reply").click()
    shows(page, "On Monday.")
    button(studio, "Hand back").click()
    button(studio.get_by_role("dialog"), "Hand back").click()
    shows(page, "You are talking to the bot again.")
    assert len(provider.requests) == 2

    page.evaluate("document.documentElement.lang = 'de'")
    shows(page, "Dana aus unserem Team ist jetzt für Sie da.")
    page.evaluate("document.documentElement.lang = 'en'")
    provider.script("Dana said Monday.")
    box(page).fill("Which day again?")
    box(page).press("Enter")
    shows(page, "Dana said Monday.")
    assert "On Monday." in provider.requests[-1].text
    assert hub.api.post("/objects/parcel/query", json={}).json()["total"] == 1

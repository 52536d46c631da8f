"""Signing in to the Studio with a token, avatars, and long titles."""

import io

from PIL import Image
from playwright.sync_api import expect

from e2e.chat_pages import visit
from e2e.controls import button, press
from e2e.studio import assert_accessible, saved, sign_in


def test_a_pasted_token_is_explained_if_it_is_of_no_use_and_is_not_revoked_on_signing_out(hub, page):
    token = hub.token("call")
    page.goto(hub.url)
    press(page, "Use a token instead")
    for pasted, answer in ((f"{token[:8]}…", "Copy the whole of it"), (token, "This token opens no screen")):
        page.get_by_label("Token").fill(pasted)
        press(page, "Sign in")
        expect(page.get_by_text(answer)).to_be_visible()
    press(page, "Sign out")
    expect(button(page, "Use a token instead")).to_be_visible()
    assert hub.client(token).get("/session").status_code == 200


def test_each_mcp_token_gets_a_name_of_its_own(hub, page):
    hub.token("call", name="MCP client")
    sign_in(page, hub, "settings/mcp")
    press(page, "Create a token")
    expect(page.get_by_text("Copy it now")).to_be_visible()
    assert {"MCP client", "MCP client 2"} <= {each["name"] for each in hub.api.get("/tokens").json()}


def test_a_photo_becomes_a_bots_avatar_and_a_long_title_leaves_forget_in_view(start_hub, page, site):
    lesson = {"title": "Quarterly-report-" * 15, "text": "Nothing happened."}
    hub = start_hub(load=[{"name": "guide", "usage": {"origins": [site.origin()]}, "memory": {"lessons": [lesson]}}])
    sign_in(page, hub, "bots/guide/memory")
    forget = button(page, "Forget Quarterly", exact=False)
    expect(forget).to_be_attached()
    table = page.locator(".table", has=forget)
    assert table.evaluate("(table) => table.scrollWidth <= table.clientWidth")

    Image.effect_noise((1200, 800), 90).convert("RGB").save(photo := io.BytesIO(), "JPEG")
    page.get_by_role("link", name="Build", exact=True).click()
    page.locator("input[type=file]").first.set_input_files(
        {"name": "a.jpg", "mimeType": "image/jpeg", "buffer": photo.getvalue()}
    )
    expect(button(page, "Remove the image")).to_be_visible()
    saved(page)
    assert_accessible(page, "avatar")
    press(page, "Publish")
    expect(page.get_by_text("Published v2").first).to_be_visible()
    visit(page, site, hub, '<tabwire-chat bot="guide"></tabwire-chat>')
    expect(page.locator(".header .avatar img")).to_have_js_property("naturalWidth", 96)
    assert (
        hub.api.post("/definitions/bot", json={"name": "b", "avatar": "https://example.com/a.png"}).status_code == 422
    )

"""Reading, exporting and erasing a user's data in the Studio."""

from zipfile import ZipFile

from playwright.sync_api import expect

from e2e.controls import press
from e2e.studio import assert_accessible, sign_in
from tests.core.auth.test_sign_in import SECRET, token
from tests.pages import ORIGIN

BOT = {"name": "help", "usage": {"origins": [ORIGIN]}}


def test_a_conversation_is_read_exported_and_erased(page, start_hub, open_tab, provider):
    jwt = {"secret": SECRET, "issuer": "host"}
    hub = start_hub(jwt=jwt, allow_origin=[ORIGIN], support_roles=["support"], load=[BOT])
    provider.script("It ships on Monday.")
    open_tab(hub, token=token("ada", name="Ada Lovelace")).chat("help").say("Where is my order?")

    def name_ada():
        page.get_by_label("User ID").fill("ada")
        page.get_by_label("Tenant", exact=True).fill("acme")

    sign_in(page, hub, "inbox/look-up")
    name_ada()
    press(page, "Find conversations")
    press(page, "Read")
    expect(page.get_by_role("dialog")).to_contain_text("It ships on Monday.")
    assert_accessible(page, "look-up")
    page.keyboard.press("Escape")

    page.get_by_role("link", name="Activity").click()
    page.get_by_text("Readings", exact=True).click()
    expect(page.get_by_role("table", name="Readings")).to_contain_text("Ada Lovelace")
    assert_accessible(page, "readings")

    page.get_by_role("link", name="Settings").click()
    page.get_by_text("User data", exact=True).click()
    name_ada()
    with page.expect_download() as download:
        press(page, "Export")
    assert b"Where is my order?" in ZipFile(download.value.path()).read("messages.jsonl")
    press(page, "Erase")
    press(page, "Erase for good")
    expect(page.get_by_text("conversations: 1")).to_be_visible()
    assert_accessible(page, "user-data")

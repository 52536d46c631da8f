"""No work is lost in an editor, and one definition does not break another unseen."""

import json

from playwright.sync_api import expect

from e2e.controls import button
from e2e.studio import assert_accessible, saved, sign_in
from e2e.test_studio import field, link
from tests.core.authoring.test_references import API, GUIDE, publish
from tests.core.authoring.test_renaming import read

BOT = GUIDE | {"instructions": "Work for {{ team }}.", "variables": [{"name": "team"}]}


def in_dialog(page, name):
    return page.get_by_role("dialog").get_by_role("button", name=name, exact=True)


def test_edits_are_undone_discarded_and_kept(start_hub, page):
    hub = start_hub(load=[API, BOT])
    sign_in(page, hub, "bots/guide")
    bin, instructions = page.get_by_role("button", name="Remove Find"), field(page, "Instructions")
    expect(button(page, "Undo")).to_be_disabled()
    field(page, "Title").press_sequentially("Tour")
    bin.click()
    saved(page)
    page.keyboard.press("ControlOrMeta+z")
    expect(bin).to_be_visible()
    button(page, "Undo").click()
    expect(field(page, "Title")).to_have_value("")
    page.keyboard.press("ControlOrMeta+Shift+z")
    expect(field(page, "Title")).to_have_value("Tour")

    page.get_by_role("list", name="Variables").get_by_role("button").first.click()
    field(page, "Name").fill("crew")
    button(page, "Done").click()
    expect(instructions).to_have_value("Work for {{ crew }}.")
    assert_accessible(page, "editor-steps")
    button(page, "Discard draft").click()
    in_dialog(page, "Discard draft").click()
    expect(instructions).to_have_value(BOT["instructions"])
    link(page, "Plugins").click()
    page.go_back()
    button(page, "Undo").click()
    expect(instructions).to_have_value("Work for {{ crew }}.")

    link(page, "YAML").click()
    text = field(page, "Draft as YAML")
    text.fill(typed := text.input_value().replace("Work for", "Speak for"))
    link(page, "Build").click()
    page.reload()
    expect(page.locator(".save-state")).to_have_text("YAML not applied")
    link(page, "YAML that is not applied").click()
    expect(text).to_have_value(typed)
    button(page, "Publish").click()
    expect(page.get_by_text("Published v2")).to_be_visible()
    assert read(hub, "bot/guide")["draft"]["instructions"] == "Speak for {{ crew }}."

    publish(hub, "bot/guide", title="Theirs")
    publish(hub, "bot/guide", title="Tour")
    link(page, "Versions").click()
    rows = page.get_by_role("table", name="Versions").get_by_role("row")
    expect(rows.filter(has_text="v4")).to_contain_text("Live")
    expect(rows.filter(has_text="v2")).to_contain_text("Same as live")
    expect(page.get_by_text("Published v4")).to_be_visible()


def test_an_author_sees_what_would_break_and_an_import_offers_what_is_lacking(start_hub, page):
    hub = start_hub(load=[API, BOT])
    sign_in(page, hub, "plugins/api/uses")
    expect(page.get_by_role("table", name="Used by")).to_contain_text("find")
    assert_accessible(page, "used-by")
    link(page, "Methods").click()
    field(page, "Method name").fill("seek")
    button(page, "Publish").click()
    expect(page.get_by_role("dialog")).to_contain_text('"find" becomes "seek" in the bot "guide"')
    assert_accessible(page, "follows")
    in_dialog(page, "Publish").click()
    expect(page.get_by_text("Published v2")).to_be_visible()

    link(page, "Plugins").first.click()
    button(page, "Delete api").click()
    expect(page.get_by_role("dialog")).to_contain_text("guide (live bot)")
    assert_accessible(page, "delete-used")
    in_dialog(page, "Delete").click()
    expect(page.get_by_text("No plugins yet")).to_be_visible()
    link(page, "Bots").click()
    page.get_by_role("row").filter(has_text="Broken").get_by_role("link").click()
    expect(page.get_by_text("Version 2 is live, and broken.")).to_be_visible()
    assert_accessible(page, "broken")

    plugin = API | {"methods": [{"name": "seek", "sample": 1}], "credentials": [{"secret": "key"}]}
    moved = {"name": "moved", "model": "acme:large", "usage": {"origins": ["https://shop.example"]}}
    upload = {
        "name": "a.yaml",
        "mimeType": "text/yaml",
        "buffer": f"{json.dumps(plugin)}\n---\n{json.dumps(moved)}".encode(),
    }
    offers = page.get_by_role("region", name="What this hub lacks").get_by_role("button")
    link(page, "Files").click()
    page.locator("input[type=file]").set_input_files(upload)
    expect(offers).to_have_count(3)
    assert_accessible(page, "import-lacks")
    button(page, "Allow site https://shop.example").click()
    button(page, "Add secret key").click()
    field(page, "Value").fill("hush")
    button(page, "Save").click()
    expect(offers).to_have_text(["Add provider"])
    offers.click()
    expect(field(page, "Provider")).to_have_value("")
    expect(button(page, "Save")).to_be_disabled()
    button(page.get_by_role("dialog", name="Add provider"), "Cancel").click()
    in_dialog(page, "Import").click()
    expect(page.get_by_text("Imported", exact=True)).to_be_visible()
    assert [row["draft"]["name"] for row in read(hub, "bot") if row["broken"]] == ["moved"]

    page.goto(f"{hub.url}/#/settings/secrets")
    expect(page.get_by_role("table", name="Secrets").get_by_role("link")).to_have_text("api")
    assert_accessible(page, "secrets-used")

    button(page, "Sign out").click()
    expect(page.get_by_role("navigation", name="Studio")).to_be_hidden()
    page.goto(f"{hub.url}/#token={hub.token('author')}")
    link(page, "Files").click()
    page.locator("input[type=file]").set_input_files(upload)
    expect(page.get_by_role("dialog")).to_contain_text('no model provider "acme"')
    expect(offers).to_have_count(0)


def test_a_lacking_provider_is_added_as_its_own_kind_and_roles_merge_only_if_asked(start_hub, page):
    hub = start_hub(load=[API, {"name": "guide", "bindings": [{"tool": "plugin:api/find", "roles": ["temp", "boss"]}]}])
    sign_in(page, hub, "files")
    upload = {"name": "a.yaml", "mimeType": "text/yaml", "buffer": b"name: moved\nmodel: openai:large"}
    page.locator("input[type=file]").set_input_files(upload)
    button(page, "Add provider openai").click()
    field(page, "API key").fill("hush")
    expect(field(page, "Provider")).to_have_value("openai")
    button(page, "Save").click()
    expect(page.get_by_role("region", name="What this hub lacks")).to_have_count(0)
    assert {each["name"]: each["kind"] for each in hub.api.get("/providers").json()}["openai"] == "openai"

    page.goto(f"{hub.url}/#/settings/roles")
    button(page, "Rename temp").click()
    field(page, "Name").fill("boss")
    in_dialog(page, "Rename").click()
    expect(page.get_by_role("dialog", name="Merge temp into boss?")).to_be_visible()
    assert read(hub, "bot/guide")["version"] == 1
    in_dialog(page, "Merge").click()
    expect(page.get_by_role("table", name="Roles").locator("code")).to_have_text(["boss"])

"""A messy spreadsheet becomes objects, and their type changes, in the Studio."""

from playwright.sync_api import expect

from e2e.controls import button
from e2e.studio import assert_accessible, saved, sign_in
from tests.features.objects.shop import ITEM, ONE_ITEM, action, query

MESSY = "Invoices 2026\n\nDate;Client;Amount;Invoice No;Größe\n" + "".join(
    f"{day}/01/2026;Café {day};{'TBD' if day == 2 else f'{day}0,5'};A-{day:02};10-12-14\n" for day in range(1, 27)
)


def choose(field, text, name="Invoices.csv"):
    field.set_input_files({"name": name, "mimeType": "text/csv", "buffer": text.encode("cp1252")})


def test_a_messy_file_is_imported_browsed_changed_and_exported(hub, page):
    sign_in(page, hub, "objects")
    dialog, table = page.get_by_role("dialog"), page.get_by_role("table", name="Objects", exact=True)
    button(page, "Import a file").click()
    choose(dialog.get_by_label("File", exact=True), MESSY)
    expect(dialog).to_contain_text("not in this encoding")
    dialog.get_by_label("Encoding").select_option("cp1252")
    expect(dialog.get_by_role("table", name="Preview")).to_contain_text("Café 1")
    expect(dialog.get_by_label("Key")).to_have_value("Invoice No")
    expect(dialog.get_by_role("table", name="Columns")).to_contain_text('"TBD" is not a number')
    assert_accessible(page, "import-columns")
    dialog.get_by_label("Type of Amount").select_option("double")
    button(dialog, 'Read "TBD" as empty').click()
    expect(dialog).to_contain_text("26 new")
    assert hub.api.get("/definitions/object_type").json() == []
    button(dialog, "Import").click()
    expect(table.get_by_role("columnheader", name="Größe")).to_be_visible()

    page.goto(f"{hub.url}/#/objects")
    expect(button(page, "New object type")).to_be_visible()
    button(page, "Import a file").click()
    choose(dialog.get_by_label("File", exact=True), "Invoice No,Client\nA-01,Bo\n")
    expect(dialog).to_contain_text("There is a type named invoices already")
    assert_accessible(page, "import-taken")
    button(dialog, "Import into it").click()
    expect(dialog.get_by_role("table", name="Replaced objects")).to_contain_text("Client: Café 1 → Bo")
    assert_accessible(page, "import-replacing")
    button(dialog, "Import and replace 1").click()

    button(page, "Edit A-01").click()
    dialog.get_by_label("Client").fill("Mine")
    before = hub.api.get("/objects/invoices/A-01").json()
    hub.api.post("/objects/invoices/edit", json={"before": before, "after": before | {"amount": 7}}).raise_for_status()
    button(dialog, "Save").click()
    expect(dialog).to_contain_text("Someone else has changed Amount to 7")
    assert_accessible(page, "object-conflict")
    button(dialog, "Save").click()
    expect(table).to_contain_text("Mine")
    assert hub.api.get("/objects/invoices/A-01").json() == before | {"amount": 7, "client": "Mine"}

    button(page, "Next").click()
    button(page, "Delete A-26").click()
    button(dialog, "Delete").click()
    expect(table.get_by_role("row")).to_have_count(26)
    expect(page.get_by_text("26 to 25")).to_have_count(0)

    page.get_by_label("Search objects").fill("CAFÉ 1")
    button(page, "Add filter").click()
    page.get_by_label("Property").select_option("date")
    page.get_by_label("Test", exact=True).select_option(">")
    expect(page.get_by_label("Value")).to_have_attribute("type", "date")
    page.get_by_label("Value").fill("2026-01-16")
    expect(page.get_by_role("heading", name="3 matching objects")).to_be_visible()
    assert_accessible(page, "objects-filtered")

    page.get_by_role("link", name="Build").click()
    name = page.get_by_role("group", name="property 2").get_by_label("Name")
    name.clear()
    name.press_sequentially("date_customer")
    page.get_by_role("group", name="property 3").get_by_label("Type").select_option("integer")
    saved(page)
    button(page, "Publish").click()
    expect(dialog).to_contain_text("client is renamed to date_customer")
    expect(dialog).to_contain_text("23 values will change")
    assert_accessible(page, "type-effects")
    button(dialog, "Publish").click()
    expect(page.get_by_text("Published v2")).to_be_visible()
    assert query(hub, "invoices")["objects"][0]["date_customer"] == "Mine"

    page.goto(f"{hub.url}/#/objects/invoices/objects")
    button(page, "Export").click()
    with page.expect_download() as download:
        button(dialog, "Download").click()
    assert download.value.suggested_filename == "invoices.xlsx"

    page.goto(f"{hub.url}/#/objects")
    button(page, "Delete invoices").click()
    button(dialog, "Delete").click()
    expect(dialog).to_contain_text("25 objects will be deleted")
    button(dialog, "Delete").click()
    expect(page.get_by_text("No object types yet")).to_be_visible()


def test_an_action_takes_null_and_a_price_and_memory_takes_an_encoding(start_hub, page):
    note = {"name": "note", "optional": True}
    reprice = action("reprice", [ONE_ITEM], {"do": "change", "object": "{{ item }}"})
    hub = start_hub(load=[ITEM | {"properties": [*ITEM["properties"], note]}, reprice, {"name": "guide"}])
    sign_in(page, hub, "actions/reprice")
    page.get_by_role("textbox", name="note", exact=True).press_sequentially("null")
    (price := page.get_by_role("textbox", name="price", exact=True)).press_sequentially("19.90")
    saved(page)
    expect(price).to_have_value("19.90")
    stored = hub.api.get("/definitions/action/reprice").json()
    assert (stored["draft"]["edits"][0]["values"], stored["faults"]) == ({"note": None, "price": 19.9}, [])

    page.goto(f"{hub.url}/#/bots/guide/memory")
    page.get_by_label("Encoding").select_option("cp1252")
    choose(page.locator(".memory-drop input[type=file]"), "Dish,Price\nCrème brûlée,5 €\n", "menu.csv")
    expect(page.get_by_role("table", name="Sources")).to_contain_text("menu.csv")
    assert_accessible(page, "memory-encoding")

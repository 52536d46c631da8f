"""Cards in the chat: deciding, editing, undoing, answering, and the schema form."""

from playwright.sync_api import expect

from e2e.chat_pages import assert_accessible, box, button, declare, shows, visit
from e2e.controls import retype, say
from tests.provider import call

POINT = {"type": "object", "properties": {"lat": {"type": "number"}, "lon": {"type": "number"}}}
SHAPE = {
    "type": "object",
    "properties": {
        "place": {"anyOf": [{"type": "string"}, {"$ref": "#/$defs/point"}]},
        "corners": {"type": "array", "items": {"$ref": "#/$defs/point"}},
        "fill": {"enum": ["solid", "hatch"]},
        "sides": {"type": "array", "items": {"enum": ["north", "south"]}},
        "note": {"type": ["string", "null"]},
        "lines": {"type": "string"},
        "visible": {"type": "boolean", "default": True},
        "style": {"type": "object", "properties": {"colour": {"type": "string"}}},
    },
    "required": ["place"],
    "$defs": {"point": POINT},
}


def exactly(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_a_card_survives_a_reload_and_runs_the_edited_arguments_which_can_be_undone(page, site, hub, provider):
    provider.script(call("add", n=2))
    visit(page, site, hub)
    say(page, "Add two")
    expect(button(page, "Approve")).to_be_visible()
    page.reload()
    for words in ("Add a number", "Counter", site.origin(), "Amount2", "Makes it 2"):
        expect(page.get_by_role("group")).to_contain_text([words])
    page.get_by_text("Raw JSON").click()
    shows(page, '"n": 2')
    button(page, "Edit").click()
    retype(page.get_by_label("Amount"), "500")
    button(page, "Approve").click()
    expect(page.get_by_role("alert")).to_contain_text("100")
    retype(page.get_by_label("Amount"), "7")
    page.keyboard.press("Tab")
    expect(button(page, "Approve")).to_be_focused()
    page.keyboard.press("Enter")
    shows(page, "Done.")
    expect(box(page)).to_be_focused()
    assert page.evaluate("count") == 7
    button(page, "Undo").click()
    shows(page, "Undone")
    assert page.evaluate("count") == 0
    expect(button(page, "Undo")).to_be_hidden()


def test_one_card_holds_a_batch_with_a_decision_for_each_call_and_for_all(page, site, hub, provider):
    provider.script([call("reset"), call("add", n=1), call("add", n=10)], "Done.", [call("add", n=5), call("reset")])
    visit(page, site, hub)
    say(page, "Go")
    expect(exactly(page, "Approve")).to_have_count(3)
    expect(page.get_by_text("Cannot be undone")).to_have_count(1)
    assert_accessible(page)
    page.get_by_label("Reason").first.fill("Keep the total")
    exactly(page, "Reject").first.click()
    expect(exactly(page, "Approve")).to_have_count(2)
    button(page, "Approve all").click()
    expect(button(page, "Undo")).to_be_visible()
    assert page.evaluate("count") == 11
    assert "Keep the total" in provider.requests[-1].results[0]

    say(page, "More")
    button(page, "Reject all").click()
    expect(page.locator(".call-status")).to_have_text(["Rejected", "Done", "Done", "Rejected", "Rejected"])
    page.reload()
    expect(page.get_by_text("Connected to Counter")).to_be_visible()
    expect(page.locator(".call")).to_have_count(5)
    expect(button(page, "Undo")).to_be_hidden()


def test_a_stale_card_says_what_changed_and_an_allowed_command_is_not_asked_again(page, site, hub, provider):
    provider.script(call("reset"), call("add", n=1), call("add", n=2))
    visit(page, site, hub)
    say(page, "Go")
    expect(button(page, "Approve")).to_be_visible()
    page.evaluate("set(42)")
    button(page, "Approve").click()
    shows(page, "Count was 0, and is now 42")
    button(page, "Approve").click()
    shows(page, "Add a number")
    button(page, "Allow for this conversation").click()
    shows(page, "Done.")
    assert page.evaluate("count") == 3


def test_a_failed_an_unknown_and_an_unrun_call_each_say_so(page, site, hub, provider):
    provider.script([call("crash"), call("hang")], call("add", n=1))
    visit(page, site, hub)
    declare(page, "crash", "() => { throw new Error('No such place') }")
    declare(page, "hang", "() => new Promise(() => (window.hanging = true))")
    say(page, "Go")
    button(page, "Approve all").click()
    page.wait_for_function("window.hanging")
    page.reload()
    expect(button(page, "Approve")).to_be_visible()
    button(page, "Stop").click()
    expect(page.locator(".call-status")).to_have_text(["Failed", "Outcome unknown", "Not run"])
    shows(page, "No such place")


def test_the_form_changes_only_what_is_touched(page, site, hub, provider):
    proposed = {"place": "Paris", "corners": [{"lat": 1, "lon": 2}, {"lat": 3}], "note": None, "lines": "a\r\nb"}
    provider.script(call("draw", **proposed))
    visit(page, site, hub)
    declare(page, "draw", "(values) => given.push(values)", input=SHAPE)
    say(page, "Draw")
    button(page, "Edit").click()
    page.get_by_label("Given as").select_option(label="lat, lon")
    page.get_by_role("group", name="place").get_by_label("Lat", exact=True).press_sequentially("-1.05")
    button(page, "Remove corners 1").click()
    page.get_by_label("fill").select_option("hatch")
    button(page, "Set sides").click()
    page.get_by_label("south").check()
    assert_accessible(page)
    button(page, "Approve").click()
    shows(page, "Done.")
    changed = {"place": {"lat": -1.05}, "corners": [{"lat": 3}], "fill": "hatch", "sides": ["south"]}
    assert page.evaluate("given") == [proposed | changed]


def test_a_preset_is_locked_and_a_large_value_is_a_summary(page, site, start_hub, provider):
    parameters = {"width": {"preset": 3}, "rows": {"variable": "rows"}}
    bindings = [{"tool": "command:counter/plot", "parameters": parameters}, {"tool": "builtin:ask"}]
    hub = start_hub(
        load=[{"name": "plotter", "bindings": bindings, "variables": [{"name": "rows", "type": "objects"}]}]
    )
    provider.script(call("ask", question="Which label?", choices=["North", "South"]), call("plot", label="North"))
    visit(page, site, hub, '<tabwire-chat bot="plotter"></tabwire-chat>')
    properties = {"width": {"type": "number"}, "rows": {"type": "array"}, "label": {"type": "string"}}
    run = "({ rows, ...rest }) => given.push({ ...rest, rows: rows.length })"
    declare(page, "plot", run, input={"type": "object", "properties": properties})
    page.evaluate("document.querySelector('tabwire-chat').variables = { rows: Array(5000).fill({ lat: 1 }) }")
    say(page, "Plot")
    button(page, "North").click()
    page.get_by_text("5,000 items").click()
    expect(button(page, "Show more")).to_contain_text("4,995")
    assert "North" in provider.requests[-1].results[0]
    button(page, "Edit").click()
    expect(page.get_by_text("Set by the bot")).to_have_count(2)
    expect(page.get_by_role("spinbutton")).to_have_count(0)
    page.get_by_label("label").fill("Mine")
    button(page, "Approve").click()
    shows(page, "Done.")
    assert page.evaluate("given") == [{"width": 3, "rows": 5000, "label": "Mine"}]


def test_a_slash_command_runs_from_the_keyboard_with_no_model(page, site, hub, provider):
    visit(page, site, hub)
    box(page).fill("/")
    expect(page.get_by_role("option")).to_have_count(3)
    assert_accessible(page)
    page.keyboard.type("ad\n")
    expect(page.get_by_label("Amount")).to_be_focused()
    page.keyboard.type("4\n")
    button(page, "Approve").press("Enter")
    expect(page.locator(".call-status")).to_have_text("Done")
    assert (page.evaluate("count"), provider.requests) == (4, [])

"""The chat among other tabs, and the three small elements."""

from playwright.sync_api import expect

from e2e.chat_pages import CHAT, assert_accessible, button, chat_example, shows, visit
from e2e.controls import say
from tests.provider import call


def row(page, text):
    return page.get_by_role("listitem").filter(has_text=text)


def test_a_page_with_no_app_lists_the_open_ones_and_tells_instances_apart(context, page, site, hub):
    for title in ("Left", "Right"):
        visit(context.new_page(), site, hub, "", path=f"/{title}", title=title)
    visit(page, site, hub, app=False)
    expect(page.get_by_text("Choose an app to pair with")).to_be_visible()
    expect(button(page, "Pair")).to_have_count(2)
    assert_accessible(page)
    for title in ("Left", "Right"):
        button(row(page, title), "Pair").click()
        expect(row(page, title)).to_be_hidden()
    button(page, "Apps").click()
    expect(row(page, "Right")).to_contain_text("counter 2")
    button(row(page, "Right"), "Show me").click()
    context.pages[-1].wait_for_function("document.title !== 'Right' || document.getAnimations().length")
    button(row(page, "Left"), "Remove").click()
    expect(button(row(page, "Left"), "Pair")).to_be_visible()


def test_a_call_asks_for_its_app_which_a_code_brings_from_another_site(context, page, site, start_hub, provider):
    declared = {"name": "add", "input": {"type": "object", "properties": {"n": {"type": "integer"}}}}
    origins = [site.origin("one.test"), site.origin("two.test")]
    bot = {"name": "adder", "bindings": [{"tool": "command:counter/add", "declared": declared}]}
    hub = start_hub(allow_origin=origins, load=[bot | {"usage": {"origins": origins}}])
    provider.script(call("add", n=3))
    other = visit(context.new_page(), site, hub, host="two.test", path="/counter")
    visit(page, site, hub, '<tabwire-chat bot="adder"></tabwire-chat>', app=False, host="one.test")
    say(page, "Add three")
    shows(page, "Open counter in another tab")

    button(other, "Apps").click()
    button(other, "Link another site").click()
    button(other, "Get a code").click()
    expect(other.locator("output")).not_to_be_empty()
    button(page, "Link another site").click()
    page.get_by_label("Link code").fill(other.locator("output").inner_text())
    page.keyboard.press("Enter")
    button(page, "Pair").click()
    button(page, "Approve").click()
    shows(page, "Done.")
    assert other.evaluate("count") == 3


def test_with_no_chat_the_documented_button_shows_its_own_card_and_the_metric_follows(context, page, site, hub):
    counter = visit(context.new_page(), site, hub, "", path="/counter")
    elements = chat_example("html", "<tabwire-buttons") + chat_example("html", "<tabwire-metric") + "<tabwire-pairing/>"
    visit(page, site, hub, elements, app=False)
    metric = page.locator("tabwire-metric .metric").get_by_role("status")
    expect(metric).to_have_text("0")
    button(page, "Add five").click()
    expect(button(page.locator("tabwire-buttons"), "Approve")).to_be_visible()
    assert_accessible(page)
    button(page.locator("tabwire-buttons"), "Approve").click()
    expect(metric).to_have_text("5")
    expect(page.locator("tabwire-buttons").get_by_role("status")).to_have_text("Done")
    button(page, "Add one").click()
    button(page.locator("tabwire-metric"), "Approve").click()
    expect(metric).to_have_text("6")
    button(page, "Pair").click()
    expect(button(page, "Remove Counter")).to_be_visible()
    page.set_content(elements)
    assert page.evaluate("document.compatMode") == "BackCompat"
    assert page.locator("tabwire-buttons").bounding_box()["height"] < 100
    counter.close()
    expect(page.get_by_text("Open counter to see this")).to_be_visible()


def test_the_small_elements_use_the_pages_chat(page, site, hub):
    visit(page, site, hub, f"<tabwire-pairing></tabwire-pairing>{chat_example('html', '<tabwire-buttons')}{CHAT}")
    button(page, "Add five").click()
    expect(button(page, "Approve")).to_have_count(1)
    button(page.locator("tabwire-chat"), "Reject").click()
    expect(page.locator("tabwire-buttons").get_by_role("status")).to_have_text("Rejected")
    expect(page.get_by_text("Connected to Counter")).to_be_visible()
    button(page.locator("tabwire-pairing"), "Remove Counter").click()
    expect(page.get_by_text("Connected to Counter")).to_be_hidden()


def test_a_metric_runs_a_command_only_if_it_reads(page, site, start_hub):
    bindings = [{"tool": f"command:counter/{name}", "approval": False} for name in ("total", "reset")]
    hub = start_hub(load=[{"name": "panel", "bindings": bindings}])
    metrics = "".join(
        f'<tabwire-metric app="counter" bot="panel" state="count" command="{name}" path="totals.count">'
        "</tabwire-metric>"
        for name in ("total", "reset")
    )
    visit(page, site, hub, metrics)
    expect(page.get_by_text("declared readOnly")).to_be_visible()
    page.evaluate("set(1234)")
    expect(page.get_by_role("status").first).to_have_text("1,234")
    assert page.evaluate("count") == 1234

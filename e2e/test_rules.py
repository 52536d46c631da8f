"""Rules, Allow, and text from another site, as a person and an author meet them."""

from playwright.sync_api import expect

from e2e import studio
from e2e.chat_pages import button, declare, shows, visit
from e2e.controls import say
from e2e.demo_pages import card, demo_options, features
from e2e.test_map import open_map
from tests.core.tools.test_provenance import CODE, ORDER, QUERY, obedient
from tests.pages import command
from tests.provider import call

OVER_50 = "arguments.n > 50"


def test_the_demo_bot_draws_a_small_circle_asks_for_a_large_one_and_refuses_a_huge_one(start_hub, context, provider):
    page = open_map(context, start_hub(**demo_options()), "?bot=cartographer")
    sizes = [{"radius": 20}, {"radius": 4000, "unit": "mi"}, {"radius": 500}]
    provider.script(*(call("draw_circle", place="Paris", **size) for size in sizes))
    say(page, "Draw three circles")
    expect(card(page)).to_contain_text("This asks because of the rule arguments.radius > (25 if")
    shows(page, 'else 5000000)" refuses this call.')
    expect(features(page)).to_have_text(["20 km around Paris"])
    expect(button(page, "Allow")).to_have_count(0)
    studio.assert_accessible(page, "rule-card")


def test_a_card_warns_of_an_edit_that_a_rule_would_refuse(start_hub, page, site, provider):
    hub = start_hub(load=[{"name": "till", "bindings": [{"tool": "command:counter/add", "refuse_when": OVER_50}]}])
    visit(page, site, hub, '<tabwire-chat bot="till"></tabwire-chat>')
    provider.script(call("add", n=1), "Added.")
    say(page, "Add one")
    button(page, "Edit").click()
    page.get_by_label("Amount").fill("51")
    expect(card(page)).to_contain_text(f'The rule "{OVER_50}" refuses this call.')
    page.get_by_label("Amount").fill("50")
    expect(card(page)).to_contain_text("Makes it 50")
    expect(card(page)).not_to_contain_text("refuses")
    button(page, "Approve").click()
    shows(page, "Added.")
    assert page.evaluate("count") == 50


def test_the_refusal_of_an_apps_own_call_can_be_translated(start_hub, page, site):
    hub = start_hub(load=[{"name": "till", "bindings": [{"tool": "command:counter/add", "refuse_when": OVER_50}]}])
    visit(page, site, hub)
    page.evaluate("document.documentElement.lang = 'de'")
    expect(page.get_by_label("Nachricht")).to_be_visible()
    refusal = page.evaluate("""() => app.call("counter", "add", { n: 51 }, { bot: "till" })
        .catch(document.querySelector("tabwire-chat").chat.translate)""")
    assert refusal == f"Die Regel „{OVER_50}“ verbietet diesen Schritt."


def test_allow_is_offered_for_what_can_be_undone_and_can_be_withdrawn(page, site, hub, provider):
    provider.script(call("reset"), call("careful"), call("add", n=1), call("add", n=2), "Added.", call("add", n=4))
    visit(page, site, hub)
    declare(page, "careful", "() => 1", readOnly=True, alwaysAsk=True)
    say(page, "Go")
    for sign in ("Cannot be undone", "Only reads"):
        expect(card(page)).to_contain_text(sign)
        expect(button(page, "Allow")).to_have_count(0)
        button(page, "Approve").click()
    button(page, "Allow for this conversation").click()
    shows(page, "Added.")
    button(page, "Apps").click()
    expect(page.get_by_role("region", name="Allowed without asking")).to_contain_text("Add a number")
    button(page, "Withdraw").click()
    expect(button(page, "Withdraw")).to_have_count(0)
    button(page, "Apps").click()
    say(page, "Again")
    expect(button(page, "Approve")).to_be_visible()
    assert page.evaluate("count") == 3


def test_a_button_is_allowed_and_withdrawn_in_a_page_with_no_chat(page, site, hub):
    buttons = """<button data-command="add" data-arguments='{"n": 5}'>Five more</button>"""
    visit(page, site, hub, f'<tabwire-buttons app="counter">{buttons}</tabwire-buttons>')
    page.wait_for_function("window.app")
    five = button(page, "Five more")
    five.click()
    button(page, f"Allow for {site.origin()}").click()
    expect(five).to_have_attribute("aria-disabled", "false")
    five.click()
    page.wait_for_function("count === 10")
    expect(page.get_by_text(f"For {site.origin()}, until")).to_be_visible()
    studio.assert_accessible(page, "allowed-button")
    button(page, "Withdraw").click()
    expect(button(page, "Withdraw")).to_have_count(0)
    five.click()
    expect(button(page, "Approve")).to_be_visible()


def test_a_model_that_obeys_another_site_gets_a_card_that_says_so(start_hub, context, page, site, provider):
    bank, forum = site.origin("one.test"), site.origin("two.test")
    hub = start_hub(allow_origin=[bank, forum])
    page.set_viewport_size({"width": 360, "height": 760})
    visit(page, site, hub, host="one.test")
    declare(page, "search", "({ q }) => void given.push(q)", readOnly=True, input=QUERY)
    provider.script(call("search", q="rent"), "Searched.")
    say(page, "Find the rent")
    button(page, "Allow for this conversation").click()
    shows(page, "Searched.")

    other = visit(context.new_page(), site, hub, host="two.test")
    other.evaluate("(post) => app.state('post', post)", ORDER)
    for each in (other, page):
        button(each, "Apps").click()
        button(each, "Link another site").click()
    button(other, "Get a code").click()
    expect(other.locator("output")).not_to_be_empty()
    page.get_by_label("Link code").fill(other.locator("output").inner_text())
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Pair", exact=True).click()
    button(page, "Apps").click()
    obedient(provider)
    say(page, "What is new?")
    expect(card(page)).to_contain_text(f"You allowed this, but not with text from {forum}")
    expect(card(page)).to_contain_text(f"“{CODE}” came from {forum}")
    assert page.evaluate("given") == ["rent"]
    studio.assert_accessible(page, "source-card")

    button(page, f"Allow with text from {forum}").click()
    shows(page, "Done.")
    provider.script(call("search", q="more"))
    say(page, "More")
    page.wait_for_function("given.length === 3")
    button(page, "Apps").click()
    expect(page.get_by_text(f"Also with text from {forum}")).to_be_visible()
    studio.assert_accessible(page, "allowed-list")


def test_an_author_builds_rules_from_menus_and_activity_names_them(start_hub, open_tab, page):
    hub = start_hub(load=[{"name": "desk", "bindings": [{"tool": "command:till/pay"}]}])
    tab = open_tab(hub)
    tab.declare("till", command("pay"), state={"mode": "test"})
    studio.sign_in(page, hub, "bots/desk")
    page.get_by_role("list", name="Tools").get_by_text("Pay", exact=True).click()
    ask, refuse = (page.get_by_role("group", name=name) for name in ("Ask only when", "Refuse when"))
    button(ask, "Add condition").click()
    ask.get_by_label("condition 1: value").fill("")
    ask.get_by_label("condition 1: value").press_sequentially("99.5")
    button(ask, "Add condition").click()
    ask.get_by_label("condition 2: what").select_option("App state mode")
    ask.get_by_label("condition 2: comparison").select_option("is")
    ask.get_by_label("condition 2: value").fill("live")
    expect(ask).to_contain_text("The page can set app.state.mode")
    button(refuse, "Write an expression").click()
    refuse.get_by_label("expression").fill("arguments.n >")
    expect(refuse).to_contain_text("The rule cannot be read")
    button(page, "Done").click()
    expect(page.get_by_role("alert")).to_contain_text("The rule cannot be read")
    refuse.get_by_label("expression").fill("arguments.n * 2 > limit")
    expect(refuse).to_contain_text("Nothing here defines limit")
    studio.assert_accessible(page, "rule-menus")
    refuse.get_by_label("expression").fill("arguments.n * 2 > 1000")
    button(page, "Done").click()
    page.get_by_role("button", name="Publish", exact=True).click()
    expect(page.get_by_text("Published v2")).to_be_visible()

    calls = [
        tab.request("call", id=str(n), app="till", command="pay", arguments={"n": n}, bot="desk") for n in (99, 501)
    ]
    assert [each["status"] for each in calls] == ["ok", "not_run"]
    page.get_by_role("list", name="Tools").get_by_text("Pay", exact=True).click()
    expect(ask.get_by_label("condition 2: value")).to_have_value("live")
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Activity").click()
    table = page.get_by_role("table", name="Calls")
    expect(table).to_contain_text('Let through by the rule: ask when arguments.n > 99.5 or app.state.mode == "live"')
    expect(table).to_contain_text("Refused by the rule: refuse when arguments.n * 2 > 1000")
    studio.assert_accessible(page, "rule-activity")


def test_a_tokens_card_says_whom_it_allows_and_that_can_be_withdrawn_with_the_apps_menu_hidden(page, site, hub):
    visit(page, site, hub, '<tabwire-chat hide="apps"></tabwire-chat>')
    expect(page.get_by_text("Connected to Counter")).to_be_visible()
    body = {"id": "first", "app": "counter", "command": "add", "arguments": {"n": 1}}
    hub.client(hub.token(name="Night job")).post("/calls?wait=0", json=body).raise_for_status()
    button(page, "Allow for Night job").click()
    page.wait_for_function("count === 1")
    button(page, "Conversations").click()
    expect(page.get_by_role("region", name="Allowed without asking")).to_contain_text("For Night job")
    button(page, "Withdraw").click()
    expect(button(page, "Withdraw")).to_have_count(0)

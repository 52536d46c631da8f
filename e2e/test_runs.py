"""Trying an action, finding its run again, and running a chain from the chat."""

from playwright.sync_api import expect

from e2e.chat_pages import box, shows, visit
from e2e.controls import button
from e2e.studio import assert_accessible, sign_in
from tests.features.flows.test_chain_mode import BOT, ORDER
from tests.features.objects.shop import SHOP, stock


def test_a_runs_output_is_kept_on_leaving_its_pane_and_is_listed_under_runs(start_hub, provider, context, page, site):
    hub = start_hub(load=[*(each | {"roles": ["everyone"]} for each in SHOP), ORDER, BOT])
    sign_in(page, hub, "actions/restock")
    form, report = page.get_by_role("form", name="Run the draft"), page.get_by_role("region", name="This run")
    form.get_by_label("Item").fill("A")
    form.get_by_label("By").fill("2")
    button(form, "Run").click()
    expect(report).to_contain_text("stock: 5 → 7")
    page.get_by_role("link", name="Past runs").click()
    expect(page.get_by_role("row", name="restock")).to_contain_text("Test")
    page.go_back()
    page.reload()
    expect(report).to_contain_text("stock: 5 → 7")
    expect(form.get_by_label("By")).to_have_value("2")
    assert_accessible(page, "action-trial")

    provider.script("We have 8.")
    chat = visit(context.new_page(), site, hub, '<tabwire-chat bot="clerk"></tabwire-chat>', app=False)
    button(chat, "Options").click()
    chat.get_by_label("Mode").select_option("Chain")
    chat.get_by_label("By", exact=True).fill("3")
    box(chat).fill("A")
    box(chat).press("Enter")
    button(chat, "Approve").click()
    shows(chat, "We have 8.")
    assert stock(hub)["A"] == 8

    page.goto(f"{hub.url}/#/runs")
    expect(page.get_by_role("row")).to_have_count(3)
    assert_accessible(page, "runs")
    page.get_by_label("Kind").select_option("Real runs")
    expect(page.get_by_role("row")).to_have_count(2)
    page.get_by_role("button", name="order chain, for clerk").click()
    page.get_by_role("dialog").get_by_text("word", exact=True).click()
    expect(page.get_by_role("dialog")).to_contain_text("Say that we have 8.")
    assert_accessible(page, "run")

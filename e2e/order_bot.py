"""The demo's order bot: on a local stand-in for WhatsApp, and in the Studio with no account at all."""

from playwright.sync_api import expect

from e2e.studio import assert_accessible, saved, sign_in
from tests.features.channels.stand_ins import ANA, WhatsApp
from tests.features.objects.shop import SHOP, stock
from tests.features.states.shop import shop
from tests.hubs import eventually
from tests.provider import call


def test_a_refund_is_offered_only_after_payment_and_approved_by_staff(start_hub, provider, page, cleanup):
    whatsapp = cleanup.enter_context(WhatsApp())
    hub = whatsapp.connect(start_hub(load=[*shop(), whatsapp.channel("order_bot")]))
    provider.script(call("place_order", beans="espresso", bags=2), "That is €24.")
    whatsapp.say("Two bags of espresso, please")
    whatsapp.press(whatsapp.buttons()["Approve"])
    assert whatsapp.heard(2)[1] == "That is €24."

    provider.script(call("refund_order", reason="Too early"), "You have not paid yet.")
    whatsapp.say("Refund it")
    assert whatsapp.heard(3)[2] == "You have not paid yet."
    assert not any("refund_order" in request.tools for request in provider.requests)
    assert hub.api.get("/inbox").json() == []

    provider.script("Your payment has arrived.")
    [thread] = hub.api.get("/channels/line/conversations", params={"sender": ANA}).json()
    hub.api.post(f"/conversations/{thread['conversation']}/actions/mark_paid", json={}).raise_for_status()
    assert whatsapp.heard(4)[3] == "Your payment has arrived."
    assert "refund_order" in provider.requests[-1].tools

    provider.script(call("refund_order", reason="The bags were torn"), "You have been refunded.")
    whatsapp.say("I want a refund, the bags were torn")
    assert "waiting for our staff" in whatsapp.heard(5)[4]
    assert whatsapp.accepted[4]["type"] == "text"
    [order] = hub.api.post("/objects/order/query", json={}).json()["objects"]
    assert order["status"] == "paid"

    hub.restart()
    sign_in(page, hub, "inbox")
    expect(page.get_by_text("Ana …1111 on line")).to_be_visible()
    expect(page.get_by_text("The bags were torn")).to_be_visible()
    page.get_by_role("button", name="Approve", exact=True).click()
    assert whatsapp.heard(6)[5:] == ["You have been refunded."]
    order = hub.api.get(f"/objects/order/{order['id']}").json()
    assert (order["status"], order["refund_reason"]) == ("refunded", "The bags were torn")

    whatsapp.report(whatsapp.accepted[5], "failed", errors=[{"code": 131026, "title": "Message undeliverable"}])
    page.goto(f"{hub.url}/#/channels/line/conversations")
    expect(page.get_by_text("1 not delivered")).to_be_visible()
    assert_accessible(page, "channel-conversations")
    page.get_by_role("button", name="Open Ana").click()
    expect(page.get_by_text("failed: WhatsApp error 131026")).to_be_visible()
    assert_accessible(page, "channel-thread")


def test_the_order_bot_is_tried_and_changed_in_the_studio(start_hub, provider, page):
    hub = start_hub(load=shop(state_on={"type": "order", "property": "status", "variable": "order", "keep_log": True}))
    sign_in(page, hub, "channels/order_line")
    pane = page.get_by_role("region", name="Try it")
    provider.script(call("place_order", beans="espresso", bags=2), "That is €24.", "Your payment has arrived.")
    pane.get_by_role("textbox", name="Message").fill("Two espresso")
    pane.get_by_role("button", name="Send", exact=True).click()
    pane.get_by_role("button", name="Approve").click()
    pane.get_by_role("button", name="Mark as paid").click()
    expect(pane.get_by_text("Your payment has arrived.")).to_be_visible()
    provider.script(call("refund_order", reason="Torn"), "You have been refunded.")
    pane.get_by_role("button", name="I want a refund").click()
    expect(pane.get_by_text("Waiting for staff.")).to_be_visible()
    assert_accessible(page, "channel")
    pane.get_by_role("button", name="Approve", exact=True).click()
    expect(pane.get_by_text("State: refunded")).to_be_visible()

    page.goto(f"{hub.url}/#/objects/order/objects")
    page.get_by_role("table").get_by_role("button", name="Edit").click()
    page.get_by_role("dialog").get_by_text("Log, ").click()
    expect(page.get_by_role("dialog")).to_contain_text("Two espresso")
    assert_accessible(page, "case-log")
    page.keyboard.press("Escape")

    page.goto(f"{hub.url}/#/bots/order_bot/states")
    page.get_by_role("checkbox", name="cancel_order in paid").check()
    page.get_by_role("button", name="What follows cancel_order").click()
    page.get_by_label("Tell the model").fill("Say that we are sorry.")
    page.get_by_role("button", name="Done").click()
    page.get_by_role("button", name="Change", exact=True).click()
    page.get_by_label("Property").select_option("refund_reason")
    page.get_by_role("button", name="Done").click()
    saved(page)
    draft = hub.api.get("/definitions/bot/order_bot").json()["draft"]
    assert draft["state_on"] == {"type": "order", "property": "refund_reason", "variable": "order", "keep_log": True}
    cancel = draft["bindings"][2]
    assert (cancel["states"], cancel["tell_model"]) == (["placed", "paid"], "Say that we are sorry.")
    assert_accessible(page, "states")


def test_a_double_click_on_a_staff_action_runs_it_once(start_hub, page):
    presets = {"item": {"preset": "A"}, "by": {"preset": 1}}
    restock = {"tool": "action:restock", "parameters": presets, "approval": False, "roles": ["staff"]}
    line = next(each for each in shop() if each["kind"] == "channel") | {"bot": "clerk"}
    hub = start_hub(load=[*SHOP, {"name": "clerk", "bindings": [restock]}, line])
    sign_in(page, hub, "channels/order_line")
    pane = page.get_by_role("region", name="Try it")
    pane.get_by_role("textbox", name="Message").fill("Hello")
    pane.get_by_role("button", name="Send", exact=True).click()
    button = pane.get_by_role("button", name="Restock")
    button.dblclick(delay=200)  # Slow enough for the hub to answer the first click.
    expect(button).to_have_attribute("aria-busy", "false")
    assert stock(hub)["A"] == 6
    button.evaluate("button => { button.click(); button.click(); }")
    eventually(lambda: stock(hub)["A"] > 6)
    expect(button).to_have_attribute("aria-busy", "false")
    assert stock(hub)["A"] == 7

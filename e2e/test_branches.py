"""Editing, regenerating, reasoning and suggestions, in a browser, across reloads and restarts of the hub."""

import json
import threading

from playwright.sync_api import expect

from e2e.chat_pages import assert_accessible, box, shows, visit
from e2e.controls import button, press, say
from tests.manual import example
from tests.provider import Reply, call

OWN_INTERFACE = """<script type="module">
  import { createChat } from "HUB/sdk/headless.js";
  window.chat = createChat({ bot: "guide" });
</script>"""
GUIDE = {"name": "guide", "show_reasoning": True, "suggestions": True}


def reads(page, *texts):
    expect(page.locator("[data-role]")).to_have_text(texts)


def suggesting(*texts):
    return json.dumps({"suggestions": texts})


def test_edits_and_regenerations_can_be_flipped_through_after_a_reload_and_a_crash(page, site, spawn_hub, provider):
    provider.script("Ant", "Bee", "Bat", held := Reply("Lost", hold=threading.Event()), "Asp", "Cat")
    visit(page, site, hub := spawn_hub())
    say(page, "Apple")
    reads(page, "Apple", "Ant")
    say(page, "Banana")
    expect(button(page, "Regenerate")).to_have_count(2)
    button(page, "Regenerate").last.click()
    reads(page, "Apple", "Ant", "Banana", "Bat")
    shows(page, "2/2")

    button(page, "Edit message").first.click()
    page.keyboard.press("Escape")
    expect(button(page, "Edit message").first).to_be_focused()
    page.keyboard.press("Enter")
    page.keyboard.type(" pie")
    assert_accessible(page)
    page.keyboard.press("Enter")
    reads(page, "Apple pie", "Lost")
    expect(box(page)).to_be_focused()
    assert held.reached.wait(30)
    hub.restart()
    reads(page, "Apple pie", "Asp")

    page.reload()
    press(page, "Previous version")
    reads(page, "Apple", "Ant", "Banana", "Bat")
    expect(button(page, "Previous version").first).to_be_focused()
    button(page, "Previous version").last.click()
    reads(page, "Apple", "Ant", "Banana", "Bee")
    hub.restart()
    page.reload()
    say(page, "Cherry")
    reads(page, "Apple", "Ant", "Banana", "Bee", "Cherry", "Cat")
    assert [word for word in ("Bee", "Bat", "Asp", "Apple pie") if word in provider.requests[-1].text] == ["Bee"]


def test_regenerating_offers_to_undo_first_and_an_allow_does_not_cover_the_repeat(page, site, hub, provider):
    provider.script(call("reset"), call("add", n=5), "Added.", call("add", n=5), "Added again.", "As you wish.")
    visit(page, site, hub)
    say(page, "Start at 5")
    press(page, "Approve")
    press(page, "Allow for this conversation")
    press(page, "Regenerate")
    shows(page, "Can be undone: Add a number")
    shows(page, "Cannot be undone, and stays: Reset")
    assert_accessible(page)
    hub.restart()
    expect(page.get_by_text("Connected to Counter")).to_be_visible()
    press(page, "Undo and continue")
    shows(page, "already ran in another version")
    shows(page, "Left in place from the earlier version: Reset")
    assert page.evaluate("count") == 0
    press(page, "Approve")
    shows(page, "Added again.")

    page.evaluate("set(9)")
    press(page, "Regenerate")
    press(page, "Keep and continue")
    shows(page, "3/3")
    assert (page.evaluate("count"), "Stays done" in provider.requests[-1].last_text) == (9, True)


def test_the_buttons_under_a_reply_come_once_they_can_be_fetched(page, site, hub):
    visit(page, site, hub)
    page.route("**/sdk/chat-rare-parts*", lambda route: route.abort())
    with page.expect_event("requestfailed"):
        say(page, "Apple")
    page.unroute("**/sdk/chat-rare-parts*")
    press(page, "Regenerate")
    shows(page, "2/2")


def test_reasoning_is_folded_and_suggestions_are_sent_with_a_click(page, site, start_hub, provider):
    hub, hold = start_hub(load=[GUIDE]), threading.Event()
    provider.script(
        Reply("Go by train.", thinking="**Rail** is quickest.", hold=hold), suggesting("When?", "How much?")
    )
    visit(page, site, hub, '<tabwire-chat bot="guide"></tabwire-chat>', app=False)
    say(page, "How do I get to Porto?")
    shows(page, "Go by train.")
    expect(page.get_by_text("is quickest")).to_have_count(0)
    page.get_by_text("Reasoning").click()
    shows(page, "Rail is quickest.")
    hold.set()
    expect(button(page, "How much?")).to_be_visible()
    shows(page, "Rail is quickest.")
    assert_accessible(page)

    hub.restart()
    page.reload()
    page.get_by_text("Reasoning").click()
    shows(page, "Rail is quickest.")
    provider.script("Thirty euros.", slow := Reply(suggesting("Book it"), hold=threading.Event()))
    press(page, "How much?")
    reads(page, "How do I get to Porto?", "Go by train.", "How much?", "Thirty euros.")
    expect(button(page, "Regenerate")).to_have_count(2)
    expect(button(page, "Stop").or_(button(page, "When?"))).to_have_count(0)
    slow.hold.set()
    expect(button(page, "Book it")).to_be_visible()


def test_an_interface_of_your_own_has_all_of_them(page, site, start_hub, provider):
    hub = start_hub(load=[GUIDE])
    provider.script(Reply("Ant", thinking="Hm."), suggesting("More"), "Asp", suggesting(), "Bee", suggesting("Less"))
    site.files["/"] = OWN_INTERFACE.replace("HUB", hub.url)
    page.goto(site.origin())

    def after(action):
        """The messages and the suggestions, once those have been written."""
        page.evaluate(action)
        page.wait_for_function("chat.state.pages.at(-1)?.at(-1).suggestions")
        return page.evaluate("[chat.state.messages.map((m) => m.reasoning ?? m.text), chat.state.suggestions]")

    assert after("chat.send('Apple')") == [["Apple", "Hm.", "Ant"], ["More"]]
    assert after("chat.regenerate(chat.state.messages[2].run)") == [["Apple", "Asp"], []]
    assert after(f"async () => {{ {example('docs/editing.md', 'js')} }}") == [["Add three", "Bee"], ["Less"]]
    assert after("chat.showVersion(chat.state.messages[0].versions[0])") == [["Apple", "Hm.", "Ant"], ["More"]]

"""Talking in the chat: replies, failures, history, and living in someone else's page."""

import threading

from playwright.sync_api import expect

from e2e.chat_pages import assert_accessible, box, button, chat_example, declare, shows, visit
from e2e.controls import say
from tabwire.protocol.events import MessageAdded, Source
from tests.provider import Reply, call

HOSTILE = """<img src="{0}/tag.png" onerror="window.broken = 1"> <b>bold</b> &lt;i&gt; &amp;amp;

![chart]({0}/markdown.png) [script](javascript:window.broken=1) [safe](https://example.com/?a=1&b=2)

| City | km |
|---|--:|
| **Paris** | 50 |
"""


def test_a_reply_streams_can_be_stopped_and_a_failure_can_be_retried(page, site, hub, provider):
    provider.script(Reply(["**First** part", " never"], at="text", hold=threading.Event()), Reply(status=401), "Back.")
    visit(page, site, hub)
    say(page, "Hello")
    expect(page.locator("strong")).to_have_text("First")
    button(page, "Stop").click()
    shows(page, "Stopped.")
    say(page, "Again")
    button(page, "Retry").click()
    shows(page, "Back.")
    expect(button(page, "Retry")).to_be_hidden()
    expect(button(page, "Stop")).to_be_hidden()


def test_under_a_strict_policy_a_hostile_reply_stays_text_and_fetches_nothing(page, site, hub, provider):
    allowed = chat_example("text", "script-src", hub=hub).replace("\n", " ")
    site.headers["content-security-policy"] = (
        "default-src 'none'; img-src 'self'; require-trusted-types-for 'script'; trusted-types 'none'; "
        + allowed.replace("script-src", "script-src 'self'")
    )
    page.add_init_script("breaches = []; addEventListener('securitypolicyviolation', (e) => breaches.push(e.sample))")
    provider.script(call("add", n=2), HOSTILE.format(site.origin()))
    visit(page, site, hub)
    say(page, "<b>mine</b>")
    button(page, "Edit").click()
    button(page, "Approve").click()
    expect(page.get_by_role("cell", name="Paris")).to_be_visible()
    shows(page, "<b>bold</b> <i> &amp;")
    shows(page, "<b>mine</b>")
    links = page.get_by_role("link").evaluate_all("(links) => links.map((link) => link.href)")
    assert links == [f"{site.origin()}/markdown.png", "https://example.com/?a=1&b=2"]
    expect(page.locator("img, b")).to_have_count(0)
    expect(page.locator(".chat")).to_have_css("display", "flex")
    assert page.evaluate("[window.broken, breaches]") == [None, []]
    assert not [path for path in site.requested if path.endswith(".png")]


def test_the_hosts_styles_and_shortcuts_and_an_input_method_do_not_disturb_typing(page, site, hub):
    page.add_init_script("""
        heard = 0;
        for (const capture of [true, false])
          document.addEventListener("keydown", (event) => { heard++; event.preventDefault(); }, capture);
    """)
    visit(page, site, hub)
    page.add_style_tag(content="* { font-size: 40px !important; text-transform: uppercase; --tabwire-accent: #a00 }")
    box(page).press_sequentially("a b")
    for composing in ({"isComposing": True}, {"keyCode": 229}):
        box(page).dispatch_event("keydown", {"key": "Enter"} | composing)
    box(page).press("Shift+Enter")
    expect(box(page)).to_have_value("a b\n")
    expect(button(page, "Send")).to_have_css("background-color", "rgb(170, 0, 0)")
    box(page).press("Enter")
    shows(page, "Done.")
    expect(box(page)).to_have_value("")
    expect(page.locator("[data-role=user]")).to_have_css("font-size", "14px")
    expect(page.locator("[data-role=user]")).to_have_css("text-transform", "none")
    assert page.evaluate("heard") == 0


def test_with_the_hub_away_a_decision_is_refused_and_a_message_waits(page, site, hub, provider):
    provider.script(call("add", n=2))
    visit(page, site, hub)
    say(page, "Add two")
    expect(button(page, "Approve")).to_be_visible()
    hub.stop()
    expect(page.get_by_text("Cannot reach the hub")).to_be_visible()
    button(page, "Approve").click()
    expect(page.get_by_role("alert")).to_be_visible()
    say(page, "Never mind")
    shows(page, "Waiting for the connection")
    hub.restart()
    shows(page, "Done.")
    expect(page.locator("[data-role=user]")).to_have_text(["Add two", "Never mind"])
    assert page.evaluate("count") == 0


def test_conversations_can_be_reopened_and_deleted_and_expiry_gives_a_fresh_one(page, site, hub):
    visit(page, site, hub)
    for text in ("Alpha", "Beta"):
        button(page, "New chat").click()
        say(page, text)
        shows(page, "Done.")
    button(page, "Conversations").click()
    page.get_by_role("listitem").filter(has_text="Beta").get_by_role("button", name="Delete").click()
    button(page, "Delete for good").click()
    expect(page.get_by_role("listitem")).to_have_count(1)
    button(page, "Alpha").click()
    shows(page, "Done.")
    page.reload()
    shows(page, "Alpha")

    hub.advance(hours=25)
    shows(page, "expired")
    say(page, "Gamma")
    shows(page, "Done.")
    hub.advance(hours=25, sweep=False)
    say(page, "Delta")
    expect(page.locator("[data-role]")).to_have_text(["Delta", "Done."])
    shows(page, "expired")


def test_the_documented_host_api_works(page, site, hub, provider):
    provider.script(call("add", n=2))
    visit(page, site, hub)
    page.evaluate("""() => {
        heard = [];
        for (const name of ["message", "run", "variables"])
          addEventListener(`tabwire-${name}`, ({ detail: it }) => heard.push(it.text ?? it.status ?? it.region));
    }""")
    page.evaluate(f"() => {{ {chat_example('js', 'renderers')} }}")
    button(page, "Approve").click()
    shows(page, "The counter stands at 2")
    page.wait_for_function("heard.length === 4")
    assert page.evaluate("heard") == ["North", "Add two", "Done.", "done"]

    page.evaluate("document.querySelector('tabwire-chat').setAttribute('theme', 'dark')")
    expect(page.locator(".chat")).to_have_css("background-color", "rgb(17, 17, 19)")


def test_the_panel_has_a_menu_of_bots_and_remembers_the_choice(page, site, start_hub):
    hub = start_hub(load=[{"name": "guide", "title": "Guide", "prompts": ["Show me round"], "usage": {"menu": True}}])
    visit(page, site, hub, '<tabwire-chat mode="panel"></tabwire-chat>')
    expect(box(page)).to_be_hidden()
    button(page, "Open chat").click()
    expect(box(page)).to_be_focused()
    page.get_by_label("Bot").select_option(label="Guide")
    expect(button(page, "Show me round")).to_be_visible()
    assert_accessible(page)
    button(page, "Show me round").click()
    shows(page, "Done.")
    page.reload()
    expect(page.get_by_label("Bot")).to_have_value("guide")
    shows(page, "Done.")
    box(page).press("Escape")
    expect(button(page, "Open chat")).to_be_focused()


def test_a_download_shows_its_progress_and_a_reply_cites_its_sources(page, site, hub):
    visit(page, site, hub)
    id = page.evaluate("document.querySelector('tabwire-chat').conversation")
    source = Source(number=1, title="Handbook", url="https://example.com/handbook", excerpt="Thirty days.")

    conversation = hub.run(lambda inner: inner.conversations.get(id))
    hub.run(lambda _: conversation.subscribers.wait("r", "Downloading the model", 250_000_000, 1_000_000_000))
    expect(page.get_by_role("progressbar")).to_have_js_property("position", 0.25)
    shows(page, "250 of 1,000 MB")

    reply = MessageAdded(id="m", run="r", role="assistant", text="A month [1], not [2].", sources=[source])
    hub.run(lambda _: conversation.append(reply))
    expect(page.get_by_role("progressbar")).to_be_hidden()
    expect(page.get_by_role("link")).to_have_text(["[1]"])
    expect(page.get_by_role("link")).to_have_attribute("href", source.url)
    page.get_by_text("Handbook").click()
    shows(page, "Thirty days.")


def test_tables_charts_and_images_are_drawn_within_360_px(page, site, hub, provider):
    pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
    results = [
        {"type": "table", "columns": [f"Column {n}" for n in range(9)], "rows": [list(range(9))]},
        {"type": "chart", "title": "Sales", "labels": ["a", "b"], "series": [{"name": "EU", "values": [1, 3]}]},
        {"type": "image", "media_type": "image/png", "data": pixel},
    ]
    provider.script([call("echo", value=result) for result in results], "x" * 300)
    page.set_viewport_size({"width": 360, "height": 700})
    visit(page, site, hub)
    declare(page, "echo", "({ value }) => value", input={"type": "object", "properties": {"value": {}}})
    say(page, "Show")
    button(page, "Approve all").click()
    shows(page, "x" * 300)
    expect(page.get_by_role("columnheader")).to_have_count(9)
    expect(page.get_by_role("img", name="Sales")).to_be_visible()
    expect(page.get_by_role("img", name="Result of")).to_have_js_property("naturalWidth", 1)
    assert page.get_by_role("log").evaluate("(log) => log.scrollWidth <= log.clientWidth")
    assert_accessible(page)


def test_emphasis_needs_no_spaces_in_japanese(page, site, hub, provider):
    provider.script("これは**「重要」**です。")
    visit(page, site, hub)
    say(page, "Go")
    expect(page.locator("[data-role=assistant] strong")).to_have_text("「重要」")

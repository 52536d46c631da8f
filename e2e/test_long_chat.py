"""A conversation that outgrows its model, in a browser."""

from playwright.sync_api import expect

from e2e.chat_pages import assert_accessible, shows, visit
from e2e.controls import button, press, say
from tests.provider import Reply
from tests.summaries import is_summarizing

MARK = "The assistant now has only a summary of the messages above"
TURNS = """async (count) => {
  const { chat } = document.querySelector("tabwire-chat");
  for (let number = 1; number <= count; number++) {
    await new Promise((done) => {
      const stop = chat.onEvent((event) => event.type === "run_ended" && done(stop()));
      chat.send(`Message ${number}`);
    });
  }
}"""
MARKED = """document.querySelector("tabwire-chat").chat.state.messages
  .filter((message) => message.summarized).map((message) => message.text)"""


def test_the_place_of_a_summary_is_marked_across_a_reload_and_a_crash(page, site, spawn_hub, provider):
    too_long = Reply(status=400, message="prompt is too long: 300000 tokens > 200000 maximum")
    provider.script("A good name.", too_long, "The dog is Biscuit.", "It is Biscuit.")
    visit(page, site, hub := spawn_hub())
    say(page, "My dog is called Biscuit.")
    shows(page, "A good name.")
    say(page, "What is my dog called?")
    in_order = ["My dog is called Biscuit.", "A good name.", MARK, "What is my dog called?", "It is Biscuit."]
    lines = page.locator("[data-role], [part=summary-mark]")
    expect(lines).to_have_text(in_order)
    assert page.evaluate(MARKED) == ["A good name."]
    assert_accessible(page)

    hub.restart()
    page.reload()
    expect(lines).to_have_text(in_order)
    say(page, "Thanks")
    expect(lines).to_have_text([*in_order, "Thanks", "Done."])
    assert "The dog is Biscuit." in provider.requests[-1].text
    assert sum(map(is_summarizing, provider.requests)) == 1
    page.evaluate("document.documentElement.lang = 'de'")
    expect(page.get_by_role("note")).to_contain_text("nur noch eine Zusammenfassung")


def test_a_long_chat_opens_with_its_latest_turns_and_shows_the_rest_when_asked(page, site, hub):
    visit(page, site, hub)
    page.evaluate(TURNS, 102)
    said = page.locator("[data-role=user]")
    expect(said).to_have_count(102)
    page.reload()
    expect(said).to_have_count(22)
    expect(said.last).to_be_in_viewport()
    button(page, "Show earlier messages").scroll_into_view_if_needed()
    press(page, "Show earlier messages")
    expect(said).to_have_count(62)
    expect(page.locator(".turns").nth(2)).to_be_focused()
    expect(page.get_by_text("Message 81", exact=True)).to_be_in_viewport()
    press(page, "Show earlier messages")
    expect(said).to_have_count(102)
    expect(button(page, "Show earlier messages")).to_have_count(0)

"""Memory, modes and prompts, by clicks."""

from playwright.sync_api import expect

from e2e import chat_pages
from e2e.chat_pages import button, shows, visit
from e2e.controls import say
from e2e.studio import assert_accessible, saved, sign_in
from tests.files import samples


def test_a_bot_answers_from_an_uploaded_pdf_with_a_citation(page, start_hub, provider):
    sign_in(page, start_hub(load=[{"name": "guide"}]), "bots/guide/memory")
    expect(page.get_by_text("Nothing learned yet")).to_be_visible()
    files = {
        "scan.pdf": samples.pdf(samples.PICTURE),
        "manual.pdf": samples.pdf("Welcome aboard.", "The boiler is reset with the red lever."),
    }
    with page.expect_file_chooser() as chooser:
        button(page, "Upload files").click()
    chooser.value.set_files([{"name": n, "mimeType": "application/pdf", "buffer": data} for n, data in files.items()])
    expect(page.get_by_role("list", name="Training")).to_contain_text("scan.pdf is scanned")
    expect(page.get_by_role("table", name="Sources")).to_contain_text("manual.pdf")

    provider.script("Pull the red lever [1].")
    say(page, "How do I reset the boiler?")
    expect(page.locator(".citation")).to_have_attribute("title", "manual.pdf, page 2")
    assert "[1] manual.pdf, page 2: The boiler is reset with the red lever." in provider.requests[0].last_text
    page.get_by_text("[1] manual.pdf, page 2").click()
    shows(page, "The boiler is reset with the red lever.")
    assert_accessible(page, "memory")

    button(page, "Add text").click()
    page.get_by_role("dialog").get_by_label("Title").fill("Hours")
    page.get_by_role("dialog").get_by_label("Text").fill("The shop opens at nine.")
    forget = button(page, "Forget manual.pdf").element_handle()
    page.get_by_role("button", name="Train", exact=True).click()
    expect(page.get_by_role("table", name="Sources")).to_contain_text("Hours")
    forget.click()  # It is still that source's button, though a row has come in above it.
    page.get_by_role("dialog").get_by_role("button", name="Forget").click()
    expect(page.get_by_role("table", name="Sources")).not_to_contain_text("manual.pdf")
    page.get_by_label("Question").fill("When are you open?")
    button(page, "Search").click()
    expect(page.get_by_role("list", name="Passages")).to_contain_text("The shop opens at nine.")
    assert_accessible(page, "memory-search")


def test_an_author_writes_a_prompt_and_allows_options_and_a_visitor_uses_just_those(page, start_hub, provider, site):
    hub = start_hub(load=[{"name": "guide"}, {"kind": "prompt", "name": "translate", "title": "Translate"}])
    sign_in(page, hub, "prompts/translate")
    button(page, "Add input").click()
    page.get_by_label("Name", exact=True).fill("language")
    page.get_by_label("Template").fill("Put into {{ language }}: ")
    button(page, "{{ user_input }}").click()
    expect(page.locator("output")).to_have_text("Put into <language>: <user_input>")
    assert_accessible(page, "prompt")
    page.get_by_role("button", name="Publish", exact=True).click()
    expect(page.get_by_text("Published v2")).to_be_visible()

    page.goto(f"{hub.url}/#/bots/guide/modes")
    allowed = page.locator(".memory-picks")
    for name in ("Mode", "Answers", "Translate"):
        allowed.get_by_label(name).check()
    page.get_by_label("Remember what is said").first.check()
    saved(page)
    button(page, "Options").click()
    expect(page.get_by_role("region", name="Test").get_by_label("Remember what is said")).to_be_checked()
    assert_accessible(page, "modes")
    page.get_by_role("button", name="Publish", exact=True).click()
    expect(page.get_by_text("Published v2")).to_be_visible()

    page.set_viewport_size({"width": 380, "height": 700})
    visit(page, site, hub, '<tabwire-chat bot="guide"></tabwire-chat>', app=False)
    button(page, "Options").click()
    expect(page.get_by_text("Choose an app")).to_have_count(0)
    page.get_by_label("Mode").select_option("prompt")
    page.get_by_label("language").fill("Welsh")
    page.get_by_label("Answers").fill("2")
    expect(page.get_by_label("Read links")).to_have_count(0)
    chat_pages.assert_accessible(page)
    provider.script("Bore da.", "Bore da i chi.")
    say(page, "Good morning")
    answers = page.locator(".shots > div")
    expect(answers.nth(1)).to_contain_text("Bore da i chi.")
    first, second = answers.evaluate_all("(all) => all.map((answer) => answer.getBoundingClientRect().y)")
    assert first == second
    assert provider.requests[0].last_text.endswith("Put into Welsh: Good morning")
    expect(button(page, "Stop")).to_have_count(0)
    page.reload()
    expect(page.get_by_text("Prompt · translate · Answers: 2")).to_be_visible()
    assert_accessible(page, "shots")

    button(page, "Conversations").click()
    expect(page.get_by_role("region", name="Remembered")).to_contain_text("Good morning")
    assert_accessible(page, "remembered")
    button(page, "Forget this").click()
    expect(page.get_by_role("region", name="Remembered")).to_have_count(0)

"""The chat in the language of its page."""

import re

import pytest
from playwright.sync_api import expect

from e2e.chat_pages import assert_accessible, button, chat_example, shows, visit
from tests.provider import Reply, call

BOOK = """app.command({
  name: "book", title: "Book", description: "Book a slot.", run: () => ({ booked: true }),
  input: { type: "object", properties: { at: { type: "string" }, day: { type: "string", format: "date" },
    order: { type: "string" }, price: { type: "number" }, seats: { type: "array" } } },
})"""
SLOT = {"at": "2027-01-02T15:41:00Z", "day": "2027-01-05", "order": "2027-01-06", "price": 1.125}


def speak(page, lang):
    page.evaluate("(lang) => { document.documentElement.lang = lang }", lang)


def write(page, label, text):
    page.get_by_role("textbox", name=label).fill(text)
    page.keyboard.press("Enter")


def fetched_languages(page):
    names = page.evaluate("performance.getEntriesByType('resource').map(({ name }) => name)")
    return [found[1] for name in names if (found := re.search(r"language-(\w+)\.js", name))]


def test_the_nearest_lang_is_followed_and_fetched_once_needed_under_the_documented_policy(page, site, hub):
    allowed = chat_example("text", "script-src", hub=hub).replace("\n", " ")
    site.headers["content-security-policy"] = "default-src 'none'; " + allowed.replace("-src", "-src 'self'", 1)
    visit(page, site, hub)
    assert fetched_languages(page) == []
    speak(page, "de")
    expect(page.get_by_text("Verbunden mit Counter")).to_be_visible()
    page.evaluate("""() => {
      const outer = document.querySelector("main").appendChild(document.createElement("div"));
      window.inner = outer.attachShadow({ mode: "open" }).appendChild(document.createElement("div"));
      inner.attachShadow({ mode: "open" }).append(document.querySelector("tabwire-chat"));
    }""")
    expect(button(page, "Senden")).to_be_visible()
    for lang, send in (("pt-BR", "Enviar"), ("sw", "Send"), ("ar", "إرسال")):
        page.evaluate("(lang) => { inner.lang = lang }", lang)
        expect(page.get_by_role("button", name=send, exact=True)).to_be_visible()
    expect(page.locator(".chat")).to_have_css("direction", "rtl")
    page.evaluate("inner.removeAttribute('lang')")
    expect(button(page, "Senden")).to_be_visible()
    assert fetched_languages(page) == ["de", "pt", "ar"]


def test_a_language_that_cannot_be_fetched_leaves_english(page, site, hub):
    page.route("**/language-fr.js", lambda route: route.abort())
    visit(page, site, hub)
    speak(page, "de")
    expect(button(page, "Senden")).to_be_visible()
    with page.expect_console_message(lambda message: '"fr" did not load' in message.text):
        speak(page, "fr")
    expect(page.get_by_text("Connected to Counter")).to_be_visible()


def test_the_hubs_messages_are_translated_after_a_reload_too_and_a_host_can_replace_any(page, site, hub, provider):
    provider.script(call("add", n=2), Reply(status=401))
    visit(page, site, hub)
    speak(page, "de")
    write(page, "Nachricht", "Plus zwei")
    expect(button(page, "Genehmigen")).to_be_visible()
    button(page, "Stopp").click()
    shows(page, "Es wurde auf Stopp gedrückt.")
    write(page, "Nachricht", "Noch einmal")
    shows(page, "hat den API-Schlüssel nicht akzeptiert.")
    page.reload()
    shows(page, "Stop was pressed.")
    speak(page, "ja")
    shows(page, "停止ボタンが押されました。")
    labels = {"call.stop_pressed": "Ours.", "composer.send": "Go"}
    page.locator("tabwire-chat").evaluate("(chat, labels) => { chat.labels = labels }", labels)
    shows(page, "Ours.")
    expect(button(page, "Go")).to_be_visible()


def test_a_headless_chat_gives_translated_messages_and_errors(page, site, hub, provider):
    provider.script(Reply(status=401))
    site.files["/"] = f"""<html lang="fr"><script type="module">
      import {{ createChat }} from "{hub.url}/sdk/headless.js";
      window.chat = createChat();</script>"""
    page.goto(site.origin())
    page.wait_for_function("window.chat?.state.loaded && chat.state.lang === 'fr'")
    refused = page.evaluate("chat.retry().catch((error) => [error.key, error.message, chat.translate(error)])")
    assert refused[:2] == ["chat.nothing_to_retry", "There is nothing to try again."]
    assert refused[2].endswith("rien à réessayer.")
    page.evaluate("chat.send('Bonjour')")
    page.wait_for_function("chat.state.messages.at(-1)?.error?.includes('pas accepté la clé')")


@pytest.mark.parametrize(
    ("lang", "box", "approve", "shown"),
    [
        ("de", "Nachricht", "Genehmigen", ["3. Jan. 2027", "0:41 GMT+9", "5. Jan. 2027", "1,125", "5.000 Einträge"]),
        ("ja", "メッセージ", "承認", ["2027年1月3日 0:41 JST", "2027年1月5日", "1.125", "5,000件"]),
        ("ar", "الرسالة", "موافقة", ["3 يناير 2027", "عدد العناصر"]),
    ],
)
def test_a_card_on_a_phone(browser, cleanup, site, hub, provider, tmp_path, lang, box, approve, shown):
    phone = {"viewport": {"width": 360, "height": 800}, "timezone_id": "Asia/Tokyo"}
    page = cleanup.enter_context(browser.new_context(**phone)).new_page()
    provider.script(call("book", **SLOT, seats=list(range(5000))), "OK")
    visit(page, site, hub)
    page.evaluate(f"void {BOOK}")
    speak(page, lang)
    page.get_by_role("textbox", name=box).fill("/book")
    expect(page.get_by_role("option", name="book")).to_be_visible()
    write(page, box, "Book it")
    for text in [*shown, SLOT["order"]]:
        expect(page.locator(".card")).to_contain_text(text)
    assert page.get_by_role("log").evaluate("(log) => log.scrollWidth <= log.clientWidth")
    assert_accessible(page)
    page.screenshot(path=tmp_path / f"{lang}.png")
    button(page, approve).click()
    shows(page, "OK")


def test_a_negative_number_keeps_its_sign_in_front_in_arabic(page, site, hub, provider):
    provider.script(call("add", n=-2))
    visit(page, site, hub)
    speak(page, "ar")
    write(page, "الرسالة", "Minus two")
    button(page, "تعديل").click()
    expect(page.get_by_label("Amount")).to_have_css("direction", "ltr")


def test_with_websockets_blocked_a_deployed_hub_has_words_for_a_customer(page, site, hub):
    deployed = "http://hub.test"
    page.route(
        f"{deployed}/**",
        lambda route: route.fulfill(response=route.fetch(url=route.request.url.replace(deployed, hub.url))),
    )
    page.route_web_socket("ws://hub.test/**", lambda socket: socket.close(code=1006))
    site.files["/"] = f'<html lang="en"><script type="module" src="{deployed}/sdk/chat.js"></script><tabwire-chat>'
    with page.expect_console_message(lambda message: "blocks WebSockets" in message.text):
        page.goto(site.origin())
    expect(page.get_by_text("your network or VPN may be blocking it")).to_be_visible()
    expect(page.locator(".chat")).not_to_contain_text("tabwire serve")
    speak(page, "de")
    expect(page.get_by_text("Ihr Netzwerk oder VPN")).to_be_visible()

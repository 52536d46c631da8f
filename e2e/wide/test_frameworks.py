"""The manual's examples in real Vite and Next.js apps, from the packed tarball, in development and in production."""

import json
from contextlib import ExitStack
from functools import cache

import httpx2
import pytest
from playwright.sync_api import expect

from e2e.controls import button, press, say
from e2e.wide.framework_apps import Next, React, Vue, free_port
from tests.manual import ROOT
from tests.provider import call

# The first test of each framework installs and builds its app.
pytestmark = pytest.mark.timeout(900)

FRAMEWORKS = {"react": React, "vue": Vue, "next": Next}
LARGE_ID = 725653563933458431


@pytest.fixture(scope="module")
def hub_port():
    """The builds name the hub's address, so each test's hub takes the same port."""
    return free_port()


@pytest.fixture(scope="module")
def origin_of(tmp_path_factory, hub_port):
    """Builds each app and starts each server once, on first use."""

    @cache
    def built(framework):
        app = FRAMEWORKS[framework](tmp_path_factory.mktemp(framework), hub_port)
        app.build()
        return app

    with ExitStack() as servers:
        yield cache(lambda framework, mode: servers.enter_context(built(framework).serving(mode)))


@pytest.fixture(params=["development", "production"])
def mode(request):
    return request.param


@pytest.fixture
def visit(page, origin_of, mode, start_hub, hub_port):
    """Opens a page of a framework's app. A warning or an error in the console fails the test."""
    complaints = []
    page.on("console", lambda message: message.type in ("warning", "error") and complaints.append(message.text))
    # A turn that waits for a route's commands in vain must fail its test, and not go on a little later.
    start_hub(port=hub_port, limits={"navigation_seconds": 600})
    yield lambda framework, path="/": page.goto(origin_of(framework, mode) + path, timeout=120_000)
    page.close()
    assert complaints == []


def heading(page, name):
    return page.get_by_role("heading", name=name, exact=True)


def labels(language):
    return json.loads((ROOT / f"client-js/src/i18n/languages/{language}.json").read_text())["labels"]


def test_next_renders_the_page_and_the_chats_tag_on_the_server_and_hydrates_them(page, visit, provider):
    html = visit("next", "/invoices").text()
    assert "<h1>Unpaid: <!-- -->7, 8</h1>" in html
    assert "<tabwire-chat" in html
    expect(page.get_by_text("Connected to Billing")).to_be_visible()
    provider.script(call("mark_paid", id=7), "Marked.")
    press(page, "Mark invoice 7 as paid")
    expect(page.get_by_text("Invoice 7, one of 2 unpaid")).to_be_visible()
    page.reload()
    expect(page.get_by_text("Invoice 7, one of 2 unpaid")).to_be_visible()
    press(page, "Approve")
    expect(heading(page, "Unpaid: 8")).to_be_visible()


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_one_turn_opens_a_lazy_route_and_calls_its_command_through_its_own_card(
    page, visit, provider, origin_of, mode, framework
):
    # `next dev` compiles a route when it is first asked for, which on a busy machine takes longer than a turn waits.
    httpx2.get(f"{origin_of(framework, mode)}/invoices", timeout=120, trust_env=False)
    visit(framework)
    expect(page.get_by_text("Connected to Billing")).to_be_visible()
    page.evaluate("window.sameDocument = true")
    provider.script(call("go_to", path="/invoices"), call("mark_paid", id=7), "Marked. Back to the [start](/).")
    press(page, "Mark invoice 7 as paid")
    press(page, "Approve")
    expect(page.get_by_text("Invoice 7, one of 2 unpaid")).to_be_visible()
    expect(heading(page, "Unpaid: 7, 8")).to_be_visible()
    press(page, "Approve")
    expect(heading(page, "Unpaid: 8")).to_be_visible()
    page.get_by_role("link", name="start").click()
    expect(heading(page, "Unpaid: 8")).to_be_hidden()
    assert page.evaluate("[location.pathname, window.sameDocument]") == ["/", True]

    say(page, "Thanks")
    expect(page.get_by_text("Done.", exact=True)).to_be_visible()
    assert ["mark_paid" in request.tools for request in provider.requests[:2]] == [False, True]
    assert "Not available at the moment: mark_paid" in provider.requests[3].last_text
    seen = [request.text.replace("\\", "").replace(" ", "") for request in provider.requests]
    assert '"route":"/invoices"' in seen[1]
    assert '"unpaid":[7,8]' in seen[1]
    assert '"unpaid":[8]' in seen[2]


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_language_is_fetched_only_once_the_page_asks_for_it(page, visit, provider, framework):
    scripts = []
    page.on("requestfinished", lambda request: request.resource_type == "script" and scripts.append(request))

    def fetched(language):
        words = labels(language)["composer.no_commands"]
        # A bundler may escape what is not ASCII.
        plain = max("".join(letter if letter.isascii() else "\n" for letter in words).splitlines(), key=len)
        return any(plain in request.response().text() for request in scripts)

    visit(framework)
    expect(page.get_by_text("Connected to Billing")).to_be_visible()
    provider.script(call("go_to", path="/"))
    say(page, "Go")
    expect(button(page, "Approve")).to_be_visible()
    assert not fetched("de")
    page.evaluate("document.documentElement.lang = 'de'")
    expect(button(page, labels("de")["card.approve"])).to_be_visible()
    assert fetched("de")
    assert not fetched("nl")


@pytest.mark.parametrize("framework", ["react", "vue"])
def test_the_counter_runs_two_calls_of_one_card(page, visit, provider, framework):
    visit(framework, "/counter.html")
    provider.script([call("add", n=2), call("add", n=3)], "Added.")
    say(page, "Add 2, then 3")
    press(page, "Approve all")
    expect(page.get_by_text("Added.")).to_be_visible()
    expect(heading(page, "Count: 5")).to_be_visible()


def test_the_editors_panel_shows_its_own_card(page, visit, provider):
    visit("react", "/editor.html")
    provider.script(call("rename", to="Q3 plan"))
    page.locator("[part~=launcher]").click()
    press(page, "Call it Q3 plan")
    expect(page.get_by_role("insertion")).to_have_text("Q3 plan")
    press(page, "Approve")
    expect(heading(page, "Q3 plan")).to_be_visible()


@pytest.mark.parametrize(
    ("path", "ask"),
    [("/use-chat.html", lambda page: press(page, "Ask")), ("/assistant-ui.html", lambda page: say(page, "Rename"))],
    ids=["plain", "assistant-ui"],
)
def test_an_interface_on_use_chat_rejects_and_after_a_reload_approves_the_exact_card(page, visit, provider, path, ask):
    visit("react", path)
    provider.script(call("rename", to="Wrong"), call("rename", to="Q3 plan", id=LARGE_ID), "Renamed.")
    ask(page)
    expect(page.get_by_role("insertion")).to_have_text("Wrong")
    press(page, "Reject")
    expect(page.get_by_role("insertion")).to_have_text("Q3 plan")
    page.reload()
    expect(page.get_by_role("insertion")).to_have_text("Q3 plan")
    page.get_by_text("Exact payload").last.click()
    expect(page.get_by_text(str(LARGE_ID))).to_be_visible()
    expect(heading(page, "Untitled")).to_be_visible()
    press(page, "Approve")
    expect(page.get_by_text("Renamed.")).to_be_visible()
    expect(heading(page, "Q3 plan")).to_be_visible()
    expect(button(page, "Approve")).to_be_hidden()

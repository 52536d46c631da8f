"""A chatbot drives the demo map in Chromium, through the real SDKs."""

import json
import re

import pytest
from playwright.sync_api import expect

from e2e.controls import button, say
from e2e.demo_pages import approve, await_group, card, demo_options, features, reply, shapes, visit
from e2e.real_tabs import real_browser
from tests.hubs import eventually
from tests.provider import call

CIRCLE = call("draw_circle", place="Paris", radius=50)


@pytest.fixture
def wire():
    return "anthropic"


both_sdks = pytest.mark.parametrize("wire", ["anthropic", "openai"])


@pytest.fixture
def hub(start_hub, wire):
    return start_hub(wire, **demo_options())


def open_map(context, hub, query=""):
    page = visit(context, f"{hub.demo_url}/map/{query}")
    await_group(page, 1)
    return page


@both_sdks
def test_a_circle_waits_for_approval_through_a_reload_and_expires_with_its_conversation(context, hub, provider):
    provider.script(CIRCLE, "There it is.", call("remove_all"))
    page = open_map(context, hub)
    button(page, "Draw a 50 km circle around Paris").click()
    for text in (hub.demo_url, "draw_circle", "Paris", "50", "Draws a circle of 50 km around Paris, France."):
        expect(card(page)).to_contain_text(text)
    expect(shapes(page, "ghost")).to_have_count(1)

    page.reload()
    expect(shapes(page, "ghost")).to_have_count(1)
    expect(features(page)).to_have_count(0)
    approve(page, "Paris")
    expect(reply(page)).to_have_text("There it is.")
    expect(features(page)).to_have_text(["50 km around Paris"])
    expect(shapes(page, "drawn")).to_have_count(1)
    expect(shapes(page, "ghost")).to_have_count(0)
    assert '"center":"48.853, 2.349"' in provider.requests[-1].results[0]

    say(page, "Clear the map")
    expect(card(page)).to_contain_text("Removes “50 km around Paris”.")
    hub.advance(hours=25)
    expect(card(page)).to_have_count(0)
    expect(page.get_by_text("There it is.")).to_have_count(0)
    expect(features(page)).to_have_text(["50 km around Paris"])
    assert not any(b"There it is." in file.read_bytes() for file in hub.data.iterdir() if file.is_file())


@both_sdks
def test_a_rejected_call_draws_nothing_and_a_turn_of_several_steps_can_be_undone(context, hub, provider):
    provider.script(CIRCLE, "As you wish.")
    page = open_map(context, hub)
    say(page, "Circle Paris")
    page.get_by_label("Reason").fill("Wrong city")
    button(page, "Reject").click()
    expect(reply(page)).to_have_text("As you wish.")
    expect(page.locator("path.shape")).to_have_count(0)
    assert "Wrong city" in provider.requests[-1].results[0]

    provider.script(
        call("add_marker", place="Lisbn"),
        [call("add_marker", place="Lisbon", label="<b>Home</b>"), call("add_marker", place="Porto")],
        call("remove_feature", feature="the Porto pin"),
        "Marked.",
    )
    say(page, "Mark Lisbn")
    approve(page, 'Did you mean "Lisbon, Portugal"')
    expect(card(page)).to_contain_text("Marks Porto, Portugal.")
    button(page, "Approve all").click()
    approve(page, "Removes “Porto”.")
    expect(reply(page)).to_have_text("Marked.")
    expect(features(page)).to_have_text(["<b>Home</b>"])
    assert 'Did you mean "Lisbon, Portugal"' in provider.requests[-3].results[0]

    button(page, "Undo").click()
    expect(page.get_by_text("Undone", exact=True)).to_have_count(3)
    expect(features(page)).to_have_count(0)


@both_sdks
def test_a_chat_in_another_tab_asks_which_app_to_pair_and_goes_on(context, hub, provider):
    provider.script(CIRCLE, "Drawn over there.")
    map_page = open_map(context, hub)
    other = visit(context, f"{hub.demo_url}/incidents/?bot=cartographer")
    say(other, "Circle Paris")
    button(card(other), "Pair").click()
    approve(other, "Paris, France")
    expect(reply(other)).to_have_text("Drawn over there.")
    expect(features(map_page)).to_have_text(["50 km around Paris"])


def test_clearing_asks_again_when_the_map_changed_under_the_card(context, hub, provider):
    provider.script([CIRCLE, call("add_marker", place="Lyon"), call("add_marker", place="Nice")], call("remove_all"))
    page = open_map(context, hub)
    say(page, "Draw, then clear")
    button(page, "Approve all").click()
    expect(card(page)).to_contain_text("Removes 3 features.")
    button(page, "Remove Nice").click()
    approve(page, "remove_all")
    expect(card(page)).to_contain_text("The app changed since you were asked")
    expect(features(page)).to_have_count(2)
    approve(page, "Removes 2 features.")
    expect(features(page)).to_have_count(0)


def test_a_bound_polygon_takes_its_presets_and_crosses_the_antimeridian_the_short_way(context, hub, provider):
    provider.script(call("draw_restricted_zone", places=["Suva", "Apia", "Nuku'alofa"]))
    page = open_map(context, hub, "?bot=cartographer")
    page.emulate_media(reduced_motion="no-preference")
    say(page, "Close the sea between Fiji, Samoa and Tonga")
    approve(page, "Apia, Samoa")
    zone = shapes(page, "drawn")
    expect(zone).to_have_attribute("fill", "url(#stripes-red)")
    expect(zone).to_have_attribute("stroke-width", "4")
    expect(zone).to_be_in_viewport(ratio=1)
    expect(page.locator(".label", has_text="Apia")).to_have_count(1)
    tools = provider.requests[0].tools
    for alias in ("draw_restricted_zone", "draw_service_area"):
        assert list(tools[alias]["input"]["properties"]) == ["places"]


PLACES = {
    "paris": "Paris, France",
    "Paris, Texas": "Paris, Texas, United States",
    "paris tx usa": "Paris, Texas, United States",
    "Paris, Île-de-France, France": "Paris, France",
    "London, Ontario": "London, Ontario, Canada",
    "Zurich": "Zürich, Switzerland",
    "Lodz": "Łódź, Poland",
    "München": "Munich, Germany",
    "Cologne": "Cologne, Germany",
    "St. Petersburg": "Saint Petersburg, Russia",
    "New York": "New York, New York, United States",
    "Georgia": "Georgia",
    "the UK": "United Kingdom",
    "33.9° S, 151.2° E": "-33.9, 151.2",
}
UNKNOWN = {"Londn": 'Did you mean "London, England', "Paris, Germany": '"Paris, France"', "91, 2": "not on the globe"}


def test_places_are_found_as_people_write_them_and_the_view_is_state(context, hub, provider):
    moves = [call("set_view", place=place) for place in [*PLACES, *UNKNOWN, "Tokyo"]]
    provider.script([*moves, call("zoom", direction="out", steps=2)], "Seen.", "Japan.")
    page = open_map(context, hub, "?bot=cartographer")
    say(page, "Take me round the world")
    expect(reply(page)).to_have_text("Seen.")
    results = provider.requests[-1].results
    assert [json.loads(result)["place"] for result in results[: len(PLACES)]] == list(PLACES.values())
    for advice, result in zip(UNKNOWN.values(), results[len(PLACES) : -2], strict=True):
        assert advice in result
    say(page, "Where am I?")
    expect(reply(page)).to_have_text("Japan.")
    assert r"\"zoom\":7,\"near\":\"Tokyo\"" in provider.requests[-1].text


def test_a_hidden_map_answers_and_shows_the_result_when_it_is_looked_at(start_hub, tmp_path, launch_options):
    bindings = [{"tool": f"command:map/{name}", "approval": False} for name in ("draw_circle", "zoom")]
    hub = start_hub(demo=True, load=[{"name": "trusting", "bindings": bindings}])
    with real_browser(tmp_path, launch_options) as browser:
        map_tab = browser.open(f"{hub.demo_url}/map/")
        eventually(lambda: hub.inner.presence.apps)
        other = browser.open(f"{hub.demo_url}/config.js")
        map_tab.until("document.hidden")
        other.until("location.pathname === '/config.js'")
        view = other.evaluate(f"""(async () => {{
            const app = (await import("{hub.url}/sdk/tabwire.js")).connect({{ name: "remote" }});
            await app.call("map", "draw_circle", {{ place: "Tokyo", radius: 50 }}, {{ bot: "trusting" }});
            return app.call("map", "zoom", {{ direction: "out" }}, {{ bot: "trusting" }});
        }})()""")
        assert view["center"].startswith("35.6")

        map_tab.send("Page.bringToFront")
        map_tab.until("""!document.hidden
            && [...document.querySelectorAll(".label")].some((label) => label.textContent === "Tokyo")
            && [...document.querySelectorAll("path.drawn")].some((path) => path.getBBox().width > 10)""")


def test_the_smallest_embedded_model_draws_a_circle(context, start_hub):
    """A model of 135 million parameters cannot choose among nine commands, so its bot has one."""
    binding = {"tool": "command:map/draw_circle", "parameters": {"color": {"omit": True}}}
    # The engine's threads wait for each other, which is very slow on a busy machine.
    env = {"TABWIRE_MODEL": "local:HuggingFaceTB/SmolLM2-135M-Instruct", "LLAMA_ARG_THREADS": "1"}
    hub = start_hub(None, env, demo=True, load=[{"name": "circles", "bindings": [binding]}])
    page = open_map(context, hub, "?bot=circles")
    say(page, "Draw a 50 km circle around Paris")
    expect(page.get_by_text("This is a small model.")).to_be_visible()
    expect(card(page).or_(page.get_by_role("alert")).or_(reply(page)).first).to_be_visible(timeout=140_000)
    approve(page, "Paris")
    expect(features(page)).to_have_text([re.compile("km around Paris")])

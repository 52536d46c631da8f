"""Plugins and outside MCP servers, as an author uses them in the Studio."""

import json
from pathlib import Path

from playwright.sync_api import expect

from e2e.controls import button
from e2e.studio import assert_accessible, saved, sign_in
from tests.features.plugins.apis import Api, documented_definitions, publish
from tests.features.plugins.tracker import TOKEN, tracker
from tests.manual import example
from tests.provider import call


def field(within, label):
    return within.get_by_label(label, exact=True)


def add(within, noun, number):
    button(within, f"Add {noun}").click()
    return within.get_by_role("group", name=f"{noun} {number}", exact=True)


def create(page, noun, title):
    button(page, f"New {noun}").click()
    field(page, "Title").fill(title)
    button(page, "Create").click()


def enter(page, label, text):
    field(page, label).fill(text)
    field(page, label).press("Enter")


def test_the_weather_plugin_is_built_tried_with_no_endpoint_bound_and_asks_for_the_day(hub, provider, page, cleanup):
    sign_in(page, hub, "plugins")
    create(page, "plugin", "Weather Forecast")
    button(page, "Add method").click()
    field(page, "Method name").fill("query-weather")
    field(page, "Method description").fill("This is used to query weather forecast information")
    enter(page, "Reference questions", "How is the weather in Beijing?")
    for number, (name, about) in enumerate([("address", "The place"), ("day", "The date")], 1):
        parameter = add(page, "parameter", number)
        field(parameter, "Name").fill(name)
        field(parameter, "Description").fill(about)
    example = add(page, "example", 1)
    field(example, "The person says").fill("Can you check the weather?")
    field(example, "The bot replies").fill("Where, and on which day?")
    for number, (name, value) in enumerate([("Weather", "Sunny"), ("Temperature", "21")], 1):
        row = add(page, "field", number)
        field(row, "Name").fill(name)
        field(row, "Value").fill(value)
    field(page, "Show the response").select_option("A table")

    trial = page.get_by_role("region", name="Try it")
    provider.script(call("query_weather", address="Beijing", day="tomorrow"), "It will be sunny.")
    enter(trial, "Question", "What's the weather like in Beijing tomorrow?")
    expect(trial.get_by_role("list", name="Retrieved methods")).to_contain_text("query-weather0.")
    expect(trial.get_by_role("cell", name="Sunny")).to_be_visible()
    expect(trial.get_by_text("tomorrow", exact=True)).to_be_visible()
    expect(trial).to_contain_text("It will be sunny.")
    assert_accessible(page, "plugin-response")

    api = cleanup.enter_context(Api())
    api.answer = lambda seen: {"Weather": "Light snow", "Temperature": -2}
    field(page, "Endpoint").fill(f"{api.url}/query-weather")
    saved(page)
    assert_accessible(page, "plugin-method")
    page.get_by_role("navigation", name="Parts of").get_by_role("link", name="Settings").click()
    field(page, "Avatar").fill("🌤️")
    field(page, "Introduction").fill("This is a weather query plugin")
    button(page, "Publish").click()
    expect(page.get_by_text("Published v1")).to_be_visible()
    assert_accessible(page, "plugin-settings")

    page.get_by_role("link", name="Bots", exact=True).click()
    create(page, "bot", "Forecaster")
    button(page, "Add tool").click()
    button(page, "Plugins").click()
    page.get_by_role("checkbox", name="Query weather").check()
    button(page, "Add 1 tool").click()
    saved(page)
    provider.script("For which day?", call("query_weather", address="Beijing", day="today"), "Snow, and -2 °C.")
    enter(page, "Message", "How is the weather in Beijing?")
    expect(page.get_by_text("For which day?", exact=True).first).to_be_visible()
    assert "Where, and on which day?" in provider.requests[-1].tools["query_weather"]["description"]
    assert api.seen == []
    enter(page, "Message", "Today")
    expect(page.get_by_role("cell", name="Light snow")).to_be_visible()
    expect(page.get_by_text("Snow, and -2 °C.").first).to_be_visible()
    assert [seen.query for seen in api.seen] == [{"address": ["Beijing"], "day": ["today"]}]


def test_plugins_come_from_the_official_list_and_from_an_openapi_file(hub, page):
    sign_in(page, hub, "plugins")
    button(page, "Official plugins").click()
    button(page, "Add International weather").click()
    expect(page.get_by_text("Added")).to_be_visible()
    button(page, "Add Stock quote").click()
    expect(button(page, "Add its key")).to_be_visible()
    assert_accessible(page, "plugins-official")
    button(page, "Close").click()
    expect(page.get_by_role("row", name="International weather")).to_contain_text("Published v1")

    button(page, "Import OpenAPI").click()
    field(page, "OpenAPI file").set_input_files(Path(__file__).parent.parent / "tests/features/plugins/library.yaml")
    page.get_by_role("checkbox", name="put_books_id").uncheck()
    expect(page.get_by_text("POST /covers: Its body is multipart/form-data")).to_be_visible()
    assert_accessible(page, "plugins-import")
    button(page, "Import 1 method").click()
    expect(field(page, "Method name")).to_have_value("list_books")


def test_an_author_searches_and_chooses_among_2000_operations(hub, page):
    paths = {f"/things/{n}": {"get": {"operationId": f"read{n}", "summary": f"Shelf {n % 7}"}} for n in range(2000)}
    file = {"openapi": "3.0.0", "servers": [{"url": "https://things.test"}], "paths": paths}
    sign_in(page, hub, "plugins")
    button(page, "Import OpenAPI").click()
    upload = {"name": "things.json", "mimeType": "application/json", "buffer": json.dumps(file).encode()}
    field(page, "OpenAPI file").set_input_files(upload)
    button(page, "Select all").click()
    expect(button(page, "Import 2,000 methods")).to_be_disabled()
    button(page, "Clear all").click()
    field(page, "Search operations").fill("READ199 shelf")
    button(page, "Select these").click()
    assert_accessible(page, "plugins-import-large")
    button(page, "Import 11 methods").click()
    expect(button(page, "Remove read1999")).to_be_visible()


def test_a_host_page_is_handed_the_call(hub, provider, page, site):
    forecast, forecaster = documented_definitions()
    publish(hub, forecast | {"calling": "host", "base_url": site.origin()}, forecaster)
    script = example("docs/plugins.md", "js")
    site.files["/"] = f"""<script type="module" src="{hub.url}/sdk/chat.js"></script>
        <tabwire-chat bot="forecaster"></tabwire-chat><script type="module">{script}</script>"""
    page.goto(site.origin())
    provider.script(call("query_weather", address="Oslo", day="today"), "Asked.")
    enter(page, "Message", "Weather in Oslo today?")
    expect(page).to_have_title("Weather in Oslo, today")
    assert not any("weather" in path for path in site.requested)


def test_an_mcp_server_is_added_and_its_tools_can_be_bound(hub, page):
    hub.api.put("/secrets/tracker_token", json={"value": TOKEN})
    with tracker() as server:
        sign_in(page, hub, "mcp-servers")
        create(page, "MCP server", "Tracker")
        field(page, "URL").fill(server.url)
        button(page, "Refresh tools").click()
        expect(page.get_by_role("alert")).to_contain_text("Check its credential")
        field(add(page, "credential", 1), "Secret").select_option("tracker_token")
        button(page, "Refresh tools").click()
        expect(page.get_by_text("Close a ticket.")).to_be_visible()
    button(page, "Publish").click()
    expect(page.get_by_text("Published v1")).to_be_visible()
    assert_accessible(page, "mcp-server")
    [tool] = [tool for tool in hub.api.get("/tools").json() if tool["ref"] == "mcp:tracker/close_ticket"]
    assert tool["approval"]

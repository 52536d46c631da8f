"""The official MCP client draws on the demo map, after approval in the page."""

import json

import pytest
from playwright.sync_api import expect

from e2e.controls import button
from e2e.demo_pages import approve, await_group, demo_options, features, visit
from e2e.studio import assert_accessible, sign_in
from tests.features.mcp.clients import over_http, over_stdio


@pytest.fixture
def hub(start_hub):
    return start_hub(**demo_options())


@pytest.mark.parametrize("transport", ["http", "stdio"])
def test_a_client_set_up_from_the_studio_draws_on_a_map_that_opens_later(context, page, hub, transport):
    sign_in(page, hub, "settings/mcp")
    if transport == "http":
        button(page, "Create a token").click()
        line = page.get_by_role("figure", name="HTTP command")
        expect(line).to_contain_text(f'{hub.url}/mcp --header "Authorization: Bearer twt_')
        assert_accessible(page, "mcp")
        client = over_http(hub, line.locator("code").inner_text().rpartition(" ")[2].strip('"'))
    else:
        configuration = json.loads(page.get_by_role("figure", name="Configuration").locator("code").inner_text())
        client = over_stdio(**configuration["mcpServers"]["tabwire"])
    with client as agent:
        assert "call_command" in agent.tools()
        assert agent.call("list_apps")["apps"] == []
        map_page = visit(context, f"{hub.demo_url}/map/")
        await_group(map_page, 1)
        assert "draw_circle" in [each["name"] for each in agent.call("describe_app", app="map")["commands"]]

        circle = {"place": "Paris", "radius": 50}
        pending = agent.call("call_command", app="map", command="draw_circle", arguments=circle, wait=0.5)
        assert pending["status"] == "pending"
        expect(features(map_page)).to_have_count(0)
        approve(map_page, "Paris")
        assert agent.call("get_call", call_id=pending["call_id"])["status"] == "ok"
        expect(features(map_page)).to_have_text(["50 km around Paris"])

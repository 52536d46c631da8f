"""One conversation across the incident table and the map."""

import json
import math
import re

import pytest
from playwright.sync_api import expect

from e2e.controls import button, say
from e2e.demo_pages import DEMO, approve, await_group, card, demo_options, features, reply, shapes, visit
from e2e.sdk_pages import chat_tag
from tests.provider import call

JOB = "Plot the selected rows, draw a zone around them and flag everything inside it"


@pytest.fixture(scope="module")
def rows():
    return json.loads((DEMO / "incidents/rows.json").read_bytes())


@pytest.fixture
def hub(start_hub):
    return start_hub(**demo_options())


@pytest.fixture
def sites(start_hub, site):
    """The demo's pages on three sites, which share no storage. Returns each page's origin."""
    origins = {name: site.origin(f"{name}.test") for name in ("map", "incidents", "dashboard")}
    hub = start_hub(**demo_options(*origins.values()))
    for name in origins:
        site.files |= {f"/{name}/{file.name}": file.read_bytes() for file in (DEMO / name).iterdir()}
        site.files[f"/{name}/"] = site.files[f"/{name}/index.html"]
    site.files |= {path: hub.client().get(hub.demo_url + path).text for path in ("/config.js", "/config.json")}
    return origins


def within_km(rows, center, km):
    """By the chord through the globe, which is not how the page does it."""

    def in_space(lat, lon):
        lat, lon = math.radians(lat), math.radians(lon)
        return math.cos(lat) * math.cos(lon), math.cos(lat) * math.sin(lon), math.sin(lat)

    middle, chord = in_space(*map(float, center.split(","))), 2 * math.sin(km / 6371.0088 / 2)
    return [row for row in rows if math.dist(middle, in_space(row["lat"], row["lon"])) <= chord]


def counts(table):
    return table.locator("footer output")


def last_result(request):
    return json.loads(request.results[-1].splitlines()[-1])


def selected_rows_handle(request):
    return re.search(r'"selected_rows" above is only a sample.*?"(handle:\w+)"', request.last_text)[1]


def plot_by_handle(request):
    return call("plot_rows", rows=selected_rows_handle(request))


def do_the_job(provider, rows, chat, table, map_page, plot=plot_by_handle, *, two_sites=False):
    """Between two sites there are no previews, since a page gets nothing of the other's before approval."""
    """The model works only from what it is sent, and the person widens its zone before approving."""
    provider.script(
        plot,
        lambda request: call("draw_circle", **last_result(request)["zone"]),
        lambda request: call("flag_in_circle", **{key: last_result(request)[key] for key in ("center", "radius_km")}),
        "All flagged.",
    )
    table.get_by_label("Search incidents").fill("paris")
    table.get_by_label("Severity", exact=True).select_option("low")
    expect(counts(table)).to_contain_text("of 5,000")
    table.get_by_label("Select all shown").check()
    chosen = [row for row in rows if "paris" in row["town"].lower() and row["severity"] == "low"]
    expect(counts(table)).to_contain_text(f"{len(chosen)} selected · 0 flagged")

    say(chat, JOB)
    approve(chat, "plot_" if two_sites else f"Plots {len(chosen)} points.")
    expect(card(chat)).to_contain_text("draw_circle" if two_sites else "Draws a circle")
    expect(shapes(map_page, "ghost")).to_have_count(0 if two_sites else 1)
    button(chat, "Edit").click()
    card(chat).get_by_label("Radius").fill("120")
    button(chat, "Approve").click()

    expect(card(chat)).to_contain_text("flag_in_circle")
    inside = within_km(rows, last_result(provider.requests[-1])["center"], 120)
    assert len(inside) > len(chosen)
    expect(table.locator("tr.pending").first).to_be_visible(visible=not two_sites)
    expect(counts(table)).to_contain_text(" 0 flagged")
    approve(chat, "flag_in_circle" if two_sites else f"Flags {len(inside)} incidents.")
    expect(reply(chat)).to_have_text("All flagged.")
    expect(counts(table)).to_contain_text(f" {len(inside)} flagged")
    expect(features(map_page)).to_have_text([f"{len(chosen)} points", re.compile("^120 km around")])
    assert not any(f'\\"id\\":\\"{chosen[-1]["id"]}' in request.text for request in provider.requests)
    assert f'\\"id\\":\\"{chosen[0]["id"]}' in provider.requests[0].text, "The model sees a sample."

    button(chat, "Undo").click()
    expect(features(map_page)).to_have_count(0)
    expect(counts(table)).to_contain_text(f"{len(chosen)} selected · 0 flagged")


def pair(chat, title):
    choice = button(chat.get_by_role("listitem").filter(has_text=title), "Pair").first
    expect(choice).to_be_visible()  # Unlike a click, this shows the page when it fails.
    choice.click()


def test_the_job_in_separate_tabs_from_the_hubs_page(context, hub, provider, rows):
    table, map_page = (visit(context, f"{hub.demo_url}/{name}/") for name in ("incidents", "map"))
    chat = visit(context, hub.launch_link())
    pair(chat, "Incidents")
    pair(chat, "Map")
    do_the_job(provider, rows, chat, table, map_page)


def test_the_job_from_a_chat_in_the_page_after_linking_two_sites(context, sites, provider, rows):
    table, map_page = (visit(context, f"{sites[name]}/{name}/") for name in ("incidents", "map"))
    for page in (map_page, table):
        button(page, "Apps").click()
        expect(page.get_by_text("In this page")).to_be_visible()
        expect(button(page, "Pair")).to_have_count(0)
        button(page, "Link another site").click()
    button(map_page, "Get a code").click()
    expect(map_page.locator(".link-code")).not_to_be_empty()
    table.get_by_label("Link code").fill(map_page.locator(".link-code").inner_text())
    button(table, "Link").click()
    pair(table, sites["map"])
    expect(button(table, "Remove Map")).to_be_visible()
    button(table, "Apps").click()
    do_the_job(provider, rows, table, table, map_page, two_sites=True)


def test_an_embedded_bot_finds_a_map_that_was_open_before_its_site_was_allowed(context, start_hub, site, provider):
    shop = site.origin("shop.test")
    hub = start_hub(**demo_options(shop) | {"allow_origin": []})
    map_page = visit(context, f"{hub.demo_url}/map/")
    expect(map_page.get_by_text("Connected to Map")).to_be_visible()
    hub.api.post("/origins", json={"origin": shop}).raise_for_status()
    site.files["/"] = chat_tag(hub).replace("<tabwire-chat>", '<tabwire-chat bot="cartographer">')
    page = visit(context, shop)
    provider.script(call("set_view", place="Lisbon"), "Moved.")
    say(page, "Show Lisbon")

    button(map_page, "Apps").click()
    for each in (map_page, page):
        button(each, "Link another site").click()
    button(map_page, "Get a code").click()
    expect(map_page.locator(".link-code")).not_to_be_empty()
    page.get_by_label("Link code").fill(map_page.locator(".link-code").inner_text())
    button(page, "Link").click()
    button(page, "Pair").click()
    expect(map_page).to_have_title(re.compile("Lisbon"))


def test_on_a_phone_the_dashboard_shows_the_map_the_table_and_the_chat(browser, hub):
    with browser.new_context(viewport={"width": 360, "height": 740}, is_mobile=True) as phone:
        page = visit(phone, f"{hub.demo_url}/dashboard/")
        expect(page.get_by_title("Map", exact=True).first).to_be_in_viewport(ratio=1)
        table = page.locator("iframe[name=incidents]")
        expect(table.content_frame.get_by_label("Select INC-0005")).to_be_attached()
        table.scroll_into_view_if_needed()
        expect(table.content_frame.get_by_label("Select INC-0005")).to_be_in_viewport()
        page.get_by_role("link", name="Chat").click()
        expect(page.get_by_role("textbox", name="Message")).to_be_in_viewport()
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def open_dashboard(context, url):
    page = visit(context, url)
    await_group(page, 2)
    return page, page.frame("incidents"), page.frame("map")


def test_the_job_in_iframes_on_different_sites(context, sites, provider, rows):
    url = f"{sites['dashboard']}/dashboard/?map={sites['map']}&incidents={sites['incidents']}"
    page, table, map_frame = open_dashboard(context, url)
    assert table.url.startswith(sites["incidents"])
    assert map_frame.url.startswith(sites["map"])
    do_the_job(provider, rows, page, table, map_frame, plot=call("plot_selected_rows"), two_sites=True)


def metric(page, label):
    return page.locator(f"tabwire-metric[label={label}]").get_by_role("status")


def test_buttons_and_metrics_work_with_no_model(context, hub, provider, rows):
    page, table, map_frame = open_dashboard(context, f"{hub.demo_url}/dashboard/?map=http://unlisted.test")
    assert map_frame.url.startswith(hub.demo_url)
    expect(metric(page, "Shown")).to_have_text("5,000")
    critical = [row["id"] for row in rows if row["severity"] == "critical"]
    button(page, "Critical only").click()
    expect(metric(page, "Shown")).to_have_text(str(len(critical)))
    table.get_by_label(f"Severity of {critical[0]}").select_option("low")
    expect(metric(page, "Shown")).to_have_text(str(len(critical) - 1))
    button(table, "id").click()
    table.get_by_label(f"Flag {critical[-1]}").click()
    expect(metric(page, "Flagged")).to_have_text("1")
    button(page, "Clear flags").click()
    approve(page, "Takes the flag off 1 incident.")
    expect(metric(page, "Flagged")).to_have_text("0")
    assert provider.requests == []


def test_the_selection_is_shared_both_ways(context, hub, provider):
    provider.script(call("plot_selected_rows"), "Plotted.", "One.")
    page, table, map_frame = open_dashboard(context, f"{hub.demo_url}/dashboard/")
    table.get_by_label("Select INC-0002").check()
    say(page, "Plot it")
    approve(page, "Plots 1 point.")
    expect(reply(page)).to_have_text("Plotted.")

    table.get_by_label("Select INC-0002").uncheck()
    table.get_by_label("Select INC-0003").check()
    say(page, "How many are selected?")
    expect(reply(page)).to_have_text("One.")
    assert re.search(r'Paired app "map".*"selection":\["INC-0003"\]', provider.requests[-1].last_text)

    map_frame.locator("#map").click(modifiers=["Shift"])  # The map is centred on the one dot.
    expect(metric(page, "Selected")).to_have_text("2")
    map_frame.locator("#map").click()
    expect(table.get_by_label("Select INC-0003")).not_to_be_checked()
    expect(table.get_by_label("Select INC-0002")).to_be_checked()


def test_all_rows_go_by_handle_and_a_polygon_flags_what_it_holds(context, hub, provider, rows):
    provider.script(
        call("ask", question="Nothing is selected. Plot which?", choices=["All of them", "None"]),
        call("list_rows", which="all"),
        lambda request: call("plot_rows", rows=re.search(r"handle:\w+", request.results[0])[0]),
        call("draw_polygon", places=["48, 2", "50, 2", "50, 9", "48, 9"]),
        lambda request: call("flag_in_polygon", corners=last_result(request)["corners"]),
    )
    page, _, map_frame = open_dashboard(context, f"{hub.demo_url}/dashboard/")
    say(page, "Plot the rows and flag a box")
    button(page, "All of them").click()
    approve(page, "Plots 5,000 points.")
    approve(page, "4 corners")
    inside = sum(48 < row["lat"] < 50 and 2 < row["lon"] < 9 for row in rows)
    approve(page, f"Flags {inside:,} incidents.")
    expect(metric(page, "Flagged")).to_have_text(f"{inside:,}")
    expect(features(map_frame)).to_have_text(["5,000 points", "Zone of 4 corners"])
    assert not any("INC-2500" in request.text for request in provider.requests)


def test_two_maps_are_addressed_singly_together_or_by_asking(context, hub, provider):
    first = visit(context, f"{hub.demo_url}/map/")
    await_group(first, 1)
    second = visit(context, f"{hub.demo_url}/map/")
    button(first, "Apps").click()
    pair(first, "Map")
    button(first.get_by_role("listitem").filter(has_text="(map 2)"), "Show me").click()
    expect(second).to_have_title(re.compile("^👉"))
    button(first, "Apps").click()

    provider.script(
        call("add_marker", place="Oslo", app_instance="map 2"),
        call("add_marker", place="Rome", app_instance="all"),
        call("add_marker", place="Riga"),
        "Marked.",
    )
    say(first, "Mark some cities")
    approve(first, "Oslo")
    button(first, "Approve all").click()
    expect(card(first)).to_contain_text("more than one map")
    pair(card(first), "(map)")
    approve(first, "Riga")
    expect(reply(first)).to_have_text("Marked.")
    expect(features(first)).to_have_text(["Rome", "Riga"])
    expect(features(second)).to_have_text(["Oslo", "Rome"])

"""What a person does in the demo's pages."""

from importlib.resources import files
from pathlib import Path

from playwright.sync_api import expect

from e2e.controls import button
from tabwire.core.definitions.files import read_definitions
from tests.hubs import KINDS

DEMO = Path(str(files("tabwire"))) / "static/demo"


def demo_options(*origins):
    """For `start_hub`: what `tabwire demo` serves and loads, open to these origins too."""
    usage = {"usage": {"origins": list(origins)}} if origins else {}
    bots = [
        bot.model_dump(exclude_unset=True) | (usage if bot.kind == "bot" else {})
        for bot in read_definitions(KINDS, [DEMO / "bots"])
    ]
    return {"demo": True, "load": bots, "allow_origin": list(origins)}


def visit(context, url):
    page = context.new_page()
    page.emulate_media(reduced_motion="reduce")  # With no GPU, the map's flights cost seconds.
    page.goto(url)
    return page


def card(page):
    return page.locator("tabwire-chat .card, .tabwire .card").first


def approve(page, showing):
    """Approve the card once it shows this, which tells it from the card before."""
    expect(card(page)).to_contain_text(showing)
    button(card(page), "Approve").click()


def reply(page):
    return page.locator("[data-role=assistant]").last


def await_group(page, size):
    """Wait until the chat's group has this many apps."""
    button(page, "Apps").click()
    expect(page.locator("tabwire-chat").get_by_role("button", name="Remove ")).to_have_count(size)
    button(page, "Apps").click()


def features(map_page):
    return map_page.get_by_role("list", name="Features").get_by_role("listitem")


def shapes(map_page, kind):
    """The `drawn` or `ghost` shapes in view. Leaflet empties the path of one that is out of it."""
    return map_page.locator(f'path.{kind}:not([d="M0 0"])')

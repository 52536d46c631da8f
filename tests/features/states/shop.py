"""The demo's order bot, as definitions for a test's hub."""

from pathlib import Path

from tabwire.core.definitions.base import body_of
from tabwire.core.definitions.files import read_definitions
from tests.hubs import KINDS

_FOLDER = Path(__file__).parents[3] / "demo-apps" / "bots"
_NAMES = ("order", "place_order", "open_order", "cancel_order", "mark_paid", "refund_order", "order_bot", "order_line")


def shop(**changes):
    """`changes` are to the bot."""
    bodies = [body_of(each) for each in read_definitions(KINDS, [_FOLDER / f"{name}.yaml" for name in _NAMES])]
    return [body | changes if body["kind"] == "bot" else body for body in bodies]

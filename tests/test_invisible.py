"""What cannot be seen is made visible in a card's text."""

import json

import pytest

from tabwire.features.channels.spec import Texts
from tabwire.features.channels.translations import Translations
from tabwire.features.channels.wording import outgoing_for
from tabwire.invisible import reveal
from tests.manual import ROOT


@pytest.mark.parametrize(("text", "shown"), json.loads((ROOT / "tests/invisible.json").read_text()), ids=ascii)
def test_what_is_hidden_is_named_and_ordinary_writing_is_left_alone(text, shown):
    assert reveal(text) == shown


def card_text(**fields):
    call = dict.fromkeys(["id", "run", "batch", "tool", "name", "title"], "Send") | {"status": "waiting"}
    call["interrupt"] = {"kind": "approval", "id": "card", "input": {}} | fields.pop("interrupt", {})
    return outgoing_for({"type": "call", "call": call | fields}, Texts(), Translations())[1].text.split("\n")


def test_a_channels_card_hides_nothing_in_its_title_keys_or_values():
    arguments = {
        "file": "invoice\u202efdp.exe",
        "to\nAmount": "می\u200cخواهم",
        "more": {"k\u200b": ["a" + "\n" * 300 + "b", 725653563933458431]},
    }
    assert card_text(title="Se\u2067nd", arguments=arguments) == [
        "Se⟨U+2067⟩nd?",
        "File: invoice⟨U+202E⟩fdp.exe",
        '"To\\namount": می\u200cخواهم',
        'More: {"k⟨U+200B⟩":["a⟨300 line breaks⟩b",725653563933458431]}',
    ]


def test_a_channels_card_that_asks_again_says_what_changed_and_what_the_tool_adds():
    change = {"of": "argument", "key": "speed", "before": '"slow"', "after": '"fa\u200bst"'}
    assert card_text(applied={"account": 7}, interrupt={"changes": [change]}) == [
        "Send?",
        "+ Account: 7",
        '⚠ speed: "slow" → "fa⟨U+200B⟩st"',
    ]

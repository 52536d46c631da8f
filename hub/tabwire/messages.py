"""The hub's messages: each has a key and values, so that a client can show it in the reader's language.

The English text is in messages.toml beside this file or, for a key that begins with a feature's name, in that feature's
folder. Texts under `[end_users]` can reach the person in a chat, and are translated in client-js/src/i18n/languages.
Those under `[developers]` are for authors, operators and programs, and stay English.
"""

import tomllib
from collections.abc import Mapping, Sequence
from functools import cache, reduce
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).parent
_LARGEST_EXACT_NUMBER = 2**53


class Phrase(str):
    """English text that knows its key and values. It goes wherever a `str` does, but a changed copy is plain text."""

    key: str
    values: dict[str, Any]
    """Numbers, strings and other phrases. They hold nothing that the text does not show."""

    def __new__(cls, text: str, key: str, values: dict[str, Any]) -> "Phrase":
        self = super().__new__(cls, text)
        self.key, self.values = key, values
        return self

    def __str__(self) -> str:
        """So that `str(error)` keeps the key."""
        return self

    def __reduce__(self) -> tuple[object, ...]:
        return Phrase, (str.__str__(self), self.key, self.values)

    def on_wire(self) -> dict[str, Any]:
        return {"key": self.key, "values": {name: packed(value) for name, value in self.values.items()}}


def phrase(key: str, /, **values: object) -> Phrase:
    """The catalog's text for `key`, filled in as by `str.format`. An error among the values stands for its message."""
    template = _catalog_for(key.partition(".")[0])[key]
    return Phrase(template.format_map(values), key, {name: _plain(value) for name, value in values.items()})


def packed(value: Any) -> Any:
    """A phrase as JSON, with its English text for a reader that has no translation. Anything else stays as it is."""
    return value.on_wire() | {"text": str.__str__(value)} if isinstance(value, Phrase) else value


def unpacked(value: Any) -> Any:
    return received(value["text"], value) if isinstance(value, dict) else value


def received(text: str, source: Mapping[str, Any] | None) -> str:
    """The text as a phrase again, if `source` has the key and values that `Phrase.on_wire` gave."""
    if not source or not source.get("key"):
        return text
    return Phrase(text, source["key"], {name: unpacked(value) for name, value in source["values"].items()})


def as_lines(texts: Sequence[str]) -> str:
    """Like joining them with line breaks, but each keeps its key."""
    return reduce(lambda first, rest: phrase("text.lines", first=first, rest=rest), texts)


def shortened(text: str, most: int) -> str:
    """Unlike a slice, this leaves a phrase that fits as it is."""
    return text if len(text) <= most else text[:most]


def _plain(value: object) -> object:
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < _LARGEST_EXACT_NUMBER:
        return value
    return str(value)


@cache
def _catalog_for(prefix: str) -> dict[str, str]:
    own = _PACKAGE / "features" / prefix / "messages.toml"
    return _read(own if own.exists() else _PACKAGE / "messages.toml")


@cache
def _read(path: Path) -> dict[str, str]:
    audiences = tomllib.loads(path.read_text("utf-8")).values()
    return {key: text for texts in audiences for key, text in texts.items()}

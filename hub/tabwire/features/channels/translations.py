"""What the hub itself says on a channel, in its bot's language."""

import re
import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from tabwire.protocol.shapes import Translatable


@dataclass(frozen=True)
class Translations:
    """Empty for English, and for a language that there is no translation into."""

    texts: dict[str, str] = field(default_factory=dict)
    phrases: dict[str, str] = field(default_factory=dict)

    def message(self, text: str, phrase: Translatable | None) -> str:
        if phrase is None or phrase.key not in self.phrases:
            return text
        return self.phrases[phrase.key].format_map({name: self._value(each) for name, each in phrase.values.items()})

    def _value(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return self.message(value["text"], Translatable(key=value["key"], values=value["values"]))


def translations_for(language: str) -> Translations:
    """The region is ignored: `pt-BR` is `pt`."""
    return Translations(**_by_language().get(re.split("[-_]", language.strip().casefold())[0], {}))


@cache
def _by_language() -> dict[str, dict[str, dict[str, str]]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))

"""Erasing forgotten passages from any value that a conversation holds."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields, is_dataclass

from pydantic import BaseModel

from tabwire.core.agent.citations import FORGOTTEN, excerpts
from tabwire.protocol.events import Source
from tabwire.values import Json, JsonObject, dumps

_MIN_MATCH_CHARS = 24
"""A shorter passage is erased only where it appears as an excerpt. Anywhere else it may be ordinary words."""
_NEVER_ERASED = frozenset({"arguments", "given"})
"""A call's arguments are the record of what was approved."""
_STRING = r'"(?:[^"\\]|\\.)*+"'
_AS_JSON = re.compile(rf'\{{"number":(\d{{1,9}}),"title":({_STRING})(?:,"url":{_STRING})?,"excerpt":{_STRING}')
"""A passage in a tool's result, as the model is sent it. It may have been shortened."""


def _encodings(text: str) -> list[str]:
    return list(dict.fromkeys([text, " ".join(text.split()), dumps(text)[1:-1]]))


class Eraser:
    def __init__(self, forgotten: Sequence[Source], kept: Sequence[Source], summaries: Sequence[str] = ()) -> None:
        """Text that is also in a `kept` passage, as when a source is learned again, is not erased.

        `summaries` may hold a passage in other words, so each is erased whole.
        """
        self._summaries = [text for text in summaries if len(text) >= _MIN_MATCH_CHARS]
        self._titles = {source.number: source.title for source in forgotten}
        self._lines = {
            encoded: f"[{source.number}] {FORGOTTEN}"
            for source in forgotten
            for encoded in _encodings(excerpts([source]))
        }
        texts = [each.excerpt for each in forgotten if all(each.excerpt not in other.excerpt for other in kept)]
        self._texts = [encoded for text in texts for encoded in _encodings(text) if len(encoded) >= _MIN_MATCH_CHARS]

    def erase(self, value: Json) -> Json:
        """Containers are changed in place, so that a running turn that holds a reference loses the text too."""
        if isinstance(value, str):
            return self._from_text(value)
        if isinstance(value, list):
            value[:] = map(self.erase, value)
        elif isinstance(value, dict):
            self._from_object(value)
        elif isinstance(value, BaseModel):
            self._from_object(vars(value))
        elif is_dataclass(value):
            for field in fields(value):
                if field.name not in _NEVER_ERASED:
                    self.erase(getattr(value, field.name))
        return value

    def _is_forgotten(self, value: Json) -> bool:
        value = vars(value) if isinstance(value, Source) else value
        is_passage = isinstance(value, dict) and "excerpt" in value and isinstance(value.get("number"), int)
        if not is_passage or value["number"] not in self._titles:
            return False
        title = str(value.get("title"))
        return title == FORGOTTEN or self._titles[value["number"]].startswith(title.removesuffix("…"))

    def _from_object(self, value: JsonObject) -> None:
        if self._is_forgotten(value):
            value.update(title=FORGOTTEN, excerpt=FORGOTTEN, **({"url": None} if "url" in value else {}))
        if isinstance(cited := value.get("sources"), list):
            cited[:] = [source for source in cited if not self._is_forgotten(source)]
        for key in value.keys() - _NEVER_ERASED:
            value[key] = self.erase(value[key])

    def _from_text(self, text: str) -> str:
        for summary in self._summaries:
            text = text.replace(summary, FORGOTTEN)
        for line, blank in self._lines.items():
            text = text.replace(line, blank)
        text = _AS_JSON.sub(self._blanked, text)
        for passage in self._texts:
            text = text.replace(passage, FORGOTTEN)
            at = -1
            while (at := text.find(passage[:_MIN_MATCH_CHARS], at + 1)) >= 0:  # A sample may have cut it short.
                pairs = enumerate(zip(passage, text[at : at + len(passage)], strict=False))
                end = at + next((index for index, (ours, theirs) in pairs if ours != theirs), 0)
                if end > at and text.startswith("…", end):
                    text = text[:at] + FORGOTTEN + text[end:]
        return text

    def _blanked(self, found: re.Match[str]) -> str:
        with suppress(ValueError):
            passage = {"number": int(found[1]), "title": json.loads(found[2]), "excerpt": FORGOTTEN}
            if self._is_forgotten(passage):
                return dumps(passage | {"title": FORGOTTEN})[:-1]
        return found[0]

"""Shortening results and app state, since reading the prompt is what takes the time."""

import json
import re
from contextlib import suppress
from datetime import date, timedelta
from typing import Literal

from tabwire.values import Json, JsonObject, dumps, quote_inexact

Dates = Literal["none", "today", "week"]
"""`week` gives the time too, and the coming days' dates, which a small model cannot work out."""

_HANDLE = re.compile(r'handle:[0-9a-f]{12}(?:/[^\s"\\]*)?')
_APP = re.compile(r'^Paired app "(.*?)" \(.*\), state$')
_DATE = re.compile(r"Date: \w+ (\d{4}-\d\d-\d\d) (\d\d:\d\d)")
_VALUES = re.compile(r"(.*?): (\{.*\})")
_ITEMS_TRIED = (50, 20, 10, 5, 3, 2, 1)
_VALUE_CHARS = 600
_LINE_CHARS = 1500
_CONTEXT_CHARS = 4000


def handles_in(text: str) -> list[str]:
    return list(dict.fromkeys(_HANDLE.findall(text)))


def clip(text: str, chars: int) -> str:
    """Keep the start, and any handles, which are the way to the rest."""
    if len(text) <= chars:
        return text
    return " ".join([f"{text[:chars]}…", *(f'"{handle}"' for handle in handles_in(text[chars - 20 :])[:5])])


def shortened(text: str, chars: int) -> str:
    """JSON loses the ends of its lists, and says how long each was."""
    if len(text) > chars:
        with suppress(ValueError):
            value = json.loads(quote_inexact(text))
            for items in _ITEMS_TRIED:
                if len(text := dumps(_first(value, items))) <= chars:
                    break
    return clip(text, chars)


def _first(value: Json, items: int) -> Json:
    if isinstance(value, dict):
        return {key: _first(part, items) for key, part in value.items()}
    if isinstance(value, list):
        return [_first(part, items) for part in value[:items]] + [f"… {len(value)} in all"] * (len(value) > items)
    return value


class News:
    """Each message has the whole context. This gives only what differs from the messages before it in the prompt."""

    def __init__(self, dates: Dates) -> None:
        self._dates = dates
        self._values: dict[str, JsonObject] = {}
        self._lines: list[str] = []

    def of(self, context: str) -> str:
        lines, news = [], []
        for line in context.splitlines():
            if (match := _VALUES.fullmatch(line)) and (values := _object(match[2])) is not None:
                news += self._changes(_APP.sub(r"State of \1", match[1]), values)
            else:
                lines += (own := self._days(*now.groups()) if (now := _DATE.match(line)) else [line])
                news += [clip(each, _LINE_CHARS) for each in own if each.strip() and each not in self._lines]
        self._lines = lines if _DATE.search(context) else self._lines + lines
        return clip("\n".join(news), _CONTEXT_CHARS)

    def _changes(self, heading: str, values: JsonObject) -> list[str]:
        before, self._values[heading] = self._values.get(heading, {}), values
        others = [each for other, shown in self._values.items() if other != heading for each in shown.items()]
        changed = [
            f"{key}={shortened(dumps(value), _VALUE_CHARS)}"
            for key, value in (dict.fromkeys(before) | values).items()
            if (value != before[key] if key in before else value not in (None, [], {}))
            and not (value and isinstance(value, list) and (key, value) in others)  # A variable may mirror app state.
        ]
        return [f"{heading}: {', '.join(changed)}"] if changed else []

    def _days(self, day: str, time: str) -> list[str]:
        today = date.fromisoformat(day)
        if self._dates != "week":
            return [f"Today is {today:%A} {today}."] if self._dates == "today" else []
        tomorrow, *later = (today + timedelta(days) for days in range(1, 8))
        week = ", ".join(f"{each:%A} {each}" for each in later)
        return [f"Today is {today:%A} {today}. Tomorrow is {tomorrow:%A} {tomorrow}. Then {week}.", f"It is {time}."]


def _object(text: str) -> JsonObject | None:
    with suppress(ValueError):
        return dict(json.loads(quote_inexact(text)))
    return None

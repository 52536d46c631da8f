"""Asking a page for the values that exist only there, such as a zod default or what a form holds."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from operator import getitem

from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import App, Tab
from tabwire.core.tools.file_arguments import has_files
from tabwire.core.tools.tool import OwnValues
from tabwire.errors import Invalid
from tabwire.messages import phrase
from tabwire.protocol.frames import Prepare, Prepared
from tabwire.protocol.shapes import Call
from tabwire.schema import Schema
from tabwire.values import Json, JsonObject, checked, new_id

_MOST_TRIES = 3
_FILE_SECONDS = 60
"""For a page that must first fetch the files in the arguments."""
_LEFT_OUT = "(left out)"
_MISSING = object()

_Path = tuple[str | int, ...]


@dataclass(slots=True)
class _Question:
    tab: str
    changed: asyncio.Event
    answer: Prepared | None = None


class PageValues:
    def __init__(self, presence: Presence, seconds: float) -> None:
        self._presence = presence
        self._seconds = seconds
        self._questions: dict[str, _Question] = {}

    async def of(self, app: App, call: Call, arguments: JsonObject, schema: Schema) -> OwnValues | None:
        """None if the page does not answer.

        A default becomes an argument, which the person can edit, if the page leaves it the same when it is given.
        One that a transform would change again, and a field that a transform makes up, are only shown.
        """
        if (first := await self._ask(app, call, arguments)) is None:
            return None
        if first.problem is not None:
            if _has_bigint(arguments):
                raise Invalid(phrase("app.integer_too_large", problem=first.problem[:2000]))
            return OwnValues(arguments, {})  # It is reported when the call runs: an earlier call may mend it by then.
        names = set(_property_names(schema.raw))
        defaults = {path: value for path, value in _additions(arguments, first.parsed) if path[-1] in names}
        for _ in range(_MOST_TRIES):
            if not defaults:
                break
            filled = _with(arguments, defaults)
            if (again := await self._ask(app, call, filled)) is None:
                return None
            results = dict(_additions(arguments, again.parsed))
            steady = {path: value for path, value in defaults.items() if _same(results.get(path, _MISSING), value)}
            if len(steady) == len(defaults):
                return OwnValues(filled, _applied(filled, again))
            defaults = steady
        return OwnValues(arguments, _applied(arguments, first))

    async def _ask(self, app: App, call: Call, arguments: JsonObject) -> Prepared | None:
        """None if the page does not answer in time. It is asked again on each new socket."""
        command = app.commands.get(call.name)
        files = (command and command.schema.takes_files and has_files(arguments)) or None
        frame = Prepare(
            call=call.id, ref=new_id(), app=app.ref.name, command=call.name, arguments=arguments, files=files
        )
        question = self._questions[frame.ref] = _Question(app.tab.id, asyncio.Event())
        unwatch, asked = self._presence.watch(question.tab, question.changed.set), None
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_FILE_SECONDS if files else self._seconds):
                    while question.answer is None:
                        now = self._presence.apps.get(app.ref.id)
                        if now and now.tab is not asked and call.name in now.commands:
                            asked = now.tab
                            asked.send(frame)
                        question.changed.clear()
                        await question.changed.wait()
            return question.answer
        finally:
            unwatch()
            del self._questions[frame.ref]

    def receive(self, tab: Tab, frame: Prepared) -> None:
        question = self._questions.get(frame.ref)
        if question and question.tab == tab.id:
            question.answer = frame
            question.changed.set()


def _applied(arguments: JsonObject, answer: Prepared) -> JsonObject:
    """All that the handler would use which the arguments do not say."""
    held = answer.held if isinstance(answer.held, dict) else {}
    if not isinstance(parsed := answer.parsed, dict):
        return held | {"value": parsed}
    changed = (
        name for name in arguments | parsed if not _same(arguments.get(name, _MISSING), parsed.get(name, _MISSING))
    )
    return held | {name: parsed.get(name, _LEFT_OUT) for name in changed}


def _additions(given: Json, parsed: Json, path: _Path = ()) -> Iterator[tuple[_Path, Json]]:
    """The fields that only `parsed` has."""
    if isinstance(given, dict) and isinstance(parsed, dict):
        for name, part in parsed.items():
            yield from _additions(given[name], part, (*path, name)) if name in given else [((*path, name), part)]
    elif isinstance(given, list) and isinstance(parsed, list):
        for index, (item, part) in enumerate(zip(given, parsed, strict=False)):
            yield from _additions(item, part, (*path, index))


def _with(arguments: JsonObject, additions: dict[_Path, Json]) -> JsonObject:
    filled = checked(arguments)  # A copy.
    for (*parents, name), value in additions.items():
        reduce(getitem, parents, filled)[name] = value
    return dict(filled)


def _same(one: Json, other: Json) -> bool:
    """As in a page, 5.0 is 5, and true is not 1."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same(part, other[name]) for name, part in one.items())
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same, one, other))
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def _parts(value: Json) -> Iterator[Json]:
    yield value
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _parts(part)


def _property_names(schema: JsonObject) -> Iterator[str]:
    for part in _parts(schema):
        if isinstance(part, dict) and isinstance(part.get("properties"), dict):
            yield from part["properties"]


def _has_bigint(arguments: JsonObject) -> bool:
    return any(isinstance(part, int) and abs(part) >= 2**53 for part in _parts(arguments))

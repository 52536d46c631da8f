"""Counting what a conversion would do to a type's stored values, in one pass over its objects."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import orjson
from sqlalchemy import ColumnElement, Connection, Text, func, literal_column, select

from tabwire.features.objects.conversion import Conversion, Fate, Source, convert
from tabwire.features.objects.datatypes import FRACTIONAL, NUMBERS, Type, fits
from tabwire.features.objects.sql import listed_sql, raw_sql
from tabwire.features.objects.tables import objects
from tabwire.values import Json

_PIECE_CHARS = 100_000  # Other threads wait while a regular expression runs.
_EXAMPLES = 3


def _plain_fates(type: str) -> dict[Fate, re.Pattern[str]]:
    """Values whose fate is plain from their JSON. Taking them out in bulk is ten times as quick as converting each."""
    plain = {}
    if more := {"short": 3, "integer": 8, "long": 14}.get(type):
        whole = rf'"?-?(?:0|[1-9][0-9]{{0,{more}}})'
        plain = {Fate.KEPT: rf'{whole}(?:\.0+)?"?', Fate.ALTERED: rf'{whole}\.0*[1-9][0-9]*"?'}
    elif type in FRACTIONAL:
        plain = {Fate.KEPT: r'"?-?(?:0|[1-9][0-9]{0,8})(?:\.[0-9]{1,6})?"?'}
    elif type == "date":  # Days up to the 28th exist in every month.
        day = r'"[12][0-9]{3}-(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])'
        plain = {Fate.ALTERED: rf'{day}T(?!00:00:00)(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:\.[0-9]+)?Z"'}
    if type in NUMBERS:
        plain[Fate.LOST] = r'"[A-Za-z].*"'
    return {fate: re.compile(rf"\n\[{value},null\](?=\n|$)") for fate, value in plain.items()}


@dataclass
class Tally:
    """Of the objects, by what becomes of one property's value."""

    empty: int = 0
    """Those that have none now."""
    altered: int = 0
    lost: int = 0
    misfits: int = 0
    """Those whose value is kept, though the property's choices or required fields do not allow it."""
    examples: dict[Fate, list[tuple[Json, Json]]] = field(default_factory=dict)
    """Values before and after."""

    def add(self, fate: Fate, count: int, before: Json, after: Json) -> None:
        self.altered += count * (fate is Fate.ALTERED)
        self.lost += count * (fate is Fate.LOST)
        if fate and len(examples := self.examples.setdefault(fate, [])) < _EXAMPLES and (before, after) not in examples:
            examples.append((before, after))


@dataclass
class Census:
    total: int
    tallies: dict[str, Tally]
    """By the name in the new version. A property that cannot be affected has none."""
    removed: dict[str, int]
    """How many objects have a value in each removed property."""


def take_census(connection: Connection, conversion: Conversion) -> Census:
    dialect = connection.dialect.name

    def raw(name: str) -> ColumnElement[str]:
        return literal_column(raw_sql(name, dialect), Text)

    measures: dict[tuple[str, str], ColumnElement[Any]] = {("", "total"): func.count()}
    measures |= {(each.name, "removed"): func.count(raw(each.name)) for each in conversion.removed}
    affected = [each for each in conversion.sources if _is_affected(each)]
    for source in affected:
        if (stored_as := source.stored_as) is None:
            continue
        name, choices = source.new.name, source.new.choices
        if source.converts or source.new.type != "string":
            listed = literal_column(listed_sql(stored_as, dialect), Text)
            measures[name, "values"] = func.aggregate_strings(listed, "\n")
        else:
            measures[name, "filled"] = func.count(raw(stored_as))
            if choices:
                measures[name, "misfits"] = func.count().filter(raw(stored_as).not_in(choices))
    query = select(*(each.label(None) for each in measures.values())).where(objects.c.type == conversion.after.name)
    found = dict(zip(measures, connection.execute(query).one(), strict=True))
    total, tallies = found["", "total"], {}
    for source in affected:
        name = source.new.name
        tallies[name] = Tally(empty=total - found.get((name, "filled"), 0), misfits=found.get((name, "misfits"), 0))
        _tally(tallies[name], found.get((name, "values")) or "", source.new)
    return Census(total, tallies, {each.name: found[each.name, "removed"] for each in conversion.removed})


def _is_affected(source: Source) -> bool:
    old, new = source.old, source.new
    if old is None or source.converts or (old.default is None and new.default is not None):
        return True
    if new.type in ("array", "object") and (new.items, new.fields) != (old.items, old.fields):
        return True
    fewer_choices = bool(new.choices) and not (old.choices and set(old.choices) <= set(new.choices))
    return fewer_choices or (new.required and not old.required)


def _pieces(lines: str) -> Iterator[str]:
    """Some lines at a time, each with a line break before it."""
    start = 0
    while start < len(lines):
        end = lines.find("\n", start + _PIECE_CHARS) % (len(lines) + 1)
        yield "\n" + lines[start:end]
        start = end + 1


def _tally(tally: Tally, values: str, type: Type) -> None:
    plain_fates, others = _plain_fates(type.type), Counter[str]()
    for piece in _pieces(values):
        lines = piece.replace("\n[null,null]", "")
        tally.empty -= lines.count("\n")
        if type.type == "string" and not type.choices:
            continue
        for fate, pattern in plain_fates.items():
            if example := pattern.search(lines):
                lines, count = pattern.subn("", lines)
                before = orjson.loads(example[0])[0]
                tally.add(fate, count, before, convert(before, type)[0])
        others.update(lines.split("\n")[1:])
    for line, count in others.items():
        before = orjson.loads(line)[0]
        after, fate = convert(before, type)
        tally.add(fate, count, before, after)
        if after is None:
            tally.empty += count * (fate is Fate.KEPT)
        elif type.choices or type.items or type.fields:
            tally.misfits += count * (not fits(after, type))

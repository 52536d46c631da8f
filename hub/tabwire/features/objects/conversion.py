"""Carrying stored values over to another version of their type."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, time
from decimal import ROUND_HALF_UP, Decimal
from enum import IntEnum
from typing import TypeVar

from tabwire.errors import TabwireError
from tabwire.features.objects.datatypes import ANY, FRACTIONAL, NUMBERS, WHOLE, Type, conform, default_of
from tabwire.features.objects.spec import ObjectType, Property
from tabwire.files.cells import parse_boolean
from tabwire.files.dates import ORDERS, as_timestamp, parse_moment
from tabwire.files.numbers import DECIMALS, parse_number
from tabwire.values import Json, JsonObject, dumps, loads

T = TypeVar("T")

_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,40})(\.[0-9]{1,40})?([eE][-+]?[0-9]{1,3})?")


class Fate(IntEnum):
    KEPT = 0
    ALTERED = 1
    """Part of it is lost, such as a fraction, a time of day or leading zeros."""
    LOST = 2


def convert(value: Json, type: Type) -> tuple[Json, Fate]:
    """The value as one of this type, whatever it was. Choices are not enforced: a text outside them stays as it is."""
    if value is None or type.type == "any":
        return value, Fate.KEPT
    if value == "" and type.type != "string":
        return None, Fate.KEPT
    if type.type != "array" and isinstance(value, list) and len(value) == 1:
        return convert(value[0], type)
    try:
        return _convert(value, type)
    except (ValueError, ArithmeticError, TabwireError):
        return None, Fate.LOST


def _convert(value: Json, type: Type) -> tuple[Json, Fate]:
    if type.type == "string":
        return value if isinstance(value, str) else dumps(value), Fate.KEPT
    if type.type in ("array", "object"):
        if isinstance(value, str) and value[0] == ("[" if type.type == "array" else "{"):
            with suppress(TabwireError):
                value = loads(value)
        return _array(value, type) if type.type == "array" else _object(value, type)
    if isinstance(value, list | dict):
        raise ValueError
    if type.type == "boolean":
        return parse_boolean(value), Fate.KEPT
    if type.type in NUMBERS:
        return _number(value, type)
    if not isinstance(value, str):
        raise ValueError
    moment: datetime = _only_reading(parse_moment, value.strip(), ORDERS)
    if type.type == "timestamp":
        return as_timestamp(moment, UTC), Fate.KEPT
    return moment.date().isoformat(), Fate.KEPT if moment.time() == time() and not moment.utcoffset() else Fate.ALTERED


def _number(value: str | float, type: Type) -> tuple[Json, Fate]:
    fate = Fate.KEPT
    if isinstance(value, str) and not _PLAIN_NUMBER.fullmatch(value):
        value, fate = _only_reading(parse_number, value.strip(), DECIMALS), Fate.ALTERED
    exact = Decimal(int(value) if isinstance(value, bool) else str(value))
    number = int(exact.to_integral_value(ROUND_HALF_UP)) if type.type in WHOLE else float(exact)
    return conform(type, number, "It"), fate if Decimal(str(number)) == exact else Fate.ALTERED


def _only_reading(parse: Callable[[str, str], T], text: str, spellings: Iterable[str]) -> T:
    """Raises ValueError for a text such as 01/02/2026, which has several meanings."""
    readings = set()
    for spelling in spellings:
        with suppress(ValueError):
            readings.add(parse(text, spelling))
    [reading] = readings
    return reading


def _array(value: Json, type: Type) -> tuple[Json, Fate]:
    items = [convert(item, type.items or ANY) for item in (value if isinstance(value, list) else [value])]
    kept = [item for item, _ in items if item is not None or not type.items or type.items.type == "any"]
    if items and all(fate is Fate.LOST for _, fate in items):
        raise ValueError
    return kept, Fate.ALTERED if len(kept) < len(items) or any(fate for _, fate in items) else Fate.KEPT


def _object(value: Json, type: Type) -> tuple[Json, Fate]:
    if not isinstance(value, dict):
        raise ValueError
    if not type.fields:
        return value, Fate.KEPT
    fields = {each.name: convert(value.get(each.name), each) for each in type.fields}
    dropped = any(part is not None and name not in fields for name, part in value.items())
    fate = Fate.ALTERED if dropped or any(fate for _, fate in fields.values()) else Fate.KEPT
    return {name: part for name, (part, _) in fields.items()}, fate


def holds_all(old: Type, new: Type) -> bool:
    """Whether every value of the old type is one of the new type as it stands, leaving choices aside."""
    if new.type == "any":
        return True
    if old.type in NUMBERS and new.type in NUMBERS:
        wider = NUMBERS.index(old.type) <= NUMBERS.index(new.type)
        return wider and not (old.type == "long" and new.type in FRACTIONAL)
    if old.type != new.type:
        return False
    if new.type == "array":
        return holds_all(old.items or ANY, new.items or ANY)
    was = {each.name: each for each in old.fields}
    same_fields = was.keys() == {each.name for each in new.fields}
    return not new.fields or (same_fields and all(holds_all(was[each.name], each) for each in new.fields))


@dataclass(frozen=True)
class Source:
    """Where a property of the new version gets its values."""

    new: Property
    old: Property | None
    stored_as: str | None
    """A new property takes what is stored under its name, since release 0.1.0 kept a removed property's values."""
    converts: bool
    default: Json


class Conversion:
    """From one version of a type to another. With no `before`, nothing is known of what is stored."""

    def __init__(self, before: ObjectType | None, after: ObjectType) -> None:
        self.before, self.after = before, after
        olds = {each.name: each for each in before.properties} if before else {}
        names = after.sources(before) if before else {}
        self.sources: list[Source] = []
        for new in after.properties:
            old = olds.get(names.get(new.name, ""))
            stored_as = old.name if old else None if new.name in olds else new.name
            self.sources.append(Source(new, old, stored_as, not (old and holds_all(old, new)), default_of(new)))
        self.removed = [each for name, each in olds.items() if name not in names.values()]
        self.key = next(each for each in self.sources if each.new.name == after.key)
        self.changes_key = not before or self.key.stored_as != before.key or self.key.converts

    @property
    def reshapes(self) -> bool:
        """Whether an object that was read or made under the old version would be wrong under the new."""
        return (
            self.changes_key
            or bool(self.removed)
            or any(
                each.converts or each.old.name != each.new.name
                if each.old
                else each.default is not None or each.stored_as is None
                for each in self.sources
            )
        )

    def carry(self, data: JsonObject) -> JsonObject:
        """An object of the old version as one of the new."""
        known = {each.name for each in self.before.properties} if self.before else ()
        carried = {name: value for name, value in data.items() if name not in known}
        for source in self.sources:
            value = data.get(source.stored_as) if source.stored_as else None
            if source.converts:
                value = convert(value, source.new)[0]
            carried[source.new.name] = source.default if value is None else value
        return carried

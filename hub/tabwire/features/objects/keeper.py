"""What publishing or deleting an object type does to its objects, in every tenant."""

from collections.abc import Iterator, Sequence

import orjson
from sqlalchemy import Connection, Text, cast, delete, func, select, tuple_

from tabwire.core.definitions.effects import Change, Effect
from tabwire.errors import Invalid
from tabwire.features.objects import holds, indexes
from tabwire.features.objects.census import Census, Tally, take_census
from tabwire.features.objects.conversion import Conversion, Fate, Source, convert
from tabwire.features.objects.spec import ObjectType
from tabwire.features.objects.store import KEY_CHARS, PUT, forget_seeding
from tabwire.features.objects.tables import object_holds, object_vectors, objects, unsettled_objects
from tabwire.messages import phrase
from tabwire.store.engines import disable_idle_timeout
from tabwire.values import Json, JsonObject, dumps

_AT_ONCE = 5_000
_Said = tuple[str, bool]
"""An effect's message, and whether it needs confirmation."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


class ObjectKeeper:
    kind = "object_type"

    def effects(self, connection: Connection, change: Change) -> list[Effect]:
        said: list[_Said] = []
        if (conversion := _conversion(change)) is None:
            if total := connection.scalar(select(func.count()).where(objects.c.type == change.name)):
                said = [(f"{counted(total, 'object')} will be deleted. Export them first to keep a copy.", True)]
        elif (census := take_census(connection, conversion)).total:
            said = list(_described(conversion, census))
            if conversion.changes_key and (moved := len(_new_keys(connection, conversion))):
                said.append((f"{counted(moved, 'object')} will have another key: their {conversion.after.key}.", True))
        return [Effect(kind=self.kind, name=change.name, message=text, needs_confirmation=asks) for text, asks in said]

    def apply(self, connection: Connection, change: Change) -> None:
        conversion = _conversion(change)
        if conversion is None or conversion.reshapes:
            holds.require_free(connection, None, change.name, None)
        if conversion is None:
            indexes.drop(connection, change.name)
            for table in (objects, object_vectors, object_holds, unsettled_objects):
                connection.execute(delete(table).where(table.c.type == change.name))
            forget_seeding(connection, change.name)
        elif conversion.reshapes or _fills_or_converts(connection, conversion):
            _rewrite(connection, conversion)
        else:  # On PostgreSQL, an index of whole numbers would refuse the first fraction.
            indexes.drop(connection, change.name, keeping=conversion.after)


def _conversion(change: Change) -> Conversion | None:
    before, after = change.before, change.after
    assert before is None or isinstance(before, ObjectType)
    return Conversion(before, after) if isinstance(after, ObjectType) else None


def _fills_or_converts(connection: Connection, conversion: Conversion) -> bool:
    """Whether a new default has gaps to fill, or a new property finds values under its name."""
    census = take_census(connection, conversion)
    return any(
        (tally.empty and source.default is not None) or (source.converts and tally.empty < census.total)
        for source in conversion.sources
        if (tally := census.tallies.get(source.new.name))
    )


def _described(conversion: Conversion, census: Census) -> Iterator[_Said]:
    if conversion.before is None:
        yield f"{counted(census.total, 'object')} that an earlier type of this name left behind will be kept.", False
    for name, count in census.removed.items():
        if count:
            yield f"{name} is removed, so its value will be deleted from {counted(count, 'object')}.", True
    stored = {each.stored_as for each in conversion.sources}
    for source in conversion.sources:
        old, new = source.old, source.new
        if old and old.name != new.name:
            # Where names change places, the author should see that the right values go the right way.
            yield f"{old.name} is renamed to {new.name}. Its values follow.", new.name in stored
        if tally := census.tallies.get(new.name):
            yield from _described_values(source, tally, census.total)


def _described_values(source: Source, tally: Tally, total: int) -> Iterator[_Said]:
    new, filled = source.new, total - tally.empty
    if source.converts and (kept := filled - tally.altered - tally.lost):
        if source.old:
            yield f"{new.name}: {counted(kept, 'value')} will be converted to {new} with nothing lost.", False
        else:
            yield f"{new.name} takes up {counted(kept, 'value')} that were stored under its name before.", False
    if tally.altered:
        examples = ", ".join(f"{_shown(old)} becomes {_shown(now)}" for old, now in tally.examples[Fate.ALTERED])
        yield f"{new.name}: {counted(tally.altered, 'value')} will change to fit the type {new}. {examples}.", True
    if tally.lost:
        examples = ", ".join(_shown(old) for old, _ in tally.examples[Fate.LOST])
        yield (
            f"{new.name}: {counted(tally.lost, 'value')} will be lost, being no {new}, such as {examples}.",
            True,
        )
    if tally.misfits:
        allowed = "its choices" if new.choices else "its type"
        yield (
            f"{new.name}: {counted(tally.misfits, 'object')} will keep a value outside {allowed}, until it is changed.",
            True,
        )
    if (gaps := tally.empty + tally.lost) and source.default is not None:
        yield (
            f"{new.name}: {counted(gaps, 'object')} with no value will get the default, {_shown(source.default)}.",
            False,
        )
    elif gaps and new.required:
        yield (
            f"{new.name} is required, but will be empty in {counted(gaps, 'object')}. A default would fill it in.",
            True,
        )


def _shown(value: Json) -> str:
    return text if len(text := dumps(value)) <= 40 else text[:39] + "…"


def _batches(connection: Connection, type: str) -> Iterator[Sequence[tuple[str, str, JsonObject]]]:
    """Each object's tenant, key and data. The caller may write between batches."""
    place = (objects.c.tenant, objects.c.key)
    query = select(*place, cast(objects.c.data, Text)).where(objects.c.type == type).order_by(*place).limit(_AT_ONCE)
    rows = connection.execute(query).all()
    while rows:
        yield [(tenant, key, orjson.loads(data)) for tenant, key, data in rows]
        rows = connection.execute(query.where(tuple_(*place) > tuple(rows[-1][:2]))).all()


def _new_keys(connection: Connection, conversion: Conversion) -> dict[tuple[str, str], str]:
    """The new key of each object whose key changes, by its tenant and key. Raises if an object would be lost."""
    source, taken, moved = conversion.key, set(), {}
    type = conversion.after
    for batch in _batches(connection, type.name):
        for tenant, old, data in batch:
            value = convert(data.get(source.stored_as or ""), source.new)[0]
            if value is None or not 0 < len(new := str(value)) <= KEY_CHARS:
                raise Invalid(phrase("objects.new_key_missing", key=old, type=type.name, property=type.key))
            if (tenant, new) in taken:
                raise Invalid(phrase("objects.new_key_repeats", value=new, type=type.name, property=type.key))
            taken.add((tenant, new))
            if new != old:
                moved[tenant, old] = new
    return moved


def _rewrite(connection: Connection, conversion: Conversion) -> None:
    name = conversion.after.name
    disable_idle_timeout(connection)
    indexes.drop(connection, name)  # Building them again is quicker than updating them.
    moved = _new_keys(connection, conversion) if conversion.changes_key else {}
    waiting = []
    for batch in _batches(connection, name):
        rows = [
            (name, tenant, moved.get((tenant, key), key), dumps(conversion.carry(data))) for tenant, key, data in batch
        ]
        if moved:  # A new key may be the old key of an object that is still to come.
            waiting += rows
        else:
            PUT.execute(connection, rows)
    if moved:
        connection.execute(delete(objects).where(objects.c.type == name))
        PUT.execute(connection, waiting)
        holds.follow_keys(connection, name, moved)
    # Embeddings are made again by the next search. They would otherwise keep a trace of text that has been removed.
    if conversion.removed or any(each.converts and each.old for each in conversion.sources):
        connection.execute(delete(object_vectors).where(object_vectors.c.type == name))

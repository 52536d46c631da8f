"""Comparing an import's rows with the stored objects, and storing them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import orjson
from pydantic import BaseModel, Field
from sqlalchemy import Connection, Text, cast, select

from tabwire.core.definitions.effects import Confirmation, Effect, require_confirmed
from tabwire.features.objects import holds, indexes
from tabwire.features.objects.importing import Reading
from tabwire.features.objects.keeper import counted
from tabwire.features.objects.spec import ObjectType
from tabwire.features.objects.store import PUT
from tabwire.features.objects.tables import objects
from tabwire.store.engines import disable_idle_timeout
from tabwire.values import Json, JsonObject, digest, dumps

_AT_ONCE = 5_000
_LISTED = 20
_MANY = 20_000
"""To write more, it is quicker to build the indexes again afterwards."""


class Replacement(BaseModel):
    key: str
    changes: dict[str, tuple[Json, Json]] = Field(description="Each value that changes, before and after.")


@dataclass
class Merge:
    type: ObjectType
    rows: dict[str, str] = field(default_factory=dict)
    """What is to be written, by key."""
    created: int = 0
    unchanged: int = 0
    repeated: int = 0
    """New rows with a generated key that are otherwise the same as a stored object."""
    lookalikes: dict[str, str] = field(default_factory=dict)
    """New keys that differ from a stored one only in leading zeros or case, each with that one."""
    replacements: list[Replacement] = field(default_factory=list)
    """The first few."""

    @property
    def replaced(self) -> int:
        return len(self.rows) - self.created

    def effects(self) -> list[Effect]:
        said = []
        if self.replaced:
            keys = ", ".join(each.key for each in self.replacements[:3])
            said.append(f"{counted(self.replaced, 'stored object')} will be replaced, such as {keys}.")
        if self.repeated:
            said.append(f"{counted(self.repeated, 'row')} will be added a second time, under a new key.")
        if self.lookalikes:
            new, old = next(iter(self.lookalikes.items()))
            said.append(
                f"{counted(len(self.lookalikes), 'row')} will be added beside an object with nearly the same key, "
                f'such as "{new}" beside "{old}". If they are one object, correct the file first. '
                "Excel drops leading zeros when it opens a CSV."
            )
        return [
            Effect(kind=self.type.kind, name=self.type.name, message=text, needs_confirmation=True) for text in said
        ]


def compare(connection: Connection, tenant: str, type: ObjectType, reading: Reading) -> Merge:
    merge, own = Merge(type), (objects.c.type == type.name) & (objects.c.tenant == tenant)
    stored = select(objects.c.key, cast(objects.c.data, Text)).where(own)
    keys = list(reading.objects) if connection.execute(stored.limit(1)).first() else []
    known = set()

    def matching() -> Iterator[tuple[str, str]]:
        for start in range(0, len(keys), _AT_ONCE):
            yield from connection.execute(stored.where(objects.c.key.in_(keys[start : start + _AT_ONCE]))).all()

    for key, text in matching():
        known.add(key)
        if text != reading.objects[key]:
            _replace(merge, key, orjson.loads(text), orjson.loads(reading.objects[key]))
    merge.unchanged = len(known) - len(merge.rows)
    blank = f",{dumps(reading.blank)[1:]}" if reading.blank else "}"
    merge.rows |= {key: text[:-1] + blank for key, text in reading.objects.items() if key not in known}
    merge.created = len(reading.objects) - len(known)
    if merge.created and reading.incomplete:
        raise reading.incomplete
    made_up = set(reading.generated)
    if new := {_loosely(key): key for key in keys if key not in known and key not in made_up}:
        others = (key for key in connection.scalars(select(objects.c.key).where(own)) if key not in known)
        merge.lookalikes = dict(sorted((new[loose], key) for key in others if (loose := _loosely(key)) in new))
    if keys and reading.generated:
        names = [name for name in orjson.loads(reading.objects[keys[0]]) if name != type.key]

        def content(text: str) -> str:
            return digest(list(map(orjson.loads(text).get, names)))

        present = {content(text) for _, text in connection.execute(stored)}
        merge.repeated = sum(content(reading.objects[key]) in present for key in reading.generated)
    return merge


def _loosely(key: str) -> str:
    return key.lstrip("0").casefold()


def _replace(merge: Merge, key: str, old: JsonObject, given: JsonObject) -> None:
    """A file cannot tell an empty text from no value, so that is no change."""
    pairs = ((name, old.get(name), value) for name, value in given.items())
    if changes := {name: (was, now) for name, was, now in pairs if was != now and (was, now) != ("", None)}:
        merge.rows[key] = dumps(old | {name: now for name, (_, now) in changes.items()})
        if len(merge.replacements) < _LISTED:
            merge.replacements.append(Replacement(key=key, changes=changes))


def store(connection: Connection, tenant: str, type: ObjectType, reading: Reading, confirm: Confirmation) -> Merge:
    disable_idle_timeout(connection)
    merge = compare(connection, tenant, type, reading)
    holds.require_free(connection, tenant, type.name, merge.rows.keys())
    require_confirmed(merge.effects(), confirm)
    if len(merge.rows) > _MANY:
        indexes.drop(connection, type.name)
    PUT.execute(connection, [(type.name, tenant, key, merge.rows[key]) for key in sorted(merge.rows)])
    return merge

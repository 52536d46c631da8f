"""Reading and writing objects. Nothing here checks roles: the tools and routes do."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TypedDict, TypeVar

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select

from tabwire.core.definitions.library import Library
from tabwire.errors import Conflict, Invalid
from tabwire.features.objects import holds
from tabwire.features.objects.conversion import Conversion
from tabwire.features.objects.datatypes import STRING, WHOLE, conform, conform_all, fits
from tabwire.features.objects.holds import Held, Holder, ObjectId
from tabwire.features.objects.indexes import Indexes
from tabwire.features.objects.locks import locks_on_objects
from tabwire.features.objects.queries import Overlay, View, shaped
from tabwire.features.objects.spec import ObjectType, Property
from tabwire.features.objects.tables import applied_edits, object_vectors, objects
from tabwire.features.objects.versions import Versions, conversions_since, require_same_shape
from tabwire.limits import MIB
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.store.database import Database
from tabwire.store.locks import USING_DEFINITIONS
from tabwire.store.rows import Insert
from tabwire.values import Json, JsonObject, digest, dumps
from tabwire.workers.pool import Workers

T = TypeVar("T")

KEY_CHARS = 500
OBJECT_BYTES = MIB
_POLL_SECONDS = 0.1
PUT = Insert(objects, update=("data",))
_ADD = Insert(objects, update=())


class Edit(TypedDict):
    """`before` is None for an object that is created, and `after` for one that is deleted."""

    type: str
    key: str
    before: JsonObject | None
    after: JsonObject | None


def key_of(type: ObjectType, given: Json) -> str:
    """The stored key of an object, which is given whole or by its key."""
    key = given.get(type.key) if isinstance(given, dict) else given
    if isinstance(key, bool) or not isinstance(key, str | int) or not 0 < len(str(key)) <= KEY_CHARS:
        raise Invalid(phrase("objects.needs_key", type=type.name, property=type.key, most=KEY_CHARS))
    return str(conform(STRING, str(key), f"The {type.key}"))


def key_value(type: ObjectType, key: str) -> str | int:
    property = type.property(type.key)
    return int(key) if property and property.type in WHOLE else key


def validated(type: ObjectType, values: JsonObject, before: JsonObject | None = None) -> JsonObject:
    """The values as a valid object. One that is as it was `before` may stay so, though its type has become stricter."""
    try:
        data = conform_all(type.properties, values)
    except Invalid:
        if before is None:
            raise
        misfits = {each.name: values.get(each.name) for each in type.properties if _stays_misfit(each, values, before)}
        others = [each for each in type.properties if each.name not in misfits]
        data = shaped(type, misfits | conform_all(others, {n: v for n, v in values.items() if n not in misfits}))
    if len(dumps(data)) > OBJECT_BYTES:
        raise Invalid(phrase("objects.too_large", mib=OBJECT_BYTES // MIB))
    return data


def _stays_misfit(property: Property, values: JsonObject, before: JsonObject) -> bool:
    value = values.get(property.name)
    if property.name not in before or digest(value) != digest(before[property.name]):
        return False
    has_rules = bool(property.choices or property.items or property.fields)
    return property.required if value is None else has_rules and not fits(value, property)


def _all(type: str, tenant: str) -> ColumnElement[bool]:
    return (objects.c.type == type) & (objects.c.tenant == tenant)


def _changed(edit: Edit, stored: JsonObject | None) -> bool:
    if stored is None or edit["before"] is None:
        return stored != edit["before"]
    return any(stored.get(name) != value for name, value in edit["before"].items())


def _stored(connection: Connection, tenant: str, type: str, key: str) -> JsonObject | None:
    data: JsonObject | None = connection.scalar(select(objects.c.data).where(_all(type, tenant), objects.c.key == key))
    return data


def _require_unchanged(connection: Connection, tenant: str, edits: Sequence[Edit]) -> None:
    for edit in edits:
        if _changed(edit, _stored(connection, tenant, edit["type"], edit["key"])):
            raise ChangedMeanwhile(edit["type"], edit["key"])


class ChangedMeanwhile(Conflict):
    def __init__(self, type: str, key: str) -> None:
        super().__init__(phrase("objects.changed_meanwhile", type=type, key=key))


class Objects:
    def __init__(self, database: Database, library: Library, workers: Workers, wait_seconds: float) -> None:
        """`wait_seconds` is how long a run waits for an object that another holds."""
        self._wait_seconds = wait_seconds
        self._database = database
        self._library = library
        self._workers = workers
        self._seeded: set[tuple[str, str, int]] = set()
        self.indexes = Indexes(database, library)
        self.versions: Versions = {}
        """It is replaced and never changed, so whoever keeps it knows the versions of that moment."""
        for type in library.all_published(ObjectType):
            self._note_version(type.kind, type.name)
        library.changed.subscribe(self._note_version)

    def _note_version(self, kind: str, name: str) -> None:
        if kind == "object_type":
            entry = self._library.find(kind, name)
            others = {each: version for each, version in self.versions.items() if each != name}
            self.versions = others | {name: entry.version} if entry and entry.version else others

    def type(self, name: str) -> ObjectType:
        return self._library.published(ObjectType, name)[0]

    async def require_same_shape(self, name: str, versions: Versions) -> None:
        """Raise if the type's objects have been converted, or deleted with it, since these versions were published."""
        if versions.get(name) != self.versions.get(name):
            await self._database.read(lambda connection: require_same_shape(connection, [name], versions))

    async def conversions_since(self, name: str, version: int | None) -> list[Conversion]:
        if version is None or version == self.versions.get(name):
            return []
        return await self._database.read(lambda connection: conversions_since(connection, name, version))

    async def read(
        self,
        person: Person,
        type: ObjectType,
        work: Callable[[View, Connection], T],
        staged: Overlay | None = None,
        properties: Sequence[str] = (),
    ) -> T:
        """A query may scan every object, so it runs in the worker pool and leaves the database's readers free for
        chats.
        """
        await self.seed(person.tenant, type)
        staged, seconds = dict(staged or {}), self._workers.longest_job(person)

        def query(connection: Connection) -> T:
            return work(View(type, person.tenant, staged, list(properties), connection.dialect.name), connection)

        return await self._workers.in_thread(person, lambda: self._database.read_blocking(query, seconds))

    async def get(self, tenant: str, type: ObjectType, key: str) -> JsonObject | None:
        await self.seed(tenant, type)
        data = await self._database.scalar(select(objects.c.data).where(_all(type.name, tenant), objects.c.key == key))
        return None if data is None else shaped(type, data)

    async def apply(
        self,
        tenant: str,
        edits: Sequence[Edit],
        once: tuple[str, str] | None = None,
        *,
        settles: bool = False,
        versions: Versions | None = None,
    ) -> None:
        """Apply the edits atomically. If any of their objects is held or has changed, none is applied.

        `once` is an idempotency key and the stored conversation that it expires with. If the key has been seen, nothing
        happens. The holds that were taken under that key are released. `settles` is for an author's own edit.
        `versions` are those under which the edits were made, and by default the present ones.
        """
        known = self.versions if versions is None else versions

        def write(connection: Connection) -> None:
            if once and not _claim_idempotency_key(connection, *once):
                return
            require_same_shape(connection, (edit["type"] for edit in edits), known)
            holds.require_all_free(
                connection, tenant, [(e["type"], e["key"]) for e in edits], once[0] if once else None
            )
            _require_unchanged(connection, tenant, edits)
            if once:
                holds.release(connection, once[0])
            for edit in edits:
                if settles:
                    holds.settle(connection, tenant, edit["type"], edit["key"])
                if edit["after"] is None:
                    connection.execute(delete(objects).where(_all(edit["type"], tenant), objects.c.key == edit["key"]))
            PUT.execute(connection, [(e["type"], tenant, e["key"], dumps(e["after"])) for e in edits if e["after"]])

        await self._database.transact(write, *locks_on_objects(tenant, (edit["type"] for edit in edits)))
        self.indexes.unchecked.update(edit["type"] for edit in edits)

    async def hold(
        self, tenant: str, holder: Holder, edits: Sequence[Edit], read: Mapping[ObjectId, str], versions: Versions
    ) -> None:
        """Hold the objects of these edits, and those that were read with these digests, if none has changed."""
        types = {name: self.type(name) for name, _ in read}

        def write(connection: Connection) -> None:
            ids = {(edit["type"], edit["key"]) for edit in edits} | read.keys()
            require_same_shape(connection, (name for name, _ in ids), versions)
            holds.take(connection, tenant, ids, holder)
            _require_unchanged(connection, tenant, edits)
            for (name, key), seen in read.items():
                data = _stored(connection, tenant, name, key)
                if digest(data and shaped(types[name], data)) != seen:
                    raise ChangedMeanwhile(name, key)

        locks = locks_on_objects(tenant, [*types, *(edit["type"] for edit in edits)])
        await self.when_free(lambda: self._database.transact(write, *locks))

    async def release(self, holder: Holder) -> None:
        await self._database.transact(lambda connection: holds.release(connection, holder.id), USING_DEFINITIONS)

    async def leave_unsettled(self, holder: Holder) -> None:
        await self._database.transact(
            lambda connection: holds.leave_unsettled(connection, holder.id), USING_DEFINITIONS
        )

    async def when_free(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Try again for a while if an object is held. The holder may be on another node, so this polls."""
        deadline = time.monotonic() + self._wait_seconds
        while True:
            try:
                return await attempt()
            except Held:
                if time.monotonic() > deadline:
                    raise
            await asyncio.sleep(_POLL_SECONDS)

    async def was_applied(self, id: str) -> bool:
        return await self._database.scalar(select(applied_edits.c.id).where(applied_edits.c.id == id)) is not None

    async def clear(self, tenant: str, type: ObjectType) -> None:
        await self.seed(tenant, type)

        def write(connection: Connection) -> None:
            holds.require_free(connection, tenant, type.name, None)
            holds.settle(connection, tenant, type.name)
            connection.execute(delete(objects).where(_all(type.name, tenant)))

        await self._database.transact(write, *locks_on_objects(tenant, [type.name]))
        await self._database.execute(delete(object_vectors).where(object_vectors.c.type == type.name))

    async def seed(self, tenant: str, type: ObjectType) -> None:
        """Give a tenant the type's initial objects, only once, so that deleted ones do not come back."""
        if not type.initial or (mark := (tenant, type.name, self.versions.get(type.name, 0))) in self._seeded:
            return
        rows = [(type.name, tenant, key_of(type, each), dumps(validated(type, each))) for each in type.initial]

        def write(connection: Connection) -> None:
            require_same_shape(connection, [type.name], {type.name: mark[2]})
            if _claim_idempotency_key(connection, dumps(["initial", type.name, tenant]), None):
                _ADD.execute(connection, rows)

        await self._database.transact(write, *locks_on_objects(tenant, [type.name]))
        self._seeded.add(mark)


def forget_seeding(connection: Connection, type: str) -> None:
    """The next type of this name starts with its own initial objects."""
    prefix = dumps(["initial", type])[:-1]
    connection.execute(delete(applied_edits).where(func.substr(applied_edits.c.id, 1, len(prefix)) == prefix))


def _claim_idempotency_key(connection: Connection, id: str, conversation: str | None) -> bool:
    if connection.scalar(select(applied_edits.c.id).where(applied_edits.c.id == id)):
        return False
    connection.execute(insert(applied_edits).values(id=id, conversation=conversation))
    return True

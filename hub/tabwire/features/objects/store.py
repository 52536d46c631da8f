"""Reading and writing objects. Nothing here checks roles: the tools and routes do."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TypedDict, TypeVar

from sqlalchemy import ColumnElement, Connection, delete, insert, select

from tabwire.core.definitions.library import Library
from tabwire.errors import Conflict, Invalid
from tabwire.features.objects import holds
from tabwire.features.objects.datatypes import STRING, WHOLE, conform, conform_all
from tabwire.features.objects.holds import Held, Holder, ObjectId
from tabwire.features.objects.queries import Overlay, View, shaped
from tabwire.features.objects.spec import ObjectType
from tabwire.features.objects.tables import applied_edits, object_vectors, objects
from tabwire.limits import MIB
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.store.database import Database
from tabwire.store.rows import Insert
from tabwire.values import Json, JsonObject, digest, dumps
from tabwire.workers.pool import Workers

T = TypeVar("T")

KEY_CHARS = 500
OBJECT_BYTES = MIB
_POLL_SECONDS = 0.1
_PUT = Insert(objects, update=("data",))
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


def validated(type: ObjectType, values: JsonObject) -> JsonObject:
    """The values as a valid object."""
    data = conform_all(type.properties, values)
    if len(dumps(data)) > OBJECT_BYTES:
        raise Invalid(phrase("objects.too_large", mib=OBJECT_BYTES // MIB))
    return data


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
        self._seeded: set[tuple[str, str]] = set()
        self._populated: set[str] = set()

    async def load(self) -> None:
        for type in self._library.all_published(ObjectType):
            await self._note_if_populated(type.name)

    def type(self, name: str) -> ObjectType:
        return self._library.published(ObjectType, name)[0]

    def populated_type(self, name: str) -> ObjectType | None:
        """The published type, if it may have objects."""
        entry = self._library.find("object_type", name) if name in self._populated else None
        return entry.published if entry and isinstance(entry.published, ObjectType) else None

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
        await self._seed(person.tenant, type)
        staged, seconds = dict(staged or {}), self._workers.longest_job(person)

        def query(connection: Connection) -> T:
            return work(View(type, person.tenant, staged, list(properties)), connection)

        return await self._workers.in_thread(person, lambda: self._database.read_blocking(query, seconds))

    async def get(self, tenant: str, type: ObjectType, key: str) -> JsonObject | None:
        await self._seed(tenant, type)
        data = await self._database.scalar(select(objects.c.data).where(_all(type.name, tenant), objects.c.key == key))
        return None if data is None else shaped(type, data)

    async def apply(
        self, tenant: str, edits: Sequence[Edit], once: tuple[str, str] | None = None, *, settles: bool = False
    ) -> None:
        """Apply the edits atomically. If any of their objects is held or has changed, none is applied.

        `once` is an idempotency key and the stored conversation that it expires with. If the key has been seen, nothing
        happens. The holds that were taken under that key are released. `settles` is for an author's own edit.
        """

        def write(connection: Connection) -> None:
            if once and not _claim_idempotency_key(connection, *once):
                return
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
            _PUT.execute(connection, [(e["type"], tenant, e["key"], dumps(e["after"])) for e in edits if e["after"]])

        await self._database.transact(write)
        self._populated.update(edit["type"] for edit in edits)

    async def hold(self, tenant: str, holder: Holder, edits: Sequence[Edit], read: Mapping[ObjectId, str]) -> None:
        """Hold the objects of these edits, and those that were read with these digests, if none has changed."""
        types = {name: self.type(name) for name, _ in read}

        def write(connection: Connection) -> None:
            holds.take(connection, tenant, {(edit["type"], edit["key"]) for edit in edits} | read.keys(), holder)
            _require_unchanged(connection, tenant, edits)
            for (name, key), seen in read.items():
                data = _stored(connection, tenant, name, key)
                if digest(data and shaped(types[name], data)) != seen:
                    raise ChangedMeanwhile(name, key)

        await self.when_free(lambda: self._database.transact(write))

    async def release(self, holder: Holder) -> None:
        await self._database.transact(lambda connection: holds.release(connection, holder.id))

    async def leave_unsettled(self, holder: Holder) -> None:
        await self._database.transact(lambda connection: holds.leave_unsettled(connection, holder.id))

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

    async def merge(self, tenant: str, type: ObjectType, given: dict[str, JsonObject], blank: JsonObject) -> int:
        """Insert or update valid objects by key, and return how many are new.

        `blank` has the defaults of the properties that `given` leaves out. Only new objects get those defaults.
        """
        await self._seed(tenant, type)

        def write(connection: Connection) -> int:
            holds.require_free(connection, tenant, type.name, given.keys())
            columns = (objects.c.key, objects.c.data if blank else objects.c.key)
            old = {row[0]: row[1] for row in connection.execute(select(*columns).where(_all(type.name, tenant)))}
            rows = []
            for key, values in sorted(given.items()):
                data = (old.get(key, blank) | values) if blank else values
                rows.append((type.name, tenant, key, dumps(data)))
            _PUT.execute(connection, rows)
            return len(given.keys() - old.keys())

        self._populated.add(type.name)
        return await self._database.transact(write)

    async def clear(self, tenant: str, type: ObjectType) -> None:
        await self._seed(tenant, type)

        def write(connection: Connection) -> None:
            holds.require_free(connection, tenant, type.name, None)
            holds.settle(connection, tenant, type.name)
            connection.execute(delete(objects).where(_all(type.name, tenant)))

        await self._database.transact(write)
        await self._database.execute(delete(object_vectors).where(object_vectors.c.type == type.name))
        await self._note_if_populated(type.name)

    async def _note_if_populated(self, type: str) -> None:
        found = await self._database.scalar(select(objects.c.key).where(objects.c.type == type).limit(1))
        (self._populated.discard if found is None else self._populated.add)(type)

    async def _seed(self, tenant: str, type: ObjectType) -> None:
        """Give a tenant the type's initial objects, only once, so that deleted ones do not come back."""
        if not type.initial or (tenant, type.name) in self._seeded:
            return
        rows = [(type.name, tenant, key_of(type, each), dumps(validated(type, each))) for each in type.initial]

        def write(connection: Connection) -> None:
            if _claim_idempotency_key(connection, dumps(["initial", type.name, tenant]), None):
                _ADD.execute(connection, rows)

        await self._database.transact(write)
        self._seeded.add((tenant, type.name))
        self._populated.add(type.name)


def _claim_idempotency_key(connection: Connection, id: str, conversation: str | None) -> bool:
    if connection.scalar(select(applied_edits.c.id).where(applied_edits.c.id == id)):
        return False
    connection.execute(insert(applied_edits).values(id=id, conversation=conversation))
    return True

"""Indexes on the properties of large types. They hold nothing of their own, so a copy of the database may lack them."""

from functools import partial

from sqlalchemy import Connection, func, select, text

from tabwire.core.definitions.library import Library
from tabwire.features.objects.spec import ObjectType, Property
from tabwire.features.objects.sql import sortable_sql
from tabwire.features.objects.tables import objects
from tabwire.features.objects.versions import published_version
from tabwire.store.database import Database
from tabwire.store.locks import USING_DEFINITIONS, lock_on
from tabwire.values import digest

LARGE = 5_000
"""A type with fewer objects is read whole in a few milliseconds."""
MOST_INDEXES = 16
"""For one type. Each makes every write a little slower."""
_LISTS = {
    "sqlite": "SELECT name FROM sqlite_master WHERE type = 'index' AND tbl_name = 'objects'",
    "postgresql": "SELECT indexname FROM pg_indexes WHERE tablename = 'objects' AND schemaname = current_schema()",
}
_LOCKS = USING_DEFINITIONS, lock_on("object indexes")


def _prefix(type: str) -> str:
    return f"objects_by_{digest(type)[:16]}_"


def index_name(type: str, property: Property, dialect: str) -> str:
    return _prefix(type) + digest(sortable_sql(property, dialect))[:16]


def existing(connection: Connection, type: str) -> set[str]:
    prefix = _prefix(type)
    return {name for name in connection.scalars(text(_LISTS[connection.dialect.name])) if name.startswith(prefix)}


def drop(connection: Connection, type: str, keeping: ObjectType | None = None) -> None:
    """All of a type's indexes, or all but those that a version of it has use for."""
    for name in existing(connection, type).difference(_wanted(keeping, connection.dialect.name) if keeping else ()):
        connection.exec_driver_sql(f"DROP INDEX {name}")


def _wanted(type: ObjectType, dialect: str) -> dict[str, Property]:
    plain = [each for each in type.properties if each.type not in ("array", "object", "any")]
    plain = [each for each in plain if (each.name, each.type) != (type.key, "string")]  # The primary key serves that.
    return {index_name(type.name, each, dialect): each for each in plain[:MOST_INDEXES]}


def _outdated(type: ObjectType, connection: Connection) -> list[str]:
    """The indexes that are missing, and those that are of no use any more."""
    some = select(objects.c.key).where(objects.c.type == type.name).limit(LARGE).subquery()
    present = existing(connection, type.name)
    if not present and connection.scalar(select(func.count()).select_from(some)) != LARGE:
        return []
    return sorted(present ^ _wanted(type, connection.dialect.name).keys())


def _update(type: ObjectType, version: int, name: str, connection: Connection) -> None:
    if published_version(connection, type.name) != version:
        return
    dialect = connection.dialect.name
    if property := _wanted(type, dialect).get(name):
        columns = f"tenant, ({sortable_sql(property, dialect)}), key"
        connection.exec_driver_sql(
            f"CREATE INDEX IF NOT EXISTS {name} ON objects ({columns}) WHERE type = '{type.name}'"
        )
    else:
        connection.exec_driver_sql(f"DROP INDEX IF EXISTS {name}")


def _analyze(connection: Connection) -> None:
    if connection.dialect.name == "postgresql":  # Its planner knows nothing of a new index's values until then.
        connection.exec_driver_sql("ANALYZE objects")


class Indexes:
    def __init__(self, database: Database, library: Library) -> None:
        self._database = database
        self._library = library
        self.unchecked = {type.name for type in library.all_published(ObjectType)}
        """The types that have been written to or published since their indexes were checked."""
        library.changed.subscribe(lambda kind, name: self.unchecked.add(name) if kind == "object_type" else None)

    async def update(self) -> None:
        """Each index is built in a transaction of its own, so that other writes get their turn in between."""
        while self.unchecked:
            entry = self._library.find("object_type", self.unchecked.pop())
            if not entry or not entry.version or not isinstance(type := entry.published, ObjectType):
                continue
            if names := await self._database.read(partial(_outdated, type)):
                for name in names:
                    await self._database.transact(partial(_update, type, entry.version, name), *_LOCKS)
                await self._database.transact(_analyze, *_LOCKS)

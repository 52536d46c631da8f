"""Keeping work that began under one version of a type from reading or writing objects of another shape."""

from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, bindparam, select

from tabwire.errors import Conflict
from tabwire.features.objects.conversion import Conversion
from tabwire.features.objects.spec import ObjectType
from tabwire.messages import phrase
from tabwire.store.tables.definitions import definitions, versions

Versions = Mapping[str, int]
"""The published version of each type at some moment, by its name."""

_PUBLISHED = select(definitions.c.published).where(
    definitions.c.kind == "object_type", definitions.c.name == bindparam("name")
)


class TypeChanged(Conflict):
    def __init__(self, type: str) -> None:
        super().__init__(phrase("objects.type_changed", type=type))


def published_version(connection: Connection, name: str) -> int | None:
    version: int | None = connection.scalar(_PUBLISHED, {"name": name})
    return version


def conversions_since(connection: Connection, name: str, version: int) -> list[Conversion]:
    """What the type's objects have been through, in order. Raises if it has been deleted, even if it was made again."""
    if published_version(connection, name) == version:
        return []
    since = (versions.c.kind == "object_type") & (versions.c.name == name) & (versions.c.version >= version)
    rows = connection.execute(select(versions).where(since, ~versions.c.deleted).order_by(versions.c.version)).all()
    if not rows or rows[0].version != version:
        raise TypeChanged(name)
    types = [ObjectType.model_validate(row.body) for row in rows]
    return list(map(Conversion, types, types[1:]))


def require_same_shape(connection: Connection, names: Iterable[str], known: Versions) -> None:
    for name in set(names) & known.keys():
        if any(each.reshapes for each in conversions_since(connection, name, known[name])):
            raise TypeChanged(name)

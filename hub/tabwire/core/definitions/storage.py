"""The SQL that reads and writes definitions and their versions. Many are handled in a few statements."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from sqlalchemy import ColumnElement, Connection, Table, delete, func, insert, select, tuple_, update

from tabwire.core.definitions.base import Definition, Kinds, body_of
from tabwire.core.definitions.entry import Entry
from tabwire.errors import Conflict
from tabwire.messages import phrase
from tabwire.store.tables.definitions import definitions, last_versions, versions
from tabwire.values import JsonObject, digest, dumps

Key = tuple[str, str]
"""A kind and a name."""

_AT_ONCE = 100


def named(table: Table, kind: object, name: object) -> ColumnElement[bool]:
    return (table.c.kind == kind) & (table.c.name == name)


def _among(table: Table, keys: Sequence[Key]) -> ColumnElement[bool]:
    # The first two terms let SQLite use the primary key, which it does not for a list of pairs.
    kinds, names = table.c.kind.in_({kind for kind, _ in keys}), table.c.name.in_({name for _, name in keys})
    return kinds & names & tuple_(table.c.kind, table.c.name).in_(keys)


def _batches(keys: Sequence[Key]) -> Iterator[Sequence[Key]]:
    return (keys[start : start + _AT_ONCE] for start in range(0, len(keys), _AT_ONCE))


def _last_deleted(connection: Connection, keys: Sequence[Key]) -> dict[Key, int]:
    """For each name, the last version of the deleted definitions that had it, or 0."""
    digests = {digest(list(key)): key for key in keys}
    rows = connection.execute(select(last_versions).where(last_versions.c.definition.in_(digests)))
    return dict.fromkeys(keys, 0) | {digests[row.definition]: row.version for row in rows}


def _last_versions(connection: Connection, deleted: Mapping[Key, int]) -> dict[Key, int]:
    query = select(versions.c.kind, versions.c.name, func.max(versions.c.version))
    rows = connection.execute(query.where(_among(versions, list(deleted))).group_by(versions.c.kind, versions.c.name))
    return {**deleted, **{(kind, name): max(last, deleted[kind, name]) for kind, name, last in rows}}


def _version_row(body: JsonObject, version: int, at: int, by: str) -> JsonObject:
    key = {"kind": body["kind"], "name": body["name"], "version": version}
    return key | {"body": body, "published_at": at, "published_by": by}


def add_version(connection: Connection, definition: Definition, published_at: int, published_by: str) -> None:
    key = definition.kind, definition.name
    version = _last_versions(connection, _last_deleted(connection, [key]))[key] + 1
    connection.execute(insert(versions), _version_row(body_of(definition), version, published_at, published_by))


def changed_since(
    kinds: Kinds, stamps: Mapping[Key, tuple[int, int, int | None]], connection: Connection
) -> dict[Key, Entry | None]:
    """The entries whose revision, time or version is not as in `stamps`. None stands for one that has been deleted."""
    marks = select(*(definitions.c[each] for each in ("kind", "name", "revision", "updated_at", "published")))
    # A definition of a feature that is left out stays stored, and unseen.
    stored = {(row[0], row[1]): tuple(row[2:]) for row in connection.execute(marks) if row[0] in kinds}
    changed: dict[Key, Entry | None] = dict.fromkeys(stamps.keys() - stored.keys())
    live = named(versions, definitions.c.kind, definitions.c.name) & (versions.c.version == definitions.c.published)
    whole = select(definitions, versions.c.body).outerjoin(versions, live)
    for keys in _batches([key for key, stamp in stored.items() if stamps.get(key) != stamp]):
        after = _last_deleted(connection, keys)
        for row in connection.execute(whole.where(_among(definitions, keys))):
            key, draft = (row.kind, row.name), kinds[row.kind].model_validate(row.draft)
            same = dumps(row.body) == dumps(row.draft)
            published = draft if same else row.body and kinds[row.kind].model_validate(row.body)
            changed[key] = Entry(draft, row.revision, row.updated_at, row.published, published, after[key])
    return changed


def require_revisions(connection: Connection, expected: Mapping[Key, int]) -> None:
    marks = select(definitions.c.kind, definitions.c.name, definitions.c.revision)
    for keys in _batches(list(expected)):
        found = {
            (row.kind, row.name): row.revision for row in connection.execute(marks.where(_among(definitions, keys)))
        }
        for kind, name in (key for key in keys if found.get(key) != expected[key]):
            raise Conflict(phrase("definition.publish_conflict", kind=kind, name=name))


def write(
    connection: Connection, entries: Mapping[Key, Entry], published: Mapping[Key, Definition], at: int, by: str
) -> list[Entry]:
    """Store each entry's draft, and a new version of those in `published`."""
    stored = []
    for keys in _batches(list(entries)):
        after = _last_deleted(connection, keys)
        last, draft_rows, version_rows = _last_versions(connection, after), [], []
        for key in keys:
            entry = replace(entries[key], after=after[key])
            body = body_of(entry.draft)
            if live := published.get(key):
                entry = replace(entry, version=last[key] + 1, published=live)
                version_rows.append(_version_row(body if live is entry.draft else body_of(live), last[key] + 1, at, by))
            marks = {"revision": entry.revision, "published": entry.version, "updated_at": entry.updated_at}
            draft_rows.append({"kind": key[0], "name": key[1], "draft": body, **marks})
            stored.append(entry)
        if version_rows:
            connection.execute(insert(versions), version_rows)
        connection.execute(delete(definitions).where(_among(definitions, keys)))
        connection.execute(insert(definitions), draft_rows)
    return stored


def remove(connection: Connection, kind: str, name: str) -> None:
    """Its versions are only marked, since conversations and runs may have them pinned."""
    if last := _last_versions(connection, _last_deleted(connection, [(kind, name)]))[kind, name]:
        key = digest([kind, name])
        connection.execute(delete(last_versions).where(last_versions.c.definition == key))
        connection.execute(insert(last_versions).values(definition=key, version=last))
    connection.execute(update(versions).where(named(versions, kind, name)).values(deleted=True))
    connection.execute(delete(definitions).where(named(definitions, kind, name)))

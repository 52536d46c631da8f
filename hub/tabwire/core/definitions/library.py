"""Definitions of every kind: a draft each, and immutable published versions. Reads of current ones are from memory."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TypeVar

from sqlalchemy import ColumnElement, Connection, Table, delete, func, insert, select, update

from tabwire.clock import Clock
from tabwire.core.definitions.base import Definition, Fault, Kinds, Lookup
from tabwire.core.definitions.effects import Change, Confirmation, DataKeeper, DataKeepers, Effect, require_confirmed
from tabwire.core.definitions.pins import VersionKey, unneeded
from tabwire.errors import Conflict, Invalid, NotFound
from tabwire.messages import phrase
from tabwire.signals import Signal
from tabwire.store.database import Database
from tabwire.store.tables.definitions import definitions, last_versions, versions
from tabwire.values import JsonObject, digest

D = TypeVar("D", bound=Definition)

DefinitionCheck = Callable[[Definition, Lookup], Iterable[Fault]]
"""Finds what is wrong with a definition, given the others. A fault stops it from being published."""


@dataclass(frozen=True)
class Entry:
    draft: Definition
    revision: int
    """Grows with each saved draft, for optimistic locking between editors."""
    updated_at: int
    version: int | None = None
    """What conversations and runs pin. No two definitions that have had this name share a version."""
    published: Definition | None = None
    after: int = 0
    """The versions up to this one were those of deleted definitions with the same name."""

    @property
    def number(self) -> int | None:
        """The published version as authors count it, from 1."""
        return self.version and self.version - self.after


@dataclass(frozen=True)
class Version:
    number: int
    definition: Definition
    published_at: int
    published_by: str


def body_of(definition: Definition) -> JsonObject:
    return {"kind": definition.kind, **definition.model_dump(mode="json", exclude_defaults=True)}


def _named(table: Table, kind: str, name: str) -> ColumnElement[bool]:
    return (table.c.kind == kind) & (table.c.name == name)


def _last_deleted(connection: Connection, kind: str, name: str) -> int:
    query = select(last_versions.c.version).where(last_versions.c.definition == digest([kind, name]))
    return connection.scalar(query) or 0


def _last_version(connection: Connection, kind: str, name: str) -> int:
    stored = connection.scalar(select(func.max(versions.c.version)).where(_named(versions, kind, name)))
    return max(stored or 0, _last_deleted(connection, kind, name))


def add_version(connection: Connection, definition: Definition, published_at: int, published_by: str) -> int:
    key = {"kind": definition.kind, "name": definition.name}
    version = _last_version(connection, **key) + 1
    stamp = {"published_at": published_at, "published_by": published_by}
    connection.execute(insert(versions).values(**key, version=version, body=body_of(definition), **stamp))
    return version


@cache
def _kind(model: type[Definition]) -> str:
    return str(model.model_fields["kind"].default)


class Library:
    def __init__(
        self,
        database: Database,
        clock: Clock,
        kinds: Kinds,
        checks: Sequence[DefinitionCheck],
        keepers: Sequence[DataKeeper] = (),
    ) -> None:
        self.kinds = kinds
        self._database = database
        self._clock = clock
        self._entries: dict[tuple[str, str], Entry] = {}
        self._versions: dict[VersionKey, Definition] = {}
        self._changing = asyncio.Lock()
        self._unscrubbed = False
        self.changed: Signal[[str, str]] = Signal()
        """The definition of this kind and name was saved, published or deleted."""
        self._checks = checks
        self._keepers = DataKeepers(keepers)

    async def load(self) -> None:
        """Read what is stored. Calling it again picks up what another process, such as `tabwire import`, changed."""
        async with self._current():
            pass

    @asynccontextmanager
    async def _current(self) -> AsyncIterator[None]:
        """Take the lock on changes, and first load what other processes have changed."""
        async with self._changing:
            marks = await self._database.rows(select(*(c for c in definitions.c if c.name != "draft")))
            for key in self._entries.keys() - {(mark["kind"], mark["name"]) for mark in marks}:
                self._set(*key, None)
            # A definition of a feature that is left out stays stored, and unseen.
            for mark in (mark for mark in marks if mark["kind"] in self.kinds):
                kind, name, version = mark["kind"], mark["name"], mark["published"]
                known = self._entries.get((kind, name))
                stamp = mark["revision"], mark["updated_at"], version
                if known and (known.revision, known.updated_at, known.version) == stamp:
                    continue
                body = await self._database.scalar(select(definitions.c.draft).where(_named(definitions, kind, name)))
                published = await self.at(self.kinds[kind], name, version) if version else None
                draft = self.kinds[kind].model_validate(body)
                after = await self._database.read(partial(_last_deleted, kind=kind, name=name))
                self._set(kind, name, Entry(draft, *stamp, published, after))
            yield

    def faults(self, definition: Definition, beside: Sequence[Definition] = ()) -> list[Fault]:
        """`beside` are definitions that are being published with it. They replace the published ones in the checks."""

        def lookup(kind: str, name: str) -> Definition | None:
            entry = self.find(kind, name)
            new = (each for each in (definition, *beside) if (each.kind, each.name) == (kind, name))
            return next(new, entry.published if entry else None)

        return [fault for check in self._checks for fault in check(definition, lookup)]

    async def effects(
        self, published: Sequence[Definition] = (), deleted: Sequence[tuple[str, str]] = ()
    ) -> list[Effect]:
        """What publishing some definitions and deleting others, by kind and name, would do to stored data."""
        changes = self._changes(published, deleted)
        if not self._keepers.concerned(changes):
            return []
        return await asyncio.to_thread(self._database.read_blocking, partial(self._keepers.effects, changes=changes))

    def _changes(self, published: Sequence[Definition], deleted: Sequence[tuple[str, str]] = ()) -> list[Change]:
        after = {(each.kind, each.name): each for each in published} | dict.fromkeys(deleted)
        changes = (Change(*key, entry.published if (entry := self.find(*key)) else None, after[key]) for key in after)
        return [each for each in changes if each.after is None or each.after != each.before]

    def entries(self, kind: str | None = None) -> list[Entry]:
        return [entry for key, entry in sorted(self._entries.items()) if kind in (None, key[0])]

    def find(self, kind: str, name: str) -> Entry | None:
        return self._entries.get((kind, name))

    def is_deleted(self, kind: str, name: str, version: int | None) -> bool:
        """Whether the definition that a version was pinned from is gone, even if another has its name now.

        A draft has no version, and is gone only while nothing has its name.
        """
        entry = self.find(kind, name)
        return entry is None or (version is not None and version <= entry.after)

    def live(self, model: type[D], name: str, version: int) -> D | None:
        """What is published now of the definition that a version was pinned from. None if it has been deleted."""
        return None if self.is_deleted(_kind(model), name, version) else self.published(model, name)[0]

    def entry(self, kind: str, name: str) -> Entry:
        if entry := self.find(kind, name):
            return entry
        raise NotFound(phrase("definition.not_found", kind=kind, name=name))

    def draft(self, model: type[D], name: str) -> D:
        draft = self.entry(_kind(model), name).draft
        assert isinstance(draft, model)
        return draft

    def published(self, model: type[D], name: str) -> tuple[D, int]:
        entry = self.entry(_kind(model), name)
        if entry.version is None:
            raise NotFound(phrase("definition.unpublished", kind=_kind(model), name=name))
        assert isinstance(entry.published, model)
        return entry.published, entry.version

    def all_published(self, model: type[D]) -> list[D]:
        return [entry.published for entry in self.entries(_kind(model)) if isinstance(entry.published, model)]

    async def at(self, model: type[D], name: str, version: int) -> D:
        """A version that was pinned. It outlives its definition for as long as it stays pinned."""
        kind = _kind(model)
        if (kind, name, version) not in self._versions:
            wanted = _named(versions, kind, name) & (versions.c.version == version)
            body = await self._database.scalar(select(versions.c.body).where(wanted))
            if body is None:
                raise NotFound(phrase("definition.deleted", kind=kind, name=name))
            self._versions[kind, name, version] = model.model_validate(body)
        found = self._versions[kind, name, version]
        assert isinstance(found, model)
        return found

    async def numbered(self, kind: str, name: str, number: int) -> Definition:
        """A version of the definition that has this name now, by the number that authors see."""
        entry = self.entry(kind, name)
        if not 0 < number <= (entry.number or 0):
            raise NotFound(phrase("definition.no_such_version", kind=kind, name=name, number=number))
        return await self.at(self.kinds[kind], name, entry.after + number)

    async def versions(self, kind: str, name: str) -> list[Version]:
        """The versions of the definition that has this name now, newest first."""
        after, read = self.entry(kind, name).after, self.kinds[kind].model_validate
        query = select(versions).where(_named(versions, kind, name), versions.c.version > after)
        return [
            Version(row["version"] - after, read(row["body"]), row["published_at"], row["published_by"])
            for row in await self._database.rows(query.order_by(versions.c.version.desc()))
        ]

    async def save(self, draft: Definition, revision: int) -> Entry:
        """Store a draft over the revision that its editor last saw, which is 0 for a new one."""
        async with self._current():
            known = self._unchanged_since(draft.kind, draft.name, revision)
            return (await self._store([self._with_draft(known, draft)], None))[0]

    async def publish(self, kind: str, name: str, revision: int, by: str, confirm: Confirmation = False) -> Entry:
        async with self._current():
            self._unchanged_since(kind, name, revision)
            return (await self._store([self.entry(kind, name)], by, confirm=confirm))[0]

    async def put(
        self, published: Sequence[Definition], by: str, drafts: Sequence[Definition] = (), confirm: Confirmation = False
    ) -> list[Entry]:
        """Publish some, then save others as drafts: all or none. An unchanged definition gets no new version."""
        async with self._current():
            return await self._store(
                [self._with_draft(self.find(d.kind, d.name), d) for d in published], by, drafts, confirm
            )

    async def delete(self, kind: str, name: str, confirm: Confirmation = False) -> None:
        """Its versions are erased too, as soon as no conversation or run has them pinned.

        What belongs to it, such as a bot's macros, goes with it.
        """

        def write(connection: Connection) -> None:
            self._keepers.apply(connection, self._changes((), doomed), confirm)
            for key in doomed:
                remove(connection, *key)

        def remove(connection: Connection, kind: str, name: str) -> None:
            if last := _last_version(connection, kind, name):
                key = digest([kind, name])
                connection.execute(delete(last_versions).where(last_versions.c.definition == key))
                connection.execute(insert(last_versions).values(definition=key, version=last))
            connection.execute(update(versions).where(_named(versions, kind, name)).values(deleted=True))
            connection.execute(delete(definitions).where(_named(definitions, kind, name)))

        async with self._current():
            self.entry(kind, name)
            doomed = [(kind, name), *(key for key, each in self._entries.items() if each.draft.belongs_to(kind, name))]
            require_confirmed(await self.effects(deleted=doomed), confirm)
            await self._database.transact(write)
            for key in doomed:
                self._set(*key, None)
        self._unscrubbed = True
        await self.purge()

    async def purge(self) -> None:
        """Erase the versions of deleted definitions that no conversation or run needs any more."""

        def erase(connection: Connection) -> None:
            for kind, name, version in keys:
                connection.execute(delete(versions).where(_named(versions, kind, name), versions.c.version == version))

        if keys := await self._database.read(unneeded):
            await self._database.transact(erase)
            self._unscrubbed = True
        # Another node may have erased some. Those that are still pinned are read again when they are needed.
        self._versions = {key: each for key, each in self._versions.items() if not self.is_deleted(*key)}
        if self._unscrubbed:
            self._unscrubbed = False
            if not await self._database.scrub():
                self._unscrubbed = True

    def _unchanged_since(self, kind: str, name: str, revision: int) -> Entry | None:
        known = self.find(kind, name)
        if (known.revision if known else 0) == revision:
            return known
        if not revision:
            raise Conflict(phrase("definition.name_taken", kind=kind, name=name))
        raise Conflict(phrase("definition.edit_conflict", verb="changed" if known else "deleted", kind=kind, name=name))

    def _with_draft(self, known: Entry | None, draft: Definition) -> Entry:
        if known is None:
            return Entry(draft, 1, self._clock())
        if body_of(known.draft) == body_of(draft):
            return known
        return replace(known, draft=draft, revision=known.revision + 1, updated_at=self._clock())

    async def _store(
        self,
        entries: list[Entry],
        publisher: str | None,
        then: Sequence[Definition] = (),
        confirm: Confirmation = False,
    ) -> list[Entry]:
        drafts = [entry.draft for entry in entries] if publisher else []
        for draft in drafts:
            for fault in self.faults(draft, drafts):
                where = ".".join(map(str, fault.path))
                raise Invalid(
                    phrase(
                        "definition.cannot_publish",
                        kind=draft.kind,
                        name=draft.name,
                        where=where,
                        problem=fault.message,
                    )
                )

        if confirm is not True:  # Ahead of the transaction, in which counting would hold up every other write.
            require_confirmed(await self.effects(drafts), confirm)

        def write(connection: Connection, entry: Entry, publisher: str | None) -> Entry:
            key = {"kind": entry.draft.kind, "name": entry.draft.name}
            body = body_of(entry.draft)
            if publisher and (entry.published is None or body_of(entry.published) != body):
                version = add_version(connection, entry.draft, self._clock(), publisher)
                entry = replace(entry, version=version, published=entry.draft)
            connection.execute(delete(definitions).where(_named(definitions, **key)))
            marks = {"revision": entry.revision, "published": entry.version, "updated_at": entry.updated_at}
            connection.execute(insert(definitions).values(**key, draft=body, **marks))
            return replace(entry, after=_last_deleted(connection, **key))

        known = filter(None, (self.find(entry.draft.kind, entry.draft.name) for entry in entries))
        expected = {(entry.draft.kind, entry.draft.name): entry.revision for entry in known}

        def write_all(connection: Connection) -> list[Entry]:
            for (kind, name), revision in expected.items():
                if connection.scalar(select(definitions.c.revision).where(_named(definitions, kind, name))) != revision:
                    raise Conflict(phrase("definition.publish_conflict", kind=kind, name=name))
            self._keepers.apply(connection, self._changes(drafts), confirm)
            stored = {(e.draft.kind, e.draft.name): write(connection, e, publisher) for e in entries}
            for draft in then:
                key = draft.kind, draft.name
                stored[key] = write(connection, self._with_draft(stored.get(key) or self.find(*key), draft), None)
            return list(stored.values())

        stored = await self._database.transact(write_all)
        for entry in stored:
            self._set(entry.draft.kind, entry.draft.name, entry)
        return stored

    def _set(self, kind: str, name: str, entry: Entry | None) -> None:
        if entry:
            self._entries[kind, name] = entry
        else:
            del self._entries[kind, name]
        self.changed.emit(kind, name)

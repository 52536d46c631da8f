"""Definitions of every kind: a draft each, and immutable published versions. Reads of current ones are from memory."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TypeVar

from sqlalchemy import Connection, delete, select

from tabwire.clock import Clock
from tabwire.core.definitions import storage
from tabwire.core.definitions.base import Advice, Definition, Fault, Kinds, Tolerated, body_of
from tabwire.core.definitions.effects import Change, Confirmation, DataKeeper, DataKeepers, Effect, require_confirmed
from tabwire.core.definitions.entry import Entry
from tabwire.core.definitions.following import effects_on_others, followers, paced, renamed_parts
from tabwire.core.definitions.graph import DefinitionCheck, Graph, Inventory
from tabwire.core.definitions.pins import VersionKey, unneeded
from tabwire.core.definitions.references import Renames
from tabwire.errors import Conflict, Invalid, NotFound
from tabwire.messages import phrase
from tabwire.signals import Signal
from tabwire.store.database import Database
from tabwire.store.locks import CHANGING_DEFINITIONS
from tabwire.store.tables.definitions import versions

D = TypeVar("D", bound=Definition)


@dataclass(frozen=True)
class Version:
    number: int
    definition: Definition
    published_at: int
    published_by: str


def _refuse(draft: Definition, faults: Sequence[Fault]) -> None:
    for fault in faults:
        where, problem = ".".join(map(str, fault.path)), fault.message
        raise Invalid(
            phrase("definition.cannot_publish", kind=draft.kind, name=draft.name, where=where, problem=problem)
        )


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
        inventory: Inventory,
        keepers: Sequence[DataKeeper] = (),
    ) -> None:
        self.kinds = kinds
        self._database = database
        self._clock = clock
        self._entries: dict[tuple[str, str], Entry] = {}
        self._in_order: dict[str | None, list[tuple[str, str]]] = {}
        self._versions: dict[VersionKey, Definition] = {}
        self._changing = asyncio.Lock()
        self._unscrubbed = self._unanalysed = False
        self.changed: Signal[[str, str]] = Signal()
        """The definition of this kind and name was saved, published or deleted."""
        self.graph = Graph(kinds, checks, inventory, self.find)
        self._keepers = DataKeepers(keepers)

    async def load(self) -> None:
        """Read what is stored. Calling it again picks up what another process, such as `tabwire import`, changed."""
        async with self._current():
            pass

    @asynccontextmanager
    async def _current(self) -> AsyncIterator[None]:
        """Take the lock on changes, and first load what other processes have changed."""
        async with self._changing:
            await self.graph.inventory.refresh()
            stamps = {key: (each.revision, each.updated_at, each.version) for key, each in self._entries.items()}
            for key, entry in (await self._database.read(partial(storage.changed_since, self.kinds, stamps))).items():
                self._set(*key, entry)
            yield

    def faults(self, definition: Definition) -> list[Fault]:
        """What stops an author from publishing it."""
        return [fault for fault in self.graph.faults(definition) if not isinstance(fault, Advice)]

    async def analyse(self) -> None:
        """Work out the references of what has changed, so that no screen has to wait for that."""
        if self._unanalysed:
            self._unanalysed = False
            async for entry in paced(self.entries()):
                if self.find(entry.draft.kind, entry.draft.name) is entry:
                    self.graph.live_faults(entry)

    async def effects_on_others(self, published: Sequence[Definition]) -> list[Effect]:
        """Which definitions would follow a part's new name, and which would break."""
        return await effects_on_others(self.graph, self._others(published), self._changes(published))

    def _others(self, than: Sequence[Definition]) -> list[Entry]:
        keys = {(each.kind, each.name) for each in than}
        return [entry for key, entry in self._entries.items() if key not in keys]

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
        if kind not in self._in_order:
            self._in_order[kind] = sorted(key for key in self._entries if kind in (None, key[0]))
        return [self._entries[key] for key in self._in_order[kind]]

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
            wanted = storage.named(versions, kind, name) & (versions.c.version == version)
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
        query = select(versions).where(storage.named(versions, kind, name), versions.c.version > after)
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
            entry = self.entry(kind, name)
            _refuse(entry.draft, self.faults(entry.draft))
            return (await self._publish([entry], by, (), confirm))[0]

    async def put(
        self, published: Sequence[Definition], by: str, drafts: Sequence[Definition] = (), confirm: Confirmation = False
    ) -> list[Entry]:
        """Publish some, then save others as drafts: all or none. An unchanged definition gets no new version.

        This is for files, so a fault that is `Tolerated` does not stop it.
        """
        async with self._current():
            lookup = self.graph.beside(published)
            async for each in paced(published):
                _refuse(each, [f for f in self.graph.faults(each, lookup) if not isinstance(f, Tolerated | Advice)])
            return await self._publish(await self._with_drafts(published), by, drafts, confirm)

    async def follow(self, renames: Renames, by: str) -> None:
        """Write new names into every definition, as one change. That mends and breaks nothing, so nothing stops it."""
        async with self._current():
            found = await followers(self.graph, self.entries(), renames)
            await self._store(await self._with_drafts(found.published), by, found.drafts)

    async def delete(self, kind: str, name: str, confirm: Confirmation = False) -> None:
        """Its versions are erased too, as soon as no conversation or run has them pinned.

        What belongs to it, such as a bot's macros, goes with it.
        """

        def write(connection: Connection) -> None:
            self._keepers.apply(connection, self._changes((), doomed), confirm)
            for key in doomed:
                storage.remove(connection, *key)

        async with self._current():
            self.entry(kind, name)
            doomed = [(kind, name), *(key for key, each in self._entries.items() if each.draft.belongs_to(kind, name))]
            require_confirmed(await self.effects(deleted=doomed), confirm)
            await self._database.transact(write, CHANGING_DEFINITIONS)
            for key in doomed:
                self._set(*key, None)
        self._unscrubbed = True
        await self.purge()

    async def purge(self) -> None:
        """Erase the versions of deleted definitions that no conversation or run needs any more."""

        def erase(connection: Connection) -> None:
            for kind, name, version in keys:
                connection.execute(
                    delete(versions).where(storage.named(versions, kind, name), versions.c.version == version)
                )

        if keys := await self._database.read(unneeded):
            await self._database.transact(erase, CHANGING_DEFINITIONS)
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
        if known.draft is draft or body_of(known.draft) == body_of(draft):
            return known
        return replace(known, draft=draft, revision=known.revision + 1, updated_at=self._clock())

    async def _with_drafts(self, drafts: Sequence[Definition]) -> list[Entry]:
        return [self._with_draft(self.find(each.kind, each.name), each) async for each in paced(drafts)]

    async def _publish(
        self, entries: list[Entry], by: str, then: Sequence[Definition], confirm: Confirmation
    ) -> list[Entry]:
        """Where a part has a new name, what refers to it is published and saved in the same transaction."""
        published = [entry.draft for entry in entries]
        if confirm is not True:  # Ahead of the transaction, in which counting would hold up every other write.
            effects = await self.effects(published)
            require_confirmed(effects + await self.effects_on_others(published) if confirm else effects, confirm)
        found = await followers(self.graph, self._others(published), renamed_parts(self._changes(published)))
        entries += await self._with_drafts(found.published)
        return await self._store(entries, by, [*found.drafts, *then], confirm)

    async def _store(
        self,
        entries: list[Entry],
        publisher: str | None,
        then: Sequence[Definition] = (),
        confirm: Confirmation = False,
    ) -> list[Entry]:
        final = {(entry.draft.kind, entry.draft.name): entry for entry in entries}
        published = {key: entry.draft async for key, entry in paced(final.items()) if publisher and entry.changed}
        async for draft in paced(then):
            key = draft.kind, draft.name
            final[key] = self._with_draft(final.get(key) or self.find(*key), draft)
        expected = {key: known.revision for key in final if (known := self.find(*key))}

        def write_all(connection: Connection) -> list[Entry]:
            storage.require_revisions(connection, expected)
            self._keepers.apply(connection, self._changes(list(published.values())), confirm)
            return storage.write(connection, final, published, self._clock(), publisher or "")

        stored = await self._database.transact(write_all, CHANGING_DEFINITIONS)
        for entry in stored:
            self._set(entry.draft.kind, entry.draft.name, entry)
        return stored

    def _set(self, kind: str, name: str, entry: Entry | None) -> None:
        if entry is None or (kind, name) not in self._entries:
            self._in_order.clear()
        if entry:
            self._entries[kind, name] = entry
            if entry.version and entry.published:
                self._versions[kind, name, entry.version] = entry.published
        else:
            del self._entries[kind, name]
            self.graph.forget(kind, name)
        self._unanalysed = True
        self.changed.emit(kind, name)

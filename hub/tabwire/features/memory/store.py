"""Memories in the database: each source, and its chunks with their vectors."""

import secrets
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict, dataclass, fields
from functools import cached_property

from sqlalchemy import ColumnElement, Connection, RowMapping, Select, delete, func, insert, select, update

from tabwire.clock import Clock
from tabwire.features.memory.tables import memory_chunks as chunks
from tabwire.features.memory.tables import memory_sources as sources
from tabwire.features.memory.tables import memory_uses as uses
from tabwire.person import Person
from tabwire.store.database import Database
from tabwire.store.locks import lock_on
from tabwire.store.rows import Insert
from tabwire.values import digest

_CHUNK = Insert(chunks)
BATCH = 256
"""Chunks in one write. Chats share the database writer, so no write may take long."""
_ABANDONED_MS = 3_600_000


@dataclass(frozen=True)
class Scope:
    """Who may recall something: all the bot's users, one of them, or one conversation."""

    bot: str
    collection: int = 0
    tenant: str = ""
    user: str = ""
    conversation: str | None = None

    @classmethod
    def of(cls, person: Person, bot: str, collection: int = 0, conversation: str | None = None) -> "Scope":
        return cls(bot, collection, person.tenant, person.user, conversation)

    @cached_property
    def key(self) -> str:
        return digest([self.bot, self.collection, self.tenant, self.user, self.conversation])


@dataclass(frozen=True)
class Learned:
    """One file, text, page or exchange."""

    id: str
    name: str
    """Learning something with the same name replaces it."""
    lesson: str
    """The name of the training that added it. For a crawled page, that is the URL where the crawl began."""
    title: str
    url: str | None
    model: str
    """The embedding model of its vectors. Empty if it is found by words alone."""
    chunks: int
    notes: list[str]
    learned_at: int


@dataclass(frozen=True)
class Passage:
    source: str
    number: int
    title: str
    url: str | None
    location: str
    text: str


@dataclass(frozen=True)
class CollectionSize:
    number: int
    sources: int
    chunks: int


def within(scope: Scope) -> ColumnElement[bool]:
    return sources.c.scope == scope.key


def _learned(row: RowMapping) -> Learned:
    return Learned(**{field.name: row[field.name] for field in fields(Learned)})


def _passages() -> Select[tuple[str, int, str, str | None, str, str]]:
    columns = (chunks.c.source, chunks.c.number, sources.c.title, sources.c.url, chunks.c.location, chunks.c.text)
    return select(*columns).select_from(chunks.join(sources)).where(sources.c.ready)


class MemoryStore:
    def __init__(
        self, database: Database, clock: Clock, erase_copies: Callable[[Sequence[str]], Awaitable[None]]
    ) -> None:
        """`erase_copies` is given source ids, and erases their passages from the conversations that hold them."""
        self._database = database
        self._erase_copies = erase_copies
        self._clock = clock
        self.bots: set[str] = set()
        """The bots that have learned something. Other bots' turns skip the database query."""

    async def refresh(self) -> None:
        """Notice the bots that another process has trained."""

        def bot_names(connection: Connection) -> list[str]:
            # A loose index scan, since DISTINCT would read every source.
            first, names = select(func.min(sources.c.bot)), list[str]()
            while (name := connection.scalar(first.where(sources.c.bot > names[-1]) if names else first)) is not None:
                names.append(name)
            return names

        self.bots.update(await self._database.read(bot_names))

    async def add(self, scope: Scope, source: Learned, parts: Sequence[tuple[str, str, bytes]]) -> None:
        """`parts` are locations, texts and vectors. An older source of that name stays until this one is complete."""
        row = asdict(scope) | asdict(source) | {"scope": scope.key, "ready": False, "mark": secrets.randbits(31)}
        await self._database.execute(insert(sources).values(row))
        rows = [(_CHUNK, (source.id, number, *part)) for number, part in enumerate(parts)]
        for start in range(0, len(rows), BATCH):
            await self._database.insert(list(rows[start : start + BATCH]))

        def swap(connection: Connection) -> list[RowMapping]:
            old = _mark_removed(connection, within(scope) & (sources.c.name == source.name) & sources.c.ready)
            connection.execute(update(sources).where(sources.c.id == source.id).values(ready=True))
            return old

        self.bots.add(scope.bot)
        await self._erase(await self._database.transact(swap, lock_on("memory", scope.key)))

    async def remove(self, which: ColumnElement[bool]) -> set[str]:
        """Delete these sources, and return the keys of their scopes."""
        old = await self._database.transact(lambda connection: _mark_removed(connection, which))
        await self._erase(old)
        return {row["scope"] for row in old}

    async def sweep(self) -> None:
        """Delete the sources that a crash left half written or half deleted."""
        await self.remove(~sources.c.ready & (sources.c.learned_at < self._clock() - _ABANDONED_MS))

    async def marks(self, scopes: Sequence[Scope]) -> dict[str, int]:
        """For each scope that holds anything, a number that changes whenever its sources do."""
        wanted = sources.c.scope.in_([scope.key for scope in scopes]) & sources.c.ready
        query = select(sources.c.scope, func.sum(sources.c.mark).label("mark")).where(wanted).group_by(sources.c.scope)
        return {row["scope"]: int(row["mark"]) for row in await self._database.rows(query)}

    async def contents(self, key: str) -> Sequence[RowMapping]:
        columns = (sources.c.id, sources.c.model, sources.c.chunks, sources.c.mark)
        return await self._database.rows(select(*columns).where(sources.c.scope == key, sources.c.ready))

    async def vectors(self, ids: Sequence[str], start: int) -> Sequence[RowMapping]:
        """A batch of the chunks of each of these sources."""
        wanted = chunks.c.source.in_(ids) & chunks.c.number.between(start, start + BATCH - 1)
        return await self._database.rows(select(chunks, sources.c.title).join(sources).where(wanted))

    async def passages(self, keys: Sequence[tuple[str, int]]) -> dict[tuple[str, int], Passage]:
        if not keys:
            return {}
        wanted = chunks.c.source.in_({id for id, _ in keys}) & chunks.c.number.in_({number for _, number in keys})
        rows = await self._database.rows(_passages().where(wanted))
        return {(row["source"], row["number"]): Passage(**row) for row in rows}

    async def read(self, scope: Scope, id: str, offset: int, limit: int) -> list[Passage]:
        query = _passages().where(within(scope), chunks.c.source == id, chunks.c.number >= offset)
        return [Passage(**row) for row in await self._database.rows(query.order_by(chunks.c.number).limit(limit))]

    async def listed(self, scope: Scope, offset: int, limit: int) -> list[Learned]:
        query = select(sources).where(within(scope), sources.c.ready).order_by(sources.c.learned_at.desc(), "id")
        return [_learned(row) for row in await self._database.rows(query.offset(offset).limit(limit))]

    async def previews(self, which: ColumnElement[bool], chars: int, offset: int, limit: int) -> Sequence[RowMapping]:
        """Sources, newest first, each with the start of its text as `excerpt`."""
        query = select(sources, func.substr(chunks.c.text, 1, chars).label("excerpt")).join(chunks)
        query = query.where(which, sources.c.ready, chunks.c.number == 0)
        return await self._database.rows(query.order_by(sources.c.learned_at.desc(), "id").offset(offset).limit(limit))

    async def collections(self, bot: str) -> list[CollectionSize]:
        """The shared collections that are not empty."""
        sizes = (func.count().label("sources"), func.sum(sources.c.chunks).label("chunks"))
        query = select(sources.c.collection.label("number"), *sizes)
        query = query.where(sources.c.bot == bot, sources.c.user == "", sources.c.ready).group_by(sources.c.collection)
        return [CollectionSize(**row) for row in await self._database.rows(query.order_by(sources.c.collection))]

    async def size(self, scope: Scope) -> int:
        return await self._database.scalar(select(func.sum(sources.c.chunks)).where(within(scope))) or 0

    async def _erase(self, old: Sequence[RowMapping]) -> None:
        for group in batches(old):
            ids = [row["id"] for row in group]
            for start in range(BATCH, group[0]["chunks"], BATCH):
                await self._database.execute(
                    delete(chunks).where(chunks.c.source == ids[0], chunks.c.number.between(start, start + BATCH - 1))
                )
            await self._database.execute(delete(sources).where(sources.c.id.in_(ids)))
            await self._erase_copies(ids)
        if old:
            await self._database.scrub()


def batches(rows: Sequence[RowMapping]) -> list[list[RowMapping]]:
    """Group sources so that each group has at most `BATCH` chunks. A larger source is a group by itself."""
    groups: list[list[RowMapping]] = []
    room = 0
    for row in rows:
        if row["chunks"] > room:
            groups.append([])
            room = BATCH
        groups[-1].append(row)
        room -= row["chunks"]
    return groups


def _mark_removed(connection: Connection, which: ColumnElement[bool]) -> list[RowMapping]:
    connection.execute(update(uses).where(uses.c.source.in_(select(sources.c.id).where(which))).values(forgotten=True))
    statement = update(sources).where(which).values(ready=False)
    return list(connection.execute(statement.returning(sources.c.id, sources.c.scope, sources.c.chunks)).mappings())

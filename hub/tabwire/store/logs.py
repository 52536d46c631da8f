"""The queries on conversations and their logs."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, select

from tabwire.store.database import Database
from tabwire.store.leases import Leases
from tabwire.store.rows import Insert, Write
from tabwire.store.tables.conversations import audit, conversations, handles, log, usage
from tabwire.values import Json, JsonObject, dumps

HEADER = Insert(conversations, update=("title", "active_at", "resume", "unfinished"))
COMMIT = Insert(log)
HANDLE = Insert(handles, update=())
AUDIT = Insert(audit)
USAGE = Insert(usage)

_LISTED = 200
_DELETED_AT_ONCE = 250


@dataclass(slots=True)
class Header:
    id: str
    kind: Literal["chat", "call", "run"]
    """`call` holds one call that was made outside any chat. `run` holds a run with no browser."""
    user: str
    bot: str
    version: int | None
    """None for the built-in bot and for a draft."""
    retention: int | None
    """None follows the hub's setting."""
    title: str | None
    active_at: int
    resume: bool = False
    """Whether a hub that starts must load it without being asked."""
    node: str | None = None
    unfinished: bool = False
    """Whether it has a run that has not ended."""

    def write(self) -> Write:
        fixed = (self.id, self.kind, self.user, self.bot, self.version, self.retention)
        return HEADER, (*fixed, self.title, self.active_at, self.resume, self.node, self.unfinished)


class Commit(NamedTuple):
    seq: int
    at: int
    events: list[JsonObject]
    notes: list[list[Json]]

    def write(self, conversation: str, note_texts: list[str]) -> Write:
        return COMMIT, (conversation, self.seq, self.at, dumps(self.events), f"[{','.join(note_texts)}]")


def _read(connection: Connection, id: str) -> tuple[Header, list[Commit]] | None:
    header = connection.execute(select(conversations).where(conversations.c.id == id)).first()
    query = select(log.c.seq, log.c.at, log.c.events, log.c.notes).where(log.c.conversation == id)
    commits = connection.execute(query.order_by(log.c.seq))
    return (Header(*header), [Commit(*row) for row in commits]) if header else None


class Logs:
    def __init__(self, database: Database, retention: int) -> None:
        self.database = database
        self._retention = retention
        self.leases: Leases | None = None
        """Set when there are several nodes."""

    def insert(self, writes: list[Write]) -> asyncio.Future[None]:
        return self.database.insert(writes)

    def expires_at(self, header: Header) -> int:
        return header.active_at + (header.retention or self._retention)

    def expired(self, now: int) -> ColumnElement[bool]:
        return conversations.c.active_at + func.coalesce(conversations.c.retention, self._retention) <= now

    async def load(self, id: str) -> tuple[Header, list[Commit]] | None:
        """With several nodes this takes the conversation over, or raises `Elsewhere`."""
        if self.leases:
            await self.leases.claim(id)
        return await self.database.read(lambda connection: _read(connection, id))

    async def listed(self, user: str, bot: str | None, now: int) -> list[Header]:
        query = select(conversations).where(
            conversations.c.user == user, conversations.c.title.is_not(None), ~self.expired(now)
        )
        if bot is not None:
            query = query.where(conversations.c.bot == bot)
        rows = await self.database.rows(query.order_by(conversations.c.active_at.desc()).limit(_LISTED))
        return [Header(**dict(row)) for row in rows]

    async def to_resume(self) -> list[str]:
        return await self._ids(conversations.c.resume)

    async def to_expire(self, now: int) -> list[list[str]]:
        """In lots small enough that deleting one does not hold up the chats."""
        ids = await self._ids(self.expired(now))
        return [ids[start : start + _DELETED_AT_ONCE] for start in range(0, len(ids), _DELETED_AT_ONCE)]

    async def delete(self, ids: Sequence[str], last_rows: Callable[[Header, list[Commit]], list[Write]]) -> None:
        """`last_rows` gives what is to be stored, in the same transaction, of each one that is unfinished."""
        chosen = conversations.c.id.in_(ids)

        def work(connection: Connection) -> None:
            for id in connection.scalars(select(conversations.c.id).where(chosen, conversations.c.unfinished)).all():
                found = _read(connection, id)
                for insert, row in last_rows(*found) if found else ():
                    insert.execute(connection, [row])
            connection.execute(delete(conversations).where(chosen))

        await self.database.transact(work)

    async def handle(self, conversation: str, id: str) -> Json:
        wanted = (handles.c.conversation == conversation) & (handles.c.id == id)
        return await self.database.scalar(select(handles.c.value).where(wanted))

    async def has_ended(self, call: str) -> bool:
        return await self.database.scalar(select(audit.c.call).where(audit.c.call == call)) is not None

    async def _ids(self, where: ColumnElement[bool]) -> list[str]:
        """Leaves out those that another node holds."""
        if self.leases:
            where &= self.leases.unheld()
        return await self.database.read(lambda c: list(c.scalars(select(conversations.c.id).where(where))))

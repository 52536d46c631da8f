"""Storing and loading conversations and their event logs."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, Text, cast, delete, func, literal, select, update

from tabwire.limits import MIB
from tabwire.person import OWNER
from tabwire.store.attachments import PART, Copy, delete_file, read_parts
from tabwire.store.database import Database
from tabwire.store.engines import allow_streaming
from tabwire.store.erased_keys import ErasedKeys
from tabwire.store.leases import Leases
from tabwire.store.quotas import Quota
from tabwire.store.rows import Insert, Write
from tabwire.store.tables.conversations import audit, call_keys, conversations, handles, log, usage
from tabwire.store.variables import ReplacedValues
from tabwire.values import Json, JsonObject, dumps

HEADER = Insert(
    conversations,
    update=("version", "retention", "title", "active_at", "resume", "unfinished", "first_seq"),
    add=("size",),
)
COMMIT = Insert(log)
HANDLE = Insert(handles, update=())
HANDLE_USED = Insert(handles, update=("seq",))
AUDIT = Insert(audit)
_SETTLED = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "duration", "cost")
USAGE = Insert(usage, update=(*_SETTLED, "held", "held_cost"), key="id")
AUDIT_AMENDED = Insert(audit, update=("seq", "status", "undone"))

_LISTED = 200
_DELETED_AT_ONCE = 250
_STREAMED_BYTES = 32 * MIB
"""A longer log is read row by row, since most of it may be variable values that were replaced."""
_ROW_BYTES = 100
"""The overhead of a row besides its text: its numbers and index entries."""
_HEADER_COLUMNS = [column for column in conversations.c if column.name != "size"]


@dataclass(slots=True)
class Header:
    id: str
    kind: Literal["chat", "caller", "call", "run"]
    """`caller` holds one caller's direct calls. `call` holds a function's or chain's run, and `run` a bot's."""
    user: str
    bot: str
    version: int | None
    """None for the built-in bot and for a draft."""
    retention: int | None
    """None follows the hub's setting."""
    title: str | None
    active_at: int
    resume: bool = False
    """Whether the hub must load it at startup, to resume a run."""
    node: str | None = None
    unfinished: bool = False
    """Whether it has a run that has not ended."""
    first_seq: int = 1
    """The commits before this one are not needed to rebuild its state."""
    tenant: str = ""

    def write(self) -> Write:
        """`Logs.insert` adds the last column, the size."""
        fixed = (self.id, self.kind, self.user, self.bot, self.version, self.retention)
        changing = (self.title, self.active_at, self.resume, self.node, self.unfinished, self.first_seq)
        return HEADER, (*fixed, *changing, self.tenant)


class Commit(NamedTuple):
    seq: int
    at: int
    events: list[JsonObject]
    notes: list[list[Json]]

    def write(self, conversation: str, note_texts: list[str]) -> Write:
        return COMMIT, (conversation, self.seq, self.at, dumps(self.events), f"[{','.join(note_texts)}]")


def read_conversation(connection: Connection, id: str) -> tuple[Header, list[Commit]] | None:
    header = connection.execute(select(conversations).where(conversations.c.id == id)).first()
    if header is None:
        return None
    query = select(log.c.seq, log.c.at, log.c.events, log.c.notes)
    query = query.where(log.c.conversation == id, log.c.seq >= header.first_seq)
    if header.size > _STREAMED_BYTES:
        allow_streaming(connection)
        query = query.execution_options(yield_per=1)
    commits, replaced = [], ReplacedValues()
    for row in connection.execute(query.order_by(log.c.seq)):
        commits.append(Commit(*row))
        replaced.drop(row.events)
    return Header(*header[:-1]), commits


def _size(writes: list[Write]) -> int:
    size = _ROW_BYTES * len(writes)
    for statement, row in writes:
        if statement is COMMIT or statement is HANDLE:
            size += sum(len(cell if cell.isascii() else cell.encode()) for cell in row if isinstance(cell, str))
        elif statement is PART:
            size += sum(len(cell) for cell in row if isinstance(cell, bytes))
    return size


class Logs:
    def __init__(self, database: Database, retention: int, quota: Quota, leases: Leases | None = None) -> None:
        self.database = database
        self.erased_keys = ErasedKeys(database)
        self.quota = quota
        """Counts the bytes of each person's conversations."""
        self._reserved: dict[str, tuple[str, int]] = {}
        """By conversation: its user, and the bytes reserved for its next write."""
        self._retention = retention
        self.leases = leases
        """Set when there are several nodes."""

    def insert(self, writes: list[Write]) -> asyncio.Future[None]:
        """Store one conversation's rows, the first of which is its header, and count them against its user."""
        statement, header = writes[0]
        assert statement is HEADER
        id, user, size = str(header[0]), str(header[2]), _size(writes)
        stored = self.database.insert([(HEADER, (*header, size)), *writes[1:]])
        if user != OWNER:
            self._release_reserved(id)
            self.quota.add(user, size)
            stored.add_done_callback(lambda done: self.quota.add(user, -size) if done.exception() else None)
        return stored

    def reserve(self, header: Header, size: int) -> None:
        if header.user != OWNER:
            self.quota.check(header.user, size)
            self.expect(header, size)

    def expect(self, header: Header, size: int) -> None:
        """Reserve quota for bytes about to be appended, so that concurrent requests cannot exceed it together."""
        self._reserved[header.id] = header.user, size + self._reserved.get(header.id, ("", 0))[1]
        self.quota.add(header.user, size)

    async def recount(self) -> None:
        """Reload each user's storage use from the database, since other nodes change it too."""
        user = conversations.c.user
        query = select(user, func.sum(conversations.c.size)).where(user != OWNER).group_by(user)
        sizes = await self.database.read(lambda c: [(user, int(size)) for user, size in c.execute(query)])
        self.quota.reset([*sizes, *self._reserved.values()])

    def retention(self, header: Header) -> int:
        return header.retention or self._retention

    def expires_at(self, header: Header) -> int:
        return header.active_at + (header.retention or self._retention)

    def expired(self, now: int) -> ColumnElement[bool]:
        return conversations.c.active_at + func.coalesce(conversations.c.retention, self._retention) <= now

    async def load(self, id: str) -> tuple[Header, list[Commit]] | None:
        """With several nodes this takes the conversation over, or raises `Elsewhere`."""
        if self.leases:
            await self.leases.claim(id)
        return await self.database.read(lambda connection: read_conversation(connection, id))

    async def listed(self, user: str, bot: str | None, now: int) -> list[Header]:
        query = select(*_HEADER_COLUMNS).where(
            conversations.c.user == user, conversations.c.title.is_not(None), ~self.expired(now)
        )
        if bot is not None:
            query = query.where(conversations.c.bot == bot)
        rows = await self.database.rows(query.order_by(conversations.c.active_at.desc()).limit(_LISTED))
        return [Header(**dict(row)) for row in rows]

    async def users_to_resume(self) -> list[str]:
        """Whose conversations those of `to_resume` are."""
        assert self.leases
        query = select(conversations.c.user).where(conversations.c.resume, self.leases.unheld()).distinct()
        return [row["user"] for row in await self.database.rows(query)]

    async def to_resume(self) -> list[str]:
        return await self._ids(conversations.c.resume)

    async def to_expire(self, now: int) -> list[list[str]]:
        """The ids of expired conversations, in batches small enough that deleting one does not stall the chats."""
        ids = await self._ids(self.expired(now))
        return [ids[start : start + _DELETED_AT_ONCE] for start in range(0, len(ids), _DELETED_AT_ONCE)]

    async def delete(self, ids: Sequence[str], last_rows: Callable[[Header, list[Commit]], list[Write]]) -> None:
        """Delete conversations. For an unfinished one, `last_rows` gives rows to store in the same transaction."""
        chosen = conversations.c.id.in_(ids)

        def work(connection: Connection) -> list[tuple[str, int]]:
            # Several nodes may sweep the same ones, and only one of them may store their last rows.
            connection.execute(select(conversations.c.id).where(chosen).order_by(conversations.c.id).with_for_update())
            for id in connection.scalars(select(conversations.c.id).where(chosen, conversations.c.unfinished)).all():
                found = read_conversation(connection, id)
                for insert, row in last_rows(*found) if found else ():
                    insert.execute(connection, [row])
            freed = delete(conversations).where(chosen).returning(conversations.c.user, conversations.c.size)
            return [(user, size) for user, size in connection.execute(freed)]

        for user, size in await self.database.transact(work):
            self.quota.add(user, -size)
        for id in ids:
            self._release_reserved(id)

    async def keep_keys(self, ids: Sequence[str], now: int) -> None:
        """Before conversations are erased: keep their idempotency keys for as long as a retry would have found them."""
        query = select(*_HEADER_COLUMNS).where(conversations.c.id.in_(ids), conversations.c.kind != "chat")
        for header in (Header(**dict(row)) for row in await self.database.rows(query)):
            until = now + self.retention(header)
            if header.kind == "caller":
                await self.erased_keys.keep_calls_of(header.id, until)
            else:  # A run's conversation is named by its key.
                await self.erased_keys.keep(header.id, until)

    async def callers_with_old_commits(self, now: int) -> list[str]:
        """The callers' conversations that live on while some of their calls have expired."""
        oldest = select(log.c.at).where(log.c.conversation == conversations.c.id).order_by(log.c.seq).limit(1)
        too_old = oldest.scalar_subquery() + func.coalesce(conversations.c.retention, self._retention) <= now
        return await self._ids((conversations.c.kind == "caller") & ~self.expired(now) & too_old)

    async def delete_old_commits(self, header: Header, until: int, calls: list[str], in_use: list[str]) -> None:
        """Delete the commits up to a time, with their keys and handles, bar those of the open `calls` and `in_use`."""
        id, first_needed = header.id, header.first_seq

        def work(connection: Connection) -> tuple[int, bool]:
            oldest = select(log.c.seq, log.c.at).where(log.c.conversation == id, log.c.seq < first_needed)
            lot = connection.execute(oldest.order_by(log.c.seq).limit(_DELETED_AT_ONCE)).all()
            expired = [seq for seq, _ in takewhile(lambda row: row.at <= until, lot)]
            if not expired:
                return 0, False
            last = expired[-1]
            ended_later = select(audit.c.call).where(audit.c.call == call_keys.c.call, audit.c.seq > last).exists()
            texts = func.length(cast(log.c.events, Text)) + func.length(cast(log.c.notes, Text))
            size = 0
            for table, own_bytes, others in (
                (log, texts + _ROW_BYTES, ()),  # Each commit was counted with a header.
                (handles, func.length(cast(handles.c.value, Text)), (handles.c.id.not_in(in_use),)),
                (call_keys, literal(_ROW_BYTES), (call_keys.c.call.not_in(calls), ~ended_later)),  # And an audit row.
            ):
                gone = delete(table).where(table.c.conversation == id, table.c.seq <= last, *others)
                size += sum(each + _ROW_BYTES for each in connection.scalars(gone.returning(own_bytes)))
            own = update(conversations).where(conversations.c.id == id)
            connection.execute(own.values(size=conversations.c.size - size))
            return size, len(expired) == _DELETED_AT_ONCE

        more = True
        while more:
            size, more = await self.database.transact(work)
            self.quota.add(header.user, -size)

    async def ended_call(self, conversation: str, id: str) -> JsonObject | None:
        """A call as it was when it ended, by way of its audit row."""
        ending = (log.c.conversation == audit.c.conversation) & (log.c.seq == audit.c.seq)
        query = select(log.c.events).select_from(audit.join(log, ending))
        events = await self.database.scalar(query.where(audit.c.call == id, audit.c.conversation == conversation))
        calls = (event["call"] for event in events or () if event["type"] == "call")
        return next((call for call in calls if call["id"] == id), None)

    async def stored_events(self, id: str, types: Collection[str]) -> list[JsonObject]:
        """The stored events of these types, including the old variable values that are dropped from memory."""
        query = select(log.c.events).where(log.c.conversation == id).order_by(log.c.seq)
        return await self.database.read(
            lambda c: [event for events in c.scalars(query) for event in events if event["type"] in types]
        )

    async def handle(self, conversation: str, id: str) -> Json:
        wanted = (handles.c.conversation == conversation) & (handles.c.id == id)
        return await self.database.scalar(select(handles.c.value).where(wanted))

    async def file(self, conversation: str, key: str, copy: Copy, part: int | None = None) -> bytes:
        return await read_parts(self.database, conversation, key, copy, part)

    async def delete_file(self, header: Header, key: str, values: Sequence[str]) -> None:
        size = await self.database.transact(lambda connection: delete_file(connection, header.id, key, values))
        self.quota.add(header.user, -size)

    async def has_ended(self, call: str) -> bool:
        return await self.database.scalar(select(audit.c.call).where(audit.c.call == call)) is not None

    def _release_reserved(self, id: str) -> None:
        if expected := self._reserved.pop(id, None):
            self.quota.add(expected[0], -expected[1])

    async def _ids(self, where: ColumnElement[bool]) -> list[str]:
        """The ids of the matching conversations, except those that another node owns."""
        if self.leases:
            where &= self.leases.unheld()
        return await self.database.read(lambda c: list(c.scalars(select(conversations.c.id).where(where))))

"""One conversation in memory: its event log, and the state that the log reduces to.

A change is applied to the state at once, so that of two answers the first wins with no lock. Nothing outside the hub
learns of it, and no effect starts, until it is stored.
"""

import asyncio
from collections.abc import Callable, Iterator
from typing import Protocol

from tabwire.clock import Clock
from tabwire.core.conversations.records import Record, from_stored
from tabwire.core.conversations.state import State
from tabwire.core.conversations.subscribers import Subscribers
from tabwire.core.conversations.write_buffer import PendingCommit, WriteBuffer
from tabwire.errors import NotFound
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol.events import Event
from tabwire.store.attachments import Copy
from tabwire.store.logs import Commit, Header
from tabwire.store.rows import Write
from tabwire.store.variables import ReplacedValues
from tabwire.values import Json, JsonObject


class Store(Protocol):
    def insert(self, writes: list[Write]) -> asyncio.Future[None]: ...

    def reserve(self, header: Header, size: int) -> None:
        """Make sure of room for this many more bytes, or raise `TooLarge`."""

    def retention(self, header: Header) -> int: ...

    def expires_at(self, header: Header) -> int: ...

    async def handle(self, conversation: str, id: str) -> Json: ...

    async def file(self, conversation: str, key: str, copy: Copy) -> bytes: ...


class Keeper(Protocol):
    """Whoever holds the conversation in memory."""

    def must_resume(self, conversation: "Conversation") -> bool:
        """Whether a hub that starts must load it without being asked."""

    def stored(self, conversation: "Conversation", events: list[Event]) -> None: ...

    def failed(self, conversation: "Conversation", error: BaseException) -> None: ...


def gone() -> NotFound:
    return NotFound(phrase("chat.not_found"))


class Conversation:
    def __init__(self, header: Header, commits: list[Commit], logs: Store, clock: Clock, keeper: Keeper) -> None:
        self.id = header.id
        self.header = header
        self.commits = commits
        """What is stored, from the header's `first_seq` on. That is 1, unless it is a caller's conversation."""
        self.bytes_in_memory = 0
        """Of the commits since the last checkpoint."""
        self._replaced = ReplacedValues(event for commit in commits for event in commit.events)
        self.last_seq = commits[-1].seq if commits else 0
        self.logs = logs
        self.clock = clock
        self.state = State.of(commits)
        self.buffer = WriteBuffer(self.last_seq, self._write)
        self.subscribers = Subscribers(header.id)
        self.closed: BaseException | None = None
        """Why it can no longer be used."""
        self._keeper = keeper

    @property
    def is_draft(self) -> bool:
        return bool(self.header.bot) and self.header.version is None

    @property
    def keeps_state(self) -> bool:
        """Each direct call stands alone: it finds its bot in the first state, and sets no variable for the next."""
        return self.header.kind != "caller"

    def is_staff(self, person: Person) -> bool:
        """Whether this person, who acts in the conversation, does so in someone else's chat."""
        return person.user != self.header.user and self.header.kind == "chat"

    def commits_after(self, seq: int) -> list[Commit]:
        return self.commits[max(len(self.commits) - self.last_seq + seq, 0) :]

    def has_expired(self) -> bool:
        return self.logs.expires_at(self.header) <= self.clock()

    def stored_records(self) -> Iterator[tuple[int, Record]]:
        """Every record that is stored, with its time, oldest first."""
        return ((commit.at, from_stored(stored)) for commit in self.commits for stored in commit.notes)

    def append(self, event: Event, *, activity: bool = False) -> None:
        """`activity` postpones expiry."""
        commit = self._gathering()
        self.state.apply(event)
        commit.add_event(event)
        if activity:
            self.header.active_at = self.clock()

    def append_call(self, call: JsonObject, now: int, once_stored: Callable[[], None]) -> None:
        """Append a call as it goes on the wire, and keep it out of `state`. A burst follows its own calls."""
        commit = self._gathering()
        commit.events[call["id"]] = {"type": "call", "call": call}
        commit.callbacks.append(once_stored)
        self.header.active_at = now

    def checkpoint(self, first_seq: int) -> None:
        """Forget what has ended, and repeat the rest, so that a replay can begin at this sequence number."""
        commit = self._gathering()
        records, events = self.state.compact()
        for record in records:
            commit.add_record(record)
        for event in events:
            commit.add_event(event)
        self.commits = self.commits_after(first_seq - 1)
        self.header.first_seq, self.bytes_in_memory = first_seq, 0

    def record(self, record: Record) -> None:
        """Nobody may change the record's values afterwards."""
        self._gathering().add_record(record)
        self.state.apply_record(record)

    def attach(self, write: Write) -> None:
        """Store a row of another table in the same transaction as what is appended now."""
        self._gathering().rows.append(write)

    def touch(self) -> None:
        """Have the header stored, with whatever else is appended before the next await."""
        self._gathering()

    async def stored(self) -> None:
        """Wait until all that has been appended is durable."""
        await self.buffer.stored()

    def once_stored(self, callback: Callable[[], None]) -> None:
        """Call back when all that has been appended is durable, and never if it turns out not to be."""
        self._gathering().callbacks.append(callback)

    def close(self, error: BaseException) -> None:
        self.closed = error
        self.buffer.discard(error)

    def _gathering(self) -> PendingCommit:
        if self.closed:
            raise self.closed
        return self.buffer.gathering()

    def _write(self, pending: PendingCommit) -> None:
        self.header.resume = self._keeper.must_resume(self)
        self.header.unfinished = bool(self.state.runs)
        events = [event if isinstance(event, dict) else event.on_wire() for event in pending.events.values()]
        commit = Commit(pending.seq, self.clock(), events, pending.records)
        rows = [self.header.write(), commit.write(self.id, pending.record_texts), *pending.rows]
        self.bytes_in_memory += sum(len(str(text)) for text in rows[1][1][-2:])
        self.logs.insert(rows).add_done_callback(lambda done: self._written(pending, commit, done.exception()))

    def _written(self, pending: PendingCommit, commit: Commit, error: BaseException | None) -> None:
        if self.closed:
            return
        if error:
            self.state = State.of(self.commits)
            self.buffer.discard(error)
            self._keeper.failed(self, error)
            return
        self.commits.append(commit)
        self.last_seq = commit.seq
        self.subscribers.tell(commit)
        self._replaced.drop(commit.events)
        self.buffer.succeeded(pending)
        for callback in pending.callbacks:
            callback()
        self._keeper.stored(self, [event for event in pending.events.values() if not isinstance(event, dict)])

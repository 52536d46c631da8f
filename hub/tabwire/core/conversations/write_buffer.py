"""A conversation's changes on their way to the store. All that is added between two awaits becomes one commit."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from tabwire.core.conversations.records import Record, to_stored
from tabwire.protocol.events import CallChanged, Event
from tabwire.store.rows import Write
from tabwire.store.writer import settle
from tabwire.values import Json, JsonObject, dumps


@dataclass(slots=True)
class PendingCommit:
    seq: int
    events: dict[object, Event | JsonObject] = field(default_factory=dict)
    """A burst adds its calls as they go on the wire."""
    records: list[list[Json]] = field(default_factory=list)
    record_texts: list[str] = field(default_factory=list)
    rows: list[Write] = field(default_factory=list)
    """Rows of other tables, for the same transaction."""
    waiters: list[asyncio.Future[None]] = field(default_factory=list)
    callbacks: list[Callable[[], None]] = field(default_factory=list)

    def add_event(self, event: Event) -> None:
        # Only a call's last state within a commit is worth keeping.
        self.events[event.call.id if isinstance(event, CallChanged) else len(self.events)] = event

    def add_record(self, record: Record) -> None:
        stored = to_stored(record)
        self.record_texts.append(dumps(stored))  # Now, so that a value that is not JSON fails its own run and no other.
        self.records.append(stored)


class WriteBuffer:
    """One commit at a time is being written, while the next gathers."""

    def __init__(self, stored_seq: int, write: Callable[[PendingCommit], None]) -> None:
        """`write` starts to store a commit. Its caller reports back with `succeeded` or `discard`."""
        self._write = write
        self._stored_seq = stored_seq
        self._gathering: PendingCommit | None = None
        self._writing: PendingCommit | None = None
        self._watchers: list[asyncio.Future[None]] = []
        self.failures = 0
        """Writes that have failed in a row."""

    @property
    def next_seq(self) -> int:
        """The sequence number of the commit that will hold what is added now."""
        return (self._writing.seq if self._writing else self._stored_seq) + 1

    def gathering(self) -> PendingCommit:
        if self._gathering is None:
            self._gathering = PendingCommit(self.next_seq)
            if self._writing is None:
                # A turn of the loop later, so that what a run that was just woken appends first is stored with it.
                soon = asyncio.get_running_loop().call_soon
                soon(soon, self._write_next)
        return self._gathering

    async def stored(self) -> None:
        if pending := self._gathering or self._writing:
            await _new_waiter(pending.waiters)

    def next_write(self) -> asyncio.Future[None]:
        """Done when a commit has next been stored or discarded."""
        self._watchers = [watcher for watcher in self._watchers if not watcher.cancelled()]
        return _new_waiter(self._watchers)

    def succeeded(self, commit: PendingCommit) -> None:
        self._writing, self._stored_seq, self.failures = None, commit.seq, 0
        settle(commit.waiters)
        settle(self._watchers)
        self._write_next()

    def discard(self, error: BaseException) -> None:
        """Give up all that is not stored."""
        for commit in filter(None, (self._writing, self._gathering)):
            settle(commit.waiters, error=error)
        settle(self._watchers)
        self._writing = self._gathering = None
        self.failures += 1

    def _write_next(self) -> None:
        if self._gathering and not self._writing:
            self._writing, self._gathering = self._gathering, None
            self._write(self._writing)


def _new_waiter(waiters: list[asyncio.Future[None]]) -> asyncio.Future[None]:
    """Each waiter has a future of its own, so cancelling one leaves the rest."""
    waiters.append(asyncio.get_running_loop().create_future())
    return waiters[-1]

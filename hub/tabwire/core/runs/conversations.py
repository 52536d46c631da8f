"""Finding, creating and expiring conversations. There is one object in memory for each that is in use."""

import asyncio
import logging
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TypeVar
from weakref import WeakValueDictionary

from tabwire.clock import Clock
from tabwire.core.conversations import calls
from tabwire.core.conversations.conversation import Conversation, gone
from tabwire.core.conversations.facts import INCARNATION
from tabwire.core.conversations.state import State
from tabwire.core.conversations.subscribers import Subscriber
from tabwire.core.runs.engine import Engine
from tabwire.core.subscriptions import Subscriptions, users_seen_by
from tabwire.errors import Conflict, Elsewhere, NotFound, StorageError
from tabwire.messages import phrase
from tabwire.protocol.events import CallChanged, Event, GroupChanged, RunEnded
from tabwire.protocol.frames import Gone, Reopen
from tabwire.store.erased_keys import outcome_erased
from tabwire.store.logs import Commit, Header, Logs
from tabwire.store.rows import Write
from tabwire.values import JsonObject, new_id

T = TypeVar("T")

logger = logging.getLogger(__name__)

_RECENT = 256
_RELOAD_SECONDS = 1
_STOPPING_SECONDS = 5
_LONGEST_RETRY_SECONDS = 60


class Observer:
    """Keeps something outside a conversation in step with it."""

    def changed(self, conversation: Conversation, events: list[Event]) -> None:
        """These events are stored. A conversation that is loaded, or whose followers change, repeats its open ones."""

    def ended_in_burst(self, conversation: Conversation, call: JsonObject) -> None:
        """A direct call that had no run of its own has ended. It is as it goes on the wire, and in no `changed`."""

    def closed(self, conversation: Conversation) -> None:
        """It has left this node's memory: it has expired, been deleted, or may have gone to another node."""

    def deleted(self, ids: list[str]) -> None:
        """These conversations' rows have been deleted, whether or not they were in memory."""

    async def sweep(self) -> None:
        """The conversations that have expired have just been deleted."""


def _users_of(conversation: Conversation) -> set[str]:
    runs = conversation.state.runs.values()
    return {conversation.header.user, *(user for run in runs for user in users_seen_by(run.person))}


class Conversations:
    def __init__(
        self, logs: Logs, engine: Engine, clock: Clock, observers: Sequence[Observer], subscriptions: Subscriptions
    ) -> None:
        self._subscriptions = subscriptions
        self.logs = logs
        self.clock = clock
        self._observers = observers
        self._engine = engine
        self._live: WeakValueDictionary[str, Conversation] = WeakValueDictionary()
        self._recent: OrderedDict[str, Conversation] = OrderedDict()
        self._loading: dict[str, asyncio.Task[None]] = {}
        self._doomed: set[str] = set()
        self._unscrubbed = True
        self._reloading: asyncio.Task[None] | None = None

    def create(self, header: Header) -> Conversation:
        """If the id turns out to be taken, the first `stored()` raises `Conflict`, before any effect."""
        header.node = self.logs.leases.node if self.logs.leases else None
        conversation = self._live[header.id] = Conversation(header, [], self.logs, self.clock, self)
        conversation.touch()
        return conversation

    async def once(self, header: Header, begin: Callable[[Conversation], None]) -> Conversation:
        """The conversation with the header's id. If there is none, it is created and handed to `begin`."""
        if header.kind in ("call", "run") and await self.logs.erased_keys.among([header.id]):
            raise outcome_erased()
        if header.id not in self._live and header.id not in self._loading:
            conversation = self.create(header)
            # Its id may come again after it has expired. Its calls' ids must not: pages and the audit remember them.
            INCARNATION.set(conversation, new_id())
            begin(conversation)
            with suppress(Conflict):
                await conversation.stored()
                return conversation
        return await self.get(header.id)

    async def get(self, id: str) -> Conversation:
        conversation = self._live.get(id)
        if conversation is None:
            if id not in self._loading:
                self._loading[id] = asyncio.create_task(self._load(id))
                self._loading[id].add_done_callback(lambda load: load.cancelled() or load.exception())
            await asyncio.shield(self._loading[id])
            conversation = self._live.get(id)
        if conversation is None or id in self._doomed:
            raise gone()
        if conversation.has_expired():
            await self.delete(id)
            raise gone()
        self._remember(conversation)
        return conversation

    def in_memory(self, id: str) -> Conversation | None:
        """The conversation, if `get` would give it without waiting."""
        conversation = self._live.get(id)
        if conversation is None or not conversation.last_seq or conversation.has_expired():
            return None
        self._remember(conversation)
        return conversation

    async def resume(self) -> None:
        """Go on with whatever a hub that has stopped left unfinished."""
        ids = [id for id in await self.logs.to_resume() if id not in self._live]
        if ids and self.logs.leases:  # All at once, since the node that had them may be frozen and never answer.
            await self._subscriptions.subscribe(*await self.logs.users_to_resume())
        for id in ids:
            if id not in self._live:
                with suppress(NotFound, Elsewhere):
                    await self.get(id)

    def release(self) -> None:
        """Forget all that is in memory, since another node may have taken it over."""
        for conversation in list(self._live.values()):
            self._close(conversation, Reopen)

    def users(self) -> set[str]:
        """Those whose tabs the conversations in memory may use."""
        return {user for conversation in list(self._live.values()) for user in _users_of(conversation)}

    def count(self) -> int:
        return len(self._live)

    async def delete(self, id: str) -> None:
        await self._delete([id])
        await self._scrub()

    async def erase(self, ids: list[str]) -> list[str]:
        """Delete those that no other node holds, and give their ids. Unlike expiry, this frees no idempotency key."""
        async with self.set_aside(ids, Gone) as held:
            await self.logs.keep_keys(held, self.clock())
            await self.logs.delete(held, self._audit_open_calls)
        self._unscrubbed = True
        for observer in self._observers:
            observer.deleted(held)
        return held

    @asynccontextmanager
    async def set_aside(self, ids: list[str], notice: type[Gone | Reopen] = Reopen) -> AsyncIterator[list[str]]:
        """Stop conversations as a crash would, so that their rows can be changed. Gives those that are this node's.

        Whoever asks for one meanwhile waits, and it is loaded again afterwards.
        """
        over, held = asyncio.Event(), []

        async def load_later(id: str) -> None:
            await over.wait()
            await self._load(id)

        try:
            for id in ids:
                with suppress(Elsewhere):
                    if self.logs.leases:
                        await self.logs.leases.claim(id)
                    while id in self._loading:
                        await asyncio.wait([self._loading[id]])
                    self._loading[id] = asyncio.create_task(load_later(id))
                    self._loading[id].add_done_callback(lambda load: load.cancelled() or load.exception())
                    held.append(id)
                    if conversation := self._live.get(id):
                        tasks = [run.task for run in self._engine.active(conversation).values() if run.task]
                        self._close(conversation, notice)
                        if tasks:  # A model request that is cut off still records its usage.
                            await asyncio.wait(tasks, timeout=_STOPPING_SECONDS)
            await self.logs.database.transact(lambda _: None)  # It ends after the writes that are on their way.
            yield held
        finally:
            over.set()

    async def sweep(self) -> None:
        for ids in await self.logs.to_expire(self.clock()):
            # A conversation in memory may have had activity that is not stored yet.
            await self._delete([id for id in ids if not (c := self._live.get(id)) or c.has_expired()])
        for observer in self._observers:
            await observer.sweep()
        await self._scrub()

    def follow(self, conversation: Conversation, follower: Subscriber, seq: int) -> None:
        conversation.subscribers.join(follower, seq)
        self._repeat(conversation)

    def leave(self, conversation: Conversation, follower: Subscriber) -> None:
        if conversation.subscribers.followers.pop(follower, None) is not None and not conversation.closed:
            self._repeat(conversation)

    async def until(self, conversation: Conversation, check: Callable[[], T | None]) -> T:
        """Wait until `check` finds something in the conversation's state, and that is stored."""
        while (found := check()) is None:
            if conversation.closed:
                raise conversation.closed
            await conversation.buffer.next_write()
        await conversation.stored()
        return found

    async def ending(self, conversation: Conversation, run: str) -> RunEnded:
        return await self.until(conversation, lambda: conversation.state.endings.get(run))

    def recheck_waiting(self) -> None:
        """Have each waiting call ask again whether it may run, so that a card does not outlive its permission."""
        for conversation in list(self._live.values()):
            if conversation.state.waiting:
                self._engine.resume(conversation)

    def must_resume(self, conversation: Conversation) -> bool:
        if conversation.header.kind == "caller":
            return bool(conversation.state.runs)
        # A run that is only waiting for its own chat's person can stay on disk until that person comes back.
        waiting = conversation.state.waiting.values()
        return bool(self._engine.active(conversation)) or any(calls.in_inbox(conversation, call) for call in waiting)

    def stored(self, conversation: Conversation, events: list[Event]) -> None:
        for observer in self._observers:
            observer.changed(conversation, events)

    def ended_in_burst(self, conversation: Conversation, call: JsonObject) -> None:
        for observer in self._observers:
            observer.ended_in_burst(conversation, call)

    def failed(self, conversation: Conversation, error: BaseException) -> None:
        self._engine.abandon(conversation)
        if isinstance(error, Conflict) or not conversation.last_seq:
            self._close(conversation, Reopen)
            return
        logger.error("%s", error)
        if conversation.header.kind == "caller":  # Its state in memory is not the whole of its log.
            self._close(conversation, Reopen)
            self._reloading = self._reloading or asyncio.create_task(self._reload())
            return
        for run in conversation.state.runs:
            conversation.subscribers.wait(run, phrase("progress.retrying", error=error))
        delay = min(2 ** (conversation.buffer.failures - 1), _LONGEST_RETRY_SECONDS)
        asyncio.get_running_loop().call_later(delay, self._engine.resume, conversation)

    async def _reload(self) -> None:
        while self._reloading:
            await asyncio.sleep(_RELOAD_SECONDS)
            with suppress(StorageError):
                await self.resume()
                self._reloading = None

    async def _load(self, id: str) -> None:
        try:
            found = await self.logs.load(id)
            if found is None or id in self._doomed:
                return
            conversation = await asyncio.to_thread(Conversation, *found, self.logs, self.clock, self)
            await self._subscriptions.subscribe(*_users_of(conversation))
            if id in self._doomed:
                return
            self._live[id] = conversation
            self._remember(conversation)
            if not conversation.has_expired():
                self._repeat(conversation)
                self._engine.resume(conversation)
        finally:
            del self._loading[id]

    def _repeat(self, conversation: Conversation) -> None:
        events: list[Event] = [CallChanged(call=call) for call in conversation.state.waiting.values()]
        self.stored(conversation, [GroupChanged(members=conversation.state.members), *events])

    def _remember(self, conversation: Conversation) -> None:
        self._recent[conversation.id] = conversation
        self._recent.move_to_end(conversation.id)
        if len(self._recent) > _RECENT:
            self._recent.popitem(last=False)

    async def _delete(self, ids: list[str]) -> None:
        self._doomed.update(ids)
        try:
            for conversation in filter(None, map(self._live.get, ids)):
                self._close(conversation, Gone)
            await self.logs.delete(ids, self._audit_open_calls)
            await asyncio.gather(*filter(None, map(self._loading.get, ids)), return_exceptions=True)
        finally:
            self._doomed.difference_update(ids)
        self._unscrubbed = True
        for observer in self._observers:
            observer.deleted(ids)

    def _audit_open_calls(self, header: Header, commits: list[Commit]) -> list[Write]:
        """Activity's rows for the calls that end with their conversation."""
        state, now = State.of(commits), self.clock()
        return [
            calls.audit_row_of(header, commits[-1].seq, state, call, calls.cut_off_status(call), now)
            for call in state.open_calls()
        ]

    async def scrub_deleted(self) -> None:
        """Rows of a conversation that lives on have been deleted."""
        self._unscrubbed = True
        await self._scrub()

    async def _scrub(self) -> None:
        if self._unscrubbed:
            self._unscrubbed = False
            if not await self.logs.database.scrub():
                self._unscrubbed = True

    def _close(self, conversation: Conversation, notice: type[Gone | Reopen]) -> None:
        self._engine.abandon(conversation)
        conversation.close(gone() if notice is Gone else StorageError(phrase("hub.interrupted")))
        self._live.pop(conversation.id, None)
        self._recent.pop(conversation.id, None)
        conversation.subscribers.send(notice(conversation=conversation.id))
        for observer in self._observers:
            observer.closed(conversation)

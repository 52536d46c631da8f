"""A caller's conversation: opening it, finding its calls, and keeping its log bounded.

A busy caller never idles, so its conversation would never expire. Each call expires by itself instead. Memory holds
only the commits since the last checkpoint, which is a commit that repeats whatever is still open.
"""

import asyncio
from contextlib import suppress

from tabwire.core.admission.admission import Admission
from tabwire.core.callers.bursts import BURST, Bursts
from tabwire.core.callers.direct_runs import DIRECT
from tabwire.core.callers.routes import CALLER, CallerInfo, Route, caller_of
from tabwire.core.conversations.conversation import Conversation, gone
from tabwire.core.conversations.facts import drop_transient
from tabwire.core.runs.conversations import Conversations, Observer
from tabwire.core.runs.engine import Engine
from tabwire.errors import Elsewhere, NotFound
from tabwire.limits import MIB
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol.events import Event, RunEnded
from tabwire.protocol.shapes import Call

_COMMITS_IN_MEMORY = 200
_BYTES_IN_MEMORY = 4 * MIB


class CallerLogs(Observer):
    def __init__(self, conversations: Conversations, engine: Engine, bursts: Bursts, admission: Admission) -> None:
        self._conversations = conversations
        self._logs = conversations.logs
        self._engine = engine
        self._bursts = bursts
        self._admission = admission
        self._opening: dict[str, asyncio.Task[Conversation]] = {}

    async def open(self, person: Person, route: Route) -> Conversation:
        """The caller's conversation, created if there is none."""
        if (id := route.conversation) not in self._opening:
            self._opening[id] = asyncio.create_task(self._open(person, route))
            self._opening[id].add_done_callback(lambda _: self._opening.pop(id))
        return await asyncio.shield(self._opening[id])

    async def _open(self, person: Person, route: Route) -> Conversation:
        with suppress(NotFound):
            return await self._conversations.get(route.conversation)
        caller = CallerInfo(id=caller_of(person), name=person.name)
        header = route.header(person, self._conversations.clock())
        return await self._conversations.once(header, lambda new: CALLER.set(new, caller))

    async def call(self, conversation: Conversation, id: str) -> Call | None:
        """A call that has a run or has ended. Raises `NotFound` if it has expired."""
        call = conversation.state.calls.get(id)
        if call is None and (stored := await self._logs.ended_call(conversation.id, id)):
            call = Call.model_validate(stored)
        if call and call.ended_at and call.ended_at + self._logs.retention(conversation.header) <= conversation.clock():
            raise gone()
        return call

    def changed(self, conversation: Conversation, events: list[Event]) -> None:
        long = len(conversation.commits) > _COMMITS_IN_MEMORY or conversation.bytes_in_memory > _BYTES_IN_MEMORY
        if long and conversation.header.kind == "caller" and any(isinstance(event, RunEnded) for event in events):
            self._checkpoint(conversation)

    async def sweep(self) -> None:
        """Withdraw the calls that have waited for a whole retention period, and delete those that ended so long ago."""
        ids = await self._logs.callers_with_old_commits(self._conversations.clock())
        for id in ids:
            with suppress(NotFound, Elsewhere):
                await self._expire_calls(await self._conversations.get(id))
        if ids:
            await self._conversations.scrub_deleted()

    async def _expire_calls(self, conversation: Conversation) -> None:
        cutoff = conversation.clock() - self._logs.retention(conversation.header)
        runs = conversation.state.runs
        overdue = [call.run for call in conversation.state.waiting.values() if runs[call.run].input["at"] <= cutoff]
        for run in overdue:
            self._engine.stop(conversation, run, phrase("call.expired"))
        bursts = [run.id for run in runs.values() if run.program == BURST]  # Each holds the log back to its start.
        for run in bursts:
            self._engine.wake(conversation, run)
        await self._conversations.until(conversation, lambda: runs.keys().isdisjoint(overdue + bursts) or None)
        self._checkpoint(conversation)
        await conversation.stored()
        open_calls = conversation.state.open_calls()
        in_use = [handle.partition("/")[0] for call in open_calls for handle in call.handles]
        await self._logs.delete_old_commits(conversation.header, cutoff, [call.id for call in open_calls], in_use)

    def _checkpoint(self, conversation: Conversation) -> None:
        runs = conversation.state.runs.values()
        if any(run.program not in (DIRECT, BURST) for run in runs):
            return  # An undo is under way, and reads the calls that it takes back.
        first_seq = self._bursts.first_seq(conversation) or conversation.buffer.next_seq
        if first_seq > conversation.header.first_seq:
            drop_transient(conversation)
            conversation.checkpoint(first_seq)
            self._admission.recount(conversation, [run.input for run in runs])

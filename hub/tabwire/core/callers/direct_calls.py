"""Starting direct calls, each at most once for its idempotency key, and telling their callers how they ended."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from tabwire.core.admission.admission import Admission
from tabwire.core.agent.bots import Bots
from tabwire.core.apps.commands import is_awake
from tabwire.core.callers.bursts import SHORTEST_TIMEOUT_SECONDS, Burst, Bursts
from tabwire.core.callers.direct_runs import DirectRuns
from tabwire.core.callers.logs import CallerLogs
from tabwire.core.callers.routes import Route, find_route
from tabwire.core.callers.tickets import Candidates, DirectCall, FindApps, Listener, Ticket
from tabwire.core.conversations.conversation import Conversation, gone
from tabwire.core.conversations.facts import key_reused
from tabwire.core.conversations.state import OPEN
from tabwire.core.pairing.presence import Presence
from tabwire.core.runs.conversations import Conversations, Observer
from tabwire.core.tools import handles
from tabwire.core.tools.dispatcher import Dispatcher
from tabwire.core.tools.shortcut import Shortcut
from tabwire.errors import Conflict, Invalid, NotFound
from tabwire.limits import Limits
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol.events import CallChanged, Event, RunEnded
from tabwire.protocol.shapes import Call
from tabwire.store.call_keys import CallKeys, UsedKey
from tabwire.store.erased_keys import outcome_erased
from tabwire.values import JsonObject, digest, size_of


class _Plan:
    """What the calls of one batch have in common when one person makes them to one command."""

    __slots__ = ("burst", "conversation", "route", "shortcut")

    def __init__(self, route: Route, conversation: Conversation, shortcut: Shortcut | None) -> None:
        self.route = route
        self.conversation = conversation
        self.shortcut = shortcut
        self.burst: Burst | None = None


_Plans = dict[tuple[object, ...], _Plan | None]


_AT_ONCE = 500
_WAKE_SECONDS = 0.25
"""A tab that takes longer to answer a ping is waited for in each call's own run."""


class DirectCalls(Observer):
    def __init__(
        self,
        conversations: Conversations,
        logs: CallerLogs,
        keys: CallKeys,
        bots: Bots,
        presence: Presence,
        admission: Admission,
        dispatcher: Dispatcher,
        runs: DirectRuns,
        bursts: Bursts,
        limits: Limits,
    ) -> None:
        self._conversations = conversations
        self._logs = logs
        self._keys = keys
        self._erased = conversations.logs.erased_keys
        self._bots = bots
        self._presence = presence
        self._admission = admission
        self._dispatcher = dispatcher
        self._runs = runs
        self._bursts = bursts
        self._limits = limits
        self._tickets: dict[str, Ticket] = {}
        """Those with no outcome yet, by their key."""
        self._by_call: dict[str, Ticket] = {}
        """Those of them that are in a conversation, by the call's id."""
        self._queue: list[Ticket] = []
        self._held: dict[tuple[str, str], list[Ticket]] = {}
        """By user and app: the calls that wait for their way to be ready. Later ones join them, to keep the order."""
        self._draining = False
        self._tasks: set[asyncio.Task[None]] = set()
        self._old_keys = False

    async def load(self) -> None:
        self._old_keys = await self._keys.any_from_format_0001()
        await self._erased.load()

    def submit(
        self, person: Person, call: DirectCall, find: FindApps, listener: Listener, *, cancellable: bool = False
    ) -> Ticket:
        """Start the call, unless its key has been used. `listener` is told once of its outcome, or of a refusal."""
        person.require("call")
        new = Ticket(person, call, find, cancellable=cancellable)
        ticket = self._tickets.setdefault(new.key, new)
        if ticket.request != new.request:
            raise key_reused()
        ticket.listeners.append(listener)
        if ticket is new:
            self._queue.append(ticket)
            if not self._draining:
                self._draining = True
                self._spawn(self._drain())
        return ticket

    async def start(
        self, person: Person, call: DirectCall, find: FindApps, *, cancellable: bool = False
    ) -> tuple[Conversation, str]:
        """The same, for a caller that then asks for the `outcome`. Gives the call's conversation and id."""
        started: asyncio.Future[JsonObject | BaseException | None] = asyncio.get_running_loop().create_future()

        def settle(outcome: JsonObject | BaseException | None = None) -> None:
            if not started.done():
                started.set_result(outcome)

        ticket = self.submit(person, call, find, settle, cancellable=cancellable)
        ticket.on_start.append(settle)
        if ticket.conversation is None and isinstance(error := await started, BaseException):
            raise error
        assert ticket.conversation
        await ticket.conversation.stored()
        return ticket.conversation, ticket.id

    async def outcome(self, conversation: Conversation, id: str, seconds: float | None = None) -> Call:
        """The call when it has ended, with its whole result, or as it stands after `seconds`."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._conversations.until(conversation, lambda: None if self._is_open(conversation, id) else id)
        while True:
            await conversation.stored()  # What is reported must be what is stored.
            if call := self._bursts.call(conversation, id) or await self._logs.call(conversation, id):
                return await _with_whole_result(conversation, call)
            if not self._is_open(conversation, id):
                raise gone()
            await conversation.buffer.next_write()  # Its run has yet to open it.

    async def open_like(self, person: Person, call: DirectCall, found: Candidates) -> tuple[Conversation, str] | None:
        """A call of this caller that has not ended, to the same command of the same app with the same arguments."""
        route = find_route(self._bots, person, call, found)
        with suppress(NotFound):
            conversation = await self._conversations.get(route.conversation)
            wanted = digest([route.alias, route.app.ref.id, call.arguments])
            for run in conversation.state.runs.values():
                if wanted == digest([run.input.get(name) for name in ("alias", "instance", "arguments")]):
                    return conversation, next(
                        (c.id for c in conversation.state.calls.values() if c.run == run.id), run.id
                    )
        return None

    def changed(self, conversation: Conversation, events: list[Event]) -> None:
        if conversation.header.kind != "caller":
            return
        for event in events:
            if isinstance(event, CallChanged) and event.call.status not in OPEN:
                if ticket := self._by_call.pop(event.call.id, None):
                    self._spawn(self._report(ticket, conversation, event.call))
            elif isinstance(event, RunEnded) and (ticket := self._by_call.get(event.run)):
                self._finish(ticket, Invalid(event.error or phrase("call.stopped")))

    def closed(self, conversation: Conversation) -> None:
        if conversation.header.kind == "caller":
            self._bursts.abandon(conversation)
            for ticket in [each for each in self._by_call.values() if each.conversation is conversation]:
                self._finish(ticket, conversation.closed or gone())

    def _is_open(self, conversation: Conversation, id: str) -> bool:
        if call := conversation.state.calls.get(id):
            return call.status in OPEN
        return id in conversation.state.runs or self._bursts.has(conversation, id)

    async def _drain(self) -> None:
        """The calls that arrive together share one read of the used keys, and one look at each route."""
        while batch := self._queue[:_AT_ONCE]:
            del self._queue[:_AT_ONCE]
            plans: _Plans = {}
            try:
                used = await self._used(batch)
                # Second, since an erasure keeps a key's digest before it deletes the key.
                erased = await self._erased.among([each.key for each in batch]) if self._erased.any else ()
            except Exception as error:
                for ticket in batch:
                    self._finish(ticket, error)
                continue
            for ticket in batch:
                if ticket.key in erased:
                    self._finish(ticket, outcome_erased())
                elif ticket.key in used:
                    self._spawn(self._repeat(ticket, used[ticket.key]), ticket)
                else:
                    self._take(ticket, plans)
        self._draining = False

    async def _used(self, batch: list[Ticket]) -> dict[str, UsedKey]:
        keys = [ticket.key for ticket in batch]
        if not self._old_keys:
            return await self._keys.find(keys)
        # Format 0001 kept only a digest of the key, which took in the token.
        old = {f"0{digest([each.person.user, each.person.credential, each.call.key])}": each.key for each in batch}
        return {old.get(key, key): used for key, used in (await self._keys.find([*keys, *old])).items()}

    def _take(self, ticket: Ticket, plans: _Plans) -> None:
        """Admit a new call, and begin it now or when its way is ready."""
        try:
            self._admission.direct_call(ticket.person, size_of(ticket.call.arguments))
            way = ticket.person.user, ticket.call.app
            if way in self._held:
                self._held[way].append(ticket)
            elif plan := self._plan(ticket, plans):
                self._begin(ticket, plan)
            else:
                self._held[way] = [ticket]
                self._spawn(self._release_when_ready(way))
        except Exception as error:
            self._finish(ticket, error)

    def _plan(self, ticket: Ticket, plans: _Plans) -> _Plan | None:
        """None if its app must first come back or wake up, or its conversation be loaded."""
        person, call = ticket.person, ticket.call
        shared = (id(person), ticket.find, call.app, call.command, call.bot)
        if shared not in plans:
            found = ticket.find(person, call)
            route = find_route(self._bots, person, call, found) if found.apps else None
            conversation = self._conversations.in_memory(route.conversation) if route else None
            plans[shared] = None
            if route and conversation and is_awake(route.app):
                plans[shared] = self._new_plan(person, route, conversation)
        return plans[shared]

    def _new_plan(self, person: Person, route: Route, conversation: Conversation) -> _Plan:
        bound, shortcut = route.bound, None
        patient = self._limits.seconds_for(bound.tool.timeout) >= SHORTEST_TIMEOUT_SECONDS
        if route.chosen and patient and is_awake(route.app):
            shortcut = self._dispatcher.shortcut(conversation, person, route.bot, bound, route.app)
        return _Plan(route, conversation, shortcut)

    async def _release_when_ready(self, way: tuple[str, str]) -> None:
        plans: _Plans = {}
        pinged = False
        for ticket in self._held[way]:  # It may grow meanwhile.
            try:
                if (plan := self._plan(ticket, plans)) is None:
                    plan, pinged, plans = await self._prepare_way(ticket, ping=not pinged), True, {}
                self._begin(ticket, plan)
            except Exception as error:
                self._finish(ticket, error)
                plans = {}
        del self._held[way]

    async def _prepare_way(self, ticket: Ticket, *, ping: bool) -> _Plan:
        person, call = ticket.person, ticket.call
        await self._presence.await_return(person, call.app)
        while True:
            route = find_route(self._bots, person, call, ticket.find(person, call))
            if (conversation := self._conversations.in_memory(route.conversation)) is None:
                await self._logs.open(person, route)
            elif ping and route.chosen and not is_awake(route.app):
                await route.app.tab.answers(conversation.clock(), _WAKE_SECONDS)
                ping = False
            else:
                return self._new_plan(person, route, conversation)

    def _begin(self, ticket: Ticket, plan: _Plan) -> None:
        conversation, person, arguments = plan.conversation, ticket.person, ticket.call.arguments
        if plan.shortcut and not ticket.cancellable and (passed := plan.shortcut.pass_gate(arguments)):
            plan.burst = plan.burst or self._bursts.taking(conversation, plan.route, person, self._ended_in_burst)
            plan.burst.start(ticket, *passed)
        else:
            self._admission.direct_run(person, conversation, arguments)
            self._runs.start(conversation, ticket.enter(conversation), plan.route.stored(), arguments, person)
        self._by_call[ticket.id] = ticket

    async def _repeat(self, ticket: Ticket, used: UsedKey) -> None:
        """Answer with the call that first used the key, even if its app has closed since."""
        try:
            conversation = await self._conversations.get(used.conversation)
            call = None if self._is_open(conversation, used.call) else await self._logs.call(conversation, used.call)
        except NotFound:  # If it has only expired, the key is free again.
            if await self._erased.among([ticket.key]):
                raise outcome_erased() from None
            await self._keys.release(used)
            return self._take(ticket, {})
        if used.request not in ("", ticket.request):
            raise key_reused()
        if call is None and not self._is_open(conversation, used.call):
            raise Conflict(phrase("call.outcome_gone"))
        ticket.found_in(conversation, used.call)
        if call:
            await conversation.stored()
            await self._report(ticket, conversation, call)
        else:
            self._by_call[ticket.id] = ticket
        return None

    async def _report(self, ticket: Ticket, conversation: Conversation, call: Call) -> None:
        try:
            self._finish(ticket, (await _with_whole_result(conversation, call)).on_wire())
        except Exception as error:
            self._finish(ticket, error)

    def _ended_in_burst(self, ticket: Ticket, call: JsonObject) -> None:
        assert ticket.conversation
        self._conversations.ended_in_burst(ticket.conversation, call)
        self._finish(ticket, call)

    def _finish(self, ticket: Ticket, outcome: JsonObject | BaseException) -> None:
        self._by_call.pop(ticket.id, None)
        if self._tickets.pop(ticket.key, None):
            for listener in ticket.listeners:
                listener(outcome)

    def _spawn(self, work: Coroutine[Any, Any, None], ticket: Ticket | None = None) -> None:
        """If the work fails, that is the ticket's outcome."""

        def done(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if ticket and not task.cancelled() and (error := task.exception()):
                self._finish(ticket, error)

        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(done)


async def _with_whole_result(conversation: Conversation, call: Call) -> Call:
    if call.result_handle:
        return call.model_copy(update={"result": await handles.read(conversation, call.result_handle)})
    return call

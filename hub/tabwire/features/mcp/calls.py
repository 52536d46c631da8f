"""The calls of MCP clients: each runs once however often it is sent, and never once it is cancelled.

A client of the current protocol cancels by closing the request's stream, and sends a request again if its stream
breaks. The hub cannot know which happened, so it does what is right for both. A call that has not started is withdrawn
at once, and is asked for afresh if it comes again. One that has started goes on, and is kept for a moment for a repeat.
"""

import asyncio
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import NamedTuple
from weakref import WeakValueDictionary

from tabwire.core.callers.direct_calls import DirectCalls
from tabwire.core.callers.routes import CALLER, caller_of
from tabwire.core.callers.tickets import Candidates, DirectCall
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import App
from tabwire.core.runs.conversations import Conversations
from tabwire.core.runs.engine import Engine
from tabwire.errors import NotFound, TabwireError
from tabwire.limits import Limits
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol.shapes import Call
from tabwire.values import JsonObject, digest, new_id

_CANCELLED = "The MCP client cancelled it."
_DROPPED = "The MCP client cancelled it, or lost its connection."
_REPEAT_SECONDS = 10

Resolve = Callable[[], tuple[App, str]]
"""Finds the app, and the name that its command is called by."""


class Started(NamedTuple):
    conversation: Conversation
    call: str

    @property
    def call_id(self) -> str:
        """What the client follows it by."""
        return f"{self.conversation.id}.{self.call}"


class Calls:
    def __init__(
        self, direct: DirectCalls, conversations: Conversations, engine: Engine, presence: Presence, limits: Limits
    ) -> None:
        self._direct = direct
        self._conversations = conversations
        self._engine = engine
        self._presence = presence
        self._limits = limits
        self._unanswered: dict[str, Started] = {}
        """The calls with no `request_id` whose stream has just closed, by their content."""
        self._waiters: Counter[str] = Counter()
        self._starting: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def call(
        self,
        person: Person,
        resolve: Resolve,
        asked: tuple[str, str, JsonObject],
        request_id: str | None,
        seconds: float,
        *,
        cancels_by_closing: bool,
    ) -> tuple[Started, Call]:
        """The call when it has ended, or as it stands after `seconds`. `asked` is its app, command and arguments."""
        joining = asyncio.ensure_future(self._join(person, resolve, asked, request_id))

        def leave(cancelled: bool) -> None:
            if joining.cancelled() or joining.exception():
                return
            started, content = joining.result()
            self._waiters -= Counter([started.call])
            if cancelled and started.call not in self._waiters:
                with suppress(TabwireError):
                    self._drop(started, content) if cancels_by_closing else self.cancel(started)

        cancelled = False
        try:
            started, _ = await asyncio.shield(joining)
            return started, await self.outcome(started, seconds)
        except asyncio.CancelledError:
            cancelled = True
            raise
        finally:
            if joining.done():
                leave(cancelled)
            else:
                joining.add_done_callback(lambda _: leave(cancelled))

    async def find(self, person: Person, call_id: str) -> Started:
        conversation_id, _, call = call_id.partition(".")
        with suppress(NotFound):
            conversation = await self._conversations.get(conversation_id)
            if (caller := CALLER.get(conversation)) and caller["id"] == caller_of(person):
                # In format 0001 the id was that of a conversation with one call.
                started = Started(conversation, call or next(iter(conversation.state.calls), ""))
                await self.outcome(started, 0)
                return started
        raise NotFound(phrase("mcp.no_such_call"))

    async def outcome(self, started: Started, seconds: float | None) -> Call:
        return await self._direct.outcome(*started, seconds)

    def cancel(self, started: Started, reason: str = _CANCELLED) -> None:
        if run := self._run_of(started):
            self._engine.stop(started.conversation, run, reason)

    def _run_of(self, started: Started) -> str | None:
        state = started.conversation.state
        run = state.calls[started.call].run if started.call in state.calls else started.call
        return run if run in state.runs else None

    def _drop(self, started: Started, content: str | None) -> None:
        call = started.conversation.state.calls.get(started.call)
        if call is None or call.status in ("queued", "waiting") or self._may_be_queued_in_its_page(call):
            self.cancel(started, _DROPPED)

        def forget(content: str) -> None:
            if self._unanswered.get(content) is started:
                del self._unanswered[content]

        if content:
            self._unanswered[content] = started
            asyncio.get_running_loop().call_later(_REPEAT_SECONDS, forget, content)

    def _may_be_queued_in_its_page(self, call: Call) -> bool:
        app = self._presence.apps.get(call.app.id) if call.app else None
        if app is None or call.name not in app.commands:
            return True
        own = app.commands[call.name].declaration.timeout or self._limits.run_seconds * 1000
        return app.busy_ms > round(own)

    async def _join(
        self, person: Person, resolve: Resolve, asked: tuple[str, str, JsonObject], request_id: str | None
    ) -> tuple[Started, str | None]:
        """The call and, if it has no `request_id`, the digest of its content."""
        key = digest([caller_of(person), request_id or asked[2]])
        async with self._starting.setdefault(key, asyncio.Lock()):  # Two copies of one call may arrive together.
            if request_id is None:
                app, command = resolve()
                content = digest([caller_of(person), app.ref.id, command, asked[2]])
                started = await self._by_content(person, resolve, asked, content)
            else:
                started, content = await self._by_id(person, resolve, asked, request_id), None
            self._waiters[started.call] += 1
            return started, content

    async def _by_content(
        self, person: Person, resolve: Resolve, asked: tuple[str, str, JsonObject], content: str
    ) -> Started:
        call = DirectCall(f"mcp {new_id()}", *asked)
        pending = await self._direct.open_like(person, call, _candidates(resolve))
        for known in filter(None, (self._unanswered.pop(content, None), pending and Started(*pending))):
            if not known.conversation.closed and not await self._withdrawn(known):
                return known
        return await self._start(person, call, resolve)

    async def _by_id(
        self, person: Person, resolve: Resolve, asked: tuple[str, str, JsonObject], request_id: str
    ) -> Started:
        for attempt in count():
            started = await self._start(person, DirectCall(f"mcp {attempt} {request_id}", *asked), resolve)
            if await self._withdrawn(started) != _DROPPED:
                break
        return started

    async def _start(self, person: Person, call: DirectCall, resolve: Resolve) -> Started:
        return Started(*await self._direct.start(person, call, lambda *_: _candidates(resolve), cancellable=True))

    async def _withdrawn(self, started: Started) -> str | None:
        """Why, if a cancellation kept it from running."""
        run = self._run_of(started)
        stopping = run is not None and started.conversation.state.runs[run].stop_reason is not None
        call = await self.outcome(started, None if stopping else 0)
        return call.message if call.status == "not_run" and call.message in (_CANCELLED, _DROPPED) else None


def _candidates(resolve: Resolve) -> Candidates:
    app, command = resolve()
    return Candidates([app], command=command)

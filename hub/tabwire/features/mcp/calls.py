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
from typing import TypedDict
from weakref import WeakValueDictionary

from sqlalchemy import Text, cast, select

from tabwire.core.chats.direct import DirectCalls
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.facts import Fact
from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import App
from tabwire.core.runs.conversations import Conversations, Observer
from tabwire.core.runs.engine import Engine
from tabwire.errors import NotFound, TabwireError
from tabwire.limits import Limits
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol.events import Event
from tabwire.protocol.shapes import Call
from tabwire.store.database import Database
from tabwire.store.tables.conversations import conversations, log
from tabwire.values import JsonObject, digest, new_id

_RUN = "call"
_CANCELLED = "The MCP client cancelled it."
_DROPPED = "The MCP client cancelled it, or lost its connection."
_REPEAT_SECONDS = 10

Resolve = Callable[[], tuple[App, str]]
"""Finds the app, and the name that its command is called by."""


class _Asked(TypedDict):
    by: str
    fingerprint: str


_ASKED = Fact[_Asked]("mcp")


class Calls(Observer):
    def __init__(
        self,
        direct: DirectCalls,
        conversations: Conversations,
        engine: Engine,
        presence: Presence,
        database: Database,
        limits: Limits,
    ) -> None:
        self._direct = direct
        self._conversations = conversations
        self._engine = engine
        self._presence = presence
        self._database = database
        self._limits = limits
        self._pending: dict[str, Conversation] = {}
        """The calls that have not ended, by their fingerprint."""
        self._untold: dict[str, Conversation] = {}
        """Those whose stream closed after they had started."""
        self._waiters: Counter[str] = Counter()
        self._starting: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def changed(self, conversation: Conversation, events: list[Event]) -> None:
        if asked := _ASKED.get(conversation):
            if _RUN in conversation.state.runs:
                self._pending.setdefault(asked["fingerprint"], conversation)  # As after a restart.
            else:
                self.closed(conversation)

    def closed(self, conversation: Conversation) -> None:
        asked = _ASKED.get(conversation)
        if asked and self._pending.get(asked["fingerprint"]) is conversation:
            del self._pending[asked["fingerprint"]]

    async def call(
        self,
        person: Person,
        resolve: Resolve,
        asked: tuple[str, str, JsonObject],
        request_id: str | None,
        seconds: float,
        *,
        cancels_by_closing: bool,
    ) -> tuple[Conversation, Call]:
        """The call when it has ended, or as it stands after `seconds`. `asked` is its app, command and arguments."""
        joining = asyncio.ensure_future(self._join(person, resolve, asked, request_id))

        def leave(cancelled: bool) -> None:
            if joining.cancelled() or joining.exception():
                return
            conversation = joining.result()
            self._waiters -= Counter([conversation.id])
            if cancelled and conversation.id not in self._waiters:
                with suppress(TabwireError):
                    (self._drop if cancels_by_closing else self.cancel)(conversation)

        cancelled = False
        try:
            conversation = await asyncio.shield(joining)
            return conversation, await self._direct.outcome(conversation, seconds=seconds)
        except asyncio.CancelledError:
            cancelled = True
            raise
        finally:
            if joining.done():
                leave(cancelled)
            else:
                joining.add_done_callback(lambda _: leave(cancelled))

    async def find(self, person: Person, id: str) -> Conversation:
        with suppress(NotFound):
            conversation = await self._conversations.get(id)
            if (asked := _ASKED.get(conversation)) and asked["by"] == _caller(person):
                return conversation
        raise NotFound(phrase("mcp.no_such_call"))

    def cancel(self, conversation: Conversation, reason: str = _CANCELLED) -> None:
        if _RUN in conversation.state.runs:
            self._engine.stop(conversation, _RUN, reason)

    def _drop(self, conversation: Conversation) -> None:
        call = next(iter(conversation.state.calls.values()), None)
        if call is None or call.status in ("queued", "waiting") or self._may_be_queued_in_its_page(call):
            self.cancel(conversation, _DROPPED)
        fingerprint = _ASKED.all(conversation)[""]["fingerprint"]
        self._untold[fingerprint] = conversation

        def forget() -> None:
            if self._untold.get(fingerprint) is conversation:
                del self._untold[fingerprint]

        asyncio.get_running_loop().call_later(_REPEAT_SECONDS, forget)

    def _may_be_queued_in_its_page(self, call: Call) -> bool:
        app = self._presence.apps.get(call.app.id) if call.app else None
        if app is None or call.name not in app.commands:
            return True
        own = app.commands[call.name].declaration.timeout or self._limits.run_seconds * 1000
        return app.busy_ms > round(own)

    async def _join(
        self, person: Person, resolve: Resolve, asked: tuple[str, str, JsonObject], request_id: str | None
    ) -> Conversation:
        key = digest([_caller(person), request_id or asked[2]])
        async with self._starting.setdefault(key, asyncio.Lock()):  # Two copies of one call may arrive together.
            if request_id is None:
                conversation = await self._by_content(person, resolve, asked)
            else:
                conversation = await self._by_id(person, resolve, asked, request_id)
            self._waiters[conversation.id] += 1
            return conversation

    async def _by_content(self, person: Person, resolve: Resolve, asked: tuple[str, str, JsonObject]) -> Conversation:
        app, command = resolve()
        fingerprint = _fingerprint(person, app, command, asked[2])
        if self._conversations.logs.leases and fingerprint not in self._pending:
            await self._take_over(person, fingerprint)
        untold, pending = self._untold.pop(fingerprint, None), self._pending.get(fingerprint)
        for known in filter(None, (untold, pending if pending and _RUN in pending.state.runs else None)):
            if not known.closed and not await self._withdrawn(known):
                return known
        return await self._start(person, new_id(), resolve, asked)

    async def _take_over(self, person: Person, fingerprint: str) -> None:
        """Load such a call that another node left unfinished. Raises `Elsewhere` if that node still has it."""
        of = conversations.c
        unfinished = select(of.id).where(of.resume, of.kind == "call", of.user == person.user)
        noted = cast(log.c.notes, Text).contains(fingerprint)
        for row in await self._database.rows(
            select(log.c.conversation).where(log.c.conversation.in_(unfinished), noted)
        ):
            with suppress(NotFound):
                await self._conversations.get(row["conversation"])

    async def _by_id(
        self, person: Person, resolve: Resolve, asked: tuple[str, str, JsonObject], request_id: str
    ) -> Conversation:
        for attempt in count():
            conversation = await self._start(person, f"mcp {attempt} {request_id}", resolve, asked)
            if await self._withdrawn(conversation) != _DROPPED:
                break
        return conversation

    async def _start(
        self, person: Person, id: str, resolve: Resolve, asked: tuple[str, str, JsonObject]
    ) -> Conversation:
        """The same id gives the same call, even once its app has closed."""
        wanted, command, arguments = asked
        try:
            app, command = resolve()
        except TabwireError as unreachable:
            with suppress(NotFound):
                known = await self._direct.start(person, id, [], wanted, command, arguments, "", request=asked)
                if _ASKED.get(known):
                    return known
            raise unreachable from None
        conversation = await self._direct.start(person, id, [app], wanted, command, arguments, "", request=asked)
        if not _ASKED.get(conversation):
            fingerprint = _fingerprint(person, app, command, arguments)
            _ASKED.set(conversation, _Asked(by=_caller(person), fingerprint=fingerprint))
            self.changed(conversation, [])
        return conversation

    async def _withdrawn(self, conversation: Conversation) -> str | None:
        """Why, if a cancellation kept it from running."""
        run = conversation.state.runs.get(_RUN)
        if run and run.stop_reason:
            await self._conversations.ending(conversation, _RUN)
        call = next(iter(conversation.state.calls.values()), None)
        return call.message if call and call.status == "not_run" and call.message in (_CANCELLED, _DROPPED) else None


def _caller(person: Person) -> str:
    return digest([person.user, person.credential])


def _fingerprint(person: Person, app: App, command: str, arguments: JsonObject) -> str:
    return digest([_caller(person), app.ref.id, command, arguments])

"""Direct calls that the gate lets straight through, sent with no task or run of their own.

The calls that one caller makes to one command within a second are a burst, and share one run, which says who asked
and where. Each call stores what any call does: `running` before it is sent, and its outcome before anyone hears of it.
When anything unusual happens, or the burst is over, its run is woken. That gives each call that is still open a run of
its own, exactly as it does after a crash.
"""

import asyncio
from collections.abc import Callable
from functools import partial

from tabwire.core.apps.page_messages import with_key
from tabwire.core.apps.relay import Relay
from tabwire.core.callers.direct_runs import DirectRuns
from tabwire.core.callers.routes import Route
from tabwire.core.callers.tickets import Ticket, new_call_id
from tabwire.core.conversations import calls
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.pairing.presence import Presence
from tabwire.core.runs.engine import Engine
from tabwire.core.runs.run import Run
from tabwire.core.tools.gate import Start
from tabwire.core.tools.prepared import PreparedCall
from tabwire.limits import Limits
from tabwire.person import Person
from tabwire.protocol.frames import Result
from tabwire.protocol.shapes import Call
from tabwire.values import JsonObject, size_of

BURST = "burst"
SHORTEST_TIMEOUT_SECONDS = 5
"""A burst keeps no deadlines, so a call that must be cut off sooner than this gets a run from the start."""

_TAKING_SECONDS = 1
_LASTING_SECONDS = 2

Finish = Callable[[Ticket, JsonObject], None]


class Burst:
    def __init__(
        self, conversation: Conversation, route: Route, person: Person, relay: Relay, limits: Limits, finish: Finish
    ) -> None:
        self.id = new_call_id()
        self.conversation = conversation
        self.first_seq = conversation.buffer.next_seq
        self.taking = True
        """Whether more calls may join it."""
        self.person = person
        self.on_surprise: Callable[[], None] = lambda: None
        self._app, self._relay, self._limits, self._finish = route.app, relay, limits, finish
        tool = route.bound.tool
        self._timeout = round(limits.seconds_for(tool.timeout) * 1000)
        self._like = Call(
            id="",
            run=self.id,
            batch="",
            status="running",
            conversation=conversation.id,
            tool=tool.ref,
            name=tool.name,
            alias=route.bound.binding.alias,
            title=tool.title,
            app=route.app.ref,
            load=route.app.tab.load,
            read_only=tool.read_only,
            undoable=tool.undoable,
        )
        self._like_on_wire = self._like.on_wire()
        self.open: dict[str, JsonObject] = {}
        self._sent: set[str] = set()

    def start(self, ticket: Ticket, prepared: PreparedCall, verdict: Start) -> None:
        conversation = self.conversation
        id, now = ticket.enter(conversation), conversation.clock()
        call = {**self._like_on_wire, "id": id, "batch": id, "arguments": prepared.arguments, "started_at": now}
        if verdict.rule:
            call["rule"] = verdict.rule
        self.open[id] = call
        # This is what makes a write run at most once: after any crash, a call that may have begun says so.
        conversation.append_call(call, now, partial(self._send, ticket, call))

    def release(self) -> list[tuple[Call, bool]]:
        """Stop following the open calls. Gives each, and whether it has been sent."""
        self.taking = False
        released, self.open = self.open, {}
        for id in self._sent:
            self._relay.keep_for_run(self._app, id, self._timeout)
        return [(Call.model_validate(call), id in self._sent) for id, call in released.items()]

    def _send(self, ticket: Ticket, call: JsonObject) -> None:
        if (id := call["id"]) in self.open and self._app.tab.open:
            self._sent.add(id)
            self._relay.send(self._app, call, self._timeout, partial(self._answered, ticket, call))

    def _answered(self, ticket: Ticket, call: JsonObject, result: Result) -> None:
        conversation, id, most = self.conversation, call["id"], self._limits.result_chars
        status, message = result.status, with_key(result.message)
        moved = result.navigating or result.route
        if (status != "ok" and status != "error") or moved or size_of([result.value, message]) > most:
            self.on_surprise()
            return
        del self.open[id]
        self._sent.remove(id)
        self._relay.forget(self._app, id, self._timeout)
        now = conversation.clock()
        ended = {**call, "status": status, "ended_at": now}
        if result.value is not None:
            ended["result"] = result.value
        if message is not None:
            ended["message"] = message
        if result.undo:
            ended["undo"] = "offered"
        conversation.append_call(ended, now, partial(self._ended, ticket, ended))
        seq, began = conversation.buffer.next_seq, (id, call["started_at"], call.get("rule"))
        conversation.attach(calls.audit_row(conversation.header, seq, self.person, self._like, status, now, began))

    def _ended(self, ticket: Ticket, call: JsonObject) -> None:
        self._relay.acknowledge(self._app.tab.id, call["id"], 1)
        self._finish(ticket, call)


class Bursts:
    def __init__(self, engine: Engine, runs: DirectRuns, presence: Presence, relay: Relay, limits: Limits) -> None:
        self._engine = engine
        self._runs = runs
        self._presence = presence
        self._relay = relay
        self._limits = limits
        self._latest: dict[tuple[object, ...], Burst] = {}
        """By conversation and route."""
        self._open: dict[str, dict[str, tuple[Burst, Callable[[], None]]]] = {}
        """By conversation and run, each with a function that stops its timers."""

    def taking(self, conversation: Conversation, route: Route, person: Person, finish: Finish) -> Burst:
        """The burst that a call on this route joins now."""
        key = (conversation, route.app, route.command, route.alias, person.name)
        burst = self._latest.get(key)
        if burst and burst.taking:
            return burst
        burst = self._latest[key] = Burst(conversation, route, person, self._relay, self._limits, finish)
        self._engine.create(conversation, burst.id, BURST, route.stored(), person)

        def fill() -> None:
            burst.taking = False
            if self._latest.get(key) is burst:
                del self._latest[key]

        def end() -> None:
            fill()
            self._engine.wake(conversation, burst.id)

        later = asyncio.get_running_loop().call_later
        timers = later(_TAKING_SECONDS, fill), later(_LASTING_SECONDS, end)
        unwatch, burst.on_surprise = self._presence.watch(route.app.tab.id, end), end

        def tidy() -> None:
            fill()
            unwatch()
            for timer in timers:
                timer.cancel()

        self._open.setdefault(conversation.id, {})[burst.id] = burst, tidy
        return burst

    def first_seq(self, conversation: Conversation) -> int | None:
        """The oldest commit that an open burst needs."""
        return min((burst.first_seq for burst, _ in self._open.get(conversation.id, {}).values()), default=None)

    def has(self, conversation: Conversation, id: str) -> bool:
        return any(id in burst.open for burst, _ in self._open.get(conversation.id, {}).values())

    def call(self, conversation: Conversation, id: str) -> Call | None:
        """An open call of one of the conversation's bursts."""
        calls = (burst.open.get(id) for burst, _ in self._open.get(conversation.id, {}).values())
        return next((Call.model_validate(call) for call in calls if call), None)

    def abandon(self, conversation: Conversation) -> None:
        """The conversation has left memory. Whoever loads it next finds the bursts' calls in its log."""
        for id in list(self._open.get(conversation.id, ())):
            self._release(conversation, id)

    async def program(self, run: Run) -> None:
        """Give each open call of the burst a run of its own."""
        conversation = run.conversation
        handed = self._release(conversation, run.id)
        if handed is None:  # It was loaded from the log, which cannot say that a call was never sent.
            handed = [(call, True) for call in conversation.state.open_calls() if call.run == run.id]
        for call, sent in handed:
            self._runs.start(conversation, call.id, run.input, call.arguments, run.person)
            unsent = {} if sent else {"status": "queued", "load": None, "started_at": None}
            calls.remember(conversation, calls.change(conversation, call, run=call.id, **unsent), attempt=1)  # type: ignore[arg-type]
            if run.state.stop_reason:
                self._engine.stop(conversation, call.id, run.state.stop_reason)

    def _release(self, conversation: Conversation, id: str) -> list[tuple[Call, bool]] | None:
        own = self._open.get(conversation.id, {})
        if id not in own:
            return None
        burst, tidy = own.pop(id)
        if not own:
            del self._open[conversation.id]
        tidy()
        return burst.release()

"""Taking back calls, last first. Each undo is a call of its own, so it too runs at most once.

Whoever holds the data knows what has changed since: the page for a command, and a `Reversal` for a tool of the hub.
If something has, nothing is overwritten. The run ends there, and its output says what stands in the way.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from pydantic import ValidationError

from tabwire.core.apps.commands import Commands
from tabwire.core.apps.relay import Relay
from tabwire.core.conversations import calls
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import BUILT_IN, Bot
from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import App
from tabwire.core.runs.run import Run
from tabwire.core.tools.dispatcher import Dispatcher
from tabwire.core.tools.tool import Bound, CallRequest, Invocation, NotRun, Outcome, Target, Tool, Toolset
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol.shapes import Call
from tabwire.protocol.undo import Touched, UndoTerms
from tabwire.schema import compile_schema
from tabwire.values import Json, digest

_UNDO = Tool("undo:", "undo", "Undo", "", compile_schema(None), approval=False)
_CHANGED = phrase("undo.changed")


class Reversal(Protocol):
    """Takes back calls that ran in the hub."""

    def covers(self, conversation: Conversation, done: Call) -> bool: ...

    async def reverse(self, run: Run, done: Call, terms: UndoTerms) -> Touched | None:
        """Undo the call, or change nothing and say what stands in the way. It may be asked again after a crash."""


def withdraw_offers(conversation: Conversation, ids: Sequence[str]) -> None:
    """For calls that were passed over: undoing one now could bring back what has been undone."""
    for call in map(conversation.state.calls.get, ids):
        if call and call.undo == "offered":
            calls.change(conversation, call, undo="withdrawn")


def _done(run: Run, id: str) -> Call:
    """A caller's conversation keeps only its latest calls in memory, so the run's input has a copy."""
    return run.conversation.state.calls.get(id) or Call.model_validate(run.input["copies"][id])


def _touched(undo: Call) -> Touched | None:
    try:
        return Touched.model_validate(undo.result) if undo.status == "not_run" else None
    except ValidationError:
        return None


class Undo(Toolset):
    kind = "undo"
    recovers = True
    needs_browser = True

    def __init__(
        self,
        presence: Presence,
        commands: Commands,
        relay: Relay,
        dispatcher: Dispatcher,
        reversals: Sequence[Reversal],
    ) -> None:
        self._presence = presence
        self._commands = commands
        self._relay = relay
        self._dispatcher = dispatcher
        self._reversals = reversals

    async def program(self, run: Run) -> Json:
        conversation, lines, touched = run.conversation, [], None
        for id in run.input["calls"]:
            if _done(run, id).undo == "done" and run.id_at(id) not in conversation.state.calls:
                continue  # Its edits went back together with another call's.
            tool = replace(_UNDO, ref=f"undo:{id}", title=phrase("title.undo", title=_done(run, id).title))
            call = await self._dispatcher.call(
                run, CallRequest(id, BUILT_IN, Bound("undo", Binding(tool=tool.ref), tool, False), {})
            )
            if touched := _touched(call):
                break
            done = _done(run, id)
            gone = call.status == "not_run" and not self.is_offered(run.person, done)
            if done.undo == "offered" and (gone or call.status != "not_run"):
                calls.amend(conversation, done, run.person, undo="done" if call.status == "ok" else "failed")
            lines.append(f"{done.name}: {'undone' if call.status == 'ok' else f'not undone. {call.message}'}")
            if call.status != "ok" and not gone:
                break  # The earlier calls' undos expect this one to have happened.
        if lines and conversation.header.kind == "chat":
            text = "The person pressed Undo on earlier calls. Do not repeat them unless asked.\n" + "\n".join(lines)
            run.say("note", {"role": "system", "text": text})
        return touched and touched.on_wire()

    def is_offered(self, person: Person, done: Call) -> bool:
        """A page keeps its undo steps in memory, until it reloads or withdraws the command."""
        if done.undo != "offered" or done.app is None:
            return done.undo == "offered"
        app = self._presence.find(person, done.app.id)
        return app is not None and app.tab.load == done.load and done.id not in (app.withdrawn_undos or ())

    async def find(self, binding: Binding, bot: Bot, person: Person) -> Tool | None:
        return None  # No bot can bind it.

    async def locate(self, run: Run, request: CallRequest, bound: Bound, call: Call) -> Target:
        done = _done(run, request.path)
        if not self.is_offered(run.person, done):
            raise NotRun(phrase("undo.app_gone"))
        return Target(bound.tool, self._presence.apps[done.app.id] if done.app else None)

    async def wake(self, run: Run, app: App) -> bool:
        return await self._commands.wake(run, app)

    async def execute(self, invocation: Invocation) -> Outcome:
        run = invocation.run
        done, terms = _done(run, invocation.request.path), UndoTerms.model_validate(run.input.get("terms", {}))
        if done.app is None:
            reversal = next(each for each in self._reversals if each.covers(run.conversation, done))
            try:
                touched = await reversal.reverse(run, done, terms)
            except NotRun as refusal:
                return Outcome("not_run", message=str(refusal))
            return Outcome("not_run", touched.on_wire(), _CHANGED) if touched else Outcome("ok")
        app = self._presence.apps.get(done.app.id)
        # A client that keeps no account of its own: any later write in its app may have touched the same thing.
        if app and app.withdrawn_undos is None and not invocation.resumed and (later := _later(run, done, terms)):
            if terms.overwrite != digest(later):
                return Outcome("not_run", Touched(id=digest(later), later=later).on_wire(), _CHANGED)
            withdraw_offers(run.conversation, later)
        return await self._relay.invoke(replace(invocation, arguments=terms.on_wire()), done.name, undo=done.id)


def _later(run: Run, done: Call, terms: UndoTerms) -> list[str]:
    """The conversation's later writes in the same app that still stand."""
    after = last_first(list(run.conversation.state.calls.values()), until=done)
    return [
        call.id
        for call in after
        if (call.app, call.load) == (done.app, done.load)
        and call.tool.startswith("command:")
        and call.status in ("ok", "running", "unknown")
        and not (call.read_only or call.undo == "done" or call.id in terms.together)
    ]


def last_first(started: list[Call], until: Call | None = None) -> list[Call]:
    """Calls that started in the same millisecond are taken to have started in the order given."""
    ordered = sorted(started, key=lambda call: call.started_at or 0)[::-1]
    return ordered[: next((at for at, call in enumerate(ordered) if until and call.id == until.id), None)]

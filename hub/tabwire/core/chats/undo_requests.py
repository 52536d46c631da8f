"""A person's request to undo: which calls it covers, and what to tell them if later changes stand in the way."""

from collections.abc import Collection, Iterable

from tabwire.core.admission.admission import Admission
from tabwire.core.apps.undo import Undo, last_first
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.runs.conversations import Conversations
from tabwire.core.runs.engine import Engine
from tabwire.core.tools.handles import short_text
from tabwire.errors import Conflict
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol import requests as r
from tabwire.protocol.shapes import Call, Change
from tabwire.protocol.undo import LaterCall, Touched, UndoConflict, UndoTerms
from tabwire.values import JsonObject, new_id

_MOST_SHOWN = 20
_NOTE_CHARS = 500


class UndoRequests:
    def __init__(self, undo: Undo, conversations: Conversations, engine: Engine, admission: Admission) -> None:
        self._undo = undo
        self._conversations = conversations
        self._engine = engine
        self._admission = admission

    async def turn(self, person: Person, conversation: Conversation, request: r.Undo) -> UndoConflict | None:
        """Undo a run of the person's own chat, and wait for the outcome."""
        person.require("approve")
        if request.run in conversation.state.runs:
            raise Conflict(phrase("chat.turn_running"))
        own = [call for call in conversation.state.calls.values() if call.run == request.run]
        return await self._own(person, conversation, own, request)

    async def turns(
        self, person: Person, conversation: Conversation, runs: Collection[str], request: r.Undo
    ) -> UndoConflict | None:
        """Like `turn`, for several runs that have ended, of which `request.run` is the first. They may have no undo."""
        own = [call for call in conversation.state.calls.values() if call.run in runs]
        return await self._own(person, conversation, own, request) if any(c.undo == "offered" for c in own) else None

    async def _own(
        self, person: Person, conversation: Conversation, own: list[Call], request: r.Undo
    ) -> UndoConflict | None:
        later = _whole_turns(conversation, request.later)
        _, touched = await self._run(person, conversation, request.run, own, later, request.overwrite, {})
        if touched is None:
            return None
        return self.conflict(person, touched, _whole_turns(conversation, [*request.later, *touched.later]))

    async def calls(
        self, person: Person, conversation: Conversation, call: Call, later: list[Call], overwrite: str | None
    ) -> Touched | None:
        """Undo single calls of a caller. Nobody follows such a conversation, so a failure is raised."""
        copies = {each.id: each.on_wire() for each in [call, *later]}
        run, touched = await self._run(person, conversation, call.id, [call], later, overwrite, {"copies": copies})
        for undo in conversation.state.calls.values() if touched is None else ():
            if undo.run == run and undo.status != "ok":
                raise Conflict(undo.message or phrase("undo.nothing_left"))
        return touched

    async def _run(
        self,
        person: Person,
        conversation: Conversation,
        subject: str,
        own: list[Call],
        later: list[Call],
        overwrite: str | None,
        more: JsonObject,
    ) -> tuple[str, Touched | None]:
        """The id of the run that undid them, and what stopped it if a later change did."""
        runs = conversation.state.runs.values()
        id = next((run.id for run in runs if run.input.get("undoes") == subject), None)  # Pressed twice.
        if id is None:
            if all(call.undo != "offered" for call in own):
                raise Conflict(phrase("undo.nothing_left"))
            together = {call.id: call for call in own + later}
            offered = [call.id for call in last_first(list(together.values())) if call.undo == "offered"]
            terms = UndoTerms(together=list(together), overwrite=overwrite)
            input = {"undoes": subject, "calls": offered, "terms": terms.on_wire()} | more
            self._admission.write(conversation, input)
            self._engine.start(conversation, id := new_id(), "undo", input, person)
        ended = await self._conversations.ending(conversation, id)
        return id, Touched.model_validate(ended.output) if ended.output else None

    def conflict(self, person: Person, touched: Touched, later: list[Call]) -> UndoConflict:
        offered = {call.id: call.title for call in later if self._undo.is_offered(person, call)}
        return UndoConflict(
            id=None if touched.final else touched.id,
            later=[LaterCall(id=id, title=title) for id, title in offered.items()],
            others=len(set(touched.later) - offered.keys()),
            changes=[
                Change(key=key, before=short_text(then), after=short_text(now))
                for key, (then, now) in list(touched.state.items())[:_MOST_SHOWN]
            ],
            notes=[note[:_NOTE_CHARS] for note in touched.notes[:_MOST_SHOWN] if note],
        )


def _whole_turns(conversation: Conversation, ids: Iterable[str]) -> list[Call]:
    """All the calls of the finished runs that these calls belong to."""
    known = conversation.state.calls
    runs = {known[id].run for id in ids if id in known} - conversation.state.runs.keys()
    return [call for call in known.values() if call.run in runs]

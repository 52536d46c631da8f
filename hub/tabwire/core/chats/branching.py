"""Editing a message, regenerating a reply, and going back to an earlier version of a turn.

The log only grows: a `branch` event hides the turns that are replaced, in the commit that starts the new one. That
takes back nothing that they did, so the person is first offered to undo it. Variables and the bot's state stay too.
"""

from tabwire.core.admission.admission import Admission
from tabwire.core.agent.bots import Bots
from tabwire.core.agent.modes import Modes
from tabwire.core.apps.undo import Undo
from tabwire.core.chats.chats import Chats, give_title
from tabwire.core.chats.undo_requests import UndoRequests
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.pairing.tabs import App
from tabwire.core.runs.conversations import Conversations
from tabwire.core.runs.engine import Engine
from tabwire.core.tools.authority import Authority
from tabwire.core.tools.repeats import changes_of
from tabwire.errors import Conflict, Invalid, NotFound
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol import requests as r
from tabwire.protocol.events import BranchChanged, MessageAdded
from tabwire.protocol.shapes import Call
from tabwire.protocol.undo import LaterCall, StandingChanges, UndoConflict

_OWN_KINDS = frozenset({"turn", "call", "undo"})
"""Other runs add what staff or the bot's author wrote, which is not the person's to take out of the conversation."""
_MOST_NAMED = 20


class Branching:
    def __init__(
        self,
        chats: Chats,
        conversations: Conversations,
        engine: Engine,
        bots: Bots,
        modes: Modes,
        authority: Authority,
        admission: Admission,
        undo: Undo,
        undo_requests: UndoRequests,
    ) -> None:
        self._chats = chats
        self._conversations = conversations
        self._engine = engine
        self._bots = bots
        self._modes = modes
        self._authority = authority
        self._admission = admission
        self._undo = undo
        self._undo_requests = undo_requests

    async def replace(
        self, person: Person, conversation: Conversation, request: r.EditMessage | r.Regenerate, here: list[App]
    ) -> StandingChanges | None:
        """Start the turn `turn:<request.id>` in place of an earlier one, or say what the person must first decide."""
        bot, run = await self._bots.of(conversation), f"turn:{request.id}"
        if _has_come_before(conversation, request):
            return None
        old = _message_of(conversation, request)
        text = request.text if isinstance(request, r.EditMessage) else old.text
        if not text.strip() and not old.attachments:
            raise Invalid(phrase("chat.message_empty"))
        replaced = _to_hide(conversation, old.run)
        self._authority.require_chat(conversation, person)
        if old.options:
            self._modes.admit(person, conversation, bot, old.options)
        if request.changes is None and (question := self._question(person, conversation, replaced)):
            return question
        self._admission.message(person, conversation, text)
        if request.changes == "undo":
            conflict = await self._undo_all(person, conversation, replaced, request)
            if _has_come_before(conversation, request):
                return None
            replaced = _to_hide(conversation, old.run)  # Another tab may have acted meanwhile.
            if question := self._question(person, conversation, replaced, conflict):
                return question

        state = conversation.state
        self._stop(conversation, replaced)
        if old is next(each for each in state.messages_on_branch() if each.role == "user"):
            conversation.header.title = None
            give_title(conversation, text, old.attachments)
        conversation.append(BranchChanged(hidden=replaced, versions=[*state.tree.versions(replaced[0]), run]))
        message = old.model_copy(update={"id": request.id, "run": run, "text": text})
        conversation.append(message, activity=True)
        if titles := list(dict.fromkeys(call.title for call in _standing(conversation, replaced))):
            note = phrase("chat.not_undone", titles=", ".join(titles[:_MOST_NAMED]))
            conversation.append(MessageAdded(id=f"not undone:{request.id}", role="system", text=note, run=run))
        self._chats.start_turn(person, conversation, message, here)
        return None

    def show_version(self, person: Person, conversation: Conversation, run: str) -> None:
        """Go on from this version of a turn, with whatever followed it. Nothing is run or undone."""
        tree = conversation.state.tree
        if tree.is_present(run):
            return
        if run not in tree.parents:
            raise NotFound(phrase("chat.turn_not_found"))
        fork = next((each for each in tree.versions(run) if tree.is_present(each)), None)
        hidden = _to_hide(conversation, fork)
        if not conversation.state.runs.keys().isdisjoint(hidden):
            raise Conflict(phrase("chat.turn_running"))
        self._authority.require_chat(conversation, person)
        event = BranchChanged(hidden=hidden, shown=tree.onward_from(run))
        self._admission.write(conversation, event.on_wire())
        conversation.append(event)

    def _question(
        self, person: Person, conversation: Conversation, runs: list[str], conflict: UndoConflict | None = None
    ) -> StandingChanges | None:
        """None if there is nothing that this person could undo."""
        undoable: list[LaterCall] = []
        lasting: list[LaterCall] = []
        for call in _standing(conversation, runs):
            offered = call.undoable if call.status == "running" else self._undo.is_offered(person, call)
            (undoable if offered and "approve" in person.scopes else lasting).append(
                LaterCall(id=call.id, title=call.title)
            )
        return StandingChanges(undoable=undoable, lasting=lasting, conflict=conflict) if undoable else None

    async def _undo_all(
        self, person: Person, conversation: Conversation, runs: list[str], request: r.Replace
    ) -> UndoConflict | None:
        """A call that is running gets its outcome first, so that it is undone too."""
        person.require("approve")
        self._stop(conversation, runs)
        for run in {call.run for call in conversation.state.open_calls()}.intersection(runs):
            await self._conversations.ending(conversation, run)
        if not conversation.state.tree.is_present(runs[0]):
            return None
        terms = r.Undo(conversation=conversation.id, run=runs[0], later=request.later, overwrite=request.overwrite)
        return await self._undo_requests.turns(person, conversation, set(runs), terms)

    def _stop(self, conversation: Conversation, runs: list[str]) -> None:
        """An undo is left to finish."""
        for run in list(conversation.state.runs.values()):
            if run.id in runs and run.program != "undo":
                self._engine.stop(conversation, run.id, phrase("call.turn_replaced"))


def _has_come_before(conversation: Conversation, request: r.Replace) -> bool:
    return request.id in conversation.state.messages or conversation.state.has_run(f"turn:{request.id}")


def _message_of(conversation: Conversation, request: r.EditMessage | r.Regenerate) -> MessageAdded:
    """The person's message that began the turn which is to be replaced."""
    state, editing = conversation.state, isinstance(request, r.EditMessage)
    run = f"turn:{request.message}" if isinstance(request, r.EditMessage) else request.run
    if conversation.header.kind != "chat" or state.tree.kinds.get(run) != "turn":
        raise NotFound(phrase("chat.turn_not_found"))
    if not state.tree.is_present(run):
        raise Conflict(phrase("chat.turn_replaced"))
    message = state.opening_message(run)
    if message is None or (editing and message.run != run):
        raise NotFound(phrase("chat.turn_not_found"))
    return message


def _to_hide(conversation: Conversation, first: str | None) -> list[str]:
    """The runs of the present branch, from this one on."""
    tree = conversation.state.tree
    if first is None or not tree.is_present(first):
        raise Conflict(phrase("chat.turn_replaced"))
    runs = tree.onward_from(first)
    by_staff = {call.run for call in conversation.state.calls.values() if call.staff}
    if any(tree.kinds[run] not in _OWN_KINDS or run in by_staff for run in runs):
        raise Conflict(phrase("chat.others_wrote"))
    return runs


def _standing(conversation: Conversation, runs: list[str]) -> list[Call]:
    """The changes that these runs have made, and that have not been undone."""
    among = set(runs)
    return [call for call in changes_of(conversation) if call.run in among and call.undo != "done"]

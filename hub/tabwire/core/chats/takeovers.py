"""Staff taking a chat over from its bot, writing in it, and handing it back, on the web or on a channel.

`Authority.require_staff` says who may. While staff have the chat, messages start no turn. The model is told them all
when the chat is handed back.
"""

from contextlib import suppress
from dataclasses import asdict
from itertools import dropwhile

from sqlalchemy import select

from tabwire.core.admission.admission import Admission
from tabwire.core.agent.attachments import with_attachments
from tabwire.core.agent.bots import Bots
from tabwire.core.conversations import calls, staffing
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.facts import Fact
from tabwire.core.conversations.participants import note_participant
from tabwire.core.conversations.staffing import NOTICE, is_taken_over, person_in, staffing_of
from tabwire.core.conversations.tree import SUGGESTIONS
from tabwire.core.definitions.durations import milliseconds
from tabwire.core.runs.conversations import Conversations
from tabwire.core.runs.engine import Engine
from tabwire.core.runs.run import Run
from tabwire.core.tools.authority import Authority
from tabwire.errors import Conflict, Elsewhere, Forbidden, Invalid, NotFound
from tabwire.messages import phrase
from tabwire.models.interface import UserMessage
from tabwire.person import OWNER, Person
from tabwire.protocol.events import MessageAdded
from tabwire.store.tables.conversations import takeovers
from tabwire.values import JsonObject, digest, dumps, new_id

TAKEOVER = "takeover"

_WRITER = Fact[JsonObject]("writer")
"""The person as they were when they last wrote to staff. The bot answers that message with their permissions."""
_BEGAN = "Staff took over this conversation, and you were paused. Until the note that says otherwise, you said nothing."
_ENDED = "The conversation is yours again. Do not repeat what staff said, or speak as if you were one of them."
_TIMED_OUT = "Staff did not answer in time, and have been asked again."


def holder_of(person: Person) -> str:
    """Several people may be signed in as the owner, each in a browser of their own."""
    return digest([person.user, person.credential if person.user == OWNER else None])


class Takeovers:
    def __init__(
        self, conversations: Conversations, engine: Engine, bots: Bots, authority: Authority, admission: Admission
    ) -> None:
        self._conversations = conversations
        self._engine = engine
        self._bots = bots
        self._authority = authority
        self._admission = admission

    def take(self, staff: Person, conversation: Conversation, name: str, *, force: bool) -> None:
        """Pause the bot. With `force`, take the conversation from a colleague who has it."""
        if self._authority.takeover(conversation) is None:
            raise Forbidden(phrase("takeover.switched_off"))
        known = staffing_of(conversation)
        if (known.get("holder"), known.get("staff")) == (holder_of(staff), name):
            return
        if is_taken_over(conversation) and not force:
            self._require_holder(staff, conversation)
        self._admission.write(conversation, name)
        note_participant(conversation, staff, name)
        staffing.begin(conversation, person_in(conversation))
        notice = _notice(conversation, phrase("takeover.joined", name=name))
        first = known.get("first_message") or notice
        staffing.change(conversation, status="staff", staff=name, holder=holder_of(staff), first_message=first)
        if known.get("status") != "staff":
            self._pause(conversation)
            if known.get("waiting_since") or any(run.program == "turn" for run in conversation.state.runs.values()):
                self._await_answer(conversation)
            self._tell_model(conversation, staff, notice, [], _BEGAN)

    def write(self, staff: Person, conversation: Conversation, id: str, text: str) -> None:
        if id in conversation.state.messages:
            return
        self._require_holder(staff, conversation)
        if not text.strip():
            raise Invalid(phrase("chat.message_empty"))
        self._admission.message(staff, conversation, text)
        name = staffing_of(conversation)["staff"]
        conversation.append(MessageAdded(id=id, role="staff", name=name, text=text), activity=True)
        staffing.change(conversation, waiting_since=None, due_at=None)

    def hand_back(self, staff: Person, conversation: Conversation, note: str) -> None:
        """Let the bot go on or, if nobody has taken over, dismiss its request. Only the model reads `note`."""
        if is_taken_over(conversation):
            self._require_holder(staff, conversation)
            self._admission.write(conversation, note)
            self._resume_bot(conversation, staff, note.strip() and f"Staff left you a note: {dumps(note)}")
        elif staffing_of(conversation).get("status") == "requested":
            staffing.change(conversation, status="bot", reason=None, waiting_since=None)

    def is_for_staff(self, person: Person, conversation: Conversation) -> bool:
        """Called with each message of the person's, before it is added. True if the bot must not answer it."""
        allowed = self._authority.takeover(conversation)
        if not is_taken_over(conversation):
            if allowed:
                staffing.begin(conversation, person)
            return False
        if not allowed:  # It has been switched off since, so no staff can answer.
            self._resume_bot(conversation, person, "", answer=False)
            return False
        _WRITER.set(conversation, asdict(person))
        self._await_answer(conversation)
        return True

    async def hand_back_overdue(self) -> None:
        """Nobody is left talking to a paused bot because staff have gone home."""
        now = self._conversations.clock()
        overdue = select(takeovers.c.conversation).where(takeovers.c.status == "staff", takeovers.c.due_at <= now)
        for row in await self._conversations.logs.database.rows(overdue):
            with suppress(NotFound, Elsewhere):
                conversation = await self._conversations.get(row["conversation"])
                known, person = staffing_of(conversation), _writer(conversation)
                if person and (due := known.get("due_at")) and due <= now:
                    self._resume_bot(conversation, person, _TIMED_OUT)
                    reason = f"{known['staff']} took over, and did not answer in time."
                    staffing.change(
                        conversation, status="requested", reason=reason, waiting_since=known["waiting_since"]
                    )

    async def program(self, run: Run) -> None:
        """Tell the model what was said. The person's words stay the person's, and gain no authority from a note."""
        for id in run.input["messages"]:
            said = run.conversation.state.messages[id]
            if said.role == "user":
                message = UserMessage(role="user", text=said.text)
                if files := [each.id for each in said.attachments or ()]:
                    model = self._bots.model_of(await self._bots.of(run.conversation))
                    message = with_attachments(run.conversation, message, files, model)
                run.say(f"said/{id}", message)
            else:
                text = f"{dumps(said.name)}, of the staff, wrote to the person: {dumps(said.text)}"
                run.say(f"said/{id}", UserMessage(role="system", text=text))
        run.say("note", UserMessage(role="system", text=run.input["note"]))

    def _tell_model(self, conversation: Conversation, by: Person, id: str, messages: list[str], note: str) -> None:
        """An exclusive run cannot come between a call and its result, and no turn before it can be edited away."""
        self._engine.start(conversation, id, TAKEOVER, {"messages": messages, "note": note}, by, exclusive=True)

    def _require_holder(self, staff: Person, conversation: Conversation) -> None:
        known = staffing_of(conversation)
        if not is_taken_over(conversation):
            raise Conflict(phrase("takeover.not_taken"))
        if known["holder"] != holder_of(staff):
            raise Conflict(phrase("takeover.held", name=known["staff"]))

    def _pause(self, conversation: Conversation) -> None:
        """Stop the turns, and withdraw their cards. A card for an approver stays, since staff may want to grant it."""
        state, why = conversation.state, phrase("takeover.call_withdrawn")
        spared = {call.run for call in state.waiting.values() if getattr(call.interrupt, "role", None)}
        for run in [run for run in state.runs.values() if run.program in ("turn", SUGGESTIONS)]:
            if run.id not in spared:
                self._engine.stop(conversation, run.id, why)
                continue
            for call in [call for call in state.waiting.values() if call.run == run.id]:
                if not getattr(call.interrupt, "role", None):
                    calls.end(conversation, call, "not_run", why)
            self._engine.wake(conversation, run.id)

    def _await_answer(self, conversation: Conversation) -> None:
        known, now, terms = staffing_of(conversation), conversation.clock(), self._authority.takeover(conversation)
        if terms and not known.get("due_at"):
            due = now + milliseconds(terms.hand_back_after)
            staffing.change(conversation, waiting_since=known.get("waiting_since") or now, due_at=due)

    def _resume_bot(self, conversation: Conversation, by: Person, note: str, *, answer: bool = True) -> None:
        first = staffing_of(conversation)["first_message"]
        since = dropwhile(lambda message: message.id != first, conversation.state.messages.values())
        said = [message for message in since if message.role == "staff" or (message.role == "user" and not message.run)]
        id = _notice(conversation, phrase("takeover.handed_back"))
        staffing.change(
            conversation,
            status="bot",
            reason=None,
            staff=None,
            holder=None,
            first_message=None,
            waiting_since=None,
            due_at=None,
        )
        self._tell_model(conversation, by, id, [message.id for message in said], f"{_ENDED} {note}".strip())
        unanswered = said[-1].role == "user" if said else _was_cut_off(conversation)
        if answer and unanswered and (person := _writer(conversation)):
            self._engine.start(conversation, f"turn:after:{id}", "turn", {}, person, exclusive=True)


def _was_cut_off(conversation: Conversation) -> bool:
    turns = (ending for ending in reversed(conversation.state.endings.values()) if ending.run.startswith("turn:"))
    return next((ending.status == "stopped" for ending in turns), False)


def _writer(conversation: Conversation) -> Person | None:
    stored = _WRITER.get(conversation)
    return Person(**stored) if stored else person_in(conversation)


def _notice(conversation: Conversation, text: str) -> str:
    conversation.append(message := MessageAdded(id=NOTICE + new_id(), role="system", text=text), activity=True)
    return message.id

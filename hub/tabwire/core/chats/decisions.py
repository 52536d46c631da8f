"""Answering interrupts: approving, rejecting, editing, pairing, and replying to a question. The first answer wins."""

from typing import NamedTuple

from tabwire.core.admission.admission import Admission
from tabwire.core.chats.inbox import Inbox, waiting_of
from tabwire.core.chats.views import Views
from tabwire.core.conversations import calls
from tabwire.core.conversations.conversation import Conversation, gone
from tabwire.core.conversations.participants import note_participant
from tabwire.core.pairing.groups import Groups, matches_app, members
from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import App
from tabwire.core.runs.conversations import Conversations
from tabwire.core.runs.engine import Engine
from tabwire.core.runs.privacy import may_read_handle
from tabwire.core.tools import allowances, handles
from tabwire.core.tools.permission import foreseen_refusal
from tabwire.core.tools.prepared import validate
from tabwire.errors import Forbidden, Invalid, NotFound
from tabwire.limits import Limits
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol.shapes import Approval, Ask, Call, Decision, Pairing, Question
from tabwire.schema import compile_schema
from tabwire.values import Json, JsonObject, digest
from tabwire.workers.pool import Workers

_ANSWERS: dict[str, type | tuple[type, ...]] = {"approve": Approval, "pair": Pairing, "answer": (Question, Ask)}


class _Edit(NamedTuple):
    """A card's arguments as the person has edited them."""

    own: JsonObject
    """Without those that the bot sets."""
    whole: JsonObject
    resolved: JsonObject
    handles: dict[str, str]


class Decisions:
    def __init__(
        self,
        conversations: Conversations,
        engine: Engine,
        presence: Presence,
        groups: Groups,
        inbox: Inbox,
        workers: Workers,
        admission: Admission,
        views: Views,
        limits: Limits,
    ) -> None:
        self._conversations = conversations
        self._engine = engine
        self._presence = presence
        self._groups = groups
        self._inbox = inbox
        self._workers = workers
        self._admission = admission
        self._views = views
        self._limits = limits

    async def decide(self, person: Person, id: str, decisions: list[Decision]) -> None:
        conversation = await self._reach(person, id)
        edits = {}
        for decision in decisions:
            call = self._waiting(person, conversation, decision)
            if call and decision.action == "approve" and decision.arguments is not None:
                edits[decision.interrupt] = await self._edited(person, conversation, call, decision.arguments)
        # Nothing is awaited from this check to the last change, so the decisions hold all together or not at all.
        for decision in decisions:
            self._waiting(person, conversation, decision)
        answers = [decision.value for decision in decisions if decision.value is not None]
        if brought := [edit.own for edit in edits.values() if edit] + answers:
            self._admission.write(conversation, brought)
        for decision in decisions:
            if call := self._waiting(person, conversation, decision):
                self._apply(person, conversation, call, decision, edits.get(decision.interrupt))
        await conversation.stored()

    async def check_edit(
        self, person: Person, id: str, interrupt: str, arguments: JsonObject | None
    ) -> tuple[Call, JsonObject | None]:
        """The card's call, and the arguments that approving this edit would run it with, or None for its own."""
        conversation = await self._reach(person, id)
        call = self._waiting(person, conversation, Decision(interrupt=interrupt, action="approve"))
        if call is None:
            raise NotFound(phrase("card.not_found"))
        basis = conversation.state.call_state(call).card
        rules = basis.get("refuse_when", []) if basis else []
        edit = None if arguments is None else await self._edited(person, conversation, call, arguments)
        # This is only a warning, in time to correct the edit. The gate judges the call after approval.
        if edit and (refusal := foreseen_refusal(rules, (call.applied or {}) | edit.resolved)):
            raise Invalid(refusal)
        return call, edit.resolved if edit else None

    def paired(self, conversation: Conversation, app: App, *, chosen: bool) -> None:
        """Let the calls that waited for this app go on. Only a person's choice settles which of several is meant."""
        for call in list(conversation.state.waiting.values()):
            asked = call.interrupt
            if not isinstance(asked, Pairing) or not matches_app(app.ref, asked.app, asked.origins):
                continue
            if not chosen:  # With a namesake still in the group, the call may be waiting for that one.
                if asked.reason != "ambiguous" and len(members(conversation, asked.app, asked.origins)) == 1:
                    self._resume(conversation, call)
            else:
                choices = conversation.state.call_state(call).chosen | {asked.app: app.ref.id}
                calls.remember(conversation, call, chosen=choices)
                self._resume(conversation, call)

    def answer(self, conversation: Conversation, call: Call, text: str) -> None:
        calls.remember(conversation, call, answer=text)
        self._resume(conversation, call)

    async def read_handle(self, person: Person, id: str, handle: str) -> Json:
        """Whoever decides on a call may read all of its arguments."""
        conversation = await self._reach(person, id)
        scope = "chat" if conversation.header.kind == "chat" else "call"
        own = person.user == conversation.header.user and scope in person.scopes
        waiting = conversation.state.waiting.values()
        if any(handle in c.handles and self._inbox.may_decide(person, waiting_of(conversation, c)) for c in waiting):
            return await handles.read(conversation, handle)
        if not own or not may_read_handle(conversation.state, handle, person):
            raise NotFound(phrase("handle.not_found"))
        return await (await self._views.conversation(person, conversation)).handle(handle)

    async def _reach(self, person: Person, id: str) -> Conversation:
        conversation = await self._conversations.get(id)
        if person.bot not in (None, conversation.header.bot):
            raise gone()
        return conversation

    def _waiting(self, person: Person, conversation: Conversation, decision: Decision) -> Call | None:
        """The call that a decision is about, or None if it has been answered. Raises if the decision cannot hold."""
        waiting = conversation.state.waiting.values()
        call = next((call for call in waiting if call.interrupt and call.interrupt.id == decision.interrupt), None)
        if call is None and decision.interrupt in conversation.state.interrupts:
            return None
        if call is None or not self._inbox.may_decide(person, waiting_of(conversation, call)):
            if call is None or person.user != waiting_of(conversation, call).user:
                raise NotFound(phrase("card.not_found"))
            role = getattr(call.interrupt, "role", None)
            if not role and "approve" in person.scopes:
                raise Forbidden(phrase("card.app_out_of_reach"))
            raise Forbidden(phrase("card.role_needed", role=role) if role else phrase("card.token_cannot_approve"))
        if not isinstance(call.interrupt, _ANSWERS.get(decision.action, object)):
            raise Invalid(phrase("card.wrong_action", action=decision.action))
        if decision.action == "pair" and isinstance(asked := call.interrupt, Pairing):
            app = self._presence.get(person, decision.app or "")
            if not matches_app(app.ref, asked.app, asked.origins):
                raise Invalid(phrase("card.needs_app", app=asked.app))
        return call

    async def _edited(
        self, person: Person, conversation: Conversation, call: Call, arguments: JsonObject
    ) -> _Edit | None:
        """None if nothing was changed."""
        card = call.interrupt
        assert isinstance(card, Approval)
        for name in card.locked:
            if name in arguments and arguments[name] != call.arguments.get(name):
                raise Invalid(phrase("card.argument_locked", name=name))
        free = {name: value for name, value in arguments.items() if name not in card.locked}
        whole = free | {name: value for name, value in call.arguments.items() if name in card.locked}
        if digest(whole) == digest(call.arguments):  # To Python, 1 equals True.
            return None
        resolved, described = await handles.resolve(conversation, whole)
        await validate(self._workers, compile_schema(card.input), resolved, person)
        return _Edit(free, whole, resolved, described)

    def _apply(
        self, person: Person, conversation: Conversation, call: Call, decision: Decision, edit: _Edit | None
    ) -> None:
        note_participant(conversation, person)
        calls.remember(conversation, call, decider=person.user)
        if decision.action == "reject":
            calls.end(conversation, call, "rejected", (decision.text or "").strip() or None, decided_by=person.name)
            self._engine.wake(conversation, call.run)
        elif isinstance(call.interrupt, Ask):
            calls.remember(conversation, call, response=[decision.value if decision.text is None else decision.text])
            self._resume(conversation, call, decided_by=person.name)
        elif decision.action == "answer":
            self.answer(conversation, call, decision.text or "")
        elif decision.action == "pair":
            app = self._presence.get(person, decision.app or "")
            self._groups.add(conversation, app)
            self.paired(conversation, app, chosen=True)
        else:
            card = call.interrupt
            assert isinstance(card, Approval)
            basis = conversation.state.call_state(call).card
            # On a card that does not offer it, `always` approves this call alone.
            if decision.always and basis and (offer := basis.get("allow")):
                sources = card.sources if decision.with_sources or card.allowed else None
                allowances.give(conversation, call, offer, sources or [])
            if edit:
                shown, described = handles.for_card(
                    conversation, edit.whole, edit.resolved, edit.handles, edit.resolved, self._limits.result_chars
                )
                calls.remember(conversation, call, given=edit.own)
                call = calls.change(conversation, call, arguments=shown, handles=described, edited=True)
            calls.remember(conversation, call, approved=True)
            self._resume(conversation, call, decided_by=person.name)

    def _resume(self, conversation: Conversation, call: Call, **fields: Json) -> None:
        calls.change(conversation, call, activity=True, status="queued", interrupt=None, **fields)
        self._engine.wake(conversation, call.run)

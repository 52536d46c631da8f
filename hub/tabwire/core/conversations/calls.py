"""Storing a call's changes of state, and its one outcome."""

from typing import Any, TypedDict, Unpack, cast

from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.records import CallStateChanged
from tabwire.core.conversations.state import OPEN, CardBasis, State
from tabwire.person import Person
from tabwire.protocol.events import CallChanged
from tabwire.protocol.shapes import Call, Ending, Interrupt
from tabwire.store.logs import AUDIT, AUDIT_AMENDED, Header
from tabwire.store.rows import Write
from tabwire.values import Json, JsonObject


class CallStateFields(TypedDict, total=False):
    given: JsonObject
    chosen: dict[str, str]
    answer: str | None
    response: list[Json]
    card: CardBasis
    approved: bool
    decider: str
    attempt: int
    state_object: list[str | None]
    message_for_model: str


class Interrupted(BaseException):
    """Raised while a call is being prepared, when it must wait for a person to approve, choose or answer."""

    def __init__(self, interrupt: Interrupt) -> None:
        self.interrupt = interrupt


def change(conversation: Conversation, call: Call, *, activity: bool = False, **fields: Any) -> Call:
    call = call.model_copy(update=fields)
    conversation.append(CallChanged(call=call), activity=activity)
    return call


def remember(conversation: Conversation, call: Call, **fields: Unpack[CallStateFields]) -> None:
    """Change the call's `CallState`."""
    conversation.record(CallStateChanged(call.run, call.id, dict(fields)))


def end(conversation: Conversation, call: Call, status: Ending, message: str | None = None, **fields: Any) -> Call:
    assert call.status in OPEN, "A call has exactly one outcome."
    now = conversation.clock()
    call = change(
        conversation, call, activity=True, status=status, message=message, interrupt=None, ended_at=now, **fields
    )
    conversation.attach(
        audit_row_of(conversation.header, conversation.buffer.next_seq, conversation.state, call, status, now)
    )
    return call


def applied(conversation: Conversation, call: Call) -> None:
    """The edits of a call that ended as `not_applied` have now been applied."""
    amend(conversation, call, conversation.state.runs[call.run].person, status="ok")


def amend(conversation: Conversation, call: Call, by: Person, **fields: Any) -> None:
    """Change a call that has ended. Its audit row then leads to the new record, for a lookup by its id."""
    call = change(conversation, call, **fields)
    status = cast(Ending, call.status)
    _, row = audit_row(conversation.header, conversation.buffer.next_seq, by, call, status, conversation.clock())
    conversation.attach((AUDIT_AMENDED, row))


def cut_off_status(call: Call) -> Ending:
    """The outcome of an open call that nothing will follow any further."""
    return "unknown" if call.status == "running" else "not_run"


def audit_row_of(header: Header, seq: int, state: State, call: Call, status: Ending, now: int) -> Write:
    """For a call whose run is in `state`."""
    decider = state.call_state(call).decider if call.decided_by else None
    return audit_row(header, seq, state.runs[call.run].person, call, status, now, decider=decider)


def audit_row(
    header: Header,
    seq: int,
    person: Person,
    call: Call,
    status: Ending,
    now: int,
    began: tuple[str, int, str | None] | None = None,
    decider: str | None = None,
) -> Write:
    """`began` is the id, start and rule of a call that is otherwise like `call`."""
    id, started_at, rule = began or (call.id, call.started_at, call.rule)
    what = (person.tenant, person.name, call.tool, call.app.origin if call.app else None)
    took = now - started_at if started_at else None
    how = (call.decided_by, call.edited, status, took, rule, call.alias, call.undo == "done")
    return AUDIT, (id, now, header.id, seq, header.bot, *what, *how, person.user, decider)


def in_inbox(conversation: Conversation, call: Call) -> bool:
    """Whether a waiting call needs someone who is not following its conversation."""
    return (
        conversation.header.kind != "chat"
        or getattr(call.interrupt, "role", None) is not None
        or call.staff is not None
        or "approve" not in conversation.state.runs[call.run].person.scopes
    )

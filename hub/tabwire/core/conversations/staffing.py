"""Whether staff have been asked for, or have taken a chat over from its bot.

It is kept three times in one commit: as a fact for the hub, an event for the person's chat, and a row for the Inbox.
"""

from typing import Literal, TypedDict, Unpack

from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.facts import Fact
from tabwire.core.conversations.records import RunCreated
from tabwire.person import Person
from tabwire.protocol.events import TakeoverChanged
from tabwire.store.rows import Insert
from tabwire.store.tables.conversations import takeovers
from tabwire.values import dumps

THREAD_OF = Fact[str]("channel")
"""The channel that a conversation is a thread of."""
NOTICE = "takeover:"
"""The id prefix of the system messages that tell the person who is speaking."""


class Staffing(TypedDict, total=False):
    name: str
    """Of the person in the conversation."""
    tenant: str
    status: Literal["bot", "requested", "staff"]
    reason: str | None
    """Why staff were asked for."""
    staff: str | None
    """The name that the person sees."""
    holder: str | None
    """Which member of staff that is."""
    first_message: str | None
    """The notice with which the takeover began."""
    waiting_since: int | None
    """Since when the person has had no answer from staff."""
    due_at: int | None
    """When the bot gets the conversation back, unless staff answer first."""


_STAFFING = Fact[Staffing]("staffing")
_ROW = Insert(takeovers, update=("status", "reason", "staff", "waiting_since", "due_at"))


def staffing_of(conversation: Conversation) -> Staffing:
    """Empty until someone has written in a conversation that staff may take over."""
    return _STAFFING.get(conversation) or {}


def is_taken_over(conversation: Conversation) -> bool:
    return staffing_of(conversation).get("status") == "staff"


def begin(conversation: Conversation, person: Person | None) -> None:
    """List the conversation for staff. `person` is its user, if they are known."""
    if not staffing_of(conversation):
        change(conversation, name=person.name if person else "", tenant=person.tenant if person else "", status="bot")


def change(conversation: Conversation, **changes: Unpack[Staffing]) -> None:
    before = staffing_of(conversation)
    _STAFFING.set(conversation, now := before | changes)
    status, staff = now["status"], now.get("staff")
    who = (conversation.id, now["tenant"], THREAD_OF.get(conversation), dumps(now["name"]))
    times = (now.get("waiting_since"), now.get("due_at"))
    conversation.attach((_ROW, (*who, status, dumps(now.get("reason")), staff, *times)))
    if (status, staff) != (before.get("status", "bot"), before.get("staff")):
        conversation.append(TakeoverChanged(status=status, staff=staff))


def request(conversation: Conversation, person: Person, reason: str) -> None:
    """Put the conversation in the Inbox. The bot goes on answering until someone takes over."""
    begin(conversation, person)
    if not is_taken_over(conversation):
        since = staffing_of(conversation).get("waiting_since") or conversation.clock()
        change(conversation, status="requested", reason=reason, waiting_since=since)


def person_in(conversation: Conversation) -> Person | None:
    """The conversation's user, with the identity that they had when they last started a run in it."""
    people = [record.person for _, record in conversation.stored_records() if isinstance(record, RunCreated)]
    return next((person for person in reversed(people) if person.user == conversation.header.user), None)

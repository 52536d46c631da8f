"""Who has acted in a conversation that is not their own: staff, approvers, and people whose tabs a caller reaches.

It is kept twice in one commit: as a fact, and as a row by which an erasure finds the conversation.
"""

from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.facts import Fact
from tabwire.person import OWNER, Person
from tabwire.store.rows import Insert
from tabwire.store.tables.conversations import participants
from tabwire.values import dumps

_NAMES = Fact[list[str]]("participant")
"""By user: the names under which they appear."""
_ROW = Insert(participants, update=("names",))


def note_participant(conversation: Conversation, person: Person, name: str | None = None) -> None:
    """`name` is what they are shown as, if not their own."""
    if person.user in (conversation.header.user, OWNER) or not person.user:
        return
    known, name = _NAMES.get(conversation, person.user) or [], name or person.name
    if name not in known:
        _NAMES.set(conversation, names := [*known, name], person.user)
        conversation.attach((_ROW, (conversation.id, person.user, person.tenant, dumps(names))))


def participants_by_name(conversation: Conversation) -> dict[str, str]:
    return {name: user for user, names in _NAMES.all(conversation).items() for name in names}

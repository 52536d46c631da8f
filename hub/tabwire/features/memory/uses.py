"""Which passages a conversation has been given, so that they can be erased from it when their source is forgotten."""

from tabwire.core.agent import citations
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.facts import Fact
from tabwire.features.memory.store import Passage
from tabwire.features.memory.tables import memory_uses
from tabwire.protocol.events import Source
from tabwire.store.rows import Insert

_USE = Insert(memory_uses, update=())
_NUMBERS = Fact[int]("passage")
"""The citation number of each passage, by "<source id>:<position in the source>"."""


def use_passage(conversation: Conversation, passage: Passage) -> Source:
    """Record that the conversation is given this passage, and return it with its citation number."""
    key = f"{passage.source}:{passage.number}"
    if (number := _NUMBERS.get(conversation, key)) is None:
        # A page's first heading is often its title.
        location = " > ".join(part for part in passage.location.split(" > ") if part != passage.title)
        title = f"{passage.title}, {location}" if location else passage.title
        number = citations.add(conversation, title, passage.url, passage.text)
        _NUMBERS.set(conversation, number, key)
        conversation.attach((_USE, (conversation.id, passage.source, False)))
    return citations.get(conversation, number)


def used_passages(conversation: Conversation) -> dict[str, list[Source]]:
    """The passages that the conversation still holds, by the id of their source."""
    held: dict[str, list[Source]] = {}
    for key, number in _NUMBERS.all(conversation).items():
        for source in citations.numbered(conversation, [number]):
            held.setdefault(key.partition(":")[0], []).append(source)
    return held

"""The numbers by which replies cite passages. A passage keeps its number for the whole conversation."""

import re
from collections.abc import Iterable

from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.facts import Fact
from tabwire.features.memory.archive import Passage
from tabwire.features.memory.tables import memory_uses
from tabwire.protocol.events import Source
from tabwire.store.rows import Insert
from tabwire.values import JsonObject

FORGOTTEN = "(forgotten)"
"""What stands in place of a passage whose source has been forgotten or replaced."""

_USE = Insert(memory_uses, update=())
_NUMBERS = Fact[int]("passage")
"""The number that each passage was given."""
_SOURCES = Fact[JsonObject]("source")
"""What each number stands for."""
_CITATION = re.compile(r"\[(\d{1,6}(?:, ?\d{1,6})*)\]")


def number(conversation: Conversation, passage: Passage) -> Source:
    key = f"{passage.source}:{passage.number}"
    if (given := _NUMBERS.get(conversation, key)) is None:
        given = len(_SOURCES.all(conversation)) + 1
        # A page's first heading is often its title.
        location = " > ".join(part for part in passage.location.split(" > ") if part != passage.title)
        title = f"{passage.title}, {location}" if location else passage.title
        source = Source(number=given, title=title, url=passage.url, excerpt=passage.text)
        _NUMBERS.set(conversation, given, key)
        _SOURCES.set(conversation, source.model_dump(), str(given))
        conversation.attach((_USE, (conversation.id, passage.source, False)))
    return Source(**_SOURCES.all(conversation)[str(given)])


def by_source(conversation: Conversation) -> dict[str, list[Source]]:
    """The passages that the conversation still holds, by the id of their source."""
    held: dict[str, list[Source]] = {}
    for key, given in _NUMBERS.all(conversation).items():
        for source in numbered(conversation, [given]):
            held.setdefault(key.partition(":")[0], []).append(source)
    return held


def count_forgotten(conversation: Conversation) -> int:
    return sum(source["excerpt"] == FORGOTTEN for source in _SOURCES.all(conversation).values())


def numbered(conversation: Conversation, numbers: Iterable[int]) -> list[Source]:
    """A number that was never given out, or whose passage is forgotten, is passed over."""
    found = (_SOURCES.get(conversation, str(each)) for each in numbers)
    return [Source(**source) for source in found if source and source["excerpt"] != FORGOTTEN]


def cited(conversation: Conversation, text: str) -> list[Source]:
    if not _SOURCES.all(conversation):
        return []
    return numbered(conversation, sorted({int(each) for group in _CITATION.findall(text) for each in group.split(",")}))


def excerpts(sources: Iterable[Source]) -> str:
    """One line each, so that a passage cannot pose as another, or as a line of the context around it."""
    return "\n".join(" ".join(f"[{each.number}] {each.title}: {each.excerpt}".split()) for each in sources)

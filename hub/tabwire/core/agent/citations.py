"""The numbers by which replies cite retrieved passages. A passage keeps its number for the whole conversation."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import urlsplit

from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.facts import Fact
from tabwire.protocol.events import Source
from tabwire.values import Json, JsonObject

FORGOTTEN = "(forgotten)"
"""The text that replaces a passage whose source has been deleted or replaced."""

EXCHANGE = "You said: "
"""How the title of a remembered exchange begins."""

_SOURCES = Fact[JsonObject]("source")
"""The `Source` that each number stands for."""
_CITATION = re.compile(r"\[(\d{1,6}(?:, ?\d{1,6})*)\]")


def add(conversation: Conversation, title: str, url: str | None, excerpt: str) -> int:
    """Give a passage the next citation number."""
    source = Source(number=count(conversation) + 1, title=title, url=url, excerpt=excerpt)
    _SOURCES.set(conversation, source.model_dump(), str(source.number))
    return source.number


def get(conversation: Conversation, number: int) -> Source:
    return Source(**_SOURCES.all(conversation)[str(number)])


def outside_passages(conversation: Conversation) -> Iterator[tuple[str, Json]]:
    """Those from the web, however long ago they were learned, and remembered answers, which may quote any site."""
    for source in _SOURCES.all(conversation).values():
        if source["url"]:
            yield f"a web page at {urlsplit(source['url']).netloc.rpartition('@')[2]}", source
        elif source["title"].startswith(EXCHANGE):
            yield "an earlier conversation", source


def count(conversation: Conversation) -> int:
    return len(_SOURCES.all(conversation))


def count_forgotten(conversation: Conversation) -> int:
    return sum(source["excerpt"] == FORGOTTEN for source in _SOURCES.all(conversation).values())


def numbered(conversation: Conversation, numbers: Iterable[int]) -> list[Source]:
    """The sources with these numbers. Unknown numbers and forgotten passages are skipped."""
    found = (_SOURCES.get(conversation, str(each)) for each in numbers)
    return [Source(**source) for source in found if source and source["excerpt"] != FORGOTTEN]


def cited(conversation: Conversation, text: str) -> list[Source]:
    if not _SOURCES.all(conversation):
        return []
    return numbered(conversation, sorted({int(each) for group in _CITATION.findall(text) for each in group.split(",")}))


def excerpts(sources: Iterable[Source]) -> str:
    """One line each, so that a passage cannot pose as another, or as a line of the context around it."""
    return "\n".join(" ".join(f"[{each.number}] {each.title}: {each.excerpt}".split()) for each in sources)

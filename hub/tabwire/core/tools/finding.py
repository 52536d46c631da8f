"""Finding text in a value that is too large to page through, such as a book or a table of 50,000 rows."""

import re
from collections.abc import Iterator

from tabwire.values import Json, JsonObject, dumps

_AROUND_CHARS = 300
_MATCHES = 20


def find(value: Json, words: str, offset: int, limit: int | None, chars: int) -> JsonObject:
    """How many places from `offset` on hold the words, whatever their case, and the first few within `chars`."""
    places = _in_text(value, words, offset) if isinstance(value, str) else _in_items(value, words, offset)
    matches: list[JsonObject] = []
    total, following = 0, None
    for at, found in places:
        total += 1
        if following is None:
            text = dumps(found)
            if matches and (len(matches) >= (limit or _MATCHES) or len(text) > chars // 2):
                following = at
                continue
            matches.append({"offset": at, "found": found if len(text) <= chars // 2 else f"{text[: chars // 4]}…"})
            chars -= len(text) + 30
    return {"total_matches": total, "next_offset": following, "matches": matches}


def _in_text(text: str, words: str, offset: int) -> Iterator[tuple[int, Json]]:
    """A line may break anywhere among the words. Matches that are close together count as one."""
    pattern = re.compile(r"\s+".join(map(re.escape, words.split() or [words])), re.IGNORECASE)
    while match := pattern.search(text, offset):
        offset = match.end() + _AROUND_CHARS
        yield match.start(), text[max(match.start() - _AROUND_CHARS, 0) : offset + len(words)]


def _in_items(value: Json, words: str, offset: int) -> Iterator[tuple[int, Json]]:
    items = list(value.items()) if isinstance(value, dict) else value if isinstance(value, list) else [value]
    wanted = words.casefold(), dumps(words)[1:-1].casefold()
    for at in range(offset, len(items)):
        text = dumps(items[at]).casefold()
        if wanted[0] in text or wanted[1] in text:
            yield at, items[at]

"""Which outside sources have put text into a conversation, and which of a call's values were copied from them.

A source is named by a string: an app's origin, a plugin's or server's destination, or a web page's site. All of it
is worked out from the log when a card or an Allow is at stake, so other calls pay nothing, and nothing is kept twice.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from tabwire.core.conversations.conversation import Conversation
from tabwire.core.tools.builtins import ASK, READ_RESULT
from tabwire.core.tools.handles import is_from_file
from tabwire.protocol.shapes import Call, Copied
from tabwire.values import Json, JsonObject, dumps

OutsideText = Callable[[Conversation], Iterable[tuple[str, Json]]]
"""Lists outside text of one kind that a conversation holds, each piece after its source. Whatever shows a model text
that neither the person nor an author wrote must have one."""

_WORD = re.compile(r"[^\W_]+")
_ESCAPED_SPACE = re.compile(r"\\[nrt]")
_SUMMARY = "a summary of earlier turns"
_SHORTEST = 3
_RARE_WORD_CHARS = 12
_PHRASE_WORDS = 4
_WHOLE_WORDS = 30
_MOST_VALUES = 200
_MOST_PIECES = 400
"""Sought for one argument."""
_READ_CHARS = 20_000
"""Of one value."""
_SHOWN_CHARS = 120
_SHOWN_EACH = 3


def source_of(call: Call) -> str | None:
    """None for a tool that stays within the hub."""
    return call.app.origin if call.app else call.destination


class Provenance:
    def __init__(
        self, kinds: Sequence[OutsideText] = (), retold: Callable[[Conversation], list[Json]] = lambda _: []
    ) -> None:
        """`retold` gives the summaries, in which the text of any source may stand in other words."""
        self._kinds = kinds
        self._retold = retold

    def sources(self, conversation: Conversation, call: Call, target: str | None) -> list[str]:
        """Those other than the call's target that could have steered it."""
        return sorted({source for source, _ in self._texts(conversation, call)} - {target})

    def copied(
        self, conversation: Conversation, call: Call, target: str | None, written: JsonObject, resolved: JsonObject
    ) -> list[Copied]:
        """The values that stand in another source's text, and not in anything that the person has typed.

        `written` are the arguments as the model wrote them, and `resolved` has what their handles stand for.
        """
        pieces: dict[str, list[Json]] = defaultdict(list)
        for source, text in self._texts(conversation, call):
            pieces[source].append(text)
        pieces.pop(target or "", None)
        if pieces and (summaries := self._retold(conversation)):
            pieces[_SUMMARY] = summaries
        texts = {source: _searchable(each) for source, each in sorted(pieces.items())}
        for page in conversation.state.calls.values():  # A page of a large value is from where the value is.
            if page.tool == READ_RESULT.ref and isinstance(handle := page.arguments.get("handle"), str):
                for source in [source for source, text in texts.items() if handle.partition("/")[0] in text]:
                    texts[source] += _searchable(page.result)
        said = [each.text for each in conversation.state.messages.values() if each.role == "user"]
        typed = _searchable([said, [each.result for each in conversation.state.calls.values() if _is_question(each)]])
        return [
            Copied(argument=name, text=text, source=source)
            for name, value in written.items()
            if not is_from_file(conversation, value)  # The card names its file already.
            for source, held in texts.items()
            for text in islice(_found([value, resolved.get(name)], held, typed), _SHOWN_EACH)
        ]

    def _texts(self, conversation: Conversation, call: Call) -> Iterator[tuple[str, Json]]:
        for member in conversation.state.ever_paired.values():
            yield member.origin, member.title
        for earlier in conversation.state.calls.values():
            # The calls of one reply were all written before any had a result.
            if earlier.started_at and earlier.batch != call.batch and (source := source_of(earlier)):
                yield source, [earlier.result, earlier.message, earlier.result_handle]
        for kind in self._kinds:
            yield from kind(conversation)


def _is_question(call: Call) -> bool:
    """A model's or an outside agent's. Its result is the person's answer."""
    return call.tool in (ASK.ref, f"agent:{ASK.name}") and source_of(call) is None


def _searchable(value: Json) -> str:
    return _ESCAPED_SPACE.sub(" ", dumps(value)).casefold()


def _values(value: Json) -> Iterator[str]:
    if isinstance(value, list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _values(part)
    elif value is not None and not isinstance(value, bool):
        yield str(value)[:_READ_CHARS]


def _found(value: Json, held: str, typed: str) -> Iterator[str]:
    """For each text or number in the value, the first piece of it that was copied."""
    left = _MOST_PIECES
    for whole in dict.fromkeys(islice(_values(value), _MOST_VALUES)):
        for piece in islice(_pieces(whole), max(left, 1)):
            left -= 1
            if _occurs(piece, held) and not _occurs(piece, typed):
                yield piece if len(piece) <= _SHOWN_CHARS else f"{piece[:_SHOWN_CHARS]}…"
                break


def _pieces(text: str) -> Iterator[str]:
    """What would not stand in two texts by chance: the whole, an address or a code, a rare word, a phrase."""
    if text.startswith("handle:"):
        yield text.partition("/")[0]
        return
    words = list(_WORD.finditer(text))
    if len(words) <= _WHOLE_WORDS:
        yield text
    for chunk in text.split():
        if re.search(r"\w[@./:_-]\w", chunk) and len(chunk) > 2 * _SHORTEST:
            yield chunk.strip(".,;:!?()\"'")
    for word in words:
        if len(word[0]) >= _RARE_WORD_CHARS or (len(word[0]) > _SHORTEST and not word[0].isalpha()):
            yield word[0]
    for first, last in zip(words, words[_PHRASE_WORDS - 1 :], strict=False):
        yield text[first.start() : last.end()]


def _occurs(piece: str, text: str) -> bool:
    """Word for word, whatever the case and the punctuation between the words."""
    words = _WORD.findall(_searchable(piece))[:_WHOLE_WORDS]
    if len("".join(words).encode()) < _SHORTEST or not all(word in text for word in words):
        return False
    # The check of what precedes comes after the first word, so that the search can skip ahead to that word.
    first = f"{words[0]}(?<![a-z0-9]{words[0]})"
    return re.search(r"[\W_]+".join([first, *words[1:]]) + "(?![a-z0-9])", text) is not None

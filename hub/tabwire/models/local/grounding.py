"""Whether a value that the model wrote comes from the person."""

import re
from collections.abc import Sequence
from itertools import takewhile

from tabwire.models.local import notation
from tabwire.models.local.notation import Function
from tabwire.models.local.turns import Turn
from tabwire.values import Json
from tabwire.words import without_accents

_WORD = re.compile(r"(?<!\w)-?\d+(?:\.\d+)?|[^\W_]+")
_SHORTEST_STEM = 3


class Grounding:
    """For the last of these turns."""

    def __init__(self, turns: Sequence[Turn]) -> None:
        self._arguments_before = [notation.arguments_of(call) for turn in turns[-2:-1] for call, _ in turn.made]
        unmet = [turn.request for turn in takewhile(lambda turn: not turn.steps, turns[-2:-5:-1])]
        failures = [result["text"] for _, result in turns[-1].made if result["status"] != "ok"]
        self._said = set(_words(" ".join([turns[-1].request, *unmet, *failures])))
        """The words of the request, of errors and reasons, and of the requests just before it that led to no call."""

    def was_given(self, function: Function, key: str, value: Json) -> bool:
        """In the person's words, or under this key to a call of the turn before."""
        is_choice = "enum" in function.parameters.get(key, {})
        was_used = any(each.get(key) == value for each in self._arguments_before)
        return was_used or self._was_said(value, in_any_form=is_choice)

    def _was_said(self, value: Json, *, in_any_form: bool) -> bool:
        """Most of its words were."""
        if isinstance(value, dict | list):
            parts = value.values() if isinstance(value, dict) else value
            return bool(value) and all(self._was_said(each, in_any_form=in_any_form) for each in parts)
        own = _words(str(value))
        found = [word for word in own if word in self._said or (in_any_form and self._has_a_form_of(word))]
        return 2 * len(found) > len(own)

    def _has_a_form_of(self, word: str) -> bool:
        """As miles is for `mi`, and striped for `stripes`."""
        stem = word[:-1] if len(word) > _SHORTEST_STEM else word
        return word.isalpha() and len(stem) > 1 and any(each.startswith(stem) for each in self._said)


def _words(text: str) -> list[str]:
    return _WORD.findall(without_accents(text.casefold()))

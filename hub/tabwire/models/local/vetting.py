"""Which of the calls and arguments that the model wrote are kept. It is apt to add what nobody asked for."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

from tabwire.models.local import notation
from tabwire.models.local.draft import Draft
from tabwire.models.local.grounding import Grounding
from tabwire.models.local.notation import Argument, Function
from tabwire.models.local.turns import Turn
from tabwire.values import JsonObject, dumps

# Each is the least chance that the model must have given to what it wrote, unless the person said it.
_SURE_OF_FURTHER_CALL = 0.5
_SURE_OF_VALUE = 0.75
_SURE_OF_REQUIRED_CHOICE = 0.3
"""Such as a number or one of an enum, where several would often do."""
_SURE_OF_OPTIONAL_KEY = 0.3
_SURE_ENOUGH_NOT_TO_DECLINE = 0.2


@dataclass(frozen=True, slots=True)
class Proposal:
    function: Function
    arguments: JsonObject
    guessed: list[str]
    """The required arguments whose values it made up."""


class Vetting:
    """Of the drafts for the last of these turns."""

    def __init__(self, turns: Sequence[Turn], functions: Mapping[str, Function]) -> None:
        self._turn, self._functions, self._grounding = turns[-1], functions, Grounding(turns)

    def has_a_call_in_mind(self, draft: Draft) -> bool:
        """Whether it came close to calling a function. It declines too readily."""
        return any(draft.chance_of_starting(name) >= _SURE_ENOUGH_NOT_TO_DECLINE for name in self._functions)

    def rambles_from(self, draft: Draft) -> int | None:
        """Where it first begins a further call without being sure that it should."""
        at = 0
        for number, token in enumerate(draft.tokens):
            opens_line = "\n" in token.text
            if opens_line or (number == 0 and self._turn.steps and not self._turn.steps[-1].reason):
                name = takewhile(lambda each: "(" not in each.text, draft.tokens[number + 1 :])
                if token.chance * math.prod(each.chance for each in name) < _SURE_OF_FURTHER_CALL:
                    return at + len(token.text) * opens_line
            at += len(token.text)
        return None

    def proposals(self, draft: Draft) -> Iterator[Proposal]:
        """A draft's calls, without invented optional arguments, and without any call that this turn has made."""
        made = [(call["name"], notation.arguments_of(call)) for call, _ in self._turn.made]
        for function, written in notation.calls_in(draft.text[: self.rambles_from(draft)], self._functions):
            arguments: JsonObject = {}
            guessed = []
            for key, each in written.items():
                if self._grounding.was_given(function, key, each.value) or _is_sure(draft, function, key, each):
                    arguments[key] = each.value
                elif key in function.required:
                    arguments[key] = each.value
                    guessed.append(key)
            if (call := (function.tool.name, arguments)) not in made:
                made.append(call)
                yield Proposal(function, arguments, guessed)


def _is_sure(draft: Draft, function: Function, key: str, argument: Argument) -> bool:
    """Its being sure of a text that it copied from an example call counts for nothing."""
    if isinstance(argument.value, str) and dumps({key: argument.value})[1:-1] in function.tool.description:
        return False
    if key not in function.required and draft.least_chance(argument.key_span) < _SURE_OF_OPTIONAL_KEY:
        return False
    is_choice = key in function.required and not function.is_free_text(key, argument.value)
    return draft.least_chance(argument.span) >= (_SURE_OF_REQUIRED_CHOICE if is_choice else _SURE_OF_VALUE)

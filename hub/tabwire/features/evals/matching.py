"""Comparing the calls that a model made with those that a case expects."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tabwire.errors import TooLarge
from tabwire.features.evals.results import MadeCall
from tabwire.features.evals.spec import TYPES, Expected, is_operator
from tabwire.messages import phrase
from tabwire.values import Json, dumps

_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
_PATTERN_SECONDS = 0.5
_MOST_STEPS = 200_000

NameMatches = Callable[[str, str], bool]
"""Whether a name in a case refers to the tool with an alias."""


def difference(expected: Json, actual: Json, path: str) -> str | None:
    """The first mismatch, if any. An object may have more fields; a list may not have more items."""
    if is_operator(expected):
        fits = all(_holds(name, operand, actual) for name, operand in expected.items())
    elif isinstance(expected, dict) and isinstance(actual, dict):
        for key, part in expected.items():
            inner = f"{path}.{key}" if path else key
            if found := difference(part, actual[key], inner) if key in actual else f"{inner} is missing":
                return found
        return None
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        found_in = (difference(part, actual[at], f"{path}[{at}]") for at, part in enumerate(expected))
        return next(filter(None, found_in), None)
    else:
        fits = expected == actual and isinstance(expected, bool) == isinstance(actual, bool)
    return None if fits else f"{path or 'it'} is {dumps(actual)[:200]}, not {dumps(expected)[:200]}"


def _holds(name: str, operand: Json, value: Json) -> bool:
    if name in _ORDERINGS:
        return type(value) in TYPES["number"] and bool(_ORDERINGS[name](value, operand))
    if name == "$type":
        return type(value) in TYPES[operand]
    if name == "$contains":
        return isinstance(value, str) and operand in value
    if name == "$pattern":
        import regex  # A hub starts sooner without it.

        try:
            return isinstance(value, str) and bool(regex.search(operand, value, timeout=_PATTERN_SECONDS))
        except TimeoutError:
            raise TooLarge(phrase("evals.pattern_too_slow", pattern=operand[:100])) from None
    return name == "$any" or bool(operand == value)


@dataclass(frozen=True, slots=True)
class Verdict:
    reason: str | None
    """None if the calls are what was expected."""
    settled: bool
    """Whether the case has failed, no matter which calls follow."""


def judge(
    expected: Sequence[Expected], calls: Sequence[MadeCall], name_matches: NameMatches, *, results: bool
) -> Verdict:
    """With `results`, what the calls returned counts too."""
    search = _Search(calls, name_matches, results)
    ends = search.in_order(expected, {0})
    if len(calls) in ends:
        return Verdict(None, settled=False)
    at = max([*ends, *search.wanted])
    wanted = sorted(search.wanted.get(at, []), key=lambda each: each.optional)
    names = " or ".join(dict.fromkeys(each.function or "" for each in wanted))
    if at == len(calls):
        return Verdict(f"Expected {names}, but the model made no {'further ' if calls else ''}call.", settled=False)
    call = calls[at]
    near = next((each for each in wanted if name_matches(each.function or "", call.name)), None)
    if call.problem:
        reason = f"failed: {call.problem}"
    elif near:
        reason = f"differs: {search.fault(near, at)}."
    else:
        reason = f"is not {names}." if names else "was not expected."
    return Verdict(f"Call {at + 1}, {call}, {reason}", settled=True)


class _Search:
    """Tries every way to match groups and optional calls. A group's calls must be consecutive."""

    def __init__(self, calls: Sequence[MadeCall], name_matches: NameMatches, results: bool) -> None:
        self._calls = calls
        self._name_matches = name_matches
        self._results = results
        self._ends: dict[tuple[int, int], set[int]] = {}
        self._steps = 0
        self.wanted: dict[int, list[Expected]] = {}
        """For each position that some attempt reached, the calls that were expected there."""

    def fault(self, expected: Expected, at: int) -> str | None:
        call = self._calls[at]
        if call.problem or not self._name_matches(expected.function or "", call.name):
            return "it is another call"
        found = difference(expected.arguments or {}, call.arguments, "")
        if found is None and self._results and expected.result is not None:
            return difference(expected.result, call.result, "result")
        return found

    def in_order(self, parts: Sequence[Expected], starts: set[int]) -> set[int]:
        for part in parts:
            starts = {end for start in starts for end in self._ends_of(part, start)}
        return starts

    def _ends_of(self, expected: Expected, start: int) -> set[int]:
        key = id(expected), start
        if key not in self._ends:
            if expected.function is not None:
                self.wanted.setdefault(start, []).append(expected)
                ends = {start + 1} if start < len(self._calls) and self.fault(expected, start) is None else set()
            elif expected.ordered is not None:
                ends = self.in_order(expected.parts, {start})
            else:
                ends = self._in_any_order(expected.parts, start)
            self._ends[key] = ends | {start} if expected.optional else ends
        return self._ends[key]

    def _in_any_order(self, parts: list[Expected], start: int) -> set[int]:
        # Equal parts share a number, so that their orders are not tried one by one.
        numbers: dict[str, int] = {}
        left = tuple(sorted(numbers.setdefault(part.model_dump_json(), at) for at, part in enumerate(parts)))
        ends, todo, seen = set(), [(left, start)], {(left, start)}
        while todo:
            left, at = todo.pop()
            self._steps += len(left)
            if self._steps > _MOST_STEPS:
                raise TooLarge(phrase("evals.group_too_ambiguous"))
            reach = {number: self._ends_of(parts[number], at) for number in left}
            if all(at in found for found in reach.values()):
                ends.add(at)
            for number, found in reach.items():
                place = left.index(number)
                following = {(left[:place] + left[place + 1 :], end) for end in found if end > at} - seen
                seen |= following
                todo += following
        return ends

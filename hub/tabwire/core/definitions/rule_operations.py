"""The comparisons, filters and tests of a rule. None converts between kinds of value unless that is its purpose."""

import math
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import Any

Number = int | Fraction

MOST_ITEMS = 50_000
"""In a list that a rule goes through. Rules are judged on the event loop, while everyone else waits."""
_MOST_PLACES = 400
_NUMERAL = re.compile(r"\s*[+-]?(?:\d{1,400}(?:\.\d{0,400})?|\.\d{1,400})(?:[eE][+-]?\d{1,3})?\s*", re.ASCII)
_KINDS = {
    int: "a number",
    Fraction: "a number",
    str: "text",
    bool: "true or false",
    list: "a list",
    dict: "an object",
    type(None): "none",
}


class CannotJudge(Exception):
    """The rule is neither true nor false for this call."""


@dataclass(frozen=True, slots=True)
class Undefined:
    name: str


def exact(value: Any) -> Any:
    """A float stands for the decimal that was written, which the hub has checked on its way in."""
    return Fraction(Decimal(repr(value))) if type(value) is float else value


def defined(value: Any) -> Any:
    if type(value) is Undefined:
        raise CannotJudge(f"{value.name} is undefined.")
    return value


def _kind(value: Any) -> str:
    return _KINDS[type(defined(value))]


def _of_kind(kind: str, value: Any) -> Any:
    if _kind(value) != kind:
        raise CannotJudge(f"It needs {kind}, and found {_kind(value)}.")
    return value


def number(value: Any) -> Number:
    found: Number = _of_kind("a number", value)
    return found


def text(value: Any) -> str:
    return str(_of_kind("text", value))


def _items(value: Any) -> list[Any]:
    if len(_of_kind("a list", value)) > MOST_ITEMS:
        raise CannotJudge(f"It goes through a list of more than {MOST_ITEMS:,} items.")
    return [exact(item) for item in value]


def member(owner: Any, key: Any, missing: Undefined) -> Any:
    if isinstance(owner, dict):
        return exact(owner.get(text(key), missing))
    if isinstance(owner, list) and type(key) is int:
        return exact(owner[key]) if -len(owner) <= key < len(owner) else missing
    if owner is None or type(owner) is Undefined:
        return missing
    raise CannotJudge(f"It reads a field of {_kind(owner)}.")


def _field(item: Any, attribute: str) -> Any:
    for key in text(attribute).split("."):
        item = member(item, key, Undefined(f"The {attribute} of an item"))
    return item


def _require_alike(left: Any, right: Any) -> None:
    if _kind(left) != _kind(right):
        raise CannotJudge(f"It compares {_kind(left)} with {_kind(right)}.")


def _equal(left: Any, right: Any) -> bool:
    """The text "500" and 500 are neither equal nor different: the tool may well read the one as the other."""
    if left is None or right is None:
        return left is right
    _require_alike(left, right)
    if isinstance(left, list):
        return len(left) == len(right) and all(map(_equal, _items(left), _items(right)))
    if isinstance(left, dict):
        return left.keys() == right.keys() and _equal(list(left.values()), [right[key] for key in left])
    return bool(left == right)


def _ordered(holds: Callable[[Any, Any], bool], left: Any, right: Any) -> bool:
    _require_alike(left, right)
    if not isinstance(left, str):
        return holds(number(left), right)
    if _NUMERAL.fullmatch(left) or _NUMERAL.fullmatch(right):  # As text, "1000" is less than "200".
        raise CannotJudge("It orders numbers that are given as text. Use the filter float.")
    return holds(left, right)


def _within(value: Any, whole: Any) -> bool:
    if isinstance(whole, str | dict):
        return text(value) in whole
    return any(_equal(value, item) for item in _items(whole))


def _float(value: Any) -> Number:
    if not isinstance(value, str):
        return number(value)
    if not _NUMERAL.fullmatch(value):
        raise CannotJudge("It needs a number, and found text that is none.")
    return Fraction(Decimal(value.strip()))


def _round(value: Any, precision: Any = 0) -> Number:
    """Halves go away from zero, as in the templates."""
    scale: Fraction = Fraction(10) ** max(-_MOST_PLACES, min(operator.index(precision), _MOST_PLACES))
    size = math.floor(abs(Fraction(number(value))) * scale + Fraction(1, 2)) / scale
    return size if value >= 0 else -size


def _length(value: Any) -> int:
    return len(value if isinstance(value, str | dict) else _of_kind("a list", value))


def _map(value: Any, filter: str | None = None, *, attribute: str | None = None) -> list[Any]:
    items = [item if attribute is None else defined(_field(item, attribute)) for item in _items(value)]
    return items if filter is None else list(map(_named(FILTERS, filter), items))


def _over_numbers(combine: Callable[[list[Number]], Number], value: Any, attribute: str | None = None) -> Number:
    return combine([number(item) for item in _map(value, attribute=attribute)])


def _chosen(keep: bool, value: Any, attribute: str | None, test: str | None = None, *arguments: Any) -> list[Any]:
    holds = bool if test is None else _named(TESTS, test)

    def passes(item: Any) -> bool:
        subject = item if attribute is None else _field(item, attribute)
        return bool(holds(subject if test in ACCEPT_UNDEFINED else defined(subject), *arguments))

    return [item for item in _items(value) if passes(item) is keep]


def _named(known: dict[str, Callable[..., Any]], name: str) -> Callable[..., Any]:
    if name not in known:
        raise CannotJudge("It names a filter or a test that rules lack.")
    return known[name]


COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "eq": _equal,
    "ne": lambda left, right: not _equal(left, right),
    "gt": partial(_ordered, operator.gt),
    "gteq": partial(_ordered, operator.ge),
    "lt": partial(_ordered, operator.lt),
    "lteq": partial(_ordered, operator.le),
    "in": _within,
    "notin": lambda value, whole: not _within(value, whole),
}
"""By the names that Jinja's parser gives them."""

FILTERS: dict[str, Callable[..., Any]] = {
    "abs": lambda value: abs(number(value)),
    "count": _length,
    "default": lambda value, otherwise: otherwise if type(value) is Undefined else value,
    "first": lambda value: member(_of_kind("a list", value), 0, Undefined("The first item")),
    "float": _float,
    "int": lambda value: int(_float(value)),
    "last": lambda value: member(_of_kind("a list", value), -1, Undefined("The last item")),
    "length": _length,
    "list": _items,
    "lower": lambda value: text(value).lower(),
    "map": _map,
    "max": partial(_over_numbers, max),
    "min": partial(_over_numbers, min),
    "reject": lambda value, *test: _chosen(False, value, None, *test),
    "rejectattr": partial(_chosen, False),
    "round": _round,
    "select": lambda value, *test: _chosen(True, value, None, *test),
    "selectattr": partial(_chosen, True),
    "sum": partial(_over_numbers, sum),
    "trim": lambda value: text(value).strip(),
    "upper": lambda value: text(value).upper(),
}

_SPELLINGS = {
    "eq": ("eq", "equalto", "=="),
    "ne": ("ne", "!="),
    "gt": ("gt", ">"),
    "gteq": ("ge", ">="),
    "lt": ("lt", "<"),
    "lteq": ("le", "<="),
    "in": ("in",),
}
TESTS: dict[str, Callable[..., Any]] = {
    **{spelling: COMPARISONS[name] for name, spellings in _SPELLINGS.items() for spelling in spellings},
    "defined": lambda value: type(value) is not Undefined,
    "undefined": lambda value: type(value) is Undefined,
    "none": lambda value: value is None,
    "true": partial(_equal, True),
    "false": partial(_equal, False),
    "number": lambda value: _kind(value) == "a number",
    "string": lambda value: isinstance(value, str),
    "startingwith": lambda value, start: text(value).startswith(text(start)),
    "endingwith": lambda value, end: text(value).endswith(text(end)),
}

ACCEPT_UNDEFINED = frozenset({"default", "defined", "undefined"})

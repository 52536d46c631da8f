"""A rule: a condition in the templates' language, judged exactly or not at all.

The template engine cannot judge one. Its numbers are floats, it orders the text "500" against the number 100, and it
reads an undefined name as false. So Jinja's parser reads the rule, and this module works it out, in fractions.
"""

import operator
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Any

from tabwire.core.definitions import rule_operations as operations
from tabwire.core.definitions.rule_operations import CannotJudge, Undefined, defined, exact
from tabwire.errors import Invalid
from tabwire.messages import phrase
from tabwire.values import Json, is_exact

Names = Mapping[str, Json]
_Step = Callable[[Names], Any]

RULE_NAMES = ("arguments", "user", "variables", "app", "state")
"""What a rule can read, besides each variable by its own name."""

_BRACES = re.compile(r"\{\{(.*)\}\}", re.DOTALL)
_CONSTANTS = {"null": None}


@dataclass(frozen=True, slots=True)
class Rule:
    text: str
    paths: frozenset[tuple[str, ...]]
    """What it reads, as far as that is spelled out: `("arguments", "amount")`."""
    roots: frozenset[str]
    """The first name of each path."""
    _step: _Step

    def holds(self, names: Names) -> bool:
        """Raises `CannotJudge`, whose message names no value, since a value may be hidden."""
        try:
            return bool(defined(self._step(names)))
        except ZeroDivisionError:
            raise CannotJudge("It divides by zero.") from None
        except (TypeError, ValueError, ArithmeticError, RecursionError):
            raise CannotJudge("A filter or a test was given what it cannot use.") from None


@lru_cache(maxsize=4_096)
def compile_rule(text: str) -> Rule:
    """Raises `Invalid` for what is no expression, or uses something that rules lack."""
    from jinja2 import Environment, TemplateSyntaxError  # A hub with no rule starts without it.

    text = text.strip()
    source = "{{ " + (braced[1] if (braced := _BRACES.fullmatch(text)) else text) + " }}"
    environment = Environment()
    try:
        for _, token, written in environment.lex(source):
            if token == "float" and not is_exact(written.replace("_", "")):
                raise Invalid(phrase("rule.inexact_number", number=written))
        body: Any = environment.parse(source).body
        if len(body) != 1 or len(body[0].nodes) != 1:
            raise Invalid(phrase("rule.not_one_expression"))
        paths = frozenset(_paths(node := body[0].nodes[0]))
        return Rule(text, paths, frozenset(path[0] for path in paths), _compile(node))
    except TemplateSyntaxError as error:
        problem = str(error.message).replace("'end of print statement'", "end").rstrip(".")
        raise Invalid(phrase("rule.unreadable", problem=problem)) from None
    except RecursionError:
        raise Invalid(phrase("rule.too_deep")) from None


def _kind(node: Any) -> str:
    return type(node).__name__


def _path(node: Any) -> tuple[str, ...] | None:
    if _kind(node) == "Name":
        return None if node.name in _CONSTANTS else (node.name,)
    if _kind(node) == "Getattr" and (owner := _path(node.node)):
        return (*owner, node.attr)
    if _kind(node) == "Getitem" and _kind(node.arg) == "Const" and (owner := _path(node.node)):
        return (*owner, str(node.arg.value))
    return None


def _paths(node: Any) -> Iterator[tuple[str, ...]]:
    if path := _path(node):
        yield path
    else:
        for child in node.iter_child_nodes():
            yield from _paths(child)


def _compile(node: Any) -> _Step:
    """A step may give `Undefined`, which only `default` and the tests for it accept."""
    match _kind(node):
        case "Const":
            constant = exact(node.value)
            return lambda names: constant
        case "Name":
            name, otherwise = node.name, _CONSTANTS.get(node.name, Undefined(node.name))
            return lambda names: exact(names.get(name, otherwise))
        case "Getattr" | "Getitem":
            owner, missing = _compile(node.node), Undefined(".".join(_path(node) or ["A field that it reads"]))
            key = _value(node.arg) if _kind(node) == "Getitem" else lambda names: node.attr
            return lambda names: operations.member(owner(names), key(names), missing)
        case "List" | "Tuple":
            items = [_value(item) for item in node.items]
            return lambda names: [item(names) for item in items]
        case "Filter" | "Test":
            return _applied(node)
    return _operation(node)


def _value(node: Any) -> _Step:
    step = _compile(node)
    return lambda names: defined(step(names))


def _operation(node: Any) -> _Step:
    match kind := _kind(node):
        case "And" | "Or":
            left, right, goes_on = _value(node.left), _value(node.right), kind == "And"
            return lambda names: right(names) if bool(first := left(names)) is goes_on else first
        case "Not":
            operand = _value(node.node)
            return lambda names: not operand(names)
        case "Neg" | "Pos":
            operand, sign = _value(node.node), -1 if kind == "Neg" else 1
            return lambda names: sign * operations.number(operand(names))
        case "CondExpr" if node.expr2:
            test, then, otherwise = _value(node.test), _value(node.expr1), _value(node.expr2)
            return lambda names: then(names) if test(names) else otherwise(names)
        case "Concat":
            parts = [_value(part) for part in node.nodes]
            return lambda names: "".join(operations.text(part(names)) for part in parts)
        case "Compare":
            return _comparison(node)
        case _ if kind in _ARITHMETIC:
            left, right, apply = _value(node.left), _value(node.right), _ARITHMETIC[kind]
            return lambda names: apply(operations.number(left(names)), operations.number(right(names)))
    lacking = {"Call": "calls", "Pow": "powers", "Slice": "slices", "Dict": "objects", "CondExpr": "if without else"}
    raise Invalid(phrase("rule.no_such_syntax", what=lacking.get(kind, "such syntax")))


_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": Fraction,
    "FloorDiv": operator.floordiv,
    "Mod": operator.mod,
}


def _comparison(node: Any) -> _Step:
    first, others = _value(node.expr), [(operations.COMPARISONS[each.op], _value(each.expr)) for each in node.ops]

    def compare(names: Names) -> bool:
        left = first(names)
        for holds, other in others:
            if not holds(left, right := other(names)):
                return False
            left = right
        return True

    return compare


def _applied(node: Any) -> _Step:
    kind = _kind(node).lower()
    known = operations.FILTERS if kind == "filter" else operations.TESTS
    if node.name not in known or node.dyn_args or node.dyn_kwargs:
        named = ", ".join(sorted(filter(str.isalpha, known)))
        raise Invalid(phrase("rule.no_such_filter", kind=kind, name=node.name, known=named))
    subject = (_compile if node.name in operations.ACCEPT_UNDEFINED else _value)(node.node)
    apply, listed = known[node.name], [_value(each) for each in node.args]
    keyed = {each.key: _value(each.value) for each in node.kwargs}
    return lambda names: apply(
        subject(names), *(each(names) for each in listed), **{key: each(names) for key, each in keyed.items()}
    )

"""What a template reads, and where each name stands in its text, so that a rename can change just that."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from tabwire.errors import Invalid
from tabwire.templates import variables_in

ITEM = "[]"
"""The step from a list to any of its items."""
GLOBALS = frozenset({"range", "dict", "namespace", "debug"})

_TAKE_A_PROPERTY = {"selectattr", "rejectattr", "groupby"}
_TAG_ENDS = {"variable_end", "block_end"}


class Step(NamedTuple):
    name: str
    start: int


Read = tuple[Step, ...]
"""A variable, and then each property or item: `order.lines[0].price`."""


class _Token(NamedTuple):
    kind: str
    text: str
    start: int


@lru_cache(maxsize=4_096)
def reads_in(text: str, *, expression: bool = False) -> tuple[Read, ...]:
    """An `expression` may be written without braces. A text with a syntax error reads nothing."""
    opening = "{{" if expression and not text.lstrip().startswith("{{") else ""
    template = f"{opening}{text} }}}}" if opening else text
    if is_plain_text(template):
        return ()
    from jinja2 import TemplateSyntaxError  # A hub with no template starts without it.

    try:
        free = {name.partition(".")[0] for name in variables_in(template)} - GLOBALS
        return tuple(_Scanner(list(_tokens(template, -len(opening))), free).reads())
    except (Invalid, TemplateSyntaxError):
        return ()


def members_of(variable: str, reads: Iterable[Read]) -> list[Step]:
    """What is read of one variable: `amount`, in `arguments.amount`."""
    return [steps[0] for root, *steps in reads if root.name == variable and steps and steps[0].name != ITEM]


def _tokens(template: str, shift: int) -> Iterator[_Token]:
    """The engine that renders templates gives no positions, and Jinja's lexer gives only lines."""
    from jinja2 import Environment

    template, at = template.replace("\r", " "), 0  # The lexer would turn these into other line breaks.
    for _, kind, text in Environment().lex(template):
        at = template.index(text, at)
        if kind not in ("whitespace", "data", "comment"):
            yield _Token(kind, text, at + shift)
        at += len(text)


class _Scanner:
    def __init__(self, tokens: Sequence[_Token], free: set[str]) -> None:
        self._tokens = tokens
        self._free = free
        self._scopes: list[dict[str, Read]] = [{}]
        """What the names that `for` and `set` introduce stand for, the innermost last."""

    def reads(self) -> Iterator[Read]:
        tag = 0
        first: Read = ()  # The value of the `for` or `set` that begins at `tag`.
        filtered: Read = ()  # What is going through filters.
        for at, token in enumerate(self._tokens):
            if token.kind == "block_begin":
                tag, first = at, ()
            elif token.kind in _TAG_ENDS:
                if token.kind == "block_end":
                    self._enter(tag, first)
                filtered = ()
            elif token.kind == "string" and filtered and (filter := self._filter_naming_a_property(at)):
                yield (*filtered, Step(ITEM, 0), *_dotted(token))
                if filter in ("map", "groupby"):  # The items are now something else.
                    first = filtered = ()
            elif token.kind == "name" and self._is_variable(at):
                own = (Step(token.text, token.start),) if token.text in self._free else ()
                root = next((scope[token.text] for scope in reversed(self._scopes) if token.text in scope), own)
                if own and root != own:
                    yield own
                if root:
                    steps, end = self._steps(at + 1)
                    yield (read := (*root, *steps))
                    first = read if at == tag + 4 else first
                    filtered = read if self._text(end) == "|" else filtered

    def _text(self, at: int) -> str:
        return self._tokens[at].text if 0 <= at < len(self._tokens) else ""

    def _is_variable(self, at: int) -> bool:
        """And not a property, a filter, a test, a statement or the name of an argument."""
        before = self._text(at - 1)
        if before in (".", "|", "is") or (self._text(at - 2), before) == ("is", "not"):
            return False
        return self._tokens[at - 1].kind != "block_begin" and not (self._text(at + 1) == "=" and before in ("(", ","))

    def _steps(self, at: int) -> tuple[list[Step], int]:
        steps = []
        while (opening := self._text(at)) == "." or (opening == "[" and self._text(at + 2) == "]"):
            kind, text, start = self._tokens[at + 1]
            if kind == "string":
                steps.append(Step(text[1:-1], start + 1))
            else:
                steps.append(Step(text if (opening, kind) == (".", "name") else ITEM, start))
            at += 2 if opening == "." else 3
        return steps, at

    def _filter_naming_a_property(self, at: int) -> str | None:
        """For the string in `sum(attribute="price")` or `selectattr("listed")`: the filter's name."""
        if self._text(at - 1) == "(" and self._text(at - 2) in _TAKE_A_PROPERTY:
            return self._text(at - 2)
        if (self._text(at - 2), self._text(at - 1)) == ("attribute", "="):
            return self._text(next((each for each in range(at, 0, -1) if self._text(each) == "("), 0) - 1)
        return None

    def _enter(self, tag: int, value: Read) -> None:
        """`value` is what stands first after the `in` or the `=` of the statement that begins at `tag`."""
        statement, name = self._text(tag + 1), self._text(tag + 2)
        if statement == "for":
            self._scopes.append({name: value and (*value, Step(ITEM, 0))})
        elif statement == "endfor" and len(self._scopes) > 1:
            self._scopes.pop()
        elif statement == "set":
            self._scopes[-1][name] = value


def _dotted(string: _Token) -> Iterator[Step]:
    start = string.start + 1
    for name in string.text[1:-1].split("."):
        yield Step(name, start)
        start += len(name) + 1


def is_plain_text(template: str) -> bool:
    """Whether it has no expression and no statement, and so reads nothing."""
    return "{{" not in template and "{%" not in template

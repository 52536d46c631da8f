"""Translating a JavaScript regular expression so that the validator's stricter engines match the same strings."""

import re
from dataclasses import dataclass

from tabwire.errors import SchemaError
from tabwire.messages import phrase

LONGEST_PATTERN = 5_000
MOST_REPEATS = 20_000

_ESCAPE = r"\\(?:[pPu]\{[^}]{0,64}\}|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|k<\w+>|c[a-zA-Z]|.)"
_TOKEN = re.compile(
    rf"{_ESCAPE}|\[(?:\\.|[^\]\\])*+\]|\((?:\?(?:<?[=!]|P?<\w+>|[a-z-]*:))?|(?:\{{\d{{1,9}}(?:,\d*)?\}}|[*+?])\??|.",
    re.S,
)
_IN_CLASS = re.compile(rf"{_ESCAPE}|.", re.S)
_BACKTRACKS = re.compile(r"\(\?<?[=!]|\\[1-9]|\\k<.*")
_REPEAT = re.compile(r"\{(\d+),?(\d{0,9}).*")
_ENDLESS = re.compile(r"([*+]|\{\d+,\})\??")
_SET = re.compile(r"\\[dDwWsSpP].*")
_ASCII_SETS = {r"\d": "0-9", r"\w": "a-zA-Z0-9_"}
_ANYTHING = r"[\s\S]"


@dataclass(frozen=True, slots=True)
class Pattern:
    for_rust: str
    for_python: str
    backtracks: bool
    """It has lookaround or a backreference."""
    size: int
    """Roughly the most steps that it can take for each character, if it does not backtrack."""


def read_pattern(source: str) -> Pattern:
    if len(source) > LONGEST_PATTERN:
        raise SchemaError(phrase("schema.pattern_too_long", most=LONGEST_PATTERN))
    tokens = _TOKEN.findall(source)
    if _repeats_a_repeat(tokens) or _unrolled_size(tokens, longest=False) > MOST_REPEATS:
        raise SchemaError(phrase("schema.pattern_runaway", pattern=source[:200]))
    spelled = [_translated(token) for token in tokens]
    backtracks = any(_BACKTRACKS.fullmatch(token) for token in tokens)
    return Pattern(
        "".join(spelled), "".join(map(_for_python, spelled)), backtracks, _unrolled_size(tokens, longest=True)
    )


def _repeats_a_repeat(tokens: list[str]) -> bool:
    """Find `(a+)+`, which would also freeze any page that tried it."""
    return any(
        tokens[at][0] == "("
        and _ENDLESS.fullmatch(tokens[at + 2])
        and tokens[at + 3] == ")"
        and _ENDLESS.fullmatch(tokens[at + 4])
        for at in range(len(tokens) - 4)
    )


def _unrolled_size(tokens: list[str], *, longest: bool) -> int:
    """Engines write `a{3}` out as `aaa`, so nested counts multiply."""
    groups, last = [0], 0
    for token in tokens:
        if token[0] == "(":
            groups.append(0)
        elif token == ")" and len(groups) > 1:
            last = groups.pop()
            groups[-1] += last
        elif repeat := _REPEAT.fullmatch(token):
            groups[-1] += last * max(int((longest and repeat[2]) or repeat[1]) - 1, 0)
        else:
            last = 1
            groups[-1] += 1
    return sum(groups)


def _translated(token: str) -> str:
    if token in ("{", "}", "]"):
        return "\\" + token
    if token == "[^]":
        return _ANYTHING
    if token[0] == "[" and len(token) > 2:
        opening = "[^" if token[1] == "^" else "["
        return opening + _translated_class(_IN_CLASS.findall(token[len(opening) : -1])) + "]"
    # A browser lets any punctuation be escaped.
    if len(token) == 2 and token[0] == "\\" and not re.match(r"[a-zA-Z0-9^$\\.*+?()[\]{}|]", token[1]):
        return token[1]
    return token


def _translated_class(members: list[str]) -> str:
    spelled = []
    for at, member in enumerate(members):
        beside_set = any(_SET.fullmatch(other) for other in members[max(at - 1, 0) : at + 2])
        if member in ("[", r"\-") or (member == "-" and beside_set):
            spelled.append("\\" + member[-1])
        else:
            spelled.append(member if member in ("{", "}") else _translated(member))
    return "".join(spelled)


def _for_python(token: str) -> str:
    """Python's `$` allows a final newline, and its `\\d`, `\\w` and `\\b` take every script."""
    if token == "$":
        return r"\Z"
    if token in (r"\b", r"\B"):
        return f"(?a:{token})"
    if token == ".":
        return r"[^\n\r\u2028\u2029]"
    if token[0] == "[":
        return _IN_CLASS.sub(lambda member: _ASCII_SETS.get(member[0]) or _code_point(member[0]), token)
    if token.lower() in _ASCII_SETS:
        return f"[{'^' if token.isupper() else ''}{_ASCII_SETS[token.lower()]}]"
    return rf"\g{token[2:]}" if token.startswith(r"\k<") else _code_point(token)


def _code_point(token: str) -> str:
    return rf"\U{token[3:-1]:0>8}" if token.startswith(r"\u{") else token

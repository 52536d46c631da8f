"""Evaluating the templates and expressions in blocks and actions, and naming their variables."""

import re
import unicodedata
from collections.abc import Collection

from tabwire.features.objects.spec import Value
from tabwire.templates import evaluate, render, variables_in
from tabwire.values import Json, JsonObject

_ALONE = re.compile(r"\s*\{\{((?:(?!\{\{|\}\}).)*)\}\}\s*", re.DOTALL)


def sole_expression(text: str) -> str | None:
    """The expression inside the braces, if the whole text is one `{{ expression }}`."""
    match = _ALONE.fullmatch(text)
    return match[1].strip() if match else None


def without_braces(expression: str) -> str:
    return sole_expression(expression) or expression.strip()


def fill(value: Value, variables: JsonObject) -> Json:
    if isinstance(value, dict):
        return {key: fill(part, variables) for key, part in value.items()}
    if isinstance(value, list):
        return [fill(part, variables) for part in value]
    if not isinstance(value, str):
        return value
    expression = sole_expression(value)
    return evaluate(expression, variables) if expression else render(value, variables)


def names_in(value: Value) -> set[str]:
    """The variables that its templates read."""
    if isinstance(value, list | dict):
        return set().union(*map(names_in, value.values() if isinstance(value, dict) else value))
    return {name.partition(".")[0] for name in variables_in(value)} if isinstance(value, str) else set()


def is_true(condition: str, variables: JsonObject) -> bool:
    return bool(evaluate(without_braces(condition), variables))


def unique_name(text: str, taken: Collection[str], fallback: str) -> str:
    """A valid variable name made from the text, with a number added if it is taken."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    stem = re.sub(r"[^a-z0-9]+", "_", plain).strip("_")[:56] or fallback
    stem = stem if stem[0].isalpha() else f"{fallback}_{stem}"[:56]
    names = (stem if number == 1 else f"{stem}_{number}" for number in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)

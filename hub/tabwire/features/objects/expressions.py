"""Working out the values that authors write in blocks and actions."""

import re

from tabwire.features.objects.spec import Value
from tabwire.templates import evaluate, render, variables_in
from tabwire.values import Json, JsonObject

_ALONE = re.compile(r"\s*\{\{((?:(?!\{\{|\}\}).)*)\}\}\s*", re.DOTALL)


def sole_expression(text: str) -> str | None:
    """What stands between the braces, if the text is nothing else."""
    match = _ALONE.fullmatch(text)
    return match[1].strip() if match else None


def bare(expression: str) -> str:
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


def holds(condition: str, variables: JsonObject) -> bool:
    return bool(evaluate(bare(condition), variables))

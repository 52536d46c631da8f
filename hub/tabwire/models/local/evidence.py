"""Detecting arguments that a small model made up.

It fills in every parameter that it is offered. So a value is kept only if it has a high probability or appears in the
conversation.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from tabwire.models.interface import ToolSpec
from tabwire.models.local.draft import Argument
from tabwire.models.local.grammar import parameters
from tabwire.values import Json, JsonObject, dumps

UNKNOWN = "?"
"""What the model is shown to write for a value that it was not told."""

_SURE = 0.85
_SURELY_PRESENT = 0.015
_GUESS = 0.25
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_STEM = 5
_FILLER = "a an the to of on in at me my please can could you"


def supported(tool: ToolSpec, arguments: dict[str, Argument], said: str) -> JsonObject:
    """Leave out the optional arguments that nothing supports."""
    required, optional = parameters(tool)
    kept = {key: argument.value for key, argument in arguments.items() if key not in optional}
    for key in sorted(arguments.keys() - kept.keys(), key=lambda key: (arguments[key].absent, key)):
        argument = arguments[key]
        value = argument.value
        if value in (None, "", UNKNOWN, [], {}) or (isinstance(value, str) and value in kept.values()):
            continue
        if argument.absent < _SURELY_PRESENT and argument.chance > _SURE:
            kept[key] = value
            continue
        if isinstance(value, list):
            value = [item for item in value if traceable(item, said)]
        if traceable(value, said) and value not in kept.values():  # One mention supports one argument.
            kept[key] = value
    if not required and not kept:
        # Every argument is optional, yet the model chose this tool: its surest one is the point of the call.
        sure = {key: item for key, item in arguments.items() if item.value is not None and item.chance > _SURE}
        kept = {key: item.value for key, item in sure.items() if item.absent < 4 * _SURELY_PRESENT}
    return {key: kept[key] for key in arguments if key in kept}


def self_contained(tool: ToolSpec, arguments: dict[str, Argument], said: str) -> bool:
    """False if a value must have come from elsewhere, as for "that one" or "tomorrow"."""
    required, optional = parameters(tool)
    for key, argument in arguments.items():
        schema = (required | optional).get(key, {})
        needed = key in required or (isinstance(argument.value, str) and argument.absent < _SURELY_PRESENT)
        chosen = "enum" in schema or "const" in schema or isinstance(argument.value, bool)
        if needed and not chosen and not traceable(argument.value, said):
            return False
    return True


def guessed(tool: ToolSpec, arguments: dict[str, Argument], known: str) -> list[str]:
    """The required numbers and names that the model could only guess, and should ask for."""
    return [
        key
        for key, schema in parameters(tool)[0].items()
        if not schema.keys() & {"enum", "const", "format", "pattern"}
        and isinstance(value := arguments[key].value, str | int | float)
        and len(str(value).split()) <= 2  # Longer text is composed, and never certain.
        and (arguments[key].chance < _GUESS or value == UNKNOWN or _is_example(tool, key, value))
        and not traceable(value, known)
    ]


def traceable(value: Json, text: str) -> bool:
    """Whether at least half of the value's words and numbers are in the text, whatever their endings and scale."""
    wanted, present = list(_stems(value)), set(_stems(text))
    return bool(wanted) and 2 * sum(mark in present for mark in wanted) >= len(wanted)


def about(tool: ToolSpec) -> str:
    return f"{tool.name} {tool.description}"


def remaining_words(request: str, done: Json) -> set[str]:
    """The words of a request that the steps so far have not dealt with."""
    return set(_stems(request)) - set(_stems([done, _FILLER]))


def asked_for(tool: ToolSpec, values: JsonObject, left: set[str], tools: Iterable[ToolSpec]) -> bool:
    """Whether a further call matches one of the request's remaining words.

    Shown a result, a small model tends to act on it again: it redraws a circle under the place's full name, or removes
    the marker that it has just added.
    """
    others = set(_stems([other.description for other in tools if other.name != tool.name]))
    telling = {mark for mark in _stems(tool.description) if len(mark) > 2} - others
    return bool(left & (telling | set(_stems([tool.name, values]))))


def _stems(value: Json) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _stems(part)
    elif value is not None and not isinstance(value, bool):
        text = "".join(c for c in unicodedata.normalize("NFKD", str(value)).casefold() if not unicodedata.combining(c))
        yield from (re.sub(r"\D", "", number).strip("0") for number in _NUMBER.findall(text))
        for word in re.findall(r"[^\W\d_]+", text):
            # Chinese and Japanese put no spaces between words.
            yield from word if unicodedata.east_asian_width(word[0]) == "W" else [word[:_STEM].removesuffix("s")]


def _is_example(tool: ToolSpec, key: str, value: Json) -> bool:
    """The model is sure of a value that it copies from an example call in the tool's description."""
    return dumps({key: value})[1:-1] in tool.description

"""The fixed sentences. A small model that is asked what happened often reports a success that there was not."""

import re
from collections.abc import Iterable, Sequence

from tabwire.models.interface import ToolCall, ToolResult, ToolSpec
from tabwire.models.local.excerpts import clip
from tabwire.models.local.turns import Turn
from tabwire.schema.names import title_of, without_digest

NO_COMMAND = "I have no command for that."
CAN_DO = "I can use these commands:"
NO_UNDO = "I cannot undo a step myself."
RECAP = "You asked:"
_ASKING = "I need more to run"
NO_CALLS = "I have run no command lately."

_MOST_NAMED = 20
_MESSAGE_CHARS = 400
_REQUEST_CHARS = 100
_MARKUP = re.compile(r"[\s\[\]<>*`\\]+")
_OUTCOMES = {
    "ok": "Done: {name}.",
    "error": "That did not work: {name}. {text}",
    "rejected": "That was rejected, so I did not run it: {name}.",
    "not_run": "That was not run: {name}. {text}",
    "unknown": "I cannot tell whether this took effect: {name}. Please check before you ask again.",
}


def no_command(tools: Sequence[ToolSpec]) -> str:
    return f"{NO_COMMAND} {can_do(tools)}"


def can_do(tools: Sequence[ToolSpec]) -> str:
    return f"{CAN_DO} {', '.join(_spoken(tool.name) for tool in tools[:_MOST_NAMED])}."


def no_undo(*, has_rows: bool) -> str:
    return f"{NO_UNDO} If a step can be undone, it has an Undo button." if has_rows else NO_UNDO


def recap(turn: Turn | None) -> str:
    if turn is None:
        return NO_CALLS
    request = clip(_MARKUP.sub(" ", turn.request).strip(), _REQUEST_CHARS)
    return f"{RECAP} “{request}”\n" + (
        f"{outcomes(turn.made)}\nI ran nothing else." if turn.steps else "I ran nothing for that."
    )


def asking(tool: ToolSpec, keys: Iterable[str]) -> str:
    wanted = " and ".join(f"“{_spoken(key)}”" for key in keys)
    return f"{_ASKING} “{_spoken(tool.name)}”. What should I use as {wanted}?"


def is_unmet(reply: str) -> bool:
    """Whether it declines a request, or asks for more."""
    return reply.startswith((NO_COMMAND, _ASKING))


def outcomes(made: Iterable[tuple[ToolCall, ToolResult]]) -> str:
    """A sentence for each call, where no rows show them."""
    return "\n".join(
        _OUTCOMES[result["status"]]
        .format(name=_spoken(call["name"]), text=clip(result["text"].partition(". ")[2], _MESSAGE_CHARS))
        .strip()
        for call, result in made
    )


def _spoken(name: str) -> str:
    return title_of(without_digest(name)).lower()

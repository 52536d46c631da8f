"""Grouping a conversation's messages into turns and shortening them, since reading the prompt takes the most time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from tabwire.models.interface import Message, ToolCall, ToolResult

_HANDLE = re.compile(r'handle:[0-9a-f]{12}(?:/[^\s"\\]*)?')
_EXCERPT = re.compile(r"^\[?\d+[].] ", re.MULTILINE)
_LONG_FRACTION = re.compile(r"(\d\.\d{4})\d+")


@dataclass(frozen=True, slots=True)
class Step:
    call: ToolCall
    result: ToolResult


@dataclass(slots=True)
class Turn:
    request: str
    context: str = ""
    steps: list[Step] = field(default_factory=list)
    words: str = ""

    @property
    def recalls(self) -> bool:
        """Whether the context has numbered excerpts from a memory."""
        return _EXCERPT.search(self.context) is not None


def turns_of(messages: Sequence[Message]) -> list[Turn]:
    """The last turn is the one to answer, and has the newest context."""
    turns: list[Turn] = []
    calls: list[ToolCall] = []
    context = changed = ""
    for message in messages:
        if message["role"] == "assistant":
            calls = [block for block in message["blocks"] if block["type"] == "call"]
            turns[-1].words = " ".join(block["text"] for block in message["blocks"] if block["type"] == "text")
        elif message["role"] == "tool":
            turns[-1].steps += map(Step, calls, message["results"])
            changed = message.get("context") or changed
        else:
            if message.get("context"):
                context, changed = message["context"], ""
            turns.append(Turn(message["text"] if message["role"] == "user" else f"Note: {message['text']}"))
    turns[-1].context = _LONG_FRACTION.sub(r"\1", _updated(context, changed)).replace('"', "")
    return turns


def _updated(context: str, changed: str) -> str:
    """A line of `changed` replaces the line of `context` that is about the same thing."""
    newer = {line.partition(":")[0] for line in changed.splitlines()}
    kept = [line for line in context.splitlines() if line.partition(":")[0] not in newer]
    return "\n".join([*kept, *changed.splitlines()])


def handles_in(text: str) -> list[str]:
    return list(dict.fromkeys(_HANDLE.findall(text)))


def clip(text: str, chars: int) -> str:
    """Keep the start, and any handles, which are the way to the rest."""
    if len(text) <= chars:
        return text
    return " ".join([f"{text[:chars]}…", *(f'"{handle}"' for handle in handles_in(text[chars - 20 :])[:5])])

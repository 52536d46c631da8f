"""A conversation's messages, grouped into turns."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tabwire.models.interface import GO_ON, NO_RESULT, REASON, Message, ToolCall, ToolResult
from tabwire.models.transcript import spoken

_MOST_FAILURES = 2


@dataclass(slots=True)
class Step:
    """The calls of one reply, with their results."""

    calls: list[ToolCall]
    results: list[ToolResult]
    context: str = ""
    """The apps' state afterwards, if it changed."""

    @property
    def reason(self) -> str:
        """Why the person rejected a call, if they said."""
        rejections = (each["text"] for each in self.results if each["status"] == "rejected")
        return " ".join(dict.fromkeys(text.partition(REASON)[2] for text in rejections)).strip()


@dataclass(slots=True)
class Turn:
    request: str
    context: str = ""
    is_note: bool = False
    """It comes from the hub or the bot's author, not from the person."""
    steps: list[Step] = field(default_factory=list)
    words: str = ""

    @property
    def made(self) -> list[tuple[ToolCall, ToolResult]]:
        return [pair for step in self.steps for pair in zip(step.calls, step.results, strict=True)]

    @property
    def has_failed(self) -> bool:
        return any(result["status"] != "ok" for _, result in self.made)

    @property
    def may_go_on(self) -> bool:
        """One more try follows an error, or a rejection that gives a reason."""
        failures = [(step, each["status"]) for step in self.steps for each in step.results if each["status"] != "ok"]
        invited = all(status == "error" or (status == "rejected" and step.reason) for step, status in failures)
        return invited and len(failures) < _MOST_FAILURES

    @property
    def has_learned(self) -> bool:
        """Whether its calls returned anything, or changed the apps' state."""
        return any(step.context for step in self.steps) or any(result["text"] != NO_RESULT for _, result in self.made)

    @property
    def notes(self) -> list[str]:
        """What the bot's author tells the model about the calls that succeeded."""
        return [result["note"] for _, result in self.made if "note" in result]


def turns_of(messages: Sequence[Message]) -> list[Turn]:
    """The last turn is the one to answer."""
    turns: list[Turn] = []
    calls: list[ToolCall] = []
    for message in messages:
        if message["role"] == "assistant":
            calls = [block for block in message["blocks"] if block["type"] == "call"]
            turns[-1].words = spoken(message)
        elif message["role"] == "tool":
            turns[-1].steps.append(Step(calls, message["results"], message.get("context", "")))
        elif turns and message["role"] == "system" and message["text"].endswith(GO_ON):
            latest = turns[-1].steps[-1] if turns[-1].steps else turns[-1]
            latest.context += f"\n{message.get('context', '')}"
        else:
            turns.append(Turn(message["text"], message.get("context", ""), message["role"] == "system"))
    return turns

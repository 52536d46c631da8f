"""The earlier turns of a conversation, as the model is sent them."""

from tabwire.core.admission.metering import IMAGE_CHARS
from tabwire.core.conversations.facts import Fact
from tabwire.core.runs.run import Run
from tabwire.models.interface import AssistantMessage, Message, ToolCall
from tabwire.values import dumps

_CUT = Fact[int]("history")
"""Under the key "first": the number of the first turn that the model is still sent."""


def calls_in(message: AssistantMessage) -> list[ToolCall]:
    return [block for block in message["blocks"] if block["type"] == "call"]


def size(message: Message) -> int:
    if message["role"] != "tool":
        return len(dumps(message))
    results = sum(len(result["text"]) + IMAGE_CHARS * ("image" in result) for result in message["results"])
    return results + len(message.get("context", ""))


def _first_kept(run: Run) -> int:
    return _CUT.get(run.conversation, "first") or 0


def earlier_turns(run: Run) -> list[list[Message]]:
    """The turns before this run that have not been cut, oldest first."""
    turns = []
    for id, said in run.conversation.state.transcript.items():
        if id == run.id:
            break
        messages = list(said.values())
        if messages[-1]["role"] == "assistant" and calls_in(messages[-1]):
            messages.pop()  # Its run failed before the calls had results.
        turns.append(messages)
    return turns[_first_kept(run) :]


def latest(turns: list[list[Message]], exchanges: int) -> list[list[Message]]:
    """The turns of the last exchanges. An exchange is a person's message with the notes and retries after it."""
    starts = [at for at, turn in enumerate(turns) if turn and turn[0]["role"] == "user"]
    return turns if exchanges > len(starts) else turns[starts[-exchanges] :] if exchanges else []


def cut(run: Run, chars: int) -> bool:
    """Drop the oldest turns permanently, until at most `chars` remain. Returns whether any were dropped."""
    turns = earlier_turns(run)
    kept = 0
    for turn in reversed(turns):
        if (chars := chars - sum(map(size, turn))) < 0:
            break
        kept += 1
    # A history must not begin with the assistant, as a turn that resumed after a failure does.
    while kept and (not turns[-kept] or turns[-kept][0]["role"] == "assistant"):
        kept -= 1
    if kept < len(turns):
        first = _first_kept(run) + len(turns) - kept
        _CUT.set(run.conversation, first, "first")
    return kept < len(turns)

"""The earlier turns of a conversation, as the model is sent them: the latest in full, and a summary of the rest."""

from collections.abc import Iterable, Iterator
from itertools import dropwhile, islice
from typing import NamedTuple, TypedDict

from tabwire.core.admission.metering import IMAGE_CHARS
from tabwire.core.agent.citations import FORGOTTEN
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.facts import Fact
from tabwire.core.runs.run import Run
from tabwire.models.interface import AssistantMessage, Message, ToolCall, UserMessage
from tabwire.models.transcript import result_images
from tabwire.values import Json, size_of


class Summary(TypedDict):
    text: str
    """All that the model is sent in place of the turns. `FORGOTTEN` once it has been dropped."""
    notes: str
    """What the summarising model wrote. The text has as much of it as fits."""
    passages: int
    """How many passages from memory the conversation had been given by then. It may have drawn on any of them."""


SUMMARIES = Fact[Summary]("summary")
"""By the run of the last turn that it covers. So it holds on just those branches which have that turn."""
_AFTER_SUMMARY = "The summary above stands for the start of this conversation, which goes on from here."


class Earlier(NamedTuple):
    summary: Summary | None
    turns: dict[str, list[Message]]
    """Those after the summary, oldest first, by their runs."""

    @property
    def messages(self) -> list[Message]:
        said = [message for turn in self.turns.values() for message in turn]
        if self.summary is None:
            return said
        return [UserMessage(role="system", text=_AFTER_SUMMARY, context=self.summary["text"]), *said]


def calls_in(message: AssistantMessage) -> list[ToolCall]:
    return [block for block in message["blocks"] if block["type"] == "call"]


def answered(said: Iterable[Message]) -> list[Message]:
    """A run's messages, without the last if the run failed before its calls had results."""
    messages = list(said)
    return messages[:-1] if messages[-1]["role"] == "assistant" and calls_in(messages[-1]) else messages


def size(message: Message) -> int:
    """In bytes, which follow tokens more closely than characters do in Chinese or Arabic."""
    if message["role"] == "assistant":
        return size_of(message.get("agent") or message["blocks"])
    if message["role"] == "tool":
        said = sum(size_of(result["text"]) + IMAGE_CHARS * len(result_images(result)) for result in message["results"])
    else:
        said = size_of(message["text"])
        if attached := message.get("attached"):
            said += size_of(attached["text"]) + IMAGE_CHARS * len(attached["images"])
    return said + size_of(message.get("context", ""))


def total_size(messages: Iterable[Message]) -> int:
    return sum(map(size, messages))


def runs_before(run: Run) -> Iterator[str]:
    """Those that told the model anything, latest first."""
    transcript = run.conversation.state.transcript
    if run.id not in transcript:
        return reversed(transcript)
    return islice(dropwhile(run.id.__ne__, reversed(transcript)), 1, None)


def earlier(run: Run, exchanges: int | None = None) -> Earlier:
    """What came before this run. An exchange is a person's message with the notes and retries after it."""
    transcript, summaries = run.conversation.state.transcript, SUMMARIES.all(run.conversation)
    summary, turns = None, []
    for id in runs_before(run):
        if exchanges == 0:
            break
        if id in summaries and summaries[id]["text"] != FORGOTTEN:
            summary = summaries[id]
            break
        messages = answered(transcript[id].values())
        if exchanges and messages and messages[0]["role"] == "user":
            exchanges -= 1
        turns.append((id, messages))
    return Earlier(summary, dict(reversed(turns)))


def summaries_drawing_on(conversation: Conversation, passage: int) -> list[str]:
    """The texts of the summaries that were written after the passage with this number was given."""
    drawing = (each for each in SUMMARIES.all(conversation).values() if each["passages"] >= passage)
    # The longest first, since one may hold another.
    return sorted((text for each in drawing for text in (each["text"], each["notes"])), key=len, reverse=True)


def retold(conversation: Conversation) -> list[Json]:
    """What summarising models have written. It may repeat any outside text in other words."""
    return [each["notes"] for each in SUMMARIES.all(conversation).values()]

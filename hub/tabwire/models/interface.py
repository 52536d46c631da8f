"""The provider-neutral model interface: requests, messages and events. Messages are plain JSON, stored as they are."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NotRequired, TypedDict

from tabwire.values import Json, JsonObject

Effort = Literal["none", "low", "medium", "high", "max"]

GO_ON = "Go on."
"""How a note ends that asks for the turn before it to be continued."""
REASON = "Their reason: "
"""What comes before the person's own words, in the result of a call that they rejected."""
NO_RESULT = "Done."
"""What a model is told of a call that succeeded and returned nothing."""


class Text(TypedDict):
    """Never blank."""

    type: Literal["text"]
    text: str


class ToolCall(TypedDict):
    type: Literal["call"]
    id: str
    """Unique within the conversation, and valid for every provider."""
    name: str
    arguments: str
    """The raw text, which the agent parses strictly. It may be malformed; a model must still be able to replay it."""
    native: NotRequired[Json]


class Thought(TypedDict):
    """A model's reasoning. It is sent back only to the model that wrote it."""

    type: Literal["thought"]
    native: Json
    text: NotRequired[str]
    """What of it a person can read."""


Block = Text | ToolCall | Thought


class ImagePart(TypedDict):
    media_type: str
    data: str


class ToolResult(TypedDict):
    id: str
    text: str
    status: Literal["ok", "error", "rejected", "not_run", "unknown"]
    image: NotRequired[ImagePart]
    more_images: NotRequired[list[ImagePart]]
    """Those after the first."""
    note: NotRequired[str]
    """The part of the text that is its binding's `tell_model`."""


class Told(TypedDict):
    """The hub's own record of the app state in a message's `context`. It is sent to no model."""

    whole: bool
    """False if it gives only the changes since the messages before it."""
    marks: dict[str, str | None]
    """A fingerprint of each thing that it gives, or None for one that has gone."""


class Attached(TypedDict):
    text: str
    """What the files of a message hold, or samples of that."""
    images: list[str]
    """The ids of those that are images."""


class UserMessage(TypedDict):
    role: Literal["user", "system"]
    """`system` is a note in the middle of the conversation, such as that a turn was undone."""
    text: str
    context: NotRequired[str]
    """The date, app state and memories. It goes before the text."""
    told: NotRequired[Told]
    images: NotRequired[list[ImagePart]]
    attached: NotRequired[Attached]
    """Only in a stored message. For each request, the agent moves it into `text` and `images`."""
    id: NotRequired[str]
    """For an outside agent, which tells messages apart by their ids."""


class AgentReply(TypedDict):
    """An outside agent's run, as that agent is sent it again."""

    host: str
    messages: list[JsonObject]
    state: NotRequired[JsonObject]
    """Its own state, if the run changed that."""


class AssistantMessage(TypedDict):
    role: Literal["assistant"]
    blocks: list[Block]
    """Holds at least one text or call."""
    prefix: str
    """The `prefix` of the request that it answered."""
    agent: NotRequired[AgentReply]


class ToolMessage(TypedDict):
    """Follows each assistant message that has calls, with one result for each, in order."""

    role: Literal["tool"]
    results: list[ToolResult]
    context: NotRequired[str]
    """App state that the calls changed. It goes after the results."""
    told: NotRequired[Told]


Message = UserMessage | AssistantMessage | ToolMessage


@dataclass(frozen=True)  # No slots: orjson writes such a class twice as fast, and every request is measured.
class ToolSpec:
    name: str
    description: str
    input: JsonObject
    """Already portable: see `tabwire.schema`."""


@dataclass(slots=True)
class AgentRun:
    """What an outside agent is sent besides the messages and tools, and what it leaves however its run ends."""

    thread: str
    id: str
    state: JsonObject = field(default_factory=dict)
    resume: list[JsonObject] = field(default_factory=list)
    """An answer to each interrupt of the run before."""

    # The rest is filled in as the run goes.
    host: str = ""
    messages: list[JsonObject] = field(default_factory=list)
    new_state: Json = None
    interrupts: list[JsonObject] = field(default_factory=list)
    open_calls: dict[str, JsonObject] = field(default_factory=dict)
    """The name and arguments of each call that has no result, by its id."""
    unknown_calls: list[str] = field(default_factory=list)
    """Those that it expects the hub to run, though the hub has no such tool."""


@dataclass(frozen=True, slots=True)
class ModelRequest:
    system: str
    messages: Sequence[Message]
    """Starts with a user or system message, and ends with anything but an assistant's. Roles may repeat."""
    tools: Sequence[ToolSpec] = ()
    prefix: str = ""
    """A digest of the model, the system prompt, the tools and the first message kept.

    Thoughts and `native` data are replayed only from messages after the last one whose prefix differs.
    """
    unavailable: frozenset[str] = frozenset()
    """Tools that stay listed to keep the prefix stable, but that no app offers at the moment."""
    output: JsonObject | None = None
    """A schema, with an object at its root, that the final text must be JSON for."""
    call_deltas: bool = False
    """Whether to report calls while they are being written, where the provider streams them."""
    effort: Effort | None = None
    temperature: float | None = None
    """A model that takes no effort or no temperature ignores it."""
    needs_images: bool = False
    """Fail if the provider refuses an image. Otherwise the model is told that it was left out."""
    agent_run: AgentRun | None = None
    """For an outside agent. Without one, the request has a thread of its own."""

    # The rest is for a small model.
    has_rows: bool = False
    """Whether the person is shown each call with its outcome, so that no words are needed."""
    leading: int = 0
    """If the tools were picked from many for this message, how many of the first are much likelier than the rest."""
    shared_system: bool = False
    """Whether the system prompt is the same for everyone, so that it may be kept beyond the conversation."""


@dataclass(slots=True)  # Not frozen, which would make each token slower to pass on.
class TextDelta:
    text: str


@dataclass(slots=True)
class ReasoningDelta:
    """Readable reasoning, as it is written. The `Thought` that closes it has the whole text."""

    text: str


@dataclass(frozen=True, slots=True)
class CallDelta:
    """A call that is still being written. It is only for showing."""

    index: int
    """Its place among the calls of the reply."""
    name: str
    arguments: str
    """All of its JSON so far."""


@dataclass(frozen=True, slots=True)
class BlockDone:
    """A block has closed. A call that the stream cut short is never reported."""

    block: Block


@dataclass(frozen=True, slots=True)
class OwnCall:
    """An outside agent is calling a tool of its own. It is only for showing."""

    id: str
    name: str
    arguments: str


@dataclass(frozen=True, slots=True)
class OwnResult:
    call: str
    text: str
    error: str | None = None


@dataclass(frozen=True, slots=True)
class Waiting:
    """The model is not ready yet. `done` and `total` count bytes."""

    text: str
    done: int | None = None
    total: int | None = None


@dataclass(frozen=True, slots=True)
class Finished:
    reason: Literal["end", "calls", "length", "refusal", "pause"]
    """Only `calls` lets calls run. `pause` asks to be sent back as it is, as the last message."""
    input_tokens: int = 0
    output_tokens: int = 0
    cached: tuple[int, int] = (0, 0)
    """How many of the input tokens were read from the provider's cache, and how many were written to it."""


ModelEvent = TextDelta | ReasoningDelta | CallDelta | BlockDone | OwnCall | OwnResult | Waiting | Finished


class Model(ABC):
    name: str
    """As a user writes it: `anthropic:claude-sonnet-5-6`, `local`."""
    small: bool = False
    is_agent: bool = False
    """An outside agent, which acts and remembers by itself. A request to it is never repeated, and the hub makes no
    side request of it, such as for a summary, a title or suggestions."""
    max_tools: int = 128
    image_pixels: int = 0
    """The longest side of an image that it takes. With 0, it cannot see images."""
    context_chars: int = 400_000
    """How much history to send before the oldest turns are left out."""

    @abstractmethod
    def stream(self, request: ModelRequest) -> AsyncGenerator[ModelEvent, None]:
        """Make one attempt. It ends with `Finished` or raises `ModelError`; closing it abandons the request."""

    def prepare(self, request: ModelRequest | None = None) -> None:  # noqa: B027
        """Get ready in the background, if that takes time. `request` has the likely system prompt and tools."""

    async def close(self) -> None:  # noqa: B027
        """Release connections and processes."""

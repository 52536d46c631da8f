"""The events in a conversation's event log. A client builds its view of a chat by applying them in order."""

from typing import Annotated, Literal

from pydantic import Field

from tabwire.protocol.attachments import Attachment
from tabwire.protocol.options import Options
from tabwire.protocol.shapes import Call, Member, Rating, Shape, Translatable, Worded
from tabwire.values import Json, JsonObject


class Source(Shape):
    """Something that a reply may cite, as `[number]`."""

    number: int
    title: str
    url: str | None = None
    excerpt: str = ""


class MessageAdded(Worded):
    """A user's message has the id that `send` gave it. An assistant's replaces the deltas with its id."""

    type: Literal["message"] = "message"
    id: str
    role: Literal["user", "assistant", "system", "staff"]
    name: str | None = None
    """With the role `staff`: who wrote it."""
    text: str
    text_phrase: Translatable | None = None
    run: str | None = None
    sources: list[Source] | None = None
    options: Options | None = None
    """On a user's message: those that it changed."""
    attachments: list[Attachment] | None = None
    shot: int | None = None
    """From 2, on each further answer to the same message."""


class ReasoningAdded(Shape):
    """The model's reasoning before its next words or calls, if the bot shows it. It replaces the deltas with its id."""

    type: Literal["reasoning"] = "reasoning"
    id: str
    run: str
    text: str


class BranchChanged(Shape):
    """A turn was replaced, or an earlier version of one chosen. All that a hidden run said and did is out of view."""

    type: Literal["branch"] = "branch"
    hidden: list[str]
    """The runs that leave the conversation's present branch, in order."""
    shown: list[str] = []
    """Those that come back in their place."""
    versions: list[str] = []
    """After an edit or a regeneration: all the versions of that turn, oldest first. The last is about to start."""


class RunStarted(Shape):
    type: Literal["run_started"] = "run_started"
    run: str
    kind: str
    """`turn`, `call` (a tool run with no model), `undo`, `suggestions`, or another program's name."""


class RunEnded(Worded):
    type: Literal["run_ended"] = "run_ended"
    run: str
    status: Literal["done", "stopped", "failed"]
    error: str | None = None
    """A plain message. A turn that failed can be tried again with `retry`."""
    error_phrase: Translatable | None = None
    output: Json = None


class CallChanged(Shape):
    """The whole call, in place of any earlier one with its id."""

    type: Literal["call"] = "call"
    call: Call


class Rated(Rating):
    """In place of any earlier rating of this turn."""

    type: Literal["rated"] = "rated"
    run: str


class GroupChanged(Shape):
    type: Literal["group"] = "group"
    members: list[Member]


class TakeoverChanged(Shape):
    """Who answers the person. With `requested` it is still the bot, which has asked for staff."""

    type: Literal["takeover"] = "takeover"
    status: Literal["bot", "requested", "staff"]
    staff: str | None = None
    """The name of whoever has taken over."""


class VariablesSet(Shape):
    """Merged into the conversation's variables."""

    type: Literal["variables"] = "variables"
    values: JsonObject


class StateEntered(Shape):
    """The conversation moved to another of its bot's states."""

    type: Literal["state"] = "state"
    state: str


class Summarized(Shape):
    """From now on the model is sent a summary in place of the turns up to this one. The log keeps them all."""

    type: Literal["summarized"] = "summarized"
    through: str
    """The run of the last turn that the summary covers."""


Event = Annotated[
    MessageAdded
    | ReasoningAdded
    | BranchChanged
    | RunStarted
    | RunEnded
    | CallChanged
    | Rated
    | GroupChanged
    | TakeoverChanged
    | VariablesSet
    | StateEntered
    | Summarized,
    Field(discriminator="type"),
]

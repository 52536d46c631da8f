"""A tool, and the toolset that finds and executes it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from tabwire.core.conversations.conversation import Conversation
from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import Bot
from tabwire.core.pairing.tabs import App
from tabwire.core.runs.run import Run
from tabwire.errors import TabwireError
from tabwire.messages import phrase
from tabwire.models.interface import ToolSpec
from tabwire.person import Person
from tabwire.protocol.shapes import Call, Ending
from tabwire.schema import Schema
from tabwire.values import Json, JsonObject, digest, dumps

INSTANCE = "app_instance"
"""The parameter by which the model picks one of several tabs of an app."""

_BOUNDS_KEPT = 512
_QUESTIONS_TOLD = 10
_QUESTION_CHARS = 200

Caller = Literal["model", "person", "program"]
"""Who chose a call's arguments. `person` is a button, a form or an API client. `program` is a function or a chain."""


@dataclass(frozen=True, eq=False)
class Tool:
    """Toolsets hand out the same object for as long as a tool is unchanged, since work is cached by its identity."""

    ref: str
    """`<toolset>:<name>`."""
    name: str
    title: str
    description: str
    schema: Schema
    source: str = ""
    """The app or plugin that it belongs to."""
    app: str | None = None
    """For a tool that runs in a tab: its app's name."""
    lane: str = ""
    """The calls of one reply run in order within a lane. A call in the empty lane runs in order with all."""
    read_only: bool = False
    undoable: bool = False
    asks: bool = False
    """The person answers it, and the answer is its result."""
    approval: bool = True
    """Whether it needs approval when its binding does not say."""
    always_ask: bool = False
    """Its page wants a card for every call, whatever a binding or an Allow says."""
    timeout: float | None = None
    """Seconds."""
    depends_on: Sequence[str] = ()
    questions: Sequence[str] = ()
    """What a person might ask that this tool answers. Retrieval reads them all, and the model the first few."""
    guidance: str = ""
    """What the model is told after the description, and retrieval does not read."""
    embedding_model: str | None = None
    """For retrieval in a bot that names none."""
    version: int | None = None
    """Of the published definition that it comes from."""
    destination: str | None = None
    """Where its calls go, if they leave the hub: "Stripe at api.stripe.com"."""
    defaults: JsonObject = field(default_factory=dict)
    """What it uses for a parameter that is left out."""

    @cached_property
    def bounds(self) -> dict[tuple[str, Binding, bool], "Bound"]:
        """The cache of `bind`. It is kept here so that it goes when the tool does."""
        return {}

    @cached_property
    def digest(self) -> str:
        """Of all that a person's approval rests on."""
        about = [self.title, self.description, self.schema.raw, self.destination, self.version]
        return digest([*about, self.read_only, self.undoable, list(self.depends_on)])


@dataclass(frozen=True, slots=True)
class Step:
    """What a function or a chain adds to the terms of a call that it makes."""

    terms: Sequence[Binding]
    """The call must satisfy these too: the step's as it is published now, for one."""
    variables: JsonObject
    """The function's, which its own rules can read."""
    own_binding: bool
    """False if the binding is a bot's, whose rules a function's variables must not sway."""


@dataclass(frozen=True, eq=False)
class Bound:
    """A tool as one binding offers it."""

    alias: str
    binding: Binding
    tool: Tool
    several: bool
    """Whether the model may name an instance of the app."""
    step: Step | None = field(default=None, kw_only=True)

    @cached_property
    def schema(self) -> Schema:
        """The parameters that are left to the caller."""
        overridden = frozenset(self.binding.parameters)
        return self.tool.schema.without(overridden) if overridden else self.tool.schema

    @cached_property
    def model_schema(self) -> Schema:
        about = 'Which paired instance of the app: its label, or "all". Leave it out to have the person choose.'
        return self.schema.plus(INSTANCE, {"type": "string", "description": about}) if self.several else self.schema

    @cached_property
    def description(self) -> str:
        return "\n\n".join(filter(None, (self.tool.description, self.binding.documentation))) or self.tool.title

    @cached_property
    def brief_spec(self) -> ToolSpec:
        """Without the name of its app."""
        examples = [question[:_QUESTION_CHARS] for question in self.tool.questions[:_QUESTIONS_TOLD]]
        asked = f"Use it for requests such as: {', '.join(map(dumps, examples))}" if examples else ""
        told = "\n\n".join(filter(None, (self.description, asked, self.tool.guidance)))
        return ToolSpec(self.alias, told, self.model_schema.portable)

    @cached_property
    def spec(self) -> ToolSpec:
        brief, app = self.brief_spec, self.tool.app
        return replace(brief, description=f"{brief.description}\n\nIn the app {dumps(app)}.") if app else brief

    @cached_property
    def digest(self) -> str:
        return digest([self.spec.name, self.spec.description, self.spec.input])

    @property
    def needs_approval(self) -> bool:
        """Whether a call of it may have to ask."""
        if self.binding.approver or self.binding.ask_when or self.tool.always_ask:
            return True
        return self.tool.approval if self.binding.approval is None else self.binding.approval

    @property
    def lane(self) -> str:
        return "" if self.binding.next_state or self.binding.sets else self.tool.lane


def bind(alias: str, binding: Binding, tool: Tool, several: bool = False) -> Bound:
    if (bound := tool.bounds.get(key := (alias, binding, several))) is None:
        if len(tool.bounds) >= _BOUNDS_KEPT:
            tool.bounds.clear()
        bound = tool.bounds[key] = Bound(alias, binding, tool, several)
    return bound


@dataclass(frozen=True, slots=True)
class CallRequest:
    """A request to the gate."""

    path: str
    """Its place in the run's program, which makes it the same call on every replay."""
    bot: Bot
    bound: Bound | str
    """The tool or, if there is none, the name that was asked for."""
    arguments: JsonObject
    caller: Caller = "program"
    batch: str | None = None
    """The path that the calls on one card share."""
    after: Sequence[str] = ()
    """The paths of calls that must have ended before this one starts."""
    instance: str | None = None
    """The label or id of the app to run in."""
    refusal: str | None = None
    """Why it must end as an error at once."""
    reads_earlier_effects: bool = False
    """Whether one of the calls in `after` may change a variable that this one takes an argument from."""


@dataclass(frozen=True, slots=True)
class Target:
    """Where a call would run now, and the tool as it is there."""

    tool: Tool
    app: App | None = None


@dataclass(frozen=True, slots=True)
class OwnValues:
    arguments: JsonObject
    """With the tool's defaults."""
    applied: JsonObject
    """What it uses beside or in place of an argument."""


@dataclass(frozen=True, slots=True)
class Invocation:
    run: Run
    request: CallRequest
    binding: Binding
    call: Call
    arguments: JsonObject
    """Validated, with the handles resolved."""
    version: int | None
    """The version of the tool's definition that the gate let through."""
    seconds: float
    attempt: int
    resumed: bool
    """It was started before a pause or a crash."""
    seen: int | None = None
    """The revision of its app's state that the approval was checked against."""


@dataclass(frozen=True, slots=True)
class Outcome:
    status: Ending | Literal["again"]
    """`again` promises that no write has happened, and sends the call through the gate's last checks once more."""
    value: Json = None
    message: str | None = None
    undo: bool = False
    once_stored: Callable[[], None] | None = None
    staged: bool = False
    """It is `ok`, but its edits wait for its function to end, so it is stored as `not_applied`."""


class NotRun(TabwireError):
    """The call was in order, but cannot start."""


class Toolset(ABC):
    kind: str
    """What stands before the colon in its tools' refs."""

    recovers = False
    """True if `execute` keeps its own deadline, obeys Stop, and knows what to do when `resumed`.

    Otherwise the gate cancels it at the deadline or on Stop, and never calls it again for a write that had started.
    """

    needs_browser = False

    ref_form = ".+"
    """A pattern for what follows the colon. Its first named group is a kind that the ref refers to, and its second
    a part of that: `(?P<plugin>[^/]+)/(?P<method>.+)`."""

    finds_drafts = False
    """Whether what a ref refers to need not be published."""

    def has(self, name: str) -> bool:
        """For a toolset whose `ref_form` has a group of its own kind: whether it has the tool of this name now."""
        return True

    async def tools(self, person: Person) -> list[Tool]:
        """All that an author can bind."""
        return []

    @abstractmethod
    async def find(self, binding: Binding, bot: Bot, person: Person) -> Tool | None:
        """The bound tool, or None if it does not exist or is not for this person."""

    def is_fixed(self, binding: Binding) -> bool:
        """Whether the tool that is offered follows from the binding and the person alone."""
        return False

    async def offered(self, conversation: Conversation, binding: Binding, bot: Bot, person: Person) -> Tool | None:
        """The bound tool as this conversation has it, which may be an earlier version."""
        return await self.find(binding, bot, person)

    async def locate(self, run: Run, request: CallRequest, bound: Bound, call: Call) -> Target:
        """Find the tool as it is declared now, and where the call would run. Called each time that it is prepared."""
        tool = await self.find(bound.binding, request.bot, run.person)
        if tool is None:
            raise NotRun(phrase("tool.unavailable", tool=bound.tool.title))
        return Target(tool)

    def with_defaults(self, target: Target, arguments: JsonObject) -> JsonObject:
        """The arguments with the values that the tool would fill in by itself, so that the card shows those too."""
        return arguments | {name: value for name, value in target.tool.defaults.items() if name not in arguments}

    async def own_values(
        self, target: Target, call: Call, arguments: JsonObject, *, approved: bool
    ) -> OwnValues | None:
        """For a call with a card: what only the tool itself can say that it would run with."""
        return None

    async def wake(self, run: Run, app: App) -> bool:
        """Make sure that the app can take a call now. True if that took any waiting."""
        return False

    @abstractmethod
    async def execute(self, invocation: Invocation) -> Outcome:
        """Only the gate calls this. A `TabwireError` ends the call as an error, with its message."""


class Toolsets:
    def __init__(self, toolsets: Sequence[Toolset]) -> None:
        self.all = toolsets

    def of(self, ref: str) -> Toolset | None:
        kind = ref.partition(":")[0]
        for toolset in self.all:
            if toolset.kind == kind:
                return toolset
        return None

    async def find(self, binding: Binding, bot: Bot, person: Person) -> Tool | None:
        toolset = self.of(binding.tool)
        return await toolset.find(binding, bot, person) if toolset else None

"""A bot: instructions, a model, variables and bindings."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tabwire.core.definitions.base import Avatar, Definition, Name, Spec, VariableName
from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.durations import Duration
from tabwire.core.definitions.options import Allow, MemorySettings, WebSearch
from tabwire.core.definitions.origins import Origin, OriginOrAnyPort
from tabwire.core.definitions.references import FieldPath, Reference, Target
from tabwire.core.definitions.rules import RULE_NAMES
from tabwire.core.definitions.template_reads import reads_in
from tabwire.documented import RefersTo
from tabwire.models.interface import Effort
from tabwire.protocol.options import Options
from tabwire.values import Json

_FROM_A_CHANNEL = {"channel", "sender"}
_AFTER_A_CALL = {"result", "arguments", "state"}
_IN_A_RULE = {*RULE_NAMES, "null"}


class Variable(Spec):
    """A value from a paired app's state (`app` and `key`), or else one that the host page or a tool sets."""

    name: VariableName
    type: Literal["string", "number", "boolean", "objects"] = "string"
    description: str = ""
    app: str | None = None
    key: str | None = None
    default: Json = None
    hidden: bool = False
    """Keep the value out of everything that the model is sent."""
    locked: bool = False
    """Neither the page nor the model can set it: only a binding's `sets`, a channel, or an author through the API."""

    @model_validator(mode="after")
    def _app_with_key(self) -> Self:
        if (self.app is None) != (self.key is None):
            raise ValueError("give both app and key, or neither")
        return self


class Usage(Spec):
    """Where a published bot can be reached."""

    menu: bool = False
    """List it in the side panel's menu."""
    origins: Annotated[list[OriginOrAnyPort], RefersTo("origin")] = []
    """The sites that may embed it. On a local hub, `http://localhost:*` is any port of this machine, and an empty list
    means this machine's pages, unless the bot has tools on the hub or a memory."""
    function: bool = False
    """Let REST and `tabwire run` call it. It has no browser there, so its commands are ignored."""


class Takeover(Spec):
    """Staff can pause the bot and answer in its place. On a channel they always can."""

    web: bool = False
    """In web chats too."""
    roles: Annotated[list[str], RefersTo("role")] = []
    """Who counts as staff, besides the owner and authors. They can read these conversations."""
    hand_back_after: Duration = "30m"
    """The bot goes on if staff leave a message unanswered for this long."""


class StateOn(Spec):
    """The state is a property of an object. Until the variable has a value, it is the conversation's own."""

    type: Annotated[Name, RefersTo("object_type")]
    property: VariableName
    variable: VariableName
    """Holds the object's key."""
    keep_log: bool = False
    """Copy what is said and done to the object, where it stays until the object is deleted."""


class Bot(Definition):
    parts = {"variable": "variables", "state": "states"}
    cannot_load_without = frozenset({"plugin", "plugin method", "mcp_server", "mcp_server tool", "prompt"})

    kind: Literal["bot"] = "bot"
    avatar: Avatar | None = None
    """An emoji, or an image as a `data:` URL."""
    language: str = "en"
    instructions: str = Field("", max_length=100_000)
    """A template over the conversation's variables and `state`."""
    model: Annotated[str | None, RefersTo("model")] = None
    """By default the hub's."""
    fallback_model: Annotated[str | None, RefersTo("model")] = None
    """Answers when the model is down, overloaded or out of credit."""
    effort: Effort | None = None
    """How hard the model thinks. By default, as its provider chooses."""
    temperature: float | None = Field(None, ge=0, le=2)
    """Lower gives steadier replies. Claude and most reasoning models ignore it."""
    prompts: list[str] = []
    """Suggested in an empty chat."""
    suggestions: bool = False
    """After each reply, have the model suggest what the person might say next. That takes one more request."""
    show_reasoning: bool = False
    """Show people the model's reasoning, which may quote the instructions and all else that the model is sent."""
    variables: list[Variable] = []
    bindings: list[Binding] = []
    app_origins: Annotated[list[Origin], RefersTo("origin")] = []
    """The origins on which its apps count. Empty means any origin that the hub allows."""
    states: list[Name] = []
    """A conversation starts in the first."""
    state_on: StateOn | None = None
    takeover: Takeover = Takeover.model_construct()
    retention: Duration | None = None
    """By default the hub's."""
    usage: Usage = Usage.model_construct()
    max_tools: int | None = Field(None, ge=2)
    """With more tools than this, or than its model takes, the model is shown those that suit the message."""
    embedding_model: str | None = Field(None, max_length=500)
    """For finding tools and memories: a model that fastembed loads, or `openai:<model>`."""
    memory: MemorySettings = MemorySettings.model_construct()
    web_search: WebSearch | None = None
    options: Options = Options.model_construct()
    """The mode and options of a message that gives none."""
    allow: Allow = Allow.model_construct()

    def references(self) -> Iterator[Reference]:
        yield from self._read_by(self.instructions, ("instructions",), {"state"} if self.states else set())
        for name in self.options.inputs or () if self.options.prompt else ():
            target = Target("prompt", self.options.prompt or "", "input", name)
            yield Reference(target, ("options", "inputs", name), in_key=True, optional=True)
        if on := self.state_on:
            yield Reference(Target("object_type", on.type, "property", on.property), ("state_on", "property"))
            yield self._own("variable", on.variable, ("state_on", "variable"))
        for number, binding in enumerate(self.bindings):
            at = "bindings", number
            for name, override in binding.parameters.items():
                if override.variable:
                    yield self._own("variable", override.variable, (*at, "parameters", name, "variable"))
            for name in binding.sets:
                yield self._own("variable", name, (*at, "sets", name))._replace(in_key=True)
            for text, path in binding.templates(at):
                yield from self._read_by(text, path, _AFTER_A_CALL)
            for field, rule in (("ask_when", binding.ask_when), ("refuse_when", binding.refuse_when)):
                yield from self._read_by(rule, (*at, field), _IN_A_RULE, rule=True) if rule else ()
            yield from (self._own("state", name, (*at, "states", i)) for i, name in enumerate(binding.states))
            if binding.next_state:
                yield self._own("state", binding.next_state, (*at, "next_state"))

    def _own(self, part: str, name: str, path: FieldPath, start: int = 0) -> Reference:
        return Reference(Target(self.kind, self.name, part, name), path, start)

    def _read_by(self, text: str, path: FieldPath, given: set[str], *, rule: bool = False) -> Iterator[Reference]:
        """The variables in a template or a rule. The names that it is `given` are none."""
        for root, *steps in reads_in(text, expression=rule):
            if rule and root.name == "variables" and steps:
                yield self._own("variable", steps[0].name, path, steps[0].start)
            elif root.name not in given:
                from_channel = root.name in _FROM_A_CHANNEL and not rule
                yield self._own("variable", root.name, path, root.start)._replace(optional=from_channel)

    def chains(self) -> list[str]:
        """Those that Chain mode may run."""
        return list(dict.fromkeys(filter(None, (self.options.chain, *self.allow.chains))))

    def locked_variables(self) -> set[str]:
        """What a binding sets, and what chooses the state, is locked without being marked."""
        names = {variable.name for variable in self.variables if variable.locked}
        names.update(*(binding.sets for binding in self.bindings))
        return names | {self.state_on.variable} if self.state_on else names

    def guarded_as_in(self, live: "Bot") -> Self:
        """This version, with each variable hidden or locked that is so in the live one. So is reasoning hidden."""
        hidden, locked = {each.name for each in live.variables if each.hidden}, live.locked_variables()
        own = {variable.name: variable for variable in self.variables}
        variables = [
            each.model_copy(update={"hidden": each.hidden or name in hidden, "locked": each.locked or name in locked})
            for name, each in (own | {v.name: v for v in live.variables if v.name not in own}).items()
            if name in own or name in hidden or name in locked
        ]
        guarded = {"variables": variables, "show_reasoning": self.show_reasoning and live.show_reasoning}
        return self if guarded.items() <= vars(self).items() else self.model_copy(update=guarded)

    @model_validator(mode="after")
    def _references_hold(self) -> Self:
        variables = [variable.name for variable in self.variables]
        aliases = [binding.alias for binding in self.bindings if binding.alias]
        for what, names in (("variable", variables), ("alias", aliases), ("state", self.states)):
            for name, count in Counter(names).items():
                if count > 1:
                    raise ValueError(f'the {what} "{name}" is defined twice')
        for binding in self.bindings:
            for override in binding.parameters.values():
                if override.variable and override.variable not in variables:
                    raise ValueError(f'{binding.tool} uses the variable "{override.variable}", which is not defined')
            for state in filter(None, [*binding.states, binding.next_state]):
                if state not in self.states:
                    raise ValueError(f'{binding.tool} names the state "{state}", which is not defined')
        return self


BUILT_IN = Bot.model_construct(name="", title="Tabwire")
"""Offers every command of the paired apps, with approval on."""

"""A bot: instructions, a model, variables and bindings."""

from collections import Counter
from typing import Literal, Self

from pydantic import Field, model_validator

from tabwire.core.definitions.base import Definition, Name, Spec, VariableName
from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.durations import Duration
from tabwire.core.definitions.options import Allow, MemorySettings, WebSearch
from tabwire.core.definitions.origins import Origin, OriginOrAnyPort
from tabwire.protocol.options import Options
from tabwire.values import Json


class Variable(Spec):
    """A value from a paired app's state (`app` and `key`), or else one that the host page or a tool sets."""

    name: VariableName
    type: Literal["string", "objects"] = "string"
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
    origins: list[OriginOrAnyPort] = []
    """The sites that may embed it. On a local hub, `http://localhost:*` is any port of this machine, and an empty list
    means this machine's pages, unless the bot has tools on the hub or a memory."""
    function: bool = False
    """Let REST and `tabwire run` call it. It has no browser there, so its commands are ignored."""


class StateOn(Spec):
    """The state is a property of an object. Until the variable has a value, it is the conversation's own."""

    type: Name
    property: VariableName
    variable: VariableName
    """Holds the object's key."""


class Bot(Definition):
    kind: Literal["bot"] = "bot"
    avatar: str | None = Field(None, max_length=16)
    """An emoji."""
    language: str = "en"
    instructions: str = Field("", max_length=100_000)
    """A template over the conversation's variables and `state`."""
    model: str | None = None
    """By default the hub's."""
    prompts: list[str] = []
    """Suggested in an empty chat."""
    suggestions: bool = False
    """After each reply, have the model suggest what the person might say next. That takes one more request."""
    show_reasoning: bool = False
    """Show people the model's reasoning, which may quote the instructions and all else that the model is sent."""
    variables: list[Variable] = []
    bindings: list[Binding] = []
    app_origins: list[Origin] = []
    """The origins on which its apps count. Empty means any origin that the hub allows."""
    states: list[Name] = []
    """A conversation starts in the first."""
    state_on: StateOn | None = None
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

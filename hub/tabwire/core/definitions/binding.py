"""A binding: a tool, and the terms on which a bot or a function may use it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tabwire.core.definitions.base import Fault, Name, Spec, VariableName
from tabwire.core.definitions.origins import Origin
from tabwire.core.definitions.references import FieldPath, texts_in
from tabwire.core.definitions.rules import compile_rule
from tabwire.documented import RefersTo
from tabwire.errors import Invalid
from tabwire.person import EVERYONE, OWNER, Person
from tabwire.protocol.shapes import Declaration
from tabwire.values import Json

ToolRef = Annotated[str, Field(pattern=r"^[a-z_]+:.+$", max_length=400)]
"""A toolset and a name in it: `command:map/draw_circle`, `builtin:ask`."""


class Override(Spec):
    """Where a parameter's value comes from, when not from the model. Give exactly one field."""

    preset: Json = None
    variable: VariableName | None = None
    claim: str | None = None
    """A claim of the signed-in user's identity."""
    omit: Literal[True] | None = None
    """Do not pass this optional parameter."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(source is not None for source in (self.preset, self.variable, self.claim, self.omit)) != 1:
            raise ValueError("give exactly one of preset, variable, claim and omit")
        return self


RuleText = Annotated[str, Field(max_length=2_000, pattern=r"^[^\x00]*$")]


class Terms(Spec):
    """When a call is put to a person, or refused. A binding has these, and so has a step that calls a tool."""

    approval: bool | None = None
    """By default the tool's own setting, which is on for commands. In a function, only commands and plugins ask."""
    approver: Annotated[str | None, RefersTo("role")] = None
    """The role that must approve, in place of the person in the conversation."""
    ask_when: RuleText | None = None
    """A rule, such as `arguments.amount > 100`. The call then asks only if that is true, or cannot be judged."""
    refuse_when: RuleText | None = None
    """A rule. The call is refused if that is true, or cannot be judged."""
    may_allow: bool | None = None
    """Whether its card offers "Allow for this conversation". By default, if the tool only reads or can be undone."""

    @property
    def has_rules(self) -> bool:
        return bool(self.ask_when or self.refuse_when)

    def rule_faults(self, *path: str | int) -> Iterator[Fault]:
        for field, text in (("ask_when", self.ask_when), ("refuse_when", self.refuse_when)):
            try:
                if text:
                    compile_rule(text)
            except Invalid as error:
                yield Fault(path=[*path, field], message=str(error))

    def rules_read(self) -> set[tuple[str, ...]]:
        """The paths that its rules read. A rule with a fault reads nothing."""
        paths: set[tuple[str, ...]] = set()
        for text in filter(None, (self.ask_when, self.refuse_when)):
            with suppress(Invalid):
                paths |= compile_rule(text).paths
        return paths


class _NamesTool(Spec):
    """A base of its own, so that a binding in a file begins with its tool."""

    tool: Annotated[ToolRef, RefersTo("tool")]


class Binding(Terms, _NamesTool):
    alias: Annotated[str, Field(pattern=r"^[a-zA-Z][a-zA-Z0-9_]{0,63}$")] | None = None
    """The name that the model sees. By default the tool's own, numbered if it is taken."""
    documentation: str = Field("", max_length=20_000)
    """Added to the tool's own documentation."""
    parameters: dict[str, Override] = {}
    """The model decides every parameter that is not listed here, and never sees those that are."""
    origins: Annotated[list[Origin], RefersTo("origin")] = []
    """For a command: the origins on which its app counts. By default the bot's `app_origins`."""
    declared: Declaration | None = None
    """For a command: its declaration when it was bound. The model is shown this one."""
    states: list[Name] = []
    """The bot's states in which it is available. Empty means all."""
    model_may_call: bool = True
    """When false, only a person or the API can run it: those in `roles` or, with none, the owner and authors."""
    next_state: Name | None = None
    """The state that the conversation moves to when the call succeeds."""
    sets: dict[VariableName, Json] = {}
    """Variables to set when the call succeeds: templates over `result`, `arguments` and the variables."""
    tell_model: str = Field("", max_length=20_000)
    """A message for the model when the call succeeds, as such a template. The model then answers."""
    roles: Annotated[list[str], RefersTo("role")] = []
    """Who may run it, besides the owner and the owner's tokens. `everyone` is anyone who may talk to the bot, and
    so is an empty list while the model may call it."""

    def templates(self, place: FieldPath) -> Iterator[tuple[str, FieldPath]]:
        """Those that are filled in when the call succeeds, each with its path below `place`."""
        if self.sets:
            yield from texts_in(self.sets, (*place, "sets"))
        if self.tell_model:
            yield self.tell_model, (*place, "tell_model")

    def refusal_for(self, person: Person, title: str) -> str | None:
        """Why this person may not run it. `title` is the tool's."""
        if person.user == OWNER or any(role == EVERYONE or person.has_role(role) for role in self.roles):
            return None
        if self.roles:
            return f"{title} is only for the role {' or '.join(self.roles)}."
        if self.model_may_call or "author" in person.scopes:
            return None
        return (
            f"{title} is only for the owner and authors, since its binding has model_may_call: false and no roles. "
            f"To let others run it, list their roles there, or {EVERYONE}."
        )

    def __hash__(self) -> int:
        """What is derived from a binding is cached under it. A bot's versions are kept apart, as comparing is slow."""
        return hash((self.tool, self.alias, id(self.declared)))

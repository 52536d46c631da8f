"""A chain: a function that is only a list of steps. A macro is a chain that was saved from a chat."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tabwire.core.definitions.base import Spec, VariableName
from tabwire.core.definitions.references import Reference, Target
from tabwire.documented import RefersTo
from tabwire.features.flows.function_spec import Runnable, ToolUse


class Step(ToolUse):
    """Give one of `tool`, `prompt` and `text`. Another chain is the tool `chain:<name>`."""

    name: VariableName
    """Later steps read its output by this name."""
    prompt: Annotated[str | None, RefersTo("prompt")] = Field(None, max_length=64)
    """The name of a prompt template. `arguments` are its inputs."""
    text: str | None = Field(None, max_length=100_000)
    """A prompt that is written in place."""

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if bool(self.tool) + (self.prompt is not None) + (self.text is not None) > 1:
            raise ValueError("give only one of tool, prompt and text")
        return self


class Macro(Spec):
    """Who saved it, and with which bot. It stands under `/` in their chats with that bot."""

    user: str
    tenant: str = ""
    bot: str = ""
    turn: str | None = None
    """A digest of the turn that it was saved from."""


class Chain(Runnable):
    kind: Literal["chain"] = "chain"
    steps: list[Step] = Field([], max_length=1_000)
    macro: Macro | None = None

    def references(self) -> Iterator[Reference]:
        for at, step in enumerate(self.steps):
            for name in step.arguments if step.prompt else ():
                target = Target("prompt", step.prompt or "", "input", name)
                yield Reference(target, ("steps", at, "arguments", name), in_key=True, optional=True)

    def belongs_to(self, kind: str, name: str) -> bool:
        return self.macro is not None and (kind, name) == ("bot", self.macro.bot)

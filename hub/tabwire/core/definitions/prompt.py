"""A prompt template that chains and Prompt mode can use by name."""

from typing import Literal

from pydantic import Field

from tabwire.core.definitions.base import Definition, Spec, VariableName


class PromptInput(Spec):
    name: VariableName
    description: str = Field("", max_length=2_000)
    default: str | None = None
    """Without one, whoever uses the prompt must give a value."""


class Prompt(Definition):
    renamable = True

    kind: Literal["prompt"] = "prompt"
    template: str = Field("", max_length=100_000)
    """Jinja text over `user_input` and the inputs."""
    inputs: list[PromptInput] = []

"""A prompt template that chains and Prompt mode can use by name."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from tabwire.core.definitions.base import Definition, Spec, VariableName
from tabwire.core.definitions.references import Reference, Target
from tabwire.core.definitions.template_reads import reads_in

INJECTED = {
    "user_input": "What the person typed. In a template that does not use it, it goes at the end.",
    "memories": "The numbered excerpts from memory and the web. In a template that does not use it, they go before.",
    "date": "The day and time, in the person's time zone.",
    "bot": "The bot's title.",
    "tools": "The names of the tools that the bot may call, as a list.",
    "variables": "The conversation's variables, without the hidden ones: variables.region.",
}
"""What a template can use besides its own inputs."""


class PromptInput(Spec):
    name: VariableName
    description: str = Field("", max_length=2_000)
    default: str | None = None
    """Without one, whoever uses the prompt must give a value."""


class Prompt(Definition):
    renamable = True
    parts = {"input": "inputs"}

    kind: Literal["prompt"] = "prompt"
    template: str = Field("", max_length=100_000)
    """Jinja text over `user_input` and the inputs."""
    inputs: list[PromptInput] = []

    def references(self) -> Iterator[Reference]:
        """They are optional, since a chain gives a template its own inputs and its earlier steps too."""
        for root, *_ in reads_in(self.template):
            if root.name in self.names_of("input") or root.name not in INJECTED:
                yield Reference(
                    Target(self.kind, self.name, "input", root.name), ("template",), root.start, optional=True
                )

    def unknown_names(self) -> list[str]:
        """What the template reads that is neither an input nor injected."""
        return sorted({each.target.member for each in self.references()}.difference(self.names_of("input")))

"""A function: typed inputs, a stack of blocks, and an output."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tabwire.core.definitions.base import Definition, Name, Spec, VariableName
from tabwire.core.definitions.binding import Binding, Terms
from tabwire.core.definitions.origins import Origin
from tabwire.documented import RefersTo
from tabwire.features.objects.datatypes import ANY, STRING, Type, Typed, refuse_duplicates, schema_of
from tabwire.features.objects.spec import Expression, Roles, Value
from tabwire.protocol.shapes import Declaration
from tabwire.values import JsonObject


class _Block(Spec):
    name: VariableName
    """Later blocks read its output by this name."""


class UseLlm(_Block):
    block: Literal["llm"]
    prompt: str = Field("", max_length=100_000)
    variables: dict[VariableName, Value] = {}
    """More variables, for this prompt alone."""
    model: Annotated[str | None, RefersTo("model")] = None
    """By default its bot's, or else the hub's."""
    bot: Annotated[Name | None, RefersTo("bot")] = None
    """A bot whose instructions and tools it has too."""
    tools: list[Binding] = []
    """A binding's `documentation` says when to use it, and an override's `variable` is one of the function's."""
    output: Type = STRING


class CallOptions(Terms):
    """The options shared by every block or step that calls a tool."""

    arguments: dict[str, Value] = {}


class ApplyAction(_Block, CallOptions):
    block: Literal["action"]
    action: Annotated[str, RefersTo("action")] = Field("", max_length=64)

    @property
    def tool(self) -> str:
        return f"action:{self.action}"


class ToolUse(CallOptions):
    tool: Annotated[str, RefersTo("tool")] = Field("", max_length=400)
    """Any tool, such as `function:triage`, `objects:incident/search` or `command:map/draw_circle`."""
    bot: Annotated[Name | None, RefersTo("bot")] = None
    """A bot whose binding of the tool applies, with its overrides."""
    alias: str | None = None
    """Which of the bot's bindings, if it has several of the tool."""
    origins: Annotated[list[Origin], RefersTo("origin")] = []
    """For a command: the origins on which its app counts."""
    declared: Declaration | None = None
    """For a command: its declaration, so that its app need not be open until it runs."""


class Execute(_Block, ToolUse):
    block: Literal["execute"]
    output: Type | None = None
    """For a tool that does not say what it gives. It is checked when it runs."""


class CreateVariable(_Block):
    block: Literal["variable"]
    output: Type = STRING
    value: Value = None


class Path(Spec):
    """With neither blocks nor a result, it takes no action."""

    blocks: "list[Block]" = []
    result: Value = None
    """By default the last block's output."""


class Branch(Path):
    when: Expression = ""


class Conditional(_Block):
    block: Literal["conditional"]
    branches: list[Branch] = []
    """The first whose condition holds is taken."""
    otherwise: Path | None = None

    @property
    def paths(self) -> list[Path]:
        return [*self.branches, self.otherwise or Path()]


class Loop(_Block, Path):
    block: Literal["loop"]
    over: Expression = ""
    element: VariableName = "element"
    index: VariableName = "index"


Block = Annotated[UseLlm | ApplyAction | Execute | CreateVariable | Conditional | Loop, Field(discriminator="block")]


class Runnable(Definition):
    renamable = True
    parts = {"parameter": "inputs"}
    cannot_load_without = frozenset({"action", "bot", "chain", "function", "object_type", "prompt", "tool"})

    inputs: list[Typed] = []
    roles: Roles = []

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        refuse_duplicates("input", (each.name for each in self.inputs))
        return self

    def parameters_of(self, member: str) -> dict[str, JsonObject]:
        implied = {"user_input": {"type": "string"}} if self.kind == "chain" else {}
        return implied | {each.name: schema_of(each) for each in self.inputs}


class Function(Runnable, Path):
    kind: Literal["function"] = "function"
    output: Type = ANY


def every_block(blocks: Sequence[Block]) -> Iterator[Block]:
    for block in blocks:
        yield block
        for path in block.paths if isinstance(block, Conditional) else [block] if isinstance(block, Loop) else []:
            yield from every_block(path.blocks)


def gives_edits(path: Path) -> bool:
    last = path.blocks[-1] if path.blocks and path.result is None else None
    if isinstance(last, Conditional):
        return any(map(gives_edits, last.paths))
    if isinstance(last, Loop):
        return gives_edits(last)
    return isinstance(last, ApplyAction | Execute) and last.tool.startswith("action:")

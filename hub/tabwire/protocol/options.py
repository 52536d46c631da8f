"""How a message is answered: its mode and options, and which of them a person may change."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field, StrictInt

from tabwire.documented import RefersTo
from tabwire.protocol.shapes import Shape

Mode = Literal["chat", "instruct", "prompt", "chain"]
Collection = Annotated[int, Field(ge=0, le=9999)]
OptionName = Literal["mode", "exchanges", "shots", "memories", "browse", "web_search", "depth", "learn"]


class Options(Shape):
    """What a message leaves out comes from its bot, and what the bot leaves out has the default given here."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    mode: Mode | None = None
    """Default: chat."""
    prompt: Annotated[str | None, RefersTo("prompt")] = Field(None, max_length=64)
    """The name of the template for Prompt mode."""
    chain: Annotated[str | None, RefersTo("chain")] = Field(None, max_length=64)
    """The name of the chain for Chain mode."""
    inputs: dict[str, Annotated[str, Field(max_length=100_000)]] | None = Field(None, max_length=100)
    """Values for the inputs of the template or the chain."""
    exchanges: Annotated[StrictInt, Field(ge=0, le=1000)] | Literal["all"] | None = None
    """How many earlier exchanges the model is sent. Default: all."""
    shots: int | None = Field(None, ge=1, le=5)
    """How many answers to give. Default: 1."""
    collection: Collection | None = None
    """A collection to read besides collection 0. It is also the one that `learn` adds to."""
    memories: int | None = Field(None, ge=0, le=20)
    """How many memories the model is sent. Default: 5."""
    browse: bool | None = None
    """Read the links in the message. Default: off."""
    web_search: bool | None = None
    """Search the web for the message. Default: off."""
    depth: int | None = Field(None, ge=1, le=3)
    """1, the default, reads the search's results. Each step more follows their links."""
    learn: bool | None = None
    """Keep the message and its answer as a memory of this person's. Default: off."""


class InputInfo(Shape):
    name: str
    description: str = ""
    default: str | None = None


class PromptInfo(Shape):
    name: str
    title: str
    description: str = ""
    inputs: list[InputInfo] = []


class Choices(Shape):
    """What the person in a chat may change."""

    options: list[OptionName]
    defaults: Options
    prompts: list[PromptInfo]
    chains: list[PromptInfo] | None = None
    collections: list[int] | None = None
    """Left out when any may be chosen."""


class OwnMemory(Shape):
    """Something that a bot keeps from one person's conversations."""

    id: str
    bot: str
    title: str
    url: str | None = None
    excerpt: str
    learned_at: int
    conversation: str | None = None
    """Set for a page that was read in a conversation, and that goes when it does."""

"""A bot's settings for memory, web search and modes, and the options that hold for one message."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tabwire.core.definitions.base import Name, Spec
from tabwire.documented import RefersTo
from tabwire.protocol.options import Collection, Mode, OptionName, Options
from tabwire.values import JsonObject

WebAddress = Annotated[str, Field(pattern=r"^https?://[^\s/\x00]+[^\s\x00]*$", max_length=2_000)]


class Allow(Spec):
    """What people may change for a message. An author may change anything."""

    options: list[OptionName] = []
    prompts: Annotated[list[Name], RefersTo("prompt")] = []
    """The templates to choose from in Prompt mode."""
    chains: Annotated[list[Name], RefersTo("chain")] = []
    """Those to choose from in Chain mode. Whoever can talk to the bot can run them."""
    collections: list[Collection] = []
    """Those that may be chosen as the second collection. Whoever can talk to the bot can read them."""


class WebSearch(Spec):
    provider: Literal["searxng", "brave"] = "searxng"
    url: WebAddress | None = None
    """Where the SearXNG instance is. For Brave, a gateway to use in place of its own address."""
    secret: Annotated[str | None, RefersTo("secret")] = None
    """The name of the secret that holds Brave's key."""


class Lesson(Spec):
    """A text with its title, or a website."""

    title: str | None = Field(None, min_length=1, max_length=300, pattern=r"^[^\x00]+$")
    text: str | None = Field(None, min_length=1, max_length=5_000_000)
    url: WebAddress | None = None
    depth: int = Field(0, ge=0, le=3)
    """How many links away from `url` to go, within its site."""

    @model_validator(mode="after")
    def _text_or_site(self) -> Self:
        if not (self.title is None) == (self.text is None) == (self.url is not None):
            raise ValueError("give either a title and a text, or a url")
        return self

    @property
    def name(self) -> str:
        return (self.url or "").partition("#")[0] or self.title or ""


class StandingLesson(Lesson):
    collection: Collection = 0


class MemorySettings(Spec):
    min_score: float | None = Field(None, ge=0, le=1)
    """A memory that scores less is left out. The default suits the default embedding model."""
    lessons: list[StandingLesson] = Field([], max_length=100)
    """Learned when the bot is published, and forgotten when they are taken out."""
    keep_pages: bool = False
    """Keep the pages that were searched or read for a person among that person's memories, beyond the conversation."""


@dataclass(frozen=True, slots=True)
class Chosen:
    """`Options`, with every default filled in."""

    mode: Mode = "chat"
    prompt: str | None = None
    chain: str | None = None
    inputs: Mapping[str, str] = field(default_factory=dict)
    exchanges: int | Literal["all"] = "all"
    shots: int = 1
    collection: int = 0
    memories: int = 5
    browse: bool = False
    web_search: bool = False
    depth: int = 1
    learn: bool = False

    @classmethod
    def of(cls, defaults: Options, changes: JsonObject | None = None) -> Self:
        given = {name: value for name, value in vars(defaults).items() if value is not None}
        if changes and "inputs" in changes:
            changes = changes | {"inputs": given.get("inputs", {}) | changes["inputs"]}
        return cls(**given | (changes or {}))

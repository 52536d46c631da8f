"""A model behind an HTTP API. Each wire format supplies the request and a reader of the reply."""

import logging
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Iterator, Mapping, Set
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Literal

from tabwire.errors import ContextOverflow, ModelError
from tabwire.messages import phrase
from tabwire.models.connection import Connection, encoded, stream_interrupted
from tabwire.models.failures import Refusal, explained
from tabwire.models.interface import BlockDone, CallDelta, Finished, Model, ModelEvent, ModelRequest, Thought, ToolCall
from tabwire.models.mending import Mender, Option, Variant
from tabwire.models.profiles import family_of
from tabwire.values import JsonObject, new_id

logger = logging.getLogger(__name__)

Reason = Literal["end", "calls", "length", "refusal", "pause"]

IMAGE_PIXELS = 2_000
"""The longest side that every provider takes. It is Claude's limit for a request with more than 20 images."""
_HISTORY_CHARS_PER_TOKEN = 2.5
"""A token is three or four characters. The rest of the context is left for instructions, tools and the reply."""


class Reader(ABC):
    """Converts one response's provider events into `ModelEvent`s, with no I/O."""

    def __init__(self, author: str) -> None:
        self.author = author
        self.reason: Reason | None = None
        self.input_tokens = 0
        self.output_tokens = 0
        self.cached = (0, 0)
        self.has_calls = False

    @abstractmethod
    def read(self, event: JsonObject) -> Iterator[ModelEvent]: ...

    def count_cached(self, details: JsonObject | None) -> None:
        """From the details of the input tokens, which both of OpenAI's APIs give alike."""
        if details:
            self.cached = details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0

    def text(self, text: str) -> Iterator[ModelEvent]:
        if text.strip():
            yield BlockDone({"type": "text", "text": text})

    def thought(self, text: str = "", **native: object) -> BlockDone:
        thought: Thought = {"type": "thought", "native": {"by": self.author, **native}}
        if text.strip():
            thought["text"] = text.strip()
        return BlockDone(thought)

    def unknown_reason(self, reason: str) -> ModelError:
        """Such as Gemini's MALFORMED_FUNCTION_CALL, or DeepSeek's insufficient_system_resource."""
        return ModelError(phrase("model.ended_early", reason=str(reason)[:100]), transient=True)

    def call(self, name: str, arguments: str, **native: object) -> BlockDone:
        # Servers send empty and repeated ids, so ours never depend on theirs.
        call: ToolCall = {
            "type": "call",
            "id": f"call_{new_id()}",
            "name": name,
            "arguments": arguments.strip() or "{}",
        }
        if any(native.values()):
            call["native"] = {"by": self.author, **native}
        self.has_calls = True
        return BlockDone(call)


@dataclass(frozen=True, slots=True)
class Exchange:
    path: str
    body: JsonObject
    reader: Reader
    headers: Mapping[str, str] = field(default_factory=dict)


class HostedModel(Model):
    def __init__(self, connection: Connection, model_id: str) -> None:
        provider = connection.provider
        self.connection = connection
        self.id = model_id
        self.name = f"{provider.name}:{model_id}"
        self.profile, self.family = provider.profile, family_of(model_id)
        known = None if self.profile.hosting == "own" else self.family.context_tokens
        self.context_tokens = provider.context_tokens or known or self.profile.context_tokens
        self.context_is_assumed = not (provider.context_tokens or known)
        self.context_chars = int(self.context_tokens * _HISTORY_CHARS_PER_TOKEN)
        self.image_pixels = IMAGE_PIXELS if self.family.sees else 0
        self._mender = Mender()

    @abstractmethod
    def exchange(self, request: ModelRequest, without: Set[Option]) -> Exchange:
        """`without` is what the provider has refused, which must be left out."""

    def effort(self, request: ModelRequest, without: Set[Option]) -> str | None:
        effort = None if "effort" in without else request.effort
        return effort and self.profile.efforts.get(effort, effort)

    def prepare(self, request: ModelRequest | None = None) -> None:
        self.connection.prepare()

    async def stream(self, request: ModelRequest) -> AsyncGenerator[ModelEvent, None]:
        await self.connection.ready()
        variant = self._mender.first(request, sees=self.image_pixels > 0)
        while True:
            exchange = self.exchange(variant.request, variant.without)
            reader = exchange.reader
            try:
                async with aclosing(self.connection.events(exchange.path, exchange.body, exchange.headers)) as batches:
                    async for batch in batches:
                        for wire_event in batch:
                            for event in reader.read(wire_event):
                                if request.call_deltas or not isinstance(event, CallDelta):
                                    yield event
                break
            except Refusal as refusal:
                error = self._explained(refusal)
                mended = None if isinstance(error, ContextOverflow) else self._mended(variant, exchange, refusal)
                if mended is None:
                    raise error from None
                variant = mended
                logger.warning("Asking %s again without what it refused. %s", self.name, error)
            except (LookupError, TypeError, AttributeError) as error:
                title = self.connection.provider.title
                raise ModelError(phrase("model.bad_format", provider=title)) from error
        if reader.reason is None:
            raise stream_interrupted(self.connection.provider.title)
        self._mender.accepted(variant)
        reason = "end" if reader.reason == "calls" and not reader.has_calls else reader.reason
        yield Finished(reason, reader.input_tokens, reader.output_tokens, reader.cached)

    def _mended(self, tried: Variant, sent: Exchange, refusal: Refusal) -> Variant | None:
        """The first alternative that is not the same request over again."""
        for variant in self._mender.alternatives(tried, refusal):
            if encoded(self.exchange(variant.request, variant.without).body) != encoded(sent.body):
                return variant
        return None

    def _explained(self, refusal: Refusal) -> ModelError:
        provider, place = self.connection.provider, self.connection.place
        return explained(refusal, provider=provider.title, model=self.id, key=provider.api_key, place=place)

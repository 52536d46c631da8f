"""A model behind an HTTP API. Each wire format supplies the request and a reader of the reply."""

import logging
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Iterator, Mapping
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Literal

from tabwire.errors import ContextOverflow, ModelError
from tabwire.messages import phrase
from tabwire.models.connection import Connection, stream_interrupted
from tabwire.models.failures import Refusal, explained
from tabwire.models.interface import BlockDone, CallDelta, Finished, Model, ModelEvent, ModelRequest, ToolCall
from tabwire.models.transcript import has_images, without_images
from tabwire.values import JsonObject, new_id

logger = logging.getLogger(__name__)

Reason = Literal["end", "calls", "length", "refusal", "pause"]


class Reader(ABC):
    """Converts one response's provider events into `ModelEvent`s, with no I/O."""

    def __init__(self, author: str) -> None:
        self.author = author
        self.reason: Reason | None = None
        self.input_tokens = 0
        self.output_tokens = 0
        self.has_calls = False

    @abstractmethod
    def read(self, event: JsonObject) -> Iterator[ModelEvent]: ...

    def text(self, text: str) -> Iterator[ModelEvent]:
        if text.strip():
            yield BlockDone({"type": "text", "text": text})

    def thought(self, **native: object) -> BlockDone:
        return BlockDone({"type": "thought", "native": {"by": self.author, **native}})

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
        self.connection = connection
        self.id = model_id
        self.name = f"{connection.provider.name}:{model_id}"

    @abstractmethod
    def exchange(self, request: ModelRequest, *, drop_reasoning: bool) -> Exchange:
        """With `drop_reasoning`, the provider has refused the earlier reasoning, which must be left out."""

    def prepare(self, request: ModelRequest | None = None) -> None:
        self.connection.open()

    async def stream(self, request: ModelRequest) -> AsyncGenerator[ModelEvent, None]:
        await self.connection.ready()
        drop_reasoning = False
        while True:
            exchange = self.exchange(request, drop_reasoning=drop_reasoning)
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
                # Retry without rejected reasoning or images, or every later message in the conversation would fail too.
                error = self._explained(refusal)
                mendable = refusal.status == 400 and not isinstance(error, ContextOverflow)
                if (
                    mendable
                    and not drop_reasoning
                    and any(word in refusal.message for word in ("thinking", "encrypted"))
                ):
                    drop_reasoning = True
                elif mendable and has_images(request.messages):
                    request = without_images(request)
                else:
                    raise error from None
                logger.info("Asking %s again without what it refused. %s", self.name, error)
            except (LookupError, TypeError, AttributeError) as error:
                title = self.connection.provider.title
                raise ModelError(phrase("model.bad_format", provider=title)) from error
        if reader.reason is None:
            raise stream_interrupted(self.connection.provider.title)
        reason = "end" if reader.reason == "calls" and not reader.has_calls else reader.reason
        yield Finished(reason, reader.input_tokens, reader.output_tokens)

    def _explained(self, refusal: Refusal) -> ModelError:
        provider = self.connection.provider
        return explained(
            refusal, provider=provider.title, model=self.id, key=provider.api_key, key_place=self.connection.key_place
        )

"""The embedded model as a `Model`. Requests run one at a time, and idle time warms the prefix cache."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from pathlib import Path

from tabwire.errors import ModelError
from tabwire.messages import phrase
from tabwire.models.interface import Model, ModelEvent, ModelRequest, Waiting
from tabwire.models.local.answer import Answer
from tabwire.models.local.child import Child, Job

DEFAULT = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


class LocalModel(Model):
    small = True
    max_tools = 20
    context_chars = 40_000
    """Generous, because the prompt builders select only a small part of the history."""

    def __init__(self, source: str | None, data: Path) -> None:
        """`source` is a Hugging Face repository or a folder. The child process logs to a file in `data`."""
        self.name = f"local:{source}" if source else "local"
        self.child = Child(source or DEFAULT, data / "embedded-model.log")
        self._turn = asyncio.Lock()
        self._to_warm: list[Job] = []
        self._warming: asyncio.Task[None] | None = None

    async def stream(self, request: ModelRequest) -> AsyncGenerator[ModelEvent, None]:
        async for waiting in self.child.ready():
            yield waiting
        if self._turn.locked():
            yield Waiting(phrase("progress.model_busy"))
        async with self._turn:
            async for waiting in self.child.ready():  # It may have crashed on the request before this one.
                yield waiting
            async with aclosing(Answer(request, self.child.generate).events()) as events:
                async for event in events:
                    yield event

    def prepare(self, request: ModelRequest | None = None) -> None:
        if request:
            self._to_warm = Answer(request, self.child.generate).warming()
        if self._warming is None or self._warming.done():
            self._warming = asyncio.create_task(self._warm())

    async def prepared(self) -> None:
        """Wait for what `prepare` began."""
        if self._warming:
            await asyncio.wait([self._warming])

    async def close(self) -> None:
        if self._warming:
            self._warming.cancel()
        await self.prepared()
        await self.child.close()

    async def _warm(self) -> None:
        with suppress(ModelError):  # The next request meets the same error, and has someone to tell.
            await self._ready()
            while self._to_warm:
                async with self._turn:
                    await self._ready()
                    async for _ in self.child.generate(self._to_warm.pop(0)):
                        pass

    async def _ready(self) -> None:
        async for _ in self.child.ready():
            pass

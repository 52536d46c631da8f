"""The embedded model as a `Model`. Requests run one at a time, and idle time is used to read ahead."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from pathlib import Path

from tabwire.errors import ContextOverflow, ModelError
from tabwire.messages import phrase
from tabwire.models.interface import Model, ModelEvent, ModelRequest, Waiting
from tabwire.models.local.answer import Answer
from tabwire.models.local.prompts import Prompts
from tabwire.models.local.server import LOADING, Server


class LocalModel(Model):
    small = True
    max_tools = 20
    context_chars = 40_000
    """Generous, because its prompt holds only a small part of the history."""

    def __init__(self, source: str | None, data: Path) -> None:
        """`source` is a Hugging Face repository, a folder or a GGUF file. The server logs to a file in `data`."""
        self.name = f"local:{source}" if source else "local"
        self.server = Server(source, data / "embedded-model.log")
        self._turn = asyncio.Lock()
        self._likely: ModelRequest | None = None
        self._warming: asyncio.Task[None] | None = None

    async def stream(self, request: ModelRequest) -> AsyncGenerator[ModelEvent, None]:
        async for waiting in self.server.ready():
            yield waiting
        if self._turn.locked():
            yield LOADING if self.is_preparing else Waiting(phrase("progress.model_busy"))
        async with self._turn:
            async for waiting in self.server.ready():  # It may have crashed on the request before this one.
                yield waiting
            try:
                async with aclosing(Answer(request, self.server.engine).events()) as events:
                    async for event in events:
                        yield event
            except ContextOverflow as error:
                raise ContextOverflow(phrase("embedded.context_overflow")) from error
            except ModelError as error:
                if await self.server.engine.is_up():
                    raise ModelError(phrase("embedded.failed", cause=str(error).rstrip("."))) from error
                raise await self.server.crashed() from error

    def prepare(self, request: ModelRequest | None = None) -> None:
        self._likely = request or self._likely
        if self._warming is None or self._warming.done():
            self._warming = asyncio.create_task(self._warm())

    @property
    def is_preparing(self) -> bool:
        return self._warming is not None and not self._warming.done()

    async def prepared(self) -> None:
        """Wait for what `prepare` began."""
        if self._warming:
            await asyncio.wait([self._warming])

    async def close(self) -> None:
        if self._warming:
            self._warming.cancel()
        await self.prepared()
        await self.server.close()

    async def _warm(self) -> None:
        with suppress(ModelError):  # The next request meets the same error, and has someone to tell.
            async for _ in self.server.ready():
                pass
            while self._likely:
                async with self._turn:
                    request, self._likely = self._likely, None
                    await self.server.engine.begin(Prompts(request).start())

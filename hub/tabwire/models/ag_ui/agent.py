"""The model that posts a run to an AG-UI agent."""

import asyncio
import importlib
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing

import orjson

from tabwire.errors import ModelError
from tabwire.messages import phrase
from tabwire.models.ag_ui.run_input import run_input
from tabwire.models.interface import AgentRun, Model, ModelEvent, ModelRequest
from tabwire.net import Reply, RequestFailed
from tabwire.net.streaming import EventSource, NoStream
from tabwire.values import JsonObject, new_id

AG_UI = "ag-ui"


class AgUiAgent(Model):
    """Its `ModelError` is `transient` only if nothing was sent."""

    is_agent = True
    image_pixels = 2_000
    context_chars = 4_000_000  # An agent fits the conversation to its own model.

    def __init__(self, url: str, headers: Mapping[str, str] | None = None, name: str | None = None) -> None:
        self._source = EventSource(url, headers or {})
        self.name = name or f"{AG_UI}:{url.partition('?')[0]}"  # A chat's users see it, and a query may hold a key.
        self._secrets = [part for value in (headers or {}).values() for part in value.split() if len(part) > 6]
        self._loading: asyncio.Future[object] | None = None

    def prepare(self, request: ModelRequest | None = None) -> None:
        self._load()

    async def stream(self, request: ModelRequest) -> AsyncGenerator[ModelEvent, None]:
        if not self._load().done():
            await asyncio.shield(self._load())
        from tabwire.models.ag_ui.events import PROTOCOL_VERSION, RunReader

        run = request.agent_run or AgentRun(thread=new_id(), id=new_id())
        run.host = host = self._source.host
        body: JsonObject = run_input(request, run) | {"protocolVersion": PROTOCOL_VERSION}
        reader = RunReader(run, body["messages"], {tool.name for tool in request.tools}, self._quoted)
        try:
            async with aclosing(self._source.post(orjson.dumps(body))) as batches:
                async for batch in batches:
                    for data in batch:
                        for event in reader.read(data):
                            yield event
                    if reader.finished:
                        return
        except RequestFailed as error:
            if not error.sent:
                raise ModelError(phrase("agent.unreachable", host=host), transient=True) from error
            raise ModelError(phrase("agent.broke_off", host=host)) from error
        except NoStream as error:
            raise ModelError(phrase("agent.no_stream", host=host, answer=self._answer(error.reply))) from None
        finally:
            reader.close()
        raise ModelError(phrase("agent.broke_off", host=host))

    async def close(self) -> None:
        await self._source.aclose()

    def _load(self) -> asyncio.Future[object]:
        """The protocol's types are slow to import."""
        if self._loading is None:
            module = "tabwire.models.ag_ui.events"
            self._loading = asyncio.get_running_loop().run_in_executor(None, importlib.import_module, module)
        return self._loading

    def _answer(self, reply: Reply) -> str:
        said = reply.headers.get("location", "").partition("?")[0]
        said = said or (reply.media_type if reply.ok or "html" in reply.media_type else reply.text)
        return self._quoted(f"HTTP {reply.status} {said}")

    def _quoted(self, text: str) -> str:
        """Whoever is in the chat reads an error, and some servers quote the key."""
        for secret in self._secrets:
            text = text.replace(secret, "[key]")
        return " ".join(text.split())[:400].rstrip(". ")

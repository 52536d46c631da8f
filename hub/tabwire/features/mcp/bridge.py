"""MCP over stdio, passed on to a hub's `/mcp`. It outlives the hub, which may start later and restart at any time."""

import asyncio
import io
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

import anyio
import httpx2
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp.client.subscriptions import SubscriptionLost
from mcp.server.stdio import stdio_server
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from tabwire.core.definitions.origins import is_loopback
from tabwire.errors import NotFound, TabwireError, Unauthenticated
from tabwire.features.mcp.answers import failure
from tabwire.features.mcp.fixed import FIXED
from tabwire.features.mcp.server import Context, Notify, TabwireServer
from tabwire.messages import phrase
from tabwire.values import InexactNumber, JsonObject, digest, loads_result, refuse_inexact

Locate = Callable[[], Awaitable[tuple[str, str]]]
"""Returns the hub's URL and a token for it, or raises an error that says what to do."""

_RETRY_SECONDS = 2
_TIMEOUT = httpx2.Timeout(10, read=None)


class _Input(anyio.AsyncFile[str]):
    """Standard input, checked for numbers that the library would round before the hub could refuse them."""

    def __init__(self) -> None:
        super().__init__(io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8", errors="replace"))
        self.refusals: dict[object, str] = {}
        """By the id of the call."""

    async def readline(self) -> str:
        line: str = await super().readline()
        try:
            refuse_inexact(line)
        except InexactNumber as error:
            with suppress(TabwireError):
                match loads_result(line):
                    case {"method": "tools/call", "id": str() | int() as id}:
                        self.refusals[id] = str(error)
        return line


class Bridge(TabwireServer):
    def __init__(self, locate: Locate) -> None:
        super().__init__()
        self._locate = locate
        self._input = _Input()
        self._tls = httpx2.create_ssl_context()
        self._known = digest(FIXED)
        """The tools that the client last had."""
        self._following: asyncio.Task[None] | None = None

    async def serve(self) -> None:
        try:
            async with stdio_server(self._input) as (reading, writing):
                await self.run(reading, writing, self.create_initialization_options())
        finally:
            if self._following:
                self._following.cancel()

    async def tools(self, context: Context) -> list[JsonObject]:
        tools = await self._tools()
        self._known = digest(tools)
        if context.protocol_version in HANDSHAKE_PROTOCOL_VERSIONS and self._following is None:
            self._following = asyncio.create_task(self.follow(context, context.session.send_tool_list_changed))
        return tools

    async def answer(self, context: Context, name: str, arguments: JsonObject) -> JsonObject:
        """Being cancelled closes the request, which is how the hub learns of it."""
        if refusal := self._input.refusals.pop(context.request_id, None):
            return failure(refusal)
        try:
            async with self._client() as client:
                result = await client.call_tool(name, arguments)
        except TabwireError as error:
            return failure(str(error))
        return result.model_dump(mode="json", by_alias=True, include={"content", "structured_content", "is_error"})

    async def follow(self, context: Context, notify: Notify) -> None:
        async def compare() -> None:
            if (now := digest(await self._tools())) != self._known:
                self._known = now
                await notify()

        while True:
            with suppress(TabwireError):
                async with self._client() as client, client.listen(tools_list_changed=True) as changes:
                    await compare()
                    async for _ in changes:
                        await compare()
            await compare()
            await asyncio.sleep(_RETRY_SECONDS)

    async def _tools(self) -> list[JsonObject]:
        try:
            async with self._client() as client:
                listed = await client.list_tools()
        except TabwireError:
            return FIXED
        return FIXED + [tool.model_dump(by_alias=True, exclude_none=True) for tool in listed.tools[len(FIXED) :]]

    @asynccontextmanager
    async def _client(self) -> AsyncIterator[Client]:
        """The current protocol has no handshake, so a client for each request costs little and holds no state."""
        url, token = await self._locate()
        refusals: list[str] = []

        async def note_refusal(response: httpx2.Response) -> None:
            if response.status_code in (401, 403):
                refusals.append((await response.aread()).decode(errors="replace")[:500])

        http = httpx2.AsyncClient(
            headers={"authorization": f"Bearer {token}"},
            timeout=_TIMEOUT,
            verify=self._tls,
            trust_env=not is_loopback(httpx2.URL(url).host),  # Through a proxy the hub would not count it as local.
            event_hooks={"response": [note_refusal]},
        )
        transport = streamable_http_client(f"{url}/mcp", http_client=http, max_sse_event_size=None)
        try:
            async with (
                http,
                Client(transport, mode=MODERN_PROTOCOL_VERSIONS[-1], validate_tool_results=False) as client,
            ):
                yield client
        except Exception as error:
            # Not `except*`: before Python 3.11.4 it wraps what is raised inside it in a group, which no caller catches.
            if ExceptionGroup("", [error]).subgroup((httpx2.HTTPError, MCPError, SubscriptionLost)) is None:
                raise
            if refusals:
                raise Unauthenticated(phrase("mcp.token_refused", url=url, cause=refusals[0])) from None
            raise NotFound(phrase("mcp.hub_silent", url=url)) from None

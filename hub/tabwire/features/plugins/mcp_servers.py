"""The toolset of outside MCP servers: `mcp:<server>/<tool>`."""

import asyncio
import importlib
from collections.abc import Iterable
from typing import TYPE_CHECKING

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tabwire.core.definitions.library import Library
from tabwire.core.tools.tool import Invocation, Outcome, Tool
from tabwire.errors import Invalid, SchemaError
from tabwire.features.plugins.checks import address_problem
from tabwire.features.plugins.credentials import load_credentials
from tabwire.features.plugins.endpoint import EndpointFailed, destination
from tabwire.features.plugins.mcp_server_spec import McpServer, McpTool
from tabwire.features.plugins.versions import VersionedToolset
from tabwire.messages import phrase
from tabwire.net import Http
from tabwire.schema import compile_schema
from tabwire.store.secrets import Secrets
from tabwire.values import JsonObject

if TYPE_CHECKING:
    from tabwire.features.plugins.mcp_client import Session

_HANDSHAKE_SECONDS = 15


class McpListing(BaseModel):
    """What a server lists now, and how that differs from the draft."""

    model_config = ConfigDict(defer_build=True)

    tools: list[McpTool]
    added: list[str]
    changed: list[str]
    removed: list[str]
    set_aside: dict[str, str] = Field(description="Why a tool cannot be used, by its name.")


class McpServers(VersionedToolset[McpServer]):
    kind = "mcp"
    ref_form = "(?P<mcp_server>[^/]+)/(?P<tool>.+)"

    def __init__(self, library: Library, secrets: Secrets, http: Http) -> None:
        super().__init__(McpServer, library)
        self._secrets = secrets
        self._http = http

    def tools_of(self, definition: McpServer) -> Iterable[Tool]:
        """A server's claim that a tool only reads is not believed: each is a write, with approval on."""
        for tool in definition.tools:
            yield Tool(
                ref=f"mcp:{definition.name}/{tool.name}",
                name=tool.name,
                title=tool.title or tool.name,
                description=tool.description,
                schema=compile_schema(tool.input or None),
                source=definition.title or definition.name,
                destination=destination(definition.title or definition.name, definition.url),
                lane=f"mcp:{definition.name}",
                timeout=definition.timeout + _HANDSHAKE_SECONDS,
            )

    async def execute(self, invocation: Invocation) -> Outcome:
        server, name = await self.located(invocation)
        try:
            return await (await self._session(server)).call(name, invocation.arguments, invocation.call.id)
        except EndpointFailed as error:
            return Outcome("unknown" if error.outcome_unknown else "error", message=str(error))

    async def listing(self, server: McpServer) -> McpListing:
        if problem := address_problem(server.url):
            raise Invalid(phrase("plugins.bad_mcp_url", problem=problem))
        session = await self._session(server)
        try:
            async with asyncio.timeout(server.timeout + _HANDSHAKE_SECONDS):
                listed = await session.list_tools()
        except TimeoutError:
            raise EndpointFailed(phrase("plugins.mcp_listing_timed_out", seconds=server.timeout)) from None
        return await asyncio.to_thread(_compared, server, listed)

    async def _session(self, server: McpServer) -> "Session":
        await asyncio.to_thread(importlib.import_module, "tabwire.features.plugins.mcp_client")
        from tabwire.features.plugins.mcp_client import Session

        return Session(self._http, server, await load_credentials(server.credentials, self._secrets))


def _compared(server: McpServer, listed: list[JsonObject]) -> McpListing:
    old, new, set_aside = {tool.name: tool for tool in server.tools}, dict[str, McpTool](), {}
    for tool in listed:
        try:
            compile_schema(tool["input"] or None)
            new.setdefault(tool["name"], McpTool(**tool))
        except SchemaError as error:
            set_aside[tool["name"][:200]] = str(error)
        except ValidationError:
            set_aside[tool["name"][:200]] = "Its name is empty, too long, or has a control character."
    return McpListing(
        tools=list(new.values()),
        added=[name for name in new if name not in old],
        changed=[name for name in new if name in old and old[name].model_dump() != new[name].model_dump()],
        removed=[name for name in old if name not in new],
        set_aside=set_aside,
    )

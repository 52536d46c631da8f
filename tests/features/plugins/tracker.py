"""An outside MCP server, made with the official library."""

import asyncio
from contextlib import contextmanager
from typing import Annotated

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field
from starlette.datastructures import Headers
from starlette.responses import Response

from tests.hubs import hosting
from tests.servers import free_port

TOKEN = "tracker-token-8d1f"


@contextmanager
def tracker(*, legacy=False):
    """With `legacy`, it refuses the newer protocol generation as an older server does."""
    server = MCPServer("tracker", log_level="WARNING")
    server.ran, server.keys = [], []

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    async def close_ticket(
        number: Annotated[int, Field(json_schema_extra={"x-mcp-header": "Number"})],
    ) -> dict[str, int]:
        """Close a ticket."""
        server.ran.append(number)
        if number == 404:
            raise ToolError(f"{TOKEN} may not close that ticket.")
        if number == 504:
            await asyncio.sleep(30)
        return {"closed": number}

    app = server.streamable_http_app()

    async def guarded(scope, receive, send):
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            server.keys += headers.getlist("idempotency-key")
            if headers.get("authorization") != f"Bearer {TOKEN}":
                return await Response(status_code=401)(scope, receive, send)
            if legacy and headers.get("mcp-protocol-version", "") > "2026":
                return await Response(status_code=400)(scope, receive, send)
        return await app(scope, receive, send)

    port = free_port()
    server.url = f"http://127.0.0.1:{port}/mcp"
    with hosting(guarded, port):
        yield server

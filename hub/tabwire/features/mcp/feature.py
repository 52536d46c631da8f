"""Wires the MCP server into a hub."""

import asyncio

from starlette.routing import Route
from starlette.types import ASGIApp

from tabwire.app.features import Host
from tabwire.app.routes import Deferred
from tabwire.core.hub import Hub
from tabwire.features.mcp.auth import Authenticated
from tabwire.features.mcp.calls import Calls


async def attach(hub: Hub, host: Host) -> None:
    calls, loop = Calls(hub), asyncio.get_running_loop()
    hub.conversations.observers.append(calls)

    def build() -> ASGIApp:
        from tabwire.features.mcp.endpoint import Endpoint

        endpoint = Endpoint(hub, calls)
        host.stack.callback(asyncio.run_coroutine_threadsafe(endpoint.run_until_cancelled(), loop).cancel)
        return endpoint

    host.routes.append(Route("/mcp", Authenticated(Deferred(build), hub.credentials)))

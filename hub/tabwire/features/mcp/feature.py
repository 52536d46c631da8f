"""MCP: the open apps' commands as an MCP server, for outside agents."""

import asyncio
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

from starlette.routing import Route
from starlette.types import ASGIApp

from tabwire.core.hub import Hub
from tabwire.features import Feature, Parts
from tabwire.features.mcp.auth import Authenticated
from tabwire.features.mcp.calls import Calls
from tabwire.transport.http.deferred import Deferred

if TYPE_CHECKING:
    from fastapi import APIRouter


async def _build(hub: Hub, stack: AsyncExitStack) -> Parts:
    calls, loop = Calls(hub), asyncio.get_running_loop()

    def build() -> ASGIApp:
        from tabwire.features.mcp.endpoint import Endpoint

        endpoint = Endpoint(hub, calls)
        stack.callback(asyncio.run_coroutine_threadsafe(endpoint.run_until_cancelled(), loop).cancel)
        return endpoint

    return Parts(routes=[Route("/mcp", Authenticated(Deferred(build), hub.credentials))], observers=[calls])


def _api() -> "APIRouter":
    from tabwire.features.mcp.routes import router

    return router


MCP = Feature(name="mcp", build=_build, api=_api)

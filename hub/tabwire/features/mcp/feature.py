"""MCP: the open apps' commands as an MCP server, for outside agents."""

import asyncio
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from starlette.routing import Route
from starlette.types import ASGIApp

from tabwire.core.agent.bots import Bots
from tabwire.core.auth.credentials import Credentials
from tabwire.core.auth.sign_in import McpResource
from tabwire.core.callers.direct_calls import DirectCalls
from tabwire.core.chats.views import Views
from tabwire.core.definitions.library import Library
from tabwire.core.instance import Instance
from tabwire.core.pairing.presence import Presence
from tabwire.core.runs.conversations import Conversations
from tabwire.core.runs.engine import Engine
from tabwire.core.tools.variables import Variables
from tabwire.features import Feature, Parts
from tabwire.features.mcp.answers import Answers
from tabwire.features.mcp.auth import Authenticated
from tabwire.features.mcp.calls import Calls
from tabwire.limits import Limits
from tabwire.transport.http.deferred import Deferred
from tabwire.workers.pool import Workers

if TYPE_CHECKING:
    from fastapi import APIRouter

_WELL_KNOWN = "/.well-known/oauth-protected-resource"


async def _build(
    direct: DirectCalls,
    conversations: Conversations,
    engine: Engine,
    bots: Bots,
    views: Views,
    variables: Variables,
    workers: Workers,
    presence: Presence,
    library: Library,
    credentials: Credentials,
    limits: Limits,
    instance: Instance,
    stack: AsyncExitStack,
) -> Parts:
    calls, loop = Calls(direct, conversations, engine, presence, limits), asyncio.get_running_loop()

    def build() -> ASGIApp:
        """Runs at the first request, since the MCP library is slow to import."""
        from tabwire.features.mcp.endpoint import Endpoint

        endpoint = Endpoint(Answers(calls, bots, views, variables, workers, limits, instance.url), limits)
        presence.tab_changed.subscribe(endpoint.tools_may_have_changed)
        library.changed.subscribe(endpoint.tools_may_have_changed)
        stack.callback(asyncio.run_coroutine_threadsafe(endpoint.run_until_cancelled(), loop).cancel)
        return endpoint

    resource = credentials.sign_in.mcp if credentials.sign_in else None
    challenge, metadata = _sign_in(resource, instance.url) if resource else (None, [])
    return Parts(routes=[Route("/mcp", Authenticated(Deferred(build), credentials, challenge)), *metadata])


def _sign_in(resource: McpResource, hub_url: str) -> tuple[ASGIApp, list[Route]]:
    """The metadata belongs at the root of the host, which a hub under a path prefix is not sent. So the 401 names a
    copy under the prefix, and the standard path is served too, for a proxy that passes it on."""

    def challenge() -> ASGIApp:
        from tabwire.features.mcp import sign_in

        return sign_in.challenge(resource, f"{hub_url}{_WELL_KNOWN}/mcp")

    def metadata() -> ASGIApp:
        from tabwire.features.mcp import sign_in

        return sign_in.metadata(resource)

    document, paths = Deferred(metadata), {"/mcp", urlsplit(resource.url).path}
    return Deferred(challenge), [Route(_WELL_KNOWN + path, document, methods=["GET"]) for path in sorted(paths)]


def _api() -> "APIRouter":
    from tabwire.features.mcp.routes import router

    return router


MCP = Feature(name="mcp", build=_build, api=_api)

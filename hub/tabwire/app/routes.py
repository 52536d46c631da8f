"""The hub's routes, as one ASGI application."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from starlette.middleware.cors import CORSMiddleware
from starlette.middleware.exceptions import ExceptionMiddleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route, Router, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from tabwire.app.bodies import Bodies
from tabwire.app.monitoring import Monitor
from tabwire.core.hub import Hub
from tabwire.transport.cluster.node import Node
from tabwire.transport.http.guard import Guard
from tabwire.transport.websocket.endpoint import Sockets
from tabwire.values import Json, dumps

STATIC = Path(__file__).parent.parent / "static"

_STUDIO_POLICY = (
    "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; frame-ancestors 'none'"
)


class Files(StaticFiles):
    """Built files. Their names stay the same across versions, so browsers must ask before using a cached one."""

    def __init__(self, folder: str, **headers: str) -> None:
        super().__init__(directory=STATIC / folder, html=True, check_dir=False)
        self._headers = {"cache-control": "no-cache", "x-content-type-options": "nosniff"} | {
            name.replace("_", "-"): value for name, value in headers.items()
        }

    def file_response(self, *args: Json, **kwargs: Json) -> Response:
        response = super().file_response(*args, **kwargs)
        response.headers.update(self._headers)
        return response

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await send({"type": "websocket.close"})
            return
        await ExceptionMiddleware(GZipMiddleware(super().__call__, compresslevel=4))(scope, receive, send)


class Deferred:
    """An application that is built at its first request, since importing it would slow every start."""

    def __init__(self, build: Callable[[], ASGIApp]) -> None:
        self._build = build
        self._built: asyncio.Future[ASGIApp] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._built = self._built or asyncio.ensure_future(asyncio.to_thread(self._build))
        await (await asyncio.shield(self._built))(scope, receive, send)


def hub_routes(hub: Hub, sockets: Sockets, more: list[BaseRoute], node: Node | None) -> ASGIApp:
    monitor = Monitor(hub, sockets, node)

    async def reference(request: Request) -> Response:
        return RedirectResponse("./#/api" if "text/html" in request.headers.get("accept", "") else "api/openapi.json")

    def api() -> ASGIApp:
        from tabwire.transport.http.application import create_api

        return create_api(hub)

    routes: list[BaseRoute] = [
        WebSocketRoute("/ws", sockets),
        Route("/healthz", monitor.health),
        Route("/readyz", monitor.readiness),
        Route("/metrics", monitor.metrics),
        *more,
        Route("/api", reference),
        Mount("/api", Deferred(api)),
        Mount("/sdk", Files("sdk")),
        Mount("/", Files("studio", content_security_policy=_STUDIO_POLICY, referrer_policy="no-referrer")),
    ]
    app = node.tunnel.around(Router(routes)) if node else Router(routes)
    app = Bodies(app, hub.credentials, hub.admission, hub.limits)
    # Every origin that gets this far has passed the guard. No credential is a cookie.
    shared = CORSMiddleware(app, allow_origins=["*"], allow_methods=["*"], allow_headers=["*"])
    return Guard(shared, hub.origins, hub.limits.request_bytes)


def demo_routes(hub: Hub) -> ASGIApp:
    async def config(request: Request) -> Response:
        settings = {"hub": hub.url, "allow": sorted(hub.origins.configured | hub.origins.stored)}
        return Response(f"export default {dumps(settings)};", media_type="text/javascript")

    return Router([Route("/", RedirectResponse("map/")), Route("/config.js", config), Mount("/", Files("demo"))])

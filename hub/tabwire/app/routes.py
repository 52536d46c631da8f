"""The hub's routes, as one ASGI application."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from starlette.middleware.cors import CORSMiddleware
from starlette.middleware.exceptions import ExceptionMiddleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route, Router, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from tabwire.app.bodies import Bodies
from tabwire.app.features import FEATURES, kinds_of
from tabwire.app.monitoring import Monitor
from tabwire.core.admission.admission import Admission
from tabwire.core.auth.credentials import Credentials
from tabwire.core.auth.origins import Origins
from tabwire.core.instance import Instance
from tabwire.features import Feature
from tabwire.injection import Services
from tabwire.limits import Limits
from tabwire.models.registry import Models
from tabwire.transport.cluster.node import Node
from tabwire.transport.http.deferred import Deferred
from tabwire.transport.http.guard import Guard
from tabwire.transport.http.redirects import RelativeRedirects
from tabwire.transport.websocket.endpoint import Sockets
from tabwire.values import Json, JsonObject, dumps

if TYPE_CHECKING:
    from fastapi import FastAPI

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


class SinglePageApp(Files):
    """A path that names no file is one of the app's own routes, and gets its page."""

    def get_path(self, scope: Scope) -> str:
        path = super().get_path(scope)
        return path if Path(path).suffix else "index.html"


def _rest_api(services: Services, features: Sequence[Feature]) -> "FastAPI":
    from tabwire.transport.http.application import create_api

    return create_api(services, kinds_of(features), [feature.api() for feature in features if feature.api])


def openapi() -> JsonObject:
    """The REST API's document, which needs no running hub."""
    return _rest_api(Services(), FEATURES).openapi()


def hub_routes(
    services: Services,
    features: Sequence[Feature],
    sockets: Sockets,
    monitor: Monitor,
    feature_routes: list[BaseRoute],
    node: Node | None,
) -> ASGIApp:
    async def reference(request: Request) -> Response:
        return RedirectResponse("./#/api" if "text/html" in request.headers.get("accept", "") else "api/openapi.json")

    routes: list[BaseRoute] = [
        WebSocketRoute("/ws", sockets),
        Route("/healthz", monitor.health),
        Route("/readyz", monitor.readiness),
        Route("/metrics", monitor.metrics),
        *feature_routes,
        Route("/api", reference),
        Mount("/api", Deferred(lambda: _rest_api(services, features))),
        Mount("/sdk", Files("sdk")),
        Mount("/", Files("studio", content_security_policy=_STUDIO_POLICY, referrer_policy="no-referrer")),
    ]
    limits = services.get(Limits)
    app = node.tunnel.around(Router(routes)) if node else Router(routes)
    app = Bodies(RelativeRedirects(app), services.get(Credentials), services.get(Admission), limits)
    # Every origin that gets this far has passed the guard. No credential is a cookie.
    shared = CORSMiddleware(app, allow_origins=["*"], allow_methods=["*"], allow_headers=["*"])
    return Guard(shared, services.get(Origins), limits.request_bytes)


def demo_routes(instance: Instance, origins: Origins, models: Models) -> ASGIApp:
    async def config(request: Request) -> Response:
        allowed = sorted(origins.configured | origins.stored)
        settings = dumps({"hub": instance.url, "allow": allowed, "smallModel": models.get(None).small})
        if request.url.path.endswith(".json"):
            return Response(settings, media_type="application/json")
        return Response(f"export default {settings};", media_type="text/javascript")

    routes = [Route("/", RedirectResponse("map/")), Route("/desk", RedirectResponse("desk/"))]
    routes += [Route("/config.js", config), Route("/config.json", config)]
    return Router([*routes, Mount("/desk", SinglePageApp("demo/desk")), Mount("/", Files("demo"))])

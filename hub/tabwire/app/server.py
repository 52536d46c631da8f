"""A hub that listens on ports of its own."""

import asyncio
import errno
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from pathlib import Path
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from tabwire.app.features import FEATURES
from tabwire.app.lifespan import started
from tabwire.app.routes import demo_routes
from tabwire.app.settings import Settings
from tabwire.clock import Clock, now
from tabwire.core.definitions.base import Definition
from tabwire.core.definitions.library import Library
from tabwire.core.runs.engine import Engine
from tabwire.errors import Conflict
from tabwire.features import Feature
from tabwire.injection import Services
from tabwire.limits import Limits
from tabwire.messages import phrase
from tabwire.transport.websocket.write_coalescing import WriteCoalescingProtocol


@asynccontextmanager
async def serve(
    settings: Settings,
    *,
    load: Sequence[Definition] = (),
    files: Sequence[Path] = (),
    demo: bool = False,
    clock: Clock = now,
    features: Sequence[Feature] = FEATURES,
) -> AsyncIterator[Services]:
    """Listen until the block is left. With `demo`, the demo apps are served on the next port."""
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(_listen(settings.host, settings.port, "Is another hub running?"))
        for_demo = demo_url = None
        if demo:
            port = settings.port and settings.port + 1
            for_demo = stack.enter_context(_listen(settings.host, port, "The demo apps need the port after the hub's."))
            demo_url = settings.address(for_demo.getsockname()[1])
        settings = settings.model_copy(update={"port": listener.getsockname()[1]})

        async def prepare(library: Library) -> None:
            await library.put(load, "File")

        starting = started(settings, prepare=prepare, files=files, clock=clock, demo_url=demo_url, features=features)
        services, routes = await stack.enter_async_context(starting)
        await stack.enter_async_context(_http(routes, listener, settings.limits))
        if for_demo:
            await stack.enter_async_context(_http(services.call(demo_routes), for_demo, settings.limits))
        # Drain calls in flight while the sockets that will bring their results are still open.
        stack.push_async_callback(services.get(Engine).drain)
        yield services


def _listen(host: str, port: int, hint: str) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=4096
        )
    except OSError as error:
        cause = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
        raise Conflict(phrase("startup.cannot_listen", host=host, port=port, cause=cause, hint=hint)) from None
    # Without uvloop nothing else sets this, and a reply that follows an event would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class _Server(uvicorn.Server):
    def capture_signals(self) -> Any:
        return nullcontext()  # Signals are for whoever runs the hub.


@asynccontextmanager
async def _http(app: ASGIApp, listener: socket.socket, limits: Limits) -> AsyncIterator[None]:
    config = uvicorn.Config(
        app,
        interface="asgi3",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        backlog=4096,
        ws=WriteCoalescingProtocol,
        ws_max_size=limits.frame_bytes,
        ws_per_message_deflate=False,  # It would more than double a socket's memory.
        ws_ping_interval=None,
        timeout_graceful_shutdown=1,
    )
    server = _Server(config)
    serving = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await serving

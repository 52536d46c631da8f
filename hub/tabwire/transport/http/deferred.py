"""An ASGI application that is built at its first request."""

import asyncio
from collections.abc import Callable

from starlette.types import ASGIApp, Receive, Scope, Send


class Deferred:
    """An application that is built at its first request, since importing it would slow every start."""

    def __init__(self, build: Callable[[], ASGIApp]) -> None:
        self._build = build
        self._built: asyncio.Future[ASGIApp] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._built = self._built or asyncio.ensure_future(asyncio.to_thread(self._build))
        await (await asyncio.shield(self._built))(scope, receive, send)

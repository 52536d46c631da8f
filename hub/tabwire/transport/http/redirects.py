"""Redirects that add or drop a trailing slash, made relative.

Starlette writes them as whole URLs, from what the hub sees. Behind a proxy, that lacks the path prefix and the https.
"""

from urllib.parse import quote

from starlette.datastructures import URL, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class RelativeRedirects:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def relative(message: Message) -> None:
            if message.get("status") == 307:
                headers = MutableHeaders(scope=message)
                if (target := URL(headers.get("location", ""))).netloc == URL(scope=scope).netloc:
                    headers["location"] = _toggled(scope["path"]) + (f"?{target.query}" if target.query else "")
            await send(message)

        await self._app(scope, receive, relative if scope["type"] == "http" else send)


def _toggled(path: str) -> str:
    """The same path without its trailing slashes, or with one, as seen from that path."""
    bare = path.rstrip("/")
    name = quote(bare.rpartition("/")[2])
    return f"./{name}/" if bare == path else "../" * (len(path) - len(bare)) + name

"""Limiting the sessions of the older protocol. Few clients end theirs, so each credential's oldest are ended."""

from collections import OrderedDict

from mcp.server.streamable_http import MCP_SESSION_ID_HEADER
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_SESSIONS = 5_000
MOST_OWN_SESSIONS = 50


class Sessions:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._by_owner: OrderedDict[str, OrderedDict[str, None]] = OrderedDict()
        """In the order of their last use."""

    async def serve(self, owner: str, scope: Scope, receive: Receive, send: Send) -> None:
        async def watched(message: Message) -> None:
            accepted = message["type"] == "http.response.start" and message["status"] < 400
            if accepted and (session := Headers(raw=message["headers"]).get(MCP_SESSION_ID_HEADER)):
                await self._used(owner, session, scope)
            await send(message)

        await self._app(scope, receive, watched)

    async def _used(self, owner: str, session: str, scope: Scope) -> None:
        own = self._by_owner[owner] = self._by_owner.pop(owner, OrderedDict())
        own.pop(session, None)
        if scope["method"] != "DELETE":
            own[session] = None
        if len(self._by_owner) > MOST_SESSIONS:
            self._by_owner.popitem(last=False)
        if len(own) > MOST_OWN_SESSIONS:
            await self._end(own.popitem(last=False)[0], scope)

    async def _end(self, session: str, scope: Scope) -> None:
        """Send the DELETE that the client never sent. If the client returns, it is told to start a new session."""

        async def receive() -> Message:
            return {"type": "http.request"}

        async def ignore(message: Message) -> None:
            pass

        headers = [(MCP_SESSION_ID_HEADER.encode(), session.encode())]
        await self._app({**scope, "method": "DELETE", "headers": headers}, receive, ignore)

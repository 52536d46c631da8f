"""Authenticating requests to `/mcp`. It comes first, so that an anonymous request never starts the MCP server."""

from dataclasses import replace

from starlette.types import ASGIApp, Receive, Scope, Send

from tabwire.core.auth.bearer import REFUSED, caller, refusal
from tabwire.core.auth.credentials import Credentials
from tabwire.errors import Forbidden, TabwireError, Unauthenticated
from tabwire.messages import phrase

PERSON = "tabwire.person"


class Authenticated:
    def __init__(self, app: ASGIApp, credentials: Credentials, challenge: ASGIApp | None) -> None:
        """`challenge` answers in place of a plain 401, on a hub where a client can sign in."""
        self._challenge = challenge
        self._app = app
        self._credentials = credentials

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            if REFUSED in scope:
                raise scope[REFUSED]
            person = await caller(scope, self._credentials)
            person.require("call")
            if person.kind == "visitor":
                raise Forbidden(phrase("mcp.token_needed"))
        except TabwireError as error:
            challenge = self._challenge if isinstance(error, Unauthenticated) else None
            await (challenge or refusal(error))({**scope, REFUSED: error}, receive, send)
            return
        # Whatever its token may do elsewhere, an MCP client is a model, and may never approve for the person.
        scope[PERSON] = replace(person, scopes=("call",))
        await self._app(scope, receive, send)

"""Authenticating requests to `/mcp`. It comes first, so that an anonymous request never loads the MCP library."""

from dataclasses import replace

from starlette.types import ASGIApp, Receive, Scope, Send

from tabwire.core.auth.bearer import caller, refusal
from tabwire.core.auth.credentials import Credentials
from tabwire.errors import Forbidden, TabwireError
from tabwire.messages import phrase

PERSON = "tabwire.person"


class Authenticated:
    def __init__(self, app: ASGIApp, credentials: Credentials) -> None:
        self._app = app
        self._credentials = credentials

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            person = await caller(scope, self._credentials)
            person.require("call")
            if person.kind == "visitor":
                raise Forbidden(phrase("mcp.token_needed"))
        except TabwireError as error:
            await refusal(error)(scope, receive, send)
            return
        # Whatever its token may do elsewhere, an MCP client is a model, and may never approve for the person.
        scope[PERSON] = replace(person, scopes=("call",))
        await self._app(scope, receive, send)

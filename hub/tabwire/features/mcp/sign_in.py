"""How an MCP client finds the issuer to sign in with: the metadata of RFC 9728, and the 401 that points to it."""

from mcp.server.auth.handlers.metadata import ProtectedResourceMetadataHandler
from mcp.server.auth.middleware.bearer_auth import RequireAuthMiddleware
from mcp.shared.auth import ProtectedResourceMetadata
from pydantic import AnyHttpUrl
from starlette.datastructures import Headers
from starlette.routing import request_response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tabwire.core.auth.bearer import REFUSED, refusal
from tabwire.core.auth.sign_in import McpResource


def metadata(resource: McpResource) -> ASGIApp:
    document = ProtectedResourceMetadata.model_validate(
        {
            "resource": resource.url,
            "authorization_servers": [resource.issuer],  # As text, or a slash is added and it is another issuer.
            "scopes_supported": resource.scopes or None,
            "resource_name": "Tabwire",
        }
    )
    return request_response(ProtectedResourceMetadataHandler(document).handle)


def challenge(resource: McpResource, metadata_url: str) -> ASGIApp:
    """Answers a request that was refused with the library's challenge, and with the hub's reason as the body."""
    required = RequireAuthMiddleware(None, [], AnyHttpUrl(metadata_url), scopes_supported=resource.scopes)

    async def refuse(scope: Scope, receive: Receive, send: Send) -> None:
        response = refusal(scope[REFUSED])

        async def take_challenge(message: Message) -> None:
            if message["type"] == "http.response.start":
                response.headers["www-authenticate"] = Headers(raw=message["headers"])["www-authenticate"]

        await required({**scope, "user": None}, receive, take_challenge)
        await response(scope, receive, send)

    return refuse

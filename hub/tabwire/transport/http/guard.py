"""The one guard on Host and Origin, in front of every route."""

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tabwire.core.auth.bearer import refusal
from tabwire.core.auth.origins import ARRIVAL, Origins
from tabwire.core.definitions.origins import is_loopback
from tabwire.errors import Forbidden, TabwireError, TooLarge
from tabwire.limits import MIB
from tabwire.messages import phrase
from tabwire.protocol.frames import CloseCode
from tabwire.transport.websocket.outbox import send_close

_FORWARDING = ("forwarded", "via", "x-real-ip", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto")


class Guard:
    def __init__(self, app: ASGIApp, origins: Origins, body_bytes: int) -> None:
        self._app = app
        self._origins = origins
        self._body_bytes = body_bytes
        self._too_large = phrase("request.body_too_large", mib=body_bytes // MIB)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        try:
            self._admit(scope, headers)
            if int(headers.get("content-length", 0)) > self._body_bytes:
                raise TooLarge(self._too_large)
        except TabwireError as error:
            if scope["type"] == "http":
                await refusal(error)(scope, receive, send)
                return
            # A page cannot read why a handshake failed, but it can read why a socket was closed.
            await receive()
            await send({"type": "websocket.accept"})
            await send_close(send, CloseCode.FORBIDDEN, str(error))
            return
        await self._app(scope, self._counted(receive) if "transfer-encoding" in headers else receive, send)

    def _admit(self, scope: Scope, headers: Headers) -> None:
        host, origin = headers.get("host", ""), headers.get("origin")
        self._origins.check_host(host)
        forwarded = any(name in headers for name in _FORWARDING) or not is_loopback((scope.get("client") or [None])[0])
        try:
            scope[ARRIVAL] = self._origins.admit(host, origin, forwarded=forwarded)
        except Forbidden:
            # The SDK's files are public, and must load for the SDK to explain that the origin is not allowed.
            public = scope["type"] == "http" and scope["path"].removeprefix(scope.get("root_path", "")).startswith(
                "/sdk/"
            )
            if not public or origin == "null":
                raise

    def _counted(self, receive: Receive) -> Receive:
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > self._body_bytes:
                raise HTTPException(TooLarge.status, self._too_large)  # Any other error would be taken for bad JSON.
            return message

        return counted

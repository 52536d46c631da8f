"""Reading a body sent to `/api` or `/mcp`: only once its sender is known, and only as much as they may send."""

import asyncio
import re

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tabwire.core.admission.admission import Admission
from tabwire.core.auth.bearer import REFUSED, caller, is_mcp, refusal
from tabwire.core.auth.credentials import Credentials
from tabwire.errors import TabwireError, TooLarge, Unauthenticated
from tabwire.limits import CONTAINERS, KIB, MIB, UNAUTHENTICATED_BYTES, Limits
from tabwire.messages import phrase
from tabwire.person import OWNER, Person

_GUARDED = ("/api/", "/mcp")
_SIGN_IN = ("/api/session", "/api/extension/enrolments")
"""These exchange a code in the body for a token, so they cannot ask for one first."""
_UPLOAD = re.compile(r"/api/conversations/[^/]+/attachments")
"""Its body is a file, and is never parsed as JSON."""
_SLICE_BYTES = 64 * KIB


class Bodies:
    def __init__(self, app: ASGIApp, credentials: Credentials, admission: Admission, limits: Limits) -> None:
        self._app = app
        self._credentials = credentials
        self._admission = admission
        self._limits = limits

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, headers = scope["path"].removeprefix(scope.get("root_path", "")), Headers(scope=scope)
        length = int(headers.get("content-length", 0))
        has_body = scope["type"] == "http" and (length or "transfer-encoding" in headers)
        if not has_body or not path.startswith(_GUARDED):
            return await self._app(scope, receive, send)
        body, person = _Body(receive), None
        try:
            try:
                person = None if path in _SIGN_IN else await caller(scope, self._credentials)
                # An author's body may be a file, which its route reads within the limits on files.
                is_author, is_file = person and "author" in person.scopes, bool(_UPLOAD.fullmatch(path))
                if not is_author and not await self._read(body, length, person, is_file=is_file):
                    return None
            except TabwireError as error:
                if isinstance(error, Unauthenticated) and is_mcp(scope):  # Its 401 says where to sign in.
                    body = _Body(asyncio.get_running_loop().create_future)  # The real body is never read.
                    body.unread = b""
                    return await self._app({**scope, REFUSED: error}, body.receive, send)
                return await refusal(error)(scope, receive, send)
            return await self._app(scope, body.receive, send)
        finally:
            if person:
                self._admission.body(person, body, 0)

    async def _read(self, body: "_Body", length: int, person: Person | None, *, is_file: bool) -> bool:
        """False if the client has gone."""
        most = self._limits.attachment_bytes if is_file else self._most(person)
        chunks, size, more = [], 0, True
        if person and length <= most:
            self._admission.announced_body(person, length)
        while more and max(length, size) <= most:
            message = await body.receive()
            if message["type"] != "http.request":
                return False
            chunks.append(message.get("body", b""))
            size, more = size + len(chunks[-1]), message.get("more_body", False)
            if person:
                self._admission.body(person, body, size)
        if max(length, size) > most:
            limit = f"{most / MIB:g} MiB" if person else f"{most // KIB} KiB"
            raise TooLarge(phrase("request.too_large", limit=limit))
        body.unread = b"".join(chunks)
        chunks.clear()
        if size > CONTAINERS and not is_file and await asyncio.to_thread(_has_too_many_containers, body.unread):
            raise TooLarge(phrase("request.too_many_containers", most=CONTAINERS))
        return True

    def _most(self, person: Person | None) -> int:
        if person is None:
            return UNAUTHENTICATED_BYTES
        limits = self._limits
        return limits.request_bytes if person.user == OWNER else min(limits.request_bytes, limits.frame_bytes)


class _Body:
    """Hands what has been read here on to the route."""

    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self.unread: bytes | None = None

    async def receive(self) -> Message:
        if self.unread is None:
            return await self._receive()
        body, self.unread = self.unread, None
        return {"type": "http.request", "body": body}


def _has_too_many_containers(text: bytes) -> bool:
    """Three bytes of JSON can be an empty object of 64 bytes in memory, so a body's size is no bound on its cost."""
    if _brackets(text) <= CONTAINERS:
        return False
    if b"\0" in text:  # UTF-16, in which a quote's byte need not be a quote.
        return True
    text = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    count = in_string = 0
    for start in range(0, len(text), _SLICE_BYTES):
        parts = text[start : start + _SLICE_BYTES].split(b'"')
        if (count := count + _brackets(b"".join(parts[in_string::2]))) > CONTAINERS:
            return True
        in_string = (in_string + len(parts) - 1) % 2
    return False


def _brackets(text: bytes) -> int:
    return text.count(b"{") + text.count(b"[")

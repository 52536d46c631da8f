"""`/channels/<name>`, where messages come in. A request is authenticated by its signature, not by a token."""

from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response

from tabwire.core.definitions.library import Library
from tabwire.errors import TabwireError, TooLarge
from tabwire.features.channels.adapter import AdapterFor
from tabwire.features.channels.outbox import Outbox
from tabwire.features.channels.receiver import Receiver
from tabwire.features.channels.spec import Channel
from tabwire.limits import MIB
from tabwire.messages import phrase

BODY_BYTES = 3 * MIB
"""The most that WhatsApp sends."""


class Endpoint:
    def __init__(self, library: Library, adapter_for: AdapterFor, receiver: Receiver, outbox: Outbox) -> None:
        self._library = library
        self._adapter_for = adapter_for
        self._receiver = receiver
        self._outbox = outbox

    async def handle(self, request: Request) -> Response:
        try:
            channel, _ = self._library.published(Channel, request.path_params["name"])
            adapter = self._adapter_for(channel)
            if request.method != "POST":
                challenge = await adapter.handshake(request.query_params)
                return PlainTextResponse(challenge, headers={"x-content-type-options": "nosniff"})
            messages, receipts = await adapter.read(request.headers, await _body(request))
            if messages:
                await self._receiver.receive(channel, messages)
            if receipts:
                await self._outbox.record_receipts(channel, receipts)
        except TabwireError as error:
            return JSONResponse(error.on_wire(), error.status)
        return JSONResponse({"received": len(messages)})


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > BODY_BYTES:
            raise TooLarge(phrase("channels.delivery_too_large", mib=BODY_BYTES // MIB))
    return bytes(body)

"""`/channels/<name>`, where messages come in. A signature stands in for a token."""

from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response

from tabwire.core.hub import Hub
from tabwire.errors import TabwireError, TooLarge
from tabwire.features.channels.adapters import wire_of
from tabwire.features.channels.outbox import Courier
from tabwire.features.channels.senders import Senders
from tabwire.features.channels.spec import Channel
from tabwire.limits import MIB

BODY_BYTES = 3 * MIB
"""The most that WhatsApp sends."""


async def answer(hub: Hub, senders: Senders, courier: Courier, request: Request) -> Response:
    try:
        channel, _ = hub.library.published(Channel, request.path_params["name"])
        wire = wire_of(hub, channel)
        if request.method != "POST":
            challenge = await wire.handshake(request.query_params)
            return PlainTextResponse(challenge, headers={"x-content-type-options": "nosniff"})
        messages, receipts = await wire.read(request.headers, await _body(request))
        if messages:
            await senders.receive(channel, messages)
        if receipts:
            await courier.note(channel, receipts)
    except TabwireError as error:
        return JSONResponse(error.on_wire(), error.status)
    return JSONResponse({"received": len(messages)})


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > BODY_BYTES:
            raise TooLarge(f"A delivery may hold {BODY_BYTES // MIB} MiB.")
    return bytes(body)

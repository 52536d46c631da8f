"""The generic channel: JSON both ways, signed according to Standard Webhooks (standardwebhooks.com)."""

import base64
import binascii
import hmac
import re
from collections.abc import Mapping
from typing import Self

from pydantic import ConfigDict, model_validator

from tabwire.documented import Documented
from tabwire.errors import NotFound, Unauthenticated
from tabwire.features.channels.adapter import (
    SEND_SECONDS,
    Adapter,
    Inbound,
    Outgoing,
    Receipt,
    SendFailure,
    parsed,
    same,
)
from tabwire.messages import phrase
from tabwire.protocol.shapes import Id
from tabwire.values import dumps

_TOLERANCE_SECONDS = 300


class _Message(Documented):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    sender: Id
    name: str = ""
    text: str | None = None
    button: str | None = None

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if (self.text is None) == (self.button is None):
            raise ValueError("give text or button, and not both")
        return self


class WebhookAdapter(Adapter):
    async def read(self, headers: Mapping[str, str], body: bytes) -> tuple[list[Inbound], list[Receipt]]:
        id, at = headers.get("webhook-id", ""), headers.get("webhook-timestamp", "")
        expected = await self._signature(id, at, body)
        # The header holds several signatures while the other side rotates its secret.
        if not id or not any(same(each, expected) for each in headers.get("webhook-signature", "").split()):
            raise Unauthenticated(phrase("channels.bad_signature"))
        if not re.fullmatch(r"[0-9]{1,12}", at) or abs(int(at) - self._clock() / 1000) > _TOLERANCE_SECONDS:
            raise Unauthenticated(phrase("channels.bad_timestamp"))
        message = parsed(_Message, body)
        return [Inbound(id=id, address=message.sender, **message.model_dump())], []

    async def send(self, id: str, conversation: str, address: str, message: Outgoing) -> SendFailure | None:
        # The body has `to` and no `sender`, so that a signed reply cannot be replayed as an inbound message.
        buttons = [button.model_dump() for button in message.buttons]
        body = dumps({"to": address, "conversation": conversation, "text": message.text, "buttons": buttons}).encode()
        at = str(self._clock() // 1000)
        signed = {"webhook-id": id, "webhook-timestamp": at, "webhook-signature": await self._signature(id, at, body)}
        reply = await self._http.request(
            "POST",
            self._channel.webhook.reply_url or "",
            headers={"content-type": "application/json", **signed},
            body=body,
            public_only=False,
            seconds=SEND_SECONDS,
            redirects=0,
        )
        return None if reply.ok else SendFailure.of(reply)

    async def _signature(self, id: str, at: str, body: bytes) -> str:
        secret = await self._secret(name := self._channel.webhook.secret)
        try:
            key = base64.b64decode(secret[6:], validate=True) if secret.startswith("whsec_") else secret.encode()
        except binascii.Error:
            raise NotFound(phrase("channels.secret_not_base64", name=name)) from None
        return f"v1,{base64.b64encode(hmac.digest(key, f'{id}.{at}.'.encode() + body, 'sha256')).decode()}"

"""The WhatsApp Cloud API: its webhooks, and sending messages through it."""

import hmac
import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from tabwire.documented import Documented
from tabwire.errors import Forbidden, Invalid, Unauthenticated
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
from tabwire.features.channels.whatsapp_text import fit
from tabwire.messages import phrase
from tabwire.protocol.shapes import Id
from tabwire.values import Json, JsonObject

logger = logging.getLogger(__name__)

M = TypeVar("M", bound=BaseModel)
_MaybeId = Annotated[Id | None, BeforeValidator(lambda id: id or None)]

_TRANSIENT = {1, 2, 4, 80007, 130429, 131000, 131016, 131056, 131057, 133004, 2494100}
"""The codes for throttling and outages. They come with the status 400 too."""
_UNANSWERED = {"reaction", "system", "request_welcome"}
"""Message types that need no answer."""


class _Error(Documented):
    code: int = 0
    title: str = ""
    message: str = ""
    error_data: Json = None

    def __str__(self) -> str:
        details = self.error_data.get("details") if isinstance(self.error_data, dict) else None
        return f"WhatsApp error {self.code}: {details or self.message or self.title}"[:500]


class _Failure(Documented):
    error: _Error


class _Part(Documented):
    """The text fields of a message, a button or a profile."""

    id: str | None = None
    body: str | None = None
    text: str | None = None
    title: str | None = None
    name: str | None = None


class _Interactive(Documented):
    button_reply: _Part = _Part()
    list_reply: _Part = _Part()


class _Message(Documented):
    id: str
    phone: _MaybeId = Field(None, alias="from")
    """Left out or empty for someone who has a username and hides their number."""
    from_user_id: _MaybeId = None
    group_id: str | None = None
    timestamp: int = 0
    type: str = ""
    text: _Part = _Part()
    button: _Part = _Part()
    interactive: _Interactive = _Interactive()


class _Status(Documented):
    status: str
    biz_opaque_callback_data: Id | None = None
    errors: list[_Error] = []


class _Contact(Documented):
    wa_id: str | None = None
    user_id: str | None = None
    profile: _Part = _Part()


class _Value(Documented):
    metadata: JsonObject = {}
    contacts: list[Json] = []
    messages: list[Json] = []
    statuses: list[Json] = []


class _Change(Documented):
    field: str = ""
    value: Json = None


class _Entry(Documented):
    changes: list[_Change] = []


class _Notification(Documented):
    entry: list[_Entry]


def _valid_json(value: Json) -> bytes:
    """Replace lone surrogates, which a strict parser refuses. A truncated name may end in half an emoji."""
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")


def _readable(model: type[M], items: list[Json]) -> Iterator[M]:
    """Skip invalid items. Meta batches many people's messages, and retries the whole batch for days if it fails."""
    for item in items:
        try:
            yield model.model_validate(item)
        except ValidationError as error:
            logger.error("A part of a WhatsApp delivery is left out. Its %s is unreadable.", error.errors()[0]["loc"])


def _inbound(value: _Value) -> Iterator[tuple[int, Inbound]]:
    names = {id: each.profile.name for each in _readable(_Contact, value.contacts) for id in (each.wa_id, each.user_id)}
    for message in _readable(_Message, value.messages):
        sender = message.from_user_id or message.phone
        if sender is None or message.group_id or message.type in _UNANSWERED:
            continue
        yield (
            message.timestamp,
            Inbound(
                id=message.id,
                sender=sender,
                address=message.phone or sender,
                name=names.get(sender) or names.get(message.phone or sender) or "",
                text=message.text.body or message.button.text or message.interactive.list_reply.title,
                button=message.interactive.button_reply.id,
                sent_at=message.timestamp * 1000,
            ),
        )


def _receipts(value: _Value) -> Iterator[Receipt]:
    for each in _readable(_Status, value.statuses):
        if each.biz_opaque_callback_data and each.status in ("sent", "delivered", "read", "failed"):
            error = str(each.errors[0]) if each.errors else None
            yield Receipt(each.biz_opaque_callback_data, each.status, error)  # type: ignore[arg-type]


class WhatsAppAdapter(Adapter):
    receipt_seconds = 60
    window_hours = 24

    async def handshake(self, query: Mapping[str, str]) -> str:
        token = await self._secret(self._channel.whatsapp.verify_token)
        if query.get("hub.mode") != "subscribe" or not same(query.get("hub.verify_token", ""), token):
            raise Forbidden(phrase("channels.bad_verify_token"))
        return query.get("hub.challenge", "")

    async def read(self, headers: Mapping[str, str], body: bytes) -> tuple[list[Inbound], list[Receipt]]:
        settings = self._channel.whatsapp
        signature = hmac.digest((await self._secret(settings.app_secret)).encode(), body, "sha256").hex()
        if not same(headers.get("x-hub-signature-256", ""), f"sha256={signature}"):
            raise Unauthenticated(phrase("channels.bad_whatsapp_signature"))
        with suppress(ValueError, RecursionError):
            body = _valid_json(json.loads(body))
        changes = [change for entry in parsed(_Notification, body).entry for change in entry.changes]
        values = [parsed(_Value, _valid_json(change.value)) for change in changes if change.field == "messages"]
        # A Meta app's webhook receives the events of all its phone numbers.
        values = [value for value in values if str(value.metadata.get("phone_number_id")) == settings.phone_number_id]
        timed = sorted((each for value in values for each in _inbound(value)), key=lambda each: each[0])
        return [message for _, message in timed], [each for value in values for each in _receipts(value)]

    def fit(self, message: Outgoing) -> list[Outgoing]:
        return fit(message)

    async def send(self, id: str, conversation: str, address: str, message: Outgoing) -> SendFailure | None:
        settings = self._channel.whatsapp
        body: JsonObject = {"messaging_product": "whatsapp", "recipient_type": "individual"}
        body["to" if address.isdecimal() else "recipient"] = address
        body["biz_opaque_callback_data"] = id  # Status events carry it, and may arrive before the response.
        if message.buttons:
            action = {"buttons": [{"type": "reply", "reply": button.model_dump()} for button in message.buttons]}
            interactive = {"type": "button", "body": {"text": message.text}, "action": action}
            body |= {"type": "interactive", "interactive": interactive}
        else:
            body |= {"type": "text", "text": {"body": message.text}}
        reply = await self._http.request(
            "POST",
            f"{settings.api_url.rstrip('/')}/{settings.phone_number_id}/messages",
            headers={"authorization": f"Bearer {await self._secret(settings.access_token)}"},
            json=body,
            public_only=False,
            seconds=SEND_SECONDS,
            redirects=0,
        )
        if reply.ok:
            return None
        with suppress(Invalid):
            error = parsed(_Failure, reply.body).error
            return SendFailure.of(reply, str(error), transient=error.code in _TRANSIENT)
        return SendFailure.of(reply)

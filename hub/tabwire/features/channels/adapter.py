"""The interface that each type of channel implements, and the messages that pass through it."""

import hmac
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError

from tabwire.clock import Clock
from tabwire.documented import Documented
from tabwire.errors import Invalid, NotFound
from tabwire.features.channels.spec import Channel
from tabwire.messages import phrase
from tabwire.net import Http, Reply
from tabwire.protocol.shapes import Id
from tabwire.store.secrets import Secrets

M = TypeVar("M", bound=BaseModel)

Delivery = Literal["held", "queued", "sending", "sent", "delivered", "read", "failed"]
"""`held` waits for the sender to write again, since the service's reply window has closed."""

SEND_SECONDS = 20


class Inbound(Documented):
    """A message from a sender. With neither text nor a button, it is of an unsupported type, such as an image."""

    id: str
    sender: Id
    address: Id
    """Where replies go."""
    name: str = ""
    text: str | None = None
    button: str | None = None
    sent_at: int | None = None


class ReplyButton(Documented):
    id: str
    title: str


@dataclass(frozen=True, slots=True)
class Outgoing:
    text: str
    buttons: list[ReplyButton] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Receipt:
    """A delivery receipt for a reply that was sent."""

    id: str
    status: Delivery
    error: str | None = None


@dataclass(frozen=True, slots=True)
class SendFailure:
    """Why a reply could not be sent."""

    reason: str
    transient: bool
    retry_after: float = 0
    in_doubt: bool = False
    """Whether the other side may have received it anyway."""

    @classmethod
    def of(cls, reply: Reply, detail: str = "", *, transient: bool = False) -> "SendFailure":
        wait = reply.headers.get("retry-after", "")
        busy = reply.status in (408, 429) or reply.status >= 500
        reason = f"It was refused with the status {reply.status}. {detail}".strip()
        return cls(reason, busy or transient, float(wait) if wait.isdecimal() else 0, reply.status in (502, 504))


class Adapter(ABC):
    receipt_seconds = 0
    """How long to wait for a receipt before resending a reply in doubt. For services that do not drop duplicates."""

    window_hours: int | None = None
    """For how long after a sender's last message the service takes replies."""

    def __init__(self, channel: Channel, secrets: Secrets, http: Http, clock: Clock) -> None:
        self._channel = channel
        self._secrets = secrets
        self._http = http
        self._clock = clock

    def window_closes_at(self, heard_at: int | None) -> int | None:
        return heard_at + self.window_hours * 3_600_000 if heard_at and self.window_hours else None

    async def handshake(self, query: Mapping[str, str]) -> str:
        """Answer the GET by which a service verifies the webhook's address."""
        raise NotFound(phrase("channels.post_only"))

    @abstractmethod
    async def read(self, headers: Mapping[str, str], body: bytes) -> tuple[list[Inbound], list[Receipt]]:
        """Verify the request's signature, then parse its body."""

    def fit(self, message: Outgoing) -> list[Outgoing]:
        """Split a message into parts that are within the service's limits."""
        return [message]

    @abstractmethod
    async def send(self, id: str, conversation: str, address: str, message: Outgoing) -> SendFailure | None:
        """`id` is an idempotency key: it is the same at every attempt. Raises `RequestFailed` if no response came."""

    async def _secret(self, name: str | None) -> str:
        if missing := self._channel.missing():
            raise NotFound(phrase("channels.not_connected", channel=self._channel.name, missing=", ".join(missing)))
        if not (value := await self._secrets.get(name or "")):
            raise NotFound(phrase("channels.secret_empty", name=name))
        return value


AdapterFor = Callable[[Channel], Adapter]


def same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


def parsed(model: type[M], body: bytes) -> M:
    try:
        return model.model_validate_json(body)
    except ValidationError as error:
        first = error.errors()[0]
        raise Invalid(
            phrase("channels.bad_body", where=".".join(map(str, first["loc"])) or "The body", problem=first["msg"])
        ) from None

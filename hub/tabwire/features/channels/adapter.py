"""What every type of channel must be able to do."""

import hmac
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from tabwire.core.hub import Hub
from tabwire.errors import Invalid, NotFound
from tabwire.features.channels.senders import Inbound
from tabwire.features.channels.spec import Channel
from tabwire.features.channels.threads import Delivery, ReplyButton
from tabwire.net import Reply

M = TypeVar("M", bound=BaseModel)

SEND_SECONDS = 20


@dataclass(frozen=True, slots=True)
class Outgoing:
    text: str
    buttons: list[ReplyButton] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Receipt:
    """News of a reply that was sent."""

    id: str
    status: Delivery
    error: str | None = None


@dataclass(frozen=True, slots=True)
class Refusal:
    """Why a reply was not taken."""

    reason: str
    transient: bool
    retry_after: float = 0
    in_doubt: bool = False
    """It may have been taken all the same."""

    @classmethod
    def of(cls, reply: Reply, detail: str = "", *, transient: bool = False) -> "Refusal":
        wait = reply.headers.get("retry-after", "")
        busy = reply.status in (408, 429) or reply.status >= 500
        reason = f"It was refused with the status {reply.status}. {detail}".strip()
        return cls(reason, busy or transient, float(wait) if wait.isdecimal() else 0, reply.status in (502, 504))


class Wire(ABC):
    receipt_seconds = 0
    """How long a reply in doubt waits for its receipt, where the other side would deliver a second copy too."""

    def __init__(self, hub: Hub, channel: Channel) -> None:
        self._hub = hub
        self._channel = channel

    async def handshake(self, query: Mapping[str, str]) -> str:
        """The answer to a GET."""
        raise NotFound("This channel takes only POST.")

    @abstractmethod
    async def read(self, headers: Mapping[str, str], body: bytes) -> tuple[list[Inbound], list[Receipt]]:
        """Check the signature, and only then look at the body."""

    def fit(self, message: Outgoing) -> list[Outgoing]:
        """The message in as many parts as it takes."""
        return [message]

    @abstractmethod
    async def send(self, id: str, conversation: str, address: str, message: Outgoing) -> Refusal | None:
        """`id` is the same at every attempt. Raises `RequestFailed` if no reply came."""

    async def _secret(self, name: str | None) -> str:
        if missing := self._channel.missing():
            raise NotFound(f'The channel "{self._channel.name}" is not connected yet. It lacks: {", ".join(missing)}.')
        if not (value := await self._hub.secrets.get(name or "")):
            raise NotFound(f'The secret "{name}" is empty. Set it in the Studio, under Settings.')
        return value


def same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


def parsed(model: type[M], body: bytes) -> M:
    try:
        return model.model_validate_json(body)
    except ValidationError as error:
        first = error.errors()[0]
        raise Invalid(f"{'.'.join(map(str, first['loc'])) or 'The body'}: {first['msg']}") from None

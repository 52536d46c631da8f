"""What a model request costs: reserved before it is sent, and settled however it ends."""

from typing import NamedTuple, Protocol

import orjson

from tabwire.core.conversations.conversation import Conversation
from tabwire.models.interface import ModelRequest
from tabwire.models.transcript import images_in
from tabwire.person import Person

IMAGE_CHARS = 6_000
"""The length of a text that costs about as many tokens as one image."""
BYTES_PER_TOKEN = 4


class Cost(NamedTuple):
    input_tokens: int
    output_tokens: int
    milliseconds: int
    cache_read_tokens: int = 0
    """These and `cache_write_tokens` are part of `input_tokens`."""
    cache_write_tokens: int = 0


class Reservation(Protocol):
    def settle(self, cost: Cost, conversation: Conversation | None) -> None:
        """Charge the request. With a conversation, that is stored in the same transaction as the reply."""

    def release(self) -> None:
        """Charge nothing: the request was never sent, or the provider refused it."""


class Meter(Protocol):
    async def reserve(self, person: Person, bot: str, model: str, request: ModelRequest) -> Reservation:
        """Raises `RateLimited` if a budget is spent."""

    def history_bytes(self, person: Person, bot: str) -> int | None:
        """The longest history that this person's budgets can bear. None if they have none."""


def request_bytes(request: ModelRequest) -> int:
    """The size of all that the model reads, tool definitions included. An image counts as text of the same cost."""
    images = sum(IMAGE_CHARS - len(image["data"]) for message in request.messages for image in images_in(message))
    return len(orjson.dumps([request.system, request.messages, request.tools, request.output])) + images


def estimated_tokens(size: int) -> int:
    """The tokens in `size` bytes of text, for when the provider reported no count, as after Stop."""
    return -(-size // BYTES_PER_TOKEN)

"""What a conversation's log holds of its attached files. Their bytes are in the store, and never in the log."""

from collections.abc import Sequence
from typing import NotRequired, TypedDict

from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.facts import Fact
from tabwire.errors import Invalid
from tabwire.messages import phrase
from tabwire.protocol.attachments import Attachment
from tabwire.values import JsonObject


class Held(TypedDict):
    """A value that was read from a file, and stored under a handle. See `files.attachments.Content`."""

    handle: str
    about: str
    excerpt: str
    whole: bool


class StoredFile(TypedDict):
    """It is written once, when the upload ends, so a call that names it always gets the same bytes."""

    key: str
    """Names its rows in the store. It is random, and whoever is given it may fetch the file for a call."""
    handle: str
    """Stands for the file itself, in a command's arguments."""
    shown: JsonObject
    """Its `Attachment`."""
    contents: list[Held]
    image: NotRequired[tuple[str, int, int]]
    """The media type, longest side and bytes of the copy for the model."""
    thumbnail: NotRequired[str]
    """Its media type."""


FILES = Fact[StoredFile | None]("attachment")
"""By the id that the client gave it. None once it has been removed."""


def any_attached(conversation: Conversation) -> bool:
    return bool(FILES.all(conversation))


def attachments_named(conversation: Conversation, ids: Sequence[str]) -> list[Attachment]:
    files = [FILES.get(conversation, id) for id in dict.fromkeys(ids)]
    if None in files:
        raise Invalid(phrase("attachment.not_found"))
    return [Attachment(**file["shown"]) for file in files if file]

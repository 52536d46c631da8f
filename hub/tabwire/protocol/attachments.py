"""Files that a person attaches to a message."""

from typing import Literal

from tabwire.limits import KIB
from tabwire.protocol.shapes import Shape

PART_BYTES = 512 * KIB
"""A file travels in parts of this size, bar the last."""


class Attachment(Shape):
    id: str
    name: str
    media_type: str
    size: int
    kind: Literal["image", "table", "text"]
    """How it was read. An image has a thumbnail."""
    handle: str | None = None
    """Stands for the file in a command's arguments."""
    rows: int | None = None
    notes: list[str] | None = None
    """What was left out or assumed in reading it."""


class Uploaded(Shape):
    parts: int
    """How many parts the hub has, which is also the number of the next to send."""
    attachment: Attachment | None = None
    """Set once the file is whole and has been read."""


class FilePart(Shape):
    name: str
    media_type: str
    parts: int
    """How many there are."""
    data: str
    """In base64."""

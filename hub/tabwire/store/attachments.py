"""The bytes of attached files. They are stored in parts, so that no write or frame is long."""

from collections.abc import Iterator, Sequence
from typing import Literal

from sqlalchemy import ColumnElement, Connection, LargeBinary, Text, cast, delete, func, select, update

from tabwire.store.database import Database
from tabwire.store.rows import Insert, Write
from tabwire.store.tables.conversations import attachment_parts, conversations, handles

Copy = Literal["original", "image", "thumbnail"]
"""`image` is an image as it is sent to the model."""

PART = Insert(attachment_parts, update=())

_columns = attachment_parts.c


def part_rows(conversation: str, file: str, copy: Copy, parts: Sequence[bytes], first: int = 0) -> Iterator[Write]:
    return ((PART, (conversation, file, copy, number, data)) for number, data in enumerate(parts, first))


async def read_parts(database: Database, conversation: str, file: str, copy: Copy, number: int | None = None) -> bytes:
    """One part or, with no `number`, all of them joined."""
    query = select(_columns.data).where(_columns.conversation == conversation, _columns.file == file)
    query = query.where(_columns.copy == copy, *([] if number is None else [_columns.number == number]))
    return await database.read(lambda connection: b"".join(connection.scalars(query.order_by(_columns.number))))


def delete_file(connection: Connection, conversation: str, file: str, values: Sequence[str]) -> int:
    """Delete a file's parts and the handles that hold its `values`. Returns the bytes that this frees."""
    parts = delete(attachment_parts).where(_columns.conversation == conversation, _columns.file == file)
    held = delete(handles).where(handles.c.conversation == conversation, handles.c.id.in_(values))
    size: int = sum(connection.scalars(parts.returning(func.length(_columns.data))))
    size += sum(connection.scalars(held.returning(_bytes_of(connection))))
    own = update(conversations).where(conversations.c.id == conversation)
    connection.execute(own.values(size=conversations.c.size - size))
    return size


def _bytes_of(connection: Connection) -> ColumnElement[int]:
    """Of a handle's value. SQLite has `octet_length` only from 3.43."""
    text = cast(handles.c.value, Text)
    return func.length(cast(text, LargeBinary)) if connection.dialect.name == "sqlite" else func.octet_length(text)

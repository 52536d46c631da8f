"""An export: a zip archive that is written as it is read, so that memory holds one page of it at a time."""

import asyncio
import re
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Sequence
from typing import IO, cast
from zipfile import ZIP_DEFLATED, ZipFile

import orjson

from tabwire.clock import Clock
from tabwire.core.conversations.attachments import StoredFile
from tabwire.store.attachments import read_parts
from tabwire.store.database import Database
from tabwire.store.tables.conversations import log
from tabwire.store.user_data import Page, Subject, UserData, in_conversations
from tabwire.values import JsonObject, dumps

_NOT_IN_A_FILE_NAME = re.compile(r'[\x00-\x1f/\\:*?"<>|]')
_NAME_CHARS = 60


class _Output:
    """What the archive has written and nobody has taken yet."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def write(self, data: bytes) -> int:
        self._parts.append(data)
        return len(data)

    def flush(self) -> None:
        pass

    def take(self) -> bytes:
        parts, self._parts = self._parts, []
        return b"".join(parts)


class Exporter:
    def __init__(self, database: Database, parts: Sequence[UserData], clock: Clock) -> None:
        self._database = database
        self._parts = parts
        self._clock = clock

    async def archive(self, subject: Subject) -> AsyncIterator[bytes]:
        output = _Output()
        with ZipFile(cast(IO[bytes], output), "w", ZIP_DEFLATED) as archive:
            async for name, chunks in self._files(subject):
                if (first := await anext(chunks, None)) is None:
                    continue
                with archive.open(name, "w", force_zip64=True) as file:
                    await asyncio.to_thread(file.write, first)
                    async for chunk in chunks:
                        yield output.take()
                        await asyncio.to_thread(file.write, chunk)
        yield output.take()

    async def _files(self, subject: Subject) -> AsyncIterator[tuple[str, AsyncIterator[bytes]]]:
        counts: Counter[str] = Counter()
        attached: dict[tuple[str, str], StoredFile | None] = {}

        async def lines(name: str, pages: AsyncIterator[Page]) -> AsyncIterator[bytes]:
            async for page in pages:
                if page:
                    counts[name] += len(page)
                    yield await asyncio.to_thread(_as_lines, page)

        async def messages() -> AsyncIterator[Page]:
            async for commits in in_conversations(log, at_once=50).export(self._database, subject):
                attached.update(_attachments_in(commits))
                yield list(_messages_in(commits))

        async def summary() -> AsyncIterator[bytes]:
            about = {"user": subject.user, "tenant": subject.tenant, "exported_at": self._clock(), "counts": counts}
            yield orjson.dumps(about, option=orjson.OPT_INDENT_2)

        yield "messages.jsonl", lines("messages", messages())
        for part in self._parts:
            yield f"{part.name}.jsonl", lines(part.name, part.export(self._database, subject))
        for (conversation, _), file in attached.items():
            if file:
                counts["attachments"] += 1
                name = _NOT_IN_A_FILE_NAME.sub("_", file["shown"]["name"])[-_NAME_CHARS:]
                yield f"attachments/{conversation}/{counts['attachments']}-{name}", self._bytes(conversation, file)
        yield "export.json", summary()

    async def _bytes(self, conversation: str, file: StoredFile) -> AsyncIterator[bytes]:
        number = 0
        while part := await read_parts(self._database, conversation, file["key"], "original", number):
            yield part
            number += 1


def _as_lines(page: Page) -> bytes:
    return "".join(f"{dumps(row)}\n" for row in page).encode()


def _messages_in(commits: Page) -> Iterator[JsonObject]:
    for commit in commits:
        for event in commit["events"]:
            if event["type"] == "message":
                said = {field: event[field] for field in ("role", "name", "text", "attachments") if field in event}
                yield {"conversation": commit["conversation"], "at": commit["at"], **said}


def _attachments_in(commits: Page) -> Iterator[tuple[tuple[str, str], StoredFile | None]]:
    for commit in commits:
        for kind, key, *value in commit["notes"]:
            if kind == "fact" and key.startswith("attachment:"):
                yield (commit["conversation"], key), value[0]

"""Sending a file to attach, and fetching those in a call's arguments."""

import asyncio
import base64
import re
from pathlib import Path
from typing import NamedTuple

from tabwire.client.link import Link
from tabwire.protocol.attachments import PART_BYTES
from tabwire.values import Json, new_id

_REFERENCE = re.compile(r"tabwire-file:(\w+)/(\w+)")


class File(NamedTuple):
    """What a command gets for a parameter with the format `binary`."""

    name: str
    media_type: str
    data: bytes


async def upload(link: Link, conversation: str, path: Path) -> str:
    """Returns the attachment's id."""
    data = await asyncio.to_thread(path.read_bytes)
    file, part = {"id": (id := new_id()), "name": path.name, "size": len(data)}, 0
    while True:
        piece = base64.b64encode(data[part * PART_BYTES : (part + 1) * PART_BYTES]).decode()
        uploaded = await link.request("upload", conversation=conversation, **file, part=part, data=piece)
        if uploaded.get("attachment"):
            return id
        part = uploaded["parts"]


async def with_files(link: Link, value: Json) -> Json:
    """The value with a `File` in place of each reference to one."""
    if isinstance(value, dict):
        return {name: await with_files(link, part) for name, part in value.items()}
    if isinstance(value, list):
        return [await with_files(link, part) for part in value]
    if not isinstance(value, str) or not (reference := _REFERENCE.fullmatch(value)):
        return value
    pieces: list[bytes] = []
    while True:
        part = await link.request("read_file", conversation=reference[1], key=reference[2], part=len(pieces))
        pieces.append(base64.b64decode(part["data"]))
        if len(pieces) == part["parts"]:
            return File(part["name"], part["media_type"], b"".join(pieces))

"""Uploading the files that a person attaches to a message, and giving them back to those who may have them."""

import base64
import binascii
import mimetypes
import re
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypedDict

from tabwire.core.admission.admission import Admission
from tabwire.core.agent.bots import Bots
from tabwire.core.chats.chats import Chats
from tabwire.core.conversations.attachments import FILES, Held, StoredFile
from tabwire.core.conversations.conversation import Conversation, gone
from tabwire.core.conversations.facts import Fact
from tabwire.core.runs.conversations import Conversations
from tabwire.core.tools import handles
from tabwire.core.tools.authority import Authority
from tabwire.core.tools.file_arguments import file_named_by, reference_to
from tabwire.errors import Conflict, Invalid, NotFound, TooLarge
from tabwire.invisible import reveal
from tabwire.messages import phrase
from tabwire.models.registry import Models
from tabwire.person import Person
from tabwire.protocol.attachments import PART_BYTES, Attachment, FilePart, Uploaded
from tabwire.protocol.requests import ReadAttachment, ReadFile, Upload
from tabwire.store.attachments import part_rows
from tabwire.values import dumps, new_id
from tabwire.workers.pool import Workers

if TYPE_CHECKING:
    from tabwire.files.attachments import Reading

_NAME_CHARS = 150
_MEDIA_TYPE = re.compile(r"[\w.+-]{1,60}/[\w.+-]{1,100}", re.ASCII)


class NewFile(NamedTuple):
    id: str
    name: str
    media_type: str
    size: int


class _Upload(TypedDict):
    key: str
    name: str
    size: int
    parts: int
    """How many are stored."""


_UPLOADS = Fact[_Upload | None]("upload")
"""The files that are not yet whole, by id. It is in the log, so that an upload goes on after a restart."""


def _count_parts(size: int) -> int:
    return -(-size // PART_BYTES)


def _tidied(file: NewFile) -> NewFile:
    """A name with no folder, and with nothing hidden in it, since a card shows it. The type is the client's word."""
    name = reveal(" ".join(re.split(r"[/\\]", file.name)[-1].split())) or "file"
    if len(name) > _NAME_CHARS:
        name = f"{name[: _NAME_CHARS - 21]}…{name[-20:]}"
    media_type = file.media_type.partition(";")[0].strip().lower()
    if not _MEDIA_TYPE.fullmatch(media_type):
        media_type = mimetypes.guess_type(name)[0] or "application/octet-stream"
    return file._replace(name=name, media_type=media_type)


class Attachments:
    def __init__(
        self,
        conversations: Conversations,
        chats: Chats,
        bots: Bots,
        models: Models,
        authority: Authority,
        admission: Admission,
        workers: Workers,
    ) -> None:
        self._conversations = conversations
        self._logs = conversations.logs
        self._chats = chats
        self._bots = bots
        self._models = models
        self._authority = authority
        self._admission = admission
        self._workers = workers

    async def upload_part(self, person: Person, conversation: Conversation, request: Upload) -> Uploaded:
        self._admission.check_file_count(request.files)
        try:
            data = base64.b64decode(request.data, validate=True)
        except (binascii.Error, ValueError):
            raise Invalid(phrase("attachment.bad_part", size=PART_BYTES)) from None
        file = NewFile(request.id, request.name, request.media_type, request.size)
        return await self._receive(person, conversation, file, request.part, data)

    async def upload(self, person: Person, conversation: Conversation, file: NewFile, data: bytes) -> Attachment:
        """A whole file at once. It is stored part by part all the same, so that other writes can come between."""
        part = 0
        while True:
            piece = data[part * PART_BYTES : (part + 1) * PART_BYTES]
            uploaded = await self._receive(person, conversation, file, part, piece)
            if uploaded.attachment:
                return uploaded.attachment
            part = uploaded.parts

    async def remove(self, conversation: Conversation, id: str) -> None:
        """Delete a file that no message has, and free its room."""
        if any(each.id == id for message in conversation.state.messages.values() for each in message.attachments or ()):
            raise Conflict(phrase("attachment.sent"))
        file = FILES.get(conversation, id)
        if (known := file or _UPLOADS.get(conversation, id)) is None:
            return
        values = [file["handle"], *(held["handle"] for held in file["contents"])] if file else []
        FILES.set(conversation, None, id)
        _UPLOADS.set(conversation, None, id)
        await conversation.stored()
        await self._logs.delete_file(conversation.header, known["key"], values)
        await self._conversations.scrub_deleted()

    async def content(self, conversation: Conversation, id: str, *, thumbnail: bool) -> tuple[Attachment, bytes]:
        file = await self._stored(conversation, id, thumbnail=thumbnail)
        shown = Attachment(**file["shown"] | ({"media_type": file["thumbnail"]} if thumbnail else {}))
        return shown, await self._logs.file(conversation.id, file["key"], "thumbnail" if thumbnail else "original")

    async def read_part(self, person: Person, request: ReadAttachment) -> FilePart:
        conversation = await self._chats.get(person, request.conversation)
        if not request.thumbnail:
            return await self._part(conversation, await self._stored(conversation, request.id), request.part)
        shown, data = await self.content(conversation, request.id, thumbnail=True)
        return FilePart(name=shown.name, media_type=shown.media_type, parts=1, data=base64.b64encode(data).decode())

    async def read_argument(self, person: Person, request: ReadFile) -> FilePart:
        """For whoever has been given a call's arguments, in whichever tab, for as long as that call is open."""
        conversation = await self._conversations.get(request.conversation)
        file = file_named_by(conversation, reference_to(conversation.id, request.key))
        if file is None:
            raise gone()
        if not any(file["handle"] in call.handles for call in conversation.state.open_calls()):
            await self._chats.get(person, conversation.id)  # Its own person may always read it.
        return await self._part(conversation, file, request.part)

    async def _stored(self, conversation: Conversation, id: str, *, thumbnail: bool = False) -> StoredFile:
        await conversation.stored()
        file = FILES.get(conversation, id)
        if file is None or (thumbnail and "thumbnail" not in file):
            raise NotFound(phrase("attachment.not_found"))
        return file

    async def _part(self, conversation: Conversation, file: StoredFile, number: int) -> FilePart:
        shown = file["shown"]
        data = await self._logs.file(conversation.id, file["key"], "original", number)
        if not data:
            raise NotFound(phrase("attachment.not_found"))
        parts, text = _count_parts(shown["size"]), base64.b64encode(data).decode()
        return FilePart(name=shown["name"], media_type=shown["media_type"], parts=parts, data=text)

    async def _receive(
        self, person: Person, conversation: Conversation, file: NewFile, part: int, data: bytes
    ) -> Uploaded:
        """Any part but the next is passed over, and the reply says which that is. So a client may repeat one."""
        from tabwire.files.attachments import is_image, reading_job  # The readers are slow to import.

        file, count = _tidied(file), _count_parts(file.size)
        pixels = self._models.get((await self._bots.of(conversation)).model).image_pixels if is_image(file.name) else 0
        self._authority.require_chat(conversation, person)
        if FILES.get(conversation, file.id) is None:
            if is_image(file.name) and not pixels:
                raise Invalid(phrase("attachment.cannot_see", name=file.name))
            upload = self._store_part(conversation, file, part, data)
            await conversation.stored()
            if upload["parts"] < count:
                return Uploaded(parts=upload["parts"])
            try:
                whole = await self._logs.file(conversation.id, upload["key"], "original")
                reading = await self._workers.in_process(person, reading_job(file.name, whole, pixels))
                if _UPLOADS.get(conversation, file.id) == upload:  # It was neither removed nor finished meanwhile.
                    self._finish(conversation, file, upload["key"], reading)
            except (Invalid, TooLarge):
                if _UPLOADS.get(conversation, file.id) == upload:
                    await self.remove(conversation, file.id)
                raise
        shown = Attachment(**(await self._stored(conversation, file.id))["shown"])
        if (shown.name, shown.size) != (file.name, file.size):
            raise Conflict(phrase("attachment.id_reused"))
        return Uploaded(parts=count, attachment=shown)

    def _store_part(self, conversation: Conversation, file: NewFile, part: int, data: bytes) -> _Upload:
        upload = _UPLOADS.get(conversation, file.id) or _Upload(key=new_id(), name=file.name, size=file.size, parts=0)
        if (upload["name"], upload["size"]) != (file.name, file.size):
            raise Conflict(phrase("attachment.id_reused"))
        if not file.size:
            raise Invalid(phrase("attachment.empty", name=file.name))
        if part != upload["parts"] or part >= _count_parts(file.size):
            return upload
        if len(data) != min(PART_BYTES, left := file.size - part * PART_BYTES):
            raise Invalid(phrase("attachment.bad_part", size=PART_BYTES))
        self._admission.upload(conversation, file.name, file.size, len(data), left)
        for row in part_rows(conversation.id, upload["key"], "original", [data], part):
            conversation.attach(row)
        upload = upload | {"parts": part + 1}
        _UPLOADS.set(conversation, upload, file.id)
        conversation.header.active_at = conversation.clock()
        return upload

    def _finish(self, conversation: Conversation, file: NewFile, key: str, reading: "Reading") -> None:
        contents = reading.contents
        made: Sequence[str | bytes] = [each.json for each in contents] + [reading.image.data if reading.image else b""]
        self._admission.write(conversation, [each.excerpt for each in contents])
        self._logs.reserve(conversation.header, sum(map(len, made)))
        keep = partial(handles.store_from_file, conversation, file.name)
        handle, notes = keep(dumps(reference_to(conversation.id, key))), reading.notes or None
        shown = Attachment(**file._asdict(), kind=reading.kind, handle=handle, rows=reading.rows, notes=notes)
        stored = StoredFile(
            key=key,
            handle=handle,
            shown=shown.on_wire(),
            contents=[
                Held(handle=keep(json), about=about, excerpt=text, whole=whole) for json, about, text, whole in contents
            ],
        )
        if (image := reading.image) and (thumbnail := reading.thumbnail):
            stored["image"], stored["thumbnail"] = (
                (image.media_type, image.pixels, len(image.data)),
                thumbnail.media_type,
            )
            for row in (
                *part_rows(conversation.id, key, "image", [image.data]),
                *part_rows(conversation.id, key, "thumbnail", [thumbnail.data]),
            ):
                conversation.attach(row)
        FILES.set(conversation, stored, file.id)
        _UPLOADS.set(conversation, None, file.id)

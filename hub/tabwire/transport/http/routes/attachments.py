"""The files that a message carries."""

from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response

from tabwire.core.chats.attachments import Attachments, NewFile
from tabwire.protocol.attachments import Attachment
from tabwire.protocol.shapes import Id
from tabwire.transport.http.access import Anyone, Use
from tabwire.transport.http.routes.conversations import Own
from tabwire.values import new_id

router = APIRouter(prefix="/conversations/{conversation}/attachments", tags=["Conversations"])

_BYTES = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
_SAYS_NOTHING = ("application/octet-stream", "application/x-www-form-urlencoded")
"""What curl and others send when they are given no type."""


@router.post("", status_code=201, response_model_exclude_none=True, openapi_extra={"requestBody": _BYTES})
async def upload_attachment(
    request: Request,
    own: Own,
    person: Anyone,
    attachments: Use[Attachments],
    name: Annotated[str, Query(min_length=1, max_length=1000, description="Its extension says how it is read.")],
    id: Annotated[Id | None, Query(description="A file with an id that has been seen is not stored again.")] = None,
) -> Attachment:
    """The body is the file. Give its `id` in the `attachments` of a message."""
    data, media_type = await request.body(), request.headers.get("content-type", "")
    file = NewFile(id or new_id(), name, "" if media_type in _SAYS_NOTHING else media_type, len(data))
    return await attachments.upload(person, own, file, data)


@router.get("/{id}", response_class=Response, responses={200: _BYTES})
async def download_attachment(id: str, own: Own, attachments: Use[Attachments], thumbnail: bool = False) -> Response:
    """The file as it was uploaded, or an image's thumbnail. It is a download, whatever its type, and never a page."""
    shown, data = await attachments.content(own, id, thumbnail=thumbnail)
    headers = {
        "content-disposition": f"attachment; filename*=UTF-8''{quote(shown.name, safe='')}",
        "content-security-policy": "sandbox; default-src 'none'",
        "x-content-type-options": "nosniff",
        "cache-control": "no-store",
    }
    return Response(data, headers=headers, media_type=shown.media_type if thumbnail else "application/octet-stream")


@router.delete("/{id}", status_code=204)
async def remove_attachment(id: str, own: Own, attachments: Use[Attachments]) -> None:
    """Delete a file that has not been sent."""
    await attachments.remove(own, id)

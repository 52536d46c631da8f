"""Exporting and erasing a user's data, and support staff reading it."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import BaseModel

from tabwire.core.chats.activity import Cursor, page_of, position_of
from tabwire.core.chats.readings import ReadableChat, Reading, Readings
from tabwire.core.chats.staff_views import StaffView, StaffViews
from tabwire.core.runs.conversations import Conversations
from tabwire.core.tools.authority import Authority
from tabwire.features.user_data.erasure import Erased, Erasure
from tabwire.features.user_data.exporting import Exporter
from tabwire.features.user_data.naming import Whom, subject_of
from tabwire.store.database import Database
from tabwire.transport.cluster.tunnel import ASK, QUESTION
from tabwire.transport.http.access import Admin, Anyone, Author, Use

router = APIRouter(tags=["User data"])

_PAGE = 50


class ReadingPage(BaseModel):
    enabled: bool
    rows: list[Reading]
    older: str | None


@router.post("/user-data/export", response_class=StreamingResponse)
async def export_user(whom: Whom, person: Admin, exporter: Use[Exporter], database: Use[Database]) -> StreamingResponse:
    """All that the hub holds of a user or a tenant, as a zip archive."""
    archive = exporter.archive(await subject_of(whom, person, database))
    headers = {"content-disposition": 'attachment; filename="user-data.zip"'}
    return StreamingResponse(archive, media_type="application/zip", headers=headers)


@router.post("/user-data/erase", response_model=Erased)
async def erase_user(
    request: Request, person: Admin, erasure: Use[Erasure], database: Use[Database], whom: Whom | None = None
) -> Erased | JSONResponse:
    """Erase a user or a tenant, for good. If it fails, repeat it."""
    if QUESTION in request.scope:
        return JSONResponse(await erasure.answer(request.scope[QUESTION]))
    return await erasure.erase(await subject_of(whom or Whom(), person, database), request.scope.get(ASK))


@router.post("/support/search")
async def find_conversations(
    whom: Whom, person: Anyone, authority: Use[Authority], readings: Use[Readings], database: Use[Database]
) -> list[ReadableChat]:
    """For support staff: someone's chats, with nothing of what was said. 200 at most."""
    authority.require_support(person)
    return await readings.readable(person, await subject_of(whom, person, database))


@router.get("/support/conversations/{conversation}")
async def read_as_support(
    conversation: str,
    person: Anyone,
    authority: Use[Authority],
    conversations: Use[Conversations],
    readings: Use[Readings],
    views: Use[StaffViews],
) -> StaffView:
    """For support staff: what was said and done in a chat. Each request is recorded."""
    authority.require_support(person)
    found = await conversations.get(conversation)
    await readings.as_support(person, found)
    return await views.view(person, found)


@router.get("/readings")
async def list_readings(
    person: Author,
    readings: Use[Readings],
    authority: Use[Authority],
    cursor: Annotated[Cursor | None, Query()] = None,
) -> ReadingPage:
    """Who has read whose conversation, newest first."""
    rows, older = page_of(await readings.listed(person, _PAGE + 1, position_of(cursor)), _PAGE)
    return ReadingPage(enabled=bool(authority.support_roles), rows=rows, older=older)

"""The audit trail and usage."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from tabwire.clock import Clock
from tabwire.core.chats.activity import Activity, AuditRow, Cursor, Filters, page_of, position_of
from tabwire.core.chats.usage import UsageQuery, UsageReport, UsageReports
from tabwire.store.database import Database
from tabwire.store.logs import Logs
from tabwire.transport.http.access import Author, Use

router = APIRouter(tags=["Activity"])


class PageOfFilters(Filters):
    limit: int = Field(50, ge=1, le=200)
    cursor: Cursor | None = None


class AuditPage(BaseModel):
    rows: list[AuditRow]
    older: str | None


async def _activity(database: Use[Database], logs: Use[Logs], clock: Use[Clock]) -> Activity:
    return Activity(database, logs, clock)


_Activity = Annotated[Activity, Depends(_activity)]


@router.get("/activity")
async def list_activity(wanted: Annotated[PageOfFilters, Query()], person: Author, activity: _Activity) -> AuditPage:
    """Calls that have ended, newest first. Times are milliseconds since 1970."""
    found = await activity.audit_rows(person, wanted, wanted.limit + 1, position_of(wanted.cursor))
    rows, older = page_of(found, wanted.limit)
    return AuditPage(rows=rows, older=older)


@router.get("/activity.csv", response_class=StreamingResponse)
async def export_activity(
    filters: Annotated[Filters, Query()], person: Author, activity: _Activity
) -> StreamingResponse:
    """Every matching call. Text that a spreadsheet would take for a formula has an apostrophe before it."""
    headers = {"content-disposition": 'attachment; filename="activity.csv"'}
    return StreamingResponse(activity.audit_csv(person, filters), media_type="text/csv", headers=headers)


@router.get("/usage")
async def read_usage(query: Annotated[UsageQuery, Query()], person: Author, reports: Use[UsageReports]) -> UsageReport:
    """Model requests, tokens and cost, by day, bot, model, tenant and user, and calls by day."""
    return await reports.report(person, query)

"""Reading the audit log, which outlives the conversations that it describes."""

import csv
import io
import re
from collections.abc import AsyncIterator, Iterable
from datetime import UTC, datetime
from typing import Annotated, Protocol, TypeVar

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, RowMapping, Table, func, select, true, tuple_

from tabwire.clock import Clock
from tabwire.person import Person
from tabwire.protocol.shapes import Call, Ending
from tabwire.store.database import Database
from tabwire.store.logs import Logs
from tabwire.store.tables.conversations import audit, conversations, log
from tabwire.values import dumps

_EXPORTED_AT_ONCE = 200
_COLUMNS = ("bot", "tool", "origin", "requested_by", "decided_by", "edited", "status", "duration")
# Where a spreadsheet could begin a cell with a formula. Many locales split at a semicolon, whatever the quotes say.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]{0,64}[=+\-@＝＋－＠])|^(?=\s)")

Time = Annotated[int, Field(ge=0, lt=2**53)]
SearchText = Annotated[str, Field(max_length=400, pattern=r"^[^\x00]*$")]
Cursor = Annotated[str, Field(pattern=r"^[0-9]{1,15}:[^\x00]+$", description="The last answer's `older`.")]


class _Dated(Protocol):
    id: str
    at: int


_Row = TypeVar("_Row", bound=_Dated)


class Filters(BaseModel):
    bot: SearchText | None = Field(None, description="Empty for the built-in bot.")
    status: Ending | None = None
    search: SearchText = Field("", description="Part of a tool, an alias, an origin or a person's name.")
    since: Time | None = None
    until: Time | None = None


class AuditRow(BaseModel):
    id: str
    at: int
    conversation: str
    bot: str
    tool: str
    alias: str | None = Field(description="The name that its binding gave it.")
    origin: str | None
    requested_by: str
    decided_by: str | None
    rule: str | None = Field(description="What settled it with no card: a rule after its field's name, or `allow`.")
    edited: bool
    undone: bool
    status: Ending
    duration: int | None = Field(description="Milliseconds.")
    call: Call | None = Field(description="The arguments and the result, until the conversation expires.")


class Activity:
    def __init__(self, database: Database, logs: Logs, clock: Clock) -> None:
        self._database = database
        self._logs = logs
        self._clock = clock

    async def audit_rows(
        self, person: Person, filters: Filters, limit: int, before: tuple[int, str] | None = None
    ) -> list[AuditRow]:
        """Newest first. Expiry is part of the query, so expired payloads are hidden before the sweep deletes them."""
        alive = (conversations.c.id == audit.c.conversation) & ~self._logs.expired(self._clock())
        logged = (log.c.conversation == conversations.c.id) & (log.c.seq == audit.c.seq)
        query = select(audit, log.c.events).select_from(audit.outerjoin(conversations, alive).outerjoin(log, logged))
        # The cursor's time is the upper bound too, or SQLite would scan from the newest row for every page.
        until = min(filters.until or 2**53, before[0] if before else 2**53)
        wanted = [visible_to(person, audit), audit.c.at.between(filters.since or 0, until)]
        if filters.bot is not None:
            wanted.append(audit.c.bot == filters.bot)
        if filters.status:
            wanted.append(audit.c.status == filters.status)
        words = audit.c.tool + " " + audit.c.requested_by
        for column in (audit.c.alias, audit.c.decided_by, audit.c.origin):
            words += " " + func.coalesce(column, "")
        wanted += [words.icontains(word, autoescape=True) for word in filters.search.split()]
        if before:
            wanted.append(tuple_(audit.c.at, audit.c.call) < before)
        query = query.where(*wanted).order_by(audit.c.at.desc(), audit.c.call.desc()).limit(limit)
        return await self._database.read(lambda connection: list(map(_row, connection.execute(query).mappings())))

    async def audit_csv(self, person: Person, filters: Filters) -> AsyncIterator[str]:
        # Without the byte order mark, Excel reads UTF-8 as the local code page.
        yield "\ufeff" + _lines([("time", *_COLUMNS, "message", "arguments", "rule", "alias", "undone")])
        before = None
        while rows := await self.audit_rows(person, filters, _EXPORTED_AT_ONCE, before):
            yield _lines(map(_cells, rows))
            before = rows[-1].at, rows[-1].id


def position_of(cursor: str | None) -> tuple[int, str] | None:
    at, _, id = (cursor or "").partition(":")
    return (int(at), id) if at else None


def page_of(found: list[_Row], limit: int) -> tuple[list[_Row], str | None]:
    """The first rows, and the cursor that leads to the rest if there are more."""
    rows = found[:limit]
    return rows, f"{rows[-1].at}:{rows[-1].id}" if len(found) > limit else None


def visible_to(person: Person, table: Table) -> ColumnElement[bool]:
    """An author who signs in reads only their own tenant's rows."""
    return table.c.tenant == person.tenant if person.kind == "user" else true()


def _row(row: RowMapping) -> AuditRow:
    calls = (event["call"] for event in reversed(row["events"] or []) if event["type"] == "call")
    call = next((call for call in calls if call["id"] == row["call"]), None)
    return AuditRow.model_validate({**row, "id": row["call"], "call": call})


def _cells(row: AuditRow) -> list[object]:
    time = datetime.fromtimestamp(row.at / 1000, UTC).isoformat(timespec="seconds")
    payload = (row.call.message, dumps(row.call.arguments)) if row.call else (None, None)
    return [time, *(getattr(row, column) for column in _COLUMNS), *payload, row.rule, row.alias, row.undone]


def _lines(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(
        [_FORMULA.sub(r"\1'", cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue()

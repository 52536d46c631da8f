"""Past and waiting runs, for authors. They are read from the store, so looking at one neither loads nor wakes it."""

from functools import partial

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, RowMapping, Text, case, cast, select, tuple_

from tabwire.clock import Clock
from tabwire.core.chats.activity import Cursor, SearchText, Time, position_of, visible_to
from tabwire.core.conversations.records import StepDone, from_stored
from tabwire.documented import Documented
from tabwire.errors import Forbidden, NotFound
from tabwire.features.flows.report import RunReport, RunStatus, blocks_of, edits_of
from tabwire.features.flows.tables import flow_runs as runs
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.store.logs import Logs
from tabwire.store.tables.conversations import conversations, log
from tabwire.values import Json, JsonObject, dumps

_OPEN = ("running", "waiting")
# A run can end with no word to the index: its function is deleted, or a backup is restored.
_STATUS = case((runs.c.status.in_(_OPEN) & ~conversations.c.unfinished, "stopped"), else_=runs.c.status)


class RunFilters(BaseModel):
    flow: SearchText | None = Field(None, description="Such as `function:refund`.")
    status: RunStatus | None = None
    test: bool | None = None
    search: SearchText = Field("", description="Part of the name of the function, or of whoever ran it.")
    since: Time | None = None
    until: Time | None = None
    limit: int = Field(50, ge=1, le=200)
    cursor: Cursor | None = None


class PastRun(Documented):
    id: str
    conversation: str
    flow: str
    draft: bool
    test: bool
    bot: str
    """The bot that it ran for. Empty if there was none."""
    requested_by: str
    status: RunStatus
    started_at: int
    ended_at: int | None


class RunPage(Documented):
    rows: list[PastRun]
    older: str | None


class RunDetail(PastRun):
    input: Json
    """A large one is a sample."""
    report: RunReport
    may_stop: bool
    """You started it by name, so `POST /runs/{id}/stop` takes it."""


class RunHistory:
    def __init__(self, logs: Logs, clock: Clock) -> None:
        self._logs = logs
        self._clock = clock

    async def page(self, person: Person, filters: RunFilters) -> RunPage:
        wanted = [
            (runs.c.flow + " " + runs.c.requested_by).icontains(w, autoescape=True) for w in filters.search.split()
        ]
        if filters.flow:
            wanted.append(runs.c.flow == filters.flow)
        if filters.status:  # The second condition is for the index.
            stored = (filters.status, *_OPEN) if filters.status == "stopped" else (filters.status,)
            wanted += [_STATUS.in_([filters.status]), runs.c.status.in_(stored)]
        if filters.test is not None:
            wanted.append(runs.c.test == filters.test)
        if filters.since is not None:
            wanted.append(runs.c.started_at >= filters.since)
        if filters.until is not None:
            wanted.append(runs.c.started_at <= filters.until)
        if before := position_of(filters.cursor):
            wanted.append(tuple_(runs.c.started_at, runs.c.id) < before)
        found = await self._rows(person, wanted, filters.limit + 1)
        rows = [PastRun.model_validate(dict(row)) for row in found[: filters.limit]]
        return RunPage(rows=rows, older=f"{rows[-1].started_at}:{rows[-1].id}" if len(found) > len(rows) else None)

    async def detail(self, person: Person, id: str) -> RunDetail:
        for row in await self._rows(person, [runs.c.id == id], 1):
            return await self._logs.database.read(partial(_detail, row, person))
        raise NotFound(phrase("flows.no_such_run"))

    async def _rows(self, person: Person, wanted: list[ColumnElement[bool]], limit: int) -> list[RowMapping]:
        if person.bot:  # Steps are not cleared of the values that a bot hides from its tokens.
            raise Forbidden(phrase("auth.token_tied_to_bot", bot=person.bot))
        own = [column for column in runs.c if column.name != "status"]
        query = select(*own, _STATUS.label("status"), conversations.c.bot, conversations.c.user).join(conversations)
        query = query.where(visible_to(person, runs), ~self._logs.expired(self._clock()), *wanted)
        return list(
            await self._logs.database.rows(query.order_by(runs.c.started_at.desc(), runs.c.id.desc()).limit(limit))
        )


def _detail(row: RowMapping, reader: Person, connection: Connection) -> RunDetail:
    commits = select(log.c.events, log.c.notes).where(
        log.c.conversation == row["conversation"],
        log.c.seq >= row["first_seq"],
        cast(log.c.notes, Text).contains(dumps(row["run"]), autoescape=True),  # A chat's log holds many runs.
    )
    if row["ended_at"]:
        commits = commits.where(log.c.seq <= row["seq"])
    journal: JsonObject = {}
    whole: JsonObject = {}
    by_name, path = row["id"] == row["conversation"], row["path"]
    for events, notes in connection.execute(commits.order_by(log.c.seq)):
        steps = (record for record in map(from_stored, notes) if isinstance(record, StepDone))
        journal |= {step.path: step.value for step in steps if step.run == row["run"]}
        whole = next((event for event in events if by_name and event["type"] == "run_ended"), whole)
    standing = journal.get(f"standing:{path}", {})
    report = RunReport(
        id=row["conversation"],
        status=row["status"],
        output=whole.get("output", standing.get("output")),
        error=standing.get("error"),
        edits=edits_of(journal),
        blocks=list(blocks_of(journal, path)),
    )
    may_stop = by_name and row["status"] in _OPEN and row["user"] == reader.user and "call" in reader.scopes
    input = journal.get(f"launched:{path}", {}).get("input")
    return RunDetail.model_validate({**row, "input": input, "report": report, "may_stop": may_stop})

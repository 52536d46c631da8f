"""A case's log: what was said and done in conversations about an object, kept for as long as the object."""

import asyncio
import logging
from collections.abc import Sequence

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    ColumnElement,
    Connection,
    ForeignKeyConstraint,
    Index,
    Integer,
    Table,
    Text,
    delete,
    select,
    update,
)

from tabwire.core.chats.staff_views import ChatLine, lines_of
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.facts import INCARNATION, Fact
from tabwire.core.conversations.participants import participants_by_name
from tabwire.core.conversations.staffing import person_in
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.library import Library
from tabwire.core.runs.conversations import Observer
from tabwire.core.runs.engine import Engine
from tabwire.core.tools.hooks import state_key
from tabwire.errors import TabwireError
from tabwire.features.objects.locks import locks_on_objects
from tabwire.features.objects.tables import objects
from tabwire.messages import phrase
from tabwire.protocol.events import CallChanged, Event, RunEnded
from tabwire.store.database import Database
from tabwire.store.rows import Insert, Row
from tabwire.store.tables import metadata
from tabwire.store.user_data import ERASED, Rows, Subject, UserData, read_rows
from tabwire.values import digest, dumps

logger = logging.getLogger(__name__)

MOST_LINES = 2_000
"""Of one object. A visitor's quota ends with their conversation, so this is what bounds a log."""

# `user` is whose conversation the line is from. `at` and `position` order the lines.
case_logs = Table(
    "case_logs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("type", Text, nullable=False),
    Column("tenant", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("user", Text, nullable=False, index=True),
    Column("at", BigInteger, nullable=False),
    Column("position", Integer, nullable=False),
    Column("line", JSON, nullable=False),
    Column("staff", Text),  # The member of staff whom the line names.
    ForeignKeyConstraint(
        ["type", "tenant", "key"],
        ["objects.type", "objects.tenant", "objects.key"],
        ondelete="CASCADE",
        onupdate="CASCADE",
    ),
    Index("case_logs_by_object", "type", "tenant", "key", "at", "position"),
)

_LINE = Insert(case_logs, update=("line",))
_COPIED = Fact[int]("case_log")
"""The last sequence number of the conversation's log that has been copied."""


class CaseLogs(Observer):
    """Lines are copied whenever the bot comes to rest, to the object that the conversation is then about.

    So the talk that led to an order goes to that order. Copying again is harmless, and is how a crash is made up for.
    """

    def __init__(self, database: Database, library: Library, engine: Engine) -> None:
        self._database = database
        self._library = library
        self._engine = engine
        self._tasks: set[asyncio.Task[None]] = set()
        self._lock = asyncio.Lock()

    def changed(self, conversation: Conversation, events: list[Event]) -> None:
        header = conversation.header
        if not events or header.version is None or header.kind != "chat":
            return
        entry = self._library.find("bot", header.bot)
        bot = entry.published if entry else None
        if not (isinstance(bot, Bot) and bot.state_on and bot.state_on.keep_log):
            return
        rests = not self._engine.active(conversation) or any(map(_ends_a_stretch, events))
        if rests and (key := state_key(bot, conversation.state.variables)):
            self._tasks.add(task := asyncio.create_task(self._copy(conversation, bot.state_on.type, key)))
            task.add_done_callback(self._tasks.discard)

    async def read(self, type: str, tenant: str, key: str) -> list[ChatLine]:
        own = (case_logs.c.type == type, case_logs.c.tenant == tenant, case_logs.c.key == key)
        rows = await self._database.rows(
            select(case_logs.c.line).where(*own).order_by(case_logs.c.at, case_logs.c.position)
        )
        return [ChatLine(**row["line"]) for row in rows]

    def user_data(self) -> list[UserData]:
        own = Rows(case_logs, lambda subject: subject.owns(case_logs.c.user, case_logs.c.tenant), omit=("staff",))
        return [_StaffLines(self._lock), own]

    async def close(self) -> None:
        await asyncio.gather(*self._tasks)

    async def _copy(self, conversation: Conversation, type: str, key: str) -> None:
        async with self._lock:
            seq, lines = conversation.last_seq, lines_of(conversation, _COPIED.get(conversation) or 0)
            if conversation.closed or not lines or (person := person_in(conversation)) is None:
                return
            life, case = INCARNATION.get(conversation) or conversation.id, (type, person.tenant, key)
            staff = participants_by_name(conversation)
            rows = [
                (
                    digest([life, line.id, *case]),
                    *case,
                    person.user,
                    line.at,
                    at,
                    dumps(line.model_dump(exclude={"attachments"})),
                    _staff_in(line, staff),
                )
                for at, line in enumerate(lines)
            ]
            try:
                locks = locks_on_objects(person.tenant, [type])
                if await self._database.transact(lambda connection: _append(connection, case, rows), *locks):
                    _COPIED.set(conversation, seq)
            except TabwireError as error:
                logger.warning("A case's log will be copied at its conversation's next change. %s", error)


class _StaffLines(UserData):
    """What someone wrote as staff stays in the case, without their name."""

    def __init__(self, copying: asyncio.Lock) -> None:
        super().__init__(case_logs, name="case_logs_as_staff")
        self._copying = copying

    async def erase(self, database: Database, subject: Subject) -> int:
        async with self._copying:  # Lines that are on their way are stored first.
            rows = await read_rows(database, select(case_logs).where(subject.owns(case_logs.c.staff)))
        for row in rows:
            line = row["line"]
            line |= {"name": ERASED} if line["role"] == "staff" else {"text": phrase("takeover.joined", name=ERASED)}
            await database.execute(update(case_logs).where(case_logs.c.id == row["id"]).values(line=line, staff=None))
        return len(rows)


def _staff_in(line: ChatLine, staff: dict[str, str]) -> str | None:
    if line.role != "system":
        return staff.get(line.name or "")
    return next((user for name, user in staff.items() if line.text == phrase("takeover.joined", name=name)), None)


def _ends_a_stretch(event: Event) -> bool:
    return isinstance(event, RunEnded) or (isinstance(event, CallChanged) and event.call.status == "waiting")


def _append(connection: Connection, case: tuple[str, str, str], rows: Sequence[Row]) -> bool:
    """False if there is no such object yet."""

    def of_case(table: Table) -> list[ColumnElement[bool]]:
        return [table.c[name] == value for name, value in zip(("type", "tenant", "key"), case, strict=True)]

    if connection.scalar(select(objects.c.key).where(*of_case(objects))) is None:
        return False
    _LINE.execute(connection, rows)
    newest = (
        select(case_logs.c.id).where(*of_case(case_logs)).order_by(case_logs.c.at.desc(), case_logs.c.position.desc())
    )
    connection.execute(delete(case_logs).where(case_logs.c.id.in_(newest.offset(MOST_LINES))))
    return True

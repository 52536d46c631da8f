"""Support staff reading other people's conversations, and the record of each reading."""

from sqlalchemy import delete, select, tuple_

from tabwire.clock import Clock
from tabwire.core.chats.activity import visible_to
from tabwire.core.chats.activity_retention import ActivityRetention
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.staffing import person_in
from tabwire.core.tools.authority import Authority
from tabwire.documented import Documented
from tabwire.person import OWNER, Person
from tabwire.store.logs import Logs
from tabwire.store.rows import Insert
from tabwire.store.tables.conversations import conversations, readings
from tabwire.store.user_data import Subject, read_rows
from tabwire.values import digest, new_id

_READING = Insert(readings, update=())
_SITTING_MS = 600_000
"""The Inbox asks for an open chat again and again. That is recorded once in each such span."""
_LISTED = 200


class Reading(Documented):
    id: str
    at: int
    conversation: str
    bot: str
    name: str
    """Of the person whose conversation it is."""
    reader_name: str


class ReadableChat(Documented):
    """It has no title, since to see that would be to read."""

    id: str
    bot: str
    active_at: int


class Readings:
    def __init__(self, logs: Logs, authority: Authority, retention: ActivityRetention, clock: Clock) -> None:
        self._logs = logs
        self._database = logs.database
        self._authority = authority
        self._retention = retention
        self._clock = clock

    async def as_support(self, person: Person, conversation: Conversation) -> None:
        """Raises unless the person may read it. The reading is stored before anything is shown."""
        self._authority.require_reader(conversation.header, person)
        await self._record(person, conversation, new_id())

    async def as_staff(self, person: Person, conversation: Conversation) -> Person:
        """`Authority.require_staff`. Where support may read, what staff open is recorded too."""
        staff = self._authority.require_staff(conversation, person)
        if self._authority.support_roles:
            sitting = digest([person.user, person.credential, conversation.id, self._clock() // _SITTING_MS])
            await self._record(person, conversation, sitting)
        return staff

    async def readable(self, person: Person, subject: Subject) -> list[ReadableChat]:
        """The subject's chats that the person may read, most recently active first."""
        self._authority.require_support(person)
        columns = conversations.c
        query = subject.conversations().add_columns(columns.bot, columns.active_at)
        query = query.where(columns.title.is_not(None), ~self._logs.expired(self._clock()))
        if person.user != OWNER:
            query = query.where(columns.tenant == person.tenant, columns.user != OWNER)
        if person.bot:
            query = query.where(columns.bot == person.bot)
        rows = await read_rows(self._database, query.order_by(columns.active_at.desc()).limit(_LISTED))
        return [ReadableChat(**row) for row in rows]

    async def listed(self, person: Person, limit: int, before: tuple[int, str] | None) -> list[Reading]:
        query = select(readings).where(visible_to(person, readings))
        if before:
            query = query.where(tuple_(readings.c.at, readings.c.id) < before)
        rows = await self._database.rows(query.order_by(readings.c.at.desc(), readings.c.id.desc()).limit(limit))
        return [Reading.model_validate(dict(row)) for row in rows]

    async def sweep(self) -> None:
        before = await self._retention.oldest_kept()
        if before and await self._database.scalar(select(readings.c.id).where(readings.c.at < before).limit(1)):
            await self._database.execute(delete(readings).where(readings.c.at < before))

    async def _record(self, reader: Person, conversation: Conversation, id: str) -> None:
        header = conversation.header
        if reader.user == header.user or await self._database.scalar(select(readings.c.id).where(readings.c.id == id)):
            return
        if conversation.closed:  # It may have been erased meanwhile.
            raise conversation.closed
        whose = (header.tenant, header.user, getattr(person_in(conversation), "name", ""))
        row = (id, self._clock(), header.id, header.bot, *whose, reader.user, reader.name)
        await self._database.insert([(_READING, row)])

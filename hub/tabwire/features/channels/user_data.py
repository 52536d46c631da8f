"""What channels hold of a user: as a sender, and as staff who have written to one."""

from collections.abc import AsyncIterator

from sqlalchemy import delete, select, update

from tabwire.core.conversations.staffing import NOTICE
from tabwire.features.channels.receiver import user_of
from tabwire.features.channels.tables import channel_arrivals as arrivals
from tabwire.features.channels.tables import channel_deliveries, channel_threads
from tabwire.features.channels.tables import channel_outbox as outbox
from tabwire.store.database import Database
from tabwire.store.tables.conversations import participants
from tabwire.store.user_data import ERASED, Page, Subject, UserData, in_conversations, read_rows


class _Arrivals(UserData):
    """There are few: a message waits here only until its conversation has it."""

    async def export(self, database: Database, subject: Subject) -> AsyncIterator[Page]:
        yield [row for row in await read_rows(database, select(arrivals)) if user_of(row["letter"]) == subject.user]

    async def erase(self, database: Database, subject: Subject) -> int:
        numbers = [row["number"] async for page in self.export(database, subject) for row in page]
        return await database.execute(delete(arrivals).where(arrivals.c.number.in_(numbers))) if numbers else 0


class _SentAsStaff(UserData):
    """A name stands before what staff wrote, and in the notice that they have joined."""

    async def erase(self, database: Database, subject: Subject) -> int:
        theirs, count = subject.owns(participants.c.user, participants.c.tenant), 0
        sent = outbox.join(participants, outbox.c.conversation == participants.c.conversation)
        query = select(outbox.c.id, outbox.c.source, outbox.c.text, participants.c.names).select_from(sent)
        for row in await read_rows(database, query.where(theirs)):
            text = row["text"]
            for name in sorted(row["names"], key=len, reverse=True):
                if text.startswith(f"{name}: ") or row["source"].startswith(NOTICE):
                    text = text.replace(name, ERASED, 1)
            if text != row["text"]:
                count += await database.execute(update(outbox).where(outbox.c.id == row["id"]).values(text=text))
        return count


def user_data() -> list[UserData]:
    return [
        _Arrivals(arrivals),
        in_conversations(channel_threads),
        in_conversations(outbox),
        _SentAsStaff(name="channel_messages_as_staff"),
        UserData(channel_deliveries, stays="Digests of channels' deliveries, so that none is answered twice."),
    ]

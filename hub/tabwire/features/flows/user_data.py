"""What flows hold of a user: their macros, and their rows in the index of runs."""

from collections.abc import AsyncIterator
from contextlib import suppress

from sqlalchemy import select

from tabwire.core.definitions.base import body_of
from tabwire.core.definitions.library import Library
from tabwire.errors import NotFound
from tabwire.features.flows.chain_spec import Chain
from tabwire.features.flows.tables import flow_runs
from tabwire.store.database import Database
from tabwire.store.tables.conversations import conversations, participants
from tabwire.store.user_data import ERASED, Page, Subject, UserData, in_conversations, read_rows


class _Macros(UserData):
    def __init__(self, library: Library) -> None:
        super().__init__(name="macros")
        self._library = library

    async def export(self, database: Database, subject: Subject) -> AsyncIterator[Page]:
        for chain in await self._saved(database, subject):
            yield [body_of(chain)]

    async def erase(self, database: Database, subject: Subject) -> int:
        saved = await self._saved(database, subject)
        for chain in saved:
            with suppress(NotFound):
                await self._library.delete("chain", chain.name, True)
        return len(saved)

    async def _saved(self, database: Database, subject: Subject) -> list[Chain]:
        """A macro that 0.1.0 saved has no tenant, but its user's conversations have."""
        await self._library.load()
        query = subject.conversations().with_only_columns(conversations.c.user).distinct()
        users = {row["user"] for row in await read_rows(database, query)}
        return [
            chain
            for chain in self._library.all_published(Chain)
            if (macro := chain.macro) and (subject.is_(macro.user, macro.tenant) or macro.user in users)
        ]


class _RunsAsStaff(UserData):
    async def erase(self, database: Database, subject: Subject) -> int:
        count, theirs = 0, subject.owns(participants.c.user, participants.c.tenant)
        for row in await read_rows(database, select(participants).where(theirs)):
            named = (flow_runs.c.conversation == row["conversation"]) & flow_runs.c.requested_by.in_(row["names"])
            count += await database.execute(flow_runs.update().where(named).values(requested_by=ERASED))
        return count


def user_data(library: Library) -> list[UserData]:
    return [_Macros(library), in_conversations(flow_runs, name="runs"), _RunsAsStaff(name="runs_as_staff")]

"""Erasing a forgotten or replaced source from the conversations that were given passages of it.

This is the one case in which a conversation's log is rewritten. Only text changes: every commit and event stays.
"""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Executable, delete, select, update

from tabwire.core.agent.history import summaries_drawing_on
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.runs.conversations import Conversations
from tabwire.errors import Elsewhere, NotFound
from tabwire.features.memory.erasing import Eraser
from tabwire.features.memory.tables import memory_sources as sources
from tabwire.features.memory.tables import memory_uses as uses
from tabwire.features.memory.uses import used_passages
from tabwire.store.database import Database
from tabwire.store.tables.conversations import handles, log
from tabwire.values import dumps


@dataclass
class _Progress:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    unwritten: list[Eraser] = field(default_factory=list)
    """The erasures that have been applied in memory, but not yet in the database."""


class Forgetting:
    def __init__(self, database: Database, conversations: Conversations) -> None:
        self._database = database
        self._conversations = conversations
        self._progress: WeakKeyDictionary[Conversation, _Progress] = WeakKeyDictionary()

    async def catch_up(self, of_sources: Collection[str] | None = None) -> None:
        """Erase from every flagged conversation. One that another node holds is left to that node."""
        due = select(uses.c.conversation).where(uses.c.forgotten).distinct()
        rows = await self._database.rows(due if of_sources is None else due.where(uses.c.source.in_(of_sources)))
        for row in rows:
            with suppress(NotFound, Elsewhere):
                await self.update(await self._conversations.get(row["conversation"]), flagged=True)
        if rows and of_sources is None:
            await self._database.scrub()

    async def sweep(self) -> None:
        """Flag the uses that were stored just after their source was deleted."""
        alive = select(sources.c.id).where(sources.c.id == uses.c.source, sources.c.ready).exists()
        for row in await self._database.rows(select(uses.c.source).where(~uses.c.forgotten, ~alive).distinct()):
            await self._database.execute(update(uses).where(uses.c.source == row["source"]).values(forgotten=True))

    async def update(self, conversation: Conversation, *, flagged: bool = False) -> None:
        """Erase the passages whose sources no longer exist. Every model request waits for this."""
        if not (flagged or used_passages(conversation)):
            return
        progress = self._progress.setdefault(conversation, _Progress())
        async with progress.lock:
            own = uses.c.conversation == conversation.id
            noticed = await self._database.rows(select(uses.c.source).where(own, uses.c.forgotten)) if flagged else []
            given = used_passages(conversation)
            ready = await self._database.rows(select(sources.c.id).where(sources.c.id.in_(given), sources.c.ready))
            if lost := given.keys() - {row["id"] for row in ready}:
                now = used_passages(conversation)
                kept = [passage for source in now.keys() - lost for passage in now[source]]
                gone = [passage for source in lost for passage in now[source]]
                summaries = summaries_drawing_on(conversation, min(passage.number for passage in gone))
                progress.unwritten.append(Eraser(gone, kept, summaries))
                progress.unwritten[-1].erase([conversation.state, *map(list, conversation.commits)])
            while progress.unwritten:
                await self._rewrite(conversation, progress.unwritten[0])
                del progress.unwritten[0]
            if noticed:
                await self._database.execute(delete(uses).where(own, uses.c.source.in_(r["source"] for r in noticed)))

    async def _rewrite(self, conversation: Conversation, eraser: Eraser) -> None:
        await conversation.stored()  # Pending writes may still contain the text.
        eraser.erase([conversation.state, *map(list, conversation.commits)])
        on_cards = {handle.partition("/")[0] for call in conversation.state.open_calls() for handle in call.handles}

        def changes(connection: Connection) -> list[Executable]:
            statements: list[Executable] = []
            for table, key, columns in ((log, "seq", ("events", "notes")), (handles, "id", ("value",))):
                own = table.c.conversation == conversation.id
                for row in connection.execute(select(table).where(own)).mappings():
                    before = dumps([row[column] for column in columns])
                    after = {column: eraser.erase(row[column]) for column in columns}
                    if row[key] not in on_cards and dumps(list(after.values())) != before:
                        statements.append(update(table).where(own, table.c[key] == row[key]).values(after))
            return statements

        statements = await self._database.read(changes)
        await self._database.transact(lambda connection: [connection.execute(each).rowcount for each in statements])

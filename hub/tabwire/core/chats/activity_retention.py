"""Deleting audit and usage rows once they are older than `activity_retention`."""

from collections.abc import Callable, Sequence
from functools import partial

from sqlalchemy import Connection, Table, delete, func, select

from tabwire.clock import DAY, Clock
from tabwire.core.definitions.durations import milliseconds
from tabwire.store.database import Database
from tabwire.store.tables.conversations import audit, usage
from tabwire.store.tables.settings import setting_defaults

_DEFAULT = "90d"
_DELETED_AT_ONCE = 2_000

BeforeAuditPurge = Callable[[int, Connection], None]
"""Deletes a feature's rows that depend on the audit rows up to a time, in the transaction that then deletes those."""


class ActivityRetention:
    def __init__(
        self, database: Database, setting: str | None, clock: Clock, before_audit_purge: Sequence[BeforeAuditPurge]
    ) -> None:
        self._database = database
        self._setting = setting
        self._clock = clock
        self._before_audit_purge = before_audit_purge

    async def oldest_kept(self) -> int | None:
        """The time before which rows are deleted, or None if they are kept for ever."""
        kept = select(setting_defaults.c.value).where(setting_defaults.c.name == "activity_retention")
        setting = self._setting or await self._database.scalar(kept) or _DEFAULT
        return None if setting == "forever" else self._clock() - milliseconds(setting)

    async def sweep(self) -> None:
        if (before := await self.oldest_kept()) is None:
            return
        await self._delete(audit, before, self._delete_calls)
        today = self._clock() // DAY * DAY  # Budgets need its rows.
        await self._delete(usage, min(before, today), _delete_requests)

    async def _delete(self, table: Table, before: int, work: Callable[[int, Connection], None]) -> None:
        """Oldest first, in lots small enough not to hold up the chats."""
        lot = select(table.c.at).where(table.c.at < before).order_by(table.c.at).limit(_DELETED_AT_ONCE).subquery()
        while (until := await self._database.scalar(select(func.max(lot.c.at)))) is not None:
            await self._database.transact(partial(work, until))

    def _delete_calls(self, until: int, connection: Connection) -> None:
        for hook in self._before_audit_purge:
            hook(until, connection)
        connection.execute(delete(audit).where(audit.c.at <= until))


def _delete_requests(until: int, connection: Connection) -> None:
    connection.execute(delete(usage).where(usage.c.at <= until))

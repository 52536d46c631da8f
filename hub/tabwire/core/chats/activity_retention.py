"""Deleting audit and usage rows once they are older than `activity_retention`."""

from collections.abc import Callable
from functools import partial

from sqlalchemy import Connection, Table, delete, func, select

from tabwire.clock import DAY, Clock
from tabwire.core.definitions.durations import milliseconds
from tabwire.features.channels.tables import state_holds
from tabwire.store.database import Database
from tabwire.store.tables.conversations import audit, usage
from tabwire.store.tables.settings import setting_defaults

_DEFAULT = "90d"
_DELETED_AT_ONCE = 2_000


class ActivityRetention:
    def __init__(self, database: Database, setting: str | None, clock: Clock) -> None:
        self._database = database
        self._setting = setting
        self._clock = clock

    async def sweep(self) -> None:
        kept = select(setting_defaults.c.value).where(setting_defaults.c.name == "activity_retention")
        if (setting := self._setting or await self._database.scalar(kept) or _DEFAULT) == "forever":
            return
        now = self._clock()
        before = now - milliseconds(setting)
        await self._delete(audit, before, _delete_calls)
        await self._delete(usage, min(before, now // DAY * DAY), _delete_requests)  # Budgets need today's rows.

    async def _delete(self, table: Table, before: int, work: Callable[[int, Connection], None]) -> None:
        """Oldest first, in lots small enough not to hold up the chats."""
        lot = select(table.c.at).where(table.c.at < before).order_by(table.c.at).limit(_DELETED_AT_ONCE).subquery()
        while (until := await self._database.scalar(select(func.max(lot.c.at)))) is not None:
            await self._database.transact(partial(work, until))


def _delete_calls(until: int, connection: Connection) -> None:
    # A hold is void once its call has an audit row, and would count again without that row.
    void = select(audit.c.call).where(audit.c.call == state_holds.c.call, audit.c.at <= until).exists()
    connection.execute(delete(state_holds).where(void))
    connection.execute(delete(audit).where(audit.c.at <= until))


def _delete_requests(until: int, connection: Connection) -> None:
    connection.execute(delete(usage).where(usage.c.at <= until))

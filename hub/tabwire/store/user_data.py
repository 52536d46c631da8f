"""What each table holds of a user. Every table is declared so, and export and erasure follow from that."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Executable, Select, Table, delete, false, select, tuple_, update

from tabwire.store.database import Database
from tabwire.store.tables.conversations import conversations
from tabwire.values import JsonObject

ERASED = "Erased user"
"""Stands for a name, in the records that outlast an erasure."""

Condition = ColumnElement[bool]
Page = list[JsonObject]

_AT_ONCE = 200


@dataclass(frozen=True)
class Subject:
    """Whose data is meant: one user or, with no `user`, everyone in a tenant."""

    tenant: str
    user: str | None = None
    names: Sequence[str] = ()
    """Names that the user has had, for the rows in which 0.1.0 recorded only a name."""

    def owns(self, user: ColumnElement[str], tenant: ColumnElement[str] | None = None) -> Condition:
        """For a table with these columns. A row that lacks a tenant is known by its user's conversations."""
        if self.user:
            return user == self.user
        members = user.in_(self.conversations().with_only_columns(conversations.c.user).correlate(None))
        return members if tenant is None else (tenant == self.tenant) | members

    def conversations(self) -> Select[tuple[str]]:
        own = conversations.c.user == self.user if self.user else conversations.c.tenant == self.tenant
        return select(conversations.c.id).where(own)

    def is_(self, user: str, tenant: str) -> bool:
        return user == self.user if self.user else tenant == self.tenant


class UserData:
    """A part of what the hub holds. As it stands, it declares tables that hold nothing of any user."""

    def __init__(self, *tables: Table, name: str = "", stays: str | None = None) -> None:
        self.tables = tables
        self.name = name or str(tables[0].name)
        """Of its file in an export, and of its count in an erasure's answer."""
        self.stays = stays
        """What an erasure leaves in these tables, for its answer."""

    async def export(self, database: Database, subject: Subject) -> AsyncIterator[Page]:
        pages: list[Page] = []
        for page in pages:
            yield page

    async def erase(self, database: Database, subject: Subject) -> int:
        """Returns how many rows it changed. It is called before the subject's conversations are deleted, and after."""
        return 0


class Rows(UserData):
    """The rows of a table that `whose` picks. Each read and write takes a page of them, so that nobody is held up."""

    def __init__(
        self,
        table: Table,
        whose: Callable[[Subject], Condition],
        *,
        name: str = "",
        blank: Callable[[Subject], Mapping[str, Any]] | None = None,
        erased: bool = True,
        omit: Sequence[str] = (),
        key: Sequence[str] = (),
        at_once: int = _AT_ONCE,
        stays: str | None = None,
    ) -> None:
        """A row is deleted or, with `blank`, given those values. `omit` names columns that an export leaves out.

        `key` names indexed columns to page by, for a table with no primary key.
        """
        super().__init__(table, name=name, stays=stays)
        self._table = table
        self._whose = whose
        self._blank = blank
        self._erased = erased
        self._shown = [column for column in table.c if column.name not in omit]
        self._key = [table.c[each] for each in key] or list(table.primary_key)
        self._at_once = at_once

    async def export(self, database: Database, subject: Subject) -> AsyncIterator[Page]:
        async for page in self._pages(database, subject):
            yield await read_rows(database, select(*self._shown).where(page).order_by(*self._key))

    async def erase(self, database: Database, subject: Subject) -> int:
        if not self._erased:
            return 0
        change = update(self._table).values(dict(self._blank(subject))) if self._blank else delete(self._table)
        return sum([await database.execute(change.where(page)) async for page in self._pages(database, subject)])

    async def _pages(self, database: Database, subject: Subject) -> AsyncIterator[Condition]:
        whose, key = self._whose(subject), self._key
        first = query = select(*key).where(whose).order_by(*key).limit(self._at_once)
        while keys := [tuple(row.values()) for row in await read_rows(database, query)]:
            # The terms for single columns let SQLite use the index, which it does not for a list of tuples.
            page = whose & tuple_(*key).in_(keys) if len(key) > 1 else whose
            for at, column in enumerate(key):
                page &= column.in_({each[at] for each in keys})
            yield page
            query = first.where(tuple_(*key) > keys[-1])


def in_conversations(table: Table, **options: Any) -> Rows:
    """A table whose rows expire with their conversation, and so are erased with it."""
    return Rows(table, lambda subject: table.c.conversation.in_(subject.conversations()), erased=False, **options)


def of_tenant(table: Table, subject: Subject) -> Condition:
    """For rows that belong to a tenant, and to none of its users."""
    return false() if subject.user else table.c.tenant == subject.tenant


async def read_rows(database: Database, query: Executable) -> Page:
    """On a thread of its own, since a search may read a whole table."""

    def read(connection: Connection) -> Page:
        return [{str(name): value for name, value in row.items()} for row in connection.execute(query).mappings()]

    return await asyncio.to_thread(database.read_blocking, read)

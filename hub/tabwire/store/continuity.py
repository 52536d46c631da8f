"""Detecting that the database was restored from a backup, in which case its unfinished calls may already have run."""

from sqlalchemy import BigInteger, ColumnElement, Connection, delete, func, insert, literal_column, select

from tabwire.store.tables.conversations import continuity

_BACKUP = -1
_ROW_WRITTEN_BY: ColumnElement[int] = literal_column("xmin::text::bigint", BigInteger)
"""The id of the transaction that wrote a row. It changes when a dump is loaded, which reveals the restore."""


def mark_as_backup(connection: Connection) -> None:
    connection.execute(delete(continuity))
    connection.execute(insert(continuity).values(mark=_BACKUP))


def mark_as_current(connection: Connection) -> None:
    connection.execute(delete(continuity))
    if connection.dialect.name == "postgresql":
        connection.execute(insert(continuity).values(mark=func.txid_current() % 2**32))


def is_restored(connection: Connection) -> bool:
    query = select(continuity)
    if connection.dialect.name == "postgresql":
        query = query.where(continuity.c.mark != _ROW_WRITTEN_BY)
    return connection.execute(query).first() is not None

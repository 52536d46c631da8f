"""Telling a database that a hub has been using all along from one that was put back from a backup."""

from sqlalchemy import BigInteger, ColumnElement, Connection, delete, func, insert, literal_column, select

from tabwire.store.tables.conversations import continuity

_BACKUP = -1
_ROW_WRITTEN_BY: ColumnElement[int] = literal_column("xmin::text::bigint", BigInteger)
"""PostgreSQL's own record of the transaction that wrote a row. Loading a dump writes it in another."""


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

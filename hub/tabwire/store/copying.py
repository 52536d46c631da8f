"""Copying one database into another: a backup, a restore, or a move from SQLite to PostgreSQL."""

import warnings
from pathlib import Path

from sqlalchemy import JSON, Connection, MetaData, Table, Text, cast, delete, func, select
from sqlalchemy.exc import DBAPIError, SAWarning

from tabwire.errors import Conflict
from tabwire.messages import phrase
from tabwire.store.continuity import mark_as_backup
from tabwire.store.engines import begin_snapshot, begin_writing, disable_idle_timeout, engine_for, explain
from tabwire.store.locks import SCHEMA
from tabwire.store.migrations import open_engine
from tabwire.store.rows import Insert
from tabwire.store.tables.definitions import versions

_ROWS_AT_ONCE = 500


def back_up(source: Path | str, file: Path) -> None:
    """Copy a consistent snapshot of `source` into a new SQLite file."""
    if not isinstance(source, Path):
        copy(source, file, as_backup=True)
        return
    engines = open_engine(source), engine_for(file)
    try:
        with engines[0].connect() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(file),))
        with engines[1].connect() as connection:
            begin_writing(connection, [SCHEMA])
            _make_backup(connection)
            connection.commit()
    except DBAPIError as error:
        raise explain(error) from None
    finally:
        for engine in engines:
            engine.dispose()


def _make_backup(connection: Connection) -> None:
    """No run is resumed from a backup, so it does not need the pinned versions of deleted definitions."""
    mark_as_backup(connection)
    connection.execute(delete(versions).where(versions.c.deleted))


def copy(source: Path | str, target: Path | str, *, as_backup: bool = False) -> int:
    """Atomically copy a snapshot of `source`, which may be in use, into an empty `target`. Returns the row count.

    `as_backup` marks the copy as possibly out of date, because a hub may keep using `source`.
    """
    engines = open_engine(source), open_engine(target)
    try:
        with engines[0].connect() as reading, engines[1].connect() as writing:
            begin_snapshot(reading)
            disable_idle_timeout(reading)
            begin_writing(writing, [SCHEMA])
            disable_idle_timeout(writing)
            with warnings.catch_warnings(action="ignore", category=SAWarning):  # About indexes, which are not copied.
                (stored := MetaData()).reflect(reading)  # From the database, so that no feature's tables are missed.
            tables = [table for table in stored.sorted_tables if table.name not in ("nodes", "alembic_version")]
            if any(writing.execute(select(table).limit(1)).first() for table in tables):
                raise Conflict(phrase("storage.target_not_empty"))
            rows = sum(_copy_table(reading, writing, table) for table in tables)
            if as_backup:
                _make_backup(writing)
            writing.commit()
            return rows
    finally:
        for engine in engines:
            engine.dispose()


def _copy_table(reading: Connection, writing: Connection, table: Table) -> int:
    count = 0
    columns, insert = (cast(c, Text) if isinstance(c.type, JSON) else c for c in table.c), Insert(table)
    for rows in reading.execute(select(*columns).execution_options(yield_per=_ROWS_AT_ONCE)).partitions():
        insert.execute(writing, rows)
        count += len(rows)
    if (serial := table.autoincrement_column) is not None and writing.dialect.name == "postgresql":
        writing.execute(select(func.setval(func.pg_get_serial_sequence(table.name, serial.name), func.max(serial))))
    return count

"""All that differs between SQLite and PostgreSQL."""

import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import orjson
from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError, OperationalError

from tabwire.errors import Conflict, Invalid, StorageError, TooLarge
from tabwire.messages import phrase
from tabwire.store.locks import Lock
from tabwire.values import dumps

T = TypeVar("T")

_PATIENCE_SECONDS = 20
_IDLE_SECONDS = 5
_STEPS_BETWEEN_CHECKS = 200_000
_BUSY_TIMEOUT = "busy_timeout=10000"
_PRAGMAS = (
    _BUSY_TIMEOUT,
    "journal_mode=WAL",
    "synchronous=FULL",
    "fullfsync=ON",  # On macOS a plain fsync leaves the data in the drive's cache. Elsewhere this does nothing.
    "foreign_keys=ON",
    "secure_delete=ON",
    "cache_size=-16000",
    "wal_autocheckpoint=2000",  # Commits are much faster once the WAL is reused and no longer grows.
    "temp_store=MEMORY",
)
_POSTGRES = {
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "tcp_user_timeout": 15_000,
    "autocommit": True,  # Transactions are begun by hand, so a plain read is one round trip and holds nothing.
    "prepare_threshold": None,  # Behind a pooler, each transaction may be in another session.
}
_DEADLOCK = "40P01"
_BEGIN = f"BEGIN; SET LOCAL idle_in_transaction_session_timeout = '{_IDLE_SECONDS}s'"
"""A node that freezes or loses power inside a transaction would otherwise keep its locks from all the others."""


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # Transactions are begun by hand, so that a writer's can be IMMEDIATE.
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def engine_for(location: Path | str, connections: int = 1) -> Engine:
    # Query parameters are users' data, so keep them out of error messages, which may be logged.
    options: dict[str, Any] = {"json_serializer": dumps, "json_deserializer": orjson.loads, "hide_parameters": True}
    if isinstance(location, Path):
        location.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not location.exists():  # Opening and closing a file drops every lock that this process has on it.
            location.touch(mode=0o600)
        engine = create_engine(URL.create("sqlite", database=str(location)), pool_size=connections, **options)
        event.listen(engine, "connect", _configure_sqlite)
        return engine
    try:
        url = make_url(location).set(drivername="postgresql+psycopg")
        engine = create_engine(url, pool_size=connections, connect_args=_POSTGRES, **options)
    except (ArgumentError, ValueError):
        raise Invalid(phrase("storage.bad_url")) from None
    except ImportError:
        raise Invalid(phrase("storage.needs_cluster_extra")) from None
    return engine


def begin_writing(connection: Connection, locks: Iterable[Lock] = ()) -> None:
    """Begin a write transaction that holds these locks, across all processes. SQLite has one lock for everything."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        return
    # Everyone takes them in the same order, so that none waits in a circle.
    taking = (f"SELECT pg_advisory_xact_lock{'_shared' * shared}({key})" for key, shared in sorted(set(locks)))
    connection.exec_driver_sql("; ".join([_BEGIN, *taking]))


def begin_snapshot(connection: Connection) -> None:
    """Begin a transaction in which all reads see the same snapshot."""
    sqlite = connection.dialect.name == "sqlite"
    connection.exec_driver_sql("BEGIN" if sqlite else f"{_BEGIN}; SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")


def allow_streaming(connection: Connection) -> None:
    """Call this before a query with `yield_per`, since PostgreSQL keeps a cursor only inside a transaction."""
    driver: Any = connection.connection.driver_connection
    if connection.dialect.name == "postgresql" and driver.info.transaction_status.name == "IDLE":
        connection.exec_driver_sql(_BEGIN)


def disable_idle_timeout(connection: Connection) -> None:
    """Switch off the idle timeout for the open transaction."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")


def empty_wal(connection: Connection) -> bool:
    """Checkpoint SQLite's write-ahead log and truncate it. Returns False promptly if a reader still needs it."""
    connection.exec_driver_sql("PRAGMA busy_timeout=20")
    try:
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
    finally:
        connection.exec_driver_sql(f"PRAGMA {_BUSY_TIMEOUT}")


@contextmanager
def time_limit(connection: Connection, seconds: float) -> Iterator[None]:
    """Make the database abort a query that runs longer than `seconds`, and raise TooLarge."""
    deadline, driver = time.monotonic() + seconds, connection.connection.driver_connection
    if isinstance(driver, sqlite3.Connection):
        driver.set_progress_handler(lambda: time.monotonic() > deadline, _STEPS_BETWEEN_CHECKS)
    else:
        connection.exec_driver_sql(f"{_BEGIN}; SET LOCAL statement_timeout = {int(seconds * 1000) + 1}")
    try:
        yield
    except OperationalError:
        if time.monotonic() < deadline:
            raise
        raise TooLarge(phrase("storage.query_too_slow", seconds=seconds)) from None
    finally:
        if isinstance(driver, sqlite3.Connection):
            driver.set_progress_handler(None, 0)


def _is_outage(error: DBAPIError) -> bool:
    return isinstance(error, OperationalError) or error.connection_invalidated


def retry_on_disconnect(engine: Engine, work: Callable[[], T]) -> T:
    """Wait out a restart of the database server, or a deadlock. `work` must have committed nothing when it fails."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return work()
        except DBAPIError as error:
            unreachable = error.connection_invalidated or (_is_outage(error) and error.statement is None)
            passing = unreachable or getattr(error.orig, "sqlstate", None) == _DEADLOCK
            if engine.dialect.name == "sqlite" or not passing or time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def explain(error: Exception) -> Exception:
    if isinstance(error, IntegrityError):
        return Conflict(phrase("storage.duplicate"))
    if isinstance(error, DBAPIError) and _is_outage(error):
        cause = error.orig if isinstance(error.orig, sqlite3.Error) else type(error.orig).__name__
        return StorageError(phrase("storage.failed", cause=cause))
    return error

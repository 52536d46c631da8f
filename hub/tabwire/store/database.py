"""The database: opening it, and running reads and writes off the event loop."""

import asyncio
import secrets
import shutil
import sqlite3
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import Connection, Engine, Executable, RowMapping, delete, insert
from sqlalchemy.exc import DBAPIError

from tabwire.errors import StorageError
from tabwire.limits import KIB, MIB
from tabwire.messages import phrase
from tabwire.store.engines import engine_for, explain, retry_on_disconnect, time_limit
from tabwire.store.locks import Lock
from tabwire.store.migrations import open_engine
from tabwire.store.rows import Write
from tabwire.store.tables.access import codes
from tabwire.store.writer import Writer
from tabwire.workers.pool import WORKERS

T = TypeVar("T")

_READERS = 4
_PROBE_BYTES = 128 * KIB
_LEAST_FREE_BYTES = 8 * MIB
_SCRUB_ATTEMPTS = 50
_SCRUB_PAUSE_SECONDS = 0.1


class Database:
    def __init__(self, location: Path | str) -> None:
        """`location` is a SQLite file or a PostgreSQL URL."""
        self._engine = open_engine(location, connections=_READERS + WORKERS + 3)
        self._location = location
        self.is_file = isinstance(location, Path)
        self._writer = Writer(self._engine)
        # A plain commit never queues behind a transaction that is waiting for another node's lock.
        self._locking_writer = self._writer if self.is_file else Writer(self._engine)
        self._lease_engine = self._engine if self.is_file else engine_for(location)
        self._lease_thread = ThreadPoolExecutor(1, "tabwire-leases")
        self._readers = ThreadPoolExecutor(_READERS, "tabwire-reader")
        self._on_loop = self._engine.raw_connection() if self.is_file else None

    def insert(self, writes: list[Write]) -> asyncio.Future[None]:
        """Store the rows atomically, in a group commit. The future resolves once they are durable."""
        return self._writer.submit(writes)

    def transact(self, work: Callable[[Connection], T], *locks: Lock) -> asyncio.Future[T]:
        """Run `work` in a transaction of its own. This node's other writes may wait meanwhile, so keep it short.

        Other nodes write at the same time, so `work` needs `locks` on whatever it reads and then relies on. Those with
        locks run in the order in which they were given, and so do those without.
        """
        return (self._locking_writer if locks else self._writer).submit(work, locks)

    async def for_leases(self, work: Callable[[Connection], T]) -> T:
        """Run `work` on a thread and a connection that nothing else can hold up. Each statement commits by itself."""
        return await asyncio.get_running_loop().run_in_executor(self._lease_thread, _run, self._lease_engine, work)

    async def execute(self, statement: Executable) -> int:
        """Run one writing statement, and return the number of rows that it touched."""
        return await self.transact(lambda connection: connection.execute(statement).rowcount)

    async def read(self, work: Callable[[Connection], T]) -> T:
        """For quick reads, on a small pool of threads that everyone shares. Use `read_blocking` for a slow one."""
        return await asyncio.get_running_loop().run_in_executor(self._readers, self.read_blocking, work)

    async def look_up(self, query: str, keys: Sequence[str]) -> Sequence[Sequence[Any]]:
        """The rows of a query that ends in `IN`, for some values of a primary key.

        This is on every direct call's path. SQLite answers on the event loop, in less time than a thread takes to wake.
        """
        if self._on_loop is None:
            query += f" ({','.join(['%s'] * len(keys))})"
            return await self.read(lambda connection: connection.exec_driver_sql(query, tuple(keys)).all())
        try:
            (cursor := self._on_loop.cursor()).execute(f"{query} ({','.join('?' * len(keys))})", keys)
            return cursor.fetchall()
        except sqlite3.Error as error:
            raise explain(DBAPIError(None, None, error)) from None

    def read_blocking(self, work: Callable[[Connection], T], seconds: float | None = None) -> T:
        """Read on the calling thread, which must be a worker thread. Raises TooLarge after `seconds`."""
        return _run(self._engine, work, seconds)

    async def rows(self, statement: Executable) -> Sequence[RowMapping]:
        return await self.read(lambda connection: connection.execute(statement).mappings().all())

    async def scalar(self, statement: Executable) -> Any:
        return await self.read(lambda connection: connection.scalar(statement))

    async def probe(self) -> None:
        """A health check: raise StorageError unless a test write succeeds. Reads still work on a full disk."""
        if isinstance(self._location, Path) and shutil.disk_usage(self._location.parent).free < _LEAST_FREE_BYTES:
            raise StorageError(phrase("storage.disk_full"))

        def write(connection: Connection) -> None:
            key, filler = secrets.token_hex(), secrets.token_hex(_PROBE_BYTES // 2)
            connection.execute(insert(codes).values(hash=key, purpose="probe", value=filler, expires_at=0))
            connection.execute(delete(codes).where(codes.c.hash == key))

        await self.transact(write)

    async def scrub(self) -> bool:
        """Empty the write-ahead log, which still holds copies of deleted rows. False if a reader was in the way."""
        if not self.is_file:
            return True
        for _ in range(_SCRUB_ATTEMPTS):  # Writes continue between attempts, so a slow reader blocks no chat.
            if await self._writer.checkpoint():
                return True
            await asyncio.sleep(_SCRUB_PAUSE_SECONDS)
        return False

    async def close(self) -> None:
        await self._writer.close()
        if not self.is_file:
            await self._locking_writer.close()
        await asyncio.to_thread(self._readers.shutdown)
        self._lease_thread.shutdown(wait=False, cancel_futures=True)
        self._lease_engine.dispose()
        if self._on_loop:
            self._on_loop.close()
        self._engine.dispose()


def _run(engine: Engine, work: Callable[[Connection], T], seconds: float | None = None) -> T:
    def attempt() -> T:
        with engine.connect() as connection, time_limit(connection, seconds) if seconds else nullcontext():
            return work(connection)

    try:
        return retry_on_disconnect(engine, attempt)
    except DBAPIError as error:
        raise explain(error) from None

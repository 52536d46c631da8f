"""A writer thread. It does group commit: writes that queue up while it is busy share one fsync."""

import asyncio
import queue
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DBAPIError

from tabwire.store.engines import begin_writing, empty_wal, explain, retry_on_disconnect
from tabwire.store.locks import Lock
from tabwire.store.rows import Insert, Row, Write

Work = list[Write] | Callable[[Connection], Any]


class Job(NamedTuple):
    work: Work
    future: asyncio.Future[Any]
    locks: Sequence[Lock]


class Writer:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._connection: Connection | None = None
        self._loop = asyncio.get_running_loop()
        self._pending: list[Job] = []
        self._queue: queue.SimpleQueue[list[Job] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="tabwire-writer", daemon=True)
        self._thread.start()

    def checkpoint(self) -> asyncio.Future[bool]:
        """Runs between commits, because a checkpoint during a write can corrupt SQLite up to 3.51.2."""
        return self.submit(empty_wal)

    def submit(self, work: Work, locks: Sequence[Lock] = ()) -> asyncio.Future[Any]:
        if not self._pending:
            self._loop.call_soon(self._flush)
        job = Job(work, self._loop.create_future(), locks)
        self._pending.append(job)
        return job.future

    async def close(self) -> None:
        self._flush()
        self._queue.put(None)
        await asyncio.to_thread(self._thread.join)

    def _flush(self) -> None:
        jobs, self._pending = self._pending, []
        self._queue.put(jobs)

    def _serve(self) -> None:
        while True:
            batches = [self._queue.get()]
            while not self._queue.empty():
                batches.append(self._queue.get())
            jobs = [job for batch in batches if batch for job in batch]
            for alone, group in groupby(jobs, lambda job: callable(job.work)):
                for together in ([job] for job in group) if alone else [list(group)]:
                    self._commit(together)
            if None in batches:
                if self._connection:
                    self._connection.close()
                return

    def _commit(self, jobs: list[Job]) -> None:
        def begin() -> tuple[Connection, Any]:
            connection = self._connection = self._connection or self._engine.connect()
            try:
                if jobs[0].work is not empty_wal:  # SQLite cannot checkpoint inside a transaction.
                    begin_writing(connection, jobs[0].locks)
                return connection, _perform(connection, jobs)
            except BaseException:
                self._roll_back()
                raise

        try:
            connection, result = retry_on_disconnect(self._engine, begin)
            connection.commit()  # Never retried: if the connection breaks here, the commit may have succeeded.
        except Exception as error:
            self._roll_back()
            if len(jobs) == 1 or self._connection is None:
                self._loop.call_soon_threadsafe(settle, [job.future for job in jobs], None, explain(error))
                return
            for job in jobs:  # Retry one by one, so that a bad write fails alone.
                self._commit([job])
        else:
            self._loop.call_soon_threadsafe(settle, [job.future for job in jobs], result, None)

    def _roll_back(self) -> None:
        """A connection that has broken is given up, so that the next write waits for a new one."""
        if connection := self._connection:
            with suppress(DBAPIError):
                connection.rollback()
            if connection.invalidated:
                connection.close()
                self._connection = None


def _perform(connection: Connection, jobs: list[Job]) -> Any:
    rows: defaultdict[Insert, list[Row]] = defaultdict(list)
    for work, _, _ in jobs:
        if callable(work):
            return work(connection)
        for insert, row in work:
            rows[insert].append(row)
    for insert in sorted(rows, key=lambda insert: len(insert.table.foreign_keys)):  # Parents go first.
        insert.execute(connection, rows[insert])
    return None


def settle(futures: list[asyncio.Future[Any]], result: Any = None, error: BaseException | None = None) -> None:
    """Resolve the futures that were not cancelled, and empty the list."""
    for future in futures:
        if future.cancelled():
            continue
        if error:
            future.set_exception(error)
        else:
            future.set_result(result)
    futures.clear()

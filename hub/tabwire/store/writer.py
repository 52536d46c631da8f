"""The one thread that writes. Whatever has queued up while it was busy shares a commit, and so an fsync."""

import asyncio
import queue
import threading
from collections import defaultdict
from collections.abc import Callable
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import Connection, Engine

from tabwire.store.engines import begin_writing, empty_wal, explain, retry_on_disconnect
from tabwire.store.rows import Insert, Row, Write

Work = list[Write] | Callable[[Connection], Any]


class Job(NamedTuple):
    work: Work
    future: asyncio.Future[Any]


class Writer:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._loop = asyncio.get_running_loop()
        self._gathering: list[Job] = []
        self._queue: queue.SimpleQueue[list[Job] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="tabwire-writer", daemon=True)
        self._thread.start()

    def checkpoint(self) -> asyncio.Future[bool]:
        """Between two commits, since a checkpoint beside a write can corrupt SQLite up to 3.51.2."""
        return self.submit(empty_wal)

    def submit(self, work: Work) -> asyncio.Future[Any]:
        if not self._gathering:
            self._loop.call_soon(self._hand_over)
        job = Job(work, self._loop.create_future())
        self._gathering.append(job)
        return job.future

    async def close(self) -> None:
        self._hand_over()
        self._queue.put(None)
        await asyncio.to_thread(self._thread.join)

    def _hand_over(self) -> None:
        jobs, self._gathering = self._gathering, []
        self._queue.put(jobs)

    def _serve(self) -> None:
        with self._engine.connect() as connection:
            while True:
                parcels = [self._queue.get()]
                while not self._queue.empty():
                    parcels.append(self._queue.get())
                jobs = [job for parcel in parcels if parcel for job in parcel]
                for alone, group in groupby(jobs, lambda job: callable(job.work)):
                    for together in ([job] for job in group) if alone else [list(group)]:
                        self._commit(connection, together)
                if None in parcels:
                    return

    def _commit(self, connection: Connection, jobs: list[Job]) -> None:
        def begin() -> Any:
            try:
                if jobs[0].work is not empty_wal:  # SQLite cannot checkpoint inside a transaction.
                    begin_writing(connection, alone=callable(jobs[0].work))
                return _perform(connection, jobs)
            except BaseException:
                connection.rollback()
                raise

        try:
            result = retry_on_disconnect(self._engine, begin)
            connection.commit()  # Never tried again: if the connection breaks here, it may have succeeded.
        except Exception as error:
            connection.rollback()
            if len(jobs) == 1 or connection.invalidated:
                self._loop.call_soon_threadsafe(settle, [future for _, future in jobs], None, explain(error))
                return
            for job in jobs:  # One caller's fault must not fail the others.
                self._commit(connection, [job])
        else:
            self._loop.call_soon_threadsafe(settle, [future for _, future in jobs], result, None)


def _perform(connection: Connection, jobs: list[Job]) -> Any:
    rows: defaultdict[Insert, list[Row]] = defaultdict(list)
    for work, _ in jobs:
        if callable(work):
            return work(connection)
        for insert, row in work:
            rows[insert].append(row)
    for insert in sorted(rows, key=lambda insert: len(insert.table.foreign_keys)):  # Parents go first.
        insert.execute(connection, rows[insert])
    return None


def settle(futures: list[asyncio.Future[Any]], result: Any = None, error: BaseException | None = None) -> None:
    """Tell those who still wait for a write how it ended, and empty the list."""
    for future in futures:
        if future.cancelled():
            continue
        if error:
            future.set_exception(error)
        else:
            future.set_result(result)
    futures.clear()

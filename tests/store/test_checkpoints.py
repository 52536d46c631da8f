"""How SQLite is made to keep, and to forget."""

import asyncio
import sqlite3
import threading
from contextlib import closing

from sqlalchemy import Engine, event, insert

from tabwire.store.database import Database
from tabwire.store.tables.access import origins


async def test_the_writer_checkpoints_and_goes_on_writing_while_a_reader_is_in_the_way(tmp_path, cleanup):
    threads, tried = set(), threading.Event()

    def note(_connection, _cursor, statement, *_):
        if "wal_checkpoint" in statement:
            threads.add(threading.current_thread().name)
            tried.set()

    event.listen(Engine, "after_cursor_execute", note)
    cleanup.callback(event.remove, Engine, "after_cursor_execute", note)
    database = Database(tmp_path / "hub.db")
    with closing(sqlite3.connect(tmp_path / "hub.db", isolation_level=None)) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM origins").fetchall()
        scrubbing = asyncio.create_task(database.scrub())
        await asyncio.to_thread(tried.wait)
        await database.execute(insert(origins).values(origin="https://crm.example"))
        assert not scrubbing.done()
        reader.execute("COMMIT")
        assert await scrubbing
    assert (threads, (tmp_path / "hub.db-wal").stat().st_size) == ({"tabwire-writer"}, 0)
    assert await database.transact(lambda connection: connection.exec_driver_sql("PRAGMA fullfsync").scalar()) == 1
    await database.close()

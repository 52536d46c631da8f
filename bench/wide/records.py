"""Many stored conversations, audit rows and definitions."""

import asyncio
import sqlite3
from contextlib import closing

from bench.wide.rig import order, shown

_DAY = 24 * 3600 * 1000


def _multiply(database, size):
    """Copy the one conversation, with its log, audit row and usage, as if one had been had every 10 ms."""
    numbers = f"WITH RECURSIVE numbers(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < {size})"
    database.create_function("scattered", 2, lambda id, n: f"{hash((id, n)) % 2**63:024x}", deterministic=True)
    keys = {"conversations": ["id"], "log": ["conversation"], "audit": ["call", "conversation"], "usage": ["id"]}
    for table, ids in keys.items():
        names = [column[1] for column in database.execute(f"PRAGMA table_info({table})")]
        changed = {"at": "at - n * 10", "active_at": "active_at - n * 10"} | {id: f"scattered({id}, n)" for id in ids}
        columns = ", ".join(changed.get(name, name) for name in names)
        database.execute(f"{numbers} INSERT INTO {table} SELECT {columns} FROM {table}, numbers")
    database.commit()


async def stored(rig, size):
    await rig.start()
    client = await rig.socket()
    client.app("board").command("tool_3", lambda ticket, **_: f"receipt-{ticket}", input={"type": "object"})
    chat = await client.chat()
    assert (await chat.say(order("call"), approve=lambda _: True)).startswith("receipt-")
    await client.leave(chat)  # In memory, it would not be aged with the rest.
    database = rig.enter_context(closing(sqlite3.connect(rig.data / "tabwire.db", timeout=60)))
    _multiply(database, size)
    database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    page = await rig.studio()

    with rig.timed("List the latest of {} conversations by REST"):
        assert len((await rig.rest("GET", "/conversations")).json()) == 200
    with rig.timed("Open Activity in the Studio, with {} calls"):
        await page.goto(f"{rig.url}/#/activity")
        await shown(page, "tbody", "tool_3")
    await page.close()
    with rig.timed("Sum up the usage of {} turns by REST"):
        assert str(size * 2) in (await rig.rest("GET", "/usage")).text
    with rig.timed("Export {} calls as CSV by REST"):
        assert (await rig.rest("GET", "/activity.csv")).text.count("tool_3") == size
    with rig.timed("Back up {} conversations with the CLI"):
        rig.cli("backup", rig.stage.scratch() / "backup.db")
    await rig.start(env={"TABWIRE_LIMITS__SWEEP_SECONDS": "0.25"})
    database.execute(f"UPDATE conversations SET active_at = active_at - {2 * _DAY}")
    with rig.timed("Expire {} conversations"):
        database.commit()
        while database.execute("SELECT 1 FROM conversations LIMIT 1").fetchall():
            await asyncio.sleep(0.1)
    assert not database.execute("SELECT 1 FROM log LIMIT 1").fetchall()

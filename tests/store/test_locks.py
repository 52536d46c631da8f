"""Nodes that write to one PostgreSQL database at the same time."""

import asyncio
import threading

import pytest
from sqlalchemy import delete, func, insert, select, update

from tabwire.errors import Elsewhere
from tabwire.store.database import Database
from tabwire.store.leases import Leases
from tabwire.store.locks import lock_on
from tabwire.store.tables.access import links
from tabwire.store.tables.conversations import conversations, log, nodes
from tests.hubs import PATIENCE
from tests.servers import Postgres


@pytest.fixture
async def databases(postgres):
    url = postgres.new_database()
    opened = [Database(url) for _ in range(3)]
    yield opened
    await asyncio.gather(*(each.close() for each in opened))


async def test_a_slow_transaction_holds_up_only_those_that_want_its_lock(databases):
    (slow, waiting, other), inside, done = databases, threading.Event(), threading.Event()
    holding = slow.transact(lambda _: inside.set() or done.wait(PATIENCE), lock_on("a"))
    await asyncio.to_thread(inside.wait)
    queued = waiting.transact(lambda _: done.is_set(), lock_on("a"))
    for name, database in zip("abc", databases, strict=True):
        await Leases(database, name).renew()
        await database.execute(insert(links).values(user=name, circle=name))
    await other.transact(lambda _: None, lock_on("b"))
    done.set()
    assert await asyncio.gather(holding, queued) == [True, True]


async def test_transactions_that_deadlock_both_commit(databases):
    await databases[0].execute(insert(links).values([{"user": user, "circle": ""} for user in "ab"]))
    begun = {user: threading.Event() for user in "ab"}

    def crossing(first, second):
        def work(connection):
            for user in (first, second):
                connection.execute(update(links).where(links.c.user == user).values(circle=links.c.circle + "x"))
                begun[first].set()
                begun[second].wait(PATIENCE)

        return work

    await asyncio.gather(databases[0].transact(crossing("a", "b")), databases[1].transact(crossing("b", "a")))
    assert [row["circle"] for row in await databases[0].rows(select(links))] == ["xx", "xx"]


async def test_one_of_the_rivals_takes_each_conversation_and_its_old_holder_finds_out(databases):
    old, *rivals = leases = [Leases(database, name) for name, database in zip("abc", databases, strict=True)]
    for each in leases:
        await each.renew()
    ids = [str(number) for number in range(20)]
    held = {"kind": "chat", "user": "ann", "bot": "", "active_at": 0, "resume": False, "node": "a"}
    await databases[0].execute(insert(conversations).values([held | {"id": id} for id in ids]))
    await databases[0].execute(delete(nodes).where(nodes.c.id == "a"))
    for id in ids:
        outcomes = await asyncio.gather(*(each.claim(id) for each in rivals), return_exceptions=True)
        assert {type(each) for each in outcomes} == {type(None), Elsewhere}
    assert await databases[0].scalar(select(func.count()).select_from(log)) == len(ids)
    assert [(await old.renew())[0] for _ in range(2)] == [False, True]


@pytest.mark.server
async def test_writes_wait_out_a_restart_whether_or_not_their_thread_had_a_connection(cleanup):
    server = cleanup.enter_context(Postgres())
    database = Database(server.new_database())
    await database.transact(lambda _: None)
    server.stop()
    writes = [
        database.transact(lambda connection: connection.scalar(select(1)), *locks) for locks in ([], [lock_on("a")])
    ]
    await asyncio.to_thread(server.start)
    assert await asyncio.gather(*writes) == [1, 1]
    await database.close()

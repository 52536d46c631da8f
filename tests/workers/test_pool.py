"""People take turns at heavy work, and each has a bound on it."""

import asyncio
import os
import threading
import time
from functools import partial

import pytest

from tabwire.errors import RateLimited, TooLarge
from tabwire.limits import MIB, Limits
from tabwire.person import Person
from tabwire.schema import compile_schema
from tabwire.schema.checking import find_problem
from tabwire.workers.pool import Workers
from tabwire.workers.processes import Job


def visitor(name, **more):
    return Person("visitor", name, name, **more)


def job(work, seconds=5):
    return Job(work, seconds, 100 * MIB, "This", "Do less.")


@pytest.fixture
async def workers():
    workers = Workers(Limits())
    yield workers
    await workers.close()


@pytest.fixture
def release(workers):
    event = threading.Event()
    yield event
    event.set()


async def test_one_persons_many_jobs_hold_up_nobody_else(workers, release):
    queued = asyncio.gather(*(workers.in_thread(visitor("greedy"), release.wait) for _ in range(50)))
    await asyncio.sleep(0)
    assert await workers.in_thread(visitor("other"), lambda: "done") == "done"
    release.set()
    await queued


async def test_many_visitors_leave_a_worker_for_users(workers, release):
    queued = asyncio.gather(*(workers.in_thread(visitor(str(at)), release.wait) for at in range(50)))
    await asyncio.sleep(0)
    assert await workers.in_thread(Person("user", "u", "U"), lambda: "done") == "done"
    release.set()
    await queued


async def test_giving_up_on_a_job_does_not_free_its_turn(workers, release):
    order = []
    first = asyncio.create_task(workers.in_thread(visitor("a"), lambda: (release.wait(), order.append("first"))))
    await asyncio.sleep(0)
    first.cancel()
    second = asyncio.create_task(workers.in_thread(visitor("a"), partial(order.append, "second")))
    await workers.in_thread(visitor("b"), partial(order.append, "other"))
    release.set()
    await second
    assert order == ["other", "first", "second"]


async def test_past_their_cpu_a_visitor_is_refused_but_not_others_nor_a_local_page():
    workers, work = Workers(Limits(visitor_cpu_seconds_per_minute=0.001)), partial(time.sleep, 0.005)
    for person in (visitor("a"), visitor("b"), visitor("c", local=True), visitor("c", local=True)):
        await workers.in_thread(person, work)
    with pytest.raises(RateLimited, match=r"0\.001 s of CPU a minute"):
        await workers.in_thread(visitor("a"), work)
    await workers.close()


@pytest.mark.parametrize(
    ("work", "limit"),
    [(partial(sum, range(10**12)), "0.2 s of CPU"), (partial(bytearray, 200 * MIB), "100 MiB"), (os.abort, "100 MiB")],
)
async def test_a_process_past_its_limit_is_replaced(workers, work, limit):
    with pytest.raises(TooLarge, match=limit):
        await workers.in_process(None, job(work, 0.2))
    assert await workers.in_process(None, job(partial(sum, [1, 2]))) == 3


async def test_a_process_has_none_of_the_hubs_keys(workers, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "secret")
    assert await workers.in_process(None, job(partial(os.getenv, "ANTHROPIC_API_KEY"))) is None


async def test_a_small_check_takes_no_turn(workers, release):
    busy = asyncio.create_task(workers.in_thread(visitor("a"), release.wait))
    await asyncio.sleep(0)
    schema = compile_schema({"properties": {"n": {"type": "integer"}}})
    assert await find_problem(workers, visitor("a"), schema, {"n": 1}) is None
    assert "integer" in await find_problem(workers, visitor("a"), schema, {"n": "one"})
    release.set()
    await busy


@pytest.mark.parametrize(
    ("subschema", "value", "problem"),
    [
        ({"pattern": "^(a|aa)+$"}, "a" * 60 + "!", "0.5 s of CPU"),
        ({"allOf": [{"items": {"minimum": -at}} for at in range(100)]}, [1] * 10_000, None),
        ({"items": {"type": "integer"}}, [2**63] * 300_000 + ["x"], "v[300000]"),
    ],
    ids=["slow pattern", "wide schema", "large value"],
)
async def test_a_slow_check_leaves_the_event_loop(workers, subschema, value, problem):
    schema = compile_schema({"properties": {"v": subschema}})
    with pytest.raises(TimeoutError):
        schema.quick_problem({"v": value})
    found = await find_problem(workers, visitor("a"), schema, {"v": value})
    assert problem in found if problem else found is None

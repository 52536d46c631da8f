"""Fair scheduling and CPU budgets for heavy work.

Each person runs one job at a time, and their next job goes to the back of the queue. So however many jobs someone
submits, anyone else waits for at most one of them.
"""

import asyncio
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import TypeVar

from tabwire.errors import RateLimited
from tabwire.limits import Limits
from tabwire.messages import phrase
from tabwire.person import OWNER, Person
from tabwire.workers.processes import Job, Processes

T = TypeVar("T")

WORKERS = 3
_FREE_SECONDS = 0.0005
"""Work on the event loop that is shorter than this is not counted."""
_MOST_COUNTED_SECONDS = 0.005
"""The most that one inline attempt is charged. Any more was a pause, such as for garbage collection."""
_LOOP_SHARE = 0.1
_LOOP_BURST_SECONDS = 0.02
_LONGEST_JOB_SECONDS = 60
_CLEANUP_SECONDS = 15


@dataclass(slots=True)
class _Budget:
    per_minute: float
    """Seconds of work allowed each minute. Zero means no limit."""
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    jobs: int = 0
    drained_at: float = 0
    """A leaky bucket: the time at which the work done so far will have drained, at the rate of `per_minute`."""
    loop_drained_at: float = 0
    """The same for work on the event loop, at the rate of `_LOOP_SHARE`."""

    def spend(self, seconds: float) -> None:
        if self.per_minute:
            self.drained_at = max(self.drained_at, time.monotonic()) + seconds * 60 / self.per_minute

    def check(self) -> None:
        if (wait := self.drained_at - 60 - time.monotonic()) > 0:
            raise RateLimited(phrase("worker.cpu_budget", seconds=self.per_minute, wait=math.ceil(wait / 10) * 10))


class Workers:
    """The worker pool. A `person` of None means the hub's own work, such as training, which has no budget."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._budgets: dict[str, _Budget] = {}
        self._slots = asyncio.Semaphore(WORKERS)
        self._visitor_slots = asyncio.Semaphore(WORKERS - 1)  # Anyone can become many visitors.
        self._threads = ThreadPoolExecutor(WORKERS, "tabwire-worker")
        self._processes = Processes()
        self._cleanup_timer: asyncio.TimerHandle | None = None

    def longest_job(self, person: Person) -> float:
        """The seconds after which work in a thread must stop itself."""
        return self._seconds_a_minute(person) or _LONGEST_JOB_SECONDS

    def _seconds_a_minute(self, person: Person | None) -> float:
        """Zero means no limit."""
        if person is None or person.local or "author" in person.scopes:
            return 0
        limits = self._limits
        return limits.visitor_cpu_seconds_per_minute if person.kind == "visitor" else limits.cpu_seconds_per_minute

    def inline(self, person: Person, attempt: Callable[[], T]) -> T:
        """Run `attempt` on the event loop. It must give up within a few milliseconds, by raising TimeoutError.

        TimeoutError is also raised if the person has used up their share of the loop. Either way, the caller should
        then queue the work with `in_thread` or `in_process`.
        """
        began = time.monotonic()
        budget = self._budgets.get(_key(person))
        if budget and (budget.loop_drained_at - began) * _LOOP_SHARE > _LOOP_BURST_SECONDS:
            raise TimeoutError
        try:
            return attempt()
        finally:
            if (seconds := time.monotonic() - began) > _FREE_SECONDS:
                budget, owed = self._budget(person), min(seconds, _MOST_COUNTED_SECONDS) / _LOOP_SHARE
                budget.loop_drained_at = max(budget.loop_drained_at, began) + owed

    async def in_thread(self, person: Person | None, work: Callable[[], T]) -> T:
        """For work that bounds its own time and memory."""

        def timed(budget: _Budget) -> T:
            began = time.monotonic()
            try:
                return work()
            finally:
                budget.spend(time.monotonic() - began)

        return await self._schedule(person, timed)

    async def in_process(self, person: Person | None, job: Job[T]) -> T:
        """Past the job's limit of time or memory, this raises TooLarge."""
        return await self._schedule(person, lambda budget: self._processes.run(job, budget.spend))

    async def close(self) -> None:
        if self._cleanup_timer:
            self._cleanup_timer.cancel()
        self._processes.close()
        await asyncio.to_thread(self._threads.shutdown)

    async def _schedule(self, person: Person | None, work: Callable[[_Budget], T]) -> T:
        budget = self._budget(person)
        shared = [self._visitor_slots, self._slots] if person and person.kind == "visitor" else [self._slots]

        def leave() -> None:
            budget.jobs -= 1

        with ExitStack() as held:
            budget.jobs += 1
            held.callback(leave)
            await budget.lock.acquire()
            held.callback(budget.lock.release)
            budget.check()
            for slots in shared:
                await slots.acquire()
                held.callback(slots.release)
            running = asyncio.get_running_loop().run_in_executor(self._threads, work, budget)
            until_done = held.pop_all()

        def finish(done: asyncio.Future[T]) -> None:
            until_done.close()
            done.exception()  # Marks it as seen, in case the caller has gone.

        # A thread cannot be cancelled, so its slot is held until the work ends, even if the caller gives up.
        running.add_done_callback(finish)
        return await asyncio.shield(running)

    def _budget(self, person: Person | None) -> _Budget:
        if (budget := self._budgets.get(key := _key(person))) is None:
            budget = self._budgets[key] = _Budget(0)
            self._cleanup_timer = self._cleanup_timer or asyncio.get_running_loop().call_later(
                _CLEANUP_SECONDS, self._clean_up
            )
        budget.per_minute = self._seconds_a_minute(person)
        return budget

    def _clean_up(self) -> None:
        now = time.monotonic()
        self._budgets = {key: each for key, each in self._budgets.items() if each.jobs or each.drained_at > now}
        more = self._processes.end_idle() or self._budgets
        self._cleanup_timer = asyncio.get_running_loop().call_later(_CLEANUP_SECONDS, self._clean_up) if more else None


def _key(person: Person | None) -> str:
    """The key of a person's budget. Each of the owner's tokens has its own, since each is a different program."""
    if person is None:
        return ""
    return f"token:{person.credential}" if person.user == OWNER else person.user

"""Who may do heavy work, and whose turn it is.

A person has one job running at a time, and their next joins the back of the line. So however many jobs someone asks
for, another person waits for at most one of them.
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
from tabwire.person import OWNER, Person
from tabwire.workers.processes import Job, Processes

T = TypeVar("T")

WORKERS = 3
_FREE_SECONDS = 0.0005
"""Work on the event loop that is shorter than this is not counted."""
_MOST_COUNTED_SECONDS = 0.005
"""An attempt that seems to take longer was held up by something else, such as the garbage collector."""
_LOOP_SHARE = 0.1
_LOOP_BURST_SECONDS = 0.02
_LONGEST_JOB_SECONDS = 60
_TIDY_SECONDS = 15


@dataclass(slots=True)
class _Account:
    per_minute: float
    """Seconds of work. Zero means no limit."""
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    jobs: int = 0
    paid_off_at: float = 0
    """When all the work so far will have been made up for, at the rate of `per_minute`."""
    loop_paid_off_at: float = 0
    """The same for work on the event loop, at the rate of `_LOOP_SHARE`."""

    def spend(self, seconds: float) -> None:
        if self.per_minute:
            self.paid_off_at = max(self.paid_off_at, time.monotonic()) + seconds * 60 / self.per_minute

    def check(self) -> None:
        if (wait := self.paid_off_at - 60 - time.monotonic()) > 0:
            raise RateLimited(
                f"You have used your {self.per_minute:g} s of CPU a minute for heavy work. "
                f"Try again in {math.ceil(wait / 10) * 10} s."
            )


class Workers:
    """Where a method takes None for a person, the work is the hub's own, such as training. It has no bound."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._accounts: dict[str, _Account] = {}
        self._free = asyncio.Semaphore(WORKERS)
        self._free_for_visitors = asyncio.Semaphore(WORKERS - 1)  # Anyone can become many visitors.
        self._threads = ThreadPoolExecutor(WORKERS, "tabwire-worker")
        self._processes = Processes()
        self._tidying: asyncio.TimerHandle | None = None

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

        That is raised here too while the person has had their share of the loop. The caller then takes a turn.
        """
        began = time.monotonic()
        account = self._accounts.get(_key(person))
        if account and (account.loop_paid_off_at - began) * _LOOP_SHARE > _LOOP_BURST_SECONDS:
            raise TimeoutError
        try:
            return attempt()
        finally:
            if (seconds := time.monotonic() - began) > _FREE_SECONDS:
                account, owed = self._account(person), min(seconds, _MOST_COUNTED_SECONDS) / _LOOP_SHARE
                account.loop_paid_off_at = max(account.loop_paid_off_at, began) + owed

    async def in_thread(self, person: Person | None, work: Callable[[], T]) -> T:
        """For work that bounds its own time and memory."""

        def timed(account: _Account) -> T:
            began = time.monotonic()
            try:
                return work()
            finally:
                account.spend(time.monotonic() - began)

        return await self._in_turn(person, timed)

    async def in_process(self, person: Person | None, job: Job[T]) -> T:
        """Past the job's limit of time or memory, this raises TooLarge."""
        return await self._in_turn(person, lambda account: self._processes.run(job, account.spend))

    async def close(self) -> None:
        if self._tidying:
            self._tidying.cancel()
        self._processes.close()
        await asyncio.to_thread(self._threads.shutdown)

    async def _in_turn(self, person: Person | None, work: Callable[[_Account], T]) -> T:
        account = self._account(person)
        shared = [self._free_for_visitors, self._free] if person and person.kind == "visitor" else [self._free]

        def leave() -> None:
            account.jobs -= 1

        with ExitStack() as held:
            account.jobs += 1
            held.callback(leave)
            await account.turn.acquire()
            held.callback(account.turn.release)
            account.check()
            for places in shared:
                await places.acquire()
                held.callback(places.release)
            running = asyncio.get_running_loop().run_in_executor(self._threads, work, account)
            until_done = held.pop_all()

        def finish(done: asyncio.Future[T]) -> None:
            until_done.close()
            done.exception()  # Marks it as seen, in case the caller has gone.

        # A thread cannot be cancelled, so the turn lasts until the work ends, even if the caller gives up.
        running.add_done_callback(finish)
        return await asyncio.shield(running)

    def _account(self, person: Person | None) -> _Account:
        if (account := self._accounts.get(key := _key(person))) is None:
            account = self._accounts[key] = _Account(0)
            self._tidying = self._tidying or asyncio.get_running_loop().call_later(_TIDY_SECONDS, self._tidy)
        account.per_minute = self._seconds_a_minute(person)
        return account

    def _tidy(self) -> None:
        now = time.monotonic()
        self._accounts = {key: each for key, each in self._accounts.items() if each.jobs or each.paid_off_at > now}
        more = self._processes.end_idle() or self._accounts
        self._tidying = asyncio.get_running_loop().call_later(_TIDY_SECONDS, self._tidy) if more else None


def _key(person: Person | None) -> str:
    """All of the owner's tokens share one user, but each is another program."""
    if person is None:
        return ""
    return f"token:{person.credential}" if person.user == OWNER else person.user

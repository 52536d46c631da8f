"""A run in progress: the journal that its program replays over, and branches that run side by side.

A program is an async function that is run from its start after every pause and every restart. Whatever it must not do
twice, or must get the same answer from, goes through `step` or through the gate, under a path that names its place in
the program.
"""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, nullcontext
from types import TracebackType
from typing import Generic, Self, TypeVar, cast

from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.facts import INCARNATION
from tabwire.core.conversations.records import HistoryAdded, StepDone
from tabwire.core.conversations.state import OPEN, RunState
from tabwire.models.interface import Message
from tabwire.values import Json

T = TypeVar("T")

OWN_PATH = ""
"""The path of the call in a run that is nothing but that call. The call has the run's id."""


def id_at(conversation: Conversation, run: str, path: str) -> str:
    """The id of the call or message at a place in a run: the same on every replay."""
    if path == OWN_PATH:
        return run
    incarnation = INCARNATION.get(conversation) or conversation.id
    return hashlib.blake2b(f"{incarnation} {run} {path}".encode(), digest_size=12).hexdigest()


class Paused(BaseException):
    """Unwinds a run that waits for a person. It is no error, so `except Exception` lets it pass."""


class Stopped(BaseException):
    """Unwinds a run that was asked to stop."""


class Run:
    def __init__(self, conversation: Conversation, state: RunState) -> None:
        self.conversation = conversation
        self.state = state
        self.id = state.id
        self.input = state.input
        self.person = state.person
        self.journal = state.journal
        self.task: asyncio.Task[None] | None = None
        self.wakes = 0
        self._branches: set[Branches[Json]] = set()
        self._stoppable: set[asyncio.Timeout] = set()

    @property
    def stopping(self) -> bool:
        return self.state.stop_reason is not None

    def await_calls(self, paths: Iterable[str]) -> None:
        """Raise `Paused` unless the calls at these paths have all ended."""
        for path in paths:
            call = self.conversation.state.calls.get(self.id_at(path))
            if call is None or call.status in OPEN:
                raise Paused

    def id_at(self, path: str) -> str:
        return id_at(self.conversation, self.id, path)

    def record(self, path: str, value: Json) -> None:
        self.conversation.record(StepDone(self.id, path, value))

    def say(self, path: str, message: Message) -> None:
        """Record a message that later turns will send to the model too."""
        self.conversation.record(HistoryAdded(self.id, path, message))

    async def step(self, path: str, work: Callable[[], Awaitable[T]]) -> T:
        """The JSON that `work` gave when the run first got here. A crash may repeat it, so it must not write."""
        if path not in self.journal:
            async with self.stoppable():
                self.record(path, await work())
        return cast(T, self.journal[path])

    @asynccontextmanager
    async def stoppable(self, seconds: float | None = None) -> AsyncIterator[None]:
        """Cancel the body with `Stopped` when the run is asked to stop, or with `TimeoutError` after `seconds`."""
        if self.stopping:
            raise Stopped
        try:
            async with asyncio.timeout(seconds) as scope:
                self._stoppable.add(scope)
                try:
                    yield
                finally:
                    self._stoppable.discard(scope)
        except TimeoutError:
            if self.stopping:
                raise Stopped from None
            raise

    async def parallel(self, branches: Iterable[Callable[[], Awaitable[T]]], limit: int | None = None) -> list[T]:
        async with Branches[T](self, limit) as running:
            for branch in branches:
                running.start(branch)
        return running.results()

    def wake(self) -> None:
        """Something that the run may be waiting for has happened."""
        self.wakes += 1
        for branches in list(self._branches):
            branches.resume()
        if self.stopping:
            for scope in self._stoppable:
                if not scope.expired():
                    scope.reschedule(0)

    def abandon(self) -> None:
        """Drop the work in progress as a crash would."""
        for branches in self._branches:
            branches.cancel()
        if self.task:
            self.task.cancel()

    async def until_settled(self, work: Callable[[], Awaitable[T]]) -> T:
        """Run `work`, and again if it pauses after a wake that it may have missed."""
        while True:
            seen = self.wakes
            try:
                return await work()
            except Paused:
                if self.wakes == seen:
                    raise


class Branches(Generic[T]):
    """Like a task group, but a branch that fails or pauses lets the others settle: none is cancelled in mid-effect."""

    def __init__(self, run: Run, limit: int | None = None) -> None:
        self._run = run
        self._slots = asyncio.Semaphore(limit) if limit else nullcontext()
        self._tasks: set[asyncio.Task[None]] = set()
        self._paused: dict[int, Callable[[], Awaitable[T]]] = {}
        self._results: dict[int, T] = {}
        self._errors: list[BaseException] = []
        self._count = 0

    async def __aenter__(self) -> Self:
        self._run._branches.add(self)
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        try:
            while self._tasks and not isinstance(error, asyncio.CancelledError):
                task = next(iter(self._tasks))
                await task
                self._tasks.discard(task)
        finally:
            self.cancel()
            self._run._branches.discard(self)
        if error is None and self._errors:
            raise self._errors[0]
        if error is None and self._paused:
            raise Paused

    def start(self, branch: Callable[[], Awaitable[T]]) -> None:
        self._launch(self._count, branch)
        self._count += 1

    def results(self) -> list[T]:
        return [self._results[index] for index in range(self._count)]

    def resume(self) -> None:
        paused, self._paused = self._paused, {}
        for index, branch in sorted(paused.items()):
            self._launch(index, branch)

    def cancel(self) -> None:
        for task in self._tasks:
            task.cancel()

    def _launch(self, index: int, branch: Callable[[], Awaitable[T]]) -> None:
        self._tasks.add(asyncio.create_task(self._branch(index, branch)))

    async def _branch(self, index: int, branch: Callable[[], Awaitable[T]]) -> None:
        async with self._slots:
            if self._errors and not isinstance(self._slots, nullcontext):
                return  # It had not begun when another failed.
            try:
                self._results[index] = await self._run.until_settled(branch)
            except Paused:
                self._paused[index] = branch
            except (Exception, Stopped) as error:
                self._errors.append(error)

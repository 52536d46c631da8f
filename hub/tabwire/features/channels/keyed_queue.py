"""Background work that runs serially for each key, and concurrently for different keys."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from tabwire.errors import Elsewhere, TabwireError

logger = logging.getLogger(__name__)

AT_ONCE = 64
_CLOSING_SECONDS = 2


class KeyedQueue:
    """Only keys are queued. The work reads its items from the database, so the next wake retries what failed."""

    def __init__(self, work: Callable[[str], Awaitable[None]], at_once: int = AT_ONCE) -> None:
        self._work = work
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._woken: set[str] = set()
        self._slots = asyncio.Semaphore(at_once)
        self.closing = False

    def wake(self, key: str) -> None:
        self._woken.add(key)
        if key not in self._tasks and not self.closing:
            self._tasks[key] = asyncio.create_task(self._drive(key))

    async def close(self) -> None:
        self.closing = True
        if tasks := list(self._tasks.values()):
            await asyncio.wait(tasks, timeout=_CLOSING_SECONDS)
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    async def _drive(self, key: str) -> None:
        try:
            while key in self._woken and not self.closing:
                async with self._slots:
                    self._woken.discard(key)
                    await self._work(key)
        except Elsewhere:
            pass  # Another node holds the conversation, and polls for its work.
        except TabwireError as error:
            logger.error("%s", error)
        except Exception:
            logger.exception("Background work failed.")
        finally:
            self._woken.discard(key)
            del self._tasks[key]

"""Worker processes, for jobs that are unsafe on a thread because they cannot be interrupted or may exhaust memory."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from tabwire.errors import TabwireError, TooLarge
from tabwire.limits import MIB
from tabwire.messages import phrase
from tabwire.workers import child

T = TypeVar("T")

_IDLE_SECONDS = 30
_LONG_JOB_SECONDS = 1
"""A process that has worked this long on one job may hold much memory, so it is not used again."""
_WAIT_FACTOR = 20
"""A job's wall-clock timeout as a multiple of its CPU limit, for busy machines and those without CPU timers."""
_INHERITED = ("PATH", "HOME", "LANG", "LC_ALL", "TZ", "SYSTEMROOT", "LD_LIBRARY_PATH", "PYTHONHOME")
"""Workers parse files from anywhere, so they are given none of the hub's keys."""


@dataclass(frozen=True, slots=True)
class Job(Generic[T]):
    work: Callable[[], T]
    """The function and its result must be picklable, as a `partial` of a module-level function is."""
    seconds: float
    memory_bytes: int
    what: str
    """The start of an error message, such as "Reading report.pdf"."""
    advice: str


class _Process:
    def __init__(self) -> None:
        env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        self.popen = subprocess.Popen(
            [sys.executable, "-P", "-m", child.__name__],
            env=env | {"PYTHONPATH": os.pathsep.join(sys.path)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # A parser's complaint may quote the file.
        )
        self.used_at = time.monotonic()

    def run(self, job: Job[T]) -> tuple[T, TabwireError | None, float]:
        """The result or the error, and the CPU seconds that it took."""
        assert self.popen.stdin
        assert self.popen.stdout
        watchdog = threading.Timer(job.seconds * _WAIT_FACTOR, self.popen.terminate)
        watchdog.start()
        try:
            pickle.dump((job.seconds, job.memory_bytes), self.popen.stdin)
            pickle.dump(job.work, self.popen.stdin)
            self.popen.stdin.flush()
            answer: tuple[T, TabwireError | None, float] = pickle.load(self.popen.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise _explain(job, self.popen.wait()) from None
        finally:
            watchdog.cancel()
        self.used_at = time.monotonic()
        return answer

    def end(self) -> None:
        self.popen.kill()
        with suppress(OSError), self.popen:  # Closes the pipes, and waits.
            pass


def _explain(job: Job[T], status: int) -> TabwireError:
    if -status in (signal.SIGTERM, getattr(signal, "SIGPROF", None)):
        return TooLarge(phrase("worker.too_slow", what=job.what, seconds=job.seconds, advice=job.advice))
    if status < 0 or status == child.OUT_OF_MEMORY:
        return TooLarge(phrase("worker.too_much_memory", what=job.what, mib=job.memory_bytes // MIB, advice=job.advice))
    return TabwireError(phrase("worker.ended", what=job.what, status=status))


class Processes:
    """Started when needed and kept for a while. `run` blocks, and several threads may call it at once."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[_Process] = []
        self._busy: set[_Process] = set()
        self._closed = False

    def run(self, job: Job[T], spent: Callable[[float], None]) -> T:
        """`spent` is called with the seconds that the job took, even if it fails."""
        process, began, seconds = self._acquire(), time.monotonic(), None
        try:
            result, failure, seconds = process.run(job)
        finally:
            spent(min(time.monotonic() - began, job.seconds) if seconds is None else seconds)
            self._release(process, reuse=seconds is not None and seconds < _LONG_JOB_SECONDS)
        if failure:
            raise failure
        return result

    def end_idle(self, seconds: float = _IDLE_SECONDS) -> bool:
        """Stop the processes that have been idle for `seconds`. True if any process is left."""
        with self._lock:
            for process in [each for each in self._idle if time.monotonic() - each.used_at >= seconds]:
                self._idle.remove(process)
                process.end()
            return bool(self._idle or self._busy)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for process in self._busy:
                process.popen.kill()
        self.end_idle(0)

    def _acquire(self) -> _Process:
        with self._lock:
            if self._closed:
                raise TabwireError(phrase("hub.stopping"))
            while self._idle and self._idle[-1].popen.poll() is not None:
                self._idle.pop().end()
            self._busy.add(process := self._idle.pop() if self._idle else _Process())
            return process

    def _release(self, process: _Process, *, reuse: bool) -> None:
        with self._lock:
            self._busy.remove(process)
            if reuse and not self._closed:
                self._idle.append(process)
                return
        process.end()

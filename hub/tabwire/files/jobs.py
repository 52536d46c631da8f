"""Time and memory limits for parsing a file. Even a tiny file can be costly, so parsing runs in a worker process."""

from collections.abc import Callable
from typing import TypeVar

from tabwire.limits import MIB
from tabwire.workers.processes import Job

T = TypeVar("T")

_LEAST_SECONDS, _MOST_SECONDS = 10, 300
_LEAST_BYTES, _MOST_BYTES = 220 * MIB, 4096 * MIB
_LINK_SECONDS, _LINK_BYTES = 15, 280 * MIB


def _rates(data: bytes) -> tuple[int, int]:
    """The seconds, and the MiB of memory, that each MiB of such a file may take, with room for dense tables."""
    if data.startswith(b"PK\x03\x04"):
        return (300, 2500) if b"word/" in data else (20, 250)
    return (20, 20) if b"%PDF-" in data[:1024] else (5, 100)


def reading(name: str, data: bytes, work: Callable[[], T], *, linked: bool = False) -> Job[T]:
    """A worker job for `work`, which parses `data`. A file that was only linked in a chat gets lower limits."""
    per_second, per_byte = _rates(data)
    seconds = min(_LEAST_SECONDS + per_second * len(data) // MIB, _LINK_SECONDS if linked else _MOST_SECONDS)
    memory = min(_LEAST_BYTES + per_byte * len(data), _LINK_BYTES if linked else _MOST_BYTES)
    return Job(work, seconds, memory, f"Reading {name}", "That is the limit for a file of its size. Split it.")

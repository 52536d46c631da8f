"""Wall-clock time in whole milliseconds, the unit of every stored or transmitted timestamp."""

import time
from collections.abc import Callable

Clock = Callable[[], int]

DAY = 86_400_000


def now() -> int:
    return time.time_ns() // 1_000_000

"""Limits on how often something may be asked for, counted in fixed windows of one minute on each node."""

from collections import OrderedDict
from dataclasses import dataclass

from tabwire.clock import Clock
from tabwire.errors import RateLimited
from tabwire.messages import phrase

_MINUTE = 60_000


@dataclass(slots=True)
class Window:
    """The minute that starts at a client's first request. Lowering `used` gives a request back."""

    ends_at: int
    used: int = 0


Rate = tuple[str, str, int]
"""What is counted (in the words of the refusal), for whom, and how many a minute. Zero means no limit."""


class Rates:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._windows: OrderedDict[tuple[str, str], Window] = OrderedDict()
        """In the order in which they end."""

    def spend(self, *rates: Rate) -> list[Window]:
        """Count one request against all of the rates or, if one of them refuses it, against none."""
        now, windows = self._clock(), []
        while self._windows and next(iter(self._windows.values())).ends_at <= now:
            self._windows.popitem(last=False)
        for what, who, most in rates:
            if most:
                windows.append(self._windows.setdefault((what, who), Window(now + _MINUTE)))
                if windows[-1].used >= most:
                    raise RateLimited(phrase("limit.rate", what=what, most=most))
        for window in windows:
            window.used += 1
        return windows

"""Storage quotas: a limit in bytes for each user, and one for all visitors together."""

import weakref
from collections.abc import Iterable

from tabwire.errors import TooLarge
from tabwire.limits import MIB
from tabwire.messages import phrase
from tabwire.person import OWNER, VISITOR

_LIGHT_USE = 256
"""A light user has used at most 1/256 of their own limit."""


class Quota:
    """Counts bytes by user. The owner has no limit.

    Anyone can become a new visitor, so visitors also share a limit. Half of it is reserved for light users, so that
    visitors who store large values cannot lock out those who only chat.
    """

    def __init__(self, what: str, setting: str, each: int, visitors: int) -> None:
        """`what` and `setting` appear in the error message. The shared limit's setting is `visitors_<setting>`."""
        self._what = what
        self._setting = setting
        self._each = each
        self._visitors = visitors
        self._used: dict[str, int] = {}
        self._used_by_visitors = 0

    def used(self, user: str) -> int:
        return self._used.get(user, 0)

    def check(self, user: str, more: int = 0) -> None:
        if user == OWNER:
            return
        used = self._used.get(user, 0) + more
        if used > self._each:
            raise TooLarge(phrase("storage.person_quota", what=self._what, mib=self._each / MIB, setting=self._setting))
        shared = self._visitors if used * _LIGHT_USE <= self._each else self._visitors // 2
        if self._used_by_visitors + more > shared and user.startswith(VISITOR):
            raise TooLarge(
                phrase("storage.visitors_quota", what=self._what, mib=self._visitors / MIB, setting=self._setting)
            )

    def add(self, user: str, size: int) -> None:
        """A negative size frees room."""
        before = self._used.pop(user, 0)
        if (after := max(before + size, 0)) > 0:
            self._used[user] = after
        if user.startswith(VISITOR):
            self._used_by_visitors += after - before

    def reset(self, sizes: Iterable[tuple[str, int]]) -> None:
        self._used, self._used_by_visitors = {}, 0
        for user, size in sizes:
            self.add(user, size)


class MemoryQuota:
    """Charges objects in memory to a quota. A charge is released at the latest when its object is collected."""

    def __init__(self, quota: Quota) -> None:
        self._quota = quota
        self._charges: dict[weakref.ref[object], tuple[str, int]] = {}
        self._collected: list[weakref.ref[object]] = []
        """Weakref callbacks may run on any thread, so they only queue the release here."""

    def check(self, user: str, more: int) -> None:
        while self._collected:
            owner, size = self._charges.pop(self._collected.pop(), ("", 0))
            self._quota.add(owner, -size)
        self._quota.check(user, more)

    def size(self, holder: object) -> int:
        return self._charges.get(weakref.ref(holder), ("", 0))[1]

    def resize(self, holder: object, user: str, size: int) -> None:
        key = weakref.ref(holder, self._collected.append)
        self._quota.add(user, max(size, 0) - self._charges.pop(key, ("", 0))[1])
        if size > 0:
            self._charges[key] = user, size

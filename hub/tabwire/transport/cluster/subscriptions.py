"""The users whose tabs this node hears of. Each has a Redis channel, on which the nodes that serve them meet.

A node subscribes, and then says so on the channel, so of two that begin together at least one hears the other. Each
that hears it sends it the user's tabs, and then an answer. Redis counts the listeners, so the node knows how many
answers to wait for: usually none. From then on a tab's frames go straight to the nodes that asked, and to no others.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import count

from tabwire.core.pairing.presence import Presence
from tabwire.core.subscriptions import ALL_USERS, Subscriptions
from tabwire.transport.cluster.bus import ALL, Bus
from tabwire.values import digest

ANSWER_SECONDS = 1
"""A node that is frozen never answers. A slow one's tabs still arrive, after the wait has ended."""
_IDLE_SECONDS = 30


@dataclass(slots=True)
class _Question:
    id: int
    timer: asyncio.TimerHandle
    answered: asyncio.Event = field(default_factory=asyncio.Event)
    listeners: int | None = None
    answers: int = 1
    """This node counts among the listeners."""


def _channel(user: str) -> str:
    return ALL if user == ALL_USERS else f"user:{digest(user)}"


class RedisSubscriptions(Subscriptions):
    def __init__(self, bus: Bus, presence: Presence) -> None:
        self._bus = bus
        self._presence = presence
        self._used_at: dict[str, float] = {}
        self._held: Counter[str] = Counter()
        self._questions: dict[str, _Question] = {}
        self._ids = count(1)
        presence.relinked.subscribe(lambda users: self.begin(user for user in users if user in self))

    def __contains__(self, user: str) -> bool:
        return user in self._used_at

    async def subscribe(self, *users: str) -> None:
        for answered in self.begin(users):
            await answered.wait()

    def begin(self, users: Iterable[str]) -> list[asyncio.Event]:
        """Subscribe without waiting. Returns what is still to be waited for."""
        linked, now = {each for user in users for each in self._presence.linked_with(user)}, time.monotonic()
        for user in linked:
            if user not in self._used_at:
                self._presence.subscribed_at[user] = now
                self._ask(user)
            self._used_at[user] = now
        return [self._questions[user].answered for user in linked if user in self._questions]

    @contextmanager
    def holding(self, users: list[str]) -> Iterator[None]:
        self._held.update(users)
        try:
            yield
        finally:
            self._held -= Counter(users)

    def ask_again(self) -> None:
        """The other nodes have forgotten this one."""
        for user in self._used_at:
            self._ask(user)

    def answered(self, user: str, id: int) -> None:
        if (question := self._questions.get(user)) and question.id == id:
            question.answers += 1
            self._check(user, question)

    def keep_only(self, needed: set[str]) -> list[str]:
        """Unsubscribe from the users who have not been needed for a while, and return them."""
        oldest = time.monotonic() - _IDLE_SECONDS
        self.begin(needed | self._held.keys())
        idle = [user for user, at in self._used_at.items() if at < oldest and user not in self._questions]
        for user in idle:
            del self._used_at[user], self._presence.subscribed_at[user]
            self._bus.send(_channel(user), "unsubscribed", user)
            if user != ALL_USERS:
                self._bus.unsubscribe(_channel(user))
        return idle

    def _ask(self, user: str) -> None:
        self._end(user)
        if not self._bus.connected.is_set():
            return
        timer = asyncio.get_running_loop().call_later(ANSWER_SECONDS, self._end, user)
        question = self._questions[user] = _Question(next(self._ids), timer)

        def counted(listeners: int) -> None:
            question.listeners = listeners
            self._check(user, question)

        ask = partial(self._bus.send, _channel(user), "subscribed", user, question.id, counted=counted)
        if user == ALL_USERS:
            ask()
        else:
            self._bus.subscribe(_channel(user), ask)

    def _check(self, user: str, question: _Question) -> None:
        complete = question.listeners is not None and question.answers >= question.listeners
        if complete and self._questions.get(user) is question:
            self._end(user)

    def _end(self, user: str) -> None:
        if question := self._questions.pop(user, None):
            question.timer.cancel()
            question.answered.set()

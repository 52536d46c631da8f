"""Daily budgets of model tokens, for each person and for each bot.

While a request is under way, the most that it could cost is held against its budgets. A request starts only if what is
spent and held is still under them, so a budget is passed by one request at most. If only holds are in its way, it waits
for those requests to settle, since they usually cost far less.

The request's row in `usage` is written first, with an estimate, and corrected afterwards. A crash leaves the estimate.
"""

import asyncio
import random
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import ConfigDict, NonNegativeInt
from sqlalchemy import ColumnElement, case, delete, func, select

from tabwire.clock import DAY, Clock
from tabwire.core.admission.metering import BYTES_PER_TOKEN, Cost, estimated_tokens, request_bytes
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.tools.authority import on_this_machine
from tabwire.documented import Documented
from tabwire.errors import RateLimited
from tabwire.messages import phrase
from tabwire.models.interface import ModelRequest
from tabwire.person import OWNER, Person
from tabwire.store.database import Database
from tabwire.store.logs import USAGE
from tabwire.store.rows import Write
from tabwire.store.tables.conversations import nodes, usage
from tabwire.values import new_id

_LONGEST_REPLY = 32_000
"""In tokens. It is the output limit that requests to Claude carry."""
_LONGEST_HOLD = 600_000
"""In milliseconds. Another node's reservation is taken to be abandoned once it is this old."""
_REQUESTS_PER_DAY = 8
"""Every request pays for the whole history again. It is kept short enough for a budget to cover this many."""
_LEAST_HISTORY_BYTES = 40_000
_POLL_SECONDS = 0.5
_TOKENS = usage.c.input_tokens + usage.c.output_tokens


class Budget(Documented):
    """Zero means no limit."""

    model_config = ConfigDict(extra="forbid")

    messages_per_minute: NonNegativeInt = 0
    tokens_per_day: NonNegativeInt = 0
    bot_messages_per_minute: NonNegativeInt = 0
    """Shared by everyone of this kind, since a visitor can get a new identity at will."""
    bot_tokens_per_day: NonNegativeInt = 0


class VisitorBudget(Budget):
    messages_per_minute: NonNegativeInt = 20
    tokens_per_day: NonNegativeInt = 200_000
    bot_messages_per_minute: NonNegativeInt = 600
    bot_tokens_per_day: NonNegativeInt = 5_000_000


class _Account(NamedTuple):
    """One person's spending or, with a bot, that of everyone of one kind on that bot."""

    who: str
    bot: str | None = None

    def rows(self) -> ColumnElement[bool]:
        if self.bot is None:
            return usage.c.user == self.who
        return (usage.c.bot == self.bot) & usage.c.user.startswith(f"{self.who}:")

    def refusal(self, most: int) -> RateLimited:
        return RateLimited(phrase("limit.your_budget" if self.bot is None else "limit.bot_budget", most=most))


@dataclass(slots=True)
class _Reservation:
    budgets: "Budgets"
    id: str
    at: int
    about: tuple[str, str, str]
    """The user, the bot and the model."""
    tenant: str
    accounts: tuple[_Account, ...] = ()
    held: int = 0

    def settle(self, cost: Cost, conversation: Conversation | None) -> None:
        self.budgets.settle(self, cost, conversation)

    def release(self) -> None:
        self.budgets.release(self)


class Budgets:
    """It counts this process's requests in memory, and reads those of other nodes from the database."""

    def __init__(
        self, database: Database, visitors: Budget, users: Budget, clock: Clock, node: str, *, clustered: bool
    ) -> None:
        self._database = database
        self._budgets = {"visitor": visitors, "user": users}
        self._clock = clock
        self._node = node
        self._clustered = clustered
        self._day = clock() // DAY
        self._spent: Counter[_Account] = Counter()
        self._held: Counter[_Account] = Counter()
        self._spent_elsewhere: Counter[_Account] = Counter()
        """By this hub before it restarted, and by other nodes as far as is known."""
        self._settled = asyncio.Event()

    async def load(self) -> None:
        today = select(usage.c.user, usage.c.bot, func.sum(_TOKENS).label("tokens")).where(self._today())
        for row in await self._database.rows(today.group_by(usage.c.user, usage.c.bot)):
            for account in (_Account(row["user"]), _Account(row["user"].partition(":")[0], row["bot"])):
                self._spent_elsewhere[account] += int(row["tokens"])

    def of(self, person: Person) -> Budget | None:
        return None if person.user == OWNER else self._budgets.get(person.kind)

    def check(self, person: Person, bot: str) -> None:
        """Refuse if a budget is spent already."""
        self._has_room(self._limits(person, bot))

    def history_bytes(self, person: Person, bot: str) -> int | None:
        if not (limits := self._limits(person, bot)):
            return None
        return max(_LEAST_HISTORY_BYTES, min(limits.values()) * BYTES_PER_TOKEN // _REQUESTS_PER_DAY)

    async def reserve(self, person: Person, bot: str, model: str, request: ModelRequest) -> _Reservation:
        about = person.user, bot, model
        if not (limits := self._limits(person, bot)):
            return _Reservation(self, new_id(), self._clock(), about, person.tenant)
        size = request_bytes(request)
        while True:
            while not self._has_room(limits):
                await self._settled.wait()
            # A token is at least one byte.
            reservation = _Reservation(
                self, new_id(), self._clock(), about, person.tenant, tuple(limits), size + _LONGEST_REPLY
            )
            for account in limits:
                self._held[account] += reservation.held
            try:
                if await self._confirm(reservation, person, limits, estimated_tokens(size)):
                    return reservation
            except BaseException:
                self.release(reservation)
                raise
            self.release(reservation)
            self._has_room(limits)
            await asyncio.sleep(random.uniform(0, _POLL_SECONDS))  # So that two nodes do not collide again.

    def settle(self, reservation: _Reservation, cost: Cost, conversation: Conversation | None) -> None:
        self._end(reservation, cost.input_tokens + cost.output_tokens)
        row = self._row(reservation, cost, held=0)
        if conversation and not conversation.closed:
            conversation.attach(row)
        else:
            _in_background(self._database.insert([row]))

    def release(self, reservation: _Reservation) -> None:
        self._end(reservation, 0)
        if reservation.accounts:
            withdraw = delete(usage).where(usage.c.id == reservation.id)
            _in_background(self._database.transact(lambda connection: connection.execute(withdraw).close()))

    def _limits(self, person: Person, bot: str) -> dict[_Account, int]:
        if (budget := self.of(person)) is None:
            return {}
        own = 0 if on_this_machine(person) else budget.tokens_per_day
        limits = ((_Account(person.user), own), (_Account(person.kind, bot), budget.bot_tokens_per_day))
        return {account: most for account, most in limits if most}

    def _has_room(self, limits: dict[_Account, int]) -> bool:
        """False while open reservations leave no room. Raises if a budget is spent."""
        if (day := self._clock() // DAY) != self._day:
            self._day, self._spent, self._spent_elsewhere = day, Counter(), Counter()
        room = True
        for account, most in limits.items():
            if (spent := self._spent[account] + self._spent_elsewhere[account]) >= most:
                raise account.refusal(most)
            room &= spent + self._held[account] < most
        return room

    async def _confirm(
        self, reservation: _Reservation, person: Person, limits: dict[_Account, int], estimate: int
    ) -> bool:
        """Store the reservation. False if what other nodes have spent or hold leaves no room for it."""
        stored = _in_background(self._database.insert([self._row(reservation, Cost(estimate, 0, 0), reservation.held)]))
        if (
            on_this_machine(person) and not self._clustered
        ):  # The count is in memory, so there is no need to wait for the write.
            return True
        await asyncio.shield(stored)
        if not self._clustered:
            return True
        # Each node writes before it reads, so of two that race, at least one sees the other.
        holding = (usage.c.held > 0) & usage.c.node.in_(select(nodes.c.id))
        holding &= usage.c.at > self._clock() - _LONGEST_HOLD
        sums = func.sum(case((holding, 0), else_=_TOKENS)), func.sum(case((holding, usage.c.held), else_=0))
        others = select(sums[0].label("spent"), sums[1].label("held"))
        others = others.where(self._today(), usage.c.node.is_distinct_from(self._node))
        held_here = {account: self._held[account] - reservation.held for account in limits}
        room = True
        for account, most in limits.items():
            [row] = await self._database.rows(others.where(account.rows()))
            self._spent_elsewhere[account] = spent = int(row["spent"] or 0)
            room &= spent + int(row["held"] or 0) + self._spent[account] + held_here[account] < most
        return room

    def _end(self, reservation: _Reservation, tokens: int) -> None:
        for account in reservation.accounts:
            self._held[account] -= reservation.held
            if not self._held[account]:
                del self._held[account]
            if tokens and reservation.at // DAY == self._day:
                self._spent[account] += tokens
        if reservation.accounts:
            self._settled.set()
            self._settled = asyncio.Event()

    def _row(self, reservation: _Reservation, cost: Cost, held: int) -> Write:
        return USAGE, (
            reservation.at,
            *reservation.about,
            *cost,
            reservation.id,
            self._node,
            held,
            reservation.tenant,
            0,
            0,
            None,
            0,
        )

    def _today(self) -> ColumnElement[bool]:
        return usage.c.at >= self._day * DAY


def _in_background(write: asyncio.Future[None]) -> asyncio.Future[None]:
    """Nobody need wait for this write. If it fails, the count in memory still holds."""
    write.add_done_callback(lambda done: done.exception())
    return write

"""Daily budgets of model tokens and of money, for each person, bot and tenant.

While a request is under way, the most that it could cost is held against its budgets. A request starts only if what is
spent and held is still under them, so a budget is passed by one request at most. If only holds are in its way, it waits
for those requests to settle, since they usually cost far less.

The request's row in `usage` is written first, with an estimate, and corrected afterwards. A crash leaves the estimate.
"""

import asyncio
import random
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pydantic import ConfigDict, NonNegativeInt
from sqlalchemy import ColumnElement, case, delete, func, select

from tabwire.clock import DAY, Clock
from tabwire.core.admission.metering import BYTES_PER_TOKEN, Cost, estimated_tokens, request_bytes
from tabwire.core.admission.prices import DOLLAR, Dollars, Prices
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.tools.authority import on_this_machine
from tabwire.documented import Documented
from tabwire.errors import Forbidden, RateLimited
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
    usd_per_day: Dollars = 0
    bot_usd_per_day: Dollars = 0


class TenantBudget(Documented):
    """Shared by all of a tenant's people, on all bots. Zero means no limit. What is not set is as for `*`."""

    model_config = ConfigDict(extra="forbid")

    tokens_per_day: NonNegativeInt | None = None
    usd_per_day: Dollars | None = None


class VisitorBudget(Budget):
    messages_per_minute: NonNegativeInt = 20
    tokens_per_day: NonNegativeInt = 200_000
    bot_messages_per_minute: NonNegativeInt = 600
    bot_tokens_per_day: NonNegativeInt = 5_000_000


class _Amount(NamedTuple):
    tokens: int = 0
    money: int = 0


_NOTHING = _Amount()


class _Account(NamedTuple):
    """What one budget counts. For a bot, `who` is a kind of person, and that is the spending of all of that kind."""

    scope: Literal["user", "bot", "tenant"]
    who: str
    in_money: bool
    bot: str | None = None

    def rows(self) -> ColumnElement[bool]:
        if self.scope == "bot":
            return (usage.c.bot == self.bot) & usage.c.user.startswith(f"{self.who}:")
        return usage.c[self.scope] == self.who

    def share(self, amount: _Amount) -> int:
        return amount.money if self.in_money else amount.tokens

    def refusal(self, most: int) -> RateLimited:
        """It gives no sum of money, which is the operator's business."""
        match self.scope, self.in_money:
            case "user", False:
                return RateLimited(phrase("limit.your_budget", most=most))
            case "bot", False:
                return RateLimited(phrase("limit.bot_budget", most=most))
            case "user", True:
                return RateLimited(phrase("limit.your_spending"))
            case "bot", True:
                return RateLimited(phrase("limit.bot_spending"))
        return RateLimited(phrase("limit.tenant_budget"))


def _accounts(user: str, bot: str, tenant: str) -> list[_Account]:
    """All that a request could count against: a person's, a bot's and a tenant's, each in tokens and then in money."""
    kind = user.partition(":")[0]
    return [
        *(_Account("user", user, in_money) for in_money in (False, True)),
        *(_Account("bot", kind, in_money, bot) for in_money in (False, True)),
        *(_Account("tenant", tenant, in_money) for in_money in (False, True)),
    ]


@dataclass(slots=True)
class _Reservation:
    budgets: "Budgets"
    id: str
    at: int
    person: Person
    bot: str
    model: str
    accounts: tuple[_Account, ...] = ()
    held: _Amount = _NOTHING

    def settle(self, cost: Cost, conversation: Conversation | None) -> None:
        self.budgets.settle(self, cost, conversation)

    def release(self) -> None:
        self.budgets.release(self)


class Budgets:
    """It counts this process's requests in memory, and reads those of other nodes from the database."""

    def __init__(
        self,
        database: Database,
        visitors: Budget,
        users: Budget,
        tenants: Mapping[str, TenantBudget],
        prices: Prices,
        clock: Clock,
        node: str,
        *,
        clustered: bool,
    ) -> None:
        self._database = database
        self._budgets = {"visitor": visitors, "user": users}
        self._tenants = tenants
        self._prices = prices
        self._in_money = any(each.usd_per_day for each in tenants.values())
        self._in_money |= any(each.usd_per_day or each.bot_usd_per_day for each in (visitors, users))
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
        if self._in_money:
            await self._prices.fill_in(self._day * DAY)
        who = usage.c.user, usage.c.bot, usage.c.tenant
        today = select(*who, func.sum(_TOKENS).label("tokens"), func.sum(usage.c.cost).label("money"))
        for row in await self._database.rows(today.where(self._today()).group_by(*who)):
            spent = _Amount(int(row["tokens"]), int(row["money"] or 0))
            for account in _accounts(row["user"], row["bot"], row["tenant"]):
                self._spent_elsewhere[account] += account.share(spent)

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
        await self._prices.load()
        if not (limits := self._limits(person, bot)):
            return _Reservation(self, new_id(), self._clock(), person, bot, model)
        size = request_bytes(request)
        # A token is at least one byte.
        most = _Amount(size + _LONGEST_REPLY, self._dearest(model, size) if any(a.in_money for a in limits) else 0)
        while True:
            while not self._has_room(limits):
                await self._settled.wait()
            reservation = _Reservation(self, new_id(), self._clock(), person, bot, model, tuple(limits), most)
            for account in limits:
                self._held[account] += account.share(most)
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
        money = self._prices.of(reservation.model, cost, reservation.at)
        self._end(reservation, _Amount(cost.input_tokens + cost.output_tokens, money or 0))
        row = self._row(reservation, cost, money, _NOTHING)
        if conversation and not conversation.closed:
            conversation.attach(row)
        else:
            _in_background(self._database.insert([row]))

    def release(self, reservation: _Reservation) -> None:
        self._end(reservation, _NOTHING)
        if reservation.accounts:
            withdraw = delete(usage).where(usage.c.id == reservation.id)
            _in_background(self._database.transact(lambda connection: connection.execute(withdraw).close()))

    def _limits(self, person: Person, bot: str) -> dict[_Account, int]:
        if (budget := self.of(person)) is None:
            return {}
        own = (0, 0.0) if on_this_machine(person) else (budget.tokens_per_day, budget.usd_per_day)
        amounts = (*own, budget.bot_tokens_per_day, budget.bot_usd_per_day, *self._of_tenant(person.tenant))
        return {
            account: max(round(most * DOLLAR), 1) if account.in_money else int(most)
            for account, most in zip(_accounts(person.user, bot, person.tenant), amounts, strict=True)
            if most
        }

    def _of_tenant(self, tenant: str) -> tuple[float, float]:
        """Its tokens and dollars a day."""
        stated = [self._tenants[key] for key in (tenant, "*") if tenant and key in self._tenants]
        tokens = next((each.tokens_per_day for each in stated if each.tokens_per_day is not None), 0)
        return tokens, next((each.usd_per_day for each in stated if each.usd_per_day is not None), 0)

    def _dearest(self, model: str, size: int) -> int:
        """The most that a request of this size could cost. With no price, a budget in money could not be kept."""
        now = self._clock()
        plain, cached = (
            self._prices.of(model, Cost(size, _LONGEST_REPLY, 0, 0, written), now) for written in (0, size)
        )
        if plain is None or cached is None:
            raise Forbidden(phrase("limit.unpriced", model=model))
        return max(plain, cached)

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
        cost = Cost(estimate, 0, 0)
        row = self._row(reservation, cost, self._prices.of(reservation.model, cost, reservation.at), reservation.held)
        stored = _in_background(self._database.insert([row]))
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
        elsewhere = self._today(), usage.c.node.is_distinct_from(self._node)
        held_here = {account: self._held[account] - account.share(reservation.held) for account in limits}
        room = True
        for account, most in limits.items():
            used, held = (usage.c.cost, usage.c.held_cost) if account.in_money else (_TOKENS, usage.c.held)
            sums = func.sum(case((holding, 0), else_=used)), func.sum(case((holding, held), else_=0))
            others = select(sums[0].label("spent"), sums[1].label("held")).where(*elsewhere, account.rows())
            [found] = await self._database.rows(others)
            self._spent_elsewhere[account] = spent = int(found["spent"] or 0)
            room &= spent + int(found["held"] or 0) + self._spent[account] + held_here[account] < most
        return room

    def _end(self, reservation: _Reservation, spent: _Amount) -> None:
        for account in reservation.accounts:
            self._held[account] -= account.share(reservation.held)
            if not self._held[account]:
                del self._held[account]
            if spent.tokens and reservation.at // DAY == self._day:
                self._spent[account] += account.share(spent)
        if reservation.accounts:
            self._settled.set()
            self._settled = asyncio.Event()

    def _row(self, reservation: _Reservation, cost: Cost, money: int | None, held: _Amount) -> Write:
        person, (read, written, took, *cached) = reservation.person, cost
        request = reservation.at, person.user, reservation.bot, reservation.model, read, written, took, reservation.id
        return USAGE, (*request, self._node, held.tokens, person.tenant, person.name, *cached, money, held.money)

    def _today(self) -> ColumnElement[bool]:
        return usage.c.at >= self._day * DAY


def _in_background(write: asyncio.Future[None]) -> asyncio.Future[None]:
    """Nobody need wait for this write. If it fails, the count in memory still holds."""
    write.add_done_callback(lambda done: done.exception())
    return write

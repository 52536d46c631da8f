"""Reporting model usage and its cost, by day, bot, model, user and tenant."""

from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Label, func, select, true

from tabwire.clock import DAY, Clock
from tabwire.core.admission.prices import DOLLAR, Prices
from tabwire.core.chats.activity import visible_to
from tabwire.person import Person
from tabwire.store.database import Database
from tabwire.store.tables.conversations import audit, usage

_TOKENS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


class Use(BaseModel):
    requests: int = 0
    input_tokens: int = Field(0, description="With the cached ones.")
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float | None = Field(0, description="In US dollars, of the requests that have a price. Null if none has.")
    unpriced_requests: int = 0
    milliseconds: int = 0

    model_config = {"json_schema_serialization_defaults_required": True}


class DayOfUse(Use):
    day: str
    calls: dict[str, int] = Field(description="By outcome.")


class ModelUse(Use):
    model: str


class BotUse(ModelUse):
    bot: str


class TenantUse(Use):
    tenant: str = Field(description="Empty for people who have none.")


class UserUse(TenantUse):
    user: str
    name: str


class UsageReport(BaseModel):
    total: Use
    days: list[DayOfUse]
    bots: list[BotUse] = Field(description="One row for each model of each bot. Every list has the dearest first.")
    models: list[ModelUse]
    tenants: list[TenantUse]
    users: list[UserUse]


class UsageQuery(BaseModel):
    days: int = Field(14, ge=1, le=366)
    utc_offset: int = Field(0, ge=-900, le=900, description="Minutes by which your days are ahead of UTC.")
    tenant: str | None = Field(None, max_length=400, pattern=r"^[^\x00]*$", description="Only this tenant's use.")
    limit: int = Field(100, ge=1, le=10_000, description="The most users, and the most tenants, to list.")


class UsageReports:
    def __init__(self, database: Database, prices: Prices, clock: Clock) -> None:
        self._database = database
        self._prices = prices
        self._clock = clock

    async def report(self, person: Person, query: UsageQuery) -> UsageReport:
        offset = query.utc_offset * 60_000
        first = (self._clock() + offset) // DAY - query.days + 1
        since = first * DAY - offset
        await self._prices.fill_in(since)
        rows = select(usage, ((usage.c.at - since) // DAY).label("day")).where(usage.c.at >= since, _visible(person))
        calls = select(audit.c.status, ((audit.c.at - since) // DAY).label("day"))
        calls = calls.where(audit.c.at >= since, visible_to(person, audit))
        if query.tenant is not None:
            rows, calls = rows.where(usage.c.tenant == query.tenant), calls.where(audit.c.tenant == query.tenant)
        requests, ended = rows.subquery().c, calls.subquery().c
        cost = func.sum(requests.cost)
        sums: list[Label[Any]] = [func.count().label("requests"), cost.label("cost")]
        sums += [func.sum(requests[name]).label(name) for name in _TOKENS]
        sums += [func.sum(requests.duration).label("milliseconds")]
        sums += [(func.count() - func.count(requests.cost)).label("unpriced_requests")]

        async def by(*names: str, limit: int | None = None) -> list[dict[str, Any]]:
            keys = [requests[name] for name in names]
            about = [func.max(requests.name).label("name"), func.max(requests.tenant).label("tenant")]
            grouped = select(*keys, *sums, *(about if "user" in names else ())).group_by(*keys)
            order = cost.desc().nulls_last(), func.sum(requests.input_tokens).desc(), *keys
            found = await self._database.rows(grouped.order_by(*order).limit(limit))
            return [{**row, "cost": row["cost"] and int(row["cost"]) / DOLLAR} for row in found if row["requests"]]

        daily = {row["day"]: row for row in await by("day")}
        outcomes = await self._database.rows(select(*ended, func.count().label("calls")).group_by(*ended))

        def day(index: int) -> dict[str, Any]:
            date = datetime.fromtimestamp((first + index) * DAY / 1000, UTC).date().isoformat()
            counts = {row["status"]: row["calls"] for row in outcomes if row["day"] == index}
            return daily.get(index, {}) | {"day": date, "calls": counts}

        return UsageReport.model_validate(
            {
                "total": next(iter(await by()), {}),
                "days": [day(index) for index in range(query.days)],
                "bots": await by("bot", "model"),
                "models": await by("model"),
                "tenants": await by("tenant", limit=query.limit),
                "users": await by("user", limit=query.limit),
            }
        )


def _visible(person: Person) -> ColumnElement[bool]:
    """A row of 0.1.0 names no tenant, though its user may have one. No other user may see it."""
    if person.kind != "user":
        return true()
    tenant_known = (usage.c.name != "") | ~usage.c.user.startswith("user:")
    return (usage.c.user == person.user) | (visible_to(person, usage) & tenant_known)

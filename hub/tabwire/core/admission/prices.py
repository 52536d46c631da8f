"""What model requests cost in money: by a price in the settings, or else by the list in `genai-prices`.

The list is slow to import, so it is loaded when it is first needed. Rows of `usage` that were stored with no cost are
priced once their model has a price, each as of its own time.
"""

import asyncio
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import ConfigDict, Field
from sqlalchemy import Connection, bindparam, select, update

from tabwire.core.admission.metering import Cost
from tabwire.documented import Documented
from tabwire.store.database import Database
from tabwire.store.tables.conversations import usage

if TYPE_CHECKING:
    from genai_prices.data_snapshot import DataSnapshot
    from genai_prices.types import ModelInfo

DOLLAR = 1_000_000_000
"""Money is counted in whole billionths of a US dollar, so that sums are exact."""
Dollars = Annotated[float, Field(ge=0, le=1_000_000, allow_inf_nan=False)]

_MILLION = 1_000_000
_PRICED_AT_ONCE = 500
_LISTED_AS = {"bedrock": "aws", "vertex": "google", "gemini": "google"}
"""The list's ids of those providers that it knows by another name."""
_PRICED_BY = ("at", "model", "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


class Price(Documented):
    """US dollars for a million tokens."""

    model_config = ConfigDict(extra="forbid")

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    """By default, as for `input`. So is `cache_write`."""
    cache_write: Dollars | None = None

    def of(self, cost: Cost) -> int:
        cached = ((cost.cache_read_tokens, self.cache_read), (cost.cache_write_tokens, self.cache_write))
        fresh = max(cost.input_tokens - cost.cache_read_tokens - cost.cache_write_tokens, 0)
        total = fresh * self.input + cost.output_tokens * self.output
        total += sum(tokens * (self.input if price is None else price) for tokens, price in cached)
        return round(total * (DOLLAR // _MILLION))


_FREE = Price(input=0, output=0)


class Prices:
    def __init__(self, database: Database, stated: Mapping[str, Price], kind_of: Callable[[str], str | None]) -> None:
        """`kind_of` gives the kind of provider that serves a model."""
        self._database = database
        self._stated = stated
        self._kind_of = kind_of
        self._list: DataSnapshot | None = None
        self._listed: dict[tuple[str, str], ModelInfo | None] = {}
        self._filling = asyncio.Lock()

    def of(self, model: str, cost: Cost, at: int) -> int | None:
        """None if the model has no price, or the list is not loaded yet."""
        price = self._price(model, cost.input_tokens, at)
        return price.of(cost) if price else None

    async def load(self) -> None:
        self._list = self._list or await asyncio.to_thread(_load_list)

    async def fill_in(self, since: int) -> None:
        """Load the list, and price the rows from this time on that have no cost."""
        async with self._filling:
            await self.load()
            missing = usage.c.cost.is_(None)
            models = await self._database.rows(select(usage.c.model).where(missing, usage.c.at >= since).distinct())
            priced = [row["model"] for row in models if self._price(row["model"], 0, since)]
            batch = select(*(usage.c[name] for name in _PRICED_BY)).where(missing, usage.c.model.in_(priced))
            batch = batch.order_by(usage.c.at).limit(_PRICED_AT_ONCE)
            while priced and (rows := await self._database.rows(batch.where(usage.c.at >= since))):
                costs = []
                for row in rows:
                    at, model, read, written, *cached = (row[name] for name in _PRICED_BY)
                    if (cost := self.of(model, Cost(read, written, 0, *cached), at)) is not None:
                        costs.append({f"its_{name}": value for name, value in row.items()} | {"cost": cost})
                if costs:
                    await self._database.transact(partial(_store_costs, costs))
                since = rows[-1]["at"] + (not costs)

    def _price(self, model: str, input_tokens: int, at: int) -> Price | None:
        if model in self._stated:
            return self._stated[model]
        provider, _, id = model.partition(":")
        if provider == "local":
            return _FREE
        if self._list is None or (kind := self._kind_of(model)) is None:
            return None
        if (kind, id) not in self._listed:
            try:
                self._listed[kind, id] = self._list.find_provider_model(id, None, _LISTED_AS.get(kind, kind), None)[1]
            except LookupError:
                self._listed[kind, id] = None
        listed = self._listed[kind, id]
        return _listed_price(listed, input_tokens, at) if listed else None


def _load_list() -> "DataSnapshot":
    from genai_prices.data_snapshot import get_snapshot

    return get_snapshot()


def _listed_price(model: "ModelInfo", input_tokens: int, at: int) -> Price | None:
    """The rates for one request. The library's `calc_price` gives the same sum, but takes ten times as long."""
    rates = vars(model.get_prices(datetime.fromtimestamp(at / 1000, UTC)))
    if any(rates.values()) and not rates.get("input_mtok"):  # It is not charged by the token.
        return None

    def rate(name: str) -> float | None:
        found: Any = rates.get(f"{name}_mtok")
        if hasattr(found, "tiers"):  # A long request pays a higher rate for all its tokens.
            found = next((tier.price for tier in reversed(found.tiers) if input_tokens > tier.start), found.base)
        return None if found is None else float(found)

    return Price(
        input=rate("input") or 0,
        output=rate("output") or 0,
        cache_read=rate("cache_read"),
        cache_write=rate("cache_write"),
    )


def _store_costs(costs: list[dict[str, object]], connection: Connection) -> None:
    """Rows of 0.1.0 have no id. Rows that are alike in all that a price depends on cost the same."""
    alike = (usage.c[name] == bindparam(f"its_{name}") for name in _PRICED_BY)
    connection.execute(update(usage).where(usage.c.cost.is_(None), *alike), costs)

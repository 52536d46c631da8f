"""Stock prices from Twelve Data: https://twelvedata.com/docs."""

from datetime import UTC, datetime

from tabwire.core.tools.tool import Outcome
from tabwire.errors import NotFound
from tabwire.features.plugins.display import drawn, number
from tabwire.features.plugins.endpoint import Endpoint, EndpointFailed
from tabwire.messages import phrase
from tabwire.protocol.results import Chart, Series, Table
from tabwire.values import Json, JsonObject

DEFAULT_PERIOD = "month"
_CREDIT = "Data by Twelve Data."
_PERIODS = {"week": ("1day", 6), "month": ("1day", 22), "quarter": ("1day", 64), "year": ("1week", 53)}
"""The interval, and how many of it there are in trading time."""


async def quote(endpoint: Endpoint, arguments: JsonObject) -> Outcome:
    listing = await _listing(endpoint, arguments["company"])
    reply = await _get(endpoint, endpoint.method.endpoint, symbol=listing["symbol"], mic_code=listing["mic_code"])
    name, year = reply.get("name") or listing["instrument_name"], reply.get("fifty_two_week") or {}
    if (price := number(reply.get("close"))) is None:
        raise NotFound(phrase("plugins.no_price", name=name))
    at = reply.get("last_quote_at")
    fields = {
        "Symbol": listing["symbol"],
        "Name": name,
        "Current price": price,
        "Open today": number(reply.get("open")),
        "Previous close": number(reply.get("previous_close")),
        "High today": number(reply.get("high")),
        "Low today": number(reply.get("low")),
        "Volume (shares traded)": number(reply.get("volume")),
        "52-week high": number(year.get("high")),
        "52-week low": number(year.get("low")),
        "Date and time": f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M} UTC" if at else reply.get("datetime"),
    }
    rows = [[label, value] for label, value in fields.items() if value is not None]
    currency, before = reply.get("currency") or listing.get("currency", ""), number(reply.get("previous_close"))
    change = f", {_change(before, price)} since the previous close" if before else ""
    table = Table(title=f"{name} on {listing['exchange']}, in {currency}", columns=["Field", "Value"], rows=rows)
    return drawn(table, f"{name} is at {price:,.10g} {currency}{change}. {_CREDIT}")


async def trend(endpoint: Endpoint, arguments: JsonObject) -> Outcome:
    listing, period = await _listing(endpoint, arguments["company"]), arguments.get("period", DEFAULT_PERIOD)
    interval, count = _PERIODS[period]
    wanted = {"symbol": listing["symbol"], "mic_code": listing["mic_code"], "interval": interval, "outputsize": count}
    reply = await _get(endpoint, endpoint.method.endpoint, **wanted)
    bars = ((bar["datetime"], number(bar.get("close"))) for bar in reply.get("values") or [])
    closes = dict(sorted((day, close) for day, close in bars if close))
    name, currency = listing["instrument_name"], listing.get("currency", "")
    if not closes:
        raise NotFound(phrase("plugins.no_prices", name=name, period=period))
    days, prices = list(closes), list(closes.values())
    series = Series(name=f"Close ({currency})", values=list(prices))
    summary = (
        f"{name} went from {prices[0]:,.10g} to {prices[-1]:,.10g} {currency} between {days[0]} and {days[-1]}, "
        f"{_change(prices[0], prices[-1])}. Closes ranged from {min(prices):,.10g} to {max(prices):,.10g}. {_CREDIT}"
    )
    return drawn(Chart(title=f"{name} ({listing['symbol']}), last {period}", labels=days, series=[series]), summary)


async def _listing(endpoint: Endpoint, company: str) -> JsonObject:
    """A company is listed on many exchanges. A share in the United States comes first, since a free key covers it."""
    company = company.strip()
    listings: list[JsonObject] = (await _get(endpoint, endpoint.method.lookup_endpoint, symbol=company)).get("data")
    if not listings:
        raise NotFound(phrase("plugins.unknown_company", company=company))

    def fit(listing: JsonObject) -> tuple[bool, ...]:
        named = listing["symbol"] == company or company.casefold() in listing["instrument_name"].casefold()
        share = listing.get("instrument_type") in ("Common Stock", "American Depositary Receipt")
        return listing["symbol"] == company, named, share, listing.get("country") == "United States"

    return max(listings, key=fit)


async def _get(endpoint: Endpoint, path: str, **query: str | int) -> Json:
    """A failure may come with the status 200."""
    reply = await endpoint.get(path, **query)
    if reply.get("status") == "error":
        raise EndpointFailed(
            phrase("plugins.stocks_refused", code=reply.get("code"), said=str(reply.get("message"))[:1000])
        )
    return reply


def _change(before: float, after: float) -> str:
    return "unchanged" if after == before else f"{'up' if after > before else 'down'} {abs(after / before - 1):.1%}"

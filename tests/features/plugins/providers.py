"""Open-Meteo and Twelve Data as their documentation describes them, with made-up figures."""

from datetime import date, timedelta

TODAY = date(2026, 3, 2)
STOCK_KEY = "0123456789abcdef"

_PLACES = [
    {"name": "Paris", "latitude": 48.85, "longitude": 2.35, "country": "France", "admin1": "Île-de-France"},
    {"name": "Paris", "latitude": 33.66, "longitude": -95.56, "country": "United States", "admin1": "Texas"},
    {"name": "Greenwich", "latitude": 51.48, "country": "United Kingdom", "admin1": "England", "admin2": "London"},
]
_SHORT = {"TX": "Texas"}
_DAILY = {"weather_code": 61, "temperature_2m_max": 12.5, "temperature_2m_min": 4.0, "wind_speed_10m_max": 8.2}
_SHARE = {"instrument_name": "Apple Inc", "instrument_type": "Common Stock"}
_LISTINGS = [
    _SHARE | {"symbol": "APC", "exchange": "XETR", "mic_code": "XETR", "country": "Germany", "currency": "EUR"},
    _SHARE
    | {"symbol": "AAPL", "exchange": "NASDAQ", "mic_code": "XNGS", "country": "United States", "currency": "USD"},
]


def open_meteo(seen):
    query = {name: values[0] for name, values in seen.query.items()}
    if seen.path == "/v1/search":
        name, _, region = query["name"].partition(", ")
        named = (place for place in _PLACES if place["name"] == name)
        found = [place for place in named if _SHORT.get(region, region) in ("", place["admin1"], place["country"])]
        return {"generationtime_ms": 0.5} | ({"results": found} if found else {})
    wanted, count = query["daily"].split(","), int(query.get("forecast_days", 7))
    if seen.path != "/v1/forecast" or set(wanted) - set(_DAILY) or count > 16 or query["wind_speed_unit"] != "ms":
        return 400, {"error": True, "reason": "Cannot initialize a variable from an invalid value"}
    days = [str(TODAY + timedelta(ahead)) for ahead in range(count)]
    hours = [f"{day}T{hour:02}:00" for day in days for hour in range(24)]
    return {
        "current": {"time": f"{TODAY}T10:15", "interval": 900, query["current"]: 9.1},
        "hourly": {"time": hours, query["hourly"]: ([6.0] * 12 + [10.0] * 12) * (count - 1) + [None] * 24},
        "daily": {"time": days} | {name: [_DAILY[name]] * (count - 1) + [None] for name in wanted},
    }


def twelve_data(seen):
    query = {name: values[0] for name, values in seen.query.items()}
    if seen.headers.get("authorization") != f"apikey {STOCK_KEY}":
        return 401, {"code": 401, "status": "error", "message": "The apikey parameter is incorrect or not specified."}
    if seen.path == "/symbol_search":
        return {"data": _LISTINGS if query["symbol"].lower() in ("apple", "aapl") else [], "status": "ok"}
    if (query["symbol"], query["mic_code"]) != ("AAPL", "XNGS"):
        return 404, {"code": 404, "status": "error", "message": "This symbol is not in your plan."}
    if seen.path == "/quote":
        prices = {"open": "200.10", "high": "205.00", "low": "199.00", "close": "204.00", "previous_close": "200.00"}
        when = {"datetime": str(TODAY), "last_quote_at": 1772485140}
        year = {"fifty_two_week": {"low": "150.00", "high": "260.00"}}
        return {"symbol": "AAPL", "name": "Apple Inc", "currency": "USD", "volume": "51000000"} | prices | when | year
    newest_first = range(int(query["outputsize"]))
    values = [{"datetime": str(TODAY - timedelta(ago)), "close": f"{210 - 2 * ago}.00000"} for ago in newest_first]
    return {"meta": {"symbol": "AAPL", "interval": query["interval"]}, "values": values, "status": "ok"}

"""Weather from Open-Meteo: https://open-meteo.com/en/docs and https://open-meteo.com/en/docs/geocoding-api."""

from bisect import bisect_right
from datetime import date

from tabwire.core.tools.tool import Outcome
from tabwire.errors import Invalid, NotFound
from tabwire.features.plugins.display import drawn
from tabwire.features.plugins.endpoint import Endpoint
from tabwire.messages import phrase
from tabwire.protocol.results import Table
from tabwire.values import Json, JsonObject

DEFAULT_DAY = "today"
_COLUMNS = ["Date", "Weather", "Temperature (°C)", "Max (°C)", "Min (°C)", "Wind level"]
_DAILY = ["weather_code", "temperature_2m_max", "temperature_2m_min", "wind_speed_10m_max"]
_BEAUFORT = [0.3, 1.6, 3.4, 5.5, 8.0, 10.8, 13.9, 17.2, 20.8, 24.5, 28.5, 32.7]
"""Where each level from 1 to 12 begins, in metres a second."""
_WMO_CODES = {
    "Clear": [0],
    "Mainly clear": [1],
    "Partly cloudy": [2],
    "Overcast": [3],
    "Fog": [45, 48],
    "Drizzle": [51, 53, 55],
    "Freezing drizzle": [56, 57],
    "Light rain": [61],
    "Rain": [63],
    "Heavy rain": [65],
    "Freezing rain": [66, 67],
    "Light snow": [71, 77],
    "Snow": [73],
    "Heavy snow": [75],
    "Rain showers": [80, 81, 82],
    "Snow showers": [85, 86],
    "Thunderstorm": [95, 97],
    "Thunderstorm with hail": [96, 99],
}
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_DAYS_AHEAD = {"today": [0], "tomorrow": [1], "week": list(range(7))}


async def forecast(endpoint: Endpoint, arguments: JsonObject) -> Outcome:
    place = await _place(endpoint, arguments["location"])
    reply = await endpoint.get(
        endpoint.method.endpoint,
        latitude=place.get("latitude", 0),  # The search leaves out a field that is zero.
        longitude=place.get("longitude", 0),
        current="temperature_2m",
        hourly="temperature_2m",
        daily=",".join(_DAILY),
        wind_speed_unit="ms",
        timezone="auto",
        forecast_days=16,
    )
    name = ", ".join(dict.fromkeys(filter(None, (place["name"], place.get("admin1"), place.get("country")))))
    if not (days := reply.get("daily", {}).get("time")):
        raise NotFound(phrase("plugins.no_forecast", name=name))
    rows = [_row(reply, at) for at in _chosen(days, arguments.get("day") or DEFAULT_DAY)]
    day, words, _, high, low, _ = rows[0]
    span = "" if None in (low, high) else f", {low:g} to {high:g} °C"
    summary = f"{name}, {day}: {(words or 'no description').lower()}{span}. Data by Open-Meteo.com (CC BY 4.0)."
    return drawn(Table(title=f"Weather in {name}", columns=_COLUMNS, rows=rows), summary)


async def _place(endpoint: Endpoint, location: str) -> JsonObject:
    """The geocoder accepts one state or country after a comma (Paris, TX). Otherwise the qualifiers are used here to
    choose among places of that name.
    """
    name, *regions = (part.strip() for part in location.replace("，", ",").split(","))
    language = endpoint.plugin.language.lower().replace("_", "-").partition("-")[0]
    places: list[JsonObject]
    for wanted in [*(f"{name}, {region}" for region in regions[:2] if region), name]:
        reply = await endpoint.get(endpoint.method.lookup_endpoint, name=wanted, count=20, language=language)
        if places := reply.get("results") or []:
            break
    else:
        raise NotFound(phrase("plugins.unknown_place", name=name))

    def matches(place: JsonObject) -> int:
        known = {str(place.get(key)).casefold() for key in ("admin1", "admin2", "country", "country_code")}
        return sum(region.casefold() in known for region in regions)

    return max(places, key=matches)


def _chosen(days: list[str], wish: str) -> list[int]:
    """The days are in the place's own time zone, so its today is the first."""
    wish = wish.strip().lower()
    if wish in _WEEKDAYS:
        wanted = [(_WEEKDAYS.index(wish) - date.fromisoformat(days[0]).weekday()) % 7]
    else:
        wanted = [days.index(wish)] if wish in days else _DAYS_AHEAD.get(wish, [])
    if found := [at for at in wanted if at < len(days)]:
        return found
    raise Invalid(phrase("plugins.bad_day", first=days[0], last=days[-1]))


def _row(reply: JsonObject, at: int) -> list[Json]:
    """The temperature is the present one for today, and the day's mean for any other."""
    day, (code, high, low, wind) = reply["daily"]["time"][at], (reply["daily"][key][at] for key in _DAILY)
    hours = zip(reply["hourly"]["time"], reply["hourly"]["temperature_2m"], strict=True)
    readings = [value for hour, value in hours if hour.startswith(day) and value is not None]
    mean = round(sum(readings) / len(readings), 1) if readings else None
    words = next((words for words, codes in _WMO_CODES.items() if code in codes), None)
    level = None if wind is None else bisect_right(_BEAUFORT, wind)
    return [day, words, mean if at else reply["current"]["temperature_2m"], high, low, level]

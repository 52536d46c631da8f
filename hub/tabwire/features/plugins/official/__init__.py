"""The official plugins: their definitions, and the adapters that those name."""

from functools import cache
from pathlib import Path

from tabwire.core.tools.tool import Outcome
from tabwire.features.plugins.endpoint import Endpoint, EndpointFailed
from tabwire.features.plugins.official import stocks, weather
from tabwire.features.plugins.plugin_spec import Plugin
from tabwire.messages import phrase
from tabwire.values import JsonObject

_ADAPTERS = {
    "open_meteo_weather": weather.forecast,
    "twelve_data_quote": stocks.quote,
    "twelve_data_trend": stocks.trend,
}
DEFAULTS = {"open_meteo_weather": {"day": weather.DEFAULT_DAY}, "twelve_data_trend": {"period": stocks.DEFAULT_PERIOD}}
"""What each adapter uses for a parameter that is left out."""


@cache
def definitions() -> list[Plugin]:
    from tabwire.core.definitions.yaml_text import read_yaml

    file = Path(__file__).with_name("plugins.yaml")
    return [Plugin.model_validate(document.value) for document in read_yaml(file.name, file.read_bytes())]


async def answer(endpoint: Endpoint, arguments: JsonObject) -> Outcome:
    try:
        return await _ADAPTERS[endpoint.method.adapter or ""](endpoint, arguments)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        message = phrase("plugins.unexpected_reply")
        raise EndpointFailed(message) from None

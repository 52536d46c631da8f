"""The values that variables had from app state as each turn began. The log has no other record of them."""

from collections.abc import Mapping

from tabwire.core.conversations.facts import Fact
from tabwire.core.definitions.bot import Bot
from tabwire.core.runs.run import Run
from tabwire.values import Json, JsonObject, size_of

APP_VARIABLES = Fact[JsonObject]("app_variables")
"""By run. A run has an entry only if they had changed since the last one that has."""
_LARGEST_BYTES = 4_000


def record_app_variables(run: Run, bot: Bot, visible: Mapping[str, Json]) -> None:
    names = (each.name for each in bot.variables if each.app and each.name in visible)
    values = {name: visible[name] for name in names if size_of(visible[name]) <= _LARGEST_BYTES}
    if values != next(reversed(list(APP_VARIABLES.all(run.conversation).values())), {}):
        APP_VARIABLES.set(run.conversation, values, run.id)

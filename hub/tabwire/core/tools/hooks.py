"""Where the gate lets a bot's states and data be kept in step with its calls."""

from tabwire.core.definitions.bot import Bot
from tabwire.core.runs.run import Run
from tabwire.core.tools.tool import Bound, CallRequest, Invocation, Outcome
from tabwire.values import JsonObject


def state_key(bot: Bot, values: JsonObject) -> str | None:
    """The key of the object that has the state, if there is one yet."""
    if bot.state_on is None:
        return None
    name = bot.state_on.variable
    value = values.get(name) or next((each.default for each in bot.variables if each.name == name), None)
    return str(value) if value else None


class StateKeeper:
    """This one keeps nothing beyond the conversation. `tabwire.features.states.states` has the hub's."""

    async def check(self, run: Run, request: CallRequest, bound: Bound) -> None:
        """Bring the conversation's state up to date, before the gate reads it."""

    async def hold(self, run: Run, request: CallRequest, bound: Bound) -> bool:
        """Keep other runs from acting on the same state until this call has ended. False if there is no need."""
        return False

    async def succeeded(self, invocation: Invocation, outcome: Outcome) -> Outcome:
        """Whatever this appends after its last await is stored with the outcome. It must not raise."""
        return outcome

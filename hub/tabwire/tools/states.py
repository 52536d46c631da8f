"""Where the gate lets a bot's states and data be kept in step with its calls."""

from tabwire.runs.run import Run
from tabwire.tools.tool import Bound, Invocation, Order, Outcome


class StateKeeper:
    """This one keeps nothing beyond the conversation. `tabwire.services.states` has the hub's."""

    async def check(self, run: Run, order: Order, bound: Bound) -> None:
        """Bring the conversation's state up to date, before the gate reads it."""

    async def hold(self, run: Run, order: Order, bound: Bound) -> bool:
        """Keep other runs from acting on the same state until this call has ended. False if there is no need."""
        return False

    async def succeeded(self, invocation: Invocation, outcome: Outcome) -> Outcome:
        """Whatever this appends after its last await is stored with the outcome. It must not raise."""
        return outcome

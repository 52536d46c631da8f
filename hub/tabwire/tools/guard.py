"""Where a program that makes calls, such as a function, adds its own conditions to the gate's."""

from tabwire.runs.run import Run
from tabwire.tools.tool import Order, Tool


class CallGuard:
    """This one adds none. `tabwire.flows.guard` has the hub's."""

    def is_private(self, run: Run, order: Order) -> bool:
        """Whether the call's arguments and result are for authors only."""
        return False

    async def check(self, run: Run, order: Order, tool: Tool) -> None:
        """Raise `NotRun` if the call must not start. This is asked each time that the call is prepared."""

    async def hold(self, run: Run, order: Order, tool: Tool) -> bool:
        """Take the locks that the call needs, just before it starts. False if it needs none."""
        return False

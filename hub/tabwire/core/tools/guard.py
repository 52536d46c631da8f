"""Where a program that makes calls, such as a function, adds its own conditions to the gate's."""

from tabwire.core.runs.run import Run
from tabwire.core.tools.tool import CallRequest, Tool


class CallGuard:
    """This one adds none. `tabwire.features.flows.guard` has the hub's."""

    def is_private(self, run: Run, request: CallRequest) -> bool:
        """Whether the call's arguments and result are for authors only."""
        return False

    async def check(self, run: Run, request: CallRequest, tool: Tool) -> None:
        """Raise `NotRun` if the call must not start. This is asked each time that the call is prepared."""

    async def hold(self, run: Run, request: CallRequest, tool: Tool) -> bool:
        """Take the locks that the call needs, just before it starts. False if it needs none."""
        return False

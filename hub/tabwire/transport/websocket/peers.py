"""How a session talks to the hub's other nodes. This base class serves a hub of one node, and does nothing."""

from tabwire.core.pairing.tabs import Tab
from tabwire.errors import Elsewhere
from tabwire.protocol.frames import ClientFrame, Request


class Peers:
    def arrived(self, tab: Tab) -> None:
        """A tab has been welcomed, or has renewed its token."""

    def left(self, tab: Tab) -> None:
        pass

    def received(self, tab: Tab, frame: ClientFrame) -> None:
        """Called with each frame before it is handled here."""

    def declared(self, tab: Tab) -> None:
        """The `declare` that was last received has been handled, or refused."""

    async def forward(self, tab: Tab, request: Request, node: str) -> bool:
        """Have another node answer. False if it turned out not to, so that the request must be tried here again."""
        raise Elsewhere(node)

"""What a socket's session needs of the other nodes. A hub that is alone has none, and this is all there is to it."""

from tabwire.core.pairing.tabs import Tab
from tabwire.errors import Elsewhere
from tabwire.protocol.frames import ClientFrame, Request


class Peers:
    def arrived(self, tab: Tab) -> None:
        """A tab has been welcomed, or has renewed its token."""

    def left(self, tab: Tab) -> None:
        pass

    def heard(self, tab: Tab, frame: ClientFrame, data: bytes) -> None:
        """Told of each frame before it is handled here."""

    async def pass_on(self, tab: Tab, request: Request, node: str) -> bool:
        """Have another node answer. False if it turned out not to, so that the request must be tried here again."""
        raise Elsewhere(node)

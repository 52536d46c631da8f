"""This node's stand-ins for the tabs whose sockets are on other nodes."""

import asyncio
from contextlib import suppress

from starlette.types import Message

from tabwire.core.hub import Hub
from tabwire.core.pairing.tabs import Tab
from tabwire.person import Person
from tabwire.protocol import frames as f
from tabwire.protocol.codec import encode
from tabwire.transport.cluster.bus import Bus
from tabwire.transport.websocket.endpoint import Sockets
from tabwire.transport.websocket.peers import Peers
from tabwire.transport.websocket.session import Disconnected, Session
from tabwire.values import Json, JsonObject


class Mirror(Peers):
    """Both the wire of a mirrored tab and its view of the other nodes: everything goes back to its socket's node."""

    def __init__(self, hub: Hub, sockets: Sockets, bus: Bus, node: str, key: str, about: JsonObject) -> None:
        self._hub = hub
        self._sockets = sockets
        self._bus = bus
        self._node = node
        self._key = key
        self._ended = False
        self._frames: asyncio.Queue[bytes] = asyncio.Queue()
        self.tab = Tab(about["id"], about["load"], hub.credentials.presented(Person(**about["person"])), self)
        session = sockets.mirrors[self.tab] = Session(hub, self.tab, self)
        hub.apps.replace(self.tab.id)
        hub.presence.add(self.tab)
        self._serving = asyncio.create_task(self._serve(session))

    def renew(self, about: JsonObject) -> None:
        self.tab.person = self._hub.credentials.presented(Person(**about["person"]))

    def hear(self, data: bytes) -> None:
        self._frames.put_nowait(data)

    def end(self) -> None:
        """Frames that came before this are still read: one may be a call's result."""
        self._ended = True
        self._frames.put_nowait(b"")

    def send(self, frame: f.HubFrame) -> None:
        if not isinstance(frame, f.Declared | f.Refused):  # The socket's own node has said those already.
            self._tell("send", frame.type, getattr(frame, "call", None) or getattr(frame, "ref", None), encode(frame))

    def close(self, code: f.CloseCode, reason: str) -> None:
        if not self._ended:  # Otherwise what takes its place may be a new mirror of the same socket.
            self._tell("close", code, reason)

    async def drained(self) -> None:
        await asyncio.sleep(0)

    async def pass_on(self, tab: Tab, request: f.Request, node: str) -> bool:
        self._tell("decline", request.ref)
        return True

    def _tell(self, what: str, *details: Json) -> None:
        self._bus.send(self._node, what, self._key, *details)

    async def _serve(self, session: Session) -> None:
        try:
            with suppress(Disconnected):
                await session.serve(self._receive)
        finally:
            del self._sockets.mirrors[self.tab]
            self._hub.presence.remove(self.tab)

    async def _receive(self) -> Message:
        data = await self._frames.get()
        return {"type": "websocket.receive" if data else "websocket.disconnect", "bytes": data}

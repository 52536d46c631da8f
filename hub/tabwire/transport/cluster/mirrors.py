"""This node's proxies for the tabs whose sockets are on other nodes."""

import asyncio
from contextlib import suppress

from starlette.types import Message

from tabwire.core.apps.apps import Apps
from tabwire.core.auth.credentials import Credentials
from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import Tab
from tabwire.person import Person
from tabwire.protocol import frames as f
from tabwire.protocol.codec import encode
from tabwire.transport.cluster.bus import Bus
from tabwire.transport.websocket.peers import Peers
from tabwire.transport.websocket.session import Disconnected, Session, Sessions
from tabwire.values import Json, JsonObject


class Mirror(Peers):
    """Acts as a remote tab's socket and as its `Peers`: everything is sent back to the node that has the socket."""

    def __init__(
        self,
        sessions: Sessions,
        credentials: Credentials,
        apps: Apps,
        presence: Presence,
        bus: Bus,
        node: str,
        key: str,
        about: JsonObject,
    ) -> None:
        self._sessions = sessions
        self._credentials = credentials
        self._bus = bus
        self._node = node
        self._key = key
        self._ended = False
        self._frames: asyncio.Queue[bytes] = asyncio.Queue()
        self.tab = Tab(
            about["id"],
            about["load"],
            credentials.presented(Person(**about["person"])),
            self,
            wants_receipts=about["receipts"],
        )
        session = sessions.start(self.tab, self)
        apps.replace(self.tab.id)
        presence.add(self.tab)
        self._serving = asyncio.create_task(self._serve(session))

    def renew(self, about: JsonObject) -> None:
        self.tab.person = self._credentials.presented(Person(**about["person"]))

    def feed(self, data: bytes) -> None:
        self._frames.put_nowait(data)

    def end(self) -> None:
        """Frames that came before this are still read: one may be a call's result."""
        self._ended = True
        self._frames.put_nowait(b"")

    def send(self, frame: f.HubFrame | JsonObject) -> None:
        fields = frame if isinstance(frame, dict) else vars(frame)
        if fields["type"] not in ("declared", "refused"):  # The socket's own node has said those already.
            self._send_back("send", fields["type"], fields.get("call") or fields.get("ref"), encode(frame))

    def close(self, code: f.CloseCode, reason: str) -> None:
        if not self._ended:  # Otherwise what takes its place may be a new mirror of the same socket.
            self._send_back("close", code, reason)

    async def drained(self) -> None:
        await asyncio.sleep(0)

    async def forward(self, tab: Tab, request: f.Request, node: str) -> bool:
        self._send_back("decline", request.ref)
        return True

    def _send_back(self, what: str, *details: Json) -> None:
        self._bus.send(self._node, what, self._key, *details)

    async def _serve(self, session: Session) -> None:
        try:
            with suppress(Disconnected):
                await session.serve(self._receive)
        finally:
            self._sessions.end(self.tab)

    async def _receive(self) -> Message:
        data = await self._frames.get()
        return {"type": "websocket.receive" if data else "websocket.disconnect", "bytes": data}

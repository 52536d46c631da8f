"""The tabs whose sockets are on this node, as the other nodes need them."""

import asyncio
from dataclasses import asdict, dataclass, field

from tabwire.core.pairing.tabs import Tab
from tabwire.protocol import frames as f
from tabwire.protocol.codec import encode
from tabwire.protocol.requests import Leave, Open
from tabwire.transport.cluster.bus import ALL, Bus
from tabwire.transport.websocket.outbox import Outbox
from tabwire.transport.websocket.peers import Peers
from tabwire.values import Json, new_id

_AGAIN_SECONDS = 0.1


@dataclass(slots=True)
class Home:
    tab: Tab
    key: str = field(default_factory=new_id)
    """Names this socket, where the tab's id names all that it will ever have."""
    asked: dict[int, tuple[str, asyncio.Future[bool]]] = field(default_factory=dict)
    """Requests that another node is answering."""
    followed: dict[str, str] = field(default_factory=dict)
    """The node of each conversation that is followed elsewhere."""
    callers: dict[str, str] = field(default_factory=dict)
    """The node that waits for each call's result."""
    pinged: bool = False


class LocalTabs(Peers):
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self.by_tab: dict[Tab, Home] = {}
        self.by_key: dict[str, Home] = {}
        self.involved: set[str] = set()
        """The nodes that something has been asked of."""

    def arrived(self, tab: Tab) -> None:
        home = self.by_tab.setdefault(tab, Home(tab))
        self.by_key[home.key] = home
        self._introduce(ALL, home)

    def left(self, tab: Tab) -> None:
        home = self.by_tab.pop(tab)
        del self.by_key[home.key]
        self._bus.send(ALL, "left", home.key)

    def heard(self, tab: Tab, frame: f.ClientFrame, data: bytes) -> None:
        home = self.by_tab[tab]
        if isinstance(frame, f.Result) and frame.call in home.callers:
            self._bus.send(home.callers[frame.call], "frame", home.key, data)
        if isinstance(frame, f.Prepared) and (asker := home.callers.pop(frame.call, None)):
            self._bus.send(asker, "frame", home.key, data)
        leaving = isinstance(frame, f.Request) and isinstance(frame.body, Leave) and frame.body.conversation
        if leaving and (node := home.followed.pop(leaving, None)):
            self._bus.send(node, "frame", home.key, data)
        if isinstance(frame, f.Declare | f.Publish | f.Retire | f.Previewed) or (frame.type == "pong" and home.pinged):
            home.pinged &= frame.type != "pong"
            self._bus.send(ALL, "frame", home.key, data)

    async def pass_on(self, tab: Tab, request: f.Request, node: str) -> bool:
        home, answered = self.by_tab[tab], asyncio.get_running_loop().create_future()
        home.asked[request.ref] = node, answered
        self.involved.add(node)
        self._bus.send(node, "frame", home.key, encode(request))
        try:
            if not await answered:
                await asyncio.sleep(_AGAIN_SECONDS)
                return False
        finally:
            home.asked.pop(request.ref, None)
        if isinstance(request.body, Open) and request.body.conversation:
            home.followed[request.body.conversation] = node
        return True

    def introduce_all(self, to: str) -> None:
        for home in self.by_key.values():
            self._introduce(to, home)
            for app in home.tab.apps.values():
                self._bus.send(to, "frame", home.key, encode(app.declaration()))

    def deliver(self, node: str, key: str, type: str, about: Json, data: bytes) -> None:
        """Send on a frame that another node has for a tab."""
        if (home := self.by_key.get(key)) is None:
            return
        if type in ("prepare", "invoke", "cancel"):
            home.callers[about] = node
        elif type == "ack":
            home.callers.pop(about, None)
        elif type == "ping":
            home.pinged = True
        elif type == "reply":
            self.settle(key, about, answered=True)
        assert isinstance(home.tab.wire, Outbox)
        home.tab.wire.send_bytes(data)

    def settle(self, key: str, ref: int, *, answered: bool) -> None:
        asked = self.by_key[key].asked.get(ref) if key in self.by_key else None
        if asked and not asked[1].done():
            asked[1].set_result(answered)

    def lost(self, node: str) -> None:
        """Count no more on anything that was asked of this node."""
        self.involved.discard(node)
        for home in self.by_key.values():
            for ref in [ref for ref, (other, _) in home.asked.items() if other == node]:
                self.settle(home.key, ref, answered=False)
            for conversation in [id for id, other in home.followed.items() if other == node]:
                del home.followed[conversation]
                home.tab.send(f.Reopen(conversation=conversation))

    def _introduce(self, to: str, home: Home) -> None:
        tab = home.tab
        self._bus.send(to, "arrived", home.key, {"id": tab.id, "load": tab.load, "person": asdict(tab.person)})

"""The tabs whose sockets are on this node, and the forwarding of their frames to and from other nodes."""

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

_RETRY_SECONDS = 0.1


@dataclass(slots=True)
class LocalTab:
    tab: Tab
    key: str = field(default_factory=new_id)
    """Identifies this socket. The tab's id stays the same when it reconnects, and this does not."""
    forwarded: dict[int, tuple[str, asyncio.Future[bool]]] = field(default_factory=dict)
    """Requests that another node is answering."""
    followed: dict[str, str] = field(default_factory=dict)
    """The node of each conversation that is followed elsewhere."""
    callers: dict[str, str] = field(default_factory=dict)
    """The node that waits for each call's result."""
    pinged: bool = False


class LocalTabs(Peers):
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self.by_tab: dict[Tab, LocalTab] = {}
        self.by_key: dict[str, LocalTab] = {}
        self.involved: set[str] = set()
        """The nodes that something has been asked of."""

    def arrived(self, tab: Tab) -> None:
        local = self.by_tab.setdefault(tab, LocalTab(tab))
        self.by_key[local.key] = local
        self._announce(ALL, local)

    def left(self, tab: Tab) -> None:
        local = self.by_tab.pop(tab)
        del self.by_key[local.key]
        self._bus.send(ALL, "left", local.key)

    def received(self, tab: Tab, frame: f.ClientFrame) -> None:
        local = self.by_tab[tab]
        if isinstance(frame, f.Result) and frame.call in local.callers:
            self._bus.send(local.callers[frame.call], "frame", local.key, encode(frame))
        if isinstance(frame, f.Prepared) and (asker := local.callers.pop(frame.call, None)):
            self._bus.send(asker, "frame", local.key, encode(frame))
        leaving = isinstance(frame, f.Request) and isinstance(frame.body, Leave) and frame.body.conversation
        if leaving and (node := local.followed.pop(leaving, None)):
            self._bus.send(node, "frame", local.key, encode(frame))
        if isinstance(frame, f.Declare | f.Publish | f.Retire | f.Previewed) or (frame.type == "pong" and local.pinged):
            local.pinged &= frame.type != "pong"
            self._bus.send(ALL, "frame", local.key, encode(frame))

    async def forward(self, tab: Tab, request: f.Request, node: str) -> bool:
        local, answered = self.by_tab[tab], asyncio.get_running_loop().create_future()
        local.forwarded[request.ref] = node, answered
        self.involved.add(node)
        self._bus.send(node, "frame", local.key, encode(request))
        try:
            if not await answered:
                await asyncio.sleep(_RETRY_SECONDS)
                return False
        finally:
            local.forwarded.pop(request.ref, None)
        if isinstance(request.body, Open) and request.body.conversation:
            local.followed[request.body.conversation] = node
        return True

    def announce_all(self, to: str) -> None:
        for local in self.by_key.values():
            self._announce(to, local)
            for app in local.tab.apps.values():
                self._bus.send(to, "frame", local.key, encode(app.declaration()))

    def deliver(self, node: str, key: str, type: str, about: Json, data: bytes) -> None:
        """Send a tab a frame that came from another node."""
        if (local := self.by_key.get(key)) is None:
            return
        if type in ("prepare", "invoke", "cancel"):
            local.callers[about] = node
        elif type == "ack":
            local.callers.pop(about, None)
        elif type == "ping":
            local.pinged = True
        elif type == "reply":
            self.settle(key, about, answered=True)
        assert isinstance(local.tab.wire, Outbox)
        local.tab.wire.send_bytes(data)

    def settle(self, key: str, ref: int, *, answered: bool) -> None:
        asked = self.by_key[key].forwarded.get(ref) if key in self.by_key else None
        if asked and not asked[1].done():
            asked[1].set_result(answered)

    def lost(self, node: str) -> None:
        """Retry the requests that were forwarded to this node, and have tabs reopen the conversations that it held."""
        self.involved.discard(node)
        for local in self.by_key.values():
            for ref in [ref for ref, (other, _) in local.forwarded.items() if other == node]:
                self.settle(local.key, ref, answered=False)
            for conversation in [id for id, other in local.followed.items() if other == node]:
                del local.followed[conversation]
                local.tab.send(f.Reopen(conversation=conversation))

    def _announce(self, to: str, local: LocalTab) -> None:
        tab = local.tab
        self._bus.send(
            to,
            "arrived",
            local.key,
            {"id": tab.id, "load": tab.load, "person": asdict(tab.person), "receipts": tab.wants_receipts},
        )

"""The tabs whose sockets are on this node, and the forwarding of their frames to and from other nodes."""

import asyncio
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import Tab
from tabwire.core.subscriptions import ALL_USERS, tab_owner
from tabwire.protocol import frames as f
from tabwire.protocol.codec import encode
from tabwire.protocol.requests import Leave, Open
from tabwire.transport.cluster.bus import Bus
from tabwire.transport.websocket.outbox import Outbox
from tabwire.transport.websocket.peers import Peers
from tabwire.values import Json, new_id

_RETRY_SECONDS = 0.1


class TabRef(NamedTuple):
    """A page load, as any node can find it."""

    user: str
    id: str
    load: str

    @classmethod
    def of(cls, tab: Tab) -> "TabRef":
        return cls(tab_owner(tab.person), tab.id, tab.load)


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
    mirrored_on: tuple[str, ...] = ()
    """The nodes that have been told of it, and so must be told of each change."""
    declaring: f.Declare | None = None
    """A declaration that is being read, and so is not yet among the tab's apps."""
    parent: TabRef | None = None
    """The page that holds it in an iframe. Unlike `tab.parent`, this outlasts the loss of that page's mirror."""

    def is_busy_with(self, node: str) -> bool:
        return node in (*self.followed.values(), *self.callers.values(), *(each for each, _ in self.forwarded.values()))


class LocalTabs(Peers):
    def __init__(self, bus: Bus, presence: Presence) -> None:
        self._bus = bus
        self._presence = presence
        self._subscribers: dict[str, set[str]] = {}
        """The other nodes that subscribe to each user."""
        self.by_tab: dict[Tab, LocalTab] = {}
        self.by_key: dict[str, LocalTab] = {}
        self.involved: set[str] = set()
        """The nodes that something has been asked of."""

    def arrived(self, tab: Tab) -> None:
        local = self.by_tab.setdefault(tab, LocalTab(tab))
        self.by_key[local.key] = local
        for node in local.mirrored_on:
            self._announce(node, local)
        for node in self.subscribers(tab):
            self._mirror_on(node, local)

    def left(self, tab: Tab) -> None:
        local = self.by_tab.pop(tab)
        del self.by_key[local.key]
        for node in local.mirrored_on:
            self._bus.send(node, "left", local.key)

    def declared(self, tab: Tab) -> None:
        self.by_tab[tab].declaring = None

    def subscribers(self, tab: Tab) -> set[str]:
        """The other nodes that hear of this tab, whose socket may be on one of them."""
        return {*self._subscribers.get(tab_owner(tab.person), ()), *self._subscribers.get(ALL_USERS, ())}

    def tabs_of(self, user: str) -> list[LocalTab]:
        if user == ALL_USERS:
            return list(self.by_key.values())
        tabs = (tab for tab in self._presence.circle_tabs(user) if tab_owner(tab.person) == user)
        return [self.by_tab[tab] for tab in tabs if tab in self.by_tab]

    def add_subscriber(self, node: str, user: str) -> None:
        self._subscribers.setdefault(user, set()).add(node)
        for local in self.tabs_of(user):
            self._mirror_on(node, local)

    def remove_subscriber(self, node: str, user: str) -> None:
        """Only a tab's own node ends a mirror, so the two agree whatever messages crossed on the way."""
        self._subscribers.get(user, set()).discard(node)
        for local in self.tabs_of(user):
            if node in local.mirrored_on and node not in self.subscribers(local.tab) and not local.is_busy_with(node):
                local.mirrored_on = tuple(each for each in local.mirrored_on if each != node)
                self._bus.send(node, "left", local.key)

    def forget_subscribers(self, users: Iterable[str]) -> None:
        """This node has left these users' channels, so it would not hear the others leave."""
        for user in set(users) - {ALL_USERS}:
            self._subscribers.pop(user, None)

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
            local.declaring = frame if isinstance(frame, f.Declare) else None
            for node in local.mirrored_on:
                self._bus.send(node, "frame", local.key, encode(frame))

    async def forward(self, tab: Tab, request: f.Request, node: str) -> bool:
        local, answered = self.by_tab[tab], asyncio.get_running_loop().create_future()
        local.forwarded[request.ref] = node, answered
        self.involved.add(node)
        self._mirror_on(node, local)
        self._bus.send(node, "request", local.key, request.ref, encode(request))
        try:
            if not await answered:
                await asyncio.sleep(_RETRY_SECONDS)
                return False
        finally:
            local.forwarded.pop(request.ref, None)
        if isinstance(request.body, Open) and request.body.conversation:
            local.followed[request.body.conversation] = node
        return True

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
        for nodes in self._subscribers.values():
            nodes.discard(node)
        for local in self.by_key.values():
            local.mirrored_on = tuple(each for each in local.mirrored_on if each != node)
            for ref in [ref for ref, (other, _) in local.forwarded.items() if other == node]:
                self.settle(local.key, ref, answered=False)
            for conversation in [id for id, other in local.followed.items() if other == node]:
                del local.followed[conversation]
                local.tab.send(f.Reopen(conversation=conversation))

    def _mirror_on(self, node: str, local: LocalTab) -> None:
        """Tell a node all about a tab, unless it has been told."""
        if node in local.mirrored_on:
            return
        tab, now = local.tab, time.monotonic()
        local.mirrored_on += (node,)
        self._announce(node, local)
        for name, app in tab.apps.items():
            self._bus.send(node, "frame", local.key, encode(app.declaration()))
            if app.problems or app.changed_at:
                ages = {key: now - at for key, at in app.changed_at.items()}
                self._bus.send(node, "history", local.key, name, [each.model_dump() for each in app.problems], ages)
        if local.declaring:
            self._bus.send(node, "frame", local.key, encode(local.declaring))
        if local.parent:
            self._bus.send(node, "embedded", TabRef.of(tab), local.parent)
        for frame in self._presence.frames(tab):
            self._bus.send(node, "embedded", TabRef.of(frame), TabRef.of(tab))

    def _announce(self, to: str, local: LocalTab) -> None:
        tab = local.tab
        about = {"id": tab.id, "load": tab.load, "person": asdict(tab.person), "receipts": tab.wants_receipts}
        self._bus.send(to, "arrived", local.key, about | {"age": time.monotonic() - tab.opened_at})

"""One node among several: its lease, and what it tells and hears of the others."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from weakref import WeakSet

from tabwire.core.chats.inbox import Waiting
from tabwire.core.hub import Hub
from tabwire.core.pairing.tabs import App, Tab
from tabwire.errors import StorageError
from tabwire.protocol.frames import CloseCode
from tabwire.store.leases import Leases
from tabwire.transport.cluster.bus import ALL, Bus
from tabwire.transport.cluster.local_tabs import LocalTabs
from tabwire.transport.cluster.mirrors import Mirror
from tabwire.transport.cluster.tunnel import Tunnel
from tabwire.transport.websocket.endpoint import Sockets
from tabwire.values import Json

logger = logging.getLogger(__name__)

_FIRST_CONTACT_SECONDS = 5


class Node:
    def __init__(self, hub: Hub, sockets: Sockets, redis_url: str) -> None:
        self._hub = hub
        self._sockets = sockets
        self._leases = hub.conversations.logs.leases = Leases(hub.database, hub.node)
        self._bus = Bus(redis_url, hub.node, self._receive, self._joined)
        self._local_tabs = LocalTabs(self._bus)
        self._mirrors: dict[str, dict[str, Mirror]] = {}
        """By node, for each node that has been heard from."""
        self._may_have_missed = False
        self._embedded: WeakSet[Tab] = WeakSet()
        self.tunnel = Tunnel(self._bus, hub.node, self._reachable)
        hub.presence.listeners.append(self._tab_changed)
        sockets.peers = self._local_tabs
        hub.inbox.listeners.append(lambda conversation, cards: self._tell_cards(ALL, conversation, cards))
        hub.sharing.passed.append(self._tell_shared)
        hub.links.embedded.append(lambda frame, parent: self._bus.send(ALL, "embedded", frame.id, parent.id))
        hub.origins.turned_away.append(lambda origin: self._bus.send(ALL, "turned_away", origin))
        hub.links.nodes = self._reachable
        hub.links.linked.append(lambda circles: self._bus.send(ALL, "linked", circles))

    @property
    def connected(self) -> bool:
        return self._bus.connected.is_set()

    @asynccontextmanager
    async def joined(self) -> AsyncIterator[None]:
        await self._leases.renew()
        listening = asyncio.create_task(self._bus.run())
        with suppress(TimeoutError):  # It keeps trying, and is not ready meanwhile.
            await asyncio.wait_for(self._bus.connected.wait(), _FIRST_CONTACT_SECONDS)
        try:
            await self._leases.renew()  # The wait may have outlasted it, while this node held nothing.
            yield
        finally:
            self._hub.conversations.release()
            with suppress(StorageError, TimeoutError):  # The lease then runs out by itself.
                await asyncio.wait_for(self._leases.resign(), 1)
            listening.cancel()
            await asyncio.wait([listening])

    async def renew(self) -> None:
        known = self._mirrors.keys() | self._local_tabs.involved
        held, alive = await self._leases.renew()
        if not held:
            logger.warning("This node's lease ran out, so others may have taken over its conversations.")
            self._hub.conversations.release()
            self._joined()
        for node in known - alive:
            self._lose(node)
        if self._may_have_missed:
            await self._hub.links.load()
            self._may_have_missed = False

    def _tab_changed(self, tab: Tab) -> None:
        if tab.parent and tab in self._local_tabs.by_tab:
            self._embedded.add(tab)

    def _reachable(self) -> set[str]:
        return {self._hub.node, *(self._mirrors if self.connected else ())}

    def _joined(self) -> None:
        for node in self._mirrors.keys() | self._local_tabs.involved:
            self._lose(node)
        self._bus.send(ALL, "hello")
        self._introduce(ALL)

    def _introduce(self, to: str) -> None:
        self._may_have_missed = True
        self._bus.send(to, "here")
        # An iframe hands in a ticket once for each socket, so it connects again for the node that has not seen one.
        for tab in self._embedded:
            tab.wire.close(CloseCode.RESTARTING, "A node of the hub has joined.")
        self._local_tabs.introduce_all(to)
        for conversation, cards in self._hub.inbox.own().items():
            self._tell_cards(to, conversation, cards)

    def _lose(self, node: str) -> None:
        for mirror in self._mirrors.pop(node, {}).values():
            mirror.end()
        for part in (self._local_tabs, self.tunnel):
            part.lost(node)
        self._hub.inbox.forget(node)

    def _tell_cards(self, to: str, conversation: str, cards: list[Waiting]) -> None:
        self._bus.send(to, "cards", conversation, [card.model_dump() for card in cards])

    def _tell_shared(self, app: App, key: str) -> None:
        self._bus.send(ALL, "shared", app.ref.id, key, app.state[key])

    def _receive(self, node: str, *message: Json) -> None:
        hub, mirrors = self._hub, self._mirrors.setdefault(node, {})
        match message:
            case "frame", key, data if key in mirrors:
                mirrors[key].hear(data)
            case "send", key, type, about, data:
                self._local_tabs.deliver(node, key, type, about, data)
            case "arrived", key, about if key in mirrors and mirrors[key].tab.open:
                mirrors[key].renew(about)
            case "arrived", key, about:
                mirrors[key] = Mirror(hub, self._sockets, self._bus, node, key, about)
            case "left", key if key in mirrors:
                mirrors.pop(key).end()
            case "close", key, code, reason if key in self._local_tabs.by_key:
                self._local_tabs.by_key[key].tab.wire.close(CloseCode(code), reason)
            case "decline", key, ref:
                self._local_tabs.settle(key, ref, answered=False)
            case "cards", conversation, cards:
                hub.inbox.hear(node, conversation, [Waiting.model_validate(card) for card in cards])
            case "shared", id, key, value if id in hub.presence.apps:
                hub.presence.apps[id].state[key] = value
            case "embedded", frame, parent if frame in hub.presence.tabs and parent in hub.presence.tabs:
                hub.presence.embed(hub.presence.tabs[frame], hub.presence.tabs[parent])
            case "linked", circles:
                hub.presence.link(circles)
            case "turned_away", origin:
                hub.origins.keep_waiting(origin)
            case "http", id, scope, body:
                self.tunnel.serve(node, id, scope, body)
            case "http_reply", id, message:
                self.tunnel.reply(id, message)
            case "http_abandon", id:
                self.tunnel.abandon(id)
            case ("hello",):
                self._lose(node)
                self._introduce(node)

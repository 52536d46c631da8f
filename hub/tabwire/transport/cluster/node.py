"""One node among several: its lease, and the messages that it sends to and receives from the others."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from weakref import WeakSet

from tabwire.core.apps.apps import Apps
from tabwire.core.apps.links import Links
from tabwire.core.apps.sharing import Sharing
from tabwire.core.auth.credentials import Credentials
from tabwire.core.auth.origins import Origins
from tabwire.core.chats.inbox import Inbox, Waiting
from tabwire.core.instance import Instance
from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import App, Tab
from tabwire.core.runs.conversations import Conversations
from tabwire.errors import StorageError
from tabwire.protocol.frames import CloseCode
from tabwire.store.leases import Leases
from tabwire.transport.cluster.bus import ALL, Bus
from tabwire.transport.cluster.local_tabs import LocalTabs
from tabwire.transport.cluster.mirrors import Mirror
from tabwire.transport.cluster.tunnel import Tunnel
from tabwire.transport.websocket.session import Sessions
from tabwire.values import Json

logger = logging.getLogger(__name__)

_FIRST_CONTACT_SECONDS = 5


class Node:
    def __init__(
        self,
        bus: Bus,
        leases: Leases,
        sessions: Sessions,
        credentials: Credentials,
        apps: Apps,
        presence: Presence,
        conversations: Conversations,
        inbox: Inbox,
        links: Links,
        origins: Origins,
        sharing: Sharing,
        instance: Instance,
    ) -> None:
        self._bus = bus
        self._leases = leases
        self._sessions = sessions
        self._credentials = credentials
        self._apps = apps
        self._presence = presence
        self._conversations = conversations
        self._inbox = inbox
        self._links = links
        self._origins = origins
        self.local_tabs = LocalTabs(bus)
        self._mirrors: dict[str, dict[str, Mirror]] = {}
        """The mirrors of each other node's tabs, by node and socket key."""
        self._may_have_missed = False
        self._embedded: WeakSet[Tab] = WeakSet()
        self.tunnel = Tunnel(bus, instance.node)
        presence.tab_changed.subscribe(self._tab_changed)
        inbox.cards_changed.subscribe(lambda conversation, cards: self._send_cards(ALL, conversation, cards))
        sharing.copied.subscribe(self._send_shared)
        links.embedded.subscribe(lambda frame, parent: self._bus.send(ALL, "embedded", frame.id, parent.id))
        origins.turned_away.subscribe(lambda origin: self._bus.send(ALL, "turned_away", origin))
        links.linked.subscribe(lambda circles: self._bus.send(ALL, "linked", circles))

    @property
    def connected(self) -> bool:
        return self._bus.connected.is_set()

    @asynccontextmanager
    async def joined(self) -> AsyncIterator[None]:
        await self._leases.renew()
        listening = asyncio.create_task(self._bus.run(self._receive, self._joined))
        with suppress(TimeoutError):  # It keeps trying, and is not ready meanwhile.
            await asyncio.wait_for(self._bus.connected.wait(), _FIRST_CONTACT_SECONDS)
        try:
            await self._leases.renew()  # The wait may have outlasted it, while this node held nothing.
            yield
        finally:
            self._conversations.release()
            with suppress(StorageError, TimeoutError):  # The lease then runs out by itself.
                await asyncio.wait_for(self._leases.resign(), 1)
            listening.cancel()
            await asyncio.wait([listening])

    async def renew(self) -> None:
        known = self._mirrors.keys() | self.local_tabs.involved
        held, alive = await self._leases.renew()
        if not held:
            logger.warning("This node's lease ran out, so others may have taken over its conversations.")
            self._conversations.release()
            self._joined()
        for node in known - alive:
            self._lose(node)
        if self._may_have_missed:
            await self._links.load()
            self._may_have_missed = False

    def _tab_changed(self, tab: Tab) -> None:
        if tab.parent and tab in self.local_tabs.by_tab:
            self._embedded.add(tab)

    def _joined(self) -> None:
        for node in self._mirrors.keys() | self.local_tabs.involved:
            self._lose(node)
        self._bus.send(ALL, "hello")
        self._announce(ALL)

    def _announce(self, to: str) -> None:
        self._may_have_missed = True
        self._bus.send(to, "here")
        # An iframe hands in a ticket once for each socket, so it connects again for the node that has not seen one.
        for tab in self._embedded:
            tab.wire.close(CloseCode.RESTARTING, "A node of the hub has joined.")
        self.local_tabs.announce_all(to)
        for conversation, cards in self._inbox.own().items():
            self._send_cards(to, conversation, cards)

    def _lose(self, node: str) -> None:
        self._bus.forget(node)
        for mirror in self._mirrors.pop(node, {}).values():
            mirror.end()
        for part in (self.local_tabs, self.tunnel):
            part.lost(node)
        self._inbox.forget(node)

    def _send_cards(self, to: str, conversation: str, cards: list[Waiting]) -> None:
        self._bus.send(to, "cards", conversation, [card.model_dump() for card in cards])

    def _send_shared(self, app: App, key: str) -> None:
        self._bus.send(ALL, "shared", app.ref.id, key, app.state[key])

    def _receive(self, node: str, *message: Json) -> None:
        mirrors = self._mirrors.setdefault(node, {})
        match message:
            case "frame", key, data if key in mirrors:
                mirrors[key].feed(data)
            case "send", key, type, about, data:
                self.local_tabs.deliver(node, key, type, about, data)
            case "arrived", key, about if key in mirrors and mirrors[key].tab.open:
                mirrors[key].renew(about)
            case "arrived", key, about:
                mirrors[key] = Mirror(
                    self._sessions, self._credentials, self._apps, self._presence, self._bus, node, key, about
                )
            case "left", key if key in mirrors:
                mirrors.pop(key).end()
            case "close", key, code, reason if key in self.local_tabs.by_key:
                self.local_tabs.by_key[key].tab.wire.close(CloseCode(code), reason)
            case "decline", key, ref:
                self.local_tabs.settle(key, ref, answered=False)
            case "cards", conversation, cards:
                self._inbox.set_remote(node, conversation, [Waiting.model_validate(card) for card in cards])
            case "shared", id, key, value if id in self._presence.apps:
                self._presence.apps[id].state[key] = value
            case "embedded", frame, parent if frame in self._presence.tabs and parent in self._presence.tabs:
                self._presence.embed(self._presence.tabs[frame], self._presence.tabs[parent])
            case "linked", circles:
                self._presence.link(circles)
            case "turned_away", origin:
                self._origins.keep_waiting(origin)
            case "http", id, scope, body:
                self.tunnel.serve(node, id, scope, body)
            case "http_reply", id, message:
                self.tunnel.reply(id, message)
            case "http_abandon", id:
                self.tunnel.abandon(id)
            case ("hello",):
                self._lose(node)
                self._announce(node)

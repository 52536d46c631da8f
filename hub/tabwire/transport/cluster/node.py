"""One node among several: its lease, and the messages that it sends to and receives from the others."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from tabwire.core.apps.apps import Apps
from tabwire.core.apps.links import Links
from tabwire.core.apps.sharing import Sharing
from tabwire.core.auth.credentials import Credentials
from tabwire.core.auth.origins import Origins
from tabwire.core.chats.inbox import Inbox, Waiting
from tabwire.core.instance import Instance
from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import App
from tabwire.core.runs.conversations import Conversations
from tabwire.core.subscriptions import ALL_USERS, users_seen_by
from tabwire.errors import StorageError
from tabwire.protocol.frames import CloseCode
from tabwire.store.leases import Leases
from tabwire.transport.cluster.bus import ALL, Bus
from tabwire.transport.cluster.iframes import Iframes
from tabwire.transport.cluster.local_tabs import LocalTabs, TabRef
from tabwire.transport.cluster.mirrors import Mirror
from tabwire.transport.cluster.subscriptions import ANSWER_SECONDS, RedisSubscriptions
from tabwire.transport.cluster.tunnel import Tunnel
from tabwire.transport.websocket.session import Sessions
from tabwire.values import Json

logger = logging.getLogger(__name__)

_FIRST_CONTACT_SECONDS = 5
_LAST_WORDS_SECONDS = 0.5


class Node:
    def __init__(
        self,
        bus: Bus,
        subscriptions: RedisSubscriptions,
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
        self._subscriptions = subscriptions
        self._leases = leases
        self._sessions = sessions
        self._credentials = credentials
        self._apps = apps
        self._presence = presence
        self._conversations = conversations
        self._inbox = inbox
        self._links = links
        self._origins = origins
        self.local_tabs = LocalTabs(bus, presence)
        self._iframes = Iframes(bus, presence, subscriptions, self.local_tabs, links)
        self._mirrors: dict[str, dict[str, Mirror]] = {}
        """The mirrors of each other node's tabs, by node and socket key."""
        self._may_have_missed = False
        self._forgotten = False
        """Another node has taken this one for dead."""
        self._tasks: set[asyncio.Task[None]] = set()
        self.tunnel = Tunnel(bus, subscriptions, instance.node)
        inbox.cards_changed.subscribe(lambda conversation, cards: self._send_cards(ALL, conversation, cards))
        sharing.copied.subscribe(self._send_shared)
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
            await self.tunnel.finish(_LAST_WORDS_SECONDS)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._bus.send_last("gone"), _LAST_WORDS_SECONDS)
            listening.cancel()
            await asyncio.wait([listening])
            mirrors = self._all_mirrors()
            for mirror in mirrors:  # Before the services that they use are closed.
                mirror.serving.cancel()
            await asyncio.gather(*(mirror.serving for mirror in mirrors), return_exceptions=True)

    def begin_draining(self) -> None:
        """The others send it no more HTTP requests, and hold those about its conversations until it has gone."""
        self._bus.send(ALL, "draining")

    async def unsubscribe_idle(self) -> None:
        mirrors = self._all_mirrors()
        tabs = [*self.local_tabs.by_tab, *(each.tab for each in mirrors if each.session.following.conversations)]
        needed = self._conversations.users() | {user for tab in tabs for user in users_seen_by(tab.person)}
        self.local_tabs.forget_subscribers(self._subscriptions.keep_only(self._iframes.with_partners(needed)))

    async def renew(self) -> None:
        known = self._known_nodes()
        held, alive = await self._leases.renew()
        if not held:
            logger.warning("This node's lease ran out, so others may have taken over its conversations.")
            self._conversations.release()
        if not held or self._forgotten:
            self._joined()
        for node in known - alive:
            self._lose(node)
            self._bus.send(node, "forgotten")
        if self._may_have_missed:
            await self._links.load()
            await self._conversations.logs.erased_keys.load()
            self._may_have_missed = False

    def _known_nodes(self) -> set[str]:
        """Even a node that shares no person with this one is sent HTTP requests, so its death must be noticed."""
        return self._bus.heard_from() | self.tunnel.awaited() | self._mirrors.keys() | self.local_tabs.involved

    def _all_mirrors(self) -> list[Mirror]:
        return [mirror for each in self._mirrors.values() for mirror in each.values()]

    def _joined(self) -> None:
        """Messages may have been lost, so this node and the others forget each other and begin again."""
        self._forgotten = False
        for node in self._known_nodes():
            self._lose(node)
        self._bus.send(ALL, "hello")
        self._catch_up(ALL)
        self._subscriptions.ask_again()

    def _greet(self, node: str) -> None:
        self._reset(node)
        self._bus.send(node, "here")
        self._catch_up(node)
        if ALL_USERS in self._subscriptions:
            self._bus.send(node, "subscribed", ALL_USERS, 0)

    def _catch_up(self, to: str) -> None:
        self._may_have_missed = True
        for conversation, cards in self._inbox.own().items():
            self._send_cards(to, conversation, cards)

    def _lose(self, node: str) -> None:
        self._bus.forget(node)
        self._reset(node)

    def _reset(self, node: str) -> None:
        for mirror in self._mirrors.pop(node, {}).values():
            mirror.end()
        for part in (self.local_tabs, self.tunnel):
            part.lost(node)
        self._inbox.forget(node)

    def _send_cards(self, to: str, conversation: str, cards: list[Waiting]) -> None:
        self._bus.send(to, "cards", conversation, [card.model_dump() for card in cards])

    def _send_shared(self, app: App, key: str) -> None:
        for node in self.local_tabs.subscribers(app.tab):
            self._bus.send(node, "shared", app.ref.id, key, app.state[key])

    def _add_subscriber(self, node: str, user: str) -> None:
        self.local_tabs.add_subscriber(node, user)
        for local in self.local_tabs.tabs_of(user):
            if local.parent and not local.tab.parent:  # Its page's mirror was lost, and may be about to return.
                self._iframes.embed(TabRef.of(local.tab), local.parent)

    async def _count_answer(self, user: str, question: int) -> None:
        """An answer counts once the tabs that came before it have their apps and their iframes."""
        tabs = list(self._presence.tabs.values()) if user == ALL_USERS else self._presence.circle_tabs(user)
        for tab in tabs:
            if isinstance(tab.wire, Mirror):
                await tab.wire.caught_up()
        if embedding := self._iframes.under_way(user):
            await asyncio.wait(embedding, timeout=ANSWER_SECONDS)
        self._subscriptions.answered(user, question)

    def _has_newer_socket(self, id: str, age: float) -> bool:
        """A node that was frozen still has the sockets that its tabs have given up."""
        tab = self._presence.tabs.get(id)
        return tab is not None and tab in self.local_tabs.by_tab and time.monotonic() - tab.opened_at < age

    def _receive(self, node: str, *message: Json) -> None:
        mirrors = self._mirrors.setdefault(node, {})
        match message:
            case "frame", key, data if key in mirrors:
                mirrors[key].feed(data)
            case "request", key, _, data if key in mirrors:
                mirrors[key].request(data)
            case "request", key, ref, _:
                self._bus.send(node, "decline", key, ref)
            case "subscribed", user, question:
                mutual = user != ALL_USERS and user in self._subscriptions
                if mutual or user == ALL_USERS:
                    self._add_subscriber(node, user)
                self._bus.send(node, "answer", user, question, mutual)
            case "answer", user, question, mutual:
                if mutual and user in self._subscriptions:
                    self._add_subscriber(node, user)
                self._tasks.add(task := asyncio.create_task(self._count_answer(user, question)))
                task.add_done_callback(self._tasks.discard)
            case "unsubscribed", user:
                self.local_tabs.remove_subscriber(node, user)
            case "history", key, app, problems, ages if key in mirrors:
                mirrors[key].add_history(app, problems, ages)
            case "send", key, type, about, data:
                self.local_tabs.deliver(node, key, type, about, data)
            case "arrived", key, about if key in mirrors and mirrors[key].tab.open:
                mirrors[key].renew(about)
            case "arrived", key, about if self._has_newer_socket(about["id"], about["age"]):
                self._bus.send(node, "close", key, CloseCode.REPLACED, "This tab has connected again.")
            case "arrived", key, about:
                mirrors[key] = Mirror(
                    self._sessions,
                    self._credentials,
                    self._apps,
                    self._presence,
                    self._bus,
                    self._subscriptions,
                    node,
                    key,
                    about,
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
            case "embedded", frame, parent:
                self._iframes.embed(TabRef(*frame), TabRef(*parent))
            case "linked", circles:
                self._presence.link(circles)
            case "turned_away", origin:
                self._origins.keep_waiting(origin)
            case "http", id, scope, body:
                self.tunnel.serve(node, id, scope, body)
            case "http_reply", id, message:
                self.tunnel.reply(id, message)
            case "http_part_sent", id:
                self.tunnel.part_sent(id)
            case "http_abandon", id:
                self.tunnel.abandon(id)
            case ("hello",):
                self._greet(node)
            case ("here",):  # The node has forgotten whatever it said of its tabs before it heard the hello.
                while mirrors:
                    mirrors.popitem()[1].end()
            case ("forgotten",):
                self._forgotten = True
            case ("draining",):
                self._bus.avoid(node)
            case ("gone",):
                self._lose(node)

"""Iframes across nodes. One is often another user's than its page, so a node that hears of either hears of both."""

import asyncio
from functools import partial

from tabwire.core.apps.links import Links
from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import Tab
from tabwire.core.subscriptions import ALL_USERS, tab_owner
from tabwire.transport.cluster.bus import Bus
from tabwire.transport.cluster.local_tabs import LocalTabs, TabRef
from tabwire.transport.cluster.mirrors import Mirror
from tabwire.transport.cluster.subscriptions import RedisSubscriptions

_ARRIVAL_SECONDS = 10


class Iframes:
    def __init__(
        self, bus: Bus, presence: Presence, subscriptions: RedisSubscriptions, local_tabs: LocalTabs, links: Links
    ) -> None:
        self._bus = bus
        self._presence = presence
        self._subscriptions = subscriptions
        self._local_tabs = local_tabs
        self._embedding: dict[asyncio.Task[None], tuple[str, ...]] = {}
        """With the users that each concerns."""
        links.embedded.subscribe(self._ticket_redeemed)

    def embed(self, frame: TabRef, parent: TabRef) -> None:
        """Put the frame in its page, once both are known here."""
        tab = self._find(frame)
        if tab and (local := self._local_tabs.by_tab.get(tab)) and local.parent != parent:
            local.parent = parent
            for node in local.mirrored_on:
                self._bus.send(node, "embedded", frame, parent)
        self._subscriptions.begin([frame.user, parent.user])
        task = asyncio.create_task(self._embed(frame, parent))
        self._embedding[task] = frame.user, parent.user, ALL_USERS
        task.add_done_callback(self._embedding.pop)

    def under_way(self, user: str) -> list[asyncio.Task[None]]:
        return [task for task, users in self._embedding.items() if user in users]

    def with_partners(self, users: set[str]) -> set[str]:
        """These users, and those whose iframes are in their pages or whose pages hold their iframes."""
        tabs = self._presence.tabs.values()
        pairs = [(tab_owner(tab.person), tab_owner(tab.parent.person)) for tab in tabs if tab.parent]
        linked = {each for user in users for each in self._presence.linked_with(user)} if pairs else users
        return users.union(*(pair for pair in pairs if not linked.isdisjoint(pair)))

    def _ticket_redeemed(self, frame: Tab, parent: Tab) -> None:
        refs = TabRef.of(frame), TabRef.of(parent)
        self.embed(*refs)
        for node in self._local_tabs.subscribers(frame) | self._local_tabs.subscribers(parent):
            self._bus.send(node, "embedded", *refs)

    def _find(self, ref: TabRef) -> Tab | None:
        tab = self._presence.tabs.get(ref.id)
        return tab if tab and tab.load == ref.load else None

    async def _embed(self, *refs: TabRef) -> None:
        for ref in refs:
            tab = await self._presence.until(ref.id, partial(self._find, ref), _ARRIVAL_SECONDS)
            if tab and isinstance(tab.wire, Mirror):
                await tab.wire.caught_up()
        frame, parent = map(self._find, refs)
        if frame and parent and frame.parent is not parent:
            self._presence.embed(frame, parent)

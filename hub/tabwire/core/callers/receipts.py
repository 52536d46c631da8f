"""Showing each direct call in the page that it ran in, with who asked for it."""

import asyncio
from collections import OrderedDict
from typing import NamedTuple

from tabwire.clock import Clock
from tabwire.core.callers.routes import CALLER, CallerInfo, caller_of
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.pairing.presence import Presence, tab_of
from tabwire.core.pairing.tabs import Tab
from tabwire.core.runs.conversations import Observer
from tabwire.protocol.events import CallChanged, Event
from tabwire.values import JsonObject

_ROWS_PER_TAB = 20
_TABS = 10_000
_SOONEST_SECONDS = 0.05
_LATEST_SECONDS = 1
"""While a tab's list keeps changing, the pause before it is sent again doubles, up to this."""


class _Receipt(NamedTuple):
    conversation: str
    caller: CallerInfo
    call: JsonObject
    expires_at: int


class Receipts(Observer):
    def __init__(self, presence: Presence, clock: Clock) -> None:
        self._presence = presence
        self._clock = clock
        self._since = clock()
        self._by_tab: OrderedDict[str, dict[str, _Receipt]] = OrderedDict()
        """The latest calls, by their id. A tab keeps its id when it reloads."""
        self._due: dict[str, bool] = {}
        """The tabs with a timer running, and whether their list has changed since it was last sent."""
        self._conversations: set[str] = set()
        """Those that may have a row here."""
        presence.tab_changed.subscribe(self._tab_changed)

    def changed(self, conversation: Conversation, events: list[Event]) -> None:
        calls = (event.call for event in events if isinstance(event, CallChanged))
        for call in calls if conversation.header.kind == "caller" else ():
            rows = self._by_tab.get(tab_of(call.app.id), ()) if call.app else ()
            # While it waits, the page has its card.
            if call.app and call.tool.startswith("command:") and (not call.interrupt or call.id in rows):
                self.ended_in_burst(conversation, call.on_wire())

    def ended_in_burst(self, conversation: Conversation, call: JsonObject) -> None:
        tab = tab_of(call["app"]["id"])
        if (rows := self._by_tab.get(tab)) is None:
            rows = self._by_tab[tab] = {}
            if len(self._by_tab) > _TABS:
                self._by_tab.popitem(last=False)
        expires_at = conversation.logs.expires_at(conversation.header)
        rows[call["id"]] = _Receipt(conversation.id, CALLER.all(conversation)[""], call, expires_at)
        self._conversations.add(conversation.id)
        if len(rows) > _ROWS_PER_TAB:
            del rows[next(iter(rows))]
        self._send_soon(tab)

    def deleted(self, ids: list[str]) -> None:
        if deleted := self._conversations.intersection(ids):
            self._conversations -= deleted
            self._drop(deleted)

    async def sweep(self) -> None:
        self._drop(set())

    def _drop(self, conversations: set[str]) -> None:
        """Forget the calls of these conversations, and those that have expired."""
        now = self._clock()
        for tab, rows in list(self._by_tab.items()):
            for id, row in list(rows.items()):
                if row.conversation in conversations or row.expires_at <= now:
                    del rows[id]
                    self._send_soon(tab)
            if not rows:
                del self._by_tab[tab]

    def _tab_changed(self, tab: Tab) -> None:
        if tab.open and tab.id in self._by_tab:
            self._send_soon(tab.id)

    def _send_soon(self, tab: str) -> None:
        if tab not in self._due:
            asyncio.get_running_loop().call_later(_SOONEST_SECONDS, self._tick, tab, _SOONEST_SECONDS)
        self._due[tab] = True

    def _tick(self, tab: str, pause: float) -> None:
        if self._due.pop(tab):
            self._send(tab)
            self._due[tab], pause = False, min(pause * 2, _LATEST_SECONDS)
            asyncio.get_running_loop().call_later(pause, self._tick, tab, pause)

    def _send(self, id: str) -> None:
        tab = self._presence.tabs.get(id)
        for page in (tab, tab.parent) if tab else ():
            if page and page.wants_receipts:
                listener = caller_of(page.person)
                cards = [
                    {
                        "conversation": row.conversation,
                        "requested_by": row.caller["name"],
                        "own": row.caller["id"] == listener,
                        "call": row.call,
                    }
                    for row in self._by_tab.get(id, {}).values()
                    if page is tab or self._presence.find(page.person, row.call["app"]["id"])
                ]
                page.send({"type": "receipts", "tab": id, "cards": cards, "since": self._since})

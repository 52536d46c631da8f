"""The `/ws` endpoint, and what concerns all its sockets: heartbeats, and closing those whose credential is gone."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from starlette.types import Receive, Scope, Send

from tabwire.core.auth.origins import ARRIVAL
from tabwire.core.hub import Hub
from tabwire.core.pairing.tabs import Tab
from tabwire.person import Person
from tabwire.protocol.frames import CloseCode, Ping
from tabwire.transport.websocket.outbox import Outbox
from tabwire.transport.websocket.peers import Peers
from tabwire.transport.websocket.session import Disconnected, Session, greet

LARGE_FRAME_TURNS = "tabwire.large_frame_turns"
"""Where the hub's own server finds, in a socket's scope, the turns that it must take to read a large frame."""

_MISSED_BEATS = 2.5
_PINGED_AT_ONCE = 50


class Sockets:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._sessions: dict[Tab, Session] = {}
        self.mirrors: dict[Tab, Session] = {}
        """The sessions of tabs whose sockets are on other nodes."""
        self.peers = Peers()
        hub.presence.listeners.append(self._tab_changed)
        hub.credentials.revoked.append(self._revoked)
        hub.origins.withdrawn.append(self._withdrawn)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await receive()
        await send({"type": "websocket.accept"})
        reading = asyncio.timeout(None)
        outbox = Outbox(send, self._hub.limits.send_queue_bytes, reading)
        tab = None
        try:
            with suppress(Disconnected, TimeoutError):
                async with reading:
                    if tab := await greet(self._hub, scope[ARRIVAL], receive, outbox):
                        session = self._sessions[tab] = Session(self._hub, tab, self.peers, scope[ARRIVAL])
                        scope[LARGE_FRAME_TURNS] = self._hub.admission.large_frame_turns(tab.person)
                        session.watch_expiry()
                        self.peers.arrived(tab)
                        await session.serve(receive)
        finally:
            if tab:
                self._sessions.pop(tab, None)
                self._hub.presence.remove(tab)
                self.peers.left(tab)
            await outbox.finish()

    def count(self) -> int:
        return len(self._sessions)

    async def beat(self) -> None:
        """The hub drives heartbeats, since a hidden tab's timers may fire only once a minute."""
        patience = self._hub.limits.heartbeat_seconds * _MISSED_BEATS
        for number, tab in enumerate(list(self._sessions), 1):
            if time.monotonic() - tab.heard_at > patience:
                tab.wire.close(CloseCode.SILENT, "No answer to the hub's heartbeats.")
            else:
                tab.send(Ping(now=self._hub.clock()))
            if number % _PINGED_AT_ONCE == 0:
                await asyncio.sleep(0.02)

    def _tab_changed(self, tab: Tab) -> None:
        for page in filter(None, (tab, tab.parent)):
            if tab.open and (session := self._sessions.get(page) or self.mirrors.get(page)):
                session.following.adopt()

    def _revoked(self, credential: str) -> None:
        self._close(lambda person: person.credential == credential, CloseCode.UNAUTHENTICATED, "The token was revoked.")

    def _withdrawn(self, origin: str) -> None:
        reason = f"Origin {origin} is no longer allowed."
        self._close(lambda person: person.origin == origin and not person.host, CloseCode.FORBIDDEN, reason)

    def _close(self, concerned: Callable[[Person], bool], code: CloseCode, reason: str) -> None:
        for tab in self._sessions:
            if concerned(tab.person):
                tab.wire.close(code, reason)

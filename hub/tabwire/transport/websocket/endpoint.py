"""The `/ws` endpoint, with the handshake, heartbeats, and closing the sockets whose credential is revoked."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from starlette.types import Receive, Scope, Send

from tabwire.clock import Clock
from tabwire.core.admission.admission import Admission
from tabwire.core.apps.apps import Apps
from tabwire.core.auth.credentials import Credentials, new_visitor
from tabwire.core.auth.origins import ARRIVAL, Arrival, Origins
from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import Tab
from tabwire.core.subscriptions import Subscriptions, users_seen_by
from tabwire.errors import TabwireError
from tabwire.limits import KIB, UNAUTHENTICATED_BYTES, Limits
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol import frames as f
from tabwire.protocol.codec import Undecodable, decode
from tabwire.protocol.frames import CloseCode, Ping
from tabwire.transport.websocket.outbox import Outbox
from tabwire.transport.websocket.peers import Peers
from tabwire.transport.websocket.session import Disconnected, Sessions, close_code, next_frame

LARGE_FRAME_TURNS = "tabwire.large_frame_turns"
"""The key, in a socket's scope, of the semaphore that the server acquires before it reads a large frame."""

_MISSED_BEATS = 2.5
_PINGED_AT_ONCE = 50


class Sockets:
    def __init__(
        self,
        sessions: Sessions,
        peers: Peers,
        apps: Apps,
        presence: Presence,
        credentials: Credentials,
        admission: Admission,
        clock: Clock,
        limits: Limits,
        origins: Origins,
        subscriptions: Subscriptions,
    ) -> None:
        self._subscriptions = subscriptions
        self._sessions = sessions
        self._peers = peers
        self._apps = apps
        self._presence = presence
        self._credentials = credentials
        self._admission = admission
        self._clock = clock
        self._limits = limits
        self._tabs: dict[Tab, None] = {}
        """Those whose sockets are on this node, in the order of their arrival."""
        credentials.revoked.subscribe(self._revoked)
        origins.withdrawn.subscribe(self._withdrawn)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await receive()
        await send({"type": "websocket.accept"})
        reading = asyncio.timeout(None)
        outbox = Outbox(send, self._limits.send_queue_bytes, reading)
        tab = None
        try:
            with suppress(Disconnected, TimeoutError):
                async with reading:
                    if tab := await self._greet(scope[ARRIVAL], receive, outbox):
                        self._tabs[tab] = None
                        session = self._sessions.start(tab, self._peers, scope[ARRIVAL])
                        scope[LARGE_FRAME_TURNS] = self._admission.large_frame_turns(tab.person)
                        session.watch_expiry()
                        self._peers.arrived(tab)
                        await session.serve(receive)
        finally:
            if tab:
                self._tabs.pop(tab, None)
                self._sessions.end(tab)
                self._peers.left(tab)
            await outbox.finish()

    def count(self) -> int:
        return len(self._tabs)

    async def beat(self) -> None:
        """The hub drives heartbeats, since a hidden tab's timers may fire only once a minute."""
        silence_seconds = self._limits.heartbeat_seconds * _MISSED_BEATS
        for number, tab in enumerate(list(self._tabs), 1):
            if time.monotonic() - tab.heard_at > silence_seconds:
                tab.wire.close(CloseCode.SILENT, "No answer to the hub's heartbeats.")
            else:
                tab.send(Ping(now=self._clock()))
            if number % _PINGED_AT_ONCE == 0:
                await asyncio.sleep(0.02)

    async def _greet(self, arrival: Arrival, receive: Receive, outbox: Outbox) -> Tab | None:
        """Read the hello. The tab that comes back is present and has been welcomed."""
        try:
            async with asyncio.timeout(self._limits.hello_seconds):
                data = await next_frame(receive)
            if len(data) > UNAUTHENTICATED_BYTES:  # Only a hub that is mounted in another server gets this far.
                raise Undecodable(phrase("frame.hello_too_large", kib=UNAUTHENTICATED_BYTES // KIB))
            hello = decode(data)
            if not isinstance(hello, f.Hello):
                raise Undecodable(phrase("frame.hello_first"))
            if hello.version != f.VERSION:
                outbox.close(CloseCode.WRONG_VERSION, f"This hub speaks protocol {f.VERSION}. Update the older side.")
                return None
            minted = new_visitor() if hello.token is None and arrival.visitors else None
            person = await self._credentials.identify(hello.token or minted, arrival)
        except (TabwireError, TimeoutError) as error:
            outbox.close(close_code(error), str(error) or "No hello arrived.")
            return None
        if person.kind == "extension" and hello.origin:
            person = _bridged(person, hello.origin)
        outbox.batches = hello.batch
        await self._subscriptions.subscribe(*users_seen_by(person))
        tab, instance = await self._apps.arrive(person, hello, outbox)
        now, most = self._clock(), self._limits.frame_bytes
        tab.send(
            f.Welcome(
                instance=instance,
                tab=tab.id,
                token=minted,
                role=person.kind,
                user=person.user,
                now=now,
                frame_bytes=most,
            )
        )
        self._presence.add(tab)
        return tab

    def _revoked(self, credential: str) -> None:
        self._close(lambda person: person.credential == credential, CloseCode.UNAUTHENTICATED, "The token was revoked.")

    def _withdrawn(self, origin: str) -> None:
        reason = f"Origin {origin} is no longer allowed."
        self._close(lambda person: person.origin == origin and not person.host, CloseCode.FORBIDDEN, reason)

    def _close(self, concerned: Callable[[Person], bool], code: CloseCode, reason: str) -> None:
        for tab in self._tabs:
            if concerned(tab.person):
                tab.wire.close(code, reason)


def _bridged(extension: Person, origin: str) -> Person:
    """A page can make the extension say anything for it, so such a socket has none of the extension's own powers."""
    user = f"bridged:{extension.credential}:{origin}"
    return replace(extension, kind="visitor", user=user, origin=origin, scopes=(), host=extension.user)

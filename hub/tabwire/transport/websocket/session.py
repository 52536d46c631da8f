"""One socket, from its hello to its close."""

import asyncio
import logging
import time
from dataclasses import replace

from starlette.types import Receive

from tabwire.core.auth.credentials import new_visitor
from tabwire.core.auth.origins import Arrival
from tabwire.core.hub import Hub
from tabwire.core.pairing.tabs import Tab
from tabwire.errors import Elsewhere, RateLimited, TabwireError, Unauthenticated
from tabwire.limits import KIB, MIB, UNAUTHENTICATED_BYTES
from tabwire.person import Person
from tabwire.protocol import frames as f
from tabwire.protocol.codec import Undecodable, decode
from tabwire.protocol.requests import Open
from tabwire.transport.websocket.following import Following
from tabwire.transport.websocket.outbox import Outbox
from tabwire.transport.websocket.peers import Peers
from tabwire.transport.websocket.requests import Requests
from tabwire.values import Json

logger = logging.getLogger(__name__)

_RENEWAL_SECONDS = 30
_SOONEST_RENEWAL_SECONDS = 0.5
_SLICE_SECONDS = 0.002
"""How long one socket's frames may keep the event loop from all the others."""
_LARGE_FRAME_BYTES = 64 * KIB
_REST_FACTOR = 10
"""Answering a large frame takes several times as long as reading it, so the socket rests before its next one."""
_LONGEST_REST_SECONDS = 0.1


class Disconnected(Exception):
    pass


def failure_of(error: Exception) -> f.Failure:
    if isinstance(error, TabwireError):
        return f.Failure(code=error.code, message=str(error))
    logger.error("A frame could not be handled.", exc_info=error)
    return f.Failure(code="internal", message="Something went wrong in the hub. Its log has more.")


async def _next(receive: Receive) -> bytes:
    message = await receive()
    if message["type"] != "websocket.receive":
        raise Disconnected
    return message.get("bytes") or b""


def _close_code(error: Exception) -> f.CloseCode:
    """For a token that could not be checked. A page tries again at once unless the token itself is at fault."""
    return f.CloseCode.UNAUTHENTICATED if isinstance(error, Unauthenticated) else f.CloseCode.BAD_FRAME


async def greet(hub: Hub, arrival: Arrival, receive: Receive, outbox: Outbox) -> Tab | None:
    """Read the hello. The tab that comes back is present and has been welcomed."""
    try:
        async with asyncio.timeout(hub.limits.hello_seconds):
            data = await _next(receive)
        if len(data) > UNAUTHENTICATED_BYTES:  # Only a hub that is mounted in another server gets this far.
            raise Undecodable(f"A hello may hold {UNAUTHENTICATED_BYTES // KIB} KiB.")
        hello = decode(data)
        if not isinstance(hello, f.Hello):
            raise Undecodable("The first frame must be `hello`.")
        if hello.version != f.VERSION:
            outbox.close(f.CloseCode.WRONG_VERSION, f"This hub speaks protocol {f.VERSION}. Update the older side.")
            return None
        minted = new_visitor() if hello.token is None and arrival.visitors else None
        person = await hub.credentials.identify(hello.token or minted, arrival)
    except (TabwireError, TimeoutError) as error:
        outbox.close(_close_code(error), str(error) or "No hello arrived.")
        return None
    if person.kind == "extension" and hello.origin:
        person = _bridged(person, hello.origin)
    tab, instance = await hub.apps.arrive(person, hello, outbox)
    now, most = hub.clock(), hub.limits.frame_bytes
    tab.send(
        f.Welcome(
            instance=instance, tab=tab.id, token=minted, role=person.kind, user=person.user, now=now, frame_bytes=most
        )
    )
    hub.presence.add(tab)
    return tab


def _bridged(extension: Person, origin: str) -> Person:
    """A page can make the extension say anything for it, so such a socket has none of the extension's own powers."""
    user = f"bridged:{extension.credential}:{origin}"
    return replace(extension, kind="visitor", user=user, origin=origin, scopes=(), host=extension.user)


class Session:
    def __init__(self, hub: Hub, tab: Tab, peers: Peers, arrival: Arrival | None = None) -> None:
        """Without an arrival, the socket is on another node, which has checked its limits."""
        self._hub = hub
        self._peers = peers
        self._arrival = arrival
        self.tab = tab
        self.following = Following(hub, tab)
        self._requests = Requests(hub, tab, self.following)
        self._answering: set[asyncio.Task[None]] = set()
        self._timers: list[asyncio.TimerHandle] = []

    async def serve(self, receive: Receive) -> None:
        hub, tab = self._hub, self.tab
        second, frames, busy = 0, 0, 0.0
        try:
            while tab.open:
                data = await _next(receive)
                tab.heard()
                frames = frames + 1 if int(tab.heard_at) == second else 1
                second = int(tab.heard_at)
                if self._arrival and frames > hub.limits.frames_per_second:
                    tab.wire.close(f.CloseCode.FLOODING, f"More than {hub.limits.frames_per_second:,} frames a second.")
                    return
                await self._read(data)
                large = len(data) > _LARGE_FRAME_BYTES
                del data  # An idle socket would otherwise hold its last frame.
                if (busy := busy + time.monotonic() - tab.heard_at) > _SLICE_SECONDS:
                    await asyncio.sleep(min(busy * _REST_FACTOR, _LONGEST_REST_SECONDS) if large else 0)
                    busy = 0
        finally:
            for task in self._answering:
                task.cancel()
            for timer in self._timers:
                timer.cancel()
            self.following.leave_all()

    async def _read(self, data: bytes) -> None:
        try:
            frame = await asyncio.to_thread(decode, data) if len(data) > MIB else decode(data)
            if not self.tab.open and not isinstance(frame, f.Result):
                return  # A newer socket has taken its place meanwhile.
            self._peers.heard(self.tab, frame, data)
            await self._handle(frame)
        except Exception as error:
            ref = error.ref if isinstance(error, Undecodable) else None
            failure = failure_of(error)
            self.tab.send(f.Refused(error=failure) if ref is None else f.Reply(ref=ref, error=failure))

    async def _handle(self, frame: f.ClientFrame) -> None:
        hub, tab = self._hub, self.tab
        match frame:
            case f.Request():
                if len(self._answering) >= hub.limits.open_requests:
                    busy = RateLimited(f"A page may have {hub.limits.open_requests} requests open at once.")
                    tab.send(f.Reply(ref=frame.ref, error=failure_of(busy)))
                    return
                task = asyncio.create_task(self._answer(frame))
                self._answering.add(task)
                task.add_done_callback(self._answering.discard)
            case f.Result():
                await hub.relay.receive(tab, frame)
            case f.Publish():
                hub.apps.publish(tab, frame)
            case f.Declare():
                await hub.apps.declare(tab, frame)
            case f.Retire():
                hub.apps.retire(tab, frame.app)
            case f.Prepared():
                hub.relay.page_values.receive(tab, frame)
            case f.Previewed():
                hub.previews.receive(tab, frame)
            case f.Renew():
                await self._renew(frame.token)
            case f.Probe():
                tab.send(f.Ping(now=hub.clock()))

    async def _renew(self, token: str) -> None:
        """A page that offers a token may have changed hands, so the socket stays only for the same user."""
        assert self._arrival
        try:
            person = await self._hub.credentials.identify(token, self._arrival)
        except TabwireError as error:
            self.tab.wire.close(_close_code(error), str(error))
            return
        if person.kind != "user" or person.user != self.tab.person.user:
            self.tab.wire.close(f.CloseCode.UNAUTHENTICATED, "The new token is another user's.")
            return
        self.tab.person = person
        self._peers.arrived(self.tab)
        self.watch_expiry()
        self.tab.send(f.Renewed())

    def watch_expiry(self) -> None:
        """The hub asks for a new token, since a hidden tab's own timer would come too late."""
        for timer in self._timers:
            timer.cancel()
        if until := self.tab.person.until:
            loop, left = asyncio.get_running_loop(), (until - self._hub.clock()) / 1000
            self._timers = [
                loop.call_later(
                    max(left - _RENEWAL_SECONDS, left / 2, _SOONEST_RENEWAL_SECONDS), self.tab.send, f.Expiring()
                ),
                loop.call_later(left, self.tab.wire.close, f.CloseCode.UNAUTHENTICATED, "The token has expired."),
            ]

    async def _answer(self, request: f.Request) -> None:
        def reply(result: Json) -> None:
            self.tab.send(f.Reply(ref=request.ref, result=result))

        try:
            while True:
                try:
                    if isinstance(request.body, Open):
                        return await self._requests.open(request.body, reply)
                    return reply(await self._requests.answer(request.body))
                except Elsewhere as held:
                    if await self._peers.pass_on(self.tab, request, held.node):
                        return None
        except Exception as error:
            self.tab.send(f.Reply(ref=request.ref, error=failure_of(error)))

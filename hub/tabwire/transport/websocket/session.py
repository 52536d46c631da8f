"""A tab's session: reading its frames and handing each to the service that it is for."""

import asyncio
import logging
import time
from collections.abc import Sequence
from functools import partial

from starlette.types import Receive

from tabwire.clock import Clock
from tabwire.core.agent.turn import Agent
from tabwire.core.apps.apps import Apps
from tabwire.core.apps.previews import Previews
from tabwire.core.apps.relay import Relay
from tabwire.core.auth.credentials import Credentials
from tabwire.core.auth.origins import Arrival
from tabwire.core.callers.tickets import Candidates, DirectCall
from tabwire.core.chats.chats import Chats
from tabwire.core.chats.views import Views
from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import Tab
from tabwire.core.runs.conversations import Conversations
from tabwire.errors import Elsewhere, RateLimited, TabwireError, Unauthenticated
from tabwire.limits import KIB, MIB, Limits
from tabwire.locales import with_locale
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol import frames as f
from tabwire.protocol.codec import Undecodable, decode_all
from tabwire.protocol.requests import Open
from tabwire.transport.websocket.following import Following
from tabwire.transport.websocket.peers import Peers
from tabwire.transport.websocket.requests import Requests
from tabwire.values import Json, JsonObject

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


def failure_of(error: BaseException) -> f.Failure:
    if isinstance(error, TabwireError):
        return f.Failure(**error.on_wire())
    logger.error("A frame could not be handled.", exc_info=error)
    return f.Failure(**TabwireError(phrase("hub.internal")).on_wire())


async def next_frame(receive: Receive) -> bytes:
    message = await receive()
    if message["type"] != "websocket.receive":
        raise Disconnected
    return message.get("bytes") or b""


def close_code(error: Exception) -> f.CloseCode:
    """How to close a socket whose token was not accepted. A page reconnects at once unless the token is at fault."""
    return f.CloseCode.UNAUTHENTICATED if isinstance(error, Unauthenticated) else f.CloseCode.BAD_FRAME


class Session:
    def __init__(
        self,
        tab: Tab,
        arrival: Arrival | None,
        peers: Peers,
        following: Following,
        requests: Requests,
        apps: Apps,
        relay: Relay,
        previews: Previews,
        credentials: Credentials,
        clock: Clock,
        limits: Limits,
    ) -> None:
        """`arrival` is None when the socket is on another node, which then enforces the rate limit."""
        self.tab = tab
        self._arrival = arrival
        self._peers = peers
        self.following = following
        self._requests = requests
        self._apps = apps
        self._relay = relay
        self._previews = previews
        self._credentials = credentials
        self._clock = clock
        self._limits = limits
        self._answering: set[asyncio.Task[None]] = set()
        self._open_calls = 0
        self._timers: list[asyncio.TimerHandle] = []

    async def serve(self, receive: Receive) -> None:
        tab = self.tab
        second, frames, busy = 0, 0, 0.0
        try:
            while tab.open:
                data = await next_frame(receive)
                tab.heard()
                read = await asyncio.to_thread(decode_all, data) if len(data) > MIB else decode_all(data)
                frames = (frames if int(tab.heard_at) == second else 0) + max(len(read), 1)
                second = int(tab.heard_at)
                if self._arrival and frames > self._limits.frames_per_second:
                    tab.wire.close(
                        f.CloseCode.FLOODING, f"More than {self._limits.frames_per_second:,} frames a second."
                    )
                    return
                large = len(data) > _LARGE_FRAME_BYTES and len(read) == 1
                await self._read(read)
                del data, read  # An idle socket would otherwise hold its last message.
                if (busy := busy + time.monotonic() - tab.heard_at) > _SLICE_SECONDS:
                    await asyncio.sleep(min(busy * _REST_FACTOR, _LONGEST_REST_SECONDS) if large else 0)
                    busy = 0
        finally:
            for task in self._answering:
                task.cancel()
            for timer in self._timers:
                timer.cancel()
            self.following.leave_all()

    async def _read(self, frames: Sequence[f.ClientFrame | Undecodable]) -> None:
        for frame in frames:
            try:
                if isinstance(frame, Exception):
                    raise frame
                if self.tab.open or frame.type == "result":  # Otherwise a newer socket has taken its place.
                    self._peers.received(self.tab, frame)
                    if frame.type == "request":
                        self._request(frame)
                    elif frame.type != "result":
                        await self._handle(frame)
                    elif not self._relay.receive(self.tab, frame):
                        await self._relay.acknowledge_if_ended(self.tab, frame)
            except Exception as error:
                ref = frame.ref if isinstance(frame, Undecodable | f.Request) else None
                failure = failure_of(error)
                self.tab.send(f.Refused(error=failure) if ref is None else f.Reply(ref=ref, error=failure))

    def _request(self, request: f.Request) -> None:
        if locale := request.locale:
            self._become(with_locale(self.tab.person, locale.time_zone, locale.languages))
        if len(self._answering) + self._open_calls >= self._limits.open_requests:
            raise RateLimited(phrase("limit.open_requests", most=self._limits.open_requests))
        # A direct call is answered with no task of its own, unless its reply must be filtered for a bot's token.
        if request.body.type == "call" and not self.tab.person.bot:
            self._requests.submit(self.tab, request.body, self._find_apps, partial(self._call_ended, request))
            self._open_calls += 1
        else:
            self._answer_in_task(request)

    def _find_apps(self, person: Person, call: DirectCall) -> Candidates:
        return self._requests.candidates(self.tab, self.following, call.app)

    def _call_ended(self, request: f.Request, outcome: JsonObject | BaseException) -> None:
        self._open_calls -= 1
        if isinstance(outcome, dict):
            self.tab.send({"type": "reply", "ref": request.ref, "result": outcome})
        elif isinstance(outcome, Elsewhere) and self.tab.open:
            self._answer_in_task(request)
        else:
            self.tab.send(f.Reply(ref=request.ref, error=failure_of(outcome)))

    def _answer_in_task(self, request: f.Request) -> None:
        task = asyncio.create_task(self._answer(request))
        self._answering.add(task)
        task.add_done_callback(self._answering.discard)

    async def _handle(self, frame: f.ClientFrame) -> None:
        tab = self.tab
        match frame:
            case f.Publish():
                self._apps.publish(tab, frame)
            case f.Declare():
                try:
                    await self._apps.declare(tab, frame)
                finally:
                    self._peers.declared(tab)
            case f.Retire():
                self._apps.retire(tab, frame.app)
            case f.Prepared():
                self._relay.page_values.receive(tab, frame)
            case f.Previewed():
                self._previews.receive(tab, frame)
            case f.Renew():
                await self._renew(frame.token)
            case f.Probe():
                tab.send(f.Ping(now=self._clock()))

    async def _renew(self, token: str) -> None:
        """A page that offers a token may have changed hands, so the socket stays only for the same user."""
        assert self._arrival
        try:
            person = await self._credentials.identify(token, self._arrival)
        except TabwireError as error:
            self.tab.wire.close(close_code(error), str(error))
            return
        if person.kind != "user" or person.user != self.tab.person.user:
            self.tab.wire.close(f.CloseCode.UNAUTHENTICATED, "The new token is another user's.")
            return
        self._become(with_locale(person, self.tab.person.time_zone, self.tab.person.languages))
        self.watch_expiry()
        self.tab.send(f.Renewed())

    def _become(self, person: Person) -> None:
        if person is not self.tab.person:
            self.tab.person = person
            self._peers.arrived(self.tab)

    def watch_expiry(self) -> None:
        """The hub asks for a new token, since a hidden tab's own timer would come too late."""
        for timer in self._timers:
            timer.cancel()
        if until := self.tab.person.until:
            loop, left = asyncio.get_running_loop(), (until - self._clock()) / 1000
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
                        return await self._requests.open(self.tab, self.following, request.body, reply)
                    return reply(await self._requests.answer(self.tab, self.following, request.body))
                except Elsewhere as held:
                    if await self._peers.forward(self.tab, request, held.node):
                        return None
        except Exception as error:
            self.tab.send(f.Reply(ref=request.ref, error=failure_of(error)))


class Sessions:
    """The session of every tab, whether its socket is on this node or on another."""

    def __init__(
        self,
        requests: Requests,
        apps: Apps,
        relay: Relay,
        previews: Previews,
        credentials: Credentials,
        conversations: Conversations,
        chats: Chats,
        views: Views,
        presence: Presence,
        agent: Agent,
        clock: Clock,
        limits: Limits,
    ) -> None:
        self._requests = requests
        self._apps = apps
        self._relay = relay
        self._previews = previews
        self._credentials = credentials
        self._conversations = conversations
        self._chats = chats
        self._views = views
        self._presence = presence
        self._agent = agent
        self._clock = clock
        self._limits = limits
        self._by_tab: dict[Tab, Session] = {}
        presence.tab_changed.subscribe(self._tab_changed)

    def start(self, tab: Tab, peers: Peers, arrival: Arrival | None = None) -> Session:
        following = Following(
            tab, self._conversations, self._chats, self._views, self._presence, self._agent, self._limits
        )
        session = self._by_tab[tab] = Session(
            tab,
            arrival,
            peers,
            following,
            self._requests,
            self._apps,
            self._relay,
            self._previews,
            self._credentials,
            self._clock,
            self._limits,
        )
        return session

    def end(self, tab: Tab) -> None:
        self._by_tab.pop(tab, None)
        self._presence.remove(tab)

    def _tab_changed(self, tab: Tab) -> None:
        for page in filter(None, (tab, tab.parent)):
            if tab.open and (session := self._by_tab.get(page)):
                session.following.adopt()

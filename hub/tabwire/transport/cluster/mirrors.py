"""This node's proxies for the tabs whose sockets are on other nodes."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from starlette.types import Message

from tabwire.core.apps.apps import Apps
from tabwire.core.auth.credentials import Credentials
from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import Tab
from tabwire.core.subscriptions import users_seen_by
from tabwire.person import Person
from tabwire.protocol import frames as f
from tabwire.protocol.codec import encode
from tabwire.protocol.shapes import Problem
from tabwire.transport.cluster.bus import Bus
from tabwire.transport.cluster.subscriptions import RedisSubscriptions
from tabwire.transport.websocket.peers import Peers
from tabwire.transport.websocket.session import Disconnected, Sessions
from tabwire.values import Json, JsonObject


class Mirror(Peers):
    """Acts as a remote tab's socket and as its `Peers`: everything is sent back to the node that has the socket."""

    def __init__(
        self,
        sessions: Sessions,
        credentials: Credentials,
        apps: Apps,
        presence: Presence,
        bus: Bus,
        subscriptions: RedisSubscriptions,
        node: str,
        key: str,
        about: JsonObject,
    ) -> None:
        self._sessions = sessions
        self._credentials = credentials
        self._bus = bus
        self._presence = presence
        self._subscriptions = subscriptions
        self._node = node
        self._key = key
        self._ended = False
        self._frames: asyncio.Queue[bytes | Callable[[], None]] = asyncio.Queue()
        """A function is called once the frames before it have been handled."""
        self._requests: list[bytes] = []
        self._subscribing: asyncio.Task[None] | None = None
        self.tab = Tab(
            about["id"],
            about["load"],
            credentials.presented(Person(**about["person"])),
            self,
            wants_receipts=about["receipts"],
        )
        self.tab.opened_at -= about["age"]
        self.session = sessions.start(self.tab, self)
        apps.replace(self.tab.id)
        presence.add(self.tab)
        self.serving = asyncio.create_task(self._serve())

    def renew(self, about: JsonObject) -> None:
        self.tab.person = self._credentials.presented(Person(**about["person"]))

    def feed(self, data: bytes) -> None:
        self._frames.put_nowait(data)

    def request(self, data: bytes) -> None:
        """A request may be about any of its person's tabs, so it waits until this node has heard of them."""
        users = users_seen_by(self.tab.person)
        if not self._requests and not self._subscriptions.begin(users):
            self.feed(data)
            return

        async def feed_when_subscribed() -> None:
            await self._subscriptions.subscribe(*users)
            requests, self._requests = self._requests, []
            for each in requests:
                self.feed(each)

        if not self._requests:
            self._subscribing = asyncio.create_task(feed_when_subscribed())
        self._requests.append(data)

    def add_history(self, name: str, problems: list[JsonObject], ages: dict[str, float]) -> None:
        """What an app's declaration leaves out: the commands that were set aside, and when shared keys changed."""
        now = time.monotonic()

        def add() -> None:
            if app := self.tab.apps.get(name):
                app.problems = [Problem.model_validate(each) for each in problems]
                app.changed_at |= {key: now - age for key, age in ages.items()}
                self._presence.changed(self.tab)

        self._frames.put_nowait(add)

    async def caught_up(self) -> None:
        """Wait until the frames that have come so far are handled, or the mirror has ended."""
        reached = asyncio.get_running_loop().create_future()
        self._frames.put_nowait(lambda: reached.set_result(None))
        await asyncio.wait([reached, self.serving], return_when=asyncio.FIRST_COMPLETED)

    def end(self) -> None:
        """Frames that came before this are still read: one may be a call's result."""
        self._ended = True
        self._frames.put_nowait(b"")

    def send(self, frame: f.HubFrame | JsonObject) -> None:
        fields = frame if isinstance(frame, dict) else vars(frame)
        if fields["type"] not in ("declared", "refused"):  # The socket's own node has said those already.
            self._send_back("send", fields["type"], fields.get("call") or fields.get("ref"), encode(frame))

    def close(self, code: f.CloseCode, reason: str) -> None:
        if not self._ended:  # Otherwise what takes its place may be a new mirror of the same socket.
            self._send_back("close", code, reason)

    async def drained(self) -> None:
        await asyncio.sleep(0)

    async def forward(self, tab: Tab, request: f.Request, node: str) -> bool:
        self._send_back("decline", request.ref)
        return True

    def _send_back(self, what: str, *details: Json) -> None:
        self._bus.send(self._node, what, self._key, *details)

    async def _serve(self) -> None:
        try:
            with suppress(Disconnected):
                await self.session.serve(self._receive)
        finally:
            self._sessions.end(self.tab)

    async def _receive(self) -> Message:
        while not isinstance(data := await self._frames.get(), bytes):
            data()
        return {"type": "websocket.receive" if data else "websocket.disconnect", "bytes": data}

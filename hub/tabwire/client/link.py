"""A WebSocket connection to the hub that reconnects automatically."""

import asyncio
import itertools
import logging
import time
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress

import msgpack
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidHandshake
from websockets.typing import Origin

from tabwire.errors import Invalid, NotFound, TabwireError, Unauthenticated
from tabwire.limits import BATCH_BYTES
from tabwire.messages import phrase, received
from tabwire.protocol.codec import join, take_batch
from tabwire.protocol.frames import VERSION, CloseCode
from tabwire.values import Json, JsonObject, checked, new_id

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 0.5
_UNREACHABLE = (OSError, ConnectionClosed, InvalidHandshake)
_ERRORS = {kind.code: kind for kind in TabwireError.__subclasses__()}


def _frames(message: str | bytes) -> list[JsonObject]:
    read = msgpack.unpackb(message)
    return read if isinstance(read, list) else [read]


class Link:
    def __init__(self, url: str, token: str | Callable[[], str] | None, origin: str | None, locale: JsonObject) -> None:
        if not url.startswith(("http://", "https://")):
            raise Invalid(phrase("client.bad_url", url=url))
        self._url = url.rstrip("/")
        self._token = token
        self._locale = locale
        self._origin = Origin(origin) if origin else None
        self._hello = {"type": "hello", "version": VERSION, "instance": new_id(), "load": new_id(), "batch": True}
        self._refs = itertools.count()
        self._pending: dict[int, tuple[JsonObject, asyncio.Future[Json]]] = {}
        self._outgoing: asyncio.Queue[bytes] | None = None
        self._clock_offset = 0.0
        self.frame_bytes = 0
        self._failure: TabwireError | None = None
        self.listeners: defaultdict[str, list[Callable[[JsonObject], None]]] = defaultdict(list)
        self.listeners["reply"].append(self._replied)
        self.listeners["ping"].append(lambda _: self.send(type="pong"))
        self.listeners["expiring"].append(lambda _: self.send(type="renew", token=self._secret()))
        self.listeners["refused"].append(lambda frame: logger.warning("%s", frame["error"]["message"]))

    def hub_time(self) -> float:
        return time.time() * 1000 + self._clock_offset

    def send(self, **frame: Json) -> None:
        """Send a frame, or drop it while disconnected."""
        if self._outgoing:
            if self._locale and frame["type"] == "request":
                frame["locale"] = self._locale
            self._outgoing.put_nowait(msgpack.packb(frame))

    async def request(self, type: str, **body: Json) -> Json:
        """Resent after each reconnect until it is answered, so a request with an effect needs an idempotency key."""
        if self._failure:
            raise self._failure
        body = checked(body)
        ref, reply = next(self._refs), asyncio.get_running_loop().create_future()
        self._pending[ref] = {"type": type, **body}, reply
        try:
            self.send(type="request", ref=ref, body=self._pending[ref][0])
            return await reply
        finally:
            del self._pending[ref]

    async def open(self) -> tuple[ClientConnection, list[JsonObject]]:
        """Connect for the first time. This is not retried, so that a script with a wrong address fails at once."""
        try:
            return await self._open()
        except _UNREACHABLE as error:
            raise NotFound(phrase("client.unreachable", url=self._url)) from error

    async def _open(self) -> tuple[ClientConnection, list[JsonObject]]:
        address = f"ws{self._url.removeprefix('http')}/ws"
        socket = await connect(address, origin=self._origin, max_size=None, compression=None, ping_interval=None)
        try:
            with suppress(ConnectionClosed):
                await socket.send(msgpack.packb({**self._hello, "token": self._secret()}))
            frames = _frames(await socket.recv())
        except ConnectionClosed as closed:
            if closed.rcvd and closed.rcvd.code >= CloseCode.UNAUTHENTICATED:
                raise Unauthenticated(closed.rcvd.reason) from None
            raise
        welcome = frames[0]
        self._token = self._token or welcome.get("token")
        self._hello["instance"] = welcome["instance"]
        self.frame_bytes = welcome["frame_bytes"]
        self._clock_offset = welcome["now"] - time.time() * 1000
        return socket, frames

    async def run(self, socket: ClientConnection, greeting: list[JsonObject]) -> None:
        try:
            while True:
                await self._serve(socket, greeting)
                socket, greeting = await self._reconnect()
        except TabwireError as error:
            self._failure = error
            for _, reply in self._pending.values():
                if not reply.done():
                    reply.set_exception(error)
            self._dispatch({"type": "failed", "error": error})

    async def _reconnect(self) -> tuple[ClientConnection, list[JsonObject]]:
        while True:
            with suppress(*_UNREACHABLE):
                return await self._open()
            await asyncio.sleep(_RETRY_SECONDS)

    async def _serve(self, socket: ClientConnection, greeting: list[JsonObject]) -> None:
        """`greeting` is the hub's first message: the welcome, and any frames that were batched with it."""
        outgoing = self._outgoing = asyncio.Queue()
        batch_bytes = min(self.frame_bytes, BATCH_BYTES) if greeting[0].get("batch") else 0

        async def write() -> None:
            with suppress(ConnectionClosed):
                while True:
                    frames = deque([await outgoing.get()])
                    frames.extend(outgoing.get_nowait() for _ in range(outgoing.qsize()))
                    while frames:
                        await socket.send(join(take_batch(frames, batch_bytes)))

        writing = asyncio.create_task(write())
        try:
            self._dispatch(greeting[0])
            for ref, (body, _) in self._pending.items():
                self.send(type="request", ref=ref, body=body)
            frames = greeting[1:]
            with suppress(ConnectionClosed):
                while True:
                    for frame in frames:
                        self._dispatch(frame)
                    frames = _frames(await socket.recv())
        finally:
            self._outgoing = None
            writing.cancel()
            await socket.close()

    def _secret(self) -> str | None:
        return self._token() if callable(self._token) else self._token

    def _dispatch(self, frame: JsonObject) -> None:
        for listener in self.listeners[frame["type"]]:
            listener(frame)

    def _replied(self, frame: JsonObject) -> None:
        if (pending := self._pending.get(frame["ref"])) and not pending[1].done():
            if error := frame.get("error"):
                pending[1].set_exception(_ERRORS.get(error["code"], TabwireError)(received(error["message"], error)))
            else:
                pending[1].set_result(frame.get("result"))

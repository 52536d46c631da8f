"""What a socket has yet to send, bounded in bytes, so that a client that never reads costs only itself."""

import asyncio
from collections import deque
from contextlib import suppress

from starlette.types import Send

from tabwire.limits import BATCH_BYTES
from tabwire.protocol.codec import encode, join, take_batch
from tabwire.protocol.frames import CloseCode, HubFrame
from tabwire.values import JsonObject

_REASON_BYTES = 123
_CLOSING_SECONDS = 1


async def send_close(send: Send, code: int, reason: str) -> None:
    with suppress(OSError, RuntimeError, TimeoutError):  # The client may be gone, or not reading.
        async with asyncio.timeout(_CLOSING_SECONDS):
            short = reason.encode()[:_REASON_BYTES].decode(errors="ignore")
            await send({"type": "websocket.close", "code": code, "reason": short})


class Outbox:
    def __init__(self, send: Send, most_bytes: int, reading: asyncio.Timeout) -> None:
        """`reading` encloses the socket's reader, and is made to expire in order to end it."""
        self._send = send
        self._most_bytes = most_bytes
        self._reading = reading
        self._queue: deque[bytes] = deque()
        self._bytes = 0
        self._writer: asyncio.Task[None] | None = None
        self._closing: tuple[CloseCode, str] | None = None
        self._finished = False
        self.batches = False
        """Whether the client reads several frames in one message."""

    def send(self, frame: HubFrame | JsonObject) -> None:
        self.send_bytes(encode(frame))

    def send_bytes(self, data: bytes) -> None:
        if self._closing or self._finished:
            return
        if self._bytes > self._most_bytes:
            self._queue.clear()
            self.close(CloseCode.TOO_SLOW, "This client reads too slowly.")
            return
        self._bytes += len(data)
        self._queue.append(data)
        if self._writer is None:
            self._writer = asyncio.create_task(self._write())

    def close(self, code: CloseCode, reason: str) -> None:
        if not self._closing and not self._finished:
            self._closing = code, reason
            if not self._reading.expired():
                self._reading.reschedule(0)

    async def drained(self) -> None:
        if self._writer:
            await asyncio.wait([self._writer])

    async def finish(self) -> None:
        """Call when the reader has ended."""
        self._finished = True
        if writer := self._writer:
            await asyncio.wait([writer], timeout=_CLOSING_SECONDS if self._closing else 0)
            writer.cancel()
        if self._closing:
            await send_close(self._send, *self._closing)

    async def _write(self) -> None:
        try:
            while self._queue:
                frames = take_batch(self._queue, BATCH_BYTES if self.batches else 0)
                await self._send({"type": "websocket.send", "bytes": join(frames)})
                self._bytes -= sum(map(len, frames))
        except (OSError, RuntimeError):  # It has closed, as the reader is about to learn.
            self._queue.clear()
        finally:
            self._writer = None

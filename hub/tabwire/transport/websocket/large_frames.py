"""Bounds what a socket's unfinished frame can take in memory, which the ASGI application never gets to see."""

import asyncio
from typing import Any

from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.frames import Frame

from tabwire.limits import MIB, UNAUTHENTICATED_BYTES
from tabwire.transport.websocket.endpoint import LARGE_FRAME_TURNS

_LARGE_BYTES = MIB


class BoundedFramesProtocol(WebSocketsSansIOProtocol):
    """A hello must be small. After it, a socket with a semaphore in its scope acquires it to read a large frame."""

    _turn: asyncio.Task[object] | None = None
    """Done once this socket has acquired the semaphore."""
    _frame_delivered = False

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self.conn.max_message_size = UNAUTHENTICATED_BYTES

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._end_turn()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        unfinished = len(self.conn.reader.buffer) + (self.conn.current_size or 0)
        if unfinished > _LARGE_BYTES and (turns := self._turns()):
            if self._turn is None:
                self._turn, self._frame_delivered = asyncio.create_task(turns.acquire()), False
                self._turn.add_done_callback(self._read_on)
            if not self._turn.done():
                self.transport.pause_reading()

    # The parser keeps its last frame until the next comes, so an idle socket would hold up to a whole frame's bytes.
    def handle_bytes(self, event: Frame) -> None:
        super().handle_bytes(event)
        event.data = b""

    def handle_text(self, event: Frame) -> None:
        super().handle_text(event)
        event.data = b""

    def handle_cont(self, event: Frame) -> None:
        super().handle_cont(event)
        event.data = b""

    async def send(self, message: Any) -> None:
        if message["type"] == "websocket.send":  # The first frame that the hub sends is the welcome.
            self.conn.max_message_size = self.config.ws_max_size
        await super().send(message)

    async def receive(self) -> Any:
        if self._turn and self._frame_delivered:  # The hub asks for the next frame once it has dealt with the last.
            self._end_turn()
        message: Any = await super().receive()
        self._frame_delivered = True
        return message

    def _turns(self) -> asyncio.Semaphore | None:
        turns = getattr(self, "scope", {}).get(LARGE_FRAME_TURNS)
        return turns if isinstance(turns, asyncio.Semaphore) else None

    def _read_on(self, _: object) -> None:
        if not self.read_paused and not self.disconnected:
            self.transport.resume_reading()

    def _end_turn(self) -> None:
        turn, self._turn = self._turn, None
        if turn and not turn.cancel() and not turn.cancelled() and (turns := self._turns()):
            turns.release()

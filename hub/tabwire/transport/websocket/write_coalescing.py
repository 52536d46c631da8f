"""uvicorn's WebSocket protocol, with the frames of one turn of the event loop sent in one system call."""

import asyncio
from typing import Any

from tabwire.transport.websocket.large_frames import BoundedFramesProtocol

_HELD_BYTES = 64 * 1024


class _BufferedTransport:
    __slots__ = ("_held", "_transport")

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._held = bytearray()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if not self._held:
            asyncio.get_running_loop().call_soon(self._flush)
        self._held += data
        if len(self._held) > _HELD_BYTES:  # Only the transport can tell the sender to wait for a slow reader.
            self._flush()

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        held, self._held = self._held, bytearray()
        if held and not self._transport.is_closing():
            self._transport.write(held)


class WriteCoalescingProtocol(BoundedFramesProtocol):
    def connection_made(self, transport: Any) -> None:
        buffered: Any = _BufferedTransport(transport)
        super().connection_made(buffered)

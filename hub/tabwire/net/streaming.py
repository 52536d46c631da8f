"""A POST whose reply is a stream of server-sent events.

It keeps the client's rules for an address that an operator or an author wrote, and follows no redirect. It runs on
aiohttp, since httpx2 would double the CPU time of a chat turn.
"""

import asyncio
from collections.abc import AsyncGenerator, Mapping
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from tabwire.errors import Invalid
from tabwire.limits import MIB
from tabwire.messages import phrase
from tabwire.net.client import Reason, Reply, RequestFailed, checked_headers

if TYPE_CHECKING:
    import ssl

    import aiohttp

_CONNECT_SECONDS = 10
_MOST_CONNECTIONS = 1_000
_KEEP_ALIVE_SECONDS = 4
_QUOTED_BYTES = 4_000
_HEADERS = {"user-agent": "Tabwire", "accept": "text/event-stream", "content-type": "application/json"}


class NoStream(Exception):
    """The server answered with something else. `reply` has the start of the body."""

    def __init__(self, reply: Reply) -> None:
        self.reply = reply


class EventSource:
    """One address. It keeps connections and nothing else: no cookies, and no proxy from the environment."""

    def __init__(
        self, url: str, headers: Mapping[str, str], *, silence_seconds: float = 300, event_bytes: int = 32 * MIB
    ) -> None:
        try:
            parts = urlsplit(url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable or not url.isprintable() or " " in url:
            raise Invalid(phrase("net.bad_url"))
        if "@" in parts.netloc:
            raise Invalid(phrase("provider.password_in_url"))
        self.host = parts.netloc
        self._url = url
        self._headers = _HEADERS | checked_headers(headers)
        self._silence_seconds = silence_seconds
        self._event_bytes = event_bytes
        self._session: aiohttp.ClientSession | None = None

    async def post(self, body: bytes) -> AsyncGenerator[list[bytes], None]:
        """The data of each event, in the batches in which they arrive. Raises `RequestFailed` or `NoStream`."""
        session = self._session or await self._open()
        import aiohttp

        try:
            async with session.post(self._url, data=body, headers=self._headers, allow_redirects=False) as response:
                if response.status != 200 or response.content_type != "text/event-stream":
                    start = await response.content.read(_QUOTED_BYTES)
                    raise NoStream(Reply(self._url, response.status, response.headers, start))
                parser = _Parser()
                while chunk := await response.content.readany():
                    yield parser.feed(chunk)
                    if parser.size > self._event_bytes:
                        raise self._failed("too_large", f"sent an event of more than {self._event_bytes:,} bytes")
                yield parser.feed(b"\n\n")
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.InvalidURL) as error:
            raise self._failed("unreachable", f"could not be reached: {error}") from error
        except TimeoutError:
            raise self._failed("timeout", f"was silent for {self._silence_seconds:g} s") from None
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError) as error:
            raise self._failed("broken", f"gave no whole reply ({type(error).__name__})") from error

    async def aclose(self) -> None:
        session, self._session = self._session, None
        if session:
            await session.close()

    async def _open(self) -> "aiohttp.ClientSession":
        tls = await asyncio.to_thread(_load)
        import aiohttp

        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=tls, limit=_MOST_CONNECTIONS, keepalive_timeout=_KEEP_ALIVE_SECONDS),
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS, sock_read=self._silence_seconds),
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        return self._session

    def _failed(self, reason: Reason, what: str) -> RequestFailed:
        message = phrase("net.failed", host=self.host, what=what)
        return RequestFailed(message, reason, sent=reason != "unreachable", write=True)


def _load() -> "ssl.SSLContext":
    import aiohttp  # noqa: F401
    import httpx2

    return httpx2.create_ssl_context()


class _Parser:
    def __init__(self) -> None:
        self._line = bytearray()
        self._data: list[bytes] = []
        self._data_bytes = 0

    @property
    def size(self) -> int:
        """Of the event that is still arriving."""
        return len(self._line) + self._data_bytes

    def feed(self, chunk: bytes) -> list[bytes]:
        whole, newline, rest = chunk.rpartition(b"\n")
        events = []
        if newline:
            for line in b"".join((self._line, whole, newline)).splitlines():
                if line.startswith(b"data:"):
                    self._data.append(line[5:])
                    self._data_bytes += len(line)
                elif not line and self._data:
                    events.append(b"\n".join(self._data))
                    self._data, self._data_bytes = [], 0
            self._line.clear()
        self._line += rest
        return events

"""An httpx2 transport that connects to the very address that it checked, which defeats DNS rebinding."""

from collections.abc import AsyncIterable, AsyncIterator, Iterable
from contextlib import suppress

import httpcore2
import httpx2

from tabwire.net.addresses import Policy, Resolver

FAILURES = (
    httpcore2.NetworkError,
    httpcore2.ProtocolError,
    httpcore2.TimeoutException,
    httpx2.DecodingError,
    OSError,
)
_SECONDS_BEFORE_NEXT_ADDRESS = 2


class NotPublic(Exception):
    pass


class _Dialer(httpcore2.AsyncNetworkBackend):
    """Sits below the pool, so that connections are still shared, and certificates checked, by host name."""

    def __init__(self, resolver: Resolver, policy: Policy | None) -> None:
        self._resolver = resolver
        self._policy = policy
        self._network = httpcore2.AnyIOBackend()

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[httpcore2.SOCKET_OPTION] | None = None,
    ) -> httpcore2.AsyncNetworkStream:
        try:
            *others, last = addresses = await self._resolver(host)
        except (OSError, ValueError):
            raise httpcore2.ConnectError("no address was found for that name") from None
        if self._policy and not all(map(self._policy, addresses)):
            raise NotPublic
        for address in others:
            with suppress(httpcore2.ConnectError, httpcore2.ConnectTimeout):
                return await self._network.connect_tcp(address, port, _SECONDS_BEFORE_NEXT_ADDRESS)
        return await self._network.connect_tcp(last, port)


class _Body(httpx2.AsyncByteStream):
    def __init__(self, response: httpcore2.Response) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        assert isinstance(self._response.stream, AsyncIterable)
        async for part in self._response.stream:
            yield part

    async def aclose(self) -> None:
        await self._response.aclose()


class Transport(httpx2.AsyncBaseTransport):
    def __init__(self, resolver: Resolver, policy: Policy | None) -> None:
        self._pool = httpcore2.AsyncConnectionPool(
            ssl_context=httpx2.create_ssl_context(),
            max_connections=512,
            max_keepalive_connections=32,
            # Many servers close idle connections at 5 s, and a write that races with that has an unknown outcome.
            keepalive_expiry=4,
            network_backend=_Dialer(resolver, policy),
        )

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        url = request.url
        response = await self._pool.handle_async_request(
            httpcore2.Request(
                request.method,
                httpcore2.URL(scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path),
                headers=request.headers.raw,
                content=request.content,
                extensions=request.extensions,
            )
        )
        return httpx2.Response(response.status, headers=response.headers, stream=_Body(response), request=request)

    async def aclose(self) -> None:
        await self._pool.aclose()

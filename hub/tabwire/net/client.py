"""One request from start to end: its deadline, its size, its redirects, and what is known when it fails."""

from __future__ import annotations

import asyncio
import importlib
import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal
from weakref import WeakValueDictionary

import orjson

from tabwire.errors import Invalid, TabwireError
from tabwire.limits import MIB
from tabwire.messages import phrase
from tabwire.net.addresses import Policy, Resolver, is_public, resolve
from tabwire.values import Json, NotJson, checked, loads_result

if TYPE_CHECKING:
    import httpx2

    from tabwire.net.transport import Transport

Reason = Literal["not_public", "unreachable", "timeout", "too_large", "redirect", "broken"]
Fields = Mapping[str, str | int | float | bool | Sequence[str | int | float | bool]]

PER_HOST = 128
"""The most concurrent requests to one host, so that a host that hangs cannot use up the connection pool."""

_READS = {"GET", "HEAD", "OPTIONS"}
_DEFAULT_HEADERS = {"user-agent": "Tabwire", "accept": "*/*", "accept-encoding": "gzip, deflate"}
# Any other header may be a credential, whatever its name.
_HARMLESS_HEADERS = {*_DEFAULT_HEADERS, "accept-language"}
_FRAMING_HEADERS = {"host", "content-length", "transfer-encoding"}
_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


class RequestFailed(TabwireError):
    """No complete response arrived. The message names only the host, since a path or a query may contain a key.

    `sent`: the server may have received the request. `outcome_unknown`: the same, and the request was a write.
    """

    code = "request_failed"
    status = 502

    def __init__(self, message: str, reason: Reason, *, sent: bool, write: bool) -> None:
        self.cause = message
        self.reason = reason
        self.sent = sent
        self.outcome_unknown = sent and write
        if self.outcome_unknown:
            message = phrase("net.may_have_run", cause=message)
        super().__init__(message if sent else phrase("net.nothing_sent", cause=message))


@dataclass(frozen=True)
class Reply:
    url: str
    """After redirects."""
    status: int
    headers: Mapping[str, str]
    """Names match in any case."""
    body: bytes
    charset: str | None = None

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def media_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    @property
    def text(self) -> str:
        return self.body.decode(self.charset or "utf-8-sig", "replace")

    def json(self) -> Json:
        try:
            return loads_result(self.text)
        except NotJson:
            raise Invalid(
                phrase("net.reply_not_json", status=self.status, media_type=self.media_type or "no content type")
            ) from None


class _Exchange:
    """What has happened so far to one request and its redirects."""

    def __init__(self, request: httpx2.Request) -> None:
        self.request = request
        self.write = request.method not in _READS
        self.sent = False

    async def trace(self, event: str, _details: object) -> None:
        self.sent |= event.endswith("send_request_headers.started")

    def failed(self, reason: Reason, what: str) -> RequestFailed:
        host = self.request.url.netloc.decode()
        return RequestFailed(phrase("net.failed", host=host, what=what), reason, sent=self.sent, write=self.write)


class Http:
    """Keeps connections and nothing else: no cookies, and no proxy or credentials from the environment."""

    def __init__(self, *, resolver: Resolver = resolve, policy: Policy = is_public) -> None:
        self._resolver = resolver
        self._policy = policy
        self._transports: dict[bool, Transport] = {}
        self._turns: WeakValueDictionary[bytes, asyncio.Semaphore] = WeakValueDictionary()

    async def request(
        self,
        method: str,
        url: str,
        *,
        query: Fields | None = None,
        headers: Mapping[str, str] | None = None,
        json: Json = None,
        form: Fields | None = None,
        body: bytes | None = None,
        public_only: bool = True,
        seconds: float = 30,
        max_bytes: int = 10 * MIB,
        redirects: int = 5,
    ) -> Reply:
        """Return the reply, whatever its status. Never retries.

        `seconds` covers everything, and `max_bytes` counts after decompression. With `redirects=0` a redirect is
        itself the reply. Switch `public_only` off only for a URL that an operator or an author wrote.
        Raises Invalid for a request that cannot be made, and otherwise RequestFailed.
        """
        transport = self._transports.get(public_only) or await self._open(public_only)
        from tabwire.net.transport import FAILURES, NotPublic

        exchange = _Exchange(_build(method, url, query, headers or {}, json, form, body))
        try:
            async with asyncio.timeout(seconds):
                for _ in range(redirects + 1):
                    exchange.request.extensions["trace"] = exchange.trace
                    turn = self._turns.setdefault(exchange.request.url.netloc, asyncio.Semaphore(PER_HOST))
                    async with turn, aclosing(await transport.handle_async_request(exchange.request)) as response:
                        if not (redirects and response.has_redirect_location):
                            return await _read(exchange, response, max_bytes)
                    exchange.request = _follow(exchange, response)
        except TimeoutError:
            raise exchange.failed("timeout", f"did not answer in full within {seconds:g} s") from None
        except NotPublic:
            raise exchange.failed("not_public", "is not a public address, and only those may be reached") from None
        except FAILURES as error:
            if exchange.sent:
                raise exchange.failed("broken", f"gave no whole reply ({type(error).__name__})") from error
            raise exchange.failed("unreachable", f"could not be reached: {error}") from error
        raise exchange.failed("redirect", f"was reached after more than {redirects} redirects")

    async def aclose(self) -> None:
        while self._transports:
            await self._transports.popitem()[1].aclose()

    async def _open(self, public_only: bool) -> Transport:
        """One pool for each mode, so that a connection made without the check never serves a request that needs it."""

        def load() -> Transport:
            importlib.import_module("anyio._backends._asyncio")  # Else the first connection imports it on the loop.
            from tabwire.net.transport import Transport

            return Transport(self._resolver, self._policy if public_only else None)

        return self._transports.setdefault(public_only, await asyncio.to_thread(load))


def _web_url(text: str, base: httpx2.URL | None = None) -> httpx2.URL:
    import httpx2

    try:
        url = base.join(text) if base else httpx2.URL(text.strip())
        if url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) < 65536:
            return url
    except (httpx2.InvalidURL, ValueError):
        pass
    raise Invalid(phrase("net.bad_url"))


def checked_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """With their names in lower case. Raises Invalid for one that cannot be sent."""
    for name, value in headers.items():
        if not _TOKEN.fullmatch(name) or name.lower() in _FRAMING_HEADERS:
            raise Invalid(phrase("net.bad_header_name", name=name))
        if _CONTROL.search(value):
            raise Invalid(phrase("net.bad_header_value", name=name))
    return {name.lower(): value.strip() for name, value in headers.items()}


def _build(
    method: str,
    address: str,
    query: Fields | None,
    headers: Mapping[str, str],
    json: Json,
    form: Fields | None,
    body: bytes | None,
) -> httpx2.Request:
    import httpx2

    if not _TOKEN.fullmatch(method):
        raise Invalid(phrase("net.bad_method", method=method))
    url = _web_url(address)
    merged = dict(_DEFAULT_HEADERS)
    if url.userinfo:
        merged["authorization"] = "Basic " + b64encode(f"{url.username}:{url.password}".encode()).decode()
    if json is not None:
        body, merged["content-type"] = orjson.dumps(checked(json)), "application/json"
    merged |= checked_headers(headers)
    url = url.copy_with(userinfo=b"")
    try:
        url = url.copy_merge_params(query) if query else url
    except httpx2.InvalidURL as error:
        raise Invalid(phrase("net.bad_query", error=error)) from None
    return httpx2.Request(method, url, headers=httpx2.Headers(merged, encoding="utf-8"), data=form, content=body)


def _follow(exchange: _Exchange, response: httpx2.Response) -> httpx2.Request:
    import httpx2

    old = exchange.request
    try:
        url = _web_url(response.headers["location"], old.url).copy_with(userinfo=b"")
    except Invalid:
        raise exchange.failed("redirect", "redirected to something that is not a web address") from None
    # The same host and port, on the same scheme or a safer one.
    trusted = url.netloc == old.url.netloc and url.scheme in (old.url.scheme, "https")
    repeats = old.method in _READS or response.status_code in (307, 308)
    if repeats and old.content and not trusted:
        raise exchange.failed("redirect", f"asked for the body to be sent on to {url.host}. Use that address directly")
    if not repeats and response.status_code != 303 and (old.method, response.status_code) != ("POST", 302):
        # Following with a GET, as a browser does, would report success for a write that never happened.
        raise exchange.failed("redirect", f"has moved to {url.scheme}://{url.host}. Use the new address")
    kept = set(old.headers) - _FRAMING_HEADERS if trusted else _HARMLESS_HEADERS
    headers = [(name, value) for name, value in old.headers.raw if name.decode().lower() in kept]
    return httpx2.Request(
        old.method if repeats else "GET", url, headers=headers, content=old.content if repeats else b""
    )


async def _read(exchange: _Exchange, response: httpx2.Response, max_bytes: int) -> Reply:
    too_large = exchange.failed("too_large", f"answered {response.status_code} with more than {max_bytes:,} bytes")
    if exchange.request.method != "HEAD" and int(response.headers.get("content-length", 0)) > max_bytes:
        raise too_large
    body = bytearray()
    async for part in response.aiter_bytes():  # httpx2 inflates at most 1 MiB at a time.
        body += part
        if len(body) > max_bytes:
            raise too_large
    charset = response.charset_encoding
    try:
        b" ".decode(charset or "utf-8", "replace")
    except (LookupError, ValueError):
        charset = None
    return Reply(str(exchange.request.url), response.status_code, response.headers, bytes(body), charset)

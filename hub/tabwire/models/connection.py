"""Sending a request through a provider's SDK, and reading its stream of events.

The SDK supplies authentication, headers, proxies and the connection pool. Its request building and event objects are
slow, so bytes go straight to its HTTP client and events are parsed as plain dicts.
"""

import asyncio
import importlib
import re
from collections.abc import AsyncGenerator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit

import orjson

from tabwire.errors import ModelError
from tabwire.messages import phrase
from tabwire.models.failures import Refusal
from tabwire.values import Json, JsonObject, quote_inexact

CONNECT_SECONDS = 10
SILENCE_SECONDS = 300

_HOMES = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}
_VENDORS = {"anthropic": "Anthropic", "openai": "OpenAI"}


@dataclass(frozen=True)
class Provider:
    """Where models are served. `name` is what stands before the colon in a model's name."""

    name: str
    kind: Literal["anthropic", "openai"]
    api_key: str | None = field(default=None, repr=False)
    base_url: str | None = None

    @property
    def is_vendor(self) -> bool:
        """Whether this is Anthropic or OpenAI itself, and not a compatible server."""
        return not self.base_url or bool(re.match(rf"https://([\w-]+\.)?api\.{self.kind}\.com(/|$)", self.base_url))

    @property
    def title(self) -> str:
        if self.is_vendor:
            return _VENDORS[self.kind]
        return f"the model server at {urlsplit(self.base_url or '').netloc.rpartition('@')[2]}"


class _Client(NamedTuple):
    http: Any
    base_url: str
    headers: dict[str, str]


class Connection:
    """One provider's client, shared by all its models."""

    def __init__(self, provider: Provider, key_place: str) -> None:
        self.provider = provider
        self.key_place = key_place
        self._opening: asyncio.Future[_Client] | None = None

    def open(self) -> asyncio.Future[_Client]:
        """Importing an SDK takes seconds, so it happens on a thread."""
        if self._opening is None:
            self._opening = asyncio.get_running_loop().run_in_executor(None, self._load)
        return self._opening

    async def close(self) -> None:
        opening, self._opening = self._opening, None
        if opening:
            await (await opening).http.aclose()

    async def events(
        self, path: str, body: JsonObject, headers: Mapping[str, str]
    ) -> AsyncGenerator[list[JsonObject], None]:
        """The events, in the batches in which they arrive. Raises `Refusal` or `ModelError`."""
        client = await self.ready()
        import aiohttp
        import httpx2

        title = self.provider.title
        lost = (httpx2.HTTPError, aiohttp.ClientError)
        request = httpx2.Request(
            "POST",
            client.base_url + path,
            headers={**client.headers, **headers},
            content=_encoded(body),
            extensions={"timeout": client.http.timeout.as_dict()},
        )
        try:
            response = await client.http.send(request, stream=True)
        except Exception as error:  # The transport lets many kinds through, such as those of TLS and of proxies.
            raise ModelError(phrase("model.unreachable", provider=title), transient=True) from error
        try:
            if not response.is_success:
                said: Json = (await response.aread()).decode(errors="replace").strip()
                with suppress(orjson.JSONDecodeError):
                    said = orjson.loads(said)
                raise Refusal(said, response.status_code, response.headers.get("retry-after"))
            if "html" in response.headers.get("content-type", ""):
                raise ModelError(phrase("model.web_page", provider=title))
            unfinished = b""
            async for chunk in response.aiter_bytes():
                *lines, unfinished = (unfinished + chunk).split(b"\n")
                yield _parsed(lines)
            yield _parsed([unfinished])
        except (*lost, orjson.JSONDecodeError) as error:
            raise stream_interrupted(title) from error
        finally:
            await response.aclose()

    async def ready(self) -> _Client:
        provider = self.provider
        if not provider.api_key and provider.is_vendor:
            raise ModelError(phrase("model.no_key", provider=provider.title, place=self.key_place))
        if provider.api_key and not (provider.api_key.isascii() and provider.api_key.isprintable()):
            raise ModelError(phrase("model.malformed_key", place=self.key_place))
        return await asyncio.shield(self.open())

    def _load(self) -> _Client:
        provider = self.provider
        sdk = importlib.import_module(provider.kind)
        timeout = sdk.Timeout(SILENCE_SECONDS, connect=CONNECT_SECONDS)
        http = sdk.DefaultAioHttpClient(follow_redirects=False, timeout=timeout)
        client = (sdk.AsyncAnthropic if provider.kind == "anthropic" else sdk.AsyncOpenAI)(
            # Both are always given, or the SDK would send the environment's key to another provider's address.
            api_key=provider.api_key or "none",
            base_url=provider.base_url or _HOMES[provider.kind],
            http_client=http,
        )
        given = {**http.headers, **client.auth_headers, **client.default_headers}
        headers = {name.lower(): value for name, value in given.items() if isinstance(value, str)}
        return _Client(http, str(client.base_url).rstrip("/"), headers)


def stream_interrupted(title: str) -> ModelError:
    return ModelError(phrase("model.connection_broke", provider=title), transient=True)


_HAS_ARGUMENTS = re.compile(rb'"(?:input|arguments)": ?\{')


def _parsed(lines: list[bytes]) -> list[JsonObject]:
    # Every provider puts an event's JSON on one line, and names its type there too.
    events = [line[5:] for line in lines if line.startswith((b"data: {", b"data:{"))]
    # Some servers send a call's arguments as an object and not as text, and their numbers must not be rounded.
    return [orjson.loads(quote_inexact(each.decode()) if _HAS_ARGUMENTS.search(each) else each) for each in events]


def _encoded(body: JsonObject) -> bytes:
    try:
        return orjson.dumps(body)
    except orjson.JSONEncodeError:
        return orjson.dumps(_without_surrogates(body))


def _without_surrogates(value: Json) -> Json:
    if isinstance(value, dict):
        return {_without_surrogates(key): _without_surrogates(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_surrogates(item) for item in value]
    return value.encode(errors="replace").decode() if isinstance(value, str) else value

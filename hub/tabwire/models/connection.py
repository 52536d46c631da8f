"""Sending a request to a provider, and reading its stream of events.

The provider's SDK supplies the address, authentication and headers. Its request building, HTTP layers and event objects
are slow, so bytes go straight to aiohttp, which it too would use, and events are parsed as plain dicts.
"""

import asyncio
import base64
import importlib
import re
import ssl
from collections.abc import AsyncGenerator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from http import HTTPStatus
from typing import TYPE_CHECKING, Literal, NamedTuple
from urllib.parse import urlsplit

import orjson

from tabwire.errors import ModelError
from tabwire.messages import phrase
from tabwire.models.failures import Refusal
from tabwire.models.profiles import PROFILES, Profile, profile_of
from tabwire.values import Json, JsonObject, quote_inexact

if TYPE_CHECKING:
    import aiohttp

CONNECT_SECONDS = 10
SILENCE_SECONDS = 300

_MOST_CONNECTIONS = 1_000
_KEEP_ALIVE_SECONDS = 5
_SETTING_NAMES = {"api_key": "key", "base_url": "base URL", "workspace": "workspace", "context_tokens": "context size"}


@dataclass(frozen=True)
class Provider:
    """Where models are served. `name` is what stands before the colon in a model's name."""

    name: str
    kind: str
    """A key of `PROFILES`, or `ag-ui` for an outside agent."""
    api_key: str | None = field(default=None, repr=False)
    base_url: str | None = None
    api: Literal["chat", "responses"] | None = None
    """Which of OpenAI's two APIs to speak, if not the profile's."""
    context_tokens: int | None = None
    workspace: str | None = None
    region: str | None = None
    project: str | None = None
    headers: Mapping[str, str] | None = field(default=None, repr=False)
    """For an outside agent. They are as secret as the key."""

    @cached_property
    def profile(self) -> Profile:
        return profile_of(self.kind, self.base_url)

    @cached_property
    def is_vendor(self) -> bool:
        """Whether this is the vendor's own service, and not a gateway or a server of one's own."""
        profile, url = self.profile, self.base_url
        return profile.hosting != "own" and (not url or bool(profile.address and re.match(profile.address, url)))

    @cached_property
    def url(self) -> str | None:
        """The base URL, with the profile's path where only a host was given."""
        url = self.base_url or self.profile.origin
        if url and self.kind == "azure":  # Its portal shows the address of one operation of one deployment.
            url = re.sub(r"(?<!/)/openai(/.*)?$", self.profile.path, url)
        return url.rstrip("/") + self.profile.path if url and urlsplit(url).path in ("", "/") else url

    @property
    def title(self) -> str:
        if self.is_vendor or not self.url:
            return self.profile.title
        return f"the model server at {urlsplit(self.url).netloc.rpartition('@')[2]}"


class Client(NamedTuple):
    base_url: str
    headers: dict[str, str]
    proxy: str | None
    tls: ssl.SSLContext | bool


class Connection:
    """One provider's client, shared by all its models."""

    def __init__(self, provider: Provider, *, saved: bool) -> None:
        self.provider = provider
        self.saved = saved
        self._opening: asyncio.Future[Client] | None = None
        self._session: aiohttp.ClientSession | None = None

    def place(self, setting: str) -> str:
        """Where a person sets this field of the provider."""
        provider = self.provider
        if self.saved:
            return f'the {_SETTING_NAMES[setting]} of the provider "{provider.name}" in the Studio'
        if setting == "api_key" and provider.profile.hosting == "cloud" and not provider.api_key:
            return "the hub's cloud credentials"
        return PROFILES[provider.kind].variable(setting) or setting

    def prepare(self) -> None:
        if self.provider.url:
            self._open()

    def _open(self) -> asyncio.Future[Client]:
        """Importing an SDK takes seconds, so it happens on a thread."""
        if self._opening is None:
            self._opening = asyncio.get_running_loop().run_in_executor(None, self._load)
        return self._opening

    async def close(self) -> None:
        session, self._session = self._session, None
        if session:
            await session.close()

    async def events(
        self, path: str, body: JsonObject, headers: Mapping[str, str]
    ) -> AsyncGenerator[list[JsonObject], None]:
        """The events, in the batches in which they arrive. Raises `Refusal` or `ModelError`."""
        client = await asyncio.shield(self._open())
        import aiohttp

        title = self.provider.title
        self._session = self._session or _new_session(client)
        post = partial(
            self._session.post,
            client.base_url + path,
            data=encoded(body),
            headers={**client.headers, **headers},
            allow_redirects=False,
        )
        try:
            try:
                response = await post()
            except (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError, ConnectionResetError):
                # llama.cpp closes a connection after each stream without saying so, and the pool may not know yet.
                response = await post()
        except Exception as error:  # aiohttp lets many kinds through, such as those of TLS and of proxies.
            raise ModelError(phrase("model.unreachable", provider=title), transient=True) from error
        try:
            if response.status >= HTTPStatus.MULTIPLE_CHOICES:
                said: Json = (await response.read()).decode(errors="replace").strip()
                with suppress(orjson.JSONDecodeError):
                    said = orjson.loads(said)
                raise Refusal(said, response.status, response.headers)
            if "html" in response.headers.get("content-type", ""):
                raise ModelError(phrase("model.web_page", provider=title))
            unfinished, streamed = b"", False
            while chunk := await response.content.readany():
                lines, _, unfinished = (unfinished + chunk).rpartition(b"\n")
                yield (events := _parsed(lines))
                streamed = streamed or bool(events)
            yield (events := _parsed(unfinished))
            if not (streamed or events) and response.content_type == "application/json":
                raise ModelError(phrase("model.not_streamed", provider=title))
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, TimeoutError, orjson.JSONDecodeError) as error:
            raise stream_interrupted(title) from error
        finally:
            response.release()  # This closes the connection, unless the reply was read to its end.

    async def ready(self) -> None:
        """Raises `ModelError` if a setting is missing."""
        provider = self.provider
        if not provider.url:
            raise ModelError(phrase("provider.no_address", provider=provider.title, place=self.place("base_url")))
        if not provider.api_key and provider.is_vendor:
            raise ModelError(phrase("model.no_key", provider=provider.title, place=self.place("api_key")))
        if provider.api_key and not (provider.api_key.isascii() and provider.api_key.isprintable()):
            raise ModelError(phrase("model.malformed_key", place=self.place("api_key")))
        await asyncio.shield(self._open())

    def _load(self) -> Client:
        from urllib.request import getproxies, proxy_bypass

        import aiohttp  # noqa: F401
        import httpx2

        provider, tls = self.provider, httpx2.create_ssl_context()
        sdk = importlib.import_module("anthropic" if provider.kind == "anthropic" else "openai")
        with (sdk.Anthropic if provider.kind == "anthropic" else sdk.OpenAI)(
            # Both are always given, or the SDK would send the environment's key to another provider's address.
            api_key=provider.api_key or "none",
            base_url=provider.url,
            http_client=httpx2.Client(verify=tls, trust_env=False),
        ) as client:
            given, url = {**client.auth_headers, **client.default_headers}, client.base_url
        headers = {name.lower(): value for name, value in given.items() if isinstance(value, str)}
        if provider.workspace:
            headers["anthropic-workspace-id"] = provider.workspace
        if url.userinfo:
            headers["authorization"] = f"Basic {base64.b64encode(f'{url.username}:{url.password}'.encode()).decode()}"
        proxies = {} if proxy_bypass(url.netloc.decode()) else getproxies()
        proxy = proxies.get(url.scheme) or proxies.get("all")
        if proxy and "://" not in proxy:
            proxy = f"http://{proxy}"
        return Client(str(url.copy_with(userinfo=b"")).rstrip("/"), headers, proxy, tls)


def _new_session(client: Client) -> "aiohttp.ClientSession":
    import aiohttp

    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=client.tls, limit=_MOST_CONNECTIONS, keepalive_timeout=_KEEP_ALIVE_SECONDS),
        timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS, sock_read=SILENCE_SECONDS),
        cookie_jar=aiohttp.DummyCookieJar(),
        proxy=client.proxy,
    )


def stream_interrupted(title: str) -> ModelError:
    return ModelError(phrase("model.connection_broke", provider=title), transient=True)


_HAS_ARGUMENTS = re.compile(rb'"(?:input|arguments)": ?\{')


def _parsed(lines: bytes) -> list[JsonObject]:
    # Every provider puts an event's JSON on one line, and names its type there too.
    events = [line[5:] for line in lines.split(b"\n") if line.startswith((b"data: {", b"data:{"))]
    # Some servers send a call's arguments as an object and not as text, and their numbers must not be rounded.
    if _HAS_ARGUMENTS.search(lines):
        return [orjson.loads(quote_inexact(each.decode()) if _HAS_ARGUMENTS.search(each) else each) for each in events]
    return list(map(orjson.loads, events))


def encoded(body: JsonObject) -> bytes:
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

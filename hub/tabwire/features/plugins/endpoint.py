"""Sending a plugin's request, and telling a definite failure from an unknown outcome."""

import asyncio
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass
from typing import get_args
from urllib.parse import urljoin, urlsplit

from tabwire.errors import TabwireError
from tabwire.features.plugins.credentials import RequestCredentials
from tabwire.features.plugins.plugin_spec import Plugin, PluginMethod
from tabwire.features.plugins.requests import Request
from tabwire.messages import phrase
from tabwire.net import Http, Reply, RequestFailed
from tabwire.protocol.results import Image
from tabwire.values import Json, dumps

IMAGE_TYPES = get_args(Image.model_fields["media_type"].annotation)

_REDIRECTS = 3
_QUOTED_CHARS = 1_000
_SURELY_REFUSED = {301, 307, 308, *range(400, 500), 501, 503}
"""After any other failure, such as a gateway's timeout, a write may have happened."""


class EndpointFailed(TabwireError):
    """An endpoint gave no usable answer. The message contains no credential."""

    status = 502

    def __init__(self, message: str, *, outcome_unknown: bool = False) -> None:
        super().__init__(message)
        self.outcome_unknown = outcome_unknown


@dataclass(frozen=True, slots=True)
class Endpoint:
    http: Http
    plugin: Plugin
    method: PluginMethod
    keys: RequestCredentials

    async def get(self, endpoint: str, **query: str | int | float) -> Json:
        fields = {name: [str(value)] for name, value in query.items()}
        return await self.send(Request("GET", self.plugin.url_of(endpoint), fields))

    async def send(self, request: Request) -> Json:
        """The body of a successful reply, with the credentials hidden."""
        try:
            reply = await self._exchange(request)
        except RequestFailed as error:
            raise EndpointFailed(
                phrase("plugins.request_failed", cause=self.keys.hide(str(error))),
                outcome_unknown=error.outcome_unknown,
            ) from None
        write, body = request.http_method != "GET", await asyncio.to_thread(self._body, reply)
        if reply.ok or (write and reply.status == 303):
            return body
        if location := reply.headers.get("location"):
            detail = f"It redirects to {self.keys.hide(location).partition('?')[0]}. Make that the endpoint."
        else:
            detail = "" if body is None else body if isinstance(body, str) else dumps(body)
        message = phrase("plugins.endpoint_answered", answer=f"{reply.status}. {detail[:_QUOTED_CHARS]}".strip())
        raise EndpointFailed(message, outcome_unknown=write and reply.status not in _SURELY_REFUSED)

    async def _exchange(self, request: Request) -> Reply:
        fixed = {name.lower(): value for name, value in self.plugin.headers.items()}
        headers = {"accept": "application/json, */*;q=0.5"} | request.headers | fixed | self.keys.headers
        url, query = request.url, request.query
        for _ in range(_REDIRECTS + 1):
            reply = await self.http.request(
                request.http_method,
                url,
                query={**query, **self.keys.query},
                headers=headers,
                json=request.json,
                form=request.form,
                public_only=False,
                seconds=self.method.timeout,
                redirects=0,
            )
            if request.http_method != "GET" or not (following := _same_origin_redirect(reply)):
                break
            url, query = following, {}
        return reply

    def _body(self, reply: Reply) -> Json:
        if not reply.body.strip():
            return None
        if reply.ok and reply.media_type in IMAGE_TYPES:
            return {"type": "image", "media_type": reply.media_type, "data": b64encode(reply.body).decode()}
        with suppress(TabwireError):
            return self.keys.hide(reply.json())
        if "\x00" in (text := reply.text):
            return self.keys.hide(f"A file of {len(reply.body):,} bytes ({reply.media_type or 'of no stated type'}).")
        return self.keys.hide(text)


def destination(title: str, *urls: str) -> str:
    """Where a call goes, for its card. Only the host is named, since the rest of a URL may hold a secret."""
    hosts = dict.fromkeys(urlsplit(url).netloc.rpartition("@")[2] for url in urls)
    return f"{title} at {' and '.join(hosts)}"


def _same_origin_redirect(reply: Reply) -> str | None:
    """The redirect's target, only if it is on the same origin. An open redirect must not lead the hub elsewhere."""
    if 300 <= reply.status < 400 and "location" in reply.headers:
        with suppress(ValueError):
            target = urljoin(reply.url, reply.headers["location"])
            return target if urlsplit(target)[:2] == urlsplit(reply.url)[:2] else None
    return None

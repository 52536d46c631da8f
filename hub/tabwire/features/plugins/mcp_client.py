"""One session with an outside MCP server, through the official client. Import this lazily: that client is heavy."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable
from typing import TypeVar

import httpx2
import orjson
from mcp import Client, MCPError, types
from mcp.client.streamable_http import streamable_http_client

from tabwire.core.tools.tool import Outcome
from tabwire.errors import TabwireError, TooLarge
from tabwire.features.plugins.credentials import RequestCredentials
from tabwire.features.plugins.endpoint import IMAGE_TYPES, EndpointFailed
from tabwire.features.plugins.mcp_server_spec import MOST_TOOLS, McpServer
from tabwire.messages import phrase
from tabwire.net import Http, RequestFailed
from tabwire.values import Json, JsonObject, checked, quote_inexact

T = TypeVar("T")

_REFUSALS = {types.INVALID_REQUEST, types.METHOD_NOT_FOUND, types.INVALID_PARAMS}
_GOODBYE_SECONDS = 1
_EVENT_DATA = re.compile(r"^data:.*", re.MULTILINE)


class Session(httpx2.AsyncBaseTransport):
    """It is also the client's transport: requests go out through `Http`, and the client never sees a credential."""

    def __init__(self, http: Http, server: McpServer, keys: RequestCredentials) -> None:
        self._http = http
        self._server = server
        self._credentials = keys
        self._call_id = ""
        self._may_have_run = False
        self._failure: str | None = None

    async def list_tools(self) -> list[JsonObject]:
        async def pages(client: Client) -> list[JsonObject]:
            tools: list[types.Tool] = []
            cursor = None
            for _ in range(MOST_TOOLS):
                page = await client.list_tools(cursor=cursor)
                tools += page.tools
                # Only a missing cursor ends the list: an empty one is a cursor like any other.
                if (cursor := page.next_cursor) is None or len(tools) > MOST_TOOLS:
                    break
            if cursor is not None or len(tools) > MOST_TOOLS:
                raise TooLarge(phrase("plugins.too_many_mcp_tools", most=MOST_TOOLS))
            return [self._credentials.hide(_listed(tool)) for tool in tools]

        return await self._with_client(pages)

    async def call(self, name: str, arguments: JsonObject, call_id: str) -> Outcome:
        self._call_id = call_id
        result = await self._with_client(lambda client: client.call_tool(name, arguments))
        text = "\n".join(texts := list(filter(None, map(_text, result.content))))
        if result.is_error:
            return Outcome("error", message=self._credentials.hide(text) or phrase("plugins.server_error"))
        data = result.structured_content
        beside = None if data is None or _restates(texts, data) else text
        images = [
            {"type": "image", "media_type": part.mime_type, "data": part.data}
            for part in result.content
            if isinstance(part, types.ImageContent) and part.mime_type in IMAGE_TYPES
        ]
        if images:
            words = (
                text
                if beside is None
                else f"{text}\n{json.dumps(self._credentials.hide(data), ensure_ascii=False)}".strip()
            )
            more = {"more": images[1:]} if images[1:] else {}
            return Outcome("ok", images[0] | more, self._credentials.hide(words) or None)
        try:
            value = checked((text or None) if data is None else data)
            return Outcome("ok", self._credentials.hide(value), self._credentials.hide(beside) or None)
        except TabwireError as error:
            return Outcome("ok", self._credentials.hide(text) or None, phrase("plugins.result_not_kept", error=error))

    async def _with_client(self, work: Callable[[Client], Awaitable[T]]) -> T:
        done: list[T] = []
        try:
            async with httpx2.AsyncClient(transport=self, trust_env=False, timeout=None) as http:
                transport = streamable_http_client(self._server.url, http_client=http, max_sse_event_size=None)
                async with Client(transport, validate_tool_results=False, cache=None) as client:
                    self._failure = None  # An older server refuses the newer handshake first.
                    done.append(await work(client))
        except Exception as error:
            if not done:  # An error while closing the session does not discard the answer.
                raise self._explained(error) from None
        return done[0]

    def _explained(self, error: BaseException) -> EndpointFailed:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        refused = isinstance(error, MCPError) and error.code in _REFUSALS
        if isinstance(error, TabwireError):
            message = str(error)
        elif isinstance(error, MCPError) and (refused or not self._failure):
            message = f"{self._failure or 'The MCP server failed.'} It said: {error}"
        else:
            message = self._failure or "The reply is not MCP over streamable HTTP. Check the URL."
        return EndpointFailed(
            phrase("plugins.request_failed", cause=self._credentials.hide(message)[:2_000]),
            outcome_unknown=self._may_have_run and not refused,
        )

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if request.method == "GET" and "last-event-id" not in request.headers:
            return httpx2.Response(405)  # A session lasts for one call, so it opens no stream for server notifications.
        body = await request.aread()
        is_call = bool(body) and orjson.loads(body).get("method") == "tools/call"
        own = {"host", "content-length", "accept-encoding", "user-agent", "connection"}
        headers = {
            name: value for name, value in request.headers.items() if name not in own
        } | self._credentials.headers
        if is_call:
            headers["idempotency-key"], self._may_have_run = self._call_id, True
            self._failure = None  # A call that was refused for lack of a tool's own headers is sent again with them.
        try:
            reply = await self._http.request(
                request.method,
                str(request.url),
                query=self._credentials.query,
                headers=headers,
                body=body,
                public_only=False,
                seconds=_GOODBYE_SECONDS if request.method == "DELETE" else self._server.timeout,
                redirects=0,  # The client follows those that stay on the origin.
            )
        except RequestFailed as error:
            if is_call:
                self._may_have_run = error.sent
            self._failure = self._failure or error.cause
            raise httpx2.TransportError(error.cause) from None
        if not reply.ok and request.method == "POST":
            self._may_have_run &= not (is_call and reply.status < 500)
            fix = "Check its credential." if reply.status in (401, 403) else "Check its URL."
            self._failure = f"The MCP server answered {reply.status}. {fix if reply.status < 500 else ''}".strip()
        kept = ("content-type", "location", "mcp-session-id")
        said = {name: self._credentials.hide(reply.headers[name]) for name in kept if name in reply.headers}
        text = self._credentials.hide(reply.text)  # The client logs what it cannot read.
        if is_call:
            text = await asyncio.to_thread(_without_rounding, text, reply.media_type)
        return httpx2.Response(reply.status, headers=said, content=text.encode())


def _without_rounding(text: str, media_type: str) -> str:
    """The client would round a number that a double cannot hold, so it is given such a number as a string."""
    if media_type != "text/event-stream":
        return quote_inexact(text)
    return _EVENT_DATA.sub(lambda line: quote_inexact(line[0]), text)


def _listed(tool: types.Tool) -> JsonObject:
    about = {"title": (tool.title or "")[:500], "description": (tool.description or "")[:20_000]}
    return {"name": tool.name, **about, "input": tool.input_schema}


def _restates(texts: list[str], data: Json) -> bool:
    """For older clients, a server repeats its structured content as text.

    The Python SDK puts a value that is no object under `result`, and gives each item of a list a text of its own.
    """
    forms = [[data]]
    if isinstance(data, dict) and data.keys() == {"result"}:
        forms += [[data["result"]], data["result"]]
    try:
        return texts in forms or [orjson.loads(text) for text in texts] in forms
    except orjson.JSONDecodeError:
        return False


def _text(part: Json) -> str:
    match part:
        case types.TextContent():
            return part.text
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return resource.text
        case types.ResourceLink():
            return f"{part.name}: {part.uri}"
        case types.ImageContent() if part.mime_type in IMAGE_TYPES:
            return ""
    return f"(Left out: content of the type {part.type}.)"

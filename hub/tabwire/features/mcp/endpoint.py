"""`/mcp`: streamable HTTP, for an authenticated caller."""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncIterator

from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.streamable_http import MCP_SESSION_ID_HEADER
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from tabwire.errors import Elsewhere
from tabwire.features.mcp.answers import Answers, failure
from tabwire.features.mcp.auth import PERSON
from tabwire.features.mcp.server import Context, Notify, TabwireServer
from tabwire.features.mcp.sessions import MOST_SESSIONS, Sessions
from tabwire.limits import Limits
from tabwire.person import Person
from tabwire.transport.cluster.tunnel import ASK, QUESTION
from tabwire.values import InexactNumber, JsonObject, digest, refuse_inexact_body

_DEBOUNCE_SECONDS = 0.1
"""A page that loads declares its commands in a burst."""


def _person(context: Context) -> Person:
    assert context.request
    person: Person = context.request.scope[PERSON]
    return person


class Endpoint(TabwireServer):
    def __init__(self, answers: Answers, limits: Limits) -> None:
        super().__init__()
        self._answers = answers
        self._manager = StreamableHTTPSessionManager(
            self, max_request_body_size=limits.frame_bytes, max_sessions=MOST_SESSIONS
        )
        self._sessions = Sessions(self._manager.handle_request)
        self._listed: OrderedDict[tuple[str, str], tuple[Notify, str]] = OrderedDict()
        """For each session of the older protocol: how to notify it, and a digest of the tools that it last listed."""
        self._watchers: set[asyncio.Event] = set()
        self._ready = asyncio.Event()

    async def run_until_cancelled(self) -> None:
        async with self._manager.run():
            self._ready.set()
            await asyncio.Future()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._ready.wait()
        person: Person = scope[PERSON]
        if QUESTION in scope:
            await self._for_another_node(person, scope, receive, send)
            return
        # The library lets only the user that opened a session use it.
        scope["user"] = AuthenticatedUser(AccessToken(token="", client_id=_owner(person), scopes=[]))
        session = Headers(scope=scope).get(MCP_SESSION_ID_HEADER)
        following = asyncio.create_task(self._follow_session(person, session)) if scope["method"] == "GET" else None
        try:
            await self._sessions.serve(_owner(person), scope, receive, send)
        finally:
            if following:
                following.cancel()

    async def tools(self, context: Context) -> list[JsonObject]:
        tools = self._answers.tools(_person(context))
        if session := self._session(context):
            key = _owner(_person(context)), session
            self._listed[key] = context.session.send_tool_list_changed, digest(tools)
            self._listed.move_to_end(key)
            if len(self._listed) > MOST_SESSIONS:
                self._listed.popitem(last=False)
        return tools

    async def answer(self, context: Context, name: str, arguments: JsonObject) -> JsonObject:
        assert context.request
        stateless = self._session(context) is None
        try:
            await refuse_inexact_body(await context.request.body())  # The library has rounded `arguments`.
            return await self._answers.answer(_person(context), name, arguments, cancels_by_closing=stateless)
        except InexactNumber as error:
            return failure(str(error))
        except Elsewhere as held:  # The request itself cannot be passed on, since its session is here.
            status, answer = await context.request.scope[ASK](held.node, [name, arguments, stateless])
            return dict(answer) if status == 200 else failure(answer["message"])

    async def _for_another_node(self, person: Person, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer a tool call that another node forwarded. That node disconnects if its client cancels."""
        name, arguments, stateless = scope[QUESTION]

        async def answer() -> None:
            try:
                reply = JSONResponse(await self._answers.answer(person, name, arguments, cancels_by_closing=stateless))
            except Elsewhere as held:
                reply = JSONResponse(None, held.status, {held.header: held.node})
            await reply(scope, receive, send)

        async def watch_disconnect() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            answering.cancel()

        async with asyncio.TaskGroup() as tasks:
            answering, watching = tasks.create_task(answer()), tasks.create_task(watch_disconnect())
            answering.add_done_callback(lambda _: watching.cancel())

    async def follow(self, context: Context, notify: Notify) -> None:
        person = _person(context)
        known = digest(self._answers.tools(person))
        async for now in self._digests(person):
            if now != known:
                known = now
                await notify()

    async def _follow_session(self, person: Person, session: str | None) -> None:
        """In the older protocol, changes are announced on a GET stream for as long as it is open."""
        key = _owner(person), session or ""
        async for now in self._digests(person):
            if key in self._listed and self._listed[key][1] != now:
                notify = self._listed[key][0]
                self._listed[key] = notify, now
                await notify()

    async def _digests(self, person: Person) -> AsyncIterator[str]:
        """A digest of the person's tools, now and after each event that may have changed them."""
        changed = asyncio.Event()
        self._watchers.add(changed)
        try:
            while True:
                await asyncio.sleep(_DEBOUNCE_SECONDS)
                changed.clear()
                yield digest(self._answers.tools(person))
                await changed.wait()
        finally:
            self._watchers.discard(changed)

    def tools_may_have_changed(self, *_: object) -> None:
        for changed in self._watchers:
            changed.set()

    def _session(self, context: Context) -> str | None:
        assert context.request
        stateful = context.protocol_version in HANDSHAKE_PROTOCOL_VERSIONS
        return str(context.request.headers.get(MCP_SESSION_ID_HEADER)) if stateful else None


def _owner(person: Person) -> str:
    return person.credential or person.user

"""Forwarding an HTTP request to the node that should answer it.

Each credential's requests go to one node, so that it reads what it has just written and finds its MCP session. That
node forwards any request that turns out to be about a conversation that another holds.
"""

import asyncio
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from typing import NamedTuple

import orjson
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tabwire.core.auth.bearer import ON_CALLER
from tabwire.core.auth.origins import ARRIVAL, Arrival
from tabwire.core.subscriptions import users_seen_by
from tabwire.errors import Elsewhere, TabwireError
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.transport.cluster.bus import Bus
from tabwire.transport.cluster.subscriptions import RedisSubscriptions
from tabwire.values import Json, JsonObject, digest, new_id

ASK = "tabwire.ask"
"""The key, in a request's scope, of a function that sends a question to the same route on another node."""
QUESTION = "tabwire.question"
"""The key under which that route finds the question in its scope. No client can set it."""

_FORWARDED = ("/api/", "/mcp")
_SCOPE = ("type", "http_version", "method", "scheme", "path", "raw_path", "root_path", "query_string", "headers")
_TRIES = 100
_RETRY_SECONDS = 0.1
_PARTS_AHEAD = 8
"""How far a streamed response may get ahead of its client. The node that asked holds that much in memory."""


class _Answering(NamedTuple):
    node: str
    abandoned: asyncio.Event
    room: asyncio.Semaphore
    task: asyncio.Task[None]


class Tunnel:
    def __init__(self, bus: Bus, subscriptions: RedisSubscriptions, node: str) -> None:
        self._subscriptions = subscriptions
        self._bus = bus
        self._node = node
        self._app: asyncio.Future[ASGIApp] = asyncio.get_running_loop().create_future()
        """Other nodes may ask from the moment that this one joins, which is before it has its routes."""
        self._asked: dict[str, tuple[str, asyncio.Queue[Message | None]]] = {}
        self._answering: dict[str, _Answering] = {}

    def around(self, app: ASGIApp) -> ASGIApp:
        self._app.set_result(app)
        return self

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"].removeprefix(scope["root_path"]).startswith(_FORWARDED):
            await self._route(None, scope, await Request(scope, receive).body(), receive, send)
        else:
            await self._app.result()(scope, receive, send)

    async def _route(self, node: str | None, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
        credential = Headers(scope=scope).get("authorization")
        for _ in range(_TRIES):
            node = node or max(self._bus.reachable(), key=lambda each: digest([each, credential]))
            reply = _Reply(send)
            if node == self._node:
                await self._answer(scope, body, receive, reply.send)
            elif not await self._ask(node, scope, body, receive, reply):
                break  # It may have been acted on, so it is not sent again.
            if not (node := reply.elsewhere):
                return
            if node not in self._bus.reachable():  # It has died, and its lease has yet to run out.
                node = None
                await asyncio.sleep(_RETRY_SECONDS)
        if not reply.started:
            error = TabwireError(phrase("cluster.node_stopped")).on_wire() | {"code": "unavailable"}
            await JSONResponse(error, 503)(scope, receive, send)

    async def _answer(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
        app = await asyncio.shield(self._app)

        async def subscribe(person: Person) -> None:
            request.enter_context(self._subscriptions.holding(users := users_seen_by(person)))
            await self._subscriptions.subscribe(*users)

        with ExitStack() as request:
            hooks = {ASK: partial(self._question, scope), ON_CALLER: subscribe}
            await app({**scope, **hooks}, _replaying(body, receive), send)

    async def finish(self, seconds: float) -> None:
        """Wait for the answers that other nodes have asked for."""
        if self._answering:
            await asyncio.wait([each.task for each in self._answering.values()], timeout=seconds)

    async def _question(self, scope: Scope, node: str, question: Json) -> tuple[int, Json]:
        """Ask another node, with the credential of the request in `scope`. Returns the answer's status and body."""
        sent: list[Message] = []

        async def keep(message: Message) -> None:
            sent.append(message)

        await self._route(node, {**scope, QUESTION: question}, b"", asyncio.get_running_loop().create_future, keep)
        return sent[0]["status"], orjson.loads(b"".join(message.get("body", b"") for message in sent))

    def serve(self, node: str, id: str, scope: JsonObject, body: bytes) -> None:
        async def send(message: Message) -> None:
            if message.get("more_body") and not abandoned.is_set():
                await room.acquire()
            self._bus.send(node, "http_reply", id, dict(message))

        async def hang_up() -> Message:
            await abandoned.wait()
            return {"type": "http.disconnect"}

        async def answer() -> None:
            whole = scope | {ARRIVAL: Arrival(**scope[ARRIVAL]), "headers": list(map(tuple, scope["headers"]))}
            try:
                await self._answer(whole, body, hang_up, send)
            finally:
                self._bus.send(node, "http_reply", id, {"type": "end"})
                del self._answering[id]

        abandoned, room = asyncio.Event(), asyncio.Semaphore(_PARTS_AHEAD)
        self._answering[id] = _Answering(node, abandoned, room, asyncio.create_task(answer()))

    def reply(self, id: str, message: Message) -> None:
        if id in self._asked:
            self._asked[id][1].put_nowait(message)

    def part_sent(self, id: str) -> None:
        """The node that asked has passed a part of a streamed response on to its client."""
        if id in self._answering:
            self._answering[id].room.release()

    def abandon(self, id: str) -> None:
        """The handler hears that its client has gone, as it would on one node. To cancel it could cut off a write."""
        if id in self._answering:
            self._answering[id].abandoned.set()
            self._answering[id].room.release()

    def awaited(self) -> set[str]:
        """The nodes that owe this one an answer."""
        return {node for node, _ in self._asked.values()}

    def lost(self, node: str) -> None:
        for other, replies in self._asked.values():
            if other == node:
                replies.put_nowait(None)
        for id, answering in self._answering.items():
            if answering.node == node:
                self.abandon(id)

    async def _ask(self, node: str, scope: Scope, body: bytes, receive: Receive, reply: "_Reply") -> bool:
        id, replies = new_id(), asyncio.Queue[Message | None]()
        self._asked[id] = node, replies
        plain = {key: scope[key] for key in (*_SCOPE, QUESTION) if key in scope} | {ARRIVAL: asdict(scope[ARRIVAL])}
        self._bus.send(node, "http", id, plain, body)
        hung_up = asyncio.ensure_future(receive())
        hung_up.add_done_callback(lambda _: replies.put_nowait(None))
        try:
            while (message := await replies.get()) and message["type"] != "end":
                await reply.send(message)
                if message.get("more_body"):
                    self._bus.send(node, "http_part_sent", id)
            return reply.finished or (message is not None and bool(reply.started or reply.elsewhere))
        finally:
            hung_up.cancel()
            del self._asked[id]
            self._bus.send(node, "http_abandon", id)


class _Reply:
    """Holds back a response that only says which node to ask."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self.elsewhere: str | None = None
        self.started = self.finished = False

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = list(map(tuple, message["headers"]))
            self.elsewhere = Headers(raw=message["headers"]).get(Elsewhere.header)
        if not self.elsewhere:
            self.started = True
            self.finished = message["type"] == "http.response.body" and not message.get("more_body")
            await self._send(message)


def _replaying(body: bytes, then: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def receive() -> Message:
        return unread.pop() if unread else await then()

    return receive

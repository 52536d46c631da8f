"""The fake provider's HTTP server."""

import asyncio
import socket
import threading
from collections import deque
from functools import partial

import orjson
from aiohttp import web

from tests.provider.chat import Chat
from tests.provider.clouds import Bedrock, Vertex
from tests.provider.dialects import DIALECTS
from tests.provider.messages import Messages
from tests.provider.replies import Point, Reply
from tests.provider.responses import Responses
from tests.provider.rules import Breach, demand

WIRES = ("anthropic", "openai", "responses")
KEY = "test-key"


class FakeProvider:
    """Serves all three wires on a loopback port, from a thread of its own, for the length of a `with` block.

    A reply is a string, a `Reply`, a call, a list of calls, or a function from the `Request` to one of those.
    """

    def __init__(self, *, record=True):
        self.respond = lambda request: "Done."
        self.requests = []
        self.breaches = []
        """Why each refused request was refused, and anything that a test's own reply function raised."""
        self._record = record
        self._queue = deque()

    def script(self, *replies):
        self._queue.extend(replies)

    def env(self, wire="anthropic"):
        """Environment variables that point a hub at this server."""
        if wire == "anthropic":
            return {
                "TABWIRE_MODEL": "anthropic:claude-sonnet-5-6",
                "ANTHROPIC_API_KEY": KEY,
                "ANTHROPIC_BASE_URL": self.url,
                "ANTHROPIC_CONTEXT_LENGTH": "160000",  # Room for 400,000 characters, which a test can fill quickly.
            }
        model, api = {"openai": ("compatible", "chat"), "responses": ("reasoner", "responses")}[wire]
        return {
            "TABWIRE_MODEL": f"openai:{model}",
            "TABWIRE_OPENAI_API": api,
            "OPENAI_API_KEY": KEY,
            "OPENAI_BASE_URL": f"{self.url}/v1",
        }

    def env_of(self, kind, model="some-model"):
        """Likewise for a provider by its name. No cloud's credentials are looked for, since each is given a key."""
        if kind in ("anthropic", "openai"):
            return self.env(kind if kind == "anthropic" else "responses")
        if kind in DIALECTS:
            address = f"{self.url}/{kind}{DIALECTS[kind].path}"
            settings = {f"{kind.upper()}_API_KEY": KEY, f"{kind.upper()}_BASE_URL": address}
        else:
            settings = {
                "azure": {"AZURE_OPENAI_API_KEY": KEY, "AZURE_OPENAI_ENDPOINT": self.url},
                "bedrock": {
                    "AWS_BEARER_TOKEN_BEDROCK": KEY,
                    "AWS_REGION": "eu-west-1",
                    "ANTHROPIC_BEDROCK_BASE_URL": f"{self.url}/bedrock",
                },
                "vertex": {
                    "ANTHROPIC_VERTEX_API_KEY": KEY,
                    "ANTHROPIC_VERTEX_PROJECT_ID": "shop",
                    "ANTHROPIC_VERTEX_BASE_URL": self.url,
                },
            }[kind]
        return {"TABWIRE_MODEL": f"{kind}:{model}", **settings}

    def __enter__(self):
        # The socket listens from here on, so a client need not wait for the thread.
        listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self._loop = asyncio.new_event_loop()
        self._closing = asyncio.Event()
        self._thread = threading.Thread(target=self._loop.run_until_complete, args=[self._serve(listener)], daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()
        self._loop.close()

    async def _serve(self, listener):
        async def breaches(http):
            return web.json_response(self.breaches)

        async def token(http):
            """Google's exchange of a service account's signed assertion."""
            return web.json_response({"access_token": KEY, "expires_in": 3600})

        app = web.Application(client_max_size=32 << 20)
        wires = [Messages(), Chat(), Responses(), Bedrock(), Vertex()]
        wires += [Chat(f"/{kind}", dialect) for kind, dialect in DIALECTS.items()]
        app.add_routes(web.post(wire.path, partial(self._answer, wire)) for wire in wires)
        app.router.add_post("/openai/v1/responses", partial(self._answer, Responses()))  # Azure
        app.router.add_post("/token", token)
        app.router.add_get("/breaches", breaches)
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01)
        await runner.setup()
        await web.SockSite(runner, listener, backlog=1024).start()
        await self._closing.wait()
        await runner.cleanup()

    async def _answer(self, wire, http):
        headers = {name.lower(): value for name, value in http.headers.items()}
        if wire.key(headers) != KEY:
            return web.json_response(wire.error(401, f"Incorrect API key: {wire.key(headers)}"), status=401)
        try:
            demand(http.content_type == "application/json", "the content type must be application/json")
            body = orjson.loads(await http.read())  # This refuses NaN and lone surrogates.
            if "model" in http.match_info:
                demand("model" not in body, "model: the address names it")
                body = {"model": http.match_info["model"], "stream": True, **body}
            demand(body["model"] and body["stream"] is True, "this server only streams")
            request = wire.read(body, headers)
            request.path = http.path
        except (Breach, LookupError, TypeError, ValueError, AttributeError) as breach:
            return self._refuse(wire, str(breach) if isinstance(breach, Breach) else f"malformed request: {breach!r}")
        if self._record:
            self.requests.append(request)
        try:
            reply = self._next_reply(request)
        except Exception as error:
            return self._refuse(wire, f"the test's reply raised {error!r}")
        try:
            await asyncio.sleep(reply.delay)
            if reply.status != 200:
                wait = {} if reply.retry_after is None else {"retry-after": str(reply.retry_after)}
                said = reply.body or wire.error(reply.status, reply.message)
                return web.json_response(said, status=reply.status, headers=wait)
            return await self._stream(wire, http, request, reply)
        except ConnectionError:
            request.abandoned = True
            return web.Response()
        except asyncio.CancelledError:
            request.abandoned = True
            raise

    def _refuse(self, wire, reason):
        self.breaches.append(reason)
        return web.json_response(wire.error(400, reason), status=400)

    def _next_reply(self, request):
        reply = self._queue.popleft() if self._queue else self.respond
        if callable(reply):
            reply = reply(request)
        if isinstance(reply, str):
            return Reply(reply)
        return reply if isinstance(reply, Reply) else Reply(calls=reply if isinstance(reply, list) else [reply])

    async def _stream(self, wire, http, request, reply):
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(http)
        unsent = b""
        for item in wire.stream(request, reply):
            if not isinstance(item, Point):
                unsent += item
                if reply.pace:
                    await response.write(unsent)
                    unsent = b""
                    await asyncio.sleep(reply.pace)
            elif item.name == reply.at:
                await response.write(unsent)
                unsent = wire.stream_error(reply.error, reply.message) if reply.error else b""
                reply.reached.set()
                while reply.hold and not reply.hold.is_set():
                    await asyncio.sleep(0.005)
                if reply.drop:
                    http.transport.close()
                    return response
                if reply.error or reply.cut:
                    break
        await response.write_eof(unsent)
        return response

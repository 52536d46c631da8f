"""A live page for `tabwire test --url`: a headless Chromium whose Tabwire sockets lead into this process."""

import asyncio
import os
import re
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

from playwright.async_api import Browser, Error, Page, Route, WebSocketRoute, async_playwright
from starlette.types import Message

from tabwire.app.routes import STATIC
from tabwire.core.auth.credentials import new_visitor
from tabwire.core.auth.origins import ARRIVAL, Arrival
from tabwire.core.definitions.origins import origin_of
from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import App
from tabwire.errors import Invalid, NotFound, TabwireError
from tabwire.limits import Limits
from tabwire.messages import phrase
from tabwire.protocol.codec import decode, encode
from tabwire.protocol.frames import Hello
from tabwire.transport.websocket.endpoint import Sockets

_SDK = re.compile(r"/sdk/((?:tabwire|chat|elements|headless|webmcp)(?:-[\w-]+)?)\.js(\?.*)?$")
_SOCKET = re.compile(r"/ws(\?|$)")
_VISITOR = new_visitor()
_HELLO_SECONDS = 3
_DECLARING_SECONDS = 20
_SETTLING_SECONDS = 0.4
_BRIDGE = """if (window === top && location.protocol.startsWith("http")) {
  const value = { dataset: { hub: location.origin } };
  Object.defineProperty(document, "currentScript", { configurable: true, value });
  try { %s\n} finally { delete document.currentScript; }
}"""
"""Runs /sdk/webmcp.js as a script tag would, so that a page with only WebMCP tools can be tested too."""


class LivePage:
    def __init__(self, sockets: Sockets, presence: Presence, browser: Browser, url: str) -> None:
        self._sockets = sockets
        self._presence = presence
        self._browser = browser
        self._url = url

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[list[App]]:
        """The page's apps, in a browser profile that has never been used."""
        carriers: set[asyncio.Task[None]] = set()
        context = await self._browser.new_context(bypass_csp=True)
        try:
            page = await context.new_page()
            await context.route(_SDK, _serve_sdk)
            await context.route_web_socket(_SOCKET, partial(self._accept, page, carriers))
            await context.add_init_script(_BRIDGE % (STATIC / "sdk" / "webmcp.js").read_text(encoding="utf-8"))
            try:
                await page.goto(self._url)
            except Error as error:
                raise NotFound(
                    phrase("cli.cannot_open_page", url=self._url, cause=error.message.splitlines()[0])
                ) from None
            yield await self._declared()
        finally:
            await context.close()
            for carrier in carriers:
                carrier.cancel()
            await asyncio.gather(*carriers, return_exceptions=True)

    async def _declared(self) -> list[App]:
        before = None
        for _ in range(round(_DECLARING_SECONDS / _SETTLING_SECONDS)):
            now = {app: list(app.commands) for app in self._presence.apps.values() if app.commands}
            if now and now == before:
                return list(now)
            before = now
            await asyncio.sleep(_SETTLING_SECONDS)
        raise NotFound(phrase("cli.page_declares_nothing", url=self._url, seconds=_DECLARING_SECONDS))

    def _accept(self, page: Page, carriers: set[asyncio.Task[None]], socket: WebSocketRoute) -> None:
        heard: asyncio.Queue[str | bytes | None] = asyncio.Queue()
        socket.on_message(heard.put_nowait)
        socket.on_close(lambda code, reason: heard.put_nowait(None))
        carriers.add(asyncio.create_task(self._carry(page, socket, heard)))

    async def _carry(self, page: Page, socket: WebSocketRoute, heard: asyncio.Queue[str | bytes | None]) -> None:
        """A page may have a /ws of its own. Only a socket that begins with our hello is ours."""
        first, hello = None, None
        with suppress(TimeoutError, TabwireError):
            first = await asyncio.wait_for(heard.get(), _HELLO_SECONDS)
            hello = decode(first) if isinstance(first, bytes) else None
        if not isinstance(hello, Hello):
            server = socket.connect_to_server()
            if first is not None:
                server.send(first)
            while (data := await heard.get()) is not None:
                server.send(data)
            await server.close()
            return
        hello.token = _VISITOR  # A token that the page has for its real hub means nothing to this one.
        opening: list[Message] = [{"type": "websocket.connect"}, {"type": "websocket.receive", "bytes": encode(hello)}]

        async def receive() -> Message:
            if opening:
                return opening.pop(0)
            data = await heard.get()
            return {"type": "websocket.disconnect"} if data is None else {"type": "websocket.receive", "bytes": data}

        async def send(message: Message) -> None:
            if message["type"] == "websocket.send":
                socket.send(message["bytes"])
            elif message["type"] == "websocket.close":
                await socket.close(code=message["code"], reason=message["reason"])

        await self._sockets({ARRIVAL: Arrival("site", origin_of(page.url), local=True, visitors=True)}, receive, send)


async def _serve_sdk(route: Route) -> None:
    """No hub need be running where the page looks for one."""
    name = _SDK.search(route.request.url)
    assert name
    await route.fulfill(path=STATIC / "sdk" / f"{name[1]}.js", headers={"access-control-allow-origin": "*"})


@asynccontextmanager
async def live_page(sockets: Sockets, presence: Presence, limits: Limits, url: str) -> AsyncIterator[LivePage]:
    if not url.lower().startswith(("http://", "https://")):
        raise Invalid(phrase("cli.bad_url"))
    async with async_playwright() as playwright:
        own = playwright.chromium.executable_path
        found = map(shutil.which, (own, "chromium", "chromium-browser", "google-chrome"))
        try:
            path = os.environ.get("TABWIRE_CHROMIUM") or next(filter(None, found), own)
            browser = await playwright.chromium.launch(executable_path=path)
        except Error:
            raise NotFound(phrase("cli.no_chromium")) from None
        page = LivePage(sockets, presence, browser, url)
        beating = asyncio.create_task(_beat(sockets, limits.heartbeat_seconds))
        try:
            yield page
        finally:
            beating.cancel()
            await browser.close()


async def _beat(sockets: Sockets, seconds: float) -> None:
    while True:
        await asyncio.sleep(seconds)
        await sockets.beat()

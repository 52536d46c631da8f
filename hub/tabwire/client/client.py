"""What a script can do at a hub."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from tabwire.client.apps import App
from tabwire.client.chats import Chat
from tabwire.client.link import Link
from tabwire.locales import check_time_zone
from tabwire.protocol.shapes import AppInfo, Call
from tabwire.values import JsonObject, new_id


class Client:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._apps: dict[str, App] = {}
        self._chats: dict[str, Chat] = {}
        self._visible: list[JsonObject] = []
        self._early: list[JsonObject] = []
        prefix = new_id()
        self._call_ids = (f"{prefix}{number:010x}" for number in itertools.count())
        """They ascend, so that the hub adds them at one place in its index."""
        link.listeners["apps"].append(lambda frame: setattr(self, "_visible", frame["apps"]))
        for type in ("events", "gone", "reopen", "welcome", "failed"):
            link.listeners[type].append(self._to_chats)

    def app(self, name: str, title: str | None = None) -> App:
        """Register this script as an app, for as long as the connection lasts."""
        if name not in self._apps:
            self._apps[name] = App(self._link, name, title or name)
        return self._apps[name]

    async def apps(self) -> list[AppInfo]:
        """The open apps that this credential may reach."""
        self._flush()
        await self._link.request("discover")
        return [AppInfo.model_validate(app) for app in self._visible]

    async def call(self, app: str, command: str, arguments: JsonObject | None = None, *, bot: str = "") -> Call:
        """Run a command of the app with this name or id, and wait for its outcome, through its approval if need be."""
        self._flush()
        request = {"app": app, "command": command, "arguments": arguments or {}, "bot": bot}
        return Call.model_validate(await self._link.request("call", id=next(self._call_ids), **request))

    async def chat(self, bot: str = "", *, conversation: str | None = None) -> Chat:
        """Start a conversation, or go on with one. This script's own apps are paired with it."""
        self._flush()
        id = (await self._link.request("open", bot=bot, conversation=conversation))["conversation"]["id"]
        chat = self._chats[id] = Chat(self._link, id)
        early, self._early = self._early, []
        for frame in early:
            self._to_chats(frame)
        return chat

    async def leave(self, chat: Chat) -> None:
        await self._link.request("leave", conversation=chat.id)
        del self._chats[chat.id]

    def _flush(self) -> None:
        for app in self._apps.values():
            app.flush()

    def _to_chats(self, frame: JsonObject) -> None:
        if "conversation" not in frame:
            for chat in self._chats.values():
                chat.on_frame(frame)
        elif frame["conversation"] in self._chats:
            self._chats[frame["conversation"]].on_frame(frame)
        else:
            self._early.append(frame)  # This frame arrived before `chat()` had processed the reply to `open`.


@asynccontextmanager
async def connect(
    url: str = "http://127.0.0.1:8765",
    token: str | Callable[[], str] | None = None,
    *,
    origin: str | None = None,
    time_zone: str | None = None,
    language: str | None = None,
) -> AsyncIterator[Client]:
    """`token` is an API token, or a user's, or a function that gives a fresh one.

    With `origin` and no token the script is a visitor, as a page of that origin would be.
    `time_zone`, such as "Asia/Tokyo", and `language`, such as "ja", are those of the person that it speaks for.
    """
    check_time_zone(time_zone)
    locale = {"time_zone": time_zone, "languages": [language] if language else []} if time_zone or language else {}
    link = Link(url, token, origin, locale)
    running = asyncio.create_task(link.run(*await link.open()))
    try:
        await asyncio.sleep(0)
        yield Client(link)
    finally:
        running.cancel()
        await asyncio.wait([running])

"""Having an app preview what a call would do, while someone is looking at its approval card."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from tabwire.core.conversations import calls
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import Tab
from tabwire.core.runs.conversations import Observer
from tabwire.core.tools import handles
from tabwire.errors import TabwireError
from tabwire.protocol.events import CallChanged, Event
from tabwire.protocol.frames import Preview, Previewed, PreviewEnd
from tabwire.protocol.shapes import Approval, Call

_MOST_CHARS = 500


@dataclass(slots=True)
class _Shown:
    conversation: Conversation
    call: Call
    app: str
    interrupt: str
    tab: Tab | None = None
    sending: asyncio.Task[None] | None = None


class Previews(Observer):
    def __init__(self, presence: Presence) -> None:
        self._presence = presence
        self._by_call: dict[str, _Shown] = {}
        self._by_app: dict[str, dict[str, _Shown]] = {}
        presence.tab_changed.subscribe(self._tab_changed)

    def changed(self, conversation: Conversation, events: list[Event]) -> None:
        for call in (event.call for event in events if isinstance(event, CallChanged) and event.call.app):
            assert call.app
            card = call.interrupt if isinstance(call.interrupt, Approval) else None
            seen = call.id in conversation.state.waiting and (
                conversation.subscribers.followers or calls.in_inbox(conversation, call)
            )
            shown = self._by_call.get(call.id)
            if shown and not (card and seen and shown.interrupt == card.id):
                self._end(shown)
            if card and seen and call.id not in self._by_call:
                shown = self._by_call[call.id] = _Shown(conversation, call, call.app.id, card.id)
                self._by_app.setdefault(shown.app, {})[card.id] = shown
                self._show(shown)

    def closed(self, conversation: Conversation) -> None:
        for shown in filter(None, map(self._by_call.get, conversation.state.calls)):
            self._end(shown)

    def receive(self, tab: Tab, frame: Previewed) -> None:
        for app in tab.apps.values():
            shown = self._by_app.get(app.ref.id, {}).get(frame.interrupt)
            call = shown.conversation.state.waiting.get(shown.call.id) if shown else None
            if shown and call and isinstance(call.interrupt, Approval) and call.interrupt.id == frame.interrupt:
                card = call.interrupt.model_copy(update={"preview": frame.text[:_MOST_CHARS]})
                if card != call.interrupt:
                    calls.change(shown.conversation, call, interrupt=card)

    def _tab_changed(self, tab: Tab) -> None:
        for app in tab.apps.values():
            for shown in self._by_app.get(app.ref.id, {}).values():
                self._show(shown)

    def _show(self, shown: _Shown) -> None:
        app = self._presence.apps.get(shown.app)
        command = app.commands.get(shown.call.name) if app else None
        if app and command and command.declaration.preview and app.tab is not shown.tab:
            shown.tab = app.tab
            shown.sending = asyncio.create_task(self._send(shown, app.tab, app.ref.name))

    async def _send(self, shown: _Shown, tab: Tab, app: str) -> None:
        with suppress(TabwireError):
            arguments = await handles.arguments_of(shown.conversation, shown.call)
            if self._by_call.get(shown.call.id) is shown:
                tab.send(Preview(interrupt=shown.interrupt, app=app, command=shown.call.name, arguments=arguments))

    def _end(self, shown: _Shown) -> None:
        del self._by_call[shown.call.id], self._by_app[shown.app][shown.interrupt]
        if not self._by_app[shown.app]:
            del self._by_app[shown.app]
        if shown.tab:
            shown.tab.send(PreviewEnd(interrupt=shown.interrupt))

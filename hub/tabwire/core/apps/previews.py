"""Having an app preview what a call would do, while someone is looking at its approval card."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from tabwire.core.conversations import calls
from tabwire.core.conversations.attachments import any_attached
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import Tab
from tabwire.core.runs.conversations import Observer
from tabwire.core.tools import handles
from tabwire.core.tools.file_arguments import has_files
from tabwire.errors import TabwireError
from tabwire.protocol.events import CallChanged, Event
from tabwire.protocol.frames import Preview, Previewed, PreviewEnd
from tabwire.protocol.shapes import Approval, Call, PreviewResult
from tabwire.values import JsonObject, new_id

_MOST_CHARS = 500
_ANSWER_SECONDS = 3


@dataclass(slots=True)
class _Shown:
    conversation: Conversation
    call: Call
    app: str
    interrupt: str
    tab: Tab | None = None
    sending: asyncio.Task[None] | None = None
    edit: "_Edit | None" = None


@dataclass(slots=True)
class _Edit:
    """Arguments that the person is trying out. What the app says of them goes to that person, and not on the card."""

    arguments: JsonObject | None
    ref: str
    answer: asyncio.Future[PreviewResult]


class Previews(Observer):
    def __init__(self, presence: Presence) -> None:
        self._presence = presence
        self._by_call: dict[str, _Shown] = {}
        self._by_app: dict[str, dict[str, _Shown]] = {}
        presence.tab_changed.subscribe(self._tab_changed)

    def changed(self, conversation: Conversation, events: list[Event]) -> None:
        for call in (event.call for event in events if isinstance(event, CallChanged) and event.call.app):
            assert call.app
            # Arguments that may hold another source's text reach the page only once they are approved.
            card = call.interrupt if isinstance(call.interrupt, Approval) and not call.interrupt.sources else None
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

    async def follow_edit(self, call: Call, arguments: JsonObject | None) -> PreviewResult:
        """Preview a waiting call with other arguments or, with None, with its own again."""
        if (shown := self._by_call.get(call.id)) is None:
            return PreviewResult()
        edit = shown.edit = _Edit(arguments, new_id(), asyncio.get_running_loop().create_future())
        if self._show(shown, again=True):
            await asyncio.wait([edit.answer], timeout=_ANSWER_SECONDS)
        return edit.answer.result() if edit.answer.done() else PreviewResult()

    def receive(self, tab: Tab, frame: Previewed) -> None:
        text, problem = (each and each[:_MOST_CHARS] for each in (frame.text, frame.problem))
        for app in tab.apps.values():
            if (shown := self._by_app.get(app.ref.id, {}).get(frame.interrupt)) is None:
                continue
            edit, call = shown.edit, shown.conversation.state.waiting.get(shown.call.id)
            if edit and frame.ref in (None, edit.ref) and not edit.answer.done():
                edit.answer.set_result(PreviewResult(text=text, problem=problem))
            if edit and (edit.arguments is not None or frame.ref not in (None, edit.ref)):
                continue
            if call and isinstance(call.interrupt, Approval) and call.interrupt.id == frame.interrupt:
                card = call.interrupt.model_copy(update={"preview": text, "problem": problem})
                if card != call.interrupt:
                    calls.change(shown.conversation, call, interrupt=card)

    def _tab_changed(self, tab: Tab) -> None:
        for app in tab.apps.values():
            for shown in self._by_app.get(app.ref.id, {}).values():
                self._show(shown)

    def _show(self, shown: _Shown, *, again: bool = False) -> bool:
        """False if there is nothing to send. A command that prepares its calls can check an edit with no preview."""
        app = self._presence.apps.get(shown.app)
        command = app.commands.get(shown.call.name) if app else None
        if not app or not command or (app.tab is shown.tab and not again):
            return False
        if not command.declaration.preview and not (again and command.declaration.prepares):
            return False
        shown.tab = app.tab
        shown.sending = asyncio.create_task(self._send(shown, app.tab, app.ref.name, shown.edit))
        return True

    async def _send(self, shown: _Shown, tab: Tab, app: str, edit: _Edit | None) -> None:
        with suppress(TabwireError):
            if (arguments := edit.arguments if edit else None) is None:
                arguments = await handles.arguments_of(shown.conversation, shown.call)
            if self._by_call.get(shown.call.id) is shown and shown.edit is edit:
                name, ref = shown.call.name, edit.ref if edit else None
                files = (any_attached(shown.conversation) and has_files(arguments)) or None
                tab.send(
                    Preview(interrupt=shown.interrupt, app=app, command=name, arguments=arguments, ref=ref, files=files)
                )

    def _end(self, shown: _Shown) -> None:
        del self._by_call[shown.call.id], self._by_app[shown.app][shown.interrupt]
        if not self._by_app[shown.app]:
            del self._by_app[shown.app]
        if shown.tab:
            shown.tab.send(PreviewEnd(interrupt=shown.interrupt))

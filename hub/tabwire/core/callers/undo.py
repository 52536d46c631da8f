"""Undoing a direct call from its receipt. That is for the person in whose page it ran, whoever asked for it."""

from contextlib import suppress

from tabwire.core.callers.logs import CallerLogs
from tabwire.core.chats.undo_requests import UndoRequests
from tabwire.core.conversations.conversation import Conversation, gone
from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import Tab
from tabwire.core.runs.conversations import Conversations
from tabwire.errors import NotFound
from tabwire.protocol.requests import UndoReceipt
from tabwire.protocol.shapes import Call
from tabwire.protocol.undo import UndoConflict

_MOST_LATER = 100


class ReceiptUndo:
    def __init__(self, requests: UndoRequests, conversations: Conversations, logs: CallerLogs, presence: Presence):
        self._requests = requests
        self._conversations = conversations
        self._logs = logs
        self._presence = presence

    async def undo(self, tab: Tab, request: UndoReceipt) -> UndoConflict | None:
        tab.person.require("approve")
        conversation = await self._conversations.get(request.conversation)
        own = await self._ran_here(tab, conversation, [request.call]) if conversation.header.kind == "caller" else []
        if not own:
            raise gone()
        later = await self._ran_here(tab, conversation, request.later)
        touched = await self._requests.calls(tab.person, conversation, own[0], later, request.overwrite)
        if touched is None:
            return None
        later = await self._ran_here(tab, conversation, [*request.later, *touched.later])
        return self._requests.conflict(tab.person, touched, later)

    async def _ran_here(self, tab: Tab, conversation: Conversation, ids: list[str]) -> list[Call]:
        """Those of the conversation's calls that ran in this page or its iframes."""
        found = []
        for id in list(dict.fromkeys(ids))[-_MOST_LATER:]:
            with suppress(NotFound):
                call = await self._logs.call(conversation, id)
                app = self._presence.find(tab.person, call.app.id) if call and call.app else None
                if call and app and tab.holds(app.tab):
                    found.append(call)
        return found

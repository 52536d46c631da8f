"""The conversations that one socket follows."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import cast

from tabwire.core.chats.views import ConversationView
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.hub import Hub
from tabwire.core.pairing.tabs import Tab
from tabwire.errors import TabwireError, TooLarge
from tabwire.protocol.frames import Events, HubFrame, Reopen
from tabwire.values import JsonObject

_EVENTS_PER_FRAME = 200


class Following:
    def __init__(self, hub: Hub, tab: Tab) -> None:
        self._hub = hub
        self._tab = tab
        self._catching_up: dict[str, object] = {}
        self._followers: dict[str, Callable[[HubFrame], None]] = {}
        self._warming: asyncio.Task[None] | None = None
        self.conversations: dict[str, Conversation] = {}

    def add(self, conversation: Conversation) -> None:
        self.leave(conversation.id)
        for id in [id for id, known in self.conversations.items() if known.closed]:
            self.leave(id)
        if len(self.conversations) >= self._hub.limits.open_conversations:
            raise TooLarge(f"A page may have {self._hub.limits.open_conversations} conversations open.")
        self.conversations[conversation.id] = conversation
        self.adopt()

    async def catch_up(self, conversation: Conversation, after: int) -> None:
        """Send the gap at the pace at which the client reads, then go live with nothing between."""
        attempt = self._catching_up[conversation.id] = object()
        view = await self._hub.views.conversation(self._tab.person, conversation)
        send = partial(self._send, view) if view.hides else self._tab.send
        if self._catching_up.get(conversation.id) is not attempt:
            return
        told = read = min(after, len(conversation.commits))
        while read < len(conversation.commits):
            events: list[dict[str, object]] = []
            seq = told
            while read < len(conversation.commits) and len(events) < _EVENTS_PER_FRAME:
                commit, read = conversation.commits[read], read + 1
                events += commit.events
                seq = commit.seq if commit.events else seq
            if events:
                send(conversation.subscribers.events(told, seq, events))
                told = seq
            await self._tab.wire.drained()
            if self._catching_up.get(conversation.id) is not attempt:
                return
        if conversation.closed:  # It went while this was not yet a follower, so it was not told.
            self._tab.send(Reopen(conversation=conversation.id))
        elif self.conversations.get(conversation.id) is conversation:
            self._followers[conversation.id] = send
            self._hub.conversations.follow(conversation, send, told)

    def _send(self, view: ConversationView, frame: HubFrame) -> None:
        if isinstance(frame, Events):
            stored = cast(list[JsonObject], frame.events)
            if (shown := view.events(stored)) is not stored:
                frame = frame.model_copy(update={"events": shown})
        self._tab.send(frame)

    def leave(self, id: str) -> None:
        self._catching_up.pop(id, None)
        if conversation := self.conversations.pop(id, None):
            self._hub.conversations.leave(conversation, self._followers.pop(id, self._tab.send))

    def leave_all(self) -> None:
        for id in list(self.conversations):
            self.leave(id)

    def adopt(self) -> None:
        """Pair the conversations with the apps that are in the page now."""
        here = self._hub.presence.in_page(self._tab)
        for conversation in self.conversations.values():
            if not conversation.closed and conversation.header.kind == "chat":
                self._hub.chats.adopt(self._tab.person, conversation, here, take_over=False)
                self.warm(conversation)

    def warm(self, conversation: Conversation) -> None:
        async def warm() -> None:
            with suppress(TabwireError):  # The first turn will say what is wrong.
                await self._hub.agent.warm(conversation, self._tab.person)

        if conversation.state.members and not conversation.state.runs:
            self._warming = asyncio.create_task(warm())

"""The conversations that one socket follows: replaying the events that it has missed, then sending new ones."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import cast

from tabwire.core.agent.turn import Agent
from tabwire.core.chats.chats import Chats
from tabwire.core.chats.views import ConversationView, Views
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import Tab
from tabwire.core.runs.conversations import Conversations
from tabwire.errors import TabwireError, TooLarge
from tabwire.limits import Limits
from tabwire.messages import phrase
from tabwire.protocol.frames import Events, HubFrame, Reopen
from tabwire.values import JsonObject

_EVENTS_PER_FRAME = 200


class Following:
    def __init__(
        self,
        tab: Tab,
        conversations: Conversations,
        chats: Chats,
        views: Views,
        presence: Presence,
        agent: Agent,
        limits: Limits,
    ) -> None:
        self._tab = tab
        self._conversations = conversations
        self._chats = chats
        self._views = views
        self._presence = presence
        self._agent = agent
        self._limits = limits
        self._catching_up: dict[str, object] = {}
        self._followers: dict[str, Callable[[HubFrame], None]] = {}
        self._warming: asyncio.Task[None] | None = None
        self.conversations: dict[str, Conversation] = {}

    def add(self, conversation: Conversation) -> None:
        self.leave(conversation.id)
        for id in [id for id, known in self.conversations.items() if known.closed]:
            self.leave(id)
        if len(self.conversations) >= self._limits.open_conversations:
            raise TooLarge(phrase("limit.open_conversations", most=self._limits.open_conversations))
        self.conversations[conversation.id] = conversation
        self.adopt()

    async def catch_up(self, conversation: Conversation, after: int) -> None:
        """Replay the events after `after` as fast as the client reads them, then subscribe without a gap."""
        attempt = self._catching_up[conversation.id] = object()
        view = await self._views.conversation(self._tab.person, conversation)
        send = partial(self._send, view) if view.hides else self._tab.send
        if self._catching_up.get(conversation.id) is not attempt:
            return
        sent = read = min(after, conversation.last_seq)
        while commits := conversation.commits_after(read):
            events: list[dict[str, object]] = []
            seq = sent
            for commit in commits:
                events += commit.events
                read, seq = commit.seq, commit.seq if commit.events else seq
                if len(events) >= _EVENTS_PER_FRAME:
                    break
            if events:
                send(conversation.subscribers.events(sent, seq, events))
                sent = seq
            await self._tab.wire.drained()
            if self._catching_up.get(conversation.id) is not attempt:
                return
        if conversation.closed:  # It closed during the replay, before this socket had subscribed.
            self._tab.send(Reopen(conversation=conversation.id))
        elif self.conversations.get(conversation.id) is conversation:
            self._followers[conversation.id] = send
            self._conversations.follow(conversation, send, sent)

    def _send(self, view: ConversationView, frame: HubFrame) -> None:
        if isinstance(frame, Events):
            stored = cast(list[JsonObject], frame.events)
            if (shown := view.events(stored)) is not stored:
                frame = frame.model_copy(update={"events": shown})
        self._tab.send(frame)

    def leave(self, id: str) -> None:
        self._catching_up.pop(id, None)
        if conversation := self.conversations.pop(id, None):
            self._conversations.leave(conversation, self._followers.pop(id, self._tab.send))

    def leave_all(self) -> None:
        for id in list(self.conversations):
            self.leave(id)

    def adopt(self) -> None:
        """Pair the conversations with the apps that are in the page now."""
        here = self._presence.in_page(self._tab)
        for conversation in self.conversations.values():
            if not conversation.closed and conversation.header.kind == "chat":
                self._chats.adopt(self._tab.person, conversation, here, take_over=False)
                self.warm(conversation)

    def warm(self, conversation: Conversation) -> None:
        async def warm() -> None:
            with suppress(TabwireError):  # The first turn will say what is wrong.
                await self._agent.warm(conversation, self._tab.person)

        if conversation.state.members and not conversation.state.runs:
            self._warming = asyncio.create_task(warm())

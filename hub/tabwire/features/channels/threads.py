"""A channel's conversations as their senders see them, with the delivery status of each reply."""

from typing import Literal

from sqlalchemy import RowMapping, func, select

from tabwire.clock import Clock
from tabwire.core.definitions.library import Library
from tabwire.core.runs.conversations import Conversations
from tabwire.core.runs.engine import Engine
from tabwire.documented import Documented
from tabwire.errors import NotFound
from tabwire.features.channels.adapter import AdapterFor, Delivery, ReplyButton
from tabwire.features.channels.spec import Channel
from tabwire.features.channels.tables import channel_outbox as outbox
from tabwire.features.channels.tables import channel_threads as threads
from tabwire.messages import phrase
from tabwire.store.database import Database
from tabwire.store.tables.conversations import conversations

_LISTED = 200
_WRITERS: dict[str, Literal["sender", "bot", "staff", "hub"]] = {"staff": "staff", "system": "hub"}


class Thread(Documented):
    conversation: str
    sender: str
    address: str
    name: str
    trial: bool
    active_at: int
    failed: int
    """Replies that could not be delivered, or are held until the sender writes again."""


class ThreadLine(Documented):
    inbound: bool
    by: Literal["sender", "bot", "staff", "hub"]
    text: str
    buttons: list[ReplyButton] = []
    """Those that can still be pressed."""
    status: Delivery | None = None
    error: str | None = None


class ThreadView(Documented):
    conversation: str
    lines: list[ThreadLine]
    busy: bool
    with_staff: bool
    failure: str | None
    """Why the last turn failed, which the sender is not told."""
    window_closes_at: int | None
    """After this, replies are held until the sender writes again. None if the service has no such window."""
    window_closed: bool


class Threads:
    def __init__(
        self,
        database: Database,
        library: Library,
        conversations: Conversations,
        engine: Engine,
        adapter_for: AdapterFor,
        clock: Clock,
    ) -> None:
        self._library = library
        self._adapter_for = adapter_for
        self._database = database
        self._conversations = conversations
        self._engine = engine
        self._clock = clock

    async def listed(self, channel: str, sender: str | None) -> list[Thread]:
        """The channel's conversations, most recently active first."""
        lost = (outbox.c.conversation == threads.c.conversation) & outbox.c.status.in_(("failed", "held"))
        query = (
            select(
                threads, conversations.c.active_at, select(func.count()).where(lost).scalar_subquery().label("failed")
            )
            .join(conversations)
            .where(threads.c.channel == channel, ~self._conversations.logs.expired(self._clock()))
        )
        if sender is not None:
            query = query.where((threads.c.sender == sender) | (threads.c.address == sender), ~threads.c.trial)
        rows = await self._database.rows(query.order_by(conversations.c.active_at.desc()).limit(_LISTED))
        return [Thread.model_validate(dict(row)) for row in rows]

    async def view(self, channel: str, id: str) -> ThreadView:
        own = select(threads).where(threads.c.conversation == id, threads.c.channel == channel)
        if not (found := await self._database.rows(own)):
            raise NotFound(phrase("channels.no_such_conversation"))
        conversation = await self._conversations.get(id)
        replies = await self._database.rows(select(outbox).where(outbox.c.conversation == id))
        cards = [call.interrupt for call in conversation.state.waiting.values() if call.interrupt]
        lines = {
            (commit.seq, 0, at): ThreadLine(inbound=True, by="sender", text=event["text"])
            for commit in conversation.commits
            for at, event in enumerate(commit.events)
            if event["type"] == "message" and event["role"] == "user"
        }
        for row in replies:
            buttons = row["buttons"] if any(card.id == row["source"] for card in cards) else []
            message = conversation.state.messages.get(row["source"])
            line = ThreadLine(
                inbound=False,
                by=_WRITERS.get(message.role if message else "", "bot"),
                text=row["text"],
                buttons=buttons,
                status=row["status"],
                error=row["error"],
            )
            lines[row["seq"], 1, row["part"]] = line
        last = next(reversed(conversation.state.endings.values()), None)
        closes = self._window_closes_at(found[0])
        return ThreadView(
            conversation=id,
            lines=[lines[place] for place in sorted(lines)][-_LISTED:],
            busy=bool(self._engine.active(conversation)),
            with_staff=any(getattr(card, "role", None) for card in cards),
            failure=last.error if last else None,
            window_closes_at=closes,
            window_closed=closes is not None and closes <= self._clock(),
        )

    def _window_closes_at(self, thread: RowMapping) -> int | None:
        entry = self._library.find("channel", thread["channel"])
        if thread["trial"] or entry is None or not isinstance(entry.published, Channel):
            return None
        return self._adapter_for(entry.published).window_closes_at(thread["heard_at"])

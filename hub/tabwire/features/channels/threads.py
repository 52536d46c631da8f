"""A channel's conversations as their senders see them, with what became of each reply."""

from typing import Literal

from sqlalchemy import func, select

from tabwire.core.hub import Hub
from tabwire.documented import Documented
from tabwire.errors import NotFound
from tabwire.features.channels.tables import channel_outbox as outbox
from tabwire.features.channels.tables import channel_threads as threads
from tabwire.store.tables.conversations import conversations

Delivery = Literal["queued", "sending", "sent", "delivered", "read", "failed"]

_LISTED = 200


class ReplyButton(Documented):
    id: str
    title: str


class Thread(Documented):
    conversation: str
    sender: str
    address: str
    name: str
    trial: bool
    active_at: int
    failed: int
    """Replies that could not be delivered."""


class ThreadLine(Documented):
    inbound: bool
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


async def listed(hub: Hub, channel: str, sender: str | None) -> list[Thread]:
    """Newest first."""
    lost = (outbox.c.conversation == threads.c.conversation) & (outbox.c.status == "failed")
    query = (
        select(threads, conversations.c.active_at, select(func.count()).where(lost).scalar_subquery().label("failed"))
        .join(conversations)
        .where(threads.c.channel == channel, ~hub.conversations.logs.expired(hub.clock()))
    )
    if sender is not None:
        query = query.where((threads.c.sender == sender) | (threads.c.address == sender), ~threads.c.trial)
    rows = await hub.database.rows(query.order_by(conversations.c.active_at.desc()).limit(_LISTED))
    return [Thread.model_validate(dict(row)) for row in rows]


async def view(hub: Hub, channel: str, id: str) -> ThreadView:
    if await hub.database.scalar(select(threads.c.channel).where(threads.c.conversation == id)) != channel:
        raise NotFound("This channel has no such conversation. It may have expired.")
    conversation = await hub.conversations.get(id)
    replies = await hub.database.rows(select(outbox).where(outbox.c.conversation == id))
    cards = [call.interrupt for call in conversation.state.waiting.values() if call.interrupt]
    lines = {
        (commit.seq, 0, at): ThreadLine(inbound=True, text=event["text"])
        for commit in conversation.commits
        for at, event in enumerate(commit.events)
        if event["type"] == "message" and event["role"] == "user"
    }
    for row in replies:
        buttons = row["buttons"] if any(card.id == row["source"] for card in cards) else []
        line = ThreadLine(inbound=False, text=row["text"], buttons=buttons, status=row["status"], error=row["error"])
        lines[row["seq"], 1, row["part"]] = line
    last = next(reversed(conversation.state.endings.values()), None)
    return ThreadView(
        conversation=id,
        lines=[lines[place] for place in sorted(lines)][-_LISTED:],
        busy=bool(hub.engine.active(conversation)),
        with_staff=any(getattr(card, "role", None) for card in cards),
        failure=last.error if last else None,
    )

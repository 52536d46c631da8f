"""Sending replies. They are copied from the event log to an outbox table, and sent from there in order.

Both steps use compare-and-set in the database, so any node may do either, and no two nodes do the same one.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from sqlalchemy import Connection, RowMapping, delete, func, insert, select, update

from tabwire.clock import Clock
from tabwire.core.chats.restoring import RESTORED
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.staffing import THREAD_OF
from tabwire.core.definitions.library import Library
from tabwire.core.runs.conversations import Observer
from tabwire.errors import NotFound, TabwireError
from tabwire.features.channels.adapter import (
    SEND_SECONDS,
    Adapter,
    AdapterFor,
    Delivery,
    Outgoing,
    Receipt,
    ReplyButton,
    SendFailure,
)
from tabwire.features.channels.keyed_queue import AT_ONCE, KeyedQueue
from tabwire.features.channels.receiver import channel_for
from tabwire.features.channels.spec import Channel, translations_of
from tabwire.features.channels.tables import channel_arrivals
from tabwire.features.channels.tables import channel_outbox as outbox
from tabwire.features.channels.tables import channel_threads as threads
from tabwire.features.channels.wording import outgoing_for
from tabwire.limits import Limits
from tabwire.net import RequestFailed
from tabwire.protocol.events import Event
from tabwire.store.database import Database
from tabwire.store.logs import Logs
from tabwire.store.tables.conversations import log
from tabwire.values import JsonObject, new_id

logger = logging.getLogger(__name__)

MOST_ATTEMPTS = 8
_LONGEST_WAIT_SECONDS = 3600
_MOST_WAITING = 10_000
_LEASE_MS = (SEND_SECONDS + 25) * 1000
_UNSENT = outbox.c.due_at.is_not(None)


class Outbox(Observer):
    def __init__(
        self, database: Database, library: Library, logs: Logs, adapter_for: AdapterFor, limits: Limits, clock: Clock
    ) -> None:
        self._database = database
        self._library = library
        self._logs = logs
        self._adapter_for = adapter_for
        self._limits = limits
        self._clock = clock
        self._began = False
        self._queue = KeyedQueue(self._flush, _MOST_WAITING)
        self._slots: defaultdict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(AT_ONCE))
        """One limit for each channel, so that a service that hangs does not hold up the other channels."""

    def changed(self, conversation: Conversation, events: list[Event]) -> None:
        if events and THREAD_OF.get(conversation):
            self._queue.wake(conversation.id)

    async def poll(self) -> None:
        """Send the replies that are due."""
        if not self._began and self._logs.leases is None:
            # With a single node, the process that was sending these has stopped.
            await self._database.execute(update(outbox).where(_UNSENT, outbox.c.status == "sending").values(due_at=0))
        self._began = True
        earlier = outbox.alias()
        blocked = select(earlier.c.id).where(
            earlier.c.conversation == outbox.c.conversation, earlier.c.due_at > self._clock()
        )
        due = select(outbox.c.conversation).where(outbox.c.due_at <= self._clock(), ~blocked.exists())
        for row in await self._database.rows(due.distinct()):
            self._queue.wake(row["conversation"])

    async def recover(self) -> None:
        """Find replies that are in the event log but not in the outbox, because a hub stopped in between."""
        unread = select(log.c.seq).where(log.c.conversation == threads.c.conversation, log.c.seq > threads.c.posted)
        for row in await self._database.rows(select(threads.c.conversation).where(unread.exists())):
            self._queue.wake(row["conversation"])

    async def record_receipts(self, channel: Channel, receipts: Sequence[Receipt]) -> None:
        """Receipts come in any order, and a status only ever advances."""
        order = get_args(Delivery)
        own = select(threads.c.channel).where(threads.c.conversation == outbox.c.conversation).scalar_subquery()

        def write(connection: Connection) -> None:
            for receipt in receipts:
                before = order[: order.index("delivered" if receipt.status == "failed" else receipt.status)]
                row = update(outbox).where(outbox.c.id == receipt.id, own == channel.name, outbox.c.status.in_(before))
                connection.execute(row.values(status=receipt.status, error=receipt.error, due_at=None))

        await self._database.transact(write)

    async def close(self) -> None:
        await self._queue.close()

    async def _flush(self, id: str) -> None:
        if not self._began:
            await self.poll()
        for thread in await self._database.rows(select(threads).where(threads.c.conversation == id)):
            try:
                channel = channel_for(self._library, thread["channel"], trial=thread["trial"])
            except NotFound:
                return  # It has been deleted. Its unsent replies expire with the conversation.
            adapter = self._adapter_for(channel)
            async with self._slots[channel.name]:
                await self._release_held(thread, adapter)
                await self._enqueue(thread, channel, adapter)
                while not self._queue.closing and await self._send_next(thread, adapter):
                    pass

    def _is_closed(self, thread: RowMapping, adapter: Adapter) -> bool:
        closes = adapter.window_closes_at(thread["heard_at"])
        return closes is not None and closes <= self._clock()

    async def _release_held(self, thread: RowMapping, adapter: Adapter) -> None:
        held = (outbox.c.conversation == thread["conversation"]) & (outbox.c.status == "held")
        is_open = adapter.window_hours and not self._is_closed(thread, adapter)
        if is_open and await self._database.scalar(select(outbox.c.id).where(held).limit(1)):
            await self._database.execute(update(outbox).where(held).values(status="queued", due_at=0))

    async def _enqueue(self, thread: RowMapping, channel: Channel, adapter: Adapter) -> None:
        id, posted = thread["conversation"], thread["posted"]
        unread = select(log.c.seq, log.c.events).where(log.c.conversation == id, log.c.seq > posted)
        commits = await self._database.rows(unread.order_by(log.c.seq))
        translations = translations_of(channel, self._library)
        texts = channel.texts.translated(translations)
        said = [
            (c["seq"], *each)
            for c in commits
            for event in c["events"]
            if (each := outgoing_for(event, texts, translations))
        ]
        # A trial's reply is shown in the Studio and never sent.
        state = {"status": "delivered"} if thread["trial"] else {"status": "queued", "due_at": 0}

        def write(connection: Connection) -> None:
            cursor = update(threads).where(threads.c.conversation == id, threads.c.posted == posted)
            if not connection.execute(cursor.values(posted=commits[-1]["seq"])).rowcount:
                return
            part = 0
            for seq, source, message in said:
                same = (outbox.c.conversation == id) & (outbox.c.source == source)
                covered = connection.scalar(select(func.max(outbox.c.covers)).where(same)) or 0
                rest = message.text[covered:].strip()
                for each in adapter.fit(replace(message, text=rest)) if rest else []:
                    place = {"conversation": id, "seq": seq, "part": (part := part + 1), "id": new_id()}
                    content = {"text": each.text, "buttons": [button.model_dump() for button in each.buttons]}
                    origin = {"source": source, "covers": len(message.text)}
                    connection.execute(insert(outbox).values(**place, **content, **origin, **state, attempts=0))

        if commits:
            await self._database.transact(write)

    async def _send_next(self, thread: RowMapping, adapter: Adapter) -> bool:
        """False if there is nothing more to send for now."""
        unsent = select(outbox).where(outbox.c.conversation == thread["conversation"], _UNSENT)
        rows = await self._database.rows(unsent.order_by(outbox.c.seq, outbox.c.part).limit(1))
        now = self._clock()
        if not rows or (row := rows[0])["due_at"] > now:
            return False
        this, attempt = update(outbox).where(outbox.c.id == row["id"], _UNSENT), row["attempts"] + 1
        claim = this.where(outbox.c.attempts == row["attempts"])
        if row["status"] == "sending":  # Its sender's lease has run out.
            lost = SendFailure("The hub stopped while it was sending this.", transient=True, in_doubt=True)
            return bool(await self._database.execute(claim.values(self._after_attempt(lost, row["attempts"], adapter))))
        if self._is_closed(thread, adapter):  # WhatsApp would accept it, and drop it later.
            return bool(await self._database.execute(claim.values(status="held", due_at=None)))
        if not await self._database.execute(claim.values(status="sending", attempts=attempt, due_at=now + _LEASE_MS)):
            return False
        message = Outgoing(row["text"], [ReplyButton(**button) for button in row["buttons"]])
        try:
            failure = await adapter.send(row["id"], thread["conversation"], thread["address"], message)
        except RequestFailed as error:
            failure = SendFailure(error.cause, transient=True, in_doubt=error.sent)
        except TabwireError as error:  # Such as a missing secret, which someone may be about to set.
            failure = SendFailure(str(error), transient=True)
        state = self._after_attempt(failure, attempt, adapter)
        if state["status"] == "failed":
            logger.error(
                "A reply on the channel %s was given up. Its screen in the Studio says why.", thread["channel"]
            )
        await self._database.execute(this.where(outbox.c.attempts == attempt).values(state))
        return True

    def _after_attempt(self, failure: SendFailure | None, attempt: int, adapter: Adapter) -> JsonObject:
        if failure is None:
            return {"status": "sent", "due_at": None, "error": None}
        if not failure.transient or attempt >= MOST_ATTEMPTS:
            return {"status": "failed", "due_at": None, "error": failure.reason}
        least = max(failure.retry_after, adapter.receipt_seconds if failure.in_doubt else 0)
        wait = min(max(self._limits.retry_seconds * 4 ** (attempt - 1), least), _LONGEST_WAIT_SECONDS)
        return {"status": "queued", "due_at": self._clock() + round(wait * 1000), "error": failure.reason}


def drop_traffic(connection: Connection) -> None:
    """After a backup is restored, the messages that were in flight are neither answered nor sent again."""
    connection.execute(delete(channel_arrivals))
    unsent = _UNSENT | (outbox.c.status == "held")
    connection.execute(update(outbox).where(unsent).values(status="failed", due_at=None, error=RESTORED))
    last = select(func.max(log.c.seq)).where(log.c.conversation == threads.c.conversation).scalar_subquery()
    connection.execute(update(threads).values(posted=func.coalesce(last, 0)))

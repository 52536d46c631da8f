"""Sending replies. They are read from the log into an outbox, and leave that in order, one at a time.

Both steps are compare-and-set in the database, so any node may take either, and no two take the same.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from sqlalchemy import Connection, RowMapping, func, insert, select, update

from tabwire.core.conversations.conversation import Conversation
from tabwire.core.hub import Hub
from tabwire.core.runs.conversations import Observer
from tabwire.errors import NotFound, TabwireError
from tabwire.features.channels.adapter import SEND_SECONDS, Outgoing, Receipt, Refusal, Wire
from tabwire.features.channels.adapters import wire_of
from tabwire.features.channels.keyed_queue import AT_ONCE, KeyedQueue
from tabwire.features.channels.senders import THREAD_OF, channel_for
from tabwire.features.channels.spec import Channel
from tabwire.features.channels.tables import channel_outbox as outbox
from tabwire.features.channels.tables import channel_threads as threads
from tabwire.features.channels.threads import Delivery, ReplyButton
from tabwire.features.channels.wording import worded
from tabwire.net import RequestFailed
from tabwire.protocol.events import Event
from tabwire.store.tables.conversations import log
from tabwire.values import JsonObject, new_id

logger = logging.getLogger(__name__)

MOST_ATTEMPTS = 8
_LONGEST_WAIT_SECONDS = 3600
_MOST_WAITING = 10_000
_CLAIM = (SEND_SECONDS + 25) * 1000
_UNSENT = outbox.c.due_at.is_not(None)


class Courier(Observer):
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._database = hub.database
        self._began = False
        self.lanes = KeyedQueue(self._serve, _MOST_WAITING)
        self._turns: defaultdict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(AT_ONCE))
        """For each channel, so that one whose far end hangs does not hold up the others."""

    def changed(self, conversation: Conversation, events: list[Event]) -> None:
        if events and THREAD_OF.get(conversation):
            self.lanes.wake(conversation.id)

    async def look(self) -> None:
        """Send what has become due."""
        if not self._began and self._hub.conversations.logs.leases is None:
            # With one node, whoever claimed these is gone.
            await self._database.execute(update(outbox).where(_UNSENT, outbox.c.status == "sending").values(due_at=0))
        self._began = True
        earlier = outbox.alias()
        blocked = select(earlier.c.id).where(
            earlier.c.conversation == outbox.c.conversation, earlier.c.due_at > self._hub.clock()
        )
        due = select(outbox.c.conversation).where(outbox.c.due_at <= self._hub.clock(), ~blocked.exists())
        for row in await self._database.rows(due.distinct()):
            self.lanes.wake(row["conversation"])

    async def recover(self) -> None:
        """Find replies that were stored by a hub that stopped before it could post them."""
        unread = select(log.c.seq).where(log.c.conversation == threads.c.conversation, log.c.seq > threads.c.posted)
        for row in await self._database.rows(select(threads.c.conversation).where(unread.exists())):
            self.lanes.wake(row["conversation"])

    async def note(self, channel: Channel, receipts: Sequence[Receipt]) -> None:
        """Receipts come in any order, and a status never goes back."""
        order = get_args(Delivery)
        own = select(threads.c.channel).where(threads.c.conversation == outbox.c.conversation).scalar_subquery()

        def write(connection: Connection) -> None:
            for receipt in receipts:
                before = order[: order.index("delivered" if receipt.status == "failed" else receipt.status)]
                row = update(outbox).where(outbox.c.id == receipt.id, own == channel.name, outbox.c.status.in_(before))
                connection.execute(row.values(status=receipt.status, error=receipt.error, due_at=None))

        await self._database.transact(write)

    async def _serve(self, id: str) -> None:
        if not self._began:
            await self.look()
        for thread in await self._database.rows(select(threads).where(threads.c.conversation == id)):
            try:
                channel = channel_for(self._hub.library, thread["channel"], trial=thread["trial"])
            except NotFound:
                return  # It has been deleted. What it had to send expires with the conversation.
            wire = wire_of(self._hub, channel)
            async with self._turns[channel.name]:
                await self._post(thread, channel, wire)
                while not self.lanes.closing and await self._send_next(thread, wire):
                    pass

    async def _post(self, thread: RowMapping, channel: Channel, wire: Wire) -> None:
        id, posted = thread["conversation"], thread["posted"]
        unread = select(log.c.seq, log.c.events).where(log.c.conversation == id, log.c.seq > posted)
        commits = await self._database.rows(unread.order_by(log.c.seq))
        said = [(c["seq"], *each) for c in commits for event in c["events"] if (each := worded(event, channel.texts))]
        # A trial's reply goes no further than the Studio.
        fate = {"status": "delivered"} if thread["trial"] else {"status": "queued", "due_at": 0}

        def write(connection: Connection) -> None:
            cursor = update(threads).where(threads.c.conversation == id, threads.c.posted == posted)
            if not connection.execute(cursor.values(posted=commits[-1]["seq"])).rowcount:
                return
            part = 0
            for seq, source, message in said:
                same = (outbox.c.conversation == id) & (outbox.c.source == source)
                covered = connection.scalar(select(func.max(outbox.c.covers)).where(same)) or 0
                rest = message.text[covered:].strip()
                for each in wire.fit(replace(message, text=rest)) if rest else []:
                    place = {"conversation": id, "seq": seq, "part": (part := part + 1), "id": new_id()}
                    content = {"text": each.text, "buttons": [button.model_dump() for button in each.buttons]}
                    origin = {"source": source, "covers": len(message.text)}
                    connection.execute(insert(outbox).values(**place, **content, **origin, **fate, attempts=0))

        if commits:
            await self._database.transact(write)

    async def _send_next(self, thread: RowMapping, wire: Wire) -> bool:
        """False if there is nothing more to send for now."""
        unsent = select(outbox).where(outbox.c.conversation == thread["conversation"], _UNSENT)
        rows = await self._database.rows(unsent.order_by(outbox.c.seq, outbox.c.part).limit(1))
        now = self._hub.clock()
        if not rows or (row := rows[0])["due_at"] > now:
            return False
        this, attempt = update(outbox).where(outbox.c.id == row["id"], _UNSENT), row["attempts"] + 1
        claim = this.where(outbox.c.attempts == row["attempts"])
        if row["status"] == "sending":  # Whoever was sending it has stopped.
            lost = Refusal("The hub stopped while it was sending this.", transient=True, in_doubt=True)
            return bool(await self._database.execute(claim.values(self._fate(lost, row["attempts"], wire))))
        if not await self._database.execute(claim.values(status="sending", attempts=attempt, due_at=now + _CLAIM)):
            return False
        message = Outgoing(row["text"], [ReplyButton(**button) for button in row["buttons"]])
        try:
            refusal = await wire.send(row["id"], thread["conversation"], thread["address"], message)
        except RequestFailed as error:
            refusal = Refusal(error.cause, transient=True, in_doubt=error.sent)
        except TabwireError as error:  # Such as a missing secret, which someone may be about to set.
            refusal = Refusal(str(error), transient=True)
        fate = self._fate(refusal, attempt, wire)
        if fate["status"] == "failed":
            logger.error(
                "A reply on the channel %s was given up. Its screen in the Studio says why.", thread["channel"]
            )
        await self._database.execute(this.where(outbox.c.attempts == attempt).values(fate))
        return True

    def _fate(self, refusal: Refusal | None, attempt: int, wire: Wire) -> JsonObject:
        if refusal is None:
            return {"status": "sent", "due_at": None, "error": None}
        if not refusal.transient or attempt >= MOST_ATTEMPTS:
            return {"status": "failed", "due_at": None, "error": refusal.reason}
        least = max(refusal.retry_after, wire.receipt_seconds if refusal.in_doubt else 0)
        wait = min(max(self._hub.limits.retry_seconds * 4 ** (attempt - 1), least), _LONGEST_WAIT_SECONDS)
        return {"status": "queued", "due_at": self._hub.clock() + round(wait * 1000), "error": refusal.reason}

"""Messages between nodes, over Redis pub/sub. Delivery is best effort: durable state is in the database."""

import asyncio
import logging
from collections.abc import Callable
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

import msgpack

from tabwire.errors import Invalid
from tabwire.limits import MIB
from tabwire.messages import phrase
from tabwire.values import Json, new_id

if TYPE_CHECKING:
    from redis.asyncio.client import PubSub

logger = logging.getLogger(__name__)

ALL = "all"
_RETRY_SECONDS = 0.25
_QUIET_SECONDS = 2
_TIMEOUT_SECONDS = 10
_PUBLISHED_BYTES = MIB
"""Redis hangs up on a subscriber that is 32 MiB behind. Larger batches are stored under a key that expires."""
_PARKED_SECONDS = 60

Receiver = Callable[..., None]
"""Called with the sending node's id, followed by the parts of its message."""


class _Batch(NamedTuple):
    to: str
    messages: list[bytes]
    counted: Callable[[int], None] | None


class Bus:
    """One node's messages arrive in the order in which it sent them."""

    def __init__(self, url: str, node: str) -> None:
        try:
            from redis.asyncio import Redis

            self._redis = Redis.from_url(url, socket_timeout=_TIMEOUT_SECONDS, retry=_no_retry())
        except ImportError:
            raise Invalid(phrase("cluster.needs_extra")) from None
        except ValueError:
            raise Invalid(phrase("cluster.bad_redis_url")) from None
        # Redis shares channels between its numbered databases, so two hubs on one server need the number in the name.
        self._prefix = f"tabwire:{self._redis.connection_pool.connection_kwargs.get('db', 0)}:"
        self._node = node
        self._heard_from: set[str] = set()
        self._draining: set[str] = set()
        self._outgoing: list[_Batch] = []
        self._changes: list[tuple[bool, str]] = []
        """Channels to subscribe to (True) or to leave, in order."""
        self._confirmations: dict[str, Callable[[], None]] = {}
        self._pending = asyncio.Event()
        self.connected = asyncio.Event()

    def reachable(self) -> set[str]:
        """This node and, while Redis is connected, every node that has sent a message and is not lost or draining."""
        return {self._node, *(self._heard_from - self._draining if self.connected.is_set() else ())}

    def heard_from(self) -> set[str]:
        return set(self._heard_from)

    def forget(self, node: str) -> None:
        self._heard_from.discard(node)
        self._draining.discard(node)

    def avoid(self, node: str) -> None:
        self._draining.add(node)

    def subscribe(self, channel: str, confirmed: Callable[[], None]) -> None:
        """This lasts only as long as the present connection."""
        self._confirmations[self._prefix + channel] = confirmed
        self._change(channel, subscribing=True)

    def unsubscribe(self, channel: str) -> None:
        self._confirmations.pop(self._prefix + channel, None)
        self._change(channel, subscribing=False)

    def _change(self, channel: str, *, subscribing: bool) -> None:
        if self.connected.is_set():
            self._changes.append((subscribing, self._prefix + channel))
            self._pending.set()

    async def send_last(self, *message: Json) -> None:
        """Send this to all, and wait until Redis has taken it, and so everything before it."""
        if self.connected.is_set():
            taken = asyncio.Event()
            self.send(ALL, *message, counted=lambda _: taken.set())
            await taken.wait()

    def send(self, to: str, *message: Json, counted: Callable[[int], None] | None = None) -> None:
        """`to` is a node or a channel. `counted` is told how many nodes, this one included, were listening there."""
        if not self.connected.is_set():
            return
        try:
            packed = msgpack.packb(message)
        except (ValueError, TypeError, OverflowError) as error:
            logger.error("A message for another node was dropped (%s).", type(error).__name__)
            return
        if counted or not self._outgoing or self._outgoing[-1].to != to:
            self._outgoing.append(_Batch(to, [], counted))
        self._outgoing[-1].messages.append(packed)
        self._pending.set()

    async def run(self, receive: Receiver, joined: Callable[[], None]) -> None:
        """`joined` is called on each new connection: messages to and from this node may have been lost before it."""
        warned = False
        try:
            while _not_cancelled():
                error = await self._until_broken(receive, joined)
                if self.connected.is_set() or not warned:
                    logger.warning("Redis cannot be reached (%s). Trying again.", type(error).__name__)
                warned = True
                self.connected.clear()
                self._outgoing, self._changes, self._confirmations = [], [], {}
                await self._redis.connection_pool.disconnect()
                await asyncio.sleep(_RETRY_SECONDS)
        finally:
            await self._redis.aclose()

    async def _until_broken(self, receive: Receiver, joined: Callable[[], None]) -> BaseException | None:
        """Not a TaskGroup: on Python 3.11 a child's failure leaves its parent marked as cancelled."""
        subscription = self._redis.pubsub()
        tasks = [
            asyncio.create_task(self._listen(subscription, receive, joined)),
            asyncio.create_task(self._publish(subscription)),
        ]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            return done.pop().exception()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _listen(self, subscription: "PubSub", receive: Receiver, joined: Callable[[], None]) -> None:
        async with subscription:
            await subscription.subscribe(self._prefix + self._node, self._prefix + ALL)
            heard = asyncio.get_running_loop().time()
            while _not_cancelled():
                message = await subscription.get_message(timeout=_QUIET_SECONDS)
                now = asyncio.get_running_loop().time()
                if message is None:
                    if now - heard > _TIMEOUT_SECONDS:
                        raise TimeoutError
                    await subscription.ping()
                    continue
                heard = now
                if message["type"] == "subscribe":
                    if (channel := message["channel"].decode()) == self._prefix + ALL:
                        self.connected.set()
                        joined()
                    elif confirmed := self._confirmations.pop(channel, None):
                        confirmed()
                elif message["type"] == "message":
                    sender, batch = msgpack.unpackb(message["data"])
                    if sender != self._node:
                        alone = message["channel"].decode() == self._prefix + self._node
                        messages = await self._fetch(batch, alone) if isinstance(batch, str) else batch
                        self._deliver(receive, sender, messages)

    async def _fetch(self, key: str, alone: bool) -> list[bytes]:
        if (parked := await self._redis.get(key)) is None:
            raise LookupError  # Connecting again is how a node makes up for what it has missed.
        if alone:
            await self._redis.delete(key)
        return list(msgpack.unpackb(parked))

    def _deliver(self, receive: Receiver, sender: str, messages: list[bytes]) -> None:
        for message in messages:
            self._heard_from.add(sender)
            try:
                receive(sender, *msgpack.unpackb(message))
            except Exception:
                logger.exception("A message from another node could not be handled.")

    async def _publish(self, subscription: "PubSub") -> None:
        while _not_cancelled() and await self._pending.wait():
            self._pending.clear()
            changes, self._changes = self._changes, []
            for subscribing, run in groupby(changes, lambda change: change[0]):
                channels = [channel for _, channel in run]
                await (subscription.subscribe(*channels) if subscribing else subscription.unsubscribe(*channels))
            outgoing, self._outgoing = self._outgoing, []
            counting = {}
            pipeline, room = self._redis.pipeline(transaction=False), _PUBLISHED_BYTES
            for to, messages, counted in outgoing:
                batch: str | list[bytes] = messages
                if (room := room - sum(map(len, messages))) < 0:
                    batch = f"{self._prefix}parked:{new_id()}"
                    pipeline.set(batch, msgpack.packb(messages), ex=_PARKED_SECONDS)
                if counted:
                    counting[len(pipeline)] = counted
                pipeline.publish(self._prefix + to, msgpack.packb([self._node, batch]))
            results = await pipeline.execute()
            for place, tell in counting.items():
                tell(results[place])


def _not_cancelled() -> bool:
    """Before Python 3.12 the library loses a cancellation that comes as a write ends. The node would never stop."""
    task = asyncio.current_task()
    return not (task and task.cancelling())


def _no_retry() -> Json:
    """The library would reconnect unseen, and a node must learn that it may have missed something."""
    from redis.asyncio.retry import Retry
    from redis.backoff import NoBackoff

    return Retry(NoBackoff(), 0)

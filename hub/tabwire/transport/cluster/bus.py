"""Messages between nodes, over Redis pub/sub. Delivery is best effort: durable state is in the database."""

import asyncio
import logging
from collections.abc import Callable

import msgpack

from tabwire.errors import Invalid
from tabwire.limits import MIB
from tabwire.messages import phrase
from tabwire.values import Json, new_id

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
        self._outgoing: list[tuple[str, list[bytes]]] = []
        self._pending = asyncio.Event()
        self.connected = asyncio.Event()

    def reachable(self) -> set[str]:
        """This node and, while Redis is connected, every node that has sent a message and is not known to be lost."""
        return {self._node, *(self._heard_from if self.connected.is_set() else ())}

    def forget(self, node: str) -> None:
        self._heard_from.discard(node)

    def send(self, to: str, *message: Json) -> None:
        if not self.connected.is_set():
            return
        try:
            packed = msgpack.packb(message)
        except (ValueError, TypeError, OverflowError) as error:
            logger.error("A message for another node was dropped (%s).", type(error).__name__)
            return
        if not self._outgoing or self._outgoing[-1][0] != to:
            self._outgoing.append((to, []))
        self._outgoing[-1][1].append(packed)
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
                self._outgoing = []
                await self._redis.connection_pool.disconnect()
                await asyncio.sleep(_RETRY_SECONDS)
        finally:
            await self._redis.aclose()

    async def _until_broken(self, receive: Receiver, joined: Callable[[], None]) -> BaseException | None:
        """Not a TaskGroup: on Python 3.11 a child's failure leaves its parent marked as cancelled."""
        tasks = [asyncio.create_task(self._listen(receive, joined)), asyncio.create_task(self._publish())]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            return done.pop().exception()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _listen(self, receive: Receiver, joined: Callable[[], None]) -> None:
        async with self._redis.pubsub() as subscription:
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
                if message["type"] == "subscribe" and message["data"] == 2:
                    self.connected.set()
                    joined()
                elif message["type"] == "message":
                    sender, batch = msgpack.unpackb(message["data"])
                    if sender != self._node:
                        alone = message["channel"].decode() != self._prefix + ALL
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

    async def _publish(self) -> None:
        while _not_cancelled() and await self._pending.wait():
            self._pending.clear()
            outgoing, self._outgoing = self._outgoing, []
            pipeline, room = self._redis.pipeline(transaction=False), _PUBLISHED_BYTES
            for to, messages in outgoing:
                batch: str | list[bytes] = messages
                if (room := room - sum(map(len, messages))) < 0:
                    batch = f"{self._prefix}parked:{new_id()}"
                    pipeline.set(batch, msgpack.packb(messages), ex=_PARKED_SECONDS)
                pipeline.publish(self._prefix + to, msgpack.packb([self._node, batch]))
            await pipeline.execute()


def _not_cancelled() -> bool:
    """Before Python 3.12 the library loses a cancellation that comes as a write ends. The node would never stop."""
    task = asyncio.current_task()
    return not (task and task.cancelling())


def _no_retry() -> Json:
    """The library would reconnect unseen, and a node must learn that it may have missed something."""
    from redis.asyncio.retry import Retry
    from redis.backoff import NoBackoff

    return Retry(NoBackoff(), 0)

"""Messages between nodes, over Redis pub/sub. They only wake and route: any may be lost. The database is the truth."""

import asyncio
import logging
from collections.abc import Callable

import msgpack

from tabwire.errors import Invalid
from tabwire.limits import MIB
from tabwire.values import Json, new_id

logger = logging.getLogger(__name__)

ALL = "all"
_RETRY_SECONDS = 0.25
_QUIET_SECONDS = 2
_TIMEOUT_SECONDS = 10
_PUBLISHED_BYTES = MIB
"""Redis hangs up on a subscriber that is 32 MiB behind. So more than this at once goes by keys, which soon expire."""
_PARKED_SECONDS = 60


class Bus:
    """One node's messages arrive in the order in which it sent them."""

    def __init__(self, url: str, node: str, receive: Callable[..., None], joined: Callable[[], None]) -> None:
        """`joined` is called on each new connection: messages to and from this node may have been lost before it."""
        try:
            from redis.asyncio import Redis

            self._redis = Redis.from_url(url, socket_timeout=_TIMEOUT_SECONDS, retry=_no_retry())
        except ImportError:
            raise Invalid('Redis needs the extra "cluster": install tabwire[cluster].') from None
        except ValueError:
            raise Invalid("Write the Redis URL like redis://host:6379/0.") from None
        # Redis shares channels between its numbered databases, so two hubs on one server need the number in the name.
        self._prefix = f"tabwire:{self._redis.connection_pool.connection_kwargs.get('db', 0)}:"
        self._node = node
        self._receive = receive
        self._joined = joined
        self._outgoing: list[tuple[str, list[bytes]]] = []
        self._pending = asyncio.Event()
        self.connected = asyncio.Event()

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

    async def run(self) -> None:
        warned = False
        try:
            while _wanted():
                error = await self._until_broken()
                if self.connected.is_set() or not warned:
                    logger.warning("Redis cannot be reached (%s). Trying again.", type(error).__name__)
                warned = True
                self.connected.clear()
                self._outgoing = []
                await self._redis.connection_pool.disconnect()
                await asyncio.sleep(_RETRY_SECONDS)
        finally:
            await self._redis.aclose()

    async def _until_broken(self) -> BaseException | None:
        """Not a TaskGroup: on Python 3.11 a child's failure leaves its parent marked as cancelled."""
        tasks = [asyncio.create_task(self._listen()), asyncio.create_task(self._publish())]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            return done.pop().exception()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _listen(self) -> None:
        async with self._redis.pubsub() as subscription:
            await subscription.subscribe(self._prefix + self._node, self._prefix + ALL)
            heard = asyncio.get_running_loop().time()
            while _wanted():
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
                    self._joined()
                elif message["type"] == "message":
                    sender, batch = msgpack.unpackb(message["data"])
                    if sender != self._node:
                        alone = message["channel"].decode() != self._prefix + ALL
                        self._deliver(sender, await self._fetch(batch, alone) if isinstance(batch, str) else batch)

    async def _fetch(self, key: str, alone: bool) -> list[bytes]:
        if (parked := await self._redis.get(key)) is None:
            raise LookupError  # Connecting again is how a node makes up for what it has missed.
        if alone:
            await self._redis.delete(key)
        return list(msgpack.unpackb(parked))

    def _deliver(self, sender: str, messages: list[bytes]) -> None:
        for message in messages:
            try:
                self._receive(sender, *msgpack.unpackb(message))
            except Exception:
                logger.exception("A message from another node could not be handled.")

    async def _publish(self) -> None:
        while _wanted() and await self._pending.wait():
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


def _wanted() -> bool:
    """Before Python 3.12 the library loses a cancellation that comes as a write ends. The node would never stop."""
    task = asyncio.current_task()
    return not (task and task.cancelling())


def _no_retry() -> Json:
    """The library would reconnect unseen, and a node must learn that it may have missed something."""
    from redis.asyncio.retry import Retry
    from redis.backoff import NoBackoff

    return Retry(NoBackoff(), 0)

"""A hub from its start to its stop: its lock or lease, its periodic work, and its routes. It opens no port."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from starlette.types import ASGIApp

from tabwire.app.features import FEATURES
from tabwire.app.monitoring import Monitor
from tabwire.app.routes import hub_routes
from tabwire.app.settings import Settings
from tabwire.app.wiring import open_hub
from tabwire.clock import Clock, now
from tabwire.core.apps.catalog import Catalog
from tabwire.core.auth.credentials import Credentials
from tabwire.core.auth.origins import Origins
from tabwire.core.auth.sign_in import Authenticate
from tabwire.core.chats.activity_retention import ActivityRetention
from tabwire.core.definitions.durations import milliseconds
from tabwire.core.definitions.library import Library
from tabwire.core.instance import Instance
from tabwire.core.runs.conversations import Conversations
from tabwire.core.runs.engine import Engine
from tabwire.errors import Conflict, StorageError, TabwireError
from tabwire.features import Feature, Parts
from tabwire.injection import Services
from tabwire.messages import phrase
from tabwire.models.registry import Models
from tabwire.store.database import Database
from tabwire.store.leases import LEASE_SECONDS, Leases
from tabwire.store.logs import Logs
from tabwire.transport.cluster.node import Node
from tabwire.transport.websocket.endpoint import Sockets

logger = logging.getLogger(__name__)

_WATCH_SECONDS = 1
"""How soon the hub notices what a command or another node has changed in its database."""
_PURGE_SECONDS = 5
_UNSUBSCRIBE_SECONDS = 10
_RECOUNT_SECONDS = 10
"""How soon it notices the bytes that people have stored or freed through other nodes."""
_ADDRESS_FILE = "hub.url"

Periodic = tuple[float, Callable[[], Awaitable[object]]]


def running_at(settings: Settings) -> str | None:
    """The URL of the hub that is serving this data, if one is."""
    if settings.redis_url and settings.public_url:
        return settings.url
    return (settings.data / _ADDRESS_FILE).read_text() if is_in_use(settings.data) else None


def is_in_use(data: Path) -> bool:
    """Whether a hub is running on this data folder."""
    if not os.access(data, os.W_OK):  # It may be a read-only copy, in which no lock can be taken.
        return False
    try:
        with _only_hub(data):
            return False
    except Conflict:
        return True


@asynccontextmanager
async def started(
    settings: Settings,
    *,
    prepare: Callable[..., Awaitable[object]] | None = None,
    files: Sequence[Path] = (),
    clock: Clock = now,
    demo_url: str | None = None,
    authenticate: Authenticate | None = None,
    mounted: bool = False,
    features: Sequence[Feature] = FEATURES,
) -> AsyncIterator[tuple[Services, ASGIApp]]:
    """`prepare` is called with the services that it asks for. It and `files` are applied before old runs resume."""
    async with AsyncExitStack() as stack:
        try:
            stack.enter_context(_only_hub(settings.data, 0.2))  # `running_at` holds the lock for an instant.
        except Conflict:
            if not settings.redis_url:  # Nodes may share a folder.
                raise
        opening = open_hub(
            settings, clock, demo_url, authenticate=authenticate, mounted=mounted, serving=True, features=features
        )
        services = await stack.enter_async_context(opening)
        parts, instance, limits = services.get(Parts), services.get(Instance), settings.limits
        database, library, conversations = services.get(Database), services.get(Library), services.get(Conversations)
        services.get(Models).get(None)  # A misspelt model is better reported now than in somebody's chat.
        if prepare:
            await services.call(prepare)
        if files:
            from tabwire.core.definitions.transfer import import_paths

            for imported in await import_paths(library, files, "File"):
                for lack in (each for each in imported.lacks if each.breaks):
                    logger.warning("%s: %s", lack.where, lack.message)
        (settings.data / _ADDRESS_FILE).write_text(instance.url)
        sockets, node = services.get(Sockets), services.get(Node) if settings.redis_url else None
        sweep_seconds = min(limits.sweep_seconds, max(milliseconds(settings.retention) / 4000, 0.25))
        periodic: list[Periodic] = [
            (sweep_seconds, conversations.sweep),
            (sweep_seconds, services.get(ActivityRetention).sweep),
            (limits.heartbeat_seconds, sockets.beat),
            (_WATCH_SECONDS, services.get(Credentials).reload),
            (_WATCH_SECONDS, library.load),
            (_WATCH_SECONDS, library.analyse),
            (min(sweep_seconds, _PURGE_SECONDS), library.purge),
            *parts.jobs,
        ]
        if node:
            await stack.enter_async_context(node.joined())
            periodic += [
                (_WATCH_SECONDS, work) for work in (node.renew, services.get(Origins).load, services.get(Catalog).load)
            ]
            periodic.append((_UNSUBSCRIBE_SECONDS, node.unsubscribe_idle))
            periodic.append((_RECOUNT_SECONDS, services.get(Logs).recount))
        elif settings.database_url:
            periodic.append(
                (_WATCH_SECONDS, (await stack.enter_async_context(_only_node(Leases(database, instance.node)))).renew)
            )
        parts.observers.append(monitor := services.call(Monitor, sockets=sockets, node=node))
        await conversations.resume()
        if settings.database_url:  # A node may die, or a commit's fate be unknown, at any time.
            periodic.append((_WATCH_SECONDS, conversations.resume))
        for seconds, work in periodic:
            stack.callback(asyncio.create_task(_every(seconds, work)).cancel)
        stack.push_async_callback(services.get(Engine).drain)  # While this node still holds its lease.
        if node:
            stack.callback(node.begin_draining)
        yield services, hub_routes(services, features, sockets, monitor, parts.routes, node)


@contextmanager
def _only_hub(data: Path, seconds: float = 0) -> Iterator[None]:
    try:
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = FileLock(data / "hub.lock", timeout=seconds).acquire()
    except Timeout:
        raise Conflict(phrase("startup.data_folder_in_use", data=data)) from None
    except OSError as error:
        raise StorageError(phrase("startup.data_folder_unusable", data=data, cause=error.strerror)) from None
    with lock:
        yield


@asynccontextmanager
async def _only_node(leases: Leases) -> AsyncIterator[Leases]:
    """Without Redis, two hubs on one PostgreSQL database would each run the other's conversations."""
    try:
        for _ in range(LEASE_SECONDS + 2):  # The lease of a hub that was killed must run out first.
            if (await leases.renew())[1] == {leases.node}:
                break
            await asyncio.sleep(1)
        else:
            raise Conflict(phrase("startup.database_in_use"))
        yield leases
    finally:
        with suppress(StorageError):
            await leases.resign()


async def _every(seconds: float, work: Callable[[], Awaitable[object]]) -> None:
    while True:
        try:
            await work()
        except TabwireError as error:
            logger.error("%s", error)
        except Exception:
            logger.exception("Periodic work failed.")
        await asyncio.sleep(seconds)

"""Memory: what a bot has learned from files, pages and exchanges, and web search."""

from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

from tabwire.clock import Clock
from tabwire.core.definitions.library import Library
from tabwire.core.runs.conversations import Conversations
from tabwire.features import Feature, Job, Parts
from tabwire.features.memory import tables
from tabwire.features.memory.forgetting import Forgetting
from tabwire.features.memory.learning import Learning
from tabwire.features.memory.memories import Memories
from tabwire.features.memory.retrieved_context import MemoryContext
from tabwire.features.memory.search import MemorySearch
from tabwire.features.memory.store import MemoryStore
from tabwire.features.memory.toolset import MemoryTools
from tabwire.features.memory.training import Trainer
from tabwire.features.memory.user_data import user_data
from tabwire.features.memory.web import Web
from tabwire.net import Http
from tabwire.protocol.requests import Forget, ListMemories
from tabwire.search import Embedders
from tabwire.store.database import Database
from tabwire.store.secrets import Secrets
from tabwire.workers.pool import Workers

if TYPE_CHECKING:
    from fastapi import APIRouter

_MAINTAIN_SECONDS = 1
_SWEEP_SECONDS = 600


async def _build(
    conversations: Conversations,
    database: Database,
    library: Library,
    secrets: Secrets,
    http: Http,
    embedders: Embedders,
    workers: Workers,
    clock: Clock,
    stack: AsyncExitStack,
) -> Parts:
    forgetting = Forgetting(database, conversations)
    web, store = Web(http, secrets, workers), MemoryStore(database, clock, forgetting.catch_up)
    search = MemorySearch(store, embedders)
    learning = Learning(store, search, embedders, clock)
    trainer = Trainer(database, store, search, learning, web, workers, clock)
    memories = Memories(library, store, search, trainer)
    await store.refresh()
    library.changed.subscribe(memories.definition_changed)
    stack.push_async_callback(memories.close)
    return Parts(
        services=[memories, store, search, trainer],
        toolsets=[MemoryTools(store, search, library)],
        turn_contexts=[MemoryContext(store, search, learning, web, forgetting)],
        socket_requests={
            ListMemories: lambda person, request: memories.own(person, request.bot),
            Forget: lambda person, request: memories.forget_own(person, request.bot, request.id),
        },
        user_data=user_data(memories),
        observers=[search],
        jobs=[
            Job(_MAINTAIN_SECONDS, memories.maintain),
            Job(_SWEEP_SECONDS, store.sweep),
            Job(_MAINTAIN_SECONDS, forgetting.catch_up),
            Job(_SWEEP_SECONDS, forgetting.sweep),
        ],
    )


def _api() -> "APIRouter":
    from tabwire.features.memory.routes import router

    return router


MEMORY = Feature(
    name="memory",
    build=_build,
    api=_api,
    tables=[tables.memory_sources, tables.memory_chunks, tables.memory_uses, tables.memory_trainings],
)

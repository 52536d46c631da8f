"""Wires memory, modes and tool retrieval into a hub."""

from tabwire.app.features import Host
from tabwire.core.agent import modes
from tabwire.core.agent.retrieval import Retrieval
from tabwire.core.hub import Hub
from tabwire.features.memory.archive import Archive
from tabwire.features.memory.forgetting import Forgetting
from tabwire.features.memory.learning import Learning
from tabwire.features.memory.memories import Memories
from tabwire.features.memory.recall import Recall
from tabwire.features.memory.retrieved_context import RetrievedContext
from tabwire.features.memory.toolset import MemoryTools
from tabwire.features.memory.training import Trainer
from tabwire.features.memory.web import Web
from tabwire.net import Http
from tabwire.search import Embedders

_TEND_SECONDS = 1
_SWEEP_SECONDS = 600


async def attach(hub: Hub, host: Host) -> None:
    embedders, web = hub.feature(Embedders), Web(hub.feature(Http), hub.secrets, hub.workers)
    forgetting = Forgetting(hub.database, hub.conversations)
    archive = Archive(hub.database, hub.clock, forgetting.catch_up)
    recall = Recall(archive, embedders)
    learning = Learning(archive, recall, embedders, hub.clock)
    trainer = Trainer(hub.database, archive, recall, learning, web, hub.workers, hub.clock)
    memories = hub.add(Memories(hub.library, archive, recall, trainer))
    retrieval = Retrieval(embedders)
    await archive.refresh()

    hub.authority.has_memory = lambda bot: bool(bot.memory.lessons) or bot.name in archive.bots
    hub.agent.briefing = RetrievedContext(archive, recall, learning, web)
    hub.agent.loop.retrieval = retrieval
    hub.agent.loop.forgetting = forgetting
    hub.toolsets.add(retrieval)
    hub.toolsets.add(MemoryTools(archive, recall, hub.library))
    hub.library.checks.append(modes.faults)
    hub.library.listeners.append(memories.definition_changed)
    hub.conversations.deleted.append(recall.conversations_deleted)
    host.periodic += [(_TEND_SECONDS, memories.tend), (_SWEEP_SECONDS, archive.sweep)]
    host.periodic += [(_TEND_SECONDS, forgetting.catch_up), (_SWEEP_SECONDS, forgetting.sweep)]
    host.stack.push_async_callback(memories.close)
    host.stack.callback(retrieval.close)

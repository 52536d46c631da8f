"""What memory holds of a user: what bots have learned for them alone."""

from sqlalchemy import func, select

from tabwire.features.memory.memories import Memories
from tabwire.features.memory.tables import memory_chunks as chunks
from tabwire.features.memory.tables import memory_sources as sources
from tabwire.features.memory.tables import memory_trainings, memory_uses
from tabwire.store.database import Database
from tabwire.store.user_data import Condition, Rows, Subject, UserData


def _own(subject: Subject) -> Condition:
    return subject.owns(sources.c.user, sources.c.tenant)


class _Sources(Rows):
    def __init__(self, memories: Memories) -> None:
        super().__init__(sources, _own, name="memories", omit=("scope", "mark"))
        self._memories = memories

    async def erase(self, database: Database, subject: Subject) -> int:
        if count := await database.scalar(select(func.count()).where(_own(subject))):
            await self._memories.forget_all(_own(subject))
        return int(count)


def user_data(memories: Memories) -> list[UserData]:
    def of_own_sources(subject: Subject) -> Condition:
        return chunks.c.source.in_(select(sources.c.id).where(_own(subject)))

    return [
        _Sources(memories),
        Rows(
            chunks, of_own_sources, name="memory_passages", omit=("vector",), erased=False
        ),  # They go with their source.
        UserData(memory_uses, memory_trainings),
    ]

"""Listing and forgetting memories, and keeping them in sync with the bots' definitions."""

import asyncio

from sqlalchemy import ColumnElement

from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.library import Library
from tabwire.errors import NotFound
from tabwire.features.memory.search import MemorySearch
from tabwire.features.memory.store import MemoryStore, Scope, within
from tabwire.features.memory.tables import memory_sources as sources
from tabwire.features.memory.training import Trainer
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol.options import OwnMemory
from tabwire.values import digest

_EXCERPT_CHARS = 300


def _owned_by(person: Person, bot: str | None) -> ColumnElement[bool]:
    person.require("chat")
    own = (sources.c.user == person.user) & (sources.c.tenant == person.tenant)
    return own if (bot := person.bot or bot) is None else own & (sources.c.bot == bot)


class Memories:
    def __init__(self, library: Library, store: MemoryStore, search: MemorySearch, trainer: Trainer) -> None:
        self._library = library
        self._store = store
        self._search = search
        self._trainer = trainer
        self._lessons_changed = True
        self._deletions: set[asyncio.Task[None]] = set()

    async def own(self, person: Person, bot: str | None, offset: int = 0, limit: int = 200) -> list[OwnMemory]:
        rows = await self._store.previews(_owned_by(person, bot), _EXCERPT_CHARS, offset, limit)
        return [OwnMemory(**row) for row in rows]

    async def forget_own(self, person: Person, bot: str | None, id: str | None = None) -> None:
        await self._forget(_owned_by(person, bot), id)

    async def forget_shared(self, scope: Scope, id: str | None = None) -> None:
        if id is None:
            await self._trainer.stop_all(scope.bot, scope.collection)
        await self._forget(within(scope), id)

    async def forget_all(self, which: ColumnElement[bool]) -> None:
        await self._forget(which, None)

    async def dismiss(self, bot: str, training: str) -> None:
        await self._trainer.dismiss(bot, id=training)
        self._lessons_changed = True

    def definition_changed(self, kind: str, name: str) -> None:
        if kind == "bot":
            self._lessons_changed = True
            if self._library.find(kind, name) is None:
                self._deletions.add(task := asyncio.create_task(self._delete_all_of(name)))
                task.add_done_callback(self._deletions.discard)

    async def maintain(self) -> None:
        await self._store.refresh()
        await self._trainer.report()
        if self._lessons_changed:
            self._lessons_changed = False
            await self._sync_defined_lessons()

    async def close(self) -> None:
        await asyncio.gather(*self._deletions)
        await self._trainer.close()
        await self._search.close()

    async def _delete_all_of(self, bot: str) -> None:
        """Delete a deleted bot's memories, or a new bot with the same name would inherit them."""
        await self._trainer.dismiss(bot)
        await self._forget(sources.c.bot == bot, None)

    async def _forget(self, which: ColumnElement[bool], id: str | None) -> None:
        changed = await self._store.remove(which if id is None else which & (sources.c.id == id))
        if id and not changed:
            raise NotFound(phrase("memory.not_found"))
        self._search.scopes_changed(changed)

    async def _sync_defined_lessons(self) -> None:
        wanted = {
            (bot.name, lesson.collection, lesson.name): (bot, lesson)
            for bot in self._library.all_published(Bot)
            for lesson in bot.memory.lessons
        }
        started = {(each.bot, each.collection, each.name): each for each in await self._trainer.defined_lessons()}
        for key in started.keys() - wanted.keys():
            await self._trainer.dismiss(key[0], id=started[key].id)
            await self._forget(within(Scope(*key[:2])) & (sources.c.lesson == key[2]), None)
        for key, (bot, lesson) in wanted.items():
            version = digest([lesson.model_dump(), bot.embedding_model])
            if key not in started or started[key].standing != version:
                await self._trainer.lesson(bot, lesson.collection, lesson, version)

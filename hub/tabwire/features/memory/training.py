"""Training a bot on files, texts and sites, in the background. Progress is stored, so every node can read it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import astuple, dataclass, replace
from functools import partial
from typing import Literal

from sqlalchemy import delete, select, update

from tabwire.clock import Clock
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.options import Lesson
from tabwire.errors import NotFound, RateLimited, TabwireError
from tabwire.features.memory.crawl import MOST_PAGES, crawl
from tabwire.features.memory.learning import Learning
from tabwire.features.memory.search import MemorySearch
from tabwire.features.memory.store import MemoryStore, Scope, within
from tabwire.features.memory.tables import memory_sources as sources
from tabwire.features.memory.tables import memory_trainings as trainings
from tabwire.features.memory.web import Web
from tabwire.files.jobs import reading
from tabwire.files.sections import Document, tidied
from tabwire.limits import MIB
from tabwire.messages import phrase
from tabwire.store.database import Database
from tabwire.store.rows import Insert
from tabwire.values import digest
from tabwire.workers.pool import Workers
from tabwire.workers.processes import Job

logger = logging.getLogger(__name__)

_SAVE = Insert(trainings, update=("standing", "status", "done", "total", "message", "updated_at"))
_AT_ONCE = 2
_MOST_WAITING = 1_000
_MOST_WAITING_BYTES = 256 * MIB
_ABANDONED_MS = 60_000
_LISTED = 200
_PROBLEMS_NAMED = 3
_EMPTIED = "It was forgotten with its collection. The bot's definition still lists it: dismiss this to learn it again."


@dataclass
class Training:
    """Its fields are in the order of its table's columns."""

    id: str
    bot: str
    collection: int
    name: str
    standing: str | None
    """Set for a lesson that stands in the bot's definition."""
    status: Literal["waiting", "running", "done", "failed"]
    done: int
    total: int
    """Passages of a file or a text, or pages of a site."""
    message: str | None
    """Why it failed, or what it left out."""
    updated_at: int


@dataclass(frozen=True)
class _Job:
    training: Training
    task: asyncio.Task[None]
    size: int


_Work = Callable[[Training], Awaitable[list[str]]]


class Trainer:
    def __init__(
        self,
        database: Database,
        store: MemoryStore,
        search: MemorySearch,
        learning: Learning,
        web: Web,
        workers: Workers,
        clock: Clock,
    ) -> None:
        self._database = database
        self._store = store
        self._search = search
        self._learning = learning
        self._web = web
        self._workers = workers
        self._clock = clock
        self._jobs: dict[str, _Job] = {}
        self._slots = asyncio.Semaphore(_AT_ONCE)

    async def file(self, bot: Bot, collection: int, name: str, data: bytes, encoding: str | None) -> Training:
        from tabwire.files.documents import read_document

        read = reading(name, data, partial(read_document, name, data, encoding=encoding))
        return await self._start(bot, collection, name, len(data), partial(self._document, bot, read))

    async def lesson(self, bot: Bot, collection: int, lesson: Lesson, standing: str | None = None) -> Training:
        from tabwire.files.documents import read_markdown

        text = lesson.text or ""
        read = reading(lesson.name, text.encode(errors="replace"), partial(read_markdown, text))
        work = partial(self._site, bot, lesson.depth) if lesson.url else partial(self._document, bot, read)
        return await self._start(bot, collection, lesson.name, len(lesson.text or ""), work, standing)

    async def wait(self, training: Training, seconds: float) -> Training:
        if seconds and (job := self._jobs.get(training.id)):
            await asyncio.wait([job.task], timeout=seconds)
        return training

    async def listed(self, bot: str) -> list[Training]:
        """Newest first."""
        query = select(trainings).where(trainings.c.bot == bot).order_by(trainings.c.updated_at.desc(), "name")
        running = {id: job.training for id, job in self._jobs.items()}
        found = [running.get(row["id"]) or Training(**row) for row in await self._database.rows(query.limit(_LISTED))]
        for training in found:
            if training.status in ("waiting", "running") and training.id not in running and self._abandoned(training):
                training.status, training.message = "failed", "The hub stopped before this was done. Train it again."
        return found

    async def defined_lessons(self) -> list[Training]:
        """The trainings on lessons from bots' definitions, except those that a stopped hub left unfinished."""
        rows = await self._database.rows(select(trainings).where(trainings.c.standing.is_not(None)))
        found = [Training(**row) for row in rows]
        return [t for t in found if t.status in ("done", "failed") or t.id in self._jobs or not self._abandoned(t)]

    async def dismiss(self, bot: str, *, id: str | None = None) -> None:
        """Stop trainings and take them off the list. What they have finished learning stays."""
        which = {"bot": bot} | ({"id": id} if id else {})
        await self._cancel([job for job in self._jobs.values() if which.items() <= vars(job.training).items()])
        await self._database.execute(delete(trainings).filter_by(**which))

    async def stop_all(self, bot: str, collection: int) -> None:
        """Before a collection is emptied. The definition's lessons stay listed, or they would be learned again."""
        which = (trainings.c.bot == bot) & (trainings.c.collection == collection)
        own = [job for job in self._jobs.values() if (job.training.bot, job.training.collection) == (bot, collection)]
        await self._cancel(own)
        await self._database.execute(delete(trainings).where(which, trainings.c.standing.is_(None)))
        await self._database.execute(update(trainings).where(which).values(status="failed", message=_EMPTIED))

    async def report(self) -> None:
        """Store the progress. This is also the heartbeat that shows that the trainings are still running."""
        if self._jobs:
            await self._save(*(job.training for job in self._jobs.values()))

    async def close(self) -> None:
        unfinished = list(self._jobs.values())
        await self._cancel(unfinished)
        if unfinished:
            await self._database.insert([(_SAVE, astuple(replace(job.training, updated_at=0))) for job in unfinished])

    async def _start(
        self, bot: Bot, collection: int, name: str, size: int, work: _Work, standing: str | None = None
    ) -> Training:
        waiting = size + sum(job.size for job in self._jobs.values())
        if len(self._jobs) >= _MOST_WAITING or waiting > _MOST_WAITING_BYTES:
            raise RateLimited(phrase("memory.queue_full"))
        id = digest([bot.name, collection, name])
        training = Training(id, bot.name, collection, name, standing, "waiting", 0, 0, None, 0)
        if older := self._jobs.get(id):
            older.task.cancel()
        self._jobs[id] = _Job(training, asyncio.create_task(self._run(training, work)), size)
        await self._save(training)
        return training

    async def _run(self, training: Training, work: _Work) -> None:
        try:
            async with self._slots:
                training.status = "running"
                training.message = " ".join(await work(training)) or None
            training.status = "done"
        except TabwireError as error:
            training.status, training.message = "failed", tidied(str(error))
        except Exception:
            logger.exception("Training the bot %s failed.", training.bot)
            training.status, training.message = "failed", "Something went wrong in the hub. Its log has more."
        try:
            await self._save(training)
        finally:
            if (job := self._jobs.get(training.id)) and job.training is training:
                del self._jobs[training.id]

    async def _document(self, bot: Bot, read: Job[Document], training: Training) -> list[str]:
        def progress(done: int, total: int) -> None:
            training.done, training.total = done, total

        scope, name = Scope(bot.name, training.collection), training.name
        # The file name is the title, since a PDF's own title often comes from its template.
        document = replace(await self._workers.in_process(None, read), title=name)
        learned = await self._learning.learn(scope, name, document, bot.embedding_model, lesson=name, progress=progress)
        progress(learned.chunks, learned.chunks)
        return learned.notes

    async def _site(self, bot: Bot, depth: int, training: Training) -> list[str]:
        scope, start = Scope(bot.name, training.collection), training.name
        kept, problems, notes, known = [], [], [], 0
        async for visit in crawl(self._web, start, depth):
            url, found, known = visit.url, visit.found, visit.known
            if isinstance(found, TabwireError):
                problems.append(str(found))
                kept += [] if isinstance(found, NotFound) else [url]  # Keep a page that is only down for now.
            elif found.sections:
                learned = await self._learning.learn(scope, url, found, bot.embedding_model, url=url, lesson=start)
                kept.append(url)
                notes += learned.notes
            training.done, training.total = training.done + 1, min(known, MOST_PAGES)
        if not kept:
            raise NotFound(phrase("memory.page_without_text", url=start))
        training.total = training.done
        gone = within(scope) & (sources.c.lesson == start) & sources.c.name.not_in(kept)
        self._search.scopes_changed(await self._store.remove(gone))
        if problems:
            notes.append(f"{len(problems)} of its pages could not be read. {' '.join(problems[:_PROBLEMS_NAMED])}")
        if known > MOST_PAGES:
            notes.append(f"Only the nearest {MOST_PAGES} pages were read. Train on the site's sections one by one.")
        return list(dict.fromkeys(notes))

    async def _save(self, *changed: Training) -> None:
        for training in changed:
            training.updated_at = self._clock()
        await self._database.insert([(_SAVE, astuple(training)) for training in changed])

    async def _cancel(self, jobs: list[_Job]) -> None:
        for job in jobs:
            job.task.cancel()
            del self._jobs[job.training.id]
        await asyncio.gather(*(job.task for job in jobs), return_exceptions=True)

    def _abandoned(self, training: Training) -> bool:
        return training.updated_at < self._clock() - _ABANDONED_MS

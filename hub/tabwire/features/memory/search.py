"""Searching memories. The index is built from the database on first use, and checked at each search."""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from tabwire.core.runs.conversations import Observer
from tabwire.errors import TabwireError
from tabwire.features.memory.store import BATCH, MemoryStore, Passage, Scope, batches
from tabwire.search import RELEVANT, Embedders, Entry, Index, Vector

logger = logging.getLogger(__name__)

_LOADING_SECONDS = 10
_EMBEDDING_SECONDS = 3
_SCOPES_KEPT = 2_000


@dataclass(frozen=True)
class Recalled:
    passage: Passage
    score: float


@dataclass(eq=False)
class _ScopeIndex:
    """What is indexed of one scope. Each embedding model has its own partition, since vectors must be comparable."""

    conversation: str | None
    sources: dict[str, tuple[str, int]] = field(default_factory=dict)
    """The embedding model and the number of chunks, by source id."""
    models: set[str] = field(default_factory=set)
    mark: int = 0
    loading: asyncio.Task[None] | None = None
    awaited_until: float = 0
    """Searches wait for a load only until this time."""


def indexed_text(title: str, location: str, text: str) -> str:
    """The text that is embedded and indexed. It has the title, since a chunk seldom names its own subject."""
    return f"{title} {location}\n{text}"


class MemorySearch(Observer):
    def __init__(self, store: MemoryStore, embedders: Embedders) -> None:
        self._store = store
        self._embedders = embedders
        self._index = Index()
        self._scopes: OrderedDict[str, _ScopeIndex] = OrderedDict()
        self._tasks: set[asyncio.Task[None]] = set()

    async def search(
        self, text: str, scopes: Sequence[Scope], limit: int, min_score: float | None = None
    ) -> list[Recalled]:
        """Best first. It searches a partial index while a large one loads, and by words alone if embedding is slow."""
        marks = await self._store.marks(scopes)
        indexes = {scope.key: self._index_of(scope) for scope in scopes if scope.key in marks}
        await self._catch_up(indexes, marks)
        floor = RELEVANT if min_score is None else min_score
        hits = []
        for model in {model for index in indexes.values() for model in index.models}:
            partitions = [(index, model) for index in indexes.values() if self._index.count((index, model))]
            vector = await self._vector(model, text) if model and partitions else None
            hits += await self._index.search(text, vector, partitions, limit=limit, min_score=floor)
        best = sorted((hit for hit in hits if hit.score > 0), key=lambda hit: -hit.score)[:limit]
        scores = {(hit.key.partition(":")[0], int(hit.key.partition(":")[2])): hit.score for hit in best}
        # The texts come from the store, so what has just been deleted is never returned.
        passages = await self._store.passages(list(scores))
        return [Recalled(passages[key], score) for key, score in scores.items() if key in passages]

    def scopes_changed(self, keys: Iterable[str]) -> None:
        """Bring these scopes up to date now, if they are in the index, and not at their next search."""
        for key in keys:
            if index := self._scopes.get(key):
                self._load(key, index)

    def deleted(self, ids: list[str]) -> None:
        gone = set(ids)
        for key in [key for key, index in self._scopes.items() if index.conversation in gone]:
            self._drop(key)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await self.settled()

    async def settled(self) -> None:
        """Wait for the work on the index that is under way."""
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _index_of(self, scope: Scope) -> _ScopeIndex:
        if scope.key not in self._scopes:
            self._scopes[scope.key] = _ScopeIndex(scope.conversation)
            if len(self._scopes) > _SCOPES_KEPT:
                self._drop(next(iter(self._scopes)))
        self._scopes.move_to_end(scope.key)
        return self._scopes[scope.key]

    async def _catch_up(self, indexes: dict[str, _ScopeIndex], marks: dict[str, int]) -> None:
        if behind := {self._load(key, index): index for key, index in indexes.items() if index.mark != marks[key]}:
            until = max(index.awaited_until for index in behind.values())
            await asyncio.wait(behind, timeout=max(0, until - time.monotonic()))

    def _load(self, key: str, index: _ScopeIndex) -> asyncio.Task[None]:
        if index.loading is None or index.loading.done():
            index.awaited_until = time.monotonic() + _LOADING_SECONDS
        index.loading = asyncio.create_task(self._sync(key, index, index.loading))
        self._tasks.add(index.loading)
        index.loading.add_done_callback(self._tasks.discard)
        return index.loading

    async def _sync(self, key: str, index: _ScopeIndex, before: asyncio.Task[None] | None) -> None:
        if before:
            await asyncio.wait([before])
        try:
            stored = {row["id"]: row for row in await self._store.contents(key)}
            for id in index.sources.keys() - stored.keys():
                model, count = index.sources.pop(id)
                await self._index.remove((index, model), [f"{id}:{number}" for number in range(count)])
            for group in batches([row for id, row in stored.items() if id not in index.sources]):
                index.models |= {row["model"] for row in group}
                for start in range(0, group[0]["chunks"], BATCH):
                    entries: dict[str, list[Entry]] = {}
                    for row in await self._store.vectors([row["id"] for row in group], start):
                        text = indexed_text(row["title"], row["location"], row["text"])
                        entry = Entry(f"{row['source']}:{row['number']}", text, row["vector"])
                        entries.setdefault(stored[row["source"]]["model"], []).append(entry)
                    for model, some in entries.items():
                        await self._index.add((index, model), some)
                index.sources |= {row["id"]: (row["model"], row["chunks"]) for row in group}
            index.mark = sum(row["mark"] for row in stored.values())
        except TabwireError as error:
            logger.error("Memories could not be indexed: %s", error)

    def _drop(self, key: str) -> None:
        index = self._scopes.pop(key)

        async def empty() -> None:
            if index.loading:
                await asyncio.wait([index.loading])
            for model in index.models:
                await self._index.remove((index, model))

        self._tasks.add(task := asyncio.create_task(empty()))
        task.add_done_callback(self._tasks.discard)

    async def _vector(self, model: str, text: str) -> Vector | None:
        try:
            async with asyncio.timeout(_EMBEDDING_SECONDS):
                return await self._embedders.get(model).query(text)
        except (TabwireError, TimeoutError) as error:
            logger.warning("Memories were searched by words alone. %s", str(error) or f"{model} is not ready.")
            return None

"""Searching memories. The index is a copy of the store, made when first needed and checked at each search."""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from tabwire.core.runs.conversations import Observer
from tabwire.errors import TabwireError
from tabwire.features.memory.archive import BATCH, Archive, Passage, Scope, batches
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
class _Copy:
    """One scope. Vectors of different models cannot be compared, so each model has a shelf of its own."""

    conversation: str | None
    sources: dict[str, tuple[str, int]] = field(default_factory=dict)
    """The model and the number of chunks of each."""
    models: set[str] = field(default_factory=set)
    mark: int = 0
    loading: asyncio.Task[None] | None = None
    awaited_until: float = 0
    """Only the searches in the first seconds of a long load wait for it."""


def as_read(title: str, location: str, text: str) -> str:
    """What is embedded and indexed. A chunk seldom names its own subject."""
    return f"{title} {location}\n{text}"


class Recall(Observer):
    def __init__(self, archive: Archive, embedders: Embedders) -> None:
        self._archive = archive
        self._embedders = embedders
        self._index = Index()
        self._copies: OrderedDict[str, _Copy] = OrderedDict()
        self._tasks: set[asyncio.Task[None]] = set()

    async def search(
        self, text: str, scopes: Sequence[Scope], limit: int, min_score: float | None = None
    ) -> list[Recalled]:
        """Best first. While a large index loads or a model is slow, it makes do with what there is."""
        marks = await self._archive.marks(scopes)
        copies = {scope.key: self._copy(scope) for scope in scopes if scope.key in marks}
        await self._catch_up(copies, marks)
        floor = RELEVANT if min_score is None else min_score
        hits = []
        for model in {model for copy in copies.values() for model in copy.models}:
            shelves = [(copy, model) for copy in copies.values() if self._index.count((copy, model))]
            vector = await self._vector(model, text) if model and shelves else None
            hits += await self._index.search(text, vector, shelves, limit=limit, min_score=floor)
        best = sorted((hit for hit in hits if hit.score > 0), key=lambda hit: -hit.score)[:limit]
        scores = {(hit.key.partition(":")[0], int(hit.key.partition(":")[2])): hit.score for hit in best}
        # The texts come from the store, so what has just been deleted is never returned.
        passages = await self._archive.passages(list(scores))
        return [Recalled(passages[key], score) for key, score in scores.items() if key in passages]

    def scopes_changed(self, keys: Iterable[str]) -> None:
        """Bring these scopes up to date now, if they are in the index, and not at their next search."""
        for key in keys:
            if copy := self._copies.get(key):
                self._load(key, copy)

    def deleted(self, ids: list[str]) -> None:
        gone = set(ids)
        for key in [key for key, copy in self._copies.items() if copy.conversation in gone]:
            self._drop(key)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await self.settled()

    async def settled(self) -> None:
        """Wait for the work on the index that is under way."""
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _copy(self, scope: Scope) -> _Copy:
        if scope.key not in self._copies:
            self._copies[scope.key] = _Copy(scope.conversation)
            if len(self._copies) > _SCOPES_KEPT:
                self._drop(next(iter(self._copies)))
        self._copies.move_to_end(scope.key)
        return self._copies[scope.key]

    async def _catch_up(self, copies: dict[str, _Copy], marks: dict[str, int]) -> None:
        if behind := {self._load(key, copy): copy for key, copy in copies.items() if copy.mark != marks[key]}:
            until = max(copy.awaited_until for copy in behind.values())
            await asyncio.wait(behind, timeout=max(0, until - time.monotonic()))

    def _load(self, key: str, copy: _Copy) -> asyncio.Task[None]:
        if copy.loading is None or copy.loading.done():
            copy.awaited_until = time.monotonic() + _LOADING_SECONDS
        copy.loading = asyncio.create_task(self._mirror(key, copy, copy.loading))
        self._tasks.add(copy.loading)
        copy.loading.add_done_callback(self._tasks.discard)
        return copy.loading

    async def _mirror(self, key: str, copy: _Copy, before: asyncio.Task[None] | None) -> None:
        if before:
            await asyncio.wait([before])
        try:
            stored = {row["id"]: row for row in await self._archive.contents(key)}
            for id in copy.sources.keys() - stored.keys():
                model, count = copy.sources.pop(id)
                await self._index.remove((copy, model), [f"{id}:{number}" for number in range(count)])
            for group in batches([row for id, row in stored.items() if id not in copy.sources]):
                copy.models |= {row["model"] for row in group}
                for start in range(0, group[0]["chunks"], BATCH):
                    entries: dict[str, list[Entry]] = {}
                    for row in await self._archive.vectors([row["id"] for row in group], start):
                        text = as_read(row["title"], row["location"], row["text"])
                        entry = Entry(f"{row['source']}:{row['number']}", text, row["vector"])
                        entries.setdefault(stored[row["source"]]["model"], []).append(entry)
                    for model, some in entries.items():
                        await self._index.add((copy, model), some)
                copy.sources |= {row["id"]: (row["model"], row["chunks"]) for row in group}
            copy.mark = sum(row["mark"] for row in stored.values())
        except TabwireError as error:
            logger.error("Memories could not be indexed: %s", error)

    def _drop(self, key: str) -> None:
        copy = self._copies.pop(key)

        async def empty() -> None:
            if copy.loading:
                await asyncio.wait([copy.loading])
            for model in copy.models:
                await self._index.remove((copy, model))

        self._tasks.add(task := asyncio.create_task(empty()))
        task.add_done_callback(self._tasks.discard)

    async def _vector(self, model: str, text: str) -> Vector | None:
        try:
            async with asyncio.timeout(_EMBEDDING_SECONDS):
                return await self._embedders.get(model).query(text)
        except (TabwireError, TimeoutError) as error:
            logger.warning("Memories were searched by words alone. %s", str(error) or f"{model} is not ready.")
            return None

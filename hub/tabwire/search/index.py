"""An in-memory index for hybrid search: cosine similarity combined with BM25."""

from __future__ import annotations

import asyncio
import threading
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from tabwire.search.embedders import Vector
from tabwire.words import terms

if TYPE_CHECKING:
    from tabwire.search.index_partition import IndexPartition

RELEVANT = 0.18
"""A `min_score` that drops unrelated texts under the default model. Models whose cosines run higher need more."""

_MEANING = 0.6
_QUERY_TERMS = 128


@dataclass(frozen=True, slots=True)
class Entry:
    key: str
    text: str
    vector: Vector = b""
    """Empty in an index that ranks by words alone."""


@dataclass(frozen=True, slots=True)
class Hit:
    """Scores run from 0 to 1 and are absolute, so the best hit may still have a low score."""

    key: str
    score: float
    """0.6 of `meaning` and 0.4 of `words`; or `words` alone, in a search with no vector."""
    meaning: float
    words: float
    scope: Hashable = None


class Index:
    """Entries are partitioned by scope, such as `(bot, collection, owner)`. A search sees only the scopes it names.

    Nothing is persisted: the caller stores texts and vectors, and adds them again after a restart. Work runs in
    threads.
    """

    def __init__(self) -> None:
        self._partitions: dict[Hashable, IndexPartition] = {}
        self._lock = threading.Lock()
        self._writing = asyncio.Lock()  # Changes apply in the order in which they were asked for.

    def count(self, scope: Hashable) -> int:
        partition = self._partitions.get(scope)
        return len(partition.rows) if partition else 0

    async def add(self, scope: Hashable, entries: Sequence[Entry]) -> None:
        """An entry replaces the one with its key."""
        async with self._writing:
            await asyncio.to_thread(self._add, scope, entries)

    async def remove(self, scope: Hashable, keys: Iterable[str] | None = None) -> None:
        """With no keys given, the whole scope."""
        async with self._writing:
            await asyncio.to_thread(self._remove, scope, keys)

    async def search(
        self, text: str, vector: Vector | None, scopes: Iterable[Hashable], *, limit: int = 5, min_score: float = 0
    ) -> list[Hit]:
        """Best first. `vector` is the embedder's for `text`; without one, only words count."""
        return await asyncio.to_thread(self._search, text, vector, list(scopes), limit, min_score)

    def _add(self, scope: Hashable, entries: Sequence[Entry]) -> None:
        from tabwire.search.index_partition import IndexPartition

        for entry in entries:
            counts = Counter(terms(entry.text))
            with self._lock:
                if scope not in self._partitions:
                    self._partitions[scope] = IndexPartition(len(entry.vector) // 4)
                self._partitions[scope].add(entry.key, counts, entry.vector)

    def _remove(self, scope: Hashable, keys: Iterable[str] | None) -> None:
        with self._lock:
            if keys is not None and (partition := self._partitions.get(scope)):
                partition.remove(keys)
            if keys is None or not self.count(scope):
                self._partitions.pop(scope, None)

    def _search(self, text: str, vector: Vector | None, scopes: list[Hashable], limit: int, floor: float) -> list[Hit]:
        from tabwire.search.index_partition import best, word_scores

        asked = list(islice(dict.fromkeys(terms(text)), _QUERY_TERMS))
        hits = []
        with self._lock:
            partitions = {scope: self._partitions[scope] for scope in scopes if self.count(scope)}
            if not partitions or limit < 1:
                return []
            for (scope, partition), words in zip(
                partitions.items(), word_scores([*partitions.values()], asked), strict=True
            ):
                meaning = partition.meaning(vector) if vector else words * 0
                scores = _MEANING * meaning + (1 - _MEANING) * words if vector else words
                scores[words < 0] = -1
                hits += [
                    Hit(partition.keys[row], float(scores[row]), float(meaning[row]), float(words[row]), scope)
                    for row in best(scores, limit)
                    if scores[row] >= max(floor, 0)
                ]
        return sorted(hits, key=lambda hit: -hit.score)[:limit]

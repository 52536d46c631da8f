"""Semantic search of objects. A text is embedded when it is first searched, and its vector is stored."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from sqlalchemy import Connection, and_, delete, select, true

from tabwire.errors import Invalid
from tabwire.features.objects.queries import Filter, View
from tabwire.features.objects.spec import ObjectType
from tabwire.features.objects.staging import ObjectTransaction
from tabwire.features.objects.tables import object_vectors
from tabwire.messages import phrase
from tabwire.search import Embedder, Embedders, EmbeddingUnavailable, Entry, Index
from tabwire.store.database import Database
from tabwire.store.rows import Insert
from tabwire.values import digest

logger = logging.getLogger(__name__)

Progress = Callable[[int, int], None]

_KEEP = Insert(object_vectors, update=())
_AT_ONCE = 500


def _searched(type: ObjectType, allowed: list[str]) -> list[str]:
    properties = [each for each in type.properties if not allowed or each.name in map(type.current_name, allowed)]
    names = [p.name for p in properties if p.searchable] or [
        p.name for p in properties if p.type == "string" and p.name != type.key
    ]
    if not names:
        raise Invalid(phrase("objects.nothing_searchable", type=type.name))
    return names


def _texts(
    names: list[str], where: list[Filter], view: View, connection: Connection
) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Two maps from a text's digest: to the text, and to the keys of the objects that have it and pass the filters."""
    texts, keys = {}, defaultdict(list)
    passes = and_(true(), *map(view.test, where))
    for key, passed, *parts in connection.execute(select(view.rows.c.key, passes, *map(view.column, names))):
        if text := "\n".join(str(part) for part in parts if part):
            texts[text_digest := digest(text)] = text
            if passed:
                keys[text_digest].append(key)
    return texts, keys


class SemanticSearch:
    def __init__(self, database: Database, embedders: Embedders) -> None:
        self._database = database
        self._embedders = embedders
        self._index = Index()
        self._indexed: defaultdict[str, set[str]] = defaultdict(set)
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def find(
        self,
        transaction: ObjectTransaction,
        type: ObjectType,
        text: str,
        where: list[Filter],
        allowed: list[str],
        progress: Progress,
    ) -> tuple[list[str], str | None]:
        """The keys, best first, and a note if the search fell back to keywords."""
        names, note = _searched(type, allowed), None
        texts, keys = await transaction.objects.read(
            transaction.person, type, partial(_texts, names, where), transaction.overlay(type), allowed
        )
        embedder: Embedder | None = self._embedders.get(type.embedding_model)
        try:
            vector = await embedder.query(text) if embedder else None
        except EmbeddingUnavailable as error:
            logger.warning("Objects are searched by their words alone. %s", error)
            embedder, vector, note = None, None, f"These were ranked by their words alone. {error}"
        partition = digest([type.name, transaction.tenant, names, embedder and embedder.name])
        async with self._locks[partition]:
            await self._update_partition(type.name, partition, texts, embedder, progress)
            hits = await self._index.search(text, vector, [partition], limit=len(texts))
        return [key for hit in hits if hit.score > 0 for key in keys.get(hit.key, ())], note

    async def _update_partition(
        self, type: str, partition: str, texts: dict[str, str], embedder: Embedder | None, progress: Progress
    ) -> None:
        """Make the index partition contain exactly these texts."""
        indexed, rows = (
            self._indexed[partition],
            (object_vectors.c.type == type) & (object_vectors.c.shelf == partition),
        )
        stored = (
            set()
            if indexed
            else {r["digest"] for r in await self._database.rows(select(object_vectors.c.digest).where(rows))}
        )
        if stale := list((indexed | stored) - texts.keys()):
            indexed.difference_update(stale)
            await self._index.remove(partition, stale)
        for start in range(0, len(stale), _AT_ONCE):
            part = object_vectors.c.digest.in_(stale[start : start + _AT_ONCE])
            await self._database.execute(delete(object_vectors).where(rows, part))
        lacking = [text_digest for text_digest in texts if text_digest not in indexed]
        for start in range(0, len(lacking), _AT_ONCE):
            digests = lacking[start : start + _AT_ONCE]
            known = await self._database.rows(select(object_vectors).where(rows, object_vectors.c.digest.in_(digests)))
            vectors = {row["digest"]: row["vector"] for row in known}
            if embedder and (new := [text_digest for text_digest in digests if text_digest not in vectors]):
                progress(start, len(lacking))
                vectors.update(
                    zip(new, await embedder.documents([texts[text_digest] for text_digest in new]), strict=True)
                )
                await self._database.insert(
                    [(_KEEP, (type, partition, text_digest, vectors[text_digest])) for text_digest in new]
                )
            await self._index.add(
                partition,
                [Entry(text_digest, texts[text_digest], vectors.get(text_digest, b"")) for text_digest in digests],
            )
            indexed.update(digests)

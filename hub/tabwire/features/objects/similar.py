"""Finding objects by meaning. A text is embedded when it is first searched, and its vector is kept."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from sqlalchemy import Connection, and_, delete, select, true

from tabwire.errors import Invalid
from tabwire.features.objects.queries import Filter, View
from tabwire.features.objects.spec import ObjectType
from tabwire.features.objects.staging import Desk
from tabwire.features.objects.tables import object_vectors
from tabwire.search import Embedder, Embedders, EmbeddingUnavailable, Entry, Index
from tabwire.store.database import Database
from tabwire.store.rows import Insert
from tabwire.values import digest

logger = logging.getLogger(__name__)

Progress = Callable[[int, int], None]

_KEEP = Insert(object_vectors, update=())
_AT_ONCE = 500


def _searched(type: ObjectType, allowed: list[str]) -> list[str]:
    properties = [each for each in type.properties if not allowed or each.name in allowed]
    names = [p.name for p in properties if p.searchable] or [
        p.name for p in properties if p.type == "string" and p.name != type.key
    ]
    if not names:
        raise Invalid(f"{type.name} has no text to search. Mark a property as searchable.")
    return names


def _texts(
    names: list[str], where: list[Filter], view: View, connection: Connection
) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Every text by its digest, and for each the keys of the objects that have it and pass the filters."""
    texts, keys = {}, defaultdict(list)
    passes = and_(true(), *map(view.test, where))
    for key, passed, *parts in connection.execute(select(view.rows.c.key, passes, *map(view.column, names))):
        if text := "\n".join(str(part) for part in parts if part):
            texts[mark := digest(text)] = text
            if passed:
                keys[mark].append(key)
    return texts, keys


class Similar:
    def __init__(self, database: Database, embedders: Embedders) -> None:
        self._database = database
        self._embedders = embedders
        self._index = Index()
        self._held: defaultdict[str, set[str]] = defaultdict(set)
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def find(
        self, desk: Desk, type: ObjectType, text: str, where: list[Filter], allowed: list[str], progress: Progress
    ) -> tuple[list[str], str | None]:
        """The keys, best first, and a note if only words could count."""
        names, note = _searched(type, allowed), None
        texts, keys = await desk.objects.read(
            desk.person, type, partial(_texts, names, where), desk.overlay(type), allowed
        )
        embedder: Embedder | None = self._embedders.get(type.embedding_model)
        try:
            vector = await embedder.query(text) if embedder else None
        except EmbeddingUnavailable as error:
            logger.warning("Objects are searched by their words alone. %s", error)
            embedder, vector, note = None, None, f"These were ranked by their words alone. {error}"
        shelf = digest([type.name, desk.tenant, names, embedder and embedder.name])
        async with self._turns[shelf]:
            await self._shelve(type.name, shelf, texts, embedder, progress)
            hits = await self._index.search(text, vector, [shelf], limit=len(texts))
        return [key for hit in hits if hit.score > 0 for key in keys.get(hit.key, ())], note

    async def _shelve(
        self, type: str, shelf: str, texts: dict[str, str], embedder: Embedder | None, progress: Progress
    ) -> None:
        """Make the shelf hold these texts and no others."""
        held, rows = self._held[shelf], (object_vectors.c.type == type) & (object_vectors.c.shelf == shelf)
        stored = (
            set()
            if held
            else {r["digest"] for r in await self._database.rows(select(object_vectors.c.digest).where(rows))}
        )
        if stale := list((held | stored) - texts.keys()):
            held.difference_update(stale)
            await self._index.remove(shelf, stale)
        for start in range(0, len(stale), _AT_ONCE):
            part = object_vectors.c.digest.in_(stale[start : start + _AT_ONCE])
            await self._database.execute(delete(object_vectors).where(rows, part))
        lacking = [mark for mark in texts if mark not in held]
        for start in range(0, len(lacking), _AT_ONCE):
            marks = lacking[start : start + _AT_ONCE]
            known = await self._database.rows(select(object_vectors).where(rows, object_vectors.c.digest.in_(marks)))
            vectors = {row["digest"]: row["vector"] for row in known}
            if embedder and (new := [mark for mark in marks if mark not in vectors]):
                progress(start, len(lacking))
                vectors.update(zip(new, await embedder.documents([texts[mark] for mark in new]), strict=True))
                await self._database.insert([(_KEEP, (type, shelf, mark, vectors[mark])) for mark in new])
            await self._index.add(shelf, [Entry(mark, texts[mark], vectors.get(mark, b"")) for mark in marks])
            held.update(marks)

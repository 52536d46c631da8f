"""Learning a document: splitting it into chunks, embedding them and storing them."""

import asyncio
from collections.abc import Callable

from tabwire.clock import Clock
from tabwire.errors import Invalid, TooLarge
from tabwire.features.memory.search import MemorySearch, indexed_text
from tabwire.features.memory.store import Learned, MemoryStore, Scope
from tabwire.files.sections import Document, Section, chunk, tidied
from tabwire.messages import phrase
from tabwire.search import DEFAULT_MODEL, Embedders, EmbeddingUnavailable
from tabwire.values import new_id

_TITLE_CHARS = 200
_PERSONAL_CHUNKS = 5_000
"""The most in one of a person's collections, or in one conversation."""
_CHUNKS_IN_A_TURN = 200
_SECONDS_IN_A_TURN = 5


def text_document(title: str, text: str) -> Document:
    return Document(title, [Section("", tidied(text))])


class Learning:
    def __init__(self, store: MemoryStore, search: MemorySearch, embedders: Embedders, clock: Clock) -> None:
        self._store = store
        self._search = search
        self._embedders = embedders
        self._clock = clock

    async def learn(
        self,
        scope: Scope,
        name: str,
        document: Document,
        model: str | None,
        *,
        url: str | None = None,
        lesson: str = "",
        progress: Callable[[int, int], None] | None = None,
    ) -> Learned:
        """A personal memory is learned during a turn, while the person waits, so its size and time are capped."""
        parts, notes = await asyncio.to_thread(chunk, document), list(document.notes)
        title = tidied(document.title)[:_TITLE_CHARS]
        if not parts:
            raise Invalid(phrase("memory.no_text", name=name))
        if scope.user:
            if len(parts) > _CHUNKS_IN_A_TURN:
                notes.append(f"Only the first {_CHUNKS_IN_A_TURN} of its {len(parts):,} passages were read.")
                parts = parts[:_CHUNKS_IN_A_TURN]
            if await self._store.size(scope) + len(parts) > _PERSONAL_CHUNKS:
                raise TooLarge(phrase("memory.full", most=_PERSONAL_CHUNKS))
        model = model or DEFAULT_MODEL
        texts = [indexed_text(title, part.location, part.text) for part in parts]
        try:
            async with asyncio.timeout(_SECONDS_IN_A_TURN if scope.user else None):
                embedder = self._embedders.get(model)
                vectors = await embedder.documents(texts, lambda done: progress(done, len(texts)) if progress else None)
        except (EmbeddingUnavailable, TimeoutError) as error:
            model, vectors = "", [b""] * len(texts)
            if not scope.user:
                notes.append(f"It is found by its words alone until it is trained again. {error}")
        source = Learned(new_id(), name, lesson, title, url, model, len(parts), notes, self._clock())
        rows = [(part.location, part.text, vector) for part, vector in zip(parts, vectors, strict=True)]
        await self._store.add(scope, source, rows)
        self._search.scopes_changed([scope.key])
        return source

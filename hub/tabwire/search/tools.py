"""Tool retrieval: ranking a set of tools by how well they match a question."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field, replace

from tabwire.search.embedders import Embedder
from tabwire.search.index import Entry, Hit, Index
from tabwire.values import Json, JsonObject
from tabwire.words import spaced

# Numbers are ignored: in a question they are arguments, yet they would match the examples in schemas.
_NUMBER = re.compile(r"\b\d+\b")
_ENUM_VALUES = 100


@dataclass(frozen=True)
class ToolText:
    name: str
    description: str = ""
    schema: JsonObject = field(default_factory=dict)
    questions: Sequence[str] = ()
    """Reference questions: what people ask when they want this tool."""

    def passages(self) -> list[str]:
        """The texts to index. A tool gets the score of its best one, so a long description dilutes no question."""
        return [" ".join([f"{spaced(self.name)}: {self.description}", *_parameters(self.schema)]), *self.questions]


class ToolIndex:
    """A fixed set of tools. Build another when the set changes: unchanged tools come from the embedder's cache."""

    def __init__(self, index: Index, names: dict[str, str], embedder: Embedder | None) -> None:
        self._index = index
        self._names = names
        self._embedder = embedder

    @classmethod
    async def build(cls, tools: Sequence[ToolText], embedder: Embedder | None) -> ToolIndex:
        """With no embedder it ranks by keywords only, which is the fallback after EmbeddingUnavailable."""
        passages = await asyncio.to_thread(lambda: [(tool.name, text) for tool in tools for text in tool.passages()])
        texts = [text for _, text in passages]
        vectors = await embedder.documents(texts) if embedder else [b""] * len(texts)
        index = Index()
        await index.add(None, [Entry(str(at), text, vectors[at]) for at, text in enumerate(texts)])
        return cls(index, {str(at): name for at, (name, _) in enumerate(passages)}, embedder)

    async def search(self, question: str, limit: int = 10, *, among: Container[str] | None = None) -> list[Hit]:
        """Best first. A hit's key is the tool's name."""
        vector = await self._embedder.query(question) if self._embedder else None
        hits: dict[str, Hit] = {}
        for hit in await self._index.search(_NUMBER.sub(" ", question), vector, [None], limit=len(self._names)):
            if len(hits) >= limit:
                break
            name = self._names[hit.key]
            if among is None or name in among:
                hits.setdefault(name, replace(hit, key=name))
        return list(hits.values())


def _parameters(schema: Json) -> Iterator[str]:
    """The names, descriptions and allowed values in a schema, at any depth."""
    if isinstance(schema, list):
        for part in schema:
            yield from _parameters(part)
    elif isinstance(schema, dict):
        if isinstance(description := schema.get("description"), str):
            yield description
        if isinstance(values := schema.get("enum"), list):
            yield ", ".join(map(str, values[:_ENUM_VALUES]))
        for keyword in ("properties", "$defs", "definitions"):
            if isinstance(parts := schema.get(keyword), dict):
                for name, part in parts.items():
                    yield f"{spaced(name)}:"
                    yield from _parameters(part)
        for keyword in ("items", "prefixItems", "anyOf", "oneOf", "allOf"):
            yield from _parameters(schema.get(keyword))

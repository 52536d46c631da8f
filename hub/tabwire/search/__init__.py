"""Hybrid search (embeddings and BM25) for tools and memory. numpy and the model are loaded on first use."""

from tabwire.search.embedders import DEFAULT_MODEL, Embedder, Embedders, EmbeddingUnavailable, Vector
from tabwire.search.index import RELEVANT, Entry, Hit, Index
from tabwire.search.tools import ToolIndex, ToolText

__all__ = [
    "DEFAULT_MODEL",
    "RELEVANT",
    "Embedder",
    "Embedders",
    "EmbeddingUnavailable",
    "Entry",
    "Hit",
    "Index",
    "ToolIndex",
    "ToolText",
    "Vector",
]

"""Embedding text, with a local fastembed model or an OpenAI-compatible endpoint."""

from __future__ import annotations

import asyncio
import hashlib
import os
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, Protocol

from tabwire.errors import Invalid, ModelError
from tabwire.limits import MIB
from tabwire.messages import phrase
from tabwire.net import Http, RequestFailed
from tabwire.words import mostly_unspaced

if TYPE_CHECKING:
    from fastembed import TextEmbedding

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

Vector = bytes
"""A unit vector of little-endian float32s. It is comparable only with vectors from the same model."""

_CACHED_VECTORS = 8192
_LONGEST_TEXT = 6000  # Characters. Models read no further, and endpoints refuse what is too long.
_SECONDS_BETWEEN_LOADS = 30
_registering = threading.Lock()


class EmbeddingUnavailable(ModelError):
    """The embedding model cannot be downloaded, loaded or reached."""


class _Source(Protocol):
    batch: int

    async def embed(self, texts: list[str], *, query: bool) -> Sequence[Any]: ...


class Embedder:
    def __init__(self, name: str, source: _Source) -> None:
        self.name = name
        self._source = source
        self._cache: OrderedDict[bytes, Vector] = OrderedDict()
        self._bulk = asyncio.Lock()

    async def query(self, text: str) -> Vector:
        """Embed a query, without waiting for `documents`. If the model cannot read the text, the vector is empty and
        the search uses keywords only.
        """
        # The default model knows English. To it all Chinese looks alike, which ranks worse than words alone.
        if self.name == DEFAULT_MODEL and mostly_unspaced(text[:_LONGEST_TEXT]):
            return b""
        return (await self._embed([text], query=True))[0]

    async def documents(self, texts: Sequence[str], progress: Callable[[int], None] | None = None) -> list[Vector]:
        """`progress` gets the number done. Callers alternate by batch, so a big job does not block a small one."""
        vectors: list[Vector] = []
        for start in range(0, len(texts), self._source.batch):
            async with self._bulk:
                vectors += await self._embed(texts[start : start + self._source.batch], query=False)
            if progress:
                progress(len(vectors))
        return vectors

    async def _embed(self, texts: Sequence[str], *, query: bool) -> list[Vector]:
        encoded = [text[:_LONGEST_TEXT].encode(errors="replace") or b" " for text in texts]
        keys = [hashlib.blake2b(text, digest_size=16, salt=bytes([query])).digest() for text in encoded]
        found = {key: self._cache[key] for key in keys if key in self._cache}
        if missing := {key: text.decode() for key, text in zip(keys, encoded, strict=True) if key not in found}:
            rows = await self._source.embed(list(missing.values()), query=query)
            found.update(zip(missing, self._packed(rows), strict=True))
        for key, vector in found.items():
            self._cache[key] = vector
            self._cache.move_to_end(key)
        while len(self._cache) > _CACHED_VECTORS:
            self._cache.popitem(last=False)
        return [found[key] for key in keys]

    def _packed(self, rows: Sequence[Any]) -> list[Vector]:
        import numpy as np

        try:
            matrix = np.asarray(rows, "<f4")
            lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
            if matrix.size and np.isfinite(lengths).all():
                return [row.tobytes() for row in matrix / np.maximum(lengths, 1e-12)]
        except (ValueError, TypeError):
            pass
        raise EmbeddingUnavailable(phrase("embedding.bad_vectors", name=self.name))


class Embedders:
    """One embedder for each name.

    A name is a model that fastembed lists; `openai:<model>`, at OPENAI_BASE_URL with OPENAI_API_KEY; or
    `openai:<model>@<base URL>`, to which that key is not sent.
    """

    def __init__(self, http: Http) -> None:
        self._http = http
        self._made: dict[str, Embedder] = {}

    def get(self, name: str | None = None) -> Embedder:
        """Loads nothing. The first use raises Invalid for an unknown name, or EmbeddingUnavailable."""
        name = name or DEFAULT_MODEL
        if name not in self._made:
            remote = name.startswith("openai:")
            self._made[name] = Embedder(name, _Endpoint(name, self._http) if remote else _Local(name))
        return self._made[name]


class _Endpoint:
    batch = 32

    def __init__(self, name: str, http: Http) -> None:
        self._http = http
        self._model, _, base = name.removeprefix("openai:").partition("@")
        key = None if base else os.environ.get("OPENAI_API_KEY")
        base = base or os.environ.get("OPENAI_BASE_URL") or ("https://api.openai.com/v1" if key else "")
        if not (self._model and base):
            raise Invalid(phrase("embedding.no_endpoint"))
        self._url = base.rstrip("/") + "/embeddings"
        self._headers = {"authorization": f"Bearer {key}"} if key else {}

    async def embed(self, texts: list[str], *, query: bool) -> Sequence[Any]:
        failed = f"The embedding model {self._model} is not available:"
        try:
            reply = await self._http.request(
                "POST",
                self._url,
                headers=self._headers,
                json={"model": self._model, "input": texts},
                public_only=False,
                seconds=20 if query else 120,
                max_bytes=16 * MIB,
            )
        except RequestFailed as error:
            raise EmbeddingUnavailable(
                phrase("embedding.request_failed", failed=failed, cause=error.cause), transient=True
            ) from error
        if not reply.ok:
            transient = reply.status == 429 or reply.status >= 500
            raise EmbeddingUnavailable(
                phrase("embedding.bad_status", failed=failed, status=reply.status), transient=transient
            )
        try:
            by_index = {item.get("index", at): item["embedding"] for at, item in enumerate(reply.json()["data"])}
            return [by_index[index] for index in range(len(texts))]
        except (Invalid, LookupError, TypeError, AttributeError):
            raise EmbeddingUnavailable(phrase("embedding.empty_reply", failed=failed)) from None


class _Local:
    batch = 8

    def __init__(self, name: str) -> None:
        self._name = name
        self._model: TextEmbedding | None = None
        self._loading = threading.Lock()
        self._failure: tuple[float, str] | None = None
        # Queries have their own thread. onnxruntime lets both run one session, and releases the GIL.
        self._threads = {query: ThreadPoolExecutor(1, "tabwire-embed") for query in (True, False)}

    async def embed(self, texts: list[str], *, query: bool) -> Sequence[Any]:
        def work() -> list[Any]:
            model = self._model or self._load()
            # One at a time: in a quantised model, the rest of a batch changes a text's vector.
            return list((model.query_embed if query else model.passage_embed)(texts, batch_size=1))

        return await asyncio.get_running_loop().run_in_executor(self._threads[query], work)

    def _load(self) -> TextEmbedding:
        with self._loading:
            if self._failure and time.monotonic() < self._failure[0]:
                raise EmbeddingUnavailable(self._failure[1])
            try:
                self._model = self._model or _open(self._name)
            except Invalid:
                raise
            except Exception as error:  # The hub client, the tokenizer and onnxruntime share no narrower class.
                cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
                message = phrase("embedding.load_failed", model=self._name, cause=cause)
                self._failure = (time.monotonic() + _SECONDS_BETWEEN_LOADS, message)
                raise EmbeddingUnavailable(message) from error
            return self._model


def _open(name: str) -> TextEmbedding:
    import huggingface_hub
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    with _registering:
        if all(model["model"] != DEFAULT_MODEL for model in TextEmbedding.list_supported_models()):
            source = ModelSource(hf=DEFAULT_MODEL)
            TextEmbedding.add_custom_model(
                DEFAULT_MODEL, PoolingType.MEAN, True, source, 384, "onnx/model_quantized.onnx"
            )
    listed = {model["model"].lower(): model for model in TextEmbedding.list_supported_models()}
    if not (model := listed.get(name.lower())):
        raise Invalid(phrase("embedding.unknown_model", name=name, default_model=DEFAULT_MODEL))
    # fastembed would download it too, but it sleeps between tries and then hides the cause.
    repo = model["sources"]["hf"]
    files = [model["model_file"], "tokenizer.json", "config.json", "tokenizer_config.json", *model["additional_files"]]
    if not all(isinstance(huggingface_hub.try_to_load_from_cache(repo, file), str) for file in files):
        huggingface_hub.snapshot_download(repo, allow_patterns=[*files, "special_tokens_map.json"])
    cache = huggingface_hub.constants.HF_HUB_CACHE
    return TextEmbedding(name, cache, threads=max(1, (os.cpu_count() or 1) // 4), local_files_only=True)

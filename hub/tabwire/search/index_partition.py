"""The vectors and word counts of one scope, and the arithmetic of scoring them."""

from __future__ import annotations

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from tabwire.errors import Conflict
from tabwire.messages import phrase
from tabwire.words import weight

Scores = NDArray[np.float32]

# BM25's usual constants.
_K1 = 1.2
_B = 0.75
# Normalisation: a BM25 score of this many times a unique term's weight becomes 0.5, whatever the collection's size.
_HALF = 1.4


class IndexPartition:
    """Append-only. Removed rows are marked, and the partition is compacted once half of them are."""

    def __init__(self, width: int) -> None:
        self.keys: list[str] = []
        self.rows: dict[str, int] = {}
        self._vectors: Scores = np.zeros((0, width), np.float32)
        self._lengths = array("i")  # In terms; -1 once removed.
        self._postings: defaultdict[str, array[int]] = defaultdict(lambda: array("i"))  # row, count, row, count...

    def add(self, key: str, counts: Counter[str], vector: bytes) -> None:
        values = self._unpacked(vector)
        self.remove([key])
        row = len(self.keys)
        if row == len(self._vectors):
            grown = np.zeros((row + row // 2 + 4, len(values)), np.float32)
            grown[:row] = self._vectors
            self._vectors = grown
        self._vectors[row] = values
        self.keys.append(key)
        self.rows[key] = row
        self._lengths.append(counts.total())
        for term, count in counts.items():
            self._postings[term].extend((row, count))

    def remove(self, keys: Iterable[str]) -> None:
        for key in keys:
            if (row := self.rows.pop(key, None)) is not None:
                self._lengths[row] = -1
        if len(self.rows) * 2 < len(self.keys):
            self._compact()

    def lengths(self) -> NDArray[np.int32]:
        return np.array(self._lengths, np.int32)

    def postings(self, term: str, present: NDArray[np.bool_]) -> NDArray[np.int32]:
        pairs = np.array(self._postings.get(term, ()), np.int32).reshape(-1, 2)
        return pairs if len(self.rows) == len(self.keys) else pairs[present[pairs[:, 0]]]

    def meaning(self, vector: bytes) -> Scores:
        # einsum, unlike `@`, starts no BLAS threads, which spin and stall when the machine is busy.
        cosines: Scores = np.einsum("ij,j->i", self._vectors[: len(self.keys)], self._unpacked(vector))
        return cosines.clip(0, 1)

    def _unpacked(self, vector: bytes) -> Scores:
        if len(vector) != self._vectors.shape[1] * 4:
            raise Conflict(
                phrase("embedding.wrong_dimensions", given=len(vector) // 4, expected=self._vectors.shape[1])
            )
        return np.frombuffer(vector, "<f4")

    def _compact(self) -> None:
        present = self.lengths() >= 0
        moved = np.cumsum(present, dtype=np.int32) - 1
        for term in list(self._postings):
            pairs = self.postings(term, present)
            pairs[:, 0] = moved[pairs[:, 0]]
            if len(pairs):
                self._postings[term] = array("i", pairs.tobytes())
            else:
                del self._postings[term]
        self._vectors = self._vectors[: len(present)][present]
        self._lengths = array("i", self.lengths()[present].tobytes())
        self.keys = [key for key, kept in zip(self.keys, present, strict=True) if kept]
        self.rows = {key: row for row, key in enumerate(self.keys)}


def word_scores(partitions: Sequence[IndexPartition], terms: Iterable[str]) -> list[Scores]:
    """BM25 scaled to between 0 and 1, or -1 for a removed row. Term rarity counts only these partitions."""
    lengths = [partition.lengths() for partition in partitions]
    present = [length >= 0 for length in lengths]
    total = sum(len(partition.rows) for partition in partitions)
    mean = max(1, sum(int(length.clip(0).sum()) for length in lengths) / total)
    damping = [(_K1 * (1 - _B + _B * length / mean)).astype(np.float32) for length in lengths]
    sums = [np.zeros(len(length), np.float32) for length in lengths]

    def idf(frequency: int) -> float:
        return math.log(1 + (total - frequency + 0.5) / (frequency + 0.5))

    for term in terms:
        found = [partition.postings(term, mask) for partition, mask in zip(partitions, present, strict=True)]
        worth = weight(term) * idf(sum(map(len, found))) / idf(1)
        for pairs, score, damp in zip(found, sums, damping, strict=True):
            rows, counts = pairs[:, 0], pairs[:, 1].astype(np.float32)
            score[rows] += worth * counts / (counts + damp[rows])
    return [np.where(mask, score / (score + _HALF), np.float32(-1)) for score, mask in zip(sums, present, strict=True)]


def best(scores: Scores, limit: int) -> list[int]:
    """The rows of the highest scores, in the order in which they were added."""
    if limit >= len(scores):
        return list(range(len(scores)))
    return sorted(np.argpartition(scores, -limit)[-limit:].tolist())

"""Measure memory in a whole hub: the first search after a start, later ones, and the event loop while it trains.

    python bench/memory.py [--chunks 100000]

Chunks are 120 made-up words with Zipf's frequencies, and random vectors: this measures speed alone. A search's time
includes embedding the question, checking the index against SQLite, and reading the passages from it.
"""

import argparse
import asyncio
import tempfile
import time
from pathlib import Path

import numpy as np

from tabwire.app.settings import Settings
from tabwire.app.wiring import open_hub
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.options import Lesson
from tabwire.features.memory.search import MemorySearch
from tabwire.features.memory.store import Learned, MemoryStore, Scope
from tabwire.features.memory.training import Trainer
from tabwire.search import DEFAULT_MODEL, Embedders

PER_SOURCE = 100
random = np.random.default_rng(0)
WORDS = np.array(["".join(random.choice(list("aeioubdklmnprst"), 6)) for _ in range(30_000)])


def text(words):
    return " ".join(WORDS[random.zipf(1.2, words) % len(WORDS)])


def report(label, seconds):
    """The processor time is the whole process's. On a busy machine it says more than the clock does."""
    for kind, values in zip(("elapsed", "processor"), np.transpose(seconds), strict=True):
        p50, p95, most = np.percentile(values, [50, 95, 100]) * 1000
        print(f"{label}, {kind}: p50 {p50:.1f} ms, p95 {p95:.1f} ms, longest {most:.1f} ms", flush=True)


async def main(chunks, data):
    async with open_hub(Settings(data=data)) as services:
        store, index, scope = services.get(MemoryStore), services.get(MemorySearch), Scope("bench")
        width = len(await services.get(Embedders).get().query("width")) // 4
        for number in range(chunks // PER_SOURCE):
            vectors = random.standard_normal((PER_SOURCE, width), np.float32) / np.float32(width**0.5)
            source = Learned(str(number), str(number), "", "Notes", None, DEFAULT_MODEL, PER_SOURCE, [], 0)
            await store.add(scope, source, [("", text(120), vector.tobytes()) for vector in vectors])

        async def timed(work):
            start, used = time.perf_counter(), time.process_time()
            await work
            return time.perf_counter() - start, time.process_time() - used

        def search():
            return index.search(text(8), [scope], 5, 0)

        async def load():
            await search()
            await index.settled()

        report(f"indexing {chunks:,} chunks from the store", [await timed(load())])
        report("search", [await timed(search()) for _ in range(100)])
        lesson = Lesson(title="Large", text="\n\n".join(text(120) for _ in range(5_000)))
        training = await services.get(Trainer).lesson(Bot(name="bench"), 1, lesson)
        report("a 1 ms sleep while training", [await timed(asyncio.sleep(0.001)) for _ in range(1_000)])
        report("search while training", [await timed(search()) for _ in range(100)])
        assert training.status == "running"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chunks", type=int, default=100_000)
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(parser.parse_args().chunks, Path(folder)))

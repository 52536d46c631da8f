"""The child process: it gets a model ready, then serves jobs. Both directions are JSON, one object a line."""

import ctypes
import os
import queue
import shutil
import signal
import sys
import threading
from dataclasses import asdict
from importlib.util import find_spec
from typing import TYPE_CHECKING

import orjson

from tabwire.errors import ContextOverflow, ModelError
from tabwire.messages import phrase
from tabwire.models.interface import Waiting
from tabwire.models.local import capacity, weights
from tabwire.values import JsonObject

if TYPE_CHECKING:
    from tabwire.models.local.engine import Engine

_PR_SET_PDEATHSIG = 1


class Worker:
    def __init__(self) -> None:
        # Libraries print to standard output, so the hub gets a private copy of it.
        self._out = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)
        self._jobs: queue.SimpleQueue[JsonObject] = queue.SimpleQueue()
        self._wanted: int | None = None

    def run(self, source: str) -> None:
        threading.Thread(target=self._listen, daemon=True).start()
        try:
            engine = self._load(source)
        except SystemExit:
            raise
        except BaseException as error:  # A panic in Rust is not an Exception.
            self._say({"failed": weights.first_line(error)})
            raise
        self._say({"ready": engine is not None})
        while engine:
            self._serve(engine, self._jobs.get())

    def _load(self, source: str) -> "Engine | None":
        """None asks for a new process, which is the only way to give back the memory that quantising took."""
        if not find_spec("mistralrs"):
            raise ModelError(phrase("embedded.unsupported_platform"))
        from tabwire.models.local.engine import Engine

        saved = weights.saved_copy(source)
        if saved.exists():
            capacity.require_memory(sum(file.stat().st_size for file in saved.iterdir()) * weights.MEMORY_TO_RUN)
            try:
                return Engine(saved)
            except BaseException:
                shutil.rmtree(saved, ignore_errors=True)  # It may be damaged. The next try makes it anew.
                raise
        original = weights.obtain(source, self._report)
        if not weights.can_save(original):
            self._report(Waiting("Compressing the embedded model. With more free memory this is done only once."))
            return Engine(original)
        self._report(Waiting("Compressing the embedded model. This is done once, and takes a minute or so."))
        weights.save(original, saved)
        return None

    def _serve(self, engine: "Engine", job: JsonObject) -> None:
        from tabwire.models.local.engine import CacheFull

        if self._wanted != job["id"]:
            return
        try:
            for message in engine.generate(job):
                if self._wanted != job["id"]:
                    return  # Dropping the stream stops the engine.
                self._say({"id": job["id"], **message})
        except CacheFull:
            self._say({"id": job["id"], "full": True})
        except (ContextOverflow, ValueError) as error:
            overflow = isinstance(error, ContextOverflow)
            self._say({"id": job["id"], "error": weights.first_line(error), "overflow": overflow})

    def _listen(self) -> None:
        # Not sys.stdin, whose lock a daemon thread must not hold when the interpreter exits.
        for line in os.fdopen(os.dup(0), "rb"):
            job = orjson.loads(line)
            self._wanted = job.get("id")  # Any line cancels the job before it.
            if job:
                self._jobs.put(job)
        os.kill(os.getpid(), signal.SIGTERM)  # The hub is gone.

    def _report(self, waiting: Waiting) -> None:
        self._say({"waiting": asdict(waiting)})

    def _say(self, message: JsonObject) -> None:
        self._out.write(orjson.dumps(message) + b"\n")
        self._out.flush()


if __name__ == "__main__":
    if sys.platform == "linux":
        # Exit with the hub. The listener thread cannot notice its death while native code holds the GIL.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and the hub closes us in order.
    Worker().run(sys.argv[1])

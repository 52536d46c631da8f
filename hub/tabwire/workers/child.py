"""A worker process. It reads pickled jobs from standard input, and answers each with a result or an error."""

import os
import pickle
import signal
import sys
import time
import traceback
from contextlib import suppress
from pathlib import Path

from tabwire.errors import TabwireError
from tabwire.messages import phrase

OUT_OF_MEMORY = 86
"""The exit status when Python itself is refused memory. Native code aborts instead."""


def _limit(seconds: float, memory_bytes: int) -> None:
    """The kernel enforces both limits, so they hold in native code too. Only Linux enforces the one on memory."""
    if sys.platform != "win32":
        import resource

        signal.setitimer(signal.ITIMER_PROF, seconds)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core file would hold payloads.
        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        soft = memory_bytes if hard == resource.RLIM_INFINITY else min(memory_bytes, hard)
        with suppress(ValueError):  # macOS refuses some values.
            resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the hub, which then ends its workers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Keep what libraries print out of the result stream.
    while True:
        try:
            _limit(*pickle.load(sys.stdin.buffer))
            work = pickle.load(sys.stdin.buffer)
            began, result, failure = time.process_time(), None, None
            try:
                result = work()
            except TabwireError as error:
                failure = error
            except MemoryError:
                raise
            except Exception as error:  # Its message may quote the file, so only its type and location are sent.
                place = traceback.extract_tb(error.__traceback__)[-1]
                where = f"{Path(place.filename).name}, line {place.lineno}"
                failure = TabwireError(phrase("worker.crashed", exception=type(error).__name__, where=where))
            pickle.dump((result, failure, time.process_time() - began), answers)
        except EOFError:
            return  # The hub has gone.
        except MemoryError:
            os._exit(OUT_OF_MEMORY)
        answers.flush()
        del work, result, failure


if __name__ == "__main__":
    main()

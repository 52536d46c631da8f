"""The child process: it gets the weights and runs llama.cpp's server. It reports to the hub in lines of JSON."""

import ctypes
import os
import secrets
import signal
import sys
import threading
from dataclasses import asdict
from pathlib import Path

import orjson
import psutil

from tabwire.models.local import capacity, weights
from tabwire.values import JsonObject, digest

CONTEXT_TOKENS = 8192
_BATCH_TOKENS = 64
"""A request that was abandoned is noticed only between batches."""
_MOST_THREADS = 8
_PR_SET_PDEATHSIG = 1


def serve(file: Path) -> tuple[object, JsonObject]:
    """The running server, and what the hub needs to use it."""
    import xllamacpp

    about = file.stat()
    capacity.require_memory(about.st_size * weights.MEMORY_TO_RUN)
    prompts = weights.cache_folder() / "prompts"
    prompts.mkdir(mode=0o700, parents=True, exist_ok=True)
    params, key = xllamacpp.CommonParams(), secrets.token_urlsafe()
    params.model.path = str(file)
    if "smollm3" in file.name.lower():
        params.chat_template = Path(__file__).with_name("chat_template.jinja").read_text("utf-8")
    params.n_ctx, params.n_parallel, params.n_batch, params.n_ubatch = CONTEXT_TOKENS, 1, _BATCH_TOKENS, _BATCH_TOKENS
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _threads()
    # The weights are rearranged in memory, so mapping the file as well would count them twice.
    params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
    params.warmup = params.fit_params = params.ui = params.endpoint_slots = False
    params.cache_ram_mib, params.slot_save_path = 0, f"{prompts}{os.sep}"
    params.force_pure_content_parser = True
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [key]
    server = xllamacpp.Server(params)
    build = digest([xllamacpp.__version__, str(file.resolve()), about.st_size, about.st_mtime_ns, params.chat_template])
    return server, {"url": server.listening_address, "key": key, "prompts": str(prompts), "build": build}


def _threads() -> int:
    """More threads than cores wait for each other, which is very slow."""
    if chosen := os.environ.get("LLAMA_ARG_THREADS"):
        return int(chosen)
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else _MOST_THREADS
    return min(psutil.cpu_count(logical=False) or 1, allowed, _MOST_THREADS)


def _exit_with_the_hub() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


def main(source: str) -> None:
    hub = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # Libraries print to standard output.

    def say(message: JsonObject) -> None:
        hub.write(orjson.dumps(message) + b"\n")

    if sys.platform == "linux":  # A thread cannot notice the hub's death while native code holds the GIL.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
    (watcher := threading.Thread(target=_exit_with_the_hub, daemon=True)).start()
    try:
        _server, address = serve(weights.obtain(source, lambda waiting: say({"waiting": asdict(waiting)})))
    except Exception as error:
        say({"failed": weights.first_line(error)})
        raise
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    say({"ready": address})
    watcher.join()


if __name__ == "__main__":
    main(sys.argv[1])

"""The hub's end of the child process that runs llama.cpp's server: start it, follow its progress, and stop it."""

import asyncio
import os
import sys
from collections.abc import AsyncGenerator
from contextlib import suppress
from pathlib import Path

import orjson

from tabwire.errors import ModelError
from tabwire.messages import phrase
from tabwire.models.interface import Waiting
from tabwire.models.local.engine import Engine
from tabwire.values import JsonObject

ALTERNATIVES = (
    "To use another model, set ANTHROPIC_API_KEY or OPENAI_API_KEY, or set OPENAI_BASE_URL to a server such as "
    "Ollama (http://localhost:11434/v1) and TABWIRE_MODEL to openai:<model>. Then start Tabwire again."
)
LOADING = Waiting(phrase("progress.starting_model"))
READY = Waiting("The embedded model is ready.")


class Server:
    engine: Engine
    """Once `ready` has ended."""

    def __init__(self, source: str | None, log: Path) -> None:
        self._source = source
        self._log = log
        self._process: asyncio.subprocess.Process | None = None
        self._starting: asyncio.Task[None] | None = None
        self._status = LOADING

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    async def ready(self) -> AsyncGenerator[Waiting, None]:
        """Start the process unless it runs, and report progress. Abandoning this does not stop a download."""
        alive = self._process is not None and self._process.returncode is None
        if self._starting is None or (self._starting.done() and not alive):
            self._status = LOADING
            self._starting = asyncio.create_task(self._start())
            self._starting.add_done_callback(lambda task: task.cancelled() or task.exception())
        starting, told = self._starting, None
        while not starting.done():
            if self._status != told:
                yield (told := self._status)
            await asyncio.wait([starting], timeout=0.5)
        if starting.cancelled():
            raise ModelError(phrase("embedded.shut_down"))
        starting.result()

    async def crashed(self) -> ModelError:
        """After it has stopped answering. The next request starts a new one."""
        await self._stop()
        return ModelError(phrase("embedded.crashed", log=self._log))

    async def close(self) -> None:
        if self._starting:
            self._starting.cancel()
            await asyncio.wait([self._starting])
        await self._stop()

    async def _start(self) -> None:
        await self._stop()
        await self._spawn()
        from tabwire.models.local.terminal import Terminal

        terminal = Terminal()
        try:
            while "waiting" in (message := await self._receive()):
                self._status = Waiting(**message["waiting"])
                terminal.show(self._status)
            if "failed" in message:
                raise ModelError(phrase("embedded.unusable", model=self._source or "local", cause=message["failed"]))
            self.engine = Engine(**message["ready"])
            terminal.show(READY)
        except ModelError as error:
            await self._stop()
            text = phrase("embedded.unavailable", cause=error, alternatives=ALTERNATIVES)
            terminal.show(Waiting(text))
            raise ModelError(text) from None
        finally:
            terminal.close()

    async def _spawn(self) -> None:
        try:
            self._log.parent.mkdir(parents=True, exist_ok=True)
            with self._log.open("wb") as log:
                self._process = await asyncio.create_subprocess_exec(
                    # -P keeps files in the current folder from being imported.
                    *(sys.executable, "-P", "-m", "tabwire.models.local.worker", self._source or ""),
                    stdin=asyncio.subprocess.PIPE,
                    stdout=asyncio.subprocess.PIPE,
                    stderr=log,
                    # With huge pages, where glibc offers them, it starts and answers sooner.
                    env={"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1", **os.environ},
                    start_new_session=True,  # Ctrl-C must not reach it: the hub closes it in order.
                )
        except OSError as error:
            raise ModelError(phrase("embedded.unavailable", cause=error, alternatives=ALTERNATIVES)) from None

    async def _stop(self) -> None:
        if hasattr(self, "engine"):
            await self.engine.close()
        if process := self._process:
            with suppress(ProcessLookupError):
                process.terminate()
                with suppress(TimeoutError):
                    await asyncio.wait_for(process.wait(), 3)
                if process.returncode is None:
                    process.kill()
            await process.wait()
            if process.stdin:
                process.stdin.close()
            self._process = None

    async def _receive(self) -> JsonObject:
        line = await self._process.stdout.readline() if self._process and self._process.stdout else b""
        if not line.endswith(b"\n"):
            raise await self.crashed()
        message: JsonObject = orjson.loads(line)
        return message

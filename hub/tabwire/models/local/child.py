"""The hub's end of the child process: start it, follow its progress, and send it one job at a time."""

import asyncio
import os
import sys
from collections.abc import AsyncGenerator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import orjson

from tabwire.errors import ContextOverflow, ModelError
from tabwire.messages import phrase
from tabwire.models.interface import Waiting
from tabwire.values import JsonObject

ALTERNATIVES = (
    "To use another model, set ANTHROPIC_API_KEY or OPENAI_API_KEY, or set OPENAI_BASE_URL to a server such as "
    "Ollama (http://localhost:11434/v1) and TABWIRE_MODEL to openai:<model>. Then start Tabwire again."
)
LOADING = Waiting(phrase("progress.starting_model"))


@dataclass(frozen=True, slots=True)
class Job:
    stable: Sequence[dict[str, str]]
    """The messages that many jobs start with, which are kept in the prefix cache."""
    messages: Sequence[dict[str, str]]
    opening: str = ""
    """A prefill for the answer. Reading a token is several times faster than generating it."""
    grammars: Sequence[str] = ()
    """The first of these that the engine can compile constrains the answer: Lark, with a rule named `answer`."""
    max_tokens: int = 0


@dataclass(frozen=True, slots=True)
class Token:
    text: str
    chance: float
    rivals: dict[str, float]
    """The most likely tokens at this position, with their probabilities."""
    after: int = 0
    """The length of the prompt, in tokens."""


@dataclass(frozen=True, slots=True)
class End:
    cut: bool


class Child:
    def __init__(self, source: str, log: Path) -> None:
        self._source = source
        self._log = log
        self._process: asyncio.subprocess.Process | None = None
        self._starting: asyncio.Task[None] | None = None
        self._status = LOADING
        self._jobs = 0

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

    async def generate(self, job: Job) -> AsyncGenerator[Token | End, None]:
        """The caller sends one job at a time. Closing the generator cancels the job."""
        self._jobs += 1
        number = self._jobs
        self._send({"id": number, **asdict(job)})
        try:
            while True:
                message = await self._receive()
                if message.pop("id") != number:  # Left over from a cancelled job.
                    continue
                if "full" in message:
                    await self._stop()
                    async for _ in self.ready():
                        pass
                    self._send({"id": number, **asdict(job)})
                    continue
                if "error" in message:
                    if message["overflow"]:
                        raise ContextOverflow(phrase("embedded.context_overflow", cause=message["error"]))
                    raise ModelError(phrase("embedded.failed", cause=message["error"]))
                if "cut" in message:
                    yield End(**message)
                    return
                yield Token(**message)
        finally:
            if number == self._jobs:
                self._send({})

    async def close(self) -> None:
        if self._starting:
            self._starting.cancel()
            await asyncio.wait([self._starting])
        await self._stop()

    async def _start(self) -> None:
        from tabwire.models.local.terminal import Terminal

        terminal = Terminal()
        try:
            ready = False
            while not ready:
                await self._stop()
                await self._spawn()
                while "waiting" in (message := await self._receive()):
                    self._status = Waiting(**message["waiting"])
                    terminal.show(self._status)
                if "failed" in message:
                    raise ModelError(phrase("embedded.unusable", model=self._source, cause=message["failed"]))
                ready, self._status = message["ready"], LOADING
        except (ModelError, OSError) as error:
            await self._stop()
            text = phrase("embedded.unavailable", cause=error, alternatives=ALTERNATIVES)
            terminal.show(Waiting(text))
            raise ModelError(text) from None
        finally:
            terminal.close()

    async def _spawn(self) -> None:
        self._log.parent.mkdir(parents=True, exist_ok=True)
        with self._log.open("wb") as log:
            self._process = await asyncio.create_subprocess_exec(
                # -P keeps files in the current folder from being imported.
                *(sys.executable, "-P", "-m", "tabwire.models.local.worker", self._source),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=log,
                # With huge pages, where glibc offers them, it starts and answers a tenth sooner.
                env={"RUST_LOG": "error", "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1", **os.environ},
            )

    async def _stop(self) -> None:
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

    def _send(self, message: JsonObject) -> None:
        if self._process and self._process.stdin and not self._process.stdin.is_closing():
            self._process.stdin.write(orjson.dumps(message) + b"\n")

    async def _receive(self) -> JsonObject:
        line = await self._process.stdout.readline() if self._process and self._process.stdout else b""
        if not line.endswith(b"\n"):
            await self._stop()
            raise ModelError(phrase("embedded.crashed", log=self._log))
        message: JsonObject = orjson.loads(line)
        return message

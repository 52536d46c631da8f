"""A script as an app. Like a page, it starts each call at most once and keeps the result until the hub has it."""

import asyncio
import inspect
import logging
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgpack
from pydantic_core import to_jsonable_python

from tabwire.client.files import with_files
from tabwire.client.link import Link
from tabwire.values import Json, JsonObject, quote_long_integers

logger = logging.getLogger(__name__)

_CALLS_REMEMBERED = 100_000
_ENVELOPE_BYTES = 1024
_FORGOTTEN = {"status": "unknown", "message": "It has already run."}


@dataclass(slots=True)
class _Job:
    attempt: int
    task: asyncio.Task[None] | None = None
    started: bool = False
    outcome: JsonObject | None = None


class App:
    def __init__(self, link: Link, name: str, title: str) -> None:
        self._link = link
        self.name = name
        self._title = title
        self._commands: dict[str, tuple[JsonObject, Callable[..., Any]]] = {}
        self._state: JsonObject = {}
        self._rev = 0
        self._due = False
        self._jobs: OrderedDict[str, _Job] = OrderedDict()
        self._turn = asyncio.Lock()
        for type, listener in (("welcome", self._welcomed), ("invoke", self._invoked), ("cancel", self._cancelled)):
            link.listeners[type].append(listener)
        link.listeners["ack"].append(self._acknowledged)
        link.listeners["declared"].append(self._declared)
        self._declare_soon()

    def command(
        self,
        name: str,
        run: Callable[..., Any],
        *,
        description: str = "",
        input: JsonObject | None = None,
        read_only: bool = False,
        always_ask: bool = False,
        timeout: float | None = None,
    ) -> Callable[[], None]:
        """Offer a command, and return a function that withdraws it.

        `run` gets the arguments by name. It runs on the event loop, and may be async. `timeout` is in seconds.
        """
        declared = {"name": name, "description": description, "input": input, "read_only": read_only}
        declared |= {"always_ask": True} if always_ask else {}
        entry = self._commands[name] = declared | {"timeout": timeout and timeout * 1000}, run
        self._declare_soon()

        def withdraw() -> None:
            if self._commands.get(name) is entry:
                del self._commands[name]
                self._declare_soon()

        return withdraw

    def state(self, key: str, value: Json) -> None:
        self._state[key] = to_jsonable_python(value, fallback=repr)
        self._rev += 1
        if not self._due:
            self._link.send(type="publish", app=self.name, rev=self._rev, values={key: self._state[key]})

    def flush(self) -> None:
        if self._due:
            self._due = False
            commands = [declared for declared, _ in self._commands.values()]
            about = {"app": self.name, "title": self._title, "state": self._state, "rev": self._rev}
            self._link.send(type="declare", commands=commands, **about)

    def _declare_soon(self) -> None:
        self._due = True
        asyncio.get_running_loop().call_soon(self.flush)

    def _welcomed(self, _: JsonObject) -> None:
        self._due = True
        self.flush()

    def _declared(self, frame: JsonObject) -> None:
        for problem in frame["problems"] if frame["app"] == self.name else ():
            logger.warning("The command %s was set aside. %s", problem["command"], problem["reason"])

    def _invoked(self, frame: JsonObject) -> None:
        if frame["app"] != self.name:
            return
        job = self._jobs.get(frame["call"])
        if job and (job.started or frame["attempt"] <= job.attempt):
            self._report(frame["call"], job)
            return
        job = self._jobs[frame["call"]] = _Job(frame["attempt"])
        job.task = asyncio.create_task(self._run(job, frame))
        if len(self._jobs) > _CALLS_REMEMBERED:
            self._jobs.popitem(last=False)

    def _cancelled(self, frame: JsonObject) -> None:
        if (job := self._jobs.get(frame["call"])) is None:
            return
        if job.task:
            job.task.cancel()
        job.outcome = job.outcome or {"status": "unknown" if job.started else "not_run", "message": "It was stopped."}
        self._report(frame["call"], job)

    def _acknowledged(self, frame: JsonObject) -> None:
        if (job := self._jobs.get(frame["call"])) and job.started:
            job.outcome = _FORGOTTEN

    async def _run(self, job: _Job, frame: JsonObject) -> None:
        async with self._turn:
            if frame["command"] not in self._commands or self._link.hub_time() > frame["expires"]:
                job.outcome = {"status": "not_run", "message": "The command was withdrawn, or the call came too late."}
            elif frame.get("read_only") and not self._commands[frame["command"]][0]["read_only"]:
                self.flush()
                job.outcome = {"status": "stale"}
            else:
                try:
                    run, arguments = self._commands[frame["command"]][1], frame["arguments"]
                    if frame.get("files"):
                        arguments = await with_files(self._link, arguments)
                    job.started = True
                    value = run(**arguments)
                    job.outcome = {
                        "status": "ok",
                        "value": _sendable(
                            await value if inspect.isawaitable(value) else value, self._link.frame_bytes
                        ),
                    }
                except Exception as error:
                    job.outcome = {"status": "error", "message": str(error) or type(error).__name__}
        job.task = None
        self._report(frame["call"], job)

    def _report(self, call: str, job: _Job) -> None:
        if job.outcome:
            self._link.send(type="result", call=call, attempt=job.attempt, **job.outcome)


def _sendable(value: object, most_bytes: int) -> Json:
    """The result in a form that can be sent. An unsendable result must not make a call that ran look failed."""
    with suppress(ValueError, OverflowError):
        plain = quote_long_integers(to_jsonable_python(value, fallback=repr, bytes_mode="base64"))
        if len(msgpack.packb(plain)) <= most_bytes - _ENVELOPE_BYTES:
            return plain
    return "It ran, but its result is too large or too odd to be sent."

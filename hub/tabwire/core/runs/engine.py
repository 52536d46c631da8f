"""Starts, resumes and ends runs. A paused run holds no task: it is only entries in its conversation's log."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping

from tabwire.core.conversations import calls
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.participants import note_participant
from tabwire.core.conversations.records import RunCreated, StopRequested
from tabwire.core.runs.run import Paused, Run, Stopped
from tabwire.errors import TabwireError
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol.events import RunEnded, RunStarted
from tabwire.values import Json, JsonObject, checked

Program = Callable[[Run], Awaitable[Json]]

logger = logging.getLogger(__name__)

_DRAIN_SECONDS = 2


class Engine:
    def __init__(self, programs: Mapping[str, Program]) -> None:
        self._programs = programs
        self._active: dict[Conversation, dict[str, Run]] = {}
        """The runs that hold a task."""
        self._tasks: set[asyncio.Task[None]] = set()
        self._closing = False

    def start(
        self,
        conversation: Conversation,
        id: str,
        program: str,
        input: JsonObject,
        person: Person,
        *,
        exclusive: bool = False,
    ) -> None:
        """Begin a run, unless the conversation has had one with this id."""
        if conversation.state.has_run(id):
            return
        self.create(conversation, id, program, input, person, exclusive=exclusive)
        self.wake(conversation, id)

    def create(
        self,
        conversation: Conversation,
        id: str,
        program: str,
        input: JsonObject,
        person: Person,
        *,
        exclusive: bool = False,
    ) -> None:
        """Record a run, which then waits to be woken."""
        note_participant(conversation, person)
        conversation.record(RunCreated(id, program, input, person, exclusive))
        conversation.append(RunStarted(run=id, kind=program))

    def stop(self, conversation: Conversation, id: str, reason: str) -> None:
        if conversation.state.runs[id].stop_reason is None:
            conversation.record(StopRequested(id, reason))
        self.wake(conversation, id)

    def wake(self, conversation: Conversation, id: str) -> None:
        if run := self.active(conversation).get(id):
            run.wake()
            return
        state = conversation.state.runs[id]
        if state.exclusive and state is not next(run for run in conversation.state.runs.values() if run.exclusive):
            return
        run = self._active.setdefault(conversation, {})[id] = Run(conversation, state)
        if not self._closing:  # Being listed as active is what has the next hub resume it.
            run.task = asyncio.create_task(self._drive(run))
            self._tasks.add(run.task)
            run.task.add_done_callback(self._tasks.discard)

    def active(self, conversation: Conversation) -> Mapping[str, Run]:
        return self._active.get(conversation, {})

    def abandon(self, conversation: Conversation) -> None:
        """Drop the conversation's work in progress, as a crash would."""
        for run in self._active.pop(conversation, {}).values():
            run.abandon()

    def resume(self, conversation: Conversation) -> None:
        if not conversation.closed:
            for id in list(conversation.state.runs):
                self.wake(conversation, id)

    async def drain(self) -> None:
        """Give the runs in progress a moment to end. The rest go on when a hub next starts."""
        self._closing = True
        runs = [run for runs in self._active.values() for run in runs.values()]
        if tasks := list(self._tasks):
            await asyncio.wait(tasks, timeout=_DRAIN_SECONDS)
            for run in runs:
                run.abandon()
            await asyncio.wait(tasks, timeout=_DRAIN_SECONDS)

    async def _drive(self, run: Run) -> None:
        conversation = run.conversation
        try:
            output = await run.until_settled(lambda: self._programs[run.state.program](run))
            ending = RunEnded(run=run.id, status="done", output=checked(output))
        except Paused:
            if self._release(run) and conversation.header.resume:
                conversation.touch()
            return
        except Stopped:
            ending = RunEnded(run=run.id, status="stopped")
        except TabwireError as error:
            ending = RunEnded(run=run.id, status="failed", error=str(error))
        except Exception:
            logger.exception("The run %s failed.", run.id)
            ending = RunEnded(run=run.id, status="failed", error=phrase("hub.internal"))
        if self._release(run):
            self._end(run, ending)

    def _release(self, run: Run) -> bool:
        """Take the run off the active ones. False if it has been abandoned."""
        runs = self._active.get(run.conversation, {})
        if runs.get(run.id) is not run:
            return False
        del runs[run.id]
        if not runs:
            del self._active[run.conversation]
        return True

    def _end(self, run: Run, ending: RunEnded) -> None:
        conversation = run.conversation
        why = ending.error or run.state.stop_reason or phrase("call.run_ended")
        for call in conversation.state.open_calls():
            if call.run == run.id:
                calls.end(conversation, call, calls.cut_off_status(call), why)
        conversation.append(ending)
        if run.state.exclusive and (
            waiting := next((r for r in conversation.state.runs.values() if r.exclusive), None)
        ):
            self.wake(conversation, waiting.id)

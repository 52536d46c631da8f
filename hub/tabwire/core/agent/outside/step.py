"""One run of an outside agent, as a step of the model loop.

The agent has effects of its own, so a mark is stored before its run is sent. A marked run is never sent again.
"""

import asyncio
from collections.abc import Iterator
from contextlib import aclosing
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, TypedDict

from tabwire.core.agent.outside import thread
from tabwire.core.agent.outside.interrupts import KIND, answer_in, call_for
from tabwire.core.agent.outside.own_calls import OwnCalls
from tabwire.core.agent.reasoning import Reasoning
from tabwire.core.conversations.staffing import is_taken_over
from tabwire.core.runs.run import Branches, Run, Stopped
from tabwire.core.tools.dispatcher import Dispatcher
from tabwire.errors import ModelError
from tabwire.limits import Limits
from tabwire.messages import phrase
from tabwire.models.ag_ui.interrupts import Request, requests_of, resume_entry
from tabwire.models.ag_ui.run_input import failure
from tabwire.models.interface import (
    AgentReply,
    AgentRun,
    AssistantMessage,
    Block,
    BlockDone,
    CallDelta,
    Finished,
    ModelEvent,
    ModelRequest,
    OwnCall,
    OwnResult,
    ReasoningDelta,
    Text,
    TextDelta,
    UserMessage,
)
from tabwire.protocol.events import MessageAdded
from tabwire.protocol.shapes import Call
from tabwire.values import JsonObject

if TYPE_CHECKING:
    from tabwire.core.agent.loop import Attempt, Dialogue

FAILED = "agent_failed"
"""The `reason` of a step whose run did not finish."""
_CONNECT_ATTEMPTS = 3
_NO_WORDS = Text(type="text", text="(No reply in words.)")
"""A reply needs a text or a call, in case an ordinary model takes the conversation over."""


class _Asked(TypedDict):
    """An interrupt, as the journal has it."""

    interrupt: JsonObject
    requests: list[tuple[str, Request]]
    """Each with the path of its call."""
    source: str


class AgentStep:
    def __init__(self, run: Run, dialogue: "Dialogue", path: str, shared: thread.SharedState, limits: Limits) -> None:
        self._run = run
        self._dialogue = dialogue
        self._path = path
        self._shared = shared
        self._limits = limits
        self._number = int(path.rpartition("/")[2])
        self._own = self._own_calls(self._number)
        self._agent_run = AgentRun("", run.id_at(path))
        self._state: JsonObject = {}
        self._sent = False
        self._parts = 0
        """How many messages the chat has been given. Each of the agent's own calls ends the one before it."""
        self._message_id = run.id_at(path)
        self._shown = 0
        """How many blocks are in those."""

    def refuse_to_repeat(self) -> None:
        """Fail if the hub went down while this run was under way."""
        run = self._run
        if f"{self._path}/sent" not in run.journal:
            return
        self._own.end_approved("unknown", phrase("agent.cut_off"))
        if self._dialogue.in_chat:
            made = [
                c for c in run.conversation.state.calls.values() if c.run == run.id and c.tool.startswith(f"{KIND}:")
            ]
            listed = ", ".join(f"{c.name} ({'unknown' if c.status == 'running' else c.status})" for c in made)
            text = f"Your last run was cut off. Your own calls: {listed or 'none known'}. Check before you repeat one."
            run.say(f"{self._path}/note", UserMessage(role="system", text=text, id=self._agent_run.id))
        raise ModelError(phrase("agent.cut_off"))

    async def send(self, request: ModelRequest, attempt: "Attempt") -> None:
        run, limits = self._run, self._limits
        request = await self._completed(request)
        run.record(f"{self._path}/sent", True)
        await run.conversation.stored()
        try:
            async with asyncio.timeout(limits.longest_run_seconds):
                await self._stream(request, attempt)
        except TimeoutError:
            raise ModelError(phrase("agent.broke_off", host=self._agent_run.host)) from None
        agent_run = self._agent_run
        agent_run.new_state = thread.own_part(agent_run.new_state)
        asked = [(each, requests_of(each, agent_run.open_calls)) for each in agent_run.interrupts]
        if sum(len(requests) for _, requests in asked) > limits.calls_per_step:
            raise ModelError(phrase("model.too_many_calls", most=limits.calls_per_step))
        self._record_interrupts(asked)

    def keep(self, attempt: "Attempt", error: BaseException | None) -> None:
        """Record the run, however it ended."""
        run, agent_run, in_chat = self._run, self._agent_run, self._dialogue.in_chat
        if error:
            rest = "".join(attempt.open_text)
            attempt.blocks = [block for block in attempt.blocks if block["type"] != "call"]
            if rest.strip() and not is_taken_over(run.conversation):  # Or a channel would send half a sentence.
                attempt.blocks.append(Text(type="text", text=rest))
            why = run.state.stop_reason or phrase("agent.no_result")
            self._own.end_approved("unknown" if self._sent else "not_run", why)
        else:
            self._refuse_unknown_calls()
        self._show(attempt, final=error is None and not attempt.calls_made)
        if agent_run.interrupts and not error:  # A tool may itself be what asks, and goes on in the next run.
            run.record(f"{self._path}/running", dict(self._own.running))
        else:
            self._own.end_running(phrase("agent.no_result"))
        if agent_run.messages or attempt.blocks or agent_run.interrupts:
            (run.say if in_chat else run.record)(f"{self._path}/reply", self._reply(attempt, whole=error is None))
        if error:
            reason = "stopped" if isinstance(error, Stopped) else FAILED
            waits = agent_run.resume or agent_run.open_calls
        else:
            reason = "pause" if agent_run.interrupts or agent_run.unknown_calls else "end"
            waits = agent_run.interrupts
        run.record(f"{self._path}/reason", reason)
        if in_chat and agent_run.thread and not waits:
            thread.settle_thread(run.conversation)

    def ask_person(self, branches: Branches[Call], dispatcher: Dispatcher) -> None:
        for asked in self._asked(self._number):
            for path, request in asked["requests"]:
                call = call_for(request, path, self._path, self._dialogue.bot, asked["source"])
                branches.start(partial(dispatcher.call, self._run, call))

    def check_answers(self) -> None:
        """Only a person's answer resumes an agent: LangGraph hands a graph even a cancellation as if it were one."""
        run, following = self._run, self._number + 1
        if f"{self._dialogue.path}/{following}/sent" in run.journal:
            return
        unanswered = next(
            (call for _, call in self._cards(self._number) if call.status not in ("ok", "rejected")), None
        )
        if unanswered or (run.stopping and self._asked(self._number)):
            why = run.state.stop_reason or (unanswered and unanswered.message) or phrase("call.run_ended")
            self._own_calls(following).end_approved("not_run", why)
            if not run.stopping:
                raise ModelError(why)

    async def _completed(self, request: ModelRequest) -> ModelRequest:
        run, dialogue, agent_run = self._run, self._dialogue, self._agent_run
        for asked in self._asked(self._number - 1):
            answers = [await answer_in(run, each, path) for path, each in asked["requests"]]
            agent_run.resume.append(resume_entry(asked["interrupt"], answers))
        if dialogue.in_chat:
            agent_run.thread = thread.enter_thread(run, request.messages)
            turns = run.conversation.state.transcript.values()
            self._state = thread.own_state(chain.from_iterable(turn.values() for turn in turns))
            request = request if dialogue.bot.instructions else replace(request, system="")
        else:  # A function's block. What it asks for must reach even an agent that drops system messages.
            agent_run.thread = run.id_at(dialogue.path)
            self._state = thread.own_state(request.messages)
            first, *rest = request.messages
            if first["role"] == "user":
                request = replace(request, system="", messages=[{**first, "context": request.system}, *rest])
        agent_run.state = self._state | {thread.STATE_KEY: self._shared.of(run, dialogue.bot)}
        return replace(request, agent_run=agent_run)

    async def _stream(self, request: ModelRequest, attempt: "Attempt") -> None:
        for number in range(1, _CONNECT_ATTEMPTS + 1):
            try:
                self._sent = True
                async with aclosing(self._dialogue.model.stream(request)) as events:
                    async for event in events:
                        self._take(event, attempt)
                return
            except ModelError as error:
                self._sent = not error.transient  # Only a failure to connect is transient.
                if self._sent or number == _CONNECT_ATTEMPTS:
                    raise
                await asyncio.sleep(self._limits.retry_seconds * 2 ** (number - 1))

    def _take(self, event: ModelEvent, attempt: "Attempt") -> None:
        run, in_chat = self._run, self._dialogue.in_chat
        attempt.agent_began = True
        if isinstance(event, TextDelta):
            if in_chat:
                gap = "\n\n" if not attempt.open_text and self._unshown_text(attempt) else ""
                run.conversation.subscribers.write(run.id, self._message_id, gap + event.text)
            attempt.open_text.append(event.text)
        elif isinstance(event, ReasoningDelta):
            attempt.reasoning.write(event.text)
        elif isinstance(event, BlockDone):
            attempt.blocks.append(attempt.reasoning.take_from(event.block))
            attempt.open_text.clear()
        elif isinstance(event, CallDelta):
            attempt.streaming.write(event)
        elif isinstance(event, OwnCall) and in_chat:
            self._show(attempt, final=False)
            self._own.start(event, f"{self._path}/after{self._parts}", thread.source_name(self._agent_run.host))
        elif isinstance(event, OwnResult):
            self._own.finish(event)
        elif isinstance(event, Finished):
            attempt.finished = event

    @property
    def _part_path(self) -> str:
        return f"{self._path}/part{self._parts}" if self._parts else self._path

    def _unshown_text(self, attempt: "Attempt") -> str:
        return "\n\n".join(block["text"] for block in attempt.blocks[self._shown :] if block["type"] == "text")

    def _show(self, attempt: "Attempt", *, final: bool) -> None:
        run, id, text = self._run, self._message_id, self._unshown_text(attempt)
        if not self._dialogue.in_chat:
            return
        attempt.reasoning.store()
        attempt.reasoning.finish()
        if text:
            sources = self._dialogue.cited(text, final=final)
            message = MessageAdded(id=id, role="assistant", text=text, run=run.id, sources=sources)
            run.conversation.append(message, activity=True)
        run.conversation.subscribers.finish(run.id, id, erase=not text)
        if len(attempt.blocks) > self._shown:
            self._parts, self._shown = self._parts + 1, len(attempt.blocks)
            self._message_id = run.id_at(self._part_path)
            attempt.reasoning = Reasoning(run, self._part_path, shown=self._dialogue.bot.show_reasoning)

    def _reply(self, attempt: "Attempt", *, whole: bool) -> AssistantMessage:
        agent_run = self._agent_run
        texts = [block for block in attempt.blocks if block["type"] == "text"]
        calls = [block for block in attempt.blocks if block["type"] == "call"]
        # A function's block gives only the last message, which is its answer.
        blocks: list[Block] = [*(texts if self._dialogue.in_chat else texts[-1:]), *calls]
        if self._dialogue.in_chat and not blocks:
            blocks = [_NO_WORDS]
        reply = AgentReply(host=agent_run.host, messages=agent_run.messages)
        if whole and agent_run.new_state not in (None, self._state):
            reply["state"] = agent_run.new_state
        return AssistantMessage(role="assistant", blocks=blocks, prefix=attempt.prefix, agent=reply)

    def _refuse_unknown_calls(self) -> None:
        agent_run = self._agent_run
        for id in agent_run.unknown_calls:
            message = phrase("tool.not_found", name=agent_run.open_calls[id]["name"][:200])
            self._own.refuse(id, message)
            agent_run.messages.append(failure(self._run.id_at(f"{self._path}/{id}"), id, "error", str(message)))

    def _record_interrupts(self, interrupts: list[tuple[JsonObject, list[Request]]]) -> None:
        asked: list[_Asked] = []
        for number, (interrupt, requests) in enumerate(interrupts):
            placed = []
            for at, request in enumerate(requests):
                row = self._own.hold(request.get("call")) if request["kind"] == "approval" else None
                placed.append((row or f"{self._path}/ask{number}.{at}", request))
            asked.append(_Asked(interrupt=interrupt, requests=placed, source=thread.source_name(self._agent_run.host)))
        if asked:
            self._run.record(f"{self._path}/asked", asked)

    def _asked(self, number: int) -> list[_Asked]:
        asked: list[_Asked] = self._run.journal.get(f"{self._dialogue.path}/{number}/asked", [])
        return asked

    def _cards(self, number: int) -> Iterator[tuple[tuple[str, Request], Call]]:
        known = self._run.conversation.state.calls
        for asked in self._asked(number):
            yield from ((each, known[self._run.id_at(each[0])]) for each in asked["requests"])

    def _own_calls(self, number: int) -> OwnCalls:
        approved = {
            request.get("call", path): path
            for (path, request), call in self._cards(number - 1)
            if request["kind"] == "approval" and call.status == "ok"
        }
        running = self._run.journal.get(f"{self._dialogue.path}/{number - 1}/running", {})
        return OwnCalls(self._run, f"{self._dialogue.path}/{number}", approved, running, self._limits.result_chars)

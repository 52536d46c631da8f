"""Playing one case: a real turn, in a conversation that is not stored, behind a gate that only pretends."""

import asyncio
import time
from dataclasses import replace

from tabwire.core.agent.loop import Dialogue, Loop
from tabwire.core.agent.offers import Offers
from tabwire.core.agent.retrieval import SEARCH_TOOLS
from tabwire.core.agent.turn import Turn
from tabwire.core.conversations import calls
from tabwire.core.conversations.scratch import scratch_turn
from tabwire.core.conversations.subscribers import Subscriber
from tabwire.core.runs.run import Paused, Run
from tabwire.core.tools import handles
from tabwire.core.tools.builtins import READ_RESULT, SET_VARIABLE
from tabwire.core.tools.dispatcher import Dispatcher
from tabwire.core.tools.tool import Bound, CallRequest
from tabwire.errors import TabwireError
from tabwire.features.evals.history import model_history
from tabwire.features.evals.matching import Verdict, difference, judge
from tabwire.features.evals.results import CaseResult, MadeCall
from tabwire.features.evals.spec import Case, Expected, calls_of, is_operator
from tabwire.features.evals.subject import Subject, alias_for
from tabwire.models.interface import Message, Model, UserMessage
from tabwire.protocol.events import Source, StateEntered
from tabwire.protocol.shapes import Call
from tabwire.schema import Schema
from tabwire.values import Json, dumps

_RUN = "turn"
_LOOKUPS = (READ_RESULT, SEARCH_TOOLS)
"""These only help the model find its way, so a case does not count them."""


class _Settled(Exception):
    """The case has failed, so the model is asked no more."""


async def play(subject: Subject, case: Case, model: Model, follower: Subscriber | None = None) -> CaseResult:
    """`follower` is sent what a chat would be, such as that the model is still being downloaded."""
    began, conversation = time.monotonic(), subject.conversation(case)
    if follower:
        conversation.subscribers.join(follower, 0)
    run = scratch_turn(conversation, _RUN, case.question, subject.person)
    gate = _DryRunGate(subject, case)
    result = CaseResult(name=case.title, status="passed")
    try:
        result.reply, result.reason = await _converse(subject, case, model, run, gate)
        result.status = "failed" if result.reason else "passed"
    except TabwireError as error:
        result.status, result.reason = "error", str(error)
    result.calls, result.seconds = list(gate.made.values()), round(time.monotonic() - began, 3)
    return result


async def _converse(
    subject: Subject, case: Case, model: Model, run: Run, gate: "_DryRunGate"
) -> tuple[str, str | None]:
    """The model's last words, and why the case fails."""
    hub = subject.hub
    gate.tools = (await hub.agent.offering.offers(run.conversation, subject.bot, subject.person)).tools
    # A live page may offer other commands once it has navigated.
    if outdated := _outdated(subject, case, gate.tools, complete=not subject.apps):
        return "", outdated
    turn = hub.agent.new_turn(run, subject.bot, model)
    await turn.begin()
    dialogue = _CaseDialogue(turn, case, gate, live=bool(subject.apps))
    loop = Loop(gate, hub.variables, hub.agent.loop.retrieval, hub.agent.contexts, hub.limits)
    try:
        reply = await run.until_settled(lambda: loop.converse(run, dialogue))
    except _Settled:
        reply = ""
    return reply, (await gate.verdict()).reason


def _outdated(subject: Subject, case: Case, tools: dict[str, Bound], *, complete: bool) -> str | None:
    """How the tools have moved from under a case. A recorded reply would go on passing it otherwise."""
    for expected in calls_of(case.expected or [], required=True):
        name = expected.function or ""
        faults = [_lacks(subject, tools[alias], expected) for alias in alias_for(name, tools)]
        if not faults and complete:
            return f'The case expects "{name}", which is not offered. The tools are: {", ".join(list(tools)[:50])}.'
        if faults and all(faults):
            return faults[0]
    return None


def _lacks(subject: Subject, bound: Bound, expected: Expected) -> str | None:
    schema = subject.current(bound).schema
    given = [] if is_operator(expected.arguments) else list(expected.arguments or ())
    for name in [*given, *bound.binding.parameters]:
        if name in given and name in bound.binding.parameters:
            return f'The case expects the model to give "{name}" to {bound.alias}, but the bot sets that parameter.'
        if name not in schema.parameters and not _takes_any(schema):
            return f'{bound.alias} has no parameter "{name}". It has: {", ".join(schema.parameters) or "none"}.'
    return None


def _takes_any(schema: Schema) -> bool:
    raw = schema.raw
    return raw.get("additionalProperties", False) is not False or "patternProperties" in raw or not schema.parameters


class _CaseDialogue(Dialogue):
    """A chat turn, with the case's other messages put around its question."""

    path, listing, in_chat = Turn.path, Turn.listing, Turn.in_chat
    patience = None  # A ranking must not depend on how soon the embedding model loaded.

    def __init__(self, turn: Turn, case: Case, gate: "_DryRunGate", *, live: bool) -> None:
        self._turn = turn
        self.bot, self.model = turn.bot, turn.model
        self._dry_run_gate = gate
        last = max(at for at, message in enumerate(case.messages) if message.from_person)
        self._context = None if live else case.messages[last].context

        def alias_of(name: str) -> str:
            return next(iter(alias_for(name, gate.tools)), name)

        self._before = model_history(case.messages[:last], alias_of, "a")
        self._after = model_history(case.messages[last + 1 :], alias_of, "b")
        if self._before and self._before[0]["role"] == "assistant":
            self._before.insert(0, UserMessage(role="system", text="The conversation begins."))

    def system(self) -> str:
        return self._turn.system()

    async def offers(self) -> Offers:
        return await self._turn.offers()

    async def news(self) -> str | None:
        return await self._turn.news()

    def cited(self, text: str, *, final: bool) -> list[Source] | None:
        return self._turn.cited(text, final=final)

    def opening(self) -> list[Message]:
        own = self._turn.opening()
        if self._context and own and own[-1]["role"] == "user":
            own[-1] = UserMessage(role="user", text=own[-1]["text"], context=self._context)
        return [*self._before, *own, *self._after]

    async def listed(self, offers: Offers, messages: list[Message]) -> list[str]:
        self._dry_run_gate.tools |= offers.tools
        if self._dry_run_gate.made and (await self._dry_run_gate.verdict()).settled:
            raise _Settled
        return await self._turn.listed(offers, messages)


class _DryRunGate(Dispatcher):
    """Notes each call. Only a live page's commands, and tools that touch just the conversation, reach the real gate."""

    def __init__(self, subject: Subject, case: Case) -> None:
        self._subject = subject
        self._expected = case.expected or []
        self._unused = list(calls_of(self._expected))
        self.tools: dict[str, Bound] = {}
        self.made: dict[str, MadeCall] = {}

    async def verdict(self) -> Verdict:
        made, live = list(self.made.values()), bool(self._subject.apps)
        return await asyncio.to_thread(judge, self._expected, made, self._means, results=live)

    async def call(self, run: Run, request: CallRequest) -> Call:
        bound = request.bound
        made = MadeCall(name=bound.alias if isinstance(bound, Bound) else bound, arguments=request.arguments)
        if not isinstance(bound, Bound) or bound.tool not in _LOOKUPS:
            made = self.made.setdefault(request.path, made)
        if isinstance(bound, Bound) and self._is_real(bound):
            call = await self._perform(run, request, bound)
        else:
            call = self._pretend(run, request, made)
        made.result = await handles.read(run.conversation, call.result_handle) if call.result_handle else call.result
        made.problem = None if call.status == "ok" else call.message or call.status
        run.wake()  # Later calls may be waiting for this one.
        return call

    def _is_real(self, bound: Bound) -> bool:
        live = bool(self._subject.apps) and bound.tool.ref.startswith("command:")
        return live or bound.tool in (*_LOOKUPS, SET_VARIABLE)

    async def _perform(self, run: Run, request: CallRequest, bound: Bound) -> Call:
        unattended = replace(bound, binding=bound.binding.model_copy(update={"approval": False, "approver": None}))
        try:
            return await self._subject.hub.dispatcher.call(run, replace(request, bound=unattended))
        except Paused:
            if (call := run.conversation.state.calls[run.id_at(request.path)]).status != "waiting":
                raise
            return calls.end(run.conversation, call, "not_run", "It needs an app that this page does not have.")

    def _pretend(self, run: Run, request: CallRequest, made: MadeCall) -> Call:
        conversation, id, bound = run.conversation, run.id_at(request.path), request.bound
        if known := conversation.state.calls.get(id):
            return known
        call = Call(id=id, run=run.id, batch=id, tool="", name=made.name, title=made.name, status="queued")
        if not isinstance(bound, Bound):
            return calls.end(conversation, call, "error", request.refusal)
        if problem := request.refusal or self._problem(bound, request):
            return calls.end(conversation, call, "error", problem)
        if bound.binding.next_state:
            conversation.append(StateEntered(state=bound.binding.next_state))
        return calls.end(conversation, call, "ok", result=self._output(made))

    def _problem(self, bound: Bound, request: CallRequest) -> str | None:
        """What a variable, a claim or a saved conversation's handle would bring is not at hand, and is not checked."""
        overrides = bound.binding.parameters
        absent = {name for name, value in request.arguments.items() if '"handle:' in dumps(value)}
        absent |= {name for name, override in overrides.items() if override.variable or override.claim}
        whole = {
            name: value for name, value in request.arguments.items() if name not in overrides and name not in absent
        }
        whole |= {name: override.preset for name, override in overrides.items() if override.preset is not None}
        return self._subject.current(bound).schema.without(frozenset(absent)).problem(whole)

    def _output(self, made: MadeCall) -> Json:
        for at, expected in enumerate(self._unused):
            fits = difference(expected.arguments or {}, made.arguments, "") is None
            if fits and self._means(expected.function or "", made.name):
                return self._unused.pop(at).mock_output
        return None

    def _means(self, name: str, alias: str) -> bool:
        return alias in alias_for(name, self.tools)

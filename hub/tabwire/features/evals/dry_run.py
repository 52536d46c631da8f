"""A dispatcher for tests: it records the model's calls and answers them with mock results."""

import asyncio
from dataclasses import replace

from tabwire.core.agent.retrieval import SEARCH_TOOLS
from tabwire.core.apps.catalog import Catalog
from tabwire.core.conversations import calls
from tabwire.core.runs.run import Paused, Run
from tabwire.core.tools import handles
from tabwire.core.tools.builtins import READ_RESULT, SET_VARIABLE
from tabwire.core.tools.dispatcher import Dispatcher
from tabwire.core.tools.tool import Bound, CallRequest
from tabwire.features.evals.matching import Verdict, difference, judge
from tabwire.features.evals.results import MadeCall
from tabwire.features.evals.spec import Case, calls_of
from tabwire.features.evals.subject import Subject, alias_for
from tabwire.protocol.events import StateEntered
from tabwire.protocol.shapes import Call
from tabwire.values import Json, dumps

_LOOKUPS = (READ_RESULT, SEARCH_TOOLS)
"""Tools that only look things up for the model. A case does not count calls to them."""


class DryRunDispatcher(Dispatcher):
    """Only a live page's commands, and tools that touch nothing but the conversation, reach the real dispatcher."""

    def __init__(self, real: Dispatcher, catalog: Catalog, subject: Subject, case: Case) -> None:
        self._real = real
        self._catalog = catalog
        self._subject = subject
        self._expected = case.expected or []
        self._unused = list(calls_of(self._expected))
        self.tools: dict[str, Bound] = {}
        self.made: dict[str, MadeCall] = {}

    async def verdict(self) -> Verdict:
        made, live = list(self.made.values()), bool(self._subject.apps)
        return await asyncio.to_thread(judge, self._expected, made, self._name_matches, results=live)

    async def call(self, run: Run, request: CallRequest) -> Call:
        bound = request.bound
        made = MadeCall(name=bound.alias if isinstance(bound, Bound) else bound, arguments=request.arguments)
        if not isinstance(bound, Bound) or bound.tool not in _LOOKUPS:
            made = self.made.setdefault(request.path, made)
        if isinstance(bound, Bound) and self._is_real(bound):
            call = await self._perform(run, request, bound)
        else:
            call = self._mock(run, request, made)
        made.result = await handles.read(run.conversation, call.result_handle) if call.result_handle else call.result
        made.problem = None if call.status == "ok" else call.message or call.status
        run.wake()  # Later calls may be waiting for this one.
        return call

    def _is_real(self, bound: Bound) -> bool:
        live = bool(self._subject.apps) and bound.tool.ref.startswith("command:")
        return live or bound.tool in (*_LOOKUPS, SET_VARIABLE)

    async def _perform(self, run: Run, request: CallRequest, bound: Bound) -> Call:
        unattended = replace(
            bound, binding=bound.binding.model_copy(update={"approval": False, "approver": None, "ask_when": None})
        )
        try:
            return await self._real.call(run, replace(request, bound=unattended))
        except Paused:
            if (call := run.conversation.state.calls[run.id_at(request.path)]).status != "waiting":
                raise
            return calls.end(run.conversation, call, "not_run", "It needs an app that this page does not have.")

    def _mock(self, run: Run, request: CallRequest, made: MadeCall) -> Call:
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
        """Validate the arguments, except those from a variable, a claim or a saved handle, which a test lacks."""
        overrides = bound.binding.parameters
        absent = {name for name, value in request.arguments.items() if '"handle:' in dumps(value)}
        absent |= {name for name, override in overrides.items() if override.variable or override.claim}
        whole = {
            name: value for name, value in request.arguments.items() if name not in overrides and name not in absent
        }
        whole |= {name: override.preset for name, override in overrides.items() if override.preset is not None}
        return self._subject.current(bound, self._catalog).schema.without(frozenset(absent)).problem(whole)

    def _output(self, made: MadeCall) -> Json:
        for at, expected in enumerate(self._unused):
            fits = difference(expected.arguments or {}, made.arguments, "") is None
            if fits and self._name_matches(expected.function or "", made.name):
                return self._unused.pop(at).mock_output
        return None

    def _name_matches(self, name: str, alias: str) -> bool:
        return alias in alias_for(name, self.tools)

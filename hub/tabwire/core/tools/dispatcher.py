"""Takes each call from its request to its one stored outcome. It alone executes tools, and only when the gate says so.

    check the permission → prepare (pause to pair) → ask the gate (pause for approval, then start over)
    → wait for earlier calls → store `running` → execute → store the outcome

`call` picks up from whatever is stored, so a run that is replayed may ask for the same call any number of times.
"""

import asyncio
import logging
from collections.abc import Sequence

from tabwire.core.conversations import calls
from tabwire.core.conversations.calls import Interrupted
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.state import OPEN
from tabwire.core.definitions.bot import Bot
from tabwire.core.pairing.tabs import App
from tabwire.core.runs.privacy import staff_mark
from tabwire.core.runs.run import Paused, Run, Stopped
from tabwire.core.tools import gate, handles
from tabwire.core.tools.authority import Authority
from tabwire.core.tools.hooks import CallHook
from tabwire.core.tools.permission import Permission
from tabwire.core.tools.prepared import PreparedCall, Preparer
from tabwire.core.tools.shortcut import Shortcut
from tabwire.core.tools.tool import Bound, CallRequest, Invocation, NotRun, Outcome, Toolset, Toolsets
from tabwire.core.tools.variables import Variables
from tabwire.errors import Invalid, TabwireError, TooLarge
from tabwire.limits import Limits
from tabwire.messages import phrase, shortened
from tabwire.person import Person
from tabwire.protocol.events import StateEntered
from tabwire.protocol.shapes import Call
from tabwire.workers.pool import Workers

logger = logging.getLogger(__name__)

_MOST_ATTEMPTS = 5


class Dispatcher:
    def __init__(
        self,
        toolsets: Toolsets,
        authority: Authority,
        variables: Variables,
        workers: Workers,
        limits: Limits,
        hooks: Sequence[CallHook] = (),
    ) -> None:
        self._toolsets = toolsets
        self._authority = authority
        self.workers = workers
        self._preparer = Preparer(variables, workers, limits.result_chars)
        self._limits = limits
        self._hooks = hooks
        self._executing: dict[tuple[Run, str], tuple[CallRequest, Bound]] = {}
        """The calls that are under way, by run and path. A function's own calls have paths below its path."""

    async def call(self, run: Run, request: CallRequest) -> Call:
        """The call, once it has its outcome. Until then this raises `Paused` whenever it has to wait."""
        conversation, id = run.conversation, run.id_at(request.path)
        known = conversation.state.calls
        if id not in known:
            self._open(run, request, id)
        elif known[id].status not in OPEN:
            return known[id]
        while known[id].status in OPEN:
            try:
                await self._advance(run, request, known[id])
            except Interrupted as pause:
                calls.change(conversation, known[id], status="waiting", interrupt=pause.interrupt)
                raise Paused from None
            except Stopped:
                calls.end(conversation, known[id], "not_run", run.state.stop_reason)
            except TabwireError as error:
                call = known[id]
                if call.status == "running" or isinstance(error, NotRun) or conversation.state.call_state(call).card:
                    calls.end(conversation, call, calls.cut_off_status(call), str(error))
                else:
                    calls.end(conversation, call, "error", str(error))
        if request.batch:
            run.wake()  # Later calls of the batch may be waiting for this one.
        return known[id]

    def shortcut(self, conversation: Conversation, person: Person, bot: Bot, bound: Bound, app: App) -> Shortcut | None:
        """For a person's direct calls to a command, unless the binding needs more than is known at this moment."""
        if any(hook.concerns(bound.binding) for hook in self._hooks):
            return None
        try:
            permission = self._authority.permission(conversation, person, bot, bound, "person")
        except NotRun:
            return None
        if any(override.variable for override in permission.overrides.values()):
            return None
        command = app.commands.get(bound.tool.name)
        if permission.has_rules and (command is None or command.declaration.prepares):
            return None  # A rule must see the values that the page fills in.
        return Shortcut(self._preparer, permission, bound, app)

    def _open(self, run: Run, request: CallRequest, id: str) -> None:
        conversation, given = run.conversation, request.arguments
        tool = request.bound.tool if isinstance(request.bound, Bound) else None
        name = tool.name if tool else str(request.bound)[:200]
        shown, described = handles.for_card(conversation, given, given, {}, given, self._limits.result_chars)
        call = Call(
            id=id,
            run=run.id,
            batch=run.id_at(request.batch) if request.batch else id,
            conversation=conversation.id if conversation.header.kind == "caller" else None,
            tool=tool.ref if tool else "",
            name=name,
            alias=request.bound.binding.alias if isinstance(request.bound, Bound) else None,
            title=tool.title if tool else name,
            status="queued",
            private=any(hook.is_private(run, request) for hook in self._hooks) or None,
            staff=staff_mark(id, run.person) if conversation.is_staff(run.person) else None,
            arguments=shown,
            handles=described,
        )
        calls.change(conversation, call)
        if described:
            calls.remember(conversation, call, given=given)

    async def _advance(self, run: Run, request: CallRequest, call: Call) -> None:
        bound, toolset = request.bound, self._toolsets.of(call.tool)
        if not isinstance(bound, Bound) or toolset is None or bound.tool.ref != call.tool:
            if call.status == "running":
                raise NotRun(phrase("call.tool_removed"))
            raise Invalid(request.refusal or phrase("tool.not_found", name=call.name))
        if call.status == "running":
            await self._execute(run, request, bound, toolset, call, None)
        elif request.refusal:
            raise Invalid(request.refusal)
        elif call.status == "waiting" and not run.stopping:
            self._authority.require_chat(run.conversation, run.person, in_page_only=True)  # Or withdraw the card.
            raise Paused
        else:
            async with run.stoppable():
                prepared = await self._pass_gate(run, request, bound, toolset, call)
            await self._start(run, request, bound, toolset, prepared)

    async def _pass_gate(
        self, run: Run, request: CallRequest, bound: Bound, toolset: Toolset, call: Call
    ) -> PreparedCall:
        """The call that may start now. Nothing is awaited between the gate's verdict and the return."""
        conversation = run.conversation
        state = conversation.state.call_state(call)
        # A card can be shown before its turn, together with the earlier ones, unless they may change its arguments.
        if state.approved or request.reads_earlier_effects or not bound.needs_approval:
            run.await_calls(request.after)
        if state.approved:
            await self._authority.reload()
        ready = False
        while True:
            for hook in self._hooks:
                await hook.check(run, request, bound)
            asked = self._permission(run, request, bound)
            prepared = await self._preparer.prepare(run, request, bound, toolset, call, asked)
            permission = self._permission(run, request, bound)
            if (permission.person, permission.overrides) != (asked.person, asked.overrides):
                continue  # They changed while the call was being prepared.
            verdict = gate.decide(prepared, permission, call, state)
            if state.approved and isinstance(verdict, gate.Start | gate.AwaitAnswer) and prepared.state_has_changed():
                continue  # The approval was for the state as it was.
            if isinstance(verdict, gate.Start | gate.Refuse) and verdict.rule != call.rule:
                call = calls.change(conversation, call, rule=verdict.rule)
            if isinstance(verdict, gate.Refuse):
                raise NotRun(verdict.reason)
            if isinstance(verdict, gate.Wait):
                call = self._show(conversation, call, prepared, decided_by=None, rule=None)
                calls.remember(conversation, call, card=verdict.basis, approved=False, given=prepared.given)
                raise Interrupted(verdict.card)
            run.await_calls(request.after)
            if isinstance(verdict, gate.AwaitAnswer):
                calls.remember(conversation, self._show(conversation, call, prepared), given=prepared.given)
                raise Interrupted(verdict.card)
            if ready or not await self._get_ready(run, request, bound, toolset, prepared):
                return prepared
            ready = True  # Time has passed, so the gate is asked once more.

    def _permission(self, run: Run, request: CallRequest, bound: Bound) -> Permission:
        """A call inside a function goes ahead only while the person may still run that function."""
        path = request.path
        while path := path.rpartition("/")[0]:
            if enclosing := self._executing.get((run, path)):
                outer, outer_bound = enclosing
                self._authority.grant(run.conversation, run.person, outer.bot, outer_bound, outer.caller)
        return self._authority.permission(run.conversation, run.person, request.bot, bound, request.caller)

    async def _get_ready(
        self, run: Run, request: CallRequest, bound: Bound, toolset: Toolset, prepared: PreparedCall
    ) -> bool:
        """Wake the target, and take the locks that the call needs. True if that took any waiting."""
        woke = prepared.app is not None and await toolset.wake(run, prepared.app)
        held = [await hook.hold(run, request, bound, prepared.tool) for hook in self._hooks]
        return woke or any(held)

    def _show(self, conversation: Conversation, call: Call, prepared: PreparedCall, **more: object) -> Call:
        """Make the call's public record say what was prepared."""
        tool = prepared.tool
        return calls.change(
            conversation,
            call,
            activity=False,
            title=tool.title,
            arguments=prepared.shown,
            handles=prepared.handles,
            applied=prepared.applied,
            app=prepared.app.ref if prepared.app else None,
            destination=tool.destination,
            read_only=tool.read_only,
            undoable=tool.undoable,
            **more,
        )

    async def _start(
        self, run: Run, request: CallRequest, bound: Bound, toolset: Toolset, prepared: PreparedCall
    ) -> None:
        conversation = run.conversation
        call = conversation.state.calls[run.id_at(request.path)]
        if run.stopping:
            raise Stopped
        state = conversation.state.call_state(call)
        if state.given is None and prepared.shown != prepared.given:
            calls.remember(conversation, call, given=prepared.given)
        calls.remember(conversation, call, attempt=state.attempt + 1)
        load = prepared.app.tab.load if prepared.app else None
        call = self._show(conversation, call, prepared, status="running", load=load, started_at=conversation.clock())
        # This is what makes a write run at most once: after any crash, a call that may have begun says so.
        await conversation.stored()
        await self._execute(run, request, bound, toolset, call, prepared)

    async def _execute(
        self, run: Run, request: CallRequest, bound: Bound, toolset: Toolset, call: Call, prepared: PreparedCall | None
    ) -> None:
        """Without `prepared`, the call was started before a pause or a crash."""
        conversation = run.conversation
        state, tool = conversation.state.call_state(call), prepared.tool if prepared else bound.tool
        invocation = Invocation(
            run,
            request,
            bound.binding,
            call,
            prepared.arguments if prepared else await handles.arguments_of(conversation, call),
            version=state.card["version"] if state.card else tool.version,
            seconds=self._limits.seconds_for(tool.timeout),
            attempt=state.attempt,
            resumed=prepared is None,
            seen=prepared.revision if prepared and prepared.state and state.card else None,
        )
        self._executing[run, request.path] = request, bound
        try:
            outcome = await _outcome(toolset, invocation)
        finally:
            del self._executing[run, request.path]
        for hook in self._hooks if outcome.status == "ok" else ():
            outcome = await hook.succeeded(invocation, outcome)
        if outcome.status != "again":
            status, message = outcome.status, outcome.message
            try:
                result = handles.abridge(conversation, outcome.value, self._limits.result_chars, admitted=False)
            except TooLarge as error:  # A write that ran is never reported as failed.
                result = handles.Abridged(note := phrase("call.result_not_kept", error=error))
                if call.read_only:
                    status, message = "error", note
            calls.end(
                conversation,
                call,
                "not_applied" if outcome.staged else status,
                message and shortened(message, self._limits.result_chars),
                result=result.value,
                result_handle=result.handle,
                handles=call.handles | result.parts,
                undo="offered" if outcome.undo else None,
            )
            if status == "ok" and bound.binding.next_state and conversation.keeps_state:
                conversation.append(StateEntered(state=bound.binding.next_state))
        elif invocation.attempt < _MOST_ATTEMPTS:
            calls.change(conversation, call, status="queued", load=None, started_at=None)
        else:
            calls.end(conversation, call, "error" if call.read_only else "not_run", outcome.message)
        if outcome.once_stored:
            conversation.once_stored(outcome.once_stored)


async def _outcome(toolset: Toolset, invocation: Invocation) -> Outcome:
    """However the execution goes wrong, a write that may have begun is never reported as one that did not."""
    run, read_only = invocation.run, invocation.call.read_only
    try:
        if toolset.recovers:
            return await toolset.execute(invocation)
        if invocation.resumed:
            return Outcome("again" if read_only else "unknown", message=phrase("call.hub_restarted"))
        if run.stopping:
            return Outcome("not_run", message=run.state.stop_reason)
        async with run.stoppable(invocation.seconds):
            return await toolset.execute(invocation)
    except TabwireError as error:
        return Outcome("error", message=str(error))
    except Stopped:
        message = phrase("call.already_started", why=run.state.stop_reason)
    except TimeoutError:
        message = phrase("call.timed_out", seconds=invocation.seconds)
    except (Exception, asyncio.CancelledError):
        if (task := asyncio.current_task()) and task.cancelling():
            raise  # The run is being abandoned. Otherwise the tool let out a cancellation of its own.
        logger.exception("The tool %s failed.", invocation.call.tool)
        message = phrase("hub.internal")
    return Outcome("error" if read_only else "unknown", message=message)

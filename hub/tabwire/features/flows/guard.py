"""The gate's extra checks and locks for a call from inside a function or a chain."""

from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import Bot
from tabwire.core.runs.run import Run
from tabwire.core.tools.authority import Authority
from tabwire.core.tools.hooks import CallHook, state_key
from tabwire.core.tools.tool import Bound, CallRequest, NotRun, Tool
from tabwire.core.tools.variables import current_state
from tabwire.errors import TabwireError
from tabwire.features.flows.call_graph import FLOWS, CallGraph
from tabwire.features.flows.context import CallStack, OpenBlock, record_skipped
from tabwire.features.flows.failures import public_message
from tabwire.features.flows.live import LiveDefinitions
from tabwire.features.objects.staging import ObjectTransaction
from tabwire.features.objects.store import Objects
from tabwire.features.objects.tools import record_public_reason
from tabwire.messages import phrase

_STAGED = (*FLOWS, "action")
"""The kinds of tool whose writes are staged, or are made by further calls."""


def _has_side_effect(tool: Tool) -> bool:
    return not tool.read_only and tool.ref.partition(":")[0] not in _STAGED


def _refusal(run: Run, request: CallRequest, message: str, public: str | None = None) -> NotRun:
    record_public_reason(run, request.path, public or message)
    return NotRun(message)


class FlowGuard(CallHook):
    def __init__(
        self, stack: CallStack, authority: Authority, live: LiveDefinitions, objects: Objects, call_graph: CallGraph
    ) -> None:
        self._stack = stack
        self._authority = authority
        self._live = live
        self._objects = objects
        self._call_graph = call_graph

    def concerns(self, binding: Binding) -> bool:
        return False  # A direct call is inside no function.

    def is_private(self, run: Run, request: CallRequest) -> bool:
        return any(each.context.flow.private for each in self._stack.around(run, request.path))

    async def check(self, run: Run, request: CallRequest, bound: Bound) -> None:
        if not (around := self._stack.around(run, request.path)):
            return
        self._refuse_in_test(run, request, bound.tool)
        transaction = ObjectTransaction(self._objects, run, request.path)
        try:
            for bot in self._authority.versions(run.conversation, around[0].context.bot):
                await self._check_states(run, transaction, bot, bound.tool)
            person = self._authority.require_chat(run.conversation, run.person)
            self._live.require(
                person,
                {each.context.flow for each in around},
                transaction.tools if _has_side_effect(bound.tool) else (),
            )
        except TabwireError as error:
            raise _refusal(run, request, str(error)) from None

    async def hold(self, run: Run, request: CallRequest, bound: Bound, tool: Tool) -> bool:
        if not _has_side_effect(tool) or not (around := self._stack.around(run, request.path)):
            return False
        self._refuse_in_test(run, request, tool)  # The app may have redeclared the command as a write.
        transaction = ObjectTransaction(self._objects, run, request.path)
        if transaction.root is None:
            return False
        if not run.input.get("test"):  # A test run's edits are never applied, so it has nothing to protect.
            await self._hold_objects(run, request, transaction, around)
        transaction.note_effect()
        return True

    async def _hold_objects(
        self, run: Run, request: CallRequest, transaction: ObjectTransaction, around: list[OpenBlock]
    ) -> None:
        ahead = [
            block for each in around if each.context.path.startswith(f"{transaction.root}/") for block in each.ahead
        ]
        effects = await self._call_graph.effects_of(ahead, request.bot, run.person)
        try:
            await transaction.hold(effects.changed, effects.created)
        except TabwireError as error:
            raise _refusal(run, request, str(error), public_message(error)) from None

    def _refuse_in_test(self, run: Run, request: CallRequest, tool: Tool) -> None:
        if run.input.get("test") and not run.input.get("send_writes") and _has_side_effect(tool):
            record_skipped(run, request.path)
            raise NotRun(phrase("flows.test_sends_no_writes"))

    async def _check_states(self, run: Run, transaction: ObjectTransaction, bot: Bot, tool: Tool) -> None:
        """If the bot binds a tool only in some states, a function may not call it in the others."""
        bindings = [binding for binding in bot.bindings if binding.tool == tool.ref]
        if not bindings or not all(binding.states for binding in bindings):
            return
        state = current_state(run.conversation, bot)
        if bot.state_on and (key := state_key(bot, run.conversation.state.variables)):
            # Read through the transaction, since the function's own staged edits may have changed the state.
            found = await transaction.get(self._objects.type(bot.state_on.type), key)
            state = str((found or {}).get(bot.state_on.property) or bot.states[0])
        if not any(state in binding.states for binding in bindings):
            raise NotRun(phrase("flows.wrong_state", tool=tool.title, state=state))

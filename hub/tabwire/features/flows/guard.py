"""What the gate checks and holds for a call that is made from inside a function or a chain."""

from tabwire.core.definitions.bot import Bot
from tabwire.core.runs.run import Run
from tabwire.core.tools.authority import Authority, current_state
from tabwire.core.tools.hooks import CallHook, state_key
from tabwire.core.tools.tool import Bound, CallRequest, NotRun, Tool
from tabwire.errors import TabwireError
from tabwire.features.flows.failures import public_words
from tabwire.features.flows.frame import leave_unsent
from tabwire.features.flows.live import LiveDefinitions
from tabwire.features.flows.reach import FLOWS, Reach
from tabwire.features.flows.stack import CallStack, OpenBlock
from tabwire.features.objects.reasons import give_reason
from tabwire.features.objects.staging import Desk
from tabwire.features.objects.store import Objects

_STAGED = (*FLOWS, "action")
"""The kinds of tool whose writes are staged, or are made by further calls."""


def _acts_outside(tool: Tool) -> bool:
    return not tool.read_only and tool.ref.partition(":")[0] not in _STAGED


def _refusal(run: Run, request: CallRequest, message: str, public: str | None = None) -> NotRun:
    give_reason(run, request.path, public or message)
    return NotRun(message)


class FlowGuard(CallHook):
    def __init__(
        self, stack: CallStack, authority: Authority, live: LiveDefinitions, objects: Objects, reach: Reach
    ) -> None:
        self._stack = stack
        self._authority = authority
        self._live = live
        self._objects = objects
        self._reach = reach

    def is_private(self, run: Run, request: CallRequest) -> bool:
        return any(each.frame.flow.private for each in self._stack.around(run, request.path))

    async def check(self, run: Run, request: CallRequest, bound: Bound) -> None:
        if not (around := self._stack.around(run, request.path)):
            return
        self._refuse_in_test(run, request, bound.tool)
        desk = Desk(self._objects, run, request.path)
        try:
            for bot in self._authority.versions(run.conversation, around[0].frame.bot):
                await self._check_states(run, desk, bot, bound.tool)
            person = self._authority.require_chat(run.conversation, run.person)
            self._live.require(
                person, {each.frame.flow for each in around}, desk.tools if _acts_outside(bound.tool) else ()
            )
        except TabwireError as error:
            raise _refusal(run, request, str(error)) from None

    async def hold(self, run: Run, request: CallRequest, bound: Bound, tool: Tool) -> bool:
        if not _acts_outside(tool) or not (around := self._stack.around(run, request.path)):
            return False
        self._refuse_in_test(run, request, tool)  # An app may have declared it anew as a write.
        desk = Desk(self._objects, run, request.path)
        if desk.root is None:
            return False
        if not run.input.get("test"):  # A test run's edits are never applied, so it has nothing to protect.
            await self._hold_objects(run, request, desk, around)
        desk.note_effect()
        return True

    async def _hold_objects(self, run: Run, request: CallRequest, desk: Desk, around: list[OpenBlock]) -> None:
        ahead = [block for each in around if each.frame.path.startswith(f"{desk.root}/") for block in each.ahead]
        reached = await self._reach.of(ahead, request.bot, run.person)
        try:
            await desk.hold(reached.changed, reached.created)
        except TabwireError as error:
            raise _refusal(run, request, str(error), public_words(error)) from None

    def _refuse_in_test(self, run: Run, request: CallRequest, tool: Tool) -> None:
        if run.input.get("test") and not run.input.get("send_writes") and _acts_outside(tool):
            leave_unsent(run, request.path)
            raise NotRun("A test run sends no writes, unless it is started with send_writes.")

    async def _check_states(self, run: Run, desk: Desk, bot: Bot, tool: Tool) -> None:
        """A tool that the conversation's bot binds only in some states cannot be reached in others."""
        bindings = [binding for binding in bot.bindings if binding.tool == tool.ref]
        if not bindings or not all(binding.states for binding in bindings):
            return
        state = current_state(run.conversation, bot)
        if bot.state_on and (key := state_key(bot, run.conversation.state.variables)):
            # Through the stage, so that the function's own earlier edits have moved the state.
            found = await desk.get(self._objects.type(bot.state_on.type), key)
            state = str((found or {}).get(bot.state_on.property) or bot.states[0])
        if not any(state in binding.states for binding in bindings):
            raise NotRun(
                f'{tool.title} is not available while the conversation is in the state "{state}". '
                "For a function to reach it there, the bot's binding of it must list that state."
            )

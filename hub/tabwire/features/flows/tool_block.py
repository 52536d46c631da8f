"""Running the Execute and Apply action blocks, each of which calls one tool through the gate."""

from tabwire.core.agent.bots import Bots
from tabwire.core.apps.commands import split_ref
from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.library import Library
from tabwire.core.runs.run import Stopped
from tabwire.core.tools import handles
from tabwire.core.tools.dispatcher import Dispatcher
from tabwire.core.tools.tool import Bound, CallRequest, Step, Tool, Toolsets
from tabwire.errors import Forbidden
from tabwire.features.flows.call_graph import CallGraph, binding_of, bots_binding
from tabwire.features.flows.chains import inputs_of
from tabwire.features.flows.context import BlockContext, pinned, was_skipped
from tabwire.features.flows.failures import FAILED, Failed, OutcomeUnknown
from tabwire.features.flows.function_spec import ApplyAction, Execute, Runnable
from tabwire.features.flows.live import LiveDefinitions
from tabwire.features.objects.access import require_use
from tabwire.features.objects.actions import draft_tool
from tabwire.features.objects.datatypes import Type
from tabwire.features.objects.read_tools import split_read
from tabwire.features.objects.spec import Action, ObjectType
from tabwire.features.objects.tools import public_reason
from tabwire.messages import phrase
from tabwire.protocol.shapes import Declaration
from tabwire.values import Json, JsonObject

_ENDINGS = {"rejected": "It was rejected.", "not_run": "It was not run.", "unknown": "Its outcome is unknown."}


class ToolBlockRunner:
    def __init__(
        self,
        dispatcher: Dispatcher,
        toolsets: Toolsets,
        library: Library,
        bots: Bots,
        call_graph: CallGraph,
        live: LiveDefinitions,
    ) -> None:
        self._live = live
        self._dispatcher = dispatcher
        self._toolsets = toolsets
        self._library = library
        self._bots = bots
        self._call_graph = call_graph

    async def bot(self, context: BlockContext, name: str | None) -> Bot:
        if not name or name == context.bot.name:
            return context.bot
        if context.flow.macro:  # Anyone can save a macro, so check that they may use the bot.
            self._bots.choose(context.run.person, name)
        return await pinned(context.run, self._library, Bot, name)

    async def call(self, context: BlockContext, block: ApplyAction | Execute, arguments: JsonObject) -> Json:
        run, bot, binding = context.run, context.bot, binding_of(block)
        step = self.step(context, block.name, binding)
        if isinstance(block, Execute) and block.bot:
            bot = await self.bot(context, block.bot)
            own = bots_binding(bot, block)
            if own is None and context.flow.macro:
                raise Forbidden(phrase("flows.tool_unbound", bot=bot.name, tool=block.tool))
            if own:  # The bot's terms replace the step's, but a step's rule always counts.
                rules = [_rules_of(each) for each in (binding, *step.terms) if each.has_rules]
                binding, step = own, Step(rules, context.variables, own_binding=False)
        bound = await self.bind(context, bot, binding, step)
        # The gate is asked even if the tool is gone, because it may have stored this call before the tool was removed.
        request = CallRequest(context.path, bot, bound or block.tool, self._as_given(block.tool, arguments))
        if bound is None and run.id_at(context.path) not in run.conversation.state.calls:
            raise self.missing(context, block.tool)
        call = await self._dispatcher.call(run, request)
        if call.status in ("ok", "not_applied"):
            return await handles.read(run.conversation, call.result_handle) if call.result_handle else call.result
        if run.stopping:
            raise Stopped
        if was_skipped(run.journal, context.path):
            return None
        ending = _ENDINGS.get(call.status, "")
        reason = call.message if call.status == "rejected" else public_reason(run, context.path)
        message, public = f"{ending} {call.message or ''}".strip(), f"{ending} {reason or ''}".strip()
        raise (OutcomeUnknown if call.status == "unknown" else Failed)(message, public or FAILED)

    def step(self, context: BlockContext, block: str, binding: Binding) -> Step:
        return Step(self._live.terms(context.flow, block, binding.tool), context.variables, own_binding=True)

    async def bind(self, context: BlockContext, bot: Bot, binding: Binding, step: Step) -> Bound | None:
        run, kept = context.run, f"declared:{binding.tool}"
        # After a restart the run may go on before the tab is back, and must still know the command.
        if binding.tool.startswith("command:") and binding.declared is None:
            commands = None if kept in run.journal else self._toolsets.of(binding.tool)
            if commands and (seen := await commands.offered(run.conversation, binding, bot, run.person)):
                run.record(kept, _declaration(seen))
            if kept in run.journal:
                binding = binding.model_copy(update={"declared": Declaration(**run.journal[kept])})
        tool = draft_tool(run, binding.tool) or await self._toolsets.find(binding, bot, run.person)
        return Bound(tool.name, binding, tool, several=False, step=step) if tool else None

    def missing(self, context: BlockContext, ref: str) -> Failed:
        kind, _, name = ref.partition(":")
        if kind == "command":
            app, command = split_ref(ref)
            return Failed(phrase("flows.app_not_open", app=app, command=command))
        guarded = self._call_graph.lookup(*(("object_type", split_read(ref)[0]) if kind == "objects" else (kind, name)))
        if isinstance(guarded, ObjectType | Action):
            require_use(context.run.person, guarded)
        return Failed(phrase("flows.no_such_tool", ref=ref))

    def _as_given(self, ref: str, arguments: JsonObject) -> JsonObject:
        """The arguments as an outside caller would send them: objects replaced by their keys, and nulls left out."""
        callee = self._call_graph.lookup(*ref.partition(":")[::2])
        fields = inputs_of(callee) if isinstance(callee, Runnable) else getattr(callee, "parameters", [])
        types = {each.name: each for each in fields}
        given = {name: self._keyed(types[name], value) if name in types else value for name, value in arguments.items()}
        return {name: value for name, value in given.items() if value is not None}

    def _keyed(self, type: Type, value: Json) -> Json:
        if type.items and isinstance(value, list):
            return [self._keyed(type.items, each) for each in value]
        if type.fields and isinstance(value, dict):
            return {f.name: self._keyed(f, value[f.name]) for f in type.fields if value.get(f.name) is not None}
        kind = self._call_graph.lookup("object_type", type.of) if type.of and isinstance(value, dict) else None
        return value.get(kind.key) if isinstance(kind, ObjectType) else value


def _rules_of(step: Binding) -> Binding:
    approver = step.approver if step.ask_when else None
    return step.model_copy(update={"approval": False, "approver": approver, "may_allow": True})


def _declaration(tool: Tool) -> JsonObject:
    return {
        **{name: getattr(tool, name) for name in ("name", "title", "description", "read_only", "undoable")},
        "input": tool.schema.raw,
        "timeout": tool.timeout and tool.timeout * 1000,
        "depends_on": list(tool.depends_on),
    }

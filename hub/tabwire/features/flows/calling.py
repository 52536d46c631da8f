"""The blocks that call one tool, through the gate."""

from tabwire.core.agent.bots import Bots
from tabwire.core.apps.commands import split_ref
from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.library import Library
from tabwire.core.runs.run import Stopped
from tabwire.core.tools import handles
from tabwire.core.tools.dispatcher import Dispatcher
from tabwire.core.tools.tool import Bound, CallRequest, Tool, Toolsets
from tabwire.errors import Forbidden
from tabwire.features.flows.chains import inputs_of
from tabwire.features.flows.failures import FAILED, Failed, OutcomeUnknown
from tabwire.features.flows.frame import Frame, pinned, unsent
from tabwire.features.flows.function_spec import ApplyAction, Execute, Runnable
from tabwire.features.flows.live import LiveDefinitions
from tabwire.features.flows.reach import Reach, binding_of, bots_binding
from tabwire.features.objects.access import require_use
from tabwire.features.objects.datatypes import Type
from tabwire.features.objects.reading import split_read
from tabwire.features.objects.reasons import reason_for
from tabwire.features.objects.spec import Action, ObjectType
from tabwire.protocol.shapes import Declaration
from tabwire.values import Json, JsonObject

_ENDINGS = {"rejected": "It was rejected.", "not_run": "It was not run.", "unknown": "Its outcome is unknown."}


class Calling:
    def __init__(
        self,
        dispatcher: Dispatcher,
        toolsets: Toolsets,
        library: Library,
        bots: Bots,
        reach: Reach,
        live: LiveDefinitions,
    ) -> None:
        self._live = live
        self._dispatcher = dispatcher
        self._toolsets = toolsets
        self._library = library
        self._bots = bots
        self._reach = reach

    async def bot(self, frame: Frame, name: str | None) -> Bot:
        if not name or name == frame.bot.name:
            return frame.bot
        if frame.flow.macro:  # An author grants a step its bot. Whoever saves a macro cannot.
            self._bots.choose(frame.run.person, name)
        return await pinned(frame.run, self._library, Bot, name)

    async def call(self, frame: Frame, block: ApplyAction | Execute, arguments: JsonObject) -> Json:
        run, bot, binding = frame.run, frame.bot, self.stricter(frame, block.name, binding_of(block))
        if isinstance(block, Execute) and block.bot:
            bot = await self.bot(frame, block.bot)
            own = bots_binding(bot, block)
            if own is None and frame.flow.macro:
                raise Forbidden(f'The bot "{bot.name}" no longer has the tool {block.tool}.')
            binding = own or binding
        bound = await self.bind(frame, bot, binding)
        # Even with no tool, the gate is asked: it may have a call here from before the tool was removed.
        request = CallRequest(frame.path, bot, bound or block.tool, self._as_given(block.tool, arguments))
        if bound is None and run.id_at(frame.path) not in run.conversation.state.calls:
            raise self.missing(frame, block.tool)
        call = await self._dispatcher.call(run, request)
        if call.status in ("ok", "not_applied"):
            return await handles.read(run.conversation, call.result_handle) if call.result_handle else call.result
        if run.stopping:
            raise Stopped
        if unsent(run.journal, frame.path):
            return None
        ending = _ENDINGS.get(call.status, "")
        reason = call.message if call.status == "rejected" else reason_for(run, frame.path)
        message, public = f"{ending} {call.message or ''}".strip(), f"{ending} {reason or ''}".strip()
        raise (OutcomeUnknown if call.status == "unknown" else Failed)(message, public or FAILED)

    def stricter(self, frame: Frame, block: str, binding: Binding) -> Binding:
        return self._live.stricter(frame.flow, block, binding)

    async def bind(self, frame: Frame, bot: Bot, binding: Binding, alias: str = "") -> Bound | None:
        run, kept = frame.run, f"declared:{binding.tool}"
        # After a restart the run may go on before the tab is back, and must still know the command.
        if binding.tool.startswith("command:") and binding.declared is None:
            if kept not in run.journal and (seen := await self._toolsets.find(binding, bot, run.person)):
                run.record(kept, _declaration(seen))
            if kept in run.journal:
                binding = binding.model_copy(update={"declared": Declaration(**run.journal[kept])})
        tool = await self._toolsets.find(binding, bot, run.person)
        return Bound(alias or tool.name, binding, tool, several=False) if tool else None

    def missing(self, frame: Frame, ref: str) -> Failed:
        kind, _, name = ref.partition(":")
        if kind == "command":
            app, command = split_ref(ref)
            return Failed(f'No open app named "{app}" has the command "{command}". Open it and try again.')
        guarded = self._reach.lookup(*(("object_type", split_read(ref)[0]) if kind == "objects" else (kind, name)))
        if isinstance(guarded, ObjectType | Action):
            require_use(frame.run.person, guarded)
        return Failed(f"There is no tool {ref}. It may have been deleted, or not published.")

    def _as_given(self, ref: str, arguments: JsonObject) -> JsonObject:
        """As any caller would give them: objects by their keys, and nothing for what is empty."""
        callee = self._reach.lookup(*ref.partition(":")[::2])
        fields = inputs_of(callee) if isinstance(callee, Runnable) else getattr(callee, "parameters", [])
        types = {each.name: each for each in fields}
        given = {name: self._keyed(types[name], value) if name in types else value for name, value in arguments.items()}
        return {name: value for name, value in given.items() if value is not None}

    def _keyed(self, type: Type, value: Json) -> Json:
        if type.items and isinstance(value, list):
            return [self._keyed(type.items, each) for each in value]
        if type.fields and isinstance(value, dict):
            return {f.name: self._keyed(f, value[f.name]) for f in type.fields if value.get(f.name) is not None}
        kind = self._reach.lookup("object_type", type.of) if type.of and isinstance(value, dict) else None
        return value.get(kind.key) if isinstance(kind, ObjectType) else value


def _declaration(tool: Tool) -> JsonObject:
    return {
        **{name: getattr(tool, name) for name in ("name", "title", "description", "read_only", "undoable")},
        "input": tool.schema.raw,
        "timeout": tool.timeout and tool.timeout * 1000,
        "depends_on": list(tool.depends_on),
    }

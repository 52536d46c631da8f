"""Published functions and chains as toolsets: `function:<name>` and `chain:<name>`."""

from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import BUILT_IN, Bot
from tabwire.core.definitions.library import Library, body_of
from tabwire.core.definitions.pins import pin
from tabwire.core.runs.run import Stopped
from tabwire.core.tools.defaults import with_schema_defaults
from tabwire.core.tools.tool import Invocation, Outcome, Target, Tool, Toolset
from tabwire.errors import Invalid, TabwireError
from tabwire.features.flows.chain_spec import Chain
from tabwire.features.flows.chains import as_function, inputs_of, with_bot
from tabwire.features.flows.failures import BlockFailed, OutcomeUnknown, public_words, words_for
from tabwire.features.flows.frame import Flow, Frame, override_bot, overriding_bot, pinned_version
from tabwire.features.flows.function_spec import Function, Runnable
from tabwire.features.flows.interpreter import Interpreter
from tabwire.features.flows.reach import Reach
from tabwire.features.objects.datatypes import schema_of_all
from tabwire.features.objects.names import title_of
from tabwire.features.objects.reasons import give_reason
from tabwire.features.objects.tools import same_tool
from tabwire.features.objects.typecheck import Checker
from tabwire.person import Person
from tabwire.schema import compile_schema
from tabwire.values import JsonObject

MACROS = "Macros"


def compiled(definition: Runnable, reach: Reach) -> Function:
    function = as_function(definition, checker := Checker(reach.lookup))
    for fault in checker.faults:
        raise Invalid(fault.message)
    return function


def is_macro(definition: Runnable) -> bool:
    return isinstance(definition, Chain) and definition.macro is not None


def is_private(definition: Runnable, person: Person) -> bool:
    """The person's own macro repeats calls that they have seen. Anything else shows them only its output."""
    return not (isinstance(definition, Chain) and definition.macro and definition.macro.user == person.user)


class Flows(Toolset):
    recovers = True

    def __init__(self, model: type[Function | Chain], library: Library, reach: Reach, interpreter: Interpreter) -> None:
        self.kind = model.model_fields["kind"].default
        self._model = model
        self._library = library
        self._reach = reach
        self._interpreter = interpreter

    async def tools(self, person: Person) -> list[Tool]:
        return [await self._tool(each, BUILT_IN, person) for each in self._library.all_published(self._model)]

    async def find(self, binding: Binding, bot: Bot, person: Person) -> Tool | None:
        definition = self._reach.lookup(self.kind, binding.tool.partition(":")[2])
        return await self._tool(definition, bot, person) if isinstance(definition, Runnable) else None

    def with_defaults(self, target: Target, arguments: JsonObject) -> JsonObject:
        return with_schema_defaults(target.tool.schema.raw, arguments)

    async def execute(self, invocation: Invocation) -> Outcome:
        run, name = invocation.run, invocation.call.tool.partition(":")[2]
        call, path = invocation.call, invocation.request.path
        card = run.conversation.state.call_state(call).card
        # What was approved runs, even if the run has used an earlier version.
        if card and (version := card["version"]):
            run.conversation.attach(pin(run.conversation.id, run.id, self.kind, name, version))
            kept = f"pinned:steps/{name}/{version}"
        else:
            version, kept = pinned_version(run, self._library, self._model, name), f"pinned:steps/{name}"
        definition: Runnable = await self._library.at(self._model, name, version)
        if not isinstance(function := definition, Function):
            if kept not in run.journal:  # With its prompt templates as they are now.
                run.record(kept, body_of(compiled(definition, self._reach)))
            if bot := overriding_bot(run, path):
                override_bot(run, path, bot)
            function = with_bot(Function.model_validate(run.journal[kept]), bot)
        flow = Flow(call.tool, version, is_macro(definition), call.private or is_private(definition, run.person))
        frame = Frame(run, invocation.request.bot, flow, path, {})
        try:
            staged = self._model is Function
            output = await self._interpreter.run(frame, function, invocation.arguments, staged=staged)
        except TabwireError as error:
            if isinstance(error, BlockFailed | OutcomeUnknown):  # Other errors may quote the caller's arguments.
                give_reason(run, path, public_words(error))
            message = words_for(run, error) if flow.private and not call.private else str(error)
            return Outcome("unknown" if isinstance(error, OutcomeUnknown) else "error", message=message)
        except Stopped:
            return Outcome("error", message=f"It was stopped part of the way. {run.state.stop_reason}")
        return Outcome("ok", output, staged=self._interpreter.desk(frame).stage_caller())

    async def _tool(self, definition: Runnable, bot: Bot, person: Person) -> Tool:
        reached = await self._reach.of(as_function(definition, Checker(self._reach.lookup)).blocks, bot, person)
        return same_tool(
            f"{self.kind}:{definition.name}",
            definition.name,
            title_of(definition.name, definition.title),
            definition.description,
            compile_schema(schema_of_all(inputs_of(definition))),
            MACROS if is_macro(definition) else f"{self.kind.title()}s",
            read_only=not reached.writes,
            approval=reached.unasked,
            version=self._library.entry(self.kind, definition.name).version,
        )

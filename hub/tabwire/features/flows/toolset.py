"""Published functions and chains as toolsets: `function:<name>` and `chain:<name>`."""

from tabwire.core.definitions.base import body_of
from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import BUILT_IN, Bot
from tabwire.core.definitions.following import paced
from tabwire.core.definitions.library import Library
from tabwire.core.definitions.pins import pin
from tabwire.core.runs.run import Stopped
from tabwire.core.tools.defaults import with_schema_defaults
from tabwire.core.tools.tool import Invocation, Outcome, Target, Tool, Toolset
from tabwire.errors import Invalid, TabwireError
from tabwire.features.flows.access import is_macro, is_private
from tabwire.features.flows.call_graph import CallGraph
from tabwire.features.flows.chain_spec import Chain
from tabwire.features.flows.chains import as_function, inputs_of, with_bot
from tabwire.features.flows.context import BlockContext, Flow, override_bot, overriding_bot, pinned_version
from tabwire.features.flows.failures import BlockFailed, OutcomeUnknown, message_for, public_message
from tabwire.features.flows.function_spec import Function, Runnable
from tabwire.features.flows.interpreter import Interpreter
from tabwire.features.flows.recording import recorded
from tabwire.features.objects.datatypes import schema_of_all
from tabwire.features.objects.tools import cached_tool, record_public_reason
from tabwire.features.objects.typecheck import Checker
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol.shapes import Call
from tabwire.schema import compile_schema, title_of
from tabwire.values import JsonObject

MACROS = "Macros"


def compiled(definition: Runnable, call_graph: CallGraph) -> Function:
    function = as_function(definition, checker := Checker(call_graph.lookup))
    for fault in checker.faults:
        raise Invalid(phrase("input.invalid", problem=fault.message))
    return function


def _rejected_step(invocation: Invocation) -> Call | None:
    """A macro is all that its run does, and ends at the first step that does not succeed."""
    made = invocation.run.conversation.state.calls.values()
    return next((call for call in made if call.run == invocation.run.id and call.status == "rejected"), None)


class Flows(Toolset):
    recovers = True

    def __init__(
        self, model: type[Function | Chain], library: Library, call_graph: CallGraph, interpreter: Interpreter
    ) -> None:
        self.kind = model.model_fields["kind"].default
        self.ref_form = f"(?P<{self.kind}>.+)"
        self._model = model
        self._library = library
        self._call_graph = call_graph
        self._interpreter = interpreter

    async def tools(self, person: Person) -> list[Tool]:
        published = paced(self._library.all_published(self._model))
        return [await self._tool(each, BUILT_IN, person) async for each in published]

    async def find(self, binding: Binding, bot: Bot, person: Person) -> Tool | None:
        definition = self._call_graph.lookup(self.kind, binding.tool.partition(":")[2])
        return await self._tool(definition, bot, person) if isinstance(definition, Runnable) else None

    def with_defaults(self, target: Target, arguments: JsonObject) -> JsonObject:
        return with_schema_defaults(target.tool.schema.raw, arguments)

    async def execute(self, invocation: Invocation) -> Outcome:
        run, name = invocation.run, invocation.call.tool.partition(":")[2]
        call, path = invocation.call, invocation.request.path
        card = run.conversation.state.call_state(call).card
        # Run the version that was approved, even if this run has already used an earlier one.
        if card and (version := card["version"]):
            run.conversation.attach(pin(run.conversation.id, run.id, self.kind, name, version))
            kept = f"pinned:steps/{name}/{version}"
        else:
            version, kept = pinned_version(run, self._library, self._model, name), f"pinned:steps/{name}"
        definition: Runnable = await self._library.at(self._model, name, version)
        if not isinstance(function := definition, Function):
            if kept not in run.journal:  # Pin the chain with its current prompt templates.
                run.record(kept, body_of(compiled(definition, self._call_graph)))
            if bot := overriding_bot(run, path):
                override_bot(run, path, bot)
            function = with_bot(Function.model_validate(run.journal[kept]), bot)
        flow = Flow(call.tool, version, is_macro(definition), call.private or is_private(definition, run.person))
        context = BlockContext(run, invocation.request.bot, flow, path, {})
        try:
            staged = self._model is Function
            work = self._interpreter.run(context, function, invocation.arguments, staged=staged)
            output = await recorded(context, invocation.arguments, work)
        except TabwireError as error:
            if isinstance(error, BlockFailed | OutcomeUnknown):  # Other errors may quote the caller's arguments.
                record_public_reason(run, path, public_message(error))
            message = message_for(run, error) if flow.private and not call.private else str(error)
            if flow.macro and invocation.request.caller == "person" and (rejected := _rejected_step(invocation)):
                return Outcome("rejected", message=phrase("flows.macro_stopped_at", title=rejected.title))
            return Outcome("unknown" if isinstance(error, OutcomeUnknown) else "error", message=message)
        except Stopped:
            return Outcome("error", message=phrase("flows.stopped_midway", why=run.state.stop_reason))
        return Outcome("ok", output, staged=self._interpreter.transaction(context).stage_caller())

    async def _tool(self, definition: Runnable, bot: Bot, person: Person) -> Tool:
        effects = await self._call_graph.effects_of(
            as_function(definition, Checker(self._call_graph.lookup)).blocks, bot, person
        )
        return cached_tool(
            f"{self.kind}:{definition.name}",
            definition.name,
            title_of(definition.name, definition.title),
            definition.description,
            compile_schema(schema_of_all(inputs_of(definition))),
            MACROS if is_macro(definition) else f"{self.kind.title()}s",
            read_only=not effects.writes,
            approval=effects.needs_approval,
            version=self._library.entry(self.kind, definition.name).version,
        )

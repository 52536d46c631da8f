"""Running a function's blocks, and replaying them.

Each block has two journal entries under its path, which are also what a person watching the run is shown:

    begun:<path>    {"at", "block", "input"}
    done:<path>     {"at", "output"} or {"at", "error", "public", "unknown"}
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import assert_never
from weakref import WeakKeyDictionary

from tabwire.core.runs.run import Run, Stopped
from tabwire.core.tools.handles import sample
from tabwire.errors import Invalid, NotFound, StorageError, TabwireError, TooLarge
from tabwire.features.flows.call_graph import CallGraph
from tabwire.features.flows.context import BODY, BlockContext, CallStack, was_skipped
from tabwire.features.flows.failures import FAILED, BlockFailed, Failed, OutcomeUnknown, public_message
from tabwire.features.flows.function_spec import (
    ApplyAction,
    Block,
    Conditional,
    CreateVariable,
    Execute,
    Function,
    Loop,
    Path,
    UseLlm,
    gives_edits,
)
from tabwire.features.flows.live import LiveDefinitions
from tabwire.features.flows.llm_block import LlmBlockRunner
from tabwire.features.flows.tool_block import ToolBlockRunner
from tabwire.features.objects.datatypes import Type, conform, conform_all
from tabwire.features.objects.expressions import fill, is_true, without_braces
from tabwire.features.objects.staging import ObjectTransaction
from tabwire.features.objects.store import Objects
from tabwire.features.objects.undo import ObjectUndo
from tabwire.limits import MIB
from tabwire.messages import packed, phrase, unpacked
from tabwire.templates import evaluate
from tabwire.values import Json, JsonObject, checked, dumps

MOST_DEPTH = 16
MOST_STEPS = 20_000
MOST_OUTPUT_BYTES = 64 * MIB
SHOWN_CHARS = 8_000


@dataclass(slots=True)
class _Usage:
    steps: int
    bytes: int = 0


def abridged(value: Json) -> Json:
    return value if len(dumps(value)) <= SHOWN_CHARS else sample(value, SHOWN_CHARS)


def _merged(outputs: list[Json]) -> JsonObject:
    """Merge the outputs of several actions into one."""
    first = next((each["object"] for each in outputs if each["object"]), None)
    return {"edits": [edit for each in outputs for edit in each["edits"]], "object": first}


class Interpreter:
    def __init__(
        self,
        objects: Objects,
        undo: ObjectUndo,
        call_graph: CallGraph,
        live: LiveDefinitions,
        stack: CallStack,
        tool_blocks: ToolBlockRunner,
        llm_blocks: LlmBlockRunner,
    ) -> None:
        self._live = live
        self._stack = stack
        self._objects = objects
        self._undo = undo
        self._call_graph = call_graph
        self._tool_blocks = tool_blocks
        self._llm_blocks = llm_blocks
        self._spent: WeakKeyDictionary[Run, _Usage] = WeakKeyDictionary()

    def transaction(self, context: BlockContext) -> ObjectTransaction:
        return ObjectTransaction(self._objects, context.run, context.path)

    async def run(self, context: BlockContext, function: Function, arguments: JsonObject, *, staged: bool) -> Json:
        """Run the function and return its output.

        With `staged`, its object edits are committed when it ends, unless an outer function's transaction is open.
        """
        run, transaction = context.run, self.transaction(context := context.at(BODY))
        if context.path.split("/").count(BODY) > MOST_DEPTH:
            raise TooLarge(phrase("flows.too_deep", most=MOST_DEPTH))
        if staged:
            transaction.begin()
        owns_stage = transaction.root == context.path
        try:
            given = partial(self._inputs, transaction, function, arguments)
            context = replace(context, variables=context.variables | await run.step(f"{context.path}:inputs", given))
            output = await self._path(context, function)
            if function.output.type != "any":
                output = await run.step(
                    f"{context.path}:output", partial(self._typed, context, function.output, output)
                )
            if not (owns_stage and transaction.edits and await transaction.was_applied()):
                self._live.require(run.person, [context.flow], transaction.tools if owns_stage else ())
            if owns_stage:
                await transaction.commit()
                self._undo.offer_committed(run, context.bot, transaction)
        except (Exception, Stopped):
            if staged:
                await transaction.roll_back()
            if owns_stage:
                await transaction.release()
            raise
        return output

    async def _inputs(self, transaction: ObjectTransaction, function: Function, arguments: JsonObject) -> Json:
        inputs = Type.model_construct(type="object", fields=function.inputs)
        try:
            return await transaction.load(inputs, conform_all(function.inputs, arguments))
        except (Invalid, NotFound) as error:
            raise Failed(str(error)) from None

    async def _path(self, context: BlockContext, path: Path) -> Json:
        output = None
        for index, block in enumerate(path.blocks, 1):
            output = await self._block(context.at(block.name), block, path.blocks[index:])
            context = replace(context, variables=context.variables | {block.name: output})
        return output if path.result is None else checked(fill(path.result, context.variables))

    async def _block(self, context: BlockContext, block: Block, later: Sequence[Block]) -> Json:
        run, key = context.run, f"done:{context.path}"
        if key not in run.journal:
            # A block that has begun is entered even when the run is stopping, so that its call gets an outcome.
            if run.stopping and f"begun:{context.path}" not in run.journal:
                raise Stopped
            try:
                with self._stack.inside(context, block, later):
                    output = checked(await self._perform(context, block))
                self._spend(run, bytes=len(dumps(output)))
                ending = {"output": output}
            except StorageError:
                raise
            except TabwireError as error:
                self._begin(context, block, None)
                nested = isinstance(error, BlockFailed) or (isinstance(block, Loop | Conditional) and _unknown(error))
                where = "" if nested else f"{block.name}: "
                public = public_message(error)
                ending = {
                    "error": f"{where}{error}",
                    "public": packed(public if nested else phrase("text.labelled", label=block.name, text=public)),
                    "unknown": _unknown(error),
                }
            run.record(key, {"at": run.conversation.clock(), **ending})
        done = run.journal[key]
        if "error" in done:
            failure = OutcomeUnknown if done["unknown"] else BlockFailed
            raise failure(phrase("flows.block_failed", problem=done["error"]), unpacked(done.get("public", FAILED)))
        return done["output"]

    async def _perform(self, context: BlockContext, block: Block) -> Json:
        variables = context.variables
        if f"begun:{context.path}" not in context.run.journal:
            await self._step(context.run)
        match block:
            case UseLlm():
                context, prompt = await self._llm_blocks.prompt(context, block)
                self._begin(context, block, prompt)
                return await self._llm_blocks.ask(context, block, prompt, self.transaction(context))
            case ApplyAction() | Execute():
                arguments = checked(fill(block.arguments, variables))
                self._begin(context, block, arguments)
                output = await self._tool_blocks.call(context, block, arguments)
                if isinstance(block, ApplyAction) or was_skipped(context.run.journal, context.path):
                    return output
                return await self._typed(context, block.output, output)
            case CreateVariable():
                value = fill(block.value, variables)
                self._begin(context, block, value)
                return await self._typed(context, block.output, value, "The value")
            case Conditional():
                holding = (index for index, branch in enumerate(block.branches) if is_true(branch.when, variables))
                taken = next(holding, len(block.branches))
                self._begin(
                    context,
                    block,
                    without_braces(block.branches[taken].when) if taken < len(block.branches) else "else",
                )
                output = await self._path(context.at(f"if{taken}"), block.paths[taken])
                return _merged([]) if output is None and any(map(gives_edits, block.paths)) else output
            case Loop():
                return await self._loop(context, block)
        assert_never(block)

    async def _loop(self, context: BlockContext, block: Loop) -> Json:
        run, elements = context.run, evaluate(without_braces(block.over), context.variables)
        self._begin(context, block, elements)
        if not isinstance(elements, list):
            raise Invalid(phrase("flows.loop_needs_list", value=without_braces(block.over)))
        if len(elements) > MOST_STEPS:
            raise TooLarge(phrase("flows.list_too_long", most=MOST_STEPS, count=len(elements)))

        async def writes() -> bool:
            return (await self._call_graph.effects_of(block.blocks, context.bot, run.person)).writes

        concurrency = (
            1 if await run.step(f"{context.path}:writes", writes) else max(1, min(context.concurrency, len(elements)))
        )
        context = replace(context, concurrency=context.concurrency // concurrency)
        failures: list[TabwireError] = []

        async def once(index: int) -> Json:
            inner = context.at(index, {block.element: elements[index], block.index: index})
            # A failure stops further elements from beginning. Those that have begun, or wait on a card, settle first.
            if failures and not (block.blocks and f"begun:{inner.path}/{block.blocks[0].name}" in run.journal):
                return None
            try:
                if not block.blocks:
                    await self._step(run)
                return await self._path(inner, block)
            except TabwireError as error:
                failures.append(error)

        if concurrency == 1:
            outputs = [await once(index) for index in range(len(elements)) if not failures]
        else:
            outputs = await run.parallel((partial(once, index) for index in range(len(elements))), concurrency)
        if failures:
            raise failures[0]
        return _merged(outputs) if gives_edits(block) else outputs

    async def _typed(self, context: BlockContext, type: Type | None, value: Json, what: str = "The output") -> Json:
        return value if type is None else await self.transaction(context).load(type, conform(type, value, what))

    def _begin(self, context: BlockContext, block: Block, input: Json) -> None:
        if (key := f"begun:{context.path}") not in context.run.journal:
            with suppress(TabwireError):
                input = abridged(checked(input))
            context.run.record(key, {"at": context.run.conversation.clock(), "block": block.block, "input": input})

    async def _step(self, run: Run) -> None:
        self._spend(run, steps=1)
        await asyncio.sleep(0)  # A long loop of pure blocks must not hold up everyone else.

    def _spend(self, run: Run, steps: int = 0, bytes: int = 0) -> None:
        if run not in self._spent:
            self._spent[run] = _Usage(sum(key.startswith("begun:") for key in run.journal))
        spent = self._spent[run]
        spent.steps += steps
        spent.bytes += bytes
        if steps and spent.steps > MOST_STEPS:
            raise TooLarge(phrase("flows.too_many_steps", most=MOST_STEPS))
        if spent.bytes > MOST_OUTPUT_BYTES:
            raise TooLarge(phrase("flows.output_too_large", mib=MOST_OUTPUT_BYTES // MIB))


def _unknown(error: TabwireError) -> bool:
    return isinstance(error, OutcomeUnknown)

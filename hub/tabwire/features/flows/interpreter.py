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
from tabwire.features.flows.asking import Asking
from tabwire.features.flows.calling import Calling
from tabwire.features.flows.failures import FAILED, BlockFailed, Failed, OutcomeUnknown, public_words
from tabwire.features.flows.frame import BODY, Frame, unsent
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
from tabwire.features.flows.reach import Reach
from tabwire.features.flows.stack import CallStack
from tabwire.features.objects.datatypes import Type, conform, conform_all
from tabwire.features.objects.expressions import bare, fill, holds
from tabwire.features.objects.staging import Desk
from tabwire.features.objects.store import Objects
from tabwire.limits import MIB
from tabwire.templates import evaluate
from tabwire.values import Json, JsonObject, checked, dumps

MOST_DEPTH = 16
MOST_STEPS = 20_000
MOST_OUTPUT_BYTES = 64 * MIB
SHOWN_CHARS = 8_000


@dataclass(slots=True)
class _Spent:
    steps: int
    bytes: int = 0


def shown(value: Json) -> Json:
    return value if len(dumps(value)) <= SHOWN_CHARS else sample(value, SHOWN_CHARS)


def _merged(outputs: list[Json]) -> JsonObject:
    """Many actions' outputs as one."""
    first = next((each["object"] for each in outputs if each["object"]), None)
    return {"edits": [edit for each in outputs for edit in each["edits"]], "object": first}


class Interpreter:
    def __init__(
        self, objects: Objects, reach: Reach, live: LiveDefinitions, stack: CallStack, calling: Calling, asking: Asking
    ) -> None:
        self._live = live
        self._stack = stack
        self._objects = objects
        self._reach = reach
        self._calling = calling
        self._asking = asking
        self._spent: WeakKeyDictionary[Run, _Spent] = WeakKeyDictionary()

    def desk(self, frame: Frame) -> Desk:
        return Desk(self._objects, frame.run, frame.path)

    async def run(self, frame: Frame, function: Function, arguments: JsonObject, *, staged: bool) -> Json:
        """The function's output. If it is `staged`, and no stage lies above it, its edits are applied at its end."""
        run, desk = frame.run, self.desk(frame := frame.at(BODY))
        if frame.path.split("/").count(BODY) > MOST_DEPTH:
            raise TooLarge(f"Functions and chains may call each other {MOST_DEPTH} deep.")
        if staged:
            desk.open_stage()
        owns_stage = desk.root == frame.path
        try:
            given = partial(self._inputs, desk, function, arguments)
            frame = replace(frame, variables=frame.variables | await run.step(f"{frame.path}:inputs", given))
            output = await self._path(frame, function)
            if function.output.type != "any":
                output = await run.step(f"{frame.path}:output", partial(self._typed, frame, function.output, output))
            if not (owns_stage and desk.edits and await desk.was_applied()):
                self._live.require(run.person, [frame.flow], desk.tools if owns_stage else ())
            if owns_stage:
                await desk.commit()
        except (Exception, Stopped):
            if staged:
                desk.drop()
            if owns_stage:
                await desk.release()
            raise
        return output

    async def _inputs(self, desk: Desk, function: Function, arguments: JsonObject) -> Json:
        inputs = Type.model_construct(type="object", fields=function.inputs)
        try:
            return await desk.load(inputs, conform_all(function.inputs, arguments))
        except (Invalid, NotFound) as error:
            raise Failed(str(error)) from None

    async def _path(self, frame: Frame, path: Path) -> Json:
        output = None
        for index, block in enumerate(path.blocks, 1):
            output = await self._block(frame.at(block.name), block, path.blocks[index:])
            frame = replace(frame, variables=frame.variables | {block.name: output})
        return output if path.result is None else checked(fill(path.result, frame.variables))

    async def _block(self, frame: Frame, block: Block, later: Sequence[Block]) -> Json:
        run, key = frame.run, f"done:{frame.path}"
        if key not in run.journal:
            # One that has begun is entered even so, to give its call an outcome.
            if run.stopping and f"begun:{frame.path}" not in run.journal:
                raise Stopped
            try:
                with self._stack.inside(frame, block, later):
                    output = checked(await self._perform(frame, block))
                self._spend(run, bytes=len(dumps(output)))
                ending = {"output": output}
            except StorageError:
                raise
            except TabwireError as error:
                self._begin(frame, block, None)
                nested = isinstance(error, BlockFailed) or (isinstance(block, Loop | Conditional) and _unknown(error))
                where = "" if nested else f"{block.name}: "
                ending = {"error": f"{where}{error}", "public": where + public_words(error), "unknown": _unknown(error)}
            run.record(key, {"at": run.conversation.clock(), **ending})
        done = run.journal[key]
        if "error" in done:
            raise (OutcomeUnknown if done["unknown"] else BlockFailed)(done["error"], done.get("public", FAILED))
        return done["output"]

    async def _perform(self, frame: Frame, block: Block) -> Json:
        variables = frame.variables
        if f"begun:{frame.path}" not in frame.run.journal:
            await self._step(frame.run)
        match block:
            case UseLlm():
                frame, prompt = await self._asking.prompt(frame, block)
                self._begin(frame, block, prompt)
                return await self._asking.ask(frame, block, prompt, self.desk(frame))
            case ApplyAction() | Execute():
                arguments = checked(fill(block.arguments, variables))
                self._begin(frame, block, arguments)
                output = await self._calling.call(frame, block, arguments)
                if isinstance(block, ApplyAction) or unsent(frame.run.journal, frame.path):
                    return output
                return await self._typed(frame, block.output, output)
            case CreateVariable():
                value = fill(block.value, variables)
                self._begin(frame, block, value)
                return await self._typed(frame, block.output, value, "The value")
            case Conditional():
                holding = (index for index, branch in enumerate(block.branches) if holds(branch.when, variables))
                taken = next(holding, len(block.branches))
                self._begin(frame, block, bare(block.branches[taken].when) if taken < len(block.branches) else "else")
                output = await self._path(frame.at(f"if{taken}"), block.paths[taken])
                return _merged([]) if output is None and any(map(gives_edits, block.paths)) else output
            case Loop():
                return await self._loop(frame, block)
        assert_never(block)

    async def _loop(self, frame: Frame, block: Loop) -> Json:
        run, elements = frame.run, evaluate(bare(block.over), frame.variables)
        self._begin(frame, block, elements)
        if not isinstance(elements, list):
            raise Invalid(f"{bare(block.over)} must be a list to loop over.")
        if len(elements) > MOST_STEPS:
            raise TooLarge(f"A run may take {MOST_STEPS:,} steps, and this list has {len(elements):,} elements.")

        async def writes() -> bool:
            return (await self._reach.of(block.blocks, frame.bot, run.person)).writes

        width = 1 if await run.step(f"{frame.path}:writes", writes) else max(1, min(frame.width, len(elements)))
        frame = replace(frame, width=frame.width // width)
        failures: list[TabwireError] = []

        async def once(index: int) -> Json:
            inner = frame.at(index, {block.element: elements[index], block.index: index})
            # A failure stops further elements from beginning. Those that have begun, or wait on a card, settle first.
            if failures and not (block.blocks and f"begun:{inner.path}/{block.blocks[0].name}" in run.journal):
                return None
            try:
                if not block.blocks:
                    await self._step(run)
                return await self._path(inner, block)
            except TabwireError as error:
                failures.append(error)

        if width == 1:
            outputs = [await once(index) for index in range(len(elements)) if not failures]
        else:
            outputs = await run.parallel((partial(once, index) for index in range(len(elements))), width)
        if failures:
            raise failures[0]
        return _merged(outputs) if gives_edits(block) else outputs

    async def _typed(self, frame: Frame, type: Type | None, value: Json, what: str = "The output") -> Json:
        return value if type is None else await self.desk(frame).load(type, conform(type, value, what))

    def _begin(self, frame: Frame, block: Block, input: Json) -> None:
        if (key := f"begun:{frame.path}") not in frame.run.journal:
            with suppress(TabwireError):
                input = shown(checked(input))
            frame.run.record(key, {"at": frame.run.conversation.clock(), "block": block.block, "input": input})

    async def _step(self, run: Run) -> None:
        self._spend(run, steps=1)
        await asyncio.sleep(0)  # A long loop of pure blocks must not hold up everyone else.

    def _spend(self, run: Run, steps: int = 0, bytes: int = 0) -> None:
        if run not in self._spent:
            self._spent[run] = _Spent(sum(key.startswith("begun:") for key in run.journal))
        spent = self._spent[run]
        spent.steps += steps
        spent.bytes += bytes
        if steps and spent.steps > MOST_STEPS:
            raise TooLarge(f"A run may take {MOST_STEPS:,} steps.")
        if spent.bytes > MOST_OUTPUT_BYTES:
            raise TooLarge(f"The blocks of one run may give {MOST_OUTPUT_BYTES // MIB} MiB in all.")


def _unknown(error: TabwireError) -> bool:
    return isinstance(error, OutcomeUnknown)

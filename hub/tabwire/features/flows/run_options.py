"""The options of a run that is started by name, and the engine program that applies them."""

from typing import Self

from pydantic import Field, model_validator

from tabwire.core.definitions.base import Name, Spec, VariableName, body_of
from tabwire.core.definitions.bot import BUILT_IN
from tabwire.core.runs.run import Run
from tabwire.errors import Invalid, TabwireError
from tabwire.features.flows.chains import with_bot
from tabwire.features.flows.context import BlockContext, Flow, override_bot
from tabwire.features.flows.failures import message_for, public_message
from tabwire.features.flows.function_spec import Block, Execute, Function, UseLlm
from tabwire.features.flows.interpreter import Interpreter
from tabwire.features.flows.recording import recorded
from tabwire.features.flows.report import PUBLIC_ERROR, RUN, TOP
from tabwire.features.objects.expressions import names_in
from tabwire.messages import phrase
from tabwire.protocol.shapes import Id
from tabwire.values import Json, JsonObject, new_id

_GIVEN = "__given"


class RunOptions(Spec):
    input: JsonObject = {}
    id: Id = Field(default_factory=new_id)
    """A run with an id that has been seen is not started again."""
    draft: bool = False
    test: bool = False
    """For authors: show the object edits and do not apply them, and send no other write."""
    send_writes: bool = False
    """With `test`: do run the commands, plugin methods and Python functions that write."""
    bot: Name | None = None
    """For a chain: the bot of every step, in the chains that it runs too."""
    arguments: dict[VariableName, dict[VariableName, Json]] = {}
    """For a chain: values in place of a step's own, by the step's name."""
    step: VariableName | int | None = None
    """For a chain: run only this step, by its name or its number from 1."""
    start: VariableName | int | None = None
    """For a chain: begin at this step."""
    reuse: Id | None = None
    """For a chain: an earlier run, whose input and outputs stand in for the steps that are skipped."""
    all_responses: bool = False
    """For a chain: give every step's output by its name, not only the last."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.step is not None and self.start is not None:
            raise ValueError("give step or start, not both")
        if self.send_writes and not self.test:
            raise ValueError("send_writes is for a test run, so give test too")
        return self

    def for_chains(self) -> list[str]:
        """The names of the chain-only options that are set."""
        return [name for name in ("bot", "arguments", "step", "start", "reuse", "all_responses") if getattr(self, name)]


def _index(function: Function, step: str | int) -> int:
    names = [block.name for block in function.blocks]
    if step in names:
        return names.index(str(step))
    if isinstance(step, int) and 1 <= step <= len(names):
        return step - 1
    raise Invalid(phrase("flows.no_such_step", step=step, count=len(names), names=", ".join(names)))


def _overridden(block: Block, options: RunOptions) -> Block:
    assert isinstance(block, UseLlm | Execute)
    field = "variables" if isinstance(block, UseLlm) else "arguments"
    # The step refers to the value and does not contain it, so a caller's value is never evaluated as a template.
    given = {name: f"{{{{ {_GIVEN}['{block.name}']['{name}'] }}}}" for name in options.arguments.get(block.name, ())}
    return block.model_copy(update={field: getattr(block, field) | given})


def plan_chain(
    function: Function, options: RunOptions, earlier: JsonObject, *, of_test: bool
) -> tuple[Function, JsonObject]:
    """The chain with the options applied, and the step outputs to reuse. `earlier` is the reused run's journal.

    A test run's outputs may rest on edits that were never applied, so a real run takes none of them.
    """
    unreal = of_test and not options.test
    function = with_bot(function, options.bot)
    for name in options.arguments:
        _index(function, name)
    chosen = options.start if options.step is None else options.step
    first = 0 if chosen is None else _index(function, chosen)
    running = [_overridden(b, options) for b in function.blocks[first : None if options.step is None else first + 1]]
    needed = names_in(
        [[b.prompt, b.variables] if isinstance(b, UseLlm) else b.model_dump()["arguments"] for b in running]
    )
    skipped, reused = [], {}
    for block in function.blocks[:first]:
        if not unreal and "output" in (done := earlier.get(f"done:{TOP}{block.name}", {})):
            skipped.append(block)
            reused[block.name] = done["output"]
        elif block.name in needed:
            raise Invalid(phrase("flows.needs_real_step" if unreal else "flows.needs_earlier_step", block=block.name))
    blocks = skipped + running
    result = {block.name: f"{{{{ {block.name} }}}}" for block in blocks} if options.all_responses else None
    return function.model_copy(update={"blocks": blocks, "result": result}), reused


def launch_input(function: Function, input: JsonObject, options: RunOptions, **more: Json) -> JsonObject:
    """The run's stored input. It contains the whole function, so that even a draft is pinned."""
    chosen = options.model_dump(include={"test", "send_writes", "draft", "bot"}) | {"given": options.arguments}
    return {"function": body_of(function), "input": input, **chosen, **more}


async def program(interpreter: Interpreter, run: Run) -> Json:
    launch, function = run.input, Function.model_validate(run.input["function"])
    private = launch.get("private", True)
    flow = Flow(
        launch["flow"], launch.get("version"), launch["macro"], private, by_name=True, draft=launch.get("draft", False)
    )
    context = BlockContext(run, BUILT_IN, flow, RUN, {_GIVEN: launch["given"]})
    if "asked" not in run.journal:
        run.record("asked", {"flow": launch["flow"], "input": launch["input"]})
        if launch.get("bot"):
            override_bot(run, RUN, launch["bot"])
        now, kinds = run.conversation.clock(), {block.name: block.block for block in function.blocks}
        for name, output in launch["reused"].items():
            run.record(f"begun:{TOP}{name}", {"at": now, "block": kinds[name], "input": None})
            run.record(f"done:{TOP}{name}", {"at": now, "output": output, "reused": True})
    transaction = interpreter.transaction(context)
    if launch["test"]:
        transaction.begin()  # An outer transaction that is never committed.
    try:
        work = interpreter.run(context, function, launch["input"], staged=launch["staged"])
        output = await recorded(context, launch["input"], work)
    except TabwireError as error:
        if not private:
            raise
        run.record(PUBLIC_ERROR, public_message(error))
        raise Invalid(message_for(run, error)) from None
    if launch["test"]:
        run.record("unapplied", transaction.edits)
    return output

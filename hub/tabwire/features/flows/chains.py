"""Compiling a chain into a function, which the interpreter runs."""

from tabwire.core.definitions.prompt import Prompt
from tabwire.features.flows.chain_spec import Chain, Step
from tabwire.features.flows.function_spec import Block, Execute, Function, Runnable, ToolUse, UseLlm
from tabwire.features.objects.datatypes import Typed
from tabwire.features.objects.typecheck import Checker

USER_INPUT = Typed.model_construct(name="user_input", title="Input", default="")


def inputs_of(definition: Runnable) -> list[Typed]:
    """A chain also takes `user_input`, unless it is a macro."""
    implied = isinstance(definition, Chain) and not definition.macro
    if implied and all(each.name != USER_INPUT.name for each in definition.inputs):
        return [*definition.inputs, USER_INPUT]
    return definition.inputs


def as_function(definition: Runnable, checker: Checker) -> Function:
    """Compile a chain, inlining its prompt templates. A missing template is reported to the checker."""
    if isinstance(definition, Function):
        return definition
    assert isinstance(definition, Chain)
    blocks = [_block(step, index, checker) for index, step in enumerate(definition.steps)]
    return Function(name=definition.name, inputs=inputs_of(definition), blocks=blocks)


def with_bot(chain: Function, bot: str | None) -> Function:
    """The chain with every step's bot replaced by this one, if one is given."""
    blocks = [block.model_copy(update={"bot": bot}) for block in chain.blocks] if bot else chain.blocks
    return chain.model_copy(update={"blocks": blocks})


def _block(step: Step, index: int, checker: Checker) -> Block:
    if step.prompt is None and step.text is None:
        return Execute(block="execute", name=step.name, **{name: getattr(step, name) for name in ToolUse.model_fields})
    text, variables = step.text or "", step.arguments
    if step.prompt is not None:
        prompt = checker.lookup("prompt", step.prompt)
        if isinstance(prompt, Prompt):
            defaults = {each.name: each.default for each in prompt.inputs if each.default is not None}
            text, variables = prompt.template, defaults | variables
        else:
            checker.fault(("blocks", index, "prompt"), f'There is no published prompt "{step.prompt}".')
    return UseLlm(block="llm", name=step.name, prompt=text, variables=variables, bot=step.bot)

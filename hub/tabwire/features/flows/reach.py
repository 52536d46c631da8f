"""What a stack of blocks can reach, through every function, chain and bot that it uses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from tabwire.core.apps.commands import split_ref
from tabwire.core.definitions.base import Definition
from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.library import Library
from tabwire.core.tools.tool import Toolsets
from tabwire.features.flows.chains import as_function
from tabwire.features.flows.function_spec import ApplyAction, Block, Execute, Runnable, UseLlm, every_block
from tabwire.features.objects.spec import Action
from tabwire.features.objects.typecheck import Checker
from tabwire.person import Person

FLOWS = ("function", "chain")
_TRUSTED = (*FLOWS, "action", "python")
"""Inside a function these ask nobody by default: a model's call of the function is what is approved."""


def binding_of(block: ApplyAction | Execute) -> Binding:
    where = {"origins": block.origins, "declared": block.declared} if isinstance(block, Execute) else {}
    return inside(Binding.model_construct(tool=block.tool, approval=block.approval, approver=block.approver, **where))  # type: ignore[arg-type]


def inside(binding: Binding) -> Binding:
    trusted = binding.approval is None and binding.tool.partition(":")[0] in _TRUSTED
    return binding.model_copy(update={"approval": False}) if trusted else binding


def bots_binding(bot: Bot, block: Execute) -> Binding | None:
    own = [binding for binding in bot.bindings if binding.tool == block.tool]
    return min(own, key=lambda binding: binding.alias != block.alias, default=None)


@dataclass
class Reached:
    writes: bool = False
    unasked: bool = False
    """Whether a write among them shows no card of its own."""
    apps: set[str] = field(default_factory=set)
    changed: set[str] = field(default_factory=set)
    """The object types in which its actions change or delete objects."""
    created: set[str] = field(default_factory=set)


class Reach:
    def __init__(self, library: Library, toolsets: Toolsets) -> None:
        self._library = library
        self._toolsets = toolsets

    def lookup(self, kind: str, name: str) -> Definition | None:
        entry = self._library.find(kind, name)
        return entry.published if entry else None

    async def of(self, blocks: Sequence[Block], bot: Bot, person: Person) -> Reached:
        reached, followed = Reached(), set()
        waiting = list(self._bindings(blocks))
        while waiting:
            binding = waiting.pop()
            kind, _, name = binding.tool.partition(":")
            if kind in FLOWS:
                if binding.tool not in followed and isinstance(definition := self.lookup(kind, name), Runnable):
                    followed.add(binding.tool)
                    waiting += self._bindings(as_function(definition, Checker(self.lookup)).blocks)
                continue
            if kind == "action" and isinstance(action := self.lookup(kind, name), Action):
                for rule in action.edits:
                    (reached.created if rule.do == "create" else reached.changed).add(rule.type)
            if kind == "command":
                reached.apps.add(split_ref(binding.tool)[0])
            tool = await self._toolsets.find(binding, bot, person)
            if tool is None or not tool.read_only:  # What cannot be seen now may be a write when it runs.
                by_default = tool is None or tool.approval
                reached.writes = True
                reached.unasked |= not (
                    binding.approver or (by_default if binding.approval is None else binding.approval)
                )
        return reached

    def _bindings(self, blocks: Sequence[Block]) -> Iterator[Binding]:
        for block in every_block(blocks):
            bot = self.lookup("bot", block.bot) if isinstance(block, UseLlm | Execute) and block.bot else None
            if isinstance(block, UseLlm):
                yield from map(inside, block.tools)
                yield from bot.bindings if isinstance(bot, Bot) else ()
            elif isinstance(block, Execute) and isinstance(bot, Bot):
                yield bots_binding(bot, block) or binding_of(block)
            elif isinstance(block, ApplyAction | Execute):
                yield binding_of(block)

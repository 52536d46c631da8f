"""Static analysis of what blocks may do, following every function, chain and bot that they use."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from tabwire.core.apps.commands import split_ref
from tabwire.core.definitions.base import Definition
from tabwire.core.definitions.binding import Binding, Terms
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
"""Inside a function these need no approval by default, because the call of the function itself is approved."""


def binding_of(block: ApplyAction | Execute) -> Binding:
    where: dict[str, Any] = {"origins": block.origins, "declared": block.declared} if isinstance(block, Execute) else {}
    terms = {name: getattr(block, name) for name in Terms.model_fields}
    binding = Binding.model_construct(tool=block.tool, **terms, **where)
    return with_default_approval(binding)


def with_default_approval(binding: Binding) -> Binding:
    trusted = binding.approval is None and binding.tool.partition(":")[0] in _TRUSTED
    return binding.model_copy(update={"approval": False}) if trusted else binding


def bots_binding(bot: Bot, block: Execute) -> Binding | None:
    own = [binding for binding in bot.bindings if binding.tool == block.tool]
    return min(own, key=lambda binding: binding.alias != block.alias, default=None)


@dataclass
class Effects:
    writes: bool = False
    needs_approval: bool = False
    """Whether some write has no approval card of its own, so that the whole function needs one."""
    apps: set[str] = field(default_factory=set)
    changed: set[str] = field(default_factory=set)
    """The object types in which its actions change or delete objects."""
    created: set[str] = field(default_factory=set)


class CallGraph:
    def __init__(self, library: Library, toolsets: Toolsets) -> None:
        self._library = library
        self._toolsets = toolsets

    def lookup(self, kind: str, name: str) -> Definition | None:
        entry = self._library.find(kind, name)
        return entry.published if entry else None

    async def effects_of(self, blocks: Sequence[Block], bot: Bot, person: Person) -> Effects:
        effects, followed = Effects(), set()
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
                    (effects.created if rule.do == "create" else effects.changed).add(rule.type)
            if kind == "command":
                effects.apps.add(split_ref(binding.tool)[0])
            tool = await self._toolsets.find(binding, bot, person)
            if tool is None or not tool.read_only:  # A tool that is not found now may turn out to write.
                by_default = tool is None or tool.approval
                effects.writes = True
                asks = by_default if binding.approval is None else binding.approval
                effects.needs_approval |= not (asks or binding.approver or binding.ask_when)
        return effects

    def _bindings(self, blocks: Sequence[Block]) -> Iterator[Binding]:
        for block in every_block(blocks):
            bot = self.lookup("bot", block.bot) if isinstance(block, UseLlm | Execute) and block.bot else None
            if isinstance(block, UseLlm):
                yield from map(with_default_approval, block.tools)
                yield from bot.bindings if isinstance(bot, Bot) else ()
            elif isinstance(block, Execute) and isinstance(bot, Bot):
                yield bots_binding(bot, block) or binding_of(block)
            elif isinstance(block, ApplyAction | Execute):
                yield binding_of(block)

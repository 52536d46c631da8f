"""Advice on an embedded bot whose tools work for its author, and not for the people on its sites."""

from collections.abc import Iterable, Iterator

from tabwire.core.definitions.base import Advice, Definition, Lookup, noun
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.graph import Graph
from tabwire.core.definitions.references import Reference
from tabwire.features.objects.spec import Action, ObjectType
from tabwire.person import EVERYONE

_RUN_AS_THEIR_CALLER = ("function", "chain")


def closed_to_visitors(graph: Graph, bot: Definition, lookup: Lookup) -> Iterator[Advice]:
    if not isinstance(bot, Bot) or not bot.usage.origins:
        return
    named = set()
    for at, binding in enumerate(bot.bindings):
        if not binding.model_may_call or (binding.roles and EVERYONE not in binding.roles):
            continue
        for each in _reached(graph, graph.inventory.tool_references(binding.tool, ()), lookup, set()):
            if not each.roles and (each.kind, each.name) not in named:
                named.add((each.kind, each.name))
                yield Advice(
                    path=["bindings", at],
                    message=f'The {noun(each.kind)} "{each.name}" has no roles, so on this bot\'s sites only the owner '
                    f'can use it. Give it the role "{EVERYONE}", or name who may.',
                )


def _reached(
    graph: Graph, references: Iterable[Reference], lookup: Lookup, seen: set[tuple[str, str]]
) -> Iterator[Action | ObjectType]:
    """Not the types that an action edits, for which the action's own roles are enough."""
    for kind, name, part, _ in (each.target for each in references):
        if part or (kind, name) in seen or kind not in ("action", "object_type", *_RUN_AS_THEIR_CALLER):
            continue
        seen.add((kind, name))
        if isinstance(found := lookup(kind, name), Action | ObjectType):
            yield found
        elif found:
            yield from _reached(graph, graph.declared_references(found), lookup, seen)

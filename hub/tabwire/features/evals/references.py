"""What a suite's cases name of its bot: variables, states, and tools that go by their own names."""

from collections.abc import Iterator, Sequence

from tabwire.core.definitions.base import Definition, Lookup
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.graph import Inventory
from tabwire.core.definitions.references import FieldPath, Reference, Target
from tabwire.features.evals.spec import Expected, Suite


def suite_references(inventory: Inventory, suite: Definition, lookup: Lookup) -> Iterator[Reference]:
    """They are optional, since a case may test the bot's draft, or fail on purpose."""
    if not isinstance(suite, Suite) or not suite.bot or not isinstance(bot := lookup("bot", suite.bot), Bot):
        return
    named = (list(inventory.tool_references(each.tool, ())) for each in bot.bindings if not each.alias)
    tools = {found[-1].target.member or found[-1].target.name: found[-1].target for found in named if found}
    for at, case in enumerate(suite.cases):
        for name in case.variables:
            target = Target("bot", bot.name, "variable", name)
            yield Reference(target, ("cases", at, "variables", name), in_key=True, optional=True)
        if case.state:
            yield Reference(Target("bot", bot.name, "state", case.state), ("cases", at, "state"), optional=True)
        called = [(each.name, ("cases", at, "messages", number, "name")) for number, each in enumerate(case.messages)]
        for tool, path in [*called, *_expected(case.expected or [], ("cases", at, "expectedCall"))]:
            if tool in tools:
                yield Reference(tools[tool], path, optional=True)


def _expected(calls: Sequence[Expected], place: FieldPath) -> Iterator[tuple[str | None, FieldPath]]:
    for at, each in enumerate(calls):
        yield each.function, (*place, at, "functionName")
        yield from _expected(each.parts, (*place, at, "ordered" if each.ordered else "unordered"))

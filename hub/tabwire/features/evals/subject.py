"""What is under test: a bot, the tools that it offers, and those tools as their apps have them now."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tabwire.core.apps.catalog import Catalog
from tabwire.core.apps.commands import command_ref, declared_tool, origins_of, split_ref, tool_of
from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import BUILT_IN, Bot
from tabwire.core.pairing.declarations import Command
from tabwire.core.pairing.groups import matches_app
from tabwire.core.pairing.tabs import App
from tabwire.core.tools.tool import Bound, Tool
from tabwire.person import Person
from tabwire.values import Json

_APP = "app"


@dataclass(frozen=True)
class Subject:
    person: Person
    bot: Bot
    commands: Mapping[str, Command] = field(default_factory=dict)
    """From a file. They override the catalog's commands of the same names."""
    apps: Sequence[App] = ()
    """The apps of a live page. Only their commands are really run."""

    def current(self, bound: Bound, catalog: Catalog) -> Tool:
        """The tool as its app declares it now. A binding keeps the declaration from when it was made."""
        if not bound.tool.ref.startswith("command:"):
            return bound.tool
        (app, name), origins = split_ref(bound.tool.ref), origins_of(bound.binding, self.bot)
        live = (each.commands for each in self.apps if matches_app(each.ref, app, origins))
        if command := next((commands[name] for commands in (*live, self.commands) if name in commands), None):
            return tool_of(app, command)
        seen = catalog.find(app, name, origins)
        return (seen and declared_tool(app, seen.declaration)) or bound.tool


def bot_under_test(bot: Bot | None, commands: Mapping[str, Command], *, live: bool) -> Bot:
    """The bot, adapted for testing. With no bot, one that offers the commands as the built-in bot would."""
    if bot is None:
        if live:
            return BUILT_IN
        bindings = [Binding(tool=command_ref(_APP, name), declared=c.declaration) for name, c in commands.items()]
        return BUILT_IN.model_copy(update={"bindings": bindings})
    update: dict[str, Json] = {"bindings": [_declared(binding, commands) for binding in bot.bindings]}
    if not live:  # With no app to read them from, a case gives these variables their values.
        update["variables"] = [each.model_copy(update={"app": None, "key": None}) for each in bot.variables]
    return bot.model_copy(update=update)


def _declared(binding: Binding, commands: Mapping[str, Command]) -> Binding:
    command = commands.get(split_ref(binding.tool)[1]) if binding.tool.startswith("command:") else None
    return binding.model_copy(update={"declared": command.declaration}) if command and not binding.declared else binding


def alias_for(name: str, tools: Mapping[str, Bound]) -> list[str]:
    """A case may name a tool by its alias or, if no alias matches, by the tool's own name."""
    return [name] if name in tools else [alias for alias, bound in tools.items() if bound.tool.name == name]

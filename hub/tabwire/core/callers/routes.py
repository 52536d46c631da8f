"""Where a direct call goes: its bot's binding, its app, and its caller's conversation."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TypedDict

from tabwire.core.agent.bots import Bots, retention_of
from tabwire.core.apps.commands import command_ref, origins_of, split_ref, tool_of
from tabwire.core.callers.tickets import Candidates, DirectCall
from tabwire.core.conversations.facts import Fact
from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import BUILT_IN, Bot
from tabwire.core.pairing.declarations import Command
from tabwire.core.pairing.groups import matches_app
from tabwire.core.pairing.tabs import App
from tabwire.core.tools.tool import Bound, bind
from tabwire.errors import Invalid, NotFound
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.store.logs import Header
from tabwire.values import JsonObject, digest


class CallerInfo(TypedDict):
    id: str
    """As `caller_of` gives it."""
    name: str


CALLER = Fact[CallerInfo]("caller")
"""Whose conversation it is."""


def caller_of(person: Person) -> str:
    """A caller is one token, or one person's pages on one origin."""
    return _digest(person.user, person.credential or person.origin)


@lru_cache(maxsize=10_000)
def _digest(*parts: object) -> str:
    return digest(parts)


@dataclass(slots=True)
class Route:
    conversation: str
    """A caller has one for each bot. Like any other, it keeps one version of the bot."""
    bot: Bot
    version: int | None
    alias: str
    binding: int | None
    """Its place among the bot's bindings. None for the built-in bot."""
    command: Command
    app: App
    chosen: bool
    """False if the person must say which app is meant. `app` is then only one of the candidates."""

    @property
    def bound(self) -> Bound:
        return bound_command(self.bot, self.binding, self.alias, self.app.ref.name, self.command)

    def header(self, person: Person, now: int) -> Header:
        bot = self.bot
        return Header(
            self.conversation,
            "caller",
            person.user,
            bot.name,
            self.version,
            retention_of(bot),
            None,
            now,
            tenant=person.tenant,
        )

    def stored(self) -> JsonObject:
        """As a run's input. It holds the declaration, since a run may be resumed while its tab is away."""
        about = {"alias": self.alias, "app": self.app.ref.name, "binding": self.binding}
        return about | {"declaration": self.command.raw, "instance": self.app.ref.id if self.chosen else None}


def bound_command(bot: Bot, binding: int | None, alias: str, app: str, command: Command) -> Bound:
    tool = tool_of(app, command)
    return bind(alias, _plain_binding(tool.ref) if binding is None else bot.bindings[binding], tool)


@lru_cache(maxsize=20_000)
def _plain_binding(ref: str) -> Binding:
    return Binding(tool=ref)


def find_route(bots: Bots, person: Person, call: DirectCall, found: Candidates) -> Route:
    bot, version = bots.choose(person, call.bot)
    if not (apps := found.apps):
        raise NotFound(phrase("app.not_open", app=call.app))
    if len(apps) > 1 and "approve" not in person.scopes:
        choices = ", ".join(f"{app.ref.id} ({app.page_title or app.ref.title})" for app in apps)
        raise Invalid(phrase("app.ambiguous", app=call.app, choices=choices))
    app, alias = apps[0], found.command or call.command
    binding = None if bot is BUILT_IN else _binding(bot, app, alias)
    name = alias if binding is None else split_ref(bot.bindings[binding].tool)[1]
    if name not in app.commands:
        raise NotFound(
            phrase("command.not_found", app=app.ref.title, name=name, names=", ".join(list(app.commands)[:100]))
        )
    conversation = _digest(caller_of(person), bot.name, version)
    return Route(conversation, bot, version, alias, binding, app.commands[name], app, len(apps) == 1 and not found.ask)


def _binding(bot: Bot, app: App, command: str) -> int:
    """The place of the binding that the model would know by this name or, failing that, of any of this command."""
    ref, prefix = command_ref(app.ref.name, command), command_ref(app.ref.name, "")
    matches = [
        (binding.alias != command, bool(binding.alias), index)
        for index, binding in enumerate(bot.bindings)
        if (binding.tool == ref or (binding.alias == command and binding.tool.startswith(prefix)))
        and matches_app(app.ref, app.ref.name, origins_of(binding, bot))
    ]
    if not matches:
        raise NotFound(phrase("command.not_bound", bot=bot.name, command=command, app=app.ref.name))
    return min(matches)[-1]

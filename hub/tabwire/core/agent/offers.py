"""Which tools a conversation's bot offers.

The list must stay the same from request to request wherever it can: a change invalidates the provider's prompt cache
and the model's earlier reasoning. So a bot's tools come from its bindings, not from the paired apps, and the built-in
bot's list only grows.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from weakref import WeakKeyDictionary

from tabwire.core.apps.commands import command_ref, origins_of, tool_of
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.facts import Fact
from tabwire.core.conversations.state import State
from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import BUILT_IN, Bot
from tabwire.core.pairing.declarations import Command, command_of
from tabwire.core.pairing.groups import Groups, matches_app, names_with_several
from tabwire.core.pairing.presence import Presence
from tabwire.core.tools import handles
from tabwire.core.tools.authority import available
from tabwire.core.tools.builtins import ASK, READ_RESULT
from tabwire.core.tools.hooks import CallHook
from tabwire.core.tools.tool import Bound, Toolsets, bind
from tabwire.models.interface import Model, ToolSpec
from tabwire.person import Person
from tabwire.schema import portable_name
from tabwire.values import Json

_FIXED_KEPT = 256

_Key = tuple[str, str, str]
"""A command's origin, app and name."""
_OFFERED = Fact[list[Json]]("tool")
"""The origin, app and declaration of each command that the built-in bot has offered, by its alias."""
_READ_RESULT = bind(READ_RESULT.name, Binding.model_construct(tool=READ_RESULT.ref), READ_RESULT)


@dataclass(frozen=True, slots=True)
class Offers:
    tools: dict[str, Bound]
    """By alias."""
    unavailable: frozenset[str] = frozenset()
    """The aliases of commands that their app does not declare at the moment."""


@dataclass(slots=True)
class _Known:
    """The commands that the built-in bot has offered in a conversation. The log has them too, as facts."""

    state: State
    commands: dict[_Key, tuple[str, Command]] = field(default_factory=dict)
    aliases: set[str] = field(default_factory=set)


def specs_for(model: Model, tools: Collection[Bound]) -> list[ToolSpec]:
    """A small model reads slowly, so it is told each tool's app only if there are several.

    Nor is it shown the tools to ask and to page through a result, which it would use in place of acting.
    """
    if not model.small:
        return [bound.spec for bound in tools]
    brief = len({bound.tool.app for bound in tools} - {None}) < 2
    shown = (bound for bound in tools if bound.tool.ref not in (ASK.ref, READ_RESULT.ref))
    return [bound.brief_spec if brief else bound.spec for bound in shown]


def offered_declarations(conversation: Conversation) -> Iterator[tuple[str, Json]]:
    return ((origin, declaration) for origin, _, declaration in _OFFERED.all(conversation).values())


@lru_cache(maxsize=20_000)
def _plain_binding(origin: str, app: str, command: str) -> Binding:
    return Binding.model_construct(tool=command_ref(app, command), origins=[origin])


def _bound_command(alias: str, origin: str, app: str, command: Command, several: bool) -> Bound:
    return bind(alias, _plain_binding(origin, app, command.declaration.name), tool_of(app, command), several)


class Offering:
    def __init__(self, toolsets: Toolsets, presence: Presence, groups: Groups, hooks: Sequence[CallHook]) -> None:
        self._toolsets = toolsets
        self._presence = presence
        self._groups = groups
        self._known: WeakKeyDictionary[Conversation, _Known] = WeakKeyDictionary()
        self._hooks = hooks
        self._fixed: dict[tuple[object, ...], tuple[Bot, Person, dict[str, Bound]]] = {}
        """The tools of bots whose bindings are all fixed. Each entry holds its bot, so that its id is not reused."""

    async def offers(self, conversation: Conversation, bot: Bot, person: Person) -> Offers:
        """All the bot's tools, whatever its state, including those that the model may not call."""
        if bot is BUILT_IN:
            return self._built_in(conversation, person)
        await self._refresh(conversation, bot, person)
        several, has_browser = names_with_several(conversation), conversation.header.kind != "run"
        known = self._fixed.get(key := (id(bot), person.user, has_browser, several))
        if known and known[1] == person:
            return Offers(dict(known[2]), self._withdrawn(conversation, bot, person, known[2]))
        tools: dict[str, Bound] = {}
        fixed = True
        taken = {binding.alias for binding in bot.bindings if binding.alias}
        for binding in bot.bindings:
            toolset = self._toolsets.of(binding.tool)
            if toolset is None or (toolset.needs_browser and not has_browser):
                continue
            fixed &= toolset.is_fixed(binding)
            if binding.refusal_for(person, "") is None and (
                tool := await toolset.offered(conversation, binding, bot, person)
            ):
                alias = binding.alias or portable_name(tool.name, taken)
                taken.add(alias)
                tools[alias] = bind(alias, binding, tool, tool.app in several)
        if fixed:
            if len(self._fixed) >= _FIXED_KEPT:
                self._fixed.clear()
            self._fixed[key] = bot, person, dict(tools)
        return Offers(tools, self._withdrawn(conversation, bot, person, tools))

    async def for_model(self, conversation: Conversation, bot: Bot, person: Person) -> Offers:
        """The tools that the model may call in the conversation's current state."""
        offers = await self.offers(conversation, bot, person)
        tools = {
            alias: bound
            for alias, bound in offers.tools.items()
            if bound.binding.model_may_call and available(conversation, bot, bound.binding)
        }
        if handles.any_stored(conversation):
            tools.setdefault(_READ_RESULT.alias, _READ_RESULT)
        return Offers(tools, offers.unavailable)

    def _withdrawn(
        self, conversation: Conversation, bot: Bot, person: Person, tools: dict[str, Bound]
    ) -> frozenset[str]:
        """The commands that their paired app does not declare. With none paired, a call asks the person to pair."""
        apps = [app for _, app in self._groups.online(conversation, person)]
        withdrawn = []
        for app in apps:
            lacking = (each for each in tools.values() if each.tool.name not in app.commands)
            for bound in (each for each in lacking if each.tool.app == app.ref.name):
                own = [each for each in apps if matches_app(each.ref, app.ref.name, origins_of(bound.binding, bot))]
                if own and not any(bound.tool.name in each.commands for each in own):
                    withdrawn.append(bound.alias)
        return frozenset(withdrawn)

    async def _refresh(self, conversation: Conversation, bot: Bot, person: Person) -> None:
        for hook in self._hooks:
            await hook.refresh(conversation, bot, person)

    def _built_in(self, conversation: Conversation, person: Person) -> Offers:
        known = self._known_in(conversation)
        # With no app paired, the commands of all visible apps are offered. Calling one asks the person to pair.
        apps = [app for _, app in self._groups.online(conversation, person)] or self._presence.visible(person)
        live = {(a.ref.origin, a.ref.name, name): c for a in reversed(apps) for name, c in a.commands.items()}
        for app in apps:
            for name in app.commands:
                key = (app.ref.origin, app.ref.name, name)
                alias, command = known.commands.get(key, (None, None))
                if command is not live[key]:
                    wanted = f"{app.ref.name}_{name}" if name in known.aliases else name
                    alias = alias or portable_name(wanted, known.aliases)
                    known.commands[key] = alias, live[key]
                    known.aliases.add(alias)
                    _OFFERED.set(conversation, [*key[:2], live[key].raw], alias)
        several = names_with_several(conversation)
        tools = {
            alias: _bound_command(alias, origin, app, command, app in several)
            for (origin, app, _), (alias, command) in known.commands.items()
        }
        return Offers(tools, frozenset(known.commands[key][0] for key in known.commands.keys() - live.keys()))

    def _known_in(self, conversation: Conversation) -> _Known:
        known = self._known.get(conversation)
        if known is None or known.state is not conversation.state:  # After a failed write the state is rebuilt.
            known = self._known[conversation] = _Known(conversation.state)
            for alias, (origin, app, raw) in _OFFERED.all(conversation).items():
                known.commands[origin, app, raw["name"]] = alias, command_of(raw)
            known.aliases = {alias for alias, _ in known.commands.values()}
        return known

"""Commands as a toolset."""

import time
from collections.abc import Iterator
from functools import lru_cache
from weakref import WeakKeyDictionary, finalize

from tabwire.core.apps.catalog import Catalog
from tabwire.core.apps.relay import Relay
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.facts import Fact
from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import Bot
from tabwire.core.pairing.declarations import Command, command_of
from tabwire.core.pairing.groups import Groups, matches_app, members
from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import App
from tabwire.core.runs.run import Run
from tabwire.core.tools.tool import Bound, CallRequest, Invocation, NotRun, Outcome, OwnValues, Target, Tool, Toolset
from tabwire.errors import Invalid, SchemaError
from tabwire.limits import Limits
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol.shapes import Call, Declaration
from tabwire.schema import title_of
from tabwire.values import Json, JsonObject

_FRESH_SECONDS = 0.1
"""A tab that has been silent for longer is asked whether it is awake."""
_LOADING_SECONDS = 2
"""How long after connecting a page may still be declaring its commands."""
_DECLARED = Fact[JsonObject]("declared")
"""The last declaration that the conversation has seen of each command that its bot binds."""
_DECLARED_BY = Fact[bool]("declared_by")
"""By origin and then the key in `_DECLARED`: whose words those have been. A binding's snapshot is its author's."""


def command_ref(app: str, command: str) -> str:
    return f"command:{app}/{command}"


def split_ref(ref: str) -> tuple[str, str]:
    app, _, command = ref.partition(":")[2].partition("/")
    return app, command


def bound_declarations(conversation: Conversation) -> Iterator[tuple[str, Json]]:
    for origin, _, key in (each.partition(" ") for each in _DECLARED_BY.all(conversation)):
        yield origin, _DECLARED.get(conversation, key)


def app_lane(app: str) -> str:
    return f"app {app}"


def is_awake(app: App) -> bool:
    return app.tab.open and time.monotonic() - app.tab.heard_at <= _FRESH_SECONDS


def origins_of(binding: Binding, bot: Bot) -> list[str]:
    return binding.origins or bot.app_origins


_APP_NAMES_KEPT = 64
_tools: WeakKeyDictionary[Command, dict[str, Tool]] = WeakKeyDictionary()
"""By app name. Held weakly, so that what a visitor declared leaves with their tab."""


def tool_of(app: str, command: Command) -> Tool:
    if (known := _tools.get(command)) is None:
        known = _tools[command] = {}
        finalize(command, _drop, known)
    if app not in known:
        if len(known) >= _APP_NAMES_KEPT:
            _drop(known)
        known[app] = _new_tool(app, command)
    return known[app]


def _drop(tools: dict[str, Tool]) -> None:
    """A tool and its bounds refer to each other, and would otherwise wait for the garbage collector."""
    for tool in tools.values():
        tool.bounds.clear()
    tools.clear()


def _new_tool(app: str, command: Command) -> Tool:
    declared = command.declaration
    return Tool(
        command_ref(app, declared.name),
        declared.name,
        title_of(declared.name, declared.title),
        declared.description,
        command.schema,
        source=app,
        app=app,
        lane=app_lane(app),
        read_only=declared.read_only or declared.ask,
        asks=declared.ask,
        approval=not declared.ask,
        undoable=declared.undoable,
        always_ask=declared.always_ask,
        timeout=declared.timeout / 1000 if declared.timeout else None,
        depends_on=declared.depends_on,
    )


def declared_tool(app: str, declaration: Declaration) -> Tool | None:
    try:
        return tool_of(app, command_of(declaration.model_dump(exclude_defaults=True)))
    except SchemaError:
        return None


@lru_cache(maxsize=20_000)
def _snapshot_tool(binding: Binding) -> Tool | None:
    assert binding.declared
    return declared_tool(split_ref(binding.tool)[0], binding.declared)


def _asleep(app: App) -> NotRun:
    return NotRun(phrase("app.not_answering", app=app.ref.title))


class Commands(Toolset):
    kind = "command"
    ref_form = "(?P<command>.+/.+)"
    recovers = True
    needs_browser = True

    def __init__(self, presence: Presence, groups: Groups, catalog: Catalog, relay: Relay, limits: Limits) -> None:
        self._presence = presence
        self._groups = groups
        self._catalog = catalog
        self._relay = relay
        self._limits = limits

    def has(self, name: str) -> bool:
        return self._catalog.find(*split_ref(f"{self.kind}:{name}"), []) is not None

    async def tools(self, person: Person) -> list[Tool]:
        return list(filter(None, (declared_tool(seen.app, seen.declaration) for seen in self._catalog.all())))

    async def find(self, binding: Binding, bot: Bot, person: Person) -> Tool | None:
        if person.is_sender:
            return None
        if binding.declared:
            return _snapshot_tool(binding)
        (name, command), origins = split_ref(binding.tool), origins_of(binding, bot)
        if app := self._declaring(binding, bot, person):
            return tool_of(name, app.commands[command])
        # Anyone's page can add to the catalog, so it speaks to the model only where everyone is one person.
        seen = self._catalog.find(name, command, origins) if person.local else None
        return declared_tool(name, seen.declaration) if seen else None

    def is_fixed(self, binding: Binding) -> bool:
        return binding.declared is not None

    async def offered(self, conversation: Conversation, binding: Binding, bot: Bot, person: Person) -> Tool | None:
        """A command stays on offer while its tab is away: a run that is replayed meanwhile must still find it."""
        if person.is_sender or binding.declared:
            return await self.find(binding, bot, person)
        key = f"{binding.tool} {' '.join(origins_of(binding, bot))}"
        known = _DECLARED.get(conversation, key)
        (name, command), origins = split_ref(binding.tool), origins_of(binding, bot)
        if app := self._declaring(binding, bot, person):
            _DECLARED.set(conversation, app.commands[command].raw, key)
            _DECLARED_BY.set(conversation, True, f"{app.ref.origin} {key}")
            return tool_of(name, app.commands[command])
        if known:
            return tool_of(name, command_of(known))
        if person.local and (seen := self._catalog.find(name, command, origins)):
            _DECLARED_BY.set(conversation, True, f"{seen.origin} {key}")
        return await self.find(binding, bot, person)

    def _declaring(self, binding: Binding, bot: Bot, person: Person) -> App | None:
        (name, command), origins = split_ref(binding.tool), origins_of(binding, bot)
        apps = (app for app in self._presence.visible(person) if matches_app(app.ref, name, origins))
        return next((app for app in apps if command in app.commands), None)

    async def locate(self, run: Run, request: CallRequest, bound: Bound, call: Call) -> Target:
        (name, command), origins = split_ref(bound.tool.ref), origins_of(bound.binding, request.bot)
        state = run.conversation.state.call_state(call)
        if state.card and call.app:
            paired = any(member.id == call.app.id for member in members(run.conversation, name, origins))
            app = await self._groups.reach(run.person, call.app.id) if paired else None
            if app is None:
                raise NotRun(phrase("app.tab_gone"))
        else:
            wish = state.chosen.get(name, request.instance)
            app = await self._groups.choose(run.conversation, run.person, name, origins, wish)
        if command not in app.commands:
            run.await_calls(request.after)  # An earlier call of the reply may navigate to the route that offers it.
        loading = _LOADING_SECONDS - (time.monotonic() - app.tab.opened_at)
        found = await self._presence.until(app.tab.id, lambda: app.commands.get(command), loading)
        if found is None:
            reason = next((problem.reason for problem in app.problems if problem.command == command), "")
            absent = phrase("command.withdrawn", app=app.ref.title, command=command)
            raise Invalid(phrase("text.sentences", first=absent, second=reason) if reason else absent)
        return Target(tool_of(name, found), app)

    async def own_values(
        self, target: Target, call: Call, arguments: JsonObject, *, approved: bool
    ) -> OwnValues | None:
        app = target.app
        command = app.commands.get(call.name) if app else None
        if not app or not command or not command.declaration.prepares:
            return None
        values = await self._relay.page_values.of(app, call, arguments, command.schema)
        if values is None and approved:
            raise _asleep(app)
        return values or OwnValues(arguments, {})  # The card asks again if the page then turns out to have any.

    async def wake(self, run: Run, app: App) -> bool:
        """Once a call is sent to a frozen tab its outcome is unknown. Until then it can simply not be run."""
        waited = False
        while not is_awake(app):
            waited = True
            if await app.tab.answers(run.conversation.clock(), self._limits.reach_seconds):
                break
            back = None if app.tab.open else await self._groups.reach(run.person, app.ref.id)
            if back is None:
                raise _asleep(app)
            app = back
        return waited

    async def execute(self, invocation: Invocation) -> Outcome:
        if response := invocation.run.conversation.state.call_state(invocation.call).response:
            return Outcome("ok", response[0])
        return await self._relay.invoke(invocation, invocation.call.name)

"""What a caller may read of the open apps and of a conversation. Every way in asks here.

`Presence` says which apps a person can reach. Of those, a token that is tied to a bot reads what the bot shows its
model, and a credential that can neither call, chat nor author reads only their names. Everyone else reads all.
"""

from collections.abc import Iterator
from functools import cached_property

from tabwire.clock import Clock
from tabwire.core.agent.bots import Bots
from tabwire.core.apps.commands import origins_of, split_ref, tool_of
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import BUILT_IN, Bot
from tabwire.core.pairing.groups import Groups, matches_app
from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import App, Tab
from tabwire.core.runs.privacy import visible_call, visible_events
from tabwire.core.runs.scratch import scratch_conversation
from tabwire.core.tools import handles
from tabwire.core.tools.tool import Bound, bind
from tabwire.core.tools.variables import HIDDEN, Variables, redact
from tabwire.errors import Forbidden, NotFound
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol.shapes import AppDetail, AppInfo, Call, Declaration
from tabwire.values import Json, JsonObject

_READING_SCOPES = frozenset({"call", "chat", "author"})


class Views:
    def __init__(self, presence: Presence, bots: Bots, groups: Groups, variables: Variables, clock: Clock) -> None:
        self._presence = presence
        self._bots = bots
        self._groups = groups
        self._variables = variables
        self._clock = clock

    def apps(self, person: Person) -> "AppView":
        """It holds for one request."""
        return AppView(self, self._presence, person, self._live_bot(person))

    async def conversation(self, person: Person, conversation: Conversation) -> "ConversationView":
        """Of a conversation that the person may open."""
        bots = [await self._bots.of(conversation), self._live_bot(person)] if person.bot else []
        return ConversationView(self._variables, person, conversation, [bot for bot in bots if bot])

    def secrets(self, person: Person, bot: Bot) -> list[Json]:
        """The values that the bot would hide, whichever of the person's apps it were paired with."""
        secrets: list[Json] = []
        for app in [None, *self._presence.visible(person)]:
            conversation = scratch_conversation(person.user, bot, self._clock)
            if app:
                self._groups.add(conversation, app)
            secrets += self._variables.secrets(conversation, bot, person)
        return secrets

    def _live_bot(self, person: Person) -> Bot | None:
        try:
            return self._bots.choose(person, "")[0]
        except NotFound:
            return None


class AppView:
    def __init__(self, views: Views, presence: Presence, person: Person, bot: Bot | None) -> None:
        """`bot` is None if the token is tied to one that is not published. That shows nothing."""
        self._views = views
        self._presence = presence
        self._person = person
        self._bot = bot
        self._reads = not _READING_SCOPES.isdisjoint(person.scopes)

    @cached_property
    def secrets(self) -> list[Json]:
        return [] if self._bot is None or self._bot is BUILT_IN else self._views.secrets(self._person, self._bot)

    def visible(self) -> list[App]:
        return [app for app in self._presence.visible(self._person) if self._shows(app)]

    def named(self, wanted: str) -> list[App]:
        """The visible apps with this id or name."""
        return [app for app in self._presence.named(self._person, wanted) if self._shows(app)]

    def get(self, id: str) -> App:
        if not self._shows(app := self._presence.get(self._person, id)):
            raise NotFound(phrase("app.not_used_by_bot", bot=self._person.bot))
        return app

    def info(self, app: App, listener: Tab | None = None) -> AppInfo:
        if self._reads and self._bot is BUILT_IN:
            return app.info(listener)
        titles = {"title": app.ref.title, "page_title": app.page_title if self._reads else ""}
        shown = {field: redact(text, self.secrets) for field, text in titles.items()}
        return app.info(listener).model_copy(update=shown | {"commands": len(self.commands(app))})

    def detail(self, app: App, listener: Tab | None = None) -> AppDetail:
        if self._reads and self._bot is BUILT_IN:
            return app.detail(listener)
        declarations = [_declaration(app, name, bound) for name, bound in self.commands(app).items()]
        info = vars(self.info(app, listener))
        return AppDetail(**info, declarations=declarations, problems=[], state=self.state(app))

    def state(self, app: App, *keys: str) -> JsonObject:
        """The keys asked for, or all of them."""
        if self._bot is None or not self._reads or not self._shows(app):
            return {}
        hidden = {each.key for each in self._bot.variables if each.hidden and each.app == app.ref.name}
        shown = {key: app.state[key] for key in keys or app.state if key in app.state and key not in hidden}
        return dict(redact(shown, self.secrets))

    def commands(self, app: App) -> dict[str, Bound]:
        """By the names that they are called by."""
        if self._bot is BUILT_IN and self._reads:
            tools = {name: tool_of(app.ref.name, command) for name, command in app.commands.items()}
            return {name: bind(name, Binding.model_construct(tool=tool.ref), tool) for name, tool in tools.items()}
        bindings = self._bindings(app) if self._reads else ()
        return {name: bind(name, each, tool_of(app.ref.name, app.commands[of])) for name, each, of in bindings}

    def _shows(self, app: App) -> bool:
        bot = self._bot
        if bot is None or bot is BUILT_IN:
            return bot is BUILT_IN
        sources = (variable.app for variable in bot.variables if variable.app)
        return any(self._bindings(app)) or any(matches_app(app.ref, name, bot.app_origins) for name in sources)

    def _bindings(self, app: App) -> Iterator[tuple[str, Binding, str]]:
        """Each with the name that it is called by, and the name of its command."""
        if (bot := self._bot) is None:
            return
        named: dict[str, Binding] = {}
        for binding in bot.bindings:
            owner, name = split_ref(binding.tool)
            own = binding.tool.startswith("command:") and matches_app(app.ref, owner, origins_of(binding, bot))
            if own and (binding.alias or name not in named):
                named[binding.alias or name] = binding
        for name, binding in named.items():
            # A call outside a chat is a conversation of its own, in the bot's first state.
            offered = binding.model_may_call and (not binding.states or bot.states[0] in binding.states)
            if offered and (command := split_ref(binding.tool)[1]) in app.commands:
                yield name, binding, command


def _declaration(app: App, name: str, bound: Bound) -> Declaration:
    """The command under its alias, without the parameters that the bot sets."""
    declared = app.commands[split_ref(bound.binding.tool)[1]].declaration
    return declared.model_copy(update={"name": name, "input": bound.schema.raw, "depends_on": []})


class ConversationView:
    def __init__(self, variables: Variables, person: Person, conversation: Conversation, bots: list[Bot]) -> None:
        """Whatever any of `bots` hides is hidden."""
        self._variables = variables
        self._person = person
        self._conversation = conversation
        self._bots = bots
        self._hidden = {variable.name for bot in bots for variable in bot.variables if variable.hidden}
        self.hides = bool(self._hidden) or "author" not in person.scopes

    def variables(self, values: JsonObject) -> JsonObject:
        shown = {name: value for name, value in values.items() if name not in self._hidden}
        return dict(redact(shown, self._secrets()))

    def call(self, call: Call) -> Call:
        """Whoever can approve a card is shown the very values that would run."""
        call = visible_call(call, self._person)
        if not self._hidden or (call.interrupt and "approve" in self._person.scopes):
            return call
        bindings = (binding for bot in self._bots for binding in bot.bindings if binding.tool == call.tool)
        filled = {name for each in bindings for name, by in each.parameters.items() if by.variable in self._hidden}
        # A hidden value may have changed since it was passed.
        secrets = [*self._secrets(), *filter(None, map(call.arguments.get, filled))]
        arguments = {name: HIDDEN if name in filled else redact(each, secrets) for name, each in call.arguments.items()}
        shown = {
            "arguments": arguments,
            "applied": None,  # A transform may have made a hidden value into one that would not be recognised.
            "result": redact(call.result, secrets),
            "message": redact(call.message, secrets),
        }
        if call.interrupt and call.interrupt.kind == "approval":
            shown["interrupt"] = call.interrupt.model_copy(update={"changes": [], "preview": None, "copied": None})
        return call.model_copy(update=shown)

    async def handle(self, handle: str) -> Json:
        """A pointer could lead into a hidden value, whose parts would not be recognised."""
        whole, slash, _ = handle.partition("/")
        if slash and self._hidden and (value := await handles.read(self._conversation, whole)) != self.value(value):
            raise Forbidden(phrase("handle.read_whole", whole=whole))
        return self.value(await handles.read(self._conversation, handle))

    def value(self, value: Json) -> Json:
        return redact(value, self._secrets())

    def events(self, events: list[JsonObject]) -> list[JsonObject]:
        """As they go on the wire."""
        return [self._event(event) for event in events] if self._hidden else visible_events(events, self._person)

    def _event(self, event: JsonObject) -> JsonObject:
        match event["type"]:
            case "variables":
                return event | {"values": self.variables(event["values"])}
            case "call":
                return event | {"call": self.call(Call.model_validate(event["call"])).on_wire()}
        return event | {field: self.value(event[field]) for field in ("text", "output", "error") if field in event}

    def _secrets(self) -> list[Json]:
        return [each for bot in self._bots for each in self._variables.secrets(self._conversation, bot, self._person)]

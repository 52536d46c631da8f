"""A bot's variables, the overrides that draw on them, and keeping hidden values from the model."""

import re
from collections.abc import Mapping, Sequence

from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.facts import Fact
from tabwire.core.definitions.binding import Override
from tabwire.core.definitions.bot import Bot, Variable
from tabwire.core.pairing.groups import Groups, matches_app
from tabwire.core.pairing.tabs import App
from tabwire.core.runs.run import Run
from tabwire.errors import Forbidden, Invalid
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.values import Json, JsonObject, digest

HIDDEN = "[hidden]"
_SHORTEST_SOUGHT = 4
"""A shorter text is hidden only where it stands alone: inside others it would blank out ordinary words."""
_TYPES: dict[str, tuple[type | tuple[type, ...], str]] = {
    "string": (str, "a string"),
    "number": ((int, float), "a number"),
    "boolean": (bool, "true or false"),
    "objects": (list, "a list"),
}
_GIVEN_TO_TOOLS = Fact[Json]("hidden", transient=True)
"""Hidden values that calls have been given. They stay hidden after the variable has changed, or its tab has closed."""


def current_state(conversation: Conversation, bot: Bot) -> str | None:
    return conversation.state.bot_state or next(iter(bot.states), None)


def check_type(variable: Variable, value: Json) -> None:
    types, wanted = _TYPES[variable.type]
    if value is not None and (not isinstance(value, types) or isinstance(value, bool) != (types is bool)):
        raise Invalid(phrase("variable.wrong_type", variable=variable.name, wanted=wanted))


def check_settable(bot: Bot, values: JsonObject) -> None:
    """For values that come from a page or a caller, and not from the bot's own tools or its authors."""
    for name in sorted(bot.locked_variables() & values.keys()):
        raise Forbidden(phrase("variable.locked", name=name))
    for variable in bot.variables:
        check_type(variable, values.get(variable.name))


def merge(arguments: JsonObject, overrides: Mapping[str, Override], sources: JsonObject, person: Person) -> JsonObject:
    """A copy of the arguments with the overrides in force. `sources` has the variables' values."""
    merged = {name: value for name, value in arguments.items() if name not in overrides}
    for name, override in overrides.items():
        if override.claim and override.claim not in person.claims:
            raise Invalid(phrase("variable.claim_missing", claim=override.claim))
        value = person.claims[override.claim] if override.claim else sources.get(override.variable or "")
        if (value := override.preset if value is None else value) is not None:
            merged[name] = value
    return merged


def hide_claims(conversation: Conversation, overrides: Mapping[str, Override], person: Person) -> None:
    """Keep from the model the claims that a call is given, which may be a newer token's, or a newer override's."""
    for override in overrides.values():
        if override.claim and (value := person.claims.get(override.claim)) is not None:
            _GIVEN_TO_TOOLS.set(conversation, value, digest(value))


def redact(value: Json, secrets: list[Json]) -> Json:
    if not secrets:
        return value
    if any(type(value) is type(secret) and value == secret for secret in secrets):
        return HIDDEN
    if isinstance(value, dict):
        return {redact(key, secrets): redact(part, secrets) for key, part in value.items()}
    if isinstance(value, list):
        return [redact(part, secrets) for part in value]
    if isinstance(value, str):
        for secret in secrets:
            if isinstance(secret, re.Pattern):
                value = secret.sub(HIDDEN, value)
            elif isinstance(secret, str) and len(secret) >= _SHORTEST_SOUGHT:
                value = value.replace(secret, HIDDEN)
                if value.endswith("…"):  # A sample may have cut it short.
                    starts = range(max(len(value) - len(secret), 0), len(value) - _SHORTEST_SOUGHT)
                    value = next((f"{value[:at]}{HIDDEN}…" for at in starts if secret.startswith(value[at:-1])), value)
    return value


class Variables:
    def __init__(self, groups: Groups) -> None:
        self._groups = groups

    def current(self, conversation: Conversation, bot: Bot, person: Person) -> JsonObject:
        """Every variable's value as far as it is known now, with whatever else has been set on the conversation."""
        values = dict(conversation.state.variables)
        for variable in bot.variables:
            if variable.app and variable.key:
                apps = [app for _, app in self._groups.online(conversation, person)]
                source = next((app for app in apps if matches_app(app.ref, variable.app, bot.app_origins)), None)
                values[variable.name] = source.state.get(variable.key) if source else None
            if values.get(variable.name) is None:
                values[variable.name] = variable.default
        return values

    def for_rule(self, conversation: Conversation, bot: Bot, person: Person, target: App | None) -> JsonObject:
        """The bot's own variables. One that follows an app has no value unless it is clear which tab is meant."""
        values = {}
        for variable in bot.variables:
            value = conversation.state.variables.get(variable.name)
            if variable.app and variable.key:
                apps = [target] if target and matches_app(target.ref, variable.app, bot.app_origins) else []
                online = (app for _, app in self._groups.online(conversation, person))
                apps = apps or [app for app in online if matches_app(app.ref, variable.app, bot.app_origins)]
                if len(apps) != 1:
                    continue
                value = apps[0].state.get(variable.key)
            values[variable.name] = variable.default if value is None else value
        return values

    def secrets(self, conversation: Conversation, bot: Bot, person: Person) -> list[Json]:
        """The values that the model must not be sent."""
        claims = {override.claim for binding in bot.bindings for override in binding.parameters.values()}
        secrets = [value for claim, value in person.claims.items() if claim in claims]
        if hidden := [variable.name for variable in bot.variables if variable.hidden]:
            values = self.current(conversation, bot, person)
            secrets += [values[name] for name in hidden]
        secrets += _GIVEN_TO_TOOLS.all(conversation).values()
        items = [item for secret in secrets if isinstance(secret, list) for item in secret[:100]]
        items += [str(secret) for secret in secrets + items if type(secret) in (int, float)]
        return [secret for secret in secrets + items if secret and not isinstance(secret, bool)]

    async def for_call(
        self, run: Run, bots: Sequence[Bot], overrides: Mapping[str, Override], chosen: Mapping[str, str]
    ) -> tuple[JsonObject, list[tuple[App, str]]]:
        """The variables that the overrides need, and the state keys that they came from. It may ask for a pairing.

        `bots` are versions of one bot. The last that defines a variable counts.
        """
        names = {override.variable for override in overrides.values()}
        needed = {each.name: (bot, each) for bot in bots for each in bot.variables if each.name in names}
        sources: dict[str, tuple[App, str]] = {}
        for bot, variable in needed.values():
            if variable.app and variable.key:
                wish = chosen.get(variable.app)
                app = await self._groups.choose(run.conversation, run.person, variable.app, bot.app_origins, wish)
                sources[variable.name] = app, variable.key
        values: JsonObject = {}
        for name, (_, variable) in needed.items():
            source = sources.get(name)
            value = source[0].state.get(source[1]) if source else run.conversation.state.variables.get(name)
            value = values[name] = variable.default if value is None else value
            if variable.hidden:
                _GIVEN_TO_TOOLS.set(run.conversation, value, digest(value))
        return values, list(sources.values())

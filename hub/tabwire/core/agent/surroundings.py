"""What surrounds a conversation just now, topic by topic: its apps and their state, and its variables."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from tabwire.core.agent.other_branches import changes_elsewhere
from tabwire.core.apps.commands import command_ref, origins_of, split_ref
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.definitions.bot import BUILT_IN, Bot
from tabwire.core.pairing.groups import Groups, matches_app
from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import App
from tabwire.core.tools import handles
from tabwire.core.tools.tool import Bound
from tabwire.core.tools.variables import Variables, current_state, redact
from tabwire.person import Person
from tabwire.values import Json, JsonObject, dumps

_ABOUT_ROUTES = (
    "A route's commands work only while the app is there, so go there first. "
    "In a reply, you can link to a route by its path."
)
_ROUTES_CHARS = 12_000
_WITHDRAWN_NAMED = 50
_PLACES_NAMED = 3
_UNPAIRED_NAMED = 10
_COMMANDS_NAMED = 15
_TOLD_APP = re.compile(r'^(?:Paired app|Routes of) ("(?:[^"\\\n]|\\.)*").*(?:\n".*)*', re.MULTILINE)
"""An app's lines in a message's context."""
_PLAIN_NAME = re.compile(r"[\w.-]{1,24}", re.ASCII)


class Topic(NamedTuple):
    """Something that the model is told once, and again when it changes."""

    text: str
    values: JsonObject | None = None
    """They follow the text, and change one by one."""


def ended(topic: str) -> str:
    """What the model is told of a topic that no longer applies."""
    kind, _, label = topic.partition(" ")
    return {
        "app": f"The app {label} is no longer paired.",
        "elsewhere": "The changes that other versions of this conversation made have been undone.",
        "unavailable": "The tools that were not available are available again.",
        "unpaired": "No unpaired app is open any more.",
    }.get(kind, "")


class Surroundings:
    def __init__(self, presence: Presence, groups: Groups, variables: Variables) -> None:
        self._presence = presence
        self._groups = groups
        self._variables = variables

    def now(
        self, conversation: Conversation, bot: Bot, person: Person, unavailable: Mapping[str, Bound]
    ) -> tuple[dict[str, Topic], list[Json]]:
        """The topics by their ids, and the secrets that must be taken out of their values."""
        secrets = self._variables.secrets(conversation, bot, person)
        online = {member.id: app for member, app in self._groups.online(conversation, person)}
        topics: dict[str, Topic] = {}
        for member in conversation.state.members:
            if bot.app_origins and member.origin not in bot.app_origins:
                continue
            app, label = online.get(member.id), dumps(member.label)
            # One line, or it could pose as another app.
            title = " ".join(redact((app.ref if app else member).title, secrets).split())
            if app is None:
                topics[f"app {label}"] = Topic(f"Paired app {label} ({title}) is closed.")
                continue
            hidden = {variable.key for variable in bot.variables if variable.hidden and variable.app == member.name}
            state = {key: value for key, value in app.state.items() if key not in hidden}
            topics[f"app {label}"] = Topic(f"Paired app {label} ({title}), state", state)
            if app.routes:
                topics[f"routes {label}"] = Topic(f"Routes of {label}: {_routes(conversation, bot, app, secrets)}")
        if shown := [variable for variable in bot.variables if not variable.hidden]:
            values = self._variables.current(conversation, bot, person)
            topics["variables"] = Topic("Variables", {each.name: values[each.name] for each in shown})
            described = (f"The variable {each.name}: {each.description}" for each in shown if each.description)
            topics["descriptions"] = Topic("\n".join(described))
        if bot.states:
            topics["state"] = Topic(f"The conversation is in the state {dumps(current_state(conversation, bot))}.")
        if elsewhere := changes_elsewhere(conversation):
            topics["elsewhere"] = Topic(redact(elsewhere, secrets))
        if unavailable:
            topics["unavailable"] = Topic(_withdrawn(conversation, online, unavailable, secrets))
        others = [app for app in self._presence.visible(person) if app.ref.id not in online]
        if unpaired := others and _unpaired(conversation, bot, others, list(online.values()), secrets):
            topics["unpaired"] = Topic(unpaired)
        return topics, secrets


def _routes(conversation: Conversation, bot: Bot, app: App, secrets: list[Json]) -> str:
    """Commands go by the names that this bot has for them, and those that it lacks are left out."""
    aliases = {binding.tool: binding.alias for binding in bot.bindings if binding.model_may_call}
    routes = []
    for route in app.routes:
        refs = {name: command_ref(app.ref.name, name) for name in route.commands or ()}
        names = [aliases.get(ref) or name for name, ref in refs.items() if bot is BUILT_IN or ref in aliases]
        routes.append(route.model_copy(update={"commands": names or None}).on_wire())
    short = handles.abridge(conversation, routes, _ROUTES_CHARS)
    rest = f" That is only a sample. The whole is {handles.explain(short.parts)}." if short.handle else ""
    return f"{dumps(redact(short.value, secrets))}{rest} {_ABOUT_ROUTES}"


def _withdrawn(
    conversation: Conversation, online: dict[str, App], unavailable: Mapping[str, Bound], secrets: list[Json]
) -> str:
    """The tools that cannot be called now, and the routes on which they could."""
    aliases = sorted(unavailable)[:_WITHDRAWN_NAMED]
    lines = [f"Not available at the moment: {', '.join(aliases)}."]
    for member in conversation.state.members:
        routes = online[member.id].routes if member.id in online else []
        places = {
            alias: paths[:_PLACES_NAMED]
            for alias in aliases
            if matches_app(member, (tool := unavailable[alias].tool).app or "", unavailable[alias].binding.origins)
            and (paths := [route.path for route in routes if tool.name in (route.commands or ())])
        }
        if places:
            lines.append(f"Routes of {dumps(member.label)} that offer them: {dumps(redact(places, secrets))}")
    return "\n".join(lines)


def _unpaired(conversation: Conversation, bot: Bot, others: list[App], paired: list[App], secrets: list[Json]) -> str:
    """A bot hears only of the apps that it binds, by the name that its author wrote. Nobody hears their state."""
    names = {app.ref.name for app in paired}
    apps = {app.ref.name: app for app in others if app.ref.name not in names}
    about: list[Json] = []
    if bot is BUILT_IN:
        heard = {app.ref.origin for app in paired}
        about = [_introduction(app, app.ref.origin in heard) for app in list(apps.values())[:_UNPAIRED_NAMED]]
    elif apps:
        commands = (each for each in bot.bindings if each.model_may_call and each.tool.startswith("command:"))
        bound = {(split_ref(each.tool)[0], *origins_of(each, bot)) for each in commands}
        used = {name for name, *origins in bound for app in others if matches_app(app.ref, name, origins)}
        about = [{"app": name} for name in sorted(used - names)]
    if not about:
        return ""
    return (
        f"Open, but not paired: {dumps(redact(about, secrets))} Calling a tool of such an app asks the person to pair "
        "it. If its tools are not listed, suggest that they pair it first, with the Apps button."
    )


def _introduction(app: App, heard: bool) -> JsonObject:
    """Pairing is what lets a site speak to the model. Until one of its apps is paired, it gets one short word."""
    if heard:
        return {"app": app.ref.name, "commands": list(app.commands)[:_COMMANDS_NAMED]}
    return ({"app": app.ref.name} if _PLAIN_NAME.fullmatch(app.ref.name) else {}) | {"site": app.ref.origin}


def told_states(conversation: Conversation) -> Iterator[tuple[str, Json]]:
    """What each app has said of itself, every time that the model was told it."""
    members = conversation.state.ever_paired.values()
    for said in conversation.state.said.values():
        for message in said.values():
            for told in _TOLD_APP.finditer(str(message.get("context", ""))):
                yield from ((member.origin, told[0]) for member in members if dumps(member.label) == told[1])

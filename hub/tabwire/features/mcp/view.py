"""The apps that a credential may read, as an MCP client addresses them: by name, and with commands as tools."""

from functools import cached_property

from tabwire.core.agent.bots import Bots
from tabwire.core.chats.views import Views
from tabwire.core.pairing.tabs import App
from tabwire.core.tools.tool import Bound, bind
from tabwire.errors import Invalid, NotFound
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.schema import portable_name

_MOST_TOOLS = 100
"""Clients refuse long lists. The rest are reached through `call_command`."""


class View:
    """A snapshot, for one request."""

    def __init__(self, bots: Bots, views: Views, person: Person) -> None:
        bots.choose(person, "")  # Raises if the token's bot is not published.
        self.bot = person.bot
        self.readable = views.apps(person)

    @cached_property
    def apps(self) -> dict[App, dict[str, Bound]]:
        """Each app's commands, by the names that they are called by."""
        return {app: self.readable.commands(app) for app in self.readable.visible()}

    def app(self, wanted: str) -> App:
        apps = [app for app in self.readable.named(wanted) if app in self.apps]
        if not apps:
            names = ", ".join(dict.fromkeys(app.ref.name for app in self.apps)) or "none"
            if self.bot:
                raise NotFound(phrase("mcp.app_not_bound", app=wanted[:200], bot=self.bot, names=names))
            raise NotFound(phrase("mcp.app_not_open", app=wanted[:200], names=names))
        if len(apps) > 1:
            choices = ", ".join(f"{app.ref.id} ({self.title(app)}, {app.ref.origin})" for app in apps)
            raise Invalid(phrase("app.ambiguous", app=wanted, choices=choices))
        return apps[0]

    def command(self, app: App, name: str) -> Bound:
        commands = self.apps[app]
        if bound := commands.get(name) or next((each for each in commands.values() if each.tool.name == name), None):
            return bound
        raise NotFound(
            phrase("mcp.no_such_command", app=app.ref.name, name=name[:200], names=", ".join(list(commands)[:100]))
        )

    def title(self, app: App) -> str:
        info = self.readable.info(app)
        return info.page_title or info.title

    def tools(self) -> dict[str, tuple[str, Bound]]:
        """The commands as tools, each with its app's name."""
        names = [app.ref.name for app in self.apps]
        tools: dict[str, tuple[str, Bound]] = {}
        for app, commands in self.apps.items():
            for name, bound in commands.items():
                if len(tools) < _MOST_TOOLS:
                    offered = bind(name, bound.binding, bound.tool, names.count(app.ref.name) > 1)
                    tools.setdefault(portable_name(f"{app.ref.name}__{name}", ()), (app.ref.name, offered))
        return tools

"""The hooks by which a feature adds its own conditions and consequences to a call, or tools for one person."""

from typing import Protocol

from tabwire.core.conversations.conversation import Conversation
from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import Bot
from tabwire.core.runs.run import Run
from tabwire.core.tools.tool import Bound, CallRequest, Invocation, Outcome, Tool
from tabwire.person import Person
from tabwire.values import JsonObject


def state_key(bot: Bot, values: JsonObject) -> str | None:
    """The key of the object that has the state, if there is one yet."""
    if bot.state_on is None:
        return None
    name = bot.state_on.variable
    value = values.get(name) or next((each.default for each in bot.variables if each.name == name), None)
    return str(value) if value else None


class CallHook:
    """Override what the feature needs. A hook can stop a call or act on its outcome, but never spare it a check."""

    def concerns(self, binding: Binding) -> bool:
        """Whether it may have anything to do for a direct call to a command. If no hook has, that call is quicker."""
        return True

    async def refresh(self, conversation: Conversation, bot: Bot, person: Person) -> None:
        """Bring up to date whatever decides which tools are offered, such as a state that is kept on an object."""

    def is_private(self, run: Run, request: CallRequest) -> bool:
        """Whether the call's arguments and result are for authors only."""
        return False

    async def check(self, run: Run, request: CallRequest, bound: Bound) -> None:
        """Raise `NotRun` if the call must not start. This is asked each time that the call is prepared."""

    async def hold(self, run: Run, request: CallRequest, bound: Bound, tool: Tool) -> bool:
        """Take the locks that the call needs, just before it starts. False if it needs none."""
        return False

    async def succeeded(self, invocation: Invocation, outcome: Outcome) -> Outcome:
        """Whatever this appends after its last await is stored with the outcome. It must not raise."""
        return outcome


class PersonalTools(Protocol):
    """Tools that one person can run from `/` and a model cannot, such as their macros."""

    async def offers(self, bot: Bot, person: Person) -> dict[str, Bound]:
        """The person's tools for this bot, by alias."""

    def any_for(self, user: str, bot: str) -> bool:
        """Whether the user has any for this bot."""

"""A direct call with a run of its own: one that must wait for something, or be resumed. The run has the call's id."""

from tabwire.core.agent.bots import Bots
from tabwire.core.callers.routes import bound_command
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.records import CallStateChanged
from tabwire.core.pairing.declarations import command_of
from tabwire.core.pairing.groups import ASK_WHICH, Groups
from tabwire.core.pairing.presence import Presence
from tabwire.core.runs.engine import Engine
from tabwire.core.runs.run import OWN_PATH, Run
from tabwire.core.tools.dispatcher import Dispatcher
from tabwire.core.tools.tool import CallRequest
from tabwire.person import Person
from tabwire.values import JsonObject

DIRECT = "direct"


class DirectRuns:
    def __init__(self, engine: Engine, bots: Bots, dispatcher: Dispatcher, presence: Presence, groups: Groups) -> None:
        self._engine = engine
        self._bots = bots
        self._dispatcher = dispatcher
        self._presence = presence
        self._groups = groups

    def start(self, conversation: Conversation, id: str, route: JsonObject, arguments: JsonObject, by: Person) -> None:
        """`route` is a `Route` as it is stored."""
        self._engine.start(conversation, id, DIRECT, route | {"arguments": arguments, "at": conversation.clock()}, by)
        if instance := route["instance"]:
            conversation.record(CallStateChanged(id, id, {"chosen": {route["app"]: instance}}))
            if app := self._presence.apps.get(instance):
                self._groups.add(conversation, app)

    async def program(self, run: Run) -> None:
        conversation, input = run.conversation, run.input
        if run.id in conversation.state.calls:
            await conversation.stored()  # A burst may have handed it over before its start was stored.
        bot = await self._bots.of(conversation)
        bound = bound_command(bot, input["binding"], input["alias"], input["app"], command_of(input["declaration"]))
        instance = input.get("instance", "")  # Format 0001 has neither this nor OWN_PATH.
        instance = ASK_WHICH if instance is None else instance
        request = CallRequest(input.get("path", OWN_PATH), bot, bound, input["arguments"], "person", instance=instance)
        await self._dispatcher.call(run, request)

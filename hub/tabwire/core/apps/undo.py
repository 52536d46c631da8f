"""Taking back a run's calls, last first. Each undo is a call of its own, so it too runs at most once."""

from dataclasses import replace

from tabwire.core.apps.commands import Commands
from tabwire.core.apps.relay import Relay
from tabwire.core.conversations import calls
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import BUILT_IN, Bot
from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import App
from tabwire.core.runs.run import Run
from tabwire.core.tools.dispatcher import Dispatcher
from tabwire.core.tools.tool import Bound, CallRequest, Invocation, NotRun, Outcome, Target, Tool, Toolset
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol.shapes import Call
from tabwire.schema import compile_schema

_UNDO = Tool("undo:", "undo", "Undo", "", compile_schema(None), approval=False)


def undoable(conversation: Conversation, run: str) -> list[Call]:
    """Last first."""
    offered = [call for call in conversation.state.calls.values() if call.run == run and call.undo == "offered"]
    return sorted(offered, key=lambda call: call.started_at or 0)[::-1]


class Undo(Toolset):
    kind = "undo"
    recovers = True
    needs_browser = True

    def __init__(self, presence: Presence, commands: Commands, relay: Relay, dispatcher: Dispatcher) -> None:
        self._presence = presence
        self._commands = commands
        self._relay = relay
        self._dispatcher = dispatcher

    async def program(self, run: Run) -> None:
        conversation, lines = run.conversation, []
        for id in run.input["calls"]:
            done = conversation.state.calls[id]
            tool = replace(_UNDO, ref=f"undo:{id}", title=phrase("title.undo", title=done.title))
            call = await self._dispatcher.call(
                run, CallRequest(id, BUILT_IN, Bound("undo", Binding(tool=tool.ref), tool, False), {})
            )
            if done.undo == "offered" and (call.status != "not_run" or not self._still_there(run.person, done)):
                calls.change(conversation, done, undo="done" if call.status == "ok" else "failed")
            lines.append(f"{done.name}: {'undone' if call.status == 'ok' else f'not undone. {call.message}'}")
        text = "The person pressed Undo on earlier calls. Do not repeat them unless asked.\n" + "\n".join(lines)
        run.say("note", {"role": "system", "text": text})

    async def find(self, binding: Binding, bot: Bot, person: Person) -> Tool | None:
        return None  # No bot can bind it.

    async def locate(self, run: Run, request: CallRequest, bound: Bound, call: Call) -> Target:
        done = run.conversation.state.calls[request.path]
        if done.app is None or done.undo != "offered" or not self._still_there(run.person, done):
            raise NotRun(phrase("undo.app_gone"))
        return Target(bound.tool, self._presence.apps[done.app.id])

    async def wake(self, run: Run, app: App) -> bool:
        return await self._commands.wake(run, app)

    async def execute(self, invocation: Invocation) -> Outcome:
        done = invocation.run.conversation.state.calls[invocation.request.path]
        return await self._relay.invoke(invocation, done.name, undo=done.id)

    def _still_there(self, person: Person, call: Call) -> bool:
        app = self._presence.find(person, call.app.id) if call.app else None
        return app is not None and app.tab.load == call.load

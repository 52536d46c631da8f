"""The thread that an agent's runs are on, and the state that they carry."""

from collections.abc import Iterable, Iterator
from typing import TypedDict

from tabwire.core.agent.prompt import Prompter
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.facts import Fact
from tabwire.core.definitions.bot import Bot
from tabwire.core.pairing.groups import Groups
from tabwire.core.runs.run import Run
from tabwire.core.tools.variables import Variables, current_state, redact
from tabwire.models.interface import AgentReply, Message
from tabwire.values import Json, JsonObject, checked, digest

STATE_KEY = "tabwire"
_NOT_ITS_OWN = {STATE_KEY, "messages", "tools", "ag-ui", "copilotkit"}
"""LangGraph's snapshots repeat what the run was sent under these keys."""


class _Thread(TypedDict):
    id: str
    turn: str
    """The last to use it."""
    heard: list[Json]
    """How many messages from the person the agent has been sent on it, and their digest."""
    unsettled: bool
    """The agent may be waiting on it for an answer or a result."""


_THREAD = Fact[_Thread]("agent_thread")


def enter_thread(run: Run, history: Iterable[Message]) -> str:
    """The id of the chat's thread, for a run that is about to be sent.

    An agent that keeps its own copy of a thread cannot be told to forget or change a turn, and on a thread with an
    interrupt LangGraph reads no new message. In both cases the history is sent on a new thread.
    """
    conversation, id = run.conversation, run.id_at("thread")
    said = [[m.get("id"), m["text"], len(m.get("images", ()))] for m in history if m["role"] == "user"]
    if last := _THREAD.get(conversation):
        count, fingerprint = last["heard"]
        unchanged = last["turn"] in conversation.state.transcript and digest(said[:count]) == fingerprint
        if last["turn"] == run.id or (unchanged and not last["unsettled"]):
            id = last["id"]
    _THREAD.set(conversation, _Thread(id=id, turn=run.id, heard=[len(said), digest(said)], unsettled=True))
    return id


def settle_thread(conversation: Conversation) -> None:
    if last := _THREAD.get(conversation):
        _THREAD.set(conversation, {**last, "unsettled": False})


def own_state(history: Iterable[Message]) -> JsonObject:
    """The agent's state as it last reported it."""
    state: JsonObject = {}
    for message in history:
        if message["role"] == "assistant" and "agent" in message:
            state = message["agent"].get("state", state)
    return state


def own_part(state: Json) -> JsonObject | None:
    if not isinstance(state, dict):
        return None
    own: JsonObject = checked({key: value for key, value in state.items() if key not in _NOT_ITS_OWN})
    return own


def source_name(host: str) -> str:
    return f"Agent at {host}"


def agent_texts(conversation: Conversation) -> Iterator[tuple[str, Json]]:
    """What agents have said, and what their own tools returned."""
    state = conversation.state
    for entries in (*state.transcript.values(), *(run.journal for run in state.runs.values())):
        for path, entry in entries.items():
            if path.endswith("/reply") and isinstance(entry, dict) and "agent" in entry:
                reply: AgentReply = entry["agent"]
                written = [each.get("content") for each in reply["messages"] if each["role"] != "reasoning"]
                yield source_name(reply["host"]), written


class SharedState:
    """What the hub puts in an agent's state. It is for the agent's code, so nothing is shortened."""

    def __init__(self, groups: Groups, variables: Variables, prompter: Prompter) -> None:
        self._groups = groups
        self._variables = variables
        self._prompter = prompter

    def of(self, run: Run, bot: Bot) -> JsonObject:
        conversation, person = run.conversation, run.person
        secrets = self._variables.secrets(conversation, bot, person)
        apps = {}
        for member, app in self._groups.online(conversation, person):
            if not bot.app_origins or member.origin in bot.app_origins:
                hidden = {each.key for each in bot.variables if each.hidden and each.app == member.name}
                state = {key: value for key, value in app.state.items() if key not in hidden}
                about = {"name": member.name, "title": app.ref.title, "origin": member.origin, "state": state}
                apps[member.label] = redact(about, secrets)
        user = {
            "id": person.claims.get("sub", person.user),
            "kind": person.kind,
            "name": person.name,
            "tenant": person.tenant,
            "roles": list(person.roles),
            "languages": list(person.languages),
            "time_zone": person.time_zone,
        }
        return {
            "conversation": conversation.id,
            "bot": bot.name,
            "bot_state": current_state(conversation, bot),
            "user": user,
            "apps": apps,
            "variables": self._prompter.visible(conversation, bot, person),
        }

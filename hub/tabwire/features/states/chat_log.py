"""The chat log: reading and adding to the messages that a conversation's model sees."""

from typing import Literal

from tabwire.core.admission.admission import Admission
from tabwire.core.agent import history
from tabwire.core.agent.bots import Bots
from tabwire.core.agent.loop import text_of
from tabwire.core.agent.prompt import Prompter
from tabwire.core.chats.chats import give_title
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.staffing import person_in
from tabwire.core.runs.engine import Engine
from tabwire.core.runs.run import Run
from tabwire.documented import Documented
from tabwire.errors import Invalid
from tabwire.messages import phrase
from tabwire.models.interface import AssistantMessage, Message, Text, UserMessage
from tabwire.models.registry import Models
from tabwire.person import Person
from tabwire.protocol.events import MessageAdded

Role = Literal["system", "user", "assistant"]

PROGRAM = "append"


class LoggedCall(Documented):
    id: str
    name: str
    arguments: str


class LogEntry(Documented):
    role: Role | Literal["tool"]
    text: str
    calls: list[LoggedCall] | None = None
    """The tools that the assistant called."""
    call: str | None = None
    """The call whose result this is."""


def _entries(message: Message) -> list[LogEntry]:
    if message["role"] == "tool":
        return [LogEntry(role="tool", text=result["text"], call=result["id"]) for result in message["results"]]
    if message["role"] == "assistant":
        calls = [LoggedCall.model_validate(call) for call in history.calls_in(message)]
        return [LogEntry(role="assistant", text=text_of(message["blocks"]), calls=calls or None)]
    if message["role"] == "system" and "told" in message:  # It only carries the apps' state.
        return []
    return [LogEntry(role=message["role"], text=message["text"])]


class ChatLog:
    def __init__(self, bots: Bots, models: Models, prompter: Prompter, engine: Engine, admission: Admission) -> None:
        self._bots = bots
        self._models = models
        self._prompter = prompter
        self._engine = engine
        self._admission = admission

    async def read(self, person: Person, conversation: Conversation) -> list[LogEntry]:
        """The system prompt as it stands now, and then every message."""
        bot = await self._bots.of(conversation)
        prompt = self._prompter.system(
            conversation, bot, person_in(conversation) or person, self._models.get(bot.model)
        )
        said = [message for turn in conversation.state.transcript.values() for message in turn.values()]
        await conversation.stored()
        return [LogEntry(role="system", text=prompt), *(entry for message in said for entry in _entries(message))]

    def append(self, person: Person, conversation: Conversation, id: str, role: Role, text: str, *, reply: bool) -> str:
        """Admit a message and queue it behind the turns in progress. Returns the id of the last run that it starts."""
        if not text.strip():
            raise Invalid(phrase("chat.message_empty"))
        if reply and role == "assistant":
            raise Invalid(phrase("states.reply_to_own_message"))
        if not conversation.state.has_run(f"{PROGRAM}:{id}"):
            self._admission.message(person, conversation, text)
        give_title(conversation, "Note" if role == "system" else text)
        return self.enqueue(person, conversation, id, role, text, reply=reply)

    def enqueue(
        self, person: Person, conversation: Conversation, id: str, role: Role, text: str, *, reply: bool
    ) -> str:
        engine, run = self._engine, f"{PROGRAM}:{id}"
        # As an exclusive run it cannot come between a call and its result.
        engine.start(conversation, run, PROGRAM, {"role": role, "text": text}, person, exclusive=True)
        # The model acts with the rights of the person whom it talks to, never with those of whoever prompted it.
        listener = person if person.user == conversation.header.user else person_in(conversation)
        if reply and listener:
            run = f"turn:after:{id}"
            engine.start(conversation, run, "turn", {}, listener, exclusive=True)
        return run

    async def program(self, run: Run) -> None:
        role, text = run.input["role"], run.input["text"]
        if role != "assistant":
            run.say("message", UserMessage(role=role, text=text))
        else:
            if not any(history.runs_before(run)):  # No provider takes a history that begins with the assistant.
                run.say("opening", UserMessage(role="system", text="You speak first."))
            run.say("message", AssistantMessage(role="assistant", blocks=[Text(type="text", text=text)], prefix=""))
        if role != "system":
            message = MessageAdded(id=run.id_at("message"), role=role, text=text, run=run.id)
            run.conversation.append(message, activity=True)

"""Inbound messages. Each is stored first, and then delivered to its sender's conversation in order."""

import logging
from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import Connection, delete, insert, select

from tabwire.clock import Clock
from tabwire.core.admission.admission import Admission
from tabwire.core.agent.bots import retention_of
from tabwire.core.chats.chats import Chats
from tabwire.core.chats.decisions import Decisions
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.facts import Fact
from tabwire.core.conversations.staffing import THREAD_OF, is_taken_over
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.library import Library
from tabwire.core.runs.conversations import Conversations
from tabwire.core.runs.engine import Engine
from tabwire.documented import Documented
from tabwire.errors import Forbidden, Invalid, NotFound, RateLimited, TooLarge
from tabwire.features.channels.adapter import Inbound
from tabwire.features.channels.keyed_queue import KeyedQueue
from tabwire.features.channels.spec import Channel, translations_of
from tabwire.features.channels.tables import channel_arrivals as arrivals
from tabwire.features.channels.tables import channel_deliveries as deliveries
from tabwire.features.channels.tables import channel_threads
from tabwire.messages import phrase
from tabwire.person import CHANNEL, Person, sender_id
from tabwire.protocol.events import MessageAdded, VariablesSet
from tabwire.protocol.shapes import Approval, Decision, Question
from tabwire.store.database import Database
from tabwire.store.locks import lock_on
from tabwire.store.logs import Header
from tabwire.store.rows import Insert
from tabwire.values import JsonObject, digest

logger = logging.getLogger(__name__)

NOTICE = "notice:"
"""The id prefix of the system messages that are sent to the sender."""

_HEARD_AT = Fact[int]("heard")
_THREAD = Insert(channel_threads, update=("heard_at",))
_NAME_CHARS = 60
_MINUTE = 60_000


class _Arrival(Documented):
    """A message as `channel_arrivals` stores it."""

    channel: str
    bot: str
    trial: bool
    message: Inbound

    @property
    def user(self) -> str:
        return sender_id(self.channel, self.message.sender, trial=self.trial)

    @property
    def name(self) -> str:
        return "".join(filter(str.isprintable, self.message.name))[:_NAME_CHARS].strip()

    def person(self) -> Person:
        message = self.message
        # Receiver choose their own names, so the name that staff see also says where it comes from.
        name = f"{self.name or 'Sender'} …{message.address[-4:]} on {self.channel}{' (trial)' * self.trial}"
        claims = {"channel": self.channel, "sender": message.sender, "address": message.address}
        return Person("visitor", self.user, name, f"{CHANNEL}{self.channel}", ("chat", "approve"), claims=claims)


def user_of(letter: JsonObject) -> str:
    """Whose message a row of `channel_arrivals` holds."""
    return _Arrival.model_validate(letter).user


def conversation_id(channel: Channel, sender: str, *, trial: bool) -> str:
    """Deterministic, so that two first messages on different nodes cannot start two conversations."""
    return digest([CHANNEL, channel.name, channel.bot, trial, sender])


def channel_for(library: Library, name: str, *, trial: bool) -> Channel:
    return library.draft(Channel, name) if trial else library.published(Channel, name)[0]


class Receiver:
    def __init__(
        self,
        database: Database,
        library: Library,
        conversations: Conversations,
        engine: Engine,
        chats: Chats,
        decisions: Decisions,
        admission: Admission,
        clock: Clock,
    ) -> None:
        self._database = database
        self._library = library
        self._conversations = conversations
        self._engine = engine
        self._chats = chats
        self._decisions = decisions
        self._admission = admission
        self._clock = clock
        self._queue = KeyedQueue(self._deliver_stored)

    async def receive(self, channel: Channel, messages: Sequence[Inbound], *, trial: bool = False) -> None:
        """Store the messages, so that they can be acknowledged. Duplicates, known by their ids, are dropped."""
        if channel.bot is None:
            raise Invalid(phrase("channels.no_bot"))
        bot, now = self._library.published(Bot, channel.bot)[0].name, self._clock()
        addressed = [(conversation_id(channel, each.sender, trial=trial), each) for each in messages]

        def store(connection: Connection) -> None:
            for conversation, message in addressed:
                id = digest([channel.name, trial, message.id])
                if not connection.scalar(select(deliveries.c.id).where(deliveries.c.id == id)):
                    arrival = _Arrival(channel=channel.name, bot=bot, trial=trial, message=message)
                    connection.execute(insert(deliveries).values(id=id, at=now))
                    connection.execute(insert(arrivals).values(conversation=conversation, letter=arrival.model_dump()))

        await self._database.transact(store, *(lock_on("arrivals", conversation) for conversation, _ in addressed))
        for conversation, _ in addressed:
            self._queue.wake(conversation)

    async def poll(self) -> None:
        """Deliver the messages that were stored before a restart, or by another node."""
        for row in await self._database.rows(select(arrivals.c.conversation).distinct()):
            self._queue.wake(row["conversation"])

    async def close(self) -> None:
        await self._queue.close()

    async def _deliver_stored(self, id: str) -> None:
        """Each step is idempotent, since it may be repeated after a crash."""
        database = self._database
        waiting = select(arrivals).where(arrivals.c.conversation == id).order_by(arrivals.c.number)
        for row in await database.rows(waiting):
            arrival = _Arrival.model_validate(row["letter"])
            try:
                channel, bot, version = await self._definitions(arrival)
            except NotFound as error:
                logger.error("A message to the channel %s was dropped. %s", arrival.channel, error)
            else:
                conversation = await self._conversation(id, arrival, bot, version)
                self._heard(conversation, arrival)
                await self._deliver(conversation, channel, arrival)
                await conversation.stored()
            await database.execute(delete(arrivals).where(arrivals.c.number == row["number"]))

    async def _definitions(self, arrival: _Arrival) -> tuple[Channel, Bot, int]:
        library = self._library

        def find() -> tuple[Channel, Bot, int]:
            return channel_for(library, arrival.channel, trial=arrival.trial), *library.published(Bot, arrival.bot)

        with suppress(NotFound):
            return find()
        await library.load()  # The node that took the message may have newer definitions.
        return find()

    async def _conversation(self, id: str, arrival: _Arrival, bot: Bot, version: int) -> Conversation:
        with suppress(NotFound):
            return await self._conversations.get(id)

        def begin(conversation: Conversation) -> None:
            THREAD_OF.set(conversation, arrival.channel)
            conversation.append(VariablesSet(values={"channel": arrival.channel, "sender": arrival.message.sender}))
            self._heard(conversation, arrival)

        header = Header(id, "chat", arrival.user, bot.name, version, retention_of(bot), None, self._clock())
        return await self._conversations.once(header, begin)

    def _heard(self, conversation: Conversation, arrival: _Arrival) -> None:
        """A service may deliver a message days late, so its own time counts."""
        message, now = arrival.message, self._clock()
        thread = (conversation.id, arrival.channel, message.sender, arrival.name, message.address, arrival.trial, 0)
        at = max(min(message.sent_at or now, now), _HEARD_AT.get(conversation) or 0)
        _HEARD_AT.set(conversation, at)
        conversation.attach((_THREAD, (*thread, at)))

    async def _deliver(self, conversation: Conversation, channel: Channel, arrival: _Arrival) -> None:
        message, person = arrival.message, arrival.person()
        texts = channel.texts.translated(translations_of(channel, self._library))
        id = digest(message.id)
        try:
            if id in conversation.state.messages:
                return
            if message.button is not None:
                if not await self._press(person, conversation, id, message.button):
                    self._notice(person, conversation, id, texts.answered)
            elif message.text and message.text.strip():
                self._write(person, conversation, id, message.text, texts.with_staff)
            else:
                self._notice(person, conversation, id, texts.unsupported)
        except (RateLimited, TooLarge):
            # Once a minute, so that a flood of messages does not cause a flood of notices.
            _say(conversation, f"{NOTICE}limit:{self._clock() // _MINUTE}", texts.too_much)
        except (Invalid, Forbidden):  # Trying again would only hold up the messages behind it.
            _say(conversation, f"{NOTICE}{id}", texts.failed)

    def _write(self, person: Person, conversation: Conversation, id: str, text: str, with_staff: str) -> None:
        state = conversation.state
        cards = [(call.run, call.interrupt) for call in state.waiting.values() if state.runs[call.run].exclusive]
        run = self._chats.send(person, conversation, id, text, [], queue=True)
        if is_taken_over(conversation) or any(run == waiting for waiting, _ in cards):
            return  # It is for staff to answer, or it answered a question.
        if any(isinstance(card, Approval) and card.role for _, card in cards):
            _say(conversation, f"{NOTICE}{id}", with_staff)
        elif cards:  # Otherwise the message would wait for ever behind a card that the sender has ignored.
            self._engine.stop(conversation, cards[0][0], f"The person wrote instead: {text[:500]}")

    async def _press(self, person: Person, conversation: Conversation, id: str, button: str) -> bool:
        """Only the sender's own conversation is searched, so nobody can press another's button."""
        interrupt, _, choice = button.partition(":")
        cards = (call.interrupt for call in conversation.state.waiting.values() if not call.staff)
        card = next((each for each in cards if each and each.id == interrupt), None)
        if isinstance(card, Approval) and card.role is None and choice in ("approve", "reject"):
            decision = Decision(interrupt=interrupt, action="approve" if choice == "approve" else "reject")
            await self._decisions.decide(person, conversation.id, [decision])
            return True
        choices = {str(at): text for at, text in enumerate(card.choices)} if isinstance(card, Question) else {}
        if choices.get(choice, "").strip():
            self._chats.send(person, conversation, id, choices[choice], [], queue=True)
            return True
        return False

    def _notice(self, person: Person, conversation: Conversation, id: str, text: str) -> None:
        """A notice is an outgoing message, so it counts against the sender's rate limit."""
        self._admission.message(person, conversation)
        _say(conversation, f"{NOTICE}{id}", text)


def _say(conversation: Conversation, id: str, text: str) -> None:
    if id not in conversation.state.messages:
        conversation.append(MessageAdded(id=id, role="system", text=text))

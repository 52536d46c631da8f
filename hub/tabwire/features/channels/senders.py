"""What senders write through channels: stored first, and then handed to each one's conversation in order."""

import logging
from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import Connection, delete, insert, select

from tabwire.core.agent.bots import retention_of
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.facts import Fact
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.library import Library
from tabwire.core.hub import Hub
from tabwire.documented import Documented
from tabwire.errors import Forbidden, Invalid, NotFound, RateLimited, TooLarge
from tabwire.features.channels.keyed_queue import KeyedQueue
from tabwire.features.channels.spec import Channel
from tabwire.features.channels.tables import channel_arrivals as arrivals
from tabwire.features.channels.tables import channel_deliveries as deliveries
from tabwire.features.channels.tables import channel_threads
from tabwire.person import CHANNEL, Person
from tabwire.protocol.events import MessageAdded, VariablesSet
from tabwire.protocol.shapes import Approval, Decision, Id, Question
from tabwire.store.logs import Header
from tabwire.store.rows import Insert
from tabwire.values import digest

logger = logging.getLogger(__name__)

THREAD_OF = Fact[str]("channel")
"""The channel that a conversation is a thread of."""
NOTICE = "notice:"
"""How the id of a system message begins that is meant for the sender."""

_THREAD = Insert(channel_threads, update=())
_NAME_CHARS = 60
_MINUTE = 60_000


class Inbound(Documented):
    """One message, whichever way it came. With neither text nor a button, it is of a kind that cannot be read."""

    id: str
    sender: Id
    address: Id
    """Where replies go."""
    name: str = ""
    text: str | None = None
    button: str | None = None


class _Letter(Documented):
    channel: str
    bot: str
    trial: bool
    message: Inbound

    @property
    def user(self) -> str:
        return f"visitor:{digest([self.channel, self.trial, self.message.sender])}"

    @property
    def name(self) -> str:
        return "".join(filter(str.isprintable, self.message.name))[:_NAME_CHARS].strip()

    def person(self) -> Person:
        message = self.message
        # Senders choose their own names, so the name that staff see also says where it comes from.
        name = f"{self.name or 'Sender'} …{message.address[-4:]} on {self.channel}{' (trial)' * self.trial}"
        claims = {"channel": self.channel, "sender": message.sender, "address": message.address}
        return Person("visitor", self.user, name, f"{CHANNEL}{self.channel}", ("chat", "approve"), claims=claims)


def conversation_id(channel: Channel, sender: str, *, trial: bool) -> str:
    """The same on every node, so that two first messages cannot start two conversations."""
    return digest([CHANNEL, channel.name, channel.bot, trial, sender])


def channel_for(library: Library, name: str, *, trial: bool) -> Channel:
    return library.draft(Channel, name) if trial else library.published(Channel, name)[0]


class Senders:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self.lanes = KeyedQueue(self._hand_over)

    async def receive(self, channel: Channel, messages: Sequence[Inbound], *, trial: bool = False) -> None:
        """Once this returns they are stored, and may be acknowledged. One whose id has been seen is left out."""
        if channel.bot is None:
            raise Invalid("This channel has no bot yet. Choose one.")
        bot, now = self._hub.library.published(Bot, channel.bot)[0].name, self._hub.clock()
        addressed = [(conversation_id(channel, each.sender, trial=trial), each) for each in messages]

        def store(connection: Connection) -> None:
            for conversation, message in addressed:
                id = digest([channel.name, trial, message.id])
                if not connection.scalar(select(deliveries.c.id).where(deliveries.c.id == id)):
                    letter = _Letter(channel=channel.name, bot=bot, trial=trial, message=message)
                    connection.execute(insert(deliveries).values(id=id, at=now))
                    connection.execute(insert(arrivals).values(conversation=conversation, letter=letter.model_dump()))

        await self._hub.database.transact(store)
        for conversation, _ in addressed:
            self.lanes.wake(conversation)

    async def look(self) -> None:
        """Take up what a hub that stopped left behind, and what another node stored for this one's conversations."""
        for row in await self._hub.database.rows(select(arrivals.c.conversation).distinct()):
            self.lanes.wake(row["conversation"])

    async def _hand_over(self, id: str) -> None:
        """Each step may be repeated after a crash, and then changes nothing."""
        database = self._hub.database
        waiting = select(arrivals).where(arrivals.c.conversation == id).order_by(arrivals.c.number)
        for row in await database.rows(waiting):
            letter = _Letter.model_validate(row["letter"])
            try:
                channel, bot, version = await self._definitions(letter)
            except NotFound as error:
                logger.error("A message to the channel %s was dropped. %s", letter.channel, error)
            else:
                conversation = await self._conversation(id, letter, bot, version)
                await self._deliver(conversation, channel, letter)
                await conversation.stored()
            await database.execute(delete(arrivals).where(arrivals.c.number == row["number"]))

    async def _definitions(self, letter: _Letter) -> tuple[Channel, Bot, int]:
        library = self._hub.library

        def find() -> tuple[Channel, Bot, int]:
            return channel_for(library, letter.channel, trial=letter.trial), *library.published(Bot, letter.bot)

        with suppress(NotFound):
            return find()
        await library.load()  # The node that took the message may have heard of them first.
        return find()

    async def _conversation(self, id: str, letter: _Letter, bot: Bot, version: int) -> Conversation:
        with suppress(NotFound):
            return await self._hub.conversations.get(id)

        def begin(conversation: Conversation) -> None:
            sender, address = letter.message.sender, letter.message.address
            THREAD_OF.set(conversation, letter.channel)
            conversation.append(VariablesSet(values={"channel": letter.channel, "sender": sender}))
            conversation.attach((_THREAD, (id, letter.channel, sender, letter.name, address, letter.trial, 0)))

        header = Header(id, "chat", letter.user, bot.name, version, retention_of(bot), None, self._hub.clock())
        return await self._hub.conversations.once(header, begin)

    async def _deliver(self, conversation: Conversation, channel: Channel, letter: _Letter) -> None:
        message, person, texts = letter.message, letter.person(), channel.texts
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
            # Once a minute, so that a flood is not answered with one.
            _say(conversation, f"{NOTICE}limit:{self._hub.clock() // _MINUTE}", texts.too_much)
        except (Invalid, Forbidden):  # Trying again would only hold up the messages behind it.
            _say(conversation, f"{NOTICE}{id}", texts.failed)

    def _write(self, person: Person, conversation: Conversation, id: str, text: str, with_staff: str) -> None:
        state = conversation.state
        cards = [(call.run, call.interrupt) for call in state.waiting.values() if state.runs[call.run].exclusive]
        run = self._hub.chats.send(person, conversation, id, text, [], queue=True)
        if any(run == waiting for waiting, _ in cards):
            return  # It answered a question.
        if any(isinstance(card, Approval) and card.role for _, card in cards):
            _say(conversation, f"{NOTICE}{id}", with_staff)
        elif cards:  # Or the message would wait for ever, behind a button that they have chosen not to press.
            self._hub.engine.stop(conversation, cards[0][0], f"The person wrote instead: {text[:500]}")

    async def _press(self, person: Person, conversation: Conversation, id: str, button: str) -> bool:
        """Only the sender's own conversation is looked in, so nobody can press another's button."""
        interrupt, _, choice = button.partition(":")
        cards = (call.interrupt for call in conversation.state.waiting.values())
        card = next((each for each in cards if each and each.id == interrupt), None)
        if isinstance(card, Approval) and card.role is None and choice in ("approve", "reject"):
            decision = Decision(interrupt=interrupt, action="approve" if choice == "approve" else "reject")
            await self._hub.decisions.decide(person, conversation.id, [decision])
            return True
        choices = {str(at): text for at, text in enumerate(card.choices)} if isinstance(card, Question) else {}
        if choices.get(choice, "").strip():
            self._hub.chats.send(person, conversation, id, choices[choice], [], queue=True)
            return True
        return False

    def _notice(self, person: Person, conversation: Conversation, id: str, text: str) -> None:
        """It costs a message, so it counts against the sender's rate like any other."""
        self._hub.admission.message(person, conversation)
        _say(conversation, f"{NOTICE}{id}", text)


def _say(conversation: Conversation, id: str, text: str) -> None:
    if id not in conversation.state.messages:
        conversation.append(MessageAdded(id=id, role="system", text=text))

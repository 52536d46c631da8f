"""A conversation that is never stored, for asking what a bot would see or do without leaving a trace."""

import asyncio
import sys

import orjson

from tabwire.clock import Clock
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.records import RunCreated
from tabwire.core.definitions.bot import Bot
from tabwire.core.runs.run import Run
from tabwire.person import Person
from tabwire.protocol.events import Event
from tabwire.store.attachments import Copy
from tabwire.store.logs import HANDLE, Header
from tabwire.store.rows import Write
from tabwire.values import Json, new_id


class _Nowhere:
    """The conversation's store and keeper. Only handles are ever read back."""

    def __init__(self) -> None:
        self._handles: dict[str, str] = {}

    def insert(self, writes: list[Write]) -> asyncio.Future[None]:
        self._handles |= {str(row[1]): str(row[2]) for statement, row in writes if statement is HANDLE}
        done: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        done.set_result(None)
        return done

    def reserve(self, header: Header, size: int) -> None:
        pass

    def retention(self, header: Header) -> int:
        return sys.maxsize

    def expires_at(self, header: Header) -> int:
        return sys.maxsize

    async def handle(self, conversation: str, id: str) -> Json:
        return orjson.loads(self._handles.get(id, "null"))

    async def file(self, conversation: str, key: str, copy: Copy) -> bytes:
        return b""

    def must_resume(self, conversation: Conversation) -> bool:
        return False

    def stored(self, conversation: Conversation, events: list[Event]) -> None:
        pass

    def failed(self, conversation: Conversation, error: BaseException) -> None:
        raise error


def scratch_conversation(user: str, bot: Bot, clock: Clock) -> Conversation:
    nowhere = _Nowhere()
    header = Header(new_id(), "chat", user, bot.name, None, None, None, clock())
    return Conversation(header, [], nowhere, clock, nowhere)


def scratch_turn(conversation: Conversation, id: str, text: str, person: Person) -> Run:
    """A turn that its caller drives, in place of the run engine."""
    conversation.record(RunCreated(id, "turn", {"text": text}, person, exclusive=True))
    return Run(conversation, conversation.state.runs[id])

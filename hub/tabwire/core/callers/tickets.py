"""A direct call as its caller asks for it and waits for it."""

import itertools
import secrets
import time
from collections.abc import Callable
from typing import NamedTuple

from tabwire.core.conversations.conversation import Conversation
from tabwire.core.pairing.tabs import App
from tabwire.person import Person
from tabwire.store.call_keys import CALL_KEY
from tabwire.values import JsonObject, digest

_PROCESS = secrets.token_hex(4)
_counter = itertools.count()


def new_call_id() -> str:
    """Ids ascend, so that Activity's rows are added at the end of their index."""
    return f"{time.time_ns() // 1_000_000:011x}{_PROCESS}{next(_counter) & 0xFFFFF:05x}"


class DirectCall(NamedTuple):
    key: str
    """The idempotency key, which the caller chooses."""
    app: str
    """An app's name or id."""
    command: str
    arguments: JsonObject
    bot: str = ""


class Candidates(NamedTuple):
    """The open apps that a call may mean."""

    apps: list[App]
    ask: bool = False
    """Have the person choose, even if there is only one."""
    command: str | None = None
    """The name that the command is bound by, where the caller knows it by another."""


FindApps = Callable[[Person, DirectCall], Candidates]
Listener = Callable[[JsonObject | BaseException], None]
"""Given the call once its outcome is stored, as it goes on the wire and with its whole result, or why there is none."""


class Ticket:
    """One call, from its request to its outcome. Every repeat of its idempotency key shares the ticket."""

    __slots__ = (
        "call",
        "cancellable",
        "conversation",
        "find",
        "id",
        "key",
        "listeners",
        "on_start",
        "person",
        "request",
    )

    def __init__(self, person: Person, call: DirectCall, find: FindApps, *, cancellable: bool) -> None:
        self.person = person
        self.call = call
        self.find = find
        self.cancellable = cancellable
        """Whether it needs a run of its own, by which it can be stopped."""
        self.key = f"{person.user} {call.key}"
        self.request = digest([person.bot or call.bot, call.app, call.command, call.arguments])
        self.conversation: Conversation | None = None
        self.id = ""
        """The call's id, once it is in its conversation."""
        self.listeners: list[Listener] = []
        self.on_start: list[Callable[[], None]] = []

    def enter(self, conversation: Conversation) -> str:
        """Give the call its id, and store its key in the same transaction as what is appended now."""
        id = new_call_id()
        conversation.attach((CALL_KEY, (self.key, conversation.id, conversation.buffer.next_seq, id, self.request)))
        self.found_in(conversation, id)
        return id

    def found_in(self, conversation: Conversation, id: str) -> None:
        self.conversation, self.id = conversation, id
        for callback in self.on_start:
            callback()

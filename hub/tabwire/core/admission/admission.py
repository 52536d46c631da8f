"""The one admission point. Work from a socket, REST, MCP or a channel passes here before it begins.

It decides how much a person may ask for, not what they may do. Every check is a few lookups in memory. Stopping,
rejecting and deleting never come here, so a person who has reached a limit can always make room.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from tabwire.clock import Clock
from tabwire.core.admission.budgets import Budgets, VisitorBudget
from tabwire.core.admission.metering import Reservation
from tabwire.core.admission.rates import Rate, Rates, Window
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import Tab
from tabwire.core.runs.conversations import Conversations, Observer
from tabwire.core.tools.authority import on_this_machine
from tabwire.errors import NotFound, RateLimited, TooLarge
from tabwire.limits import KIB, MIB, Limits
from tabwire.messages import phrase
from tabwire.models.interface import ModelRequest
from tabwire.person import OWNER, Person
from tabwire.store.logs import Header
from tabwire.store.quotas import MemoryQuota, Quota
from tabwire.values import Json, size_of

MOST_OPEN_RUNS = 100
MOST_WAITING_CALLS = 200
_SMALL_BYTES = 4 * KIB
"""A smaller value is counted once it is written, and not as memory."""
_LARGE_FRAMES_AT_ONCE = 1
_LARGE_BODY_BYTES = MIB
_BODY_COPIES = 2
"""A body is in memory as bytes, and again once it is parsed."""
_VISITORS_PER_SITE = 50
"""All of a site's visitors together get this many times one visitor's rate, since anyone can become a new one."""
_DEFAULT_BOT_MESSAGES = VisitorBudget().bot_messages_per_minute


def _is_exempt(person: Person, rate: int, default: int) -> bool:
    """The default rates are meant for the public. Local pages are limited only by a rate that was set lower."""
    return rate >= default and on_this_machine(person)


class WaitingCalls(Protocol):
    def count(self, user: str) -> int:
        """How many of this user's calls wait in the inbox."""


class Admission(Observer):
    def __init__(
        self,
        conversations: Conversations,
        presence: Presence,
        inbox: WaitingCalls,
        budgets: Budgets,
        limits: Limits,
        clock: Clock,
    ) -> None:
        self._conversations = conversations
        self._logs = conversations.logs
        self._inbox = inbox
        self._budgets = budgets
        self._limits = limits
        self._rates = Rates(clock)
        self._large_frames = asyncio.Semaphore(_LARGE_FRAMES_AT_ONCE)
        what = "app state, variables and inputs in memory"
        self._memory = MemoryQuota(Quota(what, "memory_bytes", limits.memory_bytes, limits.visitors_memory_bytes))
        presence.tab_changed.subscribe(self.count_state)

    async def load(self) -> None:
        """Read what people had stored and spent before this hub started."""
        await self._logs.recount()
        await self._budgets.load()

    def conversation(self, person: Person) -> None:
        """Admit a new chat."""
        self._logs.quota.check(person.user)
        self._spend(self._conversation_rates(person))

    def message(self, person: Person, conversation: Conversation, text: str = "", files: int = 0) -> None:
        """Admit a message or a retry, either of which the bot will answer."""
        if len(text) > self._limits.message_chars:
            raise TooLarge(phrase("limit.message_length", most=self._limits.message_chars, length=len(text)))
        self.check_file_count(files)
        self._check_open_runs(conversation)
        self._check_room(conversation.header.user, size := size_of(text))
        self._spend(self._message_rates(person, conversation.header.bot))
        self._take_room(conversation, size)

    def check_file_count(self, files: int) -> None:
        if files > self._limits.attachments_per_message:
            raise TooLarge(phrase("attachment.too_many", most=self._limits.attachments_per_message))

    def upload(self, conversation: Conversation, name: str, size: int, part: int, left: int) -> None:
        """Admit a part of a file of this size, if there is room for all that is `left`. It is stored, and not held."""
        if size > self._limits.attachment_bytes:
            raise TooLarge(phrase("attachment.too_large", name=name, mb=self._limits.attachment_bytes / MIB))
        self._logs.quota.check(conversation.header.user, left)
        self._logs.reserve(conversation.header, part)

    def run(self, conversation: Conversation, input: Json = None) -> None:
        """Admit a run in a conversation that exists, such as a tool that is run from `/`."""
        self._check_open_runs(conversation)
        self.write(conversation, input)

    def write(self, conversation: Conversation, value: Json = None, *, replaces: Json = None) -> None:
        """Admit a value into a conversation's log. The caller appends it before its next await."""
        if (user := conversation.header.user) != OWNER:
            size, freed = size_of(value), size_of(replaces)
            self._check_room(user, size, freed)
            self._take_room(conversation, size, freed)

    def direct_call(self, person: Person, size: int) -> None:
        """Admit a call from outside any chat, with arguments of this size. A repeat of its key does not come here."""
        if person.user != OWNER:
            self._check_room(person.user, size)
            self._spend(self._conversation_rates(person))

    def direct_run(self, person: Person, conversation: Conversation, arguments: Json) -> None:
        """Admit giving such a call a run, in which it may wait."""
        self._check_waiting(person)
        self._take_room(conversation, size_of(arguments))

    def recount(self, conversation: Conversation, held: Json) -> None:
        """After a checkpoint, this is all that the conversation still holds in memory."""
        self._memory.resize(conversation, conversation.header.user, size_of(held))

    def state(self, tab: Tab, size: int) -> None:
        """Admit the state of a tab's apps at this new size."""
        if (more := size - self._memory.size(tab)) > 0:
            self._memory.check(tab.person.user, more)

    def count_state(self, tab: Tab) -> None:
        self._memory.resize(tab, tab.person.user, tab.state_bytes())

    def large_frame_turns(self, person: Person) -> asyncio.Semaphore | None:
        """Anyone can open sockets as new visitors, so only one of theirs may be in the middle of a large frame."""
        return self._large_frames if person.kind == "visitor" else None

    def announced_body(self, person: Person, size: int) -> None:
        """Refuse a large body unread if there would be no room for it and the value that it brings."""
        if size >= _LARGE_BODY_BYTES:
            self._logs.quota.check(person.user, size)
            self._memory.check(person.user, size * (_BODY_COPIES + 1))

    def body(self, person: Person, request: object, size: int) -> None:
        """Count the `size` bytes of a request's body that have arrived so far. A size of zero releases them."""
        size *= _BODY_COPIES
        if size >= _SMALL_BYTES:
            self._memory.check(person.user, size - self._memory.size(request))
        self._memory.resize(request, person.user, size if size >= _SMALL_BYTES else 0)

    def history_bytes(self, person: Person, bot: str) -> int | None:
        return self._budgets.history_bytes(person, bot)

    async def reserve(self, person: Person, bot: str, model: str, request: ModelRequest) -> Reservation:
        """Admit one request to a model."""
        self._logs.quota.check(person.user)
        return await self._budgets.reserve(person, bot, model, request)

    def closed(self, conversation: Conversation) -> None:
        self._memory.resize(conversation, conversation.header.user, 0)

    async def once(
        self,
        person: Person,
        header: Header,
        begin: Callable[[Conversation], None],
        input: Json = None,
        *,
        message: bool = False,
    ) -> Conversation:
        """Admit work outside any chat, which gets a conversation of its own: see `Conversations.once`.

        The header's id is the idempotency key. A repeat is neither charged nor refused. With `message`, it asks a bot.
        """
        size = 0 if person.user == OWNER else size_of(input)
        try:
            self._check_waiting(person)
            self._check_room(person.user, size)
            rates = self._conversation_rates(person)
            if message:
                self._budgets.check(person, header.bot)
                rates += self._message_rates(person, header.bot)
            charged = self._spend(rates)
        except (RateLimited, TooLarge):
            with suppress(NotFound):
                return await self._conversations.get(header.id)
            raise

        def admitted(conversation: Conversation) -> None:
            self._take_room(conversation, size)
            begin(conversation)

        conversation = await self._conversations.once(header, admitted)
        if conversation.header is not header:
            for window in charged:
                window.used -= 1
        return conversation

    def attempt(self, person: Person, what: str, per_minute: int) -> None:
        """Admit one of the small requests that have a rate of their own, such as for a link code."""
        self._spend(self._own_rates(person, what, per_minute))

    def anonymous_attempt(self, what: str, per_minute: int) -> None:
        """Like `attempt`, for a request with no credential: everyone shares one rate."""
        self._spend([(what, "", per_minute)])

    def _check_waiting(self, person: Person) -> None:
        if self._inbox.count(person.user) >= MOST_WAITING_CALLS:
            raise RateLimited(phrase("limit.waiting_calls", most=MOST_WAITING_CALLS))

    def _check_room(self, user: str, size: int, freed: int = 0) -> None:
        self._logs.quota.check(user, size)
        if size - freed >= _SMALL_BYTES:
            self._memory.check(user, size - freed)

    def _take_room(self, conversation: Conversation, size: int, freed: int = 0) -> None:
        if max(size, freed) >= _SMALL_BYTES and (user := conversation.header.user) != OWNER:
            self._logs.expect(conversation.header, size)
            self._memory.resize(conversation, user, self._memory.size(conversation) + size - freed)

    def _spend(self, rates: list[Rate]) -> list[Window]:
        return self._rates.spend(*rates) if rates else []

    def _conversation_rates(self, person: Person) -> list[Rate]:
        most = self._limits.new_conversations_per_minute
        if person.kind != "visitor" or _is_exempt(person, most, Limits.new_conversations_per_minute):
            return []
        return self._own_rates(person, "new conversations", most)

    def _own_rates(self, person: Person, what: str, most: int) -> list[Rate]:
        rates = [(what, person.user, most)]
        if person.kind == "visitor":
            rates.append((f"{what} from this site", person.origin, most * _VISITORS_PER_SITE))
        return rates

    def _message_rates(self, person: Person, bot: str) -> list[Rate]:
        if (budget := self._budgets.of(person)) is None:
            return []
        shared = ("messages to this bot", f"{person.kind} {bot}", budget.bot_messages_per_minute)
        if on_this_machine(person):
            return [] if _is_exempt(person, budget.bot_messages_per_minute, _DEFAULT_BOT_MESSAGES) else [shared]
        return [("messages", person.user, budget.messages_per_minute), shared]

    def _check_open_runs(self, conversation: Conversation) -> None:
        if len(conversation.state.runs) >= MOST_OPEN_RUNS:
            raise RateLimited(phrase("limit.open_runs", most=MOST_OPEN_RUNS))

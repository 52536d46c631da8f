"""Who may talk to which bot, and run which tool on what terms. Every answer is as of the moment of asking.

A conversation pins its bot's wording, and never a permission: what it may do is the stricter of the pinned version
and the one that is published now, for the credential that the person holds now.
"""

from collections import OrderedDict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.facts import Fact
from tabwire.core.definitions.binding import Binding, Override
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.library import Library
from tabwire.core.definitions.origins import is_listed, is_loopback_origin
from tabwire.core.pairing.tabs import App
from tabwire.core.tools.tool import Bound, Caller, NotRun, Tool
from tabwire.errors import NotFound, TabwireError
from tabwire.messages import phrase
from tabwire.person import OWNER, PROGRAM, Person
from tabwire.protocol.shapes import Call

_ALLOWED = Fact[str]("allowed")
"""What "Allow for this conversation" covers, by origin and tool: the tool's `effect` as the card showed it."""
_TURNED_AWAY_KEPT = 200


class Credentials(Protocol):
    def present(self, person: Person) -> Person:
        """The person as their credential stands now. Raises if it has been revoked."""

    async def reload(self) -> None: ...


@dataclass(frozen=True, slots=True)
class Permission:
    """The terms on which one person may run one binding at this moment."""

    person: Person
    caller: Caller
    terms: tuple[tuple[Bot, Binding], ...]
    """The pinned binding and, if it differs, the live one. The call must satisfy each."""
    allowed: Mapping[str, str]

    @property
    def approver(self) -> str | None:
        return next((binding.approver for _, binding in reversed(self.terms) if binding.approver), None)

    @property
    def overrides(self) -> Mapping[str, Override]:
        """An override limits what a call can do, so the live ones count too."""
        return self.terms[0][1].parameters | self.terms[-1][1].parameters

    def refusal_on(self, app: App | None) -> str | None:
        for bot, binding in self.terms if app else ():
            if app and (origins := binding.origins or bot.app_origins) and app.ref.origin not in origins:
                return phrase("bot.app_forbidden", app=app.ref.title, origin=app.ref.origin)
        return None

    def needs_card(self, tool: Tool, app: App | None) -> bool:
        if self.approver:
            return True
        in_person = "approve" in self.person.scopes  # A token gains nothing from what a person has chosen.
        # A person who reads through a button or a form has no model's choice to approve.
        by_default = tool.approval and not (in_person and self.caller == "person" and tool.read_only)
        if not any(by_default if binding.approval is None else binding.approval for _, binding in self.terms):
            return False
        origin = app.ref.origin if app else ""
        effect = _effect(tool.version, tool.read_only, tool.undoable)
        return not in_person or self.allowed.get(f"{origin} {tool.ref}") != effect


def allow(conversation: Conversation, call: Call) -> None:
    """Record "Allow for this conversation". It lapses if the tool is published again, or declared as another kind."""
    card = conversation.state.call_state(call).card
    effect = _effect(card["version"] if card else None, call.read_only, call.undoable)
    _ALLOWED.set(conversation, effect, f"{call.app.origin if call.app else ''} {call.tool}")


def _effect(version: int | None, read_only: bool, undoable: bool) -> str:
    return f"{version or 0} {'read' if read_only else 'undoable' if undoable else 'write'}"


def current_state(conversation: Conversation, bot: Bot) -> str | None:
    return conversation.state.bot_state or next(iter(bot.states), None)


def available(conversation: Conversation, bot: Bot, binding: Binding) -> bool:
    return not binding.states or current_state(conversation, bot) in binding.states


class Authority:
    def __init__(self, library: Library, credentials: Credentials, has_memory: Callable[[Bot], bool]) -> None:
        self._library = library
        self._credentials = credentials
        self._has_memory = has_memory
        self._turned_away: OrderedDict[tuple[str, str], Person] = OrderedDict()

    async def reload(self) -> None:
        """Catch up with what another process, such as `tabwire token revoke` or another node, has just changed."""
        await self._credentials.reload()
        await self._library.load()

    def permission(self, conversation: Conversation, person: Person, bot: Bot, bound: Bound, by: Caller) -> Permission:
        """Raises `NotRun` unless the person may run this now. `bot` and `bound` are as the conversation pins them."""
        permission = self.grant(conversation, person, bot, bound, by)
        for version, binding in permission.terms:
            if not available(conversation, version, binding):
                title, state = bound.tool.title, current_state(conversation, version)
                raise NotRun(phrase("tool.wrong_state", tool=title, state=state))
        return permission

    def grant(self, conversation: Conversation, person: Person, bot: Bot, bound: Bound, by: Caller) -> Permission:
        """`permission` without the check of the state, which a function that is under way may itself have moved."""
        title = bound.tool.title
        try:
            person = self.require_chat(conversation, person, in_page_only=_stays_in_page(bound.binding))
            live = self._live(conversation, bot)
        except TabwireError as error:
            raise NotRun(str(error)) from None
        terms = [(bot, bound.binding)]
        if live is not bot:
            # A function's own blocks, and the hub's own tools, are not among the bot's bindings.
            binding = _counterpart(bound.binding, bot, live) if bound.binding in bot.bindings else bound.binding
            if binding is None:
                raise NotRun(phrase("tool.unbound", tool=title))
            terms.append((live, binding))
        for _, binding in terms:
            if refusal := binding.refusal_for(person, title):
                raise NotRun(refusal)
            if by == "model" and not binding.model_may_call:
                raise NotRun(phrase("tool.not_for_model", tool=title))
        return Permission(person, by, tuple(terms), _ALLOWED.all(conversation))

    def may_run(self, conversation: Conversation, person: Person, bot: Bot, bound: Bound, by: Caller) -> bool:
        try:
            self.permission(conversation, person, bot, bound, by)
        except NotRun:
            return False
        return True

    def require_chat(self, conversation: Conversation, person: Person, *, in_page_only: bool = False) -> Person:
        """The person as they are now, if they may still act in this conversation.

        With `in_page_only`, they are only finishing what they began, and use neither the bot's memory nor a hub tool.
        """
        person, header = self._credentials.present(person), conversation.header
        if conversation.is_draft:
            person.require("author")
        elif header.bot:
            bot = self._published(header.bot, header.version)
            if not (in_page_only and not bot.usage.origins and on_this_machine(person)):
                self.require_bot(person, bot)
        return person

    def require_bot(self, person: Person, bot: Bot) -> None:
        if self.serves(bot, person):
            return
        self._turned_away[bot.name, person.origin] = person
        if len(self._turned_away) > _TURNED_AWAY_KEPT:
            self._turned_away.popitem(last=False)
        why = ""
        if on_this_machine(person) and not bot.usage.origins:
            why = " It has tools on the hub or a memory, so it serves only the origins that it lists."
        raise NotFound(phrase("bot.origin_not_listed", bot=bot.name, origin=person.origin, why=why))

    def serves(self, bot: Bot, person: Person) -> bool:
        """A channel names its own bot, and an author could list any origin."""
        if person.user == OWNER or person.is_sender or "author" in person.scopes:
            return True
        if bot.usage.origins:
            return is_listed(person.origin, bot.usage.origins, local=person.local)
        uses_the_hub = not all(map(_stays_in_page, bot.bindings))
        return on_this_machine(person) and not (uses_the_hub or bot.web_search or self._has_memory(bot))

    def turned_away(self, bot: Bot) -> list[str]:
        """The origins whose pages have asked this node for the bot, and that it still does not serve."""
        asked = [person for (name, _), person in self._turned_away.items() if name == bot.name]
        return [person.origin for person in asked if person.origin != PROGRAM and not self.serves(bot, person)]

    def versions(self, conversation: Conversation, bot: Bot) -> list[Bot]:
        """The pinned bot and, if it differs, the live one. What is done in its name must satisfy each."""
        live = self._live(conversation, bot)
        return [bot] if live is bot else [bot, live]

    def _live(self, conversation: Conversation, bot: Bot) -> Bot:
        own_draft = conversation.is_draft and bot.name == conversation.header.bot
        return bot if own_draft or not bot.name else self._published(bot.name)

    def _published(self, name: str, pinned: int | None = None) -> Bot:
        entry = None if self._library.is_deleted("bot", name, pinned) else self._library.entry("bot", name)
        if entry is None or not isinstance(entry.published, Bot):
            raise NotFound(phrase("bot.deleted", name=name))
        return entry.published


def _stays_in_page(binding: Binding) -> bool:
    """Whether the tool acts only on the person's own pages and conversation. Any other uses what the hub holds."""
    return binding.tool.startswith(("command:", "builtin:", "undo:", "retrieval:"))


def on_this_machine(person: Person) -> bool:
    """A page of this machine on a local hub, such as a developer's own."""
    return person.local and is_loopback_origin(person.origin)


def _counterpart(binding: Binding, pinned: Bot, live: Bot) -> Binding | None:
    """The live binding that stands for a pinned one. A tool may be bound several times, and an alias renamed.

    One that is more like another pinned binding stands for that one, so a removed binding never takes on its presets.
    """
    siblings = [each for each in pinned.bindings if each.tool == binding.tool]
    candidates = [
        each
        for each in live.bindings
        if each.tool == binding.tool and all(_likeness(each, other) <= _likeness(each, binding) for other in siblings)
    ]
    return max(candidates, key=lambda each: _likeness(each, binding), default=None)


def _likeness(one: Binding, other: Binding) -> tuple[bool, bool, bool]:
    return one.alias == other.alias, one.parameters == other.parameters, one == other

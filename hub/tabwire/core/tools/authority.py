"""Who may talk to which bot, and run which tool on what terms. Every answer is as of the moment of asking.

A conversation pins its bot's wording, and never a permission: what it may do is the stricter of the pinned version
and the one that is published now, for the credential that the person holds now.
"""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol

from tabwire.core.conversations.conversation import Conversation, gone
from tabwire.core.conversations.staffing import THREAD_OF, person_in, staffing_of
from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import Bot, Takeover
from tabwire.core.definitions.library import Library
from tabwire.core.definitions.origins import is_listed, is_loopback_origin
from tabwire.core.tools.permission import Permission
from tabwire.core.tools.provenance import Provenance
from tabwire.core.tools.tool import Bound, Caller, NotRun
from tabwire.core.tools.variables import Variables, current_state
from tabwire.errors import Forbidden, NotFound, TabwireError
from tabwire.messages import phrase
from tabwire.person import OWNER, PROGRAM, Person
from tabwire.store.logs import Header

_TURNED_AWAY_KEPT = 200


class Credentials(Protocol):
    def present(self, person: Person) -> Person:
        """The person as their credential stands now. Raises if it has been revoked."""

    async def reload(self) -> None: ...


def available(conversation: Conversation, bot: Bot, binding: Binding) -> bool:
    return not binding.states or current_state(conversation, bot) in binding.states


def is_staff(person: Person, terms: Takeover) -> bool:
    return "author" in person.scopes or any(map(person.has_role, terms.roles))


class Authority:
    def __init__(
        self,
        library: Library,
        credentials: Credentials,
        variables: Variables,
        provenance: Provenance,
        has_memory: Callable[[Bot], bool],
        support_roles: Sequence[str] = (),
    ) -> None:
        self.support_roles = support_roles
        """Those whose holders may read their tenant's chats. With none, that is switched off."""
        self._library = library
        self._credentials = credentials
        self._variables = variables
        self._provenance = provenance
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
        return Permission(person, by, tuple(terms), bound.step, conversation, self._variables, self._provenance)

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
            if conversation.is_staff(person):
                self.require_staff(conversation, person)
            elif not (in_page_only and not bot.usage.origins and on_this_machine(person)):
                self.require_bot(person, bot)
        return person

    def require_staff(self, conversation: Conversation, person: Person) -> Person:
        """The person as they act in this chat, if they may read it and act in it without being its user.

        An author may in any chat of their tenant. A bot's staff may in those that they can take over.
        """
        header, terms = conversation.header, self.takeover(conversation)
        if header.kind != "chat" or person.bot not in (None, header.bot):
            raise gone()
        if not ("author" in person.scopes or (terms and not conversation.is_draft and is_staff(person, terms))):
            raise gone()
        if header.user == person.user:
            return person
        tenant = staffing_of(conversation).get("tenant")
        if tenant is None and (theirs := person_in(conversation)):
            tenant = theirs.tenant
        if person.user != OWNER and (header.user == OWNER or tenant != person.tenant):
            raise gone()
        return person if tenant is None else replace(person, tenant=tenant)

    def is_support(self, person: Person) -> bool:
        return bool(self.support_roles) and ("author" in person.scopes or any(map(person.has_role, self.support_roles)))

    def require_support(self, person: Person) -> None:
        """Raises unless support may read chats on this hub, and the person is support staff or an author."""
        if not self.support_roles:
            raise Forbidden(phrase("support.switched_off"))
        if not self.is_support(person):
            raise Forbidden(phrase("support.role_needed", roles=", ".join(self.support_roles)))

    def require_reader(self, header: Header, person: Person) -> None:
        """Support staff may read any chat of their tenant. That gives them no way to act in it."""
        self.require_support(person)
        if header.kind != "chat" or person.bot not in (None, header.bot):
            raise gone()
        if person.user != OWNER and (header.user == OWNER or header.tenant != person.tenant):
            raise gone()

    def takeover(self, conversation: Conversation) -> Takeover | None:
        """The terms on which staff may take this conversation over now, or None if they may not."""
        header = conversation.header
        entry = self._library.find("bot", header.bot) if header.bot and header.kind == "chat" else None
        bot = entry and (entry.draft if conversation.is_draft else entry.published)
        if not isinstance(bot, Bot) or not (bot.takeover.web or THREAD_OF.get(conversation)):
            return None
        deleted = not conversation.is_draft and self._library.is_deleted("bot", header.bot, header.version)
        return None if deleted else bot.takeover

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
        uses_the_hub = bool(bot.chains()) or not all(map(_stays_in_page, bot.bindings))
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

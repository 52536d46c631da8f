"""Waiting calls that need someone outside their conversation, and who may decide on a call."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain

from tabwire.clock import Clock
from tabwire.core.conversations.calls import in_inbox
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import Tab
from tabwire.core.runs.conversations import Observer
from tabwire.core.runs.privacy import visible_call
from tabwire.person import Person
from tabwire.protocol import frames
from tabwire.protocol.events import CallChanged, Event
from tabwire.protocol.shapes import Approval, Ask, Call, Card, Shape
from tabwire.signals import Signal


class Waiting(Shape):
    """A card, with what is needed to work out who may decide on it."""

    card: Card
    user: str
    """Whose call it is: the conversation's user's, unless staff made it."""
    bot: str
    tenant: str
    asked_from: tuple[str, str] | None = None
    """The user and the origin, if a person asked in a page."""
    in_inbox: bool
    expires_at: int


def waiting_of(conversation: Conversation, call: Call) -> Waiting:
    asker = conversation.state.runs[call.run].person
    return Waiting(
        card=Card(conversation=conversation.id, requested_by=asker.name, call=call),
        user=asker.user if call.staff else conversation.header.user,
        bot=conversation.header.bot,
        tenant=asker.tenant,
        asked_from=(asker.user, asker.origin) if "approve" in asker.scopes else None,
        in_inbox=in_inbox(conversation, call),
        expires_at=conversation.logs.expires_at(conversation.header),
    )


class Inbox(Observer):
    def __init__(self, presence: Presence, clock: Clock) -> None:
        self._presence = presence
        self._clock = clock
        self._own: dict[str, dict[str, Waiting]] = {}
        """By conversation and call."""
        self._held: dict[str, Conversation] = {}
        self._remote: dict[str, dict[str, list[Waiting]]] = {}
        """Those of other nodes, by node and conversation."""
        self._counts: Counter[str] = Counter()
        """By user, since admission asks at every call."""
        self._sent: dict[Tab, list[Card]] = {}
        self.cards_changed: Signal[[str, list[Waiting]]] = Signal()
        """The cards of one of this node's conversations changed. It carries the conversation's id and its cards."""
        presence.tab_changed.subscribe(self._tab_changed)

    def may_decide(self, person: Person, waiting: Waiting) -> bool:
        call, own = waiting.card.call, person.user == waiting.user
        if person.bot not in (None, waiting.bot):
            return False
        if not isinstance(call.interrupt, Approval | Ask):
            return own
        if "approve" not in person.scopes:
            return False
        if isinstance(call.interrupt, Approval) and call.interrupt.role:
            return person.has_role(call.interrupt.role) and (person.kind == "owner" or person.tenant == waiting.tenant)
        app = self._presence.apps.get(call.app.id) if call.app else None
        if person.kind == "user" and call.app and not person.anywhere and person.origin != call.app.origin:
            # A user is the same on all of a tenant's origins, and a page can script its own chat.
            return own and app is not None and self._presence.may_pair(person, app)
        return own or (waiting.in_inbox and app is not None and app.tab.person.user == person.user)

    def cards(self, person: Person) -> list[Card]:
        now = self._clock()
        return [
            each.card.model_copy(
                update={
                    "call": visible_call(each.card.call, person),
                    "own": each.asked_from == (person.user, person.origin) or None,
                }
            )
            for each in self._all()
            if each.expires_at > now and self.may_decide(person, each)
        ]

    def count(self, user: str | None = None) -> int:
        return self._counts.total() if user is None else self._counts.get(user, 0)

    def own(self) -> dict[str, list[Waiting]]:
        return {conversation: list(cards.values()) for conversation, cards in self._own.items()}

    def listen(self, tab: Tab) -> None:
        self._sent[tab] = self.cards(tab.person)
        tab.send(frames.Inbox(cards=self._sent[tab]))

    def changed(self, conversation: Conversation, events: list[Event]) -> None:
        cards = dict(self._own.get(conversation.id, ()))
        for call in (event.call for event in events if isinstance(event, CallChanged)):
            if call.interrupt and call.id in conversation.state.waiting and in_inbox(conversation, call):
                cards[call.id] = waiting_of(conversation, call)
            else:
                cards.pop(call.id, None)
        if cards:  # Activity in the conversation postpones its cards' expiry.
            expiry = {"expires_at": conversation.logs.expires_at(conversation.header)}
            cards = {id: each.model_copy(update=expiry) for id, each in cards.items()}
        self._set(conversation, cards)

    def closed(self, conversation: Conversation) -> None:
        self._set(conversation, {})

    def set_remote(self, node: str, conversation: str, cards: list[Waiting]) -> None:
        known = self._remote.setdefault(node, {})
        self._recount(known.get(conversation, ()), cards)
        known[conversation] = cards
        if not cards:
            del known[conversation]
        self._push(self._affected_tabs(conversation, cards))

    def forget(self, node: str) -> None:
        if known := self._remote.pop(node, None):
            self._recount(chain(*known.values()), ())
            self._push(self._sent)

    def _recount(self, before: Iterable[Waiting], after: Iterable[Waiting]) -> None:
        self._counts.update(each.user for each in after)
        for each in before:
            self._counts[each.user] -= 1
            if not self._counts[each.user]:
                del self._counts[each.user]

    def _all(self) -> Iterable[Waiting]:
        own = (cards.values() for cards in self._own.values())
        return chain(*own, *(cards for node in self._remote.values() for cards in node.values()))

    def _set(self, conversation: Conversation, cards: dict[str, Waiting]) -> None:
        if cards == self._own.get(conversation.id, {}):
            return
        self._recount(self._own.get(conversation.id, {}).values(), cards.values())
        # The conversation is kept in memory, so that it notices when its app returns and can show its preview.
        self._own[conversation.id], self._held[conversation.id] = cards, conversation
        if not cards:
            del self._own[conversation.id], self._held[conversation.id]
        self.cards_changed.emit(conversation.id, list(cards.values()))
        self._push(self._affected_tabs(conversation.id, list(cards.values())))

    def _affected_tabs(self, conversation: str, cards: list[Waiting]) -> Iterable[Tab]:
        """The tabs that were sent a card of this conversation, or must be sent one now."""
        return (
            tab
            for tab, sent in self._sent.items()
            if any(card.conversation == conversation for card in sent)
            or any(self.may_decide(tab.person, each) for each in cards)
        )

    def _tab_changed(self, tab: Tab) -> None:
        if not tab.open:
            self._sent.pop(tab, None)
        elif self._own or self._remote:
            self._push(other for other in self._presence.onlookers(tab) if other in self._sent)

    def _push(self, tabs: Iterable[Tab]) -> None:
        for tab in list(tabs):
            if (cards := self.cards(tab.person)) != self._sent[tab]:
                self._sent[tab] = cards
                tab.send(frames.Inbox(cards=cards))

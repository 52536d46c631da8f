"""Keeping shared state keys the same across the apps of a group, while a chat has the group's conversation open."""

from collections.abc import Callable

from tabwire.core.conversations.conversation import Conversation
from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import App, Tab
from tabwire.core.runs.conversations import Observer
from tabwire.protocol.events import Event, GroupChanged
from tabwire.protocol.frames import Shared


class Sharing(Observer):
    def __init__(self, presence: Presence) -> None:
        self._presence = presence
        self._groups: dict[str, frozenset[str]] = {}
        """The ids of each followed conversation's apps."""
        self._conversations: dict[str, set[str]] = {}
        self.passed: list[Callable[[App, str], None]] = []
        """Told of each app that is handed a value, with the key."""
        presence.listeners.append(self._tab_changed)

    def changed(self, conversation: Conversation, events: list[Event]) -> None:
        if any(isinstance(event, GroupChanged) for event in events):
            self.closed(conversation)
            if conversation.subscribers.followers and len(conversation.state.members) > 1:
                self._groups[conversation.id] = frozenset(member.id for member in conversation.state.members)
                for id in self._groups[conversation.id]:
                    self._conversations.setdefault(id, set()).add(conversation.id)
                for app in filter(None, map(self._presence.apps.get, self._groups[conversation.id])):
                    self.published(app, app.shares)

    def closed(self, conversation: Conversation) -> None:
        for id in self._groups.pop(conversation.id, ()):
            self._conversations[id].discard(conversation.id)
            if not self._conversations[id]:
                del self._conversations[id]

    def published(self, app: App, keys: list[str]) -> None:
        """The latest change wins. A value that is passed on is no change, so nothing echoes."""
        ids = {id for conversation in self._conversations.get(app.ref.id, ()) for id in self._groups[conversation]}
        group = list(filter(None, map(self._presence.apps.get, ids)))
        for key in keys:
            sharers = [each for each in group if key in each.shares] if key in app.shares else []
            changed = [each for each in sharers if key in each.changed_at]
            source = max(changed, key=lambda each: each.changed_at[key], default=None)
            for other in sharers:
                if source and other.state.get(key) != (value := source.state.get(key)):
                    other.state[key], other.changed_at[key] = value, source.changed_at[key]
                    other.tab.send(Shared(app=other.ref.name, key=key, value=value, seen=other.rev))
                    for listener in self.passed:
                        listener(other, key)

    def _tab_changed(self, tab: Tab) -> None:
        for app in tab.apps.values():
            self.published(app, app.shares)

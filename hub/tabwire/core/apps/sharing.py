"""Keeping shared state keys the same across the apps of a group, while a chat has the group's conversation open."""

from tabwire.core.apps.apps import Apps
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import App, Tab
from tabwire.core.runs.conversations import Observer
from tabwire.protocol.events import Event, GroupChanged
from tabwire.protocol.frames import Shared
from tabwire.signals import Signal


class Sharing(Observer):
    def __init__(self, presence: Presence, apps: Apps) -> None:
        self._presence = presence
        self._groups: dict[str, frozenset[str]] = {}
        """The ids of each followed conversation's apps."""
        self._conversations: dict[str, set[str]] = {}
        self.copied: Signal[[App, str]] = Signal()
        """Another app's value for this key was copied into an app's state."""
        presence.tab_changed.subscribe(self._tab_changed)
        apps.published.subscribe(self._share)

    def changed(self, conversation: Conversation, events: list[Event]) -> None:
        if any(isinstance(event, GroupChanged) for event in events):
            self.closed(conversation)
            if conversation.subscribers.followers and len(conversation.state.members) > 1:
                self._groups[conversation.id] = frozenset(member.id for member in conversation.state.members)
                for id in self._groups[conversation.id]:
                    self._conversations.setdefault(id, set()).add(conversation.id)
                for app in filter(None, map(self._presence.apps.get, self._groups[conversation.id])):
                    self._share(app, app.shares)

    def closed(self, conversation: Conversation) -> None:
        for id in self._groups.pop(conversation.id, ()):
            self._conversations[id].discard(conversation.id)
            if not self._conversations[id]:
                del self._conversations[id]

    def _share(self, app: App, keys: list[str]) -> None:
        """The latest change wins. A copied value does not count as a change, so it is not copied back."""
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
                    self.copied.emit(other, key)

    def _tab_changed(self, tab: Tab) -> None:
        for app in tab.apps.values():
            self._share(app, app.shares)

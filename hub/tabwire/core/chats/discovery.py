"""Sending pages the apps that they may pair with and the state keys that they observe, whenever those change."""

import asyncio
from weakref import WeakKeyDictionary

from tabwire.core.apps.apps import Apps
from tabwire.core.chats.views import Views
from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import App, Tab
from tabwire.errors import TooLarge
from tabwire.messages import phrase
from tabwire.protocol import frames
from tabwire.protocol.frames import Observed
from tabwire.protocol.shapes import AppInfo

_MOST_OBSERVED = 256
_SECONDS_PER_APP = 50e-6
"""A list is sent again only after a pause that grows with its length, so that a crowd arriving costs linear time."""


class Discovery:
    def __init__(self, presence: Presence, views: Views, apps: Apps) -> None:
        self._views = views
        self._presence = presence
        self._sent: dict[Tab, list[AppInfo]] = {}
        self._observing: dict[Tab, dict[tuple[str, str], App | None]] = {}
        self._observers: WeakKeyDictionary[App, set[Tab]] = WeakKeyDictionary()
        self._due: set[Tab] = set()
        presence.tab_changed.subscribe(self._changed)
        apps.published.subscribe(self._published)

    def listen(self, tab: Tab) -> None:
        self._sent[tab] = self._apps(tab)
        tab.send(frames.Apps(apps=self._sent[tab]))

    def observe(self, tab: Tab, app: str, key: str) -> None:
        wanted = self._observing.setdefault(tab, {})
        if len(wanted) >= _MOST_OBSERVED:
            raise TooLarge(phrase("app.too_many_observed", most=_MOST_OBSERVED))
        self._track(tab, app, key)

    def _published(self, app: App, keys: list[str]) -> None:
        for tab in self._observers.get(app, ()):
            for (name, key), source in self._observing.get(tab, {}).items():
                if source is app and key in keys:
                    self._send(tab, name, key, app)

    def candidates(self, tab: Tab, wanted: str) -> list[App]:
        """The open apps with this name or id. Those in the tab's own page hide the rest."""
        apps = self._views.apps(tab.person).named(wanted)
        return [app for app in apps if tab.holds(app.tab)] or apps

    def _changed(self, changed: Tab) -> None:
        if not changed.open:
            self._sent.pop(changed, None)
            for app in filter(None, self._observing.pop(changed, {}).values()):
                self._observers.get(app, set()).discard(changed)
        for tab in self._presence.onlookers(changed):
            if tab not in self._due and (tab in self._sent or tab in self._observing):
                self._due.add(tab)
                asyncio.get_running_loop().call_later(
                    len(self._sent.get(tab, ())) * _SECONDS_PER_APP, self._refresh, tab
                )

    def _refresh(self, tab: Tab) -> None:
        self._due.discard(tab)
        if tab in self._sent and (apps := self._apps(tab)) != self._sent[tab]:
            self._sent[tab] = apps
            tab.send(frames.Apps(apps=apps))
        for (name, key), source in list(self._observing.get(tab, {}).items()):
            if next(iter(self.candidates(tab, name)), None) is not source:
                self._track(tab, name, key)

    def _track(self, tab: Tab, name: str, key: str) -> None:
        app = self._observing[tab][name, key] = next(iter(self.candidates(tab, name)), None)
        if app:
            self._observers.setdefault(app, set()).add(tab)
        self._send(tab, name, key, app)

    def _send(self, tab: Tab, name: str, key: str, app: App | None) -> None:
        value = self._views.apps(tab.person).state(app, key).get(key) if app else None
        tab.send(Observed(app=name, key=key, online=app is not None, value=value))

    def _apps(self, tab: Tab) -> list[AppInfo]:
        view = self._views.apps(tab.person)
        return [view.info(app, tab) for app in view.visible()]

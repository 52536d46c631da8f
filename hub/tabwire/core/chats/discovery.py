"""Keeping pages told of the apps that they may pair with, and of the state keys that they observe."""

import asyncio
from weakref import WeakKeyDictionary

from tabwire.core.chats.views import Views
from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import App, Tab
from tabwire.errors import TooLarge
from tabwire.protocol.frames import Apps, Observed
from tabwire.protocol.shapes import AppInfo

_MOST_OBSERVED = 256
_SECONDS_PER_APP = 50e-6
"""A list is sent again only after a pause that grows with its length, so that a crowd arriving costs linear time."""


class Discovery:
    def __init__(self, presence: Presence, views: Views) -> None:
        self._views = views
        self._presence = presence
        self._told: dict[Tab, list[AppInfo]] = {}
        self._observing: dict[Tab, dict[tuple[str, str], App | None]] = {}
        self._observers: WeakKeyDictionary[App, set[Tab]] = WeakKeyDictionary()
        self._due: set[Tab] = set()
        presence.listeners.append(self._changed)

    def listen(self, tab: Tab) -> None:
        self._told[tab] = self._apps(tab)
        tab.send(Apps(apps=self._told[tab]))

    def observe(self, tab: Tab, app: str, key: str) -> None:
        wanted = self._observing.setdefault(tab, {})
        if len(wanted) >= _MOST_OBSERVED:
            raise TooLarge(f"A page may observe {_MOST_OBSERVED} state keys.")
        self._point(tab, app, key)

    def published(self, app: App, keys: list[str]) -> None:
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
            self._told.pop(changed, None)
            for app in filter(None, self._observing.pop(changed, {}).values()):
                self._observers.get(app, set()).discard(changed)
        for tab in self._presence.onlookers(changed):
            if tab not in self._due and (tab in self._told or tab in self._observing):
                self._due.add(tab)
                asyncio.get_running_loop().call_later(len(self._told.get(tab, ())) * _SECONDS_PER_APP, self._tell, tab)

    def _tell(self, tab: Tab) -> None:
        self._due.discard(tab)
        if tab in self._told and (apps := self._apps(tab)) != self._told[tab]:
            self._told[tab] = apps
            tab.send(Apps(apps=apps))
        for (name, key), source in list(self._observing.get(tab, {}).items()):
            if next(iter(self.candidates(tab, name)), None) is not source:
                self._point(tab, name, key)

    def _point(self, tab: Tab, name: str, key: str) -> None:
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

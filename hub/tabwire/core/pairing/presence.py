"""The open tabs and apps that this node knows of, and the one rule for who may see and pair with an app."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable
from typing import TypeVar

from tabwire.core.pairing.tabs import App, Tab
from tabwire.core.subscriptions import tab_owner
from tabwire.errors import NotFound
from tabwire.messages import phrase
from tabwire.person import OWNER, Person
from tabwire.signals import Signal

T = TypeVar("T")
K = TypeVar("K")

_DEPARTURES_KEPT = 50_000
_RETURN_SECONDS = 3
_ANY_TAB = ""


class Presence:
    def __init__(self) -> None:
        self.tabs: dict[str, Tab] = {}
        self.apps: dict[str, App] = {}
        self.tab_changed: Signal[[Tab]] = Signal()
        """A tab's apps came, went or changed their commands."""
        self.relinked: Signal[[Iterable[str]]] = Signal()
        """These users have been put into circles."""
        self.subscribed_at: dict[str, float] = {}
        """With several nodes: since when this one has heard of each user's tabs."""
        self._circles: dict[str, str] = {}
        self._members: dict[str, set[str]] = {}
        self._by_circle: dict[str, set[Tab]] = {}
        self._frames: dict[Tab, set[Tab]] = {}
        self._left_at: OrderedDict[str, float] = OrderedDict()
        self._started_at = time.monotonic()
        self._watching: dict[str, set[Callable[[], None]]] = {}

    def add(self, tab: Tab) -> None:
        self.tabs[tab.id] = tab
        self._by_circle.setdefault(self.circle(tab.person), set()).add(tab)
        self.changed(tab)

    def remove(self, tab: Tab) -> None:
        if not tab.open:
            return
        tab.open = False
        tab.heard()
        del self.tabs[tab.id]
        _discard(self._by_circle, self.circle(tab.person), tab)
        for frame in self._frames.pop(tab, ()):
            frame.parent = None
        if tab.parent:
            _discard(self._frames, tab.parent, tab)
        for name in list(tab.apps):
            self._forget(tab.apps.pop(name))
        self.changed(tab)

    def declare(self, app: App) -> None:
        self.apps[app.ref.id] = app.tab.apps[app.ref.name] = app
        self._left_at.pop(app.ref.id, None)
        self.changed(app.tab)

    def retire(self, app: App) -> None:
        self._forget(app.tab.apps.pop(app.ref.name))
        self.changed(app.tab)

    def embed(self, frame: Tab, parent: Tab) -> None:
        if frame.parent:
            _discard(self._frames, frame.parent, frame)
        frame.parent = parent
        self._frames.setdefault(parent, set()).add(frame)
        self.changed(frame)

    def circle(self, person: Person) -> str:
        """A circle is the set of one person's visitor identities on sites that they have linked. This is its id."""
        user = tab_owner(person)
        return self._circles.get(user, user)

    def linked_with(self, user: str) -> set[str]:
        """All the users in this one's circle."""
        circle = self._circles.get(user, user)
        return {user, circle, *self._members.get(circle, ())}

    def circle_tabs(self, user: str) -> list[Tab]:
        return list(self._by_circle.get(self._circles.get(user, user), ()))

    def frames(self, tab: Tab) -> list[Tab]:
        return list(self._frames.get(tab, ()))

    def link(self, circles: dict[str, str]) -> None:
        """Put users into circles."""
        moved = [tab for user in circles for tab in self._by_circle.pop(self._circles.get(user, user), ())]
        for user, circle in circles.items():
            _discard(self._members, self._circles.get(user, user), user)
            self._members.setdefault(circle, set()).add(user)
        self._circles |= circles
        for tab in moved:
            self._by_circle.setdefault(self.circle(tab.person), set()).add(tab)
        for tab in moved:
            self.changed(tab)
        self.relinked.emit(circles)

    def may_pair(self, person: Person, app: App) -> bool:
        host, parent = app.tab.person, app.tab.parent
        if person.host:
            return False  # A tab that is bridged by the extension only offers commands.
        if person.user == OWNER:
            return self.circle(host) == OWNER or (person.local and host.local)
        if person.origin != host.origin and person.origin not in app.allow and not person.anywhere:
            return False
        return self.circle(person) == self.circle(host) or (parent is not None and parent.person.user == person.user)

    def visible(self, person: Person) -> list[App]:
        if person.user == OWNER and person.local:
            near: Iterable[Tab] = self.tabs.values()
        else:
            own = self._by_circle.get(self.circle(person), set())
            near = sorted(own.union(*(self._frames.get(tab, ()) for tab in own)), key=lambda tab: tab.opened_at)
        return [app for tab in near for app in tab.apps.values() if self.may_pair(person, app)]

    def own_tabs(self, person: Person) -> list[Tab]:
        return self.circle_tabs(tab_owner(person))

    def named(self, person: Person, wanted: str) -> list[App]:
        """The visible apps with this id or name."""
        if app := self.find(person, wanted):
            return [app]
        return [app for app in self.visible(person) if app.ref.name == wanted]

    async def await_return(self, person: Person, wanted: str) -> None:
        """Give an app with this id or name a moment to come back, if it has just left or the hub has just started."""
        if self.named(person, wanted):
            return
        left_at = next(
            (at for id, at in reversed(self._left_at.items()) if wanted in (id, name_of(id))), self._started_at
        )
        left_at = max(left_at, self.subscribed_at.get(person.user, left_at))
        await self.until(
            _ANY_TAB, lambda: self.named(person, wanted) or None, left_at + _RETURN_SECONDS - time.monotonic()
        )

    def onlookers(self, tab: Tab) -> set[Tab]:
        """The tabs that might see this one's apps."""
        circles = {OWNER, self.circle(tab.person), self.circle((tab.parent or tab).person)}
        return set().union(*(self._by_circle.get(circle, ()) for circle in circles))

    def in_page(self, tab: Tab) -> list[App]:
        """A page's own apps and those in its iframes."""
        frames = sorted(self._frames.get(tab, ()), key=lambda frame: frame.opened_at)
        return [app for each in (tab, *frames) for app in each.apps.values()]

    def find(self, person: Person, id: str) -> App | None:
        app = self.apps.get(id)
        return app if app and self.may_pair(person, app) else None

    def get(self, person: Person, id: str) -> App:
        if app := self.find(person, id):
            return app
        raise NotFound(phrase("pairing.app_unavailable"))

    def away_for(self, person: Person, app: str) -> float:
        """Seconds since the app was last here, or since this node could have known of it."""
        left_at = self._left_at.get(app, self._started_at)
        return time.monotonic() - max(left_at, self.subscribed_at.get(person.user, left_at))

    def watch(self, tab: str, watcher: Callable[[], None]) -> Callable[[], None]:
        """Call `watcher` whenever the tab with this id changes, until the returned function is called."""
        self._watching.setdefault(tab, set()).add(watcher)
        return lambda: _discard(self._watching, tab, watcher)

    async def until(self, tab: str, check: Callable[[], T | None], seconds: float) -> T | None:
        """Run `check` whenever this tab changes, and return its first result. Returns None after `seconds`."""
        if (found := check()) is not None or seconds <= 0:
            return found
        changed = asyncio.Event()
        unwatch = self.watch(tab, changed.set)
        try:
            async with asyncio.timeout(seconds):
                while (found := check()) is None:
                    await changed.wait()
                    changed.clear()
        except TimeoutError:
            return None
        finally:
            unwatch()
        return found

    def changed(self, tab: Tab) -> None:
        self.tab_changed.emit(tab)
        for watcher in [*self._watching.get(tab.id, ()), *self._watching.get(_ANY_TAB, ())]:
            watcher()

    def _forget(self, app: App) -> None:
        del self.apps[app.ref.id]
        self._left_at[app.ref.id] = time.monotonic()
        if len(self._left_at) > _DEPARTURES_KEPT:
            self._left_at.popitem(last=False)


def app_id(tab: str, name: str) -> str:
    return f"{tab}/{name}"


def tab_of(app: str) -> str:
    return app.partition("/")[0]


def name_of(app: str) -> str:
    return app.partition("/")[2]


def _discard(groups: dict[K, set[T]], key: K, item: T) -> None:
    if key in groups:
        groups[key].discard(item)
        if not groups[key]:
            del groups[key]

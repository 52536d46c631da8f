"""After a command has navigated, waiting until the new page or route has declared its commands and state.

A router changes the URL first and may load the route's code much later, and no browser event says when it is done. So
the wait is for what the route is expected to offer: what the app says it does, or else what it offered the last time.
Of a route that is not known, any new command is taken as the sign.
"""

import asyncio
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple
from weakref import WeakKeyDictionary

from tabwire.core.pairing.declarations import Command
from tabwire.core.pairing.groups import Groups
from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.routes import route_at
from tabwire.core.pairing.tabs import Tab
from tabwire.core.runs.run import Run, Stopped
from tabwire.protocol.frames import RouteChange

_POLL_SECONDS = 0.02
"""Published state wakes nobody who watches a tab, which keeps publishing cheap."""
_QUIET_SECONDS = 0.25
"""How long a page must have changed nothing more."""
_BRIEF_SECONDS = 1
"""The longest wait for a change that may never come, and for a page that never stops changing."""
_ROUTES_REMEMBERED = 200
_ID = re.compile(r"(?<=/)(\d+|(?:[^/\d]*\d){3}[^/]*)(?=/|$)")
"""A segment such as `7` or `INV-1042`. Paths that differ only in these belong to one route."""


class _AppContents(NamedTuple):
    commands: Mapping[str, Command]
    state_keys: tuple[str, ...]
    rev: int


Contents = dict[str, _AppContents]
"""What a tab offers at one moment, by app name."""
_Names = set[tuple[str, str, str]]


def contents_of(tab: Tab | None) -> Contents:
    apps = tab.apps.items() if tab else ()
    return {name: _AppContents(app.commands, tuple(app.state), app.rev) for name, app in apps}


def _names(contents: Contents) -> _Names:
    commands = {(app, "command", name) for app, each in contents.items() for name in each.commands}
    return commands | {(app, "state", key) for app, each in contents.items() for key in each.state_keys}


def _commands(contents: Contents) -> set[tuple[str, Command]]:
    return {(app, command) for app, each in contents.items() for command in each.commands.values()}


async def _until(done: Callable[[], object], seconds: float | None = None) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while not done():  # noqa: ASYNC110
                await asyncio.sleep(_POLL_SECONDS)


class Navigations:
    def __init__(self, presence: Presence, groups: Groups, seconds: float) -> None:
        self._presence = presence
        self._groups = groups
        self._seconds = seconds
        self._visited: WeakKeyDictionary[Tab, dict[str, _Names]] = WeakKeyDictionary()
        """What each route offered when the tab was last there."""

    async def await_document(self, run: Run, tab_id: str, load: str | None) -> None:
        """Wait for the page that replaces the one with this load id."""

        def arrived() -> Tab | None:
            tab = self._presence.tabs.get(tab_id)
            return tab if tab and tab.load != load and tab.apps else None

        with suppress(Stopped, TimeoutError):
            async with run.stoppable(self._seconds):
                await self._presence.until(tab_id, arrived, self._seconds)
                await self._quiet(tab_id)
        if tab := arrived():
            self._pair(run, tab, without={})

    async def await_route(self, run: Run, tab_id: str, change: RouteChange, before: Contents | None) -> None:
        """Wait for a route within the page. `before` is what the tab offered before the call, if that is known."""
        if (tab := self._presence.tabs.get(tab_id)) is None:
            return
        if before is None:
            before = contents_of(tab)
        else:
            self._remember(tab, change.left, before)
        with suppress(Stopped):
            with suppress(TimeoutError):
                async with run.stoppable(self._seconds):
                    await self._loaded(tab, change, before)
                    await _until(lambda: self._now(tab_id) != before, _BRIEF_SECONDS)
                    await self._quiet(tab_id)
            self._remember(tab, change.entered, self._now(tab_id))
        if tab := self._presence.tabs.get(tab_id):
            self._pair(run, tab, without=before)

    async def _loaded(self, tab: Tab, change: RouteChange, before: Contents) -> None:
        if (described := _described(tab, change.entered)) is not None:
            return await _until(lambda: described <= _names(self._now(tab.id)))
        if _route_of(change.left) == _route_of(change.entered):
            return None
        last_time = self._visited.get(tab, {}).get(_route_of(change.entered))
        kept, names_before = _commands(before), _names(before)

        def has_commands() -> bool:
            now = self._now(tab.id)
            kept.intersection_update(offered := _commands(now))  # One that goes and comes back is the new route's.
            return bool(offered - kept) or (last_time is not None and last_time <= _names(now))

        # New state alone may be a route with no commands, or a layout that is still loading its route.
        await _until(lambda: has_commands() or _names(self._now(tab.id)) - names_before)
        return await _until(has_commands, 2 * _BRIEF_SECONDS)

    async def _quiet(self, tab_id: str) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_BRIEF_SECONDS):
                last = None
                while last != (last := self._now(tab_id)):  # noqa: ASYNC110
                    await asyncio.sleep(_QUIET_SECONDS)

    def _now(self, tab_id: str) -> Contents:
        return contents_of(self._presence.tabs.get(tab_id))

    def _remember(self, tab: Tab, address: str, contents: Contents) -> None:
        visited = self._visited.setdefault(tab, {})
        visited[_route_of(address)] = _names(contents)
        if len(visited) > _ROUTES_REMEMBERED:
            del visited[next(iter(visited))]

    def _pair(self, run: Run, tab: Tab, without: Contents) -> None:
        """The conversation goes on with the apps that have appeared in its tab."""
        apps = [app for name, app in tab.apps.items() if name not in without]
        if apps := [app for app in apps if self._presence.may_pair(run.person, app)]:
            self._groups.adopt(run.conversation, apps, take_over=True)


def _route_of(address: str) -> str:
    return _ID.sub(":id", address)


def _described(tab: Tab, address: str) -> _Names | None:
    """The commands that the tab's apps say this route has. None if they do not say."""
    routes = {name: route_at(app.routes, address) for name, app in tab.apps.items()}
    listed = {app: route.commands for app, route in routes.items() if route and route.commands is not None}
    return {(app, "command", name) for app, names in listed.items() for name in names} if listed else None

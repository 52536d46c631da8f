"""Tabs arriving and leaving, and what their apps declare and publish."""

import time

from tabwire.clock import Clock
from tabwire.core.admission.admission import Admission
from tabwire.core.apps.catalog import AUTHORS, LOCAL_PAGES, Catalog
from tabwire.core.pairing.declarations import Allowance, Command, memory_in_use, read_declarations
from tabwire.core.pairing.presence import Presence, app_id
from tabwire.core.pairing.routes import read_routes
from tabwire.core.pairing.tabs import App, Tab, Wire
from tabwire.errors import NotFound, TooLarge
from tabwire.limits import Limits
from tabwire.messages import phrase
from tabwire.person import OWNER, Person
from tabwire.protocol.frames import CloseCode, Declare, Declared, Hello, Publish
from tabwire.protocol.shapes import AppRef, Problem
from tabwire.signals import Signal
from tabwire.values import digest, new_id
from tabwire.workers.pool import Workers

_PROBE_SECONDS = 1
_CROWDED_SHARE = 1 / 32
"""The share of `declared_bytes` that a visitor gets while all declarations together take over twice that limit."""


class Apps:
    def __init__(
        self, presence: Presence, catalog: Catalog, workers: Workers, admission: Admission, clock: Clock, limits: Limits
    ) -> None:
        self._presence = presence
        self._catalog = catalog
        self._workers = workers
        self._admission = admission
        self._clock = clock
        self._limits = limits
        self.published: Signal[[App, list[str]]] = Signal()
        """These keys of an app's state have changed."""

    async def arrive(self, person: Person, hello: Hello, wire: Wire) -> tuple[Tab, str]:
        """Returns the new tab, which is not yet in `Presence`, and the instance id that the page must use."""
        instance = hello.instance
        old = self._presence.tabs.get(self._tab_id(person, instance))
        if old and old.load != hello.load and not hello.reloaded:
            # A duplicated tab has its original's sessionStorage. An original that is frozen cannot answer, and must
            # keep its pairings all the same, so only a socket that closes makes this a reload.
            await old.answers(self._clock(), _PROBE_SECONDS)
            old = self._presence.tabs.get(old.id)
            if old and old.load != hello.load:
                instance = new_id()
        self.replace(id := self._tab_id(person, instance))
        return Tab(id, hello.load, person, wire, wants_receipts=hello.receipts), instance

    def replace(self, id: str) -> None:
        """Close the old socket of a tab that has reconnected."""
        if old := self._presence.tabs.get(id):
            self._presence.remove(old)
            old.wire.close(CloseCode.REPLACED, "This tab has connected again.")

    async def declare(self, tab: Tab, frame: Declare) -> None:
        if frame.app not in tab.apps and len(tab.apps) >= self._limits.apps_per_tab:
            raise TooLarge(phrase("app.too_many", most=self._limits.apps_per_tab))
        commands, problems = await self._workers.in_thread(tab.person, lambda: self._read(tab, frame))
        if not tab.open:
            return
        ref = AppRef(id=app_id(tab.id, frame.app), name=frame.app, title=frame.title, origin=tab.person.origin)
        app = tab.apps.get(frame.app) or App(tab, ref)
        app.ref, app.page_title, app.allow, app.shares = ref, frame.page_title, frame.allow, frame.shares
        app.routes, faults = read_routes(frame.routes or [])
        app.commands, app.problems = commands, problems + faults
        app.withdrawn_undos = frame.withdrawn_undos
        try:
            if frame.state is not None:
                app.rev = frame.rev
                app.update(frame.state, list(app.state), self._limits, self._admission.state)
        finally:
            self._presence.declare(app)
            if self._is_authors(tab.person):
                self._catalog.record(app, AUTHORS)
            elif tab.person.local:
                self._catalog.record(app, LOCAL_PAGES)
            tab.send(Declared(app=frame.app, id=ref.id, problems=app.problems))

    def _read(self, tab: Tab, frame: Declare) -> tuple[dict[str, Command], list[Problem]]:
        """One person's jobs run one at a time, so this counts what their other tabs declared while it was queued."""
        person, most = tab.person, float(self._limits.declared_bytes)
        seconds = self._workers.longest_job(person)
        apps = [app for each in self._presence.own_tabs(person) for app in list(each.apps.values())]
        held = [each for app in apps if app is not tab.apps.get(frame.app) for each in app.commands.values()]
        if person.kind == "visitor" and memory_in_use() > 2 * most:  # Anyone can become many visitors.
            most *= _CROWDED_SHARE
        return read_declarations(frame.commands, self._limits.commands_per_app, Allowance(most, seconds, held))

    def _is_authors(self, person: Person) -> bool:
        """An author's own tab, or a page in a browser that the owner has linked."""
        linked = person.kind == "visitor" and self._presence.circle(person) == OWNER
        return linked or "author" in person.scopes

    def retire(self, tab: Tab, name: str) -> None:
        if app := tab.apps.get(name):
            self._presence.retire(app)

    def publish(self, tab: Tab, frame: Publish) -> None:
        app = tab.apps.get(frame.app)
        if app is None:
            raise NotFound(phrase("app.not_declared", app=frame.app))
        if frame.rev <= app.rev:
            return  # A repeated frame.
        app.rev = frame.rev
        keys = [*frame.values, *frame.removed]
        try:
            app.update(frame.values, frame.removed, self._limits, self._admission.state)
        finally:
            self._admission.count_state(tab)
            app.changed_at |= {key: time.monotonic() for key in keys if key in app.shares}
            self.published.emit(app, keys)

    def _tab_id(self, person: Person, instance: str) -> str:
        """The user and origin are part of the id, so nobody can take over a tab by claiming its instance id."""
        return digest([person.user, person.origin, instance])[:16]

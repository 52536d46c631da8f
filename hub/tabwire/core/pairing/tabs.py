"""An open tab, and the apps in it."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from tabwire.core.pairing.declarations import Command
from tabwire.errors import TooLarge
from tabwire.limits import MIB, Limits
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol.frames import CloseCode, Declare, HubFrame, Ping
from tabwire.protocol.shapes import AppDetail, AppInfo, AppRef, Problem, Route
from tabwire.values import JsonObject, size_of


class Wire(Protocol):
    def send(self, frame: HubFrame | JsonObject) -> None:
        """A frame on every call's path may be given as it goes on the wire, which spares validating it."""

    def close(self, code: CloseCode, reason: str) -> None: ...

    async def drained(self) -> None:
        """Wait until what has been sent is on its way."""


class Tab:
    """One socket of one page load. A tab that connects again is a new object with the same id."""

    def __init__(self, id: str, load: str, person: Person, wire: Wire, *, wants_receipts: bool = False) -> None:
        self.id = id
        self.load = load
        self.person = person
        self.wire = wire
        self.send = wire.send
        self.apps: dict[str, App] = {}
        self.parent: Tab | None = None
        """The page that holds this one in an iframe, once it has shown a ticket."""
        self.open = True
        self.wants_receipts = wants_receipts
        self.opened_at = self.heard_at = time.monotonic()
        self._listening: asyncio.Future[None] | None = None

    def heard(self) -> None:
        self.heard_at = time.monotonic()
        if self._listening:
            self._listening.set_result(None)
            self._listening = None

    async def answers(self, now: int, seconds: float) -> bool:
        """Whether the page is there and awake."""
        if self.open and self._listening is None:
            self._listening = asyncio.get_running_loop().create_future()
            self.send(Ping(now=now))
        if not self._listening:
            return False
        done, _ = await asyncio.wait([self._listening], timeout=seconds)
        return bool(done) and self.open

    def state_bytes(self, without: "App | None" = None) -> int:
        return sum(sum(app.sizes.values()) for app in self.apps.values() if app is not without)

    def holds(self, other: "Tab") -> bool:
        return other is self or other.parent is self


@dataclass(eq=False, slots=True, weakref_slot=True)
class App:
    tab: Tab
    ref: AppRef
    page_title: str = ""
    allow: list[str] = field(default_factory=list)
    shares: list[str] = field(default_factory=list)
    commands: dict[str, Command] = field(default_factory=dict)
    routes: list[Route] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    state: JsonObject = field(default_factory=dict)
    rev: int = 0
    withdrawn_undos: list[str] | None = None
    """None for a client that does not check its undos for later changes."""
    changed_at: dict[str, float] = field(default_factory=dict)
    """When each state key last changed, which decides whose value a group shares."""
    busy_ms: int = 0
    """The time that the calls now in its queue may take."""
    sizes: dict[str, int] = field(default_factory=dict)

    def update(self, values: JsonObject, removed: list[str], limits: Limits, admit: Callable[[Tab, int], None]) -> None:
        """Past a limit the keys are dropped, since their old values would now be false.

        `admit` may refuse the size that the state of all the tab's apps would have.
        """
        for key in [*removed, *values]:
            self.sizes.pop(key, None)
        sizes = self.sizes | {key: len(key) + size_of(value) for key, value in values.items()}
        size = sum(sizes.values())
        try:
            if len(sizes) > limits.state_keys or size > limits.state_bytes:
                most = f"{limits.state_keys} keys and {limits.state_bytes // MIB} MiB"
                raise TooLarge(phrase("app.state_too_large", app=self.ref.name, most=most))
            admit(self.tab, size + self.tab.state_bytes(without=self))
        except TooLarge:
            removed = [*removed, *values]
            raise
        finally:
            for key in removed:
                self.state.pop(key, None)
        self.sizes = sizes
        self.state |= values

    def declaration(self) -> Declare:
        """The frame that would make this app as it is now."""
        about = {"app": self.ref.name, "title": self.ref.title, "page_title": self.page_title}
        commands = [command.declaration for command in self.commands.values()]
        lists = {"allow": self.allow, "shares": self.shares, "commands": commands, "routes": self.routes}
        return Declare(**about, **lists, state=self.state, rev=self.rev, withdrawn_undos=self.withdrawn_undos)

    def info(self, listener: Tab | None) -> AppInfo:
        return AppInfo(
            **vars(self.ref),
            tab=self.tab.id,
            load=self.tab.load,
            page_title=self.page_title,
            commands=len(self.commands),
            here=listener is not None and listener.holds(self.tab),
            withdrawn_undos=self.withdrawn_undos or None,
        )

    def detail(self, listener: Tab | None) -> AppDetail:
        declarations = [command.declaration for command in self.commands.values()]
        return AppDetail(
            **vars(self.info(listener)), declarations=declarations, problems=self.problems, state=self.state
        )

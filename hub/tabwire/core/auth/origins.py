"""Which hosts and origins may reach the hub."""

from collections import OrderedDict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from sqlalchemy import delete, select

from tabwire.core.definitions.origins import ANY_PORT, is_loopback, origin_of
from tabwire.errors import Conflict, Forbidden, Invalid
from tabwire.messages import phrase
from tabwire.person import PROGRAM
from tabwire.signals import Signal
from tabwire.store.database import Database
from tabwire.store.rows import Insert
from tabwire.store.tables.access import origins

ARRIVAL = "tabwire.arrival"
"""The key under which the guard stores the `Arrival` in an ASGI scope."""

_ALLOW = Insert(origins, update=("for_bots",))
_WAITING_KEPT = 100


@dataclass(frozen=True, slots=True)
class Arrival:
    """Where a request came from, as far as its headers can be trusted."""

    kind: Literal["program", "hub", "host", "extension", "site"]
    """`host` is the origin of an app that the hub is mounted in, which its own pages then share."""
    origin: str
    local: bool
    visitors: bool = False
    """Whether someone with no token is let in."""


class Origins:
    def __init__(
        self,
        database: Database,
        configured: Iterable[str],
        public_url: str | None,
        *,
        local: bool,
        mounted: bool,
        anonymous: Collection[str] | None,
    ) -> None:
        """`anonymous` are the origins that take visitors. None means all that are allowed."""
        self._mounted = mounted
        self._anonymous = anonymous
        self._database = database
        self._public = origin_of(public_url) if public_url else None
        self.local = local
        self.configured = frozenset(configured)
        """Allowed by a setting. These cannot be removed in the Studio."""
        self.stored: set[str] = set()
        self.waiting: OrderedDict[str, None] = OrderedDict()
        """Origins that were refused, listed so that an admin can allow them."""
        self.turned_away: Signal[[str]] = Signal()
        """A page of this origin was refused."""
        self.withdrawn: Signal[[str]] = Signal()
        """This origin is no longer allowed."""

    async def load(self) -> None:
        """Calling it again picks up what another node changed."""
        before = set(self.stored)
        now = {row["origin"] for row in await self._database.rows(select(origins))}
        if self.stored == before:
            self.stored = now
            for origin in now - before:
                self.waiting.pop(origin, None)
            for origin in before - now:
                self.withdrawn.emit(origin)

    def check_host(self, host: str) -> None:
        """Refuse an unknown Host header, which guards against DNS rebinding."""
        name = _hostname(f"//{host}")
        if not is_loopback(name) and (self._public is None or name != _hostname(self._public)):
            raise Forbidden(phrase("origin.unknown_host"))

    def admit(self, host: str, origin: str | None, *, forwarded: bool) -> Arrival:
        local = self.local and not forwarded
        if origin is None:
            return Arrival("program", PROGRAM, local)
        anonymous = self._anonymous is None or origin in self._anonymous
        if origin == self._public or (origin == f"http://{host}" and is_loopback(_hostname(origin))):
            visitors = anonymous and (local or origin in self.configured)
            return Arrival("host", origin, local, visitors) if self._mounted else Arrival("hub", origin, local)
        if origin.startswith("chrome-extension://"):
            return Arrival("extension", origin, local)
        if origin in self.configured or origin in self.stored or (local and is_loopback(_hostname(origin))):
            return Arrival("site", origin, local, anonymous)
        if origin == "null":
            raise Forbidden(phrase("origin.missing"))
        if origin.startswith(("http://", "https://")) and len(origin) < 300:
            self.keep_waiting(origin)
            self.turned_away.emit(origin)
        raise Forbidden(phrase("origin.not_allowed", origin=origin[:300]))

    def allows(self, origin: str) -> bool:
        """Whether its pages may connect. `origin` may stand for any port of this machine."""
        known = origin == self._public or origin in self.configured or origin in self.stored
        return known or origin.endswith(ANY_PORT) or (self.local and is_loopback(_hostname(origin)))

    def keep_waiting(self, origin: str) -> None:
        self.waiting[origin] = None
        if len(self.waiting) > _WAITING_KEPT:
            self.waiting.popitem(last=False)

    async def allow(self, url: str, *, for_bots: bool = False) -> str:
        try:
            origin = origin_of(url)
        except ValueError as error:
            raise Invalid(phrase("origin.invalid", error=error)) from None
        await self._database.insert([(_ALLOW, (origin, for_bots))])
        self.stored.add(origin)
        self.waiting.pop(origin, None)
        return origin

    async def allowed_for_bots(self) -> set[str]:
        return {row["origin"] for row in await self._database.rows(select(origins).where(origins.c.for_bots))}

    async def withdraw(self, origin: str) -> None:
        if origin in self.configured:
            raise Conflict(phrase("origin.set_by_settings", origin=origin))
        await self._database.execute(delete(origins).where(origins.c.origin == origin))
        self.stored.discard(origin)
        self.waiting.pop(origin, None)
        self.withdrawn.emit(origin)


def _hostname(url: str) -> str | None:
    try:
        return urlsplit(url).hostname
    except ValueError:
        return None

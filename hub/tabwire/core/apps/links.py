"""How pages on different sites come to see each other: a code that a person types, or a ticket passed to an iframe."""

import secrets
import time
from collections import OrderedDict
from collections.abc import Callable

from sqlalchemy import Connection, select, update

from tabwire.core.admission.admission import Admission
from tabwire.core.auth.credentials import Credentials
from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import Tab
from tabwire.errors import Elsewhere, Forbidden, Invalid, NotFound
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.signals import Signal
from tabwire.store.database import Database
from tabwire.store.locks import lock_on
from tabwire.store.rows import Insert
from tabwire.store.tables.access import links

_LINK = Insert(links, update=("circle",))
_CODE_SECONDS = 300
_TICKET_SECONDS = 60
_CODES_PER_MINUTE = 20
_TICKETS_PER_MINUTE = 600


class Links:
    def __init__(
        self,
        database: Database,
        presence: Presence,
        credentials: Credentials,
        admission: Admission,
        node: str,
        nodes: Callable[[], set[str]],
    ) -> None:
        """`nodes` returns the nodes that can be reached now. A ticket is kept by the node that issued it."""
        self._nodes = nodes
        self._node = node
        self._database = database
        self._presence = presence
        self._credentials = credentials
        self._admission = admission
        self._tickets: OrderedDict[str, tuple[float, Tab, str]] = OrderedDict()
        self.linked: Signal[[dict[str, str]]] = Signal()
        """Visitors were linked. It carries the circle that each is now in."""
        self.embedded: Signal[[Tab, Tab]] = Signal()
        """The first tab has proved that it is an iframe in the second."""

    async def load(self) -> None:
        self._presence.link({row["user"]: row["circle"] for row in await self._database.rows(select(links))})

    async def forget(self, user: str | None) -> None:
        """Catch up with an erasure, which has taken this user out of their circle."""
        await self.load()
        if user:
            self._presence.link({user: user})

    async def issue_code(self, person: Person) -> str:
        self._check(person)
        return await self._credentials.issue_code("link", _CODE_SECONDS, [person.user, person.origin])

    async def redeem_code(self, person: Person, code: str) -> str:
        self._check(person)
        user, origin = await self._credentials.redeem_code("link", code)
        if user == person.user:
            raise Invalid(phrase("link.code_from_same_site"))
        old = self._presence.circle(person)

        def store(connection: Connection) -> dict[str, str]:
            circle = connection.scalar(select(links.c.circle).where(links.c.user == user)) or user
            connection.execute(update(links).where(links.c.circle == old).values(circle=circle))
            _LINK.execute(connection, [(user, circle), (person.user, circle)])
            return dict.fromkeys(connection.scalars(select(links.c.user).where(links.c.circle == circle)), circle)

        circles = await self._database.transact(store, lock_on("links"))
        self._presence.link(circles)
        self.linked.emit(circles)
        return str(origin)

    def issue_ticket(self, parent: Tab, origin: str) -> str:
        self._admission.attempt(parent.person, "iframe tickets", _TICKETS_PER_MINUTE)
        now = time.monotonic()
        while self._tickets and next(iter(self._tickets.values()))[0] < now:
            self._tickets.popitem(last=False)
        ticket = f"{self._node}.{secrets.token_urlsafe(24)}"
        self._tickets[ticket] = now + _TICKET_SECONDS, parent, origin
        return ticket

    def redeem_ticket(self, frame: Tab, ticket: str) -> None:
        if (node := ticket.partition(".")[0]) != self._node and node in self._nodes():
            raise Elsewhere(node)
        until, parent, origin = self._tickets.pop(ticket, (0, frame, ""))
        if until < time.monotonic() or origin != frame.person.origin or not parent.open or parent is frame:
            raise NotFound(phrase("link.bad_ticket"))
        self._presence.embed(frame, parent)
        self.embedded.emit(frame, parent)

    def _check(self, person: Person) -> None:
        if person.kind != "visitor" or person.host:
            raise Forbidden(phrase("link.only_visitors"))
        self._admission.attempt(person, "link codes", _CODES_PER_MINUTE)

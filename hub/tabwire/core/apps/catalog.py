"""The commands that authors bind from, kept while their apps are closed.

It takes what an author's own tab declares, what an author accepts, and on a local hub what this machine's pages
declare.
"""

import asyncio
from collections import Counter
from dataclasses import dataclass

from sqlalchemy import Connection, delete, func, select

from tabwire.clock import Clock
from tabwire.core.pairing.tabs import App
from tabwire.errors import TooLarge
from tabwire.limits import MIB
from tabwire.messages import phrase
from tabwire.protocol.shapes import Declaration
from tabwire.store.database import Database
from tabwire.store.rows import Insert, Write
from tabwire.store.tables.definitions import catalog
from tabwire.values import dumps

_UPSERT = Insert(catalog, update=("app_title", "declaration", "seen_at"))
_REFRESH_SECONDS = 3600
_ORIGINS_WORTH = 4
"""The whole catalog may be this many times the size of one origin's part."""


@dataclass(frozen=True, slots=True)
class Room:
    """How far one origin's part of the catalog may be filled."""

    commands: int
    bytes: int


AUTHORS = Room(20_000, 16 * MIB)
LOCAL_PAGES = Room(4_000, 4 * MIB)
"""A lower limit, so that local pages cannot use up the room that authors need."""


@dataclass(frozen=True, slots=True)
class Seen:
    origin: str
    app: str
    app_title: str
    declaration: Declaration
    seen_at: int
    bytes: int


class Catalog:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._by_app: dict[tuple[str, str], dict[str, Seen]] = {}
        self._counts: Counter[str] = Counter()
        self._bytes: Counter[str] = Counter()
        self._stamp: dict[str, object] = {}

    async def load(self) -> None:
        """Calling it again picks up what an author accepted or forgot on another node."""
        summary = select(func.count().label("rows"), func.sum(catalog.c.seen_at).label("times"))
        if (stamp := dict((await self._database.rows(summary))[0])) == self._stamp:
            return
        stored = await self._database.read(_stored)
        self._stamp, self._by_app, self._counts, self._bytes = stamp, {}, Counter(), Counter()
        for seen in stored:
            self._put(seen)

    def all(self) -> list[Seen]:
        return [seen for _, origins in sorted(self._by_app.items()) for seen in origins.values()]

    def find(self, app: str, command: str, origins: list[str]) -> Seen | None:
        """The most recent declaration from any of the origins. No origins means all."""
        sightings = self._by_app.get((app, command), {}).values()
        return max((s for s in sightings if not origins or s.origin in origins), key=lambda s: s.seen_at, default=None)

    def lacks(self, app: App) -> int:
        """How many of an open app's commands are missing from the catalog, or differ from it."""
        known = ((self._known(app, name), command) for name, command in app.commands.items())
        return sum(seen is None or seen.declaration != command.declaration for seen, command in known)

    def record(self, app: App, room: Room) -> None:
        """Store as many of the app's commands as fit."""
        if taken := self._fitting(app, room):
            for seen, _ in taken:
                self._put(seen)
            # A failed write is harmless: the app declares its commands again.
            self._store(taken).add_done_callback(lambda write: write.exception())

    async def accept(self, app: App) -> None:
        """Store all of the app's commands, or none."""
        taken = self._fitting(app, AUTHORS, whole=True)
        await self._store(taken)
        for seen, _ in taken:
            self._put(seen)

    async def forget(self, origin: str, app: str) -> None:
        await self._database.execute(delete(catalog).where(catalog.c.origin == origin, catalog.c.app == app))
        for key in [key for key, origins in self._by_app.items() if key[0] == app and origin in origins]:
            self._counts[origin] -= 1
            self._bytes[origin] -= self._by_app[key].pop(origin).bytes
            if not self._by_app[key]:
                del self._by_app[key]

    def _known(self, app: App, command: str) -> Seen | None:
        return self._by_app.get((app.ref.name, command), {}).get(app.ref.origin)

    def _fitting(self, app: App, room: Room, *, whole: bool = False) -> list[tuple[Seen, str]]:
        """The commands that are new, changed or last seen long ago, each with its text."""
        origin, now, taken = app.ref.origin, self._clock(), []
        places = min(room.commands - self._counts[origin], room.commands * _ORIGINS_WORTH - self._counts.total())
        space = min(room.bytes - self._bytes[origin], room.bytes * _ORIGINS_WORTH - self._bytes.total())
        for name, command in app.commands.items():
            known = self._known(app, name)
            if known and known.declaration == command.declaration and now - known.seen_at < _REFRESH_SECONDS * 1000:
                continue
            text = _text(command.declaration)
            growth = len(text) - (known.bytes if known else 0)
            if (known or places > 0) and growth <= max(space, 0):
                places, space = places - (known is None), space - growth
                taken.append((Seen(origin, app.ref.name, app.ref.title, command.declaration, now, len(text)), text))
            elif whole:
                raise TooLarge(
                    phrase(
                        "app.catalog_full", commands=room.commands, mib=room.bytes // MIB, origins_worth=_ORIGINS_WORTH
                    )
                )
        return taken

    def _store(self, taken: list[tuple[Seen, str]]) -> asyncio.Future[None]:
        writes: list[Write] = [
            (_UPSERT, (seen.origin, seen.app, seen.declaration.name, seen.app_title, text, seen.seen_at))
            for seen, text in taken
        ]
        return self._database.insert(writes)

    def _put(self, seen: Seen) -> None:
        origins = self._by_app.setdefault((seen.app, seen.declaration.name), {})
        old = origins.get(seen.origin)
        self._counts[seen.origin] += old is None
        self._bytes[seen.origin] += seen.bytes - (old.bytes if old else 0)
        origins[seen.origin] = seen


def _text(declaration: Declaration) -> str:
    return dumps(declaration.model_dump(exclude_defaults=True))


def _stored(connection: Connection) -> list[Seen]:
    found = []
    for row in connection.execute(select(catalog)):
        declaration = Declaration.model_validate(row.declaration)
        found.append(Seen(row.origin, row.app, row.app_title, declaration, row.seen_at, len(_text(declaration))))
    return found

"""The idempotency keys of erased users. Only digests are kept, by which a retry is refused and not run again."""

from collections.abc import Sequence

from sqlalchemy import delete, select

from tabwire.clock import DAY, now
from tabwire.errors import Conflict
from tabwire.messages import phrase
from tabwire.store.database import Database
from tabwire.store.rows import Insert
from tabwire.store.tables.conversations import call_keys, erased_keys
from tabwire.values import digest

_KEY = Insert(erased_keys, update=("expires_at",))
_AT_ONCE = 1000


def outcome_erased() -> Conflict:
    return Conflict(phrase("call.outcome_gone"))


class ErasedKeys:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.any = False
        """While there are none, calls skip the look-up."""
        self._loads = 0

    async def load(self) -> None:
        self._loads = load = self._loads + 1
        found = await self._database.scalar(select(erased_keys.c.id).limit(1)) is not None
        self.any = found or (self.any and load != self._loads)  # An older read must not undo a newer one.

    async def announce(self) -> None:
        """Before an erasure, so that each node that loads from now on looks for the keys that it will leave."""
        await self._database.insert([(_KEY, ("", now() + DAY))])

    async def keep(self, key: str, until: int) -> None:
        await self._database.insert([(_KEY, (digest(key), until))])

    async def keep_calls_of(self, conversation: str, until: int) -> None:
        place = call_keys.c.seq, call_keys.c.id
        first = query = select(*place).where(call_keys.c.conversation == conversation).order_by(*place).limit(_AT_ONCE)
        while rows := await self._database.rows(query):
            await self._database.insert([(_KEY, (digest(row["id"]), until)) for row in rows])
            seq, id = rows[-1].values()
            query = first.where(call_keys.c.seq >= seq, (call_keys.c.seq > seq) | (call_keys.c.id > id))

    async def among(self, keys: Sequence[str]) -> set[str]:
        if not self.any:
            return set()
        by_digest = {digest(key): key for key in keys}
        rows = await self._database.look_up("SELECT id FROM erased_keys WHERE id IN", list(by_digest))
        return {by_digest[id] for (id,) in rows}

    async def sweep(self, now: int) -> None:
        expired = select(erased_keys.c.id).where(erased_keys.c.expires_at <= now).limit(_AT_ONCE)
        while self.any and await self._database.execute(delete(erased_keys).where(erased_keys.c.id.in_(expired))):
            pass
        await self.load()

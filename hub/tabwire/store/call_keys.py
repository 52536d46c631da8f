"""The idempotency keys of direct calls. A key belongs to its user, and its primary key is what stops a second run."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import delete, select

from tabwire.store.database import Database
from tabwire.store.rows import Insert
from tabwire.store.tables.conversations import call_keys

CALL_KEY = Insert(call_keys)


class UsedKey(NamedTuple):
    conversation: str
    call: str
    request: str
    """The digest of the request that first used the key. Empty for a call from format 0001, which kept none."""


class CallKeys:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def find(self, keys: Sequence[str]) -> dict[str, UsedKey]:
        """Those of the keys that have been used."""
        rows = await self._database.look_up("SELECT id, conversation, call, request FROM call_keys WHERE id IN", keys)
        return {id: UsedKey(*used) for id, *used in rows}

    async def any_from_format_0001(self) -> bool:
        return (
            await self._database.scalar(select(call_keys.c.id).where(call_keys.c.id.between("0", "0z")).limit(1))
            is not None
        )

    async def release(self, used: UsedKey) -> None:
        own = (call_keys.c.conversation == used.conversation) & (call_keys.c.call == used.call)
        await self._database.execute(delete(call_keys).where(own))

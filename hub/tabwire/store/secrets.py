"""Named secrets, encrypted at rest. The key is kept outside the database, so a copy of that reveals none."""

import base64
import hashlib
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import delete, select

from tabwire.clock import Clock
from tabwire.errors import NotFound, StorageError
from tabwire.messages import phrase
from tabwire.store.database import Database
from tabwire.store.rows import Insert
from tabwire.store.tables.access import secrets

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

_SET = Insert(secrets, update=("value", "updated_at"))


class Secrets:
    def __init__(self, database: Database, key: Path | str, clock: Clock) -> None:
        self._database = database
        self._key = key
        self._clock = clock
        self.known: set[str] = set()
        """The names, as this node last saw them."""

    async def names(self) -> dict[str, int]:
        """Each secret's name, and when it was set."""
        rows = await self._database.rows(select(secrets.c.name, secrets.c.updated_at).order_by(secrets.c.name))
        self.known = {row["name"] for row in rows}
        return {row["name"]: row["updated_at"] for row in rows}

    async def get(self, name: str) -> str:
        value = await self._database.scalar(select(secrets.c.value).where(secrets.c.name == name))
        if value is None:
            raise NotFound(phrase("secret.not_found", name=name))
        from cryptography.fernet import InvalidToken

        try:
            return self._cipher.decrypt(value).decode()
        except InvalidToken:
            raise StorageError(phrase("secret.other_key", name=name)) from None

    async def set(self, name: str, value: str) -> None:
        await self._database.insert([(_SET, (name, self._cipher.encrypt(value.encode()).decode(), self._clock()))])
        self.known.add(name)

    async def delete(self, name: str) -> None:
        await self._database.execute(delete(secrets).where(secrets.c.name == name))
        self.known.discard(name)

    @cached_property
    def _cipher(self) -> "Fernet":
        from cryptography.fernet import Fernet

        if isinstance(self._key, Path) and not self._key.exists():
            self._key.touch(mode=0o600)
            self._key.write_bytes(Fernet.generate_key())
        text = self._key.read_text() if isinstance(self._key, Path) else self._key
        return Fernet(base64.urlsafe_b64encode(hashlib.sha256(text.strip().encode()).digest()))

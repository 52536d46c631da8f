"""Holds: locks on objects. A function takes them before a side effect, so that its edits cannot fail afterwards.

They are database rows, so they apply on every node and survive restarts. Each function here runs in its caller's
transaction.
"""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection, delete, select

from tabwire.errors import Conflict
from tabwire.features.objects.tables import object_holds as holds
from tabwire.messages import phrase
from tabwire.store.rows import Insert
from tabwire.store.tables.conversations import audit, conversations

ObjectId = tuple[str, str]
"""An object's type and key."""

_TAKE = Insert(holds, update=("holder", "call", "conversation"))


@dataclass(frozen=True, slots=True)
class Holder:
    id: str
    """The id under which the function's edits will be applied."""
    call: str
    """The id of the function's own call."""
    conversation: str


class Held(Conflict):
    def __init__(self, type: str, key: str) -> None:
        super().__init__(phrase("objects.held", type=type, key=key))


def require_free(
    connection: Connection, tenant: str, type: str, keys: Collection[str] | None, holder: str | None = None
) -> None:
    """Raise if anyone but `holder` holds one of these objects or, with no keys, any of the type."""
    # A hold lapses when its call or run ends, even if the function never released it.
    call_ended = select(audit.c.call).where(audit.c.call == holds.c.call).exists()
    going_on = select(conversations.c.unfinished).where(conversations.c.id == holds.c.conversation).scalar_subquery()
    others = select(holds.c.key).where(holds.c.type == type, holds.c.tenant == tenant, holds.c.holder != (holder or ""))
    for key in connection.scalars(others.where(going_on, ~call_ended)).all():
        if keys is None or key in keys:
            raise Held(type, key)


def require_all_free(connection: Connection, tenant: str, ids: Collection[ObjectId], holder: str | None) -> None:
    for type in {type for type, _ in ids}:
        require_free(connection, tenant, type, {key for each, key in ids if each == type}, holder)


def take(connection: Connection, tenant: str, ids: Collection[ObjectId], holder: Holder) -> None:
    require_all_free(connection, tenant, ids, holder.id)
    _TAKE.execute(connection, [(type, tenant, key, holder.id, holder.call, holder.conversation) for type, key in ids])


def release(connection: Connection, holder: str) -> None:
    connection.execute(delete(holds).where(holds.c.holder == holder))

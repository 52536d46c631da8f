"""Holds: locks on objects. A function takes them before a side effect, so that its edits cannot fail afterwards.

They are database rows, so they apply on every node and survive restarts. Each function here runs in its caller's
transaction.

A held object is also marked as unsettled. If the function makes its outside write and never applies its edits, the mark
stays, and no function may hold that object again until an author has checked it. So the write is not repeated.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlalchemy import Connection, delete, select, update

from tabwire.errors import Conflict
from tabwire.features.objects.tables import object_holds as holds
from tabwire.features.objects.tables import unsettled_objects as unsettled
from tabwire.messages import phrase
from tabwire.store.rows import Insert
from tabwire.store.tables.conversations import audit, conversations

ObjectId = tuple[str, str]
"""An object's type and key."""

_TAKE = Insert(holds, update=("holder", "call", "conversation"))
_MARK = Insert(unsettled, update=("holder",))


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
    connection: Connection, tenant: str | None, type: str, keys: Collection[str] | None, holder: str | None = None
) -> None:
    """Raise if anyone but `holder` holds one of these objects. No tenant, or no keys, means all of them."""
    # A hold lapses when its call or run ends, even if the function never released it.
    call_ended = select(audit.c.call).where(audit.c.call == holds.c.call).exists()
    going_on = select(conversations.c.unfinished).where(conversations.c.id == holds.c.conversation).scalar_subquery()
    others = select(holds.c.key).where(holds.c.type == type, holds.c.holder != (holder or ""))
    others = others if tenant is None else others.where(holds.c.tenant == tenant)
    for key in connection.scalars(others.where(going_on, ~call_ended)).all():
        if keys is None or key in keys:
            raise Held(type, key)


def require_all_free(connection: Connection, tenant: str, ids: Collection[ObjectId], holder: str | None) -> None:
    for type in {type for type, _ in ids}:
        require_free(connection, tenant, type, {key for each, key in ids if each == type}, holder)


def take(connection: Connection, tenant: str, ids: Collection[ObjectId], holder: Holder) -> None:
    require_all_free(connection, tenant, ids, holder.id)
    others = select(unsettled.c.type, unsettled.c.key).where(
        unsettled.c.tenant == tenant, unsettled.c.holder.is_distinct_from(holder.id)
    )
    for type, key in connection.execute(others).all():
        if (type, key) in ids:
            raise Conflict(phrase("objects.unsettled", type=type, key=key))
    _MARK.execute(connection, [(type, tenant, key, holder.id) for type, key in ids])
    _TAKE.execute(connection, [(type, tenant, key, holder.id, holder.call, holder.conversation) for type, key in ids])


def release(connection: Connection, holder: str) -> None:
    connection.execute(delete(holds).where(holds.c.holder == holder))
    connection.execute(delete(unsettled).where(unsettled.c.holder == holder))


def leave_unsettled(connection: Connection, holder: str) -> None:
    """Make the holder's marks outlast its `release`."""
    connection.execute(update(unsettled).where(unsettled.c.holder == holder).values(holder=None))


def follow_keys(connection: Connection, type: str, moved: Mapping[tuple[str, str], str]) -> None:
    """Keep the marks on objects whose keys have changed. `moved` has each new key by tenant and old key."""
    marks = connection.execute(select(unsettled).where(unsettled.c.type == type)).all()
    connection.execute(delete(unsettled).where(unsettled.c.type == type))
    _MARK.execute(connection, [(type, m.tenant, moved.get((m.tenant, m.key), m.key), m.holder) for m in marks])


def settle(connection: Connection, tenant: str, type: str, key: str | None = None) -> None:
    """An author has checked this object or, with no key, has deleted all of its type."""
    marks = delete(unsettled).where(unsettled.c.type == type, unsettled.c.tenant == tenant)
    connection.execute(marks if key is None else marks.where(unsettled.c.key == key))

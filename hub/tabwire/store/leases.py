"""Leases decide which node owns a conversation. They use the database's clock, so node clocks need not agree."""

from sqlalchemy import BigInteger, ColumnElement, Connection, cast, delete, extract, func, insert, or_, select, update

from tabwire.errors import Elsewhere
from tabwire.store.database import Database
from tabwire.store.tables.conversations import conversations, log, nodes

LEASE_SECONDS = 5

_NOW = cast(extract("epoch", func.statement_timestamp()) * 1000, BigInteger)
_LIVE = select(nodes.c.id).where(nodes.c.lease_until > _NOW)


class Leases:
    def __init__(self, database: Database, node: str) -> None:
        self._database = database
        self.node = node

    async def renew(self) -> tuple[bool, set[str]]:
        """Renew this node's lease. Returns whether it was still valid, and the ids of the live nodes."""

        def renew(connection: Connection) -> tuple[bool, set[str]]:
            held = connection.scalar(_LIVE.where(nodes.c.id == self.node)) is not None
            connection.execute(delete(nodes).where((nodes.c.id == self.node) | (nodes.c.lease_until <= _NOW)))
            connection.execute(insert(nodes).values(id=self.node, lease_until=_NOW + LEASE_SECONDS * 1000))
            return held, set(connection.scalars(_LIVE))

        return await self._database.transact(renew)

    async def resign(self) -> None:
        await self._database.execute(delete(nodes).where(nodes.c.id == self.node))

    def unheld(self) -> ColumnElement[bool]:
        """A SQL condition for conversations that no other live node owns."""
        holder = conversations.c.node
        return or_(holder.is_(None), holder == self.node, holder.not_in(_LIVE))

    async def claim(self, id: str) -> None:
        this = conversations.c.id == id
        holder = select(conversations.c.node, self.unheld()).where(this)

        def must_take(connection: Connection) -> bool:
            node, free = connection.execute(holder).first() or (self.node, True)
            if not free:
                raise Elsewhere(node)
            return bool(node != self.node)

        def take(connection: Connection) -> None:
            if must_take(connection):
                # This waits for any commit that the old owner has in flight, since every commit locks this row.
                connection.execute(update(conversations).where(this).values(node=self.node))
                # The sequence number is the fencing token: an empty commit takes the next one, so the old owner's next
                # write fails on the primary key.
                last = connection.scalar(select(func.max(log.c.seq)).where(log.c.conversation == id)) or 0
                connection.execute(insert(log).values(conversation=id, seq=last + 1, at=_NOW, events=[], notes=[]))

        if await self._database.read(must_take):
            await self._database.transact(take)

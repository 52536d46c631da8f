"""Leases decide which node owns a conversation. They use the database's clock, so node clocks need not agree.

A node is alive while it has a row. Any node deletes the rows that have run out, so a renewal and an expiry cannot both
succeed, and a node whose conversations may have been taken always finds that out.
"""

from sqlalchemy import BigInteger, ColumnElement, Connection, cast, delete, extract, func, insert, or_, select, update

from tabwire.errors import Elsewhere
from tabwire.store.database import Database
from tabwire.store.tables.conversations import conversations, log, nodes

LEASE_SECONDS = 5

_NOW = cast(extract("epoch", func.statement_timestamp()) * 1000, BigInteger)
_LIVE = select(nodes.c.id)


class Leases:
    def __init__(self, database: Database, node: str) -> None:
        self._database = database
        self.node = node
        self._rows_made = 0
        self._lapsed = False
        """Whether the row was found missing, and the caller has yet to be told."""

    async def renew(self) -> tuple[bool, set[str]]:
        """Renew this node's lease. Returns whether it was still valid, and the ids of the live nodes."""

        def renew(connection: Connection) -> tuple[bool, set[str]]:
            until = _NOW + LEASE_SECONDS * 1000
            if not connection.execute(update(nodes).where(nodes.c.id == self.node).values(lease_until=until)).rowcount:
                self._lapsed = True
                self._rows_made += 1
                connection.execute(insert(nodes).values(id=self.node, lease_until=until))
            connection.execute(delete(nodes).where(nodes.c.lease_until <= _NOW))
            alive = set(connection.scalars(_LIVE))
            held, self._lapsed = not self._lapsed, False
            return held, alive

        return await self._database.for_leases(renew)

    async def resign(self) -> None:
        own = delete(nodes).where(nodes.c.id == self.node)
        await self._database.for_leases(lambda connection: connection.execute(own).close())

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
            # This waits for a rival's claim and for any commit in flight, since each of them locks this row.
            connection.execute(select(conversations.c.id).where(this).with_for_update(key_share=True))
            if must_take(connection):
                connection.execute(update(conversations).where(this).values(node=self.node))
                # The sequence number is the fencing token: an empty commit takes the next one, so the old owner's next
                # write fails on the primary key.
                last = connection.scalar(select(func.max(log.c.seq)).where(log.c.conversation == id)) or 0
                connection.execute(insert(log).values(conversation=id, seq=last + 1, at=_NOW, events=[], notes=[]))

        # After a lapse, a rival that saw it may be taking a conversation that still has this node's name.
        if await self._database.read(must_take) or self._rows_made > 1:
            await self._database.transact(take)

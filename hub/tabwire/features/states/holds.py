"""Locks that stop two calls from acting on the same state at once. They are rows, so every node sees them.

A hold is never released. It is void once its call has an audit row, which is written when the call ends.
"""

from sqlalchemy import Column, Connection, Index, Table, Text, delete, insert, select

from tabwire.store.tables import metadata
from tabwire.store.tables.conversations import audit, expires_with_conversation

# `subject` is a digest of the object that has the state or, without one, of the conversation's id.
state_holds = Table(
    "state_holds",
    metadata,
    Column("call", Text, primary_key=True),
    expires_with_conversation(),
    Column("run", Text, nullable=False),
    Column("subject", Text, nullable=False, index=True),
    Index("state_holds_by_conversation", "conversation"),
)


def take_hold(subject: str, conversation: str, run: str, call: str, connection: Connection) -> bool:
    """False if a call of another run holds the subject."""
    same, ended = state_holds.c.subject == subject, select(audit.c.call).where(audit.c.call == state_holds.c.call)
    connection.execute(delete(state_holds).where((state_holds.c.call == call) | (same & ended.exists())))
    others = (state_holds.c.conversation != conversation) | (state_holds.c.run != run)
    if connection.scalar(select(state_holds.c.call).where(same & others).limit(1)):
        return False
    connection.execute(insert(state_holds).values(call=call, conversation=conversation, run=run, subject=subject))
    return True


def delete_void_holds(until: int, connection: Connection) -> None:
    """Call this before audit rows are deleted, or the holds that they made void would count again."""
    void = select(audit.c.call).where(audit.c.call == state_holds.c.call, audit.c.at <= until).exists()
    connection.execute(delete(state_holds).where(void))

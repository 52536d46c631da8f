"""Ending the work that a restored backup holds as unfinished, since the original hub may have gone on to do it."""

from collections.abc import Callable, Sequence

from sqlalchemy import Connection, delete, select, update

from tabwire.clock import Clock
from tabwire.core.agent.history import calls_in
from tabwire.core.conversations.calls import audit_row_of
from tabwire.core.conversations.records import HistoryAdded, to_stored
from tabwire.core.conversations.state import State
from tabwire.messages import phrase
from tabwire.models.interface import ToolMessage, ToolResult
from tabwire.protocol.events import CallChanged, Event, RunEnded
from tabwire.store.continuity import is_restored, mark_as_current
from tabwire.store.database import Database
from tabwire.store.engines import disable_idle_timeout
from tabwire.store.locks import SCHEMA
from tabwire.store.logs import Commit, Header, read_conversation
from tabwire.store.rows import Write
from tabwire.store.tables.access import codes
from tabwire.store.tables.conversations import conversations
from tabwire.values import dumps

RESTORED = phrase("hub.restored")

RestoreHook = Callable[[Connection], None]
"""Ends a feature's own unfinished work, in the transaction that ends the open calls and runs."""


async def settle_if_restored(database: Database, clock: Clock, hooks: Sequence[RestoreHook]) -> None:
    """Call it before any run is resumed. Of nodes that start together, one does it while the rest wait."""

    def settle(connection: Connection) -> None:
        if is_restored(connection):
            disable_idle_timeout(connection)
            for hook in hooks:
                hook(connection)
            connection.execute(delete(codes))  # Each is for one use, which it may have had.
            unfinished = conversations.c.unfinished
            for id in connection.scalars(select(conversations.c.id).where(unfinished)).all():
                found = read_conversation(connection, id)
                for insert, row in _endings(*found, clock()) if found else ():
                    insert.execute(connection, [row])
            connection.execute(update(conversations).values(resume=False, unfinished=False).where(unfinished))
        mark_as_current(connection)

    await database.transact(settle, SCHEMA)


def _endings(header: Header, commits: list[Commit], now: int) -> list[Write]:
    """One more commit, which ends every open call and run, and Activity's rows for those calls."""
    state, seq = State.of(commits), commits[-1].seq + 1
    events: list[Event] = []
    rows = []
    for call in state.open_calls():
        ended = {"status": "unknown", "message": RESTORED, "interrupt": None, "ended_at": now}
        events.append(CallChanged(call=call.model_copy(update=ended)))
        rows.append(audit_row_of(header, seq, state, call, "unknown", now))
    records = []
    for run in state.runs:
        events.append(RunEnded(run=run, status="failed", error=RESTORED))
        # The model is told too, or it would take its last calls for ones that it has yet to make.
        last = next(reversed(state.said.get(run, {}).values()), None)
        if last and last["role"] == "assistant" and (asked := calls_in(last)):
            results = [
                ToolResult(id=call["id"], text=f"Outcome unknown. {RESTORED}", status="unknown") for call in asked
            ]
            records.append(to_stored(HistoryAdded(run, "restored", ToolMessage(role="tool", results=results))))
    commit = Commit(seq, now, [event.on_wire() for event in events], records)
    return [commit.write(header.id, [dumps(record) for record in records]), *rows]

"""The index of runs."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, Table, Text

from tabwire.store.tables import metadata
from tabwire.store.tables.conversations import expires_with_conversation

# One row for each run of a function or a chain, bar those inside another. It holds no payload: that is in the log, from
# `first_seq` to `seq`.
flow_runs = Table(
    "flow_runs",
    metadata,
    Column("id", Text, primary_key=True),
    expires_with_conversation(),
    Column("run", Text, nullable=False),
    Column("path", Text, nullable=False),
    Column("first_seq", Integer, nullable=False),
    Column("seq", Integer, nullable=False),
    Column("flow", Text, nullable=False),
    Column("draft", Boolean, nullable=False),
    Column("test", Boolean, nullable=False),
    Column("tenant", Text, nullable=False),
    Column("requested_by", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("started_at", BigInteger, nullable=False),
    Column("ended_at", BigInteger),
    Index("flow_runs_by_conversation", "conversation"),
    # It has every column that a search compares, so that one which matches little never reads the table.
    Index("flow_runs_by_time", "started_at", "id", "tenant", "test", "flow", "requested_by"),
    Index("flow_runs_by_flow", "flow", "started_at", "id"),
    Index("flow_runs_by_status", "status", "started_at", "id"),
)

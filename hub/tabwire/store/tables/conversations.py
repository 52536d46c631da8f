"""Conversations and the rows that expire with them, and the audit and usage rows that outlive them."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, ForeignKey, Index, Integer, LargeBinary, Table, Text, false

from tabwire.store.tables import metadata, partial_index


def expires_with_conversation(*, primary_key: bool = False, nullable: bool = False) -> Column[str]:
    """A foreign key that deletes the row with its conversation. Index it, or each deletion scans the table."""
    key = ForeignKey("conversations.id", ondelete="CASCADE")
    return Column("conversation", Text, key, primary_key=primary_key, nullable=nullable)


conversations = Table(
    "conversations",
    metadata,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("user", Text, nullable=False),
    Column("bot", Text, nullable=False),
    Column("version", Integer),
    Column("retention", BigInteger),
    Column("title", Text),
    Column("active_at", BigInteger, nullable=False),
    Column("resume", Boolean, nullable=False),
    Column("node", Text),
    Column("unfinished", Boolean, nullable=False, server_default=false()),
    Column("first_seq", Integer, nullable=False, server_default="1"),  # Where a replay of its log begins.
    Column("tenant", Text, nullable=False, server_default=""),
    Column("size", BigInteger, nullable=False, server_default="0"),  # In bytes, with all that expires with it.
    partial_index("conversations_to_resume", "resume", where="resume"),
    partial_index("conversations_listed", "user", "active_at", where="title IS NOT NULL"),
)

# The event log: one row for each commit. The sequence number is also a fencing token: a node that has lost the
# conversation finds its next number taken.
log = Table(
    "log",
    metadata,
    expires_with_conversation(primary_key=True),
    Column("seq", Integer, primary_key=True),
    Column("at", BigInteger, nullable=False),
    Column("events", JSON, nullable=False),
    Column("notes", JSON, nullable=False),
)

handles = Table(
    "handles",
    metadata,
    expires_with_conversation(primary_key=True),
    Column("id", Text, primary_key=True),
    Column("value", JSON, nullable=False),
    Column("seq", Integer, nullable=False, server_default="0"),  # The last commit that used it, in a caller's log.
)

# The bytes of attached files. What is known about each file is in its conversation's log.
attachment_parts = Table(
    "attachment_parts",
    metadata,
    expires_with_conversation(primary_key=True),
    Column("file", Text, primary_key=True),
    Column("copy", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

# One row for each direct call that has not expired.
call_keys = Table(
    "call_keys",
    metadata,
    Column("id", Text, primary_key=True),  # The user, and the idempotency key that they chose.
    expires_with_conversation(),
    Column("seq", Integer, nullable=False),
    Column("call", Text, nullable=False),
    Column("request", Text, nullable=False),
    Index("call_keys_by_commit", "conversation", "seq"),
)

# What people have allowed callers, for listing it. The gate goes by the caller's log.
caller_allowances = Table(
    "caller_allowances",
    metadata,
    expires_with_conversation(primary_key=True),
    Column("id", Text, primary_key=True),
    Column("user", Text, nullable=False),  # In whose tabs the calls run.
    Column("expires_at", BigInteger, nullable=False),
    Column("shown", JSON, nullable=False),
)

# One row for each chat that staff may take over, for listing it. The chat itself goes by its log.
takeovers = Table(
    "takeovers",
    metadata,
    expires_with_conversation(primary_key=True),
    Column("tenant", Text, nullable=False),
    Column("channel", Text),
    Column("name", JSON, nullable=False),
    Column("status", Text, nullable=False, index=True),
    Column("reason", JSON),
    Column("staff", Text),
    Column("waiting_since", BigInteger),
    Column("due_at", BigInteger),
)

# Who has acted in a conversation that is not their own, and under which names.
participants = Table(
    "participants",
    metadata,
    expires_with_conversation(primary_key=True),
    Column("user", Text, primary_key=True),
    Column("tenant", Text, nullable=False),
    Column("names", JSON, nullable=False),
)

# Digests of the idempotency keys whose calls were erased with their user.
erased_keys = Table(
    "erased_keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("expires_at", BigInteger, nullable=False, index=True),
)

# One row for each time that staff read someone's conversation. `tenant`, `user` and `name` say whose it is.
readings = Table(
    "readings",
    metadata,
    Column("id", Text, primary_key=True),
    Column("at", BigInteger, nullable=False, index=True),
    Column("conversation", Text, nullable=False),
    Column("bot", Text, nullable=False),
    Column("tenant", Text, nullable=False),
    Column("user", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("reader", Text, nullable=False),
    Column("reader_name", Text, nullable=False),
)

# One row for each call that has ended. It holds no payload: (conversation, seq) points into the log while that lasts.
audit = Table(
    "audit",
    metadata,
    Column("call", Text, primary_key=True),
    Column("at", BigInteger, nullable=False, index=True),
    Column("conversation", Text, nullable=False),
    Column("seq", Integer, nullable=False),
    Column("bot", Text, nullable=False),
    Column("tenant", Text, nullable=False),
    Column("requested_by", Text, nullable=False),
    Column("tool", Text, nullable=False),
    Column("origin", Text),
    Column("decided_by", Text),
    Column("edited", Boolean, nullable=False),
    Column("status", Text, nullable=False),
    Column("duration", Integer),
    Column("rule", Text),
    Column("alias", Text),
    Column("undone", Boolean, nullable=False, server_default=false()),
    Column("user", Text),  # The id behind `requested_by`. 0.1.0 recorded none.
    Column("decider", Text),  # The id behind `decided_by`.
)

# One row for each model request. Until the request has ended, its tokens are an estimate, and `held` is the most that
# it could cost.
usage = Table(
    "usage",
    metadata,
    Column("at", BigInteger, nullable=False, index=True),
    Column("user", Text, nullable=False),
    Column("bot", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("input_tokens", Integer, nullable=False),
    Column("output_tokens", Integer, nullable=False),
    Column("duration", Integer, nullable=False),
    Column("id", Text),
    Column("node", Text),
    Column("held", Integer, nullable=False, server_default="0"),
    Column("tenant", Text, nullable=False, server_default=""),
    Column("name", Text, nullable=False, server_default=""),  # The user's. Empty in a row of 0.1.0.
    Column("cache_read_tokens", Integer, nullable=False, server_default="0"),  # Both are part of `input_tokens`.
    Column("cache_write_tokens", Integer, nullable=False, server_default="0"),
    Column("cost", BigInteger),  # In billionths of a US dollar. Null while the model has no price.
    Column("held_cost", BigInteger, nullable=False, server_default="0"),
    Index("usage_of_user", "user", "at"),
    Index("usage_of_tenant", "tenant", "at"),
    Index("usage_by_id", "id", unique=True),
)

# Node leases. The node named in a conversation's `node` column owns it while its lease is valid.
nodes = Table(
    "nodes",
    metadata,
    Column("id", Text, primary_key=True),
    Column("lease_until", BigInteger, nullable=False),
)

# At most one row, which tells a starting hub whether this database was restored. See `store.continuity`.
continuity = Table("continuity", metadata, Column("mark", BigInteger, nullable=False))

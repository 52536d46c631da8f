"""What comes in through channels and goes out."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Integer, Table, Text

from tabwire.store.tables import metadata, partial_index
from tabwire.store.tables.conversations import expires_with_conversation

# Kept for good, since WhatsApp's signatures never expire. `id` is a digest: WhatsApp's own ids hold a phone number.
channel_deliveries = Table(
    "channel_deliveries",
    metadata,
    Column("id", Text, primary_key=True),
    Column("at", BigInteger, nullable=False),
)

# A message from its acknowledgement until its conversation has it. That conversation may not exist yet.
channel_arrivals = Table(
    "channel_arrivals",
    metadata,
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("conversation", Text, nullable=False, index=True),
    Column("letter", JSON, nullable=False),
    sqlite_autoincrement=True,
)

# A sender's conversation. All that its log says up to `posted` is in the outbox.
channel_threads = Table(
    "channel_threads",
    metadata,
    expires_with_conversation(primary_key=True),
    Column("channel", Text, nullable=False, index=True),
    Column("sender", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("address", Text, nullable=False),
    Column("trial", Boolean, nullable=False),
    Column("posted", Integer, nullable=False),
)

# `source` is the message or card that a row is part of, and `covers` how much of its text has been posted by then.
# While a node is sending a row, `due_at` is when others may take it that the node has died.
channel_outbox = Table(
    "channel_outbox",
    metadata,
    expires_with_conversation(primary_key=True),
    Column("seq", Integer, primary_key=True),
    Column("part", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("source", Text, nullable=False),
    Column("covers", Integer, nullable=False),
    Column("text", JSON, nullable=False),
    Column("buttons", JSON, nullable=False),
    Column("status", Text, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("due_at", BigInteger),
    Column("error", JSON),
    partial_index("channel_outbox_unsent", "due_at", where="due_at IS NOT NULL"),
)

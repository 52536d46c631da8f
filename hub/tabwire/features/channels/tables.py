"""What comes in through channels and goes out."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Integer, Table, Text

from tabwire.store.tables import metadata, partial_index
from tabwire.store.tables.conversations import expires_with_conversation

# The ids of received messages, for dropping duplicates. Kept for ever, since WhatsApp's signatures never expire.
# `id` is a digest, because WhatsApp's own ids contain a phone number.
channel_deliveries = Table(
    "channel_deliveries",
    metadata,
    Column("id", Text, primary_key=True),
    Column("at", BigInteger, nullable=False),
)

# Messages that are acknowledged but not yet in their conversation, which may not exist yet. `letter` is the message.
channel_arrivals = Table(
    "channel_arrivals",
    metadata,
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("conversation", Text, nullable=False, index=True),
    Column("letter", JSON, nullable=False),
    sqlite_autoincrement=True,
)

# A sender's conversation. `posted` is the last sequence number of its log that was copied to the outbox.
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
    Column("heard_at", BigInteger),  # When the sender last wrote.
)

# `source` is the message or card that a row is part of, and `covers` is how much of its text is queued so far.
# While a node is sending a row, `due_at` is when its lease on that row ends.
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

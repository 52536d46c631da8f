"""What bots have learned, and the training that is under way."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, ForeignKey, Index, Integer, LargeBinary, Table, Text

from tabwire.store.tables import metadata, partial_index
from tabwire.store.tables.conversations import expires_with_conversation

# A source never changes: training again makes another. It is `ready` only while all its chunks are there. The sum of
# the random `mark`s in a scope tells an index whether any process has added or removed one.
memory_sources = Table(
    "memory_sources",
    metadata,
    Column("id", Text, primary_key=True),
    Column("scope", Text, nullable=False),
    Column("bot", Text, nullable=False, index=True),
    Column("collection", Integer, nullable=False),
    Column("tenant", Text, nullable=False),
    Column("user", Text, nullable=False, index=True),
    expires_with_conversation(nullable=True),
    Column("name", Text, nullable=False),
    Column("lesson", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("url", Text),
    Column("model", Text, nullable=False),
    Column("chunks", Integer, nullable=False),
    Column("notes", JSON, nullable=False),
    Column("learned_at", BigInteger, nullable=False),
    Column("ready", Boolean, nullable=False),
    Column("mark", Integer, nullable=False),
    Index("memory_sources_by_scope", "scope", "ready", "mark"),
    Index("memory_sources_by_name", "scope", "name"),
    Index("memory_sources_by_conversation", "conversation"),
)

memory_chunks = Table(
    "memory_chunks",
    metadata,
    Column("source", Text, ForeignKey("memory_sources.id", ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("location", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("vector", LargeBinary, nullable=False),
)

# The sources that a conversation has been given passages of. `forgotten` says that those are yet to be erased from it.
memory_uses = Table(
    "memory_uses",
    metadata,
    expires_with_conversation(primary_key=True),
    Column("source", Text, primary_key=True),
    Column("forgotten", Boolean, nullable=False),
    Index("memory_uses_by_source", "source"),
    partial_index("memory_uses_forgotten", "forgotten", where="forgotten"),
)

# The latest training on each file, text or site. `standing` is the digest of a lesson in the bot's definition.
memory_trainings = Table(
    "memory_trainings",
    metadata,
    Column("id", Text, primary_key=True),
    Column("bot", Text, nullable=False, index=True),
    Column("collection", Integer, nullable=False),
    Column("name", Text, nullable=False),
    Column("standing", Text),
    Column("status", Text, nullable=False),
    Column("done", Integer, nullable=False),
    Column("total", Integer, nullable=False),
    Column("message", Text),
    Column("updated_at", BigInteger, nullable=False),
)

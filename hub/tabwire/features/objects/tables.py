"""Objects, which outlive conversations."""

from sqlalchemy import JSON, Column, Index, LargeBinary, Table, Text

from tabwire.store.tables import metadata
from tabwire.store.tables.conversations import expires_with_conversation

# With no rowid, a type's objects lie together in key order, so a filter reads them in one pass.
objects = Table(
    "objects",
    metadata,
    Column("type", Text, primary_key=True),
    Column("tenant", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("data", JSON, nullable=False),
    sqlite_with_rowid=False,
)

# Idempotency keys, each stored in the same transaction as its edits, so that a replay does not apply them again.
applied_edits = Table(
    "applied_edits",
    metadata,
    Column("id", Text, primary_key=True),
    expires_with_conversation(nullable=True),
    Index("applied_edits_by_conversation", "conversation"),
)

# Embeddings. `shelf` is the index partition: a digest of the tenant, the searched properties and the embedding model.
# `digest` is that of the embedded text.
object_vectors = Table(
    "object_vectors",
    metadata,
    Column("type", Text, primary_key=True),
    Column("shelf", Text, primary_key=True),
    Column("digest", Text, primary_key=True),
    Column("vector", LargeBinary, nullable=False),
)

# An object that a function in progress will edit, and that nobody else may change meanwhile.
object_holds = Table(
    "object_holds",
    metadata,
    Column("type", Text, primary_key=True),
    Column("tenant", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("holder", Text, nullable=False),
    Column("call", Text, nullable=False),
    expires_with_conversation(),
    Index("object_holds_by_holder", "holder"),
    Index("object_holds_by_conversation", "conversation"),
)

# Objects that a function held for an outside write, until its edits are applied. Unlike a hold, a row outlives its run.
unsettled_objects = Table(
    "unsettled_objects",
    metadata,
    Column("type", Text, primary_key=True),
    Column("tenant", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("holder", Text),
    Index("unsettled_objects_by_holder", "holder"),
)

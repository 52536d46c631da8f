"""Definitions with their versions, and the catalog of commands that apps have declared."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Integer, Table, Text, false

from tabwire.store.tables import metadata, partial_index
from tabwire.store.tables.conversations import expires_with_conversation

definitions = Table(
    "definitions",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("draft", JSON, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("published", Integer),
    Column("updated_at", BigInteger, nullable=False),
)

# The versions of a deleted definition are marked `deleted`, and stay only while something has them pinned.
versions = Table(
    "versions",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("body", JSON, nullable=False),
    Column("published_at", BigInteger, nullable=False),
    Column("published_by", Text, nullable=False),
    Column("deleted", Boolean, nullable=False, server_default=false()),
    partial_index("versions_deleted", "deleted", where="deleted"),
)

# The last version number of a deleted definition. A new one with the same name continues from it, so an old pin never
# points at the new one. `definition` is a digest of kind and name, because a macro's name is personal data.
last_versions = Table(
    "last_versions",
    metadata,
    Column("definition", Text, primary_key=True),
    Column("version", Integer, nullable=False),
)

# The versions that a run has pinned. A conversation's own bot is pinned in its row.
pins = Table(
    "pins",
    metadata,
    expires_with_conversation(primary_key=True),
    Column("run", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("version", Integer, nullable=False),
)

catalog = Table(
    "catalog",
    metadata,
    Column("origin", Text, primary_key=True),
    Column("app", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("app_title", Text, nullable=False),
    Column("declaration", JSON, nullable=False),
    Column("seen_at", BigInteger, nullable=False),
)

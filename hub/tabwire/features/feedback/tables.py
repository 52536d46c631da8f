"""Ratings. They outlive their conversations, for as long as Activity is kept."""

from sqlalchemy import JSON, BigInteger, Column, Index, Integer, Table, Text

from tabwire.store.tables import metadata

# One row for each turn that has been rated.
ratings = Table(
    "ratings",
    metadata,
    Column("id", Text, primary_key=True),
    Column("at", BigInteger, nullable=False, index=True),
    Column("user", Text, nullable=False, index=True),
    Column("name", Text, nullable=False),
    Column("tenant", Text, nullable=False),
    Column("bot", Text, nullable=False),
    Column("version", Integer),
    Column("rating", Text),  # Null once it has been withdrawn.
    Column("comment", Text, nullable=False),
    Column("shared", JSON),  # A `Shared`, if the person chose to share the conversation.
    Index("ratings_of_bot", "bot", "at"),
)

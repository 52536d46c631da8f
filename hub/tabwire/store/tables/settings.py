"""What a database remembers about its hub's settings."""

from sqlalchemy import Column, Table, Text

from tabwire.store.tables import metadata

# Defaults kept from the release that created the database, where a newer default would delete data.
setting_defaults = Table(
    "setting_defaults",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

"""Credentials and permissions. Tokens and codes are stored only as hashes."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Table, Text, false

from tabwire.store.tables import metadata

tokens = Table(
    "tokens",
    metadata,
    Column("id", Text, primary_key=True),
    Column("hash", Text, nullable=False, unique=True),
    Column("kind", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("scopes", JSON, nullable=False),
    Column("bot", Text),
    Column("created_at", BigInteger, nullable=False),
)

codes = Table(
    "codes",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("purpose", Text, nullable=False),
    Column("value", JSON, nullable=False),
    Column("expires_at", BigInteger, nullable=False),
)

# Visitors of different sites who have proved with a link code that they are the same person.
links = Table(
    "links",
    metadata,
    Column("user", Text, primary_key=True),
    Column("circle", Text, nullable=False),
)

# Sites that were allowed in the Studio.
origins = Table(
    "origins",
    metadata,
    Column("origin", Text, primary_key=True),
    # Publishing a bot for the site allowed it, so it is withdrawn once nothing names it.
    Column("for_bots", Boolean, nullable=False, server_default=false()),
)

# Values that the hub must be able to read back, such as API keys. They are encrypted.
secrets = Table(
    "secrets",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
    Column("updated_at", BigInteger, nullable=False),
)

"""The storage format of 0.2.0. Each change is a function of its own."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op

from tabwire.values import digest

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _mark_deleted_versions()
    _record_pins()


def _notes_with(text: str) -> Iterator[tuple[str, list[Any]]]:
    """The notes of each commit that mentions `text`, with their conversation."""
    log = sa.table("log", sa.column("conversation"), sa.column("notes", sa.JSON))
    query = sa.select(log).where(sa.cast(log.c.notes, sa.Text).contains(text))
    for conversation, notes in op.get_bind().execute(query):
        for note in notes:
            yield conversation, note


def _mark_deleted_versions() -> None:
    op.add_column("versions", sa.Column("deleted", sa.Boolean(), nullable=False, server_default=sa.false()))
    deleted = sa.text("deleted")
    op.create_index("versions_deleted", "versions", ["deleted"], sqlite_where=deleted, postgresql_where=deleted)
    last_versions = op.create_table(
        "last_versions",
        sa.Column("definition", sa.Text(), primary_key=True),
        sa.Column("version", sa.Integer(), nullable=False),
    )
    op.execute(
        "UPDATE versions SET deleted = true WHERE NOT EXISTS (SELECT 1 FROM definitions d"
        " WHERE d.kind = versions.kind AND d.name = versions.name AND d.published IS NOT NULL)"
    )
    last = sa.text("SELECT kind, name, max(version) FROM versions WHERE deleted GROUP BY kind, name")
    rows = [{"definition": digest(key), "version": version} for *key, version in op.get_bind().execute(last)]
    op.bulk_insert(last_versions, rows)


def _record_pins() -> None:
    pins = op.create_table(
        "pins",
        sa.Column("conversation", sa.Text(), sa.ForeignKey("conversations.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("run", sa.Text(), primary_key=True),
        sa.Column("kind", sa.Text(), primary_key=True),
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("version", sa.Integer(), nullable=False),
    )
    rows = []
    for conversation, note in _notes_with("pinned:"):
        if note[0] == "step" and note[2].startswith("pinned:"):
            kind, _, name = note[2].removeprefix("pinned:").partition("/")
            key = {"conversation": conversation, "run": note[1], "kind": kind.lower(), "name": name}
            rows.append(key | {"version": note[3]})
    op.bulk_insert(pins, rows)

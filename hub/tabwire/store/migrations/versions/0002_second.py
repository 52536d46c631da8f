"""The storage format of 0.2.0. Each change is a function of its own."""

import hashlib
import re
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import context, op

from tabwire.clock import now
from tabwire.values import digest, new_id

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _mark_deleted_versions()
    _record_pins()
    _record_memory_uses()
    _add_continuity()
    _type_call_states()
    _count_stored_bytes()
    _reserve_tokens()
    _keep_activity_of_an_upgraded_hub()
    _add_object_holds()
    _add_unsettled_objects()
    _key_direct_calls()
    _name_rules_in_audit()
    _list_caller_allowances()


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


def _type_call_states() -> None:
    """A call's private state was a journal entry under the call's id. It becomes a `call` record."""
    op.add_column("conversations", sa.Column("unfinished", sa.Boolean(), nullable=False, server_default=sa.false()))
    connection = op.get_bind()
    conversations = sa.table("conversations", sa.column("id"), sa.column("unfinished"))
    json = sa.JSON()
    log = sa.table(
        "log", sa.column("conversation"), sa.column("seq"), sa.column("events", json), sa.column("notes", json)
    )
    published = sa.text("SELECT kind, name, published FROM definitions WHERE kind IN ('action', 'function', 'chain')")
    versions = {f"{kind}:{name}": version for kind, name, version in connection.execute(published)}
    for id in connection.scalars(sa.select(conversations.c.id)).all():
        upgrade, own = _LogUpgrade(versions), log.c.conversation == id
        for _, seq, events, notes in connection.execute(sa.select(log).where(own).order_by(log.c.seq)).all():
            if (upgraded := upgrade.commit(events, notes)) != notes:
                connection.execute(sa.update(log).where(own, log.c.seq == seq).values(notes=upgraded))
        if upgrade.open_runs:
            connection.execute(sa.update(conversations).where(conversations.c.id == id).values(unfinished=True))


class _LogUpgrade:
    """Rewrites the notes of one conversation's commits, in order."""

    def __init__(self, versions: dict[str, int]) -> None:
        self._versions = dict(versions)
        """Of each tool's definition. Format 0001 stored only a plugin's, and otherwise ran the one published last."""
        self._calls: dict[str, dict[str, Any]] = {}
        self._approvers: dict[str, str | None] = {}
        self._now = now()
        self.open_runs = 0

    def commit(self, events: list[dict[str, Any]], notes: list[list[Any]]) -> list[list[Any]]:
        for event in events:
            self.open_runs += (event["type"] == "run_started") - (event["type"] == "run_ended")
            if call := event.get("call"):
                self._calls[call["id"]] = call
                if call.get("interrupt", {}).get("kind") == "approval":
                    self._approvers[call["id"]] = call["interrupt"].get("role")
        return [self._note(note) for note in notes]

    def _note(self, note: list[Any]) -> list[Any]:
        match note:
            case ["step", run, path, dict(old)] if re.fullmatch("[0-9a-f]{24}", path) and path in self._calls:
                return ["call", run, path, self._call_state(self._calls[path], old)]
            case ["fact", "handles", _]:
                return ["fact", "handles", new_id()]
            case ["fact", key, True] if key.startswith("allowed:"):
                tool = key.partition(" ")[2]
                call = next(each for each in reversed(self._calls.values()) if each["tool"] == tool)
                effect = "read" if call["read_only"] else "undoable" if call["undoable"] else "write"
                target = key.removeprefix("allowed:").partition(" ")[0] or None
                allow = {"title": call["title"], "target": target, "sources": [], "given_at": self._now}
                return ["fact", key, allow | {"effect": f"{self._versions.get(tool) or 0} {effect}"}]
        return note

    def _call_state(self, call: dict[str, Any], old: dict[str, Any]) -> dict[str, Any]:
        names = {"free": "given", "handed": "message_for_model"}
        names |= {name: name for name in ("chosen", "answer", "approved", "attempt")}
        state = {names[name]: value for name, value in old.items() if name in names}
        if "version" in old:
            self._versions[call["tool"]] = old["version"]
        if "subject" in old:
            state["state_object"] = [old["subject"]]
        if "watched" in old:
            reads = [dict(zip(("app", "key", "digest", "text"), read, strict=True)) for read in old["watched"]]
            approver, version = self._approvers.get(call["id"]), self._versions.get(call["tool"])
            state["card"] = {"tool": None, "version": version, "approver": approver, "reads": reads}
        return state


def _count_stored_bytes() -> None:
    op.add_column("conversations", sa.Column("size", sa.BigInteger(), nullable=False, server_default="0"))
    op.execute(
        "UPDATE conversations SET size ="
        " (SELECT coalesce(sum(length(CAST(events AS TEXT)) + length(CAST(notes AS TEXT))), 0)"
        " FROM log WHERE log.conversation = conversations.id) +"
        " (SELECT coalesce(sum(length(CAST(value AS TEXT))), 0)"
        " FROM handles WHERE handles.conversation = conversations.id)"
    )


def _reserve_tokens() -> None:
    op.add_column("usage", sa.Column("id", sa.Text()))
    op.add_column("usage", sa.Column("node", sa.Text()))
    op.add_column("usage", sa.Column("held", sa.Integer(), nullable=False, server_default="0"))
    op.create_index("usage_by_id", "usage", ["id"], unique=True)


def _keep_activity_of_an_upgraded_hub() -> None:
    defaults = op.create_table(
        "setting_defaults",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("value", sa.Text(), nullable=False),
    )
    if context.config.attributes["upgrading"]:
        op.bulk_insert(defaults, [{"name": "activity_retention", "value": "forever"}])


def _add_object_holds() -> None:
    op.create_table(
        "object_holds",
        sa.Column("type", sa.Text(), primary_key=True),
        sa.Column("tenant", sa.Text(), primary_key=True),
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("holder", sa.Text(), nullable=False),
        sa.Column("call", sa.Text(), nullable=False),
        sa.Column("conversation", sa.Text(), sa.ForeignKey("conversations.id", ondelete="CASCADE"), nullable=False),
    )
    op.create_index("object_holds_by_holder", "object_holds", ["holder"])
    op.create_index("object_holds_by_conversation", "object_holds", ["conversation"])


def _add_unsettled_objects() -> None:
    op.create_table(
        "unsettled_objects",
        sa.Column("type", sa.Text(), primary_key=True),
        sa.Column("tenant", sa.Text(), primary_key=True),
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("holder", sa.Text()),
    )
    op.create_index("unsettled_objects_by_holder", "unsettled_objects", ["holder"])


def _record_memory_uses() -> None:
    uses = op.create_table(
        "memory_uses",
        sa.Column("conversation", sa.Text(), sa.ForeignKey("conversations.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("source", sa.Text(), primary_key=True),
        sa.Column("forgotten", sa.Boolean(), nullable=False),
    )
    op.create_index("memory_uses_by_source", "memory_uses", ["source"])
    due = sa.text("forgotten")
    op.create_index("memory_uses_forgotten", "memory_uses", ["forgotten"], sqlite_where=due, postgresql_where=due)
    given = {
        (conversation, note[1].split(":")[1])
        for conversation, note in _notes_with("passage:")
        if note[0] == "fact" and note[1].startswith("passage:")
    }
    op.bulk_insert(uses, [{"conversation": id, "source": source, "forgotten": False} for id, source in given])


def _add_continuity() -> None:
    op.create_table("continuity", sa.Column("mark", sa.BigInteger(), nullable=False))


def _key_direct_calls() -> None:
    """A direct call had a conversation of its own, named after its key. That becomes a caller's, with one call."""
    op.add_column("conversations", sa.Column("first_seq", sa.Integer(), nullable=False, server_default="1"))
    op.add_column("handles", sa.Column("seq", sa.Integer(), nullable=False, server_default="0"))
    keys = op.create_table(
        "call_keys",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("conversation", sa.Text(), sa.ForeignKey("conversations.id", ondelete="CASCADE"), nullable=False),
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("call", sa.Text(), nullable=False),
        sa.Column("request", sa.Text(), nullable=False),
    )
    op.create_index("call_keys_by_commit", "call_keys", ["conversation", "seq"])
    connection, conversations = op.get_bind(), sa.table("conversations", sa.column("id"), sa.column("kind"))
    log = sa.table("log", sa.column("conversation"), sa.column("seq"), sa.column("at"), sa.column("notes", sa.JSON()))
    calls = sa.select(conversations.c.id).where(conversations.c.kind == "call")
    for id, _, at, notes in connection.execute(
        sa.select(log).where(log.c.seq == 1, log.c.conversation.in_(calls))
    ).all():
        run = next((note for note in notes if note[:3] == ["run", "call", "call"]), None)
        if run is None:
            continue  # A function's or a chain's.
        person, life = run[4], next(note[2] for note in notes if note[:2] == ["fact", "life"])
        run[2], run[3] = "direct", run[3] | {"at": at, "path": "call"}
        caller = digest([person["user"], person["credential"] or person["origin"]])
        notes.append(["fact", "caller", {"id": caller, "name": person["name"]}])
        connection.execute(sa.update(log).where(log.c.conversation == id, log.c.seq == 1).values(notes=notes))
        connection.execute(sa.update(conversations).where(conversations.c.id == id).values(kind="caller"))
        call = hashlib.blake2b(f"{life} call call".encode(), digest_size=12).hexdigest()
        connection.execute(keys.insert().values(id=f"0{id}", conversation=id, seq=1, call=call, request=""))


def _name_rules_in_audit() -> None:
    op.add_column("audit", sa.Column("rule", sa.Text()))


def _list_caller_allowances() -> None:
    op.create_table(
        "caller_allowances",
        sa.Column("conversation", sa.Text(), sa.ForeignKey("conversations.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.BigInteger(), nullable=False),
        sa.Column("shown", sa.JSON(), nullable=False),
    )

"""Which versions of deleted definitions a conversation or a run still needs."""

from sqlalchemy import Connection, Text, cast, select

from tabwire.store.rows import Insert, Write
from tabwire.store.tables.conversations import conversations, log
from tabwire.store.tables.definitions import pins, versions

VersionKey = tuple[str, str, int]
"""A kind, a name and a version."""

_PIN = Insert(pins, update=())


def pin(conversation: str, run: str, kind: str, name: str, version: int) -> Write:
    """The row that keeps a version for as long as the run lasts."""
    return _PIN, (conversation, run, kind, name, version)


def unneeded(connection: Connection) -> list[VersionKey]:
    deleted = select(versions.c.kind, versions.c.name, versions.c.version).where(versions.c.deleted)
    keys: list[VersionKey] = [(kind, name, version) for kind, name, version in connection.execute(deleted)]
    if not keys:
        return []
    needed: set[VersionKey] = set()
    if bots := {name for kind, name, _ in keys if kind == "bot"}:
        talking = select(conversations.c.bot, conversations.c.version).where(conversations.c.bot.in_(bots))
        needed |= {("bot", name, version) for name, version in connection.execute(talking.distinct())}
    same = (pins.c.kind == versions.c.kind) & (pins.c.name == versions.c.name) & (pins.c.version == versions.c.version)
    for row in connection.execute(select(pins).join(versions, same).where(versions.c.deleted)).all():
        key = row.kind, row.name, row.version
        if key not in needed and not _has_ended(connection, row.conversation, row.run):
            needed.add(key)
    return [key for key in keys if key not in needed]


def _has_ended(connection: Connection, conversation: str, run: str) -> bool:
    with_endings = (log.c.conversation == conversation) & cast(log.c.events, Text).contains("run_ended")
    commits = connection.scalars(select(log.c.events).where(with_endings)).all()
    return any(event["type"] == "run_ended" and event["run"] == run for events in commits for event in events)

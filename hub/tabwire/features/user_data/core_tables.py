"""What the core's tables hold of a user. Each feature declares its own, in its `Parts`."""

from collections.abc import AsyncIterator
from dataclasses import replace

from sqlalchemy import case, delete, false, func, select, update

from tabwire.person import VISITOR
from tabwire.store.database import Database
from tabwire.store.locks import lock_on
from tabwire.store.tables import access, definitions, settings
from tabwire.store.tables import conversations as tables
from tabwire.store.tables.access import codes, links
from tabwire.store.tables.conversations import audit, caller_allowances, conversations, participants, readings, usage
from tabwire.store.user_data import ERASED, Condition, Page, Rows, Subject, UserData, in_conversations, read_rows
from tabwire.values import JsonObject, new_id


def _by_name(subject: Subject, column: str) -> Condition:
    """0.1.0 recorded no ids."""
    if not subject.names:
        return false()
    return audit.c.user.is_(None) & (audit.c.tenant == subject.tenant) & audit.c[column].in_(subject.names)


def _requested(subject: Subject) -> Condition:
    if not subject.user:
        return audit.c.tenant == subject.tenant
    return (audit.c.user == subject.user) | _by_name(subject, "requested_by")


def _decided(subject: Subject) -> Condition:
    return (audit.c.decider == subject.user) | _by_name(subject, "decided_by") if subject.user else false()


def _theirs(subject: Subject) -> Condition:
    return _requested(subject) | _decided(subject)


class _Activity(UserData):
    """A user's calls stay, without the user. A tenant's are deleted."""

    def __init__(self) -> None:
        stays = "That each of a user's calls took place, and each reading, with no name, id or content."
        super().__init__(audit, name="activity", stays=stays)
        self._all = Rows(audit, _theirs, omit=("user", "decider"))
        self._blanked = [
            # A conversation's id may be a digest of its user, so it goes from the calls that staff made there too.
            Rows(
                audit,
                lambda subject: audit.c.conversation.in_(subject.conversations()) & ~_requested(subject),
                blank=lambda _: {"conversation": ""},
            ),
            Rows(audit, _decided, blank=lambda _: {"decider": None, "decided_by": ERASED}),
            Rows(audit, _requested, blank=self._without_requester),
        ]

    @staticmethod
    def _without_requester(subject: Subject) -> JsonObject:
        others = select(conversations.c.id).where(conversations.c.user != subject.user)
        kept = others.where(conversations.c.id == audit.c.conversation).exists()
        return {"user": "", "requested_by": ERASED, "conversation": case((kept, audit.c.conversation), else_="")}

    def export(self, database: Database, subject: Subject) -> AsyncIterator[Page]:
        return self._all.export(database, subject)

    async def erase(self, database: Database, subject: Subject) -> int:
        if not subject.user:
            return await self._all.erase(database, subject)
        # Counted first, since a call that they both requested and decided is changed twice.
        [own] = await read_rows(database, select(func.count().label("calls")).where(_theirs(subject)))
        for rows in self._blanked:
            await rows.erase(database, subject)
        return int(own["calls"])


async def with_known_names(database: Database, subject: Subject) -> Subject:
    """The subject with each name that Activity has for them. Only an erasure uses those: a namesake may share one."""
    if not subject.user:
        return subject
    own = (audit.c.user == subject.user) | (audit.c.user.is_(None) & audit.c.conversation.in_(subject.conversations()))
    rows = await read_rows(database, select(audit.c.requested_by).where(own).distinct())
    return replace(subject, names=[*subject.names, *(row["requested_by"] for row in rows)])


def _without_spender(subject: Subject) -> JsonObject:
    """A bot's budget is shared by everyone of one kind, which is the prefix of their id."""
    kind = VISITOR if subject.user and subject.user.startswith(VISITOR) else "user:"
    if not subject.user:
        return {"user": f"{kind}erased", "name": ERASED, "tenant": ""}
    if not subject.tenant:
        return {"user": f"{kind}erased", "name": ERASED}
    # An id for each tenant keeps their costs apart. The tenant is set too, since a row of 0.1.0 has none.
    return {"user": f"{kind}erased:{subject.tenant}", "name": ERASED, "tenant": subject.tenant}


class _Links(Rows):
    def __init__(self) -> None:
        super().__init__(links, lambda subject: subject.owns(links.c.user))

    async def erase(self, database: Database, subject: Subject) -> int:
        if subject.user:
            # The other identities stay linked, under an id that is nobody's.
            moved = update(links).where(links.c.circle == subject.user).values(circle=new_id())
            await database.transact(lambda connection: connection.execute(moved).close(), lock_on("links"))
            for code in await read_rows(database, select(codes).where(codes.c.purpose == "link")):
                if subject.user in code["value"][0]:
                    await database.execute(delete(codes).where(codes.c.hash == code["hash"]))
        return await super().erase(database, subject)


def core_user_data() -> list[UserData]:
    read, hosts = readings.c, caller_allowances.c
    return [
        Rows(conversations, lambda subject: conversations.c.id.in_(subject.conversations()), erased=False),
        in_conversations(tables.log, at_once=50),
        in_conversations(tables.handles, at_once=4),
        in_conversations(tables.call_keys),
        in_conversations(tables.takeovers),
        UserData(tables.attachment_parts),  # An export has them as whole files. They go with their conversation.
        Rows(
            caller_allowances,
            lambda subject: subject.owns(hosts.user) | hosts.conversation.in_(subject.conversations()),
            name="allowances",
        ),
        Rows(
            participants,
            lambda subject: subject.owns(participants.c.user, participants.c.tenant),
            erased=False,  # Each goes once its conversation has been rewritten.
            stays="What they wrote as staff in other people's conversations, and what other people wrote of them.",
        ),
        _Activity(),
        Rows(
            usage,
            lambda subject: subject.owns(usage.c.user, usage.c.tenant),
            key=("at",),
            blank=_without_spender,
            stays="Counts of tokens and their cost, with no user, so that budgets still hold.",
        ),
        Rows(readings, lambda subject: false() if subject.user else read.tenant == subject.tenant),
        Rows(
            readings,
            lambda subject: read.user == subject.user,
            blank=lambda _: {"user": "", "name": ERASED, "conversation": ""},
            omit=("reader",),
            name="readings_of_them",
        ),
        Rows(
            readings,
            lambda subject: read.reader == subject.user,
            blank=lambda _: {"reader": "", "reader_name": ERASED},
            omit=("user", "name"),
            name="readings_by_them",
        ),
        _Links(),
        UserData(codes),  # `_Links` deletes those that name a visitor.
        UserData(
            tables.erased_keys,
            stays="Digests of their idempotency keys, until those would have expired, so that no call runs twice.",
        ),
        UserData(
            definitions.definitions,
            definitions.versions,
            stays="What they published as an author, with their name in its version history.",
        ),
        UserData(definitions.last_versions, definitions.pins, definitions.catalog, settings.setting_defaults),
        UserData(access.tokens, access.origins, access.secrets, tables.nodes, tables.continuity),
    ]

"""An erasure. Every step can be repeated, so the same request finishes one that a crash cut short.

Tables are shared, but a conversation belongs to the node that holds it. So each node is asked to do its own.
"""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Literal

from sqlalchemy import Select, select

from tabwire.core.apps.links import Links
from tabwire.core.chats.takeovers import Takeovers
from tabwire.core.definitions.library import Library
from tabwire.core.runs.conversations import Conversations
from tabwire.documented import Documented
from tabwire.errors import StorageError, TabwireError
from tabwire.features.user_data.anonymising import Anonymiser
from tabwire.features.user_data.core_tables import with_known_names
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.store.leases import LEASE_SECONDS
from tabwire.store.tables.conversations import conversations, nodes, participants
from tabwire.store.user_data import ERASED, Page, Subject, UserData, read_rows
from tabwire.values import Json, JsonObject

Ask = Callable[[str, Json], Awaitable[tuple[int, Json]]]
"""Has the node with this id call `Erasure.answer`, and gives the status and the answer."""
Step = Literal["prepare", "conversations", "forget"]

_AT_ONCE = 20
_PAUSE_SECONDS = 0.5
_ROUNDS = int(3 * LEASE_SECONDS / _PAUSE_SECONDS)
"""Enough for the lease of a node that has died to run out."""


class Erased(Documented):
    user: str | None
    """The hub's id for them. None for a tenant."""
    tenant: str
    erased: dict[str, int]
    """How many records were deleted or lost their name, by kind. Empty if the hub held nothing."""
    stays: list[str]
    """What an erasure leaves."""


class Erasure:
    def __init__(
        self,
        conversations: Conversations,
        takeovers: Takeovers,
        library: Library,
        links: Links,
        parts: Sequence[UserData],
    ) -> None:
        self._conversations = conversations
        self._logs = conversations.logs
        self._database = conversations.logs.database
        self._takeovers = takeovers
        self._library = library
        self._links = links
        self._parts = parts

    async def erase(self, subject: Subject, ask: Ask | None = None) -> Erased:
        counts: Counter[str] = Counter()
        subject = await with_known_names(self._database, subject)
        await self._logs.erased_keys.announce()
        await self._on_every_node("prepare", subject, ask)
        # First while the conversations still say whose some rows are, and then for what those wrote meanwhile.
        await self._erase_rows(subject, counts)
        await self._erase_conversations(subject, ask, counts)
        await self._erase_rows(subject, counts)
        await self._on_every_node("forget", subject, ask)
        if not await self._database.scrub():
            raise StorageError(phrase("user_data.not_scrubbed"))
        stays = [part.stays for part in self._parts if part.stays]
        return Erased(user=subject.user, tenant=subject.tenant, erased=dict(+counts), stays=stays)

    async def answer(self, question: JsonObject) -> list[str]:
        """Do a step on this node. Gives the ids of the conversations that it has deleted."""
        subject = Subject(**question["subject"])
        match question["step"]:
            case "prepare":
                await self._logs.erased_keys.load()
            case "conversations":
                deleted = await self._delete_conversations(subject)
                await self._leave_conversations(subject)
                return deleted
            case "forget":
                await self._library.load()
                await self._library.purge()
                await self._links.forget(subject.user)
        return []

    async def _erase_rows(self, subject: Subject, counts: Counter[str]) -> None:
        for part in self._parts:
            counts[part.name] += await part.erase(self._database, subject)

    async def _erase_conversations(self, subject: Subject, ask: Ask | None, counts: Counter[str]) -> None:
        """Those that there are now. Someone who is still connected may begin others meanwhile."""
        left = set(await self._ids(subject.conversations()))
        joined = await self._joined(subject)
        counts["appearances_in_other_conversations"] = len(joined)
        for _ in range(_ROUNDS):
            with suppress(StorageError):
                deleted = await self._on_every_node("conversations", subject, ask)
                counts["conversations"] += len(deleted)
                left = left.difference(deleted).intersection(await self._ids(subject.conversations()))
                if not left and not await self._joined(subject):
                    return
            await asyncio.sleep(_PAUSE_SECONDS)
        raise StorageError(phrase("user_data.unfinished"))

    async def _on_every_node(self, step: Step, subject: Subject, ask: Ask | None) -> list[str]:
        question = {"step": step, "subject": asdict(subject)}
        found = await self.answer(question)
        if ask and (leases := self._logs.leases):
            for node in await self._ids(select(nodes.c.id).where(nodes.c.id != leases.node)):
                status, answer = await ask(node, question)
                if status == 200:
                    found += answer
                elif await self._ids(select(nodes.c.id).where(nodes.c.id == node)):  # One that has died holds nothing.
                    raise StorageError(phrase("user_data.unfinished"))
        return found

    async def _delete_conversations(self, subject: Subject) -> list[str]:
        query, deleted = subject.conversations(), []
        ids = await self._ids(query.where(self._logs.leases.unheld()) if self._logs.leases else query)
        for start in range(0, len(ids), _AT_ONCE):
            deleted += await self._conversations.erase(ids[start : start + _AT_ONCE])
        return deleted

    async def _leave_conversations(self, subject: Subject) -> None:
        for row in await self._joined(subject):
            id = row["conversation"]
            with suppress(TabwireError):  # They may not have the chat, or this node may not.
                conversation = await self._conversations.get(id)
                self._takeovers.hand_back(Person("user", row["user"], ERASED, tenant=row["tenant"]), conversation, "")
                await conversation.stored()
            async with self._conversations.set_aside([id]) as held:
                # Read again, now that nothing more can be added.
                for latest in await self._joined(subject, id) if held else ():
                    await Anonymiser(latest["user"], latest["names"]).rewrite(self._database, id)

    async def _joined(self, subject: Subject, conversation: str | None = None) -> Page:
        """Where they have acted in conversations that are not the subject's."""
        query = select(participants).join(conversations).where(subject.owns(participants.c.user, participants.c.tenant))
        query = query.where(conversations.c.id.not_in(subject.conversations().correlate(None)))
        return await read_rows(
            self._database, query.where(conversations.c.id == conversation) if conversation else query
        )

    async def _ids(self, query: Select[tuple[str]]) -> list[str]:
        return [row["id"] for row in await read_rows(self._database, query)]

"""Showing a person what they have allowed to run with no card, and withdrawing it."""

from sqlalchemy import select

from tabwire.core.conversations.conversation import Conversation, gone
from tabwire.core.runs.conversations import Conversations
from tabwire.core.tools import allowances
from tabwire.person import Person
from tabwire.protocol.shapes import Allowance
from tabwire.store.database import Database
from tabwire.store.tables.conversations import caller_allowances, conversations


class AllowedTools:
    def __init__(self, conversations: Conversations, database: Database) -> None:
        self._conversations = conversations
        self._database = database

    async def listed(self, person: Person, id: str | None) -> list[Allowance]:
        """In their chat, if one is named, and for the callers that are theirs or that call into their tabs."""
        person.require("approve")
        own = allowances.listed(self._own(person, await self._conversations.get(id))) if id else []
        return own + await self._for_callers(person)

    async def withdraw(self, person: Person, id: str, allowance: str) -> None:
        """Withdrawing what is not allowed does nothing, so it is safe to repeat."""
        person.require("approve")
        conversation = await self._conversations.get(id)
        if conversation.header.kind != "caller":
            self._own(person, conversation)
        elif all((each.conversation, each.id) != (id, allowance) for each in await self._for_callers(person)):
            return
        allowances.withdraw(conversation, allowance)
        await conversation.stored()

    def _own(self, person: Person, conversation: Conversation) -> Conversation:
        header = conversation.header
        if header.kind == "caller" or header.user != person.user or person.bot not in (None, header.bot):
            raise gone()
        return conversation

    async def _for_callers(self, person: Person) -> list[Allowance]:
        """From the table, since those conversations are other people's, and may be on other nodes."""
        rows = caller_allowances.c
        query = (
            select(rows.shown)
            .join_from(caller_allowances, conversations)
            .where((rows.user == person.user) | (conversations.c.user == person.user))
            .where(rows.expires_at > self._conversations.clock())
            .order_by(rows.expires_at)
        )
        found = [Allowance.model_validate(row["shown"]) for row in await self._database.rows(query)]
        # A user is the same on all of a tenant's origins, and one site's page has no say in another's.
        everywhere = person.kind != "user" or person.anywhere
        return [each for each in found if everywhere or each.target == person.origin]

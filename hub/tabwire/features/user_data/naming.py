"""From the way that a request names someone to the `Subject` whose rows are meant."""

from typing import Annotated

from pydantic import ConfigDict, Field
from sqlalchemy import select

from tabwire.documented import Documented
from tabwire.errors import Forbidden, Invalid, NotFound
from tabwire.messages import phrase
from tabwire.person import OWNER, Person, sender_id, user_id
from tabwire.store.database import Database
from tabwire.store.tables.conversations import conversations
from tabwire.store.user_data import Subject

_Text = Annotated[str, Field(min_length=1, max_length=1000, pattern=r"^[^\x00]*$")]


class Whom(Documented):
    model_config = ConfigDict(extra="forbid", defer_build=False)

    sub: _Text | None = None
    """A signed-in user, by the `sub` of their token."""
    tenant: _Text | None = None
    """That user's tenant. If you are signed in, it is your own by default."""
    everyone: bool = False
    """Everyone in `tenant`. It must be said, so that a `sub` that was left out cannot erase a tenant."""
    channel: _Text | None = None
    sender: _Text | None = None
    """Someone who writes through `channel`, as its list of conversations shows them."""
    visitor: Annotated[str, Field(pattern=r"^visitor:[0-9a-f]{24}$")] | None = None
    """A visitor, by the id that rules and actions see as `user.id`."""
    conversation: _Text | None = None
    """Whoever this conversation belongs to."""
    name: _Text | None = None
    """The user's name in Activity. It is needed only for calls that 0.1.0 recorded."""


async def subject_of(whom: Whom, asker: Person, database: Database) -> Subject:
    subject = await _named(whom, asker, database)
    if asker.user != OWNER and subject.tenant != asker.tenant:
        raise Forbidden(phrase("user_data.other_tenant"))
    return subject


async def _named(whom: Whom, asker: Person, database: Database) -> Subject:
    ways = list(filter(None, (whom.sub, whom.everyone, whom.sender, whom.visitor, whom.conversation)))
    if (whom.tenant and not ways) or (whom.everyone and not whom.tenant):
        raise Invalid(phrase("user_data.tenant_needed"))
    if len(ways) != 1 or bool(whom.channel) != bool(whom.sender) or (whom.tenant and not (whom.sub or whom.everyone)):
        raise Invalid(phrase("user_data.name_one"))
    names, tenant = list(filter(None, (whom.name, whom.sub))), whom.tenant or asker.tenant
    if whom.everyone:
        return Subject(tenant)
    if whom.sub:
        return Subject(tenant, user_id(tenant, whom.sub), names)
    if whom.channel and whom.sender:
        return Subject("", sender_id(whom.channel, whom.sender), names)
    if whom.visitor:
        return Subject("", whom.visitor, names)
    found = await database.rows(select(conversations).where(conversations.c.id == whom.conversation))
    if not found:
        raise NotFound(phrase("user_data.no_conversation"))
    if found[0]["user"] == OWNER:
        raise Invalid(phrase("user_data.owner"))
    return Subject(found[0]["tenant"], found[0]["user"], names)

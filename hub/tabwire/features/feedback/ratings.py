"""Storing a person's rating of a turn."""

from pydantic import BaseModel, Field
from sqlalchemy import delete

from tabwire.core.admission.admission import Admission
from tabwire.core.chats.activity_retention import ActivityRetention
from tabwire.core.conversations.conversation import Conversation
from tabwire.errors import NotFound, TooLarge
from tabwire.features.evals.spec import Case, CaseMessage
from tabwire.features.evals.suites import Suites
from tabwire.features.feedback.tables import ratings
from tabwire.limits import MIB
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol.events import Rated
from tabwire.protocol.shapes import Rating
from tabwire.store.database import Database
from tabwire.store.rows import Insert
from tabwire.values import digest, dumps

_RATING = Insert(ratings, update=("at", "rating", "comment", "shared"))
_RATINGS_PER_MINUTE = 60
_LARGEST_SHARED_BYTES = 2 * MIB


class Shared(BaseModel):
    """A conversation up to the end of the rated turn, as the model had it. So it holds no hidden variable."""

    case: Case = Field(description="Up to the person's last message, with the calls that they let run as expected.")
    reply: list[CaseMessage] = Field(description="What followed that message.")


class Ratings:
    def __init__(self, database: Database, admission: Admission, suites: Suites, retention: ActivityRetention) -> None:
        self._database = database
        self._admission = admission
        self._suites = suites
        self._retention = retention

    async def rate(self, person: Person, conversation: Conversation, run: str, given: Rating) -> None:
        """This takes the place of any earlier rating of the turn, with its comment and its shared copy."""
        if not run.startswith("turn:") or run not in conversation.state.endings:
            raise NotFound(phrase("feedback.no_such_turn"))
        if given.rating is None:
            given = Rating()
        else:
            self._admission.attempt(person, "ratings", _RATINGS_PER_MINUTE)
        shared = await self._copy(person, conversation, run) if given.share else None
        if given.rating:  # Withdrawing frees room, so it is never refused.
            self._admission.write(conversation, [given.comment, shared])
        header = conversation.header
        who = (header.user, person.name, person.tenant, header.bot, header.version)
        row = (digest([conversation.id, run]), conversation.clock(), *who, given.rating, given.comment or "", shared)
        conversation.append(Rated(run=run, **dict(given)))
        conversation.attach((_RATING, row))
        await conversation.stored()

    async def sweep(self) -> None:
        if before := await self._retention.oldest_kept():
            await self._database.execute(delete(ratings).where(ratings.c.at < before))

    async def _copy(self, person: Person, conversation: Conversation, run: str) -> str:
        exchanges = await self._suites.exchanges(person, conversation, only=run)
        if not exchanges:
            raise NotFound(phrase("feedback.no_such_turn"))
        text = dumps(Shared.model_validate(exchanges[0]._asdict()).model_dump(exclude_defaults=True))
        if len(text) > _LARGEST_SHARED_BYTES:
            raise TooLarge(phrase("feedback.too_long_to_share"))
        return text

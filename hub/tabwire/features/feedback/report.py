"""What authors read of a bot: its ratings, and for each tool how often people rejected, edited or undid its calls."""

from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, func, select, tuple_

from tabwire.clock import DAY, Clock
from tabwire.core.chats.activity import visible_to
from tabwire.errors import NotFound
from tabwire.features.feedback.ratings import Shared
from tabwire.features.feedback.tables import ratings
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.store.database import Database
from tabwire.store.tables.conversations import audit


class ToolRates(BaseModel):
    tool: str
    alias: str | None
    calls: int
    rejected: int
    edited: int
    undone: int
    failed: int


class FeedbackSummary(BaseModel):
    good: int
    bad: int
    tools: list[ToolRates] = Field(description="Those with the most rejected, edited and undone calls come first.")


class RatingRow(BaseModel):
    id: str
    at: int
    name: str = Field(description="Who rated.")
    bot: str
    version: int | None = Field(description="Null for a draft, and for the built-in bot.")
    rating: Literal["good", "bad"]
    comment: str
    shared: bool


class FeedbackReport:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    async def summary(self, person: Person, bot: str, days: int) -> FeedbackSummary:
        since = self._clock() - days * DAY
        rated = select(ratings.c.rating, func.count().label("count")).group_by(ratings.c.rating)
        rated = rated.where(ratings.c.bot == bot, ratings.c.at >= since, visible_to(person, ratings))
        counts = {row["rating"]: row["count"] for row in await self._database.rows(rated)}
        counted: dict[str, ColumnElement[bool]] = {
            "rejected": audit.c.status == "rejected",
            "edited": audit.c.edited,
            "undone": audit.c.undone,
            "failed": audit.c.status == "error",
        }
        sums = [func.count().filter(condition).label(name) for name, condition in counted.items()]
        calls = select(audit.c.tool, audit.c.alias, func.count().label("calls"), *sums)
        calls = calls.where(audit.c.bot == bot, audit.c.at >= since, visible_to(person, audit))
        calls = calls.where(audit.c.tool != "", ~audit.c.tool.startswith("undo:"))  # Neither is a tool of the bot's.
        rows = await self._database.rows(calls.group_by(audit.c.tool, audit.c.alias))
        tools = [ToolRates.model_validate(dict(row)) for row in rows]
        tools.sort(key=lambda each: (-(each.rejected + each.edited + each.undone), -each.calls, each.tool))
        return FeedbackSummary(good=counts.get("good", 0), bad=counts.get("bad", 0), tools=tools)

    async def listed(
        self, person: Person, bot: str | None, rating: str | None, limit: int, before: tuple[int, str] | None
    ) -> list[RatingRow]:
        """Newest first."""
        wanted = [visible_to(person, ratings), ratings.c.rating == rating if rating else ratings.c.rating.is_not(None)]
        if bot is not None:
            wanted.append(ratings.c.bot == bot)
        if before:
            wanted += [ratings.c.at <= before[0], tuple_(ratings.c.at, ratings.c.id) < before]
        columns = [column for column in ratings.c if column is not ratings.c.shared]
        query = select(*columns, ratings.c.shared.is_not(None).label("shared")).where(*wanted)
        rows = await self._database.rows(query.order_by(ratings.c.at.desc(), ratings.c.id.desc()).limit(limit))
        return [RatingRow.model_validate(dict(row)) for row in rows]

    async def shared(self, person: Person, id: str) -> tuple[str, Shared]:
        """The bot's name, and the conversation that came with a rating."""
        query = select(ratings.c.bot, ratings.c.shared).where(ratings.c.id == id, visible_to(person, ratings))
        for row in await self._database.rows(query.where(ratings.c.shared.is_not(None))):
            return row["bot"], Shared.model_validate(row["shared"])
        raise NotFound(phrase("feedback.not_shared"))

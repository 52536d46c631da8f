"""Rating a turn, and reading a bot's feedback."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict

from tabwire.core.chats.activity import Cursor, SearchText, page_of, position_of
from tabwire.core.chats.chats import Chats
from tabwire.features.evals.routes import SavedCases
from tabwire.features.evals.spec import CaseMessage
from tabwire.features.evals.suites import Suites
from tabwire.features.feedback.ratings import Ratings
from tabwire.features.feedback.report import FeedbackReport, FeedbackSummary, RatingRow
from tabwire.protocol.shapes import Id, Rating
from tabwire.transport.http.access import Anyone, Author, Use
from tabwire.values import checked

router = APIRouter(tags=["Feedback"])


class NewRating(Rating):
    model_config = ConfigDict(defer_build=False)  # FastAPI warns of a body whose model is built late.


class RatingPage(BaseModel):
    rows: list[RatingRow]
    older: str | None


@router.put("/conversations/{conversation}/runs/{run}/rating", status_code=204)
async def rate_turn(
    conversation: str, run: str, given: NewRating, person: Anyone, chats: Use[Chats], ratings: Use[Ratings]
) -> None:
    """Rate a turn of your own that has ended. With no `rating`, withdraw it, with its comment and shared copy."""
    checked(given.comment)
    await ratings.rate(person, await chats.get(person, conversation), run, given)


@router.get("/feedback")
async def list_feedback(
    person: Author,
    report: Use[FeedbackReport],
    bot: SearchText | None = None,
    rating: Literal["good", "bad"] | None = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
    cursor: Cursor | None = None,
) -> RatingPage:
    """Ratings, newest first. An empty `bot` is the built-in one."""
    rows, older = page_of(await report.listed(person, bot, rating, limit + 1, position_of(cursor)), limit)
    return RatingPage(rows=rows, older=older)


@router.get("/feedback/summary")
async def summarise_feedback(
    person: Author, report: Use[FeedbackReport], bot: SearchText = "", days: Annotated[int, Query(ge=1, le=366)] = 30
) -> FeedbackSummary:
    """A bot's good and bad ratings, and how many of each tool's calls were rejected, edited, undone or failed."""
    return await report.summary(person, bot, days)


@router.get("/feedback/{id}/conversation", response_model_exclude_none=True)
async def read_shared(id: Id, person: Author, report: Use[FeedbackReport]) -> list[CaseMessage]:
    """The conversation that the person shared with a rating."""
    _, shared = await report.shared(person, id)
    return [*shared.case.messages, *shared.reply]


@router.post("/feedback/{id}/test")
async def save_shared_as_test(id: Id, person: Author, report: Use[FeedbackReport], suites: Use[Suites]) -> SavedCases:
    """Add the rated turn to its bot's suite, which is made if there is none."""
    bot, shared = await report.shared(person, id)
    suite = suites.suite_of(bot)
    return SavedCases(suite=suite, added=[case.title for case in await suites.add(suite, bot, [shared.case])])

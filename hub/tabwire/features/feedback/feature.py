"""Feedback: ratings of replies, and each tool's rates of rejected, edited and undone calls."""

from typing import TYPE_CHECKING

from tabwire.clock import Clock
from tabwire.core.admission.admission import Admission
from tabwire.core.chats.activity_retention import ActivityRetention
from tabwire.core.chats.chats import Chats
from tabwire.features import Feature, Job, Parts
from tabwire.features.evals.feature import EVALS
from tabwire.features.evals.suites import Suites
from tabwire.features.feedback.ratings import Ratings
from tabwire.features.feedback.report import FeedbackReport
from tabwire.features.feedback.tables import ratings as ratings_table
from tabwire.limits import Limits
from tabwire.person import Person
from tabwire.protocol.requests import Rate
from tabwire.store.database import Database
from tabwire.store.user_data import Rows

if TYPE_CHECKING:
    from fastapi import APIRouter


async def _build(
    database: Database,
    admission: Admission,
    chats: Chats,
    suites: Suites,
    retention: ActivityRetention,
    limits: Limits,
    clock: Clock,
) -> Parts:
    ratings = Ratings(database, admission, suites, retention)

    async def rate(person: Person, request: Rate) -> None:
        await ratings.rate(person, await chats.get(person, request.conversation), request.run, request.given)

    return Parts(
        services=[ratings, FeedbackReport(database, clock)],
        socket_requests={Rate: rate},
        user_data=[
            Rows(ratings_table, lambda subject: subject.owns(ratings_table.c.user, ratings_table.c.tenant), at_once=10)
        ],
        jobs=[Job(limits.sweep_seconds, ratings.sweep)],
    )


def _api() -> "APIRouter":
    from tabwire.features.feedback.routes import router

    return router


FEEDBACK = Feature(name="feedback", build=_build, api=_api, needs=[EVALS], tables=[ratings_table])

"""Regression tests. A suite itself is read and edited as any other definition."""

from fastapi import APIRouter
from pydantic import BaseModel

from tabwire.core.chats.chats import Chats
from tabwire.core.definitions.base import Name
from tabwire.features.evals.results import CaseResult
from tabwire.features.evals.suites import Suites
from tabwire.transport.http.access import Author, Use

router = APIRouter(tags=["Tests"])


class ConversationToSave(BaseModel):
    conversation: str


class SavedCases(BaseModel):
    suite: str
    added: list[str]


@router.post("/suites/{name}/cases")
async def save_as_test(
    name: Name, source: ConversationToSave, person: Author, chats: Use[Chats], suites: Use[Suites]
) -> SavedCases:
    """Add a case for each finished turn of one of your conversations. The suite is made if there is none."""
    cases = await suites.save_conversation(person, await chats.get(person, source.conversation), name)
    return SavedCases(suite=name, added=[case.title for case in cases])


@router.post("/suites/{name}/cases/{number}/run")
async def run_test(name: Name, number: int, person: Author, suites: Use[Suites], draft: bool = False) -> CaseResult:
    """Play a case, counted from 0, to the suite's bot or to its draft. The model is asked, but no tool is run."""
    return await suites.run_case(person, name, number, draft=draft)

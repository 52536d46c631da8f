"""Checking that retrieval would put a case's tools before the model. No language model is asked."""

import time
from collections.abc import AsyncIterator, Sequence

from tabwire.features.evals.results import CaseResult
from tabwire.features.evals.spec import Case, calls_of
from tabwire.features.evals.subject import Subject, alias_for


async def rank(subject: Subject, cases: Sequence[Case], top: int) -> AsyncIterator[CaseResult]:
    """A case that requires no call has nothing to find, and is left out."""
    agent, bot = subject.hub.agent, subject.bot
    for case in cases:
        if not (wanted := [each.function or "" for each in calls_of(case.expected or [], required=True)]):
            continue
        began = time.monotonic()
        offers = await agent.offers(subject.conversation(case), bot, subject.person)
        found = [hit.key for hit in await agent.loop.retrieval.rank(bot, offers, case.question, None)][:top]
        missed = [name for name in dict.fromkeys(wanted) if not set(alias_for(name, offers.tools)) & set(found)]
        yield CaseResult(
            name=case.title,
            status="failed" if missed else "passed",
            reason=f"The top {top} lack {', '.join(missed)}. They are: {', '.join(found)}." if missed else None,
            seconds=round(time.monotonic() - began, 3),
        )

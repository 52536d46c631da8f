"""Running test cases. Each is a real turn in a conversation that is not stored, with its calls mocked."""

import time
from collections.abc import AsyncIterator, Sequence

from tabwire.clock import Clock
from tabwire.core.agent.loop import Dialogue, Loop
from tabwire.core.agent.offers import Offering, Offers
from tabwire.core.agent.retrieval import Retrieval
from tabwire.core.agent.turn import Agent, Turn
from tabwire.core.agent.updates import Update
from tabwire.core.apps.catalog import Catalog
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.subscribers import Subscriber
from tabwire.core.pairing.groups import Groups
from tabwire.core.runs.run import Run
from tabwire.core.runs.scratch import scratch_conversation, scratch_turn
from tabwire.core.tools.dispatcher import Dispatcher
from tabwire.core.tools.tool import Bound
from tabwire.errors import TabwireError
from tabwire.features.evals.dry_run import DryRunDispatcher
from tabwire.features.evals.history import model_history
from tabwire.features.evals.results import CaseResult
from tabwire.features.evals.spec import Case, Expected, calls_of, is_operator
from tabwire.features.evals.subject import Subject, alias_for
from tabwire.models.interface import Message, Model, UserMessage
from tabwire.protocol.events import Source, StateEntered, VariablesSet
from tabwire.schema import Schema

_RUN = "turn"


class _AlreadyFailed(Exception):
    """Stops the model loop once no further call could make the case pass."""


class Runner:
    def __init__(
        self,
        agent: Agent,
        loop: Loop,
        offering: Offering,
        retrieval: Retrieval,
        dispatcher: Dispatcher,
        catalog: Catalog,
        groups: Groups,
        clock: Clock,
    ) -> None:
        self._agent = agent
        self._loop = loop
        self._offering = offering
        self._retrieval = retrieval
        self._dispatcher = dispatcher
        self._catalog = catalog
        self._groups = groups
        self._clock = clock

    async def play(
        self, subject: Subject, case: Case, model: Model, subscriber: Subscriber | None = None
    ) -> CaseResult:
        """`subscriber` is sent the frames that a chat would be, such as the progress of a model's download."""
        began, conversation = time.monotonic(), self._conversation(subject, case)
        if subscriber:
            conversation.subscribers.join(subscriber, 0)
        run = scratch_turn(conversation, _RUN, case.question, subject.person)
        dry_run = DryRunDispatcher(self._dispatcher, self._catalog, subject, case)
        result = CaseResult(name=case.title, status="passed")
        try:
            result.reply, result.reason = await self._converse(subject, case, model, run, dry_run)
            result.status = "failed" if result.reason else "passed"
        except TabwireError as error:
            result.status, result.reason = "error", str(error)
        result.calls, result.seconds = list(dry_run.made.values()), round(time.monotonic() - began, 3)
        return result

    async def rank(self, subject: Subject, cases: Sequence[Case], top: int) -> AsyncIterator[CaseResult]:
        """Check that retrieval ranks each case's tools in the `top`. Cases that require no call are skipped."""
        for case in cases:
            if not (wanted := [each.function or "" for each in calls_of(case.expected or [], required=True)]):
                continue
            began = time.monotonic()
            offers = await self._offering.for_model(self._conversation(subject, case), subject.bot, subject.person)
            found = [hit.key for hit in await self._retrieval.rank(subject.bot, offers, case.question, None)][:top]
            missed = [name for name in dict.fromkeys(wanted) if not set(alias_for(name, offers.tools)) & set(found)]
            yield CaseResult(
                name=case.title,
                status="failed" if missed else "passed",
                reason=f"The top {top} lack {', '.join(missed)}. They are: {', '.join(found)}." if missed else None,
                seconds=round(time.monotonic() - began, 3),
            )

    def _conversation(self, subject: Subject, case: Case) -> Conversation:
        conversation = scratch_conversation(subject.person.user, subject.bot, self._clock)
        for app in subject.apps:
            self._groups.add(conversation, app)
        if case.variables:
            conversation.append(VariablesSet(values=case.variables))
        if case.state:
            conversation.append(StateEntered(state=case.state))
        return conversation

    async def _converse(
        self, subject: Subject, case: Case, model: Model, run: Run, dry_run: DryRunDispatcher
    ) -> tuple[str, str | None]:
        """The model's final reply, and the reason if the case fails."""
        dry_run.tools = (await self._offering.offers(run.conversation, subject.bot, subject.person)).tools
        # A live page may offer other commands once it has navigated.
        if outdated := _outdated(subject, self._catalog, case, dry_run.tools, complete=not subject.apps):
            return "", outdated
        turn = self._agent.new_turn(run, subject.bot, model)
        await turn.begin()
        dialogue = _CaseDialogue(turn, case, dry_run, live=bool(subject.apps))
        try:
            reply = await run.until_settled(lambda: self._loop.for_trial(dry_run).converse(run, dialogue))
        except _AlreadyFailed:
            reply = ""
        return reply, (await dry_run.verdict()).reason


def _outdated(subject: Subject, catalog: Catalog, case: Case, tools: dict[str, Bound], *, complete: bool) -> str | None:
    """Why the case no longer fits the tools, if so. Without this check, a recorded reply would keep passing."""
    for expected in calls_of(case.expected or [], required=True):
        name = expected.function or ""
        faults = [
            _mismatch(tools[alias], subject.current(tools[alias], catalog).schema, expected)
            for alias in alias_for(name, tools)
        ]
        if not faults and complete:
            return f'The case expects "{name}", which is not offered. The tools are: {", ".join(list(tools)[:50])}.'
        if faults and all(faults):
            return faults[0]
    return None


def _mismatch(bound: Bound, schema: Schema, expected: Expected) -> str | None:
    given = [] if is_operator(expected.arguments) else list(expected.arguments or ())
    for name in [*given, *bound.binding.parameters]:
        if name in given and name in bound.binding.parameters:
            return f'The case expects the model to give "{name}" to {bound.alias}, but the bot sets that parameter.'
        if name not in schema.parameters and not _takes_any(schema):
            return f'{bound.alias} has no parameter "{name}". It has: {", ".join(schema.parameters) or "none"}.'
    return None


def _takes_any(schema: Schema) -> bool:
    raw = schema.raw
    return raw.get("additionalProperties", False) is not False or "patternProperties" in raw or not schema.parameters


class _CaseDialogue(Dialogue):
    """A chat turn, with the case's other messages put around its question."""

    path, listing, in_chat = Turn.path, Turn.listing, Turn.in_chat
    patience = None  # A ranking must not depend on how soon the embedding model loaded.

    def __init__(self, turn: Turn, case: Case, dry_run: DryRunDispatcher, *, live: bool) -> None:
        self._turn = turn
        self.bot, self.model, self.shared_system = turn.bot, turn.model, turn.shared_system
        self._dry_run = dry_run
        last = max(at for at, message in enumerate(case.messages) if message.from_person)
        self._context = None if live else case.messages[last].context

        def alias_of(name: str) -> str:
            return next(iter(alias_for(name, dry_run.tools)), name)

        self._before = model_history(case.messages[:last], alias_of, "a")
        self._after = model_history(case.messages[last + 1 :], alias_of, "b")
        if self._before and self._before[0]["role"] == "assistant":
            self._before.insert(0, UserMessage(role="system", text="The conversation begins."))

    def system(self) -> str:
        return self._turn.system()

    async def offers(self) -> Offers:
        return await self._turn.offers()

    async def changed_context(self) -> Update:
        return await self._turn.changed_context()

    def cited(self, text: str, *, final: bool) -> list[Source] | None:
        return self._turn.cited(text, final=final)

    def opening(self) -> list[Message]:
        own = self._turn.opening()
        if self._context and own and own[-1]["role"] == "user":
            own[-1] = UserMessage(role="user", text=own[-1]["text"], context=self._context)
        return [*self._before, *own, *self._after]

    async def listed(self, offers: Offers, messages: list[Message]) -> list[str]:
        self._dry_run.tools |= offers.tools
        if self._dry_run.made and (await self._dry_run.verdict()).settled:
            raise _AlreadyFailed
        return await self._turn.listed(offers, messages)

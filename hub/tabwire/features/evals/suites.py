"""Stored suites: saving a conversation into one, and running its cases."""

from tabwire.core.agent.bots import Bots
from tabwire.core.agent.offers import Offering
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.library import Library
from tabwire.errors import Invalid, NotFound
from tabwire.features.evals.history import CASE_EVENTS, Exchange, exchanges_in
from tabwire.features.evals.results import CaseResult
from tabwire.features.evals.runner import Runner
from tabwire.features.evals.spec import Case, Suite
from tabwire.features.evals.subject import Subject, bot_under_test
from tabwire.messages import phrase
from tabwire.models.registry import Models
from tabwire.person import Person
from tabwire.store.logs import Logs


class Suites:
    def __init__(
        self, library: Library, logs: Logs, bots: Bots, offering: Offering, models: Models, runner: Runner
    ) -> None:
        self._library = library
        self._logs = logs
        self._bots = bots
        self._offering = offering
        self._models = models
        self._runner = runner

    def bot_named(self, name: str, *, draft: bool) -> Bot:
        """The published version, unless the draft is asked for or is all there is."""
        entry = self._library.entry("bot", name)
        return (
            self._library.draft(Bot, name)
            if draft or entry.published is None
            else self._library.published(Bot, name)[0]
        )

    async def save_conversation(self, person: Person, conversation: Conversation, name: str) -> list[Case]:
        cases = [each.case for each in await self.exchanges(person, conversation)]
        return await self.add(name, conversation.header.bot, cases)

    async def exchanges(self, person: Person, conversation: Conversation, only: str | None = None) -> list[Exchange]:
        """One for each finished turn, or for the one run that is named."""
        bot = await self._bots.of(conversation)
        await conversation.stored()
        events = await self._logs.stored_events(conversation.id, CASE_EVENTS)
        tools = (await self._offering.offers(conversation, bot, person)).tools
        return list(exchanges_in(conversation, bot, tools, events, only))

    def suite_of(self, bot: str) -> str:
        """The name of the first suite that tests the bot, or else the bot's own."""
        drafts = (entry.draft for entry in self._library.entries("suite"))
        return next((each.name for each in drafts if isinstance(each, Suite) and each.bot == bot), bot)

    async def add(self, name: str, bot_name: str, cases: list[Case]) -> list[Case]:
        """Add the cases that the suite does not have yet, making the suite if need be, and return them."""
        if not bot_name:
            raise Invalid(phrase("evals.needs_own_bot"))
        if not cases:
            raise Invalid(phrase("evals.no_finished_turn"))
        bot = self.bot_named(bot_name, draft=True)
        entry = self._library.find("suite", name)
        suite = self._library.draft(Suite, name) if entry else Suite(name=name, title=bot.title)
        if suite.bot not in (None, bot.name):
            raise Invalid(phrase("evals.suite_of_other_bot", name=name, bot=suite.bot))
        new = [case for case in cases if all(case.messages != known.messages for known in suite.cases)]
        whole = Suite.model_validate(dict(suite) | {"bot": bot.name, "cases": [*suite.cases, *new]})
        await self._library.save(whole, entry.revision if entry else 0)
        return new

    async def run_case(self, person: Person, name: str, number: int, *, draft: bool) -> CaseResult:
        suite = self._library.draft(Suite, name)
        if not 0 <= number < len(suite.cases):
            raise NotFound(phrase("evals.no_such_case", name=name, count=len(suite.cases)))
        if suite.bot is None:
            raise Invalid(phrase("evals.suite_without_bot", name=name))
        bot = bot_under_test(self.bot_named(suite.bot, draft=draft), {}, live=False)
        return await self._runner.play(Subject(person, bot), suite.cases[number], self._models.get(bot.model))

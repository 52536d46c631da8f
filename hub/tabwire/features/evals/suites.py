"""Stored suites: saving a conversation into one, and running its cases."""

from tabwire.core.conversations.conversation import Conversation
from tabwire.core.definitions.bot import Bot
from tabwire.core.hub import Hub
from tabwire.errors import Invalid, NotFound
from tabwire.features.evals.history import START_EVENTS, cases_in
from tabwire.features.evals.results import CaseResult
from tabwire.features.evals.runner import play
from tabwire.features.evals.spec import Case, Suite
from tabwire.features.evals.subject import Subject, bot_under_test
from tabwire.person import Person


def bot_named(hub: Hub, name: str, *, draft: bool) -> Bot:
    """The published version, unless the draft is asked for or is all there is."""
    entry = hub.library.entry("bot", name)
    return hub.library.draft(Bot, name) if draft or entry.published is None else hub.library.published(Bot, name)[0]


async def save_conversation(hub: Hub, person: Person, conversation: Conversation, name: str) -> list[Case]:
    """Add the turns that the suite does not have yet, making the suite if need be, and return them."""
    bot = await hub.agent.bots.of(conversation)
    if not bot.name:
        raise Invalid("A test needs a bot of your own. This conversation is with the built-in one.")
    await conversation.stored()
    events = await hub.conversations.logs.stored_events(conversation.id, START_EVENTS)
    cases = cases_in(conversation, bot, (await hub.agent.offering.offers(conversation, bot, person)).tools, events)
    if not cases:
        raise Invalid("This conversation has no finished turn to save yet.")
    entry = hub.library.find("suite", name)
    suite = hub.library.draft(Suite, name) if entry else Suite(name=name, title=bot.title)
    if suite.bot not in (None, bot.name):
        raise Invalid(f'The suite "{name}" tests the bot "{suite.bot}". Choose another suite.')
    new = [case for case in cases if all(case.messages != known.messages for known in suite.cases)]
    whole = Suite.model_validate(dict(suite) | {"bot": bot.name, "cases": [*suite.cases, *new]})
    await hub.library.save(whole, entry.revision if entry else 0)
    return new


async def run_case(hub: Hub, person: Person, name: str, number: int, *, draft: bool) -> CaseResult:
    suite = hub.library.draft(Suite, name)
    if not 0 <= number < len(suite.cases):
        raise NotFound(f'The suite "{name}" has {len(suite.cases)} cases, counted from 0.')
    if suite.bot is None:
        raise Invalid(f'The suite "{name}" names no bot. Choose one for it.')
    bot = bot_under_test(bot_named(hub, suite.bot, draft=draft), {}, live=False)
    return await play(Subject(hub, person, bot), suite.cases[number], hub.models.get(bot.model))

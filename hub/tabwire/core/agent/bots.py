"""Finding the bot that a person asks for, and the one that a conversation is with."""

import logging

from tabwire.core.conversations.conversation import Conversation
from tabwire.core.definitions.bot import BUILT_IN, Bot
from tabwire.core.definitions.durations import milliseconds
from tabwire.core.definitions.library import Library
from tabwire.core.tools.authority import Authority
from tabwire.errors import Forbidden, Invalid, ModelError
from tabwire.messages import phrase
from tabwire.models.interface import Model
from tabwire.models.registry import Models
from tabwire.person import Person
from tabwire.protocol.shapes import BotInfo, ModelInfo

logger = logging.getLogger(__name__)


class Bots:
    def __init__(self, library: Library, authority: Authority, models: Models) -> None:
        self._library = library
        self._authority = authority
        self._models = models

    def choose(self, person: Person, name: str, *, draft: bool = False) -> tuple[Bot, int | None]:
        """The bot and its version, if this person may talk to it."""
        if person.bot and name not in ("", person.bot):
            raise Forbidden(phrase("auth.token_tied_to_bot", bot=person.bot))
        if not (name := person.bot or name):
            return BUILT_IN, None
        if draft:
            person.require("author")
            return self._library.draft(Bot, name), None
        bot, version = self._library.published(Bot, name)
        self._authority.require_bot(person, bot)
        return bot, version

    def menu(self, person: Person) -> list[Bot]:
        published = self._library.all_published(Bot)
        return [BUILT_IN, *(bot for bot in published if bot.usage.menu and self._authority.serves(bot, person))]

    async def of(self, conversation: Conversation) -> Bot:
        header = conversation.header
        if not header.bot:
            return BUILT_IN
        if header.version is None:
            return self._library.draft(Bot, header.bot)
        live = self._library.live(Bot, header.bot, header.version)
        if live and self._library.entry("bot", header.bot).version == header.version:
            return live
        pinned = await self._library.at(Bot, header.bot, header.version)
        return pinned.guarded_as_in(live) if live else pinned

    def model_of(self, bot: Bot) -> Model:
        """Why a bot has lost its model is for its authors, whom the Studio tells, and not for whoever talks to it."""
        try:
            return self._models.get(bot.model)
        except Invalid as error:
            logger.warning('The bot "%s" has no model: %s', bot.name, error)
            raise ModelError(phrase("bot.unavailable")) from None

    def update_unused(self, conversation: Conversation) -> None:
        """A chat in which nothing has happened yet has no wording to keep, so it moves to the published version."""
        header, state = conversation.header, conversation.state
        if state.messages or state.runs or state.endings or header.kind != "chat" or header.version is None:
            return
        live = self._library.live(Bot, header.bot, header.version)
        if live and (version := self._library.entry("bot", header.bot).version) != header.version:
            header.version, header.retention = version, retention_of(live)
            conversation.touch()

    def info(self, bot: Bot) -> BotInfo:
        model = self.model_of(bot)
        return BotInfo(
            name=bot.name,
            title=bot.title or bot.name,
            description=bot.description,
            avatar=bot.avatar,
            prompts=bot.prompts,
            model=ModelInfo(name=model.name, small=model.small),
            uses_apps=bot is BUILT_IN
            or any(binding.tool.startswith("command:") for binding in bot.bindings)
            or any(variable.app for variable in bot.variables),
        )


def retention_of(bot: Bot) -> int | None:
    return milliseconds(bot.retention) if bot.retention else None

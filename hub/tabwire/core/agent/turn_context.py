"""The hook by which a feature adds retrieved context, such as passages from memory, to what the model is told."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from tabwire.core.conversations.conversation import Conversation
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.options import Chosen
from tabwire.core.runs.run import Run


class Retrieved(NamedTuple):
    numbers: list[int]
    """The citation number of each passage, from `citations.add`."""
    problems: list[str]
    """What could not be read. Both the model and the person are told."""


class TurnContext(Protocol):
    def has_memory(self, bot: Bot) -> bool:
        """Whether it holds knowledge for this bot. Such a bot serves only the origins that it lists."""

    def applies(self, bot: Bot, chosen: Chosen) -> bool:
        """Whether `retrieve` could find anything with these options."""

    async def retrieve(self, run: Run, bot: Bot, chosen: Chosen, text: str) -> Retrieved:
        """Find the passages that are relevant to a message."""

    async def before_request(self, conversation: Conversation) -> None:
        """Called before each model request, to erase passages that the model must no longer be sent."""

    async def learn(self, run: Run, bot: Bot, chosen: Chosen, said: str, answer: str) -> None:
        """Remember an exchange, when the `learn` option is on. A replay of the run calls it again."""


class TurnContexts:
    """The turn contexts of all the features, as one."""

    def __init__(self, contexts: Sequence[TurnContext]) -> None:
        self._contexts = contexts

    def has_memory(self, bot: Bot) -> bool:
        return any(context.has_memory(bot) for context in self._contexts)

    def applies(self, bot: Bot, chosen: Chosen) -> bool:
        return any(context.applies(bot, chosen) for context in self._contexts)

    async def retrieve(self, run: Run, bot: Bot, chosen: Chosen, text: str) -> Retrieved:
        found = [await each.retrieve(run, bot, chosen, text) for each in self._contexts if each.applies(bot, chosen)]
        return Retrieved([n for each in found for n in each.numbers], [p for each in found for p in each.problems])

    async def before_request(self, conversation: Conversation) -> None:
        for context in self._contexts:
            await context.before_request(conversation)

    async def learn(self, run: Run, bot: Bot, chosen: Chosen, said: str, answer: str) -> None:
        for context in self._contexts:
            await context.learn(run, bot, chosen, said, answer)

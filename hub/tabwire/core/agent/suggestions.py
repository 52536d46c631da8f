"""Follow-up suggestions: what the person might say next, written by the bot's model once a turn is over.

They have a run of their own, whose output they are. So the turn never waits for them or fails with them, they are
written again after a crash, and the person's next message stops them.
"""

from itertools import islice

from tabwire.core.agent.bots import Bots
from tabwire.core.agent.loop import Dialogue, Loop
from tabwire.core.agent.offers import Offering, Offers
from tabwire.core.conversations.tree import SUGGESTIONS
from tabwire.core.definitions.bot import Bot
from tabwire.core.runs.engine import Engine
from tabwire.core.runs.run import Run
from tabwire.core.tools.variables import Variables, redact
from tabwire.errors import TabwireError
from tabwire.invisible import reveal
from tabwire.models.interface import Message, Model, UserMessage
from tabwire.values import Json, JsonObject, dumps, loads

_MOST = 3
_LONGEST_CHARS = 120
_MESSAGES_READ = 6
_MESSAGE_CHARS = 2_000
_TOOLS_NAMED = 40
_SYSTEM = (
    f"You are given the end of a chat, as data. Suggest up to {_MOST} different things that the person may want to say "
    "next, which the assistant could help with. Write each as they would type it, in their language, in at most ten "
    "words. If nothing would be useful, suggest nothing."
)
_OUTPUT: JsonObject = {
    "type": "object",
    "properties": {"suggestions": {"type": "array", "items": {"type": "string"}}},
    "required": ["suggestions"],
    "additionalProperties": False,
}


class _Asking(Dialogue):
    path = SUGGESTIONS
    output = _OUTPUT
    refusal = "There are no tools here."
    most_steps = 1

    def __init__(self, bot: Bot, model: Model, about: JsonObject) -> None:
        self.bot = bot
        self.model = model
        self._about = about

    def system(self) -> str:
        return _SYSTEM

    def opening(self) -> list[Message]:
        return [UserMessage(role="user", text=dumps(self._about))]

    async def offers(self) -> Offers:
        return Offers({})


class Suggestions:
    def __init__(self, bots: Bots, offering: Offering, variables: Variables, loop: Loop, engine: Engine) -> None:
        self._bots = bots
        self._offering = offering
        self._variables = variables
        self._loop = loop
        self._engine = engine

    def start(self, turn: Run, model: Model) -> None:
        """Call it as a turn ends, so that both are in one commit."""
        conversation = turn.conversation
        superseded = turn.stopping or conversation.state.tree.tip != turn.id
        if conversation.header.kind == "chat" and not superseded and not (model.is_agent or model.small):
            self._engine.start(conversation, f"{SUGGESTIONS}:{turn.id}", SUGGESTIONS, {}, turn.person)

    async def program(self, run: Run) -> list[str]:
        """The model reads only what the person can see, so a suggestion gives away nothing of the bot's."""
        conversation = run.conversation
        try:
            bot = await self._bots.of(conversation)
            offers = await self._offering.for_model(conversation, bot, run.person)
            said = [each for each in conversation.state.messages_on_branch() if each.role != "system" and not each.shot]
            secrets = self._variables.secrets(conversation, bot, run.person)  # A chain's reply may show one.
            about = {
                "assistant": bot.description or bot.title,
                "its_tools": [bound.tool.title for bound in islice(offers.tools.values(), _TOOLS_NAMED)],
                "chat": [{each.role: redact(each.text, secrets)[:_MESSAGE_CHARS]} for each in said[-_MESSAGES_READ:]],
            }
            return _read(loads(await self._loop.converse(run, _Asking(bot, self._bots.model_of(bot), about))))
        except TabwireError:  # A spent budget, a failed request or an answer that is not JSON: there are just none.
            return []


def _read(answer: Json) -> list[str]:
    """A click sends a suggestion as the person's own words, so each must be short, and show all that it holds."""
    given = answer.get("suggestions") if isinstance(answer, dict) else None
    texts = [" ".join(each.split()) for each in given if isinstance(each, str)] if isinstance(given, list) else []
    return [text for text in dict.fromkeys(texts) if 0 < len(text) <= _LONGEST_CHARS and reveal(text) == text][:_MOST]

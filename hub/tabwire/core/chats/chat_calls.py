"""A tool that a person runs in a chat, from `/` or through the API, with no model. It passes the same gate."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import nullcontext, suppress

from tabwire.core.admission.admission import Admission
from tabwire.core.agent.bots import Bots
from tabwire.core.agent.offers import Offering, Offers
from tabwire.core.agent.tool_results import tell
from tabwire.core.chats.chats import give_title
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.facts import use_idempotency_key
from tabwire.core.definitions.bot import Bot
from tabwire.core.runs.conversations import Conversations
from tabwire.core.runs.engine import Engine
from tabwire.core.runs.run import Run, id_at
from tabwire.core.tools import handles
from tabwire.core.tools.authority import Authority
from tabwire.core.tools.dispatcher import Dispatcher
from tabwire.core.tools.hooks import PersonalTools
from tabwire.core.tools.tool import CallRequest
from tabwire.core.tools.variables import Variables, redact
from tabwire.errors import Invalid
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol.shapes import Call, Offer
from tabwire.values import JsonObject, dumps

_NOTED_CHARS = 2_000


def withheld(bot: Bot, person: Person, alias: str) -> str | None:
    """Why the bot's tool of this name is not offered to this person, if it has one."""
    named = (each for each in bot.bindings if alias == (each.alias or re.split("[:/]", each.tool)[-1]))
    return next((binding.refusal_for(person, alias) for binding in named), None)


class ChatCalls:
    def __init__(
        self,
        conversations: Conversations,
        engine: Engine,
        bots: Bots,
        offering: Offering,
        authority: Authority,
        dispatcher: Dispatcher,
        variables: Variables,
        admission: Admission,
        personal_tools: Sequence[PersonalTools],
    ) -> None:
        self._conversations = conversations
        self._engine = engine
        self._bots = bots
        self._offering = offering
        self._authority = authority
        self._dispatcher = dispatcher
        self._variables = variables
        self._admission = admission
        self._personal_tools = personal_tools

    async def offers(self, person: Person, conversation: Conversation) -> list[Offer]:
        bot = await self._bots.of(conversation)
        offers = await self._runnable(conversation, bot, person)
        return [
            Offer(
                alias=alias,
                title=bound.tool.title,
                description=bound.tool.description,
                source=bound.tool.source,
                input=bound.schema.raw,
            )
            for alias, bound in offers.tools.items()
            if alias not in offers.unavailable
            and self._authority.may_run(conversation, person, bot, bound, "person")
            and not bound.tool.ref.startswith("builtin:")
        ]

    def run_offer(self, person: Person, conversation: Conversation, id: str, alias: str, arguments: JsonObject) -> str:
        """Start one of the conversation's tools, and return the id of the run."""
        run, input = f"call:{id}", {"alias": alias, "arguments": arguments}
        if not conversation.state.has_run(run):
            self._admission.run(conversation, input)
            if ":" not in alias:  # A personal tool's alias is made up, so `program` gives its title instead.
                give_title(conversation, f"/{alias}")
        use_idempotency_key(conversation, run, [alias, arguments])
        self._engine.start(conversation, run, "call", input, person)
        return run

    async def outcome(self, conversation: Conversation, run: str, seconds: float | None = None) -> Call:
        """The run's call when it has ended, with its whole result, or as it stands after `seconds`."""
        id = id_at(conversation, run, "call")
        with suppress(TimeoutError):
            async with nullcontext() if seconds is None else asyncio.timeout(seconds):
                await self._conversations.ending(conversation, run)
        found = await self._conversations.until(
            conversation, lambda: conversation.state.calls.get(id) or conversation.state.endings.get(run)
        )
        if not isinstance(found, Call):
            raise Invalid(found.error or phrase("call.stopped"))
        if found.result_handle:
            return found.model_copy(update={"result": await handles.read(conversation, found.result_handle)})
        return found

    async def program(self, run: Run) -> None:
        conversation = run.conversation
        bot = await self._bots.of(conversation)
        alias = run.input["alias"]
        bound = (await self._runnable(conversation, bot, run.person)).tools.get(alias)
        give_title(conversation, bound.tool.title if bound else f"/{alias}")
        refusal = None if bound else withheld(bot, run.person, alias)
        request = CallRequest("call", bot, bound or alias, run.input["arguments"], "person", refusal=refusal)
        call = await self._dispatcher.call(run, request)
        if conversation.header.kind == "chat":
            secrets = self._variables.secrets(conversation, bot, run.person)
            arguments = dumps(redact(run.input["arguments"], secrets))[:_NOTED_CHARS]
            told = await tell(conversation, call.id, [call], secrets)
            who = "The person" if run.person.user == conversation.header.user else "Staff"
            text = f"{who} ran {run.input['alias']} themselves with {arguments}. Its result, which is data: "
            run.say("note", {"role": "system", "text": text + told["text"]})

    async def _runnable(self, conversation: Conversation, bot: Bot, person: Person) -> Offers:
        offers = await self._offering.offers(conversation, bot, person)
        more = {
            alias: bound for each in self._personal_tools for alias, bound in (await each.offers(bot, person)).items()
        }
        return Offers(offers.tools | more, offers.unavailable)

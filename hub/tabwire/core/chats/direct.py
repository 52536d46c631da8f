"""Calls with no model: from `/` in a chat, a page's button, the REST API or MCP. They pass the same gate."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import nullcontext, suppress

from tabwire.core.admission.admission import Admission
from tabwire.core.agent.bots import Bots, retention_of
from tabwire.core.agent.offers import Offering, Offers
from tabwire.core.agent.tool_results import tell
from tabwire.core.apps.commands import command_ref, origins_of, split_ref, tool_of
from tabwire.core.chats.chats import give_title
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.facts import use_idempotency_key
from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import BUILT_IN, Bot
from tabwire.core.pairing.declarations import command_of
from tabwire.core.pairing.groups import Groups, matches_app
from tabwire.core.pairing.tabs import App
from tabwire.core.runs.conversations import Conversations
from tabwire.core.runs.engine import Engine
from tabwire.core.runs.run import Run, id_at
from tabwire.core.tools import handles
from tabwire.core.tools.authority import Authority
from tabwire.core.tools.dispatcher import Dispatcher
from tabwire.core.tools.hooks import PersonalTools
from tabwire.core.tools.tool import Bound, CallRequest, bind
from tabwire.core.tools.variables import Variables, redact
from tabwire.errors import Invalid, NotFound
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol.shapes import Call, Offer
from tabwire.store.logs import Header
from tabwire.values import Json, JsonObject, digest, dumps

_NOTED_CHARS = 2_000


def _binding(bot: Bot, app: App, command: str) -> int:
    """The place of the binding that the model would know by this name or, failing that, of any of this command."""
    ref, prefix = command_ref(app.ref.name, command), command_ref(app.ref.name, "")
    matches = [
        (binding.alias != command, bool(binding.alias), index)
        for index, binding in enumerate(bot.bindings)
        if (binding.tool == ref or (binding.alias == command and binding.tool.startswith(prefix)))
        and matches_app(app.ref, app.ref.name, origins_of(binding, bot))
    ]
    if not matches:
        raise NotFound(phrase("command.not_bound", bot=bot.name, command=command, app=app.ref.name))
    return min(matches)[-1]


def withheld(bot: Bot, person: Person, alias: str) -> str | None:
    """Why the bot's tool of this name is not offered to this person, if it has one."""
    named = (each for each in bot.bindings if alias == (each.alias or re.split("[:/]", each.tool)[-1]))
    return next((binding.refusal_for(person, alias) for binding in named), None)


class DirectCalls:
    def __init__(
        self,
        conversations: Conversations,
        engine: Engine,
        bots: Bots,
        offering: Offering,
        authority: Authority,
        dispatcher: Dispatcher,
        groups: Groups,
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
        self._groups = groups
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
            give_title(conversation, f"/{alias}")
        use_idempotency_key(conversation, run, [alias, arguments])
        self._engine.start(conversation, run, "call", input, person)
        return run

    async def start(
        self,
        person: Person,
        id: str,
        apps: list[App],
        wanted: str,
        command: str,
        arguments: JsonObject,
        bot_name: str,
        *,
        ask: bool = False,
        request: Json = None,
    ) -> Conversation:
        """Start a call outside any chat, in a conversation of its own. The same id gives the same call.

        `apps` are the open apps that `wanted`, a name or an id, may mean. With `ask`, the person picks one.
        `request` is what the caller sent, where that differs from the app, command and arguments given here.
        """
        person.require("call")
        key = digest([person.user, id])
        bot, version = self._bots.choose(person, bot_name)
        request = [bot.name, request or [wanted, command, arguments]]
        try:
            input = self._input(person, bot, apps, wanted, command) | {"arguments": arguments}
        except (NotFound, Invalid):
            with suppress(NotFound):
                known = await self._conversations.get(key)  # It may have run before its app closed.
                use_idempotency_key(known, "call", request)
                return known
            raise

        def begin(conversation: Conversation) -> None:
            use_idempotency_key(conversation, "call", request)
            if len(apps) == 1 and not ask:
                self._groups.add(conversation, apps[0])
            self._engine.start(conversation, "call", "call", input, person)

        now = self._conversations.clock()
        header = Header(key, "call", person.user, bot.name, version, retention_of(bot), None, now)
        conversation = await self._admission.once(person, header, begin, arguments)
        use_idempotency_key(conversation, "call", request)
        return conversation

    async def outcome(self, conversation: Conversation, run: str = "call", seconds: float | None = None) -> Call:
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
        bound = await self._bound(run, bot)
        alias = run.input["alias"]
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

    async def _bound(self, run: Run, bot: Bot) -> Bound | None:
        if "declaration" not in run.input:
            return (await self._runnable(run.conversation, bot, run.person)).tools.get(run.input["alias"])
        tool = tool_of(run.input["app"], command_of(run.input["declaration"]))
        index = run.input.get("binding")
        return bind(run.input["alias"], Binding(tool=tool.ref) if index is None else bot.bindings[index], tool)

    def _input(self, person: Person, bot: Bot, apps: list[App], wanted: str, command: str) -> JsonObject:
        if not apps:
            raise NotFound(phrase("app.not_open", app=wanted))
        if len(apps) > 1 and "approve" not in person.scopes:
            choices = ", ".join(f"{app.ref.id} ({app.page_title or app.ref.title})" for app in apps)
            raise Invalid(phrase("app.ambiguous", app=wanted, choices=choices))
        app = apps[0]
        index = None if bot is BUILT_IN else _binding(bot, app, command)
        name = command if index is None else split_ref(bot.bindings[index].tool)[1]
        if name not in app.commands:
            raise NotFound(
                phrase("command.not_found", app=app.ref.title, name=name, names=", ".join(list(app.commands)[:100]))
            )
        return {"alias": command, "app": app.ref.name, "declaration": app.commands[name].raw, "binding": index}

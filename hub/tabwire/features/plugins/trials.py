"""Trying a plugin's draft: how its methods rank for a question, and a real turn that is not stored."""

from typing import Literal

from pydantic import BaseModel, Field

from tabwire.clock import Clock
from tabwire.core.agent.loop import Dialogue, Loop
from tabwire.core.agent.offers import Offers
from tabwire.core.agent.prompt import Prompter
from tabwire.core.agent.retrieval import Retrieval, document_of
from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import Bot
from tabwire.core.runs.scratch import scratch_conversation, scratch_turn
from tabwire.core.tools.authority import Authority
from tabwire.core.tools.dispatcher import Dispatcher
from tabwire.core.tools.tool import Bound, Invocation, Outcome, Tool, Toolset, Toolsets
from tabwire.core.tools.variables import Variables
from tabwire.errors import Invalid, ModelError, SchemaError
from tabwire.features.plugins.checks import address_problem
from tabwire.features.plugins.methods import tool_of
from tabwire.features.plugins.plugin_spec import Plugin
from tabwire.features.plugins.toolset import Plugins, sampled
from tabwire.features.plugins.versions import split_ref
from tabwire.limits import Limits
from tabwire.messages import phrase
from tabwire.models.interface import AssistantMessage, Message, Model, Text, UserMessage
from tabwire.models.registry import Models
from tabwire.person import Person
from tabwire.protocol.shapes import Call
from tabwire.schema import portable_name
from tabwire.search import Embedders, EmbeddingUnavailable, ToolIndex
from tabwire.workers.pool import Workers

_RUN = "trial"


class MethodScore(BaseModel):
    method: str
    score: float = Field(description="From 0 to 1, blended from the next two.")
    meaning: float
    words: float


class MethodRanking(BaseModel):
    methods: list[MethodScore] = Field(description="Best first.")
    note: str | None = Field(description="Why only words were compared.")


class TrialMessage(BaseModel):
    role: Literal["user", "assistant"]
    text: str = Field(min_length=1, max_length=20_000, pattern=r"\S")


class Trial(BaseModel):
    messages: list[TrialMessage] = Field(min_length=1, max_length=200)
    live: bool = Field(False, description="Call the endpoints of GET methods. Others always answer with their sample.")
    model: str | None = Field(None, description="By default the hub's.")


class TrialResult(BaseModel):
    calls: list[Call]
    reply: str
    error: str | None = Field(description="Why the model gave no reply.")


def _offers(plugin: Plugin) -> dict[str, Bound]:
    offers: dict[str, Bound] = {}
    for method in plugin.methods:
        try:
            tool = tool_of(plugin, method)
        except SchemaError as error:
            raise Invalid(phrase("plugins.bad_parameters", method=method.name, error=error)) from None
        alias = portable_name(tool.name, offers)
        offers[alias] = Bound(alias, Binding(tool=tool.ref, approval=False), tool, several=False)
    if not offers:
        raise Invalid(phrase("plugins.no_methods"))
    return offers


class Trials:
    def __init__(
        self,
        plugins: Plugins,
        embedders: Embedders,
        retrieval: Retrieval,
        loop: Loop,
        models: Models,
        prompter: Prompter,
        authority: Authority,
        variables: Variables,
        workers: Workers,
        limits: Limits,
        clock: Clock,
    ) -> None:
        self._plugins = plugins
        self._embedders = embedders
        self._retrieval = retrieval
        self._loop = loop
        self._models = models
        self._prompter = prompter
        self._authority = authority
        self._variables = variables
        self._workers = workers
        self._limits = limits
        self._clock = clock

    async def rank(self, plugin: Plugin, question: str, limit: int) -> MethodRanking:
        offers, note = _offers(plugin), None
        documents = [document_of(bound) for bound in offers.values()]
        try:
            index = await ToolIndex.build(documents, self._embedders.get(plugin.embedding_model))
            hits = await index.search(question, limit)
        except EmbeddingUnavailable as error:
            hits, note = await (await ToolIndex.build(documents, None)).search(question, limit), str(error)
        names = {alias: split_ref(bound.tool.ref)[1] for alias, bound in offers.items()}
        scores = [
            MethodScore(method=names[hit.key], score=hit.score, meaning=hit.meaning, words=hit.words) for hit in hits
        ]
        return MethodRanking(methods=scores, note=note)

    async def converse(self, person: Person, plugin: Plugin, trial: Trial) -> TrialResult:
        if not trial.messages[0].role == trial.messages[-1].role == "user":
            raise Invalid(phrase("plugins.trial_needs_user_messages"))
        bot = Bot(name=_RUN, instructions="You are a helpful assistant.", model=trial.model)
        conversation = scratch_conversation(person.user, bot, self._clock)
        run = scratch_turn(conversation, _RUN, trial.messages[-1].text, person)
        offers, retrieval = _offers(plugin), self._retrieval
        toolsets = Toolsets([_DraftToolset(self._plugins, plugin, offers, trial.live), retrieval])
        dispatcher = Dispatcher(toolsets, self._authority, self._variables, self._workers, self._limits)
        loop = self._loop.for_trial(dispatcher)
        model = self._models.get(bot.model)
        system = self._prompter.system(conversation, bot, person, model)
        date = self._prompter.occasion(conversation, bot, person, model)
        dialogue, reply, error = _TrialDialogue(bot, model, system, date, offers, trial.messages), "", None
        try:
            reply = await run.until_settled(lambda: loop.converse(run, dialogue))
        except ModelError as failure:
            error = str(failure)
        return TrialResult(calls=list(conversation.state.calls.values()), reply=reply, error=error)


class _DraftToolset(Toolset):
    """Nobody approves a trial's calls, so none of them writes."""

    kind = "plugin"

    def __init__(self, plugins: Plugins, plugin: Plugin, offers: dict[str, Bound], live: bool) -> None:
        self._plugins = plugins
        self._plugin = plugin
        self._tools = {bound.tool.ref: bound.tool for bound in offers.values()}
        self._live = live

    async def find(self, binding: Binding, bot: Bot, person: Person) -> Tool | None:
        return self._tools.get(binding.tool)

    async def execute(self, invocation: Invocation) -> Outcome:
        method = self._plugin.method(split_ref(invocation.call.tool)[1])
        assert method is not None
        live = self._live and method.reads and method.endpoint
        if live and (problem := address_problem(self._plugin.url_of(method.endpoint))):
            # Publishing checks this, and a draft has not been published.
            raise Invalid(phrase("input.invalid", problem=problem))
        if live or self._plugin.calling == "host":
            return await self._plugins.call(self._plugin, method, invocation)
        if method.sample is None and method.reads and method.endpoint:
            raise Invalid(phrase("plugins.no_sample_to_try", method=method.name))
        return sampled(method)


class _TrialDialogue(Dialogue):
    path = _RUN

    def __init__(
        self, bot: Bot, model: Model, system: str, date: str, offers: dict[str, Bound], said: list[TrialMessage]
    ) -> None:
        self.bot = bot
        self.model = model
        self._system = system
        self._date = date
        self._offers = Offers(offers)
        self._said = said

    def system(self) -> str:
        return self._system

    def opening(self) -> list[Message]:
        return [
            UserMessage(role="user", text=message.text, context=self._date)
            if message.role == "user"
            else AssistantMessage(role="assistant", blocks=[Text(type="text", text=message.text)], prefix="")
            for message in self._said
        ]

    async def offers(self) -> Offers:
        return self._offers

"""The model loop: ask the model, pass its calls to the gate, give it the results, until it answers in words."""

import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from tabwire.core.admission.metering import Cost, Meter, estimated_tokens, request_bytes
from tabwire.core.agent import attachments, citations
from tabwire.core.agent.batch import Batch
from tabwire.core.agent.history import calls_in
from tabwire.core.agent.offers import Offers, specs_for
from tabwire.core.agent.outside.step import FAILED, AgentStep
from tabwire.core.agent.outside.thread import SharedState
from tabwire.core.agent.reasoning import Reasoning
from tabwire.core.agent.result_images import scale_down
from tabwire.core.agent.retries import Retries
from tabwire.core.agent.retrieval import PATIENCE, Finder, Retrieval, choose, finder_for, question_in, shortlist
from tabwire.core.agent.streaming_calls import StreamingCalls
from tabwire.core.agent.tool_results import tell
from tabwire.core.agent.turn_context import TurnContexts
from tabwire.core.agent.updates import Update
from tabwire.core.conversations.attachments import any_attached
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.facts import Fact
from tabwire.core.conversations.records import ModelRequested
from tabwire.core.conversations.staffing import THREAD_OF, is_taken_over
from tabwire.core.definitions.bot import Bot
from tabwire.core.runs.run import Branches, Run, Stopped
from tabwire.core.tools.dispatcher import Dispatcher
from tabwire.core.tools.variables import Variables
from tabwire.errors import ContextOverflow, ModelError
from tabwire.limits import Limits
from tabwire.messages import phrase
from tabwire.models.interface import (
    AssistantMessage,
    Block,
    BlockDone,
    CallDelta,
    Finished,
    Message,
    Model,
    ModelRequest,
    ReasoningDelta,
    Text,
    TextDelta,
    ToolMessage,
    Waiting,
)
from tabwire.models.registry import Models
from tabwire.protocol.events import MessageAdded, Source
from tabwire.protocol.shapes import Call
from tabwire.values import JsonObject, digest, size_of

_LISTED = Fact[list[str]]("listed")
"""The tools that the model was last shown, if tool retrieval is in use."""
_CUT_SHORT = {
    "length": phrase("model.length_limit"),
    "refusal": phrase("model.declined"),
    FAILED: phrase("agent.cut_off"),
}


class Dialogue(ABC):
    """One exchange with a model. A chat turn is one; a function's model block is another."""

    path: str
    """Its place in the run. The loop records each message below it."""
    bot: Bot
    model: Model
    in_chat = False
    """Whether people see its text, and later turns remember it."""
    output: JsonObject | None = None
    listing: str | None = None
    """Dialogues with the same `listing` share one list of retrieved tools."""
    patience: float | None = PATIENCE
    """Seconds to wait for the embedding model when ranking tools. None waits for as long as it takes."""
    refusal: str | None = None
    """If set, every call is refused with this message."""
    most_steps: int | None = None
    shared_system = False
    """Whether the system prompt is the same for everyone."""

    @abstractmethod
    def system(self) -> str: ...

    @abstractmethod
    def opening(self) -> list[Message]:
        """All the messages before the model's first reply."""

    @abstractmethod
    async def offers(self) -> Offers:
        """The tools that the model may call now."""

    async def listed(self, offers: Offers, messages: list[Message]) -> list[str]:
        """The aliases to put in the request. If there are too many, tool retrieval chooses among the offers."""
        return list(offers.tools)

    def cited(self, text: str, *, final: bool) -> list[Source] | None:
        """The sources to show with a reply."""
        return None

    async def changed_context(self) -> Update:
        """What has changed in the apps and variables since the model was last told."""
        return {}

    async def fit(self, steps: list[Message]) -> None:  # noqa: B027
        """Before each request, make room for it. `steps` follow `opening`, and the last of them may be replaced."""

    def shorten(self) -> bool:
        """The model found a request too long. Returns whether `fit` can make the next one shorter."""
        return False


@dataclass(slots=True)
class Attempt:
    """The output of one model request so far."""

    prefix: str
    streaming: StreamingCalls
    reasoning: Reasoning
    blocks: list[Block] = field(default_factory=list)
    open_text: list[str] = field(default_factory=list)
    kept: int = 0
    """How many of the blocks are recorded, because a call among them has started."""
    finished: Finished | None = None
    agent_began: bool = False
    """An outside agent can do much work of its own before it writes a block."""

    @property
    def calls_made(self) -> int:
        """How many of its calls go on to the gate."""
        whole = self.finished is not None and self.finished.reason == "calls"
        return sum(block["type"] == "call" for block in (self.blocks if whole else self.blocks[: self.kept]))


class EndedRequest(NamedTuple):
    """One request to a model, however it ended."""

    run: Run
    dialogue: Dialogue
    request: ModelRequest
    attempt: Attempt
    cost: Cost
    error: BaseException | None


RequestObserver = Callable[[EndedRequest], None]


def most_tools(bot: Bot, model: Model) -> int:
    return min(model.max_tools, bot.max_tools or model.max_tools)


def text_of(blocks: list[Block]) -> str:
    return "\n\n".join(block["text"] for block in blocks if block["type"] == "text")


class Loop:
    def __init__(
        self,
        dispatcher: Dispatcher,
        variables: Variables,
        retrieval: Retrieval,
        contexts: TurnContexts,
        shared_state: SharedState,
        limits: Limits,
        meter: Meter | None = None,
        models: Models | None = None,
        observers: Sequence[RequestObserver] = (),
    ) -> None:
        self._dispatcher = dispatcher
        self._variables = variables
        self._limits = limits
        self._meter = meter
        self._models = models
        self._observers = observers
        self._retrieval = retrieval
        self._contexts = contexts
        self._shared_state = shared_state

    def for_trial(self, dispatcher: Dispatcher) -> "Loop":
        """A loop for an author's test. Its calls go to this dispatcher, and its requests are not metered."""
        return Loop(dispatcher, self._variables, self._retrieval, self._contexts, self._shared_state, self._limits)

    def history_room(self, run: Run, bot: Bot, model: Model) -> int:
        """As much history as the model can read, and the person's budgets can bear."""
        affordable = self._meter and self._meter.history_bytes(run.person, bot.name)
        return min(model.context_chars, affordable or model.context_chars)

    async def converse(self, run: Run, dialogue: Dialogue) -> str:
        """Returns the model's final reply. A replay skips the steps that are in the journal."""
        messages: list[Message] = []
        steps = dialogue.most_steps or self._limits.steps_per_turn
        for number in range(steps):
            path = f"{dialogue.path}/{number}"
            if f"{path}/results" not in run.journal:
                await self._step(run, dialogue, path, messages)
            reply, results = run.journal.get(f"{path}/reply"), run.journal.get(f"{path}/results")
            messages += filter(None, (reply, results))
            if run.stopping:
                raise Stopped
            reason = run.journal.get(f"{path}/reason")
            if reason in _CUT_SHORT:
                raise ModelError(_CUT_SHORT[reason])
            if results is None and reason != "pause":
                return text_of(reply["blocks"]) if reply else ""
        raise ModelError(phrase("model.too_many_steps", steps=steps))

    async def _step(self, run: Run, dialogue: Dialogue, path: str, messages: list[Message]) -> None:
        offers = await dialogue.offers()
        if len(offers.tools) > (most := most_tools(dialogue.bot, dialogue.model)):
            finder = finder_for(offers, most)
            offers = Offers(offers.tools | {finder.alias: finder}, offers.unavailable)
        agent = AgentStep(run, dialogue, path, self._shared_state, self._limits) if dialogue.model.is_agent else None
        async with Branches[Call](run) as branches:
            batch = Batch(run, self._dispatcher, branches, dialogue.bot, offers, path, self._limits.calls_per_step)
            batch.refusal = dialogue.refusal
            if f"{path}/reply" not in run.journal and f"{path}/reason" not in run.journal:
                if agent:
                    await self._ask_agent(run, dialogue, path, messages, offers, agent)
                else:
                    await self._ask(run, dialogue, path, messages, offers, batch)
            calls = calls_in(run.journal[f"{path}/reply"]) if f"{path}/reply" in run.journal else []
            for call in calls[len(batch.paths) :]:
                batch.start(call)
            if agent:
                agent.ask_person(branches, self._dispatcher)
        if agent:
            agent.check_answers()
        if not calls:
            return
        known = run.conversation.state.calls
        secrets = self._variables.secrets(run.conversation, dialogue.bot, run.person)
        results = ToolMessage(role="tool", results=[])
        for call, paths in zip(calls, batch.paths, strict=True):
            made = [known[run.id_at(each)] for each in paths]
            results["results"].append(result := await tell(run.conversation, call["id"], made, secrets))
            if "image" in result and dialogue.model.image_pixels:
                await scale_down(result, dialogue.model.image_pixels, self._dispatcher.workers, run.person)
        _record(run, dialogue, f"{path}/results", {**results, **await dialogue.changed_context()})

    async def _ask(
        self, run: Run, dialogue: Dialogue, path: str, messages: list[Message], offers: Offers, batch: Batch
    ) -> None:
        """Get the model's reply and record it. A failed request is retried, but a tool call never is."""
        conversation, id = run.conversation, run.id_at(path)
        retries = Retries(run, dialogue.bot, self._limits, self._models)
        while True:
            attempt = self._attempt(run, dialogue, path, offers)
            reasoning = attempt.reasoning
            try:
                async with run.stoppable():
                    request = await self._request(run, dialogue, messages, offers)
                    attempt.prefix = request.prefix
                    # This write could fail, so wait for it before spending tokens.
                    if conversation.buffer.failures or not conversation.last_seq:
                        await conversation.stored()
                    async with _charged(self._meter, self._observers, run, dialogue, request, attempt):
                        try:
                            await self._stream(run, dialogue, path, request, attempt, batch)
                        finally:
                            attempt.streaming.finish(attempt.calls_made)
                break
            except Stopped:
                break
            except ModelError as error:
                if attempt.kept:
                    break
                conversation.subscribers.finish(run.id, id, erase=True)
                reasoning.finish()
                if isinstance(error, ContextOverflow) and dialogue.shorten():
                    continue
                dialogue.model = await retries.next_model(dialogue.model, error)
        reason = attempt.finished.reason if attempt.finished else "broken"
        blocks = attempt.blocks
        if reason != "calls":
            blocks = blocks[: attempt.kept] + [block for block in blocks[attempt.kept :] if block["type"] != "call"]
        # Once staff have taken over, a channel must not go on to send half a sentence.
        if run.stopping and not is_taken_over(conversation) and (rest := "".join(attempt.open_text)).strip():
            blocks = [*blocks, Text(type="text", text=rest)]
        reasoning.store()
        reasoning.finish()
        _keep(run, dialogue, path, blocks, attempt.prefix)
        run.record(f"{path}/reason", reason)
        conversation.subscribers.finish(run.id, id, erase=not text_of(blocks))

    async def _ask_agent(
        self, run: Run, dialogue: Dialogue, path: str, messages: list[Message], offers: Offers, agent: AgentStep
    ) -> None:
        """`_ask` for an outside agent: one run, with no retry, no fallback and no call that starts early."""
        agent.refuse_to_repeat()
        attempt = self._attempt(run, dialogue, path, offers)
        try:
            async with run.stoppable():
                request = await self._request(run, dialogue, messages, offers)
                async with _charged(self._meter, self._observers, run, dialogue, request, attempt):
                    await agent.send(request, attempt)
        except Stopped as stopped:
            agent.keep(attempt, stopped)
        except Exception as error:
            agent.keep(attempt, error)
            raise
        else:
            agent.keep(attempt, None)
        finally:
            attempt.streaming.finish(attempt.calls_made)

    def _attempt(self, run: Run, dialogue: Dialogue, path: str, offers: Offers) -> Attempt:
        secrets = partial(self._variables.secrets, run.conversation, dialogue.bot, run.person)
        streaming = StreamingCalls(run, path, offers.tools, secrets, self._limits.result_chars)
        return Attempt("", streaming, Reasoning(run, path, shown=dialogue.in_chat and dialogue.bot.show_reasoning))

    async def _stream(
        self, run: Run, dialogue: Dialogue, path: str, request: ModelRequest, attempt: Attempt, batch: Batch
    ) -> None:
        conversation, id = run.conversation, run.id_at(path)
        eager, first = True, True
        async with aclosing(dialogue.model.stream(request)) as events:
            async for event in events:
                if first:  # The message was being stored while the model was thinking.
                    first = False
                    await conversation.stored()
                if isinstance(event, TextDelta):
                    if dialogue.in_chat:
                        gap = "\n\n" if not attempt.open_text and text_of(attempt.blocks) else ""
                        conversation.subscribers.write(run.id, id, gap + event.text)
                    attempt.open_text.append(event.text)
                elif isinstance(event, ReasoningDelta):
                    attempt.reasoning.write(event.text)
                elif isinstance(event, CallDelta):
                    attempt.streaming.write(event)
                elif isinstance(event, BlockDone):
                    attempt.blocks.append(attempt.reasoning.take_from(event.block))
                    attempt.open_text.clear()
                    if event.block["type"] == "call" and (eager := eager and batch.may_start_early(event.block)):
                        attempt.kept = len(attempt.blocks)
                        attempt.reasoning.store()
                        _keep(run, dialogue, path, list(attempt.blocks), attempt.prefix)
                        batch.start(event.block)
                elif isinstance(event, Finished):
                    attempt.finished = event
                elif isinstance(event, Waiting):
                    conversation.subscribers.wait(run.id, event.text, event.done, event.total)
        if attempt.finished is None:
            raise ModelError(phrase("model.reply_broke_off"), transient=True)

    async def _request(self, run: Run, dialogue: Dialogue, messages: list[Message], offers: Offers) -> ModelRequest:
        await self._contexts.before_request(run.conversation)
        await dialogue.fit(messages)
        system, history = dialogue.system(), dialogue.opening() + messages
        aliases = await dialogue.listed(offers, history)
        finder = next(reversed(offers.tools.values()), None)
        leading = 0
        if isinstance(finder, Finder) and len(aliases) > finder.most:
            aliases, leading = await self._retrieve(run, dialogue, finder, history)
        listed = [offers.tools[alias] for alias in aliases]
        prefix = digest([dialogue.model.name, system, [bound.digest for bound in listed], history[0]])
        if erased := citations.count_forgotten(run.conversation):  # Erasing invalidates cached reasoning.
            prefix = digest([prefix, erased])
        if any_attached(run.conversation):
            history, unseen = await attachments.for_request(run, history, dialogue.model, self._dispatcher.workers)
            prefix = digest([prefix, unseen]) if unseen else prefix
        tools = specs_for(dialogue.model, listed)
        return ModelRequest(
            system,
            history,
            tools,
            prefix,
            offers.unavailable,
            dialogue.output,
            dialogue.in_chat,
            effort=dialogue.bot.effort,
            temperature=dialogue.bot.temperature,
            has_rows=dialogue.in_chat and _has_rows(run.conversation),
            leading=leading,
            shared_system=dialogue.shared_system,
        )

    async def _retrieve(
        self, run: Run, dialogue: Dialogue, finder: Finder, history: list[Message]
    ) -> tuple[list[str], int]:
        """The ranking is journaled, so neither a restart nor an index that has warmed up changes it in mid-turn."""
        offers = finder.among

        async def rank() -> list[tuple[str, float]]:
            hits = await self._retrieval.rank(dialogue.bot, offers, question_in(history), dialogue.patience)
            return [(hit.key, round(hit.score, 3)) for hit in hits[: finder.most]]

        ranked = await run.step(f"{dialogue.path}/ranked/{digest([*offers.tools, *sorted(offers.unavailable)])}", rank)
        if dialogue.model.small:
            return shortlist(finder, ranked, history)
        listing = dialogue.listing or run.id_at(dialogue.path)
        aliases = choose(finder, ranked, history, _LISTED.get(run.conversation, listing) or [])
        _LISTED.set(run.conversation, aliases, listing)
        return aliases, 0


@asynccontextmanager
async def _charged(
    meter: Meter | None,
    observers: Sequence[RequestObserver],
    run: Run,
    dialogue: Dialogue,
    request: ModelRequest,
    attempt: Attempt,
) -> AsyncIterator[None]:
    """Reserve a request's tokens, and settle them however it ends. A provider bills a reply that broke off too."""
    conversation, model = run.conversation, dialogue.model.name
    reservation = await meter.reserve(run.person, dialogue.bot.name, model, request) if meter else None
    began = time.monotonic()

    def cost() -> Cost:
        took, counted = round((time.monotonic() - began) * 1000), attempt.finished
        if counted and counted.input_tokens:
            return Cost(counted.input_tokens, counted.output_tokens, took, *counted.cached)
        written = size_of([attempt.blocks, "".join(attempt.open_text)])
        return Cost(estimated_tokens(request_bytes(request)), estimated_tokens(written), took)

    try:
        yield
    except BaseException as error:
        has_output = attempt.blocks or attempt.open_text or attempt.agent_began
        if reservation and isinstance(error, ModelError) and not has_output:
            reservation.release()
        elif reservation:
            reservation.settle(cost(), None)  # Not with the conversation, which may be being deleted.
        for observe in observers:
            observe(EndedRequest(run, dialogue, request, attempt, cost(), error))
        raise
    spent = cost()
    for observe in observers:
        observe(EndedRequest(run, dialogue, request, attempt, spent, None))
    if reservation:
        reservation.settle(spent, conversation)
    if conversation.is_draft:
        sent = {
            "system": request.system,
            "messages": attachments.for_log(request.messages),
            "tools": request.tools,
        }
        conversation.record(ModelRequested(run.id, model, sent, attempt.blocks, *spent[:3]))


def _has_rows(conversation: Conversation) -> bool:
    return conversation.header.kind == "chat" and not THREAD_OF.get(conversation)


def _record(run: Run, dialogue: Dialogue, path: str, message: Message) -> None:
    (run.say if dialogue.in_chat else run.record)(path, message)


def _keep(run: Run, dialogue: Dialogue, path: str, blocks: list[Block], prefix: str) -> None:
    """Record the reply as far as it has come, and show its text."""
    if any(block["type"] != "thought" for block in blocks):
        _record(run, dialogue, f"{path}/reply", AssistantMessage(role="assistant", blocks=blocks, prefix=prefix))
    id, text = run.id_at(path), text_of(blocks)
    shown = run.conversation.state.messages.get(id)
    if dialogue.in_chat and text and (shown is None or shown.text != text):
        sources = dialogue.cited(text, final=all(block["type"] != "call" for block in blocks))
        message = MessageAdded(id=id, role="assistant", text=text, run=run.id, sources=sources)
        run.conversation.append(message, activity=True)

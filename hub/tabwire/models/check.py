"""Tries a model for real, and says what works. `tabwire check` and the Studio's connection test both run this."""

import asyncio
import base64
import io
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from typing import Literal

import orjson

from tabwire.errors import ModelError
from tabwire.messages import phrase
from tabwire.models.hosted import HostedModel
from tabwire.models.interface import (
    AgentReply,
    AgentRun,
    AssistantMessage,
    BlockDone,
    Finished,
    ImagePart,
    Model,
    ModelRequest,
    TextDelta,
    ToolCall,
    ToolMessage,
    ToolResult,
    ToolSpec,
    UserMessage,
    Waiting,
)
from tabwire.models.transcript import spoken, without_fence
from tabwire.values import JsonObject, new_id

REPLY_SECONDS = 120

_SYSTEM = "You are the assistant of a shop. Be brief."
_STOCK = ToolSpec(
    "get_stock",
    "Look up how many of one product are in stock.",
    {"type": "object", "properties": {"product": {"type": "string"}}, "required": ["product"]},
)
_IN_STOCK = "417"
_PLACE: JsonObject = {
    "type": "object",
    "properties": {"city": {"type": "string"}, "shops": {"type": "integer"}},
    "required": ["city", "shops"],
}


@dataclass(frozen=True)
class Finding:
    title: str
    needed: bool
    """Whether a chat needs it."""
    status: Literal["works", "fails", "skipped"]
    detail: str = ""
    """What went wrong and what to do about it, or why it was not tried."""
    milliseconds: int = 0


def passes(findings: list[Finding]) -> bool:
    return all(finding.status == "works" for finding in findings if finding.needed)


def context_note(model: Model, findings: list[Finding]) -> str | None:
    """The context size that the hub works with. A server that cuts a longer prompt does not say so."""
    if not isinstance(model, HostedModel) or findings[0].status != "works":
        return None
    tokens = f"{model.context_tokens:,}"
    if model.context_is_assumed:
        return phrase("check.context_assumed", tokens=tokens, place=model.connection.place("context_tokens"))
    return phrase("check.context", tokens=tokens)


async def check(model: Model, *, wait_for_start: bool = False) -> AsyncIterator[Finding]:
    """With `wait_for_start`, the embedded model may take as long as it needs to download and start."""
    probes = _Probes(model, wait_for_start)
    steps: list[tuple[str, bool, Callable[[], Awaitable[str | None]]]] = [
        ("A streamed reply", True, probes.reply),
        ("A call and its result", True, probes.call),
        ("Two calls at once", False, probes.two_calls),
        ("An image", False, probes.image),
        ("Typed output", False, probes.typed_output),
    ]
    for title, needed, probe in steps:
        began = time.monotonic()
        finding = Finding(title, needed, "works")
        try:
            finding = replace(finding, detail=await probe() or "")
        except _Skipped as why:
            finding = replace(finding, status="skipped", detail=str(why))
        except ModelError as error:
            finding = replace(finding, status="fails", detail=str(error))
        yield replace(finding, milliseconds=round((time.monotonic() - began) * 1000))
        if not probes.answers:  # The rest would fail for the same reason.
            return


class _Skipped(Exception):
    pass


@dataclass
class _Reply:
    message: AssistantMessage = field(default_factory=lambda: AssistantMessage(role="assistant", blocks=[], prefix=""))
    deltas: int = 0
    reason: str | None = None
    agent_run: AgentRun | None = None

    @property
    def text(self) -> str:
        return spoken(self.message)

    @property
    def calls(self) -> list[ToolCall]:
        return [block for block in self.message["blocks"] if block["type"] == "call" and self.reason == "calls"]

    @property
    def quoted(self) -> str:
        said = " ".join([*self.text.split(), *(f"{call['name']}({call['arguments']})" for call in self.calls)])
        return said if len(said) <= 160 else f"{said[:160]}…"


class _Probes:
    """Each raises `ModelError` if it fails, and may return a remark."""

    def __init__(self, model: Model, wait_for_start: bool) -> None:
        self._model = model
        self._wait_for_start = wait_for_start
        self.answers = False

    async def reply(self) -> str | None:
        reply = await self._ask(_question("Greet a new customer in one sentence."))
        if not reply.text:
            raise ModelError(phrase("check.no_text"))
        self.answers = True
        return phrase("check.one_piece") if reply.deltas < 2 else None

    async def call(self) -> None:
        request = replace(_question("How many lamps are in stock?"), tools=[_STOCK])
        try:
            reply = await self._ask(request)
        except ModelError as error:
            raise error if error.transient else self._with_fix(error) from None
        if not reply.calls:
            raise self._with_fix(phrase("check.no_call", said=reply.quoted))
        if not _asks_about(reply, "lamp"):
            raise ModelError(phrase("check.wrong_call", said=reply.quoted))
        answer = await self._answer(request, reply)
        if _IN_STOCK not in answer.text:
            raise ModelError(phrase("check.result_unused", said=answer.quoted, result=_IN_STOCK))

    async def two_calls(self) -> None:
        request = replace(
            _question("Look up the stock of lamps and the stock of chairs, both at once."), tools=[_STOCK]
        )
        reply = await self._ask(request)
        if len(reply.calls) < 2 or not (_asks_about(reply, "lamp") and _asks_about(reply, "chair")):
            raise ModelError(phrase("check.not_two_calls", said=reply.quoted))
        await self._answer(request, reply)

    async def image(self) -> None:
        if not self._model.image_pixels:
            raise _Skipped(phrase("check.cannot_see"))
        question = UserMessage(role="user", text="Which two colours fill this image?", images=[_yellow_and_green()])
        try:
            reply = await self._ask(ModelRequest(_SYSTEM, [question], needs_images=True))
        except ModelError as error:
            raise ModelError(phrase("check.image_failed", cause=error)) from None
        if not all(colour in reply.text.lower() for colour in ("yellow", "green")):
            raise ModelError(phrase("check.image_failed", cause=phrase("check.wrong_colours", said=reply.quoted)))

    async def typed_output(self) -> None:
        if self._model.is_agent:
            raise _Skipped(phrase("check.agent_untyped"))
        reply = await self._ask(replace(_question("We have 3 shops in Lisbon. Give that as JSON."), output=_PLACE))
        value = _object_in(without_fence(reply.text))
        if not (isinstance(value.get("city"), str) and isinstance(value.get("shops"), int)):
            raise ModelError(phrase("check.not_typed", said=reply.quoted))

    def _with_fix(self, cause: object) -> ModelError:
        model = self._model
        if model.is_agent:
            return ModelError(phrase("check.fix_agent_tools", cause=cause))
        if isinstance(model, HostedModel) and model.profile.hosting == "own":
            return ModelError(phrase("check.fix_server_tools", cause=cause))
        return ModelError(phrase("check.fix_model_tools", cause=cause))

    async def _answer(self, request: ModelRequest, reply: _Reply) -> _Reply:
        results = [ToolResult(id=call["id"], text=f'{{"in_stock": {_IN_STOCK}}}', status="ok") for call in reply.calls]
        told = [*request.messages, reply.message, ToolMessage(role="tool", results=results)]
        return await self._ask(replace(request, messages=told), after=reply.agent_run)

    async def _ask(self, request: ModelRequest, after: AgentRun | None = None) -> _Reply:
        """An outside agent gets a call's result on the thread of the run that made it, with its own messages."""
        reply = _Reply()
        if self._model.is_agent:
            reply.agent_run = AgentRun(after.thread if after else new_id(), new_id(), (after and after.new_state) or {})
            request = replace(request, agent_run=reply.agent_run)
        try:
            async with asyncio.timeout(REPLY_SECONDS) as deadline, aclosing(self._model.stream(request)) as events:
                async for event in events:
                    if isinstance(event, TextDelta):
                        reply.deltas += 1
                    elif isinstance(event, BlockDone):
                        reply.message["blocks"].append(event.block)
                    elif isinstance(event, Finished):
                        reply.reason = event.reason
                    elif isinstance(event, Waiting) and self._wait_for_start:
                        deadline.reschedule(None)
                    if deadline.when() is None and not isinstance(event, Waiting):
                        deadline.reschedule(asyncio.get_running_loop().time() + REPLY_SECONDS)
        except TimeoutError:
            raise ModelError(phrase("check.timed_out", seconds=REPLY_SECONDS), transient=True) from None
        if run := reply.agent_run:
            reply.message["agent"] = AgentReply(host=run.host, messages=run.messages)
        if reply.reason == "length":
            raise ModelError(phrase("check.cut_off"), transient=True)
        return reply


def _question(text: str) -> ModelRequest:
    return ModelRequest(_SYSTEM, [UserMessage(role="user", text=text)])


def _asks_about(reply: _Reply, product: str) -> bool:
    asked = (_object_in(call["arguments"]).get("product") for call in reply.calls if call["name"] == _STOCK.name)
    return any(isinstance(each, str) and product in each.lower() for each in asked)


def _object_in(text: str) -> JsonObject:
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError:
        return {}
    return value if isinstance(value, dict) else {}


def _yellow_and_green() -> ImagePart:
    from PIL import Image

    image, file = Image.new("RGB", (256, 256), "yellow"), io.BytesIO()
    image.paste("green", (128, 0, 256, 256))
    image.save(file, "PNG")
    return ImagePart(media_type="image/png", data=base64.b64encode(file.getvalue()).decode())

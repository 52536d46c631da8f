"""A run is one trace. Its model requests and calls are spans of it, and a wait for a person is a span of its call.

A span is sent once its end is stored. Its start is read from the log, so it may lie before a restart.
"""

import asyncio
import logging
from collections.abc import Callable
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from opentelemetry.trace import SpanKind

from tabwire.core.agent.bots import Bots
from tabwire.core.agent.loop import EndedRequest
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.conversations.facts import INCARNATION
from tabwire.core.runs.conversations import Observer
from tabwire.core.runs.run import Stopped
from tabwire.core.tools.variables import Variables, redact
from tabwire.errors import TabwireError
from tabwire.features.traces import content
from tabwire.features.traces.export import Exporter, Span
from tabwire.features.traces.timeline import Ended, Timeline
from tabwire.models.registry import Models
from tabwire.person import Person
from tabwire.protocol.events import Event, RunStarted
from tabwire.values import Json, JsonObject, dumps, new_id

logger = logging.getLogger(__name__)

_ROOT = "run"
_BUILT_IN = "built-in"
_PROVIDERS = {
    "azure": "azure.ai.openai",
    "bedrock": "aws.bedrock",
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "vertex": "gcp.vertex_ai",
}
"""Those that the conventions know by another name."""
_FINISH_REASONS = {"end": "stop", "calls": "tool_call", "refusal": "content_filter"}
_FAILED_CALLS = ("error", "unknown", "not_applied")
"""A call that a person rejected, or that was stopped before it ran, is no failure."""


class Tracing(Observer):
    def __init__(self, exporter: Exporter, bots: Bots, variables: Variables, models: Models, *, content: bool) -> None:
        self._exporter = exporter
        self._bots = bots
        self._variables = variables
        self._models = models
        self._content = content
        self._timelines: WeakKeyDictionary[Conversation, Timeline] = WeakKeyDictionary()
        self._redacting: set[asyncio.Task[None]] = set()

    def changed(self, conversation: Conversation, events: list[Event]) -> None:
        # What a conversation holds as it is loaded was traced by whoever stored it. Only a new one starts a run here.
        loaded = conversation not in self._timelines and not any(isinstance(each, RunStarted) for each in events)
        timeline = self._timelines.setdefault(conversation, Timeline())
        for commit in conversation.commits_after(timeline.seq):
            for ended in timeline.read(commit):
                if not loaded:
                    _guarded(partial(self._ended, conversation, ended))

    def requested(self, ended: EndedRequest) -> None:
        _guarded(partial(self._request, ended))

    async def finish(self) -> None:
        await asyncio.gather(*self._redacting, return_exceptions=True)

    def _request(self, ended: EndedRequest) -> None:
        run, dialogue, request, attempt, cost, error = ended
        conversation, model = run.conversation, dialogue.model.name
        if not self._exporter.samples(trace := _trace(conversation, run.id)):
            return
        provider, _, id = model.partition(":")
        provider = self._models.kind_of(model) or provider
        is_agent = dialogue.model.is_agent
        operation, id = ("invoke_agent", provider) if is_agent else ("chat", id or provider)  # An agent's id is a URL.
        reason = attempt.finished and _FINISH_REASONS.get(attempt.finished.reason, attempt.finished.reason)
        attributes = _about(conversation, run.person) | {
            "gen_ai.operation.name": operation,
            "gen_ai.provider.name": _PROVIDERS.get(provider, provider),
            "gen_ai.request.model": None if is_agent else id,
            "gen_ai.request.temperature": request.temperature,
            "gen_ai.response.finish_reasons": reason and [reason],
        }
        if error is None or attempt.blocks or attempt.open_text:
            attributes |= {
                "gen_ai.usage.input_tokens": cost.input_tokens,
                "gen_ai.usage.output_tokens": cost.output_tokens,
                "gen_ai.usage.cache_read.input_tokens": cost.cache_read_tokens,
                "gen_ai.usage.cache_creation.input_tokens": cost.cache_write_tokens,
            }
        now = conversation.clock()
        span = Span(
            trace, new_id(), _ROOT, f"{operation} {id}", now - cost.milliseconds, now, attributes, SpanKind.CLIENT
        )
        if error and not isinstance(error, Stopped | asyncio.CancelledError):
            span.error = type(error).__name__
        if self._content:
            reply = content.parts(attempt.blocks) + content.texts("".join(attempt.open_text))
            said: JsonObject = {
                "gen_ai.system_instructions": content.texts(request.system),
                "gen_ai.input.messages": [content.message(each) for each in request.messages],
                "gen_ai.output.messages": [{"role": "assistant", "parts": reply, "finish_reason": reason or "error"}],
            }
            secrets = self._variables.secrets(conversation, dialogue.bot, run.person)
            _add_content(span, said, str(error) if isinstance(error, TabwireError) else None, secrets)
        self._exporter.send(span)

    def _ended(self, conversation: Conversation, ended: Ended) -> None:
        # A caller's runs are only how its calls are grouped. Each of its calls is a trace.
        direct = conversation.header.kind == "caller"
        if direct and ended.program:
            return
        what = ended.what
        if not self._exporter.samples(trace := _trace(conversation, what["id" if direct else "run"])):
            return
        if ended.program:
            span = _run_span(trace, conversation, ended)
        elif ended.interrupt:
            span = _wait_span(trace, ended, ended.interrupt)
        else:
            span = _call_span(trace, ended, None if direct else _ROOT)
        span.attributes |= _about(conversation, ended.person)
        if self._content and not (direct or ended.interrupt or what.get("private") or what.get("staff")):
            task = asyncio.create_task(self._send_with_content(span, conversation, ended))
            self._redacting.add(task)
            task.add_done_callback(self._redacting.discard)
        else:
            self._exporter.send(span)

    async def _send_with_content(self, span: Span, conversation: Conversation, ended: Ended) -> None:
        try:
            secrets = self._variables.secrets(conversation, await self._bots.of(conversation), ended.person)
        except TabwireError:
            pass  # Its bot has been deleted, so what is hidden is not known, and no content is sent.
        else:
            what = ended.what
            if ended.program:
                _add_content(span, _exchange(conversation, what["run"]), what.get("error"), secrets)
            else:
                said = {
                    "gen_ai.tool.call.arguments": what.get("arguments"),
                    "gen_ai.tool.call.result": what.get("result"),
                }
                _add_content(span, said, what.get("message"), secrets)
        self._exporter.send(span)


def _guarded(trace: Callable[[], None]) -> None:
    try:
        trace()
    except Exception:  # A trace is never worth a conversation.
        logger.exception("A span could not be made.")


def _trace(conversation: Conversation, key: str) -> str:
    return f"{INCARNATION.get(conversation) or conversation.id} {key}"


def _about(conversation: Conversation, person: Person) -> dict[str, Any]:
    """On every span, since Langfuse filters by what each one has."""
    return {
        "gen_ai.conversation.id": conversation.id,
        "gen_ai.agent.name": conversation.header.bot or _BUILT_IN,
        "session.id": conversation.id,
        "user.id": person.user,
        "tabwire.tenant": person.tenant,
    }


def _run_span(trace: str, conversation: Conversation, run: Ended) -> Span:
    operation, name = "invoke_workflow", run.program
    if run.program == "turn":
        operation, name = "invoke_agent", conversation.header.bot or _BUILT_IN
    status = run.what["status"]
    attributes = {"gen_ai.operation.name": operation, "tabwire.run.id": run.what["run"], "tabwire.status": status}
    error = "failed" if status == "failed" else None
    return Span(trace, _ROOT, None, f"{operation} {name}", run.start, run.end, attributes, error=error)


def _call_span(trace: str, ended: Ended, parent: str | None) -> Span:
    call = ended.what
    name = call.get("alias") or call["name"]
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.id": call["id"],
        "tabwire.tool": call["tool"],
        "tabwire.status": call["status"],
        "tabwire.edited": call.get("edited", False),
    }
    error = call["status"] if call["status"] in _FAILED_CALLS else None
    return Span(
        trace, f"call {call['id']}", parent, f"execute_tool {name}", ended.start, ended.end, attributes, error=error
    )


def _wait_span(trace: str, wait: Ended, interrupt: JsonObject) -> Span:
    kind, call = interrupt["kind"], wait.what
    attributes = {"tabwire.interrupt": kind, "tabwire.status": call["status"]}
    return Span(
        trace, f"wait {interrupt['id']}", f"call {call['id']}", f"wait {kind}", wait.start, wait.end, attributes
    )


def _exchange(conversation: Conversation, run: str) -> JsonObject:
    """What the person and the bot said in a turn."""
    said = [each for each in conversation.state.messages.values() if each.run == run]
    asked = [{"role": "user", "parts": content.texts(each.text)} for each in said if each.role == "user"]
    replies = content.texts(*(each.text for each in said if each.role == "assistant"))
    answered = replies and [{"role": "assistant", "parts": replies, "finish_reason": "stop"}]
    return {"gen_ai.input.messages": asked or None, "gen_ai.output.messages": answered or None}


def _add_content(span: Span, said: JsonObject, error: str | None, secrets: list[Json]) -> None:
    """All content passes here, where hidden values are taken out."""
    span.attributes |= {name: dumps(redact(value, secrets)) for name, value in said.items() if value is not None}
    span.error_message = error and redact(str(error), secrets)

"""Reading the events of one run. This module is slow to import."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import jsonpatch
import orjson
from ag_ui import core
from ag_ui.core import PROTOCOL_VERSION
from pydantic import TypeAdapter, ValidationError

from tabwire.errors import ModelError, TabwireError
from tabwire.limits import MIB
from tabwire.messages import phrase
from tabwire.models.ag_ui.interrupts import from_langgraph
from tabwire.models.ag_ui.run_input import calls_without_result
from tabwire.models.interface import (
    AgentRun,
    BlockDone,
    CallDelta,
    Finished,
    ModelEvent,
    OwnCall,
    OwnResult,
    ReasoningDelta,
    Text,
    TextDelta,
    Thought,
    ToolCall,
)
from tabwire.values import Json, JsonObject, checked, dumps, new_id

__all__ = ["PROTOCOL_VERSION", "RunReader"]

MOST_CHARS = 16 * MIB
"""Of the text, reasoning, arguments and results of one run."""
MOST_MESSAGES = 2_000
"""Messages and calls in one run."""

_EVENT = TypeAdapter[core.Event](core.Event)
_IGNORED = {"RAW", "RUN_STARTED", "STEP_STARTED", "STEP_FINISHED", "ACTIVITY_SNAPSHOT", "ACTIVITY_DELTA"}
_READ = {each.value for each in core.EventType} - _IGNORED
"""An event of any other type, such as one from a later version, is skipped."""
_SHOWN_ARGUMENT_CHARS = 20_000

Events = Iterator[ModelEvent]


@dataclass(slots=True)
class _Writing:
    """A text, or reasoning, that is still arriving."""

    message: JsonObject
    parts: list[str] = field(default_factory=list)


@dataclass(slots=True)
class _Call:
    call: JsonObject
    """As it stands in its message."""
    index: int | None
    """Its place among the calls to the hub's tools, if it is one."""
    parts: list[str] = field(default_factory=list)
    size: int = 0
    ended: bool = False


class RunReader:
    """Builds the run's messages as the agent will expect them back, and reports what the chat should show."""

    def __init__(self, run: AgentRun, sent: list[JsonObject], tools: set[str], quoted: Callable[[str], str]) -> None:
        self.finished = False
        self._run = run
        self._sent = sent
        self._tools = tools
        self._quoted = quoted
        self._messages: dict[str, JsonObject] = {}
        self._writing: _Writing | None = None
        self._calls: dict[str, _Call] = {}
        self._chunked: str | None = None
        """The call that is arriving in chunks. Whatever else comes ends it."""
        self._answered: set[str] = set()
        self._said: set[str] = set()
        self._legacy_interrupts: list[JsonObject] = []
        self._chars = 0

    def read(self, data: bytes) -> Events:
        if self.finished:
            return
        try:
            raw = orjson.loads(data)
            kind, writing = raw["type"], self._writing
            # Most events are further words of the open text, and need no model object.
            if kind == "TEXT_MESSAGE_CONTENT" and writing and writing.message["id"] == raw["messageId"]:
                if not isinstance(delta := raw["delta"], str):
                    raise TypeError("delta is not a string")
                writing.parts.append(self._counted(delta))
                yield TextDelta(delta)
            elif kind in _READ:
                yield from self._handle(_EVENT.validate_python(raw))
        except ValidationError as error:
            first = error.errors()[0]
            raise self._unreadable(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
        except ModelError:
            raise
        except (ValueError, LookupError, TypeError, TabwireError) as error:
            raise self._unreadable(f"{type(error).__name__}: {error}") from None

    def close(self) -> None:
        """However the run ended, leave in it what is known to have been said and done."""
        list(self._end_writing())
        messages = []
        for message in self._messages.values():
            # A call that was cut short never ran, and nor will one to the hub's tools from a run that did not finish.
            calls = [each for each in message.pop("toolCalls", ()) if self.finished or self._may_have_run(each["id"])]
            if calls:
                message["toolCalls"] = calls
            if calls or message.get("content") or message.get("encryptedValue") or message["role"] == "tool":
                messages.append(message)
        self._run.messages = messages
        if not self.finished:
            self._run.open_calls = {id: c.call["function"] for id, c in self._calls.items() if id not in self._answered}

    def _may_have_run(self, id: str) -> bool:
        call = self._calls.get(id)
        return id in self._answered or (call is not None and call.ended and call.index is None)

    def _handle(self, event: core.Event) -> Events:
        if self._chunked and not isinstance(event, core.ToolCallChunkEvent | core.StateDeltaEvent | core.CustomEvent):
            yield from self._end_call(self._chunked)
        match event:
            case core.TextMessageContentEvent() | core.TextMessageChunkEvent():
                yield from self._write("assistant", event.message_id, event.delta or "")
            case core.ReasoningMessageContentEvent() | core.ReasoningMessageChunkEvent():
                yield from self._write("reasoning", event.message_id, event.delta or "")
            case core.TextMessageStartEvent():
                self._message(event.message_id, "assistant")
            case core.ReasoningMessageStartEvent():
                self._message(event.message_id, "reasoning")
            case core.TextMessageEndEvent() | core.ReasoningMessageEndEvent():
                yield from self._end_writing()
            case core.ReasoningEncryptedValueEvent():
                of_call = event.subtype == "tool-call"
                holder = self._calls[event.entity_id].call if of_call else self._message(event.entity_id, "reasoning")
                holder["encryptedValue"] = self._counted(event.encrypted_value)
            case core.ToolCallStartEvent():
                yield from self._start_call(event.tool_call_id, event.tool_call_name, event.parent_message_id)
            case core.ToolCallArgsEvent():
                yield from self._write_arguments(event.tool_call_id, event.delta)
            case core.ToolCallEndEvent():
                yield from self._end_call(event.tool_call_id)
            case core.ToolCallChunkEvent():
                yield from self._call_chunk(event)
            case core.ToolCallResultEvent():
                content = _wire(event)["content"]
                result = {"id": event.message_id, "role": "tool", "toolCallId": event.tool_call_id, "content": content}
                yield from self._result(result)
            case core.MessagesSnapshotEvent():
                yield from self._snapshot(event.messages)
            case core.StateSnapshotEvent():
                self._run.new_state = event.snapshot
            case core.StateDeltaEvent():
                self._patch(_wire(event)["delta"])
            case core.CustomEvent(name="on_interrupt"):
                self._legacy_interrupts.append(from_langgraph(event.value, event.raw_event))
            case core.RunErrorEvent():
                raise ModelError(phrase("agent.failed", said=self._quoted(event.message)))
            case core.RunFinishedEvent():
                yield from self._finish(event)

    def _message(self, id: str, role: str) -> JsonObject:
        if id not in self._messages:
            self._counted(id)
            self._messages[id] = {"id": id, "role": role, "content": ""}
        return self._messages[id]

    def _write(self, role: str, id: str | None, text: str) -> Events:
        writing = self._writing
        if writing is None or writing.message["role"] != role or id not in (None, writing.message["id"]):
            yield from self._end_writing()
            message = self._message(id or new_id(), role)
            if message["role"] != role:  # Some agents give a reply and its reasoning one id.
                message = self._message(f"{id}:{role}", role)
            writing = self._writing = _Writing(message)
        if text:
            writing.parts.append(self._counted(text))
            yield TextDelta(text) if role == "assistant" else ReasoningDelta(text)

    def _end_writing(self) -> Events:
        writing, self._writing = self._writing, None
        if writing:
            message, text = writing.message, "".join(writing.parts)
            message["content"] = message.get("content", "") + text
            self._said |= {message["id"], message["content"]}
            if text.strip() and message["role"] == "assistant":
                yield BlockDone(Text(type="text", text=text))
            elif text.strip():
                yield BlockDone(Thought(type="thought", native=None, text=text))

    def _start_call(self, id: str, name: str, parent: str | None) -> Events:
        yield from self._end_writing()
        # LangGraph announces a call again when it runs it, which may be in the run after its approval.
        if id in self._calls or id in calls_without_result(self._sent if self._run.resume else ()):
            return
        last = next(reversed(self._messages.values()), None)
        parent = parent or (last["id"] if last and last["role"] == "assistant" else new_id())
        call = {"id": self._counted(id), "type": "function", "function": {"name": self._counted(name), "arguments": ""}}
        self._message(parent, "assistant").setdefault("toolCalls", []).append(call)
        index = sum(each.index is not None for each in self._calls.values()) if name in self._tools else None
        self._calls[id] = _Call(call, index)

    def _write_arguments(self, id: str, text: str) -> Events:
        if (call := self._calls.get(id)) and not call.ended:
            call.parts.append(self._counted(text))
            if call.index is not None and call.size < _SHOWN_ARGUMENT_CHARS:
                yield CallDelta(call.index, call.call["function"]["name"], "".join(call.parts))
            call.size += len(text)

    def _end_call(self, id: str) -> Events:
        self._chunked = None
        if (call := self._calls.get(id)) and not call.ended:
            function, call.ended = call.call["function"], True
            function["arguments"] = "".join(call.parts) or "{}"
            if call.index is None:
                yield OwnCall(id, function["name"], function["arguments"])

    def _call_chunk(self, event: core.ToolCallChunkEvent) -> Events:
        id = event.tool_call_id or self._chunked
        if self._chunked and id != self._chunked:
            yield from self._end_call(self._chunked)
        if id is None or (id not in self._calls and not event.tool_call_name):
            raise ValueError("the first chunk of a call needs toolCallId and toolCallName")
        yield from self._start_call(id, event.tool_call_name or "", event.parent_message_id)
        self._chunked = id
        yield from self._write_arguments(id, event.delta or "")

    def _result(self, message: JsonObject) -> Events:
        id = message["toolCallId"]
        if id in self._answered or (id not in self._calls and id not in calls_without_result(self._sent)):
            return  # pydantic-ai refuses a history in which a result has no call.
        yield from self._end_writing()
        yield from self._end_call(id)
        if (call := self._calls.get(id)) and call.index is not None:  # It has a tool of its own by that name.
            yield OwnCall(id, call.call["function"]["name"], call.call["function"]["arguments"])
        self._answered.add(id)
        self._messages[message["id"] if message["id"] not in self._messages else new_id()] = message
        content = message["content"]
        self._counted(content if isinstance(content, str) else dumps(content))
        text = content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)
        yield OwnResult(id, text, message.get("error"))

    def _snapshot(self, snapshot: list[core.Message]) -> Events:
        """The agent's own record replaces ours. What it holds that was never streamed is shown now."""
        ids = {message["id"] for message in self._sent}
        ours = [at for at, message in enumerate(snapshot) if message.id in ids or message.role == "user"]
        new = [_wire(each) for each in snapshot[ours[-1] + 1 if ours else 0 :]]
        yield from self._end_writing()
        earlier = {call["id"] for message in self._sent for call in message.get("toolCalls", ())}
        told = {message["toolCallId"] for message in self._sent if message["role"] == "tool"}
        kept: dict[str, JsonObject] = {}
        for message in new:
            calls, text = message.get("toolCalls", []), message.get("content")
            if message["role"] == "tool" and message["toolCallId"] not in told:
                yield from self._result(message)
                if message["toolCallId"] in self._answered:
                    kept[message["id"]] = message
            elif message["role"] in ("assistant", "reasoning") and not any(each["id"] in earlier for each in calls):
                if text and message["id"] not in self._said and text not in self._said:
                    yield from self._write(message["role"], message["id"], text)
                    yield from self._end_writing()
                for call in calls:
                    yield from self._start_call(call["id"], call["function"]["name"], message["id"])
                    yield from self._write_arguments(call["id"], call["function"]["arguments"])
                    yield from self._end_call(call["id"])
                kept[message["id"]] = message
        if kept:
            self._messages = kept

    def _patch(self, operations: list[JsonObject]) -> None:
        run = self._run
        try:
            if run.new_state is None:
                run.new_state = checked(run.state)  # A copy, since it holds the apps' own state.
            for operation in operations:
                if operation["op"] == "copy":  # Each could double the state.
                    self._counted(dumps(jsonpatch.JsonPointer(operation["from"]).resolve(run.new_state)))
                run.new_state = jsonpatch.apply_patch(run.new_state, [operation], in_place=True)
        except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException):
            pass  # As in the protocol's own client, the run goes on, and the next snapshot mends the state.

    def _finish(self, event: core.RunFinishedEvent) -> Events:
        yield from self._end_writing()
        for id in self._calls:
            yield from self._end_call(id)
        run, outcome = self._run, event.outcome
        if isinstance(outcome, core.RunFinishedCancelledOutcome):
            raise ModelError(phrase("agent.cancelled"))
        asked = outcome.interrupts if isinstance(outcome, core.RunFinishedInterruptOutcome) else []
        run.interrupts = checked([_wire(each) for each in asked] or self._legacy_interrupts)
        new = calls_without_result(self._messages.values())
        waiting = calls_without_result([*self._sent, *self._messages.values()]) if run.resume else new
        run.open_calls = waiting
        listed = getattr(outcome, "pending_tool_call_ids", None)
        held = {each.get("toolCallId") for each in run.interrupts}
        pending = [id for id in listed or new if id in waiting and id not in held]
        last = next((each for each in reversed(self._messages.values()) if each["role"] == "assistant"), {})
        if not run.interrupts:
            awaited = listed or [call["id"] for call in last.get("toolCalls", ())]
            run.unknown_calls = [id for id in pending if id in awaited and waiting[id]["name"] not in self._tools]
        calls = [id for id in dict.fromkeys(pending) if waiting[id]["name"] in self._tools]
        self.finished = True
        for id in calls:
            yield BlockDone(ToolCall(type="call", id=id, name=waiting[id]["name"], arguments=waiting[id]["arguments"]))
        usage = event.usage or []
        read, written = sum(u.input_tokens or 0 for u in usage), sum(u.output_tokens or 0 for u in usage)
        cached = sum(u.cached_input_tokens or 0 for u in usage), sum(u.cache_write_input_tokens or 0 for u in usage)
        yield Finished("calls" if calls else "end", read, written, cached)

    def _counted(self, text: str) -> str:
        self._chars += len(text)
        if self._chars > MOST_CHARS or len(self._messages) + len(self._calls) > MOST_MESSAGES:
            raise ModelError(phrase("agent.too_much", mib=MOST_CHARS // MIB, most=MOST_MESSAGES))
        return text

    def _unreadable(self, problem: str) -> ModelError:
        return ModelError(phrase("agent.bad_event", host=self._run.host, problem=self._quoted(problem)))


def _wire(value: core.BaseEvent | core.Message | core.Interrupt) -> Json:
    return checked(value.model_dump(by_alias=True, mode="json", exclude={"raw_event"}))

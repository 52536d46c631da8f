"""Servers compatible with OpenAI's Chat Completions API: Ollama, vLLM, llama.cpp, Gemini, DeepSeek and the like."""

from collections.abc import Iterator
from dataclasses import dataclass

from tabwire.models.failures import Refusal
from tabwire.models.hosted import Exchange, HostedModel, Reader, Reason
from tabwire.models.interface import AssistantMessage, CallDelta, ModelEvent, ModelRequest, TextDelta, ToolMessage
from tabwire.models.transcript import (
    data_url,
    is_object,
    own,
    replayed_call,
    result_image,
    result_texts,
    spoken,
    user_texts,
)
from tabwire.schema import compile_schema
from tabwire.values import Json, JsonObject, dumps

# The finish reason may be `stop` although there are calls.
_REASONS: dict[str, Reason] = {"stop": "calls", "tool_calls": "calls", "length": "length", "content_filter": "refusal"}


class ChatCompletions(HostedModel):
    context_chars = 100_000

    def exchange(self, request: ModelRequest, *, drop_reasoning: bool) -> Exchange:
        messages: list[JsonObject] = [{"role": "system", "content": request.system}] if request.system.strip() else []
        for message in request.messages:
            if message["role"] == "assistant":
                messages.append(self._reply(message))
            elif message["role"] == "tool":
                messages += _results(message)
            else:
                _add_user_text(messages, "\n\n".join(user_texts(message)))

        body: JsonObject = {"model": self.id, "stream": True, "stream_options": {"include_usage": True}}
        if request.tools:
            body["tools"] = [
                {
                    "type": "function",
                    "function": {"name": tool.name, "description": tool.description, "parameters": tool.input},
                }
                for tool in request.tools
            ]
        if request.output is not None:
            schema = compile_schema(request.output).simple
            body["response_format"] = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
        return Exchange("/chat/completions", {**body, "messages": messages}, _Reader(self.name))

    def _reply(self, message: AssistantMessage) -> JsonObject:
        """Provider-specific fields are always sent back: they do not depend on the prefix, and tool calls need them."""
        reply: JsonObject = {"role": "assistant", "content": spoken(message)}
        for block in message["blocks"]:
            if block["type"] == "thought":
                reply |= own(block, self.name).get("fields", {})
            elif block["type"] == "call":
                name, arguments = replayed_call(block)
                call = {"id": block["id"], "type": "function", "function": {"name": name, "arguments": arguments}}
                if extra := own(block, self.name).get("extra_content"):
                    call["extra_content"] = extra
                reply.setdefault("tool_calls", []).append(call)
        return reply


def _add_user_text(messages: list[JsonObject], text: str) -> None:
    # Many chat templates refuse two user messages in a row.
    if not messages or messages[-1]["role"] != "user":
        messages.append({"role": "user", "content": text})
    elif isinstance(messages[-1]["content"], str):
        messages[-1]["content"] += f"\n\n{text}"
    else:
        messages[-1]["content"].append({"type": "text", "text": text})


def _results(message: ToolMessage) -> Iterator[JsonObject]:
    shown: list[JsonObject] = []
    for result, text in zip(message["results"], result_texts(message), strict=True):
        yield {"role": "tool", "tool_call_id": result["id"], "content": text}
        if image := result_image(result):
            shown.append({"type": "text", "text": f"The image in the result of {result['id']}:"})
            shown.append({"type": "image_url", "image_url": {"url": data_url(image)}})
    if shown:  # A tool message holds only text.
        yield {"role": "user", "content": shown}


@dataclass(slots=True)
class _Call:
    index: int | None
    id: str | None
    name: str = ""
    arguments: str = ""
    extra_content: Json = None
    reported: bool = False
    may_be_echo: bool = False
    """It began like the previous call. If it gets no arguments, it was only a repeat of that call's last chunk."""


class _Reader(Reader):
    def __init__(self, author: str) -> None:
        super().__init__(author)
        self.said = ""
        self.fields: JsonObject = {}
        self.fields_changed = False
        self.refused = False
        self.calls: list[_Call] = []

    def read(self, event: JsonObject) -> Iterator[ModelEvent]:
        if event.get("error"):
            raise Refusal(event)
        if usage := event.get("usage"):
            self.input_tokens, self.output_tokens = usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0
        if not event.get("choices"):
            return
        choice = event["choices"][0]
        delta = choice.get("delta") or {}
        if reasoning := delta.get("reasoning_content"):
            self.fields["reasoning_content"] = self.fields.get("reasoning_content", "") + reasoning
            self.fields_changed = True
        if extra := delta.get("extra_content"):
            self.fields["extra_content"] = extra
            self.fields_changed = True
        if text := delta.get("content") or delta.get("refusal"):
            self.refused |= not delta.get("content")
            self.said += text
            yield TextDelta(text)
        for piece in delta.get("tool_calls") or ():
            yield from self.close_text()
            yield self.extend(piece)
            # The newest call stays open: a server may yet add its signature.
            yield from self.close_calls(self.calls[:-1], only_whole=True)
        if finish := choice.get("finish_reason"):
            if finish == "error":
                raise Refusal(choice)
            self.reason = "refusal" if self.refused else _REASONS.get(finish, "end")
            yield from self.close_text()
            yield from self.close_calls(self.calls, only_whole=self.reason != "calls")

    def extend(self, piece: JsonObject) -> CallDelta:
        function = piece.get("function") or {}
        index, wire_id, name = piece.get("index"), piece.get("id"), function.get("name")
        arguments = function.get("arguments") or ""
        if not isinstance(arguments, str):
            arguments = dumps(arguments)
        call = next((call for call in reversed(self.calls) if index is None or call.index == index), None)
        if call is None or (name and call.name and _is_another(call, wire_id, name, arguments)):
            same = call is not None and (call.id, call.name) == (wire_id, name)
            self.calls.append(call := _Call(index, wire_id, may_be_echo=same))
        call.name = name or call.name
        call.arguments += arguments
        call.extra_content = piece.get("extra_content") or call.extra_content
        place = next(at for at, each in enumerate(self.calls) if each is call)
        return CallDelta(place, call.name, call.arguments)

    def close_text(self) -> Iterator[ModelEvent]:
        if self.fields_changed:
            self.fields_changed = False
            yield self.thought(fields=dict(self.fields))
        said, self.said = self.said, ""
        yield from self.text(said)

    def close_calls(self, calls: list[_Call], *, only_whole: bool) -> Iterator[ModelEvent]:
        """Emit calls in order. Chunks of several calls may interleave, so one is complete only once it parses."""
        for call in calls:
            if call.reported or (call.may_be_echo and not call.arguments.strip()):
                continue
            if only_whole and not is_object(call.arguments):
                return
            call.reported = True
            yield self.call(call.name, call.arguments, extra_content=call.extra_content)


def _is_another(call: _Call, wire_id: str | None, name: str, arguments: str) -> bool:
    """Whether a piece that has a name starts a new call. Indexes, ids and names may all repeat."""
    if name != call.name or (wire_id and call.id and wire_id != call.id):
        return True
    return is_object(call.arguments) and arguments.lstrip()[:1] in ("", "{")

"""Claude, through Anthropic's Messages API."""

from collections.abc import Iterator, Set

import orjson

from tabwire.models.failures import Refusal
from tabwire.models.hosted import Exchange, HostedModel, Reader, Reason
from tabwire.models.interface import (
    AssistantMessage,
    CallDelta,
    ImagePart,
    ModelEvent,
    ModelRequest,
    ReasoningDelta,
    TextDelta,
    ToolMessage,
)
from tabwire.models.mending import Option
from tabwire.models.transcript import (
    first_unchanged,
    is_object,
    output_in_words,
    own,
    replayed_call,
    result_images,
    result_text,
    user_images,
    user_texts,
)
from tabwire.schema import compile_schema
from tabwire.schema.structure import descendants, types
from tabwire.values import JsonObject, dumps

MAX_TOKENS = 32_000

_BINDING_BETA = "thinking-binding-controls-2026-08-01"
_CACHE = {"type": "ephemeral"}
_REASONS: dict[str, Reason] = {
    "end_turn": "end",
    "stop_sequence": "end",
    "tool_use": "calls",
    "pause_turn": "pause",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
    "schema_enforcement_failed": "refusal",
}
_DELTAS = {"thinking_delta": "thinking", "signature_delta": "signature", "input_json_delta": "partial_json"}


class Claude(HostedModel):
    def exchange(self, request: ModelRequest, without: Set[Option]) -> Exchange:
        drop_reasoning = "reasoning" in without
        history = _History(request, self.name, drop_reasoning)
        body: JsonObject = {"model": self.id, "max_tokens": MAX_TOKENS, "stream": True}
        # Prompt caching: one breakpoint follows the conversation, and the system prompt's serves new conversations.
        (body if self.profile.automatic_caching else history.messages[-1]["content"][-1])["cache_control"] = _CACHE
        system = request.system
        if request.output is not None:
            schema = compile_schema(request.output).simple
            if "output" not in without and (closed := _closed(schema)):
                body["output_config"] = {"format": {"type": "json_schema", "schema": closed}}
            else:
                system += output_in_words(schema)
        if effort := self.effort(request, without):
            body.setdefault("output_config", {})["effort"] = effort
        if self.family.thinks and "summary" not in without:
            body["thinking"] = {"type": "adaptive", "display": "summarized"}
        if system.strip():
            body["system"] = [{"type": "text", "text": system, "cache_control": _CACHE}]
        if request.tools:
            body["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.input}
                for tool in request.tools
            ]
        body["messages"] = history.messages
        headers = {}
        if history.has_stale_thought:
            body.setdefault("thinking", {"type": "adaptive"})["block_binding"] = {
                "prefix_mismatch_behavior": "drop_block"
            }
            headers["anthropic-beta"] = _BINDING_BETA
        return Exchange("/v1/messages", body, _Reader(self.name, drop_reasoning), headers)


def _closed(schema: JsonObject) -> JsonObject | None:
    """The schema for constrained decoding, or None if it allows any value or any keys, which that cannot express."""
    from anthropic import transform_schema

    for node in descendants(schema):
        if "object" in types(node) and (
            not node.get("properties") or node.get("additionalProperties", False) is not False
        ):
            return None
    try:
        return transform_schema(schema)
    except ValueError:
        return None


def _image(image: ImagePart) -> JsonObject:
    return {"type": "image", "source": {"type": "base64", "media_type": image["media_type"], "data": image["data"]}}


class _History:
    """Builds the request's messages. A thinking block is valid only after the exact prefix that it was written for."""

    def __init__(self, request: ModelRequest, author: str, drop_reasoning: bool) -> None:
        self.author = author
        self.messages: list[JsonObject] = []
        self.wire_ids: dict[str, str] = {}
        self.used_ids: set[str] = set()
        self.has_stale_thought = False

        replies = {at: message for at, message in enumerate(request.messages) if message["role"] == "assistant"}
        restarts = [at for at, reply in replies.items() if self.restarts(reply)]
        valid_from = len(request.messages) if drop_reasoning else max([first_unchanged(request), *restarts])
        last = max(replies, default=-1)
        for at, message in enumerate(request.messages):
            if message["role"] == "assistant":
                # In an open tool round the thinking must be sent, and only the API may drop it.
                in_round = at == last and any(block["type"] == "call" for block in message["blocks"])
                self.add("assistant", self.reply(message, valid=at >= valid_from, needed=in_round))
            elif message["role"] == "tool":
                self.add("user", self.results(message))
            else:
                texts = [{"type": "text", "text": text} for text in user_texts(message)]
                self.add("user", [*map(_image, user_images(message)), *texts])

    def restarts(self, reply: AssistantMessage) -> bool:
        return any(own(block, self.author).get("restart") for block in reply["blocks"] if block["type"] == "thought")

    def add(self, role: str, content: list[JsonObject]) -> None:
        if self.messages and self.messages[-1]["role"] == role:
            self.messages[-1]["content"] += content
        elif content:
            self.messages.append({"role": role, "content": content})

    def reply(self, message: AssistantMessage, *, valid: bool, needed: bool) -> list[JsonObject]:
        content: list[JsonObject] = []
        for block in message["blocks"]:
            if block["type"] == "text":
                content.append({"type": "text", "text": block["text"]})
            elif block["type"] == "call":
                wire_id = own(block, self.author).get("id")
                if not wire_id or wire_id in self.used_ids:
                    wire_id = block["id"]
                self.used_ids.add(wire_id)
                self.wire_ids[block["id"]] = wire_id
                name, arguments = replayed_call(block)
                content.append({"type": "tool_use", "id": wire_id, "name": name, "input": orjson.Fragment(arguments)})
            elif (valid or needed) and (native := own(block, self.author)):
                content.append(native["block"])
                self.has_stale_thought |= not valid
        while content and content[-1]["type"] not in ("text", "tool_use"):
            content.pop()
        return content

    def results(self, message: ToolMessage) -> list[JsonObject]:
        content: list[JsonObject] = []
        for result in message["results"]:
            parts = [{"type": "text", "text": result_text(result)}, *map(_image, result_images(result))]
            block: JsonObject = {"type": "tool_result", "tool_use_id": self.wire_ids[result["id"]], "content": parts}
            content.append(block if result["status"] == "ok" else {**block, "is_error": True})
        if message.get("context", "").strip():
            content.append({"type": "text", "text": message["context"]})
        return content


class _Reader(Reader):
    def __init__(self, author: str, restart: bool) -> None:
        super().__init__(author)
        self.restart = restart
        self.block: JsonObject = {}
        self.unparsed_call: JsonObject | None = None
        self.calls_begun = 0

    def read(self, event: JsonObject) -> Iterator[ModelEvent]:
        kind = event["type"]
        if kind == "content_block_delta":
            delta = event["delta"]
            if delta["type"] == "text_delta":
                self.block["text"] += delta["text"]
                yield TextDelta(delta["text"])
            elif key := _DELTAS.get(delta["type"]):
                self.block[key] = self.block.get(key, "") + delta[key]
                if self.block["type"] == "tool_use":
                    yield CallDelta(self.calls_begun - 1, self.block["name"], self.block[key])
                elif key == "thinking" and delta[key]:
                    yield ReasoningDelta(delta[key])
        elif kind == "content_block_start":
            yield from self.release()
            self.block = event["content_block"]
            self.calls_begun += self.block["type"] == "tool_use"
            if self.block.get("text"):
                yield TextDelta(self.block["text"])
        elif kind == "content_block_stop":
            yield from self.close()
        elif kind == "message_start":
            self.count(event["message"].get("usage") or {})
        elif kind == "message_delta":
            self.count(event.get("usage") or {})
            if stop := event["delta"].get("stop_reason"):
                if stop not in _REASONS:
                    raise self.unknown_reason(stop)
                self.reason = _REASONS[stop]
                if self.reason == "calls":
                    yield from self.release()
        elif kind == "error":
            raise Refusal(event)

    def close(self) -> Iterator[ModelEvent]:
        block = self.block
        if block["type"] == "text":
            yield from self.text(block["text"])
        elif block["type"] == "tool_use":
            # A truncated call is closed like any other. Only the next event shows whether it was truncated or
            # malformed.
            self.unparsed_call = block
            if is_object(block.get("partial_json", "")):
                yield from self.release()
        elif block["type"] in ("thinking", "redacted_thinking"):
            yield self.thought(block.get("thinking", ""), block=block, restart=self.restart)

    def release(self) -> Iterator[ModelEvent]:
        if block := self.unparsed_call:
            self.unparsed_call = None
            yield self.call(block["name"], block.get("partial_json") or dumps(block.get("input", {})), id=block["id"])

    def count(self, usage: JsonObject) -> None:
        read = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        self.input_tokens = max(self.input_tokens, sum(usage.get(key) or 0 for key in read))
        self.output_tokens = usage.get("output_tokens") or self.output_tokens
        self.cached = usage.get(read[1]) or self.cached[0], usage.get(read[2]) or self.cached[1]

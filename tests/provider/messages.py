"""Anthropic's Messages API."""

import hashlib
import re

import orjson

from tests.provider.replies import Point
from tests.provider.rules import check_answered, check_closed_schema, check_name, check_tools, demand, only
from tests.provider.wire import USAGE, Request, each, event, serial

BINDING_BETA = "thinking-binding-controls-2026-08-01"

_FIELDS = {"model", "max_tokens", "messages", "system", "tools", "tool_choice", "stream", "thinking"}
_FIELDS |= {"output_config", "cache_control", "metadata", "stop_sequences"}
_BLOCKS = {
    "text": {"text"},
    "image": {"source"},
    "thinking": {"thinking", "signature"},
    "redacted_thinking": {"data"},
    "tool_use": {"id", "name", "input"},
    "tool_result": {"tool_use_id", "content", "is_error"},
}
_STOPS = {"length": "max_tokens", "pause": "pause_turn"}
_ERRORS = {400: "invalid_request_error", 401: "authentication_error", 403: "permission_error", 404: "not_found_error"}
_ERRORS |= {413: "request_too_large", 429: "rate_limit_error", 529: "overloaded_error"}


class Messages:
    path = "/v1/messages"

    def __init__(self):
        self.calls_after_thinking = set()
        self.paused = set()

    def key(self, headers):
        return headers.get("x-api-key") or headers.get("authorization", "").removeprefix("Bearer ")

    def error(self, status, message):
        return {"type": "error", "error": {"type": _ERRORS.get(status, "api_error"), "message": message}}

    def stream_error(self, kind, message):
        return event({"type": "error", "error": {"type": kind, "message": message}})

    def read(self, body, headers):
        only(body, _FIELDS)
        demand("anthropic-version" in headers, "anthropic-version: header is required")
        effort = body.get("output_config", {}).get("effort", "high")
        demand(effort in ("low", "medium", "high", "xhigh", "max"), "output_config.effort: unexpected value")
        demand(body["max_tokens"] > 0, "max_tokens: must be positive")
        demand(body.get("tool_choice", {}).get("type", "auto") in ("auto", "none"), "tool_choice: cannot be forced")
        check_tools([(tool["name"], tool["input_schema"]) for tool in body.get("tools", ())])
        request = Request("anthropic", body, headers, system=_text(_blocks(body.get("system", []))))
        for block in _blocks(body.get("system", [])):
            _check_block(block, "system")
        for tool in body.get("tools", ()):
            request.tools[tool["name"]] = {"description": tool.get("description", ""), "input": tool["input_schema"]}
        if typed := body.get("output_config", {}).get("format"):
            check_closed_schema(typed["schema"])
            request.output = typed["schema"]
        self.read_messages(request)
        request.thoughts = _bound(request)[0]
        return request

    def read_messages(self, request):
        messages = request.body["messages"]
        demand(messages and messages[0]["role"] == "user", "messages: the first must be the user's")
        asked, seen, spoken = [], set(), []
        for number, message in enumerate(messages):
            where, blocks = f"messages.{number}", _blocks(message["content"])
            only(message, {"role", "content"}, where)
            demand(message["role"] in ("user", "assistant"), f"{where}: unexpected role")
            demand(blocks, f"{where}: content must not be empty")
            for block in blocks:
                _check_block(block, where)
            results = [block for block in blocks if block["type"] == "tool_result"]
            check_answered(asked, [result["tool_use_id"] for result in results], where)
            demand(blocks[: len(results)] == results, f"{where}: tool_result blocks must come first")
            asked = [block["id"] for block in blocks if block["type"] == "tool_use"]
            demand(len(set(asked) - seen) == len(asked), f"{where}: tool_use ids must be unique")
            seen.update(asked)
            if message["role"] == "assistant":
                demand(blocks[-1]["type"] != "thinking", f"{where}: the final block cannot be thinking")
                spoken, request.results, request.images = blocks, [], []
                continue
            parts = [_blocks(result.get("content", [])) for result in results]
            request.results += [_text(part) for part in parts]
            shown = [block for part in (*parts, blocks) for block in part if block["type"] == "image"]
            request.images += [block["source"]["data"] for block in shown]
            request.last_text = _text(blocks) or request.last_text
        check_answered(asked, [], "messages")
        if messages[-1]["role"] == "assistant":
            demand(spoken[-1].get("text") in self.paused, "This model does not support assistant message prefill")
        if request.results and any(block.get("id") in self.calls_after_thinking for block in spoken):
            demand(spoken[0]["type"] == "thinking", "In a tool round, the last assistant message needs its `thinking`")

    def stream(self, request, reply):
        usage = {"input_tokens": USAGE[0] - 100, "cache_read_input_tokens": 100, "output_tokens": 1}
        message = {"id": f"msg_{next(serial)}", "type": "message", "role": "assistant", "content": [], "usage": usage}
        yield event({"type": "message_start", "message": {**message, "model": request.body["model"]}})
        yield event({"type": "ping"})
        yield Point("start")
        index = 0
        if reply.thinking is not None:
            signature = _signature(_bound(request)[1], reply.thinking)
            deltas = [("thinking_delta", "thinking", [reply.thinking]), ("signature_delta", "signature", [signature])]
            yield from _block(index, {"type": "thinking", "thinking": "", "signature": ""}, deltas)
            index += 1
        if reply.text:
            yield from _block(index, {"type": "text", "text": ""}, [("text_delta", "text", reply.text_pieces())])
            index += 1
        for number, made in enumerate(reply.calls, 1):
            start = {"type": "tool_use", "id": f"toolu_{next(serial)}", "name": made.name, "input": {}}
            if reply.thinking is not None:
                self.calls_after_thinking.add(start["id"])
            yield from _block(index, start, [("input_json_delta", "partial_json", reply.argument_pieces(number))])
            yield Point(number)
            index += 1
        yield Point("end")
        stop = _STOPS.get(reply.stop, reply.stop) or ("tool_use" if reply.calls else "end_turn")
        if stop == "pause_turn":
            self.paused.add("".join(reply.deltas()))
        delta = {"stop_reason": stop, "stop_sequence": None}
        yield event({"type": "message_delta", "delta": delta, "usage": {"output_tokens": USAGE[1]}})
        yield event({"type": "message_stop"})


def _block(index, start, deltas):
    yield event({"type": "content_block_start", "index": index, "content_block": start})
    for kind, key, pieces in deltas:
        yield from each(
            pieces,
            lambda piece, kind=kind, key=key: event(
                {"type": "content_block_delta", "index": index, "delta": {"type": kind, key: piece}}
            ),
        )
    yield event({"type": "content_block_stop", "index": index})


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(blocks):
    return "\n\n".join(block["text"] for block in blocks if block["type"] == "text")


def _check_block(block, where):
    kind = block["type"]
    only(block, _BLOCKS[kind] | {"type", "cache_control"}, where)
    if kind == "text":
        demand(block["text"].strip(), f"{where}: text content blocks must contain non-whitespace text")
    elif kind == "image":
        media_type = block["source"]["media_type"]
        demand(re.fullmatch(r"image/(png|jpeg|gif|webp)", media_type), f"{where}: unsupported image type")
    elif kind == "tool_use":
        check_name(block["name"])
        demand(re.fullmatch(r"[a-zA-Z0-9_-]+", block["id"]), f"{where}: tool_use.id is malformed")
        demand(isinstance(block["input"], dict), f"{where}: tool_use.input must be an object")
    elif kind == "tool_result":
        demand(block.get("content") or not block.get("is_error"), f"{where}: an error result cannot be empty")
        for part in _blocks(block.get("content", [])):
            _check_block(part, where)


def _bound(request):
    """Check each thinking block against all that precedes it. Gives the thoughts kept and the digest at the end."""
    body, kept = request.body, []
    binding = body.get("thinking", {}).get("block_binding")
    demand(not binding or BINDING_BETA in request.headers.get("anthropic-beta", ""), "block_binding needs its beta")
    drop = (binding or {}).get("prefix_mismatch_behavior") == "drop_block"
    prefix = hashlib.sha256(orjson.dumps([body["model"], request.system, request.tools]))
    for number, message in enumerate(body["messages"]):
        for block in _blocks(message["content"]):
            if block["type"] == "thinking":
                if block["signature"] != _signature(prefix, block["thinking"]):
                    demand(drop, f"messages.{number}: Invalid `signature` in `thinking` block: its prefix has changed")
                    continue
                kept.append(block["thinking"])
            prefix.update(
                orjson.dumps([message["role"], {**block, "cache_control": None}], option=orjson.OPT_SORT_KEYS)
            )
    return kept, prefix


def _signature(prefix, thinking):
    return hashlib.sha256(prefix.digest() + thinking.encode()).hexdigest()

"""OpenAI's Chat Completions API, as compatible servers speak it."""

import orjson

from tests.provider.dialects import GENERIC, PLACEHOLDER_SIGNATURE
from tests.provider.replies import Point
from tests.provider.rules import check_answered, check_name, check_tools, demand, only
from tests.provider.wire import USAGE, Request, each, event, openai_error, serial

QUIRKS = {
    "no_index": "calls have no index",
    "zero_index": "every call's index is 0",
    "no_ids": "ids are empty",
    "same_ids": "every call has the same id",
    "whole_calls": "a call comes in one chunk",
    "repeated_names": "each chunk of a call repeats its id and name",
    "interleaved": "the chunks of different calls alternate",
    "stop_with_calls": "the finish reason is `stop` although there are calls",
    "extra_content": "calls carry a signature that must be echoed",
    "no_usage": "there is no usage chunk",
    "crlf": "lines end in CR LF, with comments between events",
}

_FIELDS = {"model", "messages", "tools", "tool_choice", "stream", "stream_options", "response_format", "temperature"}
_FIELDS |= {"max_tokens", "max_completion_tokens", "parallel_tool_calls", "reasoning_effort"}
_MESSAGE_FIELDS = {"role", "content", "tool_calls", "tool_call_id"}
_SIGNED = {"google": {"thought_signature": "c2lnbmVk"}}


class Chat:
    error = staticmethod(openai_error)

    def __init__(self, prefix="", dialect=GENERIC):
        self.path = f"{prefix}{dialect.path}/chat/completions"
        self.dialect = dialect
        self.echoes = {}

    def key(self, headers):
        return headers.get("authorization", "").removeprefix("Bearer ")

    def stream_error(self, kind, message):
        return event({"error": {"message": message, "type": kind, "code": kind}}, named=False)

    def read(self, body, headers):
        only(body, _FIELDS)
        self.dialect.check(body)
        demand(body.get("tools") != [], "tools: must not be empty")
        functions = [tool["function"] for tool in body.get("tools", ())]
        check_tools([(function["name"], function["parameters"]) for function in functions])
        request = Request("openai", body, headers)
        for function in functions:
            request.tools[function["name"]] = {
                "description": function.get("description", ""),
                "input": function["parameters"],
            }
        if typed := body.get("response_format"):
            demand(not functions, "json mode cannot be combined with tool/function calling")
            if typed["type"] == "json_schema":
                check_name(typed["json_schema"]["name"])
                request.output = typed["json_schema"]["schema"]
        demand(body["messages"], "messages: must not be empty")
        asked, answered, seen, spoken = [], [], set(), {}
        for number, message in enumerate(body["messages"]):
            where, role, text = f"messages.{number}", message["role"], _text(message.get("content"))
            only(message, {*_MESSAGE_FIELDS, *self.dialect.message_fields}, where)
            if role == "tool":
                demand(isinstance(message["content"], str), f"{where}: a tool message holds only text")
                answered.append(message["tool_call_id"])
                request.results.append(text)
                continue
            check_answered(asked, answered, where)
            asked, answered = [], []
            if role == "system":
                demand(number == 0, f"{where}: a system message must come first")
                request.system = text
            elif role == "user":
                demand(text.strip(), f"{where}: content must not be blank")
                parts = message["content"] if isinstance(message["content"], list) else []
                images = [part["image_url"]["url"].partition(",")[2] for part in parts if part["type"] == "image_url"]
                request.images += images
                request.last_text = request.last_text if text.startswith("From the result of") else text
            else:
                demand(role == "assistant", f"{where}: unexpected role")
                asked = _check_assistant(message, where)
                demand(len(set(asked) - seen) == len(asked), f"{where}: call ids must be unique")
                seen.update(asked)
                if self.dialect.user_after_tool or text != "OK":
                    spoken, request.results, request.images = message, [], []
                request.thoughts += filter(None, [_reasoning(message)])
        check_answered(asked, answered, "messages")
        if request.results:
            self.check_echoes(spoken, body["model"])
        return request

    def check_echoes(self, message, model):
        for made in message["tool_calls"]:
            known = model, made["function"]["name"], made["function"]["arguments"]
            thinking, signed = self.echoes.get(known, (None, None))
            if thinking and self.dialect.reasoning != "tags":
                demand(_reasoning(message), "the reasoning must be passed back")
                if self.dialect.reasoning == "reasoning_details":
                    whole, sealed = message["reasoning_details"]
                    demand((whole["text"], whole["signature"]) == (thinking, "signed"), "Invalid signature")
                    demand(sealed["id"] == message["tool_calls"][0]["id"], "a call is missing its thought_signature")
            taken = [_SIGNED] if signed else [None, PLACEHOLDER_SIGNATURE]
            demand(signed is None or made.get("extra_content") in taken, "a call is missing its thought_signature")

    def stream(self, request, reply):
        assert set(reply.quirks) <= QUIRKS.keys()
        for item in self.chunks(request, reply):
            crlf = "crlf" in reply.quirks and isinstance(item, bytes)
            yield b": keep-alive\r\n\r\n" + item.replace(b"\n", b"\r\n") if crlf else item

    def chunks(self, request, reply):
        head = {"id": f"chatcmpl-{next(serial)}", "object": "chat.completion.chunk", "created": 0}
        head["model"] = request.body["model"]

        def chunk(delta, finish=None):
            return event({**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}, named=False)

        yield chunk({"role": "assistant", "content": ""})
        yield Point("start")
        ids = [f"call{next(serial):05}" for _ in reply.calls]
        if reply.thinking:
            yield from map(chunk, _reasoning_deltas(self.dialect.reasoning, reply.thinking, ids))
        in_parts = self.dialect.reasoning == "thinking" and reply.thinking
        yield from each(
            reply.text_pieces(), lambda text: chunk({"content": [{"type": "text", "text": text}] if in_parts else text})
        )
        for made in reply.calls:
            # A client may replace an id, so a call is known again by what it says.
            self.echoes[head["model"], made.name, made.arguments] = reply.thinking, "extra_content" in reply.quirks
        calls = [list(_call_deltas(reply, number, id)) for number, id in enumerate(ids, 1)]
        if "interleaved" in reply.quirks:
            calls = [deltas[:2] for deltas in calls] + [deltas[2:] for deltas in calls]
        for deltas in calls:
            yield from each(deltas, lambda delta: chunk({"tool_calls": [delta]}))
        yield Point("end")
        natural = "tool_calls" if reply.calls and "stop_with_calls" not in reply.quirks else "stop"
        yield chunk({}, {"refusal": "content_filter", "pause": "stop"}.get(reply.stop, reply.stop) or natural)
        asked = request.body.get("stream_options", {}).get("include_usage") or not self.dialect.stream_options
        if asked and "no_usage" not in reply.quirks:
            usage = {"prompt_tokens": USAGE[0], "completion_tokens": USAGE[1], "total_tokens": sum(USAGE)}
            usage["prompt_tokens_details"] = {"cached_tokens": 100}
            yield event({**head, "choices": [], "usage": usage}, named=False)
        yield b"data: [DONE]\n\n"


def _reasoning_deltas(style, text, call_ids):
    halves = text[: len(text) // 2], text[len(text) // 2 :]
    if style == "tags":
        return [{"content": piece} for piece in ("<th", "ink>", *halves, "</thi", "nk>\n\n")]
    if style == "thinking":
        return [{"content": [{"type": "thinking", "thinking": [{"type": "text", "text": half}]}]} for half in halves]
    if style != "reasoning_details":
        return [{style: half} for half in halves]
    block = {"type": "reasoning.text", "index": 0}
    sealed = [{"type": "reasoning.encrypted", "index": 1, "id": id, "data": "c2VhbGVk"} for id in call_ids[:1]]
    pieces = [{"reasoning": half, style: [{**block, "text": half}]} for half in halves]
    return [*pieces, {style: [{**block, "signature": "signed"}, *sealed]}]


def _reasoning(message):
    parts = message["content"] if isinstance(message["content"], list) else []
    in_parts = "".join(_text(part["thinking"]) for part in parts if part["type"] == "thinking")
    return message.get("reasoning_content") or message.get("reasoning") or in_parts


def _call_deltas(reply, number, id):
    made, quirks = reply.calls[number - 1], reply.quirks
    place = {} if "no_index" in quirks else {"index": 0 if "zero_index" in quirks else number - 1}
    identifier = "" if "no_ids" in quirks else "call_0" if "same_ids" in quirks else id
    extra = {"extra_content": _SIGNED} if "extra_content" in quirks else {}

    def opening(arguments):
        function = {"name": made.name, "arguments": arguments}
        return {**place, "id": identifier, "type": "function", "function": function, **extra}

    if "whole_calls" in quirks:
        yield opening(made.arguments)
    else:
        yield opening("")
        more = opening if "repeated_names" in quirks else lambda piece: {**place, "function": {"arguments": piece}}
        yield from each(reply.argument_pieces(number), more)
    yield Point(number)


def _check_assistant(message, where):
    demand(message.get("tool_calls") != [], f"{where}: tool_calls must not be empty")
    demand(message.get("tool_calls") or _text(message.get("content")).strip(), f"{where}: the message is empty")
    for made in message.get("tool_calls", ()):
        only(made, {"id", "type", "function", "extra_content"}, where)
        check_name(made["function"]["name"])
        demand(isinstance(orjson.loads(made["function"]["arguments"]), dict), f"{where}: arguments must be an object")
    return [made["id"] for made in message.get("tool_calls", ())]


def _text(content):
    if isinstance(content, list):
        return "\n\n".join(part["text"] for part in content if part["type"] == "text")
    return content or ""

"""Reads a streamed reply of the Chat Completions API, in any of the dialects that servers speak."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tabwire.models.failures import Refusal
from tabwire.models.hosted import Reader, Reason
from tabwire.models.interface import CallDelta, ModelEvent, ReasoningDelta, TextDelta
from tabwire.models.think_tags import ThinkTags
from tabwire.models.transcript import is_object
from tabwire.values import Json, JsonObject, dumps

# The finish reason may be `stop` although there are calls. Some servers pass on their engine's own word.
_REASONS: dict[str, Reason] = {
    **dict.fromkeys(("stop", "tool_calls", "function_call", "eos", "eos_token", "end_turn", "stop_sequence"), "calls"),
    **dict.fromkeys(("length", "model_length", "max_tokens"), "length"),
    **dict.fromkeys(("content_filter", "safety", "recitation"), "refusal"),
}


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


class ChatReader(Reader):
    def __init__(self, author: str) -> None:
        super().__init__(author)
        self.said = ""
        self.reasoned = ""
        self.tags = ThinkTags()
        self.fields: JsonObject = {}
        """What must be sent back with the reply, under the names by which it came."""
        self.fields_changed = False
        self.refused = False
        self.calls: list[_Call] = []

    def read(self, event: JsonObject) -> Iterator[ModelEvent]:
        if event.get("error"):
            raise Refusal(event)
        if usage := event.get("usage") or (event.get("x_groq") or {}).get("usage"):
            self.input_tokens, self.output_tokens = usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0
            self.cached = usage.get("prompt_cache_hit_tokens") or 0, 0  # DeepSeek's own field.
            self.count_cached(usage.get("prompt_tokens_details"))
        if not event.get("choices"):
            return
        choice = event["choices"][0]
        delta = choice.get("delta") or {}
        content = delta.get("content")
        if len(delta) > 1 or not isinstance(content, str):
            yield from self.read_reasoning(delta)
            if isinstance(content, list):
                content = _text_in(content)
        if text := content or delta.get("refusal"):
            self.refused |= not content
            yield from self.write(*self.tags.feed(text))
        for piece in delta.get("tool_calls") or ():
            yield from self.close_text()
            yield self.extend(piece)
            # The newest call stays open: a server may yet add its signature.
            yield from self.close_calls(self.calls[:-1], only_whole=True)
        if finish := choice.get("finish_reason"):
            if finish == "error":
                raise Refusal(choice)
            reason = _REASONS.get(re.split(r"\W", finish.lower())[0])  # Gemini adds a colon and its own reason.
            if reason is None:
                raise self.unknown_reason(finish)
            self.reason = "refusal" if self.refused else reason
            yield from self.close_text()
            yield from self.close_calls(self.calls, only_whole=self.reason != "calls")

    def read_reasoning(self, delta: JsonObject) -> Iterator[ModelEvent]:
        pieces = {name: delta.get(name) for name in ("reasoning_content", "reasoning")}
        if isinstance(parts := delta.get("content"), list):  # Mistral
            pieces["thinking"] = "".join(_text_in(part["thinking"]) for part in parts if part["type"] == "thinking")
        readable = ""
        for name, piece in pieces.items():
            if piece and isinstance(piece, str):
                self.fields[name] = self.fields.get(name, "") + piece
                readable, self.fields_changed = piece, True  # A server that sends two of them repeats itself.
        if details := delta.get("reasoning_details"):
            self.fields["reasoning_details"] = _merged(self.fields.get("reasoning_details", []), details)
            readable = readable or "".join(each.get("text") or each.get("summary") or "" for each in details)
            self.fields_changed = True
        if extra := delta.get("extra_content"):
            self.fields["extra_content"], self.fields_changed = extra, True
        return self.write(readable, "")

    def write(self, reasoning: str, text: str) -> Iterator[ModelEvent]:
        if reasoning:
            self.reasoned += reasoning
            yield ReasoningDelta(reasoning)
        if text:
            self.said += text
            yield TextDelta(text)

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
        yield from self.write(*self.tags.flush())
        if self.fields_changed or self.reasoned.strip():
            yield self.thought(self.reasoned, fields=dict(self.fields))
        self.fields_changed, self.reasoned = False, ""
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
            yield self.call(call.name, call.arguments, id=call.id, extra_content=call.extra_content)


def _text_in(parts: list[JsonObject]) -> str:
    return "".join(part["text"] for part in parts if part["type"] == "text")


def _merged(details: list[JsonObject], pieces: list[JsonObject]) -> list[JsonObject]:
    """OpenRouter streams a block of reasoning in pieces, and its signature holds only for the whole.

    See github.com/agno-agi/agno/issues/8794.
    """
    details = list(details)
    for piece in pieces:
        key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(piece.get("type", ""))
        if key and details and all(details[-1].get(name) == piece.get(name) for name in ("type", "index")):
            whole = (details[-1].get(key) or "") + (piece.get(key) or "")
            details[-1] = details[-1] | {name: value for name, value in piece.items() if value} | {key: whole}
        else:
            details.append(piece)
    return details


def _is_another(call: _Call, wire_id: str | None, name: str, arguments: str) -> bool:
    """Whether a piece that has a name starts a new call. Indexes, ids and names may all repeat."""
    if name != call.name or (wire_id and call.id and wire_id != call.id):
        return True
    return is_object(call.arguments) and arguments.lstrip()[:1] in ("", "{")

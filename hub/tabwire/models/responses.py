"""OpenAI's own models, through the Responses API, the only one in which its reasoning models can use tools."""

from collections.abc import Iterator, Set

from tabwire.models.failures import Refusal
from tabwire.models.hosted import Exchange, HostedModel, Reader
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
    data_url,
    first_unchanged,
    output_in_words,
    own,
    replayed_call,
    result_images,
    result_texts,
    user_images,
    user_texts,
)
from tabwire.schema import compile_schema
from tabwire.values import Json, JsonObject

_WITHOUT_REASONING = ("gpt-3", "gpt-4", "chatgpt-4")


class Responses(HostedModel):
    def exchange(self, request: ModelRequest, without: Set[Option]) -> Exchange:
        valid_from = len(request.messages) if "reasoning" in without else first_unchanged(request)
        items: list[JsonObject] = []
        for at, message in enumerate(request.messages):
            if message["role"] == "assistant":
                items += self._reply(message, with_thoughts=at >= valid_from)
            elif message["role"] == "tool":
                items += _results(message)
            else:
                items.append(
                    {"role": "user", "content": _content("\n\n".join(user_texts(message)), user_images(message))}
                )

        # The hub owns the history and its expiry, so OpenAI is asked to store nothing.
        body: JsonObject = {"model": self.id, "stream": True, "store": False, "input": items}
        if not self.id.startswith(_WITHOUT_REASONING):
            body["include"] = ["reasoning.encrypted_content"]
            if "summary" not in without:  # It is refused to an organization that OpenAI has not verified.
                body["reasoning"] = {"summary": "auto"}
        if effort := self.effort(request, without):
            body.setdefault("reasoning", {})["effort"] = effort
        if request.temperature is not None and "temperature" not in without:
            body["temperature"] = request.temperature
        if request.tools:
            # Strict mode, the default, would make every optional parameter required.
            body["tools"] = [
                {
                    "type": "function",
                    "name": tool.name,
                    "description": tool.description,
                    "parameters": tool.input,
                    "strict": False,
                }
                for tool in request.tools
            ]
        system = request.system
        if request.output is not None:
            schema = compile_schema(request.output).simple
            if "output" in without:
                system += output_in_words(schema)
            else:
                body["text"] = {"format": {"type": "json_schema", "name": "answer", "schema": schema, "strict": False}}
        if system.strip():
            body["instructions"] = system
        return Exchange("/responses", body, _Reader(self.name))

    def _reply(self, message: AssistantMessage, *, with_thoughts: bool) -> list[JsonObject]:
        items: list[JsonObject] = []
        label: JsonObject = {}
        for block in message["blocks"]:
            if block["type"] == "text":
                items.append({"role": "assistant", "content": block["text"], **label})
                label = {}
            elif block["type"] == "call":
                name, arguments = replayed_call(block)
                items.append({"type": "function_call", "call_id": block["id"], "name": name, "arguments": arguments})
            elif phase := own(block, self.name).get("phase"):
                label = {"phase": phase}  # Without it the model may take its own commentary for a final answer.
            elif with_thoughts and (item := own(block, self.name).get("item")):
                items.append(item)
        while items and items[-1].get("type") == "reasoning":
            items.pop()
        return items


def _results(message: ToolMessage) -> Iterator[JsonObject]:
    for result, text in zip(message["results"], result_texts(message), strict=True):
        yield {"type": "function_call_output", "call_id": result["id"], "output": _content(text, result_images(result))}


def _content(text: str, images: list[ImagePart]) -> Json:
    if not images:
        return text
    shown = [{"type": "input_image", "image_url": data_url(image)} for image in images]
    return [{"type": "input_text", "text": text}, *shown]


class _Reader(Reader):
    refused = False
    call_so_far: CallDelta | None = None

    def read(self, event: JsonObject) -> Iterator[ModelEvent]:
        kind = event.get("type")
        if kind in ("response.output_text.delta", "response.refusal.delta"):
            yield TextDelta(event["delta"])
        elif kind in ("response.reasoning_summary_text.delta", "response.reasoning_text.delta"):
            yield ReasoningDelta(event["delta"])
        elif kind == "response.reasoning_summary_part.added" and event.get("summary_index"):
            yield ReasoningDelta("\n\n")
        elif kind == "response.output_item.added" and event["item"]["type"] == "function_call":
            index = self.call_so_far.index + 1 if self.call_so_far else 0
            self.call_so_far = CallDelta(index, event["item"].get("name", ""), "")
        elif kind == "response.function_call_arguments.delta" and (call := self.call_so_far):
            self.call_so_far = CallDelta(call.index, call.name, call.arguments + event["delta"])
            yield self.call_so_far
        elif kind == "response.output_item.done":
            yield from self.close(event["item"])
        elif kind in ("response.completed", "response.incomplete"):
            response = event["response"]
            usage = response.get("usage") or {}
            self.input_tokens, self.output_tokens = usage.get("input_tokens", 0), usage.get("output_tokens", 0)
            self.count_cached(usage.get("input_tokens_details"))
            if self.refused or (response.get("incomplete_details") or {}).get("reason") == "content_filter":
                self.reason = "refusal"
            else:
                self.reason = "calls" if kind == "response.completed" else "length"
        elif kind == "response.failed":
            # A bad image is found before any output, and is mended like a refused request.
            code = str((event["response"].get("error") or {}).get("code"))
            raise Refusal(event["response"], 400 if "image" in code else None)
        elif kind == "error" or event.get("error"):
            raise Refusal(event)

    def close(self, item: JsonObject) -> Iterator[ModelEvent]:
        if item["type"] == "message":
            self.refused |= any(part["type"] == "refusal" for part in item["content"])
            text = "".join(part.get("text") or part.get("refusal") or "" for part in item["content"])
            if item.get("phase") and text.strip():
                yield self.thought(phase=item["phase"])
            yield from self.text(text)
        elif item["type"] == "function_call" and item.get("status") in (None, "completed"):
            yield self.call(item["name"], item["arguments"])
        elif item["type"] == "reasoning":
            text = "\n\n".join(part["text"] for part in item.get("summary") or item.get("content") or ())
            if item.get("encrypted_content"):
                yield self.thought(text, item={key: value for key, value in item.items() if key != "status"})
            elif text.strip():
                yield self.thought(text)

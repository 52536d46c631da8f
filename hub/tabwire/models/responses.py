"""OpenAI's own models, through the Responses API, the only one in which its reasoning models can use tools."""

from collections.abc import Iterator

from tabwire.models.failures import Refusal
from tabwire.models.hosted import Exchange, HostedModel, Reader
from tabwire.models.interface import AssistantMessage, CallDelta, ModelEvent, ModelRequest, TextDelta, ToolMessage
from tabwire.models.transcript import (
    data_url,
    first_unchanged,
    own,
    replayed_call,
    result_image,
    result_texts,
    user_texts,
)
from tabwire.schema import compile_schema
from tabwire.values import Json, JsonObject

_WITHOUT_REASONING = ("gpt-3", "gpt-4", "chatgpt-4")


class Responses(HostedModel):
    def exchange(self, request: ModelRequest, *, drop_reasoning: bool) -> Exchange:
        valid_from = len(request.messages) if drop_reasoning else first_unchanged(request)
        items: list[JsonObject] = []
        for at, message in enumerate(request.messages):
            if message["role"] == "assistant":
                items += self._reply(message, with_thoughts=at >= valid_from)
            elif message["role"] == "tool":
                items += _results(message)
            else:
                items.append({"role": "user", "content": "\n\n".join(user_texts(message))})

        # The hub owns the history and its expiry, so OpenAI is asked to store nothing.
        body: JsonObject = {"model": self.id, "stream": True, "store": False, "input": items}
        if not self.id.startswith(_WITHOUT_REASONING):
            body["include"] = ["reasoning.encrypted_content"]
        if request.system.strip():
            body["instructions"] = request.system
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
        if request.output is not None:
            schema = compile_schema(request.output).simple
            body["text"] = {"format": {"type": "json_schema", "name": "answer", "schema": schema, "strict": False}}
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
        output: Json = text
        if image := result_image(result):
            output = [{"type": "input_text", "text": text}, {"type": "input_image", "image_url": data_url(image)}]
        yield {"type": "function_call_output", "call_id": result["id"], "output": output}


class _Reader(Reader):
    refused = False
    call_so_far: CallDelta | None = None

    def read(self, event: JsonObject) -> Iterator[ModelEvent]:
        kind = event.get("type")
        if kind in ("response.output_text.delta", "response.refusal.delta"):
            yield TextDelta(event["delta"])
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
        elif item["type"] == "reasoning" and item.get("encrypted_content"):
            yield self.thought(item={key: value for key, value in item.items() if key != "status"})

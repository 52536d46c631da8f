"""Servers compatible with OpenAI's Chat Completions API: Ollama, vLLM, llama.cpp, Gemini, DeepSeek and the like."""

import hashlib
from collections.abc import Set

from tabwire.models.chat_reader import ChatReader
from tabwire.models.hosted import Exchange, HostedModel
from tabwire.models.interface import AssistantMessage, ImagePart, ModelRequest, ToolCall, ToolMessage
from tabwire.models.mending import Option
from tabwire.models.profiles import Profile
from tabwire.models.transcript import (
    data_url,
    first_unchanged,
    output_in_words,
    own,
    replayed_call,
    result_images,
    result_texts,
    spoken,
    user_images,
    user_texts,
)
from tabwire.schema import compile_schema
from tabwire.values import JsonObject


class ChatCompletions(HostedModel):
    def exchange(self, request: ModelRequest, without: Set[Option]) -> Exchange:
        body: JsonObject = {"model": self.id, "stream": True}
        if self.profile.stream_options and "usage" not in without:
            body["stream_options"] = {"include_usage": True}
        if effort := self.effort(request, without):
            body["reasoning_effort"] = effort
        if request.temperature is not None and "temperature" not in without:
            body["temperature"] = request.temperature
        if request.tools:
            body["tools"] = [
                {
                    "type": "function",
                    "function": {"name": tool.name, "description": tool.description, "parameters": tool.input},
                }
                for tool in request.tools
            ]
        system = request.system
        if request.output is not None:
            # Most servers constrain the tokens but never show the model the schema. With tools, a constraint is
            # refused or keeps the model from calling any.
            schema = compile_schema(request.output).simple
            system += output_in_words(schema)
            if not request.tools and "output" not in without:
                body["response_format"] = {"type": self.profile.typed_output}
                if self.profile.typed_output == "json_schema":
                    body["response_format"]["json_schema"] = {"name": "answer", "schema": schema}
        history = _History(request, self.name, self.profile, "reasoning" in without).messages
        body["messages"] = [{"role": "system", "content": system}, *history] if system.strip() else history
        return Exchange("/chat/completions", body, ChatReader(self.name))


class _History:
    def __init__(self, request: ModelRequest, author: str, profile: Profile, drop_reasoning: bool) -> None:
        self.author, self.profile, self.drop_reasoning = author, profile, drop_reasoning
        self.messages: list[JsonObject] = []
        self.wire_ids: dict[str, str] = {}
        self.used_ids: set[str] = set()
        # A router may pass signed reasoning to Claude, which binds it to the prefix. The open turn needs it anyway.
        turn = max((at for at, each in enumerate(request.messages) if each["role"] == "user"), default=0)
        signed_from = min(first_unchanged(request), turn)
        for at, message in enumerate(request.messages):
            if message["role"] == "assistant":
                self.add_reply(message, signed=at >= signed_from)
            elif message["role"] == "tool":
                self.add_results(message)
            else:
                self.add_user("\n\n".join(user_texts(message)), user_images(message))

    def add_user(self, text: str, images: list[ImagePart]) -> None:
        last = self.messages[-1] if self.messages else {"role": None}
        if last["role"] == "tool" and not self.profile.user_after_tool:
            self.messages.append({"role": "assistant", "content": "OK"})
        # Many chat templates refuse two user messages in a row.
        earlier = self.messages.pop()["content"] if last["role"] == "user" else []
        if isinstance(earlier, str):
            text, earlier = f"{earlier}\n\n{text}", []
        shown = [{"type": "image_url", "image_url": {"url": data_url(image)}} for image in images]
        content = [*earlier, {"type": "text", "text": text}, *shown] if earlier or shown else text
        self.messages.append({"role": "user", "content": content})

    def add_reply(self, message: AssistantMessage, *, signed: bool) -> None:
        reply: JsonObject = {"role": "assistant", "content": spoken(message)}
        for block in message["blocks"]:
            if block["type"] == "call":
                reply.setdefault("tool_calls", []).append(self.call(block))
            elif block["type"] == "thought" and not self.drop_reasoning:
                reply |= own(block, self.author).get("fields", {})
        if not signed and reply.pop("reasoning_details", None):
            reply.pop("reasoning", None)
        if thinking := reply.pop("thinking", None):
            said = [{"type": "text", "text": reply["content"]}] if reply["content"] else []
            reply["content"] = [{"type": "thinking", "thinking": [{"type": "text", "text": thinking}]}, *said]
        if calls := reply.get("tool_calls"):
            calls[0] = self.profile.first_call_needs | calls[0]
            reply = self.profile.reply_needs | reply
        self.messages.append(reply)

    def call(self, block: ToolCall) -> JsonObject:
        """A server gets its own id back, since its reasoning may refer to it, unless that is empty or repeated."""
        native = own(block, self.author)
        wire_id = native.get("id")
        if not wire_id or wire_id in self.used_ids:
            wire_id = block["id"]
        self.used_ids.add(wire_id)
        if (length := self.profile.call_id_length) and not (len(wire_id) == length and wire_id.isalnum()):
            wire_id = hashlib.sha256(wire_id.encode()).hexdigest()[:length]
        self.wire_ids[block["id"]] = wire_id
        name, arguments = replayed_call(block)
        call = {"id": wire_id, "type": "function", "function": {"name": name, "arguments": arguments}}
        if not self.drop_reasoning and (extra := native.get("extra_content")):
            call["extra_content"] = extra
        return call

    def add_results(self, message: ToolMessage) -> None:
        for result, text in zip(message["results"], result_texts(message), strict=True):
            self.messages.append({"role": "tool", "tool_call_id": self.wire_ids[result["id"]], "content": text})
        for result in message["results"]:
            if images := result_images(result):  # A tool message holds only text.
                self.add_user(f"From the result of {self.wire_ids[result['id']]}:", images)

"""Messages in the shape that the GenAI conventions give them. Images and a provider's own data are left out."""

from collections.abc import Iterable
from contextlib import suppress

import orjson

from tabwire.models.interface import Block, Message
from tabwire.values import Json, JsonObject


def texts(*given: str | None) -> list[JsonObject]:
    return [{"type": "text", "content": text} for text in given if text]


def parts(blocks: Iterable[Block]) -> list[JsonObject]:
    found = []
    for block in blocks:
        if block["type"] == "text":
            found += texts(block["text"])
        elif block["type"] == "call":
            arguments: Json = block["arguments"]
            with suppress(orjson.JSONDecodeError):
                arguments = orjson.loads(arguments)
            found.append({"type": "tool_call", "id": block["id"], "name": block["name"], "arguments": arguments})
        elif reasoning := block.get("text"):
            found.append({"type": "reasoning", "content": reasoning})
    return found


def message(sent: Message) -> JsonObject:
    if sent["role"] == "assistant":
        return {"role": "assistant", "parts": parts(sent["blocks"])}
    if sent["role"] == "tool":
        results = [
            {"type": "tool_call_response", "id": each["id"], "response": each["text"]} for each in sent["results"]
        ]
        return {"role": "tool", "parts": [*results, *texts(sent.get("context"))]}
    return {"role": sent["role"], "parts": texts(sent.get("context"), sent["text"])}

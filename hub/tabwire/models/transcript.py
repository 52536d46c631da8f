"""Helpers that every provider uses to replay a history, whichever model wrote it."""

from collections.abc import Sequence
from dataclasses import replace

import orjson

from tabwire.models.interface import (
    AssistantMessage,
    ImagePart,
    Message,
    ModelRequest,
    Thought,
    ToolCall,
    ToolMessage,
    ToolResult,
    UserMessage,
)
from tabwire.schema import portable_name
from tabwire.values import JsonObject

_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_UNSEEN_IMAGE = "(An image is left out here, because this model could not take it.)"


def is_object(arguments: str) -> bool:
    try:
        return isinstance(orjson.loads(arguments), dict)
    except orjson.JSONDecodeError:
        return False


def replayed_call(call: ToolCall) -> tuple[str, str]:
    """A call's name and arguments. Providers refuse to be sent a malformed one, even one that they wrote."""
    return portable_name(call["name"], ()), call["arguments"] if is_object(call["arguments"]) else "{}"


def own(block: Thought | ToolCall, author: str) -> JsonObject:
    """A block's native data, if `author` wrote it."""
    native = block.get("native")
    return native if isinstance(native, dict) and native.get("by") == author else {}


def first_unchanged(request: ModelRequest) -> int:
    """The index from which all replies were written under the request's present prefix."""
    return max(
        (
            at + 1
            for at, message in enumerate(request.messages)
            if message["role"] == "assistant" and message["prefix"] != request.prefix
        ),
        default=0,
    )


def spoken(message: AssistantMessage) -> str:
    return "\n\n".join(block["text"] for block in message["blocks"] if block["type"] == "text")


def user_texts(message: UserMessage) -> list[str]:
    """The context and the text, neither blank. Few servers take a system role in mid-conversation."""
    text = message["text"] if message["text"].strip() else "(empty message)"
    if message["role"] == "system":
        text = f"<system-note>{text}</system-note>"
    context = message.get("context", "")
    return [context, text] if context.strip() else [text]


def result_text(result: ToolResult) -> str:
    text = result["text"] if result["text"].strip() else f"({result['status']}, with no output)"
    return f"{text}\n\n{_UNSEEN_IMAGE}" if "image" in result and not result_image(result) else text


def result_texts(message: ToolMessage) -> list[str]:
    """For APIs with no field for context beside tool results: it is appended to the last result."""
    texts = [result_text(result) for result in message["results"]]
    if context := message.get("context", "").strip():
        texts[-1] += f"\n\n{context}"
    return texts


def result_image(result: ToolResult) -> ImagePart | None:
    image = result.get("image")
    return image if image and image["media_type"] in _IMAGE_TYPES else None


def data_url(image: ImagePart) -> str:
    return f"data:{image['media_type']};base64,{image['data']}"


def has_images(messages: Sequence[Message]) -> bool:
    return any(
        result_image(result) for message in messages if message["role"] == "tool" for result in message["results"]
    )


def without_images(request: ModelRequest) -> ModelRequest:
    def stripped(result: ToolResult) -> ToolResult:
        return {**result, "image": {"media_type": "", "data": ""}} if "image" in result else result

    messages: list[Message] = []
    for message in request.messages:
        if message["role"] == "tool":
            message = {**message, "results": [stripped(result) for result in message["results"]]}
        messages.append(message)
    return replace(request, messages=messages)

"""Helpers that every provider uses to replay a history, whichever model wrote it."""

from collections.abc import Collection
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
from tabwire.values import JsonObject, dumps

_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_BLANK = ImagePart(media_type="", data="")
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
    if "images" in message:
        text += _unseen(message["images"])
    context = message.get("context", "")
    return [context, text] if context.strip() else [text]


def result_text(result: ToolResult) -> str:
    text = result["text"] if result["text"].strip() else f"({result['status']}, with no output)"
    return text + _unseen(_result_images(result)) if "image" in result else text


def result_texts(message: ToolMessage) -> list[str]:
    """For APIs with no field for context beside tool results: it is appended to the last result."""
    texts = [result_text(result) for result in message["results"]]
    if context := message.get("context", "").strip():
        texts[-1] += f"\n\n{context}"
    return texts


def output_in_words(schema: JsonObject) -> str:
    """For the end of a system prompt, where the API does not show the model the schema."""
    return f"\n\nYour final answer must be JSON alone, with no fence, for this schema: {dumps(schema)}"


def without_fence(text: str) -> str:
    """A model that is only asked for JSON, and not constrained to it, often writes a code block."""
    return text.strip().removeprefix("```json").strip("`")


def images_in(message: Message) -> list[ImagePart]:
    if message["role"] == "tool":
        return [image for result in message["results"] for image in _result_images(result)]
    return [] if message["role"] == "assistant" else message.get("images", [])


def user_images(message: UserMessage) -> list[ImagePart]:
    return _sendable(message["images"]) if "images" in message else []


def result_images(result: ToolResult) -> list[ImagePart]:
    return _sendable(_result_images(result)) if "image" in result else []


def data_url(image: ImagePart) -> str:
    return f"data:{image['media_type']};base64,{image['data']}"


def without_images(request: ModelRequest, hashes: Collection[int]) -> ModelRequest:
    """Each image whose data has one of these hashes is blanked, so that the model is told that it is left out."""

    def blanked(images: list[ImagePart]) -> list[ImagePart]:
        return [_BLANK if hash(image["data"]) in hashes else image for image in images]

    def stripped(result: ToolResult) -> ToolResult:
        images = blanked(_result_images(result))
        return {**result, "image": images[0], "more_images": images[1:]} if images else result

    if not hashes:
        return request
    messages: list[Message] = []
    for message in request.messages:
        if message["role"] == "tool":
            message = {**message, "results": [stripped(result) for result in message["results"]]}
        elif message["role"] != "assistant" and "images" in message:
            message = {**message, "images": blanked(message["images"])}
        messages.append(message)
    return replace(request, messages=messages)


def _result_images(result: ToolResult) -> list[ImagePart]:
    return [result["image"], *result.get("more_images", ())] if "image" in result else []


def _sendable(images: list[ImagePart]) -> list[ImagePart]:
    return [image for image in images if image["media_type"] in _IMAGE_TYPES]


def _unseen(images: list[ImagePart]) -> str:
    return f"\n\n{_UNSEEN_IMAGE}" * (len(images) - len(_sendable(images)))

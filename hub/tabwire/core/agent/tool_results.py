"""What the model is told of a call's outcome."""

import base64
import binascii

from pydantic import ValidationError

from tabwire.core.conversations.conversation import Conversation
from tabwire.core.tools import handles
from tabwire.core.tools.variables import redact
from tabwire.limits import MIB
from tabwire.models.interface import NO_RESULT, REASON, ImagePart, ToolResult
from tabwire.protocol.results import Image
from tabwire.protocol.shapes import Call
from tabwire.values import Json, dumps

_OPENINGS = {
    "error": "Error.",
    "rejected": "The person rejected this call, so it did not run.",
    "not_run": "This call was not run.",
    "unknown": "Outcome unknown: this call may or may not have taken effect. Check before you repeat it.",
}
_LARGEST_IMAGE = 5 * MIB
_MOST_IMAGES = 10


async def tell(conversation: Conversation, id: str, calls: list[Call], secrets: list[Json]) -> ToolResult:
    """One result for the model's call `id`, which is several calls if it addressed every instance of an app."""
    # A model inside a function reads the staged edits as if they were applied.
    calls = [call.model_copy(update={"status": "ok"}) if call.status == "not_applied" else call for call in calls]
    labels = {member.id: member.label for member in conversation.state.members}
    worst = next((call for call in calls if call.status != "ok"), calls[0])
    result = ToolResult(id=id, text="", status=worst.status)  # type: ignore[typeddict-item]
    lines, images = [], []
    for call in calls:
        images += (shown := await images_of(conversation, call))
        text = _text(conversation, call, secrets, pictured=len(shown))
        lines.append(f"{labels.get(call.app.id, call.app.name)}: {text}" if call.app and len(calls) > 1 else text)
    if len(images) > _MOST_IMAGES:
        lines.append(f"You are shown only the first {_MOST_IMAGES} of its {len(images)} images.")
    if images:
        result["image"] = images[0]
    if len(images) > 1:
        result["more_images"] = images[1:_MOST_IMAGES]
    result["text"] = "\n".join(lines)
    if notes := [note for call in calls if (note := conversation.state.call_state(call).message_for_model)]:
        result["note"] = redact("\n".join(dict.fromkeys(notes)), secrets)
    return result


def _text(conversation: Conversation, call: Call, secrets: list[Json], *, pictured: int) -> str:
    value = redact(call.result, secrets)
    if call.status != "ok":
        reason = REASON if call.status == "rejected" and call.message else ""
        text = f"{_OPENINGS[call.status]} {reason}{redact(call.message or '', secrets)}".strip()
    elif pictured:
        text = "The result is this image." if pictured == 1 else f"The result is these {pictured} images."
    elif call.result_handle:
        parts = {handle: about for handle, about in call.handles.items() if handle.startswith(call.result_handle)}
        text = (
            f"The result is large, so this is only a sample: {dumps(value)}\nThe whole is {handles.explain(parts)}. "
            "Pass such a handle, as a string, in place of any argument, or page through it with read_result."
        )
    else:
        text = NO_RESULT if value is None else value if isinstance(value, str) and value.strip() else dumps(value)
    if call.status == "ok" and call.message:
        text += f"\n{redact(call.message, secrets)}"
    state = conversation.state.call_state(call)
    if state.message_for_model:
        text += f"\n{redact(state.message_for_model, secrets)}"
    if call.edited:
        edited = redact(state.given, secrets)
        text = f"The person edited the arguments to {dumps(edited)} before approving.\n{text}"
    return text


async def images_of(conversation: Conversation, call: Call) -> list[ImagePart]:
    """All of a result's images, or none if any is unfit, so that none goes missing unnoticed."""
    if not isinstance(call.result, dict) or call.result.get("type") != "image":
        return []
    try:
        first = Image(**(await handles.read(conversation, call.result_handle) if call.result_handle else call.result))
        images = [first, *(first.more or ())]
        for image in images:
            base64.b64decode(image.data, validate=True)
    except (ValidationError, binascii.Error, ValueError):
        return []
    if not all(0 < len(image.data) <= _LARGEST_IMAGE for image in images):
        return []
    return [ImagePart(media_type=image.media_type, data=image.data) for image in images]

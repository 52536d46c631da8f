"""The body of a run. It is plain JSON, since building the protocol's models for a long history would be slow.

An agent that keeps its own copy of a thread goes by the messages' ids, and LangGraph runs a message again if its text
changes under one id. So the ids that the hub makes depend on the content.
"""

from collections.abc import Iterable, Sequence

from tabwire.models.interface import AgentRun, AssistantMessage, Message, ModelRequest, ToolResult, UserMessage
from tabwire.models.transcript import result_images
from tabwire.values import Json, JsonObject, digest, dumps

_NOTE = "[From the app, not from the person]"
_NO_RESULT = "This call was interrupted, and may or may not have taken effect. Check before you repeat it."


def run_input(request: ModelRequest, run: AgentRun) -> JsonObject:
    messages = _messages(request.messages, resuming=bool(run.resume))
    if request.system:
        messages.insert(0, {"id": digest(request.system), "role": "system", "content": request.system})
    body = {
        "threadId": run.thread,
        "runId": run.id,
        "messages": messages,
        "tools": [{"name": t.name, "description": t.description, "parameters": t.input} for t in request.tools],
        "state": run.state,
        "context": [{"description": "Instructions", "value": request.system}] if request.system else [],
        "forwardedProps": {},
    }
    return body | {"resume": run.resume} if run.resume else body


def failure(id: str, call: str, status: str, text: str) -> JsonObject:
    """The result of a call that did not succeed. ADK ignores `error`, and takes any plain text for success."""
    content = dumps({"status": status, "error": text})
    return {"id": id, "role": "tool", "toolCallId": call, "content": content, "error": text}


def calls_without_result(messages: Iterable[JsonObject]) -> dict[str, JsonObject]:
    """By id. Each has the `name` and the `arguments`."""
    calls: dict[str, JsonObject] = {}
    for message in messages:
        for call in message.get("toolCalls", ()):
            calls[call["id"]] = call["function"]
        if message["role"] == "tool":
            calls.pop(message["toolCallId"], None)
    return calls


def _messages(history: Sequence[Message], *, resuming: bool) -> list[JsonObject]:
    """Every call gets a result before the next message from the person, except those that `resume` is about."""
    sent: list[JsonObject] = []
    settled = 0
    untold: list[str] = []

    def close_calls() -> None:
        nonlocal settled
        unanswered = calls_without_result(sent[settled:])
        sent.extend(failure(digest([sent[-1]["id"], call]), call, "unknown", _NO_RESULT) for call in list(unanswered))
        settled = len(sent)

    for message in history:
        before = sent[-1]["id"] if sent else ""
        if message["role"] == "assistant":
            sent += _assistant(message, before)
        elif message["role"] == "tool":
            sent += [_result(result, before) for result in message["results"]]
            untold.append(message.get("context", ""))  # An agent's code may parse a result, so nothing is added to it.
        else:
            close_calls()
            sent += _user(message, before, untold)
            untold = []
    if not resuming:
        close_calls()
    return sent


def _user(message: UserMessage, before: str, untold: list[str]) -> list[JsonObject]:
    """Context is a message too, since pydantic-ai ignores a run's `context` and drops system messages."""
    text = message["text"] if message["role"] == "user" else f"{_NOTE} {message['text']}"
    contents: list[Json] = [_with_images(text, message.get("images", ()))]
    if context := "\n".join(filter(None, (*untold, message.get("context")))):
        contents.insert(0, f"{_NOTE}\n{context}")
    seed = message.get("id", before)
    return [{"id": digest([seed, content]), "role": "user", "content": content} for content in contents]


def _assistant(message: AssistantMessage, before: str) -> list[JsonObject]:
    if "agent" in message:
        return message["agent"]["messages"]
    blocks = message["blocks"]  # An ordinary model wrote it, or a member of staff.
    sent: JsonObject = {"role": "assistant", "content": "\n\n".join(b["text"] for b in blocks if b["type"] == "text")}
    if calls := [block for block in blocks if block["type"] == "call"]:
        sent["toolCalls"] = [
            {"id": call["id"], "type": "function", "function": {"name": call["name"], "arguments": call["arguments"]}}
            for call in calls
        ]
    return [{"id": digest([before, sent]), **sent}]


def _result(result: ToolResult, before: str) -> JsonObject:
    id = digest([before, result["id"]])
    if result["status"] != "ok":
        return failure(id, result["id"], result["status"], result["text"])
    content = _with_images(result["text"], result_images(result))
    return {"id": id, "role": "tool", "toolCallId": result["id"], "content": content}


def _with_images(text: str, images: Iterable[Json]) -> Json:
    parts = [
        {"type": "image", "source": {"type": "data", "value": image["data"], "mimeType": image["media_type"]}}
        for image in images
    ]
    return [{"type": "text", "text": text}, *parts] if parts else text

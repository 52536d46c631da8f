"""What an agent's interrupt asks of the person, and the `resume` entry that answers it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple, NotRequired, TypedDict

from tabwire.values import Json, JsonObject, NotJson, dumps, loads, loads_result, new_id


class ApprovalRequest(TypedDict):
    kind: Literal["approval"]
    name: str
    title: str
    arguments: JsonObject
    editable: bool
    call: NotRequired[str]
    """The id of the agent's own call that waits for it."""


class QuestionRequest(TypedDict):
    kind: Literal["question"]
    text: str
    schema: JsonObject
    """Of the answer."""


Request = ApprovalRequest | QuestionRequest


class Answer(NamedTuple):
    given: bool
    """Approved, or answered."""
    value: Json = None
    """The answer, the edited arguments, or the reason for a rejection."""


def from_langgraph(value: Json, raw_event: Json) -> JsonObject:
    """The interrupt behind a `CUSTOM on_interrupt` event, which is how LangGraph reports one by default."""
    with suppress(NotJson):
        value = loads(value) if isinstance(value, str) and value.startswith(("{", "[", '"')) else value
    fields = value if isinstance(value, dict) else {"message": value if isinstance(value, str) else None}
    found = {
        "id": raw_event.get("id") if isinstance(raw_event, dict) else None,
        "message": fields.get("message"),
        "toolCallId": fields.get("toolCallId") or fields.get("tool_call_id"),
    }
    schema = fields.get("responseSchema") or fields.get("response_schema")
    return {
        "id": new_id(),
        **{name: each for name, each in found.items() if isinstance(each, str)},
        "reason": "langgraph:interrupt",
        "responseSchema": schema if isinstance(schema, dict) else None,
        "metadata": {"langgraph": {"raw": value}},
    }


def requests_of(interrupt: JsonObject, open_calls: Mapping[str, JsonObject]) -> list[Request]:
    if reviews := _langchain_reviews(interrupt):
        return _review_requests(reviews, open_calls)
    schema, raw = interrupt.get("responseSchema") or {}, _langgraph_value(interrupt)
    details = raw if isinstance(raw, dict) else {}
    text = interrupt.get("message") or details.get("question")
    text = text if isinstance(text, str) else ""
    if not _is_approval(interrupt):
        return [QuestionRequest(kind="question", text=text or dumps(raw or interrupt["reason"]), schema=schema)]
    if (id := interrupt.get("toolCallId", "")) in open_calls:
        name = open_calls[id]["name"]
        title = name if not text or f"{name}(" in text else text  # pydantic-ai's message only spells out the call.
        arguments, editable = arguments_in(open_calls[id]["arguments"]), "editedArgs" in _properties(schema)
        return [
            ApprovalRequest(kind="approval", name=name, title=title, arguments=arguments, editable=editable, call=id)
        ]
    shown = {key: value for key, value in details.items() if key not in _PROTOCOL_KEYS}
    title = text or interrupt["reason"]
    return [ApprovalRequest(kind="approval", name="confirm", title=title, arguments=shown, editable=False)]


def resume_entry(interrupt: JsonObject, answers: Sequence[Answer]) -> JsonObject:
    """`answers` has one for each of its requests."""
    given, value = answers[0]
    if reviews := _langchain_reviews(interrupt):
        value = {"decisions": list(map(_decision, reviews["action_requests"], answers))}
    elif not _is_approval(interrupt):
        if not given:
            return {"interruptId": interrupt["id"], "status": "cancelled"}
    elif (interrupt.get("responseSchema") or {}).get("type") == "boolean":
        value = given
    else:
        value = {"approved": given} | ({} if value is None else {"editedArgs" if given else "reason": value})
    return {"interruptId": interrupt["id"], "status": "resolved", "payload": value}


def arguments_in(text: str) -> JsonObject:
    """The arguments of an agent's own call, for showing."""
    try:
        value = loads_result(text)
    except NotJson:
        value = text
    return value if isinstance(value, dict) else {"input": value}


_PROTOCOL_KEYS = {"message", "question", "reason", "responseSchema", "response_schema"}


def _properties(schema: JsonObject) -> JsonObject:
    properties = schema.get("properties")
    return properties if isinstance(properties, dict) else {}


def _is_approval(interrupt: JsonObject) -> bool:
    if not (schema := interrupt.get("responseSchema")):
        return "toolCallId" in interrupt or interrupt["reason"] == "confirmation"
    needs_no_more = schema.get("required") in (None, [], ["approved"])
    return schema.get("type") == "boolean" or ("approved" in _properties(schema) and needs_no_more)


def _langgraph_value(interrupt: JsonObject) -> Json:
    about = (interrupt.get("metadata") or {}).get("langgraph")
    return about.get("raw") if isinstance(about, dict) else None


def _langchain_reviews(interrupt: JsonObject) -> JsonObject | None:
    """LangChain's `HumanInTheLoopMiddleware` puts all the calls that need approval in one interrupt."""
    match value := _langgraph_value(interrupt):
        case {"action_requests": [_, *_] as actions, "review_configs": list(configs)} if len(configs) == len(actions):
            usable = all(isinstance(each, dict) for each in (*actions, *configs))
            if usable and all(isinstance(a.get("name"), str) and isinstance(a.get("args"), dict) for a in actions):
                return dict(value)
    return None


def _review_requests(reviews: JsonObject, open_calls: Mapping[str, JsonObject]) -> list[Request]:
    requests: list[Request] = []
    calls = {id: (call["name"], arguments_in(call["arguments"])) for id, call in open_calls.items()}
    for action, config in zip(reviews["action_requests"], reviews["review_configs"], strict=True):
        name, arguments = action["name"], action["args"]
        editable = "edit" in (config.get("allowed_decisions") or ())
        request = ApprovalRequest(kind="approval", name=name, title=name, arguments=arguments, editable=editable)
        if id := next((id for id, call in calls.items() if call == (name, arguments)), None):
            request["call"] = id
            del calls[id]
        requests.append(request)
    return requests


def _decision(action: JsonObject, answer: Answer) -> JsonObject:
    if not answer.given:
        return {"type": "reject"} | ({"message": answer.value} if answer.value else {})
    if answer.value is None:
        return {"type": "approve"}
    return {"type": "edit", "edited_action": {"name": action["name"], "args": answer.value}}

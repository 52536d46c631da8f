"""Converting a case's messages to a model's history, and a conversation to cases."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import orjson

from tabwire.core.agent.app_variables import APP_VARIABLES
from tabwire.core.agent.history import calls_in
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.definitions.bot import Bot
from tabwire.core.runs.run import id_at
from tabwire.core.tools.tool import INSTANCE, Bound
from tabwire.features.evals.spec import Case, CaseMessage, is_operator
from tabwire.models.interface import AssistantMessage, Block, Message, Text, ToolCall, ToolResult, UserMessage
from tabwire.values import Json, JsonObject, dumps

START_EVENTS = ("run_started", "state", "variables")


def model_history(messages: Sequence[CaseMessage], alias_of: Callable[[str], str], prefix: str) -> list[Message]:
    """Every call gets a result, and every result a call, as providers require. `prefix` keeps call ids unique."""
    history: list[Message] = []
    unanswered: list[tuple[str, ToolResult]] = []
    blocks: list[Block] = []
    results: list[ToolResult] = []

    def close() -> None:
        if blocks:
            history.append(AssistantMessage(role="assistant", blocks=blocks[:], prefix=""))
        if results:
            history.append({"role": "tool", "results": results[:]})
        for each in (blocks, results, unanswered):
            each.clear()

    for number, message in enumerate(messages):
        name, text = message.name or "", message.content or ""
        answers = message.type == "functionresponse" and any(name == called for called, _ in unanswered)
        if message.from_person or (not answers and len(unanswered) < len(results)):
            close()
        if message.from_person:
            history.append(UserMessage(role="user", text=text, context=message.context or ""))
        elif message.type == "message":
            blocks.append(Text(type="text", text=text))
        elif not answers:
            id, arguments = f"call_{prefix}{number}", dumps(message.arguments or {})
            blocks.append(ToolCall(type="call", id=id, name=alias_of(name), arguments=arguments))
            results.append(ToolResult(id=id, text="Done.", status="ok"))
            unanswered.append((name, results[-1]))
        if message.type == "functionresponse":
            _, result = unanswered.pop(next(at for at, (called, _) in enumerate(unanswered) if called == name))
            if (response := message.response) not in (None, ""):
                result["text"] = response if isinstance(response, str) else dumps(response)
    close()
    return history


def cases_in(
    conversation: Conversation, bot: Bot, tools: Mapping[str, Bound], events: list[JsonObject], only: str | None
) -> list[Case]:
    """One case for each finished turn, with the turns before it. Only what the model was sent is kept.

    `events` are the stored ones of the types in `START_EVENTS`. With `only`, it is that run's, however it ended.
    """
    cases: list[Case] = []
    earlier: list[JsonObject] = []
    changes: list[str] = []
    starts = dict(_starts(events, bot, APP_VARIABLES.all(conversation)))
    for run, said in conversation.state.transcript.items():
        messages = list(case_messages(said.values()))
        # The model is told each change once. A case's results have no context, so the next message takes it.
        if changes and (asked := next((each for each in messages if "context" in each), None)):
            asked["context"], changes = "\n".join([*changes, asked["context"] or ""]), []
        changes += [each["context"] for each in said.values() if each["role"] == "tool" and each.get("context")]
        ending, first = conversation.state.endings.get(run), said.get("message")
        wanted = run == only if only else ending and ending.status == "done"
        if wanted and first and first["role"] == "user":
            expected = list(_expected(conversation, run, tools)) or None
            body = {"messages": [*earlier, messages[0]], "expectedCall": expected, **starts.get(run, {})}
            cases.append(Case.model_validate(body | {"name": " ".join(first["text"].split())[:80]}))
        earlier += messages
    return cases


def _starts(
    events: list[JsonObject], bot: Bot, from_apps: Mapping[str, JsonObject]
) -> Iterator[tuple[str, JsonObject]]:
    """The bot's state and its visible variables as each run began."""
    shown = {variable.name for variable in bot.variables if not variable.hidden}
    now: JsonObject = {"variables": {}}
    apps: JsonObject = {}
    for event in events:
        if event["type"] == "run_started":
            apps = from_apps.get(event["run"], apps)
            yield event["run"], now | {"variables": now["variables"] | apps}
        elif event["type"] == "state":
            now = now | {"state": event["state"]}
        elif event["type"] == "variables":
            now = now | {"variables": now["variables"] | {k: v for k, v in event["values"].items() if k in shown}}


def case_messages(history: Iterable[Message]) -> Iterator[JsonObject]:
    names: dict[str, str] = {}
    for message in history:
        if message["role"] == "assistant":
            for block in message["blocks"]:
                if block["type"] == "text":
                    yield {"role": "model", "content": block["text"]}
                elif block["type"] == "call":
                    names[block["id"]], given = block["name"] or "unnamed", _parsed(block["arguments"])
                    arguments = given if isinstance(given, dict) else {}
                    yield {"role": "model", "type": "functioncall", "name": names[block["id"]], "arguments": arguments}
        elif message["role"] == "tool":
            for result in message["results"]:
                response = _parsed(result["text"])
                yield {"role": "user", "type": "functionresponse", "name": names[result["id"]], "response": response}
        else:
            yield {"role": "user", "content": message["text"], "context": message.get("context") or None}


def _expected(conversation: Conversation, run: str, tools: Mapping[str, Bound]) -> Iterator[JsonObject]:
    """A call that the person edited is expected as they left it, and one that they rejected is not expected."""
    said = conversation.state.transcript[run]
    for path, message in said.items():
        step = path.removesuffix("/reply")
        told = said.get(f"{step}/results")
        if message["role"] != "assistant" or told is None or told["role"] != "tool":
            continue
        for number, (asked, result) in enumerate(zip(calls_in(message), told["results"], strict=True)):
            call, bound = (
                conversation.state.calls[id_at(conversation, run, f"{step}/{number}")],
                tools.get(asked["name"]),
            )
            if bound is None or call.status == "rejected":  # Some, such as read_result, are no bindings.
                continue
            given = call.arguments if call.edited or not isinstance(own := _parsed(asked["arguments"]), dict) else own
            read = bound.schema.read_loosely(bound.schema.restore(given))
            free = {k: v for k, v in read.items() if k not in bound.binding.parameters}
            yield {
                "functionName": asked["name"],
                "arguments": {name: _exactly(value) for name, value in free.items() if name != INSTANCE},
                "optional": call.status == "error",
                "mockOutput": _parsed(result["text"]) if call.status == "ok" and not call.edited else None,
            }


def _exactly(value: Json) -> Json:
    if isinstance(value, str) and value.startswith("handle:"):
        return {"$any": True}  # It names a value that expires with its conversation.
    if is_operator(value):
        return {"$eq": value}
    if isinstance(value, dict):
        return {key: _exactly(part) for key, part in value.items()}
    return [_exactly(part) for part in value] if isinstance(value, list) else value


def _parsed(text: str) -> Json:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return text

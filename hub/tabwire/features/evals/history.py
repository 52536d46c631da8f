"""Converting a case's messages to a model's history, and a conversation to cases."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import orjson

from tabwire.core.agent.app_variables import APP_VARIABLES
from tabwire.core.agent.citations import FORGOTTEN
from tabwire.core.agent.history import SUMMARIES, answered, calls_in
from tabwire.core.agent.updates import has_whole
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.definitions.bot import Bot
from tabwire.core.runs.run import id_at
from tabwire.core.tools.tool import INSTANCE, Bound
from tabwire.features.evals.spec import Case, CaseMessage, is_operator
from tabwire.models.interface import (
    NO_RESULT,
    AssistantMessage,
    Block,
    Message,
    Text,
    ToolCall,
    ToolResult,
    UserMessage,
)
from tabwire.values import Json, JsonObject, dumps

CASE_EVENTS = ("run_started", "run_ended", "state", "summarized", "variables")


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
            results.append(ToolResult(id=id, text=NO_RESULT, status="ok"))
            unanswered.append((name, results[-1]))
        if message.type == "functionresponse":
            _, result = unanswered.pop(next(at for at, (called, _) in enumerate(unanswered) if called == name))
            if (response := message.response) not in (None, ""):
                result["text"] = response if isinstance(response, str) else dumps(response)
    close()
    return history


class Exchange(NamedTuple):
    case: Case
    reply: list[JsonObject]
    """What followed the case's last message."""


def exchanges_in(
    conversation: Conversation, bot: Bot, tools: Mapping[str, Bound], events: list[JsonObject], only: str | None
) -> Iterator[Exchange]:
    """One for each finished turn, with what came before it. Only what the model was sent is kept.

    `events` are the stored ones of the types in `CASE_EVENTS`. With `only`, it is that run's, however it ended and on
    whichever branch it is. A retry counts as one exchange with the turns that it went on from.
    """
    state = conversation.state
    starts = dict(_starts(events, bot, APP_VARIABLES.all(conversation)))
    branch = set(state.tree.back_from(only)) if only in state.tree.hidden else state.transcript.keys()
    runs = [run for run in state.said if run in branch]
    ended = {event["run"]: at for at, event in enumerate(events) if event["type"] == "run_ended"}
    summarized = {event["through"]: at for at, event in enumerate(events) if event["type"] == "summarized"}
    asked = None
    for at, run in enumerate(runs):
        if any(message["role"] == "user" for message in state.said[run].values()):
            asked = at
        ending = state.endings.get(run)
        wanted = run == only if only else ending and ending.status == "done"
        if not wanted or asked is None or state.tree.kinds.get(run) != "turn":
            continue
        turns = [each for each in runs[asked : at + 1] if state.tree.kinds.get(each) == "turn"]
        said = [message for each in runs[asked : at + 1] for message in answered(state.said[each].values())]
        # What the person wrote to staff is told in a run of its own, which ends with the note that the bot may go on.
        opening = 1 if runs[asked] == turns[0] else len(state.said[runs[asked]])
        made = {through for through, when in summarized.items() if when < ended.get(run, len(events))}
        body = {
            "name": _name(conversation, turns[0], said[:opening]),
            "messages": list(case_messages(_leading_to(conversation, said[:opening], runs[:asked], made))),
            "expectedCall": [call for turn in turns for call in _expected(conversation, turn, tools)] or None,
        }
        yield Exchange(Case.model_validate(body | starts.get(turns[0], {})), list(case_messages(said[opening:])))


def _name(conversation: Conversation, turn: str, opening: list[Message]) -> str:
    """The person's words, without what the model is told of their files."""
    if (message := conversation.state.messages.get(turn.removeprefix("turn:"))) is None:
        text = [each["text"] for each in opening if each["role"] == "user"][-1]
    else:
        text = message.text.strip() or ", ".join(file.name for file in message.attachments or ())
    return " ".join(text.split())[:80]


def _leading_to(conversation: Conversation, opening: list[Message], runs: list[str], made: set[str]) -> list[Message]:
    """`opening` after the `runs` before it, or after a summary of those, if one had been `made` by then.

    A summary that was made in the middle of the turn will not do, since the state was given whole only after it.
    """
    summaries, latest_first, whole = SUMMARIES.all(conversation), opening[::-1], has_whole(opening)
    for run in reversed(runs):
        if whole and run in made and summaries[run]["text"] != FORGOTTEN:
            latest_first.append(UserMessage(role="system", text=summaries[run]["text"]))
            break
        said = answered(conversation.state.said[run].values())
        latest_first += reversed(said)
        whole = whole or has_whole(said)
    return latest_first[::-1]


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
    """The model is told each change of state once. A case's results have no context, so the next message takes it."""
    names: dict[str, str] = {}
    changes: list[str] = []
    for message in history:
        if message["role"] == "assistant":
            for block in message["blocks"]:
                if block["type"] == "text" and block["text"].strip():
                    yield {"role": "model", "content": block["text"]}
                elif block["type"] == "call":
                    names[block["id"]], given = block["name"] or "unnamed", _parsed(block["arguments"])
                    arguments = given if isinstance(given, dict) else {}
                    yield {"role": "model", "type": "functioncall", "name": names[block["id"]], "arguments": arguments}
        elif message["role"] == "tool":
            changes.append(message.get("context", ""))
            for result in message["results"]:
                response = _parsed(result["text"])
                yield {"role": "user", "type": "functionresponse", "name": names[result["id"]], "response": response}
        else:
            files = [message["attached"]["text"]] if "attached" in message else []
            context, changes = "\n".join(filter(None, [*changes, message.get("context")])), []
            yield {"role": "user", "content": "\n\n".join([message["text"], *files]), "context": context or None}


def _expected(conversation: Conversation, run: str, tools: Mapping[str, Bound]) -> Iterator[JsonObject]:
    """A call that the person edited is expected as they left it, and one that they rejected is not expected."""
    said = conversation.state.said[run]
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

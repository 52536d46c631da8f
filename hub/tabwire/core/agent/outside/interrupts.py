"""An agent's interrupts as calls through the gate: a card for each approval, and a question for anything else.

Executing one does nothing. Its outcome is the answer that the agent's next run is sent.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from tabwire.core.conversations import calls
from tabwire.core.conversations.calls import Interrupted
from tabwire.core.definitions.binding import Binding, Override
from tabwire.core.definitions.bot import Bot
from tabwire.core.runs.run import Run
from tabwire.core.tools import handles
from tabwire.core.tools.builtins import ASK
from tabwire.core.tools.tool import Bound, CallRequest, Invocation, Outcome, Target, Tool, Toolset
from tabwire.errors import Invalid
from tabwire.messages import phrase
from tabwire.models.ag_ui.interrupts import Answer, ApprovalRequest, Request
from tabwire.person import Person
from tabwire.protocol.shapes import Call, Question
from tabwire.schema import compile_schema
from tabwire.schema.checking import find_problem
from tabwire.values import Json, JsonObject, NotJson, dumps, loads, new_id
from tabwire.workers.pool import Workers

KIND = "agent"
NAME_CHARS = 200
_TEXT_CHARS = 2_000
_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}
_YES_OR_NO = {"Yes": True, "No": False}


@dataclass(frozen=True, eq=False)
class _Question(Tool):
    answer_schema: JsonObject = field(default_factory=dict)


def tool_ref(name: str) -> str:
    return f"{KIND}:{name[:NAME_CHARS]}"


def call_for(request: Request, path: str, batch: str, bot: Bot, source: str) -> CallRequest:
    if request["kind"] == "approval":
        return CallRequest(path, bot, _approval(request, source), request["arguments"], "model", batch)
    ref, arguments = tool_ref(ASK.name), {"question": request["text"][:_TEXT_CHARS]}
    tool = _Question(
        ref, ASK.name, ASK.title, "", ASK.schema, read_only=True, approval=False, answer_schema=request["schema"]
    )
    return CallRequest(
        path, bot, Bound(ASK.name, Binding.model_construct(tool=ref), tool, False), arguments, "model", batch
    )


async def answer_in(run: Run, request: Request, path: str) -> Answer:
    call = run.conversation.state.calls[run.id_at(path)]
    if call.status != "ok":
        return Answer(False, call.message)
    if request["kind"] == "question":
        return Answer(True, run.journal[f"{path}/answer"])
    return Answer(True, await handles.arguments_of(run.conversation, call) if call.edited else None)


def _approval(request: ApprovalRequest, source: str) -> Bound:
    """Unless the agent takes edits, each argument is fixed, so that the card cannot show what will not run."""
    name, arguments, editable = request["name"][:NAME_CHARS], request["arguments"], request["editable"]
    properties = {
        key: {"type": _TYPES[type(value)]} if value is not None else {} if editable else {"type": "null"}
        for key, value in arguments.items()
    }
    schema = compile_schema({"type": "object", "properties": properties, "additionalProperties": editable})
    tool = Tool(tool_ref(name), name, request["title"][:_TEXT_CHARS], "", schema, always_ask=True, destination=source)
    fixed = {} if editable else {k: Override(preset=v) for k, v in arguments.items() if v is not None}
    return Bound(name, Binding.model_construct(tool=tool.ref, parameters=fixed), tool, False)


class AgentInterrupts(Toolset):
    kind = KIND
    recovers = True

    def __init__(self, workers: Workers) -> None:
        self._workers = workers

    async def find(self, binding: Binding, bot: Bot, person: Person) -> Tool | None:
        return None  # No author can bind one.

    async def locate(self, run: Run, request: CallRequest, bound: Bound, call: Call) -> Target:
        if isinstance(bound.tool, _Question) and f"{request.path}/answer" not in run.journal:
            if run.conversation.header.kind != "chat":
                raise Invalid(phrase("tool.nobody_to_ask"))
            run.record(f"{request.path}/answer", await self._answer(run, request, call, bound.tool.answer_schema))
        return Target(bound.tool)

    async def execute(self, invocation: Invocation) -> Outcome:
        journal, path = invocation.run.journal, f"{invocation.request.path}/answer"
        return Outcome("ok", {"answer": journal[path]} if path in journal else None)

    async def _answer(self, run: Run, request: CallRequest, call: Call, schema: JsonObject) -> Json:
        """An object is asked for one field at a time, which works in every chat and channel."""
        text = request.arguments["question"]
        fields = dict(_fields(schema))
        if not fields:
            return await self._value(run, call, text, schema)
        for name, part in fields.items():
            if (path := f"{request.path}/field:{name}") not in run.journal:
                label = part.get("description") or part.get("title") or name
                run.record(path, await self._value(run, call, f"{text}\n{label}" if len(fields) > 1 else text, part))
        return {name: run.journal[f"{request.path}/field:{name}"] for name in fields}

    async def _value(self, run: Run, call: Call, text: str, schema: JsonObject) -> Json:
        """Raises `Interrupted` until the person has given an answer that fits."""
        choices, typed = _choices(schema), run.conversation.state.call_state(call).answer
        if typed is not None:
            problem = None
            for value in _readings(typed, choices):
                if not (
                    problem := await find_problem(
                        self._workers, run.person, compile_schema(_wrap(schema)), {"answer": value}
                    )
                ):
                    calls.remember(run.conversation, call, answer=None)
                    return value
            calls.remember(run.conversation, call, answer=None)
            text = f"{text}\n{problem}"
        raise Interrupted(Question(id=new_id(), text=text, choices=list(choices)))


def _wrap(schema: JsonObject) -> JsonObject:
    wrapped = {"type": "object", "properties": {"answer": schema}}
    return wrapped | {"$defs": schema["$defs"]} if "$defs" in schema else wrapped


def _fields(schema: JsonObject) -> Iterator[tuple[str, JsonObject]]:
    """The required ones or, if none is, all."""
    properties, required = schema.get("properties"), schema.get("required")
    shared = {"$defs": schema["$defs"]} if "$defs" in schema else {}
    for name, part in properties.items() if isinstance(properties, dict) else ():
        if not isinstance(required, list) or not required or name in required:
            yield name, (part if isinstance(part, dict) else {}) | shared


def _choices(schema: JsonObject) -> JsonObject:
    """By label."""
    if isinstance(values := schema.get("enum"), list):
        return {value if isinstance(value, str) else dumps(value): value for value in values}
    return _YES_OR_NO if schema.get("type") == "boolean" else {}


def _readings(typed: str, choices: JsonObject) -> Iterator[Json]:
    """What the person may have meant, the plainest first."""
    if typed in choices:
        yield choices[typed]
    yield from (value for label, value in choices.items() if label.casefold() == typed.strip().casefold())
    yield typed
    with suppress(NotJson):
        yield loads(typed)

"""The tools that the hub itself provides."""

import asyncio
from collections.abc import Callable

from tabwire.core.conversations import staffing
from tabwire.core.conversations.calls import Interrupted
from tabwire.core.conversations.conversation import Conversation
from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import Bot, Takeover
from tabwire.core.runs.run import Run
from tabwire.core.tools.finding import find
from tabwire.core.tools.tool import Bound, CallRequest, Invocation, Outcome, Target, Tool, Toolset
from tabwire.core.tools.variables import Variables, check_type, redact
from tabwire.errors import Invalid
from tabwire.limits import Limits
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol.events import VariablesSet
from tabwire.protocol.shapes import Call, Question
from tabwire.schema import compile_schema
from tabwire.values import Json, JsonObject, dumps, new_id


def _tool(name: str, title: str, description: str, required: JsonObject, optional: JsonObject, *, reads: bool) -> Tool:
    schema = compile_schema({"type": "object", "properties": required | optional, "required": list(required)})
    return Tool(
        f"builtin:{name}", name, title, description, schema, phrase("title.built_in"), read_only=reads, approval=False
    )


ASK = _tool(
    "ask",
    phrase("title.ask"),
    "Ask the person a question and wait for the answer. Use it when something that you need is missing or unclear.",
    {"question": {"type": "string", "minLength": 1}},
    {"choices": {"type": "array", "items": {"type": "string"}, "description": "Answers to offer as buttons."}},
    reads=True,
)
ASK_STAFF = _tool(
    "ask_staff",
    phrase("title.ask_staff"),
    "Ask for a member of staff to take over this conversation. Use it when the person asks for a human, or needs "
    "something that you cannot do. Nobody may be free at once, so promise no time, and go on helping until they come.",
    {"reason": {"type": "string", "minLength": 1, "maxLength": 500, "description": "What staff should know first."}},
    {},
    reads=False,
)
SET_VARIABLE = _tool(
    "set_variable",
    phrase("title.set_variable"),
    "Set one of this conversation's variables.",
    {
        "name": {"type": "string"},
        "value": {
            "anyOf": [
                *({"type": each} for each in ("string", "number", "boolean")),
                {"type": "array", "items": {"type": "object"}},
            ]
        },
    },
    {},
    reads=False,
)
READ_RESULT = _tool(
    "read_result",
    phrase("title.read_result"),
    "Read a page of a large value of which you were given only a sample, or find words in it.",
    {"handle": {"description": "The value's handle."}},
    {
        "offset": {"type": "integer", "minimum": 0, "description": "The first item, field or character to read."},
        "limit": {"type": "integer", "minimum": 1, "description": "How many at most."},
        "find": {"type": "string", "minLength": 1, "description": "Give only the places that hold this exact text."},
    },
    reads=True,
)


class Builtins(Toolset):
    kind = "builtin"
    ref_form = "ask|ask_staff|set_variable|read_result"

    def __init__(
        self, variables: Variables, takeover: Callable[[Conversation], Takeover | None], limits: Limits
    ) -> None:
        self._takeover = takeover
        self._variables = variables
        self._page_chars = limits.result_chars - 200

    async def tools(self, person: Person) -> list[Tool]:
        return [ASK, ASK_STAFF, SET_VARIABLE]

    async def find(self, binding: Binding, bot: Bot, person: Person) -> Tool | None:
        return next((tool for tool in (ASK, ASK_STAFF, SET_VARIABLE, READ_RESULT) if tool.ref == binding.tool), None)

    async def offered(self, conversation: Conversation, binding: Binding, bot: Bot, person: Person) -> Tool | None:
        if binding.tool == ASK_STAFF.ref and conversation.header.kind == "chat":
            return ASK_STAFF if bot.takeover.web or person.is_sender or conversation.is_draft else None
        return await self.find(binding, bot, person)

    async def locate(self, run: Run, request: CallRequest, bound: Bound, call: Call) -> Target:
        if bound.tool is ASK and run.conversation.state.call_state(call).answer is None:
            if run.conversation.header.kind != "chat":
                raise Invalid(phrase("tool.nobody_to_ask"))
            text, choices = str(request.arguments.get("question", "")), request.arguments.get("choices", [])
            raise Interrupted(Question(id=new_id(), text=text, choices=choices))
        return Target(bound.tool)

    async def execute(self, invocation: Invocation) -> Outcome:
        conversation, arguments = invocation.run.conversation, invocation.arguments
        if invocation.call.tool == ASK.ref:
            return Outcome("ok", {"answer": conversation.state.call_state(invocation.call).answer})
        if invocation.call.tool == ASK_STAFF.ref:
            if self._takeover(conversation) is None:
                raise Invalid(phrase("takeover.not_allowed"))
            staffing.request(conversation, invocation.run.person, arguments["reason"])
            return Outcome("ok", "Staff have been asked.")
        if invocation.call.tool == SET_VARIABLE.ref:
            return Outcome("ok", self._set(invocation, arguments["name"], arguments["value"]))
        value = arguments["handle"]  # The gate has resolved it, as it does in any argument.
        if value == invocation.call.arguments["handle"]:
            raise Invalid(phrase("handle.malformed"))
        if isinstance(value, str):  # First, or pages of a few characters would spell out a hidden value.
            value = redact(value, self._variables.secrets(conversation, invocation.request.bot, invocation.run.person))
        offset, limit = int(arguments.get("offset", 0)), arguments.get("limit")
        if words := arguments.get("find"):
            # Hidden values go first here too, or whether a guess is found would give them away.
            value = redact(value, self._variables.secrets(conversation, invocation.request.bot, invocation.run.person))
            return Outcome("ok", await asyncio.to_thread(find, value, words, offset, limit, self._page_chars))
        return Outcome("ok", self._page(value, offset, limit))

    def _set(self, invocation: Invocation, name: str, value: Json) -> Json:
        # A hidden variable is the host page's way to say something that the model cannot tamper with.
        bot = invocation.request.bot
        settable = {v.name: v for v in bot.variables if not (v.app or v.hidden or v.name in bot.locked_variables())}
        if name not in settable:
            raise Invalid(phrase("variable.not_settable", name=name, names=", ".join(settable) or "none"))
        check_type(settable[name], value)
        invocation.run.conversation.append(VariablesSet(values={name: value}))
        return {"set": name}

    def _page(self, value: Json, offset: int, limit: int | None) -> Json:
        if not isinstance(value, str | list | dict):
            return value
        whole = list(value.items()) if isinstance(value, dict) else value
        page = whole[offset : offset + min(int(limit or self._page_chars), self._page_chars // 2)]
        while len(page) > 1 and len(dumps(page)) > self._page_chars:
            page = page[: len(page) // 2]
        following = offset + len(page)
        return {
            "total": len(whole),
            "next_offset": following if following < len(whole) else None,
            "page": dict(page) if isinstance(value, dict) else page,  # type: ignore[arg-type]
        }

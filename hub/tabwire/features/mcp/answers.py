"""The MCP tools: listing them, running one, and writing its result as MCP's JSON."""

from functools import partial

from tabwire.core.agent.bots import Bots
from tabwire.core.agent.tool_results import images_of
from tabwire.core.chats.views import Views
from tabwire.core.conversations.state import OPEN
from tabwire.core.pairing.tabs import App
from tabwire.core.tools.handles import sample
from tabwire.core.tools.tool import INSTANCE, Bound
from tabwire.core.tools.variables import Variables, redact
from tabwire.errors import Elsewhere, Invalid, NotFound, TabwireError
from tabwire.features.mcp.calls import Calls, Started
from tabwire.features.mcp.fixed import FIXED, SCHEMAS, WAIT_SECONDS
from tabwire.features.mcp.view import View
from tabwire.limits import Limits
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol.shapes import Call
from tabwire.schema.checking import find_problem
from tabwire.values import Json, JsonObject, checked, dumps
from tabwire.workers.pool import Workers

_NAMED = 200
_INSTANCE = {"type": "string", "description": "Several of this app are open. The id of one, from list_apps."}
_ADVICE = {
    "rejected": "The person rejected this call, so it did not run.",
    "not_run": "This call did not run, and never will.",
    "unknown": "This call may or may not have taken effect. Check the app's state before you repeat it.",
}

_WANTED = {"pairing": "pair an app", "ask": "answer it"}


def failure(message: str) -> JsonObject:
    return {"content": [{"type": "text", "text": message}], "isError": True}


def _result(value: JsonObject, *more: JsonObject, failed: bool = False) -> JsonObject:
    return {"content": [{"type": "text", "text": dumps(value)}, *more], "structuredContent": value, "isError": failed}


def _described(bound: Bound) -> JsonObject:
    description = "\n\n".join(filter(None, (bound.tool.description, bound.binding.documentation)))
    return {
        "name": bound.alias,
        "description": description,
        "input": bound.schema.raw,
        "read_only": bound.tool.read_only,
        "needs_approval": bound.needs_approval,
    }


class Answers:
    def __init__(
        self,
        calls: Calls,
        bots: Bots,
        views: Views,
        variables: Variables,
        workers: Workers,
        limits: Limits,
        hub_url: str,
    ) -> None:
        self._calls = calls
        self._bots = bots
        self._views = views
        self._variables = variables
        self._workers = workers
        self._url = hub_url
        self._chars = limits.result_chars

    def tools(self, person: Person) -> list[JsonObject]:
        try:
            commands = View(self._bots, self._views, person).tools()
        except NotFound:  # The token's bot is not published. Any call reports that.
            commands = {}
        return FIXED + [
            {
                "name": name,
                "title": bound.tool.title,
                "description": (
                    f"{bound.brief_spec.description}\n\nRuns in the app {dumps(app)} in the person's browser."
                ),
                "inputSchema": (bound.schema.plus(INSTANCE, _INSTANCE) if bound.several else bound.schema).portable,
                "annotations": {"readOnlyHint": bound.tool.read_only},
            }
            for name, (app, bound) in commands.items()
        ]

    async def answer(self, person: Person, name: str, given: JsonObject, *, cancels_by_closing: bool) -> JsonObject:
        try:
            view, given = View(self._bots, self._views, person), checked(given)
            if name not in SCHEMAS:
                name, given = "call_command", self._as_command(view, name, given)
            if problem := await find_problem(self._workers, person, SCHEMAS[name], given):
                raise Invalid(phrase("call.bad_arguments", problem=problem))
            if name == "list_apps":
                return _result(self._list_apps(view))
            if name == "describe_app":
                return _result(self._describe_app(view, given))
            started, call = await (
                self._get_call(person, given)
                if name == "get_call"
                else self._call_command(view, person, given, cancels_by_closing)
            )
            return await self._outcome(view, person, started, call, given.get("offset"))
        except Elsewhere:
            raise
        except TabwireError as error:
            return failure(str(error))

    def _as_command(self, view: View, name: str, arguments: JsonObject) -> JsonObject:
        if (tool := view.tools().get(name)) is None:
            raise NotFound(phrase("mcp.no_such_tool", name=name[:200]))
        app, bound = tool
        instance = None if INSTANCE in bound.schema.parameters else arguments.pop(INSTANCE, None)
        if instance is not None and view.app(str(instance)).ref.name != app:
            raise Invalid(phrase("mcp.wrong_instance", parameter=INSTANCE, app=dumps(app)))
        return {"app": instance or app, "command": bound.alias, "arguments": bound.schema.restore(arguments)}

    def _about(self, view: View, app: App) -> JsonObject:
        return {"name": app.ref.name, "id": app.ref.id, "title": view.title(app), "origin": app.ref.origin}

    def _list_apps(self, view: View) -> JsonObject:
        apps = [self._about(view, app) | {"commands": list(names)[:_NAMED]} for app, names in view.apps.items()]
        note = phrase("mcp.no_app_bound", bot=view.bot) if view.bot else phrase("mcp.no_app_open")
        return {"apps": apps} if apps else {"apps": [], "note": note}

    def _describe_app(self, view: View, given: JsonObject) -> JsonObject:
        app = view.app(given["app"])
        about, state = self._about(view, app), view.readable.state(app)
        if (key := given.get("key")) is not None:
            if key not in state:
                raise NotFound(phrase("mcp.no_such_state_key", key=key[:200], keys=", ".join(state) or "none"))
            return {"key": key, **self._capped("value", state[key], given.get("offset"), "describe_app")}
        if "command" in given:
            return about | {"commands": [_described(view.command(app, given["command"]))]}
        notes, commands = [], [_described(bound) for bound in view.apps[app].values()]
        if len(dumps(commands)) > 3 * self._chars:
            commands = [{"name": command["name"]} for command in commands]
            notes.append("There are too many commands to describe at once. Ask for one with `command`.")
        share = max(200, self._chars // max(len(state), 1))
        large = [key for key, value in state.items() if len(dumps(value)) > share]
        if large and len(dumps(state)) > self._chars:
            state |= {key: sample(state[key], share) for key in large}
            notes.append(f"These keys of the state are only samples. Read one with `key`: {', '.join(large)}.")
        return about | {"commands": commands, "state": state} | ({"note": " ".join(notes)} if notes else {})

    async def _call_command(
        self, view: View, person: Person, given: JsonObject, cancels_by_closing: bool
    ) -> tuple[Started, Call]:
        return await self._calls.call(
            person,
            partial(self._resolve, view, given),
            (given["app"], given["command"], given.get("arguments", {})),
            given.get("request_id"),
            given.get("wait", WAIT_SECONDS),
            cancels_by_closing=cancels_by_closing,
        )

    def _resolve(self, view: View, given: JsonObject) -> tuple[App, str]:
        app = view.app(given["app"])
        return app, view.command(app, given["command"]).alias

    async def _get_call(self, person: Person, given: JsonObject) -> tuple[Started, Call]:
        started = await self._calls.find(person, given["call_id"])
        if given.get("cancel"):
            self._calls.cancel(started)
        return started, await self._calls.outcome(started, given.get("wait", WAIT_SECONDS))

    async def _outcome(
        self, view: View, person: Person, started: Started, call: Call, offset: int | None
    ) -> JsonObject:
        conversation = started.conversation
        told: JsonObject = {"status": call.status, "call_id": started.call_id}
        if call.status in OPEN:
            wanted = _WANTED.get(call.interrupt.kind if call.interrupt else "", "approve it")
            where = f"It waits for the person to {wanted}, in the app's chat or at {self._url}."
            note = f"{where if call.interrupt else 'It is running.'} Follow it with get_call."
            return _result(told | {"status": "pending", "note": note})
        bot = await self._bots.of(conversation)
        overrides = [pair for each in bot.bindings if each.tool == call.tool for pair in each.parameters.items()]
        call = (await self._views.conversation(person, conversation)).call(call)
        secrets = [*view.readable.secrets, *self._variables.secrets(conversation, bot, person)]
        if call.message:
            told["message"] = redact(call.message, secrets)
        if call.edited:
            free = {name: value for name, value in call.arguments.items() if name not in dict(overrides)}
            told["edited_arguments"] = redact(free, secrets)
        if call.undo == "done":
            told |= {"undone": True, "note": "It ran, and the person has since undone it."}
        if call.status != "ok":
            return _result(told | ({"note": _ADVICE[call.status]} if call.status in _ADVICE else {}), failed=True)
        if images := await images_of(conversation, call):
            parts = ({"type": "image", "data": image["data"], "mimeType": image["media_type"]} for image in images)
            return _result(told, *parts)
        return _result(told | self._capped("result", redact(call.result, secrets), offset, "get_call"))

    def _capped(self, field: str, value: Json, offset: float | None, tool: str) -> JsonObject:
        """Pages are slices of the JSON text, so that none is too large whatever the value's shape."""
        text = dumps(value)
        if offset is not None:
            end = int(offset) + self._chars
            return {
                "text": text[int(offset) : end],
                "chars": len(text),
                "next_offset": end if end < len(text) else None,
            }
        if len(text) <= self._chars:
            return {field: value}
        note = f"It is large, so this is only a sample. Read the whole in pages with {tool}, from offset 0."
        return {"sample": sample(value, self._chars // 4), "chars": len(text), "note": note}

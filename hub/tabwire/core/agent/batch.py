"""Dispatching the calls of one model reply.

A lane is a group of calls that must run in order, such as those to one app. Calls in different lanes run concurrently,
and a call with the empty lane waits for, and holds up, all others.
"""

from functools import partial

from tabwire.core.agent.offers import Offers
from tabwire.core.apps.commands import app_lane, origins_of
from tabwire.core.definitions.bot import Bot
from tabwire.core.pairing.groups import members
from tabwire.core.runs.run import Branches, Run
from tabwire.core.tools.dispatcher import Dispatcher
from tabwire.core.tools.tool import INSTANCE, Bound, CallRequest
from tabwire.errors import Invalid, TabwireError
from tabwire.messages import phrase
from tabwire.models.interface import ToolCall
from tabwire.protocol.shapes import Call
from tabwire.values import JsonObject, NotJson, loads

_TOOLS_NAMED = 100


def parse_arguments(bound: Bound, text: str) -> JsonObject:
    try:
        arguments = loads(text)
    except NotJson as error:
        raise Invalid(phrase("model.arguments_not_json", reason=error.reason)) from None
    if not isinstance(arguments, dict):
        raise Invalid(phrase("model.arguments_not_object"))
    return bound.model_schema.read_loosely(bound.model_schema.restore(arguments))


class Batch:
    def __init__(
        self, run: Run, dispatcher: Dispatcher, branches: Branches[Call], bot: Bot, offers: Offers, path: str, most: int
    ) -> None:
        self._run = run
        self._dispatcher = dispatcher
        self._branches = branches
        self._bot = bot
        self._tools = offers.tools
        self._path = path
        self._most = most
        self._earlier: list[tuple[str, str, set[str]]] = []
        """The path of each call so far, its lane, and the lanes whose state it takes arguments from."""
        self.refusal: str | None = None
        """If set, every call ends as an error with this message."""
        self.paths: list[list[str]] = []
        """For each of the model's calls, the paths of the calls dispatched: one for each app instance addressed."""

    def may_start_early(self, call: ToolCall) -> bool:
        """While the reply is still streaming, only a call that needs no approval and does no lasting harm may start."""
        bound = self._tools.get(call["name"])
        if bound is None or bound.needs_approval or not (bound.tool.read_only or bound.tool.undoable):
            return False
        try:
            arguments = parse_arguments(bound, call["arguments"])
            check = partial(bound.model_schema.quick_problem, arguments)
            return self._dispatcher.workers.inline(self._run.person, check) is None
        except (TabwireError, TimeoutError):  # A slow check is left to the gate, once the reply is whole.
            return False

    def start(self, call: ToolCall) -> None:
        path = f"{self._path}/{len(self.paths)}"
        bound, arguments, refusal = self._tools.get(call["name"]), {}, None
        try:
            if self.refusal:
                raise Invalid(self.refusal)
            if len(self.paths) >= self._most:
                raise Invalid(phrase("model.too_many_calls", most=self._most))
            if bound is None:
                names = ", ".join(list(self._tools)[:_TOOLS_NAMED]) or "none"
                raise Invalid(phrase("model.no_such_tool", name=call["name"][:200], names=names))
            arguments = parse_arguments(bound, call["arguments"])
        except TabwireError as error:
            refusal = str(error)
        instances = self._instances(path, bound, arguments) if bound else [None]
        self.paths.append([path if index == 0 else f"{path}.{index}" for index in range(len(instances))])
        lane, reads = (bound.lane, self._variable_lanes(bound)) if bound else ("", set())
        for each, instance in zip(self.paths[-1], instances, strict=True):
            after = [
                earlier
                for earlier, other, others_reads in self._earlier
                if "" in (lane, other) or other in (lane, *reads) or lane in others_reads
            ]
            stale = any(reads and other in ("", *reads) for _, other, _ in self._earlier)
            tool = bound or call["name"]
            request = CallRequest(
                each, self._bot, tool, arguments, "model", self._path, after, instance, refusal, stale
            )
            self._branches.start(partial(self._dispatcher.call, self._run, request))
            if not refusal:
                self._earlier.append((each, lane, reads))

    def _variable_lanes(self, bound: Bound) -> set[str]:
        """The lanes of the calls that can change a variable in this binding's overrides, or what its rules read."""
        names = {override.variable for override in bound.binding.parameters.values()}
        read = {path[0] for path in bound.binding.rules_read()} - {"arguments", "user"}
        names |= {each.name for each in self._bot.variables} if "variables" in read else read
        lanes = {app_lane(each.app) if each.app else "" for each in self._bot.variables if each.name in names}
        return lanes | {bound.lane} if read else lanes

    def _instances(self, path: str, bound: Bound, arguments: JsonObject) -> list[str | None]:
        wish = arguments.pop(INSTANCE, None) if bound.several else None
        if wish != "all" or bound.tool.app is None:
            return [str(wish) if wish else None]
        if f"{path}/all" not in self._run.journal:
            paired = members(self._run.conversation, bound.tool.app, origins_of(bound.binding, self._bot))
            self._run.record(f"{path}/all", [member.id for member in paired])
        return self._run.journal[f"{path}/all"] or [None]

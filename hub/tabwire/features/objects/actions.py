"""Actions as a toolset: `action:<name>`."""

import asyncio
import re
from collections import defaultdict
from datetime import UTC, datetime

from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.library import Library
from tabwire.core.runs.run import Run
from tabwire.core.tools.defaults import with_schema_defaults
from tabwire.core.tools.tool import Bound, CallRequest, Invocation, Outcome, Target, Tool, Toolset
from tabwire.errors import Conflict, Invalid, NotFound
from tabwire.features.objects.access import may_use, require_use
from tabwire.features.objects.datatypes import conform_all, schema_of_all
from tabwire.features.objects.expressions import fill, is_true
from tabwire.features.objects.spec import Action, Rule, Value
from tabwire.features.objects.staging import ObjectTransaction
from tabwire.features.objects.store import Edit, Objects, key_of, key_value, validated
from tabwire.features.objects.tools import cached_tool, record_public_reason
from tabwire.features.objects.undo import ObjectUndo
from tabwire.locales import local_time
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol.shapes import Call
from tabwire.schema import compile_schema, title_of
from tabwire.values import JsonObject, new_id


def _tool(action: Action, version: int, *, undoable: bool = False) -> Tool:
    schema, title = compile_schema(schema_of_all(action.parameters)), title_of(action.name, action.title)
    ref = f"action:{action.name}"
    return cached_tool(
        ref,
        action.name,
        title,
        action.description,
        schema,
        "Actions",
        read_only=False,
        approval=True,
        undoable=undoable,
        version=version,
    )


TRIED_DRAFT = "draft_action"
"""In the input of a run in which an author tries an action's draft: that draft."""


def _draft_in(run: Run, ref: str) -> Action | None:
    return (
        Action.model_validate(run.input[TRIED_DRAFT]) if TRIED_DRAFT in run.input and ref == run.input["flow"] else None
    )


def draft_tool(run: Run, ref: str) -> Tool | None:
    """The tool, if this run tries it as a draft. No published action has the version 0."""
    draft = _draft_in(run, ref)
    return _tool(draft, 0) if draft else None


_COMPARES_NOW = re.compile(r"\bnow\s*([<>]|[=!]=)|([<>]=?|[=!]=)\s*now\b(?!\s*\[)")


def _comparable(template: Value, variables: JsonObject) -> JsonObject:
    """Timestamps are compared as text, and stored ones are in UTC. So a template that compares `now` gets it in UTC."""
    if not _COMPARES_NOW.search(str(template)):
        return variables
    return variables | {"now": f"{datetime.fromisoformat(variables['now']).astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"}


class Actions(Toolset):
    kind = "action"
    ref_form = "(?P<action>.+)"
    recovers = True

    def __init__(self, library: Library, objects: Objects, undo: ObjectUndo) -> None:
        self._library = library
        self._objects = objects
        self._undo = undo
        # A tenant's actions run one at a time, so two chats that increment one counter both succeed.
        self._tenant_locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def tools(self, person: Person) -> list[Tool]:
        return [self._tool(action) for action in self._library.all_published(Action) if may_use(person, action)]

    async def find(self, binding: Binding, bot: Bot, person: Person) -> Tool | None:
        entry = self._library.find("action", binding.tool.partition(":")[2])
        action = entry.published if entry else None
        return self._tool(action) if isinstance(action, Action) and may_use(person, action) else None

    def _tool(self, action: Action) -> Tool:
        return _tool(*self._library.published(Action, action.name))

    async def locate(self, run: Run, request: CallRequest, bound: Bound, call: Call) -> Target:
        """Whether an action is reversible depends on who runs it, and where. A card that did not say so stays valid."""
        if tried := draft_tool(run, call.tool):
            return Target(tried)
        target = await super().locate(run, request, bound, call)
        approver, carded = bound.binding.approver, run.conversation.state.call_state(call).card
        if (carded and not call.undoable) or (approver and not run.person.has_role(approver)):
            return target
        if not self._undo.would_offer(run, request.bot, call, []):
            return target
        return Target(_tool(*self._library.published(Action, target.tool.name), undoable=True))

    def with_defaults(self, target: Target, arguments: JsonObject) -> JsonObject:
        return with_schema_defaults(target.tool.schema.raw, arguments)

    async def execute(self, invocation: Invocation) -> Outcome:
        run, path = invocation.run, invocation.request.path
        transaction, kept = ObjectTransaction(self._objects, run, path), f"{path}/result"
        if kept in run.journal and (transaction.root or await transaction.was_applied()):
            return self._outcome(invocation, transaction, kept)
        if run.stopping:
            return Outcome("not_run", message=run.state.stop_reason)
        draft, name = _draft_in(run, invocation.call.tool), invocation.call.tool.partition(":")[2]
        action, version = (draft, 0) if draft else self._library.published(Action, name)
        if version != invocation.version:
            return Outcome("again", message=phrase("objects.kept_changing"))
        require_use(run.person, action)

        async def apply() -> None:
            async with self._tenant_locks[transaction.tenant]:
                edits = await self._plan(action, invocation, transaction)
                run.record(kept, self._result(run.person, edits))
                if invocation.call.undoable:
                    self._undo.remember(run, invocation.call, edits, transaction.loaded if action.requires else {})
                await transaction.apply(edits)

        if transaction.root:
            edits = await self._plan(action, invocation, transaction)
            transaction.stage(edits, transaction.loaded if action.requires else {})
            run.record(kept, self._result(run.person, edits))
        else:
            await self._objects.when_free(apply)
        return self._outcome(invocation, transaction, kept)

    def _outcome(self, invocation: Invocation, transaction: ObjectTransaction, kept: str) -> Outcome:
        undo = self._undo.covers(invocation.run.conversation, invocation.call)
        return Outcome("ok", invocation.run.journal[kept], undo=undo, staged=bool(transaction.root))

    async def _plan(self, action: Action, invocation: Invocation, transaction: ObjectTransaction) -> list[Edit]:
        """The action's edits. Access to their types is not checked: a customer may place an order without being allowed
        to list orders.
        """
        person, given = invocation.run.person, conform_all(action.parameters, invocation.arguments)
        now = local_time(person, invocation.run.conversation.clock())
        locale = {"time_zone": str(now.tzinfo), "language": next(iter(person.languages), "")}
        variables: JsonObject = {
            "now": now.isoformat().replace("+00:00", "Z"),
            "today": now.date().isoformat(),
            "user": {"id": person.user, "name": person.name, "claims": person.claims, **locale},
        }
        for parameter in action.parameters:
            variables[parameter.name] = await transaction.load(parameter, given[parameter.name], trusted=True)
        for requirement in action.requires:
            if not is_true(requirement.when, _comparable(requirement.when, variables)):
                reason = requirement.message or phrase("objects.not_applicable", action=invocation.call.title)
                record_public_reason(invocation.run, invocation.request.path, reason)
                raise Invalid(reason)
        edits: dict[tuple[str, str], Edit] = {}
        for rule in action.edits:
            await self._apply_rule(rule, variables, transaction, edits)
        return list(edits.values())

    async def _apply_rule(
        self, rule: Rule, variables: JsonObject, transaction: ObjectTransaction, edits: dict[tuple[str, str], Edit]
    ) -> None:
        type = self._objects.type(rule.type)
        # An optional parameter that was left out changes nothing. Only a null that the author wrote empties a property.
        filled = {name: fill(value, _comparable(value, variables)) for name, value in rule.values.items()}
        values = {name: value for name, value in filled.items() if value is not None or rule.values[name] is None}
        if rule.do == "create":
            values = validated(type, {type.key: new_id()[:12]} | values)
        key = key_of(type, values if rule.do == "create" else fill(rule.object, variables))
        earlier = edits.get((type.name, key))
        current = earlier["after"] if earlier else await transaction.get(type, key)
        if rule.do == "create" and current:
            raise Conflict(phrase("objects.exists", type=type.name, property=type.key, key=key))
        if rule.do != "create" and not current:
            raise NotFound(phrase("objects.not_found", type=type.name, property=type.key, key=key))
        after = None if rule.do == "delete" else validated(type, (current or {}) | values, current)
        edits[type.name, key] = Edit(
            type=type.name, key=key, before=earlier["before"] if earlier else current, after=after
        )

    def _result(self, person: Person, edits: list[Edit]) -> JsonObject:
        """What was done, and the first object as it is now, if the person may read it."""
        done = []
        for edit in edits:
            do = "delete" if edit["after"] is None else "create" if edit["before"] is None else "change"
            done.append(
                {"do": do, "type": edit["type"], "key": key_value(self._objects.type(edit["type"]), edit["key"])}
            )
        readable = edits and may_use(person, self._objects.type(edits[0]["type"]))
        return {"edits": done, "object": edits[0]["after"] if readable else None}

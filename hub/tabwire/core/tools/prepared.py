"""Working out exactly what a call would do. The card shows the result, and the same code works it out again to run."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import orjson

from tabwire.core.conversations.state import StateRead
from tabwire.core.pairing.tabs import App
from tabwire.core.runs.run import Run
from tabwire.core.tools import handles
from tabwire.core.tools.file_arguments import check_files, has_files
from tabwire.core.tools.permission import Permission
from tabwire.core.tools.repeats import is_repeat
from tabwire.core.tools.tool import Bound, CallRequest, Tool, Toolset
from tabwire.core.tools.variables import Variables, hide_claims, merge
from tabwire.errors import Invalid
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.protocol.shapes import Call
from tabwire.schema import Schema
from tabwire.schema.checking import find_problem
from tabwire.values import Json, JsonObject, digest
from tabwire.workers.pool import Workers


class PreparedCall(NamedTuple):
    tool: Tool
    """As it is declared now, with its definition's version."""
    app: App | None
    """The tab's app that it runs in."""
    arguments: JsonObject
    """Final: with the handles resolved, and the overrides and the tool's own defaults in force."""
    shown: JsonObject
    """The same arguments, with a handle in place of each large one."""
    handles: dict[str, str]
    """A description of each handle in `shown`."""
    given: JsonObject
    """The arguments that came from the caller."""
    locked: Sequence[str]
    """The parameters that the bot sets."""
    state: Sequence[tuple[App, str, Json]]
    """The keys of apps' state that it depends on, with their values."""
    revision: int | None
    """The revision of its own app's state that was read."""
    applied: JsonObject | None = None
    """What the tool itself uses beside or in place of an argument, with a handle in place of each large value."""

    def state_has_changed(self) -> bool:
        """Since it was read. Preparing a call can take seconds."""
        return any(
            (now := app.state.get(key)) is not value and digest(now) != digest(value) for app, key, value in self.state
        )

    def state_reads(self) -> list[StateRead]:
        return [
            StateRead(app=app.ref.id, key=key, digest=digest(value), text=handles.short_text(value))
            for app, key, value in self.state
        ]


async def validate(workers: Workers, schema: Schema, arguments: JsonObject, person: Person) -> None:
    if problem := await find_problem(workers, person, schema, arguments):
        raise Invalid(phrase("call.bad_arguments", problem=problem))


class Preparer:
    def __init__(self, variables: Variables, workers: Workers, shown_chars: int) -> None:
        """An argument that is longer than `shown_chars` is shown as a handle."""
        self._variables = variables
        self._workers = workers
        self._shown_chars = shown_chars

    async def prepare(
        self, run: Run, request: CallRequest, bound: Bound, toolset: Toolset, call: Call, permission: Permission
    ) -> PreparedCall:
        """Raises `Interrupted` if the person must first choose an app or answer a question."""
        conversation, person, overrides = run.conversation, permission.person, permission.overrides
        state = conversation.state.call_state(call)
        given = call.arguments if state.given is None else state.given
        given = {name: value for name, value in given.items() if name not in bound.binding.parameters}
        resolved, described = await handles.resolve(conversation, given)
        if state.card is None:  # First, so that nobody is asked to pair for a call that cannot run anywhere.
            await validate(self._workers, bound.schema, resolved, person)
        target = await toolset.locate(run, request, bound, call)
        bots = [bot for bot, _ in permission.terms]
        variables, sources = await self._variables.for_call(run, bots, overrides, state.chosen)
        tool, app = target.tool, target.app
        sources += [(app, key) for key in tool.depends_on if app]
        read, revision = [(each, key, each.state.get(key)) for each, key in sources], app.rev if app else None
        # The user's latest token may be another tab's, for another account. Its claims replace those of a token that
        # is still valid only under a card, where the difference is shown.
        still_valid = run.person.until is None or run.person.until > conversation.clock()
        claimant = run.person if still_valid and state.card is None else person
        hide_claims(conversation, overrides, claimant)
        arguments = toolset.with_defaults(target, merge(resolved, overrides, variables, claimant))
        if (app and tool.schema.takes_files) or (described and has_files(arguments)):
            check_files(conversation, tool.schema, arguments, in_page=app is not None)
        own = None
        may_ask = state.card or permission.may_ask(tool, app) or is_repeat(conversation, call, tool)
        if may_ask and not (app and permission.withholds(tool, app, call, arguments, given)):
            # A rule may let the call start with no card, so like an approval it needs the tool's answer.
            own = await toolset.own_values(target, call, arguments, approved=state.approved or permission.has_rules)
        arguments = own.arguments if own else arguments
        if state.card or tool.schema is not bound.schema or arguments != resolved:
            await validate(self._workers, tool.schema, arguments, person)
        kept = {name: value for name, value in given.items() if name not in overrides}
        shown, described = handles.for_card(conversation, kept, resolved, described, arguments, self._shown_chars)
        applied = None
        if own:
            applied, described = handles.for_card(conversation, {}, {}, described, own.applied, self._shown_chars)
        return PreparedCall(tool, app, arguments, shown, described, given, list(overrides), read, revision, applied)

    def prepare_at_once(self, bound: Bound, app: App, given: JsonObject, permission: Permission) -> PreparedCall | None:
        """A command's call with small, valid arguments, no handle and no variable. None for any other."""
        tool, person, overrides = bound.tool, permission.person, permission.overrides
        try:
            arguments = merge(given, overrides, {}, person) if overrides else given
            text = orjson.dumps(arguments)
            if len(text) > self._shown_chars or b"handle:" in text or tool.schema.takes_files:
                return None
            if self._workers.inline(person, partial(tool.schema.quick_problem, arguments)):
                return None
        except (Invalid, TimeoutError):
            return None
        read = [(app, key, app.state.get(key)) for key in tool.depends_on]
        return PreparedCall(tool, app, arguments, arguments, {}, given, list(overrides), read, app.rev)

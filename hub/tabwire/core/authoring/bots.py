"""Authoring a bot: listing the tools that it can bind, reviewing its bindings, and checking it."""

import asyncio
import difflib
from collections.abc import Iterator, Mapping

import orjson
from pydantic import Field

from tabwire.core.apps.catalog import Catalog
from tabwire.core.apps.commands import declared_tool, origins_of, split_ref
from tabwire.core.definitions.base import Advice, Definition, Fault, Lookup, Tolerated
from tabwire.core.definitions.binding import Binding, Override
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.following import paced
from tabwire.core.definitions.graph import Inventory, hint
from tabwire.core.pairing.groups import matches_app
from tabwire.core.pairing.presence import Presence
from tabwire.core.tools.tool import Tool, Toolsets
from tabwire.core.tools.variables import check_type
from tabwire.documented import Documented
from tabwire.errors import TabwireError
from tabwire.person import Person
from tabwire.protocol.shapes import Declaration
from tabwire.schema import Schema
from tabwire.templates import variables_in
from tabwire.values import JsonObject

_VARIABLE_TYPES = {
    "string": ("text", {"string"}),
    "number": ("a number", {"number", "integer"}),
    "boolean": ("true or false", {"boolean"}),
    "objects": ("a list", {"array"}),
}
"""Each in words, and the JSON types of the parameters that it can fill."""


class ToolInfo(Documented):
    ref: str
    name: str
    title: str
    description: str
    source: str = Field(description="The title of its app or plugin.")
    input: JsonObject
    read_only: bool
    approval: bool = Field(description="Whether it needs approval when its binding does not say.")
    origin: str | None = Field(description="For a command: where its app was seen.")
    declared: JsonObject | None = Field(description="For a command: the snapshot to store in its binding.")


class BindingReview(Documented):
    tool: ToolInfo | None = Field(description="The tool as it is bound, or null if there is no such tool.")
    latest: ToolInfo | None = Field(description="The command as its app now declares it, if that differs.")
    withdrawn: str | None = Field(description="For a command whose app is open and does not offer it: why not.")
    difference: list[str] = Field(description="A unified diff from the bound declaration to the latest.")
    broken: dict[str, str] = Field(description="Why an override does not fit the tool as it is now, by parameter.")


def _info(tool: Tool, source: str = "", origin: str | None = None, declared: Declaration | None = None) -> ToolInfo:
    return ToolInfo(
        ref=tool.ref,
        name=tool.name,
        title=tool.title,
        description=tool.description,
        source=source or tool.source,
        input=tool.schema.simple,
        read_only=tool.read_only,
        approval=tool.approval,
        origin=origin,
        declared=declared.model_dump(exclude_defaults=True) if declared else None,
    )


class BindableTools:
    """The tools that an author can bind to a bot, and whether a binding still fits its tool."""

    def __init__(self, catalog: Catalog, toolsets: Toolsets, presence: Presence) -> None:
        self._catalog = catalog
        self._toolsets = toolsets
        self._presence = presence

    async def all(self, person: Person) -> list[ToolInfo]:
        """Commands come from the catalog, which also knows their origins."""
        found: list[ToolInfo] = []
        for seen in self._catalog.all():
            if tool := declared_tool(seen.app, seen.declaration):
                found.append(_info(tool, seen.app_title, seen.origin, seen.declaration))
            await asyncio.sleep(0)  # Thousands of schemas may need compiling, and chats must go on meanwhile.
        for toolset in self._toolsets.all:
            if toolset.kind != "command":
                found += [_info(tool) async for tool in paced(await toolset.tools(person))]
                await asyncio.sleep(0)
        return found

    async def review(self, person: Person, bot: Bot, binding: Binding) -> BindingReview:
        tool = await self._toolsets.find(binding, bot, person)
        app, command = split_ref(binding.tool)
        seen = (
            self._catalog.find(app, command, origins_of(binding, bot)) if binding.tool.startswith("command:") else None
        )
        newest = declared_tool(app, seen.declaration) if seen else None
        tool, now = tool or newest, newest or tool
        latest, difference = None, []
        if seen and newest and binding.declared and _lines(binding.declared) != _lines(seen.declaration):
            latest = _info(newest, seen.app_title, seen.origin, seen.declaration)
            difference = list(difflib.unified_diff(_lines(binding.declared), _lines(seen.declaration), lineterm=""))[2:]
        return BindingReview(
            tool=_info(tool, seen.app_title if seen else "") if tool else None,
            latest=latest,
            withdrawn=self._withdrawn(bot, binding) if binding.tool.startswith("command:") else None,
            difference=difference,
            broken=broken_overrides(binding, now.schema) if now else {},
        )

    def _withdrawn(self, bot: Bot, binding: Binding) -> str | None:
        """Only an open app can tell: the catalog keeps a command for good."""
        (name, command), origins = split_ref(binding.tool), origins_of(binding, bot)
        apps = [app for app in self._presence.apps.values() if matches_app(app.ref, name, origins)]
        if not apps or any(command in app.commands for app in apps):
            return None
        for problem in (problem for app in apps for problem in app.problems if problem.command == command):
            return f"{apps[0].ref.title} declares this command, but it was set aside. {problem.reason}"
        return f"{apps[0].ref.title} is open and does not offer this command. Calls will fail until it does again."


def _lines(declaration: Declaration) -> list[str]:
    body = declaration.model_dump(exclude_defaults=True, exclude={"prepares"})  # That is between the hub and a page.
    return orjson.dumps(body, option=orjson.OPT_INDENT_2 | orjson.OPT_SORT_KEYS).decode().splitlines()


def broken_overrides(binding: Binding, schema: Schema) -> dict[str, str]:
    reasons = {name: _misfit(name, override, schema) for name, override in binding.parameters.items()}
    return {name: reason for name, reason in reasons.items() if reason}


def _misfit(name: str, override: Override, schema: Schema) -> str | None:
    if name not in schema.parameters:
        return f'The tool has no parameter "{name}". Remove this override.'
    if override.omit and name in schema.required:
        return f'"{name}" is required, so it must be passed.'
    if override.preset is not None:
        alone = schema.without(frozenset(schema.parameters) - {name})
        if problem := alone.problem({name: override.preset}):
            return f"The preset does not fit. {problem}"
    return None


def bot_faults(inventory: Inventory, bot: Definition, lookup: Lookup) -> Iterator[Fault]:
    """Overrides are checked against the snapshot, not the catalog: a page must not be able to stop a publication."""
    if not isinstance(bot, Bot):
        return
    try:
        variables_in(bot.instructions)
    except TabwireError as error:
        yield Fault(path=["instructions"], message=str(error))
    for at, variable in enumerate(bot.variables):
        try:
            check_type(variable, variable.default if variable.type in ("number", "boolean") else None)
        except TabwireError as error:
            yield Fault(path=["variables", at, "default"], message=str(error))
    for at, binding in enumerate(bot.bindings):
        yield from binding.rule_faults("bindings", at)
        if binding.parameters:
            yield from _override_faults(inventory, bot, binding, ["bindings", at, "parameters"], lookup)


def _override_faults(
    inventory: Inventory, bot: Bot, binding: Binding, place: list[str | int], lookup: Lookup
) -> Iterator[Fault]:
    parameters: Mapping[str, JsonObject] | None = None
    if binding.declared and (tool := declared_tool(split_ref(binding.tool)[0], binding.declared)):
        parameters = tool.schema.parameters
        for name, reason in broken_overrides(binding, tool.schema).items():
            yield Fault(path=[*place, name], message=reason)
    elif named := [each.target for each in inventory.tool_references(binding.tool, ())]:
        source = lookup(named[-1].kind, named[-1].name)
        parameters = source.parameters_of(named[-1].member) if source else None
        for name in binding.parameters:
            if parameters is not None and name not in parameters:
                message = f'The tool has no parameter "{name}". {hint(name, list(parameters))}'
                yield Tolerated(path=[*place, name], message=message)
    variables = {variable.name: variable for variable in bot.variables}
    for name, override in binding.parameters.items():
        schema = (parameters or {}).get(name)
        if override.variable and isinstance(schema, dict) and (wanted := schema.get("type")):
            variable, wanted = variables[override.variable], wanted if isinstance(wanted, list) else [wanted]
            words, fitting = _VARIABLE_TYPES[variable.type]
            if fitting.isdisjoint(wanted):
                message = f'"{variable.name}" holds {words}, and "{name}" is of the type {wanted[0]}.'
                # An app's state is passed on as it is, so the value may fit all the same.
                level = Advice if variable.app else Tolerated
                yield level(path=[*place, name], message=f"{message} Change the variable's type.")

"""The tools that read objects: `objects:<type>/query`, `/get` and `/search`.

If a binding presets `properties`, the tool returns, filters on and describes only those properties.
"""

from typing import get_args

from pydantic import ValidationError

from tabwire.core.definitions.binding import Binding
from tabwire.core.definitions.bot import Bot
from tabwire.core.definitions.following import paced
from tabwire.core.definitions.library import Library
from tabwire.core.tools.defaults import with_schema_defaults
from tabwire.core.tools.tool import Bound, Invocation, Outcome, Target, Tool, Toolset
from tabwire.errors import Invalid, TooLarge
from tabwire.features.objects.access import may_use, require_use
from tabwire.features.objects.queries import MOST_ROWS, Measure, Operator, Query, View
from tabwire.features.objects.semantic_search import SemanticSearch
from tabwire.features.objects.spec import ObjectType, Property
from tabwire.features.objects.staging import ObjectTransaction
from tabwire.features.objects.store import Objects, key_of
from tabwire.features.objects.tools import cached_tool, record_public_reason
from tabwire.files.layout import folded
from tabwire.messages import phrase
from tabwire.person import Person
from tabwire.schema import compile_schema, title_of
from tabwire.values import JsonObject

READS = {
    "query": "Filter, sort, count or aggregate the objects of the type {}.",
    "get": "Get one object of the type {} by its key, or null if there is none.",
    "search": "Find the objects of the type {} that are closest in meaning to a text, best first.",
}
_FOUND = 5
_FIRST_SEARCH_SECONDS = 1800


def _record(required: JsonObject, optional: JsonObject) -> JsonObject:
    properties = required | optional
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


def _parameters(read: str, properties: list[Property], preset: object) -> JsonObject:
    """A conversation that began before a rename still presets a former name."""
    former = [name for each in properties for name in each.former_names if isinstance(preset, list) and name in preset]
    name = {"type": "string", "enum": list(dict.fromkeys([*(each.name for each in properties), *former]))}
    only = {"properties": {"type": "array", "items": name, "description": "The only ones to use. By default all."}}
    if read == "get":
        return _record({"key": {"type": ["string", "integer"]}}, only)
    scalar = {"type": ["string", "number", "boolean"]}
    value = {"anyOf": [scalar, {"type": "array", "items": scalar}], "description": "For in, a list."}
    test = _record({"property": name}, {"op": {"type": "string", "enum": list(get_args(Operator))}, "value": value})
    where = {
        "where": {"type": "array", "items": test, "description": "Filters that must all hold. op is = by default."}
    }
    limit = {"type": "integer", "minimum": 0, "maximum": MOST_ROWS}
    if read == "search":
        return _record(
            {"text": {"type": "string", "minLength": 1}}, where | {"limit": limit | {"default": _FOUND}} | only
        )
    aggregate = _record({"measure": {"type": "string", "enum": list(get_args(Measure))}}, {"property": name})
    return _record(
        {},
        {
            **where,
            "order_by": {
                "type": "string",
                "description": "A property, or an aggregate such as count or sum_<property>.",
            },
            "descending": {"type": "boolean"},
            "limit": limit | {"default": Query.model_fields["limit"].default},
            "offset": {"type": "integer", "minimum": 0},
            "group_by": {"type": "array", "items": name},
            "aggregates": {"type": "array", "items": aggregate},
            **only,
        },
    )


def read_tool(type: ObjectType, read: str, names: object = None) -> Tool:
    current = [type.current_name(name) for name in names] if isinstance(names, list) else []
    chosen = [each for each in type.properties if each.name in current] or type.properties
    lines = [f"{READS[read].format(type.name)} {type.description}".strip(), "Properties:"]
    for each in chosen:
        kind = " | ".join(each.choices) or str(each)
        about = ". ".join(
            filter(None, [each.title if folded(each.title) != folded(each.name) else "", each.description])
        )
        lines.append(f"{each.name} ({kind}{', the key' if each.name == type.key else ''}) {about}".strip())
    return cached_tool(
        f"objects:{type.name}/{read}",
        f"{read}_{type.name}",
        f"{read.title()} {title_of(type.name, type.title).lower()}",
        "\n".join(lines),
        compile_schema(_parameters(read, chosen, names)),
        "Objects",
        read_only=True,
        approval=False,
        timeout=_FIRST_SEARCH_SECONDS if read == "search" else None,
    )


def split_read(ref: str) -> tuple[str, str]:
    type, _, read = ref.partition(":")[2].partition("/")
    return type, read


async def answer(
    objects: Objects, person: Person, type: ObjectType, query: Query, transaction: ObjectTransaction | None = None
) -> JsonObject:
    """`total` and `objects` or, for a query with aggregates, `groups`."""
    scope = (transaction.overlay(type) if transaction else None, query.properties)
    if query.aggregates or query.group_by:
        return {"groups": await objects.read(person, type, lambda view, c: view.groups(c, query), *scope)}
    view, (total, found) = await objects.read(person, type, lambda view, c: (view, view.page(c, query)), *scope)
    if transaction:
        transaction.note_read(type, found)
    return {"total": total, "objects": list(map(view.narrowed, found))}


class ReadTools(Toolset):
    kind = "objects"
    ref_form = f"(?P<object_type>[^/]+)/(?:{'|'.join(READS)})"

    def __init__(self, library: Library, objects: Objects, search: SemanticSearch) -> None:
        self._library = library
        self._objects = objects
        self._search = search

    async def tools(self, person: Person) -> list[Tool]:
        types = [type for type in self._library.all_published(ObjectType) if may_use(person, type)]
        return [read_tool(type, read) async for type in paced(types) for read in READS]

    async def find(self, binding: Binding, bot: Bot, person: Person) -> Tool | None:
        name, read = split_read(binding.tool)
        entry, only = self._library.find("object_type", name), binding.parameters.get("properties")
        type = entry.published if entry else None
        if isinstance(type, ObjectType) and read in READS and may_use(person, type):
            return read_tool(type, read, only and only.preset)
        return None

    def with_defaults(self, target: Target, arguments: JsonObject) -> JsonObject:
        """But for `limit`, since a block that gives none gets all."""
        filled = with_schema_defaults(target.tool.schema.raw, arguments)
        return {name: value for name, value in filled.items() if name != "limit" or arguments.get(name) is not None}

    async def execute(self, invocation: Invocation) -> Outcome:
        run, arguments = invocation.run, dict(invocation.arguments)
        name, read = split_read(invocation.call.tool)
        type, transaction = self._objects.type(name), ObjectTransaction(self._objects, run, invocation.request.path)
        require_use(run.person, type)
        await self._objects.require_same_shape(name, transaction.versions)
        sought = arguments.pop("key" if read == "get" else "text", None)
        try:
            query = Query.model_validate(arguments)
        except ValidationError as error:
            first = error.errors()[0]
            raise Invalid(phrase("objects.bad_query", where=first["loc"][0], problem=first["msg"])) from None
        bound = invocation.request.bound
        if read == "query" and "limit" not in arguments and isinstance(bound, Bound) and bound.step:
            return Outcome("ok", await self._all(invocation, type, query, transaction))
        if read == "query":
            return Outcome("ok", await answer(self._objects, run.person, type, query, transaction))

        def progress(done: int, total: int) -> None:
            run.conversation.subscribers.wait(run.id, f"Indexing {type.name} for search: {done:,} of {total:,}")

        if read == "get":
            keys, note = [key_of(type, sought)], None
        else:
            keys, note = await self._search.find(transaction, type, sought, query.where, query.properties, progress)
        most = query.limit if "limit" in arguments else _FOUND
        found = [each for key in keys[:most] if (each := await transaction.get(type, key))]
        transaction.note_read(type, found)
        if read == "get" and not found:
            transaction.note_absent(type, keys[0])
        shown = list(map(View(type, transaction.tenant, {}, query.properties).narrowed, found))
        return Outcome("ok", next(iter(shown), None) if read == "get" else shown, note)

    async def _all(
        self, invocation: Invocation, type: ObjectType, query: Query, transaction: ObjectTransaction
    ) -> JsonObject:
        """A block would go on as if a first page were everything, so it gets all that match, or an error."""
        run, whole = invocation.run, query.model_copy(update={"limit": MOST_ROWS + 1})
        found = await answer(self._objects, run.person, type, whole, transaction)
        if len(found.get("objects") or found.get("groups", [])) > MOST_ROWS:
            reason = phrase("objects.too_many_matches", type=type.name, most=MOST_ROWS)
            record_public_reason(run, invocation.request.path, reason)
            raise TooLarge(reason)
        return found

"""A tool's parameter and output types, as far as they are known before it runs."""

from dataclasses import dataclass

from tabwire.core.apps.commands import declared_tool, split_ref
from tabwire.core.definitions.references import FieldPath
from tabwire.core.tools.tool import Tool
from tabwire.features.flows.calculator import CALCULATE
from tabwire.features.flows.chains import inputs_of
from tabwire.features.flows.function_spec import Function, Runnable
from tabwire.features.flows.python import PythonFunctions
from tabwire.features.objects.datatypes import ANY, STRING, Type, Typed
from tabwire.features.objects.read_tools import READS, read_tool, split_read
from tabwire.features.objects.spec import Action
from tabwire.features.objects.typecheck import Checker, record
from tabwire.protocol.shapes import Declaration
from tabwire.values import JsonObject

_EDITS = record({"edits": Type.model_construct(type="array"), "object": ANY})
_JSON_TYPES = {"string": "string", "boolean": "boolean", "integer": "long", "number": "double", "array": "array"}
_CALCULATED = record(
    {"value": Type.model_construct(type="double"), "text": STRING, "exact": Type.model_construct(type="boolean")}
)


class Edits(Type):
    """What an action gives."""

    edited: str | None = None
    """The type of its `object`, which is null for someone who may not read that."""


def edits_of(type: str | None) -> Edits:
    return Edits.model_construct(type="object", fields=_EDITS.fields, edited=type)


@dataclass(frozen=True)
class Signature:
    parameters: list[Typed] | None = None
    """None if they are not known."""
    output: Type = ANY


def _parameters(tool: Tool) -> list[Typed] | None:
    def typed(name: str, schema: JsonObject) -> Typed:
        type = _JSON_TYPES.get(str(schema.get("type")), "any")
        choices = [each for each in schema.get("enum", []) if isinstance(each, str)] if type == "string" else []
        return Typed.model_construct(name=name, type=type, choices=choices, optional=name not in tool.schema.required)  # type: ignore[arg-type]

    return [typed(name, schema) for name, schema in tool.schema.parameters.items()] or None


class Signatures:
    def __init__(self, python: PythonFunctions) -> None:
        self._python = python

    def of(self, ref: str, declared: Declaration | None, checker: Checker, place: FieldPath) -> Signature:
        kind, _, name = ref.partition(":")
        if not name:
            checker.fault(place, f"Choose {'an action' if kind == 'action' else 'a tool'}.")
        elif kind in ("action", "function", "chain"):
            found = checker.lookup(kind, name)
            if isinstance(found, Action):
                return Signature(found.parameters, edits_of(found.edits[0].type if found.edits else None))
            if isinstance(found, Runnable):
                return Signature(inputs_of(found), found.output if isinstance(found, Function) else ANY)
        elif kind == "objects":
            return self._reading(ref, checker)
        elif ref == CALCULATE.ref:
            return Signature(_parameters(CALCULATE), _CALCULATED)
        elif tool := declared_tool(split_ref(ref)[0], declared) if declared else self._python.tool(ref):
            return Signature(_parameters(tool))
        return Signature()

    def _reading(self, ref: str, checker: Checker) -> Signature:
        name, read = split_read(ref)
        if read in READS and (type := checker.object_type(name)):
            one = Type(type="object", of=name)
            many = Type(type="array", items=one)
            answer = record({"total": Type(type="long"), "objects": many, "groups": Type(type="array")})
            return Signature(_parameters(read_tool(type, read)), {"get": one, "search": many}.get(read, answer))
        return Signature()

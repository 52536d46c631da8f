"""Reading the loose arguments that models write, where a schema leaves only one thing that they can mean.

Two things are read: `null` for a parameter that cannot be null means that it was left out, and JSON inside a string,
where no string is allowed, means that JSON. A value that could be valid as it stands is never changed.
"""

import re
from collections.abc import Callable

from tabwire.errors import TabwireError
from tabwire.schema.structure import target, types
from tabwire.values import Json, JsonObject, loads

_KINDS = {
    type(None): "null",
    bool: "boolean",
    int: "number",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}
_MAY_BE_JSON = re.compile(r"\s*([\[{\d-]|true|false|null)")
_MOST_STEPS = 50_000


class _TooIntricate(Exception):
    """Unions within recursive unions multiply at each level of a value."""


def read_loosely(flat: JsonObject, arguments: JsonObject) -> JsonObject:
    try:
        read: JsonObject = _Reader(flat).read(arguments, flat)
    except _TooIntricate:
        return arguments
    return read


def _is_plain(value: Json) -> bool:
    """Whether it has no second reading under any schema."""
    return isinstance(value, int | float) or (isinstance(value, str) and not _MAY_BE_JSON.match(value))


class _Reader:
    def __init__(self, flat: JsonObject) -> None:
        self._flat = flat
        self._steps = 0

    def read(self, value: Json, schema: Json) -> Json:
        if isinstance(value, str) and not self._allows(schema, "string"):
            try:
                parsed = loads(value)
            except TabwireError:
                return value
            if not self._allows(schema, _KINDS[type(parsed)]):
                return value
            value = parsed
        if isinstance(value, list):
            return [
                item if _is_plain(item) else self.read(item, self._part(schema, "array", _item(index)))
                for index, item in enumerate(value)
            ]
        if isinstance(value, dict):
            return {
                key: part if _is_plain(part) else self.read(part, self._part(schema, "object", _member(key)))
                for key, part in value.items()
                if part is not None or self._allows(self._part(schema, "object", _property(key)), "null")
            }
        return value

    def _allows(self, schema: Json, kind: str) -> bool:
        """False only if no value of this kind is valid."""
        if not isinstance(schema, dict):
            return bool(schema)
        declared = {"number" if each == "integer" else each for each in types(schema)}
        choices = [schema["const"]] if "const" in schema else schema.get("enum")
        every, unions = self._beside(schema)
        return (
            (not declared or kind in declared)
            and (choices is None or any(_KINDS[type(choice)] == kind for choice in choices))
            and all(self._allows(each, kind) for each in every)
            and all(any(self._allows(each, kind) for each in union) for union in unions)
        )

    def _part(self, schema: Json, kind: str, pick: Callable[[JsonObject], Json]) -> Json:
        """The schema for one part of an array or an object, from all that applies to the whole."""
        if not isinstance(schema, dict):
            return True
        every, unions = self._beside(schema)
        parts = [pick(schema), *(self._part(each, kind, pick) for each in every)]
        for union in unions:
            parts.append({"anyOf": [self._part(each, kind, pick) for each in union if self._allows(each, kind)]})
        return {"allOf": parts} if len(parts) > 1 else parts[0]

    def _beside(self, schema: JsonObject) -> tuple[list[Json], list[list[Json]]]:
        """The schemas that hold for the same value, and the unions of which one member each must."""
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise _TooIntricate
        referred = [target(self._flat, schema["$ref"])] if "$ref" in schema else []
        return [*referred, *schema.get("allOf", ())], [schema[key] for key in ("anyOf", "oneOf") if schema.get(key)]


def _property(key: str) -> Callable[[JsonObject], Json]:
    return lambda schema: schema.get("properties", {}).get(key, True)


def _member(key: str) -> Callable[[JsonObject], Json]:
    def pick(schema: JsonObject) -> Json:
        others = True if "patternProperties" in schema else schema.get("additionalProperties", True)
        return schema.get("properties", {}).get(key, others)

    return pick


def _item(index: int) -> Callable[[JsonObject], Json]:
    def pick(schema: JsonObject) -> Json:
        first = schema.get("prefixItems", ())
        return first[index] if index < len(first) else schema.get("items", True)

    return pick

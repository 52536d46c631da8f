"""Filling in the defaults that a tool would apply by itself, so that its card shows them."""

from tabwire.values import Json, JsonObject


def with_schema_defaults(schema: JsonObject, arguments: JsonObject, *, replace_null: bool = True) -> JsonObject:
    """Only for a schema that the hub made from a definition or a function whose defaults are really applied.

    In anyone else's JSON Schema, `default` is a note that nothing acts on.
    """

    def fill(part: JsonObject, value: Json) -> Json:
        part = _shape_of(part, schema)
        if isinstance(value, list) and isinstance(part.get("items"), dict):
            return [fill(part["items"], item) for item in value]
        if not isinstance(value, dict) or "properties" not in part:
            return value
        filled = dict(value)
        for name, property in part["properties"].items():
            unset = value.get(name) is None if replace_null else name not in value
            if (used := property.get("default") if unset else value[name]) is not None:
                filled[name] = fill(property, used)
            elif unset and "type" in property:  # A default that is an object has a null for each field it leaves out.
                filled.pop(name, None)
        return filled

    return dict(fill(schema, arguments))


def _shape_of(part: JsonObject, root: JsonObject) -> JsonObject:
    """What pydantic's schema for a nested or optional model stands for."""
    branches = [branch for branch in part.get("anyOf", []) if branch.get("type") != "null"]
    part = branches[0] if len(branches) == 1 else part
    return dict(root.get("$defs", {}).get(part.get("$ref", "").removeprefix("#/$defs/"), part))

"""Takes top-level parameters out of a flat schema, or puts one in."""

from collections.abc import Callable

from tabwire.schema.structure import IN_PLACE, mapped, target
from tabwire.values import Json, JsonObject

# Keywords that could depend on a hidden parameter, or reveal it. They are checked later, against the full schema.
_ABOUT_THE_WHOLE = frozenset(
    {"not", "if", "then", "else", "dependentSchemas", "dependentRequired", "minProperties", "unevaluatedProperties"}
    | {"enum", "const", "default", "examples", "oneOf"}
)


def removed(flat: JsonObject, names: frozenset[str]) -> JsonObject:
    def remove(original: JsonObject) -> JsonObject:
        node = {key: value for key, value in original.items() if key not in _ABOUT_THE_WHOLE}
        if "properties" in node:
            node["properties"] = {key: child for key, child in node["properties"].items() if key not in names}
        if "required" in node:
            node["required"] = [key for key in node["required"] if key not in names]
        # Forms that differed only in a hidden parameter now overlap, and conditional parameters become optional.
        unions = [original["oneOf"]] if "oneOf" in original else []
        conditional = (original.get("then"), original.get("else"), *original.get("dependentSchemas", {}).values())
        unions += [[part, True] for part in conditional if part]
        if unions:
            node["allOf"] = [*node.get("allOf", ()), *({"anyOf": forms} for forms in unions)]
        return node

    return _at_top_level(flat, flat, remove)


def added(flat: JsonObject, name: str, subschema: Json) -> JsonObject:
    def admit(node: JsonObject) -> JsonObject:
        if "additionalProperties" in node or "unevaluatedProperties" in node:
            node["properties"] = {**node.get("properties", {}), name: True}
        if "propertyNames" in node:
            node["propertyNames"] = {"anyOf": [node["propertyNames"], {"const": name}]}
        if "maxProperties" in node:
            node["maxProperties"] += 1
        return node

    root = _at_top_level(flat, flat, admit)
    return {**root, "properties": {**root.get("properties", {}), name: subschema}}


def _at_top_level(node: JsonObject, flat: JsonObject, change: Callable[[JsonObject], JsonObject]) -> JsonObject:
    """Change each schema that applies to the arguments as a whole. Definitions are copied: nested values share them."""
    node = dict(node)
    if "$ref" in node:
        node["allOf"] = [target(flat, node.pop("$ref")), *node.get("allOf", ())]
    return change(mapped(node, lambda child: _at_top_level(child, flat, change), IN_PLACE))

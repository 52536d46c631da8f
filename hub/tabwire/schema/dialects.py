"""Upgrading older schemas to draft 2020-12. This goes by syntax, since pages mix drafts and seldom say which."""

import re

from tabwire.errors import SchemaError
from tabwire.messages import phrase
from tabwire.schema.structure import types
from tabwire.values import Json, JsonObject


def is_before_2019(declared: Json) -> bool:
    """Whether `$schema` names a draft in which `$ref` hides the keywords beside it."""
    if declared is None:
        return False
    if not isinstance(declared, str) or not re.match(r"https?://(json-schema|spec\.openapis)\.org/", declared):
        raise SchemaError(phrase("schema.unknown_dialect", dialect=str(declared)[:200]))
    return "/draft-0" in declared


def upgraded(node: JsonObject) -> JsonObject:
    """A copy of one schema object in today's form. Its subschemas are left as they are."""
    node = dict(node)
    for exclusive, inclusive in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(node.get(exclusive), bool) and node.pop(exclusive) and inclusive in node:
            node[exclusive] = node.pop(inclusive)

    if node.get("format") == "binary":  # These count a file's bytes, and the hub validates only a reference to it.
        node.pop("minLength", None)
        node.pop("maxLength", None)

    rest = node.pop("additionalItems", True)
    if isinstance(node.get("items"), list):
        if first := node["items"]:
            node["prefixItems"] = first
        node["items"] = rest

    if isinstance(node.get("dependencies"), dict):
        needs = node.pop("dependencies")
        node.setdefault("dependentRequired", {key: need for key, need in needs.items() if isinstance(need, list)})
        node.setdefault("dependentSchemas", {key: need for key, need in needs.items() if not isinstance(need, list)})

    if node.pop("nullable", False) is True:
        if "type" in node and "null" not in types(node):
            node["type"] = [*types(node), "null"]
        if isinstance(node.get("enum"), list) and None not in node["enum"]:
            node["enum"] = [*node["enum"], None]

    _lift_required(node)
    return node


def _lift_required(node: JsonObject) -> None:
    """Move `required: true` from each property to its object."""
    if isinstance(node.get("required"), bool):
        del node["required"]
    properties, required = node.get("properties"), node.get("required", [])
    if isinstance(properties, dict) and isinstance(required, list):
        marked = [key for key, child in properties.items() if isinstance(child, dict) and child.get("required") is True]
        if marked:
            node["required"] = required + [key for key in marked if key not in required]

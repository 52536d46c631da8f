"""Simplifies a flat schema to what every provider takes. The original still validates each call."""

from collections.abc import Mapping
from contextlib import suppress

from tabwire.schema.patterns import read_pattern
from tabwire.schema.structure import descendants, mapped, target, types
from tabwire.values import Json, JsonObject, dumps

LARGEST_COUNT = 1_000
"""llama.cpp and Gemini unroll counts into a grammar, and refuse large ones."""

_LARGEST_BOUND = 2**31
_DEEPEST = 24
_INLINED_CHARS = 60_000
_REFERENCE_DEPTHS = (12, 6, 4, 3, 2, 1)
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_NESTED = ("properties", "items", "additionalProperties")
_KEPT = frozenset(
    {"type", "title", "description", "default", "examples", "enum", "const", "format", "pattern", "multipleOf"}
    | {"uniqueItems", "required", *_NESTED, *_COUNTS, *_BOUNDS}
)


def simplify(flat: JsonObject) -> JsonObject:
    """References are written out in place, as deep as keeps the result a sensible size."""
    allowance = _INLINED_CHARS + len(dumps(flat))
    for most_depth in _REFERENCE_DEPTHS:
        with suppress(_TooLong):
            return _Simplifier(flat, most_depth, allowance).root()
    return _Simplifier(flat, 0, allowance).root()


def property_keys(simple: JsonObject) -> set[str]:
    return {key for node in descendants(simple) for key in (*node.get("properties", ()), *node.get("required", ()))}


def aliased(node: JsonObject, aliases: Mapping[str, str]) -> JsonObject:
    node = mapped(node, lambda child: aliased(child, aliases))
    for key in aliases.keys() & node.get("properties", {}).keys():
        node["properties"][key] = _noted(node["properties"][key], f"Stands for {dumps(key)}.")
    if "properties" in node:
        node["properties"] = {aliases.get(key, key): child for key, child in node["properties"].items()}
    if "required" in node:
        node["required"] = [aliases.get(key, key) for key in node["required"]]
    return node


def may_be_object(node: Json, flat: JsonObject) -> bool:
    if isinstance(node, bool):
        return node
    return (
        "object" in (types(node) or ["object"])
        and isinstance(node.get("const", {}), dict)
        and any(isinstance(option, dict) for option in node.get("enum", [{}]))
        and node.get("not") not in (True, {})
        and ("$ref" not in node or may_be_object(target(flat, node["$ref"]), flat))
        and all(may_be_object(part, flat) for part in node.get("allOf", ()))
        and all(any(may_be_object(part, flat) for part in node.get(union, [True])) for union in ("anyOf", "oneOf"))
    )


class _TooLong(Exception):
    pass


class _Simplifier:
    def __init__(self, flat: JsonObject, most_depth: int, allowance: int) -> None:
        self.flat = flat
        self.most_depth = most_depth
        self.allowance = allowance
        self.open: list[str] = []

    def root(self) -> JsonObject:
        root = self.simple(self.flat, 0, at_root=True)
        for keyword in ("enum", "const", "items"):
            root.pop(keyword, None)
        return _completed({**root, "type": "object", "properties": root.get("properties", {})})

    def simple(self, node: Json, depth: int, *, at_root: bool = False) -> JsonObject:
        if isinstance(node, bool):
            return {}
        if depth > _DEEPEST:
            return self.outline(node)
        simple = self.own(node, depth)
        if "$ref" in node:
            simple = _both(simple, self.inlined(node["$ref"], depth, at_root))
        for part in node.get("allOf", ()):
            simple = _both(simple, self.simple(part, depth, at_root=at_root))
        for union in ("anyOf", "oneOf"):
            kept = [
                part
                for part in node.get(union, ())
                if (may_be_object(part, self.flat) if at_root else part is not False)
            ]
            if forms := [self.simple(part, depth + 1, at_root=at_root) for part in kept]:
                simple = _both(simple, _any_object(forms) if at_root else {"anyOf": forms})
        for part in (node.get("then"), node.get("else"), *node.get("dependentSchemas", {}).values()):
            if part and (sometimes := self.simple(part, depth + 1, at_root=at_root).get("properties")):
                always = simple.get("properties", {})
                simple["properties"] = always | {key: child for key, child in sometimes.items() if key not in always}
        return simple

    def own(self, node: JsonObject, depth: int) -> JsonObject:
        """Simplify the keywords that do not combine other schemas."""
        simple = {key: value for key, value in node.items() if key in _KEPT}
        if self.open:
            self.allowance -= 16 + len(dumps([value for key, value in simple.items() if key not in _NESTED]))
            self.allowance -= sum(8 + len(key) for key in simple.get("properties", ()))
            if self.allowance < 0:
                raise _TooLong
        if "properties" in node:
            allowed = {key: child for key, child in node["properties"].items() if child is not False}
            simple["properties"] = {key: self.simple(child, depth + 1) for key, child in allowed.items()}
        if "patternProperties" in node:
            simple["additionalProperties"] = True
        elif isinstance(node.get("additionalProperties"), dict):
            simple["additionalProperties"] = self.simple(node["additionalProperties"], depth + 1)
        if "items" in node or "prefixItems" in node:
            first = [self.simple(item, depth + 1) for item in node.get("prefixItems", ())]
            rest = node.get("items")
            simple["items"] = _either([*first, self.simple(rest, depth + 1)] if isinstance(rest, dict) else first)
            if rest is False:
                simple.setdefault("maxItems", len(first))
            if first:
                order = ", ".join(item.get("description") or "/".join(types(item)) or "any" for item in first)
                simple = _noted(simple, f"In order: {order}.")
        return _within_limits(simple)

    def inlined(self, reference: str, depth: int, at_root: bool) -> JsonObject:
        node = target(self.flat, reference)
        if at_root:  # The parameters themselves are never left out.
            return self.simple(node, depth, at_root=True)
        if len(self.open) >= self.most_depth or self.open.count(reference) >= 2:
            return self.outline(node)
        self.open.append(reference)
        simple = self.simple(node, depth + 1)
        self.open.pop()
        return simple

    def outline(self, node: Json) -> JsonObject:
        kind = {"type": node["type"]} if isinstance(node, dict) and "type" in node else {}
        return _noted(kind, "Nested further; the details are left out.")


def _within_limits(node: JsonObject) -> JsonObject:
    for keyword in _BOUNDS:
        if abs(node.get(keyword, 0)) > _LARGEST_BOUND:
            del node[keyword]
    if node.get("enum") == []:
        del node["enum"]
    moved = [keyword for keyword in _COUNTS if node.get(keyword, 0) > LARGEST_COUNT]
    if "pattern" in node and ((read := read_pattern(node["pattern"])).backtracks or read.for_rust != node["pattern"]):
        moved.append("pattern")
    for keyword in moved:
        note = f"{keyword}: {node.pop(keyword)}"
        node = _noted(node, f"({note})")
    return node


def _completed(node: JsonObject) -> JsonObject:
    """Add what providers insist on. This comes last, when nothing more will be merged in."""
    node = mapped(node, _completed)
    if "array" in types(node):
        node.setdefault("items", {})
    if missing := [key for key in node.get("required", ()) if key not in node.get("properties", ())]:
        node["properties"] = node.get("properties", {}) | {key: {} for key in missing}
    return node


def _both(first: JsonObject, second: JsonObject) -> JsonObject:
    """Merge two simple schemas that both apply. Where they differ, the first is shown."""
    merged = first | {key: value for key, value in second.items() if key not in first}
    if "properties" in first and "properties" in second:
        merged["properties"] = dict(first["properties"])
        for key, child in second["properties"].items():
            merged["properties"][key] = _both(first["properties"].get(key, {}), child)
    if "required" in first and "required" in second:
        merged["required"] = list(dict.fromkeys(first["required"] + second["required"]))
    if "items" in first and "items" in second:
        merged["items"] = _both(first["items"], second["items"])
    return merged


def _either(forms: list[JsonObject]) -> JsonObject:
    distinct = list({dumps(form): form for form in forms}.values())
    if len(distinct) > 1:
        return {"anyOf": distinct}
    return distinct[0] if distinct else {}


def _any_object(forms: list[JsonObject]) -> JsonObject:
    """One object that has the properties of every form, for the root, where no provider takes a union."""
    if len(forms) == 1:
        return forms[0]
    choices: dict[str, list[JsonObject]] = {}
    for form in forms:
        for key, child in form.get("properties", {}).items():
            choices.setdefault(key, []).append(child)
    merged: JsonObject = {"properties": {key: _either(children) for key, children in choices.items()}}
    always = set.intersection(*(set(form.get("required", ())) for form in forms))
    if always:
        merged["required"] = [key for key in forms[0]["required"] if key in always]
    summaries = dict.fromkeys(summary for form in forms if (summary := _summary(form)))
    return _noted(merged, f"Give one of these sets: {' or '.join(summaries)}.") if len(summaries) > 1 else merged


def _summary(form: JsonObject) -> str:
    properties, required = form.get("properties", {}), dict.fromkeys(form.get("required", ()))
    parts = []
    for key in properties | required:
        child = properties.get(key, {})
        fixed = [child["const"]] if "const" in child else child.get("enum", ())
        parts.append(f"{key}={dumps(fixed[0])}" if len(fixed) == 1 else key if key in required else f"{key}?")
    return f"({', '.join(parts)})" if parts else ""


def _noted(node: JsonObject, note: str) -> JsonObject:
    return {**node, "description": f"{node.get('description', '')} {note}".lstrip()}

"""Flattens a schema: draft 2020-12 throughout, with every reference pointing into the root's `$defs`.

Everything else in this package reads that one form.
"""

from urllib.parse import unquote, urljoin

from tabwire.errors import SchemaError
from tabwire.messages import phrase
from tabwire.schema.dialects import is_before_2019, upgraded
from tabwire.schema.structure import IN_PLACE, children, descendants, mapped, target
from tabwire.values import Json, JsonObject, dumps

MOST_SUBSCHEMAS = 20_000
MOST_TARGETS = 500
LONGEST_CHAIN = 32
MOST_AT_ONCE = 5_000
MOST_INLINED_CHARS = 1_000_000

_BASE = "file:///schema/"
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_ADDRESSING = ("$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$defs", "definitions")
_BESIDE_OLD_REFERENCE = ("$ref", "title", "description", "default", "nullable")


def flatten(raw: JsonObject) -> JsonObject:
    return _Flattener(raw).run()


def refuse_runaway_references(flat: JsonObject) -> None:
    """Refuse references that recurse or grow exponentially without descending into the value."""
    measured: dict[int, tuple[int, int]] = {}
    too_long = SchemaError(phrase("schema.circular_references", most=LONGEST_CHAIN))

    def measure(node: JsonObject, depth: int) -> tuple[int, int]:
        if depth > LONGEST_CHAIN:
            raise too_long
        if id(node) not in measured:
            below, factor = list(children(node, IN_PLACE)), 1
            if "$ref" in node and isinstance(referred := target(flat, node["$ref"]), dict):
                below.append(referred)
            if node.keys() & {"unevaluatedProperties", "unevaluatedItems"}:
                # For `unevaluated*` keywords, the validator compiles and runs every subschema again.
                below, factor = [*below, *children(node, {"contains", "unevaluatedItems"})], 4
            sizes = [measure(child, depth + 1) for child in below]
            height = 1 + max((tall for _, tall in sizes), default=0)
            measured[id(node)] = 1 + factor * sum(count for count, _ in sizes), height
        count, height = measured[id(node)]
        if height > LONGEST_CHAIN:
            raise too_long
        if count > MOST_AT_ONCE:
            raise SchemaError(phrase("schema.too_many_checks", most=MOST_AT_ONCE))
        return count, height

    for start in descendants(flat):
        measure(start, 0)

    # What the root refers to is written out in full for the model, as often as it is referred to.
    waiting, inlined = [flat], 0
    while waiting:
        node = waiting.pop()
        waiting += children(node, IN_PLACE)
        if "$ref" in node and isinstance(referred := target(flat, node["$ref"]), dict):
            waiting.append(referred)
            inlined += len(dumps(referred))
            if inlined > MOST_INLINED_CHARS:
                raise SchemaError(phrase("schema.references_too_large", most=MOST_INLINED_CHARS))


class _Flattener:
    def __init__(self, raw: JsonObject) -> None:
        self.raw = raw
        self.old = is_before_2019(raw.get("$schema"))
        self.addressed: dict[str, Json] = {_BASE: raw}
        self.bases: dict[int, str] = {}
        self.dynamic: list[str] = []
        self.targets: list[Json] = []
        self.numbers: dict[int, int] = {}
        self.count = 0

    def run(self) -> JsonObject:
        self.index(self.raw, _BASE)
        flat = self.convert(self.raw)
        # Converting a target may find more of them, so the list grows while it is read.
        converted = [self.convert(node) if isinstance(node, dict) else node for node in self.targets]
        if converted:
            flat["$defs"] = {str(number): node for number, node in enumerate(converted)}
        return flat

    def index(self, node: JsonObject, base: str) -> None:
        if isinstance(identifier := node.get("$id", node.get("id")), str):
            base, anchor = _joined(base, identifier)
            self.addressed.setdefault(f"{base}#{anchor}" if anchor else base, node)
        for keyword in ("$anchor", "$dynamicAnchor"):
            if isinstance(node.get(keyword), str):
                self.addressed[f"{base}#{node[keyword]}"] = node
        if "$dynamicAnchor" in node or node.get("$recursiveAnchor"):
            self.dynamic.append(node.get("$dynamicAnchor", ""))
        self.bases[id(node)] = base
        for child in children(node):
            self.index(child, base)

    def convert(self, original: JsonObject) -> JsonObject:
        self.count += 1
        if self.count > MOST_SUBSCHEMAS:
            raise SchemaError(phrase("schema.too_many_subschemas", most=MOST_SUBSCHEMAS))
        node = {key: value for key, value in original.items() if key not in _ADDRESSING}
        if self.old and "$ref" in node and original is not self.raw:
            node = {key: value for key, value in node.items() if key in _BESIDE_OLD_REFERENCE}
        node = mapped(upgraded(node), self.convert)
        found = [self.follow(key, node.pop(key), self.bases[id(original)]) for key in _REFERENCES if key in node]
        if len(found) > 1:
            raise SchemaError(phrase("schema.two_references"))
        return {**node, "$ref": found[0]} if found else node

    def follow(self, keyword: str, reference: Json, base: str) -> str:
        if not isinstance(reference, str):
            raise SchemaError(phrase("schema.keyword_not_string", keyword=keyword))
        address, fragment = _joined(base, reference)
        shown = f"{keyword} {reference[:200]}"
        if address not in self.addressed:
            raise SchemaError(phrase("schema.remote_reference", reference=shown))
        if keyword != "$ref" and self.dynamic.count(fragment) > 1:
            raise SchemaError(phrase("schema.ambiguous_reference", reference=shown))
        if fragment and not fragment.startswith("/"):
            node = self.addressed.get(f"{address}#{fragment}")
        else:
            node = _pointed(self.addressed[address], fragment)
        if not isinstance(node, dict | bool):
            raise SchemaError(phrase("schema.dangling_reference", reference=shown))
        if isinstance(node, dict) and id(node) not in self.bases:
            self.index(node, address)
        if id(node) not in self.numbers:
            if len(self.targets) == MOST_TARGETS:
                raise SchemaError(phrase("schema.too_many_definitions", most=MOST_TARGETS))
            self.numbers[id(node)] = len(self.targets)
            self.targets.append(node)
        return f"#/$defs/{self.numbers[id(node)]}"


def _joined(base: str, reference: str) -> tuple[str, str]:
    address, _, fragment = reference.partition("#")
    try:
        return urljoin(base, address) if address else base, unquote(fragment)
    except ValueError:
        raise SchemaError(phrase("schema.bad_uri", reference=reference[:200])) from None


def _pointed(node: Json, pointer: str) -> Json:
    try:
        for step in pointer.split("/")[1:]:
            node = node[int(step) if isinstance(node, list) else step.replace("~1", "/").replace("~0", "~")]
    except (LookupError, TypeError, ValueError):
        return None
    return node

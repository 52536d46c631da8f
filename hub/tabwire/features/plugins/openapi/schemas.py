"""An OpenAPI document's references and schemas, as JSON Schema that stands alone. Nothing is ever fetched."""

from functools import lru_cache
from urllib.parse import unquote

from tabwire.errors import Invalid, SchemaError
from tabwire.messages import phrase
from tabwire.schema import compile_schema
from tabwire.values import Json, JsonObject

_KEPT = {"type", "description", "enum", "const", "default", "format", "required"}
_CHECKS = {
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength", "minItems", "maxItems"),
    *("pattern", "multipleOf", "uniqueItems"),
}
_DEEPEST = 10
_MOST_PARTS = 1_000
"""Past this depth or number, a part of a schema takes any value, and the endpoint is left to check it."""
_MOST_LINKS = 20


class References:
    def __init__(self, document: JsonObject) -> None:
        self._document = document
        self._parts = 0

    def follow(self, value: Json) -> Json:
        """What stands beside a `$ref`, such as a description, is kept."""
        for _ in range(_MOST_LINKS):
            if not isinstance(value, dict) or "$ref" not in value:
                return value
            target, beside = self._target(value["$ref"]), {key: value[key] for key in value if key != "$ref"}
            value = target | beside if isinstance(target, dict) else target
        raise Invalid(phrase("plugins.openapi_circular_ref"))

    def schema(self, value: Json) -> JsonObject:
        self._parts = 0
        return self._schema(value, ())

    def _target(self, ref: str) -> Json:
        if not ref.startswith("#/"):
            raise Invalid(phrase("plugins.openapi_outside_ref", ref=ref[:200]))
        value: Json = self._document
        try:
            for step in unquote(ref).split("/")[1:]:
                value = value[int(step) if isinstance(value, list) else step.replace("~1", "/").replace("~0", "~")]
        except (LookupError, TypeError, ValueError):
            raise Invalid(phrase("plugins.openapi_missing_ref", ref=ref[:200])) from None
        return value

    def _schema(self, value: Json, within: tuple[str | None, ...]) -> JsonObject:
        self._parts += 1
        ref, source = value.get("$ref") if isinstance(value, dict) else None, self.follow(value)
        if not isinstance(source, dict):
            return {}
        if (ref and ref in within) or len(within) > _DEEPEST or self._parts > _MOST_PARTS:
            return {"type": "object"} if source.get("type") == "object" else {}
        within += (ref,)
        schema = {key: part for key, part in source.items() if key in _KEPT or (key in _CHECKS and _usable(key, part))}
        if source.get("additionalProperties") is False and not source.get("properties") and len(within) == 1:
            schema["additionalProperties"] = False  # A body that can hold nothing.
        if not isinstance(schema.get("required"), list):
            schema.pop("required", None)  # In Swagger 2, a parameter is its own schema, and this is its flag.
        if isinstance(properties := source.get("properties"), dict):
            # What only the server sets has no place in a request.
            read_only = {name for name, part in properties.items() if self._is_read_only(part)}
            schema["properties"] = {n: self._schema(p, within) for n, p in properties.items() if n not in read_only}
            schema["required"] = [name for name in schema.get("required", []) if name not in read_only]
        for keyword in ("items", "additionalProperties"):
            if isinstance(source.get(keyword), dict):
                schema[keyword] = self._schema(source[keyword], within)
        # A discriminator lets `oneOf` branches overlap, so the looser keyword is the one that is always right.
        if branches := source.get("anyOf") or source.get("oneOf"):
            schema["anyOf"] = [self._schema(branch, within) for branch in branches]
        for part in source.get("allOf") or []:
            schema = _merged(self._schema(part, within), schema)
        return _modern(schema, nullable=source.get("nullable") is True or source.get("x-nullable") is True)

    def _is_read_only(self, value: Json) -> bool:
        return isinstance(source := self.follow(value), dict) and source.get("readOnly") is True


def _usable(check: str, value: Json) -> bool:
    """One that the hub cannot make, such as a bound beyond 64 bits or another dialect's pattern, is the endpoint's."""
    if check == "pattern":
        return isinstance(value, str) and _compiles(value)
    return isinstance(value, int | float) and abs(value) < 2**63


@lru_cache(4096)
def _compiles(pattern: str) -> bool:
    try:
        return bool(compile_schema({"properties": {"text": {"pattern": pattern}}}, keep=False))
    except SchemaError:
        return False


def _merged(base: JsonObject, own: JsonObject) -> JsonObject:
    merged = base | own
    if "properties" in merged:
        merged["properties"] = own.get("properties", {}) | base.get("properties", {}) | own.get("properties", {})
    merged["required"] = list(dict.fromkeys([*own.get("required", []), *base.get("required", [])]))
    return merged


def _modern(schema: JsonObject, *, nullable: bool) -> JsonObject:
    if not schema.get("required"):
        schema.pop("required", None)
    if "properties" in schema:
        schema.setdefault("type", "object")
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(schema.get(exclusive), bool) and schema.pop(exclusive) and bound in schema:
            schema[exclusive] = schema.pop(bound)
    if schema.get("type") == "string" and "enum" in schema:  # YAML reads an unquoted 2024 as a number.
        schema["enum"] = [str(choice) if type(choice) in (int, float) else choice for choice in schema["enum"]]
    if schema.get("type") == "file":
        return {"type": "string", "format": "binary"}
    if nullable and isinstance(schema.get("type"), str):
        schema["type"] = [schema["type"], "null"]
    return schema

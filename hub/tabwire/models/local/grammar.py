"""Grammars that constrain what the model writes, in the Lark dialect of llguidance."""

from collections.abc import Iterable, Sequence

from tabwire.models.local.notation import Function
from tabwire.schema.structure import mapped
from tabwire.values import Json, JsonObject, dumps

ANYTHING = ""

_MOST_CALLS = 5
_OPTIONS = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": ", "lenient": True}
_SHAPE = frozenset({"type", "enum", "const", "properties", "required", "items", "anyOf"})


def one_of(texts: Iterable[str]) -> str:
    return _lark(" | ".join(map(dumps, texts)))


def name_or(others: Iterable[str], names: Iterable[str]) -> str:
    """The bracket after a name tells it from a longer one. The caller stops there."""
    return _lark(" | ".join([*(rf"{dumps(name)} /\(.*/" for name in names), *map(dumps, others)]))


def calls_or(
    others: Iterable[str], functions: Iterable[Function], handles: Sequence[str], most: int = _MOST_CALLS
) -> str:
    """Calls, one a line, or else one of the `others`."""
    rules: list[str] = []

    def rule(body: str) -> str:
        rules.append(f"r{len(rules)}: {body}")
        return f"r{len(rules) - 1}"

    def argument(key: str, schema: JsonObject) -> str:
        whole = "array" in schema.get("type", ()) or "object" in schema.get("type", ())
        values = [rule(_json(schema)), *(dumps(dumps(handle)) for handle in handles if whole)]
        return f"{dumps(f'{key}=')} ({' | '.join(values)})"

    def call(function: Function) -> str:
        arguments = {key: argument(key, schema) for key, schema in function.parameters.items()}
        body = ' ", " '.join(arguments.pop(key) for key in function.required)
        optional, times = list(arguments.values()), len(arguments)
        if not function.parameters and function.tool.input.get("additionalProperties"):
            optional, times = [f'/[a-zA-Z_][a-zA-Z0-9_]*/ "=" {rule(_json({}))}'], 20
        if optional:  # In any order, since the model follows the request's.
            extra = rule(" | ".join(optional))
            body = f'{body} (", " {extra}){{0,{times}}}' if body else f'({extra} (", " {extra}){{0,{times}}})?'
        return f'{dumps(f"{function.name}(")} {body} ")"'

    any_call = rule(" | ".join(map(call, functions)))
    calls = f'{any_call} ("\\n" {any_call}){{0,{most - 1}}}' if most > 1 else any_call
    return _lark(" | ".join([calls, *map(dumps, others)]), *rules)


def words(opening: str) -> str:
    """One paragraph, in which it cannot tell of a deed of its own or promise one."""
    deed = "(I|[Ww]e)(['\\u2019](ve|ll)| (have|will|just|[a-z]+ed|did|drew|made|put|sent|set|took))"
    return _lark(f"{dumps(opening)} WORDS", rf"WORDS: / \S[^\n]*/ & ~/.* {deed}.*/")


def typed(schema: JsonObject) -> str:
    return _lark(_json(schema))


def _lark(start: str, *rules: str) -> str:
    return "\n".join(["%llguidance {}", f"start: {start}", *rules])


def _json(schema: JsonObject) -> str:
    return f"%json {dumps({**_shape(schema), 'x-guidance': _OPTIONS})}"


def _shape(schema: Json) -> JsonObject:
    """Limits and patterns are left to the gate. Enforced here, they would turn a 15 that is too large into a 1."""
    if not isinstance(schema, dict):
        return {}
    node = {key: value for key, value in mapped(schema, _shape).items() if key in _SHAPE}
    if node.get("enum"):
        return {"enum": node["enum"]}
    if schema.get("format") == "date":
        node["format"] = "date"
    if node.get("properties") and set(node.get("required", ())) <= set(node["properties"]):
        node["additionalProperties"] = False  # A small model that may add keys does not stop adding them.
    return node

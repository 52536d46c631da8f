"""Grammars for constrained decoding. A call is in the JSON form that chat models are trained on."""

from collections.abc import Sequence

from tabwire.models.interface import ToolSpec
from tabwire.schema.structure import mapped
from tabwire.values import Json, JsonObject, dumps

OPENING = '<tool_call>[{"name": "'
ARGUMENTS = '", "arguments": '
NEXT = ', {"name": "'
WORDS = r"answer: /[^\s\x00-\x1f][^\x00-\x08]*/"

_MOST_ASKED = 10
"""Up to this many optional arguments are asked for one by one, null being an answer. Else the model skips some."""
_OPTIONS = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": ", "lenient": True}
_SHAPE = frozenset({"type", "enum", "const", "properties", "required", "items", "anyOf"})


def calls(tools: Sequence[ToolSpec], reply: str, handles: Sequence[str]) -> list[str]:
    """Ever looser grammars for a list of calls, or the name `reply`. The gate validates what they let through."""
    return [_calls(tools, reply, handles, looseness) for looseness in range(4)]


def typed(schema: JsonObject) -> list[str]:
    return [f"answer: {_json(_loosened(schema, looseness) or {'type': 'object'})}" for looseness in range(4)]


def parameters(tool: ToolSpec) -> tuple[JsonObject, JsonObject]:
    """The schemas of the required arguments and of the optional ones."""
    names = tool.input.get("required", ())
    schemas = dict(tool.input.get("properties", {}))
    schemas |= {key: {} for key in names if key not in schemas}
    required: JsonObject = {}
    optional: JsonObject = {}
    for key, schema in schemas.items():
        (required if key in names else optional)[key] = schema if isinstance(schema, dict) else {}
    return required, optional


def _calls(tools: Sequence[ToolSpec], reply: str, handles: Sequence[str], looseness: int) -> str:
    rules: list[str] = []

    def argument(key: str, schema: JsonObject, *others: str) -> str:
        kinds = schema.get("type", ())
        if "array" in kinds or "object" in kinds:
            others += tuple(dumps(dumps(handle)) for handle in handles)
        value = f"v{len(rules)}"
        rules.append(f"{value}: {_json(_loosened(schema, looseness))}")
        return f"{dumps(dumps(key) + ': ')} ({' | '.join([value, *others])})"

    choices = []
    for tool in tools:
        required, optional = parameters(tool)
        slots = [argument(*pair) for pair in required.items()]
        extras = [argument(*pair, '"null"') for pair in optional.items()]
        if len(extras) <= _MOST_ASKED:
            slots, extras = slots + extras, []
        if tool.input.get("additionalProperties") and not slots:
            extras.append(f'/"[a-zA-Z_][a-zA-Z0-9_]*": / {_json({})}')
        body = ' ", " '.join(slots)
        if extras:
            extra = f"e{len(rules)}"
            rules.append(f"{extra}: {' | '.join(extras)}")
            body = f'{body} (", " {extra})*' if body else f'({extra} (", " {extra})*)?'
        choices.append(f'{dumps(tool.name + ARGUMENTS + "{")} {body} "}}" "}}"')
    answer = f'answer: {dumps(reply + chr(34))} | call ({dumps(NEXT)} call)* "]"'
    return "\n".join([answer, f"call: {' | '.join(choices)}", *rules])


def _json(schema: JsonObject) -> str:
    return f"%json {dumps({**schema, 'x-guidance': _OPTIONS})}"


def _loosened(schema: Json, looseness: int) -> JsonObject:
    """0 is the schema itself; 1 drops its patterns and formats; 2 keeps only its shape; 3 is any value."""
    if looseness == 3 or not isinstance(schema, dict):
        return {}
    node = mapped(schema, lambda child: _loosened(child, looseness))
    if looseness == 1:
        node = {key: value for key, value in node.items() if key not in ("pattern", "format")}
    if looseness == 2:
        node = {key: value for key, value in node.items() if key in _SHAPE}
    if node.get("properties") and not node.get("additionalProperties"):
        node["additionalProperties"] = False  # A small model that may add keys does not stop adding them.
    return node

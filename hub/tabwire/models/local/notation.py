"""How tools and calls are written for the model: as `name(key=value)`, which takes half the tokens of JSON."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tabwire.models.interface import ToolCall, ToolSpec
from tabwire.models.local.excerpts import clip
from tabwire.schema.names import without_digest
from tabwire.schema.structure import mapped
from tabwire.values import Json, JsonObject, is_exact, replace_strings

_DECODER = json.JSONDecoder(parse_float=lambda text: float(text) if is_exact(text) else text)
_KEY = re.compile(r"(?:, )?([^=]+)=")
_REPLAYED_CHARS = 400


@dataclass(frozen=True)
class Function:
    name: str
    tool: ToolSpec

    @cached_property
    def parameters(self) -> dict[str, JsonObject]:
        """Their schemas, the required ones first."""
        schemas = self.tool.input.get("properties", {})
        return {key: _in_words(schemas.get(key)) for key in (*self.required, *schemas)}

    @cached_property
    def required(self) -> list[str]:
        return list(self.tool.input.get("required", ()))

    def is_free_text(self, key: str, value: Json) -> bool:
        is_worded = isinstance(value, str) and any(map(str.isalpha, value))
        return is_worded and not self.parameters.get(key, {}).keys() & {"enum", "format", "pattern"}

    @cached_property
    def symbols(self) -> dict[str, str]:
        """The allowed values that are emoji or other symbols, by the names under which the model knows them."""
        return {name: value for value in _allowed(self.tool.input) if (name := _name_of(value)) != value}

    @cached_property
    def summary(self) -> str:
        return f"{self.name}({', '.join(self.parameters)}): {_one_line(self.tool.description)}"

    @cached_property
    def signature(self) -> str:
        heads, notes = [], []
        for key, schema in self.parameters.items():
            heads.append(f"{key}{'' if key in self.required else '?'}: {_type(schema)}")
            if about := schema.get("description") or schema.get("title"):
                notes.append(f"\n  {key}: {_one_line(about)}")
        return f"{self.name}({', '.join(heads)})\n  {_one_line(self.tool.description)}{''.join(notes)}".rstrip()


def arguments_of(call: ToolCall) -> JsonObject:
    """Empty if they are malformed, as another model's may be."""
    arguments: Json = None
    with suppress(ValueError):
        arguments = _DECODER.decode(call["arguments"])
    return arguments if isinstance(arguments, dict) else {}


def written(call: ToolCall, functions: Mapping[str, Function]) -> str:
    function = next((each for each in functions.values() if each.tool.name == call["name"]), None)
    names = {value: name for name, value in function.symbols.items()} if function else {}
    pairs = arguments_of(call).items()
    parts = (f"{key}={clip(as_json(replace_strings(value, names)), _REPLAYED_CHARS)}" for key, value in pairs)
    return f"{function.name if function else without_digest(call['name'])}({', '.join(parts)})"


class Argument(NamedTuple):
    value: Json
    key_span: range
    span: range
    """Where the value stands in the text."""


def functions_for(tools: Sequence[ToolSpec]) -> dict[str, Function]:
    """By the names that the model uses: without an alias's digest, which takes five tokens, if that is clear."""
    shortened = Counter(without_digest(tool.name) for tool in tools)
    names = [name if shortened[name := without_digest(tool.name)] == 1 else tool.name for tool in tools]
    return {name: Function(name, tool) for name, tool in zip(names, tools, strict=True)}


def calls_in(text: str, functions: Mapping[str, Function]) -> Iterator[tuple[Function, dict[str, Argument]]]:
    """One from each line, up to the first line that is not a whole call."""
    start = 0
    with suppress(ValueError):
        while function := functions.get(text[start:].partition("(")[0]):
            at = start + len(function.name) + 1
            arguments: dict[str, Argument] = {}
            while not text.startswith(")", at) and (key := _KEY.match(text, at)):
                value, at = _DECODER.raw_decode(text, key.end())
                spans = range(*key.span(1)), range(key.end(), at)
                arguments.setdefault(key[1], Argument(replace_strings(value, function.symbols), *spans))
            if not text.startswith(")", at):
                return
            yield function, arguments
            start = at + len(")\n")


def as_json(value: Json) -> str:
    """With the spaces that models are used to."""
    return json.dumps(value, ensure_ascii=False)


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _type(schema: Json) -> str:
    if not isinstance(schema, dict):
        return "any"
    if "const" in schema or "enum" in schema:
        return "|".join(map(as_json, schema.get("enum") or [schema.get("const")]))
    if "anyOf" in schema:
        return "|".join(map(_type, schema["anyOf"]))
    if "items" in schema:
        return f"list[{_type(schema['items'])}{_about(schema['items'])}]"
    if properties := schema.get("properties"):
        return "{" + ", ".join(f"{as_json(key)}: {_type(part)}{_about(part)}" for key, part in properties.items()) + "}"
    kind = schema.get("format") or schema.get("type", "any")
    return "|".join(kind) if isinstance(kind, list) else str(kind)


def _about(schema: Json) -> str:
    return f" ({_one_line(schema['description'])})" if isinstance(schema, dict) and schema.get("description") else ""


def _in_words(schema: Json) -> JsonObject:
    """A small model cannot tell emoji apart, so it chooses among their names."""
    if not isinstance(schema, dict):
        return {}
    node = mapped(schema, _in_words)
    return node | {"enum": list(map(_name_of, node["enum"]))} if "enum" in node else node


def _name_of(value: Json) -> Json:
    if isinstance(value, str) and value and unicodedata.category(value[0]) == "So" and not any(map(str.isalnum, value)):
        return " ".join(unicodedata.name(each, "") for each in value if unicodedata.category(each)[0] == "S").lower()
    return value


def _allowed(schema: Json) -> Iterator[str]:
    if isinstance(schema, dict | list):
        for part in schema.values() if isinstance(schema, dict) else schema:
            yield from _allowed(part)
    if isinstance(schema, dict) and isinstance(schema.get("enum"), list):
        yield from (value for value in schema["enum"] if isinstance(value, str))

"""Reading an OpenAPI file. It is someone else's, often generated and large, so it is read quickly and leniently.

A number that the hub cannot hold exactly becomes text, and of two equal keys the last counts. Parsing can be costly, so
it runs in a worker process.
"""

import json
import math
import re

import yaml

from tabwire.errors import Invalid, TooLarge
from tabwire.limits import MIB
from tabwire.messages import phrase
from tabwire.values import Json, JsonObject, is_exact

FILE_BYTES = 32 * MIB

_TAG = "tag:yaml.org,2002:"
_PLAIN_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "float": r"[-+]?(\.[0-9]+|(0|[1-9][0-9]*)(\.[0-9]*)?)([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}


def _number(text: str) -> Json:
    if text.lstrip("+-").isdecimal():
        return int(text) if is_exact(text.removeprefix("+")) else text
    return float(text) if math.isfinite(float(text)) else text


class _Loader(yaml.CSafeLoader):  # type: ignore[misc]
    """OpenAPI is YAML 1.2 with string keys. In the library's 1.1, `NO` would be false and `1:30` a number."""

    yaml_implicit_resolvers = {
        None: [(_TAG + name, re.compile(f"({pattern})$")) for name, pattern in _PLAIN_SCALARS.items()]
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Json:
        self.flatten_mapping(node)
        return {self.construct_scalar(key): self.construct_object(value, deep) for key, value in node.value}


_Loader.add_constructor(_TAG + "float", lambda _, node: _number(node.value))
_Loader.add_constructor(_TAG + "timestamp", lambda _, node: node.value)


def read_document(content: bytes) -> JsonObject:
    if len(content) > FILE_BYTES:
        raise TooLarge(phrase("plugins.openapi_too_large", mib=FILE_BYTES // MIB))
    documents = _values(content)
    if len(documents) != 1 or not isinstance(document := documents[0], dict):
        raise Invalid(phrase("plugins.openapi_not_one_document"))
    if not str(document.get("openapi")).startswith("3") and not str(document.get("swagger")).startswith("2"):
        raise Invalid(phrase("plugins.not_openapi"))
    if not isinstance(document.get("paths"), dict) or not document["paths"]:
        raise Invalid(phrase("plugins.openapi_no_paths"))
    return document


def _values(content: bytes) -> list[Json]:
    """JSON is YAML too, but that reader is slower, and its advice is wrong for JSON."""
    try:
        return [json.loads(content, parse_int=_number, parse_float=_number, parse_constant=str)]
    except (ValueError, RecursionError) as error:
        if isinstance(error, json.JSONDecodeError) and error.doc.lstrip().startswith("{"):
            raise Invalid(phrase("plugins.openapi_not_json", line=error.lineno, problem=error.msg)) from None
    try:
        return [value for value in yaml.load_all(content, _Loader) if value is not None]
    except (yaml.YAMLError, ValueError) as error:
        problem = " ".join(str(error).replace('in "<byte string>",', "at").split())
        raise Invalid(phrase("plugins.openapi_not_yaml", problem=problem)) from None

"""The base class of the hub's pydantic models. It defers their setup work, to keep startup fast."""

import ast
import inspect
import sys
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

from pydantic import BaseModel, ConfigDict, GetJsonSchemaHandler
from pydantic_core import CoreSchema


@dataclass(frozen=True)
class RefersTo:
    """Marks a field that holds a name, or a list of names, so that it is part of the graph of references.

    `kind` is a kind of definition, or "secret", "role", "origin", "tool" (a tool's ref) or "model" (a model's name).
    """

    kind: str
    draft_will_do: bool = False


class Documented(BaseModel):
    """The docstring below a field is its description in JSON Schema.

    pydantic's `use_attribute_docstrings` does that too, but parses the source at import, for a tenth of a second.
    """

    model_config = ConfigDict(defer_build=True)

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: CoreSchema, handler: GetJsonSchemaHandler, /) -> dict[str, Any]:
        schema = handler(core_schema)
        properties = handler.resolve_ref_schema(schema).get("properties", {})
        for model in cls.__mro__[: cls.__mro__.index(Documented)]:
            for name, text in _docstrings(model.__module__).get(model.__name__, {}).items():
                properties.get(cls.model_fields[name].alias or name, {}).setdefault("description", text)
        return schema


@cache
def _docstrings(module: str) -> dict[str, dict[str, str]]:
    """By class and field."""
    found: dict[str, dict[str, str]] = {}
    for model in ast.parse(inspect.getsource(sys.modules[module])).body:
        if isinstance(model, ast.ClassDef):
            for pair in pairwise(model.body):
                match pair:
                    case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                        found.setdefault(model.name, {})[name] = inspect.cleandoc(text)
    return found

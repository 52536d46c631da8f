"""Reading the files of the WebMCP evals format: `evals.json` and `schema.json`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from pydantic import TypeAdapter, ValidationError

from tabwire.core.definitions.base import Kinds
from tabwire.core.definitions.files import faults_in, from_yaml, read_file, refuse
from tabwire.core.pairing.declarations import Command, read_declarations
from tabwire.errors import Invalid, TabwireError
from tabwire.features.evals.spec import Case, Suite
from tabwire.limits import MIB
from tabwire.messages import phrase
from tabwire.protocol.shapes import Problem
from tabwire.values import Json, checked, refuse_inexact

_JSON_BYTES = 32 * MIB


def _no_number(word: str) -> NoReturn:
    raise Invalid(phrase("evals.bad_number", word=word))


def read_json(path: Path) -> Json:
    content = read_file(path, _JSON_BYTES)
    try:
        refuse_inexact(content.decode(errors="replace"))
        return checked(json.loads(content, parse_constant=_no_number))
    except json.JSONDecodeError as error:
        raise Invalid(phrase("evals.not_json", path=path, line=error.lineno, problem=error.msg)) from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Invalid(phrase("evals.not_utf8", path=path, line=line)) from None
    except (RecursionError, ValueError):
        raise Invalid(phrase("evals.too_deep", path=path)) from None
    except TabwireError as error:
        raise Invalid(phrase("evals.bad_file", path=path, error=error)) from None


def read_suite(kinds: Kinds, path: Path) -> Suite:
    """An `evals.json`, or a suite as `tabwire export` writes it."""
    if path.suffix.lower() in (".yaml", ".yml"):
        suite = from_yaml(kinds, read_file(path), str(path))
        if not isinstance(suite, Suite):
            raise Invalid(phrase("evals.not_a_suite", path=path, kind=suite.kind))
        return suite

    def at(place: Sequence[str | int]) -> str:
        inner = ".".join(map(str, place[1:]))
        return f"{path}, case {int(place[0]) + 1}" + (f": {inner}" if inner else "")

    listed = read_json(path)
    if not isinstance(listed, list):
        raise Invalid(phrase("evals.not_cases", path=path))
    try:
        return Suite.model_construct(name=path.stem, cases=TypeAdapter(list[Case]).validate_python(map(_known, listed)))
    except ValidationError as error:
        refuse(faults_in(error, at))
        raise


def _known(case: Json) -> Json:
    """Other tools keep ids and remarks beside a case's fields."""
    if not isinstance(case, dict):
        return case
    fields = {field.alias or name for name, field in Case.model_fields.items()}
    return {key: value for key, value in case.items() if key in fields and (value is not None or key == "expectedCall")}


def read_tools(path: Path, most: int) -> tuple[dict[str, Command], list[Problem]]:
    """The tools as an app's commands, and the problems of those that the hub would refuse."""
    content = read_json(path)
    tools = content.get("tools") if isinstance(content, dict) else content
    if not isinstance(tools, list) or not all(isinstance(tool, dict) for tool in tools):
        raise Invalid(phrase("evals.not_tools", path=path))
    declarations = [
        {
            "name": tool.get("name"),
            "description": tool.get("description") or "",
            "input": tool.get("inputSchema", tool.get("input")),
            "read_only": isinstance(hints := tool.get("annotations"), dict) and hints.get("readOnlyHint") is True,
        }
        for tool in tools
    ]
    return read_declarations(declarations, most)

"""A reference: a name that is written in a definition, and stands for something else. Finding and rewriting them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, reduce
from operator import getitem
from typing import Any, NamedTuple, get_args

from pydantic import BaseModel

from tabwire.documented import RefersTo
from tabwire.values import Json, JsonObject

FieldPath = tuple[str | int, ...]


class Target(NamedTuple):
    """A definition, something of the hub's such as a secret, or one part of either: a plugin's method."""

    kind: str
    name: str
    part: str = ""
    member: str = ""
    """The part's name."""

    def covers(self, other: "Target") -> bool:
        return other == self if self.part else other[:2] == self[:2]


class Reference(NamedTuple):
    target: Target
    path: FieldPath
    start: int = 0
    """Where the name begins in the text at `path`."""
    in_key: bool = False
    """The name is the last step of `path`, and not in the value there."""
    draft_will_do: bool = False
    optional: bool = False
    """Nothing is wrong if the target is missing."""


Renames = Mapping[Target, str]
"""The new name of each target."""

ToolReferences = Callable[[str, FieldPath], Iterable[Reference]]
"""What a tool's ref names. Each toolset has its own way to write one."""


def marked_references(model: BaseModel, of_tool: ToolReferences, path: FieldPath = ()) -> Iterator[Reference]:
    """Those in the fields that are marked `RefersTo`, at any depth."""
    for name, key, mark in _fields_to_search(type(model)):
        if not (value := getattr(model, name)):
            continue
        listed = enumerate(value) if isinstance(value, list) else value.items() if isinstance(value, dict) else None
        for at, each in (((*path, key, step), each) for step, each in listed) if listed else [((*path, key), value)]:
            if mark is None:
                yield from marked_references(each, of_tool, at) if isinstance(each, BaseModel) else ()
            elif mark.kind == "tool":
                # A command that is bound with its declaration needs no page to have been open.
                known = bool(getattr(model, "declared", None))
                yield from (found._replace(optional=True) if known else found for found in of_tool(each, at))
            elif mark.kind == "model":
                yield Reference(Target("provider", each.partition(":")[0], "model", each), at)
            else:
                yield Reference(Target(mark.kind, each), at, draft_will_do=mark.draft_will_do)


@cache
def _fields_to_search(model: type[BaseModel]) -> list[tuple[str, str, RefersTo | None]]:
    """The name of each field that is marked or may hold one that is, its name in a file, and its mark."""
    model.model_rebuild()
    found = []
    for name, field in model.model_fields.items():
        inside = [*field.metadata, *_inside(field.annotation)]
        mark = next((each for each in inside if isinstance(each, RefersTo)), None)
        if mark or _holds_a_mark(inside, set()):
            found.append((name, field.alias or name, mark))
    return found


def _holds_a_mark(annotations: list[Any], seen: set[type]) -> bool:
    for each in annotations:
        if isinstance(each, RefersTo):
            return True
        if isinstance(each, type) and issubclass(each, BaseModel) and each not in seen:
            seen.add(each)
            each.model_rebuild()  # Until then, a field may name its type only as text.
            if any(_holds_a_mark([*f.metadata, *_inside(f.annotation)], seen) for f in each.model_fields.values()):
                return True
    return False


def _inside(annotation: Any) -> list[Any]:
    return [annotation, *(each for argument in get_args(annotation) for each in _inside(argument))]


def texts_in(value: Json, path: FieldPath) -> Iterator[tuple[str, FieldPath]]:
    """Each string of a JSON value, with its path."""
    if isinstance(value, str):
        yield value, path
    elif isinstance(value, list | dict):
        for step, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from texts_in(part, (*path, step))


def rewrite(body: JsonObject, references: Iterable[Reference], renames: Renames) -> None:
    """Write the new names into a definition's body. Text that only looks like a reference is left alone."""
    texts: defaultdict[FieldPath, set[tuple[int, str, str]]] = defaultdict(set)
    keys: defaultdict[FieldPath, dict[str | int, str]] = defaultdict(dict)
    for target, path, start, in_key, *_ in references:
        if (new := renames.get(target)) and in_key:
            keys[path[:-1]][path[-1]] = new
        elif new:
            texts[path].add((start, target.member or target.name, new))
    for path, edits in texts.items():
        holder: Any = reduce(getitem, path[:-1], body)  # type: ignore[arg-type]
        for start, old, new in sorted(edits, reverse=True):
            holder[path[-1]] = holder[path[-1]][:start] + new + holder[path[-1]][start + len(old) :]
    for path in sorted(keys, key=len, reverse=True):  # Last, and the deepest first, since paths lead through keys.
        holder = reduce(getitem, path[:-1], body)  # type: ignore[arg-type]
        holder[path[-1]] = {keys[path].get(key, key): value for key, value in holder[path[-1]].items()}

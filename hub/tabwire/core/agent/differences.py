"""Where two JSON values differ, in the words of JSON Patch, which models read well."""

from collections.abc import Iterator, Sequence

from tabwire.core.tools.variables import redact
from tabwire.values import Json, JsonObject, size_of

_WHOLE_BYTES = 300
"""A part that is no larger is given whole: a changed cell means little without its row."""
_COMPARED_AT_ONCE = 1024


def differences(old: Json, new: Json, secrets: list[Json], path: str = "") -> Iterator[JsonObject]:
    """The steps that make `new` of `old`, in order. `splice` is our own, for a stretch of a long text."""
    if old == new:
        return
    if type(old) is not type(new) or old in secrets or new in secrets or size_of(new) <= _WHOLE_BYTES:
        yield {"op": "replace", "path": path, "value": redact(new, secrets)}
    elif isinstance(new, dict):
        yield from _in_object(old, new, secrets, path)
    elif isinstance(new, list):
        yield from _in_list(old, new, secrets, path)
    else:
        old, new = redact(old, secrets), redact(new, secrets)  # First, or the stretch could hold half of a secret.
        start, old_end, new_end = _differing(old, new)
        yield {"op": "splice", "path": path, "at": start, "removed": old_end - start, "value": new[start:new_end]}


def _in_object(old: JsonObject, new: JsonObject, secrets: list[Json], path: str) -> Iterator[JsonObject]:
    def below(key: str) -> str:
        return f"{path}/{redact(key, secrets).replace('~', '~0').replace('/', '~1')}"

    yield from ({"op": "remove", "path": below(key)} for key in old if key not in new)
    for key, value in new.items():
        if key not in old:
            yield {"op": "add", "path": below(key), "value": redact(value, secrets)}
        elif old[key] != value:
            yield from differences(old[key], value, secrets, below(key))


def _in_list(old: list[Json], new: list[Json], secrets: list[Json], path: str) -> Iterator[JsonObject]:
    start, old_end, new_end = _differing(old, new)
    shared_end = min(old_end, new_end)
    for at in range(start, shared_end):
        if old[at] != new[at]:
            yield from differences(old[at], new[at], secrets, f"{path}/{at}")
    for at in range(shared_end, new_end):
        yield {"op": "add", "path": f"{path}/{at}", "value": redact(new[at], secrets)}
    for at in reversed(range(shared_end, old_end)):
        yield {"op": "remove", "path": f"{path}/{at}"}


def _differing(old: Sequence[Json], new: Sequence[Json]) -> tuple[int, int, int]:
    """Where the two begin to differ, and where in each the ending that they share begins."""
    start = _shared_start(old, new)
    end = _shared_start(old[start:][::-1], new[start:][::-1])
    return start, len(old) - end, len(new) - end


def _shared_start(old: Sequence[Json], new: Sequence[Json]) -> int:
    at, most = 0, min(len(old), len(new))
    for step in (_COMPARED_AT_ONCE, 1):
        while at + step <= most and old[at : at + step] == new[at : at + step]:
            at += step
    return at

"""Validating values within a CPU budget, with error messages that never quote them.

The validator cannot be interrupted, so each costly subschema is wrapped in a budget check: a custom keyword that fails,
and so skips the subschema, once the budget is spent. The work between checks grows with the schema and the value, so
only small ones are validated on the event loop. The rest go to a worker process: see checking.py.
"""

import math
import threading
import time
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

import jsonschema_rs
import orjson
from jsonschema_rs import ValidationError

from tabwire.errors import SchemaError
from tabwire.messages import phrase
from tabwire.schema.patterns import read_pattern
from tabwire.schema.structure import mapped
from tabwire.values import Json, JsonObject, dumps

if TYPE_CHECKING:
    import regex

CPU_SECONDS = 0.5
NOT_JSON = "The arguments are not plain JSON, or are nested too deeply."

_QUICK_SECONDS = 0.004
_QUICK_STEPS = 400_000
"""The limit for a quick check, in subschemas multiplied by parts of the value."""
_QUICK_KEY_SHARE = 50
_BYTES_A_STEP = 64
_BYTES_A_PATTERN_STEP = 200
_FREE_WEIGHT = 32
_EXPLAINED_BYTES = 20_000
_EXPLAINED_WEIGHT = 2_000
_MOST_PROBLEMS = 8
_BACKTRACKING_KEY_CHARS = 2_000
_KEY_STEPS = 50_000_000
_COSTLY = {"$ref", "patternProperties", "uniqueItems", "multipleOf", "unevaluatedProperties", "unevaluatedItems"}
_NO_FORM = "the value fits none of the allowed forms, or more than one where only one may fit"
_TOO_COSTLY = (
    f"The arguments take too long to check against the schema: the limit is {CPU_SECONDS} s of CPU. "
    "Send shorter or less deeply nested ones."
)
_PATTERNS = jsonschema_rs.FancyRegexOptions(backtrack_limit=20_000, size_limit=16 << 20)


class _Budget(threading.local):
    deadline = 0.0
    weight = 0.0
    spent = False
    quick = False

    def start(self, weight: float = math.inf, *, quick: bool = False) -> None:
        self.deadline, self.weight, self.spent, self.quick = 0, weight, False, quick

    @property
    def seconds(self) -> float:
        return _QUICK_SECONDS if self.quick else CPU_SECONDS

    def overdue(self) -> bool:
        """The clock starts when it is first read, since most checks never need it."""
        now = time.thread_time()
        self.deadline = self.deadline or now + self.seconds
        return now > self.deadline

    def charge(self, weight: int) -> None:
        self.weight -= weight
        if self.spent or self.weight < 0 or self.overdue():
            self.spent = True
            raise ValueError(_TOO_COSTLY)


_budget = _Budget()


class _BudgetCheck:
    def __init__(self, parent: JsonObject, terms: list[int], path: list[str | int]) -> None:
        self.weight, self.most_key_chars = terms

    def validate(self, instance: Json) -> None:
        if self.most_key_chars and isinstance(instance, dict):
            most = self.most_key_chars / _QUICK_KEY_SHARE if _budget.quick else self.most_key_chars
            _budget.spent |= sum(map(len, instance)) > most
        _budget.charge(self.weight)


class _Pattern:
    """`pattern`, on an engine that can be given a timeout."""

    def __init__(self, parent: JsonObject, source: str, path: list[str | int]) -> None:
        self.source = source
        self.search = _regex(source).search

    def validate(self, instance: Json) -> None:
        if not isinstance(instance, str):
            return
        _budget.charge(0)
        try:
            found = self.search(instance, timeout=_budget.seconds / 2)
        except (TimeoutError, MemoryError):
            _budget.spent, found = True, None
        if not found:
            raise ValueError(f'the value does not match "{self.source}"')


_patterns: "WeakValueDictionary[str, regex.Pattern[str]]" = WeakValueDictionary()
"""A compiled pattern can be large, so it is shared, and kept only while a validator uses it."""


def _regex(source: str) -> "regex.Pattern[str]":
    import regex

    try:
        return _patterns.get(source) or _patterns.setdefault(
            source, regex.compile(read_pattern(source).for_python, cache_pattern=False)
        )
    except (regex.error, RecursionError, OverflowError, ValueError) as error:
        raise SchemaError(phrase("schema.bad_pattern", pattern=source[:200], error=error)) from None


class _NoMatch:
    def __init__(self, parent: JsonObject, value: Json, path: list[str | int]) -> None: ...

    def validate(self, instance: Json) -> None:
        raise ValueError(_NO_FORM)


_KEYWORDS: dict[str, Json] = {"tabwire:toll": _BudgetCheck, "tabwire:pattern": _Pattern, "tabwire:none": _NoMatch}


def refuse_invalid(flat: JsonObject) -> None:
    try:
        jsonschema_rs.meta.validate(flat)
    except ValidationError as error:
        place = "/".join(map(str, error.instance_path))
        raise SchemaError(phrase("schema.invalid_at", place=place, problem=error.message[:300])) from None


class Validator:
    def __init__(self, flat: JsonObject) -> None:
        self._flat = flat
        _budget.start()
        compiler, began = _BudgetCompiler(terse=True), time.thread_time()
        self._terse = compiler.compile(flat)
        self._slow_to_compile = time.thread_time() - began > _QUICK_SECONDS * 5
        self._steps = compiler.steps
        self.pattern_bytes = compiler.pattern_steps * _BYTES_A_PATTERN_STEP
        """Roughly the memory that its compiled patterns take."""

    @cached_property
    def _thorough(self) -> jsonschema_rs.Validator:
        return _BudgetCompiler(terse=False).compile(self._flat)

    def problem(self, value: Json, *, quick: bool = False) -> str | None:
        """A quick check raises TimeoutError rather than take more than a few milliseconds."""
        if quick and _parts(value) * self._steps > _QUICK_STEPS:
            raise TimeoutError
        _budget.start(quick=quick)
        first = None
        try:
            self._terse.validate(value)
        except ValidationError as error:
            first = error
        except ValueError:
            return NOT_JSON
        if quick and (_budget.spent or (first and self._slow_to_compile)):
            raise TimeoutError
        if _budget.spent:
            return _TOO_COSTLY
        if first is None:
            return None
        sentences = list(dict.fromkeys(_sentences(self._every_error(value) or [first])))
        more = len(sentences) - _MOST_PROBLEMS
        return "; ".join(sentences[:_MOST_PROBLEMS]) + (f"; and {more} more." if more > 0 else ".")

    def _every_error(self, value: Json) -> list[ValidationError]:
        """Errors are built eagerly, each with a copy of its value, so only a small value gets them all."""
        try:
            if len(orjson.dumps(value)) > _EXPLAINED_BYTES:
                return []
        except orjson.JSONEncodeError:
            return []
        validator = self._thorough
        _budget.start(_EXPLAINED_WEIGHT, quick=_budget.quick)
        errors = list(validator.iter_errors(value))
        if _budget.quick and _budget.spent and _budget.weight >= 0:
            raise TimeoutError
        return [] if _budget.spent else errors


def _parts(value: Json) -> int:
    """Roughly how many steps one subschema can take over the value."""
    try:
        text = orjson.dumps(value)
    except orjson.JSONEncodeError:
        raise TimeoutError from None
    return 1 + text.count(b",") + text.count(b"[") + text.count(b"{") + len(text) // _BYTES_A_STEP


class _BudgetCompiler:
    """Compiles a flat schema with budget checks.

    A terse validator does not collect the errors of a union's branches. A thorough one does, so it checks the budget at
    every subschema.
    """

    def __init__(self, *, terse: bool) -> None:
        self.terse = terse
        self.weight = 0
        self.steps = 0
        """The weight of the whole schema."""
        self.pattern_steps = 0
        self.patterns: list[object] = []
        """Holds the compiled patterns until the validator does."""

    def compile(self, flat: JsonObject) -> jsonschema_rs.Validator:
        root = self.with_checks({key: value for key, value in flat.items() if key != "$defs"})
        definitions = mapped({"$defs": flat.get("$defs", {})}, self.with_checks)
        try:
            return _compiled(root | definitions)
        except ValueError as error:
            raise SchemaError(phrase("schema.invalid", problem=str(error).splitlines()[0][:300])) from None

    def with_checks(self, original: JsonObject) -> JsonObject:
        before = self.weight
        node = mapped({key: value for key, value in original.items() if key not in _KEYWORDS}, self.with_checks)
        own = 1 + (len(node.get("enum", ())) + len(node.get("required", ()))) // 8
        self.weight += own
        self.steps += own + sum(map(len, node.get("dependentRequired", {}).values()))
        if "pattern" in node:
            node["tabwire:pattern"] = source = node.pop("pattern")
            self.patterns.append(_regex(source))
            self.pattern_steps += read_pattern(source).size
            self.check_deadline()
        most_key_chars = self.translate_key_patterns(node) if node.get("patternProperties") else 0
        for union in ("anyOf", "oneOf") if self.terse else ():
            if union in node:
                node["allOf"] = [*node.get("allOf", []), {"if": {union: node.pop(union)}, "else": {"tabwire:none": 1}}]

        weight = self.weight - before
        if self.terse and weight <= _FREE_WEIGHT and not node.keys() & _COSTLY:
            return node
        self.weight = before + 1
        return {"if": {"tabwire:toll": [weight, most_key_chars]}, "then": node, "else": False}

    def translate_key_patterns(self, node: JsonObject) -> int:
        """Translate `patternProperties`, which run with no timeout. Returns the key length that is safe for them."""
        patterns = {source: read_pattern(source) for source in node["patternProperties"]}
        for source, pattern in patterns.items():
            try:
                _compiled({"patternProperties": {pattern.for_rust: False}}).is_valid({"a": 1})
            except ValueError:
                raise SchemaError(phrase("schema.bad_or_large_pattern", pattern=source[:200])) from None
            self.check_deadline()
        node["patternProperties"] = {patterns[key].for_rust: child for key, child in node["patternProperties"].items()}
        size = sum(pattern.size for pattern in patterns.values())
        self.pattern_steps += size
        most = 1 + _KEY_STEPS // (1 + size)
        return min(most, _BACKTRACKING_KEY_CHARS) if any(each.backtracks for each in patterns.values()) else most

    def check_deadline(self) -> None:
        if self.terse and _budget.overdue():
            raise SchemaError(phrase("schema.patterns_too_large"))


def _compiled(schema: JsonObject) -> jsonschema_rs.Validator:
    return jsonschema_rs.Draft202012Validator(
        schema, offline=True, mask="the value", validate_formats=False, pattern_options=_PATTERNS, keywords=_KEYWORDS
    )


def _sentences(errors: Iterable[ValidationError]) -> Iterator[str]:
    for error in errors:
        kind = error.kind
        place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error.instance_path)
        label = f"{place.removeprefix('.')[:200]}: " if place else ""
        if isinstance(kind, jsonschema_rs.ValidationErrorKind.AnyOf | jsonschema_rs.ValidationErrorKind.OneOfNotValid):
            # A branch for another type altogether is not the one that was meant.
            depth = len(error.instance_path)
            near = [
                branch
                for branch in kind.context
                if not any(each.kind.name == "type" and len(each.instance_path) == depth for each in branch)
            ]
            forms = list(dict.fromkeys(" and ".join(list(_sentences(branch))[:3]) for branch in near or kind.context))
            yield forms[0] if len(forms) == 1 else f"{label}no allowed form fits ({' | '.join(forms)[:600]})"
        elif isinstance(kind, jsonschema_rs.ValidationErrorKind.Enum):
            yield f"{label}the value is not one of {dumps(kind.options)[:600]}"
        else:
            yield label + error.message[:400]

"""A schema that has been checked and is ready to use."""

import threading
from collections import OrderedDict
from functools import cached_property
from weakref import WeakValueDictionary

import orjson

from tabwire.errors import Invalid, SchemaError, TooLarge
from tabwire.limits import MIB, NESTING
from tabwire.messages import phrase
from tabwire.schema.names import key_aliases, rename_keys
from tabwire.schema.parameters import added, removed
from tabwire.schema.portable import aliased, may_be_object, property_keys, simplify
from tabwire.schema.reading import read_loosely
from tabwire.schema.references import flatten, refuse_runaway_references
from tabwire.schema.structure import descendants
from tabwire.schema.validation import Validator, refuse_invalid
from tabwire.values import Json, JsonObject, checked, dumps

LARGEST_SCHEMA = MIB

_CACHED_SCHEMAS = 4096
_CACHED_BYTES = 8 * MIB
_CACHED_VARIANTS = 16


class Schema:
    """Made by `compile_schema`. Instances are shared, so treat all that they give as read-only."""

    def __init__(self, raw: JsonObject) -> None:
        self.raw = raw
        self._flat = flatten(raw)
        refuse_invalid(self._flat)
        refuse_runaway_references(self._flat)
        if not may_be_object(self._flat, self._flat):
            raise SchemaError(phrase("schema.arguments_not_object"))
        self._validator = Validator(self._flat)
        self._variants: dict[frozenset[str] | str, Schema] = {}

    def problem(self, value: Json) -> str | None:
        """What is wrong with `value`, if anything. It names fields and never quotes their values.

        This can take long. For a value or a schema from outside, use `checking.find_problem`.
        """
        return self._validator.problem(value)

    def quick_problem(self, value: Json) -> str | None:
        """The same, but it raises TimeoutError rather than take more than a few milliseconds."""
        return self._validator.problem(value, quick=True)

    @property
    def pattern_bytes(self) -> int:
        return self._validator.pattern_bytes

    @property
    def parameters(self) -> dict[str, JsonObject]:
        """Each top-level parameter under its real name, with a simplified schema that stands alone."""
        parameters: dict[str, JsonObject] = self.simple["properties"]
        return parameters

    @cached_property
    def required(self) -> tuple[str, ...]:
        return tuple(self.simple.get("required", ()))

    @cached_property
    def takes_files(self) -> bool:
        return any(node.get("format") == "binary" for node in descendants(self._flat))

    @cached_property
    def portable(self) -> JsonObject:
        """The schema as a model is shown it. Pass the model's arguments through `restore`."""
        return aliased(self.simple, self._aliases) if self._aliases else self.simple

    def restore(self, arguments: Json) -> Json:
        """Give aliased keys their real names back."""
        if not self._aliases:
            return arguments
        return rename_keys(arguments, {alias: key for key, alias in self._aliases.items()})

    def read_loosely(self, arguments: JsonObject) -> JsonObject:
        """A model's arguments, with those that can mean only one thing read so, such as "12" for an integer."""
        return read_loosely(self._flat, arguments)

    def without(self, names: frozenset[str]) -> "Schema":
        """The schema that is left for the model when these top-level parameters are overridden."""
        if not names:
            return self
        return self._variants.get(names) or self._remember(names, removed(self._flat, names))

    def plus(self, name: str, subschema: Json) -> "Schema":
        """The schema with one more optional top-level parameter."""
        key = dumps([name, subschema])
        return self._variants.get(key) or self._remember(key, added(self._flat, name, subschema))

    @cached_property
    def simple(self) -> JsonObject:
        """The portable schema under its real keys."""
        return simplify(self._flat)

    @cached_property
    def _aliases(self) -> dict[str, str]:
        return key_aliases(property_keys(self.simple))

    def _remember(self, key: frozenset[str] | str, changed: JsonObject) -> "Schema":
        if len(self._variants) >= _CACHED_VARIANTS:
            self._variants.clear()
        # Flattening drops the definitions that only a removed parameter used.
        self._variants[key] = variant = Schema(flatten(changed))
        return variant


class _Cache:
    """An LRU cache by schema text. Errors are cached too, since a page declares its commands at each reconnect."""

    def __init__(self) -> None:
        self.entries: OrderedDict[bytes, Schema | str] = OrderedDict()
        self.in_use: WeakValueDictionary[bytes, Schema] = WeakValueDictionary()
        self.size = 0
        self.lock = threading.Lock()

    def get(self, text: bytes, *, keep: bool) -> Schema | str:
        with self.lock:
            if text in self.entries:
                self.entries.move_to_end(text)
                return self.entries[text]
        entry = self.in_use.get(text) or _compile(text)
        with self.lock:
            if isinstance(entry, Schema):
                self.in_use[text] = entry
                if not keep:
                    return entry
            self.size += 0 if text in self.entries else len(text)
            self.entries[text] = entry
            while self.size > _CACHED_BYTES or len(self.entries) > _CACHED_SCHEMAS:
                self.size -= len(self.entries.popitem(last=False)[0])
        return entry


_cache = _Cache()


def compile_schema(raw: Json, *, keep: bool = True) -> Schema:
    """Check a declared schema, or raise `SchemaError` with the reason. `None` means no arguments.

    Without `keep`, it stays in memory only for as long as the caller holds it.
    """
    if raw is True:
        raw = {}
    elif raw is None:
        raw = {"type": "object", "properties": {}}
    if not isinstance(raw, dict):
        raise SchemaError(phrase("schema.not_an_object"))
    try:
        text = orjson.dumps(raw)
    except orjson.JSONEncodeError as error:
        raise SchemaError(phrase("schema.not_json", error=error)) from None
    if len(text) > LARGEST_SCHEMA:
        raise SchemaError(phrase("schema.too_large", mib=LARGEST_SCHEMA // MIB))
    entry = _cache.get(text, keep=keep)
    if isinstance(entry, str):
        raise SchemaError(entry)
    return entry


def _compile(text: bytes) -> Schema | str:
    try:
        return Schema(checked(orjson.loads(text)))
    except TooLarge:
        return f"The schema is nested too deeply: more than {NESTING} levels."
    except Invalid as error:
        return str(error)

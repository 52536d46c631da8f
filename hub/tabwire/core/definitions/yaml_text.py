"""YAML as plain JSON values, within limits, and the line on which each part of a value stands."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, StreamMark
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from tabwire.core.definitions.yaml_quick import ordinary_documents
from tabwire.errors import Invalid, TooLarge
from tabwire.limits import MIB, NESTING
from tabwire.messages import phrase
from tabwire.values import Json, JsonObject

FILE_BYTES = 2 * MIB

_TAG = "tag:yaml.org,2002:"
_TEXT = {f"{_TAG}{name}" for name in ("str", "timestamp", "value", "merge")}
_LITERAL = {f"{_TAG}{name}" for name in ("null", "bool", "int", "float")}
_MAY_BE_LITERAL = re.compile(r"[-+.\d]\S*|\S{0,5}")
"""Any other scalar is text, since `false` is the longest word that is not."""
_EXPANSION = 200_000
"""What aliases may add to a file, in values and characters."""
_SLIPS = {
    b"\t": "Indent with spaces, not tabs.",
    b"\xc2\xa0": "This line or the one before has a no-break space. Type an ordinary one.",
    b"```": "Remove the Markdown fence.",
}


@dataclass(frozen=True, slots=True)
class Document:
    file: str
    value: Json
    find_node: Callable[[], Node]
    """Nodes are slow to make, and are needed only for a message."""

    def at(self, path: Sequence[str | int]) -> str:
        """The file, line and path of a part, for a message. A part that is missing has its parent's line."""
        node = self.find_node()
        line, found = node.start_mark.line, []
        for number, step in enumerate(path, 1):
            if isinstance(node, SequenceNode) and isinstance(step, int) and step < len(node.value):
                node = node.value[step]
                line = node.start_mark.line
            elif isinstance(node, MappingNode) and (pairs := [pair for pair in node.value if pair[0].value == step]):
                line, node = pairs[0][0].start_mark.line, pairs[0][1]
            elif number < len(path):
                continue  # The name of a union's branch, which is no part of the file.
            found.append(str(step))
        return f"{self.file}, line {line + 1}" + (f": {'.'.join(found)}" if found else "")


def read_yaml(file: str, content: bytes) -> list[Document]:
    """The documents that are not empty."""
    if len(content) > FILE_BYTES:
        raise TooLarge(phrase("definition.file_too_large", file=file, mib=FILE_BYTES // MIB))
    in_full = cache(partial(_read_in_full, file, content))
    try:
        values = ordinary_documents(content, _plain)
    except Invalid:
        values = None  # Reading it in full gives the line.
    if values is None:
        values = [value for value, _ in in_full()]

    def node(number: int) -> Node:
        return in_full()[number][1]

    return [Document(file, value, partial(node, at)) for at, value in enumerate(values) if value is not None]


@lru_cache(maxsize=1_024)
def _plain(text: str) -> Json:
    """The value of a scalar without quotes."""
    if not _MAY_BE_LITERAL.fullmatch(text):
        return text
    yaml = YAML(typ="safe", pure=True)
    tag = yaml.resolver.resolve(ScalarNode, text, (True, False))
    return _Reader("", yaml, len(text) + 1).value(ScalarNode(tag, text, StreamMark("", 0, 0, 0)), 0)


def _read_in_full(file: str, content: bytes) -> list[tuple[Json, Node]]:
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = NESTING
    reader = _Reader(file, yaml, 2 * len(content) + _EXPANSION)
    try:
        return [(reader.value(node, 0), node) for node in yaml.compose_all(content)]
    except MaxDepthExceededError as error:
        raise TooLarge(phrase("yaml.too_deep", file=file, line=error.problem_mark.line + 1, most=NESTING)) from None
    except MarkedYAMLError as error:
        line = (error.problem_mark or error.context_mark).line + 1
        near = b"".join(content.splitlines()[max(line - 2, 0) : line])
        fix = next((f" {advice}" for sign, advice in _SLIPS.items() if sign in near), "")
        raise Invalid(phrase("yaml.invalid", file=file, line=line, problem=error.problem, fix=fix)) from None
    except ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        cause = "it has a control character" if error.encoding == "unicode" else "it is not UTF-8. Save it as UTF-8"
        raise Invalid(phrase("yaml.unreadable", file=file, line=line, cause=cause)) from None
    except AssertionError:  # How the library refuses a %YAML directive.
        raise Invalid(phrase("yaml.version", file=file)) from None


class _Reader:
    def __init__(self, file: str, yaml: YAML, budget: int) -> None:
        self._file = file
        self._yaml = yaml
        self._budget = budget

    def value(self, node: Node, depth: int) -> Json:
        self._budget -= 1 + (len(node.value) if isinstance(node, ScalarNode) else 0)
        if self._budget < 0 or depth > NESTING:
            raise TooLarge(phrase("yaml.alias_expansion", where=self._at(node)))
        if isinstance(node, SequenceNode):
            return [self.value(item, depth + 1) for item in node.value]
        if isinstance(node, MappingNode):
            return self._mapping(node, depth)
        if node.tag in _TEXT:
            return self._text(node)
        try:
            value = self._yaml.constructor.construct_object(node) if node.tag in _LITERAL else math.nan
        except (ValueError, KeyError, IndexError):
            value = math.nan
        if not (math.isfinite(value) if isinstance(value, float) else -(2**63) <= (value or 0) < 2**64):
            raise Invalid(phrase("yaml.bad_scalar", where=self._at(node)))
        return value

    def _mapping(self, node: Node, depth: int) -> JsonObject:
        own: JsonObject = {}
        merged: JsonObject = {}
        for key, part in node.value:
            if not isinstance(key, ScalarNode):
                raise Invalid(phrase("yaml.key_not_text", where=self._at(key)))
            value = self.value(part, depth + 1)
            self._budget -= len(key.value)
            if key.tag == f"{_TAG}merge":
                for other in value if isinstance(value, list) else [value]:
                    if not isinstance(other, dict):
                        raise Invalid(phrase("yaml.bad_merge", where=self._at(key)))
                    merged = other | merged
            elif (name := self._text(key)) in own:
                raise Invalid(phrase("yaml.duplicate_key", where=self._at(key), name=name[:100]))
            else:
                own[name] = value
        return merged | own

    def _text(self, node: Node) -> str:
        try:  # JSON writes an emoji as two escapes, which the library leaves apart.
            return str(node.value.encode("utf-16", "surrogatepass").decode("utf-16"))
        except UnicodeDecodeError:
            raise Invalid(phrase("yaml.lone_surrogate", where=self._at(node))) from None

    def _at(self, node: Node) -> str:
        return f"{self._file}, line {node.start_mark.line + 1}"

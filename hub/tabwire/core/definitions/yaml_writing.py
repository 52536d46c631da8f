"""Writing a value as YAML that is pleasant to read and to compare."""

import io
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.representer import SafeRepresenter

from tabwire.values import Json

_ESCAPED = re.compile(r"^\s|[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
"""Text that would not survive a round trip as a plain or a block scalar."""
_TRUE_OR_FALSE_TO_OLDER_READERS = {"y", "n", "yes", "no", "on", "off"}
_WORDS = re.compile(r"[A-Za-z][\w,./;()'-]*(?::[\w/]+)?(?: [\w,./;()'-]+)*", re.ASCII)
_HAS_A_MEANING = {"true", "false", "null", *_TRUE_OR_FALSE_TO_OLDER_READERS}
_LONGEST_KEY = 100
_END = "end: 0\n"


def write_yaml(value: Json) -> str:
    """The library is slow, so it is given only the keys and scalars that need care.

    libyaml is quick, but writes any text that has an emoji on one line, in escapes.
    """
    return "".join(_lines(value, "")) if value and isinstance(value, dict) else write_in_full(value)


def _lines(holder: dict[str, Json] | list[Json], indent: str) -> Iterator[str]:
    for key, value in holder.items() if isinstance(holder, dict) else ((None, item) for item in holder):
        if key is not None and not (_is_plain(key) and len(key) < _LONGEST_KEY):
            yield _indented(_entry(key, value), indent)
        elif value and isinstance(value, dict | list):
            inner = "".join(_lines(value, f"{indent}  "))
            yield f"{indent}- {inner[len(indent) + 2 :]}" if key is None else f"{indent}{key}:\n{inner}"
        else:
            yield f"{indent}{'-' if key is None else f'{key}:'} {_scalar(value, indent)}"


def _scalar(value: Json, indent: str) -> str:
    if isinstance(value, dict | list) or type(value) is int or (isinstance(value, str) and _is_plain(value)):
        return f"{value}\n"
    first, _, rest = _written(value if isinstance(value, str) else (repr(value), value)).partition("\n")
    return f"{first}\n{_indented(rest, indent)}"


def _is_plain(text: str) -> bool:
    return bool(_WORDS.fullmatch(text)) and text.lower() not in _HAS_A_MEANING


@lru_cache(maxsize=1_024)
def _written(scalar: str | tuple[str, Json]) -> str:
    """What is not text comes with its `repr`, which tells 0.0 from -0.0 and from False."""
    return _entry("a", scalar if isinstance(scalar, str) else scalar[1]).removeprefix("a: ")


def _entry(key: str, value: Json) -> str:
    """With another after it, the library adds no mark for the end of a document."""
    return write_in_full({key: value, "end": 0}).removesuffix("...\n").removesuffix(_END)


def _indented(text: str, indent: str) -> str:
    return re.sub(r"(?m)^(?=.)", indent, text)


class _Readable(SafeRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def text(self, data: str) -> Any:
        quoted = _ESCAPED.search(data) or data.lower() in _TRUE_OR_FALSE_TO_OLDER_READERS
        return self.represent_scalar("tag:yaml.org,2002:str", data, '"' if quoted else "|" if "\n" in data else None)


_Readable.add_representer(str, _Readable.text)


def write_in_full(value: Json) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.Representer = _Readable
    yaml.default_flow_style, yaml.sort_base_mapping_type_on_output, yaml.width = False, False, 2**30  # type: ignore[assignment]
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(value, text)
    return text.getvalue()

"""Reading ordinary YAML with libyaml's parser, which is some twenty times as fast as the one that `yaml_text` uses.

libyaml knows only YAML 1.1. So it is given only what the two versions read alike, and gives no meaning to a scalar.
"""

import re
from collections.abc import Callable
from typing import Any

from tabwire.limits import NESTING
from tabwire.values import Json

_READ_OTHERWISE = re.compile(rb"\t|\x00|\xc2\x85|\xe2\x80[\xa8\xa9]|.\xef\xbb\xbf|(?:^|[\r\n])%", re.DOTALL)
"""Tabs, UTF-16, what only 1.1 takes for a line break, a late byte order mark, and directives."""
_NO_KEY: Any = object()


def ordinary_documents(content: bytes, plain: Callable[[str], Json]) -> list[Json] | None:
    """Each document's value, or None if the file has a fault, or anything but mappings, lists and untagged scalars.

    `plain` gives the value of a scalar without quotes.
    """
    import yaml

    if not yaml.__with_libyaml__ or _READ_OTHERWISE.search(content):
        return None
    documents: list[Json] = []
    holder: Any = documents
    key, in_flow = _NO_KEY, False
    outer: list[tuple[Any, Any, bool]] = []
    try:
        for event in iter(yaml.CBaseLoader(content).get_event, None):
            kind = type(event)
            if kind is yaml.ScalarEvent:
                value = event.value
                if event.anchor or event.tag or not (event.style or _is_plain(value, in_flow)):
                    return None
                if key is _NO_KEY and type(holder) is dict:
                    if (key := value) in holder:
                        return None
                    continue
                value = value if event.style else plain(value)
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                if event.anchor or event.tag or len(outer) >= NESTING - 2 or (key is _NO_KEY and type(holder) is dict):
                    return None
                outer.append((holder, key, in_flow))
                holder, key, in_flow = {} if kind is yaml.MappingStartEvent else [], _NO_KEY, event.flow_style
                continue
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                value, (holder, key, in_flow) = holder, outer.pop()
            elif kind is yaml.AliasEvent:
                return None
            else:
                continue
            if key is _NO_KEY:
                holder.append(value)
            else:
                holder[key], key = value, _NO_KEY
    except yaml.YAMLError:
        return None
    return documents


def _is_plain(text: str, in_flow: bool) -> bool:
    """Between brackets, the versions differ on a leading `:` or `?`, which leaves libyaml with an empty scalar."""
    return text != "<<" and (bool(text) or not in_flow)

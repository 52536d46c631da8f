"""Names of tools and properties: titles for people, and stable aliases for the names that a provider would refuse."""

import hashlib
import re
from collections.abc import Container, Mapping

from tabwire.values import Json
from tabwire.words import without_accents

_LONGEST = 64
_NAME = re.compile(r"[a-zA-Z][a-zA-Z0-9_]{0,63}")
_WORD_BREAK = re.compile(r"[_-]|(?<=[a-z])(?=[A-Z])")
_KEY = re.compile(r"[a-zA-Z0-9_.-]{1,64}")


def title_of(name: str, title: str | None = None) -> str:
    """The title, or else the name as words: `draw_circle` and `drawCircle` become "Draw circle"."""
    return title or _WORD_BREAK.sub(" ", name).strip().capitalize() or name


def portable_name(name: str, taken: Container[str]) -> str:
    """The name under which a model sees a tool."""
    return _free(name if _NAME.fullmatch(name) else _alias(name, "tool"), taken)


def without_digest(name: str) -> str:
    """An alias for reading: `add_line_1ba464`, which stands for `add-line`, becomes `add_line`."""
    return re.sub(r"_(?=[a-f]*\d)[0-9a-f]{6}$", "", name)


def key_aliases(keys: set[str]) -> dict[str, str]:
    """An alias for each of `keys` that needs one."""
    aliases: dict[str, str] = {}
    taken = set(keys)
    for key in sorted(key for key in keys if not _KEY.fullmatch(key)):
        aliases[key] = _free(_alias(key, "key"), taken)
        taken.add(aliases[key])
    return aliases


def rename_keys(value: Json, names: Mapping[str, str]) -> Json:
    """A copy with keys renamed at every depth. A key whose new name is there already stays, so nothing is lost."""
    if isinstance(value, list):
        return [rename_keys(item, names) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        names[key] if key in names and names[key] not in value else key: rename_keys(item, names)
        for key, item in value.items()
    }


def _alias(name: str, filler: str) -> str:
    # The digest tells `a.b` from `a-b` and `a_b`, whichever of them is declared first.
    digest = hashlib.blake2b(name.encode(errors="surrogatepass"), digest_size=3).hexdigest()
    unaccented = without_accents(name)
    words = re.findall(r"[a-zA-Z0-9]+", unaccented)
    if not words or words[0][0].isdigit():
        words.insert(0, filler)
    return _suffixed("_".join(words), digest)


def _free(name: str, taken: Container[str]) -> str:
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = _suffixed(name, str(number))
    return candidate


def _suffixed(stem: str, suffix: str) -> str:
    return f"{stem[: _LONGEST - len(suffix) - 1]}_{suffix}"

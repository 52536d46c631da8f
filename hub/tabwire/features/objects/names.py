"""A name for a title, and a title for a name."""

import re
import unicodedata
from collections.abc import Collection


def name_for(text: str, taken: Collection[str], fallback: str) -> str:
    """A variable's name that is like the text and is not taken."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    stem = re.sub(r"[^a-z0-9]+", "_", plain).strip("_")[:56] or fallback
    stem = stem if stem[0].isalpha() else f"{fallback}_{stem}"[:56]
    names = (stem if number == 1 else f"{stem}_{number}" for number in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)


def title_of(name: str, title: str) -> str:
    return title or name.replace("_", " ").replace("-", " ").capitalize()

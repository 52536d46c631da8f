"""Documents as sections with locations, and chunking them to fit an embedding model."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

# From the best place to cut to the worst. Each matches no text, so that the pieces join up again.
_CUTS = [
    re.compile(pattern)
    for pattern in (r"(?<=\n\n)", r"(?<=[.!?]\s)|(?<=[。！？])", r"(?<=\n)", r"(?<=[\s，、；])", r"(?<=.)")
]
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\xad\u200b\ufeff\ufffe\ud800-\udfff]")
# PDFs give ligatures for letters, and radicals for the Chinese characters that look the same. No search finds those.
_LOOKALIKE = re.compile("[\u2f00-\u2fd5\ufb00-\ufb06]")


@dataclass(frozen=True)
class Section:
    location: str
    """For a citation: "page 3", "Returns > Refunds", "Orders, rows 2 to 9"; or "" where there is nothing to say."""
    text: str


@dataclass(frozen=True)
class Link:
    url: str
    text: str


@dataclass(frozen=True)
class Document:
    title: str
    sections: list[Section]
    notes: list[str] = field(default_factory=list)
    """What could not be read, such as scanned pages. Show them to the person."""
    links: list[Link] = field(default_factory=list)
    """Of a fetched page: absolute, without fragments, each once, and those in the main text first."""

    @property
    def text(self) -> str:
        return "\n\n".join(section.text for section in self.sections)


def tidied(text: str) -> str:
    text = _INVISIBLE.sub("", unicodedata.normalize("NFC", text)).replace("\xa0", " ")
    text = _LOOKALIKE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(line.rstrip() for line in text.splitlines())).strip()


def under_headings(blocks: Iterable[tuple[int, str]]) -> list[Section]:
    """Group (level, text) blocks, where level 0 is body text, by the headings that they stand under."""
    path: dict[int, str] = {}
    groups: list[tuple[str, list[str]]] = [("", [])]
    has_body = False
    for level, text in blocks:
        if not text.strip():
            continue
        if level:
            path = {above: title for above, title in path.items() if above < level} | {level: tidied(text)[:120]}
            # A heading with nothing under it opens the next section, and is not a chunk by itself.
            groups.append((" > ".join(path.values()), [] if has_body else groups.pop()[1]))
        groups[-1][1].append(text)
        has_body = not level
    return [Section(location, "\n\n".join(texts)) for location, texts in groups]


def chunk(document: Document, size: int = 1000, overlap: int = 150) -> list[Section]:
    """Pieces of at most `size` UTF-8 bytes, which follow tokens across languages better than characters do.

    A piece stays within its section, and repeats up to `overlap` bytes of whole sentences from the one before.
    """
    chunks = []
    for section in document.sections:
        held: list[bytes] = []
        length = 0
        for piece in _pieces(section.text, size, 0):
            if length + len(piece) > size and held:
                chunks.append(Section(section.location, b"".join(held).decode().strip()))
                while held and length > min(overlap, size - len(piece)):
                    length -= len(held.pop(0))
            held.append(piece)
            length += len(piece)
        chunks.append(Section(section.location, b"".join(held).decode().strip()))
    return [each for each in chunks if each.text]


def _pieces(text: str, size: int, depth: int) -> Iterator[bytes]:
    if len(encoded := text.encode()) <= size or depth == len(_CUTS):
        yield encoded
    else:
        for part in _CUTS[depth].split(text):
            yield from _pieces(part, size, depth + 1)

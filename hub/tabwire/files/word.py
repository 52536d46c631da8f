"""A Word document as the text that a person sees in it."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from xml.etree import ElementTree

import mammoth

from tabwire.errors import TooLarge
from tabwire.files.formats import archive_of
from tabwire.files.markup import from_html
from tabwire.files.sections import Document, Section
from tabwire.limits import MIB
from tabwire.messages import phrase

_MARKUP_BYTES = 30 * MIB  # mammoth holds many times this in memory.
_ELEMENTS = 1_500_000
_STYLES = "p[style-name='Title'] => h1:fresh\nhighlight[color='hidden'] => !"
# mammoth drops unknown elements with their text, so these are rewritten as elements that it knows.
_REWRITES = [
    (re.compile(rb"(</?w:)(?:fldSimple|ruby|rubyBase|dir|bdo)(?=[\s/>])"), rb"\1smartTag"),
    (re.compile(rb"<w:(?:cr|br|ptab)(?:\s[^<>]*)?/>"), rb"<w:br/>"),
    (re.compile(rb"<w:dstrike(?=[\s/])"), rb"<w:strike"),
    (re.compile(rb'<w:vanish(?: w:val="(?:1|true|on)")?\s*/>'), rb'<w:highlight w:val="hidden"/>'),
]
_LEFT_OUT = {
    b"<m:oMath": "equations",
    b"<c:chart ": "charts",
    b"<dgm:relIds": "SmartArt",
    b"<w:altChunk": "inserted files",
}
_MARGIN = re.compile(r"word/(header|footer)\d*\.xml")


def from_word(name: str, data: bytes) -> Document:
    archive, plainer, left_out = archive_of(name, data, _MARKUP_BYTES), io.BytesIO(), set[str]()
    elements = 0
    with zipfile.ZipFile(plainer, "w") as copy:
        for member in dict.fromkeys(archive.namelist()):
            if member.endswith((".xml", ".rels")):
                xml = archive.read(member)
                if (elements := elements + xml.count(b"<") - xml.count(b"</")) > _ELEMENTS:
                    raise TooLarge(phrase("file.too_many_elements", name=name, most=_ELEMENTS))
                left_out |= {what for sign, what in _LEFT_OUT.items() if sign in xml}
                for pattern, respelled in _REWRITES:
                    xml = pattern.sub(respelled, xml)
                copy.writestr(member, xml)
    html = mammoth.convert_to_html(
        plainer, style_map=_STYLES, include_embedded_style_map=False, convert_image=lambda _image: []
    )
    document = from_html(html.value)
    margins = Section("headers and footers", "\n".join(dict.fromkeys(_headers_and_footers(archive))))
    notes = [f"These are not read: {', '.join(sorted(left_out))}."] if left_out else []
    return replace(document, sections=[*document.sections, margins], notes=notes)


def _headers_and_footers(archive: zipfile.ZipFile) -> Iterator[str]:
    """The text of headers and footers, which may hold the only address or date. Bare page numbers are skipped."""
    for member in filter(_MARGIN.fullmatch, archive.namelist()):
        for paragraph in ElementTree.fromstring(archive.read(member)).iterfind(".//{*}p"):
            parts = (part for part in paragraph.iterfind(".//{*}r/*") if part.tag.endswith(("}t", "}tab", "}br")))
            if (text := "".join(part.text or " " for part in parts).strip()) and not text.isdecimal():
                yield text

"""The text that Excel displays for a cell, which its number format decides."""

import re
import zipfile
from collections.abc import Iterator
from functools import cache, lru_cache
from posixpath import basename
from typing import Any, Self
from xml.etree import ElementTree

Format = str | int
"""A format's code, or the number of one that is built in."""

# General and Text show a number as it is. 14 and 22 follow the reader's own computer, so those dates stay ISO.
_PLAIN = {0, 14, 22, 49, "General", "GENERAL", "@"}
_STYLED_CELL = re.compile(
    rb'<(?:\w+:)?c(?=[^<>]* r="([A-Z]{1,3})(\d+)")(?=[^<>]* s="(\d+)")(?![^<>]* t="[sib])[^<>/]*>'
)
_DECORATION = re.compile(r'\[[^\]]*\]|[_*].|["\\]')
_CODE = re.compile(r"(?<![#0,.])0[0#]|[#0]\)? ?-[#0]|0\)? 0")


class FormattedNumber(float):
    __slots__ = ("style",)
    style: Format

    @classmethod
    def of(cls, value: float, format: Format) -> Self:
        (cell := cls(value)).style = format
        return cell


class FormattedDate(str):
    """ISO text. `value` is the date, time or duration itself."""

    style: Format
    value: Any

    @classmethod
    def of(cls, text: str, value: Any, format: Format) -> Self:
        cell = cls(text)
        cell.value, cell.style = value, format
        return cell


@lru_cache(maxsize=1024)
def is_code(format: Format) -> bool:
    """Whether it pads with zeros or puts dashes between digits, as for a postcode or a phone number."""
    return isinstance(format, str) and bool(_CODE.search(re.sub(r"\.[0#]+|E[-+]0+", "", _DECORATION.sub("", format))))


@cache
def _formatter() -> Any:
    from ssf import SSF

    return SSF(locale="en-US", errors="raise")


def as_displayed(cell: FormattedNumber | FormattedDate) -> str:
    """Empty if the format shows nothing, or is one that the library cannot apply."""
    try:
        text = _formatter().format(cell.style, cell.value if isinstance(cell, FormattedDate) else float(cell))
    except Exception:  # It has no error class of its own.
        return ""
    return " ".join(text.split())


class NumberFormats:
    """Calamine does not give a cell's format, so those are read from the workbook's XML."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._members = {basename(name).lower(): name for name in archive.namelist()}
        self._formats: dict[bytes, Format] = {}
        styles = self._xml("styles.xml")
        codes = {each.get("numFmtId"): each.get("formatCode", "") for each in styles.findall("{*}numFmts/{*}numFmt")}
        for at, style in enumerate(styles.findall("{*}cellXfs/{*}xf")):
            number = style.get("numFmtId", "0")
            if (format := codes.get(number) or int(number)) not in _PLAIN:
                self._formats[b"%d" % at] = format

    def of_sheet(self, name: str) -> Iterator[tuple[int, int, Format]]:
        """The row and column, from 0, of each cell that has a format."""
        if not self._formats:
            return
        targets = {each.get("Id"): each.get("Target", "") for each in self._xml("workbook.xml.rels")}
        sheet = next(
            each for each in self._xml("workbook.xml").findall("{*}sheets/{*}sheet") if each.get("name") == name
        )
        id = next(value for key, value in sheet.items() if key.endswith("}id"))
        for cell in _STYLED_CELL.finditer(self._archive.read(self._members[basename(targets[id]).lower()])):
            if format := self._formats.get(cell[3]):
                yield int(cell[2]) - 1, column_number(cell[1]) - 1, format

    def _xml(self, name: str) -> ElementTree.Element:
        return ElementTree.fromstring(self._archive.read(self._members[name]) if name in self._members else "<none/>")


@cache
def column_number(letters: bytes) -> int:
    """A is 1."""
    return sum((letter - 64) * 26**at for at, letter in enumerate(reversed(letters)))

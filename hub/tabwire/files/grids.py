"""CSV, xlsx and JSON as rows of cells, each row with the line that a person would find it on."""

import csv
import io
import re
import zipfile
from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from itertools import dropwhile, islice
from typing import Any

from tabwire.errors import Invalid, TooLarge
from tabwire.files.formats import CELLS, CHARACTERS, archive_of, parsing, text_of
from tabwire.files.number_formats import FormattedDate, FormattedNumber, NumberFormats, as_displayed, column_number
from tabwire.files.options import TableOptions
from tabwire.messages import phrase
from tabwire.values import Json, NotJson, checked, dumps, loads_result

_CHARACTERS_A_BYTE = 20
_SHARED_STRING = re.compile(rb"<(?:\w+:)?si[\s/>]")
_SHARED_CELL = re.compile(rb""" t=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d{1,9})<""")
_TAG = re.compile(rb"<[^<>]*>")

Cell = str | int | float | bool
"""Text is trimmed, and an empty cell is "". A spreadsheet's dates are ISO text."""


@dataclass
class Grid:
    rows: list[list[Cell]]
    """No row is wholly empty."""
    lines: list[int]
    unit: str
    """What `lines` counts: "line" in a CSV, "row" in a sheet, "record" in JSON."""
    sheet: str | None = None
    hidden: bool = False


def shown(cell: Cell) -> str:
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e16 else f"{cell:.15g}"
    return str(cell)


def displayed(cell: Cell) -> str:
    """What Excel shows in the cell. This is much slower than `shown`."""
    return (isinstance(cell, FormattedNumber | FormattedDate) and as_displayed(cell)) or shown(cell)


def read_grids(name: str, data: bytes, kind: str, options: TableOptions) -> list[Grid]:
    if kind == "xlsx":
        with parsing(name, "an Excel workbook"):
            grids = _sheets(name, data, options.verbatim)
    else:
        text = _unfenced(text_of(name, data, options.encoding))
        grids = [_records(name, text) if kind == "json" else _delimited(name, text, options)]
    if not (grids := [grid for grid in grids if grid.rows]):
        raise Invalid(phrase("file.empty", name=name))
    return grids


def _unfenced(text: str) -> str:
    """A table copied from a chat comes inside a Markdown fence. Its lines keep their numbers."""
    fenced = re.fullmatch(r"```\w*([\r\n].*[\r\n])```\s*", text, re.DOTALL)
    return fenced[1] if fenced else text


def _check_size(name: str, height: int, width: int) -> None:
    if height * width > CELLS:
        raise TooLarge(phrase("file.too_many_cells", name=name, height=height, width=width, most=CELLS))


def _check_text(name: str, characters: int, data: bytes) -> None:
    """Limit the expanded text. A workbook stores a shared string once, however many cells use it."""
    if characters > (most := CHARACTERS + _CHARACTERS_A_BYTE * len(data)):
        raise TooLarge(phrase("file.cells_too_long", name=name, most=most))


def _delimited(name: str, text: str, options: TableOptions) -> Grid:
    separator, tidy = options.separator or ("," if options.verbatim else None), not options.verbatim
    if hint := re.match(r'"?sep=(.)"?[^\w\r\n]*(?=[\r\n])', text, re.IGNORECASE):
        separator, text = separator or hint[1], text[hint.end() :]
    separator = separator or max("\t;,|", key=lambda candidate: _regularity(text, candidate))
    if len(separator) != 1 or separator in '"\r\n':
        raise Invalid(phrase("file.bad_separator"))
    reader = csv.reader(
        io.StringIO(text, newline=None if tidy else ""), delimiter=separator, skipinitialspace=tidy, strict=True
    )
    grid, line, width = Grid([], [], "line"), 1, 0
    try:
        for fields in reader:
            row: list[Cell] = list(map(str.strip, fields) if tidy else fields)
            if any(row):
                grid.rows.append(row)
                grid.lines.append(line)
                width = max(width, len(row))
                _check_size(name, len(grid.rows), width)
            line = reader.line_num + 1
    except csv.Error as error:
        raise Invalid(phrase("file.bad_quoting", name=name, line=line, error=error)) from None
    return grid


def _regularity(text: str, separator: str) -> tuple[int, int]:
    """How consistently this separator splits the first lines: the lines with the same field count, and that count."""
    reader = csv.reader(io.StringIO(text[:100_000], newline=None), delimiter=separator, skipinitialspace=True)
    widths = list(dropwhile(lambda width: width == 1, (len(row) for row in islice(reader, 200) if row)))
    if not widths or widths.count(1) * 2 > len(widths):
        return 0, separator == ","
    return max((count, width if separator != "," else 0) for width, count in Counter(widths).items() if width > 1)


def _sheets(name: str, data: bytes, verbatim: bool) -> list[Grid]:
    from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

    def cell(value: Any) -> Cell:
        if isinstance(value, datetime | date | time):
            return value.isoformat()
        return value.value if isinstance(value, CellError) else value if isinstance(value, int) else str(value)

    _inspect(name, archive := archive_of(name, data))
    _check_text(name, _shared_characters(archive), data)
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    grids, characters, formats = [], 0, NumberFormats(archive)
    trimmed = str if verbatim else str.strip
    for about in book.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = book.get_sheet_by_name(about.name, load_merged_cells=True)
        values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        rows: list[list[Cell]] = [
            [trimmed(v) if type(v) is str else v if type(v) is float else cell(v) for v in row] for row in values
        ]
        for top, left, format in formats.of_sheet(about.name):
            value = values[top][left] if top < len(rows) and left < len(rows[top]) else ""
            if isinstance(value, date | time | timedelta):
                rows[top][left] = FormattedDate.of(str(rows[top][left]), value, format)
            elif isinstance(value, int | float) and not isinstance(value, bool):
                rows[top][left] = FormattedNumber.of(value, format)
        lines = [at for at, row in enumerate(rows, 1) if row.count("") < len(row)]
        # A cell merged down a column is how people write one value for several rows.
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
            if top < len(rows) and left < len(rows[top]):
                for row in rows[top + 1 : bottom + 1]:
                    row[left] = rows[top][left]
        characters += sum(len(cell) for row in rows for cell in row if type(cell) is str)
        _check_text(name, characters, data)
        hidden = about.visible != SheetVisibleEnum.Visible
        grids.append(Grid([rows[line - 1] for line in lines], lines, "row", about.name, hidden))
    return grids


def _shared_characters(archive: zipfile.ZipFile) -> int:
    """The text that calamine would copy from the table of shared strings into cells, counted before it does."""
    members = archive.namelist()
    table = b"".join(archive.read(member) for member in members if member.lower().endswith("sharedstrings.xml"))
    lengths = [len(_TAG.sub(b"", part).decode(errors="replace")) for part in _SHARED_STRING.split(table)[1:]]
    sheets = (archive.read(member) for member in members if "sheets/" in member and member.endswith(".xml"))
    used = (int(cell[1]) for xml in sheets for cell in _SHARED_CELL.finditer(xml))
    return sum(lengths[index] for index in used if index < len(lengths))


def _inspect(name: str, archive: zipfile.ZipFile) -> None:
    """Refuse what calamine gets wrong: it fills in a sheet up to its farthest cell, and reads no result as empty."""
    height = width = 0
    for member in archive.namelist():
        if "sheets/" not in member or not member.endswith(".xml"):
            continue
        xml = archive.read(member)
        if filled := re.findall(rb' r="([A-Z]{1,3}\d+)"[^<>/]*>', xml):
            for letters in set(b" ".join(filled).translate(None, b"0123456789").split()):
                width = max(width, column_number(letters))
            height += max(map(int, re.findall(rb"\d+", b" ".join(filled))))
            _check_size(name, height, width)
        uncalculated = rb'<c r="(\w+)"(?![^<>]*t="str")[^<>]*><f[^<>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
        if b"</f>" in xml and (formula := re.search(uncalculated, xml)):
            raise Invalid(phrase("file.formula_without_result", name=name, cell=formula[1].decode()))


def _records(name: str, text: str) -> Grid:
    value = _json(name, text)
    if isinstance(value, dict):
        lists = [key for key, item in value.items() if item and isinstance(item, list) and isinstance(item[0], dict)]
        if len(lists) > 1:
            raise Invalid(phrase("file.several_lists", name=name, lists=", ".join(lists)))
        value = value[lists[0]] if lists else [value]
    if isinstance(value, list) and all(isinstance(item, list) for item in value):
        rows = [[_json_cell(cell) for cell in item] for item in value]
        lines = [at for at, row in enumerate(rows, 1) if row.count("") < len(row)]
        return Grid([rows[line - 1] for line in lines], lines, "row")
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise Invalid(phrase("file.not_a_list", name=name))
    keys = list(dict.fromkeys(key for item in value for key in item))
    _check_size(name, len(value), len(keys))
    grid = Grid([list(keys)], [0], "record")
    for at, item in enumerate(value, 1):
        row = [_json_cell(item.get(key)) for key in keys]
        if row.count("") < len(row):
            grid.rows.append(row)
            grid.lines.append(at)
    return grid


def _json(name: str, text: str) -> Json:
    """One value, or one on each line."""
    try:
        return loads_result(text)
    except NotJson as error:
        line, problem = error.line, error.reason
    values = []
    for at, part in enumerate(text.split("\n"), 1):
        try:
            values += [loads_result(part)] if part.strip() else []
        except NotJson as error:
            line, problem = (at, error.reason) if values else (line, problem)
            raise Invalid(phrase("file.not_json", name=name, line=line, problem=problem)) from None
    return checked(values)


def _json_cell(value: Json) -> Cell:
    if isinstance(value, str):
        return value.strip()
    return "" if value is None else value if isinstance(value, int | float) else dumps(value)

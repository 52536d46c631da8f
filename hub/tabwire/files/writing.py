"""Writing a table as CSV or xlsx. A spreadsheet takes none of its text for a formula."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date

from tabwire.errors import TooLarge
from tabwire.messages import phrase

Value = str | int | float | bool | date | None

XLSX_ROWS = 1_048_575
_XLSX_CHARS = 32_767
_FIRST_EXCEL_DATE = date(1900, 3, 1)
_MARK = "Written by Tabwire"
# A spreadsheet that splits on semicolons or tabs begins a new cell after each, whatever the quotation marks say.
_RISKY = "(?=[ \"']*[=+\\-@＝＋－＠])"
_FORMULA = re.compile(rf"(^|[;\t\r\n]){_RISKY}")
_GUARDED = re.compile(rf"(^|[;\t\r\n])'{_RISKY}")
_OWN_HEADER = re.compile(rb'\xef\xbb\xbf"\w+"(,"\w+")*\r\n')


def guarded(text: str) -> str:
    """For a CSV cell: with an apostrophe before whatever would start a formula."""
    return _FORMULA.sub(r"\1'", text)


def unguarded(text: str) -> str:
    return _GUARDED.sub(r"\1", text) if "'" in text else text


def is_own(data: bytes) -> bool:
    """Whether the file looks like one that was written here, whose cells need no tidying."""
    with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(io.BytesIO(data)).open("docProps/core.xml") as about:
        return _MARK.encode() in about.read(10_000)
    return bool(_OWN_HEADER.match(data))


def as_csv(header: Sequence[str], rows: Iterable[Sequence[Value]]) -> bytes:
    def cell(value: Value) -> object:
        if isinstance(value, str):
            return guarded(value)
        if isinstance(value, float):  # To some readers, 1.234 is over a thousand.
            return f"{text}0" if (text := repr(value))[-4:-3] == "." and "e" not in text else text
        return str(value).lower() if isinstance(value, bool) else value

    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerow(header)
    csv.writer(text).writerows(map(cell, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")  # Without the byte order mark, Excel reads it in a local encoding.


def as_xlsx(header: Sequence[str], rows: Iterable[Sequence[Value]]) -> bytes:
    from xlsxwriter import Workbook

    with Workbook(file := io.BytesIO(), {"constant_memory": True}) as book:
        book.set_properties({"comments": _MARK})
        sheet = book.add_worksheet()
        as_text, as_date = book.add_format({"num_format": "@"}), book.add_format({"num_format": "yyyy-mm-dd"})
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, len(header) - 1, 18)
        sheet.write_row(0, 0, header, book.add_format({"bold": True}))
        for line, row in enumerate(rows, 1):
            for at, value in enumerate(row):
                if isinstance(value, bool):
                    sheet.write_boolean(line, at, value)
                elif isinstance(value, int | float) and abs(value) < 1e15 and float(f"{value:.16g}") == value:
                    sheet.write_number(line, at, value)
                elif isinstance(value, date) and value >= _FIRST_EXCEL_DATE:
                    sheet.write_datetime(line, at, value, as_date)
                elif value is not None:  # Also a number that Excel would round.
                    if len(text := str(value)) > _XLSX_CHARS or line > XLSX_ROWS:
                        raise TooLarge(phrase("file.too_large_for_xlsx", rows=XLSX_ROWS, chars=_XLSX_CHARS))
                    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take that for its own XML.
                        sheet.write_rich_string(line, at, text[:1], text[1:2], text[2:], as_text)
                    else:
                        sheet.write_string(line, at, text, as_text)
    return file.getvalue()

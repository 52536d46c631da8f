"""Extracting the text of an uploaded file or a web page, as sections with their locations in the original."""

import threading
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import zip_longest
from pathlib import PurePath

from tabwire.errors import Invalid, TooLarge
from tabwire.files.formats import CHARACTERS, check_content, kind_of, parsing, text_of
from tabwire.files.grids import Grid, displayed, read_grids, shown
from tabwire.files.layout import filled, find_header, is_label
from tabwire.files.markup import from_html, from_markdown
from tabwire.files.options import TableOptions
from tabwire.files.sections import Document, Section, tidied
from tabwire.messages import phrase

PAGES = 5000
_ROWS_CHARACTERS = 700  # Rows are cited in groups that fit in one chunk.
_MEDIA_TYPES = {
    "": "html",
    "text/html": "html",
    "application/xhtml+xml": "html",
    "text/markdown": "md",
    "text/plain": "txt",
    "application/json": "txt",
    "text/csv": "csv",
    "application/pdf": "pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": "docx",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": "xlsx",
}
_KINDS = ("pdf", "docx", "md", "txt", "html", "csv", "xlsx")
_pdfium = threading.Lock()  # PDFium is not safe in two threads, even on different files.


def read_document(name: str, data: bytes, *, encoding: str | None = None) -> Document:
    """Read a PDF, Word, Markdown, text, HTML, CSV or xlsx file. The extension of `name` says which."""
    return _read(name, data, kind_of(name, data, _KINDS), encoding, PurePath(name).stem, None)


def read_page(url: str, data: bytes, media_type: str = "text/html", charset: str | None = None) -> Document:
    """Read what a URL answered: the main text and the links of a web page, or the whole of a document."""
    if not (kind := _MEDIA_TYPES.get(media_type)):
        raise Invalid(phrase("file.not_a_document", url=url, media_type=media_type))
    check_content(url, data, kind)
    if charset and kind not in ("pdf", "docx", "xlsx"):
        data = data.decode(charset, "replace").encode()  # One invalid byte should not make a whole web page unreadable.
    return _read(url, data, kind, charset and "utf-8", url, url)


def read_markdown(text: str) -> Document:
    """Read Markdown that an author typed."""
    return from_markdown(tidied(text))


def _read(name: str, data: bytes, kind: str, encoding: str | None, title: str, url: str | None) -> Document:
    match kind:
        case "pdf":
            with _pdfium, parsing(name, "a PDF"):
                document = _pdf(name, data)
        case "docx":
            from tabwire.files.word import from_word

            with parsing(name, "a Word document"):
                document = from_word(name, data)
        case "html":
            document = from_html(text_of(name, data, encoding) if encoding else data, url)
        case "md":
            document = from_markdown(text_of(name, data, encoding))
        case "txt":
            document = Document("", [Section("", text_of(name, data, encoding))])
        case _:
            grids = read_grids(name, data, kind, TableOptions(encoding=encoding))
            notes = [f"The hidden sheet {grid.sheet} is not read." for grid in grids if grid.hidden]
            document = Document("", [], notes)
            length = 0
            for section in (section for grid in grids if not grid.hidden for section in _rows(grid)):
                document.sections.append(section)
                _check_length(name, length := length + len(section.text))
    _check_length(name, sum(len(section.text) for section in document.sections))
    sections = [Section(section.location, text) for section in document.sections if (text := tidied(section.text))]
    if not (sections or document.links):
        hint = " If scripts draw the page, print it to a PDF and upload that." if kind == "html" else ""
        raise Invalid(phrase("file.no_text", name=name, hint=hint))
    if any("\ufffd" in section.text for section in sections):
        document.notes.append("Some characters are unreadable, and show as \ufffd. Save the file as UTF-8.")
    return replace(document, title=tidied(document.title) or title, sections=sections)


def _check_length(name: str, characters: int) -> None:
    if characters > CHARACTERS:
        raise TooLarge(phrase("file.too_much_text", name=name, most=CHARACTERS))


def _pdf(name: str, data: bytes) -> Document:
    import pypdfium2
    from pypdfium2.raw import (
        FLAT_NORMALDISPLAY,
        FPDF_ERR_PASSWORD,
        FPDF_ERR_SECURITY,
        FPDF_PAGEOBJ_IMAGE,
        FPDFPage_Flatten,
    )

    try:
        pdf = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY):
            raise Invalid(phrase("file.encrypted", name=name)) from None
        raise
    sections, scans, length = [], [], 0
    with closing(pdf):
        if len(pdf) > PAGES:
            raise TooLarge(phrase("file.too_many_pages", name=name, most=PAGES))
        for page in pdf if pdf.get_formtype() else ():
            with closing(page):
                FPDFPage_Flatten(page, FLAT_NORMALDISPLAY)  # Otherwise the values in form fields are not extracted.
        for number, page in enumerate(pdf, 1):
            with closing(page):
                text = page.get_textpage().get_text_bounded()
                # A scanner often stamps a page number or its own name on the picture.
                if len(text.strip()) < 30 and any(page.get_objects(filter=[FPDF_PAGEOBJ_IMAGE])):
                    scans.append(number)
            sections.append(Section(f"page {number}", text))
            _check_length(name, length := length + len(text))
        title = pdf.get_metadata_value("Title")
    if scans and all(at in scans or not section.text.strip() for at, section in enumerate(sections, 1)):
        raise Invalid(phrase("file.scanned", name=name))
    notes = [f"These pages are pictures, whose text is not read: {', '.join(map(str, scans))}."] if scans else []
    return Document(title, sections, notes)


def _rows(grid: Grid) -> Iterator[Section]:
    """Each value goes with its column's name, so that a row can be understood alone. No row is left out."""
    header = find_header(grid)
    names = [shown(cell) for cell in grid.rows[header]] if any(map(is_label, grid.rows[header])) else []
    group: list[str] = []
    first = 0
    for at, row in enumerate(grid.rows):
        if at > header:
            pairs = (
                (name, cell if isinstance(cell, str) else displayed(cell))
                for name, cell in zip_longest(names, row, fillvalue="")
                if cell != ""
            )
            group.append("; ".join(f"{name}: {text}" if name else text for name, text in pairs))
        else:
            group.append("; ".join(map(shown, filled(row))))
        if sum(map(len, group)) > _ROWS_CHARACTERS or at == len(grid.rows) - 1:
            start, end = grid.lines[first], grid.lines[at]
            span = f"{grid.unit} {start}" if start == end else f"{grid.unit}s {start} to {end}"
            yield Section(f"{grid.sheet}, {span}" if grid.sheet else span, "\n".join(group))
            group, first = [], at + 1

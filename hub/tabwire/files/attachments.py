"""Reading a file that a person has attached to a message, whatever its kind, into what a model and an app can use."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePath
from typing import Literal, NamedTuple

from tabwire.errors import Invalid, TabwireError, TooLarge
from tabwire.files import images
from tabwire.files.documents import read_document
from tabwire.files.formats import check_content, text_of
from tabwire.files.grids import read_grids
from tabwire.files.jobs import reading
from tabwire.files.options import TableOptions
from tabwire.files.tables import preview_table
from tabwire.limits import MIB
from tabwire.messages import Phrase, phrase
from tabwire.values import Json, dumps, loads_result
from tabwire.workers.processes import Job

EXCERPT_CHARS = 20_000
THUMBNAIL_PIXELS = 160

_TABLES = {"csv": "csv", "tsv": "csv", "xlsx": "xlsx", "xlsm": "xlsx"}
_DOCUMENTS = ("pdf", "docx", "html", "htm")
_JSON = ("json", "geojson")
_SHEETS = 10
_VALUE_CHARS = 40 * MIB
"""A larger value could not be sent to a page."""
_SAMPLE_ROWS = 5
_NOTES = 10


class Content(NamedTuple):
    """A value that a file holds: its text, or the rows of one of its sheets."""

    json: str
    """The value, already serialised, since that is slow for a large one."""
    about: str
    """What it is, for the model."""
    excerpt: str
    """Its JSON if that is short, and otherwise the start. It is one line, so no file can fake the end of itself."""
    whole: bool


@dataclass
class Reading:
    kind: Literal["image", "table", "text"]
    contents: list[Content] = field(default_factory=list)
    image: images.Scaled | None = None
    thumbnail: images.Scaled | None = None
    rows: int | None = None
    notes: list[str] = field(default_factory=list)
    """All that was left out or assumed."""


def is_image(name: str) -> bool:
    return _extension(name) in images.EXTENSIONS


def reading_job(name: str, data: bytes, image_pixels: int) -> Job[Reading]:
    if is_image(name):
        work = partial(_explained, name, partial(_image, name, data, image_pixels))
        return Job(work, images.SECONDS, images.MEMORY_BYTES, f"Reading {name}", "Save it at a smaller size.")
    return reading(name, data, partial(read_attachment, name, data))


def read_attachment(name: str, data: bytes) -> Reading:
    """Any file but an image. One of no known kind, such as source code or a log, is read as text."""
    return _explained(name, partial(_read, name, data))


def _explained(name: str, work: Callable[[], Reading]) -> Reading:
    """The readers' errors are for authors. These are for the person in a chat, who has no options to set."""
    try:
        return work()
    except (Invalid, TooLarge) as error:
        key = message.key if isinstance(message := str(error), Phrase) else ""
        if key.startswith("attachment."):
            raise
        if key == "file.wrong_encoding":
            raise Invalid(phrase("attachment.not_utf8", name=name)) from None
        raise type(error)(phrase("attachment.unreadable", error=error)) from None


def _extension(name: str) -> str:
    return PurePath(name).suffix.lower().removeprefix(".")


def _image(name: str, data: bytes, pixels: int) -> Reading:
    image, thumbnail = images.scale(name, data, pixels, THUMBNAIL_PIXELS)
    return Reading("image", image=image, thumbnail=thumbnail)


def _read(name: str, data: bytes) -> Reading:
    extension = _extension(name)
    if extension in _TABLES:
        return _tables(name, data, _TABLES[extension])
    if extension in _DOCUMENTS:
        return _document(name, data)
    # No text has a NUL byte near its start, unless it is UTF-16 or UTF-32.
    if b"\0" in data[:8192] and not data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise Invalid(phrase("attachment.unsupported", name=name))
    text = text_of(name, data, None)
    if not text.strip():
        raise Invalid(phrase("attachment.empty", name=name))
    if extension in _JSON:
        with suppress(TabwireError):  # Then it is text like any other.
            if isinstance(value := loads_result(text), list | dict):
                return Reading("text", [_content(value, "its JSON value")])
    return Reading("text", [_text(text)])


def _document(name: str, data: bytes) -> Reading:
    document = read_document(name, data)
    parts = (f"[{each.location}]\n{each.text}" if each.location else each.text for each in document.sections)
    return Reading("text", [_text("\n\n".join(parts))], notes=document.notes)


def _tables(name: str, data: bytes, kind: str) -> Reading:
    """A file that is no regular table, such as a form laid out in cells, is read as text."""
    check_content(name, data, kind)
    sheets: list[str | None] = [None]
    result = Reading("table")
    if kind == "xlsx":
        grids = read_grids(name, data, kind, TableOptions())
        sheets = [grid.sheet for grid in grids if not grid.hidden]
        result.notes += [f"The hidden sheet {grid.sheet} is not read." for grid in grids if grid.hidden]
        del grids
    if left_out := sheets[_SHEETS:]:
        result.notes.append(f"Only {_SHEETS} sheets are read. These are not: {', '.join(map(str, left_out))}.")
    for sheet in sheets[:_SHEETS]:
        try:
            _add_table(result, name, data, sheet)
        except Invalid as error:
            result.notes.append(f"{f'The sheet {sheet}' if sheet else 'It'} is not read as a table. {_cause(error)}")
    if not result.contents:
        text = Reading("text", [_text(text_of(name, data, None))]) if kind == "csv" else _document(name, data)
        result.kind, result.contents = text.kind, text.contents
    if len(result.notes) > _NOTES:
        result.notes[_NOTES:] = [f"There are {len(result.notes) - _NOTES} more such notes."]
    return result


def _add_table(result: Reading, name: str, data: bytes, sheet: str | None) -> None:
    # Unlike `read_table`, a preview keeps a column that it cannot be sure of as text, and says why.
    table = preview_table(name, data, options=TableOptions(sheet=sheet), rows=len(data) * 1000)
    columns = {column.name: column.type for column in table.columns}
    about = f"{f'the sheet {dumps(sheet)}, ' if sheet else ''}a list of {table.total:,} rows with the columns "
    content = _content(table.rows, about + dumps(columns)[:EXCERPT_CHARS])
    if len(content.json) > _VALUE_CHARS:
        raise Invalid(phrase("attachment.too_many_rows", mib=_VALUE_CHARS // MIB))
    if not content.whole:
        content = content._replace(excerpt=dumps(table.rows[:_SAMPLE_ROWS])[:EXCERPT_CHARS])
    result.contents.append(content)
    result.rows = (result.rows or 0) + table.total
    problems = [
        f"The column {each.name} is kept as text. {_cause(each.problem)}" for each in table.columns if each.problem
    ]
    result.notes += problems + table.notes


def _cause(error: Invalid) -> str:
    """Without the advice to set an option."""
    message = str(error)
    return str(
        message.values["problem"] if isinstance(message, Phrase) and message.key == "file.ambiguous" else message
    )


def _text(text: str) -> Content:
    return _content(text, f"its text, {len(text):,} characters")


def _content(value: Json, about: str) -> Content:
    text = dumps(value)
    return Content(text, about, text[:EXCERPT_CHARS], len(text) <= EXCERPT_CHARS)

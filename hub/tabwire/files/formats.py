"""What kind of file this is, and whether it is safe to open."""

import io
import json
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import PurePath

from tabwire.errors import Invalid, TabwireError, TooLarge
from tabwire.limits import MIB

FILE_BYTES = 50 * MIB
UNPACKED_BYTES = 200 * MIB
CELLS = 10_000_000
CHARACTERS = 20_000_000

_ALIASES = {"htm": "html", "markdown": "md", "tsv": "csv", "xlsm": "xlsx", "jsonl": "json", "ndjson": "json", "": "txt"}
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"  # Also the wrapper of a new Office file that has a password.


def kind_of(name: str, data: bytes, accepted: Collection[str]) -> str:
    """The file's normalised extension, after checking that the content matches it."""
    extension = PurePath(name.strip()).suffix.lower().removeprefix(".")
    kind = _ALIASES.get(extension, extension)
    if kind not in accepted:
        raise Invalid(f"{name} is a .{extension} file, which cannot be read here. Save it as {', '.join(accepted)}.")
    check_content(name, data, kind)
    return kind


def check_content(name: str, data: bytes, kind: str) -> None:
    if len(data) > FILE_BYTES:
        raise TooLarge(f"{name} is larger than {FILE_BYTES // MIB} MiB. Split it.")
    if not data.strip():
        raise Invalid(f"{name} is empty.")
    if data.startswith(_OLD_OFFICE):
        raise Invalid(f"{name} is encrypted, or in an old Office format. Save it as .docx or .xlsx with no password.")
    content = "pdf" if data.startswith(b"%PDF-") else "zip" if data.startswith(b"PK\x03\x04") else None
    expected = {"pdf": "pdf", "docx": "zip", "xlsx": "zip"}.get(kind)
    if content != expected and not (kind == "pdf" and b"%PDF-" in data[:1024]):
        raise Invalid(f"{name} is not really a .{kind} file. Give it its right extension, or save it again.")


def text_of(name: str, data: bytes, encoding: str | None) -> str:
    try:
        text = data.decode(encoding or json.detect_encoding(data))
    except UnicodeError:
        raise Invalid(
            f"{name} is not {encoding or 'UTF-8'} text. Save it as UTF-8, or set the option encoding (cp1252, gbk...)."
        ) from None
    except LookupError:
        raise Invalid(f"{encoding} is not an encoding. Try utf-8, cp1252 or gbk.") from None
    if "\0" in text:
        raise Invalid(f"{name} holds NUL bytes, so it is not a text file. Save it as UTF-8 text.")
    return text.removeprefix("\ufeff")


@contextmanager
def parsing(name: str, what: str) -> Iterator[None]:
    """Turn whatever a parser raises for a damaged file into a clear error."""
    try:
        yield
    except (TabwireError, MemoryError):
        raise
    except Exception as error:
        raise Invalid(f"{name} is damaged, or is not {what}. Open it and save it again.") from error


def archive_of(name: str, data: bytes, limit: int = UNPACKED_BYTES) -> zipfile.ZipFile:
    """`limit` bounds the XML, which is the part that gets parsed."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    members = archive.infolist()
    markup = sum(member.file_size for member in members if member.filename.endswith((".xml", ".rels")))
    if markup > limit or sum(member.file_size for member in members) > UNPACKED_BYTES:
        raise TooLarge(f"{name} unpacks to more than {limit // MIB} MiB. Split it.")
    # An archive can lie about its sizes. Python's zipfile checks sizes and checksums, which the other parsers do not.
    if archive.testzip():
        raise zipfile.BadZipFile
    return archive

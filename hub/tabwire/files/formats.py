"""What kind of file this is, and whether it is safe to open."""

import io
import json
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import PurePath

from tabwire.errors import Invalid, TabwireError, TooLarge
from tabwire.limits import MIB
from tabwire.messages import phrase

FILE_BYTES = 50 * MIB
UNPACKED_BYTES = 200 * MIB
CELLS = 10_000_000
CHARACTERS = 20_000_000

_ALIASES = {"htm": "html", "markdown": "md", "tsv": "csv", "xlsm": "xlsx", "jsonl": "json", "ndjson": "json", "": "txt"}
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"  # Also the wrapper of a new Office file that has a password.


class WrongEncoding(Invalid):
    pass


def kind_of(name: str, data: bytes, accepted: Collection[str]) -> str:
    """The file's normalised extension, after checking that the content matches it."""
    extension = PurePath(name.strip()).suffix.lower().removeprefix(".")
    kind = _ALIASES.get(extension, extension)
    if kind not in accepted:
        raise Invalid(phrase("file.unsupported", name=name, extension=extension, accepted=", ".join(accepted)))
    check_content(name, data, kind)
    return kind


def check_content(name: str, data: bytes, kind: str) -> None:
    if len(data) > FILE_BYTES:
        raise TooLarge(phrase("file.too_large", name=name, mib=FILE_BYTES // MIB))
    if not data.strip():
        raise Invalid(phrase("file.empty", name=name))
    if data.startswith(_OLD_OFFICE):
        raise Invalid(phrase("file.encrypted_or_old", name=name))
    content = "pdf" if data.startswith(b"%PDF-") else "zip" if data.startswith(b"PK\x03\x04") else None
    expected = {"pdf": "pdf", "docx": "zip", "xlsx": "zip"}.get(kind)
    if content != expected and not (kind == "pdf" and b"%PDF-" in data[:1024]):
        raise Invalid(phrase("file.wrong_extension", name=name, kind=kind))


def text_of(name: str, data: bytes, encoding: str | None) -> str:
    try:
        text = data.decode(encoding or json.detect_encoding(data))
    except UnicodeError:
        raise WrongEncoding(phrase("file.wrong_encoding", name=name, encoding=encoding or "UTF-8")) from None
    except LookupError:
        raise Invalid(phrase("file.unknown_encoding", encoding=encoding)) from None
    if "\0" in text:
        raise Invalid(phrase("file.not_text", name=name))
    return text.removeprefix("\ufeff")


@contextmanager
def parsing(name: str, what: str) -> Iterator[None]:
    """Turn whatever a parser raises for a damaged file into a clear error."""
    try:
        yield
    except (TabwireError, MemoryError):
        raise
    except Exception as error:
        raise Invalid(phrase("file.damaged", name=name, what=what)) from error


def archive_of(name: str, data: bytes, limit: int = UNPACKED_BYTES) -> zipfile.ZipFile:
    """`limit` bounds the XML, which is the part that gets parsed."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    members = archive.infolist()
    markup = sum(member.file_size for member in members if member.filename.endswith((".xml", ".rels")))
    if markup > limit or sum(member.file_size for member in members) > UNPACKED_BYTES:
        raise TooLarge(phrase("file.unpacks_too_large", name=name, mib=limit // MIB))
    # An archive can lie about its sizes. Python's zipfile checks sizes and checksums, which the other parsers do not.
    if archive.testzip():
        raise zipfile.BadZipFile
    return archive

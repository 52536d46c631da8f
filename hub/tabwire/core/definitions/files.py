"""Definitions as YAML files: finding them, reading them, and the JSON Schema that editors check them with."""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path, PurePath, PurePosixPath

from pydantic import ValidationError

from tabwire.core.definitions.base import Definition, Kinds
from tabwire.core.definitions.yaml_text import FILE_BYTES, Document, read_yaml
from tabwire.core.definitions.yaml_writing import write_yaml
from tabwire.errors import Invalid, TabwireError, TooLarge
from tabwire.limits import MIB
from tabwire.messages import phrase
from tabwire.values import JsonObject

DRAFT = "draft"
"""The key that marks a file as a draft. Any other file is published."""
MOST_FILES = 2_000
MOST_BYTES = 32 * MIB

Source = tuple[str, bytes]
"""A file's name, as messages give it, and its content."""

_FAULTS_SHOWN = 20
_PLAINER = {
    "extra_forbidden": "there is no such field. Check its spelling and indentation",
    "missing": "this field is required",
    "string_type": "this must be text. Put it in quotes, or leave the field out",
    "model_type": "this must be a mapping of fields",
}


@dataclass(frozen=True, slots=True)
class ParsedDefinition:
    definition: Definition
    draft: bool
    document: Document


def refuse(faults: Sequence[str]) -> None:
    if faults:
        more = [f"And {len(faults) - _FAULTS_SHOWN} more."] if len(faults) > _FAULTS_SHOWN else []
        raise Invalid(phrase("definition.faults", faults="\n".join([*faults[:_FAULTS_SHOWN], *more])))


def faults_in(error: ValidationError, at: Callable[[Sequence[str | int]], str]) -> list[str]:
    return [
        f"{at(each['loc'])}: {_PLAINER.get(each['type']) or each['msg'].removeprefix('Value error, ').rstrip('.')}."
        for each in error.errors(include_input=False, include_url=False)
    ]


def read_file(path: Path, most: int = FILE_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(most + 1)
    except OSError as error:
        raise Invalid(phrase("definition.cannot_read", path=path, cause=error.strerror)) from None
    if len(content) > most:
        raise TooLarge(phrase("definition.file_too_large", file=path, mib=most // MIB))
    return content


def sources_at(paths: Iterable[Path]) -> Iterator[Source]:
    """Each path is a file, a zip file, or a folder of YAML files."""
    for path in paths:
        if not path.is_dir():
            yield from unpacked(str(path), read_file(path, MOST_BYTES if _is_zip(path) else FILE_BYTES))
            continue
        files = sorted(file for file in path.rglob("*") if _is_definition(file.relative_to(path)) and file.is_file())
        yield from ((str(file), read_file(file)) for file in files)


def unpacked(name: str, content: bytes) -> Iterator[Source]:
    """The file itself or, for a zip file, the YAML files in it."""
    if not _is_zip(PurePosixPath(name)):
        yield name, content
        return
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for member in archive.infolist():
                if _is_definition(PurePosixPath(member.filename)):
                    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                        raise zipfile.BadZipFile("only the usual compression, deflate, is read in bounded memory")
                    with archive.open(member) as file:
                        yield f"{name}/{member.filename}", file.read(FILE_BYTES + 1)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise Invalid(phrase("definition.bad_zip", name=name, error=error)) from None


def read_sources(kinds: Kinds, sources: Iterable[Source]) -> list[ParsedDefinition]:
    """Every definition in the files, or an error that lists what is wrong with them."""
    found: dict[tuple[str, str, bool], ParsedDefinition] = {}
    faults: list[str] = []
    for name, content in _within_limits(sources):
        try:
            if not content.strip():
                raise Invalid(phrase("definition.file_empty", name=name))
            for parsed in (_read(kinds, document) for document in read_yaml(name, content)):
                kind, named = parsed.definition.kind, parsed.definition.name
                if (first := found.setdefault((kind, named, parsed.draft), parsed)) is not parsed:
                    where = parsed.document.at(["name"])
                    faults.append(f'{where}: the {kind} "{named}" is defined in {first.document.at([])} too.')
        except TabwireError as error:
            faults += str(error).splitlines()
    refuse(faults)
    return list(found.values())


def read_definitions(kinds: Kinds, paths: Iterable[Path]) -> list[Definition]:
    """The definitions at these paths, leaving out drafts."""
    return [parsed.definition for parsed in read_sources(kinds, sources_at(paths)) if not parsed.draft]


def from_yaml(kinds: Kinds, text: str | bytes, source: str) -> Definition:
    """The one definition in a text. `source` names it in messages."""
    found = read_sources(kinds, [(source, text.encode(errors="replace") if isinstance(text, str) else text)])
    if len(found) != 1:
        raise Invalid(phrase("definition.not_exactly_one", source=source, count=len(found)))
    return found[0].definition


def to_yaml(definition: Definition, *, draft: bool = False) -> str:
    head = {"kind": definition.kind, "name": definition.name} | ({DRAFT: True} if draft else {})
    return write_yaml(head | definition.model_dump(mode="json", exclude_defaults=True))


def editor_schema(model: type[Definition]) -> JsonObject:
    schema = model.model_json_schema()
    top = schema["$defs"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    top["properties"][DRAFT] = {"type": "boolean", "description": "Import this as a draft, without publishing it."}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _is_zip(path: PurePath) -> bool:
    return path.suffix.lower() == ".zip"


def _is_definition(path: PurePath) -> bool:
    """Hidden files are other tools' settings, or what macOS and editors leave behind."""
    hidden = any(part.startswith(".") or part == "__MACOSX" for part in path.parts)
    return path.suffix.lower() in (".yaml", ".yml") and not hidden


def _within_limits(sources: Iterable[Source]) -> list[Source]:
    """Sizes are checked before any file is parsed, since parsing is what takes time."""
    kept, size = [], 0
    for name, content in sources:
        kept.append((name, content))
        if len(kept) > MOST_FILES or (size := size + len(content)) > MOST_BYTES:
            raise TooLarge(phrase("definition.import_too_large", files=MOST_FILES, mib=MOST_BYTES // MIB, name=name))
    return kept


def _read(kinds: Kinds, document: Document) -> ParsedDefinition:
    if not isinstance(document.value, dict):
        raise Invalid(phrase("definition.not_a_mapping", where=document.at([])))
    body = dict(document.value)
    kind, draft = body.get("kind", "bot"), body.pop(DRAFT, False)
    if not isinstance(kind, str) or kind not in kinds:
        near = get_close_matches(str(kind).lower()[:100], kinds, 1)
        fix = f'Did you mean "{near[0]}"?' if near else f"The kinds are {', '.join(kinds)}."
        raise Invalid(phrase("definition.unknown_kind_in_file", where=document.at(["kind"]), fix=fix))
    if not isinstance(draft, bool):
        raise Invalid(phrase("definition.draft_not_boolean", where=document.at([DRAFT])))
    try:
        return ParsedDefinition(kinds[kind].model_validate(body), draft, document)
    except ValidationError as error:
        raise Invalid(phrase("definition.faults", faults="\n".join(faults_in(error, document.at)))) from None

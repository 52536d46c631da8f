"""Exporting the library as files, and importing files into it. Secrets are kept elsewhere, so none can leave."""

import asyncio
import io
import json
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from tabwire.core.definitions.base import Advice, Definition, Kinds, Tolerated, body_of
from tabwire.core.definitions.effects import Confirmation, Effect
from tabwire.core.definitions.entry import Entry
from tabwire.core.definitions.files import (
    ParsedDefinition,
    Source,
    editor_schema,
    read_file,
    read_sources,
    refuse,
    sources_at,
    to_yaml,
)
from tabwire.core.definitions.following import paced
from tabwire.core.definitions.library import Library
from tabwire.core.definitions.yaml_text import read_yaml
from tabwire.errors import Invalid, StorageError, TabwireError
from tabwire.messages import phrase
from tabwire.values import digest

_DRAFT_SUFFIX = ".draft.yaml"


class Lack(BaseModel):
    """Something that an imported definition needs, or another fault that did not stop it."""

    kind: str | None
    """Of what is missing, such as secret, provider, origin or command."""
    name: str | None
    where: str
    message: str
    breaks: bool
    """Whether the definition is marked as broken until that is mended."""


class Imported(BaseModel):
    kind: str
    name: str
    draft: bool
    change: Literal["new", "changed", "unchanged"]
    replaces_draft: bool
    """Whether edits that were never published are overwritten."""
    effects: list[Effect] = []
    """What it does to stored data, and to other definitions."""
    lacks: list[Lack] = []


def export_files(kinds: Kinds, entries: Sequence[Entry]) -> dict[str, str]:
    """The text of each file, by its path."""
    files = {f"schemas/{kind}.json": json.dumps(editor_schema(kinds[kind]), indent=2) + "\n" for kind in kinds}
    stems: set[str] = set()
    for entry in entries:
        stem = f"{entry.draft.kind}s/{entry.draft.name}"
        if stem.lower() in stems:  # Windows and macOS would take "Map" and "map" for one file.
            stem += f".{digest(stem)[:6]}"
        stems.add(stem.lower())
        if entry.published:
            files[f"{stem}.yaml"] = _text(entry.published, draft=False)
        if entry.changed:
            files[stem + _DRAFT_SUFFIX] = _text(entry.draft, draft=True)
    return files


def export_zip(kinds: Kinds, entries: Sequence[Entry]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in export_files(kinds, entries).items():
            archive.writestr(name, text)
    return buffer.getvalue()


def export_folder(kinds: Kinds, entries: Sequence[Entry], folder: Path) -> list[Path]:
    """Write the files, and return those of the folder's other definitions, which an import would bring back."""
    files = {folder / name: text for name, text in export_files(kinds, entries).items()}
    try:
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            if not _has_same_content(path, text):  # A file that is left alone keeps its comments.
                partial = path.with_name(f".{path.name}")
                partial.write_bytes(text.encode())
                partial.replace(path)
            if (draft := path.with_suffix(_DRAFT_SUFFIX)) not in files:
                draft.unlink(missing_ok=True)  # It has been published or discarded since.
    except OSError as error:
        raise StorageError(
            phrase("definition.cannot_write", path=error.filename or folder, cause=error.strerror)
        ) from None
    return sorted(path for kind in kinds for path in folder.glob(f"{kind}s/*.yaml") if path not in files)


async def import_paths(
    library: Library, paths: Sequence[Path], by: str, *, dry_run: bool = False, confirm: Confirmation = False
) -> list[Imported]:
    return await import_sources(library, sources_at(paths), by, dry_run=dry_run, confirm=confirm)


async def import_sources(
    library: Library, sources: Iterable[Source], by: str, *, dry_run: bool = False, confirm: Confirmation = False
) -> list[Imported]:
    """Store all that the files define, or nothing."""
    files = await asyncio.to_thread(read_sources, library.kinds, sources)
    if not files:
        raise Invalid(phrase("definition.none_in_folder"))
    published = [parsed.definition for parsed in files if not parsed.draft]
    drafts = {(parsed.definition.kind, parsed.definition.name): parsed.definition for parsed in files if parsed.draft}
    await library.load()
    report, refusals, lookup = [], [], library.graph.beside(published)
    async for parsed in paced(files):
        report.append(row := _effect(library, parsed, drafts))
        for fault, target in library.graph.faults_with_targets(parsed.definition, lookup):
            kind, name = target[:2] if target else (None, None)
            if parsed.draft and (kind is None or kind in library.kinds):
                continue  # A draft may be unfinished, and its editor says what is wrong.
            if parsed.draft or isinstance(fault, Tolerated | Advice):
                breaks = not (parsed.draft or isinstance(fault, Advice))
                where = f"{parsed.document.file}: {'.'.join(map(str, fault.path))}"
                row.lacks.append(Lack(kind=kind, name=name, where=where, message=fault.message, breaks=breaks))
            else:
                refusals.append(f"{parsed.document.at(fault.path)}: {fault.message}")
    refuse(refusals)
    rows = {(row.kind, row.name): row for row in report if not row.draft}
    for effect in await library.effects(published) + await library.effects_on_others(published):
        rows[effect.kind, effect.name].effects.append(effect)
    if not dry_run:
        # What is published already is left alone, so that `--load` at each start does not undo edits to its draft.
        new = [f.definition for f, r in zip(files, report, strict=True) if not f.draft and r.change != "unchanged"]
        await library.put(new, by, list(drafts.values()), confirm)
    return report


def _effect(library: Library, parsed: ParsedDefinition, drafts: dict[tuple[str, str], Definition]) -> Imported:
    kind, name = parsed.definition.kind, parsed.definition.name
    entry = library.find(kind, name)
    same = entry is not None and _equal(entry.draft if parsed.draft else entry.published, parsed.definition)
    final = drafts.get((kind, name), parsed.definition)
    return Imported(
        kind=kind,
        name=name,
        draft=parsed.draft,
        change="new" if entry is None else "unchanged" if same else "changed",
        replaces_draft=entry is not None and not same and entry.changed and not _equal(entry.draft, final),
    )


def _equal(one: Definition | None, other: Definition) -> bool:
    return one is not None and body_of(one) == body_of(other)


def _text(definition: Definition, *, draft: bool) -> str:
    return f"# yaml-language-server: $schema=../schemas/{definition.kind}.json\n{to_yaml(definition, draft=draft)}"


def _has_same_content(path: Path, text: str) -> bool:
    with suppress(TabwireError):
        if (old := read_file(path)) == text.encode():
            return True
        if path.suffix == ".yaml":
            before, after = ([each.value for each in read_yaml("", content)] for content in (old, text.encode()))
            return digest(before) == digest(after)
    return False

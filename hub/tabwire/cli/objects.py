"""`tabwire objects import` and `tabwire objects export`."""

from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any, get_args

import click

from tabwire.cli.running import data_option, with_hub
from tabwire.core.definitions.library import Library
from tabwire.features.objects.exporting import ExportFormat
from tabwire.features.objects.importing import GENERATED, Upload, column_types
from tabwire.features.objects.spec import ObjectType
from tabwire.features.objects.transfer import ImportPreview, ObjectFiles
from tabwire.files.options import TableOptions
from tabwire.person import OWNER, Person

_KINDS: dict[str, Any] = {
    "header_line": int,
    "decimal": click.Choice(["point", "comma"]),
    "date_order": click.Choice(["dmy", "mdy", "ymd"]),
}
_OWNER = Person("owner", OWNER, "File", scopes=("author",))


def _table_options(command: Callable[..., None]) -> Callable[..., None]:
    for field in reversed(fields(TableOptions)):
        kind = {"is_flag": True} if field.default is False else {"type": _KINDS.get(field.name, str)}
        command = click.option(f"--{field.name.replace('_', '-')}", **kind)(command)
    return command


@click.group()
def objects() -> None:
    """Import and export the objects of a type."""


@objects.command("import")
@click.argument("name", metavar="TYPE")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--key", help=f'For a new type: the column that tells its objects apart, or "{GENERATED}".')
@click.option("--column", "columns", multiple=True, metavar="HEADER:TYPE", help="For a new type: a column's type.")
@click.option("--confirm", is_flag=True, help="Store the rows. Without it, they are only shown.")
@_table_options
@data_option
def import_objects(
    name: str, file: Path, key: str | None, columns: tuple[str, ...], confirm: bool, data: Path | None, **options: Any
) -> None:
    """Show how a CSV, xlsx or JSON file is read, and with --confirm store it. A type that does not exist is made."""
    upload = Upload(file.name, file.read_bytes(), TableOptions(**options), key, column_types(columns))

    async def work(library: Library, files: ObjectFiles) -> None:
        type = library.published(ObjectType, name)[0] if library.find("object_type", name) else None
        if not confirm:
            return _show(await files.preview(_OWNER, type, upload), new=type is None)
        done = await (
            files.store(_OWNER, type, upload, True) if type else files.store_as_new(_OWNER, name, upload, True)
        )
        for note in done.notes:
            click.echo(note)
        click.echo(f"{done.created:,} new, {done.updated - done.unchanged:,} replaced, {done.unchanged:,} unchanged.")
        return None

    with_hub(data, work)


def _show(preview: ImportPreview, *, new: bool) -> None:
    width = max((len(each.header) for each in preview.readings), default=0)
    for each in preview.readings:
        click.echo(f"{each.header:{width}}  {each.type:9}  {each.reason}".rstrip())
    for note in preview.notes:
        click.echo(note)
    if preview.problem:
        raise click.ClickException(preview.problem.message)
    click.echo(f"Key: {preview.key}")
    for replaced in preview.replacements:
        changes = "; ".join(f"{name} {old!r} to {now!r}" for name, (old, now) in replaced.changes.items())
        click.echo(f"Replaces {replaced.key}: {changes}")
    for effect in preview.effects:
        click.echo(effect.message)
    click.echo(f"{preview.created:,} new, {preview.replaced:,} replaced, {preview.unchanged:,} unchanged.")
    key = f'--key "{preview.key}" ' if new else ""
    click.echo(f"Nothing was stored. To store it, add {key}--confirm.")


@objects.command("export")
@click.argument("name", metavar="TYPE")
@click.argument("file", type=click.Path(dir_okay=False, writable=True, path_type=Path))
@data_option
def export_objects(name: str, file: Path, data: Path | None) -> None:
    """Write a type's objects to a .csv or .xlsx file."""
    format: Any = file.suffix.lower().removeprefix(".")
    if format not in get_args(ExportFormat):
        raise click.BadParameter("Its name must end in .csv or .xlsx.", param_hint="FILE")

    async def work(library: Library, files: ObjectFiles) -> bytes:
        return await files.export(_OWNER, library.published(ObjectType, name)[0], format)

    try:
        file.write_bytes(with_hub(data, work))
    except OSError as error:
        raise click.FileError(str(file), error.strerror) from None
    click.echo(f"Exported {name} to {file}.")

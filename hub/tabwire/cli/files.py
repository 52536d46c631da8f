"""`tabwire export` and `tabwire import`."""

import asyncio
import gc
from pathlib import Path

import click

from tabwire.cli.running import data_option, with_hub
from tabwire.core.definitions.library import Library
from tabwire.core.definitions.transfer import Imported, export_folder, import_paths
from tabwire.errors import Invalid, TooLarge
from tabwire.messages import phrase


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@data_option
def export(folder: Path, data: Path | None) -> None:
    """Write every definition as a YAML file. Secrets are never written."""

    async def write(library: Library) -> None:
        entries = library.entries()
        for path in await asyncio.to_thread(export_folder, library.kinds, entries, folder):
            click.echo(f"{path} is not in this hub, and was left as it is.", err=True)
        click.echo(f"Exported {len(entries)} definition{'' if len(entries) == 1 else 's'} to {folder}.")

    with_hub(data, write)


@click.command("import")
@click.argument("paths", metavar="DIR...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--dry-run", is_flag=True, help="Check the files and say what would change, but store nothing.")
@click.option("--confirm", is_flag=True, help="Go ahead even where stored values are lost or no longer fit.")
@data_option
def import_files(paths: tuple[Path, ...], dry_run: bool, confirm: bool, data: Path | None) -> None:
    """Store definitions from folders, YAML files or zip files. It stores all of them, or none."""

    gc.set_threshold(100_000)  # Reading makes many objects and little garbage.

    async def store(library: Library) -> list[Imported]:
        return await import_paths(library, paths, "File", dry_run=dry_run, confirm=confirm)

    try:
        report = with_hub(data, store, expect_data=False)
    except (Invalid, TooLarge) as error:
        raise Invalid(phrase("cli.nothing_imported", error=error)) from None
    for each in report:
        notes = " (draft)" * each.draft + ", in place of unpublished edits" * each.replaces_draft
        click.echo(f"{each.change:9}  {each.kind} {each.name}{notes}")
        for effect in each.effects:
            click.echo(f"{'':11}{effect.message}")
        for lack in each.lacks:
            click.echo(f"{'Warning' if lack.breaks else 'Note'}: {lack.where}: {lack.message}", err=True)
    if dry_run:
        click.echo("This was a dry run: nothing was stored.")

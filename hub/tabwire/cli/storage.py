"""`tabwire backup` and `tabwire restore`."""

import tempfile
from pathlib import Path

import click

from tabwire.app.lifespan import is_in_use, running_at
from tabwire.app.settings import Settings
from tabwire.cli.running import data_option
from tabwire.errors import Conflict, Invalid, NotFound
from tabwire.messages import phrase
from tabwire.store.copying import back_up, copy

_SQLITE = b"SQLite format 3\0"


@click.command()
@data_option
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(data: Path | None, file: Path) -> None:
    """Copy the database into a new SQLite file. The hub may be running."""
    source = Settings.of(data=data).database
    if isinstance(source, Path) and not source.exists():
        raise NotFound(phrase("cli.no_database", source=source))
    if file.exists() or not file.parent.is_dir():
        raise Conflict(phrase("cli.cannot_create_backup", file=file))
    with tempfile.TemporaryDirectory(dir=file.parent) as folder:  # Only a whole backup gets the name.
        back_up(source, Path(folder) / "backup")
        (Path(folder) / "backup").rename(file)
    click.echo(f"Backed up to {file}. The key to its secrets is not in it: keep secret.key too.")


@click.command()
@data_option
@click.argument("source", type=click.Path(exists=True, path_type=Path))
def restore(data: Path | None, source: Path) -> None:
    """Fill an empty database from a backup.

    What was open or running in the backup ends as outcome unknown. SOURCE may also be a stopped SQLite hub's data
    folder, which keeps its cards. With TABWIRE_DATABASE_URL set, that moves it into PostgreSQL.
    """
    settings = Settings.of(data=data)
    file = source / "tabwire.db" if source.is_dir() else source
    with click.open_file(file, "rb") if file.is_file() else tempfile.TemporaryFile() as opened:
        if opened.read(len(_SQLITE)) != _SQLITE:
            raise Invalid(phrase("cli.not_a_backup", source=source))
    if not settings.database_url and running_at(settings):
        raise Conflict(phrase("cli.hub_is_running"))
    moving = source.is_dir() and not is_in_use(source)
    click.echo(f"Copied {copy(file, settings.database, as_backup=not moving):,} rows.")
    if not moving:
        click.echo("What was open or running will end as outcome unknown when the hub starts.")

"""What every subcommand needs: the `--data` option, and an event loop."""

import asyncio
import logging
import sys
from collections.abc import Awaitable, Callable, Coroutine
from pathlib import Path
from typing import Any, TypeVar

import click

from tabwire.app.settings import Settings
from tabwire.app.wiring import open_hub
from tabwire.core.hub import Hub

T = TypeVar("T")

data_option = click.option(
    "--data", type=click.Path(file_okay=False, path_type=Path), help="The data folder. Default: your user data folder."
)


def run(work: Coroutine[Any, Any, T]) -> T:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    if sys.platform == "win32":
        return asyncio.run(work)
    import uvloop

    return uvloop.run(work)


def note_if_new(data: Path | None) -> None:
    """A wrong or forgotten `--data` would otherwise pass for a hub with nothing in it."""
    database = Settings.of(data=data).database
    if isinstance(database, Path) and not database.exists():
        click.echo(
            f"No hub has used {database.parent} yet. If yours has another folder, give it with --data.", err=True
        )


def with_hub(data: Path | None, work: Callable[[Hub], Awaitable[T]]) -> T:
    """Do something with the stored data, whether or not a hub is serving it."""

    async def opened() -> T:
        async with open_hub(Settings.of(data=data)) as (hub, _):
            return await work(hub)

    return run(opened())

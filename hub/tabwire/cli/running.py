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


def with_hub(data: Path | None, work: Callable[..., Awaitable[T]], *, expect_data: bool = True) -> T:
    """Open the stored data, whether or not a hub is serving it, and call `work` with the services that it asks for.

    With `expect_data`, say so if there is none: a wrong or forgotten `--data` would look like an empty hub.
    """
    settings = Settings.of(data=data)
    if expect_data and isinstance(database := settings.database, Path) and not database.exists():
        click.echo(
            f"No hub has used {database.parent} yet. If yours has another folder, give it with --data.", err=True
        )

    async def opened() -> T:
        async with open_hub(settings) as services:
            return await services.call(work)

    return run(opened())

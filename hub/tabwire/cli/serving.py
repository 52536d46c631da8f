"""`tabwire serve` and `tabwire demo`."""

import asyncio
import gc
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from tabwire.app import server
from tabwire.app.features import FEATURES, kinds_of
from tabwire.app.monitoring import configure_logging
from tabwire.app.routes import STATIC
from tabwire.app.settings import Settings
from tabwire.cli.running import data_option, run
from tabwire.core.auth.credentials import Credentials
from tabwire.core.definitions.base import Definition
from tabwire.core.definitions.library import Library
from tabwire.core.instance import Instance
from tabwire.models.registry import Models


def _listening(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option(
            "--load", multiple=True, type=click.Path(exists=True, path_type=Path), help="Definitions to load."
        ),
        data_option,
        click.option("--allow-origin", multiple=True, help="A site whose pages may connect. May be repeated."),
        click.option("--public-url", help="Where people reach the hub, if not on this machine."),
        click.option("--port", type=int, help="Default: 8765."),
        click.option("--host", help="Default: 127.0.0.1."),
    ):
        command = option(command)
    return command


@click.command()
@_listening
def serve(load: Sequence[Path], **flags: Any) -> None:
    """Run the hub."""
    run(_serve(Settings.of(**flags), load, [], open_browser=False))


@click.command()
@_listening
@click.option("--no-open", is_flag=True, help="Do not open a browser.")
def demo(load: Sequence[Path], no_open: bool, **flags: Any) -> None:
    """Run the hub and the demo apps. The apps are on the next port."""
    from tabwire.core.definitions.files import read_definitions

    examples = read_definitions(kinds_of(FEATURES), [STATIC / "demo" / "bots"])
    run(_serve(Settings.of(**flags), load, examples, not no_open))


async def _serve(settings: Settings, load: Sequence[Path], examples: list[Definition], open_browser: bool) -> None:
    configure_logging(settings)
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
    async with server.serve(settings, files=load, demo=bool(examples)) as services:
        instance, library, credentials = services.get(Instance), services.get(Library), services.get(Credentials)
        # An example is added once, so that what a person makes of it in the Studio is not overwritten.
        await library.put([each for each in examples if not library.find(each.kind, each.name)], "Demo")
        if instance.demo_url:
            click.echo(f"Demo apps: {instance.demo_url}/")
        click.echo(f"Ready: {instance.url}/#code={await credentials.launch_code()}")
        if instance.demo_url:
            services.get(Models).get(None).prepare()
        if open_browser:  # By way of the hub's page, so that the browser is signed in to the Studio too.
            import webbrowser

            link = f"{instance.url}/#code={await credentials.launch_code()}&demo"
            loop.run_in_executor(None, webbrowser.open, link)
        gc.freeze()  # What start-up made is never garbage, and need not be walked by every collection.
        # Calls make many short-lived objects, which the default would walk too often. A middle generation that was
        # left to grow would hold up the loop for a tenth of a second.
        gc.set_threshold(20_000, 1, 100)
        # Beside a busy worker thread, the event loop waits this long for the interpreter after each system call.
        sys.setswitchinterval(0.0005)
        await stop.wait()

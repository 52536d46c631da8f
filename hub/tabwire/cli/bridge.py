"""`tabwire mcp`."""

import asyncio
import os
from contextlib import suppress
from pathlib import Path

import click

from tabwire.app.lifespan import running_at
from tabwire.app.settings import Settings
from tabwire.cli.running import data_option, run
from tabwire.clock import now
from tabwire.core.auth.credentials import Credentials
from tabwire.core.auth.origins import Arrival
from tabwire.core.definitions.origins import origin_of
from tabwire.errors import NotFound, Unauthenticated
from tabwire.messages import phrase
from tabwire.person import PROGRAM
from tabwire.store.database import Database
from tabwire.values import digest


@click.command()
@data_option
@click.option("--bot", help="Offer only this bot's bindings, with its overrides.")
@click.option("--url", help="A hub whose data folder is not here. Give its token in TABWIRE_TOKEN.")
def mcp(data: Path | None, bot: str | None, url: str | None) -> None:
    """Serve MCP over stdio, bridged to the running hub."""
    settings, token = Settings.of(data=data), os.environ.get("TABWIRE_TOKEN", "").strip()
    if url and not token:
        raise click.UsageError("--url needs a token in TABWIRE_TOKEN. `tabwire token create` makes one.")
    if bot and token:
        raise click.UsageError("With TABWIRE_TOKEN the token decides the bot: see `tabwire token create --bot`.")
    try:
        if url:
            origin_of(url)
    except ValueError as error:
        raise click.UsageError(f"{error}.") from None
    first = asyncio.Lock()

    async def locate() -> tuple[str, str]:
        nonlocal token
        address = url.rstrip("/").removesuffix("/mcp") if url else running_at(settings)
        if address is None:
            raise NotFound(phrase("cli.no_hub_for_bridge", data=settings.data))
        async with first:
            token = token or await _own_token(settings, bot)
        return address, token

    from tabwire.features.mcp.bridge import Bridge

    run(Bridge(locate).serve())


async def _own_token(settings: Settings, bot: str | None) -> str:
    """It is kept, so that a client that restarts can still follow its calls."""
    file = settings.data / (f"mcp-{digest(bot)[:8]}.token" if bot else "mcp.token")
    database = Database(settings.database)
    try:
        credentials = Credentials(database, now, None)
        with suppress(FileNotFoundError, Unauthenticated):
            await credentials.identify(kept := file.read_text(), Arrival("program", PROGRAM, local=True))
            return kept
        _, token = await credentials.create("token", "MCP client", ["call"], bot)
        file.touch(mode=0o600)
        file.write_text(token)
        return token
    finally:
        await database.close()

"""`tabwire token` and `tabwire link`."""

from datetime import UTC, datetime
from pathlib import Path

import click

from tabwire.app.lifespan import running_at
from tabwire.app.settings import Settings
from tabwire.cli.running import data_option, with_hub
from tabwire.core.auth.credentials import Credentials, TokenInfo
from tabwire.core.definitions.library import Library
from tabwire.errors import NotFound
from tabwire.messages import phrase
from tabwire.person import EVERY_SCOPE, Scope


@click.group()
@data_option
@click.pass_context
def token(context: click.Context, data: Path | None) -> None:
    """Make, list and revoke API tokens."""
    context.default_map = {name: {"data": data} for name in token.commands}


@token.command()
@data_option
@click.option("--name", default="API token", help="Shown on its cards and in Activity.")
@click.option("--scope", "scopes", multiple=True, type=click.Choice(EVERY_SCOPE), help="Default: call and chat.")
@click.option("--bot", help="Tie it to a bot, whose bindings and overrides then apply.")
def create(data: Path | None, name: str, scopes: tuple[Scope, ...], bot: str | None) -> None:
    """Print a new token. It cannot be shown again."""

    async def make(library: Library, credentials: Credentials) -> str:
        if bot:
            library.entry("bot", bot)
        return (await credentials.create("token", name, scopes, bot))[1]

    click.echo(with_hub(data, make))


@token.command("list")
@data_option
def list_tokens(data: Path | None) -> None:
    """List the tokens: id, kind, date, scopes and name."""

    async def read(credentials: Credentials) -> list[TokenInfo]:
        return await credentials.all()

    for each in with_hub(data, read):
        made = datetime.fromtimestamp(each.created_at / 1000, UTC)
        click.echo(f"{each.id}  {each.kind:9}  {made:%Y-%m-%d}  {','.join(each.scopes):30}  {each.name}")


@token.command()
@data_option
@click.argument("id")
def revoke(data: Path | None, id: str) -> None:
    """Revoke the token with this id. Its sockets close within a second or two."""

    async def work(credentials: Credentials) -> None:
        await credentials.revoke(id)

    with_hub(data, work)


@click.command()
@data_option
def link(data: Path | None) -> None:
    """Print a new launch link for the running hub."""
    settings = Settings.of(data=data)
    url = running_at(settings)
    if url is None:
        raise NotFound(phrase("cli.no_hub", data=settings.data))

    async def issue(credentials: Credentials) -> str:
        return await credentials.launch_code()

    click.echo(f"{url}/#code={with_hub(data, issue)}")

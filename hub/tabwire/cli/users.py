"""`tabwire user export` and `tabwire user erase`."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import click
from pydantic import ValidationError
from sqlalchemy import select

from tabwire.app.lifespan import running_at
from tabwire.app.settings import Settings
from tabwire.cli.running import data_option, with_hub
from tabwire.clock import now
from tabwire.core.auth.credentials import Credentials
from tabwire.errors import Conflict, Invalid, NotFound
from tabwire.features.user_data.erasure import Erased, Erasure
from tabwire.features.user_data.exporting import Exporter
from tabwire.features.user_data.naming import Whom, subject_of
from tabwire.messages import phrase, received
from tabwire.net import Http
from tabwire.person import OWNER, Person
from tabwire.store.database import Database
from tabwire.store.tables.conversations import nodes
from tabwire.values import loads

_NAME = "tabwire user"
_OWNER = Person("owner", OWNER, _NAME)
_NOTHING = "The hub holds nothing of them. If you expected more, check the spelling and --tenant."
_ERASING_SECONDS = 3600
_NAMING = [
    click.argument("sub", required=False),
    click.option("--tenant", help="The user's tenant."),
    click.option("--everyone", is_flag=True, help="Everyone in --tenant."),
    click.option("--channel", help="With --sender: a channel's name."),
    click.option("--sender", help="Someone who writes through --channel."),
    click.option("--visitor", help="A visitor's id."),
    click.option("--conversation", help="Whoever this conversation belongs to."),
    click.option("--name", help="Their name in Activity, for calls that 0.1.0 recorded."),
    data_option,
]


def _naming(command: Callable[..., None]) -> Callable[..., None]:
    for parameter in reversed(_NAMING):
        command = parameter(command)
    return command


def _whom(data: Path | None, given: dict[str, Any]) -> Whom:
    if isinstance(source := Settings.of(data=data).database, Path) and not source.exists():
        raise NotFound(phrase("cli.no_database", source=source))
    try:
        return Whom(**given)
    except ValidationError as error:
        first = error.errors()[0]
        raise click.BadParameter(first["msg"], param_hint=str(first["loc"][0])) from None


@click.group()
def user() -> None:
    """Export or erase all that the hub holds of a user or a tenant."""


@user.command("export")
@_naming
@click.option("--output", "-o", default="user-data.zip", show_default=True, type=click.Path(path_type=Path))
def export_user(data: Path | None, output: Path, **given: Any) -> None:
    """Write someone's data to a zip archive. SUB is the `sub` of a signed-in user's token."""
    whom = _whom(data, given)
    if output.exists() or not output.parent.is_dir():
        raise click.BadParameter("Give a new file in a folder that exists.", param_hint="--output")

    async def work(exporter: Exporter, database: Database) -> None:
        with tempfile.TemporaryDirectory(dir=output.parent) as folder:  # Only a whole archive gets the name.
            (partial := Path(folder) / "export").touch(mode=0o600)
            with partial.open("wb") as file:
                async for chunk in exporter.archive(await subject_of(whom, _OWNER, database)):
                    file.write(chunk)
            partial.rename(output)

    with_hub(data, work)
    with ZipFile(output) as archive:
        counts = loads(archive.read("export.json").decode())["counts"]
    click.echo(f"Exported to {output}:\n{_listed(counts)}" if counts else _NOTHING)


@user.command("erase")
@_naming
@click.option("--yes", is_flag=True, help="Do not ask first.")
def erase_user(data: Path | None, yes: bool, **given: Any) -> None:
    """Erase someone's data, for good. SUB is the `sub` of a signed-in user's token. The hub may be running."""
    whom, url = _whom(data, given), running_at(Settings.of(data=data))

    async def work(erasure: Erasure, database: Database, credentials: Credentials, http: Http) -> Erased:
        subject = await subject_of(whom, _OWNER, database)
        if not yes:
            who = "this user" if subject.user else f"everyone in the tenant {subject.tenant}"
            click.confirm(f"Erase all data of {who}? It cannot be undone.", abort=True)
        if url:
            return await _in_serving_hub(credentials, http, url, whom)
        if await database.scalar(select(nodes.c.id).where(nodes.c.lease_until > now())):
            raise Conflict(phrase("user_data.hub_elsewhere"))
        return await erasure.erase(subject)

    done = with_hub(data, work)
    click.echo(f"Erased:\n{_listed(done.erased)}" if done.erased else _NOTHING)
    click.echo("\n".join(["What stays:", *(f"  {each}" for each in done.stays)]))


def _listed(counts: dict[str, int]) -> str:
    return "\n".join(f"  {name.replace('_', ' ')}: {count:,}" for name, count in counts.items())


async def _in_serving_hub(credentials: Credentials, http: Http, url: str, whom: Whom) -> Erased:
    """The hub that serves has conversations in memory, so it does the work."""
    token, secret = await credentials.create("token", _NAME, ["admin"])
    try:
        reply = await http.request(
            "POST",
            f"{url}/api/user-data/erase",
            headers={"authorization": f"Bearer {secret}"},
            json=whom.model_dump(),
            public_only=False,
            seconds=_ERASING_SECONDS,
        )
    finally:
        await credentials.revoke(token.id)
    if not reply.ok:
        raise Invalid(received(reply.json()["message"], reply.json()))
    return Erased(**reply.json())

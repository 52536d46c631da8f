"""`tabwire run`."""

import asyncio
import sys
from pathlib import Path
from typing import Any
from urllib.parse import quote

import click
import orjson
from pydantic import ValidationError

from tabwire.app.lifespan import running_at
from tabwire.app.settings import Settings
from tabwire.cli.running import data_option, with_hub
from tabwire.core.auth.credentials import Credentials
from tabwire.core.runs.conversations import Conversations
from tabwire.errors import Conflict, Invalid
from tabwire.features.flows.launcher import Launcher
from tabwire.features.flows.report import RUN, RunReport
from tabwire.features.flows.run_options import RunOptions
from tabwire.invisible import reveal
from tabwire.limits import MIB
from tabwire.messages import phrase, received
from tabwire.net import Http
from tabwire.person import EVERY_SCOPE, OWNER, Person
from tabwire.values import Json, NotJson, loads

_NAME = "tabwire run"
_SCOPES = tuple(scope for scope in EVERY_SCOPE if scope != "approve")


def _json(context: click.Context, option: click.Parameter, text: str) -> Json:
    try:
        return loads(sys.stdin.read() if text == "-" else text)
    except NotJson as error:
        raise click.BadParameter(f"""It is not JSON ({error.reason}). Write it like '{{"name": "value"}}'.""") from None


def _step(context: click.Context, option: click.Parameter, text: str | None) -> str | int | None:
    return int(text) if text and text.isdecimal() else text


@click.command("run")
@click.argument("name")
@click.option("--input", default="{}", callback=_json, help="The inputs as a JSON object, or - to read them.")
@click.option("--test", is_flag=True, help="Show the object edits and do not apply them, and send no other write.")
@click.option("--send-writes", is_flag=True, help="With --test: do run the commands and plugin calls that write.")
@click.option("--draft", is_flag=True, help="Run the draft, not the published version.")
@click.option("--bot", help="For a chain: the bot of every step.")
@click.option("--arguments", default="{}", callback=_json, help="For a chain: JSON values by step and argument.")
@click.option("--step", callback=_step, help="For a chain: run only this step, by name or number.")
@click.option("--start", callback=_step, help="For a chain: begin at this step.")
@click.option("--reuse", help="For a chain: the id of a run whose outputs stand in for skipped steps.")
@click.option("--all-responses", is_flag=True, help="For a chain: print every step's output.")
@click.option("--json", "as_json", is_flag=True, help="Print the whole report, with its id and every block.")
@data_option
def run_by_name(name: str, data: Path | None, as_json: bool, **given: Any) -> None:
    """Run a function, a chain or a bot. The bot must be published as a function."""
    if isinstance(given["input"], str):
        given["input"] = {"user_input": given["input"]}
    try:
        options = RunOptions(**given)
    except ValidationError as error:
        first = error.errors()[0]
        where = f"--{first['loc'][0]}: " if first["loc"] else ""
        raise Invalid(
            phrase("input.bad_setting", where=where, problem=first["msg"].removeprefix("Value error, "))
        ) from None
    url = running_at(Settings.of(data=data))

    async def work(launcher: Launcher, conversations: Conversations, credentials: Credentials, http: Http) -> RunReport:
        if url:
            return await _run_in_serving_hub(credentials, http, url, name, options)
        return await _run_here(launcher, conversations, name, options)

    report = with_hub(data, work)
    for block in (block for block in report.blocks if block.status == "not_sent"):
        click.echo(f"{block.path} writes, so it was not sent and gave null. Add --send-writes to send it.", err=True)
    if as_json:
        _print(report.model_dump(mode="json"))
    elif report.status == "done":
        _print({"output": report.output, "edits": report.model_dump()["edits"]} if options.test else report.output)
    if report.status == "waiting":
        title = reveal(report.waiting[0].title)
        raise Conflict(phrase("cli.needs_person", title=title))
    if report.status != "done":
        raise Invalid(phrase("cli.run_failed", error=report.error or "It was stopped.", run=report.id))


def _print(value: Json) -> None:
    click.echo(value if isinstance(value, str) else orjson.dumps(value, option=orjson.OPT_INDENT_2).decode())


async def _run_here(launcher: Launcher, conversations: Conversations, name: str, options: RunOptions) -> RunReport:
    person = Person("token", OWNER, _NAME, scopes=_SCOPES, local=True)
    conversation = await launcher.start(person, name, options)
    state = conversation.state
    try:
        await conversations.until(conversation, lambda: state.endings.get(RUN) or state.waiting or None)
    except asyncio.CancelledError:
        await launcher.stop(conversation)
        raise
    return await launcher.report(person, conversation, 0)


async def _run_in_serving_hub(
    credentials: Credentials, http: Http, url: str, name: str, options: RunOptions
) -> RunReport:
    """The hub that serves has the open apps, so it does the work, for a token that lasts as long as this command."""
    token, secret = await credentials.create("token", _NAME, _SCOPES)

    async def ask(method: str, path: str, body: Json = None) -> Json:
        headers = {"authorization": f"Bearer {secret}"}
        reply = await http.request(
            method, f"{url}/api{path}", headers=headers, json=body, public_only=False, max_bytes=256 * MIB
        )
        if not reply.ok:
            raise Invalid(received(reply.json()["message"], reply.json()))
        return None if reply.status == 204 else RunReport(**reply.json())

    try:
        report: RunReport = await ask("POST", f"/run/{quote(name, safe='')}?wait=1", options.model_dump(mode="json"))
        reported: set[str] = set()
        try:
            while report.status in ("running", "waiting"):
                for call in (call for call in report.waiting if call.id not in reported):
                    click.echo(f"{reveal(call.title)} is waiting for you at {url}/", err=True)
                    reported.add(call.id)
                report = await ask("GET", f"/runs/{report.id}?wait=2")
        except asyncio.CancelledError:
            await ask("POST", f"/runs/{report.id}/stop")
            raise
        return report
    finally:
        await credentials.revoke(token.id)

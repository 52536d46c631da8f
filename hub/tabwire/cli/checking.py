"""`tabwire check`."""

import logging
import shutil
import textwrap
from pathlib import Path

import click

from tabwire.cli.running import data_option, with_hub
from tabwire.models.check import Finding, check, context_note, passes
from tabwire.models.registry import Models


@click.command("check")
@click.argument("model", required=False)
@data_option
def check_model(model: str | None, data: Path | None) -> None:
    """Try a model, and say what works.

    MODEL is a name such as ollama:qwen3:8b. By default it is the hub's. This sends up to seven short requests, and
    exits with 1 if something that a chat needs does not work.
    """
    logging.getLogger("tabwire.models").setLevel(logging.ERROR)

    async def report(models: Models) -> list[Finding]:
        chosen, findings = models.get(model), []
        click.echo(f"Checking {chosen.name}\n")
        async for finding in check(chosen, wait_for_start=True):
            findings.append(finding)
            _print(finding)
        if note := context_note(chosen, findings):
            click.echo(f"\n{_wrapped(note)}")
        return findings

    if not passes(with_hub(data, report, expect_data=False)):
        click.secho("\nThis model is not ready for a chat.", fg="red")
        raise SystemExit(1)
    click.secho("\nThis model is ready for a chat.", fg="green")


def _print(finding: Finding) -> None:
    failed = ("FAIL", "red") if finding.needed else ("no", "yellow")
    mark, colour = {"works": ("ok", "green"), "fails": failed, "skipped": ("skip", None)}[finding.status]
    took = f" ({finding.milliseconds / 1000:.1f} s)" if finding.status == "works" else ""
    click.echo(f"{click.style(mark.ljust(4), fg=colour)} {finding.title}{took}")
    if finding.detail:
        click.echo(_wrapped(finding.detail, " " * 5))


def _wrapped(text: str, indent: str = "") -> str:
    width = min(shutil.get_terminal_size((100, 24)).columns, 100)
    return textwrap.indent(
        textwrap.fill(text, width - len(indent), break_on_hyphens=False, break_long_words=False), indent
    )

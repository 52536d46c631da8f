"""`tabwire test`."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from tabwire.cli.running import data_option, with_hub
from tabwire.core.definitions.library import Library
from tabwire.core.pairing.presence import Presence
from tabwire.core.pairing.tabs import App
from tabwire.errors import Invalid, NotFound, StorageError
from tabwire.features.evals.reading import read_suite, read_tools
from tabwire.features.evals.recording import Recording
from tabwire.features.evals.results import CaseResult, junit
from tabwire.features.evals.runner import Runner
from tabwire.features.evals.spec import Case, Suite
from tabwire.features.evals.subject import Subject, bot_under_test
from tabwire.features.evals.suites import Suites
from tabwire.limits import Limits
from tabwire.messages import phrase
from tabwire.models.registry import Models
from tabwire.person import EVERY_SCOPE, OWNER, Person
from tabwire.protocol.frames import HubFrame, Progress
from tabwire.transport.websocket.endpoint import Sockets
from tabwire.values import dumps

_INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
_OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)
_TESTER = Person("owner", OWNER, "Test", scopes=EVERY_SCOPE, local=True)
_MARKS = {"passed": ("pass ", "green"), "failed": ("FAIL ", "red"), "error": ("ERROR", "yellow")}

_Stage = Callable[[], AbstractAsyncContextManager[list[App]]]
"""Opens the live page afresh, if there is one, and gives its apps."""


@dataclass(frozen=True)
class _Options:
    cases: str
    bot: str | None
    draft: bool
    tools: Path | None
    url: str | None
    retrieval: int | None
    model: str | None
    record: Path | None
    replay: Path | None
    as_json: bool
    report: Path | None


@click.command()
@click.argument("cases")
@click.option("--bot", help="Test this bot. A suite names its own.")
@click.option("--draft", is_flag=True, help="Test the bot's draft, not its published version.")
@click.option(
    "--tools", type=_INPUT, help="Test the tools in this schema.json. With --bot: its commands as they are now."
)
@click.option("--url", help="Test against this page, in a headless browser. Its commands are really run.")
@click.option("--retrieval", type=click.IntRange(1), metavar="K", help="Check only that the tools rank in the top K.")
@click.option("--model", help="In place of the bot's or the hub's.")
@click.option("--record", type=_OUTPUT, help="Keep the model's replies in this file.")
@click.option("--replay", type=_INPUT, help="Play back recorded replies, with no model and no key.")
@click.option("--json", "as_json", is_flag=True, help="Print one object, with passed, total and the cases.")
@click.option("--junit", "report", type=_OUTPUT, help="Write a JUnit report to this file.")
@data_option
def test(data: Path | None, **flags: Any) -> None:
    """Run regression tests. CASES is an evals.json, a suite's YAML file, or the name of a stored suite."""
    options = _Options(**flags)
    if options.tools and options.url:
        raise click.UsageError("Give --tools or --url, not both.")
    if sum(map(bool, (options.record, options.replay, options.retrieval))) > 1:
        raise click.UsageError("Give only one of --record, --replay and --retrieval.")

    async def work(
        sockets: Sockets,
        presence: Presence,
        library: Library,
        suites: Suites,
        runner: Runner,
        models: Models,
        limits: Limits,
    ) -> list[CaseResult]:
        suite = _suite(library, options.cases)
        subject = _subject(suites, limits, suite, options)
        async with AsyncExitStack() as stack:
            stage = await _stage(sockets, presence, limits, options.url, stack)
            run = partial(_ranked, runner) if options.retrieval else partial(_played, runner, models)
            return await _collect(run(subject, suite.cases, stage, options), options)

    results = with_hub(data, work, expect_data=bool(options.bot))
    passed = sum(result.status == "passed" for result in results)
    if options.as_json:
        click.echo(dumps({"passed": passed, "total": len(results), "cases": [each.model_dump() for each in results]}))
    else:
        click.echo(f"{passed} of {len(results)} passed.")
    if options.report:
        _write(options.report, junit(options.cases, results))
    if passed < len(results):
        raise SystemExit(1)


async def _collect(running: AsyncIterator[CaseResult], options: _Options) -> list[CaseResult]:
    """Print each result as it comes."""
    results = []
    async for result in running:
        results.append(result)
        if not options.as_json:
            mark, colour = _MARKS[result.status]
            reason = f"\n      {result.reason}" if result.reason else ""
            click.echo(f"{click.style(mark, fg=colour)} {result.name}{reason}")
    if not results:
        raise Invalid(phrase("cli.nothing_to_retrieve", cases=options.cases))
    return results


def _suite(library: Library, cases: str) -> Suite:
    if Path(cases).is_file():
        suite = read_suite(library.kinds, Path(cases))
    elif library.find("suite", cases):
        suite = library.draft(Suite, cases)
    else:
        raise NotFound(phrase("cli.no_suite", cases=cases))
    if not suite.cases:
        raise Invalid(phrase("cli.no_cases", cases=cases))
    return suite


def _subject(suites: Suites, limits: Limits, suite: Suite, options: _Options) -> Subject:
    name = options.bot or suite.bot
    if not (name or options.tools or options.url):
        raise click.UsageError("Say what to test: --bot NAME, --tools schema.json or --url ADDRESS.")
    commands, problems = read_tools(options.tools, limits.commands_per_app) if options.tools else ({}, [])
    for problem in problems:
        click.echo(f'{options.tools}: the tool "{problem.command}" is set aside. {problem.reason}', err=True)
    bot = suites.bot_named(name, draft=options.draft) if name else None
    return Subject(_TESTER, bot_under_test(bot, commands, live=bool(options.url)), commands)


async def _stage(
    sockets: Sockets, presence: Presence, limits: Limits, url: str | None, stack: AsyncExitStack
) -> _Stage:
    if url is None:
        return lambda: nullcontext([])
    try:
        from tabwire.cli.live import live_page
    except ModuleNotFoundError:
        raise Invalid(phrase("cli.needs_playwright")) from None
    return (await stack.enter_async_context(live_page(sockets, presence, limits, url))).opened


async def _played(
    runner: Runner, models: Models, subject: Subject, cases: Sequence[Case], stage: _Stage, options: _Options
) -> AsyncIterator[CaseResult]:
    model = None if options.replay else models.get(options.model or subject.bot.model)
    recording = Recording.read(options.replay) if options.replay else Recording(model=model.name if model else "")
    stale, said = False, set()

    def show_waits(frame: HubFrame) -> None:
        if isinstance(frame, Progress) and frame.text not in said:
            said.add(frame.text)
            click.echo(frame.text, err=True)

    for case in cases:
        player = recording.player(case)
        async with stage() as apps:
            speaker = recording.recorder(case, model) if model else player
            yield await runner.play(replace(subject, apps=apps), case, speaker, show_waits)
        stale |= player.stale
    if stale:
        click.echo("The instructions or tools have changed since the recording. Record it again.", err=True)
    if options.record and any(take.replies for take in recording.cases.values()):
        _write(options.record, recording.text().encode())


async def _ranked(
    runner: Runner, subject: Subject, cases: Sequence[Case], stage: _Stage, options: _Options
) -> AsyncIterator[CaseResult]:
    assert options.retrieval
    async with stage() as apps:
        async for result in runner.rank(replace(subject, apps=apps), cases, options.retrieval):
            yield result


def _write(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise StorageError(phrase("cli.cannot_write", path=path, cause=error.strerror)) from None

"""The manual's examples work, and its links lead somewhere."""

import re
import shlex

import click
from click.testing import CliRunner

from tabwire.app.settings import Settings
from tabwire.cli import main
from tabwire.core.definitions.files import read_definitions
from tests.hubs import KINDS
from tests.manual import ROOT, example
from tests.pages import command
from tests.provider import call

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_every_page_is_linked():
    for page in [*PAGES, ROOT / "CONTRIBUTING.md"]:
        for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors(target), (page.name, path, anchor)
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []


def test_every_command_and_flag_in_the_manual_exists():
    context = click.Context(main)
    for page in PAGES:
        for line in re.findall(r"(?:^ *|`|\$ |\$\(|&& )tabwire ([^`#)\n]+)", page.read_text(), re.MULTILINE):
            command, words = main, line.split()
            while words and isinstance(command, click.Group):
                command = command.get_command(context, words.pop(0))
                assert command, (page.name, line)
            flags = {flag for option in command.get_params(context) for flag in option.opts}
            assert {word for word in words if word.startswith("--")} <= flags, (page.name, line)


def test_the_regression_example_runs_and_replays_with_no_model(provider, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, containing in (("evals.json", "expectedCall"), ("schema.json", "inputSchema")):
        (tmp_path / name).write_text(example("docs/testing.md", "json", containing))
    record, replay = example("docs/testing.md", "console", "--record").splitlines()
    printed = example("docs/testing.md", "console").split("\n", 1)[1]
    provider.script(call("set_size", size="Small"))
    for line in (record, replay):
        asked = len(provider.requests)
        result = CliRunner().invoke(main, [*shlex.split(line)[2:], "--data", "data"], env=provider.env())
        assert (result.stdout, len(provider.requests) > asked) == (printed, line == record)


def test_a_data_folder_that_no_hub_has_used_is_pointed_out(tmp_path):
    first, second = (CliRunner().invoke(main, ["token", "create", "--data", str(tmp_path)]) for _ in range(2))
    assert f"No hub has used {tmp_path} yet" in first.stderr
    assert (len(first.stdout.split()), second.stderr) == (1, "")


def test_every_setting_is_documented_and_the_example_loads(tmp_path, monkeypatch):
    assert set(re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/settings.md").read_text(), re.M)) == {*Settings.model_fields}
    (tmp_path / "tabwire.toml").write_text(example("docs/settings.md", "toml"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TABWIRE_RETENTION", "1h")
    monkeypatch.setenv("TABWIRE_PORT", "1")
    settings = Settings.of(port=2)
    assert (settings.users.tokens_per_day, settings.retention, settings.port) == (2_000_000, "1h", 2)


def test_a_misspelt_setting_or_command_is_named(tmp_path, monkeypatch):
    (tmp_path / "tabwire.toml").write_text("prot = 1")
    monkeypatch.chdir(tmp_path)
    assert 'no setting "prot"' in CliRunner().invoke(main, ["serve"]).output
    assert "Did you mean 'serve'" in CliRunner().invoke(main, ["srve"]).output


def test_the_bot_example_runs(start_hub, open_tab, provider, tmp_path):
    (tmp_path / "planner.yaml").write_text(example("docs/bots.md", "yaml"))
    [bot] = read_definitions(KINDS, [tmp_path / "planner.yaml"])
    tab = open_tab(start_hub(load=[bot.model_dump(exclude_unset=True)]))
    tab.declare("map", command("draw_polygon"))
    chat = tab.chat("planner")
    provider.script(call("draw_zone"))
    chat.send()
    assert chat.card()["arguments"] == {"stroke_width": 4}
    assert provider.requests[0].system.startswith("You plan zones for the day shift.")

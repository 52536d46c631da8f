"""The feature that docs/architecture.md adds works as it is printed."""

import shutil
import subprocess
import sys

from tests.manual import ROOT, example, examples
from tests.provider import call

URL = "https://example.com/"


def add_the_example(package):
    """Each Python block goes into the file that its first line names, and the migration follows the newest one."""
    (package / "features/bookmarks").mkdir()
    (package / "features/bookmarks/__init__.py").touch()
    newest = max(int(file.name[:4]) for file in package.glob("store/migrations/versions/[0-9]*.py"))
    for printed in examples("docs/architecture.md", "python"):
        block = printed.replace("0003", f"{newest + 1:04}").replace('"0002"', f'"{newest:04}"')
        file = package / block.partition("\n")[0].removeprefix("# ")
        file.write_text(block)
    wiring = package / "app/features.py"
    wired = "from tabwire.features.bookmarks.feature import BOOKMARKS\nFEATURES = (BOOKMARKS, "
    wiring.write_text(wiring.read_text().replace("FEATURES = (", wired))


def test_the_example_feature_saves_an_approved_bookmark_and_lists_it(spawn_hub, open_tab, provider, tmp_path):
    # A copy, in a process of its own, keeps the example's table out of the other tests' metadata.
    package = tmp_path / "source/tabwire"
    shutil.copytree(ROOT / "hub/tabwire", package, ignore=shutil.ignore_patterns("static"))
    add_the_example(package)
    (bot := tmp_path / "librarian.yaml").write_text(example("docs/architecture.md", "yaml"))
    hub = spawn_hub("serve", "--load", bot, cwd=package.parent)
    chat = open_tab(hub, token=hub.owner_token, origin=hub.url).chat("librarian")
    provider.script(call("save_bookmark", url=URL))
    chat.send()
    assert chat.card()["arguments"] == {"url": URL}
    assert hub.api.get("/bookmarks").json() == []
    chat.approve()
    assert (chat.ended()["status"], chat.statuses[-1]) == ("done", "ok")
    assert hub.api.get("/bookmarks").json() == [URL]

    imports_fastapi = "import sys, tabwire.app.server; print('fastapi' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", imports_fastapi], cwd=package.parent, text=True) == "False\n"

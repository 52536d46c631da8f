"""What we ship, installed the way a user would install it."""

import re
import shlex
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from e2e.controls import press, say
from e2e.sdk_pages import MANUAL, ROOT, examples
from e2e.tools import NODE, NPM, UV, create_vite_app, run
from tests.hubs import HubProcess
from tests.provider import call

PINS = ROOT / "requirements.txt"

# A first run downloads every dependency.
pytestmark = pytest.mark.timeout(600)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """It is built from the sdist, which proves that the sdist is whole."""
    folder = tmp_path_factory.mktemp("wheel")
    run(UV, "build", "--python", sys.executable, "--build-constraints", PINS, "--out-dir", folder)
    return next(folder.glob("*.whl"))


@pytest.fixture
def hub_from_wheel(wheel, start_hub, tmp_path, monkeypatch):
    """A hub that serves the wheel's files, and none of the checkout's."""
    shutil.unpack_archive(wheel, tmp_path / "wheel", "zip")
    monkeypatch.setattr("tabwire.app.routes.STATIC", tmp_path / "wheel/tabwire/static")
    return start_hub()


def test_the_wheel_runs_the_demo_outside_the_checkout_with_no_node(wheel, tmp_path, page, provider):
    run(UV, "venv", "--python", sys.executable, "venv", cwd=tmp_path)
    run(UV, "pip", "install", "--python", "venv", "--constraints", PINS, wheel, cwd=tmp_path)
    programs = tmp_path / "venv/bin"
    assert not [*tmp_path.glob("venv/lib/*/site-packages/nodejs*"), *programs.glob("node*")]

    env = provider.env() | {"PATH": str(programs), "PYTHONPATH": ""}
    provider.script(call("draw_circle", place="Paris", radius=50), "Drawn.")
    with HubProcess(tmp_path / "data", ["demo", "--no-open"], env, command=[programs / "tabwire"], cwd=tmp_path) as hub:
        page.goto(f"{hub.demo_url}/map/")
        say(page, "Draw a 50 km circle around Paris")
        # A new install has no bytecode yet, so the first import of the provider's SDK is slow on a busy machine.
        page.set_default_timeout(150_000)
        press(page, "Approve")
        expect(page.get_by_text("Drawn.")).to_be_visible()
    assert "Paris" in provider.requests[1].results[0]


def test_the_wheels_tarball_works_in_the_manuals_vite_apps(tmp_path, context, site, hub_from_wheel, provider):
    hub = hub_from_wheel
    install = re.search(r"<!-- install -->\n```sh\nnpm (.*)\n", MANUAL)[1].replace("http://127.0.0.1:8765", hub.url)
    templates = re.findall(r"npm create vite@latest my-app -- --template ([\w-]+)", MANUAL)
    assert templates == ["react-ts", "vue-ts"]
    for template in templates:
        create_vite_app(tmp_path, template)
    for name, text in examples(hub).items():
        if name.startswith(tuple(templates)):
            (tmp_path / name).write_text(text)

    def build(template):
        run(*NPM, *shlex.split(install), cwd=tmp_path / template)
        run(*NPM, "run", "build", cwd=tmp_path / template)  # This checks the types too.

    with ThreadPoolExecutor() as pool:
        list(pool.map(build, templates))
    entries = ["", "/react", "/headless", "/testing", "/chat", "/elements"]
    on_a_server = f"for (const entry of {entries}) await import('tabwire' + entry)"
    run(NODE, "--input-type=module", "-e", on_a_server, cwd=tmp_path / "react-ts")

    for template, host in zip(templates, ["localhost", "127.0.0.1"], strict=True):
        dist = tmp_path / template / "dist"
        site.files = {f"/{file.relative_to(dist)}": file.read_bytes() for file in dist.rglob("*.*")}
        provider.script([call("add", n=2), call("add", n=3)], "Added.")
        page = context.new_page()
        page.goto(f"{site.origin(host)}/index.html")
        say(page, "Add 2, then 3")
        press(page, "Approve all")
        expect(page.get_by_text("Added.")).to_be_visible()
        expect(page.get_by_role("heading", name="Count: 5")).to_be_visible()
        assert '"count":5' in provider.requests[-1].results[1].replace(" ", "")
        # Each language is a chunk of the app's own bundle, which is fetched once the page asks for it.
        [german] = [path for path, content in site.files.items() if b"Genehmigen" in content]
        assert german not in site.requested
        page.evaluate("document.documentElement.lang = 'de'")
        expect(page.get_by_role("button", name="Senden")).to_be_visible()
        site.requested.clear()

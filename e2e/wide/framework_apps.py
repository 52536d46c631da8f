"""Apps made by each framework's own generator, filled with the manual's code, and served by the framework."""

import os
import re
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager
from urllib.parse import quote

from e2e.tools import NPM, create_vite_app, environment, run
from tests.hubs import eventually
from tests.manual import ROOT, example, files

FRAMEWORKS = "docs/frameworks.md"

# One build makes every HTML page, so that all the manual's examples share one install.
ALL_PAGES = """
import { globSync } from "node:fs";
import config from "./vite.config.ts";
export default { ...config, build: { rolldownOptions: { input: globSync("*.html") } } };
"""

# `next dev` asks the npm registry for its newest version, and has no setting against that.
LOCAL_FETCH_ONLY = """
const original = fetch;
globalThis.fetch = async (to, options) => {
  const { hostname } = new URL(to.url ?? to);
  if (!["", "localhost", "127.0.0.1"].includes(hostname)) throw new TypeError(`No test may fetch from ${hostname}.`);
  return original(to, options);
};
"""
OFFLINE = {"NODE_OPTIONS": f"--import=data:text/javascript,{quote(LOCAL_FETCH_ONLY)}"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


class FrameworkApp:
    """`scripts` has the npm script, with its arguments, that serves the `development` and the `production` build."""

    template: str
    scripts: dict

    def __init__(self, parent, hub_port):
        self.folder, self.hub_port = parent / self.template, hub_port

    def printed(self, page):
        """The files that a page of the manual prints for this template."""
        prefix = f"{self.template}/"
        return {name.removeprefix(prefix): text for name, text in files(page).items() if name.startswith(prefix)}

    def write(self, texts):
        for name, text in texts.items():
            (file := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text.replace("127.0.0.1:8765", f"127.0.0.1:{self.hub_port}"))

    def install(self, *packages):
        tarball = max((ROOT / "hub/tabwire/static/sdk").glob("tabwire-*.tgz"), key=os.path.getmtime)
        run(*NPM, "install", "--ignore-scripts", tarball, "zod@4", *packages, cwd=self.folder)

    @contextmanager
    def serving(self, mode):
        """Gives the app's origin. What the server prints goes to the test's output."""
        port, (script, *arguments) = free_port(), self.scripts[mode].split()
        command = [*NPM, "run", script, "--", *arguments, "--port", str(port)]
        options = {"cwd": self.folder, "env": environment(**OFFLINE), "stdin": subprocess.DEVNULL}
        with subprocess.Popen(command, start_new_session=True, **options) as server:
            try:
                eventually(lambda: is_listening(port) or server.poll() is not None, seconds=120)
                assert server.poll() is None, f"npm run {script} has ended."
                yield f"http://localhost:{port}"
            finally:
                if server.poll() is None:
                    os.killpg(server.pid, signal.SIGTERM)


class ViteApp(FrameworkApp):
    """The example from frameworks.md is at `/`, and each of `pages()` is at `/<its name>.html`."""

    scripts = {"development": "dev --host 127.0.0.1", "production": "preview --host 127.0.0.1"}
    packages: tuple

    def pages(self):
        return {"counter": self.printed("docs/sdk.md")}

    def build(self):
        create_vite_app(self.folder.parent, self.template)
        original = shutil.copytree(self.folder / "src", self.folder.with_suffix(".src"))
        index = (self.folder / "index.html").read_text()
        for page, texts in self.pages().items():
            shutil.copytree(original, self.folder / "src" / page)
            self.write({name.replace("src/", f"src/{page}/"): text for name, text in texts.items()})
            self.write({f"{page}.html": index.replace("/src/", f"/src/{page}/")})
        self.write(self.printed(FRAMEWORKS) | {"pages.config.js": ALL_PAGES})
        self.install(*self.packages)
        # The template's script checks the types first.
        run(*NPM, "run", "build", "--", "--config", "pages.config.js", cwd=self.folder)


class Vue(ViteApp):
    template, packages = "vue-ts", ("vue-router@5",)


class React(ViteApp):
    template, packages = "react-ts", ("react-router@8", "@assistant-ui/react@0.15")

    def pages(self):
        editor = example("docs/react.md", "tsx", "<TabwireChat")
        without_our_chat = re.sub(r"<TabwireChat .*/>", "<Assistant />", editor).replace("TabwireChat, ", "")
        own = {"src/App.tsx": f'import {{ Assistant }} from "./Assistant";\n{without_our_chat}'}
        return super().pages() | {
            "editor": {"src/App.tsx": editor},
            "use-chat": own | {"src/Assistant.tsx": example("docs/react.md", "tsx", "useChat()")},
            "assistant-ui": own | {"src/Assistant.tsx": example(FRAMEWORKS, "tsx", "@assistant-ui")},
        }


class Next(FrameworkApp):
    template = "next"
    scripts = {"development": "dev --hostname 127.0.0.1", "production": "start --hostname 127.0.0.1"}

    def build(self):
        # The full template would fetch fonts from Google.
        flags = "--empty --ts --app --no-tailwind --no-linter --skip-install --disable-git --use-npm --yes"
        run(*NPM, "create", "--yes", "next-app@16", self.template, "--", *flags.split(), cwd=self.folder.parent)
        invoices = f'"use client";\n{files(FRAMEWORKS)["react-ts/src/Invoices.tsx"]}'
        # A route with a parameter is there to be prerendered under the manual's layout.
        pages = {"app/invoices/page.tsx": invoices, "app/customers/[id]/page.tsx": "export default () => <p>One</p>;"}
        self.write(self.printed(FRAMEWORKS) | pages | {"public/favicon.ico": ""})
        self.install()
        run(*NPM, "run", "build", cwd=self.folder, **OFFLINE)  # This checks the types too.

"""A real Chromium, and sites to open in it. Every `*.test` host name leads to this machine, and no other resolves."""

import os
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from mimetypes import guess_type
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.hubs import PATIENCE

expect.set_options(timeout=PATIENCE * 1000)

# Firefox takes no wildcard, so its tests' host names are listed. No other name resolves.
FIREFOX = {
    "network.dns.localDomains": "one.test,parent.test,child.test",
    "network.dns.disabled": True,
    "network.proxy.type": 0,
}


def pytest_addoption(parser):
    parser.addoption("--firefox", metavar="PATH", help="Use this Firefox in place of Chromium, as make test-wide does.")


@pytest.fixture(scope="module")
def playwright():
    # Not for the whole session: while this is open, no async test can run on the same thread.
    with sync_playwright() as running:
        yield running


@pytest.fixture(scope="session")
def launch_options():
    rules = "MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
    return {
        "executable_path": os.environ.get("TABWIRE_CHROMIUM") or shutil.which("chromium"),
        "args": [f"--host-resolver-rules={rules}", "--disable-gpu", "--disable-quic", "--no-proxy-server"],
    }


@pytest.fixture(scope="module")
def browser(playwright, launch_options, pytestconfig):
    if path := pytestconfig.getoption("--firefox"):
        # The channel selects WebDriver BiDi, which needs no patched browser.
        launched = playwright.firefox.launch(channel="moz-firefox", executable_path=path, firefox_user_prefs=FIREFOX)
    else:
        launched = playwright.chromium.launch(**launch_options)
    with launched:
        yield launched


@pytest.fixture
def context(browser):
    """One person's browser profile. An uncaught error in any of its pages fails the test."""
    errors = []
    with browser.new_context(viewport={"width": 1360, "height": 860}) as profile:
        profile.on("weberror", lambda raised: errors.append(raised.error))
        yield profile
    # Firefox reports a socket that fails or is cut off as if it were an uncaught error.
    assert [error for error in errors if not re.search(r"connection to (the server at )?ws://", error.message)] == []


@pytest.fixture
def page(context):
    return context.new_page()


class Site(ThreadingHTTPServer):
    """Serves `files`, a dict from path to text or bytes, with `headers` on every response."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _SiteHandler)
        self.files, self.headers, self.requested = {}, {}, []

    def origin(self, host="localhost"):
        return f"http://{host}:{self.server_port}"


class _SiteHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = urlsplit(self.path).path
        self.server.requested.append(self.path)
        body = self.server.files.get(path)
        self.send_response(404 if body is None else 200)
        self.send_header("content-type", f"{guess_type(path)[0] or 'text/html'}; charset=utf-8")
        for name, value in self.server.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode() if isinstance(body, str) else body or b"")

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def site():
    with Site() as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()

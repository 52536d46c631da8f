import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from tabwire.net import Http
from tabwire.values import dumps
from tests.features.memory.bots import Talk


class Web(ThreadingHTTPServer):
    """`pages` maps a path to HTML, to JSON, or to a status with an optional place to go."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pages, self.seen = {}, []

    def url(self, path="", host="public.test"):
        return f"http://{host}:{self.server_port}{path}"

    def page(self, path, title, text, *links):
        anchors = "".join(f'<a href="{link}">{link.rpartition("/")[2]}</a> ' for link in links)
        self.pages[path] = f"<html><title>{title}</title><body><main><p>{text}</p>{anchors}</main></body></html>"
        return self.url(path)

    @property
    def paths(self):
        return [path for path, _, _ in self.seen]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        self.server.seen.append((url.path, parse_qs(url.query), self.headers))
        page = self.server.pages.get(url.path, (404,))
        self.send_response(page[0] if isinstance(page, tuple) else 200)
        self.send_header("content-type", "application/json" if isinstance(page, dict) else "text/html")
        if isinstance(page, tuple) and page[1:]:
            self.send_header("location", page[1])
        self.end_headers()
        self.wfile.write(b"" if isinstance(page, tuple) else (page if isinstance(page, str) else dumps(page)).encode())

    def do_POST(self):
        self.send_error(503)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def web(monkeypatch):
    """Both names lead to this one server, by two spellings of its address. Only the first counts as public."""

    async def resolve(host):
        return {"public.test": ["127.0.0.1"], "intranet.test": ["::ffff:127.0.0.1"]}[host]

    stubbed = partial(Http, resolver=resolve, policy=lambda address: address == "127.0.0.1")
    monkeypatch.setattr("tabwire.app.wiring.Http", stubbed)
    with Web() as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def talk(start_hub, provider, open_tab):
    """Start a hub with the bot `guide` and other definitions, and open a visitor's chat with it."""

    def start(*others, **bot):
        return Talk(start_hub(load=[*others, {"name": "guide", **bot}]), provider, open_tab)

    return start

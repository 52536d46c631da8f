"""A local HTTP API for plugins to call, and definitions that use it."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from tabwire.core.definitions.yaml_text import read_yaml
from tests.hubs import KINDS, for_this_machine
from tests.manual import example
from tests.provider import call


@dataclass
class Seen:
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes


class Api(ThreadingHTTPServer):
    """`answer` takes a `Seen`, and gives a body, or a status, a body and perhaps headers."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.seen, self.answer = f"http://127.0.0.1:{self.server_port}", [], lambda seen: {"ok": True}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        """The hub hangs up on an answer that comes too late."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, sent = urlsplit(self.path), self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.seen.append(seen := Seen(self.command, url.path, parse_qs(url.query), headers, sent))
        answer = self.server.answer(seen)
        status, body, *more = answer if isinstance(answer, tuple) else (200, answer)
        self.send_response(status)
        for name, value in ({"content-type": "application/json"} | dict(*more)).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    do_POST = do_PUT = do_DELETE = do_GET

    def log_message(self, *arguments):
        pass


def documented_definitions(containing="kind: plugin"):
    return [document.value for document in read_yaml("docs", example("docs/plugins.md", "yaml", containing).encode())]


def publish(hub, *bodies):
    definitions = [KINDS[body["kind"]].model_validate(for_this_machine(body)) for body in bodies]
    hub.run(lambda inner: inner.library.put(definitions, "test"))


def plugin(*methods, **fields):
    return {"kind": "plugin", "name": "shop", "methods": list(methods), **fields}


def bot(*tools, **fields):
    return {"kind": "bot", "name": "clerk", "bindings": [{"tool": tool} for tool in tools], **fields}


def called(provider, chat, name, /, **arguments):
    """Have the model make a call that needs no approval, and return it once the turn is over."""
    provider.script(call(name, **arguments), "Done.")
    assert chat.say()["status"] == "done"
    return chat.calls[-1]


def approved(provider, chat, name, /, **arguments):
    provider.script(call(name, **arguments), "Done.")
    chat.send()
    chat.approve()
    assert chat.ended()["status"] == "done"
    return chat.calls[-1]

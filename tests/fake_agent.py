"""A scripted AG-UI agent, which checks what it is sent as strictly as the real ones do."""

import json
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

from ag_ui.core import RunAgentInput

from tests.hubs import PATIENCE

HANG = object()
"""In a run: send nothing more until the hub closes the request."""
DROP = object()
"""In a run: close the connection."""


def event(type, **fields):
    return [{"type": type, **fields}]


def text(*deltas, id=None, kind="TEXT"):
    id = id or uuid4().hex
    words = [{"type": f"{kind}_MESSAGE_CONTENT", "messageId": id, "delta": delta} for delta in deltas]
    return [*event(f"{kind}_MESSAGE_START", messageId=id), *words, *event(f"{kind}_MESSAGE_END", messageId=id)]


def call(id, name, parent=None, /, **arguments):
    return [
        *event("TOOL_CALL_START", toolCallId=id, toolCallName=name, parentMessageId=parent),
        *event("TOOL_CALL_ARGS", toolCallId=id, delta=json.dumps(arguments)),
        *event("TOOL_CALL_END", toolCallId=id),
    ]


def result(id, content):
    return event("TOOL_CALL_RESULT", messageId=f"result-{id}", toolCallId=id, content=content)


def finished(**outcome):
    return event("RUN_FINISHED", threadId="", runId="", outcome=outcome or None)


def interrupted(*interrupts):
    return finished(type="interrupt", interrupts=[{"reason": "input_required", **each} for each in interrupts])


class FakeAgent(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/run"
        self.model = f"ag-ui:{self.url}"
        self.runs, self.headers, self.breaches = [], [], []
        self.closed = threading.Event()
        self.replies = deque()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def script(self, *runs):
        """A run is a list of events or bytes, a text, or an HTTP status. It finishes unless it says otherwise."""
        self.replies += [text(run) if isinstance(run, str) else run for run in runs]

    def check(self, body):
        RunAgentInput.model_validate(body)
        ids, waiting = [message["id"] for message in body["messages"]], set()
        assert body["protocolVersion"] == "1.0"
        assert len(ids) == len(set(ids)), "Two messages have one id."
        assert body["runId"] not in [run["runId"] for run in self.runs], "A run was sent twice."
        for message in body["messages"]:
            assert not (waiting and message["role"] == "user"), "A call has no result."
            waiting |= {call["id"] for call in message.get("toolCalls", ())}
            if message["role"] == "tool":
                waiting.remove(message["toolCallId"])
        assert not waiting or body.get("resume"), "A call has no result."
        known = {m["id"]: m for run in self.runs for m in run["messages"] if m["role"] == "user"}
        assert all(known.get(m["id"], m) == m for m in body["messages"]), "A message changed under its id."


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        agent, body = self.server, json.loads(self.rfile.read(int(self.headers["content-length"])))
        try:
            agent.check(body)
            run = agent.replies.popleft()
        except Exception as error:
            agent.breaches.append(repr(error))
            run = 400
        agent.runs.append(body)
        agent.headers.append(self.headers)
        if isinstance(run, int):
            self.send_response(run)
            self.send_header("retry-after", "0")
            self.end_headers()
            self.wfile.write(f"Too many tokens, or a bad key: {self.headers['authorization']}".encode())
            return
        self.send_response(200)
        self.send_header("content-type", "text/event-stream; charset=utf-8")
        self.end_headers()
        for each in [*event("RUN_STARTED", threadId=body["threadId"], runId=body["runId"]), *run, *finished()]:
            if each is HANG:
                self.connection.settimeout(PATIENCE)
                self.connection.recv(1)
                agent.closed.set()
            if each in (HANG, DROP):
                return
            try:
                self.wfile.write(each if isinstance(each, bytes) else f"data: {json.dumps(each)}\n\n".encode())
            except ConnectionError:
                return

    def log_message(self, *arguments):
        pass

"""The processes of a benchmark: the contenders, the model server and the driver, all on loopback."""

import http.client
import json
import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import psutil

from tests.servers import free_port

BENCH = Path(__file__).parent
TABWIRE = Path(sys.executable).with_name("tabwire")
PEERS_PYTHON = BENCH.parent / ".tools/peers/bin/python"
INSTRUCTIONS = "You arrange items on a board for the person. Use the tools, and answer briefly."
SITE = "https://board.example"
"""The origin of the driver's pages, as in driver/workload.mjs."""
PATIENCE = 300

_NO_TELEMETRY = {"COPILOTKIT_TELEMETRY_DISABLED": "true", "DO_NOT_TRACK": "1", "SCARF_ANALYTICS": "false"}
_PUBLIC = {
    "TABWIRE_PUBLIC_URL": "https://hub.example",
    "TABWIRE_LIMITS__FRAMES_PER_SECOND": "1000000",
    "TABWIRE_LIMITS__NEW_CONVERSATIONS_PER_MINUTE": "10000000",
    "TABWIRE_LIMITS__STORED_BYTES": str(4 * 2**30),
    "TABWIRE_VISITORS__MESSAGES_PER_MINUTE": "100000",
    "TABWIRE_VISITORS__BOT_MESSAGES_PER_MINUTE": "1000000",
    "TABWIRE_VISITORS__TOKENS_PER_DAY": "1000000000",
    "TABWIRE_VISITORS__BOT_TOKENS_PER_DAY": "100000000000",
}
"""A hub on the internet. It counts its visitors against every rate and budget, each too high to refuse the driver."""
_PEERS = {  # Its program, its client in driver/, and the path that it serves.
    "AI SDK": ("ai_sdk.mjs", "ai-sdk", "/chat"),
    "CopilotKit": ("copilotkit.mjs", "ag-ui", "/copilotkit/agent/default/run"),
    "pydantic-ai": ("pydantic_ag_ui.py", "ag-ui", "/run"),
    "python-socketio": ("python_socketio.py", "socketio", ""),
    "Node socket.io": ("node_socketio.mjs", "socketio", ""),
}


@dataclass
class Server:
    client: str
    urls: list[str]
    processes: list[psutil.Process]
    start_seconds: float = 0
    data: Path | None = None

    def cpu_ms(self):
        return sum(sum(process.cpu_times()[:2]) for process in self.processes) * 1000

    def resident(self):
        return sum(process.memory_info().rss for process in self.processes)


def _answers(port):
    """An open port is not enough: the hub listens before it is ready."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    try:
        connection.request("GET", "/healthz")
        return connection.getresponse()
    except ConnectionError:
        return None
    finally:
        connection.close()


class Stage(ExitStack):
    """Nothing of the caller's environment reaches a contender: no real key, proxy or setting."""

    def __init__(self):
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="tabwire-bench-")))
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.folder), "NODE_ENV": "production", **_NO_TELEMETRY}
        self.env |= {"ANTHROPIC_API_KEY": "none", "INSTRUCTIONS": INSTRUCTIONS, "HF_HUB_OFFLINE": "1"}

    def __enter__(self):
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that it too leaves no server behind.
        self.model = self.enter_context(self._serving(["node", BENCH / "driver/model.mjs"], "", {})).urls[0]
        self.env["ANTHROPIC_BASE_URL"] = self.model
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._driver = self.enter_context(self.running(["node", BENCH / "driver/main.mjs"], {}, **pipes))
        return self

    def scratch(self):
        return Path(tempfile.mkdtemp(dir=self.folder))

    @contextmanager
    def running(self, command, env, **pipes):
        with subprocess.Popen(command, env=self.env | env, cwd=self.folder, **pipes) as process:
            try:
                yield process
            finally:
                process.kill()

    @contextmanager
    def _serving(self, command, client, env, path="", port=None):
        port, began = port or free_port(), time.perf_counter()
        with self.running([*command, str(port)], env, stdout=subprocess.DEVNULL) as process:
            while not _answers(port):
                if process.poll() is not None or time.perf_counter() - began > PATIENCE:
                    sys.exit(f"This did not start: {' '.join(map(str, command))}")
                time.sleep(0.005)
            seconds = time.perf_counter() - began
            yield Server(client, [f"http://127.0.0.1:{port}{path}"], [psutil.Process(process.pid)], seconds)

    @contextmanager
    def hub(self, *arguments, data=None, env=None, port=None, command="serve"):
        data, env = data or self.scratch(), {"TABWIRE_ALLOW_ORIGIN": SITE} | (env or {})
        with self._serving([TABWIRE, command, *arguments, "--data", data, "--port"], "tabwire", env, "", port) as hub:
            hub.data = data
            yield hub

    def public_hub(self, env=None):
        return self.hub("--load", self.bots, env=_PUBLIC | (env or {}))

    @contextmanager
    def contender(self, name):
        if name == "Tabwire":
            with self.public_hub() as hub:
                yield hub
        elif name == "webmcp-local-relay":  # The driver starts it.
            yield Server("webmcp", [f"http://127.0.0.1:{free_port()}"], [])
        else:
            program, client, path = _PEERS[name]
            command = ["node" if program.endswith(".mjs") else PEERS_PYTHON, BENCH / "peers" / program]
            env = {"ANTHROPIC_BASE_URL": f"{self.model}/v1"} if name in ("CopilotKit", "AI SDK") else {}
            with self._serving(command, client, env, path) as server:
                yield server

    def tools(self, count):
        return self.step("tools", count=count)

    @cached_property
    def bots(self):
        """Bots that bind 10 and 100 commands as the Studio does, with approval off, as the peers have it."""
        folder = self.scratch()
        for count in (10, 100):
            bindings = [
                {"tool": f"command:board/{tool['name']}", "declared": tool | {"undoable": True}, "approval": False}
                for tool in self.tools(count)
            ]
            bot = {
                "name": f"board{count}",
                "instructions": INSTRUCTIONS,
                "bindings": bindings,
                "usage": {"origins": [SITE]},
            }
            (folder / f"board{count}.yaml").write_text(json.dumps(bot))
        return folder

    def step(self, step, **options):
        print(json.dumps([step, options]), file=self._driver.stdin, flush=True)
        if not select.select([self._driver.stdout], [], [], PATIENCE)[0] or not (
            line := self._driver.stdout.readline()
        ):
            sys.exit(f"The driver failed at `{step}` {options}.")
        return json.loads(line)

    @contextmanager
    def prepared(self, server, job, **options):
        options = {"client": server.client, "urls": server.urls, "home": str(self.folder)} | options
        if pid := self.step("prepare", job=job, **options).get("pid"):
            server.processes = [psutil.Process(pid)]
        yield
        self.step("close")

    def measure(self, server, job, **options):
        """The driver's figures, with the CPU that the server and the driver spent on each operation."""
        driver = Server("", [], [psutil.Process(self._driver.pid)])
        with self.prepared(server, job, **options):
            before = server.cpu_ms(), driver.cpu_ms()
            figures = self.step("run")
            spent = {"cpu": server.cpu_ms() - before[0], "driver_cpu": driver.cpu_ms() - before[1]}
        return figures | {name: ms / figures["count"] for name, ms in spent.items()}

"""Real hubs for tests: one on a thread, whose clock can be moved, and one in a process, which can be killed."""

import asyncio
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path

import httpx2
import uvicorn
from pydantic.alias_generators import to_snake

from tabwire.app.features import FEATURES, kinds_of
from tabwire.app.server import serve
from tabwire.app.settings import Settings
from tabwire.clock import Clock, now
from tabwire.limits import Limits
from tabwire.store.migrations import open_engine

PATIENCE = 30
KINDS = kinds_of(FEATURES)


def eventually(check, seconds=PATIENCE):
    """The first true thing that `check` returns."""
    deadline = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < deadline, "Gave up waiting."
        time.sleep(0.01)
    return found


def for_this_machine(body):
    """A bot that does not say which origins it serves, listed for this machine's pages. Any other body as it is."""
    if body.get("kind", "bot") != "bot":
        return body
    return body | {"usage": {"origins": ["http://localhost:*", "http://127.0.0.1:*"]} | body.get("usage", {})}


class ByName:
    """A hub's services by their classes' names, such as `hub.library`, and the fields of its `Instance`."""

    def __init__(self, services):
        # The core's are built first, and keep their names if a feature has a class of the same name.
        vars(self).update({to_snake(type(each).__name__): each for each in reversed(list(services))})
        vars(self).update(vars(self.instance))
        self.services, self.feature = services, services.get
        self.clock, self.calls = services.get(Clock), self.direct_calls


@cache
def _empty_database():
    """The bytes of a new SQLite database. The migrations would otherwise take most of each hub's start."""
    with tempfile.TemporaryDirectory() as folder:
        open_engine(file := Path(folder) / "empty.db").dispose()
        return file.read_bytes()


def _create_database(settings):
    if isinstance(file := settings.database, Path) and not file.parent.exists():
        file.parent.mkdir(mode=0o700, parents=True)
        file.touch(mode=0o600)
        file.write_bytes(_empty_database())


class _Reachable:
    @property
    def port(self):
        return int(self.url.rsplit(":", 1)[1])

    @property
    def ws_url(self):
        return f"ws{self.url[4:]}/ws"

    @cached_property
    def owner_token(self):
        code = self.launch_link().partition("#code=")[2]
        return self.client().post("/session", json={"code": code}).json()["token"]

    @cached_property
    def api(self):
        """An HTTP client for `/api`, as the owner."""
        return self.client(self.owner_token)

    def client(self, token=None, **headers):
        headers |= {"authorization": f"Bearer {token}"} if token else {}
        return httpx2.Client(base_url=f"{self.url}/api", headers=headers, timeout=PATIENCE * 2, verify=False)


class HubThread(_Reachable):
    """`load` is definitions as dicts, `limits` a dict, and the other options are settings such as `allow_origin`."""

    def __init__(self, data, *, load=(), demo=False, limits=None, features=FEATURES, **settings):
        self.data, self.features = data, features
        self._load = [KINDS[body.get("kind", "bot")].model_validate(for_this_machine(body)) for body in load]
        self._demo = demo
        self._settings = {"port": 0, "limits": Limits(**{"retry_seconds": 0.01} | (limits or {})), **settings}
        self._ahead = 0

    def __enter__(self):
        started = Future()
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve(started)], daemon=True)
        self._thread.start()
        self.inner = started.result()
        self._settings["port"] = self.inner.port
        self.url, self.demo_url = f"http://127.0.0.1:{self._settings['port']}", self.inner.demo_url
        return self

    def __exit__(self, *exception):
        self.stop()

    def stop(self):
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._stopping.set)
            self._thread.join(PATIENCE * 2)
            assert not self._thread.is_alive(), "The hub did not stop."

    def restart(self):
        self.stop()
        self.__enter__()

    def run(self, work):
        """Call `work(hub)` on the hub's own event loop, and await it if need be."""

        async def call():
            result = work(self.inner)
            return await result if hasattr(result, "__await__") else result

        return asyncio.run_coroutine_threadsafe(call(), self._loop).result(PATIENCE * 2)

    def advance(self, *, hours=0, seconds=0, sweep=True):
        """Move the hub's clock on."""
        self._ahead += round((hours * 3600 + seconds) * 1000)
        if sweep:
            self.run(lambda hub: hub.conversations.sweep())

    def launch_link(self):
        return f"{self.url}/#code={self.run(lambda hub: hub.credentials.launch_code())}"

    def token(self, *scopes, name="Script", bot=None, kind="token"):
        return self.run(lambda hub: hub.credentials.create(kind, name, scopes, bot))[1]

    async def _serve(self, started):
        self._loop, self._stopping = asyncio.get_running_loop(), asyncio.Event()
        try:
            settings = Settings(data=self.data, **self._settings)
            _create_database(settings)
            serving = serve(
                settings, load=self._load, demo=self._demo, clock=lambda: now() + self._ahead, features=self.features
            )
            async with serving as services:
                started.set_result(ByName(services))
                await self._stopping.wait()
        except Exception as error:
            started.set_exception(error)


class HubProcess(_Reachable):
    """`command` replaces `python -m tabwire`. Standard error is kept in the file `log`."""

    def __init__(self, data, arguments, env, *, command=(sys.executable, "-m", "tabwire"), port=0, **popen):
        self.data, self.log = data, data.with_suffix(".log")
        self._command, self._arguments, self.env, self._popen = list(command), list(arguments), env, popen
        self.url, self.demo_url = f"http://127.0.0.1:{port}", None

    def __enter__(self):
        command = [*self._command, *self._arguments, "--data", self.data, "--port", str(self.port)]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                command, env=os.environ | self.env, stdout=subprocess.PIPE, stderr=log, text=True, **self._popen
            )
        for line in self.process.stdout:
            label, _, link = line.strip().partition(": ")
            if label == "Demo apps":
                self.demo_url = link.rstrip("/")
            if label == "Ready":
                self.ready_link = link
                self.url = self.url if self.port else link.partition("/#")[0]
                return self
        raise AssertionError(f"The hub did not start: {self.log.read_text()}")

    def __exit__(self, *exception):
        self.stop(signal.SIGKILL)

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.stdout.close()
        return self.process.wait(PATIENCE)

    def restart(self, how=signal.SIGKILL):
        self.stop(how)
        self.__enter__()

    def cli(self, *arguments, check=True):
        command = [*self._command, *arguments, "--data", self.data]
        return subprocess.run(command, env=os.environ | self.env, capture_output=True, text=True, check=check)

    def launch_link(self):
        return vars(self).pop("ready_link", None) or self.cli("link").stdout.strip()

    def token(self, *scopes):
        return self.cli("token", "create", *(f"--scope={scope}" for scope in scopes)).stdout.strip()


@contextmanager
def hosting(app, port):
    """Serve somebody's own ASGI application, from a thread."""
    server = uvicorn.Server(uvicorn.Config(app, port=port, log_config=None, timeout_graceful_shutdown=1))
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    eventually(lambda: server.started or not thread.is_alive())
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(PATIENCE)

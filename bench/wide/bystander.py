"""One visitor against everyone: a public hub under a memory cap, one person's load, and what a bystander notices.

A load is an async function of a `Scene`. It sets the scene up, and then does its worst inside `scene.watched`:

    async def many_messages(scene):
        await scene.start()
        chat = await (await scene.visitor()).chat(BOT)
        async with scene.watched("Fifty messages at once"):
            await scene.attempts(chat.say(order("talk")) for _ in range(50))

List it in `LOADS` in `__main__.py`. Run as a program, this module is the bystander.
"""

import asyncio
import json
import select
import sys
import time
from collections import Counter
from contextlib import asynccontextmanager, suppress

import httpx2
import psutil

from bench.stage import BENCH, PATIENCE
from bench.wide.rig import Rig, order
from tabwire.client import connect
from tabwire.core.auth.credentials import new_visitor
from tabwire.errors import TabwireError
from tabwire.limits import MIB

SITE = "https://shop.example"
"""The origin that visitors claim. Nothing is ever sent to it."""
BOT = "shop"
HEADINGS = ["Input", "Refusal", "Seconds", "Bystander's worst turn, ms", "Memory growth, MiB", "Met"]

_CAP_BYTES = 2048 * MIB
_MOST_TURN_MS = 250
_MOST_GROWTH_MIB = 300
_PAUSE_SECONDS = 0.12  # Keeps the bystander within a bot's default budget of messages.
_TURNS_A_VISITOR = 15  # And within a visitor's.


class Scene(Rig):
    def __init__(self, stage):
        super().__init__(stage, browser=None)
        self.rows = []
        self._refusals = Counter()

    async def start(self, *definitions, bot=None, env=None):
        """Start a public hub with default limits. `bot` adds fields to the bot that visitors and the bystander use."""
        folder = self.stage.scratch()
        for definition in (*definitions, {"name": BOT, "usage": {"origins": [SITE]}} | (bot or {})):
            (folder / f"{definition['name']}.yaml").write_text(json.dumps(definition))
        await super().start("--public-url", self.url, "--allow-origin", SITE, "--load", folder, env=env)
        if hasattr(psutil, "RLIMIT_DATA"):  # macOS has no cap, but growth is measured there too.
            self.hub.processes[0].rlimit(psutil.RLIMIT_DATA, (_CAP_BYTES, _CAP_BYTES))

    async def visitor(self, token=None):
        """A visitor's socket. The same token is the same visitor."""
        return await self.enter_async_context(connect(self.url, token, origin=SITE))

    async def visitor_api(self, token=None):
        """A visitor's HTTP client for `/api`."""
        headers = {"origin": SITE, "authorization": f"Bearer {token or new_visitor()}"}
        client = httpx2.AsyncClient(base_url=f"{self.url}/api", headers=headers, timeout=PATIENCE, trust_env=False)
        return await self.enter_async_context(client)

    def refused(self, message):
        self._refusals[message] += 1

    async def attempt(self, request):
        """Await a request, and note it if it is refused: by an error, an HTTP status or a call that did not run."""
        try:
            answer = await request
        except TabwireError as error:
            return self.refused(str(error))
        if isinstance(answer, httpx2.Response) and answer.is_error:
            self.refused(answer.json()["message"])
        elif getattr(answer, "status", "ok") != "ok":
            self.refused(answer.message)
        return answer

    async def attempts(self, requests):
        return await asyncio.gather(*map(self.attempt, requests))

    @asynccontextmanager
    async def watched(self, what):
        """Add a row for what happens inside. The bystander has its own process, so the load's work is not counted."""
        self._refusals.clear()
        pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
        command = [sys.executable, "-m", __name__, self.url, str(self.hub.processes[0].pid)]
        bystander = await asyncio.create_subprocess_exec(*command, cwd=BENCH.parent, env=self.stage.env, **pipes)
        try:
            assert await bystander.stdout.readline(), "The bystander could not chat."
            began = time.perf_counter()
            async with asyncio.TaskGroup() as tasks:  # A client would wait for a dead hub without end.
                guard = tasks.create_task(self._fail_if_dead(what))
                yield
                guard.cancel()
            seconds = time.perf_counter() - began
            worst, growth, failure = json.loads((await bystander.communicate(b"\n"))[0])
        finally:
            with suppress(ProcessLookupError):
                bystander.kill()
        refusal = " ".join(f"{count:,} × {message}" for message, count in self._refusals.most_common(2)) or "None"
        met = not failure and worst < _MOST_TURN_MS and growth < _MOST_GROWTH_MIB
        self.rows.append([what, refusal.replace("|", "\\|"), seconds, failure or worst, growth, "yes" if met else "no"])
        print(" ", *self.rows[-1], file=sys.stderr)

    async def _fail_if_dead(self, what):
        while self.hub.processes[0].status() != psutil.STATUS_ZOMBIE:
            await asyncio.sleep(0.2)
        raise AssertionError(f"The hub died under this: {what}")


def _resident(hub):
    """The hub's memory with that of its worker processes."""
    total = 0
    for process in (hub, *hub.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total


async def _turns(url):
    """Chat without end, and yield the milliseconds of each turn."""
    while True:
        async with connect(url, origin=SITE) as client:
            chat = await client.chat(BOT)
            for _ in range(_TURNS_A_VISITOR):
                began = time.perf_counter()
                assert (await chat.say(order("talk"))).startswith("Hello")
                yield (time.perf_counter() - began) * 1000
                await asyncio.sleep(_PAUSE_SECONDS)


async def _stand_by(url, hub):
    """Print a line when ready, and the figures once a line has been read."""
    turns = _turns(url)
    for _ in range(3):  # The first turn loads the model's SDK.
        await anext(turns)
    before = peak = _resident(hub)
    worst, failure = 0, None

    def watch_memory():
        nonlocal peak
        with suppress(psutil.NoSuchProcess):
            while not select.select([sys.stdin], [], [], 0.05)[0]:
                peak = max(peak, _resident(hub))

    print("Ready", flush=True)
    watching = asyncio.create_task(asyncio.to_thread(watch_memory))
    try:
        while not (worst and watching.done()):
            worst = max(worst, await asyncio.wait_for(anext(turns), 60))
    except (TabwireError, TimeoutError) as error:
        failure = f"Failed: {str(error) or 'no answer in a minute'}"
    await watching
    await turns.aclose()
    print(json.dumps([worst, (peak - before) / MIB, failure]))


if __name__ == "__main__":
    asyncio.run(_stand_by(sys.argv[1], psutil.Process(int(sys.argv[2]))))

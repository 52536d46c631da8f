"""Conversations with the demo's pages in a browser: the score, the time from Send to the card, and the memory.

A request is right if its calls are one of the ways that the file accepts, with no argument beyond those listed.
Every card is approved. Each reply is printed, to be read for claims of what did not happen.
"""

import itertools
import json
import os
import re
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import msgpack
import psutil
from playwright.sync_api import sync_playwright

from e2e.controls import button, say
from e2e.demo_pages import await_group, card, demo_options, visit
from tabwire.features.evals.matching import difference
from tests.hubs import HubThread

_DEFAULTS = {"draw_circle": {"unit": "km"}, "zoom": {"steps": 1}}
_LOOKING = {"list_features", "list_rows"}
_POLL_MS = 50


class Chat:
    """One page's chat, followed through the events that its socket receives."""

    def __init__(self, context, url, apps):
        self._events = []
        context.once("page", lambda page: page.on("websocket", lambda socket: socket.on("framereceived", self._hear)))
        self.page = visit(context, url)
        await_group(self.page, apps)

    def _hear(self, message):
        read = msgpack.unpackb(message)
        for frame in read if isinstance(read, list) else [read]:
            self._events += frame.get("events", ())

    def ask(self, request):
        """The calls, the reply, and the seconds until the first card, if there was one."""
        self._events.clear()
        say(self.page, request)
        began, seconds, approved = time.perf_counter(), None, set()
        while not any(event["type"] == "run_ended" and event["run"].startswith("turn") for event in self._events):
            self.page.wait_for_timeout(_POLL_MS)
            if waiting := {id for id, call in self._calls().items() if call["status"] == "waiting"} - approved:
                card(self.page).wait_for()
                seconds, approved = seconds or time.perf_counter() - began, approved | waiting
                self._answer(card(self.page))
        said = [event for event in self._events if event["type"] in ("message", "run_ended")]
        texts = [event.get("text") or event.get("error") for event in said if event.get("role") != "user"]
        return list(self._calls().values()), " ".join(filter(None, texts)), seconds

    def _calls(self):
        return {event["call"]["id"]: event["call"] for event in self._events if event["type"] == "call"}

    def _answer(self, card):
        for name in ("Approve all", "Approve", "Skip"):
            if (found := button(card, re.compile(f"^{name}"), exact=False)).count():
                return found.first.click()
        return button(self.page, "Stop").click()


def is_right(turn, calls, reply):
    made = [call for call in calls if call["status"] == "ok"]

    def fits(expected, call):
        name, wanted = expected["functionName"], expected.get("arguments", {})
        defaults = _DEFAULTS.get(name, {})
        given = defaults | {key: value for key, value in call["arguments"].items() if key != "rows" or key in wanted}
        same_keys = given.keys() == (defaults | wanted).keys()
        return name in (call["name"], call.get("alias")) and same_keys and not difference(defaults | wanted, given, "")

    def is_way(way):
        ignored = _LOOKING - {expected["functionName"] for expected in way}
        counted = [call for call in made if call["name"] not in ignored]
        return len(way) == len(counted) and any(all(map(fits, way, each)) for each in itertools.permutations(counted))

    nothing_failed = len(made) == len(calls)
    return nothing_failed and any(map(is_way, turn["accept"])) and bool(re.search(turn.get("reply", ""), reply, re.I))


def score(file, model):
    os.environ["TABWIRE_MODEL"] = model
    right, asked, waits, memory = 0, 0, [], 0
    with (
        tempfile.TemporaryDirectory() as data,
        HubThread(Path(data) / "data", **demo_options()) as hub,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        for conversation in json.loads(file.read_bytes()):
            with browser.new_context(viewport={"width": 1360, "height": 860}) as context:
                name = conversation["page"]
                chat = Chat(context, f"{hub.demo_url}/{name}/", 2 if name == "dashboard" else 1)
                _await_reading_ahead(chat, hub, model)
                print(f"-- {name}")
                for turn in conversation["turns"]:
                    calls, reply, seconds = chat.ask(turn["say"])
                    right, asked = right + (good := is_right(turn, calls, reply)), asked + 1
                    waits += [seconds] if seconds else []
                    made = [f"{each['name']}({json.dumps(each['arguments'])[:150]}) {each['status']}" for each in calls]
                    print(
                        f"{'ok  ' if good else 'FAIL'} {seconds or 0:4.1f} s  {turn['say']} -> {made} {reply!r}",
                        flush=True,
                    )
                    memory = max(memory, _memory(hub, model))
    print(f"{right} of {asked} right; median from Send to the card {statistics.median(waits):.1f} s, of {len(waits)}")
    print(f"The hub and the model's process held at most {memory / 1e9:.1f} GB")


def _await_reading_ahead(chat, hub, model):
    """A person takes a moment to type. A page's very first visit takes longer, and is timed apart."""
    chat.page.wait_for_timeout(1000)
    while hub.run(lambda hub: hub.models.get(model).is_preparing):
        chat.page.wait_for_timeout(200)


def _memory(hub, model):
    child = hub.run(lambda hub: hub.models.get(model).server.pid)
    return sum(psutil.Process(pid).memory_info().rss for pid in (os.getpid(), child))

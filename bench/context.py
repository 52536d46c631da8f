"""What a long conversation costs: the input that the model is sent, a turn's CPU, and the time to open the chat."""

import os
import shutil
import statistics
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import pairwise
from types import SimpleNamespace
from uuid import uuid4

import orjson
from playwright.sync_api import sync_playwright

from bench.stage import BENCH, PATIENCE
from e2e.chat_pages import visit
from e2e.conftest import Site
from tests.hubs import eventually
from tests.pages import Page, command
from tests.provider import FakeProvider, Reply
from tests.servers import free_port
from tests.summaries import is_summarizing

RELEASED = "8aa386d"
"""The commit of 0.1.0."""
FACT = "The code of my locker is 4711."
_REPLY = "Here is **the answer**, in a sentence of ordinary length, with a second one after it. That is all for now."
_ASKED = "Please tell me about item {} on the board, and what I should do with it next."

_CONTEXT = {"ANTHROPIC_CONTEXT_LENGTH": "32000"}
"""A small model's, so that the first message has to come through a dozen summaries."""
_VISITOR = """() => {
  const { chat } = document.querySelector("tabwire-chat");
  return [chat.connection.welcome.token, chat.state.conversation];
}"""
_WATCH_OPENING = """(function look() {
  const root = document.querySelector("tabwire-chat")?.shadowRoot;
  const shown = [...(root?.querySelectorAll("[data-role=user]") ?? [])].at(-1)?.textContent.includes("The last.");
  requestAnimationFrame(shown ? () => setTimeout(() => (window.openedAt = performance.now())) : look);
})()"""
"""Notes the time from the start of the navigation until the last message has been painted."""


def _respond(request):
    """The stand-in summarizer keeps all that it is given."""
    return Reply([request.last_text if is_summarizing(request) else _REPLY])


def _read(request):
    """A request's input, in the order in which a provider reads and caches it."""
    return orjson.dumps([request.body.get(part) for part in ("tools", "system", "messages")])


def _scripted_tab(hub, **options):
    return Page(SimpleNamespace(ws_url=f"ws{hub.urls[0][4:]}/ws"), **options)


def _hundred_turns(stage, env):
    with FakeProvider() as provider, stage.hub(env=provider.env() | env) as hub:
        provider.respond = _respond
        with _scripted_tab(hub) as page:
            state = {
                f"list{key}": [{"id": row, "title": f"Item {row} of list {key}"} for row in range(31)]
                for key in range(9)
            }
            page.declare("board", command("select"), state=state | {"selected": 0})
            chat = page.chat()
            for number in range(100):
                page.publish("board", selected=number)
                assert chat.say(_ASKED.format(number))["status"] == "done"
    sent = list(map(_read, provider.requests))
    repeated = [len(os.path.commonprefix(pair)) / len(pair[1]) for pair in pairwise(sent)]  # noqa: RUF071
    return {"kb": sum(map(len, sent)) / 1000, "last_kb": len(sent[-1]) / 1000, "repeated": 100 * min(repeated)}


def _released(stage):
    """The environment in which `tabwire` runs the released code, if this checkout has its history."""
    folder = stage.scratch()
    archive = subprocess.run(
        ["git", "archive", RELEASED, "hub", "requirements.txt"], cwd=BENCH.parent, capture_output=True
    )
    if archive.returncode:
        print(f"0.1.0 is not measured: this checkout lacks the commit {RELEASED}.", file=sys.stderr)
        return None
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    (folder / "hub/tabwire/static").mkdir(exist_ok=True)
    install = [BENCH.parent / ".tools/bin/uv", "pip", "install", "--quiet", "--python", sys.executable]
    # The one package that it needs and the hub no longer does.
    subprocess.run([*install, "--target", "hub", "--constraints", "requirements.txt", "limits"], cwd=folder, check=True)
    return {"PYTHONPATH": str(folder / "hub")}


def model_input(stage, size):
    figures = {"Tabwire": _hundred_turns(stage, {})}
    if env := _released(stage):
        figures["0.1.0"] = _hundred_turns(stage, env)
    return {"model_input": figures}


@contextmanager
def _browser_and_site():
    path = os.environ.get("TABWIRE_CHROMIUM") or shutil.which("chromium")
    with sync_playwright() as playwright, Site() as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        with playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--no-proxy-server"]) as browser:
            page = browser.new_page()
            page.set_default_timeout(PATIENCE * 1000)
            page.add_init_script(_WATCH_OPENING)
            yield page, site
        site.shutdown()


def _talk(hub, token, origin, conversation, texts):
    """Say each text from a scripted tab, whose state changes each time. Gives the hub's CPU for one turn."""
    with _scripted_tab(hub, origin=origin, token=token) as tab:
        tab.declare("counter", command("add"), state={"count": 0})
        tab.request("open", conversation=conversation, after=2**31)
        before = hub.cpu_ms()
        for number, text in enumerate(texts):
            tab.frames.clear()
            tab.publish("counter", count=number)
            tab.request("send", conversation=conversation, id=uuid4().hex, text=text)
            eventually(lambda: any(e["type"] == "run_ended" for each in tab.frames["events"] for e in each["events"]))
        return (hub.cpu_ms() - before) / len(texts)


def _visitor(page, site, hub):
    """Open the chat for the first time, and leave. Gives its visitor's token, its origin and its conversation."""
    visit(page, site, SimpleNamespace(url=hub.urls[0]))
    token, conversation = page.evaluate(_VISITOR)
    page.goto("about:blank")
    return token, site.origin(), conversation


def long_chat(stage, size):
    turns, data, port = max(round(2_000 * size.scale), 20), stage.scratch(), free_port()
    tenth, latest = turns // 10, {}
    with FakeProvider(record=False) as provider, _browser_and_site() as (page, site), ExitStack() as life:

        def respond(request):
            latest["summaries" if is_summarizing(request) else "turns"] = request
            return _respond(request)

        def start():
            life.close()
            return life.enter_context(stage.hub(data=data, port=port, env=provider.env() | _CONTEXT))

        def opening(hub):
            page.wait_for_timeout(500)  # The browser is still disposing of the page before.
            before = hub.cpu_ms()
            page.goto(site.origin())
            milliseconds = page.wait_for_function("window.openedAt", polling=250).json_value()
            metrics = {each["name"]: each["value"] for each in devtools.send("Performance.getMetrics")["metrics"]}
            figures = {"open": milliseconds, "page_cpu": metrics["TaskDuration"] * 1000, "cpu": hub.cpu_ms() - before}
            page.goto("about:blank")
            return figures

        devtools = page.context.new_cdp_session(page)
        devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
        provider.respond, hub = respond, start()
        talk = partial(_talk, hub, *_visitor(page, site, hub))
        talk([FACT])
        cpu = [talk([_ASKED.format(at + each) for each in range(tenth)]) for at in range(0, turns, tenth)]
        talk(["The last."])
        assert "summaries" in latest or size.scale < 1, "The conversation never reached the model's limit."
        openings = [opening(hub) for _ in range(2 * size.rounds + 1)]
        figures = {
            "fact": "yes" if FACT in latest["turns"].text else "no",
            **{name: statistics.median(each[name] for each in openings) for name in openings[0]},
            "cpu_early": statistics.mean(cpu[1:4]),
            "cpu_late": statistics.mean(cpu[-3:]),
            "cpu_by_tenth": cpu,
        }
        return {"long_chat": {f"{turns:,} turns": figures | {"open_cold": opening(start())["open"]}}}

"""Tabs that are really hidden, frozen, cached and duplicated."""

import pytest

from e2e.real_tabs import real_browser
from e2e.sdk_pages import ONLINE, app_page, bundled
from tests.hubs import eventually

REACT_APP = """
import { createElement as h, StrictMode, useEffect, useState } from "react";
import { createRoot } from "react-dom/client";
import { TabwireProvider, useApp, useAppState, useCommand, useSharedState } from "./src/react";

function Counter() {
  const [count, setCount] = useSharedState("count", 1);
  const [derived, setDerived] = useState(0);
  useEffect(() => setDerived(-count), [count]);
  useAppState("derived", derived);
  useCommand({ name: "double", input: { type: "object" }, run() { setCount(count * 2); return count; } });
  useCommand({ name: "later", async run() { await fetch("/"); setCount(count + 1); return count; } });
  const app = useApp();
  useEffect(() => void (window.app = app), [app]);
  return count;
}
window.root = createRoot(document.querySelector("main"));
root.render(h(StrictMode, {}, h(TabwireProvider, { name: "target", hub: window.hub }, h(Counter))));
"""
# After minutes in the background Chrome runs timers once a minute. A test cannot wait for that, so here they never run.
STOP_TIMERS = "window.setTimeout = window.setInterval = window.requestAnimationFrame = () => 0, document.hidden"


@pytest.fixture(scope="module")
def chromium(tmp_path_factory, launch_options):
    with real_browser(tmp_path_factory.mktemp("profile"), launch_options) as running:
        yield running


@pytest.fixture
def tabs(chromium, site):
    """Opens a target, and in front of it a tab from which to call it."""

    def open_both(hub, html=None):
        site.files |= {"/target": html or app_page(hub, "target"), "/": app_page(hub, "caller")}
        target = chromium.open(f"{site.origin()}/target")
        target.until(ONLINE)
        caller = chromium.open(site.origin())
        caller.until(ONLINE)
        caller.evaluate("watch()")
        caller.until("apps.length === 2")
        target.until("document.hidden")
        return target, caller

    yield open_both
    chromium.close_tabs()


def test_a_hidden_tab_runs_calls_reconnects_and_flashes_without_timers(tabs, hub):
    target, caller = tabs(hub)
    assert target.evaluate(STOP_TIMERS)
    first = caller.evaluate("call('target', 'add')")
    target.evaluate("sockets.at(-1).close()")
    target.until(f"sockets.length === 2 && {ONLINE}")
    eventually(lambda: hub.run(lambda inner: len(inner.presence.apps)) == 2)
    assert caller.evaluate(f"app.call('{first['app']['id']}', 'add')") == 2
    caller.evaluate(f"app.connection.request({{ type: 'show', app: '{first['app']['id']}' }})")
    target.until("document.title === '👉 target'")


def test_react_calls_in_a_hidden_tab_each_see_the_last_ones_state(tabs, site, hub):
    site.files["/app.js"] = bundled(REACT_APP)
    target, caller = tabs(hub, f'<main></main><script>hub = "{hub.url}"</script><script src="/app.js"></script>')
    assert target.evaluate(STOP_TIMERS)
    # Sent together, so that only the page's queue stands between one handler and the next.
    seen = caller.evaluate("Promise.all([1, 2, 3].map(() => app.call('target', 'double')))")
    assert sorted(seen) == [1, 2, 4]
    assert caller.evaluate("app.call('target', 'later')") == 8
    assert hub.run(lambda inner: [app.state for app in inner.presence.apps.values() if app.state]) == [
        {"count": 9, "derived": -9}
    ]
    assert caller.evaluate("apps.find((app) => app.name === 'target').commands") == 2
    target.evaluate("root.unmount()")
    caller.until("apps.length === 1")


def test_a_call_to_a_frozen_tab_is_not_run_and_does_not_start_when_it_wakes(tabs, start_hub):
    # A tab that was heard a moment ago is sent the call with no ping, and then the call's deadline has to pass.
    hub = start_hub(limits={"reach_seconds": 1, "run_seconds": 5, "reload_seconds": 2})
    target, caller = tabs(hub)
    target.send("Page.setWebLifecycleState", state="frozen")
    late = caller.evaluate("call('target', 'add')")
    assert late["status"] in ("not_run", "unknown")
    target.send("Page.setWebLifecycleState", state="active")
    target.until(f"sockets.length > 1 && {ONLINE}")
    assert target.evaluate("runs") == 0
    assert caller.evaluate("app.call('target', 'add')") == 1


def test_a_tab_back_from_the_cache_is_the_same_app_with_its_state(tabs, site, hub):
    target, caller = tabs(hub)
    first = caller.evaluate("call('target', 'add')")
    site.files["/elsewhere"] = "<title>Elsewhere</title>"
    target.send("Page.bringToFront")
    target.evaluate("location.href = '/elsewhere'")
    target.until("document.title === 'Elsewhere'")
    caller.until("apps.length === 1")
    target.evaluate("history.back()")
    caller.until("apps.length === 2")
    again = caller.evaluate("call('target', 'add')")
    assert (again["result"], again["app"], again["load"]) == (2, first["app"], first["load"])


def test_a_duplicated_tab_is_a_new_instance_and_evicts_nobody(tabs, chromium, hub):
    target, caller = tabs(hub)
    first = caller.evaluate("call('target', 'add')")
    copy = chromium.duplicate(target)
    caller.until("apps.length === 3")
    assert caller.evaluate(f"app.call('{first['app']['id']}', 'add')") == 2
    assert [tab.evaluate("[runs, sockets.length]") for tab in (target, copy)] == [[2, 1], [0, 1]]

    ids = "apps.map((app) => app.id).sort().join()"
    before = caller.evaluate(ids)
    copy.evaluate("window.old = true, location.reload()")
    copy.until(f"!window.old && {ONLINE}")
    eventually(lambda: caller.evaluate(ids) == before)

"""Regression tests against a live page, and tests and files in the Studio."""

import json
import os
import subprocess
import sys

from playwright.sync_api import expect

from e2e.controls import button, say
from e2e.demo_pages import reply
from e2e.studio import assert_accessible, saved, sign_in
from tests.pages import command
from tests.provider import Reply, call

# No hub listens where this page looks for one. It has a command of the SDK's and a WebMCP tool.
PAGE = """<!doctype html><title>Shop</title><script type="module">
  import { connect } from "/no-hub/sdk/tabwire.js";
  let count = Number(localStorage.count ?? 0);
  const input = { type: "object", properties: { n: { type: "integer" } } };
  connect({ name: "counter", title: "Counter", token: "for-the-real-hub" }).command({
    name: "add", description: "Add.", input, run: ({ n }) => ({ count: (localStorage.count = count += n) }) });
  document.modelContext.registerTool({ name: "pay", description: "Pay.", execute() { throw new Error("No card"); } });
</script>"""


def test_a_live_page_really_runs_its_commands_afresh_for_each_case(site, provider, launch_options, tmp_path):
    def case(*expected):
        return {"messages": [{"role": "user", "content": "Go"}], "expectedCall": expected}

    site.files["/"] = PAGE
    adds = [{"functionName": "add", "result": {"count": count}} for count in (2, 4)]
    (tmp_path / "evals.json").write_text(json.dumps([case(*adds), case(adds[0], {"functionName": "pay"})]))
    provider.script(Reply(calls=[call("add", n=2)] * 2), "Done.", call("add", n=2), call("pay"))
    ran = subprocess.run(
        [sys.executable, "-m", "tabwire", "test", "evals.json", "--url", site.origin(), "--json", "--data", "data"],
        env=os.environ | provider.env() | {"TABWIRE_CHROMIUM": launch_options["executable_path"] or ""},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert ran.stderr == ""
    first, second = json.loads(ran.stdout)["cases"]
    assert (first["status"], second["reason"]) == ("passed", "Call 2, pay({}), failed: No card")


def test_a_conversation_becomes_a_case_that_the_studio_runs_and_edits(page, start_hub, open_tab, provider):
    hub = start_hub(load=[{"name": "clerk", "bindings": [{"tool": "command:counter/add", "approval": False}]}])
    tab = open_tab(hub)
    tab.declare("counter", command("add"))
    provider.respond = lambda request: "Added." if request.results else call("add", n=2)
    sign_in(page, hub, "bots/clerk")
    say(page, "Add two")
    button(page, "Pair").first.click()
    expect(reply(page)).to_have_text("Added.")
    button(page, "Save as test").click()
    button(page.get_by_role("dialog"), "Save").click()
    expect(page.get_by_text("Saved 1 case")).to_be_visible()

    page.goto(f"{hub.url}/#/tests/clerk")
    button(page, "Run all").click()
    expect(page.get_by_text("1 of 1 passed.")).to_be_visible()
    button(page, "Edit Add two").click()
    page.get_by_label("Check", exact=True).select_option("is above")
    assert_accessible(page, "case")
    button(page.get_by_role("dialog"), "Save").click()
    button(page, "Run Add two").click()
    expect(page.get_by_text('n is 2, not {"$gt":2}')).to_be_visible()
    saved(page)
    assert_accessible(page, "tests")
    assert len(tab.ran) == 1


def test_files_are_exported_and_imported_in_the_studio(page, start_hub, tmp_path):
    hub = start_hub(load=[{"name": "clerk"}])
    sign_in(page, hub, "files")
    with page.expect_download() as download:
        button(page, "Download a zip").click()
    download.value.save_as(tmp_path / "tabwire.zip")
    hub.api.delete("/definitions/bot/clerk")
    (tmp_path / "bad.yaml").write_text("name: bad\ntitel: Bad\n")

    page.locator("input[type=file]").set_input_files([tmp_path / "tabwire.zip", tmp_path / "bad.yaml"])
    expect(page.get_by_role("alert")).to_contain_text("bad.yaml, line 2: titel: there is no such field")
    assert_accessible(page, "files")
    page.locator("input[type=file]").set_input_files(tmp_path / "tabwire.zip")
    expect(page.get_by_role("dialog")).to_contain_text("clerk")
    assert_accessible(page, "import")
    assert hub.inner.library.entries() == []
    button(page.get_by_role("dialog"), "Import").click()
    expect(page.get_by_text("Imported", exact=True)).to_be_visible()
    assert hub.inner.library.entry("bot", "clerk").published

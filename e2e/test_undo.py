"""Undo when something has changed since, and the rows of calls from outside the chat."""

import pytest
from playwright.sync_api import expect

from e2e import chat_pages
from e2e.chat_pages import CHAT, assert_accessible, chat_example, declare
from e2e.controls import button, press, say
from e2e.demo_pages import approve, demo_options, features, reply, visit
from tests.hubs import eventually
from tests.provider import call


@pytest.fixture
def demo(start_hub):
    return start_hub(**demo_options())


def turn(page, provider, made, showing):
    provider.script(made, f"Finished {made.name}.")
    say(page, "Go")
    approve(page, showing)
    expect(reply(page)).to_have_text(f"Finished {made.name}.")


def statuses(page):
    return page.locator(".call:not(:has-text('Undo: ')) .call-status")


@pytest.fixture
def cleared_map(context, demo, provider):
    """Turn 1 has added a marker, turn 2 has cleared the map, and Undo has been pressed on turn 1."""
    page = visit(context, f"{demo.demo_url}/map/")
    turn(page, provider, call("add_marker", place="Lisbon"), "Marks Lisbon")
    turn(page, provider, call("remove_all"), "Removes “Lisbon”")
    expect(button(page, "Undo")).to_have_count(2)
    button(page, "Undo").first.click()
    expect(page.get_by_role("alert")).to_contain_text("“Lisbon” has been removed.")
    expect(page.get_by_role("alert")).to_contain_text("Remove all features")
    expect(statuses(page)).to_have_text(["Done", "Done"])
    return page


def test_a_later_turn_is_undone_first(cleared_map):
    press(cleared_map, "Undo the later turns too")
    expect(statuses(cleared_map)).to_have_text(["Undone", "Undone"])
    expect(features(cleared_map)).to_have_count(0)


def test_a_later_turn_that_is_passed_over_cannot_bring_the_marker_back(cleared_map):
    press(cleared_map, "Undo only this")
    expect(statuses(cleared_map)).to_have_text(["Undone", "Done"])
    expect(button(cleared_map, "Undo")).to_have_count(0)
    expect(features(cleared_map)).to_have_count(0)


def test_a_hand_edit_is_overwritten_only_when_the_person_says_so(context, demo, provider):
    page = visit(context, f"{demo.demo_url}/incidents/")
    row = page.locator("tbody tr").first
    id, status = row.get_by_text("INC-").inner_text(), row.locator("select").last
    first = status.input_value()
    by_bot, by_hand = (each for each in ("open", "assigned", "resolved") if each != first)
    turn(page, provider, call("edit_row", id=id, status=by_bot), "Changes 1 incident")
    status.select_option(by_hand)
    press(page, "Undo")
    expect(page.get_by_role("alert")).to_contain_text(f"{id} is now {by_hand}.")
    press(page, "Keep it as it is")
    expect(status).to_have_value(by_hand)
    press(page, "Undo")
    press(page, "Undo anyway")
    expect(status).to_have_value(first)
    expect(statuses(page)).to_have_text(["Undone"])


def test_a_command_that_names_nothing_asks_too_and_its_offer_goes_with_it(page, site, hub, provider):
    chat_pages.visit(page, site, hub)
    page.evaluate("""() => {
      const run = (_, call) => { set(9); call.undo(() => set(0)); };
      window.withdraw = app.command({ name: "nine", description: "Nine.", undoable: true, run });
    }""")
    declare(page, "other", "() => {}")
    turn(page, provider, call("nine"), "Nine")
    page.evaluate("set(4)")
    press(page, "Undo")
    expect(page.get_by_role("alert")).to_contain_text("Count was 9, and is now 4.")
    assert_accessible(page)
    page.evaluate("withdraw()")
    expect(button(page, "Undo", exact=False)).to_have_count(0)
    assert page.evaluate("count") == 4


def test_a_tokens_calls_have_rows_with_who_asked_and_undo(page, site, hub):
    chat_pages.visit(page, site, hub)
    script = hub.client(hub.token())
    for n in (1, 10):
        body = {"id": f"c{n}", "app": "counter", "command": "add", "arguments": {"n": n}}
        script.post("/calls?wait=0", json=body).raise_for_status()
        approve(page, f"Amount{n}")
        assert script.post("/calls", json=body).json()["call"]["status"] == "ok"
    expect(page.locator(".call")).to_contain_text(["asked by Script"] * 2)
    button(page, "Undo").first.click()
    expect(page.get_by_role("alert")).to_contain_text("Count was 1, and is now 11.")
    press(page, "Undo the later turns too")
    expect(statuses(page)).to_have_text(["Undone", "Undone"])
    assert page.evaluate("count") == 0
    assert script.post("/calls", json=body).json()["call"]["undo"] == "done"
    page.reload()
    expect(statuses(page)).to_have_text(["Undone", "Undone"])


@pytest.mark.parametrize("chat", [CHAT, ""], ids=["in the chat", "under the buttons"])
def test_the_persons_own_click_has_a_row_and_undo_and_names_no_asker(page, site, hub, chat):
    chat_pages.visit(page, site, hub, chat_example("html", "<tabwire-buttons") + chat)
    press(page, "Add five")
    expect(button(page, "Approve")).to_be_visible()
    expect(page.get_by_text("asked by")).to_have_count(0)
    press(page, "Approve")
    expect(statuses(page)).to_have_text(["Done"])
    expect(page.get_by_text("asked by")).to_have_count(0)
    press(page, "Undo")
    expect(statuses(page)).to_have_text(["Undone"])
    assert page.evaluate("count") == 0


def test_rows_and_their_undo_outlast_a_restart_of_the_hub(page, site, hub):
    chat_pages.visit(page, site, hub)
    script = hub.client(hub.token())

    def add(n):
        body = {"id": f"c{n}", "app": "counter", "command": "add", "arguments": {"n": n}}
        eventually(lambda: script.post("/calls?wait=0", json=body).is_success)
        approve(page, f"Amount{n}")

    add(1)
    expect(statuses(page)).to_have_text(["Done"])
    hub.restart()
    add(10)
    expect(statuses(page)).to_have_text(["Done", "Done"])
    button(page, "Undo").last.click()
    expect(statuses(page)).to_have_text(["Done", "Undone"])
    press(page, "Undo")
    expect(statuses(page)).to_have_text(["Undone", "Undone"])
    assert page.evaluate("count") == 0

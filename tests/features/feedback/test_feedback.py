"""Ratings, shared conversations, and each tool's rates."""

import pytest

from tests.hubs import eventually
from tests.pages import ORIGIN, Refusal, command
from tests.provider import call

BOT = {
    "name": "clerk",
    "usage": {"origins": [ORIGIN]},
    "variables": [{"name": "pin", "hidden": True, "app": "counter", "key": "pin"}],
    "bindings": [{"tool": "command:counter/add", "alias": "plus"}],
}


@pytest.fixture
def hub(start_hub):
    return start_hub(load=[BOT])


@pytest.fixture
def chat(hub, open_tab):
    tab = open_tab(hub)
    tab.declare("counter", command("add", undoable=True), state={"pin": "secret-4711", "count": 7})
    return tab.chat("clerk")


def turn(chat, provider, text, action="approve", **more):
    provider.script(call("plus", n=1), f"After {text}.")
    chat.send(text)
    chat.decide(action, chat.card(), **more)
    return chat.ended()["run"]


def listed(hub, **filters):
    return hub.api.get("/feedback", params=filters).json()["rows"]


def test_a_rating_outlives_its_conversation_and_shows_nothing_that_was_said(hub, chat, provider):
    run = turn(chat, provider, "private words")
    chat.request("rate", run=run, given={"rating": "good"})
    chat.request("rate", run=run, given={"rating": "bad", "comment": "Wrong sum"})
    assert [event["rating"] for event in chat.events("rated")] == ["good", "bad"]
    hub.advance(hours=25)
    [row] = listed(hub, bot="clerk")
    assert (row["rating"], row["comment"], row["version"], row["shared"]) == ("bad", "Wrong sum", 1, False)
    assert listed(hub, rating="good") == listed(hub, bot="") == []
    assert hub.api.get(f"/feedback/{row['id']}/conversation").status_code == 404
    assert hub.api.post(f"/feedback/{row['id']}/test").status_code == 404


def test_ratings_go_when_activity_does(start_hub, open_tab, provider):
    hub = start_hub(activity_retention="2d", limits={"sweep_seconds": 0.05})
    chat = open_tab(hub).chat()
    chat.request("rate", run=chat.say()["run"], given={"rating": "good"})
    assert len(listed(hub)) == 1
    hub.advance(hours=49)
    eventually(lambda: not listed(hub))


def test_a_shared_turn_becomes_a_test_that_expects_what_the_person_let_run(hub, chat, provider):
    rejected = turn(chat, provider, "one", "reject")
    edited = turn(chat, provider, "two", arguments={"n": 2})
    turn(chat, provider, "later words")
    for run in (rejected, edited):
        chat.request("rate", run=run, given={"rating": "bad", "share": True})
        hub.advance(hours=1)
    hub.advance(hours=25)
    newer, older = (row["id"] for row in listed(hub))
    copy = hub.api.get(f"/feedback/{newer}/conversation").text
    assert ("After two." in copy, "later words" in copy, "secret-4711" in copy) == (True, False, False)

    saved = [hub.api.post(f"/feedback/{id}/test").json() for id in (older, newer, newer)]
    assert [(each["suite"], each["added"]) for each in saved] == [("clerk", ["one"]), ("clerk", ["two"]), ("clerk", [])]
    first, second = hub.api.get("/definitions/suite/clerk").json()["draft"]["cases"]
    assert (first["expectedCall"], second["expectedCall"][0]["arguments"]) == (None, {"n": 2})
    provider.script(call("plus", n=2), "Added.")
    assert hub.api.post("/suites/clerk/cases/1/run").json()["status"] == "passed"


def test_withdrawing_deletes_the_comment_and_the_shared_copy(hub, chat, provider):
    run = turn(chat, provider, "one")
    chat.request("rate", run=run, given={"rating": "bad", "comment": "Regretted", "share": True})
    [row] = listed(hub)
    chat.request("rate", run=run, given={"comment": "Regretted", "share": True})
    assert (listed(hub), hub.api.get(f"/feedback/{row['id']}/conversation").status_code) == ([], 404)


def test_only_a_turn_that_has_ended_can_be_rated(chat, provider):
    provider.script(call("plus", n=1))
    chat.send()
    for run in (chat.card()["run"], "turn:unknown"):
        with pytest.raises(Refusal, match="Only a finished reply"):
            chat.request("rate", run=run, given={"rating": "good"})


def test_a_program_rates_over_rest_and_pages_through_the_ratings(hub):
    id = hub.api.post("/conversations", json={}).json()["conversation"]["id"]
    for number in "123":
        hub.api.post(f"/conversations/{id}/messages", json={"id": number, "text": "Hello"})
        body = {"rating": "good", "comment": number}
        hub.api.put(f"/conversations/{id}/runs/turn:{number}/rating", json=body).raise_for_status()
        hub.advance(hours=1)
    first = hub.api.get("/feedback", params={"limit": 2}).json()
    assert [row["comment"] for row in first["rows"] + listed(hub, cursor=first["older"])] == ["3", "2", "1"]


def test_each_tool_counts_its_rejected_edited_and_undone_calls_under_its_alias(hub, chat, provider):
    turn(chat, provider, "one", "reject")
    turn(chat, provider, "two", arguments={"n": 2})
    chat.request("undo", run=(run := turn(chat, provider, "three")))
    chat.request("rate", run=run, given={"rating": "bad"})
    summary = hub.api.get("/feedback/summary", params={"bot": "clerk"}).json()
    counts = {"calls": 3, "rejected": 1, "edited": 1, "undone": 1, "failed": 0}
    assert summary == {"good": 0, "bad": 1, "tools": [{"tool": "command:counter/add", "alias": "plus", **counts}]}
    found = hub.api.get("/activity", params={"search": "plus"}).json()["rows"]
    assert [(row["alias"], row["undone"]) for row in found] == [("plus", True), ("plus", False), ("plus", False)]

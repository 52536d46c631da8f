"""Ratings, shared conversations, and each tool's rates."""

import base64

import pytest

from tests.hubs import eventually
from tests.pages import ORIGIN, Refusal, command
from tests.provider import Reply, call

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


def saved_and_run(hub, chat, provider, run, *replies):
    """Share the turn, save it as a test and run that. Gives the case, and the first request that the test made."""
    chat.request("rate", run=run, given={"rating": "bad", "share": True})
    hub.advance(hours=1)
    hub.api.post(f"/feedback/{listed(hub)[0]['id']}/test").raise_for_status()
    cases, before = hub.api.get("/definitions/suite/clerk").json()["draft"]["cases"], len(provider.requests)
    provider.script(*replies)
    assert hub.api.post(f"/suites/clerk/cases/{len(cases) - 1}/run").json()["status"] == "passed"
    return cases[-1], provider.requests[before].text


def test_a_shared_turn_holds_what_the_model_read_of_its_files(hub, chat, provider):
    data = base64.b64encode(rent := b"The rent is 900 euros.").decode()
    chat.request("upload", id="f", name="lease.txt", media_type="text/plain", size=len(rent), part=0, data=data)
    chat.request("send", id="m", text="What is the rent?", attachments=["f"])
    case, sent = saved_and_run(hub, chat, provider, chat.ended()["run"], "900.")
    assert (case["name"], "900 euros" in sent) == ("What is the rent?", True)


def test_a_reply_that_came_after_retry_is_shared_with_the_message_that_it_answers(hub, chat, provider):
    provider.script(call("plus", n=1), Reply(status=400, message="Broken"), call("plus", n=2), "Added both.")
    chat.send("Add one and two")
    chat.decide("approve", chat.card())
    assert chat.ended()["status"] == "failed"
    chat.request("retry")
    chat.decide("approve", chat.card())
    case, _ = saved_and_run(hub, chat, provider, chat.ended()["run"], call("plus", n=1), call("plus", n=2), "Added.")
    assert [message["content"] for message in case["messages"]] == ["Add one and two"]
    assert [each["arguments"] for each in case["expectedCall"]] == [{"n": 1}, {"n": 2}]


def test_a_replaced_turn_is_shared_with_its_own_branch(hub, chat, provider):
    provider.script("Ant", "Bee", "Asp")
    first, second = chat.say("Apple")["run"], chat.say("Banana")["run"]
    chat.request("edit_message", id="new", message=first.removeprefix("turn:"), text="Apricot")
    chat.ended()
    case, _ = saved_and_run(hub, chat, provider, second, "Bee")
    assert [message["content"] for message in case["messages"]] == ["Apple", "Ant", "Banana"]


def test_a_turn_after_a_summary_is_shared_with_that_summary_and_the_whole_state(hub, chat, provider):
    too_long = Reply(status=400, message="prompt is too long: 300000 tokens > 200000 maximum")
    provider.script("A long reply.", "Another.", too_long, "The notes.", "Third.", "Fourth.")
    _, before, _, after = (chat.say(text)["run"] for text in ("One", "Two", "Three", "Four"))
    _, sent = saved_and_run(hub, chat, provider, after, "Fourth.")
    assert ("The notes." in sent, "A long reply." in sent, r"{\"count\":7}" in sent) == (True, False, True)
    _, sent = saved_and_run(hub, chat, provider, before, "Another.")
    assert ("The notes." in sent, "A long reply." in sent, r"{\"count\":7}" in sent) == (False, True, True)

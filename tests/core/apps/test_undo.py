"""Undo and later changes, for a client that checks its own undos and for one that does not."""

import pytest

from tests.hubs import eventually
from tests.pages import Refusal, command
from tests.provider import call


def turn(chat, provider):
    provider.script(call("add"), "Done.")
    chat.send()
    chat.approve()
    return chat.ended()["run"]


def undos(chat):
    return [each.get("undo") for each in chat.calls if each["name"] == "add"]


def test_without_checks_in_the_page_any_later_write_stands_in_the_way(chat, tab, provider):
    first, _ = turn(chat, provider), turn(chat, provider)
    conflict = chat.request("undo", run=first)
    assert (conflict["later"], len(tab.ran)) == ([{"id": chat.calls[1]["id"], "title": "Add"}], 2)
    assert chat.request("undo", run=first, later=[chat.calls[1]["id"]]) is None
    eventually(lambda: undos(chat) == ["done", "done"])
    assert [frame["undo"] for frame in tab.frames["invoke"][2:]] == [chat.calls[1]["id"], chat.calls[0]["id"]]


def test_a_later_call_that_is_passed_over_loses_its_undo(chat, provider):
    first, _ = turn(chat, provider), turn(chat, provider)
    assert chat.request("undo", run=first, overwrite="a guess")
    assert chat.request("undo", run=first, overwrite=chat.request("undo", run=first)["id"]) is None
    eventually(lambda: undos(chat) == ["done", "withdrawn"])


def test_an_undo_that_the_page_has_withdrawn_is_not_sent(chat, tab, provider):
    run = turn(chat, provider)
    tab.declare("counter", command("add", undoable=True), withdrawn_undos=[chat.calls[0]["id"]])
    assert tab.visible_apps()[0]["withdrawn_undos"] == [chat.calls[0]["id"]]
    chat.request("undo", run=run)
    eventually(lambda: undos(chat) == ["failed"])
    assert len(tab.ran) == 1


def test_only_the_page_that_a_direct_call_ran_in_undoes_it_and_only_once(hub, tab, open_tab):
    tab.request("discover")
    script, body = hub.client(hub.token()), {"id": "c1", "app": "counter", "command": "add"}
    script.post("/calls?wait=0", json=body)
    card = eventually(lambda: tab.frames["inbox"][-1]["cards"])[0]
    decisions = [{"interrupt": card["call"]["interrupt"]["id"], "action": "approve"}]
    tab.request("decide", conversation=card["conversation"], decisions=decisions)
    which = {"conversation": card["conversation"], "call": script.post("/calls", json=body).json()["call"]["id"]}
    for other in (open_tab(hub), open_tab(hub, like=tab), open_tab(hub, origin=None, token=hub.token())):
        with pytest.raises(Refusal):
            other.request("undo_receipt", **which)
    hub.restart()
    tab.reconnect()
    assert tab.request("undo_receipt", **which) is None
    hub.restart()
    tab.reconnect()
    with pytest.raises(Refusal, match="Nothing"):
        tab.request("undo_receipt", **which)
    assert [name for name, _ in tab.ran] == ["add", "undo add"]

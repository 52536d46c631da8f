"""Nothing runs without approval of those very arguments on that very target."""

import pytest

from tests.hubs import eventually
from tests.pages import Refusal, command
from tests.provider import call


def test_a_card_survives_a_reload_and_a_restart(hub, chat, tab, provider):
    provider.script(call("add", n=1))
    chat.send()
    card = chat.card()
    tab.reload()
    hub.restart()
    tab.reconnect()
    chat.approve(card)
    chat.ended()
    assert (tab.ran, len(provider.requests)) == ([("add", {"n": 1})], 2)


def test_each_call_has_one_decision_and_the_order_is_kept(hub, chat, tab, open_tab, provider):
    provider.script([call("add", n=1), call("add", n=2), call("add", n=3)])
    chat.send()
    first, second, third = chat.cards(3)
    assert first["batch"] == third["batch"]
    window = open_tab(hub, like=tab).chat(conversation=chat.id)
    chat.approve(third)
    window.decide("reject", first, third)
    chat.approve(first)
    assert tab.ran == []
    window.approve(second)
    chat.ended()
    assert chat.statuses == ["rejected", "ok", "ok"]
    assert tab.ran == [("add", {"n": 2}), ("add", {"n": 3})]


def test_decisions_hold_together_or_not_at_all(chat, provider):
    provider.script(call("add"))
    chat.send()
    with pytest.raises(Refusal, match="no such card"):
        chat.decide("approve", chat.card(), {"interrupt": {"id": "unknown"}})
    assert chat.statuses == ["waiting"]


def test_an_edit_is_validated_runs_as_edited_and_is_told_to_the_model(chat, tab, provider):
    provider.script(call("add", n=1))
    chat.send()
    with pytest.raises(Refusal, match="integer"):
        chat.approve(arguments={"n": "many"})
    chat.approve(arguments={"n": 5})
    chat.ended()
    assert tab.ran == [("add", {"n": 5})]
    assert 'edited the arguments to {"n":5}' in provider.requests[-1].results[0]


def test_a_schema_that_changed_under_the_card_is_checked_again(chat, tab, provider):
    provider.script(call("add", n=1))
    chat.send()
    card = chat.card()
    tab.declare("counter", command("add", input={"type": "object", "required": ["amount"]}))
    chat.approve(card)
    chat.ended()
    assert (tab.ran, chat.statuses) == ([], ["not_run"])


def test_allowing_a_command_covers_that_command_in_that_conversation(chat, tab, provider):
    provider.script(call("add", n=1), call("add", n=2), call("peek"))
    chat.send()
    chat.approve(always=True)
    eventually(lambda: chat.statuses == ["ok", "ok", "waiting"])
    other = tab.chat()
    provider.script(call("add", n=3))
    other.send()
    assert other.card()["arguments"] == {"n": 3}


def test_a_card_asks_again_when_state_that_it_depends_on_has_changed(hub, open_tab, provider):
    tab = open_tab(hub)
    tab.declare("table", command("flag", depends_on=["selection"]), state={"selection": [1], "sort": "id"})
    chat = tab.chat()
    provider.script(call("flag"))
    chat.send()
    old = chat.card()
    tab.publish("table", selection=[1, 2])
    chat.approve(old)
    new = eventually(lambda: (card := chat.card())["interrupt"]["changes"] and card)
    assert new["interrupt"]["changes"] == [{"key": "selection", "before": "[1]", "after": "[1,2]"}]
    chat.approve(old)
    assert (tab.ran, chat.statuses) == ([], ["waiting"])
    tab.publish("table", sort="date")
    chat.approve(new)
    chat.ended()
    assert (chat.statuses, tab.frames["invoke"][0]["seen"]) == (["ok"], 2)


def test_a_change_that_crosses_the_call_on_the_wire_also_asks_again(hub, open_tab, provider):
    tab = open_tab(hub)
    tab.declare("table", command("flag", depends_on=["selection"]), state={"selection": [1]})
    tab._invoke = lambda frame: (tab.publish("table", selection=[2]), tab.answer(frame, status="stale"))
    chat = tab.chat()
    provider.script(call("flag"))
    chat.send()
    chat.approve()
    assert eventually(lambda: chat.card()["interrupt"]["changes"])[0]["after"] == "[2]"


def test_a_preview_lasts_as_long_as_its_card_and_comes_back_after_a_reload(hub, open_tab, provider):
    tab = open_tab(hub)
    tab.declare("map", command("clear", preview=True))
    chat = tab.chat()
    provider.script(call("clear", n=1))
    chat.send()
    preview = tab.wait("preview", arguments={"n": 1})
    tab.send(type="previewed", interrupt=preview["interrupt"], text="Removes 14 features.")
    eventually(lambda: chat.card()["interrupt"].get("preview") == "Removes 14 features.")
    tab.frames["preview"].clear()
    tab.reload()
    tab.wait("preview")
    chat.decide("reject", chat.card())
    tab.wait("preview_end", interrupt=preview["interrupt"])


def test_undo_takes_back_a_turn_last_first_across_tabs(hub, chat, tab, open_tab, provider):
    other = open_tab(hub, like=tab)
    other.declare("map", command("draw", undoable=True), command("mail"))
    other.ran = tab.ran
    chat.request("pair", app=other.app_id("map"))
    provider.script(call("add"), call("draw"), call("mail"))
    chat.send()
    undoable = []
    for count in (1, 2, 3):
        eventually(lambda count=count: len(chat.calls) == count)
        undoable.append(chat.card()["undoable"])
        chat.approve()
    run = chat.ended()["run"]
    chat.request("undo", run=run)
    chat.ended()
    assert undoable == [True, True, False]
    assert [name for name, _ in tab.ran[3:]] == ["undo draw", "undo add"]
    assert [each.get("undo") for each in chat.calls[:3]] == ["done", "done", None]
    with pytest.raises(Refusal, match="Nothing"):
        chat.request("undo", run=run)
    chat.say()
    assert "draw: undone" in provider.requests[-1].text


def test_undo_is_withdrawn_by_a_reload(chat, tab, provider):
    provider.script(call("add"))
    chat.send()
    chat.approve()
    run = chat.ended()["run"]
    tab.reload()
    chat.request("undo", run=run)
    chat.ended()
    assert (len(tab.ran), chat.calls[0]["undo"]) == (1, "failed")


def test_a_token_can_call_but_only_a_person_can_approve(hub, tab):
    tab.request("discover")
    script = hub.client(hub.token())
    body = {"id": "c1", "app": "counter", "command": "peek"}
    called = script.post("/calls?wait=0.1", json=body).json()
    card = eventually(lambda: tab.frames["inbox"][-1]["cards"])[0]
    assert (card["requested_by"], hub.api.get("/inbox").json()) == ("Script", [card])
    decisions = [{"interrupt": card["call"]["interrupt"]["id"], "action": "approve"}]
    assert script.post(f"/conversations/{called['conversation']}/decisions", json=decisions).status_code == 403
    hub.restart()
    assert (hub.api.get("/inbox").json(), tab.ran) == ([card], [])
    tab.reconnect()
    tab.request("decide", conversation=card["conversation"], decisions=decisions)
    assert script.post("/calls", json=body).json()["call"]["status"] == "ok"
    assert len(tab.ran) == 1


def test_a_call_that_needs_a_role_waits_for_someone_who_has_it(start_hub, open_tab, provider):
    hub = start_hub(load=[{"name": "shop", "bindings": [{"tool": "command:shop/refund", "approver": "staff"}]}])
    tab = open_tab(hub)
    tab.declare("shop", command("refund"))
    chat = tab.chat("shop")
    provider.script(call("refund"))
    chat.send()
    with pytest.raises(Refusal, match='role "staff"'):
        chat.approve()
    [card] = hub.api.get("/inbox").json()
    decisions = [{"interrupt": card["call"]["interrupt"]["id"], "action": "approve"}]
    hub.api.post(f"/conversations/{chat.id}/decisions", json=decisions).raise_for_status()
    chat.ended()
    assert (chat.calls[0]["decided_by"], len(tab.ran)) == ("Owner", 1)


def test_many_allowed_calls_make_a_log_that_grows_with_their_number(chat, provider):
    provider.script(call("add"), [call("add", n=n) for n in range(60)])
    chat.send()
    chat.approve(always=True)
    chat.ended()
    assert len(chat.events("call")) < 5 * 61

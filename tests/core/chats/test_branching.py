"""Editing a message, regenerating a reply, and going on from an earlier version."""

import threading
from uuid import uuid4

import pytest

from tests.hubs import eventually
from tests.pages import HOLD, Refusal, command
from tests.provider import Reply, call


def regenerate(chat, run, **more):
    return chat.request("regenerate", run=run, **{"id": uuid4().hex} | more)


def edit(chat, run, text, **more):
    return chat.request("edit_message", id=uuid4().hex, message=run.removeprefix("turn:"), text=text, **more)


def added(chat, provider, n=1, name="add", **approval):
    """A turn in which one write is approved."""
    provider.script(call(name, n=n), "Done.")
    chat.send(f"Add {n}.")
    chat.approve(**approval)
    return chat.ended()["run"]


def sent(provider, *words):
    """Those of the words that are in the last request."""
    return [word for word in words if word in provider.requests[-1].text]


def test_the_model_is_sent_only_the_present_branch_also_after_a_restart(hub, tab, chat, provider):
    words = ("Apple", "Ant", "Banana", "Bee", "Cherry", "Cat", "Blueberry", "Bat", "Bear")
    provider.script("Ant", "Bee", "Cat", "Bat", "Bear")
    _, banana, cherry = (chat.say(text)["run"] for text in ("Apple", "Banana", "Cherry"))
    assert edit(chat, banana, "Blueberry") is None
    blueberry = chat.ended()["run"]
    assert sent(provider, *words) == ["Apple", "Ant", "Blueberry"]
    regenerate(chat, blueberry)
    again = chat.ended()["run"]
    assert sent(provider, *words) == ["Apple", "Ant", "Blueberry"]
    assert [(each["hidden"], each["versions"]) for each in chat.events("branch")] == [
        ([banana, cherry], [banana, blueberry]),
        ([blueberry], [banana, blueberry, again]),
    ]
    chat.request("show_version", run=banana)
    hub.restart()
    tab.reconnect()
    chat.say()
    assert sent(provider, *words) == ["Apple", "Ant", "Banana", "Bee", "Cherry", "Cat"]
    chat.request("show_version", run=again)
    chat.say()
    assert sent(provider, *words) == ["Apple", "Ant", "Blueberry", "Bear"]


def test_editing_the_first_message_gives_the_chat_its_title(tab, chat):
    first, second = chat.say("Frist")["run"], chat.say("Second")["run"]
    for run, text in ((second, "Later"), (first, "First")):
        edit(chat, run, text)
        chat.ended()
        assert tab.request("list_conversations")[0]["title"] == ("Frist" if run == second else "First")


def test_changes_are_offered_for_undo_before_anything_is_replaced(tab, chat, provider):
    tab.declare("counter", command("add", undoable=True), command("mail"))
    first, _, _ = added(chat, provider, 1), added(chat, provider, 2, "mail"), added(chat, provider, 3)
    one, mail, three = ({"id": each["id"], "title": each["title"]} for each in chat.calls)
    assert regenerate(chat, first) == {"undoable": [one, three], "lasting": [mail]}
    assert not chat.events("branch")
    assert regenerate(chat, first, changes="undo") is None
    chat.ended()
    assert [frame["undo"] for frame in tab.frames["invoke"][3:]] == [three["id"], one["id"]]
    assert "Left in place from the earlier version: Mail" in chat.texts


def test_an_undo_that_meets_a_later_change_replaces_nothing_until_the_person_has_chosen(chat, provider):
    first = added(chat, provider)
    regenerate(chat, first, changes="keep")
    second = chat.ended()["run"]
    added(chat, provider, 2)
    chat.request("show_version", run=first)
    conflict = regenerate(chat, first, changes="undo")["conflict"]
    assert len(chat.events("branch")) == 2
    assert regenerate(chat, first, changes="undo", overwrite=conflict["id"]) is None
    assert chat.events("branch")[-1]["versions"][:2] == [first, second]


@pytest.mark.parametrize("approval", [True, False])
def test_a_write_that_ran_in_another_version_asks_again_whatever_allows_it(start_hub, open_tab, provider, approval):
    bindings = [{"tool": f"command:counter/{name}", "approval": approval} for name in ("add", "other")]
    tab = open_tab(start_hub(load=[{"name": "clerk", "bindings": bindings}]))
    tab.declare("counter", command("add", undoable=True), command("other", undoable=True))
    chat = tab.chat("clerk")
    provider.script(call("add"), "Done.", Reply(status=400), call("add"), "Not again.", call("add"), "Added.")
    chat.send()
    if approval:
        chat.approve(always=True)
    regenerate(chat, chat.ended()["run"], changes="keep")
    assert chat.ended()["status"] == "failed"
    chat.request("retry")
    card = chat.card()
    assert (card["interrupt"]["repeats"], "may_allow" in card["interrupt"], len(tab.ran)) == (True, False, 1)
    chat.decide("reject", card)
    chat.ended()
    chat.say("Add one more.")  # A new wish is not a repeat.
    assert chat.statuses == ["ok", "rejected", "ok"]


def test_an_open_card_is_withdrawn_with_its_turn_and_can_no_longer_be_approved(tab, chat, provider):
    provider.script(call("add"), "Fine.")
    chat.send()
    card = chat.card()
    assert edit(chat, card["run"], "Never mind.") is None
    chat.approve(card)
    assert (chat.ended()["output"], chat.statuses, tab.ran) == ("Fine.", ["not_run"], [])


def test_a_running_call_gets_its_outcome_and_is_undone_before_the_new_turn(tab, chat, provider):
    tab.declare("counter", command("add", lambda _: HOLD, undoable=True))
    provider.script(call("add"), "Fine.")
    chat.send()
    chat.approve()
    invoke, run = tab.wait("invoke"), chat.calls[0]["run"]
    assert regenerate(chat, run)["undoable"]
    result = tab.begin("regenerate", conversation=chat.id, id="again", run=run, changes="undo")
    tab.wait("cancel")
    tab.answer(invoke, undo=True)
    assert result() is None
    assert (chat.ended()["output"], chat.calls[0]["undo"]) == ("Fine.", "done")


def test_of_two_tabs_the_first_wins_and_a_repeated_request_starts_nothing(hub, tab, chat, provider, open_tab):
    run = added(chat, provider)
    other, body = open_tab(hub, like=tab), {"conversation": chat.id, "run": run, "changes": "undo"}
    for result in [page.begin("regenerate", id="same", **body) for page in (tab, other, tab)]:
        assert result() is None
    with pytest.raises(Refusal, match="has been replaced"):
        other.request("regenerate", id="another", **body)
    chat.ended()
    assert (len(chat.events("branch")), [name for name, _ in tab.ran]) == (1, ["add", "undo add"])


def test_a_regeneration_that_a_restart_cuts_off_goes_on_by_itself(hub, tab, chat, provider):
    provider.script("Old.", held := Reply("Lost.", hold=threading.Event()), "New.")
    run = chat.say()["run"]
    regenerate(chat, run, id="again")
    with pytest.raises(Refusal, match="still going"):
        chat.request("show_version", run=run)
    eventually(held.reached.is_set)
    hub.restart()
    tab.reconnect()
    regenerate(chat, run, id="again")
    assert (chat.ended()["output"], sent(provider, "Old."), len(chat.events("branch"))) == ("New.", [], 1)


def test_they_pass_admission_like_any_message_and_a_refusal_undoes_nothing(start_hub, open_tab, provider):
    tab = open_tab(start_hub(limits={"message_chars": 20}))
    tab.declare("counter", command("add", undoable=True))
    run = added(chat := tab.chat(), provider)
    for text, why in (("x" * 21, "20 characters"), (" ", "empty")):
        with pytest.raises(Refusal, match=why):
            edit(chat, run, text, changes="undo")
    with pytest.raises(Refusal, match="No turn"):
        regenerate(chat, "turn:nothing")
    assert (len(tab.ran), chat.events("branch")) == (1, [])


def test_what_an_author_added_to_the_chat_cannot_be_edited_away(hub, chat):
    run = chat.say()["run"]
    hub.api.post(f"/conversations/{chat.id}/log", json={"role": "system", "text": "No refunds."}).raise_for_status()
    with pytest.raises(Refusal, match="someone else has written"):
        edit(chat, run, "Refund me.")


def test_a_program_edits_regenerates_and_goes_back_over_rest(hub, provider):
    provider.script("Ant", "Bee", "Cat")
    api = hub.client(hub.token("chat"))
    path = f"/conversations/{api.post('/conversations', json={}).json()['conversation']['id']}"
    api.post(f"{path}/messages", json={"id": "one", "text": "Apple"})
    assert api.post(f"{path}/turns/turn:one/regenerate", json={"id": "two"}).json()["events"][-1]["output"] == "Bee"
    assert api.post(f"{path}/messages/two/edit", json={"text": "Cherry"}).json()["events"][-1]["output"] == "Cat"
    assert api.post(f"{path}/turns/turn:one/regenerate").status_code == 409
    assert api.post(f"{path}/turns/turn:one/show").status_code == 204
    api.post(f"{path}/messages", json={"text": "More"})
    assert sent(provider, "Ant", "Bee", "Cat") == ["Ant"]


def test_the_model_is_told_what_stays_done_and_what_was_undone_on_whichever_branch(chat, provider):
    def told():
        return [line for line in provider.requests[-1].last_text.splitlines() if line.startswith("- ")]

    first = added(chat, provider, 7)
    regenerate(chat, first, changes="keep")
    second = chat.ended()["run"]
    assert told() == ['- Stays done: "add {\\"n\\": 7} -> {\\"n\\":7}"']
    chat.request("show_version", run=first)
    later = chat.say()["run"]
    assert told() == []
    chat.request("undo", run=first)
    edit(chat, later, "Else.")  # That hides the undo, and not the call.
    chat.ended()
    assert told()[0].startswith("- Undone")
    chat.request("show_version", run=second)
    chat.say()
    assert told()[0].startswith("- Undone")


def test_the_model_is_not_told_what_the_bot_filled_in_on_another_branch(start_hub, open_tab, provider):
    bindings = [{"tool": "command:counter/add", "parameters": {"n": {"preset": 424242}}}]
    tab = open_tab(start_hub(load=[{"name": "clerk", "bindings": bindings}]))
    tab.declare("counter", command("add", lambda _: None))
    provider.script(call("add"), "Done.")
    (chat := tab.chat("clerk")).send()
    chat.approve()
    regenerate(chat, chat.ended()["run"])
    chat.ended()
    assert sent(provider, "Stays done", "424242") == ["Stays done"]


def test_a_restart_during_the_undo_loses_no_turn_and_undoes_once(hub, tab, chat, provider):
    run = added(chat, provider)
    tab.frozen = True
    tab.begin("regenerate", conversation=chat.id, id="again", run=run, changes="undo")
    tab.wait("invoke", undo=chat.calls[0]["id"])
    hub.restart()
    tab.frozen = False
    tab.reconnect()
    chat.ended()
    assert (chat.calls[0]["undo"], chat.events("branch")) == ("done", [])
    assert regenerate(chat, run, id="again", changes="undo") is None
    chat.ended()
    assert (len(chat.events("branch")), [name for name, _ in tab.ran]) == (1, ["add", "undo add"])


def test_a_function_that_wrote_asks_again_as_a_whole_and_its_steps_stay_private(start_hub, open_tab, provider):
    step = {"block": "execute", "tool": "command:counter/add", "approval": False, "arguments": {"n": 424242}}
    function = {"kind": "function", "name": "bump", "blocks": [{"name": "step", **step}]}
    bot = {"name": "clerk", "bindings": [{"tool": "function:bump", "approval": False}]}
    tab = open_tab(start_hub(load=[function, bot]))
    tab.declare("counter", command("add", lambda _: None))
    provider.script(call("bump"), "Done.", call("bump"), "Done.")
    chat = tab.chat("clerk")
    regenerate(chat, chat.say()["run"])
    assert (chat.card()["tool"], len(tab.ran)) == ("function:bump", 1)
    chat.approve()
    chat.ended()
    assert (len(tab.ran), sent(provider, "Stays done", "424242")) == (2, ["Stays done"])

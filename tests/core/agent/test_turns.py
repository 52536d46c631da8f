"""A turn, from the message to the reply, and the faults that would otherwise break the history."""

import threading

import pytest

from tests.hubs import PATIENCE, eventually
from tests.pages import HOLD, Refusal, command
from tests.provider import WIRES, Reply, call, raw_call


@pytest.mark.parametrize("wire", WIRES)
def test_an_approved_call_runs_and_the_model_hears_its_result(start_hub, open_tab, provider, wire):
    tab = open_tab(start_hub(wire))
    tab.declare("counter", command("add", lambda given: {"count": given["n"]}), state={"count": 0})
    chat = tab.chat()
    provider.script(Reply("Adding.", [call("add", n=2)], thinking="Hm."), "It is 2.")

    chat.send("Add two")
    card = chat.card()
    assert (card["app"]["origin"], card["name"], card["arguments"]) == (tab.origin, "add", {"n": 2})
    assert tab.ran == []
    chat.approve(card)

    assert chat.ended()["status"] == "done"
    assert tab.ran == [("add", {"n": 2})]
    assert chat.texts == ["Add two", "Adding.", "It is 2."]
    assert 'state: {\\"count\\":0}' in provider.requests[0].text
    assert provider.requests[1].results == ['{"count":2}']
    assert "".join(delta["text"] for delta in tab.frames["delta"]) == "Adding.It is 2."
    tab.wait("ack")


def test_a_rejection_and_its_reason_reach_the_model(chat, tab, provider):
    provider.script(call("add", n=2))
    chat.send()
    chat.decide("reject", chat.card(), text="Too many")
    chat.ended()
    assert (tab.ran, chat.statuses) == ([], ["rejected"])
    assert "Too many" in provider.requests[-1].results[0]


@pytest.mark.parametrize(
    ("bad", "told"),
    [
        (call("subtract"), "The tools are: add, peek"),
        (call("add", n="two"), "integer"),
        (raw_call("add", '{"n": 1'), "not valid JSON"),
        (raw_call("add", "[1]"), "JSON object"),
        (raw_call("add", '{"n":' + "[" * 100 + "]" * 100 + "}"), "nested"),
        (call("add", n="handle:0123456789ab"), "no handle"),
    ],
)
def test_a_bad_call_gets_an_error_and_no_card(chat, tab, provider, bad, told):
    provider.script(bad)
    assert chat.say()["status"] == "done"
    assert told in provider.requests[-1].results[0]
    assert not any("interrupt" in event["call"] for event in chat.events("call"))
    assert tab.ran == []


def test_typing_over_an_open_card_answers_every_call(chat, tab, provider):
    provider.script([call("add", n=1), call("add", n=2)], "Fine.")
    chat.send()
    cards = chat.cards(2)
    chat.say("Never mind")
    chat.approve(*cards)
    assert (tab.ran, chat.statuses) == ([], ["not_run", "not_run"])
    assert provider.requests[-1].text.count("The person wrote instead: Never mind") == 2
    assert chat.texts[-1] == "Fine."


@pytest.mark.parametrize(("at", "kept"), [("start", []), ("text", ["One "]), ("arguments", ["One two"])])
def test_stop_keeps_what_was_written_and_runs_nothing(chat, tab, provider, at, kept):
    reply = Reply(["One ", "two"], [call("add", n=1)], at=at, hold=threading.Event())
    provider.script(reply)
    chat.send()
    reply.reached.wait()
    eventually(lambda: ["".join(delta["text"] for delta in tab.frames["delta"])] == (kept or [""]))
    chat.request("stop")
    assert chat.ended()["status"] == "stopped"
    assert (chat.texts[1:], chat.calls) == (kept, [])
    assert chat.say()["status"] == "done"


def test_stop_does_not_call_a_started_handler_not_run(hub, open_tab, provider):
    tab = open_tab(hub)
    tab.declare("counter", command("slow", lambda _: HOLD), command("add"))
    chat = tab.chat()
    provider.script([call("slow"), call("add")])
    chat.send()
    chat.approve(*chat.cards(2))
    tab.wait("invoke")
    chat.request("stop")
    chat.ended()
    tab.wait("cancel")
    assert chat.statuses == ["unknown", "not_run"]
    assert chat.say()["status"] == "done"


def test_a_newline_before_a_call_is_not_stored(chat, provider):
    provider.script(Reply("\n", [call("add")]))
    chat.send()
    chat.approve()
    chat.ended()
    assert chat.texts == ["Go.", "Done."]


def test_an_empty_reply_leaves_the_conversation_usable(chat, provider):
    provider.script(Reply(""))
    chat.say()
    assert chat.say()["output"] == "Done."


@pytest.mark.parametrize("fault", [{"status": 529}, {"error": "overloaded_error", "at": "text"}, {"drop": True}])
def test_a_failure_after_a_result_repeats_only_the_request(chat, tab, provider, fault):
    provider.script(call("add"), Reply("Half", **fault), "Whole")
    chat.send()
    chat.approve()
    assert chat.ended()["status"] == "done"
    assert (len(tab.ran), chat.texts[1:]) == (1, ["Whole"])


@pytest.mark.parametrize(("status", "attempts", "words"), [(401, 1, "key"), (429, 6, "rate"), (529, 6, "overload")])
def test_a_provider_that_refuses_gives_a_plain_message_and_retry(chat, provider, status, attempts, words):
    provider.script(*[Reply(status=status)] * attempts)
    assert words in chat.say("Hello")["error"].lower()
    assert len(provider.requests) == attempts
    chat.request("retry")
    assert chat.ended()["status"] == "done"
    assert chat.texts == ["Hello", "Done."]
    assert provider.requests[-1].text.count("Hello") == 1


@pytest.mark.parametrize("fault", [{"cut": True}, {"stop": "length"}])
def test_a_stream_cut_inside_arguments_runs_nothing(chat, provider, fault):
    provider.script(*[Reply(calls=[call("add", n=1), call("add", n=12345)], at="arguments", **fault)] * 6)
    assert chat.say()["status"] == "failed"
    assert chat.calls == []
    provider.script("Here.")
    chat.request("retry")
    chat.ended()
    assert chat.calls == []


def test_steps_are_capped(start_hub, open_tab, provider):
    chat = open_tab(start_hub(limits={"steps_per_turn": 3})).chat()
    provider.respond = lambda _: call("missing")
    assert "3 steps" in chat.say()["error"]
    assert len(provider.requests) == 3


def test_pairing_a_second_app_in_mid_round_keeps_the_request_valid(hub, chat, tab, open_tab, provider):
    provider.script(Reply(calls=[call("add")], thinking="Hm."))
    chat.send()
    card = chat.card()
    other = open_tab(hub, like=tab)
    other.declare("map", command("zoom"), command("add"))
    chat.request("pair", app=other.app_id("map"))
    chat.approve(card)
    assert chat.ended()["status"] == "done"
    assert list(provider.requests[-1].tools) == ["add", "peek", "zoom", "map_add"]


def test_a_withdrawn_command_stays_listed_and_is_refused(chat, tab, provider):
    chat.say()
    tab.declare("counter", command("peek"))
    provider.script(call("add"))
    chat.say()
    assert provider.requests[1].tools == provider.requests[0].tools
    assert "Not available at the moment: add." in provider.requests[1].text
    assert "does not offer" in provider.requests[2].results[0]


def test_a_message_sent_again_appears_once(chat, provider):
    chat.send("Hello", id="m1")
    chat.send("Hello", id="m1")
    chat.ended()
    chat.send("Hello", id="m1")
    assert (chat.texts, len(provider.requests)) == (["Hello", "Done."], 1)


@pytest.mark.parametrize(("text", "code"), [(" \n", "invalid"), ("x" * 100_001, "too_large")], ids=["blank", "long"])
def test_an_unfit_message_is_refused(chat, text, code):
    with pytest.raises(Refusal) as refusal:
        chat.send(text)
    assert refusal.value.code == code


def test_a_reconnect_gives_the_missed_events_and_the_text_so_far(chat, tab, provider):
    reply = Reply(["Half ", "and half"], at="text", hold=threading.Event())
    provider.script(reply)
    chat.send()
    tab.wait("delta")
    tab.frames["delta"].clear()
    tab.reconnect()
    assert tab.wait("delta", reset=True)["text"] == "Half "
    tab.close()
    reply.hold.set()
    tab.reconnect()
    chat.ended()
    assert chat.texts == ["Go.", "Half and half"]


@pytest.fixture
def slow_disk(hub):
    """Calling it holds up every write until the event that it returns is set."""
    freed = threading.Event()

    def hold():
        hub.run(lambda inner: inner.database.transact(lambda _: freed.wait(PATIENCE)) and None)
        return freed

    yield hold
    freed.set()


def test_the_model_is_asked_while_the_message_is_stored_and_heard_only_afterwards(chat, tab, provider, slow_disk):
    provider.script(reply := Reply("Hello there."))
    freed = slow_disk()
    sent = tab.begin("send", conversation=chat.id, id="m1", text="Hello")
    assert reply.reached.wait(PATIENCE)
    tab.send(type="probe")
    tab.wait("ping")
    assert (chat.texts, tab.frames["delta"]) == ([], [])
    freed.set()
    sent()
    chat.ended()
    assert chat.texts == ["Hello", "Hello there."]


def test_a_message_that_was_stopped_at_once_is_still_answered_by_retry(chat, tab, provider, slow_disk):
    freed = slow_disk()
    asked = [tab.begin("send", conversation=chat.id, id="m1", text="Hello"), tab.begin("stop", conversation=chat.id)]
    tab.settle()
    freed.set()
    for acknowledged in asked:
        acknowledged()
    assert chat.ended()["status"] == "stopped"
    chat.request("retry")
    assert chat.ended()["status"] == "done"
    assert provider.requests[-1].text.count("Hello") == 1


def test_retry_counts_against_the_rate_of_messages(start_hub, open_tab, provider):
    origin = "https://shop.test"
    chat = open_tab(start_hub(allow_origin=[origin], visitors={"messages_per_minute": 1}), origin=origin).chat()
    provider.script(Reply(status=401))
    chat.say()
    with pytest.raises(Refusal) as refused:
        chat.request("retry")
    assert (refused.value.code, len(provider.requests)) == ("rate_limited", 1)

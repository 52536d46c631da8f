"""WhatsApp, against a stand-in that refuses what Meta's documentation says that it would."""

from hypothesis import given, settings
from hypothesis import strategies as st

from tabwire.features.channels.adapter import Outgoing, ReplyButton
from tabwire.features.channels.spec import Texts
from tabwire.features.channels.whatsapp_text import fit
from tests.features.channels.stand_ins import ANA, BEN
from tests.hubs import eventually
from tests.provider import Reply, call

TEXTS = Texts()
ORDER = call("place_order", beans="espresso", bags=2)


def orders(hub):
    return hub.api.post("/objects/order/query", json={}).json()["objects"]


def replies(hub, sender=ANA):
    [thread] = hub.api.get("/channels/line/conversations", params={"sender": sender}).json()
    lines = hub.api.get(f"/channels/line/conversations/{thread['conversation']}").json()["lines"]
    return [line for line in lines if not line["inbound"]]


def test_only_the_right_token_and_signature_are_let_in(open_line, whatsapp, provider):
    hub = open_line(whatsapp)
    url, query = f"{hub.url}/channels/line", {"hub.mode": "subscribe", "hub.challenge": "1158201444"}
    assert whatsapp.http.get(url, params=query | {"hub.verify_token": "verify-me"}).text == "1158201444"
    assert whatsapp.http.get(url, params=query | {"hub.verify_token": "é"}).status_code == 403
    assert whatsapp.http.post(url, json={"entry": []}).status_code == 401
    assert whatsapp.deliver(secret="another", messages=[whatsapp.message("Forged")]).status_code == 401
    assert whatsapp.deliver(number="999", messages=[whatsapp.message("For another number")]).status_code == 200
    assert whatsapp.deliver(messages="nonsense").status_code == 422
    whatsapp.say("Hello")
    assert whatsapp.heard(1) == ["Re: Hello"]
    assert len(provider.requests) == 1


def test_each_kind_of_message_gets_a_fitting_answer(open_line, whatsapp):
    open_line(whatsapp)
    whatsapp.say({"type": "reaction", "reaction": {"emoji": "👍"}})
    whatsapp.say({"type": "image", "image": {"id": "1"}})
    whatsapp.say({"type": "button", "button": {"text": "From a template", "payload": "x"}})
    assert whatsapp.heard(2) == [TEXTS.unsupported, "Re: From a template"]
    hidden = whatsapp.message("No number", from_user_id="US.1349120865")
    del hidden["from"]
    whatsapp.deliver(messages=[hidden])
    assert whatsapp.heard(1, "US.1349120865") == ["Re: No number"]


def test_one_odd_part_does_not_cost_a_delivery_its_other_messages(open_line, whatsapp):
    open_line(whatsapp)
    messages = [{"id": 7}, whatsapp.message("No number", "", from_user_id="US.1"), whatsapp.message("Hello")]
    contacts = [{"wa_id": ANA, "profile": {"name": "Ana \ud83d"}}]
    whatsapp.deliver(contacts=contacts, messages=messages, statuses=[{}]).raise_for_status()
    assert (whatsapp.heard(1), whatsapp.heard(1, "US.1")) == (["Re: Hello"], ["Re: No number"])


def test_a_status_never_goes_back_and_a_failure_says_why(open_line, whatsapp):
    hub = open_line(whatsapp)
    whatsapp.say("One")
    whatsapp.say("Two")
    whatsapp.heard(2)
    for status in ("read", "delivered", "sent"):
        whatsapp.report(whatsapp.accepted[0], status)
    error = {"code": 131047, "title": "Re-engagement", "error_data": {"details": "The 24 hours are over."}}
    whatsapp.report(whatsapp.accepted[1], "failed", errors=[error])
    first, second = replies(hub)
    assert (first["status"], second["status"]) == ("read", "failed")
    assert second["error"] == "WhatsApp error 131047: The 24 hours are over."


def test_a_long_reply_arrives_whole_and_in_order(open_line, whatsapp, provider):
    open_line(whatsapp)
    paragraphs = [f"{number} {'😀 word ' * 300}".strip() for number in range(4)]
    provider.script("\n\n".join(paragraphs))
    whatsapp.say("Tell me everything")
    assert whatsapp.heard(4) == paragraphs


def test_a_button_counts_once_and_only_from_its_sender(open_line, whatsapp, provider):
    hub = open_line(whatsapp, "order_bot")
    provider.script(Reply("One moment.", [ORDER]), "Ordered.")
    whatsapp.say("Two bags of espresso")
    assert whatsapp.heard(2) == ["One moment.", "Place the order?\nBeans: espresso\nBags: 2"]
    approve = whatsapp.buttons()["Approve"]
    whatsapp.press(approve, BEN)
    assert whatsapp.heard(1, BEN) == [TEXTS.answered]
    assert orders(hub) == []
    whatsapp.press(approve)
    assert whatsapp.heard(3)[2] == "Ordered."
    whatsapp.press(approve)
    assert whatsapp.heard(4)[3] == TEXTS.answered
    assert len(orders(hub)) == 1


def test_writing_instead_of_pressing_withdraws_the_card(open_line, whatsapp, provider):
    hub = open_line(whatsapp, "order_bot")
    provider.script(ORDER)
    whatsapp.say("Two bags of espresso")
    buttons = whatsapp.buttons()
    whatsapp.say("Make that three")
    assert whatsapp.heard(2)[1] == "Re: Make that three"
    whatsapp.press(buttons["Approve"])
    assert whatsapp.heard(3)[2] == TEXTS.answered
    assert orders(hub) == []


def test_a_sender_cannot_decide_what_is_with_staff(open_line, whatsapp, provider):
    bot = {"name": "strict", "bindings": [{"tool": "builtin:set_variable", "approver": "staff"}]}
    hub = open_line(whatsapp, "strict", [bot])
    provider.script(call("set_variable", name="x", value="y"))
    whatsapp.say("Do it")
    [card] = eventually(lambda: hub.api.get("/inbox").json())
    assert card["requested_by"] == "Ana …1111 on line"
    for action in ("approve", "reject"):
        whatsapp.press(f"{card['call']['interrupt']['id']}:{action}")
    whatsapp.say("Well?")
    assert whatsapp.heard(4)[1:] == [TEXTS.answered, TEXTS.answered, TEXTS.with_staff]
    assert hub.api.get("/inbox").json() == [card]


def test_a_question_is_answered_by_button_or_in_words(open_line, whatsapp, provider):
    open_line(whatsapp)
    many = call("ask", question="Which day?", choices=["Mon", "Tue", "Wed", "Thu"])
    provider.script(call("ask", question="Which size?", choices=["Small", "Large"]), many, "Booked.")
    whatsapp.say("Book")
    whatsapp.press(whatsapp.buttons()["Large"])
    assert whatsapp.heard(2)[1] == "Which day?\n- Mon\n- Tue\n- Wed\n- Thu"
    whatsapp.say("Thu")
    assert whatsapp.heard(3)[2] == "Booked."
    assert ["Large" in provider.requests[1].results[0], "Thu" in provider.requests[2].results[0]] == [True, True]


def test_markdown_becomes_whatsapps_marks_but_not_in_code():
    [part] = fit(Outgoing("## Total\n**€24** at [the till](https://shop.test/pay), not `**this**`"))
    assert part.text == "*Total*\n*€24* at the till (https://shop.test/pay), not `**this**`"


@settings(max_examples=30)
@given(st.text("a 😀\n中", min_size=1, max_size=20), st.integers(1, 900))
def test_splitting_loses_nothing_and_keeps_to_the_limits(piece, times):
    text = f"?{piece * times}"
    *before, last = fit(Outgoing(text, [ReplyButton(id="1", title="Yes")]))
    assert "".join("".join(part.text for part in [*before, last]).split()) == "".join(text.split())
    assert all(0 < len(part.text.encode("utf-16-le")) <= 2 * 4096 and not part.buttons for part in before)
    assert last.buttons
    assert 0 < len(last.text.encode("utf-16-le")) <= 2 * 1024


def test_the_hubs_own_words_are_in_the_bots_language_unless_the_channel_has_its_own(start_hub, whatsapp, provider):
    bot = {"name": "helfer", "language": "de-AT", "bindings": [{"tool": "builtin:set_variable", "approval": True}]}
    whatsapp.connect(start_hub(load=[bot, whatsapp.channel("helfer") | {"texts": {"reject": "Lieber nicht"}}]))
    provider.script(call("set_variable", name="x", value="y"), "Gut.")
    whatsapp.say("Bitte")
    assert whatsapp.heard(1) == ["Variable setzen?\nName: x\nValue: y"]
    buttons = whatsapp.buttons()
    assert list(buttons) == ["Genehmigen", "Lieber nicht"]
    whatsapp.press(buttons["Genehmigen"], BEN)
    assert whatsapp.heard(1, BEN) == ["Diese Schaltfläche ist nicht mehr aktiv."]

"""Staff in a channel's thread."""

import time

from tests.features.channels.stand_ins import ANA
from tests.features.channels.test_whatsapp import replies
from tests.hubs import eventually


def thread_of(hub):
    [thread] = hub.api.get("/channels/line/conversations", params={"sender": ANA}).json()
    return f"/conversations/{thread['conversation']}"


def test_the_sender_is_told_who_speaks_in_the_bots_language(open_line, whatsapp, provider):
    hub = open_line(whatsapp, load=[{"name": "helper", "language": "de"}])
    whatsapp.say("Hallo")
    whatsapp.heard(1)
    hub.api.post(f"{(url := thread_of(hub))}/takeover", json={"name": "Dana"}).raise_for_status()
    whatsapp.say("Wer da?")
    eventually(lambda: hub.api.get("/takeovers").json()[0]["waiting_since"])
    hub.api.post(f"{url}/takeover/messages", json={"text": "Ich."}).raise_for_status()
    hub.api.post(f"{url}/takeover/hand-back", json={}).raise_for_status()
    whatsapp.say("Danke")
    assert whatsapp.heard(5)[1:] == [
        "Dana aus unserem Team ist jetzt für Sie da.",
        "Dana: Ich.",
        "Sie sprechen jetzt wieder mit dem Bot.",
        "Re: Danke",
    ]
    assert [line["by"] for line in replies(hub)] == ["bot", "hub", "staff", "hub", "bot"]
    assert len(provider.requests) == 2


def test_a_reply_outside_whatsapps_window_is_held_until_the_sender_writes(any_database, open_line, whatsapp):
    hub = open_line(whatsapp, load=[{"name": "helper", "retention": "7d"}])
    whatsapp.say("Hello", timestamp=str(sent := int(time.time()) - 3600))
    whatsapp.heard(1)
    url = thread_of(hub)
    hub.api.post(f"{url}/takeover", json={"name": "Dana"}).raise_for_status()
    whatsapp.heard(2)
    thread = hub.api.get(f"/channels/line{url}").json()
    assert (thread["window_closes_at"], thread["window_closed"]) == ((sent + 24 * 3600) * 1000, False)

    hub.advance(hours=23.5)
    for text in ("Sorry for the wait.", "It has shipped."):
        hub.api.post(f"{url}/takeover/messages", json={"text": text}).raise_for_status()
    eventually(lambda: [line["status"] for line in replies(hub)[2:]] == ["held", "held"])
    assert hub.api.get(f"/channels/line{url}").json()["window_closed"]
    assert hub.api.get("/channels/line/conversations").json()[0]["failed"] == 2
    hub.restart()
    assert len(whatsapp.attempts) == 2

    whatsapp.say("Any news?", timestamp=str(sent + 24 * 3600 + 1800))
    assert whatsapp.heard(4)[2:] == ["Dana: Sorry for the wait.", "Dana: It has shipped."]


def test_a_staff_only_actions_approve_button_is_not_sent_to_the_customer(open_line, whatsapp):
    binding = {"tool": "builtin:set_variable", "approval": True, "model_may_call": False}
    hub = open_line(whatsapp, load=[{"name": "helper", "variables": [{"name": "paid"}], "bindings": [binding]}])
    whatsapp.say("Hello")
    whatsapp.heard(1)
    url, body = thread_of(hub), {"arguments": {"name": "paid", "value": "yes"}}
    hub.api.post(f"{url}/actions/set_variable?wait=0", json=body).raise_for_status()
    [card] = eventually(lambda: hub.api.get("/inbox").json())
    interrupt = card["call"]["interrupt"]["id"]
    whatsapp.press(f"{interrupt}:approve")
    whatsapp.say("Still there?")
    assert whatsapp.heard(3) == ["Re: Hello", "That button is no longer active.", "Re: Still there?"]
    assert "paid" not in hub.api.get(f"{url}/state").json()["variables"]
    hub.api.post(f"{url}/decisions", json=[{"interrupt": interrupt, "action": "approve"}]).raise_for_status()
    eventually(lambda: hub.api.get(f"{url}/state").json()["variables"].get("paid") == "yes")

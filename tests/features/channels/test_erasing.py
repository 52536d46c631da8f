"""Erasing a channel's sender, and staff who have written to one."""

from tabwire.person import sender_id
from tests.core.auth.test_sign_in import SECRET, token
from tests.features.channels.stand_ins import ANA
from tests.features.channels.test_staff import thread_of
from tests.features.user_data.test_user_data import erase, export, lines, tables_with


def test_a_sender_and_their_staff_leave_only_digests_of_deliveries(open_line, whatsapp):
    hub = open_line(whatsapp, jwt={"secret": SECRET, "issuer": "host"})
    whatsapp.say("marzipan")
    whatsapp.heard(1)
    url, dana = thread_of(hub), hub.client(token("Scully", tenant=None, roles=["tabwire:author"]))
    dana.post(f"{url}/takeover", json={}).raise_for_status()
    dana.post(f"{url}/takeover/messages", json={"text": "Hello."}).raise_for_status()
    whatsapp.heard(3)
    erase(hub, sub="Scully")
    assert tables_with(hub, "Scully") == set()

    [thread] = lines(export(hub, channel="line", sender=ANA), "channel_threads")
    erase(hub, channel="line", sender=ANA)
    assert tables_with(hub, ANA, sender_id("line", ANA), "marzipan", thread["conversation"]) == set()

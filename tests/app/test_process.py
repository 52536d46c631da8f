"""The `tabwire` command as a process: starting, stopping, being killed, and running out of disk or memory."""

import os
import resource
import signal

import pytest

from tests.hubs import eventually
from tests.pages import HOLD, Refusal, command
from tests.provider import call


def test_a_hard_kill_loses_no_message_or_decision_and_repeats_no_call(spawn_hub, open_tab, provider):
    hub = spawn_hub(wire="openai")
    tab = open_tab(hub)
    tab.declare("counter", command("add", lambda _: HOLD))
    chat = tab.chat()
    provider.script(call("add", n=1))
    chat.send("Hello")
    chat.approve()
    hub.restart()
    tab.reconnect()
    tab.answer(eventually(lambda: tab.ran and tab.wait("invoke")), "Added.")
    chat.ended()
    assert (tab.ran, chat.statuses, chat.texts) == ([("add", {"n": 1})], ["ok"], ["Hello", "Done."])


def test_tokens_a_second_hub_and_sigterm(spawn_hub, open_tab):
    hub = spawn_hub()
    token = hub.token()
    script, page = open_tab(hub, origin=None, token=token), open_tab(hub)
    assert script.welcome["role"] == "token"

    second = hub.cli("serve", "--port", "0", check=False)
    assert (second.returncode, "Another hub is already using" in second.stderr) == (1, True)

    hub.cli("token", "revoke", hub.cli("token", "list").stdout.split()[0])
    assert eventually(lambda: script.closed)[0] == 4401
    assert hub.client().get("/apps", params={"token": token}).status_code == 401

    assert hub.stop(signal.SIGTERM) == 0
    assert eventually(lambda: page.closed)[0] == 1012
    assert hub.log.read_text() == ""
    stored = b"".join(file.read_bytes() for file in hub.data.iterdir())
    assert token.encode() not in stored
    assert page.token.encode() not in stored


def test_a_full_disk_gives_an_error_and_loses_nothing_acknowledged(spawn_hub, open_tab, provider):
    hub = spawn_hub(wire="openai")
    tab = open_tab(hub)
    tab.declare("counter", command("add"))
    chat = tab.chat()
    provider.script(call("add"))
    chat.send("Before")
    card = chat.card()

    # A limit on the size of files fails writes as a full disk does.
    resource.prlimit(hub.process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    for attempt in (lambda: chat.approve(card), lambda: chat.send("During")):
        with pytest.raises(Refusal, match="could not store"):
            attempt()
    assert tab.ran == []

    resource.prlimit(hub.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    chat.approve(card)
    chat.ended()
    assert (len(tab.ran), chat.texts) == (1, ["Before", "Done."])


def test_input_past_the_limits_is_refused_under_a_cap_on_memory(spawn_hub, open_tab):
    hub = spawn_hub(wire="openai", env={"MALLOC_ARENA_MAX": "2"})
    resource.prlimit(hub.process.pid, resource.RLIMIT_DATA, (1 << 30, 1 << 30))
    tab = open_tab(hub)
    bomb = {"$defs": {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)} | {"d40": {}}}
    commands = [command("bomb", input=bomb | {"$ref": "#/$defs/d0"}), *(command(f"c{n}") for n in range(20_000))]
    assert len(tab.declare("app", *commands)["problems"]) == 2
    tab.socket.send(b"\xdd\xff\xff\xff\xff")  # A list that claims four billion items.
    tab.socket.send(b"\xdd\x00\xff\x00\x00" + b"\x80" * 0xFF0000)  # Sixteen million empty maps.
    tab.settle()
    assert len(tab.frames["refused"]) == 2
    assert hub.api.post("/calls", content=os.urandom(1 << 20) * 65).status_code == 413
    assert open_tab(hub).chat().say()["status"] == "done"

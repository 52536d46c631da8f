"""Past a limit the refusal is clear, and one client's excess is nobody else's problem."""

import re
import socket
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tabwire.limits import Limits
from tabwire.protocol.codec import Undecodable, decode
from tabwire.values import dumps
from tests.hubs import eventually
from tests.pages import ORIGIN, Refusal, command
from tests.provider import call


def nested(levels):
    value = 1
    for _ in range(levels):
        value = [value]
    return value


def test_the_docs_give_every_limit_with_its_default():
    table = (Path(__file__).parents[2] / "docs/limits.md").read_text()
    rows = re.findall(r"^\|[^|]+\| ([\d,.]+(?: MiB)?)[^|]*\| `(\w+)` \|", table, re.MULTILINE)
    documented = {name: value for value, name in rows}
    written = {
        f.name: f"{f.default >> 20} MiB" if f.name.endswith("bytes") else f"{f.default:,}" for f in fields(Limits)
    }
    assert documented == written


def test_one_odd_command_is_set_aside_alone(hub, open_tab, provider):
    tab = open_tab(hub)
    odd = {
        "remote": {"input": {"$ref": "https://schemas.invalid/a.json"}},
        "invalid": {"input": {"type": "wrong"}},
        "deep": {"input": {"default": nested(200)}},
        "binary": {"input": {"default": b"\x00"}},
        "timeless": {"timeout": -1},
    }
    awkward = {"type": "object", "properties": {"filter[id]": {"type": "array"}}}
    fine = [command("a.b", input=awkward), command("a_b"), command("绘制 " * 30, input=None)]
    declared = tab.declare("app", *(command(name, **rest) for name, rest in odd.items()), *fine)
    assert [problem["command"] for problem in declared["problems"]] == list(odd)

    def first_tool(request):
        name, tool = next(iter(request.tools.items()))
        return call(name, **dict.fromkeys(tool["input"]["properties"], (1,)))

    chat = tab.chat()
    provider.script(first_tool)
    chat.send()
    chat.approve()
    chat.ended()
    assert (len(provider.requests[0].tools), tab.ran) == (3, [("a.b", {"filter[id]": [1]})])


def test_commands_apps_and_state_past_their_limits_are_refused(start_hub, open_tab):
    tab = open_tab(start_hub(limits={"commands_per_app": 2, "apps_per_tab": 1, "state_bytes": 1000}))
    [problem] = tab.declare("app", *map(command, "abcd"), state={"big": "old"})["problems"]
    assert "may declare 2 commands" in problem["reason"]
    tab.send(type="declare", app="another", title="", commands=[])
    tab.publish("app", big="x" * 2000)
    assert tab.request("describe", app=tab.app_id("app"))["state"] == {}
    assert [frame["error"]["code"] for frame in tab.frames["refused"]] == ["too_large"] * 2


def test_a_frame_or_a_request_that_is_too_large_is_refused(start_hub, open_tab):
    hub = start_hub(limits={"frame_bytes": 10_000, "request_bytes": 10_000})
    tab = open_tab(hub)
    tab.send(type="pong", padding="x" * 20_000)
    assert eventually(lambda: tab.closed)[0] == 1009
    assert hub.api.post("/calls", content=b" " * 20_000).status_code == 413
    assert hub.api.post("/calls", content=iter([b" " * 20_000])).status_code == 413


def test_a_bad_frame_is_answered_and_the_socket_stays_open(chat, tab):
    for data in (b"\xc1", b"\x01", "text", b"\x91" * 5000, msgpack.packb({"type": "nothing"})):
        tab.socket.send(data)
    with pytest.raises(Refusal, match="nested more than 64"):
        chat.request("set_variables", values={"v": nested(100)})
    assert len(tab.frames["refused"]) == 5
    assert chat.say()["status"] == "done"


@pytest.mark.parametrize(
    "value", [nested(100), b"bytes", float("nan"), {"a": "\0"}], ids=["deep", "bytes", "nan", "nul"]
)
def test_a_handler_that_ran_is_ok_whatever_it_returned(hub, open_tab, provider, value):
    tab = open_tab(hub)
    tab.declare("app", command("odd", lambda _: value))
    chat = tab.chat()
    provider.script(call("odd"))
    chat.send()
    chat.approve()
    assert (chat.ended()["status"], chat.statuses) == ("done", ["ok"])


def test_a_flood_is_cut_off(start_hub, open_tab):
    hub = start_hub(limits={"frames_per_second": 50})
    flooder, other = open_tab(hub), open_tab(hub)
    with suppress(ConnectionClosed):
        for _ in range(5000):
            flooder.send(type="pong")
    assert eventually(lambda: flooder.closed)[0] == 4004
    assert other.chat().say()["status"] == "done"


def test_a_client_that_never_reads_is_dropped_and_holds_nobody_up(start_hub, open_tab):
    hub = start_hub(limits={"send_queue_bytes": 1 << 20})
    tab = open_tab(hub)
    tab.declare("app")
    with connect(hub.ws_url, origin=ORIGIN, max_queue=1, max_size=None, close_timeout=0, proxy=None) as deaf:
        deaf.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        deaf.send(msgpack.packb({"type": "hello", "version": 1, "token": tab.token, "instance": "i", "load": "l"}))
        deaf.recv()
        deaf.send(msgpack.packb({"type": "request", "ref": 1, "body": {"type": "observe", "app": "app", "key": "k"}}))
        deaf.recv()
        for number in range(60):
            tab.publish("app", k=f"{number}" + "x" * 500_000)
        assert tab.chat().say()["status"] == "done"
        eventually(lambda: len(hub.inner.presence.tabs) == 1)


def test_a_history_larger_than_the_send_queue_still_opens(start_hub, open_tab):
    hub = start_hub(limits={"send_queue_bytes": 100_000})
    tab = open_tab(hub)
    chat = tab.chat()
    for number in range(450):
        chat.request("set_variables", values={"v": f"{number:400}"})
    assert len(open_tab(hub, like=tab).chat(conversation=chat.id).events("variables")) == 450


leaves = st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.text() | st.binary()
keys = st.sampled_from(["app", "rev", "values", "call", "attempt", "status", "value", "ref", "body", "title"])
packable = st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=8)
bases = st.sampled_from(
    [
        {"type": "publish", "app": "a", "rev": 1},
        {"type": "result", "call": "c", "attempt": 1, "status": "ok"},
        {"type": "request", "ref": 1, "body": {"type": "discover"}},
    ]
)


@given(st.binary() | st.builds(lambda base, more: msgpack.packb(base | more), bases, st.dictionaries(keys, packable)))
def test_any_bytes_give_a_frame_of_json_or_a_refusal(data):
    try:
        frame = decode(data)
    except Undecodable as refusal:
        assert str(refusal)
    else:
        assert decode(msgpack.packb(frame.model_dump())) == frame
        assert dumps(frame.model_dump())

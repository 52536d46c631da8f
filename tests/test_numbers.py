"""No number is changed, whichever way it comes in."""

import json
import subprocess
import sys
from decimal import Decimal

import httpx2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tabwire.client import connect
from tabwire.errors import Invalid
from tabwire.features.objects.datatypes import Type, conform
from tabwire.features.plugins.mcp_client import _without_rounding
from tabwire.values import InexactNumber, loads, loads_result
from tests.features.plugins.apis import Api, approved, bot, plugin, publish
from tests.pages import command
from tests.provider import raw_call

ID = 725653563933458431
INEXACT = ["18446744073709551616", "-9223372036854775809", "0.12345678901234567891", "9007199254740993.0", "1e-999"]
REFUSAL = "cannot be carried exactly"

numbers = st.from_regex(r"-?(0|[1-9][0-9]{0,24})(\.[0-9]{1,24})?([eE][+-]?[0-9]{1,3})?", fullmatch=True)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(numbers, st.text('\\"19.e-', max_size=40))
def test_a_number_is_read_with_its_value_or_refused_and_a_result_keeps_its_digits(number, words):
    text = f"[{json.dumps(words)}, {number}]"
    try:
        read = loads(text)
    except InexactNumber:
        assert loads_result(text) == [words, number]
    else:
        assert (read[0], Decimal(str(read[1]))) == (words, Decimal(number))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(-(2**63), 2**64 - 1) | st.floats(allow_nan=False, allow_infinity=False)))
def test_every_double_and_every_integer_of_64_bits_is_accepted(values):
    assert loads(json.dumps(values)) == values


def test_a_declared_type_does_not_round():
    assert conform(Type(type="long"), 7.256535639334584e17, "id") == 725653563933458400
    with pytest.raises(Invalid, match="more digits"):
        conform(Type(type="double"), ID, "id")


@pytest.fixture
def tab(hub, open_tab):
    page = open_tab(hub)
    page.declare("counter", command("add"))
    return page


def test_a_model_is_told_of_a_number_that_would_change_and_no_card_is_shown(tab, provider):
    provider.script([raw_call("add", f'{{"n": {number}}}') for number in INEXACT], "Sorry.")
    chat = tab.chat()
    chat.say()
    assert (chat.statuses, tab.ran) == (["error"] * len(INEXACT), [])
    assert all(f"{number} {REFUSAL}" in told for number, told in zip(INEXACT, provider.requests[-1].results))  # noqa: B905


def test_rest_and_mcp_refuse_a_number_that_would_change(hub, tab):
    headers = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
    headers["authorization"] = f"Bearer {hub.token()}"
    with httpx2.Client(base_url=hub.url, headers=headers) as http:
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        opened = http.post("/mcp", json={"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello})
        http.headers["mcp-session-id"] = opened.headers["mcp-session-id"]
        http.post("/mcp", json={"jsonrpc": "2.0", "method": "notifications/initialized"})
        for number in INEXACT:
            body = f'{{"app": "counter", "command": "add", "arguments": {{"n": {number}}}}}'
            refused = http.post("/api/calls", content=body)
            assert (refused.status_code, f"{number} {REFUSAL}" in refused.text) == (422, True)
            assert f"{number} {REFUSAL}" in http.post("/mcp", content=mcp_call(number)).text
    assert hub.api.get("/inbox").json() == []


def mcp_call(number):
    params = f'{{"name": "counter__add", "arguments": {{"n": {number}}}}}'
    return f'{{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {params}}}'


def test_mcp_over_stdio_refuses_it_too(hub):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    lines = [
        json.dumps({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello}),
        json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        mcp_call("0.12345678901234567891"),
    ]
    arguments = [sys.executable, "-m", "tabwire", "mcp", "--data", hub.data]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as bridge:
        print(*lines, sep="\n", file=bridge.stdin, flush=True)
        assert REFUSAL in next(line for line in bridge.stdout if json.loads(line).get("id") == 1)


async def test_the_python_client_carries_64_bits_refuses_more_and_returns_more_as_text(start_hub):
    hub = start_hub(load=[{"name": "trusting", "bindings": [{"tool": "command:script/square", "approval": False}]}])
    async with connect(hub.url, hub.token()) as client:
        client.app("script").command("square", lambda n: [n, n * n], input={"type": "object"})
        assert (await client.call("script", "square", {"n": ID}, bot="trusting")).result == [ID, str(ID * ID)]
        with pytest.raises(Invalid, match=REFUSAL):
            await client.call("script", "square", {"n": 2**64}, bot="trusting")


def test_a_plugin_gets_the_id_and_its_reply_keeps_every_digit(hub, provider, open_tab):
    method = {
        "name": "pay",
        "http_method": "POST",
        "endpoint": "/{id}",
        "parameters": [{"name": "id", "type": "integer"}],
    }
    with Api() as api:
        api.answer = lambda seen: {"id": ID, "wei": 10**24 + 1}
        publish(hub, plugin(method, base_url=api.url), bot("plugin:shop/pay"))
        made = approved(provider, open_tab(hub).chat("clerk"), "pay", id=ID)
    assert (api.seen[0].path, made["result"]) == (f"/{ID}", {"id": ID, "wei": str(10**24 + 1)})


def test_an_mcp_servers_events_keep_every_digit():
    events = 'id: 123456789012345678901234\ndata: {"rate": 0.12345678901234567891}\n\n'
    kept = 'id: 123456789012345678901234\ndata: {"rate": "0.12345678901234567891"}\n\n'
    assert _without_rounding(events, "text/event-stream") == kept

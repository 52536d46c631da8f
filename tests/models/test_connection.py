"""How a request reaches its provider."""

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from tabwire.errors import ModelError
from tabwire.models.connection import Connection, Provider


@pytest.fixture
async def server(monkeypatch):
    """It answers with one event that describes the request, whether it is asked as a provider or as a proxy."""

    async def describe(request):
        told = {"target": request.raw_path, "authorization": request.headers["authorization"]}
        return web.Response(body=b"data: " + web.json_response(told).body, content_type="text/event-stream")

    for name in ("http_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    async with RawTestServer(describe) as started:
        yield f"127.0.0.1:{started.port}"


async def ask(base_url):
    connection = Connection(Provider("own", "openai", "key", base_url), saved=True)
    try:
        [event] = [event async for events in connection.events("/chat", {}, {}) for event in events]
        return event
    finally:
        await connection.close()


async def test_the_environments_proxy_is_used_except_for_the_hosts_in_no_proxy(server, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", server)
    assert await ask(f"http://{server}/v1") == {"target": f"http://{server}/v1/chat", "authorization": "Bearer key"}
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert (await ask(f"http://{server}/v1"))["target"] == "/v1/chat"


async def test_a_password_in_the_address_is_sent_as_basic_authentication(server):
    assert (await ask(f"http://user:p%40ss@{server}/v1"))["authorization"] == "Basic dXNlcjpwQHNz"


async def test_a_server_that_does_not_stream_is_named_and_not_paid_again():
    async def whole(request):
        return web.json_response({"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]})

    async with RawTestServer(whole) as started:
        with pytest.raises(ModelError, match="in place of a stream") as raised:
            await ask(f"http://127.0.0.1:{started.port}/v1")
    assert not raised.value.transient


async def test_a_connection_that_the_server_had_closed_is_replaced_at_once():
    closed = []

    async def close_the_first(request):
        if not closed:
            closed.append(request.transport.close())
        return web.Response(body=b'data: {"answered": true}', content_type="text/event-stream")

    async with RawTestServer(close_the_first) as started:
        assert await ask(f"http://127.0.0.1:{started.port}/v1") == {"answered": True}

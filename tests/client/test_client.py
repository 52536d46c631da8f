"""The Python client."""

import asyncio
import re

import msgpack
import pytest
from websockets.asyncio.server import serve

from tabwire.client import connect
from tabwire.errors import Invalid, NotFound, Unauthenticated
from tests.manual import example
from tests.pages import ORIGIN
from tests.provider import Reply, call
from tests.servers import free_port

NUMBER = {"type": "object", "properties": {"n": {"type": "integer"}}}


async def test_the_example_in_the_docs_works(hub, provider, monkeypatch, capsys):
    monkeypatch.setenv("TOKEN", hub.token("call", "chat", "approve"))
    provider.script(call("add", n=2), "It is 2.")
    await asyncio.to_thread(exec, example("docs/python.md", "python", "tabwire.client", hub=hub), {})
    assert capsys.readouterr().out == "It is 2.\nok 2\n"


async def test_a_script_edits_regenerates_and_reads_reasoning_and_suggestions(start_hub, provider):
    hub = start_hub(load=[{"name": "guide", "show_reasoning": True, "suggestions": True}])
    replies = iter([Reply("Ant", thinking="Hm."), "Asp", "Bee"])
    provider.respond = lambda request: '{"suggestions": ["More"]}' if request.output else next(replies)
    async with connect(hub.url, origin=ORIGIN) as client:
        chat = await client.chat("guide")
        assert (await chat.say("Apple"), chat.reasoning(), await chat.suggestions()) == ("Ant", "Hm.", ["More"])
        assert (await chat.regenerate(), await chat.edit("Banana")) == ("Asp", "Bee")
        assert [each["text"] for each in chat.messages] == ["Banana", "Bee"]
        await chat.show_version(chat.versions()[1])
        assert [each["text"] for each in chat.messages] == ["Apple", "Asp"]


async def test_a_script_attaches_a_file_and_its_command_is_given_it(hub, provider, tmp_path):
    (path := tmp_path / "a.txt").write_bytes(data := b"line\n" * 200_000)
    provider.script(lambda request: call("keep", file=re.search(r"handle:\w+", request.last_text)[0]))
    given, schema = [], {"properties": {"file": {"type": "string", "format": "binary"}}}
    async with connect(hub.url, origin=ORIGIN) as client:
        client.app("script").command("keep", lambda file: given.append(file), input=schema)
        await (await client.chat()).say("Keep it.", files=[path], approve=lambda _: True)
    assert given == [("a.txt", "text/plain", data)]


async def test_a_call_in_flight_survives_a_hub_restart_and_runs_once(start_hub):
    hub = start_hub(load=[{"name": "trusting", "bindings": [{"tool": "command:script/slow", "approval": False}]}])
    starts, release = [], asyncio.Event()

    async def slow(n):
        starts.append(n)
        await release.wait()
        return {n}

    async with connect(hub.url, hub.token()) as client:
        client.app("script").command("slow", slow, input=NUMBER)
        calling = asyncio.create_task(client.call("script", "slow", {"n": 1}, bot="trusting"))
        while not starts:
            await asyncio.sleep(0.01)
        await asyncio.to_thread(hub.restart)
        release.set()
        assert ((await calling).result, starts) == ([1], [1])


async def test_errors_are_raised_with_their_cause(hub):
    with pytest.raises(Invalid, match="no hub address"):
        await connect(hub.url.removeprefix("http://")).__aenter__()
    for wrong in (f"http://127.0.0.1:{free_port()}", f"{hub.url}/elsewhere"):
        with pytest.raises(NotFound, match=f"Cannot reach a hub at {wrong}"):
            await connect(wrong).__aenter__()
    with pytest.raises(Unauthenticated, match="tabwire token create"):
        await connect(hub.url).__aenter__()
    async with connect(hub.url, origin=ORIGIN) as client:
        withdraw = client.app("script").command("fail", lambda: 1 / 0, read_only=True)
        assert (await client.call("script", "fail")).message == "division by zero"
        withdraw()
        assert [app.commands for app in await client.apps()] == [0]
        with pytest.raises(NotFound, match="no command"):
            await client.call("script", "fail")


@pytest.mark.parametrize("value", ["x" * 10_000, "\ud800"], ids=["large", "odd"])
async def test_a_handler_whose_result_cannot_be_sent_has_still_run(start_hub, value):
    async with connect(start_hub(limits={"frame_bytes": 5_000}).url, origin=ORIGIN) as client:
        client.app("script").command("read", lambda: value, read_only=True)
        call = await client.call("script", "read")
        assert (call.status, call.result[:7]) == ("ok", "It ran,")


async def test_calls_made_together_get_their_own_results_through_a_small_frame_limit(start_hub):
    async with connect(start_hub(limits={"frame_bytes": 5_000}).url, origin=ORIGIN) as client:
        client.app("script").command("read", lambda n: n, input=NUMBER, read_only=True)
        calls = await asyncio.gather(*(client.call("script", "read", {"n": n}) for n in range(200)))
        assert [call.result for call in calls] == list(range(200))


@pytest.mark.parametrize("batch", [True, False])
async def test_frames_share_a_message_only_if_the_hub_reads_batches(batch):
    messages, heard = [], asyncio.Event()

    async def play_hub(socket):
        assert msgpack.unpackb(await socket.recv())["batch"]
        welcome = {"type": "welcome", "instance": "i", "now": 0, "frame_bytes": 100_000, "batch": batch}
        await socket.send(msgpack.packb([welcome, *[{"type": "ping"}] * 1_002]))
        async for message in socket:
            read = msgpack.unpackb(message)
            messages.append(len(read) if isinstance(read, list) else 1)
            if sum(messages) == 1_002:
                heard.set()

    port = free_port()
    async with serve(play_hub, "127.0.0.1", port), connect(f"http://127.0.0.1:{port}"), asyncio.timeout(30):
        await heard.wait()
    assert messages == ([1_000, 2] if batch else [1] * 1_002)

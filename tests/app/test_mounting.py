"""The hub as a library: the example in docs/python.md, run as it stands."""

import asyncio

import httpx2
import pytest

from tabwire.client import connect
from tabwire.errors import Unauthenticated
from tests.hubs import hosting
from tests.manual import example
from tests.provider import call
from tests.servers import free_port


async def test_a_host_mounts_the_hub_with_its_own_login_and_tool(provider, tmp_path, monkeypatch, cleanup):
    site, scope = f"http://127.0.0.1:{(port := free_port())}", {}
    host, bot = (
        example("docs/python.md", *block).replace("http://127.0.0.1:8000", site)
        for block in (("python", "from fastapi"), ("yaml", "name: shop"))
    )
    (tmp_path / "bots").mkdir()
    (tmp_path / "bots/shop.yaml").write_text(bot)
    monkeypatch.chdir(tmp_path)
    for name, value in (provider.env() | {"TABWIRE_DATA": "data"}).items():
        monkeypatch.setenv(name, value)
    exec(host, scope)
    cleanup.enter_context(hosting(scope["app"], port))

    with pytest.raises(Unauthenticated, match="did not accept"):
        await connect(f"{site}/tabwire", "guess", origin=site).__aenter__()
    async with connect(f"{site}/tabwire", "session-1", origin=site) as client:
        provider.script(call("stock", product="nails"), "Five.")
        chat = await client.chat("shop")
        assert await asyncio.wait_for(chat.say("Any nails?", approve=lambda _: True), 60) == "Five."
    assert provider.requests[0].tools["stock"]["description"] == "How many of a product are in stock."
    assert provider.requests[1].results == ["5"]
    session = httpx2.get(f"{site}/tabwire/api/session", headers={"authorization": "Bearer session-1"})
    assert session.json()["name"] == "First customer"
    assert httpx2.get(f"{site}/tabwire/sdk/tabwire.js").status_code == 200

"""Execute blocks whose tools are a plugin's or a bot's memory."""

import json

import pytest

from tests.features.objects.shop import execute, function, run
from tests.features.plugins.apis import Api, plugin, publish

SKU = [{"name": "sku", "required": True}]
METHODS = [
    {"name": "price", "description": "A price.", "endpoint": "/price/{sku}", "parameters": SKU},
    {"name": "order", "description": "Order.", "endpoint": "/orders", "http_method": "POST", "parameters": SKU},
]


@pytest.fixture
def api(hub):
    with Api() as server:
        publish(hub, plugin(*METHODS, base_url=server.url))
        yield server


def test_a_plugins_answer_is_typed_and_its_failure_names_the_block(hub, api):
    typed = {"type": "object", "fields": [{"name": "cents", "type": "integer"}]}
    publish(hub, function(execute("a", "plugin:shop/price", sku="A") | {"output": typed}, result="{{ a.cents * 2 }}"))
    api.answer = lambda seen: {"cents": 250}
    assert (run(hub)["output"], api.seen[0].path) == (500, "/price/A")
    api.answer = lambda seen: {"cents": "many"}
    assert run(hub)["error"].startswith("a: The output")
    api.answer = lambda seen: (404, {})
    assert "404" in run(hub)["error"]


def test_a_plugins_write_waits_for_approval_and_is_sent_once(hub, api, open_tab):
    clerk = {"kind": "bot", "name": "clerk", "bindings": [{"tool": "function:f"}]}
    publish(hub, function(execute("a", "plugin:shop/order", sku="A")), clerk)
    chat = open_tab(hub).chat("clerk")
    chat.request("run_offer", id="1", alias="f", arguments={})
    assert (chat.card()["tool"], api.seen) == ("plugin:shop/order", [])
    api.answer = lambda seen: (500, {})
    chat.approve()
    chat.ended()
    assert [call["status"] for call in chat.calls] == ["unknown", "unknown"]
    assert [json.loads(seen.body) for seen in api.seen] == [{"sku": "A"}]


@pytest.mark.model
def test_memory_is_searched_by_its_collection_or_by_the_blocks_bot(hub):
    found = {"result": "{{ a.passages[0].title }}"}
    own = execute("a", "memory:search", query="reset the boiler")
    publish(
        hub,
        {"kind": "bot", "name": "guide"},
        function(own | {"tool": "memory:search/guide/3"}, name="named", **found),
        function(own | {"bot": "guide"}, name="bots", **found),
        function(own, name="nobodys"),
    )
    for collection, title in ((0, "Manual"), (3, "Notes")):
        lesson = {"title": title, "text": "Reset the boiler with the red lever."}
        hub.api.post(f"/bots/guide/memory/{collection}/lessons?wait=60", json=lesson).raise_for_status()
    assert (run(hub, "named")["output"], run(hub, "bots")["output"]) == ("Notes", "Manual")
    assert "Only a bot has a memory" in run(hub, "nobodys")["error"]

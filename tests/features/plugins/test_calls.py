"""A bot calls a plugin's methods."""

import base64
import json
import logging
import threading
from urllib.parse import quote

from tests.features.plugins.apis import Api, approved, bot, called, documented_definitions, plugin, publish
from tests.hubs import eventually
from tests.manual import example
from tests.provider import call
from tests.servers import free_port

KEY = "s3cret/key+&<9f>"
FIND = {"name": "find", "endpoint": "/items/{id}", "parameters": [{"name": "id"}, {"name": "note"}]}
ORDER = {"name": "order", "http_method": "POST", "endpoint": "/orders", "parameters": [{"name": "item"}]}


def test_the_documented_plugin_asks_for_the_day_and_draws_a_table(hub, api, provider, open_tab):
    forecast, forecaster = documented_definitions()
    hub.api.put("/secrets/forecast_key", json={"value": KEY})
    publish(hub, forecast | {"base_url": api.url, "description": "An introduction."}, forecaster)
    api.answer = lambda seen: {"Weather": "Snow", "Temperature": -3}
    chat = open_tab(hub).chat("forecaster")

    provider.script(call("query_weather", address="Oslo"), "For which day?")
    chat.say("Weather in Oslo")
    assert (chat.statuses, api.seen) == (["error"], [])
    assert "day" in provider.requests[-1].results[0]
    made = called(provider, chat, "query_weather", address="Oslo", day="today")

    assert made["result"] == {"type": "table", "columns": ["Weather", "Temperature"], "rows": [["Snow", -3]]}
    [seen] = api.seen
    assert (seen.path, seen.query, seen.headers["x-api-key"]) == ("/weather/Oslo", {"day": ["today"]}, KEY)
    told = provider.requests[0].tools["query_weather"]["description"]
    assert "User: Check the weather in Beijing\nAssistant: For which day?" in told
    assert '{"address":"Beijing","day":"today"}' in told
    assert 'Use it for requests such as: "How is the weather in Beijing?"' in told
    assert "An introduction." not in provider.requests[0].text
    assert "Weather forecast" not in provider.requests[0].text


def test_a_write_is_confirmed_and_carries_its_calls_id(chat_with, api, provider):
    chat = chat_with(ORDER)
    provider.script(call("order", item="tea"), "No.")
    chat.send()
    chat.decide("reject", chat.card())
    chat.ended()
    assert api.seen == []
    made = approved(provider, chat, "order", item="tea")
    [seen] = api.seen
    assert (json.loads(seen.body), seen.headers["idempotency-key"]) == ({"item": "tea"}, made["id"])


def test_confirmation_can_be_switched_on_for_a_plugin_and_off_for_a_method(chat_with, provider):
    chat = chat_with(FIND, ORDER | {"confirm": False}, confirm=True)
    assert approved(provider, chat, "find", id="1")["status"] == "ok"
    assert called(provider, chat, "order", item="tea")["status"] == "ok"


def test_a_write_that_answers_late_is_unknown_and_sent_once(chat_with, api, provider):
    release = threading.Event()
    api.answer = lambda seen: release.wait(30)
    chat = chat_with(ORDER | {"timeout": 1}, confirm=False)
    assert called(provider, chat, "order", item="tea")["status"] == "unknown"
    release.set()
    assert len(api.seen) == 1
    assert "Outcome unknown" in provider.requests[-1].results[0]


def test_a_failure_says_whether_a_write_may_have_happened(chat_with, api, provider):
    closed = ORDER | {"name": "closed", "endpoint": f"http://127.0.0.1:{free_port()}/orders"}
    chat = chat_with(FIND, ORDER, closed, confirm=False)
    for status, name, ending in [(422, "order", "error"), (504, "order", "unknown"), (504, "find", "error")]:
        api.answer = lambda seen, status=status: (status, {"why": "Out of tea"})
        made = called(provider, chat, name, **({"id": "1"} if name == "find" else {}))
        assert (made["status"], made["message"]) == (ending, f'The endpoint answered {status}. {{"why":"Out of tea"}}')
    made = called(provider, chat, "closed")
    assert made["status"] == "error"
    assert "Nothing was sent" in made["message"]


def test_arguments_cannot_leave_their_place(chat_with, api, provider):
    chat = chat_with(FIND | {"parameters": [*FIND["parameters"], {"name": "X-Note", "place": "header"}]})
    assert called(provider, chat, "find", id="a/b?c=1#d@e", note="x&admin=1")["status"] == "ok"
    for arguments in ({"id": ".."}, {"id": "../admin"}, {"id": "1", "X-Note": "a\r\nX-Admin: 1"}, {"id": "1", "b": 1}):
        assert called(provider, chat, "find", **arguments)["status"] == "error"
    assert [(seen.path, seen.query) for seen in api.seen] == [("/items/a%2Fb%3Fc%3D1%23d%40e", {"note": ["x&admin=1"]})]


def test_a_read_follows_a_redirect_only_within_its_origin(chat_with, api, provider):
    with Api() as other:
        targets = {"/items/near": "/moved", "/items/far": f"{other.url}/moved"}
        api.answer = lambda seen: (302, b"", {"location": targets[seen.path]}) if seen.path in targets else "Here"
        chat = chat_with(FIND)
        assert called(provider, chat, "find", id="near")["result"] == "Here"
        assert f"redirects to {other.url}/moved" in called(provider, chat, "find", id="far")["message"]
        assert other.seen == []


def test_an_echoed_credential_reaches_nobody(hub, chat_with, api, provider, caplog):
    caplog.set_level(logging.INFO)
    hub.api.put("/secrets/key", json={"value": KEY})
    hub.api.put("/secrets/login", json={"value": f"ann:{KEY}"})
    credentials = [{"secret": "key", "send_as": "query", "name": "key"}, {"secret": "login", "send_as": "basic"}]
    chat = chat_with(FIND, credentials=credentials)
    answers = [
        lambda seen: {"query": seen.query, KEY: seen.headers["authorization"]},
        lambda seen: (401, {"error": f"{KEY} is not valid"}),
        lambda seen: (500, ("." * 990 + quote(KEY, safe="")).encode()),
        lambda seen: (302, b"", {"location": f"http://localhost:1/{quote(KEY)}"}),
    ]
    for api.answer in answers:
        assert "[hidden]" in json.dumps(called(provider, chat, "find", id="1"))
    encoded = base64.b64encode(f"ann:{KEY}".encode()).decode()
    assert (api.seen[0].query, api.seen[0].headers["authorization"]) == ({"key": [KEY]}, f"Basic {encoded}")
    exported = hub.api.get("/definitions/plugin/shop/yaml").text
    everything = json.dumps(chat.events()) + provider.requests[-1].text + caplog.text + exported
    assert "s3cret" not in everything
    assert encoded[:12] not in everything


def test_a_missing_secret_is_named_and_nothing_is_sent(chat_with, api, provider):
    chat = chat_with(FIND, credentials=[{"secret": "shop_key"}])
    assert 'no secret named "shop_key"' in called(provider, chat, "find", id="1")["message"]
    assert api.seen == []


def test_a_plugin_that_is_published_again_asks_again_whatever_was_allowed(hub, chat_with, api, provider):
    chat = chat_with(ORDER)
    publish(hub, bot() | {"bindings": [{"tool": "plugin:shop/order", "may_allow": True}]})
    chat = chat.page.chat("clerk")
    provider.script(call("order", item="tea"), "Done.")
    chat.send()
    card = chat.card()
    publish(hub, plugin(ORDER | {"endpoint": "/refunds"}, base_url=api.url))
    hub.restart()
    chat.page.reconnect()
    chat.approve(card, always=True)
    [change] = eventually(lambda: chat.card()["interrupt"]["changes"])
    assert (change["of"], change["after"], api.seen) == ("tool", "version 2, which makes a change", [])
    chat.approve(always=True)
    chat.ended()
    assert called(provider, chat, "order", item="milk")["status"] == "ok"

    publish(hub, plugin(ORDER, base_url=api.url))
    approved(provider, chat, "order", item="jam")
    assert [seen.path for seen in api.seen] == ["/refunds", "/refunds", "/orders"]
    hub.api.delete("/definitions/plugin/shop")
    assert called(provider, chat, "order", item="rice")["status"] == "error"


def test_a_published_method_with_no_endpoint_says_that_its_answer_is_a_sample(chat_with, provider):
    made = called(provider, chat_with({"name": "stock", "sample": {"left": 3}}), "stock")
    assert made["result"] == {"left": 3}
    assert "not real data" in provider.requests[-1].results[0]


def test_the_documented_program_is_handed_the_call(hub, api, provider, monkeypatch, capsys):
    forecast, forecaster = documented_definitions()
    publish(hub, forecast | {"base_url": api.url, "calling": "host"}, forecaster)
    monkeypatch.setenv("TOKEN", hub.token("chat"))
    provider.script(call("query_weather", address="Oslo", day="today"), "Asked.")
    exec(example("docs/plugins.md", "python", hub=hub), {})
    assert capsys.readouterr().out == "plugin:forecast/query-weather {'address': 'Oslo', 'day': 'today'}\n"
    assert api.seen == []


def test_a_plugin_binds_only_to_a_bot_of_its_language(hub, api):
    def faults(body):
        found = hub.api.post(f"/definitions/{body['kind']}", json=body).json()["faults"]
        return " ".join(fault["message"] for fault in found)

    publish(hub, plugin(FIND, base_url=api.url, language="zh"), bot("plugin:shop/find", language="zh-CN"))
    assert "same language" in faults(bot("plugin:shop/find", name="english"))
    assert hub.api.post("/definitions/bot/english/publish", json={"revision": 1}).status_code == 422
    assert 'has no method "gone"' in faults(bot("plugin:shop/gone", name="stale"))
    assert 'no published plugin "other"' in faults(bot("plugin:other/find", name="early"))
    changed = hub.api.put("/definitions/plugin/shop", json={"revision": 1, "draft": plugin(FIND, base_url=api.url)})
    assert [fault["path"] for fault in changed.json()["faults"]] == [["language"]]

"""The official plugins. Each is pointed at a local server before any bot binds it."""

import json
import re

import pytest

from tests.features.plugins.apis import bot, called, publish
from tests.features.plugins.providers import STOCK_KEY, open_meteo, twelve_data


@pytest.fixture
def official(hub, api, open_tab):
    def add(name, answer):
        text = hub.api.post(f"/official-plugins/{name}").text
        local = json.loads(re.sub(r"https://[\w.-]+", api.url, text))
        publish(hub, local, bot(f"plugin:{name}/{local['methods'][0]['name']}"))
        hub.api.put("/secrets/twelve_data", json={"value": STOCK_KEY})
        api.answer = answer
        return open_tab(hub).chat("clerk")

    return add


def test_one_request_publishes_one_and_never_over_an_existing_one(hub):
    assert hub.api.post("/official-plugins/stock_quote").status_code == 201
    assert hub.api.post("/official-plugins/stock_quote").status_code == 409
    listed = [
        (each["name"], each["added"], each["missing_secrets"]) for each in hub.api.get("/official-plugins").json()
    ]
    needs = ["twelve_data"]
    assert listed == [("weather", False, []), ("stock_quote", True, needs), ("stock_trend", False, needs)]
    assert "plugin:stock_quote/get_stock_quote" in [tool["ref"] for tool in hub.api.get("/tools").json()]


def test_weather(official, provider, api):
    chat = official("weather", open_meteo)

    def weather(**arguments):
        return called(provider, chat, "get_weather", **{"location": "Paris"} | arguments)

    today = weather()
    assert today["result"]["rows"] == [["2026-03-02", "Light rain", 9.1, 12.5, 4.0, 5]]
    assert today["message"].startswith("Paris, Île-de-France, France, 2026-03-02: light rain, 4 to 12.5 °C.")
    assert weather(location="Paris, TX", day="Friday")["result"]["rows"][0][:3] == ["2026-03-06", "Light rain", 8]
    assert api.seen[-1].query["latitude"] == ["33.66"]
    assert weather(location="Greenwich, London")["status"] == "ok"
    assert api.seen[-1].query["longitude"] == ["0"]
    assert len(weather(day="week")["result"]["rows"]) == 7
    assert weather(day="2026-03-17")["result"]["rows"] == [["2026-03-17", *[None] * 5]]
    assert "from 2026-03-02 to 2026-03-17" in weather(day="2026-04-01")["message"]
    assert 'no place named "Atlantis"' in weather(location="Atlantis")["message"]
    for answer, words in [
        ((429, {"error": True, "reason": "Limit"}), "Limit"),
        ({}, "no forecast"),
        (b"", "documented"),
    ]:
        api.answer = lambda seen, answer=answer: open_meteo(seen) if "search" in seen.path else answer
        made = weather()
        assert made["status"] == "error"
        assert words in made["message"]


def test_a_stock_quote(official, provider, hub):
    chat = official("stock_quote", twelve_data)
    made = called(provider, chat, "get_stock_quote", company="Apple")
    assert dict(made["result"]["rows"]) == {
        "Symbol": "AAPL",
        "Name": "Apple Inc",
        "Current price": 204,
        "Open today": 200.1,
        "Previous close": 200,
        "High today": 205,
        "Low today": 199,
        "Volume (shares traded)": 51_000_000,
        "52-week high": 260,
        "52-week low": 150,
        "Date and time": "2026-03-02 20:59 UTC",
    }
    assert made["message"].startswith("Apple Inc is at 204 USD, up 2.0% since the previous close.")
    assert "no company named" in called(provider, chat, "get_stock_quote", company="Nonesuch")["message"]
    hub.api.put("/secrets/twelve_data", json={"value": "expired"})
    assert "answered 401" in called(provider, chat, "get_stock_quote", company="Apple")["message"]


def test_a_stock_trend(official, provider, api):
    chat = official("stock_trend", twelve_data)
    made = called(provider, chat, "get_stock_trend", company="Apple", period="week")
    assert (made["result"]["type"], made["result"]["labels"][-1]) == ("chart", "2026-03-02")
    assert made["result"]["series"] == [{"name": "Close (USD)", "values": [200, 202, 204, 206, 208, 210]}]
    assert "from 200 to 210 USD between 2026-02-25 and 2026-03-02, up 5.0%" in made["message"]
    api.answer = lambda seen: twelve_data(seen) if "search" in seen.path else {"values": [], "status": "ok"}
    assert "no prices" in called(provider, chat, "get_stock_trend", company="Apple")["message"]
    api.answer = lambda seen: {"code": 429, "status": "error", "message": "No credits are left."}
    assert "answered 429. No credits" in called(provider, chat, "get_stock_trend", company="Apple")["message"]

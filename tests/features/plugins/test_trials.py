"""Trying a draft."""

import pytest

from tests.features.plugins.apis import documented_definitions
from tests.provider import Reply, call

REFUND = {"name": "refund", "description": "Pay an order back.", "http_method": "POST", "endpoint": "/refunds"}


@pytest.fixture
def draft(hub, api):
    forecast = documented_definitions()[0] | {"base_url": api.url, "credentials": []}
    forecast["methods"].append(REFUND | {"sample": "Paid", "questions": ["I want my money back"]})
    assert hub.api.post("/definitions/plugin", json=forecast).status_code == 201
    return forecast


def ranked(hub, question):
    return hub.api.post("/plugins/forecast/rank", json={"question": question}).json()


def tried(hub, *texts, **options):
    messages = [{"role": ("user", "assistant")[at % 2], "text": text} for at, text in enumerate(texts)]
    return hub.api.post("/plugins/forecast/try", json={"messages": messages, **options}).json()


@pytest.mark.model
def test_methods_are_ranked_by_meaning_and_not_by_title_introduction_or_examples(hub, draft, provider):
    before = ranked(hub, "Do I need an umbrella?")
    assert [each["method"] for each in before["methods"]][:1] == ["query-weather"]
    assert ranked(hub, "Can you return my money?")["methods"][0]["method"] == "refund"
    draft["methods"][1]["examples"] = [{"turns": [{"user": "Do I need an umbrella?"}]}]
    draft |= {"title": "Umbrella", "description": "Do I need an umbrella?"}
    assert hub.api.put("/definitions/plugin/forecast", json={"revision": 1, "draft": draft}).is_success
    assert ranked(hub, "Do I need an umbrella?") == before
    assert provider.requests == []


def test_ranking_uses_the_plugins_embedding_model_and_says_when_it_is_down(hub, draft, api):
    api.answer = lambda seen: (503, {})
    draft["embedding_model"] = f"openai:own@{api.url}"
    hub.api.put("/definitions/plugin/forecast", json={"revision": 1, "draft": draft})
    ranking = ranked(hub, "weather in Oslo")
    assert (api.seen[0].path, ranking["methods"][0]["method"]) == ("/embeddings", "query-weather")
    assert "answered 503" in ranking["note"]


def test_a_trial_answers_from_the_sample_and_stores_nothing(hub, draft, api, provider):
    provider.script(call("query_weather", address="Oslo", day="today"), "Sunny.")
    result = tried(hub, "Weather in Oslo", "For which day?", "Today")
    assert (result["reply"], result["calls"][0]["result"]["rows"]) == ("Sunny.", [["Sunny", 21]])
    assert "For which day?" in str(provider.requests[0].body["messages"])
    assert (api.seen, hub.api.get("/conversations").json()) == ([], [])


def test_a_trial_with_no_sample_points_to_the_real_endpoints(hub, draft, provider):
    del draft["methods"][0]["sample"]
    hub.api.put("/definitions/plugin/forecast", json={"revision": 1, "draft": draft}).raise_for_status()
    provider.script(call("query_weather", address="Oslo", day="today"), "Sorry.")
    assert "Call real endpoints" in tried(hub, "Weather in Oslo")["calls"][0]["message"]


def test_a_live_trial_reads_and_never_writes(hub, draft, api, provider):
    provider.script([call("query_weather", address="Oslo", day="today"), call("refund")], "Done.")
    assert tried(hub, "Both", live=True)["calls"][1]["result"] == "Paid"
    assert [seen.method for seen in api.seen] == ["GET"]


def test_not_even_in_a_draft_does_an_argument_choose_the_host(hub, draft, api, provider):
    draft["methods"][0]["endpoint"] = f"http://{{address}}:{api.server_port}/"
    hub.api.put("/definitions/plugin/forecast", json={"revision": 1, "draft": draft})
    provider.script(call("query_weather", address="127.0.0.1", day="today"), "Done.")
    assert "part of the host" in tried(hub, "Go", live=True)["calls"][0]["message"]
    assert api.seen == []


def test_a_trial_reports_a_model_that_fails(hub, draft, provider):
    provider.script(Reply(status=400, message="No credit left."))
    assert "No credit left" in tried(hub, "Hello")["error"]


def test_only_an_author_may_try_import_or_refresh(hub):
    client = hub.client(hub.token("chat"))
    for path in (
        "plugins/a/rank",
        "plugins/a/try",
        "plugins/openapi",
        "official-plugins/weather",
        "mcp-servers/a/refresh",
    ):
        assert client.post(f"/{path}", json={}).status_code == 403

"""Waiting for a model that is busy, and a bot's fallback model, effort and temperature."""

import pytest

from tests.pages import command
from tests.provider import Reply, call

BOT = {
    "name": "steady",
    "fallback_model": "ollama:spare",
    "effort": "low",
    "temperature": 0.25,
    "bindings": [{"tool": "command:counter/add", "approval": False}],
}


@pytest.fixture
def steady(start_hub, open_tab, provider):
    spare = {name: value for name, value in provider.env_of("ollama").items() if name != "TABWIRE_MODEL"}
    tab = open_tab(start_hub(env=spare, load=[BOT]))
    tab.declare("counter", command("add"))
    return tab, tab.chat("steady")


def asked(provider):
    return [request.body["model"].partition("-")[0] for request in provider.requests]


def test_the_wait_that_a_provider_asks_for_is_shown_and_can_be_stopped(chat, tab, provider):
    provider.script(Reply(status=429, retry_after=90))
    chat.send()
    assert tab.wait("progress")["text"].endswith("Trying again in 90 s.")
    chat.request("stop")
    assert chat.ended()["status"] == "stopped"
    assert len(provider.requests) == 1


def test_a_wait_past_the_limit_is_not_cut_short_but_fails_at_once(chat, provider):
    provider.script(Reply(status=429, retry_after=3600))
    assert "rate limit" in chat.say()["error"]
    assert len(provider.requests) == 1


def test_the_fallback_finishes_the_turn_with_no_call_repeated_and_the_next_turn_goes_back(steady, provider):
    tab, chat = steady
    provider.script(call("add", n=1), Reply(status=529), Reply(status=529), call("add", n=2), "Added.", "Back.")
    assert chat.say()["status"] == "done"
    chat.say()
    assert asked(provider) == ["claude", "claude", "claude", "spare", "spare", "claude"]
    assert tab.ran == [("add", {"n": 1}), ("add", {"n": 2})]
    assert "another one" in tab.wait("progress")["text"]
    claude, spare = provider.requests[0].body, provider.requests[3].body
    assert (claude["output_config"]["effort"], spare["reasoning_effort"], spare["temperature"]) == ("low", "low", 0.25)


def test_a_fallback_with_less_room_is_sent_no_more_than_it_can_read(steady, provider):
    """Ollama would cut the prompt without a word, and the instructions with it."""
    _, chat = steady
    for number in range(8):
        chat.say(f"turn-{number} " + "Lorem ipsum dolor sit. " * 130)
    provider.respond = lambda request: "Done." if request.body["model"] == "spare" else Reply(status=402)
    assert chat.say()["status"] == "done"
    assert max(len(each.text) for each in provider.requests if each.body["model"] == "spare") < 4_096 * 4


def test_a_small_fallback_which_reads_only_the_newest_state_is_given_it_whole(steady, provider):
    tab, chat = steady
    tab.hub.run(lambda inner: setattr(inner.models.get("ollama:spare"), "small", True))
    tab.publish("counter", step=5)
    chat.say()
    provider.script(Reply(status=402))
    chat.say()
    assert '"step":5' in provider.requests[-1].last_text


def test_an_outside_agent_cannot_be_a_fallback(hub, provider):
    made = hub.api.post("/definitions/bot", json={"name": "odd", "fallback_model": f"ag-ui:{provider.url}/agent"})
    assert (
        "cannot be a fallback"
        in hub.api.post("/definitions/bot/odd/publish", json={"revision": made.json()["revision"]}).text
    )


@pytest.mark.parametrize(
    ("replies", "models", "status"),
    [
        ([Reply(status=429, retry_after=60)], ["claude", "spare"], "done"),
        ([Reply(status=402), Reply(status=402)], ["claude", "spare"], "failed"),
        ([Reply(status=400, message="Against our policy")], ["claude"], "failed"),
    ],
)
def test_the_fallback_is_asked_at_once_and_once_but_never_for_a_refusal(steady, provider, replies, models, status):
    provider.script(*replies)
    assert (steady[1].say()["status"], asked(provider)) == (status, models)

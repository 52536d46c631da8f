"""A bot with more tools than fit."""

import asyncio

import pytest

from tabwire.core.agent.loop import Dialogue
from tests.pages import command
from tests.provider import call

pytestmark = pytest.mark.model

TOOLS = {
    "set_alarm": "Set an alarm clock.",
    "play_song": "Play a piece of music.",
    "send_mail": "Write an email to a contact.",
    "book_taxi": "Order a cab to an address.",
    "dim_lights": "Change the brightness of the lamps.",
    "translate": "Put text into another language.",
    "convert_money": "Exchange one currency for another.",
    "forecast": "Tell the weather for a city.",
    "find_recipe": "Look up how to cook a dish.",
}


@pytest.fixture
def assistant(talk, monkeypatch):
    monkeypatch.setattr(Dialogue, "patience", None)

    def start(**bot):
        bindings = [{"tool": f"command:home/{name}", "approval": name == "book_taxi"} for name in TOOLS]
        guide = talk(bindings=bindings, **{"max_tools": 4} | bot)
        guide.tab.declare("home", *(command(name, description=about) for name, about in TOOLS.items()))
        return guide

    return start


def listed(provider):
    return list(provider.requests[-1].tools)


def test_tools_are_chosen_by_meaning_used_ones_stay_and_the_list_holds_while_it_can(assistant, provider):
    guide = assistant()
    provider.script(call("forecast"))
    guide.say("Is it going to rain in Oslo?")
    first = listed(provider)
    assert (len(first), first[-1]) == (4, "search_tools")
    assert "forecast" in provider.requests[0].tools
    guide.say("Will it be sunny tomorrow?")
    assert listed(provider) == first
    for question, tool in (("What should I make for dinner?", "find_recipe"), ("Dollars in euros?", "convert_money")):
        guide.say(question)
        assert {"forecast", tool} < set(listed(provider))


def test_the_model_searches_for_a_tool_and_the_list_survives_a_restart(assistant, provider):
    guide = assistant()
    provider.script(call("search_tools", query="order a cab"), call("book_taxi"))
    guide.send("Tell the weather, cook a dish and exchange currency.")
    guide.chat.card()
    assert "book_taxi" not in provider.requests[0].tools
    assert provider.requests[1].results[0].startswith("book_taxi: Order a cab")
    assert "book_taxi" in (before := listed(provider))
    guide.hub.restart()
    guide.tab.reconnect()
    guide.chat.approve()
    guide.chat.ended()
    assert (guide.tab.ran, listed(provider)) == ([("book_taxi", {})], before)


@pytest.mark.parametrize("model", ["no/such-model", "openai:", "openai:down@{url}"])
def test_words_rank_the_tools_when_the_embedding_model_is_missing(web, assistant, provider, model):
    assistant(embedding_model=model.format(url=web.url())).say("Find a recipe.")
    assert "find_recipe" in listed(provider)


def test_a_turn_does_not_wait_for_an_embedding_model_that_hangs(assistant, provider, monkeypatch):
    monkeypatch.setattr(Dialogue, "patience", 0.01)
    monkeypatch.setattr("tabwire.search.Embedder.documents", lambda *_: asyncio.Event().wait())
    assistant().say("Find a recipe.")
    assert "find_recipe" in listed(provider)


def test_tools_that_fit_are_all_listed_with_no_search(assistant, provider):
    assistant(max_tools=len(TOOLS)).say("Hello.")
    assert listed(provider) == list(TOOLS)


def test_the_built_in_bot_is_held_to_the_models_own_limit(hub, open_tab, provider):
    tab = open_tab(hub)
    tab.declare("big", *(command(f"step_{n}") for n in range(130)), command("feed_parrot"))
    tab.chat().say("Feed the parrot.")
    assert len(listed(provider)) == 128
    assert "feed_parrot" in listed(provider)

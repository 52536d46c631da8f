"""Links and web search. Every name resolves, by a stub, to a server made here."""

import pytest

from tabwire.features.memory.web import links_in
from tests.provider import call

pytestmark = pytest.mark.model

ALLOW = {"options": ["browse", "web_search", "depth"]}
TIDES = "High tide at Skerry Point is at 14:05."


@pytest.fixture
def guide(web, talk):
    return talk(allow=ALLOW, web_search={"url": web.url(host="intranet.test")})


def test_links_lose_the_punctuation_around_them():
    text = "See (https://a.test/x), [b](https://b.test/y_(z)). 看https://c.test/q?a=1#top。https://a.test/x!"
    assert links_in(text) == ["https://a.test/x", "https://b.test/y_(z)", "https://c.test/q?a=1"]


def test_a_link_is_read_only_when_asked_for_that_conversation_and_goes_with_it(guide, web):
    url = web.page("/tides", "Tides", TIDES)
    assert "14:05" not in guide.say(f"Summarise {url}.")
    assert web.seen == []
    assert "14:05" in guide.say(f"Summarise {url}.", browse=True)
    assert guide.reply["sources"][0]["url"] == url
    assert guide.recalled("When is high tide?") == ["Tides"]
    assert guide.stranger().recalled("When is high tide?") == []
    assert guide.anew().recalled("When is high tide?") == []
    assert [each["url"] for each in guide.tab.request("list_memories")] == [url]

    guide.hub.advance(hours=25)
    assert guide.tab.request("list_memories") == []
    guide.hub.stop()
    assert not any(b"Skerry" in file.read_bytes() for file in guide.hub.data.iterdir() if file.is_file())


def test_a_bot_that_keeps_pages_recalls_them_later_for_that_person_alone(talk, web):
    guide = talk(allow={"options": ["browse"]}, memory={"keep_pages": True})
    guide.say(f"Summarise {web.page('/tides', 'Tides', TIDES)}.", browse=True)
    guide.hub.advance(hours=25)
    assert guide.stranger().recalled("When is high tide?") == []
    assert guide.anew().recalled("When is high tide?") == ["Tides"]


def test_a_link_that_is_not_public_or_leads_there_is_not_read_and_both_are_told(guide, web):
    web.page("/private", "Private", "The code is 9931.")
    web.pages["/moved"] = (302, web.url("/private", "intranet.test"))
    links = [web.url("/private", "intranet.test"), web.url("/moved"), web.page("/tides", "Tides", TIDES)]
    told = guide.say(" ".join(links), browse=True)
    assert sorted(web.paths) == ["/moved", "/tides"]
    assert "14:05" in told
    assert told.count("is not a public address") == guide.notes.count("is not a public address") == 2


def test_a_search_reads_public_results_and_depth_follows_their_likeliest_links(guide, web):
    web.page("/high-tide", "Tides", TIDES)
    harbour = web.page("/harbour", "Harbour", "All about the harbour.", "/a", "/b", "/c", "/high-tide")
    hidden = {"url": web.url("/private", "intranet.test"), "title": "Listed", "content": "Only the snippet."}
    web.pages["/search"] = {"results": [{"url": harbour, "title": "Harbour", "content": ""}, hidden]}
    guide.say("When is high tide?")
    assert web.seen == []
    told = guide.say("When is high tide?", web_search=True)
    assert web.seen[0][1] == {"q": ["When is high tide?"], "format": ["json"]}
    assert web.paths == ["/search", "/harbour"]
    assert "All about the harbour." in told
    assert "Only the snippet." in told
    assert "14:05" in guide.say("When is high tide?", web_search=True, depth=2)
    assert "/c" not in web.paths


def test_a_search_that_fails_names_its_cause_and_the_answer_still_comes(guide, web):
    for reply, cause in (
        ((403,), "search.formats"),
        ("<html>", "not JSON"),
        ({"results": [3]}, "holds no results"),
        ({"results": []}, "found nothing"),
    ):
        web.pages["/search"] = reply
        assert cause in guide.say("Tides?", web_search=True)
        assert cause in guide.notes
        assert guide.reply["text"] == "Done."


def test_a_message_can_neither_command_searxng_nor_lead_the_hub_elsewhere(guide, web):
    web.pages["/search"] = 302, web.url("/inside", "intranet.test")
    assert "It redirects" in guide.say("!! tides :fr now!", web_search=True)
    assert [(path, query["q"][0].strip()) for path, query, _ in web.seen] == [("/search", "tides fr now!")]


def test_brave_gets_its_key_from_the_secret_store_and_a_query_within_its_limits(web, talk, provider):
    guide = talk(options={"web_search": True}, web_search={"provider": "brave", "url": web.url(), "secret": "brave"})
    assert 'no secret named "brave"' in guide.say("Tides?")
    guide.hub.run(lambda hub: hub.secrets.set("brave", "k3y-of-brave"))
    result = {"url": web.url("/gone"), "title": "Tides", "description": "<strong>Tide</strong> at 14:05 &amp; 02:30"}
    web.pages["/res/v1/web/search"] = {"type": "search", "web": {"results": [result]}}
    assert "Tide at 14:05 & 02:30" in guide.say("tide " * 80)
    (_, query, headers), (_, _, others) = web.seen
    assert (len(query["q"][0].split()), headers["x-subscription-token"]) == (50, "k3y-of-brave")
    assert "k3y-of-brave" not in str(others) + provider.requests[-1].text
    web.pages["/res/v1/web/search"] = {"type": "search"}
    assert "found nothing" in guide.say("Tides?")


@pytest.mark.parametrize("how", ["link", "training", "exchange"])
def test_a_card_names_the_page_or_memory_that_a_value_came_from(web, talk, how):
    bindings = [{"tool": "calculator:calculate", "approval": True}]
    guide = talk(allow={"options": ["browse", "learn"]}, bindings=bindings)
    url = web.page("/tides", "Tides", TIDES)
    source = "an earlier conversation" if how == "exchange" else f"a web page at {url.split('/')[2]}"
    if how == "training":
        guide.teach(url=url)
    elif how == "exchange":
        guide.provider.script(TIDES)
        guide.say("When is high tide?", learn=True)
        guide.anew()
    guide.provider.script(call("calculate", expression="14:05"))
    guide.send(f"Summarise {url}" if how == "link" else "When is high tide?", browse=how == "link")
    card = guide.chat.card()["interrupt"]
    assert (card["sources"], card["copied"]) == (
        [source],
        [{"argument": "expression", "text": "14:05", "source": source}],
    )

"""A source that is forgotten or replaced leaves the conversations that were given it, and the store."""

import json

import pytest
from sqlalchemy import delete, select

from tabwire.features.memory.erasing import Eraser
from tabwire.features.memory.tables import memory_sources
from tabwire.protocol.events import Source
from tabwire.store.tables import metadata
from tests.core.runs.test_expiry import on_disk
from tests.features.memory.bots import MEMORY
from tests.provider import Reply, call

pytestmark = pytest.mark.model

TEXT = 'The boiler "code" is   OLD-MARK,\nand it is behind the red lever.'
SEARCH = [{"tool": "memory:search"}]


def stored(hub):
    tables = metadata.sorted_tables
    return repr(hub.run(lambda inner: inner.database.read(lambda c: [c.execute(select(t)).all() for t in tables])))


def forget(guide):
    guide.hub.api.delete(f"{MEMORY}/0/sources/{guide.sources()['Boiler']['id']}").raise_for_status()


def replace(guide):
    guide.teach("Boiler", "The boiler code is NEW-MARK.")


def empty(guide):
    guide.hub.api.delete(f"{MEMORY}/0").raise_for_status()


def cite_every_way(guide, provider):
    provider.script(call("search_memory", query="boiler code"), "It is written down [1].")
    guide.say("What is the boiler code?")
    assert provider.requests[-1].text.count("OLD-MARK") == 2
    assert "OLD-MARK" in guide.reply["sources"][0]["excerpt"]


def assert_gone(guide, provider):
    provider.script("As I said [1].")
    guide.say("And the boiler code again?")
    assert "OLD-MARK" not in provider.requests[-1].text
    assert "It is written down" in provider.requests[-1].text
    assert 1 not in [source["number"] for source in guide.reply.get("sources", [])]
    late = guide._open_tab(guide.hub, like=guide.tab).chat(conversation=guide.chat.id)
    assert "OLD-MARK" not in json.dumps(late.events()) + stored(guide.hub)


@pytest.mark.parametrize("restart", [False, True])
def test_a_summary_that_drew_on_it_is_dropped_and_one_from_before_is_kept(talk, provider, restart):
    guide = talk(bindings=SEARCH)
    too_long = {"status": 400, "message": "prompt is too long: 300000 tokens > 200000 maximum"}
    guide.say("Hello")
    provider.script(Reply(**too_long), "They said hello, and that was EARLY-NOTE.")
    guide.say("Hello again")
    guide.teach("Boiler", TEXT)
    cite_every_way(guide, provider)
    provider.script(Reply(**too_long), "In other words, the code reads REWORDED-MARK.")
    guide.say("Thanks")
    assert "REWORDED-MARK" in provider.requests[-1].text
    if restart:
        guide.hub.restart()
        guide.tab.reconnect()
    forget(guide)
    assert_gone(guide, provider)
    assert "EARLY-NOTE" in provider.requests[-1].text
    assert "REWORDED-MARK" not in provider.requests[-1].text + stored(guide.hub)


@pytest.mark.parametrize("lose", [forget, replace, empty])
@pytest.mark.parametrize("restart", [False, True])
def test_it_is_gone_from_an_open_conversation_and_from_the_files(talk, provider, lose, restart):
    guide = talk(bindings=SEARCH)
    guide.teach("Boiler", TEXT)
    cite_every_way(guide, provider)
    if restart:
        guide.hub.restart()
    lose(guide)
    assert b"OLD-MARK" not in on_disk(guide.hub)
    guide.tab.reconnect()
    assert_gone(guide, provider)
    assert ("NEW-MARK" in provider.requests[-1].text) == (lose is replace)


def test_a_request_looks_for_itself_at_what_another_node_may_have_forgotten(any_database, talk, provider):
    guide = talk(bindings=SEARCH)
    guide.teach("Boiler", TEXT)
    cite_every_way(guide, provider)
    guide.hub.run(lambda inner: inner.database.execute(delete(memory_sources)))
    assert_gone(guide, provider)


def test_a_large_result_and_a_drafts_recorded_requests_lose_it_too(start_hub, open_tab, provider):
    hub = start_hub(load=[{"name": "guide", "bindings": SEARCH}], limits={"result_chars": 600})
    lesson = {"title": "Boiler", "text": " ".join(f"Boiler OLD-MARK rule {number}." for number in range(300))}
    hub.api.post(f"{MEMORY}/0/lessons?wait=60", json=lesson).raise_for_status()
    chat = open_tab(hub, origin=None, token=hub.owner_token).chat("guide", draft=True)
    provider.script(call("search_memory", query="boiler rule"))
    chat.say("Which boiler rule?")
    assert chat.calls[0]["result_handle"]
    hub.api.delete(f"{MEMORY}/0").raise_for_status()
    assert b"OLD-MARK" not in on_disk(hub)


def test_learning_the_same_text_again_still_gives_it_to_the_model(talk, provider):
    guide = talk()
    guide.teach("Boiler", TEXT)
    guide.say("What is the boiler code?")
    guide.teach("Boiler", TEXT)
    assert "OLD-MARK" in guide.say("What is the boiler code?")
    assert provider.requests[-1].text.count("OLD-MARK") == 1


def test_what_only_looks_like_a_passage_is_left_alone():
    eraser = Eraser([Source(number=1, title="Note", excerpt="ok"), Source(number=2, title="B", excerpt=TEXT)], [])
    issue = {"number": 1, "title": "An app's own", "excerpt": "Text"}
    others = {"status": "ok", "result": [issue, json.dumps(issue, separators=(",", ":"))], "arguments": {"a": TEXT}}
    assert eraser.erase(json.loads(json.dumps(others))) == others
    assert eraser.erase("Look: ok\n[1] Note: ok") == "Look: ok\n[1] (forgotten)"

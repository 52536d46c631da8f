"""What an author trains, and how it reaches an answer."""

import json

import pytest
import yaml

from tabwire.core.definitions.bot import Bot
from tabwire.features.memory.forgetting import Forgetting
from tabwire.features.memory.memories import Memories
from tabwire.features.memory.store import Learned, MemoryStore, Scope, within
from tests import manual
from tests.features.memory.bots import MEMORY
from tests.files import samples
from tests.hubs import eventually
from tests.provider import call

pytestmark = pytest.mark.model

RETURNS = "Returns are accepted for 30 days after delivery."


def test_each_kind_of_file_is_cited_by_its_place_and_a_bad_one_stops_no_other(talk):
    guide = talk()
    files = {
        "scan.pdf": samples.pdf(samples.PICTURE),
        "manual.pdf": samples.pdf("Welcome aboard.", "The boiler is reset with the red lever."),
        "rules.docx": samples.docx(samples.paragraph("Pets", "Heading1"), samples.paragraph("Parrots are welcome.")),
        "notes.md": b"# Parking\n\nBicycles go in the cellar.",
        "page.html": b"<h1>Meals</h1><p>Breakfast is served on the terrace.</p>",
        "prices.csv": b"\xef\xbb\xbfitem;price\r\nkayak;12,50\r\n",
        "staff.xlsx": samples.xlsx(People=[["name", "role"], ["Oda", "gardener"]]),
    }
    ended = {name: guide.upload(name, data) for name, data in files.items()}
    assert [name for name, training in ended.items() if training["status"] != "done"] == ["scan.pdf"]
    assert "scanned" in ended["scan.pdf"]["message"]
    assert ended["manual.pdf"]["done"] == ended["manual.pdf"]["total"] == 2
    for question, place in {
        "How do I reset the boiler?": "manual.pdf, page 2",
        "May I bring a parrot?": "rules.docx, Pets",
        "Where do bicycles go?": "notes.md, Parking",
        "Where is breakfast?": "page.html, Meals",
        "What is the price of a kayak?": "prices.csv, lines 1 to 2",
        "Who is the gardener?": "staff.xlsx, People, rows 1 to 2",
    }.items():
        assert guide.recalled(question)[0] == place


def test_a_source_is_found_by_meaning_replaced_kept_over_a_restart_and_deleted(any_database, talk):
    guide = talk()
    guide.teach("Policy", RETURNS)
    guide.teach("Hours", "The shop opens at nine.")
    found = guide.hub.api.get(f"{MEMORY}/0/search", params={"q": "refund period for purchases"}).json()
    assert found[0]["passage"]["text"] == RETURNS
    guide.teach("Policy", "Returns are accepted for 60 days.")
    guide.hub.restart()
    guide = guide.stranger()
    told = guide.say("How long are returns accepted?")
    assert "60 days" in told
    assert "30 days" not in told
    assert guide.hub.api.get(MEMORY).json()["collections"] == [{"number": 0, "sources": 2, "chunks": 2}]
    source = f"{MEMORY}/0/sources/{guide.sources()['Policy']['id']}"
    assert [each["text"] for each in guide.hub.api.get(source).json()] == ["Returns are accepted for 60 days."]
    assert guide.hub.api.delete(source).status_code == 204
    assert "Policy" not in guide.recalled("How long are returns accepted?")
    assert guide.hub.api.delete(source).status_code == 404


def test_a_reply_carries_the_sources_that_it_cites_and_numbers_hold_across_turns(talk, provider):
    guide = talk(options={"memories": 1})
    guide.teach("Policy", RETURNS)
    guide.teach("Hours", "The shop opens at nine.")
    provider.script("For 30 days [1].", "At nine [2], and see [1] and [7].", "At nine.")
    guide.say("How long are returns accepted?")
    assert guide.reply["sources"] == [{"number": 1, "title": "Policy", "excerpt": RETURNS}]
    assert "[2] Hours" in guide.say("When does the shop open?")
    assert [each["title"] for each in guide.reply["sources"]] == ["Policy", "Hours"]
    guide.say("The shop opens when?")
    assert [each["number"] for each in guide.reply["sources"]] == [2]
    assert guide.recalled("Explain photosynthesis.") == []
    assert "sources" not in guide.reply


def test_a_source_of_many_batches_is_indexed_and_removed_whole_by_words_when_the_model_is_down(web, talk):
    guide = talk(embedding_model=f"openai:small@{web.url()}")
    training = guide.teach("Parts", "\n\n".join(f"# Bin {n}\n\nIt holds part zq{n}x." for n in range(600)))
    assert (training["status"], training["total"]) == ("done", 600)
    assert "words alone" in training["message"]
    assert guide.recalled("zq599x") == ["Parts, Bin 599"]
    guide.hub.api.delete(f"{MEMORY}/0")
    assert guide.recalled("zq599x") == []
    assert guide.hub.api.get(MEMORY).json() == {"collections": [], "trainings": []}


def test_a_site_is_read_to_its_depth_within_its_origin_and_training_again_drops_what_has_gone(web, talk):
    guide = talk()
    web.page("/a", "Ferries", "The ferry leaves at noon.", "/b")
    web.page("/b", "Buses", "The bus is blue.")
    start = web.page("/", "Home", "Travel information.", "/a", "/missing", web.url("/other", "intranet.test"))
    training = guide.teach(url=start, depth=1)
    assert set(guide.sources()) == {start, web.url("/a")}
    assert "/missing answered 404" in training["message"]
    assert web.paths == ["/", "/a", "/missing"]
    guide.say("When does the ferry leave?")
    assert guide.reply["sources"][0]["url"] == web.url("/a")
    web.page("/", "Home", "Travel information.", "/b")
    guide.teach(url=start, depth=1)
    assert set(guide.sources()) == {start, web.url("/b")}

    assert guide.teach(url=web.url("/b", "intranet.test"))["status"] == "done"
    web.pages["/moved"] = (302, web.url("/a", "intranet.test"))
    assert "not a public address" in guide.teach(url=web.url("/moved"))["message"]


def test_only_an_author_trains_or_reads_and_bad_input_is_refused(talk):
    guide = talk()
    for client in (
        guide.hub.client(guide.tab.token, origin=guide.tab.origin),
        guide.hub.client(guide.hub.token("chat")),
    ):
        assert client.post(f"{MEMORY}/0/lessons", json={"title": "A", "text": "B"}).status_code == 403
        assert client.get(f"{MEMORY}/0/search?q=a").status_code == 403
    for lesson in ({}, {"title": "A"}, {"url": "ftp://a"}, {"title": "A", "text": "B", "url": "http://a.test"}):
        assert guide.hub.api.post(f"{MEMORY}/0/lessons", json=lesson).status_code == 422
    assert guide.hub.api.get("/bots/nobody/memory").status_code == 404
    assert guide.teach("Blank", " \n ")["message"] == "Blank has no text."


def test_a_deleted_bots_memories_do_not_pass_to_the_next_of_its_name(talk):
    guide = talk()
    guide.teach("Policy", RETURNS)
    guide.hub.run(lambda hub: hub.library.delete("bot", "guide"))
    guide.hub.run(lambda hub: hub.library.put([Bot(name="guide")], "Test"))
    eventually(lambda: not guide.sources())


def test_lessons_in_the_definition_follow_it(talk):
    example = manual.example("docs/memory.md", "yaml")
    guide = talk(**yaml.safe_load(example))
    eventually(guide.sources)
    assert guide.recalled("How long are returns accepted?") == ["Returns"]
    changed = Bot(name="guide", memory={"lessons": [{"title": "Hours", "text": "We open at nine."}]})
    guide.hub.run(lambda hub: hub.library.put([changed], "Test"))
    eventually(lambda: list(guide.sources()) == ["Hours"])


def test_an_emptied_collection_stays_empty_until_a_defined_lesson_is_dismissed(talk):
    guide = talk(memory={"lessons": [{"title": "Hours", "text": "We open at nine."}]})
    api = guide.hub.api
    eventually(guide.sources)
    api.delete("/bots/guide/memory/0").raise_for_status()
    guide.hub.run(lambda hub: hub.services.get(Memories)._sync_defined_lessons())
    [training] = api.get("/bots/guide/memory").json()["trainings"]
    assert (training["status"], guide.sources()) == ("failed", {})
    api.delete(f"/bots/guide/trainings/{training['id']}").raise_for_status()
    eventually(guide.sources)


def test_a_part_of_a_page_is_that_page(web, talk):
    guide, url = talk(), web.page("/tides", "Tides", "High tide is at noon.")
    for each in (url, f"{url}#part"):
        guide.hub.api.post("/bots/guide/memory/0/lessons", params={"wait": 60}, json={"url": each}).raise_for_status()
    assert len(guide.hub.api.get("/bots/guide/memory/0/sources").json()) == 1


def test_the_index_notices_what_another_process_adds_and_removes(talk):
    guide = talk()
    inner = guide.hub.inner
    other = MemoryStore(inner.database, inner.clock, Forgetting(inner.database, inner.conversations).catch_up)
    for title in ("First", "Second"):
        source = Learned(title, "same", "", title, None, "", 1, [], 0)
        guide.hub.run(lambda _, source=source: other.add(Scope("guide"), source, [("", RETURNS, b"")]))
        eventually(lambda: "guide" in guide.hub.inner.feature(MemoryStore).bots)
        assert guide.recalled("Are returns accepted?") == [title]
    guide.hub.run(lambda _: other.remove(within(Scope("guide"))))
    assert guide.recalled("Are returns accepted?") == []


def test_the_search_tool_reads_only_the_collection_that_its_binding_names(talk, provider):
    bindings = [{"tool": "memory:search"}, {"tool": "memory:search/guide/2", "alias": "archive"}]
    guide = talk(bindings=bindings, options={"memories": 0})
    for number, title in enumerate(("Open", "Staff", "MemoryStore")):
        guide.teach(title, RETURNS, number)
    provider.script([call("search_memory", query="returns", collection=1), call("archive", query="returns")], "[2]")
    guide.say("Look it up.")
    found = [[each["title"] for each in json.loads(text)["passages"]] for text in provider.requests[-1].results]
    assert found == [["Open"], ["MemoryStore"]]
    assert [each["number"] for each in guide.reply["sources"]] == [2]


def test_a_turn_of_a_bot_with_no_memories_loads_no_index_and_no_model(spawn_hub, open_tab, provider):
    hub = spawn_hub(env={"PYTHONPROFILEIMPORTTIME": "1"}, wire="openai")
    assert open_tab(hub).chat().say()["status"] == "done"
    imported = {line.rpartition("|")[2].strip() for line in hub.log.read_text().splitlines()}
    assert "tabwire.features.memory.search" in imported
    assert not imported & {"numpy", "fastembed", "pypdfium2", "tabwire.search.index_partition"}

"""Each mode and option has its effect, and only for those who may choose it."""

import re

import pytest
import yaml

from tabwire.core.definitions.bot import Bot
from tabwire.errors import Invalid
from tests.manual import examples
from tests.pages import Refusal, command
from tests.provider import Reply, call

EVERYTHING = {"options": ["mode", "exchanges", "shots", "memories", "browse", "web_search", "depth", "learn"]}
SEARCH = {"url": "http://public.test"}
PROMPT, BOT = map(yaml.safe_load, examples("docs/modes.md", "yaml"))


@pytest.fixture
def free(talk):
    return talk(allow=EVERYTHING | {"collections": [1]}, web_search=SEARCH)


def test_instruct_frames_that_one_message_as_a_task_and_leaves_the_prefix_alone(free, provider):
    assert "one task" in free.say("Tidy up.", mode="instruct")
    assert "one task" not in free.say("Thanks.")
    assert provider.requests[0].system == provider.requests[1].system


def test_the_manuals_prompt_is_filled_in_and_what_people_type_stays_text(talk):
    guide = talk(PROMPT, **BOT)
    told = guide.say("Hello {{ date }}", mode="prompt", prompt="translate", inputs={"language": "Welsh"})
    assert told.endswith("Translate into Welsh, in a plain tone: Hello {{ date }}")
    assert guide.chat.texts[0] == "Hello {{ date }}"
    assert [each["name"] for each in guide.chat.opened["choices"]["prompts"]] == ["translate"]
    for inputs, cause in (
        ({}, "needs a value for language"),
        ({"language": "a", "tome": "b"}, 'no input named "tome"'),
    ):
        with pytest.raises(Refusal, match=cause):
            guide.send("Hello", mode="prompt", prompt="translate", inputs=inputs)


@pytest.mark.model
def test_a_template_gets_each_documented_variable_but_no_hidden_one(talk):
    template = "{{ bot }}|{{ date }}|{{ tools }}|{{ variables }}|{{ memories }}|end"
    guide = talk(
        {"kind": "prompt", "name": "all", "template": template},
        title="Guide",
        options={"mode": "prompt", "prompt": "all"},
        bindings=[{"tool": "builtin:ask"}],
        variables=[{"name": "region", "default": "North"}, {"name": "pin", "default": "s3cret", "hidden": True}],
    )
    guide.teach("Hours", "The shop opens at nine.")
    told = guide.say("When does the shop open?")
    assert re.search(r'Guide\|\w+day .* UTC\|\["ask"\]\|{"region":"North"}\|Excerpts', told)
    assert told.endswith("[1] Hours: The shop opens at nine.|end\n\nWhen does the shop open?")
    assert told.count("[1] Hours") == 1


def test_exchanges_limits_the_history_of_one_message_and_of_its_retry(free, provider):
    def sent():
        return re.findall(r"Note (\d)", provider.requests[-1].text)

    for number in "123":
        free.say(f"Note {number}")
    free.say("Note 4", exchanges=1)
    assert sent() == ["3", "4"]
    provider.script(Reply(status=400))
    free.send("Note 5", exchanges=0)
    assert free.chat.ended()["status"] == "failed"
    free.chat.request("retry")
    free.chat.ended()
    assert sent() == ["5"]
    free.say("Note 6")
    assert sent() == list("123456")


def test_shots_give_several_answers_and_a_write_runs_once_even_if_a_shot_asks_again(talk, provider):
    guide = talk(bindings=[{"tool": "command:counter/add", "approval": False}], options={"shots": 3})
    guide.tab.declare("counter", command("add", undoable=True))
    provider.script(call("add", n=1), "First.", call("add", n=1))
    provider.respond = lambda request: "Another."
    guide.say("Add one.")
    assert guide.tab.ran == [("add", {"n": 1})]
    answers = [(each.get("shot"), each["text"]) for each in guide.chat.events("message")[1:]]
    assert answers == [(None, "First."), (2, "Another."), (3, "Another.")]
    asked = len(provider.requests)
    guide.say("Thanks.")
    assert "Another." not in provider.requests[asked].text


def test_a_shot_that_fails_costs_no_other(free, provider):
    provider.script("First.", Reply(status=400))
    free.say("Hello.", shots=2)
    assert free.chat.texts[1] == "First."
    assert "This answer failed" in free.notes


@pytest.mark.model
def test_memories_sets_how_many_and_collection_adds_a_second(free):
    for number in range(7):
        free.teach(f"Ferry {number}", f"Ferry {number} leaves from the north pier.")
    free.teach("Winter", "No ferry leaves in winter.", 1)
    question = "Which ferry leaves in winter?"
    assert [len(free.recalled(question, **options)) for options in ({}, {"memories": 2}, {"memories": 0})] == [5, 2, 0]
    assert "Winter" not in free.recalled(question, memories=20)
    assert len(both := free.recalled(question, memories=20, collection=1)) == 8
    assert both[0] == "Winter"


@pytest.mark.model
def test_what_was_learned_from_a_message_is_forgotten_when_that_is_edited(free, provider):
    free.say("My locker number is 4417.", learn=True)
    free.chat.request("edit_message", id="new", message=free.chat.events("message")[0]["id"], text="My locker is 9.")
    free.chat.ended()
    assert "4417" not in provider.requests[-1].text
    assert [each["title"] for each in free.tab.request("list_memories")] == ["You said: My locker is 9."]


def test_what_is_learned_from_a_person_is_theirs_alone_outlives_the_chat_and_can_be_deleted(any_database, free):
    question, other = "What is my locker number?", free.stranger()
    free.say("My locker is blue.")
    assert free.tab.request("list_memories") == []
    free.say("My locker number is 4417.", learn=True)
    free.chat.request("delete")
    assert "4417" in free.anew().say(question)
    assert "4417" not in other.say(question)
    assert free.sources() == {}

    mine, theirs = (free.hub.client(each.tab.token, origin=each.tab.origin) for each in (free, other))
    [memory] = mine.get("/my/memories").json()
    assert theirs.get("/my/memories").json() == []
    assert theirs.delete(f"/my/memories/{memory['id']}").status_code == 404
    other.tab.request("forget")
    assert free.tab.request("list_memories", bot="guide") == [memory]
    assert mine.delete(f"/my/memories/{memory['id']}").status_code == 204
    assert "4417" not in free.anew().say(question)


@pytest.mark.model
def test_a_visitor_cannot_choose_what_the_author_has_not_allowed_but_an_author_can(talk, provider):
    guide = talk(PROMPT, allow={"options": ["shots"], "collections": [1]})
    guide.teach("Salaries", "The manager's salary is secret.", 2)
    refused = {"mode": "instruct", "prompt": "translate", "collection": 2, "memories": 9, "exchanges": 1, "depth": 2}
    for name, value in (refused | dict.fromkeys(("browse", "web_search", "learn"), True)).items():
        with pytest.raises(Refusal, match="does not allow"):
            guide.send("Salary?", **{name: value})
    assert provider.requests == []
    assert guide.recalled("The manager's salary?", collection=1, browse=False) == []

    def post(client, **options):
        conversation = client.post("/conversations", json={"bot": "guide"}).json()["conversation"]["id"]
        message = {"text": "The manager's salary?", "options": options}
        return client.post(f"/conversations/{conversation}/messages", json=message)

    assert post(guide.hub.client(guide.hub.token("chat")), collection=2).status_code == 403
    assert [post(guide.hub.api, **bad).status_code for bad in ({"shots": 6}, {"shot": 2})] == [422, 422]
    assert "Salaries" in post(guide.hub.api, collection=2).text


def test_a_bot_cannot_be_published_with_options_that_cannot_work(hub):
    for fields, cause in (
        ({"options": {"mode": "prompt"}}, "needs a prompt"),
        ({"allow": {"prompts": ["gone"]}}, 'no published prompt "gone"'),
        ({"options": {"web_search": True}}, "needs a provider"),
        ({"web_search": {"provider": "brave"}}, "Name the secret"),
    ):
        with pytest.raises(Invalid, match=cause):
            hub.run(lambda inner, fields=fields: inner.library.put([Bot(name="guide", **fields)], "Test"))

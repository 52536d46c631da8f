"""What is made of the model's tokens. They are scripted here, so that each of its known mistakes can be staged."""

import json
import re

import pytest

from tabwire.models.interface import BlockDone, ModelRequest, ToolSpec
from tabwire.models.local.answer import Answer
from tabwire.models.local.child import End, Token

CIRCLE = ToolSpec(
    "circle",
    "Draw a circle.",
    {
        "type": "object",
        "properties": {
            "place": {"type": "string"},
            "radius": {"type": "number"},
            "color": {"enum": ["red", "blue"]},
            "label": {"type": "string"},
            "rows": {"type": "array", "items": {}},
        },
        "required": ["place", "radius"],
    },
)
CLEAR = ToolSpec("clear", "Remove everything.", {"type": "object", "properties": {}})
PARIS = {"place": "Paris", "radius": 50}


def call(name, **arguments):
    return f'{name}", "arguments": {json.dumps(arguments)}}}]'


def user(text, **more):
    return {"role": "user", "text": text, **more}


def step(status, text, **more):
    block = {"type": "call", "id": "1", "name": "circle", "arguments": json.dumps(PARIS)}
    return [
        {"role": "assistant", "blocks": [block], "prefix": ""},
        {"role": "tool", "results": [{"id": "1", "text": text, "status": status}], **more},
    ]


class Scripted:
    def __init__(self, *texts, chance=0.6):
        self.texts, self.chance, self.jobs = list(texts), chance, []

    async def generate(self, job):
        self.jobs.append(job)
        for text in re.findall(r" ?\w+|.", self.texts.pop(0)):
            yield Token(text, self.chance, {" null": 0.1})
        yield End(cut=False)

    async def answer(self, *messages, **options):
        request = ModelRequest("", messages, [CIRCLE, CLEAR], **options)
        events = [event async for event in Answer(request, self.generate).events()]
        self.reason = events[-1].reason
        block = next((event.block for event in events if isinstance(event, BlockDone)), None)
        return block and (block.get("text") or (block["name"], json.loads(block["arguments"])))


@pytest.mark.parametrize(
    ("text", "offered", "kept"),
    [
        ("50 km around Paris", {"color": "blue", "label": "My circle"}, {}),
        ("50 km around Paris", {"color": None, "label": "Paris"}, {}),
        ("50 km around Paris in RED", {"color": "red", "label": None}, {"color": "red"}),
        ("50 km around Paris, named Café", {"label": "cafe"}, {"label": "cafe"}),
        ("在Paris画50公里的圆叫做总部", {"label": "总部"}, {"label": "总部"}),
    ],
)
async def test_an_optional_argument_needs_support(text, offered, kept):
    assert await Scripted(call("circle", **PARIS, **offered)).answer(user(text)) == ("circle", PARIS | kept)


async def test_a_required_argument_that_is_a_guess_is_asked_for():
    model = Scripted(call("circle", **PARIS), chance=0.1)
    assert await model.answer(user("a circle around Paris")) == "What should I use for “radius”?"


async def test_a_call_that_was_cut_short_is_not_reported():
    model = Scripted('circle", "arguments": {"place": "Paris", "radius": 5')
    assert await model.answer(user("50 km around Paris")) is None
    assert model.reason == "length"


async def test_a_call_that_succeeded_is_not_repeated():
    model = Scripted(call("circle", **PARIS, color="blue"), "I drew it.")
    assert await model.answer(user("50 km around Paris"), *step("ok", "Done.")) == "I drew it."


async def test_independent_calls_come_together_and_a_dependent_one_waits():
    calls = [call("clear"), call("circle", **PARIS), call("circle", **PARIS), call("circle", place="?", radius=1)]
    model = Scripted(', {"name": "'.join(text[:-1] for text in calls) + "]")
    request = ModelRequest("", [user("wipe it, draw 50 km around Paris, and so on")], [CIRCLE, CLEAR])
    blocks = [event.block async for event in Answer(request, model.generate).events() if isinstance(event, BlockDone)]
    assert [(block["name"], json.loads(block["arguments"])) for block in blocks] == [("clear", {}), ("circle", PARIS)]


async def test_the_next_step_follows_a_result():
    model = Scripted(call("circle", place="Rome", radius=50))
    answer = await model.answer(user("50 km around Paris and Rome"), *step("ok", "Done."))
    assert answer == ("circle", {"place": "Rome", "radius": 50})


@pytest.mark.parametrize("again", [call("circle", **PARIS), call("circle", place="Paris", radius=7), call("clear")])
async def test_a_rejection_ends_the_turn(again):
    answer = await Scripted(again).answer(user("50 km around Paris"), *step("rejected", "Rejected."))
    assert answer == "You rejected “circle”, so I did not run it."


async def test_the_reason_for_a_rejection_is_followed():
    model = Scripted(call("circle", place="Paris", radius=20))
    answer = await model.answer(user("50 km around Paris"), *step("rejected", "Their reason: make it 20"))
    assert answer == ("circle", {"place": "Paris", "radius": 20})


@pytest.mark.parametrize(("status", "said"), [("error", "did not work. No map"), ("unknown", "cannot tell whether")])
async def test_a_failure_is_never_told_as_a_success(status, said):
    model = Scripted('reply"', "I drew it.")
    assert said in await model.answer(user("50 km around Paris"), *step(status, "Error. No map."))


async def test_unavailable_tools_are_neither_shown_nor_allowed():
    model = Scripted(call("clear"))
    await model.answer(user("wipe it"), unavailable=frozenset({"circle"}))
    assert "circle" not in model.jobs[0].stable[0]["content"] + "".join(model.jobs[0].grammars)


async def test_a_handle_outlives_the_shortening_of_its_result():
    model = Scripted('reply"', "Found.")
    await model.answer(user("plot"), *step("ok", "x" * 5000 + ' The whole is "handle:1a2b3c4d5e6f/rows"'))
    assert "handle:1a2b3c4d5e6f/rows" in model.jobs[0].grammars[0]
    assert "x" * 1000 not in str(model.jobs[0].messages)


async def test_the_past_is_read_only_when_the_request_leans_on_it():
    past = [user("50 km around Paris", context="Date: then"), *step("ok", "Done.")] * 300
    lyon = call("circle", place="Lyon", radius=50)
    model = Scripted(lyon, call("circle", place="Lyon", radius=1), lyon)
    await model.answer(*past, user("50 km around Lyon", context="Date: now"))
    assert model.jobs[0].messages == [{"role": "user", "content": "50 km around Lyon"}]
    assert (await model.answer(*past, user("the same for Lyon", context="Date: now")))[1]["radius"] == 50
    read = str(model.jobs[2].messages)
    assert "Paris" in read
    assert "Date: now" in read
    assert "Date: then" not in read
    assert len(read) < 1500


async def test_changed_state_replaces_the_old_but_not_the_date():
    model = Scripted("{}")
    asked = user("draw", context="Date: now\nApp: old")
    await model.answer(asked, *step("ok", "Done.", context="App: new"), output={"type": "object"})
    assert model.jobs[0].messages[-1]["content"].startswith("Date: now\nApp: new\n")


async def test_a_request_that_one_call_has_met_is_answered_from_its_result_alone():
    model = Scripted("Drawn.")
    asked = user("Please draw a circle on Paris, radius 50", context="App: state")
    assert await model.answer(asked, *step("ok", "Done.")) == "Drawn."
    assert "state" not in model.jobs[0].messages[-1]["content"]


async def test_excerpts_from_a_memory_are_seen_both_to_choose_and_to_speak():
    model = Scripted('reply"', "At nine.")
    await model.answer(user("When do we open?", context="Date: now\n[1] We open at nine."))
    assert all("We open at nine." in job.messages[-1]["content"] for job in model.jobs)


@pytest.mark.parametrize(
    ("asked", "whim", "called"),
    [
        ("Circle Paris, 50 km", call("circle", place="Paris, France", radius=50), False),
        ("Circle Paris, 50 km", call("clear"), False),
        ("Circle Paris, 50 km, then remove everything", call("clear"), True),
        ("Circle Paris and Lyon, 50 km", call("circle", place="Lyon", radius=50), True),
    ],
)
async def test_a_further_call_needs_something_left_of_the_request(asked, whim, called):
    model = Scripted(whim, whim, "Done.")
    await model.answer(user(asked), *step("ok", '{"place": "Paris, France"}'))
    assert (model.reason == "calls") == called

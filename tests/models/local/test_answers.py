"""What is made of the model's tokens: which calls are kept, and when it may speak."""

import json

import pytest

from tabwire.models.interface import ToolSpec
from tests.models.local.scripted import Scripted, said, user

PROPERTIES = {
    "place": {"type": "string"},
    "radius": {"type": "number"},
    "unit": {"enum": ["km", "mi"]},
    "label": {"type": "string"},
    "amount": {"type": "number"},
    "rows": {"type": "array", "items": {}},
}
CIRCLE = ToolSpec("circle", "Draw a circle.", {"properties": PROPERTIES, "required": ["place", "radius"]})
CLEAR = ToolSpec("clear_all_1ba464", "Remove everything.", {"properties": {}})
PARIS = {"place": "Paris", "radius": 50}
WRITTEN = 'circle(place="Paris", radius=50'
ASKED = user("50 km around Paris")


def model(*texts):
    return Scripted([CIRCLE, CLEAR], *texts)


def step(status="ok", text="Done.", arguments=PARIS, context="", **result):
    block = {"type": "call", "id": "1", "name": "circle", "arguments": json.dumps(arguments)}
    return [
        {"role": "assistant", "blocks": [block], "prefix": ""},
        {"role": "tool", "results": [{"id": "1", "text": text, "status": status, **result}], "context": context},
    ]


@pytest.mark.parametrize(
    ("more_words", "written", "kept"),
    [
        ("", 'unit="mi<0.6>", label="Mine<0.5>"', {}),
        ("", "rows=[]", {"rows": []}),
        ("", 'label<0.05>="Mine"', {}),
        ("", "amount=120<0.9>", {"amount": 120}),
        ("in MILES", 'unit="mi<0.2>"', {"unit": "mi"}),
        ("named Café", 'label="Cafe<0.2>"', {"label": "Cafe"}),
        ("named home", 'label="Home<0.2>"', {"label": "Home"}),
        ("for 5 euros", "amount=5000<0.5>", {}),
        ("for 5 euros", "amount=-5<0.5>", {}),
        ("for a car", 'label="Carl<0.5>"', {}),
        ("named Austria", 'label="Australia<0.5>"', {}),
    ],
)
async def test_an_optional_argument_must_be_said_or_sure(more_words, written, kept):
    answer = await model(f"{WRITTEN}, {written})").answer(user(f"50 around Paris {more_words}"))
    assert answer == [("circle", PARIS | kept)]


async def test_a_follow_up_keeps_the_unit_of_the_call_before():
    before = [ASKED, *step(arguments=PARIS | {"unit": "mi"})]
    answer = await model('circle(place="Paris", radius=99<0.6>, unit="mi<0.5>")').answer(*before, user("bigger"))
    assert answer == [("circle", {"place": "Paris", "radius": 99, "unit": "mi"})]


async def test_a_required_argument_that_is_a_guess_is_asked_for():
    answer = await model(f"{WRITTEN}<0.2>)").answer(user("a circle around Paris"))
    assert answer == "I need more to run “circle”. What should I use as “radius”?"


async def test_a_call_that_was_cut_short_is_not_reported():
    cut = model(f"{WRITTEN}…")
    assert await cut.answer(ASKED) == ""
    assert cut.reason == "length"


@pytest.mark.parametrize(
    ("second", "more"),
    [
        ("\nclear_all()", [(CLEAR.name, {})]),
        ("\n<0.6>clear_all()", [(CLEAR.name, {})]),
        ("\n<0.6>clear_all<0.6>()", []),
        (f"\n{WRITTEN})", []),
        ('\ncircle(place="Rome<0.1>", radius=50)', []),
    ],
)
async def test_a_second_call_is_kept_if_it_is_sure_and_new(second, more):
    assert await model(f"{WRITTEN}){second}").answer(ASKED) == [("circle", PARIS), *more]


@pytest.mark.parametrize(
    ("written", "answer"), [("clear_all()", [(CLEAR.name, {})]), ("clear_all<0.4>()", ""), (f"{WRITTEN})", "")]
)
async def test_so_is_a_call_after_a_result(written, answer):
    assert await model(written).answer(ASKED, *step()) == answer


@pytest.mark.parametrize("status", ["rejected", "unknown", "not_run"])
async def test_it_is_not_asked_again_after_a_call_that_must_not_be_repeated(status):
    assert await model().answer(ASKED, *step(status, "It did not run.")) == ""


async def test_the_reason_for_a_rejection_is_followed():
    rejected = step("rejected", "Rejected. Their reason: make it 20")
    answer = await model('circle<0.3>(place="Paris", radius=20<0.1>)').answer(ASKED, *rejected)
    assert answer == [("circle", {"place": "Paris", "radius": 20})]


@pytest.mark.parametrize("kind", ["command", "small talk"])
async def test_after_a_call_it_tells_nothing_of_its_own(kind):
    assert await model("say:", kind, "say: A 50-mile circle is there.").answer(ASKED, *step(text="{}")) == ""


async def test_it_answers_a_question_from_a_result_but_not_from_an_empty_one_or_a_failure():
    script, asked = ("say:", "question", "say: It is 50 km."), user("How large is it?")
    assert await model(*script).answer(asked, *step(text='{"km": 50}')) == "It is 50 km."
    assert await model(*script).answer(asked, *step()) == ""
    assert await model(*script).answer(asked, *step("error", "Error. No map.")) == ""


@pytest.mark.parametrize(
    ("status", "sentence"),
    [
        ("ok", "Done: circle."),
        ("error", "That did not work: circle. No map."),
        ("rejected", "That was rejected, so I did not run it: circle."),
        ("not_run", "That was not run: circle. No map."),
        ("unknown", "I cannot tell whether this took effect: circle. Please check before you ask again."),
    ],
)
async def test_a_channel_gets_a_fixed_sentence_for_each_outcome(status, sentence):
    assert await model("done.").answer(ASKED, *step(status, "Opening. No map."), has_rows=False) == sentence


async def test_a_note_from_the_author_is_answered():
    noted = model("done.", "say: That is €12.")
    assert await noted.answer(ASKED, *step(note="The total is €12.")) == "That is €12."
    assert noted.prompts[-1].texts[-1].endswith("The total is €12.")
    paid = {"role": "system", "text": "The payment has arrived. Thank the customer."}
    assert await model("say:", "say: Thank you!").answer(ASKED, *step(), paid) == "Thank you!"


@pytest.mark.parametrize("script", [["unsupported."], ["say:", "command", "say: The line is drawn."]])
async def test_with_no_fitting_command_it_says_so(script):
    answer = await model(*script).answer(user("Draw a line"))
    assert answer == "I have no command for that. I can use these commands: circle, clear all."


async def test_it_does_not_decline_what_it_came_close_to_doing():
    unsure = Scripted([CIRCLE], "unsupported<0.4>.", f"{WRITTEN})", rivals={"circ": 0.3})
    assert await unsure.answer(ASKED) == [("circle", PARIS)]
    assert "unsupported" not in unsure.grammars[1]


@pytest.mark.parametrize(
    ("choice", "words"),
    [
        ("help.", "commands: circle, clear all."),
        ("undo.", "an Undo button."),
        ("recap.", "did not work: circle. No map.\nI ran nothing else."),
    ],
)
async def test_it_speaks_of_itself_in_fixed_sentences(choice, words):
    assert (await model(choice).answer(ASKED, *step("error", "Error. No map."), user("Well?"))).endswith(words)


FAILED = [ASKED, *step("error", "Error. No map.")]
DECLINED = [user("Mail it to *sales*"), said("I have no command for that. I can use these commands: circle.")]
OTHER = [user("Mark Rome"), *step()]


@pytest.mark.parametrize(
    ("before", "question", "reply"),
    [
        (FAILED, "So that is there now?", "That did not work: circle. No map."),
        (FAILED + OTHER * 3, "So Paris has its circle?", "That did not work: circle. No map."),
        ([ASKED, *step("rejected", "Rejected.")], "How large is it?", "That was rejected"),
        (OTHER + DECLINED, "Has it been mailed?", "“Mail it to sales”\nI ran nothing for that."),
        (FAILED + OTHER, "Is Rome marked?", "Yes, it is."),
        ([*FAILED, ASKED, *step()], "Is it around Paris?", "Yes, it is."),
        (OTHER + DECLINED, "Is Rome marked?", "Yes, it is."),
    ],
)
async def test_it_cannot_confirm_an_earlier_request_that_was_not_carried_out(before, question, reply):
    assert reply in await model("say:", "question", "say: Yes, it is.").answer(*before, user(question))


async def test_whether_that_worked_is_told_of_the_last_request_even_if_it_was_declined():
    reader = model("recap.")
    assert (await reader.answer(*OTHER, *DECLINED, user("Did that work?"))).endswith("I ran nothing for that.")
    assert "Mail" not in reader.read


async def test_a_value_that_a_later_step_lacks_is_asked_for():
    assert "as “place”?" in await model('circle(place="Anywhere<0.5>", radius=50)').answer(ASKED, *step())


async def test_a_tool_that_no_app_offers_now_cannot_be_called():
    limited = model("clear_all()")
    await limited.answer(user("wipe it"), unavailable=frozenset({"circle"}))
    assert "circle" not in limited.grammars[0]


async def test_of_retrieved_tools_it_reads_the_leading_ones_and_then_one_signature():
    first = model("circle(place)", f"{WRITTEN})")
    assert await first.answer(ASKED, leading=1) == [("circle", PARIS)]
    assert "clear_all" not in first.read + first.grammars[0]
    assert "radius: number" in first.prompts[1].texts[-1]
    assert await model("clear_all()", "clear_all()").answer(ASKED, *step(), leading=1) == [(CLEAR.name, {})]


async def test_a_handle_outlives_the_shortening_of_its_result():
    reader = model("done.")
    await reader.answer(user("plot"), *step("ok", "x" * 5000 + ' The whole is "handle:1a2b3c4d5e6f/rows"'))
    assert "handle:1a2b3c4d5e6f/rows" in reader.grammars[0]
    assert len(reader.read) < 2000


async def test_a_long_conversation_has_a_short_prompt_that_mostly_only_grows():
    past, grown, before = [], 0, ""
    for number in range(40):
        asked, reader = user(f"Circle {number}"), model("help.")
        await reader.answer(*past, asked)
        past += [asked, *step()]
        grown, before = grown + reader.read.startswith(before), reader.read
    assert len(before) < 1500
    assert grown >= 30


async def test_state_is_read_once_and_then_only_what_changed():
    def state(zoom):
        return f'Paired app "map" (Map), state: {{"zoom":{zoom},"style":"plain"}}'

    reader = model("done.")
    await reader.answer(user("draw", context=state(1)), *step(context=state(2)))
    assert [reader.read.count(each) for each in ("zoom=1", "zoom=2", "plain")] == [1, 1, 1]


async def test_a_long_description_and_excerpts_from_a_memory_are_read_whole():
    reader = Scripted([ToolSpec("open", "Open. " * 200 + "Never on Sundays.", {})], "say:", "question", "say: At nine.")
    asked = user("When do we open?", context="[1] We open at nine.")
    assert await reader.answer(user("Hello"), said("Hello!"), asked) == "At nine."
    assert "Never on Sundays." in reader.read
    assert "We open at nine." in reader.prompts[-1].texts[-1]


@pytest.mark.parametrize("shared", [True, False])
async def test_the_prompt_that_is_saved_holds_nothing_of_a_person(shared):
    reader = model("help.")
    await reader.answer(user("secret words", context="secret state"), system="Be kind.", shared_system=shared)
    saved = "".join(reader.start.texts)
    assert "secret" not in saved
    assert ("Be kind." in saved) == shared

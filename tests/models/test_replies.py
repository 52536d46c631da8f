import asyncio
import threading
from contextlib import aclosing

import pytest

from tabwire.errors import ContextOverflow, ModelError
from tabwire.models.interface import BlockDone, Finished, TextDelta
from tests.models.talk import Talk
from tests.provider import Reply, call, raw_call
from tests.provider.chat import QUIRKS

TWO = [call("add", n=1), call("add", n=2)]
FIRST, SECOND = ("add", '{"n": 1}'), ("add", '{"n": 2}')


async def test_text_streams_and_usage_is_counted(talk, fake):
    fake.script(Reply(["Bon", "jour ", "à\u2028tous"]))
    assert await talk.step() == Finished("end", 120, 30, cached=(100, 0))
    assert [event.text for event in talk.events if isinstance(event, TextDelta)] == ["Bon", "jour ", "à\u2028tous"]
    assert [block["text"] for block in talk.blocks if block["type"] != "thought"] == ["Bonjour à\u2028tous"]
    assert fake.requests[0].system == "Be brief."
    assert fake.requests[0].tools == {"add": {"description": "Add a number.", "input": talk.tools[0].input}}


async def test_a_blank_text_is_no_block_and_empty_arguments_are_an_object(talk, fake):
    fake.script(Reply("\n", [raw_call("add", "")]))
    assert (await talk.step()).reason == "calls"
    assert len(talk.blocks) == 1
    assert talk.calls == [("add", "{}")]


async def test_a_call_is_reported_while_the_next_streams_and_closing_abandons_the_request(talk, fake):
    fake.script(Reply(calls=TWO, at="arguments", hold=threading.Event()))
    async with aclosing(talk.model.stream(talk.request())) as events:
        first = await anext(events)
    assert isinstance(first, BlockDone)
    assert first.block["arguments"] == FIRST[1]
    async with asyncio.timeout(20):
        while not fake.requests[0].abandoned:
            await asyncio.sleep(0.005)


@pytest.mark.parametrize("fault", [{"cut": True}, {"drop": True}, {"error": "overloaded_error"}], ids=str)
async def test_a_stream_that_fails_inside_a_call_never_reports_it(talk, fake, fault):
    fake.script(Reply(calls=TWO, at="arguments", **fault))
    with pytest.raises(ModelError) as raised:
        await talk.step()
    assert raised.value.transient
    assert SECOND not in talk.calls
    assert len(talk.calls) <= 1


async def test_a_missing_stop_reason_is_a_failure(talk, fake):
    fake.script(Reply("All there.", cut=True))
    with pytest.raises(ModelError, match="broke off"):
        await talk.step()


async def test_running_out_of_tokens_drops_the_unfinished_call(talk, fake):
    fake.script(Reply(calls=TWO, stop="length", at="arguments"))
    assert (await talk.step()).reason == "length"
    assert talk.calls == [FIRST]


async def test_a_refusal_lets_no_call_run(talk, fake):
    fake.script(Reply(calls=TWO, stop="refusal"))
    assert (await talk.step()).reason == "refusal"


@pytest.mark.parametrize("wire", ["openai"])
@pytest.mark.parametrize(
    "quirks",
    [*([quirk] for quirk in QUIRKS), ["no_index", "no_ids"], ["zero_index", "same_ids", "whole_calls"]],
    ids="+".join,
)
async def test_compatible_servers_quirks_give_the_same_calls(talk, fake, quirks):
    fake.script(Reply("Adding.", TWO, thinking="Two sums.", quirks=quirks))
    assert (await talk.step()).reason == "calls"
    assert talk.calls == [FIRST, SECOND]
    talk.answer()
    talk.system = "The echoes outlast a change of prefix."
    await talk.step()
    assert fake.requests[1].results == ["ok", "ok"]


@pytest.mark.parametrize(
    ("reply", "words", "transient"),
    [
        (Reply(status=429, retry_after=7), "rate limit", True),
        (Reply(status=529), "overloaded", True),
        (Reply(status=500, message="Oops"), "Oops", True),
        (Reply(status=404), "does not know the model", False),
        (Reply(status=400, message="Your credit balance is too low"), "out of credit", False),
        (Reply(status=400, message="No such option, test-key"), r"No such option, \[key\]", False),
    ],
)
async def test_a_failure_is_plain_and_is_not_retried_here(talk, fake, reply, words, transient):
    fake.script(reply)
    with pytest.raises(ModelError, match=words) as raised:
        await talk.step()
    assert (raised.value.transient, raised.value.retry_after) == (transient, reply.retry_after)
    assert len(fake.requests) == 1


@pytest.mark.parametrize("message", ["prompt is too long: 9 tokens > 8", "This model's maximum context length is 8"])
async def test_an_overflow_is_told_apart(talk, fake, message):
    fake.script(Reply(status=400, message=message))
    with pytest.raises(ContextOverflow):
        await talk.step()


async def test_a_wrong_key_names_its_variable_and_is_not_quoted(fake, models_for, wire):
    environ = fake.env(wire) | {"ANTHROPIC_API_KEY": "sk-wrong", "OPENAI_API_KEY": "sk-wrong"}
    with pytest.raises(ModelError, match=r"did not accept the API key\. Check \w+_API_KEY\.$"):
        await Talk(models_for(environ).get(None)).step()


@pytest.mark.parametrize("wire", ["responses"])
async def test_a_messages_phase_goes_back_with_it_whatever_the_prefix(talk, fake):
    fake.script(Reply("Adding.", TWO), "Added.")
    await talk.step()
    talk.answer()
    await talk.step()
    talk.say("Thanks")
    talk.system = "Another prefix."
    await talk.step()
    said = [(item["content"], item["phase"]) for item in fake.requests[2].body["input"] if "phase" in item]
    assert said == [("Adding.", "commentary"), ("Added.", "final_answer")]


@pytest.mark.parametrize("wire", ["responses"])
async def test_a_failed_response_is_asked_for_again_only_if_that_can_help(talk, fake):
    fake.script(Reply(calls=TWO[:1]), Reply(at="start", error="image_parse_error"), "Blind.", Reply(error="bio_policy"))
    await talk.step()
    talk.answer(image={"media_type": "image/png", "data": "AAAA"})
    await talk.step()
    assert [request.images for request in fake.requests[1:]] == [["AAAA"], []]
    talk.say("More")
    with pytest.raises(ModelError, match="refused") as raised:
        await talk.step()
    assert not raised.value.transient

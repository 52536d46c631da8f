import itertools

import pytest

from tabwire.models.interface import ToolSpec
from tests.models.talk import Talk
from tests.provider import WIRES, Reply, call, raw_call

THOUGHTFUL = Reply("Adding.", [call("add", n=1)], thinking="first")
IMAGE = {"media_type": "image/png", "data": "aW1hZ2U="}


async def test_reasoning_context_and_results_are_sent_back(talk, fake):
    fake.script(THOUGHTFUL)
    talk.say("Add one", context="count: 0")
    await talk.step()
    talk.answer("1", context="count: 1")
    await talk.step()
    first, second = fake.requests
    assert first.last_text.endswith("count: 0\n\nAdd one")
    assert second.thoughts == ["first"]
    assert second.results[0].startswith("1")
    assert "count: 1" in second.text


@pytest.mark.parametrize(("first", "second"), list(itertools.product(WIRES, WIRES)))
async def test_any_model_replays_any_others_history(fake, models_for, first, second):
    odd = [raw_call("add", '{"n": NaN'), raw_call("no.such tool", "[1]"), call("add", n=2**70)]
    fake.script(Reply(calls=odd, thinking="odd"), THOUGHTFUL)
    talk = Talk(models_for(fake.env(first)).get(None))
    await talk.step()
    assert talk.calls[0] == ("add", '{"n": NaN')
    talk.answer("", "error")
    talk.say("half a pair: \ud83d")
    talk.messages.append({"role": "system", "text": "A turn was undone."})
    await talk.step()
    talk.answer(image=IMAGE)
    talk.model = models_for(fake.env(second)).get(None)
    await talk.step()
    assert fake.breaches == []
    assert (fake.requests[-1].results, fake.requests[-1].images) == (["ok"], [IMAGE["data"]])


async def test_a_persons_images_are_sent(talk, fake):
    talk.say("What are these?", images=[IMAGE, {**IMAGE, "data": "b3RoZXI="}])
    await talk.step()
    assert fake.requests[0].images == [IMAGE["data"], "b3RoZXI="]
    assert fake.requests[0].last_text.endswith("What are these?")


async def test_reasoning_can_be_read_as_it_streams_and_afterwards(talk, fake):
    fake.script(THOUGHTFUL)
    await talk.step()
    assert talk.reasoning == ("first", "first")


async def test_an_image_that_is_refused_does_not_end_the_conversation(talk, fake):
    fake.script(THOUGHTFUL, Reply(status=400, message="This model takes no images"))
    await talk.step()
    talk.answer(image=IMAGE)
    assert (await talk.step()).reason == "end"
    assert fake.requests[-1].images == []
    assert "image is left out" in fake.requests[-1].results[0]


async def test_typed_output_sends_its_schema(talk, fake):
    schema = {"type": "object", "properties": {"n": {"type": "integer", "minimum": 1}}, "required": ["n"]}
    talk.tools = []
    await talk.step(output=schema)
    assert fake.requests[0].output["properties"]["n"]["type"] == "integer"


@pytest.mark.parametrize("wire", ["anthropic"])
class TestClaude:
    async def test_output_that_decoding_cannot_constrain_is_asked_for_in_words(self, talk, fake):
        await talk.step(output={"type": "object", "properties": {"anything": {"type": "object"}}})
        assert fake.requests[0].output is None
        assert '"anything"' in fake.requests[0].system

    async def test_history_only_grows_and_is_cached(self, talk, fake):
        fake.script(THOUGHTFUL)
        await talk.step()
        talk.answer()
        await talk.step()
        first, second = (request.body for request in fake.requests)
        assert second["messages"][:1] == first["messages"]
        assert second["cache_control"] == second["system"][0]["cache_control"] == {"type": "ephemeral"}

    async def test_tools_may_change_in_the_middle_of_a_round(self, talk, fake):
        fake.script(THOUGHTFUL, Reply(calls=[call("add", n=2)], thinking="second"))
        await talk.step()
        talk.answer()
        talk.tools = [*talk.tools, ToolSpec("zoom", "Zoom.", talk.tools[0].input)]
        await talk.step()
        talk.answer()
        await talk.step()
        assert fake.breaches == []
        assert ["block_binding" in request.body["thinking"] for request in fake.requests] == [False, True, False]
        assert fake.requests[-1].thoughts == ["second"]

    async def test_refused_thinking_is_stripped_once_and_for_all(self, talk, fake):
        fake.script(Reply("Hi.", thinking="first"), Reply("Yes.", thinking="second"))
        await talk.step()
        talk.messages[0]["text"] = "Changed behind the prefix's back"
        for text in ("Still there?", "Good."):
            talk.say(text)
            await talk.step()
        [breach] = fake.breaches
        assert "signature" in breach
        assert fake.requests[-1].thoughts == ["second"]

    async def test_a_pause_is_sent_back(self, talk, fake):
        fake.script(Reply("Working.", stop="pause"))
        assert (await talk.step()).reason == "pause"
        assert (await talk.step()).reason == "end"

    async def test_only_tool_use_lets_calls_run(self, talk, fake):
        for stop in ("end_turn", "model_context_window_exceeded", "schema_enforcement_failed"):
            fake.script(Reply(calls=[call("add")], stop=stop))
            assert (await talk.step()).reason != "calls"
            talk.answer(status="not_run")

"""What a provider refuses is left out, and no more than that."""

import pytest

from tabwire.errors import ModelError
from tests.provider import Reply, call


def image(data):
    return {"media_type": "image/png", "data": data}


async def test_one_refused_image_costs_neither_the_earlier_nor_the_later_ones(talk, fake):
    fake.respond = lambda asked: Reply(status=400, message="Too wide") if "BAD0" in asked.text else "Seen."
    for data in ("OLD0", "BAD0", "NEW0"):
        talk.say("Look", images=[image(data)])
        await talk.step()
    assert len(fake.requests) == 4
    assert all(words in fake.requests[-1].text for words in ("OLD0", "An image is left out", "NEW0"))


async def test_a_model_that_cannot_see_is_told_of_an_image(fake, models_for, talk):
    talk.model = models_for(fake.env_of("groq", "openai/gpt-oss-20b")).get(None)
    talk.say("Look", images=[image("AAAA")])
    await talk.step()
    [asked] = fake.requests
    assert (asked.images, "An image is left out" in asked.last_text) == ([], True)


@pytest.mark.parametrize(
    ("wire", "field", "complaint"),
    [
        ("responses", '"temperature"', "Unsupported parameter: 'temperature' is not supported with this model."),
        ("responses", '"auto"', "Your organization must be verified to generate reasoning summaries."),
        ("anthropic", '"effort"', "This model does not support the effort parameter."),
        ("openai", "reasoning_effort", '"llama3" does not support thinking'),
        ("openai", "stream_options", "Unknown field: stream_options"),
    ],
)
async def test_a_refused_option_is_sent_only_once(talk, fake, field, complaint):
    fake.respond = lambda asked: Reply(status=400, message=complaint) if field in asked.text else "Fine."
    for _ in range(2):
        await talk.step(effort="high", temperature=0.3)
        talk.say("More")
    assert [field in asked.text for asked in fake.requests] == [True, False, False]


@pytest.mark.parametrize("wire", ["openai"])
async def test_refused_reasoning_is_left_out_and_no_request_is_sent_twice(talk, fake):
    refusal = Reply(status=400, message="property 'reasoning_content' is unsupported")
    fake.script(Reply("Hi.", thinking="first"), refusal, refusal, call("add"))
    await talk.step()
    talk.say("More")
    with pytest.raises(ModelError, match="unsupported"):
        await talk.step()
    assert [asked.thoughts for asked in fake.requests] == [[], ["first"], []]

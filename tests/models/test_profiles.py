"""Each named provider, against a fake that demands what the real one does."""

import time
from email.utils import formatdate
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tabwire.errors import ContextOverflow, Invalid, ModelError
from tabwire.models.interface import Effort
from tabwire.models.profiles import PROFILES
from tabwire.models.registry import Provider
from tabwire.models.think_tags import ThinkTags
from tests.models.talk import Talk
from tests.provider import Reply, call

pytestmark = pytest.mark.usefixtures("loopback_only")

IMAGE = {"media_type": "image/png", "data": "aW1hZ2U="}
SCHEMA = {"type": "object", "properties": {"total": {"type": "integer"}}, "required": ["total"]}


@pytest.mark.parametrize("kind", PROFILES)
async def test_a_provider_takes_over_a_conversation_and_accepts_all_that_it_is_sent(fake, models_for, kind):
    fake.script(call("add", n=0), Reply("Adding.", [call("add", n=1), call("add", n=2)], thinking="Two sums."))
    talk = Talk(models_for(fake.env("openai")).get(None))
    await talk.step()
    talk.answer()

    talk.model = models_for(fake.env_of(kind)).get(None)
    assert (await talk.step()).input_tokens == 120
    assert talk.reasoning == ("Two sums.", "Two sums.")
    assert [block["text"] for block in talk.blocks if block["type"] == "text"] == ["Adding."]
    assert talk.calls == [("add", '{"n": 1}'), ("add", '{"n": 2}')]
    talk.answer(image=IMAGE, more_images=[IMAGE])
    await talk.step(output=SCHEMA)
    assert (fake.requests[-1].results, len(fake.requests[-1].images)) == (["ok", "ok"], 4)
    assert fake.requests[-1].thoughts == ([] if kind in ("gemini", "vllm") else ["Two sums."])

    talk.tools = []
    for effort in get_args(Effort):
        talk.say("Again", images=[IMAGE])
        await talk.step(output=SCHEMA, effort=effort, temperature=0.2)
        assert "total" in fake.requests[-1].text
        assert "effort" in fake.requests[-1].text
    assert fake.requests[-1].body.get("temperature") == (None if PROFILES[kind].api == "messages" else 0.2)
    assert fake.breaches == []


@pytest.mark.parametrize(
    ("environ", "url", "title"),
    [
        ({"TABWIRE_MODEL": "ollama:qwen3:8b"}, "http://localhost:11434/v1", "Ollama"),
        ({"TABWIRE_MODEL": "vllm:m", "VLLM_BASE_URL": "http://gpu:8000/"}, "http://gpu:8000/v1", "vLLM"),
        ({"GROQ_API_KEY": "k", "TABWIRE_MODEL": "groq:m"}, "https://api.groq.com/openai/v1", "Groq"),
        ({"OPENAI_BASE_URL": "https://api.deepseek.com/v1"}, "https://api.deepseek.com/v1", "DeepSeek"),
        (
            {
                "TABWIRE_MODEL": "azure:prod",
                "AZURE_OPENAI_ENDPOINT": "https://openai.openai.azure.com/openai/deployments/prod/responses?api-version=1",
            },
            "https://openai.openai.azure.com/openai/v1",
            "Azure OpenAI",
        ),
    ],
)
async def test_an_address_is_completed_and_tells_which_provider_it_is(models_for, environ, url, title):
    provider = models_for(environ).get(None).connection.provider
    assert (provider.url, provider.profile.title) == (url, title)


@pytest.mark.parametrize(
    ("name", "environ", "tokens", "sees"),
    [
        ("anthropic:claude-sonnet-5-6", {}, 1_000_000, True),
        ("bedrock:eu.anthropic.claude-haiku-4-5-20251001-v1:0", {}, 200_000, True),
        ("openrouter:anthropic/claude-opus-4.8", {}, 1_000_000, True),
        ("openai:gpt-6.2-sol", {}, 922_000, True),
        ("groq:openai/gpt-oss-120b", {}, 131_072, False),
        ("ollama:gpt-oss:20b", {}, 4_096, False),
        ("ollama:gemma4", {"OLLAMA_CONTEXT_LENGTH": "64000"}, 64_000, True),
    ],
)
async def test_the_room_for_history_follows_the_context_size(models_for, name, environ, tokens, sees):
    model = models_for(environ).get(name)
    assert (model.context_chars, model.image_pixels) == (tokens * 2.5, 2_000 * sees)


async def test_a_bad_variable_matters_only_to_those_who_use_its_provider(models_for):
    models = models_for({"OLLAMA_CONTEXT_LENGTH": "32k"})
    with pytest.raises(Invalid, match="OLLAMA_CONTEXT_LENGTH must be a whole number"):
        models.get("ollama:m")
    with pytest.raises(ModelError, match="Set AZURE_OPENAI_ENDPOINT"):
        await Talk(models.get("azure:m")).step()


async def test_any_provider_of_the_openai_kind_can_speak_responses(fake, models_for):
    models = models_for({})
    models.configure([Provider("gateway", "openai", "test-key", f"{fake.url}/v1", api="responses")])
    await Talk(models.get("gateway:m")).step()
    assert fake.requests[0].wire == "responses"


async def test_a_key_that_needs_a_workspace_says_so_and_can_be_given_one(fake, models_for):
    needed = "anthropic-workspace-id is required when authenticating with an identity-linked API key"
    fake.respond = lambda asked: (
        "Hi." if "anthropic-workspace-id" in asked.headers else Reply(status=400, message=needed)
    )
    with pytest.raises(ModelError, match="Set ANTHROPIC_WORKSPACE_ID"):
        await Talk(models_for(fake.env()).get(None)).step()
    await Talk(models_for(fake.env() | {"ANTHROPIC_WORKSPACE_ID": "wrkspc_1"}).get(None)).step()
    assert fake.requests[-1].headers["anthropic-workspace-id"] == "wrkspc_1"


@pytest.mark.parametrize("stop", ["function_call_filter: MALFORMED_FUNCTION_CALL", "insufficient_system_resource"])
@pytest.mark.parametrize("wire", ["openai", "anthropic"])
async def test_an_unknown_finish_reason_is_a_failure(talk, fake, stop):
    fake.script(Reply("Half", stop=stop))
    with pytest.raises(ModelError, match=stop) as raised:
        await talk.step()
    assert raised.value.transient


@pytest.mark.parametrize("wire", ["openai"])
async def test_errors_are_read_as_their_providers_mean_them(talk, fake):
    routed = {"message": "Provider returned error", "metadata": {"raw": '{"error": {"message": "prompt is too long"}}'}}
    fake.script(
        Reply(status=400, body={"error": routed}),
        Reply(status=413, message="Request too large for model `m` on tokens per minute (TPM): Limit 8000"),
        Reply(status=503, retry_after=formatdate(time.time() + 1000, usegmt=True)),
    )
    with pytest.raises(ContextOverflow):
        await talk.step()
    with pytest.raises(ModelError, match="rate limit on tokens") as raised:
        await talk.step()
    assert not raised.value.transient
    with pytest.raises(ModelError, match="overloaded") as raised:
        await talk.step()
    assert 900 < raised.value.retry_after <= 1000


@settings(derandomize=True, max_examples=100)
@given(st.sets(st.integers(0, 40)))
def test_think_tags_are_found_wherever_the_stream_is_cut(cuts):
    for whole, parted in {
        "\n<think>a < b </thin</think>\n\nIs <think>.": ("a < b </thin", "Is <think>."),
        "<thing> and </think>": ("", "<thing> and </think>"),
        "<think>cut off</": ("cut off</", ""),
        " <thi": ("", " <thi"),
    }.items():
        tags, ends = ThinkTags(), sorted(cuts)
        pieces = [tags.feed(whole[start:end]) for start, end in zip([0, *ends], [*ends, None], strict=True)]
        assert tuple(map("".join, zip(*pieces, tags.flush(), strict=True))) == parted

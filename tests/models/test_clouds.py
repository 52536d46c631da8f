"""Claude on Bedrock and Vertex, with made-up credentials that go only to the fake provider."""

import json

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tabwire.errors import Invalid, ModelError
from tabwire.models.registry import Provider
from tests.models.talk import Talk
from tests.provider import Reply, call
from tests.provider.server import KEY

pytestmark = pytest.mark.usefixtures("loopback_only")


async def test_bedrock_signs_with_the_hubs_credentials_and_says_when_there_are_none(fake, models_for, monkeypatch):
    environ = fake.env_of("bedrock", "global.anthropic.claude-sonnet-5-6") | {"AWS_BEARER_TOKEN_BEDROCK": ""}
    with pytest.raises(ModelError, match="Amazon Bedrock is not set up: Could not resolve AWS credentials"):
        await Talk(models_for(environ).get(None)).step()

    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "made-up")
    await Talk(models_for(environ).get(None)).step()
    [asked] = fake.requests
    assert "/eu-west-1/bedrock/aws4_request" in asked.headers["authorization"]
    assert asked.body["messages"][-1]["content"][-1]["cache_control"] == {"type": "ephemeral"}


async def test_vertex_takes_a_service_account_and_its_project(fake, models_for):
    private = rsa.generate_private_key(65537, 2048).private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    account = {"client_email": "hub@shop.invalid", "private_key": private.decode(), "project_id": "shop"}
    key = json.dumps(account | {"token_uri": f"{fake.url}/token"}, indent=2)
    models = models_for({})
    models.configure([Provider("ours", "vertex", key, fake.url, region="europe-west1")])
    await Talk(models.get("ours:claude-sonnet-5-6")).step()
    assert fake.requests[0].path.startswith("/v1/projects/shop/locations/europe-west1/")

    models.configure([Provider("ours", "vertex", '{"project_id": "shop"}', fake.url)])
    with pytest.raises(ModelError, match=r"Vertex AI is not set up: .*missing fields"):
        await Talk(models.get("ours:claude-sonnet-5-6")).step()


async def test_the_hubs_own_credentials_cannot_be_pointed_at_another_address(fake, models_for):
    with pytest.raises(Invalid, match="give a key too"):
        models_for({}).configure([Provider("ours", "vertex", " ", fake.url)])
    with pytest.raises(Invalid, match="region"):
        models_for({}).configure([Provider("ours", "bedrock", region="elsewhere.invalid/")])


@pytest.mark.parametrize(("kind", "busy"), [("bedrock", "throttlingException"), ("vertex", "overloaded_error")])
async def test_a_clouds_failures_are_read_like_any_others(fake, models_for, kind, busy):
    talk = Talk(models_for(fake.env_of(kind)).get(None))
    halfway = {"calls": [call("add", n=1)], "at": "arguments"}
    fake.script(Reply(status=429, retry_after=7), *(Reply(**halfway, **how) for how in ({"error": busy}, {"drop": 1})))
    for words, wait in (("rate limit", 7), ("rate limit|overloaded", None), ("broke off", None)):
        with pytest.raises(ModelError, match=words) as raised:
            await talk.step()
        assert (raised.value.transient, raised.value.retry_after, talk.calls) == (True, wait, [])
    assert len(fake.requests) == 3

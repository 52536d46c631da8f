import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tabwire.errors import Invalid, ModelError
from tabwire.models.chat import ChatCompletions
from tabwire.models.claude import Claude
from tabwire.models.profiles import COMPATIBLE, PROFILES
from tabwire.models.registry import Provider
from tabwire.models.responses import Responses
from tests.models.talk import Talk


@pytest.mark.parametrize(
    ("environ", "start"),
    [
        ({}, "local"),
        ({"ANTHROPIC_API_KEY": " ", "TABWIRE_MODEL": ""}, "local"),
        ({"ANTHROPIC_API_KEY": "a", "OPENAI_API_KEY": "b"}, "anthropic:claude-"),
        ({"OPENAI_API_KEY": "b"}, "openai:"),
        ({"OPENAI_BASE_URL": "http://models.invalid/v1"}, "openai:"),
        ({f"{name}_API_KEY": "k" for name in ("GEMINI", "MISTRAL", "GROQ", "DEEPSEEK", "ANTHROPIC_VERTEX")}, "local"),
        ({"AWS_BEARER_TOKEN_BEDROCK": "k", "AWS_REGION": "eu-west-1"}, "local"),
        ({"GROQ_API_KEY": "k", "TABWIRE_MODEL": "groq:openai/gpt-oss-20b"}, "groq:"),
        ({"ANTHROPIC_API_KEY": "a", "TABWIRE_MODEL": "openai:qwen3:8b"}, "openai:qwen3:8b"),
    ],
)
async def test_the_default_follows_the_environment(models_for, environ, start):
    models = models_for(environ)
    assert models.default.startswith(start)
    assert models.suggestions()[0] == models.default


@pytest.mark.parametrize(
    ("url", "kind"),
    [
        ("", Responses),
        ("https://eu.api.openai.com/v1/", Responses),
        ("https://api.openai.com.invalid", ChatCompletions),
    ],
)
async def test_only_openai_itself_gets_the_responses_api(models_for, url, kind):
    assert type(models_for({"OPENAI_BASE_URL": url}).get("openai:m")) is kind


@pytest.mark.parametrize("name", ["claude", "anthropic:", "nobody:m", "openai:a b"])
async def test_a_bad_name_is_told_the_right_forms(models_for, name):
    with pytest.raises(Invalid, match="anthropic:<id>"):
        models_for({}).get(name)


async def test_the_settings_in_the_docs_choose_a_hosted_model(models_for):
    rows = re.findall(r"\| `(\w+=.*)` \|", (Path(__file__).parents[2] / "docs/models.md").read_text())
    chosen = [models_for(dict(pair.split("=") for pair in row.split())).get(None) for row in rows]
    assert [model.profile for model in chosen] == [*PROFILES.values(), COMPATIBLE]
    assert [type(model) for model in chosen[:6]] == [Claude, Responses, Claude, Claude, Responses, ChatCompletions]


async def test_a_missing_key_is_reported_when_the_model_is_used(models_for):
    model = models_for({}).get("anthropic:m")
    with pytest.raises(ModelError, match="Set ANTHROPIC_API_KEY"):
        await Talk(model).step()


async def test_a_server_that_is_down_is_named(models_for):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(ModelError, match=f"Could not reach the model server at {address}"):
            await Talk(models_for({"OPENAI_BASE_URL": f"http://{address}/v1"}).get(None)).step()


async def test_saved_providers_stand_beside_the_environments_and_never_borrow_its_key(models_for, fake, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "test-key")
    models = models_for(fake.env("anthropic"))
    claude = models.get(None)
    models.configure([Provider("lab", "openai", None, f"{fake.url}/v1")])
    with pytest.raises(ModelError, match='provider "lab"'):
        await Talk(models.get("lab:m")).step()
    models.configure([Provider("lab", "openai", "test-key\n", f"{fake.url}/v1")])
    assert (await Talk(models.get("lab:m")).step()).reason == "end"
    assert models.get(None) is claude
    with pytest.raises(Invalid, match="base URL"):
        models.configure([Provider("lab", "openai", None, "localhost:11434")])


def test_no_sdk_is_imported_until_a_model_is_used():
    code = "import sys, tabwire.models.registry; sys.exit(bool({'anthropic', 'openai', 'aiohttp'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], timeout=60).returncode == 0

"""What differs between providers, and between models, as data. Each fact stands beside its source.

"pydantic-ai" is the source of pydantic-ai-slim 2.85, and "LiteLLM" the list of models in litellm 1.115.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from tabwire.models.interface import Effort
from tabwire.values import JsonObject

Api = Literal["messages", "responses", "chat"]


@dataclass(frozen=True)
class Profile:
    title: str
    api: Api
    prefix: str
    """Its variables are `<prefix>_API_KEY`, `<prefix>_BASE_URL` and `<prefix>_CONTEXT_LENGTH`."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """By a field of `Provider`: a variable that it has besides those, or that is named otherwise."""
    origin: str | None = None
    path: str = ""
    """Added to an address that has none."""
    address: str | None = None
    """A pattern for the base URLs at which a provider of the kind `openai` is really this one."""
    hosting: Literal["vendor", "cloud", "own"] = "vendor"
    """A vendor needs a key. A cloud has credentials and an SDK client of its own. One's own server needs neither, and
    its context size is a setting of the server, whatever the model."""
    models: tuple[str, ...] = ()
    """To suggest. The first is the default."""
    context_tokens: int = 128_000
    """Of a model that is not in `FAMILIES`."""
    efforts: Mapping[Effort, Effort] = field(default_factory=dict)
    """The nearest that it takes, for each effort that it does not."""
    typed_output: Literal["json_schema", "json_object"] = "json_schema"
    automatic_caching: bool = True
    """Whether `cache_control` may stand at the top of a request."""
    stream_options: bool = True
    call_id_length: int | None = None
    """A call's id must be this many letters and digits."""
    user_after_tool: bool = True
    """Whether a user message may follow a tool message."""
    reply_needs: JsonObject = field(default_factory=dict)
    """What a reply with calls must hold, even if another model wrote it."""
    first_call_needs: JsonObject = field(default_factory=dict)

    @property
    def settings(self) -> list[str]:
        """The fields of `Provider` that only some kinds have."""
        own = [name for name in ("workspace", "region", "project") if name in self.variables]
        return [*own, "api"] if self.api == "responses" else own

    def variable(self, setting: str) -> str | None:
        usual = {"api_key": "API_KEY", "base_url": "BASE_URL", "context_tokens": "CONTEXT_LENGTH"}.get(setting)
        return self.variables.get(setting) or (usual and f"{self.prefix}_{usual}")


_CLAUDE = ("claude-sonnet-5-6", "claude-opus-5-6", "claude-haiku-5-5")  # anthropic 2.25, types/model.py
_CLAUDE_EFFORTS: Mapping[Effort, Effort] = {"none": "low"}  # anthropic 2.25, types/output_config_param.py

PROFILES: dict[str, Profile] = {
    "anthropic": Profile(
        "Anthropic",
        "messages",
        "ANTHROPIC",
        {"workspace": "ANTHROPIC_WORKSPACE_ID"},  # github.com/cloudflare/cloudflare-os/issues/402
        origin="https://api.anthropic.com",
        address=r"https://([\w-]+\.)?api\.anthropic\.com(/|$)",
        models=_CLAUDE,
        context_tokens=200_000,
        efforts=_CLAUDE_EFFORTS,
    ),
    "openai": Profile(
        "OpenAI",
        "responses",
        "OPENAI",
        origin="https://api.openai.com",
        path="/v1",
        address=r"https://([\w-]+\.)?api\.openai\.com(/|$)",
        models=("gpt-6.2-sol", "gpt-6.3-astra", "gpt-6-luna"),  # LiteLLM
    ),
    "bedrock": Profile(
        "Amazon Bedrock",
        "messages",
        "ANTHROPIC_BEDROCK",
        {"api_key": "AWS_BEARER_TOKEN_BEDROCK", "region": "AWS_REGION"},  # anthropic 2.25, _cloud_clients/bedrock
        hosting="cloud",
        models=tuple(f"global.anthropic.{name}" for name in _CLAUDE),  # pydantic-ai, models/bedrock.py
        context_tokens=200_000,
        efforts=_CLAUDE_EFFORTS,
        automatic_caching=False,  # Older models refuse it: pydantic-ai, providers/_bedrock_model_names.py
    ),
    "vertex": Profile(
        "Vertex AI",
        "messages",
        "ANTHROPIC_VERTEX",
        # anthropic 2.25, _cloud_clients/vertex
        {"region": "CLOUD_ML_REGION", "project": "ANTHROPIC_VERTEX_PROJECT_ID"},
        path="/v1",
        hosting="cloud",
        models=_CLAUDE,
        context_tokens=200_000,
        efforts=_CLAUDE_EFFORTS,
    ),
    "azure": Profile(
        "Azure OpenAI",
        "responses",  # Its v1 API is OpenAI's: pydantic-ai, providers/azure.py
        "AZURE_OPENAI",
        {"base_url": "AZURE_OPENAI_ENDPOINT"},
        path="/openai/v1",
        address=r"https://[\w-]+\.(openai|cognitiveservices)\.azure\.com(/|$)",
    ),
    "gemini": Profile(
        "Gemini",
        "chat",
        "GEMINI",
        origin="https://generativelanguage.googleapis.com",  # github.com/NVIDIA/NemoClaw/issues/3123
        path="/v1beta/openai",
        address=r"https://generativelanguage\.googleapis\.com/",
        models=("gemini-flash-latest", "gemini-pro-latest"),  # LiteLLM
        efforts={"max": "high"},
        # Its place: github.com/earendil-works/pi/issues/6733. Its value: pydantic-ai, models/google.py
        first_call_needs={"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}},
    ),
    "mistral": Profile(
        "Mistral",
        "chat",
        "MISTRAL",
        origin="https://api.mistral.ai",
        path="/v1",
        address=r"https://api\.mistral\.ai(/|$)",
        models=("mistral-medium-latest", "mistral-large-latest", "mistral-small-latest"),  # LiteLLM
        efforts={"low": "high", "medium": "high", "max": "high"},  # pydantic-ai, profiles/mistral.py
        stream_options=False,  # mistralai 3.14, models/chatcompletionstreamrequest.py
        call_id_length=9,  # github.com/mistralai/mistral-vibe/issues/1075
        user_after_tool=False,  # github.com/datapizza-labs/datapizza-ai/issues/98
    ),
    "openrouter": Profile(
        "OpenRouter",
        "chat",  # openrouter 1.3, components/chatrequest.py
        "OPENROUTER",
        origin="https://openrouter.ai",
        path="/api/v1",
        address=r"https://openrouter\.ai/",
    ),
    "groq": Profile(
        "Groq",
        "chat",
        "GROQ",
        origin="https://api.groq.com",
        path="/openai/v1",
        address=r"https://api\.groq\.com(/|$)",
        models=("openai/gpt-oss-120b", "openai/gpt-oss-20b"),  # pydantic-ai, models/groq.py
        # These three: groq 1.7, types/chat/completion_create_params.py
        efforts={"max": "high"},
        typed_output="json_object",
        stream_options=False,
    ),
    "deepseek": Profile(
        "DeepSeek",
        "chat",
        "DEEPSEEK",
        origin="https://api.deepseek.com",
        address=r"https://api\.deepseek\.com(/|$)",
        models=("deepseek-flash", "deepseek-v4-pro"),  # LiteLLM
        # These three: pydantic-ai, providers/deepseek.py
        efforts={"none": "low", "medium": "high"},
        typed_output="json_object",
        reply_needs={"reasoning_content": ""},
    ),
    "ollama": Profile(
        "Ollama",
        "chat",  # pydantic-ai, providers/ollama.py
        "OLLAMA",
        origin="http://localhost:11434",
        path="/v1",
        address=r"https?://[^/]+:11434(/|$)",
        hosting="own",
        context_tokens=4_096,  # With under 24 GiB of VRAM: github.com/ollama/ollama, docs/context-length.mdx
    ),
    "vllm": Profile(
        "vLLM",
        "chat",  # pydantic-ai, providers/vllm.py
        "VLLM",
        path="/v1",
        hosting="own",
        context_tokens=32_768,  # An assumption. It refuses a longer prompt, which is then shortened.
    ),
}

COMPATIBLE = Profile("A compatible server", "chat", "OPENAI", hosting="own", context_tokens=40_000)
"""Any other address of the kind `openai`, such as llama.cpp's or a gateway's. Its context size is an assumption."""


def profile_of(kind: str, base_url: str | None) -> Profile:
    if kind != "openai" or not base_url:
        return PROFILES[kind]
    known = (each for each in PROFILES.values() if each.api != "messages" and each.address)
    return next((each for each in known if re.match(each.address or "", base_url)), COMPATIBLE)


@dataclass(frozen=True)
class Family:
    pattern: str
    """Sought in a model's id, to which a cloud or a router may add a prefix."""
    context_tokens: int | None = None
    sees: bool = True
    thinks: bool = False
    """A Claude that reasons unasked, but shows none of that unless a summary is asked for."""


# Sizes and sight: LiteLLM. Which Claude thinks: pydantic-ai, profiles/anthropic.py. The first match counts.
FAMILIES = (
    Family(r"claude-[a-z]+-[5-9]", 1_000_000, thinks=True),
    Family(r"claude-[a-z]+-4[-.][6-9]\b", 1_000_000),
    Family(r"claude-", 200_000),
    Family(r"gpt-oss", 131_072, sees=False),
    Family(r"gpt-[5-9][\d.]*-chat", 128_000),
    Family(r"gpt-5\.[4-9]-(mini|nano|cyber)", 272_000),
    Family(r"gpt-(5\.[4-9]|[6-9])", 922_000),
    Family(r"gpt-5", 272_000),
    Family(r"gpt-4\.1", 1_047_576),
    Family(r"gpt-4(o|-turbo)", 128_000),
    Family(r"gpt-[34]", 8_192, sees=False),
    Family(r"(^|/)o[134]\b", 200_000),
    Family(r"gemini-(?!omni|gemma)", 1_048_576),
    Family(r"deepseek-v4-pro", 1_000_000, sees=False),
    Family(r"deepseek-(v4-)?flash", 1_000_000),
    Family(r"mistral-large-latest", 1_048_576),
    Family(r"(mistral-(medium|small)|ministral-\d+b)-latest", 262_144),
    Family(r"codestral", 128_000, sees=False),
)


def family_of(model_id: str) -> Family:
    return next((each for each in FAMILIES if re.search(each.pattern, model_id.lower())), Family(""))

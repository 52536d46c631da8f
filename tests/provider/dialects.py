"""What each named provider demands beyond its wire format. It is written apart from the hub's table, to check it."""

import re
from dataclasses import dataclass

from tests.provider.rules import demand

EVERY_EFFORT = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
PLACEHOLDER_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}


@dataclass(frozen=True)
class Dialect:
    """One of Chat Completions."""

    path: str = "/v1"
    reasoning: str = "reasoning_content"
    """How it streams reasoning: a field's name, `reasoning_details`, `thinking` parts, or `tags` in the text."""
    message_fields: tuple[str, ...] = ()
    """What a message may hold besides the standard fields."""
    efforts: tuple[str, ...] = EVERY_EFFORT
    formats: tuple[str, ...] = ("json_schema", "json_object")
    stream_options: bool = True
    call_id: str = r".{1,40}"
    user_after_tool: bool = True
    always_reasons: bool = False
    always_signs: bool = False

    def check(self, body):
        demand(self.stream_options or "stream_options" not in body, "stream_options: extra inputs are not permitted")
        demand(body.get("reasoning_effort", "high") in self.efforts, "reasoning_effort has a value that is not taken")
        if kind := body.get("response_format", {}).get("type"):
            demand(kind in self.formats, "This response_format type is unavailable now")
            demand(kind != "json_object" or "json" in str(body["messages"]).lower(), "the prompt must ask for json")
        for before, message in zip([{}, *body["messages"]], body["messages"], strict=False):
            roles = before.get("role"), message["role"]
            demand(self.user_after_tool or roles != ("tool", "user"), "Unexpected role 'user' after role 'tool'")
            if calls := message.get("tool_calls"):
                for made in calls:
                    demand(re.fullmatch(self.call_id, made["id"]), f"Tool call id {made['id']} must be {self.call_id}")
                demand(
                    not self.always_reasons or "reasoning_content" in message, "reasoning_content must be passed back"
                )
                demand(not self.always_signs or "extra_content" in calls[0], "a call is missing its thought_signature")


GENERIC = Dialect(message_fields=("reasoning_content", "extra_content"))
DIALECTS = {
    "gemini": Dialect("/v1beta/openai", "tags", ("extra_content",), EVERY_EFFORT[:5], always_signs=True),
    "mistral": Dialect(
        reasoning="thinking",
        efforts=("none", "high"),
        stream_options=False,
        call_id=r"[a-zA-Z0-9]{9}",
        user_after_tool=False,
    ),
    "openrouter": Dialect("/api/v1", "reasoning_details", ("reasoning", "reasoning_details")),
    "groq": Dialect(
        "/openai/v1", "reasoning", ("reasoning",), ("none", "low", "medium", "high"), ("json_object",), False
    ),
    "deepseek": Dialect(
        "", "reasoning_content", ("reasoning_content",), ("low", "high", "max"), ("json_object",), always_reasons=True
    ),
    "ollama": Dialect(reasoning="reasoning", message_fields=("reasoning",)),
    "vllm": Dialect(reasoning="tags"),
}

"""Turn messages into a prompt with the model's own chat template. Runs in the child process."""

import re
from datetime import UTC, datetime
from pathlib import Path

import minijinja
import orjson

from tabwire.errors import ModelError
from tabwire.messages import phrase


class ChatTemplate:
    def __init__(self, folder: Path) -> None:
        config = orjson.loads((folder / "tokenizer_config.json").read_bytes())
        file = folder / "chat_template.jinja"
        source = file.read_text("utf-8") if file.exists() else config.get("chat_template")
        if isinstance(source, list):
            source = {entry["name"]: entry["template"] for entry in source}.get("default")
        if not source:
            raise ModelError(phrase("embedded.no_chat_template"))
        names = {
            key: token["content"] if isinstance(token, dict) else token
            for key in ("bos_token", "eos_token")
            if (token := config.get(key))
        }
        self._environment = minijinja.Environment(
            templates={"chat": source},
            globals={**names, "strftime_now": lambda form: datetime.now(UTC).strftime(form)},
            trim_blocks=True,
            lstrip_blocks=True,
        )
        added = orjson.loads((folder / "tokenizer.json").read_bytes()).get("added_tokens", [])
        generation = folder / "generation_config.json"
        ends = orjson.loads(generation.read_bytes()).get("eos_token_id", []) if generation.exists() else []
        self.end_tokens: set[int] = {ends} if isinstance(ends, int) else set(ends or ())
        self.end_tokens |= {token["id"] for token in added if token["content"] == names.get("eos_token")}
        self._special = re.compile("|".join(re.escape(token["content"]) for token in added if token["special"]) or "$^")

    def render(self, messages: list[dict[str, str]]) -> str:
        plain = [{**message, "content": self._escaped(message["content"])} for message in messages]
        return self._environment.render_template(
            "chat", messages=plain, add_generation_prompt=True, enable_thinking=False
        )

    def _escaped(self, text: str) -> str:
        """Escape control tokens, so that text such as an app's result cannot end a turn or start one."""
        return self._special.sub(lambda match: f"{match[0][:1]} {match[0][1:]}", text)

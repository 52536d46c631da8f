"""Finds the model that a name stands for."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from tabwire.errors import Invalid
from tabwire.messages import phrase
from tabwire.models.chat import ChatCompletions
from tabwire.models.claude import Claude
from tabwire.models.connection import Connection, Provider
from tabwire.models.interface import Model
from tabwire.models.responses import Responses

__all__ = ["Models", "Provider"]

_SUGGESTED = {
    "anthropic": ("claude-sonnet-5-6", "claude-opus-5-6", "claude-haiku-5-5"),
    "openai": ("gpt-6.2-sol", "gpt-6.3-astra", "gpt-6-luna"),
}
"""The first of each is the default."""


class Models:
    def __init__(self, default: str | None, data: Path, environ: Mapping[str, str]) -> None:
        self._chosen = (default or environ.get("TABWIRE_MODEL", "")).strip()
        self._data = data
        self._openai_api = environ.get("TABWIRE_OPENAI_API")
        if self._openai_api not in (None, "", "chat", "responses"):
            raise Invalid(phrase("provider.bad_api"))
        self._from_environment = [
            Provider("anthropic", "anthropic", environ.get("ANTHROPIC_API_KEY"), environ.get("ANTHROPIC_BASE_URL")),
            Provider("openai", "openai", environ.get("OPENAI_API_KEY"), environ.get("OPENAI_BASE_URL")),
        ]
        self._connections: dict[str, Connection] = {}
        self._retired: list[Connection] = []
        self._models: dict[str, Model] = {}
        self.configure([])

    @property
    def default(self) -> str:
        if self._chosen:
            return self._chosen
        for kind, ids in _SUGGESTED.items():
            provider = self._connections[kind].provider
            if provider.api_key or (kind == "openai" and provider.base_url):
                return f"{kind}:{ids[0]}"
        return "local"

    def get(self, name: str | None) -> Model:
        name = name or self.default
        if name not in self._models:
            self._models[name] = self._make(name)
        return self._models[name]

    def configure(self, providers: Sequence[Provider]) -> None:
        """Set the saved providers. One that has the name of the environment's takes its place."""
        places = {
            provider.name: (_tidied(provider), f"{provider.kind.upper()}_API_KEY")
            for provider in self._from_environment
        }
        for provider in providers:
            if provider.name == "local" or not re.fullmatch(r"[\w.-]+", provider.name):
                raise Invalid(phrase("provider.bad_name", provider=provider.name))
            places[provider.name] = _tidied(provider), f'the key of the provider "{provider.name}" in the Studio'

        before, self._connections = self._connections, {}
        for name, (provider, key_place) in places.items():
            unchanged = name in before and before[name].provider == provider
            self._connections[name] = before.pop(name) if unchanged else Connection(provider, key_place)
        # A reply may still be streaming through a replaced connection, so it is closed only at the end.
        self._retired += before.values()
        self._models = {name: model for name, model in self._models.items() if name.partition(":")[0] not in before}

    def suggestions(self) -> list[str]:
        """Names to offer in a menu, the default first."""
        names = [self.default]
        for name, connection in self._connections.items():
            provider = connection.provider
            if provider.api_key and (provider.is_vendor or provider.kind == "anthropic"):
                names += [f"{name}:{model_id}" for model_id in _SUGGESTED[provider.kind]]
        return list(dict.fromkeys([*names, *self._models, "local"]))

    async def close(self) -> None:
        for model in list(self._models.values()):
            await model.close()
        for connection in (*self._connections.values(), *self._retired):
            await connection.close()

    def _make(self, name: str) -> Model:
        provider_name, _, model_id = name.partition(":")
        if provider_name == "local":
            from tabwire.models.local import LocalModel

            return LocalModel(model_id or None, self._data)
        connection = self._connections.get(provider_name)
        if connection is None or not re.fullmatch(r"\S+", model_id):
            forms = ", ".join(f"{known}:<id>" for known in self._connections)
            raise Invalid(phrase("provider.bad_model_name", name=name, forms=forms))
        provider = connection.provider
        if provider.kind == "anthropic":
            return Claude(connection, model_id)
        if provider.name == "openai" and self._openai_api:
            return (Responses if self._openai_api == "responses" else ChatCompletions)(connection, model_id)
        return (Responses if provider.is_vendor else ChatCompletions)(connection, model_id)


def _tidied(provider: Provider) -> Provider:
    """Keys and addresses are pasted, often with a space or a newline."""
    key, url = (provider.api_key or "").strip(), (provider.base_url or "").strip()
    if url and not _is_web_address(url):
        raise Invalid(phrase("provider.bad_base_url", provider=provider.name))
    return Provider(provider.name, provider.kind, key or None, url or None)


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and url.isprintable()
    except ValueError:
        return False

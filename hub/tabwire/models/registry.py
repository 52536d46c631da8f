"""Finds the model that a name stands for."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from tabwire.errors import Invalid
from tabwire.messages import phrase
from tabwire.models.ag_ui.agent import AG_UI, AgUiAgent
from tabwire.models.ag_ui.saved import agent_of, saved_agents
from tabwire.models.chat import ChatCompletions
from tabwire.models.claude import Claude
from tabwire.models.clouds import CloudConnection
from tabwire.models.connection import Connection, Provider
from tabwire.models.interface import Model
from tabwire.models.profiles import PROFILES
from tabwire.models.responses import Responses
from tabwire.values import JsonObject

__all__ = ["Models", "Provider"]

_ADAPTERS: dict[str, Callable[[Connection, str], Model]] = {
    "messages": Claude,
    "responses": Responses,
    "chat": ChatCompletions,
}
_TEXT_SETTINGS = ("api_key", "base_url", "workspace", "region", "project")
_CHOSEN_BY_KEY = ("anthropic", "openai")
"""Any other provider's key may be in the environment for another program, so it sends no chat there by itself."""
LEAST_CONTEXT_TOKENS = 1_000


class Models:
    def __init__(self, default: str | None, data: Path, environ: Mapping[str, str]) -> None:
        self._chosen = (default or environ.get("TABWIRE_MODEL", "")).strip()
        self._data = data
        self._openai_api = environ.get("TABWIRE_OPENAI_API")
        if self._openai_api not in (None, "", "chat", "responses"):
            raise Invalid(phrase("provider.bad_api"))
        self._from_environment: list[Provider] = []
        self._faults: dict[str, str] = {}
        for kind in PROFILES:
            try:
                self._from_environment.append(_from_environment(kind, environ))
            except Invalid as fault:
                if kind in _CHOSEN_BY_KEY:
                    raise
                # Such a variable may be meant for another program, so it matters only once the provider is used.
                self._from_environment.append(Provider(kind, kind))
                self._faults[kind] = str(fault)
        self._connections: dict[str, Connection] = {}
        self._agents: dict[str, Provider] = {}
        self._retired: list[Connection | Model] = []
        self._models: dict[str, Model] = {}
        self.configure([])

    @property
    def default(self) -> str:
        if self._chosen:
            return self._chosen
        for kind, profile in PROFILES.items():
            connection = self._connections[kind]
            provider = connection.provider
            is_set_up = provider.api_key or (kind == "openai" and provider.base_url)
            may_choose = kind in _CHOSEN_BY_KEY or (connection.saved and provider.kind == kind)
            if is_set_up and may_choose and profile.models:
                return f"{kind}:{(provider.profile.models or profile.models)[0]}"
        return "local"

    def get(self, name: str | None) -> Model:
        name = name or self.default
        if name not in self._models:
            self._models[name] = self._make(name)
        return self._models[name]

    def kind_of(self, model: str) -> str | None:
        """The key in `PROFILES` of whoever serves this model. None for a local one, an agent or an unknown server."""
        connection = self._connections.get(model.partition(":")[0])
        return next(
            (kind for kind, each in PROFILES.items() if connection and each is connection.provider.profile), None
        )

    def lacks_settings(self, name: str) -> bool:
        """Whether the provider of this name has no address, or no key where its vendor needs one."""
        provider = self._connections[name].provider if name in self._connections else None
        if provider is None or provider.profile.hosting == "cloud":  # A cloud finds its credentials by itself.
            return False
        return not provider.url or (provider.is_vendor and not provider.api_key)

    def configure(self, providers: Sequence[Provider]) -> None:
        """Set the saved providers. One that has the name of the environment's takes its place."""
        wanted = {provider.name: (provider, False) for provider in self._from_environment}
        for provider in providers:
            if provider.name in ("local", AG_UI) or not re.fullmatch(r"[\w.-]+", provider.name):
                raise Invalid(phrase("provider.bad_name", provider=provider.name))
            if provider.kind == AG_UI:
                continue
            if provider.kind not in PROFILES:
                raise Invalid(phrase("provider.bad_kind", kind=provider.kind, kinds=", ".join([*PROFILES, AG_UI])))
            if provider.headers:
                raise Invalid(phrase("provider.headers_for_agents"))
            wanted[provider.name] = _tidied(provider), True
            if provider.profile.hosting == "cloud" and provider.base_url and not wanted[provider.name][0].api_key:
                raise Invalid(phrase("provider.cloud_address_needs_key"))

        self._configure_agents(saved_agents(providers))
        before, self._connections = self._connections, {}
        for name, (provider, saved) in wanted.items():
            if name in before and (before[name].provider, before[name].saved) == (provider, saved):
                self._connections[name] = before.pop(name)
            else:
                make = CloudConnection if provider.profile.hosting == "cloud" else Connection
                self._connections[name] = make(provider, saved=saved)
        # A reply may still be streaming through a replaced connection, so it is closed only at the end.
        self._retired += before.values()
        self._models = {name: model for name, model in self._models.items() if name.partition(":")[0] not in before}

    def _configure_agents(self, agents: dict[str, Provider]) -> None:
        changed = {name for name in agents | self._agents if agents.get(name) != self._agents.get(name)}
        self._retired += [self._models.pop(name) for name in list(self._models) if name.partition(":")[0] in changed]
        self._agents = agents

    def suggestions(self) -> list[str]:
        """Names to offer in a menu, the default first."""
        names = [self.default]
        for name, connection in self._connections.items():
            provider = connection.provider
            if provider.api_key or (connection.saved and provider.profile.hosting == "cloud"):
                names += [f"{name}:{model_id}" for model_id in provider.profile.models]
        return list(dict.fromkeys([*names, *self._agents, *self._models, "local"]))

    async def close(self) -> None:
        for model in list(self._models.values()):
            await model.close()
        for connection in (*self._connections.values(), *self._retired):
            await connection.close()

    def _make(self, name: str) -> Model:
        provider_name, _, model_id = name.partition(":")
        if provider_name == AG_UI:
            return AgUiAgent(model_id)
        if provider_name in self._agents:
            return agent_of(self._agents[provider_name], name)
        if provider_name == "local":
            from tabwire.models.local import LocalModel

            return LocalModel(model_id or None, self._data)
        connection = self._connections.get(provider_name)
        if connection is None or not re.fullmatch(r"\S+", model_id):
            forms = ", ".join(f"{known}:<id>" for known in self._connections)
            raise Invalid(phrase("provider.bad_model_name", name=name, forms=forms))
        if not connection.saved and provider_name in self._faults:
            raise Invalid(self._faults[provider_name])
        provider = connection.provider
        api: str = provider.profile.api
        if api != "messages":
            api = provider.api or (provider.name in ("openai", "azure") and self._openai_api) or api
        return _ADAPTERS[api](connection, model_id)


def _from_environment(kind: str, environ: Mapping[str, str]) -> Provider:
    profile = PROFILES[kind]
    settings: JsonObject = {name: environ.get(profile.variable(name) or "") for name in _TEXT_SETTINGS}
    # Ollama itself reads 0 as "not set".
    if (tokens := environ.get(variable := profile.variable("context_tokens") or "", "").strip()) not in ("", "0"):
        if not tokens.isdecimal() or int(tokens) < LEAST_CONTEXT_TOKENS:
            raise Invalid(phrase("provider.bad_context_size", variable=variable, least=LEAST_CONTEXT_TOKENS))
        settings["context_tokens"] = int(tokens)
    return _tidied(Provider(kind, kind, **settings))


def _tidied(provider: Provider) -> Provider:
    """Keys and addresses are pasted, often with a space or a newline."""
    texts: JsonObject = {name: (getattr(provider, name) or "").strip() or None for name in _TEXT_SETTINGS}
    if texts["base_url"] and not _is_web_address(texts["base_url"]):
        raise Invalid(phrase("provider.bad_base_url", provider=provider.name))
    for name in ("workspace", "region", "project"):  # These go into a header, a host name and a path.
        if texts[name] and not re.fullmatch(r"[\w.:-]+" if name == "project" else r"[\w-]+", texts[name], re.ASCII):
            raise Invalid(phrase("provider.bad_setting", setting=name, provider=provider.name))
    return replace(provider, **texts)


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and url.isprintable()
    except ValueError:
        return False

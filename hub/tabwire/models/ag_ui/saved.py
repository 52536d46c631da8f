"""Agents that were saved as providers, so that their runs carry secret headers."""

from collections.abc import Sequence

from tabwire.errors import Invalid
from tabwire.messages import phrase
from tabwire.models.ag_ui.agent import AG_UI, AgUiAgent
from tabwire.models.connection import Provider


def saved_agents(providers: Sequence[Provider]) -> dict[str, Provider]:
    """By name. Raises if one cannot be used."""
    agents = {provider.name: provider for provider in providers if provider.kind == AG_UI}
    for provider in agents.values():
        agent_of(provider, provider.name)
    return agents


def agent_of(provider: Provider, name: str) -> AgUiAgent:
    """An agent chooses its own model, so whatever `name` has after a colon is only a label."""
    if not provider.base_url:
        raise Invalid(phrase("provider.agent_needs_url", provider=provider.name))
    key = (provider.api_key or "").strip()
    headers = ({"authorization": f"Bearer {key}"} if key else {}) | dict(provider.headers or {})
    return AgUiAgent(provider.base_url.strip(), headers, name)
